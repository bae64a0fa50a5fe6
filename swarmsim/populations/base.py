"""What all populations share."""

import math
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from swarmsim.config.component import Component, parameters_of, under
from swarmsim.config.fields import Count, NonNegative, Number
from swarmsim.errors import ConfigError
from swarmsim.kernels import motion
from swarmsim.kernels.basics import PerAgent, Period
from swarmsim.kernels.compiler import Array, zeros
from swarmsim.kernels.schedule import Stage
from swarmsim.populations.parameters import Column, Distribution, Parameter, SignedParameter, Value
from swarmsim.seeds import fresh_seed
from swarmsim.starts import Disc, Start
from swarmsim.state import State


def by_agent(array: Array) -> Array:
    """A view of `[coordinate, agent, world]` as `[world, agent, coordinate]`, less a lone world."""
    return array[..., 0].T if array.shape[-1] == 1 else array.T


class Agents:
    """A population's arrays within a state, as the kernels see them."""

    def __init__(self, population: "Population", state: State, name: str, period: Period) -> None:
        self.state, self.name, self.period, self.count = state, name, period, population.count
        self.x = state.add(f"{name}/x", population.state_dim, self.count)
        self.u = state.add(f"{name}/u", population.input_dim, self.count)
        self.f = state.add(f"{name}/f", 2, self.count)
        self._drawn: dict[str, Distribution] = {}

    def parameter(self, name: str, value: Value | None) -> PerAgent:
        """A parameter as kernels take it. None stands for no limit."""
        if value is None or isinstance(value, float):
            return math.inf if value is None else value
        label = f"{self.name}/{name}"
        if label not in self.state.arrays:
            array = self.state.add(label, self.count)
            if isinstance(value, Distribution):
                self._drawn[label] = value
                self.draw_parameters(self.state.everywhere)
            else:
                array[:] = np.array(value)[:, None]
        return self.state.arrays[label]

    def draw_parameters(self, worlds: Array, attempt: str = "0") -> None:
        for label, distribution in self._drawn.items():
            draws = self.state.draws(f"{label}/{attempt}", worlds)
            self.state.arrays[label][:, worlds] = distribution.sample(self.count, draws)


