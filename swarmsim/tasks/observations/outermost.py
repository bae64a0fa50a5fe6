"""Listing the targets that are the farthest from their goals, whoever is near them."""

import math
from collections.abc import Sequence
from itertools import pairwise

from swarmsim.engine import (
    Array,
    Record,
    Stage,
    Vec,
    Vectors,
    bind,
    cross,
    direction,
    over,
    rotated,
    zeros,
)
from swarmsim.engine.primitives.ranking import Ranks, make_ranks, rank_all
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Gaps, Herd
from swarmsim.tasks.observations.frames import Frame
from swarmsim.tasks.observations.neighbours import Listed


class _Sector(Record):
    """Directions from a goal, in a herder's frame. They span less than half a turn."""

    key: Array  # [target, world]
    homeward: Vectors  # [target, world]
    cos: Array  # [herder, world]: the first axis of the frame
    sin: Array
    start: Vec  # the first direction, going anticlockwise
    end: Vec  # the first that lies beyond it


def outermost_targets(senses: Measurements, k: int, frame: Frame, edges: Sequence[float]) -> Listed:
    """The k outermost of all, and then the outermost of each sector, going anticlockwise.

    The sectors meet on the frame's first axis, opposite to it, and at `edges` degrees to each side.
    """
    angles = [-180, *(-x for x in reversed(edges)), 0, *edges, 180] if edges else []
    sides = list(pairwise(direction(math.radians(x)) for x in angles))
    found = make_ranks(k + len(sides), senses.herders.count, senses.worlds)
    if not len(found.who):
        return Listed(found.who, [])
    targets, key = senses.targets.count, zeros(senses.targets.count, senses.worlds)
    herd, gaps = senses.located if sides else senses.herd, senses.gaps
    keying = bind(_find_key, targets=targets, herders=senses.herders, herd=herd, gaps=gaps, key=key)
    stages: list[Stage] = [*herd.stages, *gaps.stages, keying]
    first = Ranks(found.key[:k], found.who[:k])
    stages += rank_all(_key, key, targets, math.inf, first, asking="herders")
    for rank, (start, end) in enumerate(sides, k):
        sector = _Sector(
            key=key, homeward=herd.homeward, cos=frame.cos, sin=frame.sin, start=start, end=end
        )
        one = Ranks(found.key[rank : rank + 1], found.who[rank : rank + 1])
        stages += rank_all(_key_in_sector, sector, targets, math.inf, one, asking="herders")
    return Listed(found.who, stages)


@over("targets", parallel=True)
def _find_key(herders: Group, herd: Herd, gaps: Gaps, key: Array, i: int, w: int) -> None:
    """Minus the distance from the goal, since the least key ranks first."""
    from_goal = herd.from_goal[i, w]
    seen = (gaps.distance[i, w] <= herders.reach) & (not math.isnan(from_goal))
    key[i, w] = -from_goal if seen else math.inf


def _key(key: Array, h: int, i: int, w: int) -> float:
    return key[i, w]


def _key_in_sector(sector: _Sector, h: int, i: int, w: int) -> float:
    axis, outward = Vec(float(sector.cos[h, w]), float(sector.sin[h, w])), -sector.homeward[i, w]
    start, end, key = rotated(sector.start, axis), rotated(sector.end, axis), sector.key[i, w]
    return key if (cross(start, outward) >= 0) & (cross(end, outward) < 0) else math.inf
