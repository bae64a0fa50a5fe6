"""The dog of Strömbom et al. (2014)."""

import math
from typing import NamedTuple

import numpy as np

from swarmsim.config.fields import Fraction, NonNegative, Positive
from swarmsim.config.units import follows
from swarmsim.controllers.heuristic import Heuristic
from swarmsim.engine import (
    ZERO,
    Array,
    Noise,
    Record,
    Space,
    Stage,
    Vec,
    between,
    cross,
    direction,
    dot,
    norm,
    normal,
    over,
    rotated,
    unit,
)
from swarmsim.engine.space import beside, minimum_image
from swarmsim.geometry.lines import bare_line
from swarmsim.geometry.terrain import Terrain, is_blocked
from swarmsim.navigation.routes import Routes, route_by, route_for, to_centre, within_reach
from swarmsim.populations.groups import Group
from swarmsim.sensing.herd import anchor_of
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Gaps, Herd, Sight
from swarmsim.sensing.sight import is_seen

# Of two sheep that are equally far out but for rounding, the first is collected.
_FARTHER = 1 + 1e-9
# The angle between neighbouring dogs behind a flock, and the most that a team spans.
_APART, _WIDEST = math.radians(50), math.radians(140)


class Flock(NamedTuple):
    """The sheep that a dog works on. Points are offsets from the dog."""

    size: int
    centre: Vec
    spread: float  # of the `stray`
    stray: Vec  # the farthest from the centre, of those that this dog is the nearest to
    closest: float


class _Context(Record):
    """What the dogs' kernel hands on to its helpers."""

    herders: Group
    targets: Group
    sight: Sight | None
    space: Space
    goal_of: Array  # [kind]: the goal that targets of each kind have
    terrain: Terrain | None  # None if the dogs know of nothing that could split a flock
    flanks: bool  # whether dogs run round the flock, rather than through it


def _in_flock(context: _Context, last: int, h: int, i: int, w: int) -> bool:
    dog, targets = context.herders.position[h, w], context.targets
    near = norm(between(dog, targets.position[i, w], context.space)) <= context.herders.reach
    same_goal = context.goal_of[targets.kind[i, w]] == context.goal_of[targets.kind[last, w]]
    return (
        near
        and same_goal
        and is_seen(context.sight, h, i, w)
        and _are_joined(context.terrain, context, last, i, w)
    )


def _are_joined(terrain: Terrain | None, context: _Context, a: int, b: int, w: int) -> bool:
    """A flock that a fence has split is driven part by part, the last part first."""
    if terrain is None:
        return True
    start = context.targets.position[a, w]
    line = bare_line(start, between(start, context.targets.position[b, w], context.space))
    return not is_blocked(terrain, line, False, w)


def _last_sheep(context: _Context, herd: Herd, h: int, w: int) -> int:
    """The one in sight that has the farthest to go."""
    last, farthest = 0, -math.inf
    for i in range(context.targets.count):
        if herd.from_goal[i, w] > farthest and _in_flock(context, i, h, i, w):
            last, farthest = i, herd.from_goal[i, w]
    return last


def _survey(context: _Context, owners: Gaps, last: int, h: int, w: int) -> Flock:
    dog, targets, space = context.herders.position[h, w], context.targets, context.space
    anchor = anchor_of(targets.position, dog, context.herders.reach, None, h, space.period, w)
    size, total, closest = 0, ZERO, math.inf
    for i in range(targets.count):
        if _in_flock(context, last, h, i, w):
            sheep = between(dog, targets.position[i, w], space)
            size += 1
            total += beside(anchor, sheep, space.period)
            closest = min(closest, norm(sheep))
    centre, spread, stray = total / max(size, 1), 0.0, ZERO
    for i in range(targets.count):
        sheep = beside(anchor, between(dog, targets.position[i, w], space), space.period)
        is_own = owners.who[i, w] == h and _in_flock(context, last, h, i, w)
        if is_own and norm(sheep - centre) > spread * _FARTHER:
            spread, stray = norm(sheep - centre), sheep
    return Flock(size, centre, spread, stray, closest)


