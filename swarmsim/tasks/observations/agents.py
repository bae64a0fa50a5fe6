"""Terms that describe the herder itself and the agents round it."""

import math

from numpy import float32

from swarmsim.engine import (
    ZERO,
    Array,
    Record,
    Space,
    Stage,
    Vec,
    Vectors,
    between,
    bind,
    direction,
    over,
    squared,
    zeros,
)
from swarmsim.engine.space import beside, minimum_image
from swarmsim.errors import ConfigError
from swarmsim.navigation.routes import Routes, goal_velocity
from swarmsim.populations.groups import GoalGroup, Group
from swarmsim.sensing.herd import anchor_of
from swarmsim.sensing.records import Gaps, Herd
from swarmsim.tasks.observations.frames import Frame, bearing, in_frame, squashed
from swarmsim.tasks.observations.neighbours import Listed, nearest_teammates, themselves
from swarmsim.tasks.observations.terms import Context, EgocentricTerm, Slots


class TargetBearings(EgocentricTerm):
    """Each listed target's bearing, and its distance beyond the goal's edge."""

    def width(self, targets: int) -> int:
        return 4 * targets

    def describe(self, context: Context, first: int) -> list[Stage]:
        senses = context.senses
        describing = context.for_each(
            context.targets,
            4,
            _describe_agent,
            first,
            positions=senses.targets.position,
            from_goal=senses.herd.from_goal,
            goal=senses.goal,
        )
        return [*senses.herd.stages, *describing]


class TeammateBearings(EgocentricTerm):
    """The bearings of the nearest other herders.

    Args:
        count: How many.
    """

    count: Slots = 1

    def width(self, targets: int) -> int:
        return 3 * self.count

    def describe(self, context: Context, first: int) -> list[Stage]:
        senses = context.senses
        return context.for_each(
            [nearest_teammates(senses, self.count)],
            3,
            _describe_agent,
            first,
            positions=senses.herders.position,
            from_goal=None,
            goal=senses.goal,
        )


@over("ranks", "herders", parallel=True)
def _describe_agent(
    herders: Group,
    goal: GoalGroup,
    space: Space,
    frame: Frame,
    listed: Array,
    positions: Vectors,
    from_goal: Array | None,
    first: int,
    out: Array,
    rank: int,
    h: int,
    w: int,
) -> None:
    i, seen = max(listed[rank, h, w], 0), listed[rank, h, w] >= 0
    offset = between(herders.position[h, w], positions[i, w], space)
    entries = bearing(offset, frame.near, frame, h, w)
    entry = first + 3 * rank
    if from_goal is not None:
        entry = first + 4 * rank
        beyond = squashed(from_goal[i, w] - goal.radius, frame.near)
        out[h, entry + 3, w] = beyond if seen else float32(0)
    for n in range(3):
        out[h, entry + n, w] = entries[n] if seen else float32(0)


class TargetDistances(EgocentricTerm):
    """Each listed target's distance from the herder, from the nearest other herder and from its
    goal, on the scale `far`. They run from −1, for no distance, to 1."""

    def width(self, targets: int) -> int:
        return 3 * targets

    def describe(self, context: Context, first: int) -> list[Stage]:
        herd = context.senses.herd
        scope = {"targets": context.senses.targets, "herd": herd}
        writing = context.for_each(context.targets, 3, _describe_distances, first, **scope)
        return [*herd.stages, *writing]


@over("ranks", "herders", parallel=True)
def _describe_distances(
    herders: Group,
    targets: Group,
    herd: Herd,
    space: Space,
    frame: Frame,
    listed: Array,
    first: int,
    out: Array,
    rank: int,
    h: int,
    w: int,
) -> None:
    i, seen = max(listed[rank, h, w], 0), listed[rank, h, w] >= 0
    target, least = targets.position[i, w], 1e30  # with no fellow: far off, yet finite in float32
    for fellow in range(herders.count):
        gap = squared(between(herders.position[fellow, w], target, space))
        least = gap if (gap < least) & (fellow != h) else least
    own = squared(between(herders.position[h, w], target, space))
    distances = math.sqrt(own), math.sqrt(least), max(herd.from_goal[i, w], 0.0)
    for n in range(3):
        centred = float32(2) * squashed(distances[n], frame.far) - float32(1)
        out[h, first + 3 * rank + n, w] = centred if seen else float32(0)


