"""The regions of goals, as kernels see them."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from swarmsim.engine import ZERO, Array, Vec, norm, squared
from swarmsim.environments.fences import to_segment, winding
from swarmsim.state.borders import Border


class Regions(NamedTuple):
    first: Array  # [region]: its first segment, which is also the end of the region before
    ends: Array  # [segment, end, axis]
    radius: Array  # [region]
    centre: Array  # [region, axis]
    box: Array  # [region, corner, axis]


def regions_of(borders: Sequence[Border]) -> Regions:
    return Regions(
        first=np.array([0, *accumulate(len(each.segments) for each in borders)]),
        ends=np.concatenate([each.segments for each in borders]),
        radius=np.array([each.radius for each in borders]),
        centre=np.array([each.core[0] for each in borders]),
        box=np.array([each.extent for each in borders]),
    )


def centre_of(regions: Regions, r: int) -> Vec:
    return Vec(regions.centre[r, 0], regions.centre[r, 1])


def may_hold(regions: Regions, r: int, point: Vec) -> bool:
    across = (regions.box[r, 0, 0] <= point.x) & (point.x <= regions.box[r, 1, 0])
    return across & (regions.box[r, 0, 1] <= point.y) & (point.y <= regions.box[r, 1, 1])


def beyond(regions: Regions, r: int, point: Vec) -> tuple[float, Vec]:
    """The distance from a region's edge, negative inside, and the direction in which it falls."""
    least, nearest, turns = math.inf, ZERO, 0
    for n in range(regions.first[r], regions.first[r + 1]):
        a = Vec(regions.ends[n, 0, 0], regions.ends[n, 0, 1])
        b = Vec(regions.ends[n, 1, 0], regions.ends[n, 1, 1])
        offset = b - point if a.x == b.x and a.y == b.y else to_segment(point, a, b)
        if not squared(offset) >= least:
            least, nearest = squared(offset), offset
        turns += winding(point, a, b)
    distance = -norm(nearest) if turns > 0 else norm(nearest)
    return distance - regions.radius[r], nearest * (1 / distance if distance else 0.0)
