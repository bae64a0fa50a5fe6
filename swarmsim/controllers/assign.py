"""Matching herders to targets, at the least total cost."""

import math
from typing import Any

from swarmsim.config.fields import NonNegative, Positive
from swarmsim.config.units import follows
from swarmsim.controllers.coasting import Coasting
from swarmsim.controllers.forecast import Flight, drift_of, flight_of, momentum_of
from swarmsim.controllers.heuristic import Heuristic
from swarmsim.engine import (
    ZERO,
    Array,
    Record,
    Space,
    Stage,
    Vec,
    Vectors,
    between,
    capped,
    cross,
    direction,
    dot,
    norm,
    over,
    rotated,
    unit,
    zeros,
)
from swarmsim.engine.primitives.matching import Matching, augment, find_path, make_matching, unmatch
from swarmsim.errors import ConfigError
from swarmsim.navigation.graph import Graph
from swarmsim.navigation.routes import (
    Routes,
    approach_home,
    approach_to,
    length_ahead,
    route_by,
    within_reach,
)
from swarmsim.populations.groups import GoalGroup, Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Gaps
from swarmsim.sensing.sensors import in_reach
from swarmsim.support.limits import check_memory

# Leaving a herder without a target costs so many of the task's lengths, which no real pair does.
_IDLE_COST = 1e6
# Beyond so many goal radii from the middle, a target counts as fully astray.
_STRAYED = 1.2
# The part of a route beyond the `haul` counts for so much.
_BEYOND_HAUL = 0.2
# A station keeps so many times the two bodies' radii from a target that has a body.
_CLOSEST = 1.5


class Stations(Record):
    """How each target is to be driven. The arrays are `[target, world]`."""

    known: Array  # whether it is present and seen; if not, the rest mean nothing
    distance: Array  # from the middle of its last goal, along its route
    push: Vectors  # the unit vector in which the target should be pushed
    drift: Vectors  # the velocity that it is about to have
    standoff: Array  # the distance from the station to the target
    berth: Array  # the distance at which a herder goes round it
    caution: Array  # the weight of a herder's step aside from it
    urgency: Array  # what a herder gains by taking it, as a length
    haul: float  # the controller's
    idle_cost: float  # that of leaving a herder with no target


def _is_in_sight(gaps: Gaps | None, reach: float, i: int, w: int) -> bool:
    if gaps is None:
        return True
    return in_reach(gaps.distance[i, w], reach)


def cost_of(stations: Stations, distance: float, i: int, w: int) -> float:
    """Of a target at this distance from a herder."""
    travel = min(distance, stations.haul + _BEYOND_HAUL * (distance - stations.haul))
    return travel - stations.urgency[i, w]


def _reprice_path(
    graph: Graph | None,
    routes: Routes,
    matching: Matching,
    stations: Stations,
    herders: Group,
    targets: Group,
    end: int,
    w: int,
) -> bool:
    """Costs start as straight distances, and only the pairs about to be matched get their routes.

    Returns whether any cost on the augmenting path rose.
    """
    if graph is None:
        return False
    i, rose = end, False
    while i >= 0:
        h = matching.previous[i, w]
        if matching.cost[h, i, w] < stations.idle_cost:
            route = approach_to(routes, herders.position[h, w], targets.position[i, w], w)
            cost = cost_of(stations, route.length, i, w)
            if cost > matching.cost[h, i, w]:
                matching.cost[h, i, w], rose = cost, True
        i = matching.column_of[h, w]
    return rose


def _swing(side: Vec, behind: Vec, standoff: float, berth: float, swing: float) -> Vec:
    """The next point, as seen from a target, of a spiral from a herder's `side` to `behind` it."""
    angle = math.atan2(cross(behind, side), dot(behind, side))
    left = max(abs(angle) - swing, 0.0)
    radius = standoff + max(berth - standoff, 0.0) * min(left, 1.0)
    return rotated(direction(math.copysign(left, angle)), behind) * radius


def _sidestep(offset: Vec, push: Vec, heading: Vec, berth: float) -> Vec:
    """Away from a target ahead, as far as the herder's nearness would push it the wrong way."""
    towards = unit(offset)
    harm = max(-dot(towards, push), 0.0) * max(1 - norm(offset) / berth, 0.0)
    aside = Vec(towards.y, -towards.x) * math.copysign(1.0, cross(heading, towards))
    return aside * (harm * max(dot(heading, towards), 0.0))


