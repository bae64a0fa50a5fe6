"""A population's arrays within one state, and the fields by which kernels name them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from swarmsim.config.component import DECLARED
from swarmsim.engine import (
    Array,
    Constant,
    Noise,
    Row,
    Schedule,
    Stage,
    Vec,
    Vectors,
    bind,
    over,
    uniform,
    zeros,
)
from swarmsim.engine.primitives.arrays import fill
from swarmsim.populations.groups import AgentGroup, Drive, Group, group_of
from swarmsim.populations.stores import PerAgent, Store
from swarmsim.state import State


def by_agent(array: Array) -> Array:
    """A view of `[coordinate, agent, world]` as `[world, agent, coordinate]`, less a lone world."""
    return array[..., 0].T if array.shape[-1] == 1 else array.T


def values_of(field: PerAgent) -> Any:
    """A number, or an array `[agent, world]`."""
    return field.value if isinstance(field, Constant) else field.array[field.row]


class Agents(Store):
    def __init__(
        self,
        state: State,
        name: str,
        count: int,
        state_dim: int,
        input_dim: int,
        scalars: Sequence[str],
    ) -> None:
        super().__init__(state, "populations", name, count)
        state.populations[name] = self
        self.scalars = scalars
        # The names of its moods, if the last coordinate is the number of one.
        self.moods: tuple[str, ...] = ()
        # A function `(agents, i, w)`, if their velocity on this step follows from their controls.
        self.coming_velocity: Callable[..., Vec] | None = None
        self.x = state.add(f"{name}/x", state_dim, count)
        self.u = state.add(f"{name}/u", input_dim, count)
        self.f = state.add(f"{name}/f", 2, count)
        # Which coordinates the start gives. A user's may give more than the position.
        self.started = np.arange(state_dim) < 2
        # Where the drift is written.
        self.rate = zeros(*self.x.shape)
        # The fields of the memory that its class declares.
        self.declared: dict[str, Any] = {}
        self.limit: PerAgent = Constant(math.inf)
        self.body_radius = 0.0
        # How many are present in each world, if any may be absent.
        self.present: Array | None = None
        # Which are frozen, as `[0, agent, world]`, if any may be.
        self.frozen: Array | None = None
        # The pen of each, as `[0, agent, world]`, if they are to be sorted.
        self.pen: Array | None = None
        # What fields do to the `rate`, once the drift has been written.
        self.carrying: list[Stage] = []
        # Where it is noted that an obstacle has stopped an agent, if anything asks.
        self.bumped: Array | None = None
        # Whether the controls are a speed and a turn rate; see `Team.take_turn_rates`.
        self.direct = np.array([False])
        # What travels to the agents, and a delay holds up: the controls, or commands made of them.
        self.sent = self.u
        # The longest time for which their steering is held up in that way.
        self.steering_delay = 0.0
        # The state of their motors, unless those are ideal.
        self.drive: Drive | None = None
        # The kernels behind `get_drift`, and the time step that they were bound for.
        self.drift: Schedule | None = None
        self.dt = 0.05
        # Whether the simulator is calling a subclass's `reset`, having drawn the starts already.
        self.just_placed = False

    def allow_absence(self) -> None:
        """Say that some may be absent, before any team or kernel is made of them."""
        if self.present is None:
            self.present = self.state.add(f"{self.name}/present", dtype=np.int64)

    def allow_freezing(self) -> None:
        """Say that some may be frozen, before any team or kernel is made of them."""
        if self.frozen is None:
            state, name = self.state, f"{self.name}/frozen"
            self.frozen = state.add(name, 1, self.count, dtype=bool)
            state.initialisers[name] = [fill(self.frozen).only(state.restarting)]

    def deal_pens(self, pens: int) -> None:
        """Give each one of so many in every episode, before any team or kernel is made of them."""
        state, name = self.state, f"{self.name}/pen"
        self.pen = state.add(name, 1, self.count, dtype=np.int64)
        scope = {"pen": Row(self.pen), "pens": pens, "agents": self.count}
        dealing = bind(_deal, noise=state.noise(name), **scope)
        state.initialisers[name] = [dealing.only(state.restarting)]

    @property
    def varies(self) -> bool:
        """Whether some may be absent."""
        return self.present is not None

    @property
    def has_velocity(self) -> bool:
        return hasattr(self.rates(), "velocity")

    @property
    def memory(self) -> list[Array]:
        return [each.array for each in self.declared.values()]

    def fields(self) -> AgentGroup:
        inputs = {"control": Vectors(self.u)} if len(self.u) >= 2 else {}
        fixed: dict[str, object] = {
            "force": Vectors(self.f),
            "inputs": self.u,
            "limit": self.limit,
            DECLARED: self.declared,
            **inputs,
        }
        fixed["present"] = Constant(self.count) if self.present is None else self.present
        fixed |= {} if self.frozen is None else {"frozen": Row(self.frozen)}
        fixed |= {} if self.pen is None else {"pen": Row(self.pen)}
        fixed["varies"] = self.varies
        fixed["body_radius"] = Constant(self.body_radius)
        return AgentGroup(**vars(group_of(self.x, self.scalars, **self.parameters | fixed)))

    def rates(self) -> Group:
        return group_of(self.rate, self.scalars)


@over("agents", parallel=True)
def _deal(pen: Row, pens: int, noise: Noise, i: int, w: int) -> None:
    pen[i, w] = 1 + int(uniform(noise, i, w) * pens)
