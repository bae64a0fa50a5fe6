"""What a learned controller is told of each target: its place, its neighbours and the herd.

Cues are scaled to about ±1, and have no units. Seen in a mirror, the `EVEN` ones stay as they are
and the `ODD` ones change sign.
"""

from swarmsim.controllers.assign import Stations
from swarmsim.engine import (
    ZERO,
    Array,
    Record,
    Space,
    Stage,
    Vec,
    between,
    bind,
    cross,
    dot,
    norm,
    over,
    squared,
    unrotated,
    zeros,
)
from swarmsim.engine.primitives.arrays import fill
from swarmsim.populations.groups import GoalGroup, Group
from swarmsim.sensing.measurements import Measurements

# An ally is a neighbour that is to be pushed the same way, and a rival one that is not. A stop is
# a target on the way to the goal, and a follower one for which this target is a stop.
EVEN = (
    *("constant", "depth", "nearness", "rank", "distance", "speed", "attention"),
    *("allies", "allies ahead", "rivals", "rivals ahead", "stops", "followers"),
    *("endgame", "astray", "farthest"),
)
ODD = "allies left", "rivals left", "stops left", "herder left", "drift left"

# The rows of `Cues.round`.
_ALLIES, _RIVALS, _STOPS, _FOLLOWERS, _SUMS = 0, 3, 6, 8, 9
# The rows of `Cues.herd`.
_KNOWN, _ASTRAY, _FARTHEST = range(3)
# In the task's lengths: how far a neighbour may be, and how much longer a stop may make the way.
_NEIGHBOURHOOD, _DETOUR = 1.06, 2.0


class Cues(Record):
    """The arrays are `[row, target, world]`."""

    values: Array  # the even cues, and then the odd ones
    round: Array  # sums over the other targets: of weights, and of weighted offsets ahead and left
    herd: Array  # sums over all the targets, in the place of the first
    length: float  # the task's
    speed: float  # that of a target which is being driven, roughly


def _share(x: float) -> float:
    return min(max(x, 0.0), 1.0)


def _astray(cues: Cues, distance: float, radius: float) -> float:
    return _share((distance - radius) * (0.5 / cues.length))


@over("targets")
def _survey(cues: Cues, stations: Stations, goal: GoalGroup, i: int, w: int) -> None:
    known = stations.known[i, w]
    distance = stations.distance[i, w] if known else 0.0
    cues.herd[_KNOWN, 0, w] += known
    cues.herd[_ASTRAY, 0, w] += _astray(cues, distance, goal.radius)
    cues.herd[_FARTHEST, 0, w] = max(cues.herd[_FARTHEST, 0, w], distance)


def _add(sums: Array, row: int, weight: float, offset: Vec, i: int, w: int) -> None:
    sums[row, i, w] += weight
    sums[row + 1, i, w] += weight * offset.x
    sums[row + 2, i, w] += weight * offset.y


@over("targets", "others")
def _meet(
    cues: Cues,
    targets: Group,
    stations: Stations,
    goal: GoalGroup,
    space: Space,
    i: int,
    j: int,
    w: int,
) -> None:
    counts = (i != j) & stations.known[i, w] & stations.known[j, w]
    push, scale = stations.push[i, w], 1 / cues.length
    offset = between(targets.position[i, w], targets.position[j, w], space)
    offset = unrotated(offset, push) * scale if counts else ZERO
    agreement = dot(push, stations.push[j, w]) * counts
    near = max(1 - squared(offset) * (1 / _NEIGHBOURHOOD**2), 0.0)
    _add(cues.round, _ALLIES, near * max(agreement, 0.0), offset, i, w)
    _add(cues.round, _RIVALS, near * max(-agreement, 0.0), offset, i, w)

    gap, lead = norm(offset), (stations.distance[i, w] - stations.distance[j, w]) * scale
    stop = max(1 - abs(gap - lead) * (1 / _DETOUR), 0.0) * max(agreement, 0.0)
    stop *= _astray(cues, stations.distance[j, w], goal.radius)
    follower = max(1 - abs(gap + lead) * (1 / _DETOUR), 0.0) * max(agreement, 0.0)
    cues.round[_STOPS, i, w] += stop
    cues.round[_STOPS + 1, i, w] += stop * offset.y / (gap + 0.4)
    cues.round[_FOLLOWERS, i, w] += follower


