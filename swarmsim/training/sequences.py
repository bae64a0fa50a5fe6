"""PPO for a recipe's `network`, which may have memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import RolloutBufferSamples
from stable_baselines3.common.vec_env import VecEnv, VecNormalize
from torch import Tensor

from swarmsim.engine import Array
from swarmsim.policies.sb3.networks import Sequences
from swarmsim.training.encoded import Encoded
from swarmsim.training.heads import Heads
from swarmsim.training.ppo import PPO
from swarmsim.training.shortcuts import FastPath

_PER_SAMPLE = "actions", "values", "log_probs", "advantages", "returns"


class NetworkPPO(PPO):
    """For a `NetworkPolicy`, on an env of ours. Gradients flow back through a whole rollout."""

    policy: Any
    views = Encoded, Heads

    def _setup_model(self) -> None:
        super()._setup_model()
        # That of each slot, as its next observation finds it.
        self.memory = self.policy.features_extractor.blank(self.n_envs)
        if self.memory.numel():
            spaces = self.observation_space, self.action_space
            returns = self.gae_lambda, self.gamma
            self.rollout_buffer = SequenceBuffer(
                self.n_steps, *spaces, self.device, *returns, self.n_envs
            )

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: Any, n_rollout_steps: int
    ) -> bool:
        if self.use_sde:
            return super().collect_rollouts(env, callback, rollout_buffer, n_rollout_steps)
        rollout_buffer.memory = self.memory
        return self._collect(env, callback, rollout_buffer, n_rollout_steps)

    def _path(self, env: VecEnv, rollout: RolloutBuffer) -> FastPath:
        return _RememberingPath(self, env, rollout)


class _RememberingPath(FastPath):
    """It carries the model's `memory` from step to step."""

    def is_outdated(self) -> bool:
        return False

    def _features(self, observations: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        by_kernels = isinstance(self._network, Encoded)
        encoder: Any = self._network if by_kernels else self._model.policy.features_extractor
        return encoder.step(observations, memory)

    @torch.no_grad()
    def act(self, observations: Tensor) -> tuple[Array, Tensor, Tensor]:
        model, policy = self._model, self._model.policy
        going_on = torch.as_tensor(~model._last_episode_starts[:, None], device=model.device)
        features, model.memory = self._features(observations, model.memory * going_on)
        if self._network:
            return super().act(features)
        distribution = policy.distribution_of(features)
        actions = distribution.sample()
        return actions.cpu().numpy(), policy.values_of(features), distribution.log_prob(actions)

    @torch.no_grad()
    def values(self, observations: Array, slots: slice | Array = slice(None)) -> Tensor:
        """Of what these slots observe next, in the episodes that they have acted in."""
        model, policy = self._model, self._model.policy
        observed = torch.as_tensor(observations, device=model.device)
        features, _ = self._features(observed, model.memory[slots])
        if self._network:
            return super().values(features.numpy())
        return policy.values_of(features).cpu()

    def bootstrap(self, rewards: Array, slots: Array, last: Array) -> None:
        if len(slots):
            rewards[slots] += self._model.gamma * self.values(last, slots).numpy()[:, 0]


class SequenceBuffer(RolloutBuffer):
    """A minibatch is the whole rollouts of some slots."""

    memory: Tensor  # as the rollout began

    def slots_of_minibatches(self, batch_size: int | None) -> list[Array]:
        steps, slots = self.buffer_size, self.n_envs
        parts = min(slots, steps * slots // batch_size) if batch_size else 1
        return np.array_split(np.random.permutation(slots), parts)

    def get(self, batch_size: int | None = None) -> Iterator[RolloutBufferSamples]:  # type: ignore[override]
        steps = self.buffer_size
        for chosen in self.slots_of_minibatches(batch_size):
            yield self._get_samples((chosen[:, None] * steps + np.arange(steps)).ravel())

    def _get_samples(
        self, batch_inds: Array, env: VecNormalize | None = None
    ) -> RolloutBufferSamples:
        """As in SB3, samples are numbered slot by slot."""
        slot, step = np.divmod(batch_inds, self.buffer_size)
        slots, place = np.unique(slot, return_inverse=True)
        observations, kept = self.observations[:, slots], 1 - self.episode_starts[:, slots, None]
        sequences: Any = Sequences(
            self.to_torch(observations, copy=False),
            self.memory[slots],
            self.to_torch(kept),
            self.to_torch(step * len(slots) + place),
        )
        columns = (self.to_torch(getattr(self, name)[step, slot]) for name in _PER_SAMPLE)
        return RolloutBufferSamples(sequences, *columns)
