"""PPO's rollouts on a GPU. Nothing goes to the host until a rollout is over."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.type_aliases import RolloutBufferSamples
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecNormalize
from torch import Tensor

from swarmsim.engine import Array, backend_named
from swarmsim.envs.device import DeviceBatch, Outcome
from swarmsim.envs.infos import Endings, Infos, Report, cut_off
from swarmsim.errors import ConfigError
from swarmsim.policies.sb3.wrappers import labels_of, unwrap
from swarmsim.training.masking import Masking, absent_in
from swarmsim.training.mixture import Mixture
from swarmsim.training.scaling import RewardScaling

_SAMPLED = "observations", "actions", "values", "log_probs", "advantages", "returns"


def parts_of(env: Any) -> list[Any]:
    """The envs of a mixture, or else the one env within the wrappers."""
    base = unwrap(env)[0]
    if isinstance(base, DummyVecEnv):
        return parts_of(base.envs[0])
    return list(base.parts) if isinstance(base, Mixture) else [base]


def device_of(env: Any) -> torch.device | None:
    """Where an env of ours steps, which may be given by its id. None for any other env."""
    if env is None or isinstance(env, str):
        if "swarmsim/" not in str(env):
            return None
        backend: Any = backend_named()
    elif batch := vars(base := parts_of(env)[0]).get("batch"):
        backend = getattr(getattr(batch, "state", None), "backend", None)
    else:  # in other processes, for one
        return torch.device("cpu") if any(labels_of(base)) else None
    return gpu.device if (gpu := getattr(backend, "gpu", None)) else torch.device("cpu")


class DeviceRollouts(RolloutBuffer):
    """It collects from some envs, and hands its samples to the parent's update where they lie.

    Its columns are tensors `[step, slot]`. The `values`, `returns` and `absent` alone are arrays
    on the host, where the parent reads them for the log.
    """

    def __init__(self, model: OnPolicyAlgorithm, parts: list[Any]) -> None:
        self.parts, self.batches = parts, [DeviceBatch(each.batch, True) for each in parts]
        device = self.batches[0].backend.gpu.device
        if model.device.type != device.type:
            raise ConfigError(f"the env is on {device.type}, and the model on {model.device.type}")
        super().__init__(*_settings(model, device))
        self._episode_returns = torch.zeros(model.n_envs, device=device)  # so far
        # For each step and slot: whether an episode ended, and its return, length and success.
        self._unlogged: list[Tensor] = []

    def on_host(self, model: OnPolicyAlgorithm) -> RolloutBuffer:
        """An empty buffer like the one whose place it took."""
        return RolloutBuffer(*_settings(model, model.device))

    def reset(self) -> None:
        self.full = self.generator_ready = False
        self._samples: list[Tensor] = []

    def get(self, batch_size: int | None = None) -> Generator[RolloutBufferSamples, None, None]:
        if not self.generator_ready:
            columns = (torch.as_tensor(getattr(self, x), device=self.device) for x in _SAMPLED)
            self._samples, self.generator_ready = list(columns), True
            for name in "values", "returns":
                setattr(self, name, self.swap_and_flatten(getattr(self, name)))
        return super().get(batch_size)

    def _get_samples(
        self, batch_inds: Array, env: VecNormalize | None = None
    ) -> RolloutBufferSamples:
        rows = torch.as_tensor(batch_inds, device=self.device)
        slots, steps = rows // self.buffer_size, rows % self.buffer_size
        return RolloutBufferSamples(*(each[steps, slots] for each in self._samples))

    def collect(
        self, model: Any, env: VecEnv, callback: BaseCallback, n_rollout_steps: int
    ) -> bool:
        """Callbacks read and edit local variables, so these have the parent's names.

        All are tensors but the `infos`, which wait for the GPU if they are read.
        """
        rollout_buffer = self
        model.policy.set_training_mode(False)
        self.reset()
        callback.on_rollout_start()
        new_obs, steps = torch.as_tensor(model._last_obs, device=self.device), []
        starts = torch.as_tensor(model._last_episode_starts, device=self.device)
        self._episode_returns *= ~starts
        if any(each.outdated for each in self.batches):
            self.batches = [DeviceBatch(each.batch, True) for each in self.parts]
        with self._on_device(model, env) as scaled:
            for n_steps in range(n_rollout_steps):  # noqa: B007
                obs_tensor = new_obs
                actions, values, log_probs = model.policy(obs_tensor)
                boxed = isinstance(self.action_space, spaces.Box)
                clipped_actions = actions.clamp(-1, 1) if boxed else actions
                outcome, new_obs = self._step(clipped_actions)
                dones = outcome.terminated | outcome.truncated
                returns = self._episode_returns + outcome.rewards.float()
                self._episode_returns = returns * ~dones
                rewards = scaled(outcome.rewards.float(), dones, outcome.absent)
                infos = Infos(self.n_envs, partial(self._report, outcome, returns))
                model.num_timesteps += self.n_envs
                callback.update_locals(locals())
                if not callback.on_step():
                    model._last_obs = new_obs.cpu().numpy()
                    self._log_episodes(model)
                    return False
                if infos.were_read:
                    outcome = self._as_edited(model, outcome, infos, dones.cpu().numpy())
                else:
                    self._note_episodes(outcome, returns, dones)
                ahead = model.policy.predict_values(outcome.observations)[:, 0]
                rewards = rewards + model.gamma * (ahead * (outcome.truncated & dones))
                step = obs_tensor, actions, values[:, 0], log_probs, rewards, dones, outcome.absent
                steps.append(step)
            columns = [torch.stack(column) for column in zip(*steps, strict=True)]
            self._fill(starts, model.policy.predict_values(new_obs)[:, 0], *columns)
        model._last_obs, model._last_episode_starts = new_obs.cpu().numpy(), dones.cpu().numpy()
        self._log_episodes(model)
        callback.update_locals(locals())
        callback.on_rollout_end()
        return True

    def _report(self, outcome: Outcome, returns: Tensor) -> Report:
        host: Any = Outcome(*(each.cpu().numpy() for each in outcome))
        endings = Endings(
            slots=np.arange(self.n_envs),
            observations=host.observations,
            fraction_captured=host.fraction_captured,
            won=host.is_success,
            terminated=host.terminated,
            steps=host.steps,
            returns=returns.cpu().numpy(),
            elapsed=np.full(self.n_envs, self.parts[0].elapsed()),
            left=host.left,
        )
        return Report(host.absent, endings.only(host.terminated | host.truncated))

    def _as_edited(self, model: Masking, outcome: Outcome, infos: Infos, dones: Array) -> Outcome:
        """Log the infos that a callback has had, and take their word for how episodes ended."""
        self._log_episodes(model)
        model.log_episodes(infos, dones)
        slots, last = cut_off(infos, dones)
        on_device = partial(torch.as_tensor, device=self.device)
        observations, truncated = outcome.observations.clone(), torch.zeros_like(outcome.truncated)
        if len(slots):
            observations[on_device(slots)] = on_device(last).to(observations.dtype)
            truncated[on_device(slots)] = True
        absent = on_device(absent_in(infos))
        return outcome._replace(observations=observations, truncated=truncated, absent=absent)

    @contextmanager
    def _on_device(self, model: OnPolicyAlgorithm, env: Any) -> Iterator[Callable[..., Tensor]]:
        """Gives the function that scales rewards."""
        with ExitStack() as stack:
            stack.enter_context(torch.no_grad())
            # torch would check each distribution's parameters, which means waiting for them.
            validating = torch.distributions.Distribution._validate_args
            stack.callback(torch.distributions.Distribution.set_default_validate_args, validating)
            torch.distributions.Distribution.set_default_validate_args(False)
            for each in self.batches:
                stack.callback(each.backend.leave)
            normalised = isinstance(env, VecNormalize)
            yield stack.enter_context(_scaling(env, self.device)) if normalised else lambda r, *_: r
            for each in self.batches:
                each.check()

    def _step(self, actions: Tensor) -> tuple[Outcome, Tensor]:
        by_part = actions.split([each.num_envs for each in self.parts])
        outcomes = [each.step_slots(own) for each, own in zip(self.batches, by_part, strict=True)]
        outcome = Outcome(*map(torch.cat, zip(*outcomes, strict=True)))
        return outcome, torch.cat([each.restart_ended() for each in self.batches])

    def _note_episodes(self, outcome: Outcome, returns: Tensor, dones: Tensor) -> None:
        columns = (
            dones & ~(outcome.absent | outcome.left),
            returns,
            outcome.steps,
            outcome.is_success,
        )
        self._unlogged.append(torch.stack([each.float() for each in columns], dim=1))

    def _log_episodes(self, model: Any) -> None:
        if not self._unlogged:
            return
        rows, self._unlogged = torch.cat(self._unlogged), []
        ended = rows[rows[:, 0] > 0]
        for _, returns, length, success in ended[-model._stats_window_size :].tolist():
            model.ep_info_buffer.append({"r": returns, "l": int(length)})
            model.ep_success_buffer.append(bool(success))

    def _fill(self: Any, starts: Tensor, following: Tensor, *columns: Tensor) -> None:
        """Keep a rollout, with its generalised advantages (Schulman et al. 2016)."""
        self.observations, actions, values, self.log_probs, self.rewards, dones, absent = columns
        self.advantages, later = torch.empty_like(values), torch.zeros_like(following)
        for step in reversed(range(len(values))):
            discount = self.gamma * ~dones[step]
            error = self.rewards[step] + discount * following - values[step]
            self.advantages[step] = later = error + discount * self.gae_lambda * later
            following = values[step]
        self.actions = actions.reshape(*values.shape, -1).float()
        self.episode_starts = torch.cat([starts[None], dones[:-1]]).float()
        on_host = (each.cpu().numpy() for each in (values, self.advantages + values, absent))
        self.values, self.returns, self.absent = on_host
        self.full = True


def _settings(model: OnPolicyAlgorithm, device: torch.device) -> tuple[Any, ...]:
    """The arguments for a buffer that takes the place of the model's."""
    old, spaces = model.rollout_buffer, (model.observation_space, model.action_space)
    return model.n_steps, *spaces, device, old.gae_lambda, old.gamma, model.n_envs