class _Sums(Record):
    """Over the targets in sight that each herder is the nearest to. All are `[herder, world]`."""

    size: Array  # their number
    excess: Array  # their distances beyond the goal's edge
    offset: Vectors  # their offsets from the herder
    anchor: Vectors  # in a periodic box, the offsets are to the images round this one


class HerdCentre(EgocentricTerm):
    """The centre of the targets that the herder is the nearest to, and how far out they are."""

    def width(self, targets: int) -> int:
        return 4

    def describe(self, context: Context, first: int) -> list[Stage]:
        senses = context.senses
        shape = senses.herders.count, senses.worlds
        sums = _Sums(
            size=zeros(*shape),
            excess=zeros(*shape),
            offset=Vectors(zeros(2, *shape)),
            anchor=Vectors(zeros(2, *shape)),
        )
        scope = {"herders": senses.herders, "targets": senses.targets, "owners": senses.owners}
        return [
            *context.claims.stages,
            bind(_begin_sums, sums=sums, space=senses.space, **scope),
            bind(_add, sums=sums, space=senses.space, herd=senses.herd, goal=senses.goal, **scope),
            context.bind(_describe_herd, first, sums=sums),
        ]


@over("herders", parallel=True)
def _begin_sums(
    herders: Group, targets: Group, owners: Gaps, space: Space, sums: _Sums, h: int, w: int
) -> None:
    sums.size[h, w] = sums.excess[h, w] = 0.0
    sums.offset[h, w] = ZERO
    sums.anchor[h, w] = anchor_of(
        targets.position, herders.position[h, w], herders.reach, owners.who, h, space.period, w
    )


@over("targets", by_world=True)
def _add(
    herders: Group,
    targets: Group,
    owners: Gaps,
    herd: Herd,
    goal: GoalGroup,
    space: Space,
    sums: _Sums,
    i: int,
    w: int,
) -> None:
    owner = owners.who[i, w]
    if owner >= 0 and owners.distance[i, w] <= herders.reach:
        offset = between(herders.position[owner, w], targets.position[i, w], space)
        sums.offset[owner, w] += beside(sums.anchor[owner, w], offset, space.period)
        sums.excess[owner, w] += max(herd.from_goal[i, w] - goal.radius, 0.0)
        sums.size[owner, w] += 1


@over("herders", parallel=True)
def _describe_herd(
    sums: _Sums, space: Space, frame: Frame, first: int, out: Array, h: int, w: int
) -> None:
    size = max(sums.size[h, w], 1.0)
    centre = minimum_image(sums.offset[h, w] / size, space.period)
    out[h, first, w], out[h, first + 1, w], closeness = bearing(centre, frame.far, frame, h, w)
    out[h, first + 2, w] = closeness if sums.size[h, w] > 0 else 0
    out[h, first + 3, w] = squashed(sums.excess[h, w] / size, frame.far)


class OwnPosition(EgocentricTerm):
    """The herder's x and y, from −1 to 1 across the boundary or else the task's ground."""

    def width(self, targets: int) -> int:
        return 2

    def describe(self, context: Context, first: int) -> list[Stage]:
        low, high = (Vec(*corner) for corner in context.senses.scenario.area)
        return [context.bind(_describe_position, first, low=low, size=high - low)]


@over("herders", parallel=True)
def _describe_position(
    herders: Group, low: Vec, size: Vec, first: int, out: Array, h: int, w: int
) -> None:
    x, y = herders.position[h, w] - low
    out[h, first, w] = min(max(2 * x / size.x - 1, -1.0), 1.0)
    out[h, first + 1, w] = min(max(2 * y / size.y - 1, -1.0), 1.0)


class OwnVelocity(EgocentricTerm):
    """The herder's velocity, if it has momentum."""

    def width(self, targets: int) -> int:
        return 2

    def describe(self, context: Context, first: int) -> list[Stage]:
        return _velocities(context, first, [themselves(context.senses)], context.senses.herders)


class TargetVelocities(EgocentricTerm):
    """Each listed target's velocity, if targets have momentum."""

    def width(self, targets: int) -> int:
        return 2 * targets

    def describe(self, context: Context, first: int) -> list[Stage]:
        return _velocities(context, first, context.targets, context.senses.targets)


