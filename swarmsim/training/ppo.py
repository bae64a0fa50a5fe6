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
from swarmsim.envs.sb3 import Infos, SwarmVecEnv
from swarmsim.training.gaussian import GaussianMlp, Samples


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
        rollout_buffer: RolloutBuffer,
        n_rollout_steps: int,
    ) -> bool:
        """Callbacks read local variables, so these have the parent's names."""
        if not (self._is_plain() and _is_ours(env)) or self.policy.squash_output:
            return super().collect_rollouts(env, callback, rollout_buffer, n_rollout_steps)
        self.policy.set_training_mode(False)
        rollout_buffer.reset()
        callback.on_rollout_start()
        act = GaussianMlp(self.policy).act if GaussianMlp.fits(self.policy) else self.policy
        for n_steps in range(n_rollout_steps):  # noqa: B007
            obs_tensor = torch.as_tensor(self._last_obs, device=self.device)
            with torch.no_grad():
                actions, values, log_probs = act(obs_tensor)
            clipped_actions = actions = actions.cpu().numpy()
            if isinstance(space := self.action_space, spaces.Box):
                clipped_actions = actions.clip(space.low, space.high)
            new_obs, rewards, dones, infos = _step(env, clipped_actions)
            self.num_timesteps += env.num_envs
            callback.update_locals(locals())
            if not callback.on_step():
                return False
            if infos.endings:
                self._end_episodes(rewards, dones, infos)
            starts: Any = self._last_episode_starts
            rollout_buffer.add(
                obs_tensor.cpu().numpy(), actions, rewards, starts, values, log_probs
            )
            self._last_obs, self._last_episode_starts = new_obs, dones
        values = self._values(new_obs)
        rollout_buffer.compute_returns_and_advantage(values, dones)
        callback.update_locals(locals())
        callback.on_rollout_end()
        return True

    @torch.no_grad()
    def _values(self, observations: Array) -> torch.Tensor:
        return self.policy.predict_values(torch.as_tensor(observations, device=self.device))

    def _end_episodes(self, rewards: Array, dones: Array, infos: Infos) -> None:
        """Note the latest for the log, and add the value of what a time limit cut off."""
        assert infos.endings is not None
        slots, last = np.flatnonzero(dones), infos.endings.observations
        latest = slots[-self._stats_window_size :]
        self._update_info_buffer([infos[slot] for slot in latest], dones[latest])
        if (cut := ~infos.endings.terminated.repeat(last.shape[1])).any():
            values = self._values(last.reshape(len(slots), -1)[cut])
            rewards[slots[cut]] += self.gamma * values.cpu().numpy()[:, 0]

    def train(self) -> None:
        options = self.clip_range_vf, self.target_kl
        if not (self._is_plain() and GaussianMlp.fits(self.policy) and options == (None, None)):
            return super().train()
        self._update_learning_rate(self.policy.optimizer)
        clip_range = self.clip_range(self._current_progress_remaining)  # type: ignore[operator]
        network, rollout, losses = GaussianMlp(self.policy), self.rollout_buffer, []
        samples = Samples.of(rollout)
        for _ in range(self.n_epochs):
            for batch in samples.shuffled(rollout.n_envs, self.batch_size):
                if self.normalize_advantage and len(batch.advantages) > 1:
                    deviation, mean = torch.std_mean(batch.advantages)
                    batch.advantages.sub_(mean).div_(deviation + 1e-8)
                losses.append(network.differentiate(batch, clip_range, self.ent_coef, self.vf_coef))
                network.clip_gradient(self.max_grad_norm)
                self.policy.optimizer.step()
        self._n_updates += self.n_epochs
        self._record(torch.stack(losses).cpu().numpy(), clip_range)

    def _record(self, losses: Array, clip_range: float) -> None:
        """As in the parent, some are of the last epoch or the last minibatch alone."""
        policy, value, entropy, divergence, clipped = losses.T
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


def _is_ours(env: Any) -> bool:
    of_rewards = type(env) is VecNormalize and not env.norm_obs
    return type(env.venv if of_rewards else env) is SwarmVecEnv


def _step(env: Any, actions: Array) -> tuple[Array, Array, Array, Infos]:
    """`VecNormalize.step` would look at each slot's info."""
    if type(env) is SwarmVecEnv:
        return env.step_whole(actions)
    env.old_obs, env.old_reward, dones, infos = env.venv.step_whole(actions)
    if env.training:
        env.returns = env.returns * env.gamma + env.old_reward
        env.ret_rms.update(env.returns)
    env.returns[dones] = 0
    return env.old_obs, env.normalize_reward(env.old_reward), dones, infos
