"""The parts of a step of PPO's rollout: as SB3 does them, and for a whole batch at once."""

from itertools import compress
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import RolloutBuffer
from torch import Tensor

from swarmsim.engine import Array
from swarmsim.envs.infos import Infos
from swarmsim.training import stock
from swarmsim.training.gaussian import compiled
from swarmsim.training.masking import absent_in, absent_samples
from swarmsim.training.scaling import count_returns


class StockPath:
    """Each part makes the calls that SB3 makes, so that hooks and patches take effect."""

    def __init__(self, model: Any, env: Any, rollout: RolloutBuffer) -> None:
        self._model, self._env, self._rollout = model, env, rollout

    def is_outdated(self) -> bool:
        return False

    @torch.no_grad()
    def act(self, observations: Tensor) -> tuple[Array, Tensor, Tensor]:
        """Sampled actions, values, and the actions' log probabilities."""
        actions, values, log_probs = self._model.policy(observations)
        return actions.cpu().numpy(), values, log_probs

    @torch.no_grad()
    def values(self, observations: Array) -> Tensor:
        policy = self._model.policy
        return policy.predict_values(policy.obs_to_tensor(observations)[0]).cpu()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Any]:
        return self._env.step(actions)

    def log(self, infos: Any, dones: Array) -> None:
        self._model._update_info_buffer(infos, dones)

    def bootstrap(self, rewards: Array, slots: Array, last: Array) -> None:
        """Add the value of what a time limit cut off in these slots."""
        for slot, observation in zip(slots, last, strict=True):
            rewards[slot] += self._model.gamma * self.values(observation).item()

    def store(self, *step: Any) -> None:
        self._rollout.add(*step)


class FastPath(StockPath):
    """With no work in Python for each slot, and with kernels for a policy that they fit."""

    def __init__(self, model: Any, env: Any, rollout: RolloutBuffer) -> None:
        super().__init__(model, env, rollout)
        self._network, policy = compiled(model), model.policy
        watched = stock.skipped_in_rollout(model, env, rollout) + stock.skipped_in_acting(policy)
        watched += [(model, "policy"), (policy, "action_dist")]
        watched += [(env, "norm_obs")] if env is not env.unwrapped else []
        self._watch = stock.Watch(watched, policy)

    def is_outdated(self) -> bool:
        return self._watch.has_changed()

    def act(self, observations: Tensor) -> tuple[Array, Tensor, Tensor]:
        if self._network is None:
            return super().act(observations)
        actions, values, log_probs = self._network.act(observations.numpy())
        return actions, torch.from_numpy(values[:, None]), torch.from_numpy(log_probs)

    def values(self, observations: Array) -> Tensor:
        if self._network is None:
            return super().values(observations)
        return torch.from_numpy(self._network.values(observations)[:, None])

    def step(self, actions: Array) -> tuple[Array, Array, Array, Infos]:
        """`VecNormalize.step` would look at each slot's info."""
        env = self._env
        if not hasattr(env, "venv"):
            return env.step_whole(actions)
        env.old_obs, env.old_reward, dones, infos = env.venv.step_whole(actions)
        if env.training:
            count_returns(env, env.old_reward, infos.report().absent)
        env.returns[dones] = 0
        return env.old_obs, env.normalize_reward(env.old_reward), dones, infos

    def log(self, infos: Infos, dones: Array) -> None:
        absent = absent_samples(self._rollout)[self._rollout.pos]
        if infos.were_read:
            slots = list(compress(range(len(infos)), infos))  # most are empty
            filled = list(filter(None, infos))
            absent[:] = False
            absent[slots] = absent_in(filled)
            return self._model.log_episodes(filled, dones[slots])
        absent[:], endings = infos.report()
        if endings:  # the log keeps only the latest
            rows = np.flatnonzero(~absent[endings.slots])[-self._model._stats_window_size :]
            latest = endings.only(rows)
            self._model.log_episodes(latest.infos(), dones[latest.slots])

    def bootstrap(self, rewards: Array, slots: Array, last: Array) -> None:
        if len(slots):
            rewards[slots] += self._model.gamma * self.values(last).numpy()[:, 0]

    def store(self, *step: Any) -> None:
        """`add` would copy each column twice."""
        observations, actions, rewards, starts, values, log_probs = step
        rollout, row = self._rollout, self._rollout.pos
        rollout.observations[row] = observations
        rollout.actions[row] = actions.reshape(len(actions), -1)
        rollout.rewards[row] = rewards
        rollout.episode_starts[row] = starts
        rollout.values[row] = values.cpu().numpy()[:, 0]
        rollout.log_probs[row] = log_probs.cpu().numpy()
        rollout.pos += 1
        rollout.full = rollout.pos == rollout.buffer_size
