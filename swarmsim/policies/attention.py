"""Attention over an `AgentSet`, and a gated memory, as kernels. They are `sb3/modules.py`'s."""

import math
from collections.abc import Sequence

import numpy as np
from numpy import float32

from swarmsim.engine import Array, Call, Record, bind, over
from swarmsim.policies.layers import Layer, affine, forward
from swarmsim.tasks import AgentSet

WIDTH = AgentSet.width
# Entries of a row: whether the agent is there, is the herder itself or a target; the way to it.
SEEN, OWN, TARGET, WAY = 0, 1, 2, 4
# Scores are kept within this, so that their exponentials need no shift.
MOST_SCORE = 15.0
# It is added to the sum of the weights, so that an absent herder's empty set gives zeros.
LEAST_SUM = 1e-12


def rows_of(observation: AgentSet) -> int:
    """Of one that has been fitted to a task."""
    return 1 + (observation.fellows or 0) + (observation.targets or 0)


def pooled_size(layers: Sequence[Layer]) -> int:
    """A vector of values for each head."""
    return layers[-1].weight.size


class _Step(Record):
    """A layer, with room for its result on one row."""

    weight: Array
    bias: Array
    out: Array  # [world, slot, output]


def pooling(layers: Sequence[Layer], x: Array, rows: int) -> tuple[list[Call], Array]:
    """For `x[world, slot, entry]`: the pooled values, the own row, and whatever follows the set."""
    worlds, slots, size = x.shape

    def room(entries: int) -> Array:
        return np.zeros((worlds, slots, entries), np.float32)

    hidden, values, scores = (_Step(weight=w, bias=b, out=room(len(b))) for w, b, _ in layers)
    out = room(pooled_size(layers) + size - WIDTH * (rows - 1))
    steps = {"hidden": hidden, "values": values, "scores": scores}
    scratch = {"inputs": room(WIDTH + 1), "sums": room(len(scores.bias))}
    return [bind(attend, x=x, rows=rows, out=out, slots=slots, **steps, **scratch)], out


def rectify(values: Array) -> None:
    for n in range(len(values)):
        values[n] = max(values[n], float32(0))


def add_scaled(total: Array, factor: float32, values: Array) -> None:
    for n in range(len(values)):
        total[n] += factor * values[n]


def weight_of(score: float32) -> float32:
    return float32(math.exp(min(max(np.float64(score), -MOST_SCORE), MOST_SCORE)))


def _offset(entries: Array, row: int) -> tuple[float, float]:
    """The way to a row's agent as it was before it was squashed, in units of `near`."""
    x, y = np.float64(entries[row * WIDTH + WAY]), np.float64(entries[row * WIDTH + WAY + 1])
    rest = max(1 - math.sqrt(x * x + y * y), 1e-6)
    return x / rest, y / rest


def _from_fellows(entries: Array, rows: int, row: int) -> float:
    """The squashed distance from a row's agent to the nearest fellow, or 1 if none is seen."""
    (x, y), least = _offset(entries, row), math.inf
    for other in range(1, rows):
        if entries[other * WIDTH + TARGET] > 0:
            break
        if entries[other * WIDTH + SEEN] > 0:
            u, v = _offset(entries, other)
            least = min(least, (x - u) * (x - u) + (y - v) * (y - v))
    return 1 - 1 / (1 + math.sqrt(least))


def describe_row(entries: Array, rows: int, row: int, inputs: Array) -> None:
    """What the first layer takes."""
    for n in range(WIDTH):
        inputs[n] = entries[row * WIDTH + n]
    inputs[WIDTH] = _from_fellows(entries, rows, row)


@over("slots", parallel=True, by_world=True)
def attend(
    x: Array,
    rows: int,
    hidden: _Step,
    values: _Step,
    scores: _Step,
    inputs: Array,
    sums: Array,
    out: Array,
    slot: int,
    w: int,
) -> None:
    entries, given, total, weights = x[w, slot], inputs[w, slot], out[w, slot], sums[w, slot]
    inner, value, score = hidden.out[w, slot], values.out[w, slot], scores.out[w, slot]
    pooled = len(score) * len(value)
    for n in range(pooled):
        total[n] = 0
    for head in range(len(score)):
        weights[head] = LEAST_SUM
    for row in range(rows):
        if entries[row * WIDTH + SEEN] == 0:
            continue
        describe_row(entries, rows, row, given)
        affine(given, hidden.weight, hidden.bias, inner)
        rectify(inner)
        affine(inner, values.weight, values.bias, value)
        rectify(value)
        affine(value, scores.weight, scores.bias, score)
        for head in range(len(score)):
            weight = weight_of(score[head])
            weights[head] += weight
            add_scaled(total[head * len(value) :], weight, value)
    for head in range(len(score)):
        for n in range(len(value)):
            total[head * len(value) + n] /= weights[head]
    for n in range(len(total) - pooled):
        total[pooled + n] = entries[n if n < WIDTH else n + (rows - 1) * WIDTH]


def remembering(gates: Layer, x: Array, memory: Array) -> tuple[list[Call], Array]:
    """They update `memory[slot, cell, world]`, and give `x[world, slot, entry]` followed by it."""
    calls, gated = forward([gates], x)
    worlds, slots, size = x.shape
    out = np.zeros((worlds, slots, size + memory.shape[1]), np.float32)
    return [*calls, bind(remember, x=x, gated=gated, memory=memory, out=out, slots=slots)], out


@over("slots", parallel=True, by_world=True)
def remember(x: Array, gated: Array, memory: Array, out: Array, slot: int, w: int) -> None:
    """Each cell moves towards its candidate, by a share that its gate sets."""
    size, cells = x.shape[2], memory.shape[1]
    for n in range(size):
        out[w, slot, n] = x[w, slot, n]
    for n in range(cells):
        share = float32(0.5) + float32(0.5) * gated[w, slot, n]
        memory[slot, n, w] += share * (gated[w, slot, cells + n] - memory[slot, n, w])
        out[w, slot, size + n] = memory[slot, n, w]
