"""Stable-Baselines3's PPO, working on whole batches."""

from typing import Any

import numpy as np
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import explained_variance
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from swarmsim.engine import Array
from swarmsim.envs.sb3 import DeviceVecEnv, Infos, SwarmVecEnv
from swarmsim.training.device import DeviceRollouts
from swarmsim.training.gaussian import compiled
from swarmsim.training.mixture import Mixture


class PPO(sb3.PPO):
    """It learns as its parent does, but faster on an env from `make_vec_env`.

    That env may be inside a `VecNormalize` of rewards. Any other, and any option that is not
    handled here, goes to the parent.
    """

    def _is_plain(self) -> bool:
        return type(self.rollout_buffer) is RolloutBuffer and not self.use_sde

    def collect_rollouts(
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: Any,
        n_rollout_steps: int,
    ) -> bool:
        """Callbacks read local variables, so these have the parent's names."""
        ours = _is_ours(env) and not (self.use_sde or self.policy.squash_output)
        if type(rollout_buffer) is DeviceRollouts and not (ours and _is_on_gpu(env)):
            given = self.n_steps, self.observation_space, self.action_space, self.device
            rollout_buffer = RolloutBuffer(*given, self.gae_lambda, self.gamma, self.n_envs)
            self.rollout_buffer = rollout_buffer
        if not ours or type(rollout_buffer) not in (RolloutBuffer, DeviceRollouts):
            return super().collect_rollouts(env, callback, rollout_buffer, n_rollout_steps)
        self.policy.set_training_mode(False)
        callback.on_rollout_start()
        if _is_on_gpu(env):
            if getattr(rollout_buffer, "parts", None) != _parts_of(env):
                self.rollout_buffer = rollout_buffer = DeviceRollouts(self, _parts_of(env))
            return rollout_buffer.collect(self, env, callback, n_rollout_steps)
        rollout_buffer.reset()
        network = compiled(self) or _AnyPolicy(self.policy)
        if bounded := isinstance(space := self.action_space, spaces.Box):
            # Broadcasting over two entries at a time would take longer than a step.
            low, high = (np.tile(each, (env.num_envs, 1)) for each in (space.low, space.high))
        for n_steps in range(n_rollout_steps):  # noqa: B007
            obs_tensor = torch.as_tensor(self._last_obs, device=self.device)
            actions, *estimates = network.act(self._last_obs)
            values, log_probs = map(torch.from_numpy, (estimates[0][:, None], estimates[1]))
            clipped_actions = actions
            if bounded:
                clipped_actions = np.minimum(np.maximum(actions, low), high)
            new_obs, rewards, dones, infos = _step(env, clipped_actions)
            self.num_timesteps += env.num_envs
            callback.update_locals(locals())
            if not callback.on_step():
                return False
            if dones.any():
                self._end_episodes(network, rewards, dones, infos)
            _store(
                rollout_buffer,
                observations=self._last_obs,
                actions=actions.reshape(len(actions), -1),
                rewards=rewards,
                episode_starts=self._last_episode_starts,
                values=estimates[0],
                log_probs=estimates[1],
            )
            self._last_obs, self._last_episode_starts = new_obs, dones
        values = torch.from_numpy(network.values(new_obs))
        rollout_buffer.compute_returns_and_advantage(values, dones)
        callback.update_locals(locals())
        callback.on_rollout_end()
        return True

    def _end_episodes(self, network: Any, rewards: Array, dones: Array, infos: Infos) -> None:
        """Note the latest for the log, and add the value of what a time limit cut off."""
        latest = np.flatnonzero(dones)[-self._stats_window_size :]
        self._update_info_buffer([infos[slot] for slot in latest], dones[latest])
        slots, last = infos.cut_off()
        if len(slots):
            rewards[slots] += self.gamma * network.values(last)

    def train(self) -> None:
        options = self.clip_range_vf, self.target_kl
        if not (self._is_plain() and options == (None, None) and (network := compiled(self))):
            return super().train()
        self._update_learning_rate(self.policy.optimizer)
        clip_range = self.clip_range(self._current_progress_remaining)  # type: ignore[operator]
        losses = network.update(self, clip_range)
        self._n_updates += self.n_epochs
        self._record(losses, clip_range)

    def _record(self, losses: Array, clip_range: float) -> None:
        """As in the parent, some are of the last epoch or the last minibatch alone."""
        policy, value, divergence, clipped, entropy = losses.T
        rollout = self.rollout_buffer
        for name, number in {
            "entropy_loss": -entropy.mean(),
            "policy_gradient_loss": policy.mean(),
            "value_loss": value.mean(),
            "approx_kl": divergence[-len(losses) // self.n_epochs :].mean(),
            "clip_fraction": clipped.mean(),
            "loss": (policy - self.ent_coef * entropy + self.vf_coef * value)[-1],
            "explained_variance": explained_variance(
                rollout.values.ravel(), rollout.returns.ravel()
            ),
            "std": self.policy.log_std.exp().mean().item(),
            "clip_range": clip_range,
        }.items():
            self.logger.record(f"train/{name}", float(number))
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")


class _AnyPolicy:
    """A policy that runs in torch, with the methods of a compiled one."""

    def __init__(self, policy: Any) -> None:
        self._policy = policy

    @torch.no_grad()
    def act(self, observations: Any) -> tuple[Array, Array, Array]:
        outputs = self._policy(torch.as_tensor(observations, device=self._policy.device))
        actions, values, log_probs = (each.cpu().numpy() for each in outputs)
        return actions, values[:, 0], log_probs

    @torch.no_grad()
    def values(self, observations: Any) -> Array:
        observations = torch.as_tensor(observations, device=self._policy.device)
        return self._policy.predict_values(observations).cpu().numpy()[:, 0]


def _store(rollout: RolloutBuffer, **columns: Any) -> None:
    """`add` would copy each of them twice."""
    for name, values in columns.items():
        getattr(rollout, name)[rollout.pos] = values
    rollout.pos += 1
    rollout.full = rollout.pos == rollout.buffer_size


def _is_ours(env: Any) -> bool:
    of_rewards = type(env) is VecNormalize and not env.norm_obs
    return type(env.venv if of_rewards else env) in (SwarmVecEnv, DeviceVecEnv, Mixture)


def _parts_of(env: Any) -> list[SwarmVecEnv]:
    return list(getattr(env.unwrapped, "parts", [env.unwrapped]))


def _is_on_gpu(env: Any) -> bool:
    return type(_parts_of(env)[0]) is DeviceVecEnv


def _step(env: Any, actions: Array) -> tuple[Array, Array, Array, Infos]:
    """`VecNormalize.step` would look at each slot's info."""
    if not hasattr(env, "venv"):
        return env.step_whole(actions)
    env.old_obs, env.old_reward, dones, infos = env.venv.step_whole(actions)
    if env.training:
        env.returns = env.returns * env.gamma + env.old_reward
        mean = env.returns.sum() / len(dones)
        deviations = env.returns - mean
        env.ret_rms.update_from_moments(mean, deviations @ deviations / len(dones), len(dones))
    env.returns[dones] = 0
    return env.old_obs, env.normalize_reward(env.old_reward), dones, infos
