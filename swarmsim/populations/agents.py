"""A population's arrays within one state, as the kernels see them."""

import math
from dataclasses import dataclass

import numpy as np

from swarmsim.checks import checked_result
from swarmsim.copies import Shared
from swarmsim.errors import ConfigError
from swarmsim.kernels.basics import PerAgent, Period
from swarmsim.kernels.compiler import Array, zeros
from swarmsim.kernels.schedule import Schedule
from swarmsim.populations.parameters import Distribution, Value
from swarmsim.state import State


def by_agent(array: Array) -> Array:
    """A view of `[coordinate, agent, world]` as `[world, agent, coordinate]`, less a lone world."""
    return array[..., 0].T if array.shape[-1] == 1 else array.T


@dataclass
class _Drawn:
    distribution: Distribution
    stream: str
    signed: bool


class Agents(Shared):
    def __init__(
        self, state: State, name: str, period: Period, count: int, state_dim: int, input_dim: int
    ) -> None:
        self.state, self.name, self.period, self.count = state, name, period, count
        self.x = state.add(f"{name}/x", state_dim, count)
        self.u = state.add(f"{name}/u", input_dim, count)
        self.f = state.add(f"{name}/f", 2, count)
        # Where the drift is written. The integrator clears it.
        self.rate = zeros(*self.x.shape)
        self.limit: PerAgent = math.inf
        self.sigma: PerAgent | None = None
        self.parameters: dict[str, PerAgent] = {}
        self._drawn: dict[str, _Drawn] = {}
        # The kernels behind `get_drift`, and the time step that they were bound for.
        self.drift: Schedule | None = None
        self.dt = 0.05
        # Whether the simulator is calling a subclass's `reset`, having drawn the starts already.
        self.just_placed = False

    def add_parameter(
        self, name: str, value: Value | None, *, signed: bool = False, stream: str = ""
    ) -> None:
        """None stands for no limit."""
        if value is None or isinstance(value, float):
            self.parameters[name] = math.inf if value is None else value
            return
        array = self.parameters[name] = self.state.add(f"{self.name}/values/{name}", self.count)
        if isinstance(value, Distribution):
            self._drawn[name] = _Drawn(value, f"{self.name}/{stream or name}", signed)
            self.draw_parameters(self.state.everywhere)
        else:
            array[:] = np.array(value)[:, None]

    def draw_parameters(self, worlds: Array, attempt: str = "0") -> None:
        for name, drawn in self._drawn.items():
            sample = drawn.distribution.sample
            values = sample(self.count, self.state.draws(f"{drawn.stream}/{attempt}", worlds))
            values = checked_result(sample, values, (self.count, len(worlds)), broadcast=True)
            if not drawn.signed and values.min() < 0:
                problem = f"must not be negative, and {values.min():g} was drawn"
                raise ConfigError(problem, ("populations", self.name, name))
            self.state.arrays[f"{self.name}/values/{name}"][:, worlds] = values
