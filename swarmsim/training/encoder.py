"""A built-in network's features and their gradient, by kernels on torch's own parameters."""

from itertools import pairwise

import numpy as np
from torch import nn

from swarmsim.engine import Array, Backend, Call, Schedule, bind
from swarmsim.policies.attention import WIDTH
from swarmsim.policies.sb3.modules import Attention, Recurrent
from swarmsim.policies.sb3.networks import Features
from swarmsim.training.minibatch import Minibatch
from swarmsim.training.perceptron import gradients_of
from swarmsim.training.pooling import differentiate_pool, pool, pooling
from swarmsim.training.recurrence import Memory, cells_of, differentiate_unroll, memory, unroll


class Encoder:
    """Attention, memory, both or neither, on the first samples of a `batch`.

    Its `parts` are each parameter, with its gradient as `[thread, row, column]`.
    """

    def __init__(self, extractor: Features, batch: Minibatch, backend: Backend) -> None:
        self.batch = batch
        self.parts: list[tuple[nn.Parameter, Array]] = []
        self.memory: Memory | None = None
        module = extractor.module
        inner = module.inner if isinstance(module, Recurrent) else module
        attention = inner if isinstance(inner, Attention) else None
        passes = [self._attend(attention)] if attention else []
        if isinstance(module, Recurrent):
            passes.append(self._remember(module, learns_inputs=bool(attention)))
        self._forward = Schedule([call for call, _ in passes], batch.threads, backend)
        self._backward = Schedule([call for _, call in passes[::-1]], batch.threads, backend)
        self._passed_on = _passed_on(extractor, attention, batch)

    def _attend(self, module: Attention) -> tuple[Call, Call]:
        linears = module.hidden, module.values, module.scores
        attention = pooling(linears, module.rows, self.batch)
        self.parts += gradients_of(linears, attention.values, attention.scores)
        scope = {"attention": attention, "batch": self.batch}
        return bind(pool, **scope), bind(differentiate_pool, **scope)

    def _remember(self, module: Recurrent, learns_inputs: bool) -> tuple[Call, Call]:
        self.memory = memory(module.gates, learns_inputs, self.batch)
        self.parts += gradients_of([module.gates], self.memory.gates)
        scope = {"memory": self.memory, "batch": self.batch}
        return bind(unroll, **scope), bind(differentiate_unroll, **scope)

    def forward(self, sequences: int, length: int, state: Array, kept: Array | float) -> None:
        """Each sequence begins in its `state`. Where `kept` is 0, a sample begins an episode."""
        count = sequences * length
        self.batch.size[:] = sequences, length
        for entries, features in self._passed_on:
            features[:count] = entries[:count]
        if self.memory:
            self.memory.before[:count:length] = state
            self.memory.kept[:count] = kept
        self._forward.run()

    def state_after(self, count: int) -> Array:
        """That after each of the first samples."""
        return self.batch.features[
            :count, cells_of(self.memory) if self.memory else slice(0)
        ].copy()

    def backward(self) -> None:
        """From the batch's `gradients` at the latest features, to those of the `parts`."""
        self._backward.run()


def _passed_on(
    extractor: Features, attention: Attention | None, batch: Minibatch
) -> list[tuple[Array, Array]]:
    """The entries that are features as they are, each with its place among those."""
    observed = batch.observations[:, : extractor.observed]
    first, shown = 0, [observed]
    if attention:  # the herder's own row, and what follows the set
        first = attention.scores.out_features * attention.values.out_features
        shown = [observed[:, :WIDTH], observed[:, attention.rows * WIDTH :]]
    edges = pairwise(np.cumsum([first, *(each.shape[1] for each in shown)]))
    pairs = [(each, batch.features[:, a:b]) for each, (a, b) in zip(shown, edges, strict=True)]
    if truth := extractor.privileged:
        pairs.append((batch.observations[:, -truth:], batch.features[:, -truth:]))
    return pairs
