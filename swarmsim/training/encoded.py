"""Acting and learning by kernels alone, for a policy whose `network` is built in."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import RolloutBuffer
from torch import Tensor, nn

from swarmsim.engine import Array
from swarmsim.policies.sb3.modules import Attention, Recurrent
from swarmsim.policies.sb3.networks import Features, NetworkPolicy
from swarmsim.training import stock
from swarmsim.training.encoder import Encoder
from swarmsim.training.gaussian import SAMPLED, GaussianMlp, minibatches
from swarmsim.training.masking import absent_samples
from swarmsim.training.minibatch import Minibatch
from swarmsim.training.perceptron import TILE

_BUILT_IN = Features, Attention, Recurrent, nn.Identity, nn.Linear


class Encoded(GaussianMlp):
    """The actor's and the critic's layers, on the features of an `Encoder`."""

    _has_features = True

    def __init__(
        self, policy: NetworkPolicy, steps: int, slots: int, batch_size: int, threads: int
    ) -> None:
        # A minibatch of whole rollouts may be twice the size that is asked for.
        self._most_samples = min(steps * slots, max(slots, 2 * batch_size + steps))
        super().__init__(policy, steps, slots, batch_size, threads)

    @staticmethod
    def fits(policy: Any, parameters: list[Tensor], rollout: RolloutBuffer) -> bool:
        """Whether torch would run no code of the user's."""
        extractor = policy.features_extractor
        modules = list(extractor.modules())
        return (
            type(extractor.module) is not nn.Linear
            and all(type(each) in _BUILT_IN for each in modules)
            and stock.are_stock(stock.calls_of(modules))
            and not any(stock.hooks_of(modules))
        )

    def _bind_features(self, policy: Any) -> list[tuple[nn.Parameter, Array]]:
        shape = self._most_samples, *policy.observation_space.shape
        batch = Minibatch(
            size=np.zeros(2, np.int64),
            threads=self._act.worlds,
            numbers=np.arange(max(self._most_samples, TILE)),
            observations=np.zeros(shape, np.float32),
            features=self._samples.observations,
            gradients=self._samples.gradients[0],
        )
        self._encoder = Encoder(policy.features_extractor, batch, self._act.backend)
        return self._encoder.parts

    def step(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """As the policy's `Features` would. The features last until the next call."""
        encoder, slots = self._encoder, len(observations)
        encoder.batch.observations[:slots] = observations.numpy()
        encoder.forward(slots, 1, state.numpy(), kept=1)
        features, after = encoder.batch.features[:slots], encoder.state_after(slots)
        return torch.from_numpy(features), torch.from_numpy(after)

    def _epochs(self, model: Any) -> list[Array]:
        return [np.array([*self._updates(model)]) for _ in range(model.n_epochs)]

    def _updates(self, model: Any) -> Iterator[list[float]]:
        """Those of one epoch. An absent herder's samples move its memory, and have no loss."""
        rollout, encoder, samples = model.rollout_buffer, self._encoder, self._samples
        observations = rollout.observations.reshape(-1, *rollout.obs_shape)
        for sequences, state in self._minibatches(rollout, model.batch_size):
            rows, count = sequences.ravel(), sequences.size
            if not len(present := np.flatnonzero(~absent_samples(rollout).ravel()[rows])):
                continue
            # In its default mode, `take` would copy twice.
            observations.take(rows, axis=0, out=encoder.batch.observations[:count], mode="clip")
            kept = 1 - rollout.episode_starts.ravel()[rows]
            encoder.forward(len(sequences), sequences.shape[1], state, kept)
            for name in SAMPLED[1:]:
                column = getattr(samples, name)
                column[:count] = getattr(rollout, name).reshape(-1, *column.shape[1:])[rows]
            samples.rows[: len(present)] = present
            losses = self._differentiate_features(count, len(present))
            encoder.backward()
            self._adam.step(model.max_grad_norm)
            yield losses

    def _minibatches(self, rollout: Any, batch_size: int) -> Iterator[tuple[Array, Any]]:
        """For each, the rollout's rows as `[sequence, step]`, and the states that they begin in."""
        if self._encoder.memory:
            steps = np.arange(rollout.buffer_size) * rollout.n_envs
            for slots in rollout.slots_of_minibatches(batch_size):
                yield slots[:, None] + steps, rollout.memory.numpy()[slots]
        else:
            rows, edges = minibatches(absent_samples(rollout), batch_size)
            for first, end in pairwise(edges):
                yield rows[first:end, None], None
