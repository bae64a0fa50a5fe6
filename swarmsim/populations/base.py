"""What a population declares: its parameters and its dynamics.

Its arrays belong to its `Agents`, and `live.py` shows them to users. `stages.py` and `placing.py`
make the stages of a step and a reset from the declaration, and `hooks.py` runs NumPy methods.
"""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from swarmsim.config.component import DECLARED, Component, parameters_of, under
from swarmsim.config.documents import Document
from swarmsim.config.fields import Count, NonNegative, Number
from swarmsim.engine import Array, Stage, Vec, Vectors
from swarmsim.engine.primitives.arrays import copy as copy_rows
from swarmsim.engine.primitives.arrays import fill
from swarmsim.errors import ConfigError
from swarmsim.populations import hooks
from swarmsim.populations.agents import Agents, by_agent
from swarmsim.populations.batteries import fit_batteries
from swarmsim.populations.groups import AgentGroup, Group
from swarmsim.populations.limits import capping
from swarmsim.populations.live import LiveArrays
from swarmsim.populations.parameters import (
    Column,
    Parameter,
    PositiveParameter,
    SignedParameter,
    value_range,
)
from swarmsim.populations.placing import place
from swarmsim.populations.presence import counting
from swarmsim.populations.starts import Disc, FromFile, Start
from swarmsim.state import State
from swarmsim.state.own_kernels import (
    allocate_memory,
    bind_kernels,
    has_users_kernels,
    kernels_of,
    names_field,
)
from swarmsim.state.seeds import fresh_seed

_SIGNED = SignedParameter, SignedParameter | None
_OF_BATTERIES = "battery_life", "idle_drain", "initial_battery"


