"""Shapes that stand still, as plain data."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from swarmsim.engine import Array, Pair

if TYPE_CHECKING:
    from shapely import Geometry
    from shapely.geometry.base import BaseGeometry

# Points, as pairs or arrays, whose bounding box holds something.
Extent = list[Any]
Box = tuple[Pair, Pair]
Polyline = tuple[Pair, ...]


class Shape(NamedTuple):
    """All that lies within `radius` of a line through the `points` or, if `closed`, inside it.

    A circle has one point. A shape with holes, or in several parts, has `other_lines`. A closed
    line has the inside on its left: an outline runs anticlockwise, and its holes, which come
    straight after it, run clockwise.
    """

    points: Polyline
    radius: float = 0.0
    closed: bool = False
    opaque: bool = False
    other_lines: tuple[Polyline, ...] = ()

    @classmethod
    def of(
        cls,
        points: ArrayLike,
        radius: float = 0.0,
        closed: bool = False,
        opaque: bool = False,
        other_lines: Iterable[ArrayLike] = (),
    ) -> Self:
        return cls(_line(points), float(radius), closed, opaque, tuple(map(_line, other_lines)))

    @classmethod
    def rectangle(cls, centre: Any, axis: Any, half: Any, radius: float = 0.0) -> Self:
        corners = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * tuple(half)
        turn = np.array([(axis[0], axis[1]), (-axis[1], axis[0])])
        points = list(dict.fromkeys(map(tuple, corners @ turn + tuple(centre))))
        return cls.of(points, radius, closed=len(points) == 4)

    @property
    def lines(self) -> tuple[Polyline, ...]:
        return self.points, *self.other_lines

    @property
    def vertices(self) -> Array:
        """`[vertex, axis]`, of all its lines."""
        return np.concatenate(self.lines)

    @property
    def segments(self) -> Array:
        """`[segment, end, axis]`. A lone point is one segment of no length."""
        lines = (x + x[:1] if self.closed or len(x) == 1 else x for x in self.lines)
        return np.array([segment for line in lines for segment in pairwise(line)])

    @property
    def extent(self) -> list[Array]:
        vertices = self.vertices
        return [vertices.min(axis=0) - self.radius, vertices.max(axis=0) + self.radius]

    def moved(self, shift: ArrayLike) -> Self:
        if not np.any(shift):
            return self
        first, *others = (_line(np.add(line, shift)) for line in self.lines)
        return self._replace(points=first, other_lines=tuple(others))

    def skeleton(self) -> "Geometry":
        """As a shapely geometry, without its radius."""
        import shapely

        if len(self.points) == 1:
            return shapely.Point(self.points)
        if not self.other_lines:
            return (shapely.Polygon if self.closed else shapely.LineString)(self.points)
        if not self.closed:
            return shapely.MultiLineString(self.lines)
        rings = [shapely.LinearRing(line) for line in self.lines]
        parts = shapely.polygons(rings, indices=np.cumsum(shapely.is_ccw(rings)) - 1)
        return shapely.MultiPolygon(list(parts)) if len(parts) > 1 else parts[0]

    def to_shapely(self, margin: float = 0.0, square: bool = False) -> "BaseGeometry":
        """As a shapely geometry, grown by a margin whose corners are round or `square`."""
        core, distance = self.skeleton(), self.radius + margin
        if square and self.radius <= 2 * margin:  # but a wide curve stays one
            return core.buffer(distance, cap_style="square", join_style="mitre", mitre_limit=1.5)
        if square:  # a polygon of 16 sides round it
            return core.buffer(distance / np.cos(np.pi / 16), quad_segs=4)
        return core.buffer(distance) if distance else core

    @property
    def core(self) -> tuple[Pair, float]:
        """The centre and the radius of the largest circle within it."""
        if not self.closed:
            return tuple(np.mean(self.points, axis=0).tolist()), self.radius
        import shapely

        polygon = self.skeleton()
        centre = shapely.Point(shapely.maximum_inscribed_circle(polygon).coords[0])
        # A long rectangle has many such circles, and its centroid is the one to take.
        depth = polygon.boundary.distance
        if polygon.contains(polygon.centroid) and depth(polygon.centroid) > 0.99 * depth(centre):
            centre = polygon.centroid
        return (centre.x, centre.y), depth(centre) + self.radius


Shapes = tuple[Shape, ...]
# For each layout, its fences and polygons.
Layouts = Sequence[Shapes]


def _line(points: ArrayLike) -> Polyline:
    return tuple((x, y) for x, y in np.array(points, float).tolist())


def box_round(points: Sequence[Any] | Array, margin: float = 0.0) -> Box:
    (left, bottom), (right, top) = np.min(points, axis=0) - margin, np.max(points, axis=0) + margin
    return (float(left), float(bottom)), (float(right), float(top))


def extent_of(shapes: Iterable[Shape]) -> list[Array]:
    return [point for shape in shapes for point in shape.extent]
