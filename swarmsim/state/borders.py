"""Shapes that stand still, as plain data."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from swarmsim.engine import Array, Pair

Box = tuple[Pair, Pair]


class Border(NamedTuple):
    """All that lies within `radius` of a line through the `points` or, if `closed`, inside it.

    A circle has one point. A closed line runs anticlockwise.
    """

    points: tuple[Pair, ...]
    radius: float = 0.0
    closed: bool = False
    opaque: bool = False

    @classmethod
    def of(
        cls, points: Any, radius: float = 0.0, closed: bool = False, opaque: bool = False
    ) -> Self:
        pairs = tuple((x, y) for x, y in np.array(points, float).tolist())
        return cls(pairs, float(radius), closed, opaque)

    @classmethod
    def rectangle(cls, centre: Any, axis: Any, half: Any, radius: float = 0.0) -> Self:
        corners = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * tuple(half)
        turn = np.array([(axis[0], axis[1]), (-axis[1], axis[0])])
        points = list(dict.fromkeys(map(tuple, corners @ turn + tuple(centre))))
        return cls.of(points, radius, closed=len(points) == 4)

    @property
    def segments(self) -> Array:
        """`[segment, end, axis]`. A lone point is one segment of no length."""
        points = np.array(self.points)
        pairs = np.stack([points, np.roll(points, -1, axis=0)], axis=1)
        return pairs if self.closed or len(points) == 1 else pairs[:-1]

    @property
    def extent(self) -> list[Array]:
        return [
            np.min(self.points, axis=0) - self.radius,
            np.max(self.points, axis=0) + self.radius,
        ]

    def shape(self, margin: float = 0.0, square: bool = False) -> Any:
        """As a shapely geometry, grown by a margin whose corners are round or `square`."""
        import shapely

        points, distance = self.points, self.radius + margin
        kind = shapely.Polygon if self.closed else shapely.LineString
        core = kind(points) if len(points) > 1 else shapely.Point(points)
        if square and self.radius <= 2 * margin:  # but a wide curve stays one
            return core.buffer(distance, cap_style="square", join_style="mitre", mitre_limit=1.5)
        if square:  # a polygon of 16 sides round it
            return core.buffer(distance / np.cos(np.pi / 16), quad_segs=4)
        return core.buffer(distance) if distance else core

    @property
    def core(self) -> tuple[Pair, float]:
        """The centre and the radius of the largest circle within it."""
        import shapely

        if not self.closed:
            return tuple(np.mean(self.points, axis=0).tolist()), self.radius
        polygon = shapely.Polygon(self.points)
        centre = shapely.Point(shapely.maximum_inscribed_circle(polygon).coords[0])
        # A long rectangle has many such circles, and its centroid is the one to take.
        depth = polygon.exterior.distance
        if polygon.contains(polygon.centroid) and depth(polygon.centroid) > 0.99 * depth(centre):
            centre = polygon.centroid
        return (centre.x, centre.y), depth(centre) + self.radius


class Aim(NamedTuple):
    """A named goal, with the populations that it is for."""

    name: str
    who: tuple[str, ...]
    regions: tuple[Border, ...]
    attracts: bool
    fraction: float = 1.0  # of those that must be in a region together to pass it


def box_round(points: Sequence[Any], margin: float = 0.0) -> Box:
    (left, bottom), (right, top) = np.min(points, axis=0) - margin, np.max(points, axis=0) + margin
    return (float(left), float(bottom)), (float(right), float(top))


def extent_of(borders: Iterable[Border]) -> list[Array]:
    return [point for border in borders for point in border.extent]