class Population(Component, LiveArrays):
    """`count` agents that obey dx = drift dt + σ dW.

    The first two coordinates are the position. The next two, unless `scalars`, are the velocity.
    A subclass defines kernels that write `rate`, or `get_drift` in NumPy.

    Args:
        count: The number of agents.
        min_count: If given, each episode has from so many to `count`, and the rest are NaN.
        body_radius: The distance that an agent's centre keeps from obstacles.
        start: Where the agents are when an episode begins.
        sigma: The amplitude σ of the noise, in length per √time for a position.
        diffusion: The coefficient D = σ²/2, in place of `sigma`.
        noise_axes: Factors on σ along x and y.
        limits: `[low, high]` for each coordinate, with None for no bound.
        battery_life: The time for which a full battery lasts at the limit of the control; there is
            none if None. Power goes as the control's square, and a flat battery freezes its agent.
        idle_drain: The fraction of that power which is drawn with no control, as in hovering.
        initial_battery: The fraction of a full battery that an episode begins with.
    """

    is_base = True
    takes_kernels = True
    wiring = ("agents", DECLARED)
    state_dim: ClassVar[int] = 2
    input_dim: ClassVar[int] = 2
    # Names for the last coordinates, such as a heading, by which kernels know them.
    scalars: ClassVar[tuple[str, ...]] = ()
    # The first of the two coordinates that noise acts on.
    noisy_row: ClassVar[int] = 0
    default_sigma: ClassVar[float] = 0.0
    # Whether the drift describes a whole step rather than a rate, which only Euler can follow.
    discrete: ClassVar[bool] = False
    # Whether it sets its own state, so that no integrator or obstacle has a say.
    prescribed: ClassVar[bool] = False
    # The parameter that limits a control's norm.
    limited_by: ClassVar[str | None] = None

    count: Count = 1
    min_count: Count | None = None
    body_radius: NonNegative = 0
    start: Start = Disc()
    sigma: Parameter | None = None
    diffusion: Parameter | None = None
    noise_axes: tuple[NonNegative, NonNegative] = (1, 1)
    limits: list[tuple[Number | None, Number | None]] | None = None
    battery_life: PositiveParameter | None = None
    idle_drain: Parameter = 0
    initial_battery: PositiveParameter = 1

    def check(self) -> None:
        if not 0 <= self.noisy_row <= self.state_dim - 2:
            raise ConfigError("state_dim must hold a position, and noisy_row a pair of coordinates")
        if self.state_dim - len(self.scalars) < 2:
            raise ConfigError("state_dim must hold a position as well as the scalars")
        if self.min_count is not None and self.min_count > self.count:
            raise ConfigError(f"must not exceed count ({self.count})", ("min_count",))
        if self.sigma is not None and self.diffusion is not None:
            problem = "give sigma or diffusion, not both; set the other to null"
            raise ConfigError(problem, ("diffusion",))
        if isinstance(self.start, FromFile):  # it drops the columns that this population lacks
            vars(self)["start"] = copy(self.start)
        with under("start"):
            self.start.check_fits(self.count, self.state_dim - len(self.scalars))
        for name in self._per_agent_names():
            self._check_length(name, getattr(self, name))
        self._check_battery()
        if self.limits is not None:
            if len(self.limits) != self.state_dim:
                problem = f"needs [low, high] for each of {self.state_dim} coordinates"
                raise ConfigError(problem, ("limits",))
            if np.greater(*self.bounds()).any():
                raise ConfigError("a low limit exceeds its high one", ("limits",))

    def _check_battery(self) -> None:
        for name in "idle_drain", "initial_battery":
            if self.battery_life is None and getattr(self, name) != getattr(Population, name):
                raise ConfigError("needs a battery_life", (name,))
            if value_range(getattr(self, name))[1] > 1:
                raise ConfigError("is a fraction, and must not exceed 1", (name,))

    def _keywords(self) -> Document:
        unused = _OF_BATTERIES if self.battery_life is None else ()
        return {name: value for name, value in super()._keywords().items() if name not in unused}

    @property
    def has_velocity(self) -> bool:
        """Whether the third and fourth coordinates are a velocity."""
        return self.state_dim - len(self.scalars) >= 4

    def _require_velocity(self) -> None:
        if not self.has_velocity:
            raise ConfigError(f"the state_dim of {type(self).__name__} must hold a velocity")

    def _per_agent_names(self) -> list[str]:
        kinds = Parameter, Parameter | None, *_SIGNED
        names = [name for name, hint in parameters_of(type(self)).items() if hint in kinds]
        battery = () if self.battery_life is None else _OF_BATTERIES
        return [*(name for name in names if name not in _OF_BATTERIES), *battery]

    def _check_length(self, name: str, value: object) -> None:
        values = value.values if isinstance(value, Column) else value
        if isinstance(values, list) and len(values) != self.count:
            source = f"{value.file} " if isinstance(value, Column) else ""
            raise ConfigError(f"{source}has {len(values)} values for {self.count} agents", (name,))

    def bounds(self) -> tuple[Array, Array]:
        """The low and the high `limits`, infinite where there is none."""
        low, high = np.array(self.limits, dtype=float).T
        return np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)

    def attach(self, state: State, name: str) -> None:
        """Move into a simulator's state."""
        agents = Agents(state, name, self.count, self.state_dim, self.input_dim, self.scalars)
        self.agents, agents.body_radius = agents, self.body_radius
        if self.varies:
            agents.allow_absence()
        self._add_parameters()
        groups = {"agents": agents, "obstacles": state.terrain.obstacles}
        agents.declared = allocate_memory(self, state, agents.role, groups)
        if self.overrides(Population.input_limit):
            hooks.add_limit(self)
        elif self.limited_by:
            agents.limit = agents.parameters[self.limited_by]
        if self.battery_life is not None:
            fit_batteries(agents)

    def _add_parameters(self) -> None:
        agents, hints = self.agents, parameters_of(type(self))
        for name in self._per_agent_names():
            if name not in ("sigma", "diffusion"):
                stream = "own noise" if name == "noise" else name  # that stream is σ's
                value = getattr(self, name)
                agents.add_parameter(name, value, signed=hints[name] in _SIGNED, stream=stream)
        sigma = float(self.default_sigma) if self.sigma is None else self.sigma
        agents.add_noise(sigma, self.diffusion)

    @cached_property
    def agents(self) -> Agents:
        """Outside a simulator, a population lives in a world of its own."""
        self.attach(State(), "agents")
        place(self)
        return self.agents

    @property
    def N(self) -> int:
        """The `count`."""
        return self.count

    @property
    def takes_controls(self) -> bool:
        """Whether `u` has any effect."""
        reads_them = has_users_kernels(self) and (
            names_field(self, "control") or names_field(self, "inputs")
        )
        return self.limited_by is not None or reads_them or self.overrides(Population.get_drift)

    @property
    def no_controls(self) -> str:
        """The message for someone who steers it, though it takes no controls."""
        advice = "make it SimpleIntegrators, or name another population as the controlled one"
        return f"{self.agents.name}, a {type(self).__name__}, takes no controls; {advice}"

    def input_limit(self) -> ArrayLike:
        """The control that an action of size 1 stands for: a number, or shaped as `values` are."""
        return self.values(self.limited_by) if self.limited_by else np.inf

    def reset(self) -> None:
        """Draw new starts and parameters. A simulator calls a subclass's when episodes begin."""
        if not self.agents.just_placed:
            place(self, attempt=str(fresh_seed()))

    @property
    def varies(self) -> bool:
        """Whether its own parameters may leave some agents out. Events may do so too."""
        return self.min_count not in (None, self.count)

    @property
    def own_length(self) -> float | None:
        """As targets: the task's length, if the range of their fear does not tell it."""
        return None

    @property
    def own_speed(self) -> float | None:
        """As targets: their pace, if their fear does not set it. It is 1 in the built-in tasks."""
        return None

    def get_drift(self) -> Array:
        """The rate of change of `x`, given `x`, `u` and `f`."""
        agents = self.agents
        agents.drift = agents.drift or agents.state.schedule(self.kernels(agents.dt))
        agents.rate[...] = 0
        agents.drift.run()
        return by_agent(agents.rate.copy())

    def kernels(self, dt: float, **more: object) -> list[Stage]:
        """`get_drift`, compiled. `more` is offered to the kernels too."""
        if not kernels_of(self):
            raise ConfigError(f"{type(self).__name__} must define get_drift, or a kernel")
        agents, state = self.agents, self.agents.state
        scope = {"agents": agents.fields(), "rate": agents.rates(), "own": agents.parameters}
        scope |= {"space": state.terrain.space, "obstacles": state.terrain.obstacles, "dt": dt}
        bound = bind_kernels(self, state, agents.role, scope | more, initialises=True)
        clearing = [fill(agents.rate)] if has_users_kernels(self) else []
        return [*clearing, *counting(agents), *bound.stages]

    def command_stages(self, out: Vectors, period: float) -> list[Stage]:
        """Stages that write what robots are sent once in a `period`, with no forces, lag or slip.

        That is the control within its limit or, for those on wheels, (v, ω) within theirs.
        """
        return [copy_rows(self.agents.u, out.array), capping(out, self.agents.limit)]

    def sending_stages(
        self, sensed: Group, first: int, period: float, substeps: int, delay: float
    ) -> list[Stage]:
        """As herders: stages that make `agents.sent` of the controls, if the two differ.

        They come after the `first` few of the `sensed` herders.
        """
        return []

    def velocity_law(self) -> Callable[[AgentGroup, int, int], Vec] | None:
        """A function `(agents, i, w)` that gives the whole drift, from an agent's own fields.

        An integrator may call it as it moves the agent, which saves a pass over memory.
        """
        return None

    def terrain_stages(self, environment: Any) -> list[Stage]:
        """Stages of its own that follow the laying out of the terrain, before any are placed."""
        return []

    def placed_stages(self) -> list[Stage]:
        """Those that follow once its positions are final, in the worlds that are restarting."""
        return []

    def limit_stages(self) -> list[Stage]:
        """Those that follow each move, such as a cap on the speed."""
        return []
