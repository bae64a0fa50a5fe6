"""Collisions of herders' bodies, and agents that enter an exit, or a zone that fails them.

Each move is followed in full, so that no speed skips over anything.
"""

import numpy as np

from swarmsim.engine import (
    ZERO,
    Array,
    Row,
    Space,
    Stage,
    Vec,
    Vectors,
    between,
    bind,
    norm,
    over,
    zeros,
)
from swarmsim.engine.code import Function
from swarmsim.engine.primitives.arrays import clearing, copy, fill
from swarmsim.environments.places import ResolvedGoal
from swarmsim.environments.zones import Zones, crosses, crosses_zone, zones_of
from swarmsim.geometry.lines import to_segment
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations import Population
from swarmsim.populations.groups import AgentGroup, Group
from swarmsim.populations.presence import is_present, remove
from swarmsim.populations.teams import Team
from swarmsim.state import State


class Incidents:
    """`before` and `after` go round each move. What they count lasts for the episode."""

    def __init__(
        self, populations: dict[str, Population], scenario: Scenario, state: State, dt: float
    ) -> None:
        self._state, self._dt = state, dt
        self.before: list[Stage] = []
        self.after: list[Stage] = []
        self._clearing = state.starters.setdefault("incidents", [])
        self.zones = [goal for goal in scenario.goals if goal.fails or goal.sorts]
        # `[zone, world]` and `[0, world]`, if the task has such things.
        self.entered: Array | None = None
        self.collisions: Array | None = None
        if self.zones:
            self.entered = self._count("entered", len(self.zones), bool)
        for n, goal in enumerate(self.zones):
            kernel = _stray if goal.sorts else _trespass
            for name in goal.who:
                self._watch(kernel, goal, populations[name], entered=self.entered, n=n)
        for g, goal in enumerate(scenario.goals):
            for name in goal.who if goal.removes else ():
                row: dict[str, object] = {"g": g, "kind": scenario.targets.index(name)}
                row |= {"legs": state.arrays.get("legs"), "waypoints": len(goal.holds)}
                row["pen"] = populations[name].agents.fields().pen if goal.sorts else None
                self._watch(_leave, goal, populations[name], left=state.arrays["left"], **row)
        herders = [populations[name] for name in scenario.herders if populations[name].body_radius]
        others = [each for each in populations.values() if each.body_radius and each not in herders]
        if herders:
            self._watch_bodies(Team([*herders, *others]), Team(herders))

    def failures(self, collisions_fail: bool) -> list[Array]:
        """Arrays `[kind, world]` in which anything but zero fails an episode."""
        counted = self.entered, self.collisions if collisions_fail else None
        return [each for each in counted if each is not None]

    def _count(self, name: str, rows: int, kind: type) -> Array:
        array = self._state.add(name, rows, dtype=kind)
        self._clearing.append(clearing(array).only(self._state.restarting))
        return array

    def _starts(self, group: Group) -> Vectors:
        start = zeros(2, group.count, self._state.worlds)
        self.before += [*group.stages, copy(group.coordinates, start)]
        return Vectors(start)

    def _watch(
        self, kernel: Function, goal: ResolvedGoal, population: Population, **more: object
    ) -> None:
        """Have a kernel follow a population's moves, past the copies of a goal's region."""
        state, agents = self._state, population.agents.fields()
        zones = zones_of([goal], goal.who, state.arrays["goal"], state.terrain.space)
        moves = {"start": self._starts(agents), "dt": self._dt}
        self.after.append(bind(kernel, agents=agents, zones=zones, **moves, **more))

    def _watch_bodies(self, bodies: Team, herders: Team) -> None:
        state = self._state
        self.collisions = self._count("collisions", 1, np.int64)
        shape = bodies.count + 1, herders.count
        # Whether each herder touches each body and, in the last row, the terrain.
        touching = state.add("touching", *shape, dtype=bool)
        self._clearing.append(fill(touching).only(state.restarting))
        scope = {"touching": touching, "collisions": self.collisions, "herders": herders.count}
        start = self._starts(bodies.group)
        self.after += bodies.group.stages
        for population, span in herders.spans():
            population.agents.bumped = bumped = zeros(population.count, state.worlds, dtype=bool)
            own = {"agents": population.count, "bumped": bumped, "first": span.start}
            self.after.append(bind(_touch_terrain, **own, **scope))
        self.after.append(
            bind(_touch_body, bodies=bodies.group, start=start, space=state.terrain.space, **scope)
        )


@over("agents", by_world=True)
def _trespass(
    agents: AgentGroup,
    start: Vectors,
    zones: Zones,
    dt: float,
    entered: Array,
    n: int,
    i: int,
    w: int,
) -> None:
    entered[n, w] |= crosses(zones, start[i, w], agents.position[i, w], dt, w)


@over("agents", by_world=True)
def _stray(
    agents: AgentGroup,
    start: Vectors,
    zones: Zones,
    dt: float,
    entered: Array,
    n: int,
    i: int,
    w: int,
) -> None:
    """For a target, each pen but its own is a zone."""
    for z in range(zones.count if is_present(agents, i, w) else 0):
        if z + 1 != agents.pen[i, w]:
            entered[n, w] |= crosses_zone(zones, z, start[i, w], agents.position[i, w], dt, w)


@over("agents", by_world=True)
def _leave(
    agents: AgentGroup,
    start: Vectors,
    zones: Zones,
    dt: float,
    legs: Array | None,
    waypoints: int,
    pen: Row | None,
    left: Array,
    g: int,
    kind: int,
    i: int,
    w: int,
) -> None:
    is_open = is_present(agents, i, w)
    if legs is not None:
        is_open &= legs[g, w] == waypoints
    if is_open and _goes_out(zones, pen, start[i, w], agents.position[i, w], dt, i, w):
        remove(agents, i, w)
        left[g, kind, w] += 1


def _goes_out(
    zones: Zones, pen: Row | None, start: Vec, end: Vec, dt: float, i: int, w: int
) -> bool:
    """A target leaves by any copy of an exit, but only by its own pen."""
    if pen is None:
        return crosses(zones, start, end, dt, w)
    return crosses_zone(zones, pen[i, w] - 1, start, end, dt, w)


def _note(touches: bool, touching: Array, collisions: Array, row: int, h: int, w: int) -> None:
    collisions[0, w] += 1 if touches and not touching[row, h, w] else 0
    touching[row, h, w] = touches


@over("agents")
def _touch_terrain(
    bumped: Array, touching: Array, collisions: Array, first: int, i: int, w: int
) -> None:
    _note(bumped[i, w], touching, collisions, len(touching) - 1, first + i, w)
    bumped[i, w] = False


@over("bodies", "herders")
def _touch_body(
    bodies: Group,
    start: Vectors,
    space: Space,
    touching: Array,
    collisions: Array,
    j: int,
    h: int,
    w: int,
) -> None:
    """Of two herders that touch, the first counts it."""
    before = between(start[h, w], start[j, w], space)
    own = between(start[h, w], bodies.position[h, w], space)
    other = between(start[j, w], bodies.position[j, w], space)
    closest = norm(to_segment(ZERO, before, before + other - own))
    touches = (j > h) & (closest < bodies.body_radius[h, w] + bodies.body_radius[j, w])
    _note(touches, touching, collisions, j, h, w)