@contextmanager
def _scaling(env: VecNormalize, device: torch.device) -> Iterator[Callable[..., Tensor]]:
    """What `VecNormalize` does to rewards, with its statistics on the device meanwhile."""
    statistics = env.ret_rms
    known = env.returns, statistics.mean, statistics.var, statistics.count
    returns, mean, variance, count = (
        torch.tensor(x, dtype=torch.float64, device=device) for x in known
    )

    def scaled(rewards: Tensor, dones: Tensor, absent: Tensor) -> Tensor:
        nonlocal returns, mean, variance, count
        if env.training:
            returns = returns * env.gamma + rewards
            counted = ~absent if isinstance(env, RewardScaling) else torch.ones_like(absent)
            before, count = count, count + counted.sum()
            shift = ((returns - mean) * counted).sum() / count
            mean = mean + shift
            squares = ((returns - mean) ** 2 * counted).sum()
            variance = (before * (variance + shift**2) + squares) / count
        returns = returns * ~dones
        if not env.norm_reward:
            return rewards
        return (rewards / (variance + env.epsilon).sqrt()).clamp(-env.clip_reward, env.clip_reward)

    try:
        yield scaled
    finally:
        env.returns, statistics.mean, statistics.var = (
            each.cpu().numpy() for each in (returns, mean, variance)
        )
        statistics.count = count.item()
