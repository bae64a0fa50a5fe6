"""What all populations share."""

from copy import copy
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from swarmsim.checks import checked_result
from swarmsim.config.component import Component, parameters_of, under
from swarmsim.config.fields import Count, NonNegative, Number
from swarmsim.errors import ActionError, ConfigError
from swarmsim.kernels import motion
from swarmsim.kernels.basics import Period
from swarmsim.kernels.compiler import Array
from swarmsim.kernels.schedule import Schedule, Stage
from swarmsim.populations.agents import Agents, by_agent
from swarmsim.populations.parameters import Column, Distribution, Parameter, SignedParameter
from swarmsim.seeds import fresh_seed
from swarmsim.starts import Disc, FromFile, Start
from swarmsim.state import State

_SIGNED = SignedParameter, SignedParameter | None


class Population(Component):
    """`count` agents that obey dx = drift dt + σ dW.

    The first two coordinates are the position; with four or more, the next two are the velocity.
    `sigma` is the amplitude σ and `diffusion` the coefficient D = σ²/2: give one at most.
    `noise_axes` scales σ along x and y. `limits` holds `[low, high]` for each coordinate.

    `x`, `u` and `f` are the state, control and summed force, with a row for each agent. In a
    batch they have a leading world axis. A subclass defines `get_drift` in NumPy.
    """

    is_base = True
    wiring = ("agents",)
    state_dim: ClassVar[int] = 2
    input_dim: ClassVar[int] = 2
    # The first of the two coordinates that noise acts on.
    noisy_row: ClassVar[int] = 0
    default_sigma: ClassVar[float] = 0.0
    # Whether the drift describes a whole step rather than a rate, which only Euler can follow.
    discrete: ClassVar[bool] = False
    # The parameter that limits a control's norm. The kernels of a class with none ignore controls.
    limited_by: ClassVar[str | None] = None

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
        if isinstance(self.start, FromFile):  # it drops the columns that this population lacks
            vars(self)["start"] = copy(self.start)
        with under("start"):
            self.start.check_fits(self.count, self.state_dim)
        for name in self._per_agent_names():
            self._check_length(name, getattr(self, name))
        if self.limits is not None:
            if len(self.limits) != self.state_dim:
                problem = f"needs [low, high] for each of {self.state_dim} coordinates"
                raise ConfigError(problem, ("limits",))
            if np.greater(*self.bounds()).any():
                raise ConfigError("a low limit exceeds its high one", ("limits",))

    def _require_velocity(self) -> None:
        if self.state_dim < 4:
            raise ConfigError(f"the state_dim of {type(self).__name__} must hold a velocity")

    def _per_agent_names(self) -> list[str]:
        kinds = Parameter, Parameter | None, *_SIGNED
        return [name for name, hint in parameters_of(type(self)).items() if hint in kinds]

    def _check_length(self, name: str, value: Any) -> None:
        values = value.values if isinstance(value, Column) else value
        if isinstance(values, list) and len(values) != self.count:
            source = f"{value.file} " if isinstance(value, Column) else ""
            raise ConfigError(f"{source}has {len(values)} values for {self.count} agents", (name,))

    def bounds(self) -> tuple[Array, Array]:
        """The low and the high `limits`, infinite where there is none."""
        low, high = np.array(self.limits, dtype=float).T
        return np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)

    def attach(self, state: State, name: str, period: Period = None) -> None:
        """Move into a simulator's state."""
        agents = Agents(state, name, period, self.count, self.state_dim, self.input_dim)
        self.agents = agents
        self._add_parameters()
        if self.overrides(Population.input_limit):
            agents.limit = state.add(f"{name}/limit", self.count)
            with np.errstate(all="ignore"):  # nobody has been placed yet
                self._hook(self._write_limit)()
        elif self.limited_by:
            agents.limit = agents.parameters[self.limited_by]

    def _add_parameters(self) -> None:
        agents, hints = self.agents, parameters_of(type(self))
        for name in self._per_agent_names():
            if name not in ("sigma", "diffusion"):
                stream = "own noise" if name == "noise" else name  # that stream is σ's
                value = getattr(self, name)
                agents.add_parameter(name, value, signed=hints[name] in _SIGNED, stream=stream)
        sigma = float(self.default_sigma) if self.sigma is None else self.sigma
        if isinstance(self.diffusion, Distribution):
            sigma = _Amplitude(diffusion=self.diffusion)
        elif self.diffusion is not None:
            sigma = np.sqrt(2 * np.array(self.diffusion)).tolist()
        agents.add_parameter("sigma", sigma, stream="noise")
        agents.sigma = None if sigma == 0 else agents.parameters["sigma"]

    def _hook(self, function: Any, *outputs: Array) -> Any:
        return self.agents.state.hook(f"populations/{self.agents.name}", self, function, *outputs)

    @cached_property
    def agents(self) -> Agents:
        """Outside a simulator, a population lives in a world of its own."""
        self.attach(State(), "agents")
        self.place(self.agents.state.everywhere)
        return self.agents

    @property
    def N(self) -> int:
        return self.count

    @property
    def x(self) -> Array:
        self.agents.state.exposed = True
        return by_agent(self.agents.x)

    @x.setter
    def x(self, value: Any) -> None:
        self.x[...] = value

    @property
    def u(self) -> Array:
        u = by_agent(self.agents.u)
        u.flags.writeable = self.takes_controls
        return u

    @u.setter
    def u(self, value: Any) -> None:
        if not self.takes_controls and np.any(value):
            raise ActionError(self.no_controls)
        by_agent(self.agents.u)[...] = value

    @property
    def takes_controls(self) -> bool:
        return self.limited_by is not None or self.overrides(Population.get_drift)

    @property
    def no_controls(self) -> str:
        advice = "make it SimpleIntegrators, or name another population as the controlled one"
        return f"{self.agents.name}, a {type(self).__name__}, takes no controls; {advice}"

    @property
    def f(self) -> Array:
        return by_agent(self.agents.f)

    @f.setter
    def f(self, value: Any) -> None:
        self.f[...] = value

    def values(self, name: str) -> Array:
        """This episode's values of a `Parameter`, shaped to broadcast against `x`."""
        if name == "diffusion":
            return self.values("sigma") ** 2 / 2
        if name not in self.agents.parameters:
            self.agents.add_parameter(name, getattr(self, name), signed=True)
        value = self.agents.parameters[name]
        values = np.asarray(value) if isinstance(value, float) else by_agent(value[None])
        values.flags.writeable = False
        return values

    def input_limit(self) -> Any:
        """The control that an action of size 1 stands for: a number, or shaped as `values` are."""
        return self.values(self.limited_by) if self.limited_by else np.inf

    def _write_limit(self) -> None:
        limit, values = by_agent(np.asarray(self.agents.limit)[None]), self.input_limit()
        values = np.asarray(values)[:, None] if np.ndim(values) == 1 else values
        if np.isposinf(values).all():
            limit[...] = np.inf
        else:
            limit[...] = checked_result(self.input_limit, values, limit.shape, broadcast=True)

    def reset(self) -> None:
        """Draw new starts and parameters. A simulator calls a subclass's when episodes begin."""
        if not self.agents.just_placed:
            self.place(self.agents.state.everywhere, attempt=str(fresh_seed()))

    def reset_stages(self) -> list[Stage]:
        """What follows the drawing of starts."""
        own = [self._hook(self._reset_placed)] if self.overrides(Population.reset) else []
        return [*own, *self._limit_updates()]

    def _reset_placed(self) -> None:
        self.agents.just_placed = True
        try:
            self.reset()
        finally:
            self.agents.just_placed = False

    def place(self, worlds: Array, attempt: str = "0") -> None:
        agents = self.agents
        agents.draw_parameters(worlds, attempt)
        agents.u[..., worlds] = agents.f[..., worlds] = 0
        agents.x[..., worlds] = self.draw_starts(worlds, attempt)

    def draw_starts(self, worlds: Array, attempt: str) -> Array:
        draws = self.agents.state.draws(f"{self.agents.name}/start/{attempt}", worlds)
        drawn = self.start.sample(self.count, draws)
        x = np.zeros((self.state_dim, self.count, len(worlds)))
        given = x[: max(2, len(drawn)) if np.ndim(drawn) == 3 else 2]
        given[...] = checked_result(self.start.sample, drawn, given.shape, broadcast=True)
        return x

    def get_drift(self) -> Array:
        """The rate of change of `x`, given `x`, `u` and `f`."""
        agents = self.agents
        agents.drift = agents.drift or Schedule(self.kernels(agents.dt), agents.state.worlds)
        forces = agents.f.copy()
        agents.drift.run()
        drift = agents.rate.copy()
        agents.rate[...], agents.f[...] = 0, forces
        return by_agent(drift)

    def kernels(self, dt: float) -> list[Stage]:
        """A built-in's `get_drift`, compiled. They write `agents.rate` and clear the forces."""
        raise ConfigError(f"{type(self).__name__} must define get_drift")

    def drift_stages(self, dt: float) -> list[Stage]:
        self.agents.drift, self.agents.dt = None, dt
        if self.overrides(Population.get_drift):
            return [self._hook(self._write_drift, self.agents.rate)]
        return self.kernels(dt)

    def _write_drift(self) -> None:
        rate = by_agent(self.agents.rate)
        rate[...] = checked_result(self.get_drift, self.get_drift(), rate.shape, broadcast=True)
        self.agents.f[...] = 0

    def cap_stages(self) -> list[Stage]:
        """Stages that cap the controls' norm, which a `get_drift` in NumPy need not do itself."""
        if self.input_dim != 2 or not self.overrides(Population.get_drift):
            return []
        return [motion.limit_norm.bind(self.agents.u, 0, self.agents.limit)]

    def limit_stages(self) -> list[Stage]:
        """Stages that bring the state back within its limits after a move."""
        clip = [motion.limit_state.bind(self.agents.x, *self.bounds())] if self.limits else []
        return [*clip, *self._limit_updates()]

    def _limit_updates(self) -> list[Stage]:
        return [self._hook(self._write_limit)] if self.overrides(Population.input_limit) else []


class _Amplitude(Distribution):
    is_base = True
    diffusion: Distribution

    def sample(self, count: int, draws: Any) -> Array:
        diffusion = self.diffusion.sample(count, draws)
        return np.sign(diffusion) * np.sqrt(2 * np.abs(diffusion))  # a negative one is refused
