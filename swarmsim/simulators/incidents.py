"""Collisions of herders' bodies, and agents that enter a zone which they should avoid.

Each move is followed in full, so that no speed skips over anything.
"""

import numpy as np

from swarmsim.engine import (
    ZERO,
    Array,
    Fields,
    Space,
    Stage,
    Vectors,
    between,
    bind,
    norm,
    over,
    zeros,
)
from swarmsim.engine.primitives.arrays import clearing, copy
from swarmsim.environments.casts import terrain_of
from swarmsim.environments.fences import enters, to_segment
from swarmsim.environments.segments import fences_of
from swarmsim.navigation.site import Site
from swarmsim.populations import Population
from swarmsim.populations.teams import Team
from swarmsim.state import State
from swarmsim.state.ground import Fences


class Incidents:
    """`before` and `after` go round each move. What they count lasts for the episode."""

    def __init__(self, populations: dict[str, Population], site: Site, state: State) -> None:
        self._state, self.before, self.after = state, list[Stage](), list[Stage]()
        self._clearing = state.starters.setdefault("incidents", [])
        self.zones = [aim for aim in site.aims if not aim.attracts]
        # `[zone, world]` and `[0, world]`, if the task has such things.
        self.entered: Array | None = None
        self.collisions: Array | None = None
        if self.zones:
            self.entered = self._count("entered", len(self.zones), bool)
        for n, aim in enumerate(self.zones):
            scope = {"zone": fences_of((aim.regions,)), "entered": self.entered, "n": n}
            for agents in (populations[name].agents.fields() for name in aim.who):
                self.after.append(
                    bind(_trespass, agents=agents, start=self._starts(agents), **scope)
                )
        herders = [populations[name] for name in site.herders if populations[name].body_radius]
        others = [each for each in populations.values() if each.body_radius and each not in herders]
        if herders:
            self._watch_bodies(Team([*herders, *others]), Team(herders), site)

    def failures(self, collisions_fail: bool) -> list[Array]:
        """Arrays `[kind, world]` in which anything but zero fails an episode."""
        counted = self.entered, self.collisions if collisions_fail else None
        return [each for each in counted if each is not None]

    def _count(self, name: str, rows: int, kind: type) -> Array:
        array = self._state.add(name, rows, dtype=kind)
        self._clearing.append(clearing(array).only(self._state.restarting))
        return array

    def _starts(self, group: Fields) -> Vectors:
        start = zeros(2, group.count, self._state.worlds)
        self.before += [*getattr(group, "stages", ()), copy(group.coordinates, start)]
        return Vectors(start)

    def _watch_bodies(self, bodies: Team, herders: Team, site: Site) -> None:
        state, self.collisions = self._state, self._count("collisions", 1, np.int64)
        contact = Fields(now=zeros(herders.count, state.worlds, dtype=bool))
        contact.before = self._count("touching", herders.count, bool)
        scope = {"bodies": bodies.group, "herders": herders.count, "contact": contact}
        start, walls = self._starts(bodies.group), terrain_of(state.ground, site.walls).walls
        self.after += bodies.group.stages
        for population, span in herders.spans():
            population.agents.bumped = bumped = zeros(population.count, state.worlds, dtype=bool)
            own = {"agents": population.agents.fields(), "bumped": bumped, "first": span.start}
            self.after.append(bind(_touch_terrain, walls=walls, contact=contact, **own))
        self.after.append(bind(_touch_body, start=start, space=state.ground.space, **scope))
        self.after.append(bind(_count_new, collisions=self.collisions, **scope))


@over("agents", by_world=True)
def _trespass(
    agents: Fields, start: Vectors, zone: Fences, entered: Array, n: int, i: int, w: int
) -> None:
    entered[n, w] |= enters(zone, 0, start[i, w], agents.position[i, w] - start[i, w])


@over("agents", parallel=True)
def _touch_terrain(
    agents: Fields, walls: Fields | None, bumped: Array, contact: Fields, first: int, i: int, w: int
) -> None:
    touches = bumped[i, w]
    if walls is not None:
        low, high = agents.position[i, w] - walls.low, walls.high - agents.position[i, w]
        touches |= min(low.x, low.y, high.x, high.y) < agents.body_radius[i, w]
    contact.now[first + i, w], bumped[i, w] = touches, False


@over("bodies", "herders", parallel=True)
def _touch_body(
    bodies: Fields, start: Vectors, space: Space, contact: Fields, j: int, h: int, w: int
) -> None:
    """Of two herders that touch, the first counts it."""
    before = between(start[h, w], start[j, w], space)
    own, other = (
        between(start[h, w], bodies.position[h, w], space),
        between(start[j, w], bodies.position[j, w], space),
    )
    closest = norm(to_segment(ZERO, before, before + other - own))
    contact.now[h, w] |= (j > h) & (closest < bodies.body_radius[h, w] + bodies.body_radius[j, w])


@over("herders")
def _count_new(contact: Fields, collisions: Array, h: int, w: int) -> None:
    collisions[0, w] += int(contact.now[h, w] and not contact.before[h, w])
    contact.before[h, w] = contact.now[h, w]
