"""The forward and backward passes of a small network, without autograd."""

from typing import Any

import torch
from torch import Tensor, nn

# The name of each, and the gradient at its input from that at its output and the output itself.
ACTIVATIONS: dict[type, tuple[str, Any]] = {
    nn.Tanh: ("tanh", torch.ops.aten.tanh_backward),
    nn.ReLU: ("relu", lambda gradient, y: torch.ops.aten.threshold_backward(gradient, y, 0)),
}
# torch's compiler uses this operator of oneDNN. On AMD's processors, MKL takes twice as long.
_FUSED = getattr(torch.ops.mkldnn, "_linear_pointwise", None)
_SMALLEST_FUSED_SIDE = 16


def _linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, activation: str = "none"
) -> Tensor:
    if _FUSED and x.is_cpu and min(*x.shape, len(weight)) >= _SMALLEST_FUSED_SIDE:
        return _FUSED(x, weight, bias, activation, [], "")
    y = x @ weight.T if bias is None else (x @ weight.T).add_(bias)
    return y if activation == "none" else getattr(torch, activation)(y)


class Perceptron:
    """A view of `hidden` layers that alternate with an `activation`, and a `last` one."""

    def __init__(self, hidden: nn.Sequential, last: Any, activation: type) -> None:
        self.layers = [*list(hidden)[::2], last]
        self._activation, self._through_activation = ACTIVATIONS[activation]

    def forward(self, x: Tensor) -> Tensor:
        self._inputs = [x]
        for layer in self.layers[:-1]:
            self._inputs.append(x := _linear(x, layer.weight, layer.bias, self._activation))
        return _linear(x, self.layers[-1].weight, self.layers[-1].bias)

    def backward(self, gradient: Tensor) -> None:
        """Set the parameters' gradients, from that at the last output."""
        for layer, x in zip(self.layers[::-1], self._inputs[::-1], strict=True):
            layer.weight.grad, layer.bias.grad = _linear(gradient.T, x.T), gradient.sum(0)
            if layer is not self.layers[0]:
                gradient = self._through_activation(_linear(gradient, layer.weight.T), x)
