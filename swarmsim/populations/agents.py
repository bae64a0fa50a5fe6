"""A population's arrays within one state, and the fields by which kernels name them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from swarmsim.engine import (
    Array,
    Constant,
    Fields,
    Row,
    Schedule,
    Stage,
    Vectors,
    bind,
    over,
    zeros,
)
from swarmsim.errors import ConfigError
from swarmsim.populations.parameters import Distribution, Value
from swarmsim.state import Draws, State
from swarmsim.support.checks import checked_result
from swarmsim.support.copies import Shared

# A parameter's field.
PerAgent = Constant | Row


def by_agent(array: Array) -> Array:
    """A view of `[coordinate, agent, world]` as `[world, agent, coordinate]`, less a lone world."""
    return array[..., 0].T if array.shape[-1] == 1 else array.T


def values_of(field: PerAgent) -> Any:
    """A number, or an array `[agent, world]`."""
    return field.value if isinstance(field, Constant) else field.array[field.row]


def group_of(coordinates: Array, scalars: Sequence[str] = (), **more: Any) -> Fields:
    """Name the rows of `[coordinate, agent, world]`. The `scalars` are the last ones."""
    rows, count, _ = coordinates.shape
    fields: dict[str, Any] = {"position": Vectors(coordinates)}
    if rows >= 4:
        fields["velocity"] = Vectors(coordinates, 2)
    fields |= {name: Row(coordinates, row) for row, name in enumerate(scalars, rows - len(scalars))}
    return Fields(**more | fields, count=count, coordinates=coordinates, scalars=scalars)


@dataclass
class _Drawn:
    distribution: Distribution
    stream: str
    signed: bool
    values: Array


class Agents(Shared):
    def __init__(
        self,
        state: State,
        name: str,
        count: int,
        state_dim: int,
        input_dim: int,
        scalars: Sequence[str],
    ) -> None:
        self.state, self.name, self.count, self.scalars = state, name, count, scalars
        self.x = state.add(f"{name}/x", state_dim, count)
        self.u = state.add(f"{name}/u", input_dim, count)
        self.f = state.add(f"{name}/f", 2, count)
        # Where the drift is written.
        self.rate = zeros(*self.x.shape)
        self.memory: list[Array] = []  # that which its kernels declare
        self.limit: PerAgent = Constant(math.inf)
        self.body_radius = 0.0
        # How many take part in each world's episode, if that varies. They are the first ones.
        self.present: Array | None = None
        # Where it is noted that an obstacle has stopped an agent, if anything asks.
        self.bumped: Array | None = None
        # Whether the controls are a speed and a turn rate. An action or a heuristic may set it.
        self.direct = np.array([False])
        self.parameters: dict[str, PerAgent] = {}
        self._drawn: dict[str, _Drawn] = {}
        # The kernels behind `get_drift`, and the time step that they were bound for.
        self.drift: Schedule | None = None
        self.dt = 0.05
        # Whether the simulator is calling a subclass's `reset`, having drawn the starts already.
        self.just_placed = False

    def fields(self) -> Fields:
        inputs = {"control": Vectors(self.u)} if len(self.u) >= 2 else {}
        fixed: dict[str, Any] = {
            "force": Vectors(self.f),
            "inputs": self.u,
            "limit": self.limit,
            **inputs,
        }
        fixed["present"] = Constant(self.count) if self.present is None else self.present
        fixed["body_radius"] = Constant(self.body_radius)
        return group_of(self.x, self.scalars, **self.parameters | fixed)

    def rates(self) -> Fields:
        return group_of(self.rate, self.scalars)

    def add_parameter(
        self, name: str, value: Value | None, *, signed: bool = False, stream: str = ""
    ) -> None:
        """None stands for no limit."""
        if value is None or isinstance(value, float):
            self.parameters[name] = Constant(math.inf if value is None else value)
            return
        array = self.state.add(f"{self.name}/values/{name}", 1, self.count)
        self.parameters[name] = Row(array)
        if isinstance(value, Distribution):
            self._drawn[name] = _Drawn(value, f"{self.name}/{stream or name}", signed, array)
            self.state.schedule(
                self._drawing(name, "0", self.state.mask(self.state.everywhere))
            ).run()
        else:
            array[:] = np.array(value)[:, None]

    def parameter_stages(self, attempt: str) -> list[Stage]:
        """Stages that draw the parameters in the worlds that are restarting."""
        mask = self.state.restarting
        return [stage for name in self._drawn for stage in self._drawing(name, attempt, mask)]

    def _drawing(self, name: str, attempt: str, mask: Array) -> list[Stage]:
        drawn, state = self._drawn[name], self.state
        label = f"{drawn.stream}/{attempt}"
        stages: list[Stage] = [partial(self._sample, name, label, mask)]
        if not drawn.distribution.in_numpy:
            call = drawn.distribution.drawing(drawn.values, state.noise(label), state.ground)
            stages = [call.only(mask)]
        if name == "diffusion":
            stages.append(bind(_find_sigma, agents=self.fields()).only(mask))
        return stages

    def _sample(self, name: str, label: str, mask: Array) -> None:
        drawn, worlds = self._drawn[name], mask.nonzero()[0]
        sample = drawn.distribution.sample
        values = sample(self.count, Draws(self.state, label, worlds))
        values = checked_result(sample, values, (self.count, len(worlds)), broadcast=True)
        if not drawn.signed and values.min() < 0:
            problem = f"must not be negative, and {values.min():g} was drawn"
            attaching = mask is not self.state.restarting  # the simulator then names the population
            raise ConfigError(problem, (name,) if attaching else ("populations", self.name, name))
        drawn.values[0][:, worlds] = values


@over("agents", parallel=True)
def _find_sigma(agents: Fields, i: int, w: int) -> None:
    agents.sigma[i, w] = math.sqrt(2 * agents.diffusion[i, w])