def _mean(sums: Array, row: int, part: int, i: int, w: int) -> float:
    """A weighted mean, which fades to zero as the weights do."""
    return sums[row + part, i, w] / (1 + sums[row, i, w])


def _from_nearest(herders: Group, target: Vec, space: Space, far: float, w: int) -> Vec:
    nearest = Vec(far, 0.0)
    for h in range(herders.count):
        offset = between(herders.position[h, w], target, space)
        nearest = offset if squared(offset) < squared(nearest) else nearest
    return nearest


@over("targets", parallel=True)
def _describe(
    cues: Cues,
    herders: Group,
    targets: Group,
    stations: Stations,
    goal: GoalGroup,
    space: Space,
    i: int,
    w: int,
) -> None:
    values, sums, push = cues.values, cues.round, stations.push[i, w]
    radii = stations.distance[i, w] / goal.radius
    farthest = cues.herd[_FARTHEST, 0, w] / goal.radius
    drift = unrotated(stations.drift[i, w], push) / cues.speed
    away = _from_nearest(herders, targets.position[i, w], space, 1e6 * cues.length, w) / cues.length
    attention = 1 / (1 + squared(away))

    values[0, i, w] = 1.0
    values[1, i, w] = 2 * _share(1 - radii)
    values[2, i, w] = _share(2 - radii) - 0.5
    values[3, i, w] = radii / max(farthest, 1e-9) - 0.5
    values[4, i, w] = min(radii / 4, 2.0) - 0.5
    values[5, i, w] = drift.x
    values[6, i, w] = attention - 0.5
    values[7, i, w] = 2 * _mean(sums, _ALLIES, 0, i, w)
    values[8, i, w] = 5 * _mean(sums, _ALLIES, 1, i, w)
    values[9, i, w] = 2 * _mean(sums, _RIVALS, 0, i, w)
    values[10, i, w] = 5 * _mean(sums, _RIVALS, 1, i, w)
    values[11, i, w] = 2 * _mean(sums, _STOPS, 0, i, w)
    values[12, i, w] = 2 * _mean(sums, _FOLLOWERS, 0, i, w)
    values[13, i, w] = _share(2 - farthest) - 0.5
    values[14, i, w] = cues.herd[_ASTRAY, 0, w] / max(cues.herd[_KNOWN, 0, w], 1.0) - 0.5
    values[15, i, w] = min(farthest / 4, 2.0) - 0.5

    values[16, i, w] = 5 * _mean(sums, _ALLIES, 2, i, w)
    values[17, i, w] = 5 * _mean(sums, _RIVALS, 2, i, w)
    values[18, i, w] = 4 * _mean(sums, _STOPS, 1, i, w)
    values[19, i, w] = 2.5 * attention * cross(away, push)
    values[20, i, w] = drift.y


def describing(senses: Measurements, stations: Stations) -> tuple[Array, list[Stage]]:
    """The cues `[cue, target, world]`, and the stages that find them once stations are placed."""
    units, shape = senses.scenario.units, (senses.targets.count, senses.worlds)
    cues = Cues(
        values=zeros(len(EVEN) + len(ODD), *shape),
        round=zeros(_SUMS, *shape),
        herd=zeros(3, 1, senses.worlds),
        length=units.length,
        speed=2 * units.length / units.time,
    )
    scope = {"cues": cues, "stations": stations, "goal": senses.goal, "space": senses.space}
    scope |= {"herders": senses.herders, "targets": senses.targets, "others": senses.targets}
    calls = [bind(kernel, **scope) for kernel in (_survey, _meet, _describe)]
    return cues.values, [fill(cues.round), fill(cues.herd), *calls]