class GoalVelocity(EgocentricTerm):
    """The velocity of the goal of the first listed target."""

    def width(self, targets: int) -> int:
        return 2

    def describe(self, context: Context, first: int) -> list[Stage]:
        focus, finding = context.focus
        scope = {"focus": focus, "routes": context.senses.routes(0.0)}
        return [*finding, context.bind(_describe_goal_velocity, first, **scope)]


@over("herders", parallel=True)
def _describe_goal_velocity(
    herders: Group,
    routes: Routes,
    focus: Array,
    frame: Frame,
    first: int,
    out: Array,
    h: int,
    w: int,
) -> None:
    velocity = goal_velocity(routes, herders.position[h, w], max(focus[0, h, w], 0), w)
    x, y = in_frame(velocity, frame, h, w)
    out[h, first, w], out[h, first + 1, w] = squashed(x, frame.speed), squashed(y, frame.speed)


def _velocities(context: Context, first: int, lists: list[Listed], group: Group) -> list[Stage]:
    if not hasattr(group, "velocity"):
        raise ConfigError("these agents have no velocity to observe")
    return context.for_each(lists, 2, _describe_velocity, first, velocities=group.velocity)


@over("ranks", "herders", parallel=True)
def _describe_velocity(
    listed: Array,
    velocities: Vectors,
    frame: Frame,
    first: int,
    out: Array,
    rank: int,
    h: int,
    w: int,
) -> None:
    i = listed[rank, h, w]
    x, y = in_frame(velocities[i, w] if i >= 0 else ZERO, frame, h, w)
    out[h, first + 2 * rank, w] = squashed(x, frame.speed)
    out[h, first + 2 * rank + 1, w] = squashed(y, frame.speed)


class TargetKinds(EgocentricTerm):
    """Each listed target's population, one-hot.

    Args:
        count: How many kinds to tell apart.
    """

    count: Slots = 2

    def width(self, targets: int) -> int:
        return self.count * targets

    def describe(self, context: Context, first: int) -> list[Stage]:
        lists, group, n = context.targets, context.senses.targets, self.count
        return context.for_each(lists, n, _describe_kind, first, group=group, kinds=n)


class OwnKind(EgocentricTerm):
    """The herder's population, one-hot.

    Args:
        count: How many kinds to tell apart.
    """

    count: Slots = 2

    def width(self, targets: int) -> int:
        return self.count

    def describe(self, context: Context, first: int) -> list[Stage]:
        lists, group, n = [themselves(context.senses)], context.senses.herders, self.count
        return context.for_each(lists, n, _describe_kind, first, group=group, kinds=n)


@over("ranks", "herders", parallel=True)
def _describe_kind(
    listed: Array, group: Group, kinds: int, first: int, out: Array, rank: int, h: int, w: int
) -> None:
    i = listed[rank, h, w]
    entry = first + kinds * rank
    for kind in range(kinds):
        out[h, entry + kind, w] = i >= 0 and group.kind[i, w] == kind


class OwnBattery(EgocentricTerm):
    """The fraction of a full battery that the herder has left."""

    def width(self, targets: int) -> int:
        return 1

    def describe(self, context: Context, first: int) -> list[Stage]:
        if not hasattr(context.senses.herders, "battery_level"):
            raise ConfigError("these herders have no battery_life")
        return [context.bind(_describe_battery, first)]


@over("herders", parallel=True)
def _describe_battery(herders: Group, first: int, out: Array, h: int, w: int) -> None:
    out[h, first, w] = herders.battery_level[h, w]


class OwnHeading(EgocentricTerm):
    """The direction in which the herder faces."""

    def width(self, targets: int) -> int:
        return 2

    def describe(self, context: Context, first: int) -> list[Stage]:
        if not hasattr(context.senses.herders, "heading"):
            raise ConfigError("these herders have no heading to observe")
        return [context.bind(_describe_heading, first)]


@over("herders", parallel=True)
def _describe_heading(herders: Group, frame: Frame, first: int, out: Array, h: int, w: int) -> None:
    facing = ZERO if math.isnan(herders.heading[h, w]) else direction(herders.heading[h, w])
    out[h, first, w], out[h, first + 1, w], _ = bearing(facing, 1.0, frame, h, w)
