"""The forward and backward passes of `Recurrent`'s memory, as kernels for the learner."""

import numpy as np
from numpy import float32
from torch import nn

from swarmsim.engine import Array, Record, over
from swarmsim.policies.layers import ACTIVATIONS
from swarmsim.training.minibatch import Minibatch, samples_of
from swarmsim.training.perceptron import (
    TILE,
    Perceptron,
    backward,
    backward_to_inputs,
    begin_gradient,
    forward,
    load,
    perceptron,
    read_weights,
)

_tanh = ACTIVATIONS["tanh"]
_HALF, _ONE, _TWO = float32(0.5), float32(1), float32(2)


class Memory(Record):
    gates: Perceptron  # from the inputs to the shares and then the candidates, before their tanh
    inputs: int  # the features that the gates read. The cells are the next ones
    cells: int
    learns_inputs: bool  # whether the gradient goes on to them
    kept: Array  # for each sample: 0 if an episode begins, and else 1
    # `[sample, cell]`
    before: Array  # the state that it finds, which is given for the first of each sequence
    shares: Array
    candidates: Array


def memory(gates: nn.Linear, learns_inputs: bool, batch: Minibatch) -> Memory:
    samples, cells = len(batch.observations), gates.out_features // 2
    before, shares, candidates = np.zeros((3, samples, cells), np.float32)
    return Memory(
        gates=perceptron([gates], nn.Tanh, batch.threads),
        inputs=gates.in_features,
        cells=cells,
        learns_inputs=learns_inputs,
        kept=np.zeros(samples, np.float32),
        before=before,
        shares=shares,
        candidates=candidates,
    )


def cells_of(memory: Memory) -> slice:
    """Their place among the features."""
    return slice(memory.inputs, memory.inputs + memory.cells)


@over("worlds", by_world=True)
def unroll(memory: Memory, batch: Minibatch, w: int) -> None:
    """On each step, each cell moves towards its candidate by its share."""
    first, end = samples_of(batch, w)
    read_weights(memory.gates, w)
    for start in range(first, end, TILE):
        samples = batch.numbers[start : min(start + TILE, end)]
        forward(memory.gates, batch.features, samples, w)
        for n, sample in enumerate(samples):
            gated, shares = memory.gates.out[w, n], memory.shares[sample]
            proposed, candidates = gated[memory.cells :], memory.candidates[sample]
            for cell in range(memory.cells):
                shares[cell] = _HALF + _HALF * _tanh(gated[cell])
                candidates[cell] = _tanh(proposed[cell])
            _remember(memory, batch, sample)


def _remember(memory: Memory, batch: Minibatch, sample: int) -> None:
    before, after = memory.before[sample], batch.features[sample, cells_of(memory)]
    shares, candidates, kept = memory.shares[sample], memory.candidates[sample], memory.kept[sample]
    if sample % batch.size[1]:
        earlier = batch.features[sample - 1, cells_of(memory)]
        for cell in range(memory.cells):
            before[cell] = earlier[cell]
    for cell in range(memory.cells):
        state = kept * before[cell]
        after[cell] = state + shares[cell] * (candidates[cell] - state)


@over("worlds", by_world=True)
def differentiate_unroll(memory: Memory, batch: Minibatch, w: int) -> None:
    """After `unroll`, back through time."""
    first, end = samples_of(batch, w)
    begin_gradient(memory.gates, w)
    for stop in range(end, first, -TILE):
        samples = batch.numbers[max(stop - TILE, first) : stop]
        for n in range(len(samples) - 1, -1, -1):
            _differentiate_step(memory, batch, samples[n], memory.gates.out_gradient[w, n])
        load(memory.gates, batch.features, samples, w)
        backward(memory.gates, len(samples), w)
        if memory.learns_inputs:
            backward_to_inputs(memory.gates, samples, w, batch.gradients)


def _differentiate_step(memory: Memory, batch: Minibatch, sample: int, at_gates: Array) -> None:
    """From a sample's cells to its gates, and to the cells of the step before."""
    at_cells, at_proposed = batch.gradients[sample, cells_of(memory)], at_gates[memory.cells :]
    shares, candidates, kept = memory.shares[sample], memory.candidates[sample], memory.kept[sample]
    before = memory.before[sample]
    for cell in range(memory.cells):
        share, candidate = shares[cell], candidates[cell]
        at_share = at_cells[cell] * (candidate - kept * before[cell])
        at_gates[cell] = at_share * _TWO * share * (_ONE - share)
        at_proposed[cell] = at_cells[cell] * share * (_ONE - candidate * candidate)
    if sample % batch.size[1]:
        at_earlier = batch.gradients[sample - 1, cells_of(memory)]
        for cell in range(memory.cells):
            at_earlier[cell] += at_cells[cell] * kept * (_ONE - shares[cell])
