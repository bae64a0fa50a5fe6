"""Acting and learning by kernels alone, for a policy whose `network` is built in."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import RolloutBuffer
from torch import Tensor, nn

from swarmsim.engine import Array, Call, Schedule, bind
from swarmsim.policies.attention import WIDTH
from swarmsim.policies.sb3.modules import Attention, Recurrent
from swarmsim.training import stock
from swarmsim.training.gaussian import SAMPLED, GaussianMlp, minibatches
from swarmsim.training.masking import absent_samples
from swarmsim.training.minibatch import Minibatch
from swarmsim.training.perceptron import TILE, gradients_of
from swarmsim.training.pooling import differentiate_pool, pool, pooling
from swarmsim.training.recurrence import Memory, cells_of, differentiate_unroll, memory, unroll


class Encoded(GaussianMlp):
    """For a `NetworkPolicy`: attention, memory, both or neither, and then the actor and critic."""

    _has_features = True

    @staticmethod
    def fits(policy: Any, parameters: list[Tensor], rollout: RolloutBuffer) -> bool:
        is_built_in = type(policy.features_extractor.module) in (nn.Identity, Attention, Recurrent)
        return is_built_in and not any(stock.hooks_of(policy.modules()))

    def _others(self, policy: Any) -> list[tuple[nn.Parameter, Array]]:
        extractor, samples, threads = policy.features_extractor, self._samples, self._act.worlds
        rows = len(samples.observations)
        self._batch = batch = Minibatch(
            size=np.zeros(2, np.int64),
            threads=threads,
            numbers=np.arange(max(rows, TILE)),
            observations=np.zeros((rows, *policy.observation_space.shape), np.float32),
            features=samples.observations,
            gradients=samples.gradients[0],
        )
        module, observed = extractor.module, batch.observations[:, : extractor.observed]
        inner = module.inner if isinstance(module, Recurrent) else module
        forward: list[Call] = []
        backward: list[Call] = []
        parts, shown, pooled = [], [observed], 0
        if isinstance(inner, Attention):
            linears = inner.hidden, inner.values, inner.scores
            attention = pooling(linears, inner.rows, batch)
            forward.append(bind(pool, attention=attention, batch=batch))
            backward.append(bind(differentiate_pool, attention=attention, batch=batch))
            parts += gradients_of(linears, attention.values, attention.scores)
            shown = [observed[:, :WIDTH], observed[:, inner.rows * WIDTH :]]
            pooled = inner.scores.weight.numel()
        self._memory: Memory | None = None
        if isinstance(module, Recurrent):
            self._memory = memory(module.gates, pooled > 0, batch)
            forward.append(bind(unroll, memory=self._memory, batch=batch))
            backward.insert(0, bind(differentiate_unroll, memory=self._memory, batch=batch))
            parts += gradients_of([module.gates], self._memory.gates)
        # The entries that are features as they are, each with its place among those.
        edges = pairwise(np.cumsum([pooled, *(each.shape[1] for each in shown)]))
        self._passed = [(x, batch.features[:, a:b]) for x, (a, b) in zip(shown, edges, strict=True)]
        if truth := extractor.privileged:
            self._passed.append((batch.observations[:, -truth:], batch.features[:, -truth:]))
        self._forward = Schedule(forward, threads, self._act.backend)
        self._backward = Schedule(backward, threads, self._act.backend)
        return parts

    def step(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """As the policy's `Features` would. The features last until the next call."""
        slots = len(observations)
        self._batch.observations[:slots] = observations.numpy()
        self._encode(slots, 1, state.numpy(), 1)
        features = self._batch.features[:slots]
        if self._memory:
            state = torch.from_numpy(features[:, cells_of(self._memory)].copy())
        return torch.from_numpy(features), state

    def _encode(self, sequences: int, length: int, state: Array, kept: Array | float) -> None:
        """Set the features of the batch's first observations."""
        count = sequences * length
        self._batch.size[:] = sequences, length
        for entries, features in self._passed:
            features[:count] = entries[:count]
        if self._memory:
            self._memory.before[:count:length] = state
            self._memory.kept[:count] = kept
        self._forward.run()

    def _epochs(self, model: Any) -> list[Array]:
        return [np.array([*self._steps(model)]) for _ in range(model.n_epochs)]

    def _steps(self, model: Any) -> Iterator[list[float]]:
        """Those of one epoch. An absent herder's samples move its memory, and have no loss."""
        rollout, batch, samples = model.rollout_buffer, self._batch, self._samples
        observations = rollout.observations.reshape(-1, batch.observations.shape[1])
        for sequences, state in self._minibatches(rollout, model.batch_size):
            rows, count = sequences.ravel(), sequences.size
            if not len(present := np.flatnonzero(~absent_samples(rollout).ravel()[rows])):
                continue
            observations.take(rows, 0, batch.observations[:count], "clip")  # which is unbuffered
            self._encode(*sequences.shape, state, 1 - rollout.episode_starts.ravel()[rows])
            for name in SAMPLED[1:]:
                column = getattr(samples, name)
                column[:count] = getattr(rollout, name).reshape(-1, *column.shape[1:])[rows]
            samples.rows[: len(present)] = present
            losses = self._differentiate_features(count, len(present))
            self._backward.run()
            self._adam.step(model.max_grad_norm)
            yield losses

    def _minibatches(self, rollout: Any, batch_size: int) -> Iterator[tuple[Array, Any]]:
        """For each, the rollout's rows as `[sequence, step]`, and the states that they begin in."""
        if self._memory:
            steps = np.arange(rollout.buffer_size) * rollout.n_envs
            for slots in rollout.slots_of_minibatches(batch_size):
                yield slots[:, None] + steps, rollout.memory.numpy()[slots]
        else:
            rows, edges = minibatches(absent_samples(rollout), batch_size)
            for first, end in pairwise(edges):
                yield rows[first:end, None], None