def _place_in_team(herders: Group, ahead: Vec, space: Space, h: int, w: int) -> float:
    """The dog's angle on an arc behind the flock. Dogs keep their order, so that none cross."""
    place, team = 0.0, 0
    for other in range(herders.count):
        side = cross(ahead, between(herders.position[h, w], herders.position[other, w], space))
        place += 0.5 if side > 0 else -0.5 if side < 0 else 0.0
        team += int(not math.isnan(side))
    return place * min(_APART, _WIDEST / max(team - 1, 1))


def _round_flock(move: Vec, centre: Vec, radius: float) -> Vec:
    """A move that would cut through a circle about the flock, turned to pass outside it."""
    distance, inward = norm(centre), unit(centre)
    sine = min(radius / distance, 1.0)
    cosine = math.sqrt(1 - sine * sine)
    if dot(unit(move), inward) <= cosine or dot(move, inward) <= distance * cosine * cosine:
        return move
    return rotated(Vec(cosine, math.copysign(sine, cross(inward, move))), inward) * norm(move)


class Strombom(Heuristic):
    """A dog that runs at full speed.

    With r the sheep's `spacing` and G their centre: if all N are within r N^(2/3) of G it drives
    from r √N behind G, and otherwise collects from r behind the farthest. It acts on the sheep that
    it sees, and with none heads for the goal.

    Our additions: the flock is driven along a route, and among terrain or named goals a dog runs
    round the flock rather than through it. Dogs of a team drive from an arc, and each collects the
    strays nearest to it.

    Args:
        spacing: The distance r that sheep keep.
        heading_noise: The norm of the noise that is added to the dog's unit direction.
        caution: The dog only creeps while a sheep is within so many times r.
        creep: The fraction of its speed that it then keeps.
        clearance: The distance that the flock's route keeps from the terrain; by default r √N.
    """

    spacing: Positive = follows(2, length=1)
    heading_noise: NonNegative = 0.3
    caution: NonNegative = 3
    creep: Fraction = 0
    clearance: NonNegative | None = None

    @over("herders")
    def steer(
        self,
        context: _Context,
        herd: Herd,
        owners: Gaps,
        routes: Routes,
        flock_routes: Routes,
        noise: Noise,
        h: int,
        w: int,
    ) -> None:
        herders, dog, space = context.herders, context.herders.position[h, w], context.space
        last = _last_sheep(context, herd, h, w)
        size, centre, spread, stray, closest = _survey(context, owners, last, h, w)
        home = to_centre(routes, dog, last, w)
        behind = self.spacing * math.sqrt(size)
        if size == 0:
            station = home
        elif spread <= self.spacing * size ** (2 / 3):
            aim = between(centre, home, space)
            ahead = unit(route_for(flock_routes, last, dog + centre, aim, w).toward)
            ahead = rotated(ahead, direction(_place_in_team(herders, ahead, space, h, w)))
            station = centre + within_reach(routes, dog + centre, ahead * -behind, w)
        else:
            station = stray + within_reach(
                routes, dog + stray, unit(stray - centre) * self.spacing, w
            )
        move = minimum_image(station, space.period)
        waits = closest < self.caution * self.spacing
        if context.flanks and size > 0:
            move = _round_flock(move, centre, behind)
            waits = waits and dot(unit(move), unit(centre)) > 0.5
        heading = (
            unit(route_by(routes, dog, move, w).toward)
            + unit(normal(noise, h, w)) * self.heading_noise
        )
        herders.control[h, w] = unit(heading) * (
            (self.creep if waits else 1.0) * herders.limit[h, w]
        )

    def kernels(
        self, senses: Measurements, role: str = "controller", **more: object
    ) -> list[Stage]:
        scenario = senses.scenario
        scenario.refuse_own_goals("strombom")
        self.fit(scenario.units)
        width = self.spacing * math.sqrt(senses.targets.count)
        has_terrain = senses.obstacles or any(scenario.fences)
        context = _Context(
            herders=senses.herders,
            targets=senses.targets,
            sight=senses.sight,
            space=senses.space,
            goal_of=np.array([course.goal for course in scenario.courses] or [0]),
            terrain=senses.state.terrain if scenario.mapped and has_terrain else None,
            flanks=bool(scenario.named or has_terrain),
        )
        clearance = width if self.clearance is None else self.clearance
        routes = {
            "flock_routes": senses.routes(clearance),
            "routes": senses.routes(min(clearance, scenario.length)),
        }
        return super().kernels(
            senses, role, context=context, noise=senses.state.noise("strombom"), **routes, **more
        )
