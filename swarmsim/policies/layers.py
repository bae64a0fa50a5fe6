"""A dense layer. Unlike a BLAS product, its result does not depend on the size of the batch.

The learner has its own forward pass, which works on torch's memory and keeps what gradients need.
This one runs on every back end, as part of a step, and fixes how stored policies round.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy import float32

from swarmsim.engine import Array, Call, Stage, bind, over


class Layer(NamedTuple):
    weight: Array  # [input, output]
    bias: Array
    activation: str


def _identity(x: float32) -> float32:
    return x


def _tanh(x: float32) -> float32:
    """Lambert's continued fraction at x/2, doubled. It vectorises, and is right to 3e-7."""
    half = min(max(x * float32(0.5), float32(-4.5)), float32(4.5))
    square = half * half
    above = ((square + float32(378)) * square + float32(17325)) * square + float32(135135)
    below = ((float32(28) * square + float32(3150)) * square + float32(62370)) * square
    t = half * above / (below + float32(135135))
    return float32(2) * t / (float32(1) + t * t)


def _relu(x: float32) -> float32:
    return max(x, float32(0))


ACTIVATIONS = {"identity": _identity, "tanh": _tanh, "relu": _relu}


@over("slots", "entries", parallel=True, by_world=True)
def take_actions(
    outputs: Array, choices: int, values: Array, slot: int, entry: int, w: int
) -> None:
    """The outputs clipped to ±1 or, among so many `choices`, the place of the first greatest."""
    best = 0
    for n in range(1, choices):
        if outputs[w, slot, entry * choices + n] > outputs[w, slot, entry * choices + best]:
            best = n
    value = outputs[w, slot, entry]
    clipped = -1.0 if value < -1 else 1.0 if value > 1 else value
    values[w, slot, entry] = best if choices else clipped


def forward(layers: Sequence[Layer], x: Array) -> tuple[list[Call], Array]:
    """The calls that take `x[world, slot, input]` through the layers, and their output."""
    calls = []
    for weight, bias, name in layers:
        out = np.zeros((*x.shape[:2], len(bias)), dtype=np.float32)
        calls.append(
            bind(
                dense,
                x=x,
                weight=weight,
                bias=bias,
                activation=ACTIVATIONS[name],
                out=out,
                slots=x.shape[1],
            )
        )
        x = out
    return calls, x


def only_where(stages: Sequence[Stage], worlds: Array) -> list[Stage]:
    """With the layers, which cost the most, left out beyond a mask of worlds."""
    return [x.only(worlds) if isinstance(x, Call) and x.kernel is dense else x for x in stages]


@over("slots", parallel=True, by_world=True)
def dense(
    x: Array,
    weight: Array,
    bias: Array,
    activation: Callable[[float], float],
    out: Array,
    slot: int,
    w: int,
) -> None:
    total = out[w, slot]
    affine(x[w, slot], weight, bias, total)
    for o in range(weight.shape[1]):
        total[o] = activation(total[o])


def affine(row: Array, weight: Array, bias: Array, total: Array) -> None:
    inputs, outputs = weight.shape
    for o in range(outputs):
        total[o] = bias[o]
    for group in range(inputs // 4):  # four inputs to each load and store of the total
        i = 4 * group
        a, b, c, d = row[i], row[i + 1], row[i + 2], row[i + 3]
        for o in range(outputs):
            first = a * weight[i, o] + b * weight[i + 1, o]
            total[o] += first + (c * weight[i + 2, o] + d * weight[i + 3, o])
    for i in range(inputs - inputs % 4, inputs):
        for o in range(outputs):
            total[o] += row[i] * weight[i, o]
