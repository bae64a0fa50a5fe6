"""The forward and backward passes of `Attention`, as kernels for the learner.

The rows of the agents that are seen are packed into one table, so that an unseen one costs nothing.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy import float32
from torch import nn

from swarmsim.engine import Array, Record, over
from swarmsim.policies.attention import (
    LEAST_SUM,
    MOST_SCORE,
    SEEN,
    WIDTH,
    add_scaled,
    describe_row,
    weight_of,
)
from swarmsim.training.minibatch import Minibatch, samples_of
from swarmsim.training.perceptron import (
    TILE,
    Perceptron,
    backward,
    backward_to_inputs,
    begin_gradient,
    clear,
    forward,
    load,
    perceptron,
    read_weights,
)

# A weight at either of these is from a score that was clamped, which has no gradient.
_LEAST_WEIGHT, _MOST_WEIGHT = float32(math.exp(-MOST_SCORE)), float32(math.exp(MOST_SCORE))


class Pooling(Record):
    rows: int  # of an observation
    width: int  # of a row's values
    values: Perceptron  # from a row to its values, before their ReLU
    scores: Perceptron  # from those to a score for each head
    # The table of seen rows. A thread's part of it begins at `rows` times its first sample.
    inputs: Array
    samples: Array  # the one that each is from
    weights: Array  # `[row, head]`, not yet divided by the sums
    ends: Array  # of each thread's part
    # `[sample, head]`
    sums: Array  # of the weights
    baselines: Array  # the pooled values times their gradient


def pooling(linears: Sequence[nn.Linear], rows: int, batch: Minibatch) -> Pooling:
    hidden, values, scores = linears
    samples, heads = len(batch.observations), scores.out_features
    return Pooling(
        rows=rows,
        width=values.out_features,
        values=perceptron([hidden, values], nn.ReLU, batch.threads),
        scores=perceptron([scores], nn.ReLU, batch.threads),
        inputs=np.zeros((samples * rows, WIDTH + 1), np.float32),
        samples=np.zeros(samples * rows, np.int32),
        weights=np.zeros((samples * rows, heads), np.float32),
        ends=np.zeros(batch.threads, np.int64),
        sums=np.zeros((samples, heads), np.float32),
        baselines=np.zeros((samples, heads), np.float32),
    )


def _of_head(attention: Pooling, head: int) -> slice:
    """Its place among the features."""
    return slice(head * attention.width, (head + 1) * attention.width)


def _dot(a: Array, b: Array) -> float32:
    total = float32(0)
    for n in range(len(a)):
        total += a[n] * b[n]
    return total


def _pack(attention: Pooling, observations: Array, first: int, end: int) -> int:
    """Enter the seen rows of these samples into the table, and return where they end."""
    place = first * attention.rows
    for sample in range(first, end):
        for row in range(attention.rows):
            if observations[sample, row * WIDTH + SEEN] > 0:
                describe_row(observations[sample], attention.rows, row, attention.inputs[place])
                attention.samples[place] = sample
                place += 1
    return place


def _find_values(attention: Pooling, start: int, numbers: Array, w: int) -> None:
    """Of a tile of the table's rows, from `start` on."""
    forward(attention.values, attention.inputs[start:], numbers, w)
    values = attention.values.out[w]
    for n in range(values.size):
        values.flat[n] = attention.values.activation(values.flat[n])


@over("worlds", by_world=True)
def pool(attention: Pooling, batch: Minibatch, w: int) -> None:
    """The first features are each head's weighted mean of the values."""
    (first, end), heads = samples_of(batch, w), attention.sums.shape[1]
    attention.ends[w] = last = _pack(attention, batch.observations, first, end)
    for sample in range(first, end):
        clear(batch.features[sample, : heads * attention.width])
        for head in range(heads):
            attention.sums[sample, head] = LEAST_SUM
    read_weights(attention.values, w)
    read_weights(attention.scores, w)
    values, scores = attention.values.out[w], attention.scores.out[w]
    for start in range(first * attention.rows, last, TILE):
        numbers = batch.numbers[: min(TILE, last - start)]
        _find_values(attention, start, numbers, w)
        forward(attention.scores, values, numbers, w)
        for n in numbers:
            sample, value = attention.samples[start + n], values[n, : attention.width]
            for head in range(heads):
                attention.weights[start + n, head] = weight = weight_of(scores[n, head])
                attention.sums[sample, head] += weight
                add_scaled(batch.features[sample, _of_head(attention, head)], weight, value)
    for sample in range(first, end):
        for head in range(heads):
            pooled = batch.features[sample, _of_head(attention, head)]
            scale = float32(1) / attention.sums[sample, head]
            for n in range(len(pooled)):
                pooled[n] *= scale


@over("worlds", by_world=True)
def differentiate_pool(attention: Pooling, batch: Minibatch, w: int) -> None:
    """After `pool`. The values are computed again, which is quicker than keeping them."""
    (first, end), last = samples_of(batch, w), attention.ends[w]
    for sample in range(first, end):
        for head in range(attention.sums.shape[1]):
            pooled = batch.features[sample, _of_head(attention, head)]
            at_pooled = batch.gradients[sample, _of_head(attention, head)]
            attention.baselines[sample, head] = _dot(pooled, at_pooled)
    begin_gradient(attention.values, w)
    begin_gradient(attention.scores, w)
    values, at_values = attention.values.out[w], attention.values.out_gradient[w]
    for start in range(first * attention.rows, last, TILE):
        numbers = batch.numbers[: min(TILE, last - start)]
        _find_values(attention, start, numbers, w)
        clear(at_values)
        for n in numbers:
            _differentiate_row(attention, batch, start + n, n, w)
        load(attention.scores, values, numbers, w)
        backward(attention.scores, len(numbers), w)
        backward_to_inputs(attention.scores, numbers, w, at_values)
        for n in range(values.size):
            at_values.flat[n] *= attention.values.derivative(values.flat[n])
        backward(attention.values, len(numbers), w)


def _differentiate_row(attention: Pooling, batch: Minibatch, row: int, n: int, w: int) -> None:
    """From the means to the values and the scores of the table's `row`, which is the tile's nth."""
    sample, value = attention.samples[row], attention.values.out[w, n, : attention.width]
    for head in range(attention.sums.shape[1]):
        weight = attention.weights[row, head]
        share = weight / attention.sums[sample, head]
        at_pooled = batch.gradients[sample, _of_head(attention, head)]
        add_scaled(attention.values.out_gradient[w, n], share, at_pooled)
        at_score = share * (_dot(value, at_pooled) - attention.baselines[sample, head])
        is_free = _LEAST_WEIGHT < weight < _MOST_WEIGHT
        attention.scores.out_gradient[w, n, head] = at_score if is_free else float32(0)