class Population(Component):
    """`count` agents that obey dx = drift dt + σ dW.

    The first two coordinates are the position; with four or more, the next two are the velocity.
    `sigma` is the amplitude σ and `diffusion` the coefficient D = σ²/2: give one at most.
    `noise_axes` scales σ along x and y. `limits` holds `[low, high]` for each coordinate.

    `x`, `u` and `f` are the state, control and summed force, with a row for each agent. In a
    batch they have a leading world axis. A subclass defines `get_drift` in NumPy.
    """

    is_base = True
    state_dim: ClassVar[int] = 2
    input_dim: ClassVar[int] = 2
    # The first of the two coordinates that noise acts on.
    noisy_row: ClassVar[int] = 0
    default_sigma: ClassVar[float] = 0.0
    # Whether the drift describes a whole step rather than a rate, which only Euler can follow.
    discrete: ClassVar[bool] = False

    count: Count = 1
    start: Start = Disc()
    sigma: Parameter | None = None
    diffusion: Parameter | None = None
    noise_axes: tuple[NonNegative, NonNegative] = (1, 1)
    limits: list[tuple[Number | None, Number | None]] | None = None

    def check(self) -> None:
        if not 0 <= self.noisy_row <= self.state_dim - 2:
            raise ConfigError("state_dim must hold a position, and noisy_row a pair of coordinates")
        if self.sigma is not None and self.diffusion is not None:
            problem = "give sigma or diffusion, not both; set the other to null"
            raise ConfigError(problem, ("diffusion",))
        with under("start"):
            self.start.check_fits(self.count, self.state_dim)
        for name in self._per_agent_names():
            self._check_length(name, getattr(self, name))
        if self.limits is not None:
            if len(self.limits) != self.state_dim:
                problem = f"needs [low, high] for each of {self.state_dim} coordinates"
                raise ConfigError(problem, ("limits",))
            if np.greater(*self._bounds()).any():
                raise ConfigError("a low limit exceeds its high one", ("limits",))

    def _per_agent_names(self) -> list[str]:
        kinds = Parameter, SignedParameter, Parameter | None, SignedParameter | None
        return [name for name, hint in parameters_of(type(self)).items() if hint in kinds]

    def _check_length(self, name: str, value: Any) -> None:
        values = value.values if isinstance(value, Column) else value
        if isinstance(values, list) and len(values) != self.count:
            source = f"{value.file} " if isinstance(value, Column) else ""
            raise ConfigError(f"{source}has {len(values)} values for {self.count} agents", (name,))

    def _bounds(self) -> tuple[Array, Array]:
        low, high = np.array(self.limits, dtype=float).T
        return np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)

    def attach(self, state: State, name: str, period: Period = None) -> None:
        """Move into a simulator's state."""
        vars(self).pop("rate", None)
        self.agents = Agents(self, state, name, period)

    @cached_property
    def agents(self) -> Agents:
        """Outside a simulator, a population lives in a world of its own."""
        self.attach(State(), "agents")
        self.place(self.agents.state.everywhere)
        return self.agents

    @cached_property
    def rate(self) -> Array:
        """Where the drift is written. The integrator clears it."""
        return zeros(*self.agents.x.shape)

    @property
    def N(self) -> int:
        return self.count

    @property
    def x(self) -> Array:
        return by_agent(self.agents.x)

    @x.setter
    def x(self, value: Any) -> None:
        self.x[...] = value

    @property
    def u(self) -> Array:
        return by_agent(self.agents.u)

    @u.setter
    def u(self, value: Any) -> None:
        self.u[...] = value

    @property
    def f(self) -> Array:
        return by_agent(self.agents.f)

    @f.setter
    def f(self, value: Any) -> None:
        self.f[...] = value

    def values(self, name: str) -> Array:
        """This episode's values of a `Parameter`, shaped to broadcast against `x`."""
        value = self.agents.parameter(name, getattr(self, name))
        return np.asarray(value) if isinstance(value, float) else by_agent(value[None])

    def input_limit(self) -> PerAgent:
        """The control that an action of size 1 stands for."""
        return math.inf

    def reset(self) -> None:
        """Draw new starts and parameters. For a repeatable episode, reset the simulator instead."""
        self.place(self.agents.state.everywhere, attempt=str(fresh_seed()))

    def place(self, worlds: Array, attempt: str = "0") -> None:
        agents = self.agents
        agents.draw_parameters(worlds, attempt)
        agents.u[..., worlds] = agents.f[..., worlds] = 0
        agents.x[..., worlds] = self.draw_starts(worlds, attempt)

    def draw_starts(self, worlds: Array, attempt: str) -> Array:
        draws = self.agents.state.draws(f"{self.agents.name}/start/{attempt}", worlds)
        drawn = self.start.sample(self.count, draws)
        x = np.zeros((self.state_dim, self.count, len(worlds)))
        x[: len(drawn)] = drawn
        return x

    def get_drift(self) -> Array:
        """The rate of change of `x`, given `x`, `u` and `f`."""
        raise NotImplementedError(f"{type(self).__name__} must define get_drift")

    def drift_stages(self, dt: float) -> list[Stage]:
        """Stages that write `rate` and clear the forces."""
        for name in self._per_agent_names():  # so that snapshots have them from the start
            self.values(name)
        return [self._write_drift]

    def _write_drift(self) -> None:
        by_agent(self.rate)[...] = self.get_drift()
        self.agents.f[...] = 0

    def noise_amplitude(self) -> PerAgent | None:
        """σ, or None where there is no noise."""
        sigma = self.default_sigma if self.sigma is None else self.sigma
        if isinstance(self.diffusion, Distribution):
            sigma = _Amplitude(diffusion=self.diffusion)
        elif self.diffusion is not None:
            sigma = np.sqrt(2 * np.array(self.diffusion)).tolist()
        return None if sigma == 0 else self.agents.parameter("noise", sigma)

    def limit_stages(self) -> list[Stage]:
        """Stages that bring the state back within its limits after a move."""
        return [motion.limit_state.bind(self.agents.x, *self._bounds())] if self.limits else []


class _Amplitude(Distribution):
    is_base = True
    diffusion: Distribution

    def sample(self, count: int, draws: Any) -> Array:
        return np.sqrt(2 * self.diffusion.sample(count, draws))
