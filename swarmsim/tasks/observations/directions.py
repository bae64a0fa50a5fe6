"""Terms that say how far the goal is, and which way to go."""

import math
from dataclasses import replace

from swarmsim.config.fields import Positive
from swarmsim.config.units import follows
from swarmsim.controllers.search import Search, lookouts
from swarmsim.engine import ZERO, Array, Stage, over
from swarmsim.errors import ConfigError
from swarmsim.navigation.routes import Routes, approach_home, approach_to, to_centre
from swarmsim.populations.groups import Group
from swarmsim.sensing.records import Claims, Herd
from swarmsim.tasks.observations.agents import TargetBearings
from swarmsim.tasks.observations.frames import Frame, bearing, squashed
from swarmsim.tasks.observations.neighbours import one_of_each_kind
from swarmsim.tasks.observations.terms import Context, EgocentricTerm, Slots


class GoalDistance(EgocentricTerm):
    """The herder's distance beyond the goal's edge, on the scales `near` and `far`."""

    def width(self, targets: int) -> int:
        return 2

    def describe(self, context: Context, first: int) -> list[Stage]:
        """The kernel that sets the frame finds that distance too, so one call serves both."""
        call = context.orienting
        arguments = call.arguments | {"out": context.out, "first": first}
        return [*context.senses.measuring.stages, replace(call, arguments=arguments, covers=call)]


class GoalBearings(EgocentricTerm):
    """For each population of targets, the bearing of its goal's centre, on the scale `far`.

    Where each target has its own, it is that of the first listed target.

    Args:
        count: For how many populations.
    """

    count: Slots = 1

    def width(self, targets: int) -> int:
        return 3 * self.count

    def describe(self, context: Context, first: int) -> list[Stage]:
        members = one_of_each_kind(context.senses.targets)[: self.count]
        scope = {"members": members, "kinds": len(members), "routes": context.senses.routes(0.0)}
        has_own = any(goal.is_individual for goal in context.senses.scenario.goals)
        focus, finding = context.focus if has_own else (None, [])
        scope |= {"focus": focus, "targets": context.senses.targets}
        return [*finding, context.bind(_describe_goal, first, **scope)] if self.count else []


@over("kinds", "herders", parallel=True)
def _describe_goal(
    herders: Group,
    routes: Routes,
    members: Array,
    targets: Group,
    focus: Array | None,
    frame: Frame,
    first: int,
    out: Array,
    kind: int,
    h: int,
    w: int,
) -> None:
    i = members[kind]
    if focus is not None:
        listed = focus[0, h, w]
        i = listed if listed >= 0 and targets.kind[listed, w] == kind else i
    offset = to_centre(routes, herders.position[h, w], i, w)
    entries = bearing(offset, frame.far, frame, h, w)
    for n in range(3):
        out[h, first + 3 * kind + n, w] = entries[n]


class TargetDirections(EgocentricTerm):
    """The direction in which each listed target should go."""

    def width(self, targets: int) -> int:
        return 2 * targets

    def describe(self, context: Context, first: int) -> list[Stage]:
        located = context.senses.located
        writing = context.for_each(context.targets, 2, _describe_direction, first, located=located)
        return [*located.stages, *writing]


@over("ranks", "herders", parallel=True)
def _describe_direction(
    listed: Array, located: Herd, frame: Frame, first: int, out: Array, rank: int, h: int, w: int
) -> None:
    i, entry = listed[rank, h, w], first + 2 * rank
    homeward = located.homeward[i, w] if i >= 0 else ZERO
    out[h, entry, w], out[h, entry + 1, w], _ = bearing(homeward, 1.0, frame, h, w)


class RouteDirections(EgocentricTerm):
    """How two routes set out: to the most urgent target, and from that to its goal.

    Args:
        clearance: The distance that they keep from the terrain.
    """

    clearance: Positive = follows(2.5, length=1)

    def width(self, targets: int) -> int:
        return 4

    def describe(self, context: Context, first: int) -> list[Stage]:
        senses, claims = context.senses, context.claims
        if not len(claims.ranked):
            raise ConfigError("the ways lead to a claimed target, but `claimed` is 0")
        routes = senses.routes(self.clearance)
        # The herd may have been measured along the same routes already.
        located = senses.herd if routes is senses.measuring and not senses.plain else None
        scope = {"targets": senses.targets, "claims": claims, "routes": routes, "located": located}
        return [*routes.stages, context.bind(_describe_routes, first, **scope)]


@over("herders", parallel=True, by_world=True)
def _describe_routes(
    herders: Group,
    targets: Group,
    claims: Claims,
    routes: Routes,
    located: Herd | None,
    frame: Frame,
    first: int,
    out: Array,
    h: int,
    w: int,
) -> None:
    herder, i = herders.position[h, w], claims.target[h, w]
    if i < 0:
        there, home = approach_home(routes, herder, 0, w).toward, ZERO
    else:
        there = approach_to(routes, herder, targets.position[i, w], w).toward
        if located is None:
            home = approach_home(routes, targets.position[i, w], i, w).toward
        else:
            home = located.homeward[i, w]
    out[h, first, w], out[h, first + 1, w], _ = bearing(there, 1.0, frame, h, w)
    out[h, first + 2, w], out[h, first + 3, w], _ = bearing(home, 1.0, frame, h, w)


class Lookout(EgocentricTerm):
    """While targets are out of sight, an idle herder is shown one `far` towards a place to look.

    It has no entries of its own, but overwrites those of the most urgent target.

    Args:
        clearance: The distance that the route there keeps from the terrain.
    """

    clearance: Positive = follows(2.5, length=1)

    def width(self, targets: int) -> int:
        return 0

    def describe(self, context: Context, first: int) -> list[Stage]:
        senses, starts = context.senses, context.starts
        if not {TargetBearings, RouteDirections} <= starts.keys():
            raise ConfigError("needs the terms TargetBearings and RouteDirections before it")
        if not senses.sight and senses.reach == math.inf:
            return []
        search = lookouts(senses, self.clearance, context.role)
        context.remembering += search.remembering
        scope = {"search": search, "route_at": starts[RouteDirections]}
        return [*search.stages, context.bind(_describe_lookout, starts[TargetBearings], **scope)]


@over("herders", parallel=True)
def _describe_lookout(
    search: Search, frame: Frame, route_at: int, first: int, out: Array, h: int, w: int
) -> None:
    if search.looking[h, w]:
        x, y, closeness = bearing(search.way[h, w] * frame.far, frame.near, frame, h, w)
        out[h, first, w], out[h, first + 1, w], out[h, first + 2, w] = x, y, closeness
        out[h, first + 3, w] = squashed(frame.far, frame.near)
        out[h, route_at, w], out[h, route_at + 1, w] = x, y
