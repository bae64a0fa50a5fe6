"""PPO's rollouts on a GPU. Nothing goes to the host until a rollout is over."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.type_aliases import RolloutBufferSamples
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor

from swarmsim.envs.device import DeviceBatch, Outcome
from swarmsim.errors import ConfigError
from swarmsim.training.gaussian import shuffled


class DeviceRollouts(RolloutBuffer):
    """It collects from some envs, and hands its samples to the parent's update where they lie.

    The `values` and `returns` alone are copied to the host, for the log.
    """

    def __init__(self, model: Any, parts: list[Any]) -> None:
        self.parts, self.batches = parts, [DeviceBatch(each.batch, True) for each in parts]
        device = self.batches[0].backend.gpu.device
        if model.device.type != device.type:
            raise ConfigError(f"the env is on {device.type}, and the model on {model.device.type}")
        given = model.n_steps, model.observation_space, model.action_space, device
        super().__init__(*given, n_envs=model.n_envs)
        # Each slot's return so far, and the return, length and success of its last whole episode.
        self._earned = torch.zeros(model.n_envs, device=device)
        self._episodes = torch.zeros(3, model.n_envs, device=device)

    def reset(self) -> None:
        self._samples: RolloutBufferSamples | None = None

    def get(self, batch_size: int | None = None) -> Any:
        assert self._samples is not None
        order = torch.as_tensor(shuffled(self.buffer_size, self.n_envs), device=self.device)
        for rows in order.split(batch_size or len(order)):
            yield RolloutBufferSamples(*(each[rows] for each in self._samples))

    def collect(self, model: Any, env: Any, callback: Any, n_rollout_steps: int) -> bool:
        """Callbacks read local variables, so these have the parent's names. All are tensors."""
        self.reset()
        new_obs, steps = torch.as_tensor(model._last_obs, device=self.device), []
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
                rewards = scaled(outcome.rewards.float(), dones)
                model.num_timesteps += self.n_envs
                callback.update_locals(locals())
                if not callback.on_step():
                    model._last_obs = new_obs.cpu().numpy()
                    return False
                self._note_episodes(outcome, dones)
                cut_off = (
                    model.policy.predict_values(outcome.observations)[:, 0] * outcome.truncated
                )
                rewards = rewards + model.gamma * cut_off
                steps.append((obs_tensor, actions, values[:, 0], log_probs, rewards, dones))
            columns = [torch.stack(column) for column in zip(*steps, strict=True)]
            self._estimate(model, model.policy.predict_values(new_obs)[:, 0], *columns)
        model._last_obs, model._last_episode_starts = new_obs.cpu().numpy(), dones.cpu().numpy()
        self._log_episodes(model)
        callback.update_locals(locals())
        callback.on_rollout_end()
        return True

    @contextmanager
    def _on_device(self, model: Any, env: Any) -> Iterator[Any]:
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
            yield stack.enter_context(_scaling(env, self.device)) if normalised else lambda r, _: r
            for each in self.batches:
                each.check()

    def _step(self, actions: Tensor) -> tuple[Outcome, Tensor]:
        shares = actions.split([each.num_envs for each in self.parts])
        outcomes = [each.step(share) for each, share in zip(self.batches, shares, strict=True)]
        outcome = Outcome(*map(torch.cat, zip(*outcomes, strict=True)))
        return outcome, torch.cat([each.restart_ended() for each in self.batches])

    def _note_episodes(self, outcome: Outcome, dones: Tensor) -> None:
        self._earned += outcome.rewards
        ending = torch.stack([self._earned, outcome.steps.float(), outcome.is_success.float()])
        self._episodes = torch.where(dones, ending, self._episodes)
        self._earned *= ~dones

    def _log_episodes(self, model: Any) -> None:
        ended = self._episodes[:, self._episodes[1] > 0][:, -model._stats_window_size :]
        for earned, length, won in ended.T.tolist():
            model.ep_info_buffer.append({"r": earned, "l": int(length)})
            model.ep_success_buffer.append(bool(won))
        self._episodes.zero_()

    def _estimate(self, model: Any, following: Tensor, *columns: Tensor) -> None:
        """Generalised advantages (Schulman et al. 2016)."""
        observations, actions, values, log_probs, rewards, dones = columns
        advantages, later = torch.empty_like(values), torch.zeros_like(following)
        for step in reversed(range(len(values))):
            discount = model.gamma * ~dones[step]
            error = rewards[step] + discount * following - values[step]
            advantages[step] = later = error + discount * model.gae_lambda * later
            following = values[step]
        returns, actions = advantages + values, actions.reshape(*values.shape, -1).float()
        samples = observations, actions, values, log_probs, advantages, returns
        self._samples = RolloutBufferSamples(*(each.flatten(0, 1) for each in samples))
        self.values, self.returns = values.cpu().numpy(), returns.cpu().numpy()


@contextmanager
def _scaling(env: VecNormalize, device: Any) -> Iterator[Any]:
    """What `VecNormalize` does to rewards, with its statistics on the device meanwhile."""
    statistics = env.ret_rms
    known = env.returns, statistics.mean, statistics.var
    returns, mean, variance = (torch.tensor(x, dtype=torch.float64, device=device) for x in known)

    def scaled(rewards: Tensor, dones: Tensor) -> Tensor:
        nonlocal returns, mean, variance
        if env.training:
            returns = returns * env.gamma + rewards
            statistics.count += len(returns)
            share, shift = len(returns) / statistics.count, returns.mean() - mean
            variance = (1 - share) * (variance + share * shift**2) + share * returns.var(False)
            mean = mean + share * shift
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
