"""The forward and backward passes of a small network, for kernels.

They take a tile of samples at a time, which stays in the cache from the first layer to the last
and back. Each thread that shares a network has a `shard` of every working array.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import float32
from torch import nn
from torch.nn import Module

from swarmsim.engine import Array, Record, zeros
from swarmsim.engine.cpu.products import multiply_add, padded
from swarmsim.policies import layers

TILE = 64
# Each function, and its derivative in terms of its output.
ACTIVATIONS: dict[type, tuple[Any, Any]] = {
    nn.Tanh: (layers.ACTIVATIONS["tanh"], lambda y: float32(1) - y * y),
    nn.ReLU: (layers.ACTIVATIONS["relu"], lambda y: float32(y > 0)),
}


class Dense(NamedTuple):
    """`weight[output, input]` and `bias` are torch's own memory. All the rest is padded."""

    weight: Array
    bias: Array
    matrix: Array
    transposed: Array
    offset: Array
    blank: Array  # a row of zeros, as wide as the inputs
    # `[shard, sample, unit]`: the inputs and outputs, and the loss's gradient at each.
    x: Array
    y: Array
    dx: Array
    dy: Array
    weight_gradient: Array
    bias_gradient: Array


class Perceptron(Record):
    layers: tuple[Dense, ...]
    activation: Callable[[Any], Any]  # of each layer but the last
    derivative: Callable[[Any], Any]  # the activation's, in terms of its output
    out: Array  # the last layer's `y`
    out_gradient: Array  # and its `dy`


def perceptron(linears: Sequence[Module], activation: type, shards: int) -> Perceptron:
    """A view of torch's layers, with the `activation` after each but the last."""

    def work(rows: int, columns: int) -> Array:
        return zeros(shards * rows * columns, dtype=np.float32).reshape(shards, rows, columns)

    widths = [padded(n) for n in (linears[0].in_features, *(x.out_features for x in linears))]
    units = [work(TILE, width) for width in widths]
    gradients = [work(TILE, width) for width in widths]
    dense = tuple(
        Dense(
            weight=layer.weight.detach().numpy(),
            bias=layer.bias.detach().numpy(),
            matrix=work(widths[n + 1], widths[n]),
            transposed=work(widths[n], widths[n + 1]),
            offset=work(1, widths[n + 1]),
            blank=work(1, widths[n])[0],
            x=units[n],
            y=units[n + 1],
            dx=gradients[n],
            dy=gradients[n + 1],
            weight_gradient=work(widths[n + 1], widths[n]),
            bias_gradient=work(1, widths[n + 1]),
        )
        for n, layer in enumerate(linears)
    )
    function, derivative = ACTIVATIONS[activation]
    return Perceptron(
        layers=dense,
        activation=function,
        derivative=derivative,
        out=units[-1],
        out_gradient=gradients[-1],
    )


def gradients_of(linears: Sequence[Module], *networks: Perceptron) -> list[tuple[Any, Array]]:
    """Each parameter of the layers that the `networks` view, with its gradient in every shard."""
    dense = (layer for network in networks for layer in network.layers)
    return [
        pair
        for linear, layer in zip(linears, dense, strict=True)
        for pair in ((linear.weight, layer.weight_gradient), (linear.bias, layer.bias_gradient))
    ]


def _copy(source: Array, destination: Array) -> None:
    for n in range(len(source)):
        destination[n] = source[n]


def _add(source: Array, total: Array) -> None:
    for n in range(len(source)):
        total[n] += source[n]


def clear(array: Array) -> None:
    for n in range(array.size):
        array.flat[n] = 0


def read_weights(network: Perceptron, shard: int) -> None:
    for layer in network.layers:
        _copy(layer.bias, layer.offset[shard, 0])
        for output in range(len(layer.bias)):
            _copy(layer.weight[output], layer.transposed[shard, :, output])


def begin_gradient(network: Perceptron, shard: int) -> None:
    for layer in network.layers:
        clear(layer.weight_gradient[shard])
        clear(layer.bias_gradient[shard])
        for output in range(len(layer.bias)):
            _copy(layer.weight[output], layer.matrix[shard, output])


def load(network: Perceptron, observations: Array, rows: Array, shard: int) -> None:
    """The inputs are the first entries of up to a tile of `rows`."""
    inputs, width = network.layers[0].x[shard], network.layers[0].weight.shape[1]
    for n in range(len(rows)):
        _copy(observations[rows[n], :width], inputs[n])


def forward(network: Perceptron, observations: Array, rows: Array, shard: int) -> None:
    """`load` them, and set `out`."""
    load(network, observations, rows, shard)
    for depth, layer in enumerate(network.layers):
        x, y = layer.x[shard, : len(rows), : layer.weight.shape[1]], layer.y[shard]
        multiply_add(x, layer.transposed[shard], layer.offset[shard], y)
        for n in range(y.size if depth + 1 < len(network.layers) else 0):
            y.flat[n] = network.activation(y.flat[n])


def backward(network: Perceptron, samples: int, shard: int) -> None:
    """Add to the parameters' gradients, from the `out_gradient` at the latest outputs."""
    for depth in range(len(network.layers) - 1, -1, -1):
        layer = network.layers[depth]
        x, dx, dy = layer.x[shard], layer.dx[shard], layer.dy[shard]
        gradients, total = dy[:samples, : len(layer.bias)], layer.bias_gradient[shard, 0]
        multiply_add(gradients.T, x, layer.weight_gradient[shard], layer.weight_gradient[shard])
        for n in range(samples):
            for output in range(len(layer.bias)):
                total[output] += dy[n, output]
        if depth:
            multiply_add(gradients, layer.matrix[shard], layer.blank, dx)
            for n in range(dx.size):
                dx.flat[n] *= network.derivative(x.flat[n])


def backward_to_inputs(network: Perceptron, rows: Array, shard: int, gradients: Array) -> None:
    """After `backward`, add the gradient at the latest inputs to these `rows`."""
    layer = network.layers[0]
    dx, dy = layer.dx[shard], layer.dy[shard, : len(rows), : len(layer.bias)]
    multiply_add(dy, layer.matrix[shard], layer.blank, dx)
    for n in range(len(rows)):
        _add(dx[n, : layer.weight.shape[1]], gradients[rows[n]])