def _stand_by(
    routes: Routes, targets: Group, stations: Stations, herder: Vec, room: float, h: int, w: int
) -> Vec:
    """The move of a herder with no target: out of the others' way or, if it sees none, home."""
    move, sees_any = ZERO, False
    for i in range(targets.count):
        if stations.known[i, w]:
            away = between(targets.position[i, w], herder, routes.space)
            move, sees_any = move + unit(away) * max(room - norm(away), 0.0), True
    if sees_any:
        return move
    length, toward = approach_home(routes, herder, h % targets.count, w)
    return toward if length > 0 else ZERO


class Assign(Heuristic):
    """Herders are matched to targets by the Hungarian method, on every step.

    A pair costs the length of the herder's route to the target, less `urgency` times that of the
    target's route to its goal. A herder goes round its own target on a spiral, to a station behind
    it, and steps aside from others that it would push the wrong way. Under local information each
    solves the matching for the fellows and targets that it senses. One with no target backs away
    from those near it, and with none in sight goes to the goal.

    Args:
        alpha: The gain from the distance to a station to the herder's speed, per time.
        delta: The distance of a station behind a target that is far from its goal.
        rest: The same for one in the middle of its goal.
        taper: The distance from the middle, in goal radii, over which `rest` turns into `delta`.
        urgency: The weight of a target's distance from its goal in the cost.
        containment: The weight of a further term, which grows as the square of that distance up to
            just outside the goal. It draws herders to the targets that are about to leave.
        haul: A herder's route costs only a fifth beyond this length, so that no target is too far.
        lead: A station lies behind where the target's momentum or fear will put it after this time.
        foresight: A target with momentum is steered as if it had coasted for this time.
        berth: The distance at which a herder goes round a target.
        tightness: The share of that which it keeps from one more than two goal radii out.
        swing: The angle about its target, in radians, by which it aims ahead on the way round.
        detour: The strength of the step aside.
        clearance: The distance that routes keep from the terrain; 0 ignores it.
    """

    anonymous = True

    alpha: Positive = follows(20, time=-1)
    delta: NonNegative = follows(0.7, length=1)
    rest: NonNegative = follows(1.2, length=1)
    taper: Positive = 2.5
    urgency: NonNegative = 1.25
    containment: NonNegative = 1
    haul: Positive = follows(25, length=1)
    lead: NonNegative = follows(0.08, time=1)
    foresight: NonNegative = follows(1, time=1)
    berth: Positive = follows(3, length=1)
    tightness: Positive = 0.6
    swing: Positive = 1.2
    detour: NonNegative = 6
    clearance: NonNegative = follows(1.5, length=1)

    @over("targets", parallel=True)
    def place(
        self,
        herders: Group,
        targets: Group,
        goal: GoalGroup,
        reached: Gaps | None,
        flight: Flight,
        stations: Stations,
        routes: Routes,
        space: Space,
        i: int,
        w: int,
    ) -> None:
        target = targets.position[i, w]
        known = not math.isnan(target.x) and _is_in_sight(reached, herders.reach, i, w)
        stations.known[i, w] = known
        if not known:
            return
        length, toward = approach_home(routes, target, i, w)
        coast = momentum_of(flight.velocity, i, w) * self.foresight
        to_go = unit(toward) * max(length + goal.radius, 0.0) - coast
        nearness = max(1 - norm(to_go) / (self.taper * goal.radius), 0.0)
        stations.standoff[i, w] = self.delta + (self.rest - self.delta) * nearness
        stations.push[i, w] = unit(to_go)
        stations.drift[i, w] = drift_of(flight, herders, targets, space, i, w)
        distance = norm(to_go) + length_ahead(routes, i, w)
        stations.distance[i, w], stations.caution[i, w] = distance, 1.0
        stations.berth[i, w] = self.berth * (self.tightness if distance > 2 * goal.radius else 1.0)
        straying = min(distance / goal.radius, _STRAYED) ** 2 * goal.radius
        stations.urgency[i, w] = self.urgency * distance + self.containment * straying

    @over("worlds", by_world=True)
    def match(
        self,
        herders: Group,
        targets: Group,
        stations: Stations,
        matching: Matching,
        routes: Routes,
        space: Space,
        w: int,
    ) -> None:
        """For the whole team, even on a percept: a herder must know what its fellows will do."""
        unmatch(matching, w)
        for h in range(matching.rows):
            herder = herders.position[h, w]
            if math.isnan(herder.x):
                continue
            for i in range(matching.columns):
                cost = stations.idle_cost
                if i < targets.count and stations.known[i, w]:
                    distance = norm(between(herder, targets.position[i, w], space))
                    cost = cost_of(stations, distance, i, w)
                matching.cost[h, i, w] = cost if cost < stations.idle_cost else stations.idle_cost
            end = find_path(matching, h, w)
            while _reprice_path(routes.graph, routes, matching, stations, herders, targets, end, w):
                end = find_path(matching, h, w)
            augment(matching, h, end, w)

    @over("herders", parallel=True)
    def steer(
        self,
        herders: Coasting,
        targets: Group,
        stations: Stations,
        matching: Matching,
        routes: Routes,
        space: Space,
        h: int,
        w: int,
    ) -> None:
        herder, own = herders.position[h, w], matching.column_of[h, w]
        coasting = herders.coasting[h, w]
        if own < 0:
            herders.control[h, w] = ZERO
            return
        if matching.cost[h, own, w] < stations.idle_cost:
            target = targets.position[own, w]
            ahead = stations.drift[own, w] * (self.lead + coasting)
            to_target = between(herder, target, space)
            side, behind = -(to_target + ahead), -stations.push[own, w]
            bodies = herders.body_radius[h, w] + targets.body_radius[own, w]
            closest = _CLOSEST * bodies if targets.body_radius[own, w] > 0 else 0.0
            standoff = max(stations.standoff[own, w], closest)
            spot = _swing(side, behind, standoff, stations.berth[own, w], self.swing)
            move = to_target + within_reach(routes, target, ahead + spot, w)
        else:
            move = _stand_by(routes, targets, stations, herder, 2 * self.berth, h, w)
        length, toward = route_by(routes, herder, move, w)
        heading, aside = unit(toward), ZERO
        for i in range(targets.count):
            offset = between(herder, targets.position[i, w], space)
            if i != own and norm(offset) < self.berth and stations.known[i, w]:
                step = _sidestep(offset, stations.push[i, w], heading, self.berth)
                aside += step * stations.caution[i, w]
        velocity = unit(heading + aside * self.detour) * (length / (1 / self.alpha + coasting))
        herders.control[h, w] = capped(velocity, herders.limit[h, w])

    def kernels(self, senses: Measurements, role: str = "controller", **more: Any) -> list[Stage]:
        scenario, targets, worlds = senses.scenario, senses.targets, senses.worlds
        if scenario.lasting or not scenario.goals:
            raise ConfigError("assign needs a goal to drive the targets to; for Avoid, use guard")
        self.fit(scenario.units)
        rows, shape = senses.herders.count, (targets.count, worlds)
        columns = max(rows, targets.count)
        check_memory("the costs of assign", 8 * rows * columns * worlds)
        more["stations"] = Stations(
            known=zeros(*shape, dtype=bool),
            distance=zeros(*shape),
            push=Vectors(zeros(2, *shape)),
            drift=Vectors(zeros(2, *shape)),
            berth=zeros(*shape),
            standoff=zeros(*shape),
            caution=zeros(*shape),
            urgency=zeros(*shape),
            haul=float(self.haul),
            idle_cost=_IDLE_COST * scenario.length,
        )
        more["matching"] = make_matching(rows, columns, worlds)
        more["flight"] = flight_of(scenario, targets)
        # A target that seems beyond every herder's reach need not be NaN.
        more["reached"] = senses.gaps if senses.incomplete else None
        stages = [*senses.look, *super().kernels(senses, role, **more)]
        matched = [getattr(each, "kernel", None) for each in stages].index(type(self).match)
        return [*stages[:matched], *self._revising(senses, more["stations"]), *stages[matched:]]

    def _revising(self, senses: Measurements, stations: Stations) -> list[Stage]:
        """A subclass's changes to the stations, between their placing and the matching."""
        return []
