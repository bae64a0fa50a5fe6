"""Stable-Baselines3's PPO, working on whole batches."""

import inspect
from functools import wraps
from typing import Any, ClassVar

import numpy as np
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from swarmsim.engine import Array
from swarmsim.envs.infos import cut_off
from swarmsim.envs.sb3 import DeviceVecEnv, SwarmVecEnv
from swarmsim.training import stock
from swarmsim.training.device import DeviceRollouts, device_of, parts_of
from swarmsim.training.gaussian import GaussianMlp, acts_as_stock, compiled
from swarmsim.training.masking import Masking, OnPolicyMasking
from swarmsim.training.mixture import Mixture
from swarmsim.training.scaling import RewardScaling
from swarmsim.training.shortcuts import FastPath, StockPath


class PPO(OnPolicyMasking, sb3.PPO):
    """Stable-Baselines3's PPO, with the same arguments, but faster on an env from `make_vec_env`.

    That env may be inside a `VecNormalize` of rewards. Any other, and any option, hook or patch
    that is not handled here, goes to the parent. Either way it leaves out absent herders' samples,
    and `device="auto"` is where the env steps.
    """

    # Kernels work on the policy through the first of these that fits it.
    views: ClassVar[tuple[type[GaussianMlp], ...]] = (GaussianMlp,)

    @wraps(sb3.PPO.__init__)  # type: ignore[misc]
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        given = inspect.signature(sb3.PPO).bind(*arguments, **keywords).arguments
        self._follows_env = given.get("device", "auto") == "auto"
        if self._follows_env:
            given["device"] = device_of(given["env"]) or "auto"
        super().__init__(**given)

    def set_env(self, env: GymEnv, force_reset: bool = True) -> None:
        super().set_env(env, force_reset)
        device = device_of(self.env) if self._follows_env else None
        if device and device.type != self.device.type:
            self.device = self.rollout_buffer.device = device
            optimizer = self.policy.to(device).optimizer
            optimizer.load_state_dict(optimizer.state_dict())  # which moves its moments too

    def _maybe_recommend_cpu(self, *arguments: Any, **keywords: Any) -> None:
        """SB3's advice is for envs that step on the host."""
        if self.env is None or not _is_on_gpu(self.env):
            super()._maybe_recommend_cpu(*arguments, **keywords)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_follows_env"]

    def _parent_is_stock(self, *methods: str) -> bool:
        """It is not if it was patched, or if a subclass has put another class before it."""
        return stock.are_stock([(super(Masking, self), each) for each in methods])

    def _can_collect(self, env: VecEnv, rollout: RolloutBuffer) -> bool:
        """Whether the parent would run no code of the user's but the callback and the policy."""
        return (
            _is_native(env)
            and type(rollout) in (RolloutBuffer, DeviceRollouts)
            and not (self.use_sde or self.policy.squash_output)
            and self._parent_is_stock("collect_rollouts", "_update_info_buffer")
            and stock.are_stock(stock.skipped_in_rollout(self, env, rollout, _is_on_gpu(env)))
            and acts_as_stock(self.policy)
        )

    def collect_rollouts(
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: Any,
        n_rollout_steps: int,
    ) -> bool:
        fast = self._can_collect(env, rollout_buffer)
        if fast and _is_on_gpu(env):
            if getattr(rollout_buffer, "parts", None) != parts_of(env):
                self.rollout_buffer = rollout_buffer = DeviceRollouts(self, parts_of(env))
            return rollout_buffer.collect(self, env, callback, n_rollout_steps)
        if type(rollout_buffer) is DeviceRollouts:
            self.rollout_buffer = rollout_buffer = rollout_buffer.on_host(self)
        collect = self._collect if fast else super().collect_rollouts
        return collect(env, callback, rollout_buffer, n_rollout_steps)

    def _collect(
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: RolloutBuffer,
        n_rollout_steps: int,
    ) -> bool:
        """Callbacks read and edit local variables, so these have the parent's names."""
        self.policy.set_training_mode(False)
        rollout_buffer.reset()
        callback.on_rollout_start()
        path = self._path(env, rollout_buffer)
        if bounded := isinstance(space := self.action_space, spaces.Box):
            # Broadcasting over two entries at a time would take longer than a step.
            low, high = (np.tile(each, (env.num_envs, 1)) for each in (space.low, space.high))
        for n_steps in range(n_rollout_steps):  # noqa: B007
            obs_tensor = torch.as_tensor(self._last_obs, device=self.device)
            actions, values, log_probs = path.act(obs_tensor)
            clipped_actions = actions
            if bounded:
                clipped_actions = np.minimum(np.maximum(actions, low), high)
            new_obs, rewards, dones, infos = path.step(clipped_actions)
            self.num_timesteps += env.num_envs
            callback.update_locals(locals())
            if not callback.on_step():
                return False
            if path.is_outdated():
                path = self._path(env, rollout_buffer)
            path.log(infos, dones)
            if dones.any():
                path.bootstrap(rewards, *cut_off(infos, dones))
            path.store(
                self._last_obs, actions, rewards, self._last_episode_starts, values, log_probs
            )
            self._last_obs, self._last_episode_starts = new_obs, dones
        values = path.values(new_obs)
        rollout_buffer.compute_returns_and_advantage(values, dones)
        callback.update_locals(locals())
        callback.on_rollout_end()
        return True

    def _path(self, env: VecEnv, rollout: RolloutBuffer) -> StockPath:
        """A callback may hook or patch something in the middle of a rollout."""
        return (FastPath if self._can_collect(env, rollout) else StockPath)(self, env, rollout)

    def train(self) -> None:
        rollout = self.rollout_buffer
        plain = (
            not (self.use_sde or rollout.generator_ready)
            and (self.clip_range_vf, self.target_kl) == (None, None)
            and self._parent_is_stock("train")
        )
        if not (plain and (network := compiled(self))):
            return super().train()
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        clip_range = self.clip_range(self._current_progress_remaining)  # type: ignore[operator]
        losses = network.update(self, clip_range)
        self._n_updates += self.n_epochs
        self._record(losses, clip_range)

    def _record(self, epochs: list[Array], clip_range: float) -> None:
        """As in the parent, some are of the last epoch or the last minibatch alone."""
        policy, value, divergence, clipped, entropy = np.concatenate(epochs).T
        for name, number in {
            "entropy_loss": -entropy.mean(),
            "policy_gradient_loss": policy.mean(),
            "value_loss": value.mean(),
            "approx_kl": divergence[-len(epochs[-1]) :].mean(),
            "clip_fraction": clipped.mean(),
            "loss": (policy - self.ent_coef * entropy + self.vf_coef * value)[-1],
            "std": self.policy.log_std.exp().mean().item(),
            "clip_range": clip_range,
        }.items():
            self.logger.record(f"train/{name}", float(number))
        self._record_explained_variance()
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")


def _is_native(env: Any) -> bool:
    of_rewards = type(env) in (VecNormalize, RewardScaling) and not env.norm_obs
    return type(env.venv if of_rewards else env) in (SwarmVecEnv, DeviceVecEnv, Mixture)


def _is_on_gpu(env: VecEnv) -> bool:
    return type(parts_of(env)[0]) is DeviceVecEnv
