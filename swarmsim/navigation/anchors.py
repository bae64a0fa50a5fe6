"""Where the corners for narrow passages are anchored, among shapes that stand still."""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry

from swarmsim.engine import Array
from swarmsim.geometry.shapes import Shape
from swarmsim.navigation.scenario import Scenario
from swarmsim.navigation.spaces import covered, goal_shapes, pieces

# In the open, a polygon round an arc stands out from it by this fraction of the clearance at most.
_PROTRUSION = 0.1
# Beside another shape it follows the arc more closely, with sides that turn by as little as this.
_LEAST_TURN = math.radians(4)


class _Arc(NamedTuple):
    """A part of the outline round a vertex. Points are complex numbers."""

    vertex: complex
    radius: float
    start: float
    span: float

    @property
    def outward(self) -> complex:
        """To where the tangents at its ends meet, in radii."""
        return cmath.rect(1 / math.cos(self.span / 2), self.start + self.span / 2)

    def split(self, parts: int) -> list["_Arc"]:
        span = self.span / max(parts, 1)
        return [self._replace(start=self.start + n * span, span=span) for n in range(parts)]

    def points(self, scale: float) -> Array:
        """`[point, axis]` along it, at so many radii from the vertex."""
        angles = self.start + self.span * np.linspace(0, 1, 9)
        points = self.vertex + scale * self.radius * np.exp(1j * angles)
        return np.column_stack([points.real, points.imag])


def anchors_of(scenario: Scenario, shapes: Sequence[Shape], clearance: float) -> Array:
    """`[anchor, (vertex, outward, radius)]`, as in `passages.Anchor`."""
    arcs = list(_outer_arcs(shapes, clearance))
    if any(each.radius for each in shapes):
        solid = covered(shapes, 1e-6 * scenario.length)
        shapely.prepare(solid)
        arcs = [part for arc in arcs for part in _refined(arc, solid)]
    rows = [[x.vertex.real, x.vertex.imag, x.outward.real, x.outward.imag, x.radius] for x in arcs]
    return np.vstack([*rows, np.pad(_in_goals(scenario, shapes), ((0, 0), (0, 3)))])


def _outer_arcs(shapes: Sequence[Shape], clearance: float) -> Iterator[_Arc]:
    """Round each vertex at which the segments leave an angle of more than 180° open."""
    angles = defaultdict[tuple[complex, float], list[float]](list)
    for shape in shapes:
        for a, b in (shape.segments @ (1, 1j)).tolist():
            angles[a, shape.radius] += [cmath.phase(b - a)] if a != b else []
            angles[b, shape.radius] += [cmath.phase(a - b)] if a != b else []
    for (vertex, radius), leaving in angles.items():
        arc = _Arc(vertex, radius, *_away_from(sorted(leaving)))
        turn = 2 * math.acos(radius / (radius + _PROTRUSION * clearance))
        yield from arc.split(math.ceil(arc.span / np.clip(turn, _LEAST_TURN, math.pi / 2) - 1e-6))


def _away_from(angles: list[float]) -> tuple[float, float]:
    """The first angle and the span of the directions that point away from all these."""
    if not angles:
        return 0.0, 2 * math.pi
    following = [*angles[1:], angles[0] + 2 * math.pi]
    opening, angle = max((b - a, a) for a, b in zip(angles, following, strict=True))
    return angle + math.pi / 2, opening - math.pi


def _refined(arc: _Arc, solid: Geometry) -> list[_Arc]:
    """Halve an arc for as long as its corner might close a gap. One that is buried needs none."""
    if not arc.radius or arc.span < 2 * _LEAST_TURN:
        return [arc]
    close, far = arc.points(1.006), arc.points(1.006 + 3 * (abs(arc.outward) - 1))
    if not solid.intersects(shapely.Polygon([*close, *far[::-1]])):
        return [arc]
    if solid.covers(shapely.LineString(close)):
        return []
    return [part for half in arc.split(2) for part in _refined(half, solid)]


def _in_goals(scenario: Scenario, shapes: Sequence[Shape]) -> Array:
    """A point in each piece into which the terrain cuts a goal."""
    rooms = pieces(scenario, shapes, 0.0)
    parts = shapely.get_parts(shapely.intersection(rooms[:, None], goal_shapes(scenario)).ravel())
    return shapely.get_coordinates(shapely.point_on_surface(parts[shapely.area(parts) > 0]))
