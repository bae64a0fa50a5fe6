"""A dense layer. Unlike a BLAS product, its result does not depend on the size of the batch."""

from numpy import float32

from swarmsim.kernels.basics import span
from swarmsim.kernels.compiler import Array, Kernel, inline

ACTIVATIONS = "identity", "tanh", "relu"
_TANH, _RELU = 1, 2


@inline
def _tanh(x: float32) -> float32:
    """Lambert's continued fraction at x/2, doubled. It vectorises, and is right to 3e-7."""
    half = min(max(x * float32(0.5), float32(-4.5)), float32(4.5))
    square = half * half
    above = ((square + float32(378)) * square + float32(17325)) * square + float32(135135)
    below = ((float32(28) * square + float32(3150)) * square + float32(62370)) * square
    t = half * above / (below + float32(135135))
    return float32(2) * t / (float32(1) + t * t)


@Kernel
def dense(
    x: Array, weight: Array, bias: Array, activation: int, out: Array, lo: int, hi: int
) -> None:
    """`out[slot] = activation(x[slot] @ weight + bias)`."""
    inputs, outputs = weight.shape
    for slot in span(lo, hi):
        row, total = x[slot], out[slot]
        for o in range(outputs):
            total[o] = bias[o]
        for group in range(inputs // 4):  # four inputs to each load and store of the total
            i = 4 * group
            a, b, c, d = row[i], row[i + 1], row[i + 2], row[i + 3]
            for o in range(outputs):
                first = a * weight[i, o] + b * weight[i + 1, o]
                total[o] += first + (c * weight[i + 2, o] + d * weight[i + 3, o])
        for i in span(inputs - inputs % 4, inputs):
            for o in range(outputs):
                total[o] += row[i] * weight[i, o]
        if activation == _TANH:
            for o in range(outputs):
                total[o] = _tanh(total[o])
        elif activation == _RELU:
            for o in range(outputs):
                total[o] = max(total[o], float32(0))
