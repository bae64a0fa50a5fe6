"""Clipping a gradient and taking Adam's step, as kernels on torch's own parameters and moments."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy import float32
from torch import Tensor
from torch.optim import Optimizer

from swarmsim.engine import Array, Backend, Record, Schedule, bind, over


def is_plain_adam(optimizer: Optimizer, parameters: Sequence[Tensor]) -> bool:
    if type(optimizer) is not torch.optim.Adam or len(optimizer.param_groups) > 1:
        return False
    (group,) = optimizer.param_groups
    options = group["weight_decay"], group["amsgrad"], group["maximize"]
    whole = list(map(id, group["params"])) == list(map(id, parameters))
    # A parameter that was frozen for a while has taken fewer steps than the others.
    steps = {int(optimizer.state.get(each, {}).get("step", 0)) for each in parameters}
    return whole and len(steps) == 1 and not any(options)


def moments_of(optimizer: Optimizer, parameter: Tensor) -> tuple[Tensor, Tensor]:
    """They are made as the optimiser would make them on its first step."""
    if not (state := optimizer.state[parameter]):
        state["step"] = torch.tensor(0.0)
        state["exp_avg"], state["exp_avg_sq"] = (torch.zeros_like(parameter) for _ in range(2))
    return state["exp_avg"], state["exp_avg_sq"]


def as_matrix(tensor: torch.Tensor) -> Array:
    """A view of a contiguous tensor's memory, with a column for each entry of its last axis."""
    return tensor.numpy().reshape(-1, *tensor.shape[-1:] or [1])


class _Parameter(Record):
    """Matrices in torch's own memory."""

    value: Array
    gradient: Array
    mean: Array  # Adam's first moment
    square: Array  # and its second


class Adam:
    """`parts` has each parameter, its gradient as `[shard, row, column]`, and its thread's mask."""

    def __init__(
        self, optimizer: Optimizer, parts: Sequence[tuple[Tensor, Array, Array]], backend: Backend
    ) -> None:
        self._optimizer, self._squares = optimizer, np.zeros(len(parts))
        # The gradient's max norm, β₁, β₂, ε, and the corrected rate and scale of the second moment.
        self._settings = np.zeros(6, np.float32)
        self._gradients, summing, moving = [], [], []
        for n, (parameter, shards, mask) in enumerate(parts):
            self._gradients.append((parameter, gradient := torch.zeros_like(parameter)))
            tensors = parameter.detach(), gradient, *moments_of(optimizer, parameter)
            value, total, mean, square = map(as_matrix, tensors)
            part = _Parameter(value=value, gradient=total, mean=mean, square=square)
            add = bind(_add_shards, part=part, shards=shards, squares=self._squares, n=n)
            move = bind(_move, part=part, squares=self._squares, settings=self._settings)
            summing.append(add.only(mask))
            moving.append(move.only(mask))
        self._phases = [Schedule(each, len(mask), backend) for each in (summing, moving)]
        self._steps = 0

    def step(self, max_norm: float) -> None:
        """Follow the last of a series with `finish`."""
        group = self._optimizer.param_groups[0]
        self._steps = (self._steps or self._steps_so_far()) + 1
        first, second = (1 - beta**self._steps for beta in group["betas"])
        corrected = group["lr"] / first, 1 / math.sqrt(second)
        self._settings[:] = max_norm, *group["betas"], group["eps"], *corrected
        for phase in self._phases:
            phase.run()

    def _steps_so_far(self) -> int:
        return int(self._optimizer.state[self._gradients[0][0]]["step"])

    def finish(self) -> None:
        for parameter, gradient in self._gradients:
            parameter.grad = gradient
            self._optimizer.state[parameter]["step"].fill_(self._steps)
        self._steps = 0


@over("worlds", by_world=True)
def _add_shards(part: _Parameter, shards: Array, squares: Array, n: int, w: int) -> None:
    rows, columns = part.value.shape
    total = 0.0
    for row in range(rows):
        for column in range(columns):
            gradient = shards[0, row, column]
            for shard in range(1, len(shards)):
                gradient += shards[shard, row, column]
            part.gradient[row, column] = gradient
            total += gradient * gradient
    squares[n] = total


@over("worlds", by_world=True)
def _move(part: _Parameter, squares: Array, settings: Array, w: int) -> None:
    max_norm, beta_1, beta_2, epsilon, rate, correction = settings
    clipping = float32(min(max_norm / (math.sqrt(squares.sum()) + 1e-6), 1.0))
    values, gradients = part.value.flat, part.gradient.flat
    means, mean_squares = part.mean.flat, part.square.flat
    for n in range(part.value.size):
        gradients[n] = gradient = gradients[n] * clipping
        mean = beta_1 * means[n] + (float32(1) - beta_1) * gradient
        square = beta_2 * mean_squares[n] + (float32(1) - beta_2) * gradient * gradient
        # Moments of a dead unit would decay into subnormal numbers, which are slow.
        means[n] = mean if abs(mean) > float32(1e-30) else float32(0)
        mean_squares[n] = square if square > float32(1e-30) else float32(0)
        values[n] -= rate * mean / (math.sqrt(square) * correction + epsilon)
