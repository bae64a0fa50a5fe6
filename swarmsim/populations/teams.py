"""The populations that share a role, which kernels see as one group."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from swarmsim.config.component import DECLARED
from swarmsim.engine import Array, Constant, Row, Stage, Vectors, bind, over, zeros
from swarmsim.engine.fields import PerItem, changed
from swarmsim.engine.primitives.arrays import copy, fill
from swarmsim.errors import ConfigError
from swarmsim.populations.agents import by_agent, values_of
from swarmsim.populations.base import Population
from swarmsim.populations.groups import AgentGroup, Group, group_of
from swarmsim.populations.limits import capping
from swarmsim.populations.stages import cap_stages
from swarmsim.state import State
from swarmsim.support.copies import Shared

# What a team copies from its members, and what stands in where a member lacks it.
_COPIED = {
    "velocity": 0.0,
    "heading": np.nan,
    "limit": 0.0,
    "max_turn_rate": 0.0,
    "battery_level": 1.0,
    "pen": 0,
}


class Team(Shared):
    """Agents are numbered through the `populations` in order, and each population is a kind.

    The `group` of several populations is a copy, which its `stages` bring up to date. So is that of
    herders that may freeze: it shows a frozen one as absent, so that nothing counts on it.
    """

    def __init__(self, populations: Sequence[Population], controlled: bool = False) -> None:
        self.populations, self._members = list(populations), [each.agents for each in populations]
        self.names = tuple(each.name for each in self._members)
        self.N = self.count = sum(each.count for each in self._members)
        self.input_dim, self.joined = populations[0].input_dim, len(populations) > 1
        state, varies = self._members[0].state, any(each.varies for each in self._members)
        if self.joined:
            group = self._join(state, controlled)
        else:
            group = changed(self._members[0].fields(), kind=Constant(0), stages=[])
        self.group = changed(group, kinds=len(populations), varies=varies)
        if controlled:
            self.hide(populations, frozen=True)

    def hide(self, populations: Sequence[Population], frozen: bool) -> None:
        """Have the `group` show as absent those of their agents that are `frozen`, or are not.

        It concerns only populations that may freeze.
        """
        spans = [(x.agents, span) for x, span in self.spans() if x in populations]
        if spans := [(agents, span) for agents, span in spans if agents.frozen is not None]:
            whole, shown = self.group, zeros(*self.group.coordinates.shape)
            scope = {"shown": shown, "rows": len(shown), "frozen": frozen}
            hiding = [bind(_hide, agents=x.fields(), first=at.start, **scope) for x, at in spans]
            stages = [*whole.stages, copy(whole.coordinates, shown), *hiding]
            fields = vars(group_of(shown, whole.scalars))
            self.group = changed(whole, **fields, varies=True, stages=stages)

    @property
    def label(self) -> str | list[str]:
        """How a config names it."""
        return list(self.names) if self.joined else self.names[0]

    def spans(self) -> Iterator[tuple[Population, slice]]:
        ends = accumulate(each.count for each in self.populations)
        for population, end in zip(self.populations, ends, strict=True):
            yield population, slice(end - population.count, end)

    def places_in(self, other: "Team") -> Array:
        """Each agent's number in another team, or -1 if it is not in that."""
        places, theirs = np.full(self.count, -1), dict(other.spans())
        for population, span in self.spans():
            if population in theirs:
                places[span] = np.arange(other.count)[theirs[population]]
        return places

    def _join(self, state: State, controlled: bool) -> Group:
        members = [each.fields() for each in self._members]
        shared = [name for name in _COPIED if any(hasattr(each, name) for each in members)]
        scalars = ("heading",) if "heading" in shared else ()
        shape = self.count, state.worlds
        group = group_of(zeros(2 + 2 * ("velocity" in shared) + len(scalars), *shape), scalars)
        group.limit, group.max_turn_rate, group.body_radius = (
            Row(zeros(1, *shape)) for _ in range(3)
        )
        if "battery_level" in shared:
            group.battery_level = Row(zeros(1, *shape))
        if "pen" in shared:
            group.pen = Row(zeros(1, *shape, dtype=np.int64))
        counts = [each.count for each in members]
        group.kind, group.stages = PerItem(np.arange(len(counts)).repeat(counts)), []
        for name in shared:
            field = getattr(group, name)
            field.array[field.row] = _COPIED[name]
        for member, (_, span) in zip(members, self.spans(), strict=True):
            group.body_radius.array[0, span] = values_of(member.body_radius)
            group.stages += [
                bind(_copy_in, own=own, joint=getattr(group, name), first=span.start, agents=member)
                for name in ("position", *shared)
                if (own := getattr(member, name, None)) is not None
            ]
        vars(group)[DECLARED] = self._join_memory(group.stages, state.worlds)
        group.inputs = state.add("team/u", 2, self.count) if controlled else zeros(2, *shape)
        group.control = Vectors(group.inputs)
        if controlled:
            state.starters["team"] = [fill(group.inputs).only(state.restarting)]
        return group

    def _join_memory(self, stages: list[Stage], worlds: int) -> dict[str, object]:
        """What members declare for each agent. It is zero for an agent that has no such memory."""
        joint: dict[str, Any] = {}
        for population, span in self.spans():
            count = population.count
            for name, own in population.agents.declared.items():
                if isinstance(own, Row | Vectors) and own.array.shape[1] == count:
                    blank = zeros(len(own.array), self.count, worlds, dtype=own.array.dtype)
                    field = joint.setdefault(name, type(own)(blank))
                    if (type(field), field.array.dtype) != (type(own), blank.dtype):
                        problem = f"its {name} is another kind of memory than that of a teammate"
                        raise ConfigError(problem, ("populations", population.agents.name))
                    stages += [bind(_copy_in, own=own, joint=field, first=span.start, agents=count)]
        return joint

    def dispatching(self) -> list[Stage]:
        """Stages that hand each population its part of a team's controls."""
        stages: list[Stage] = []
        for population, span in self.spans() if self.joined else ():
            if population.input_dim != 2:
                problem = "a herder in a team of several kinds needs two inputs"
                raise ConfigError(problem, ("populations", population.agents.name))
            member = population.agents.fields()
            stages.append(
                bind(_copy_out, agents=member, joint=self.group.control, first=span.start)
            )
        return stages

    def capping(self) -> list[Stage]:
        """Stages that hold the controls to the limits, where the dynamics do not."""
        if not self.joined:
            return cap_stages(self.populations[0])
        capped = any(cap_stages(each) for each in self.populations)
        return [capping(self.group.control, self.group.limit)] if capped else []

    @property
    def takes_turn_rates(self) -> bool:
        return any(member.direct[0] for member in self._members)

    def take_turn_rates(self, direct: bool) -> None:
        """Say whether agents with a heading will be given a speed and a turn rate.

        Only what steers them may call it: an encoding, or whoever puts a controller in charge.
        """
        for member in self._members:
            member.direct[0] = direct and "heading" in member.scalars

    @property
    def x(self) -> Array:
        """Positions, to be read. Each population's own `x` can be written to."""
        positions = by_agent(np.concatenate([each.x[:2] for each in self._members], axis=1))
        positions.flags.writeable = False
        return positions

    @property
    def u(self) -> Array:
        return by_agent(self.group.inputs)

    @u.setter
    def u(self, value: ArrayLike) -> None:
        self.u[...] = value


@over("rows", "agents", parallel=True)
def _hide(
    agents: AgentGroup, frozen: bool, shown: Array, first: int, row: int, i: int, w: int
) -> None:
    if agents.frozen[i, w] == frozen:
        shown[row, first + i, w] = math.nan


@over("agents", parallel=True)
def _copy_in(own: Row | Vectors, joint: Row | Vectors, first: int, i: int, w: int) -> None:
    joint[first + i, w] = own[i, w]


@over("agents", parallel=True)
def _copy_out(agents: AgentGroup, joint: Vectors, first: int, i: int, w: int) -> None:
    agents.control[i, w] = joint[first + i, w]
