"""Solid shapes: convex ones, which may be drawn each episode, and fences and polygons."""

from collections.abc import Mapping
from itertools import groupby
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator, WithJsonSchema

from swarmsim.config.component import Component
from swarmsim.config.fields import NonNegative, Number, Point, Positive, Size
from swarmsim.engine import Vec, direction, norm, uniform, unit
from swarmsim.errors import ConfigError
from swarmsim.populations.starts import Disc, Start
from swarmsim.state.borders import Border
from swarmsim.state.draws import Drawing


def _placement(value: Any) -> Point | Start:
    if isinstance(value, Mapping | Start):
        start = Start.from_config(value)
        start.check_fits(1, 2)
        return start
    try:
        return Disc(center=value).center
    except ConfigError as error:
        raise ConfigError(error.problem) from None


Placement = Annotated[
    Point | Start,
    PlainValidator(_placement),
    WithJsonSchema({"anyOf": [{"type": "array"}, {"component": "Start"}]}),
]


MAX_SEGMENTS = 2_000
Vertices = Annotated[
    list[Point],
    Field(max_length=MAX_SEGMENTS + 1),
    BeforeValidator(lambda value: value.tolist() if isinstance(value, np.ndarray) else value),
]


class Shape(NamedTuple):
    angle: float | None  # of the first side, in radians; None if it faces the goal
    half: Vec  # of the straight edges
    rounding: float


class Obstacle(Component):
    """A shape that no agent enters. If `opaque`, neither sight nor any pair force passes it."""

    is_base = True

    opaque: bool = False

    def border(self, goal: Point = (0, 0)) -> Border:
        """Its shape, if that is fixed. It may be one that faces this goal."""
        raise NotImplementedError


class Convex(Obstacle):
    """Its `center` is a point, or a start distribution to draw one from."""

    is_base = True

    center: Placement

    @property
    def drawn(self) -> bool:
        return isinstance(self.center, Start)

    def outline(self) -> Shape:
        raise ConfigError(f"{type(self).__name__} must define outline")

    def border(self, goal: Point = (0, 0)) -> Border:
        (angle, half, rounding), centre = self.outline(), np.array(self.center)
        axis = axis_of(angle, unit(Vec(*centre - goal)))
        return Border.rectangle(centre, axis, half, rounding)._replace(opaque=self.opaque)


def axis_of(angle: float | None, outward: Vec) -> Vec:
    """That of a first side at an angle or, with none, across the direction from the goal."""
    if angle is None:
        return Vec(-outward.y, outward.x) if norm(outward) > 0 else Vec(0, 1)
    return direction(angle)


class Circle(Convex):
    """A disc of this `radius`."""

    radius: Positive

    def outline(self) -> Shape:
        return Shape(0.0, Vec(0.0, 0.0), self.radius)


class Rectangle(Convex):
    """A rectangle of this `size` with corners of radius `rounding`.

    Its first side lies at `angle` (degrees) to the x axis or, with none given, faces the goal.
    """

    size: Size
    angle: Number | None = None
    rounding: NonNegative = 0

    def check(self) -> None:
        if 2 * self.rounding > min(self.size):
            raise ConfigError("must not exceed half of the shorter side", ("rounding",))

    def outline(self) -> Shape:
        angle = None if self.angle is None else float(np.radians(self.angle))
        length, width = self.size
        return Shape(
            angle, Vec(length / 2 - self.rounding, width / 2 - self.rounding), self.rounding
        )


def _without_repeats(points: list[Point]) -> list[Point]:
    return [point for point, _ in groupby(points)]


class Fence(Obstacle):
    """A line of this `width` through the `points`. It exerts no force: agents slide along it."""

    points: Vertices
    width: NonNegative = 0

    def check(self) -> None:
        if len(_without_repeats(self.points)) < 2:
            raise ConfigError("a fence needs two different points at least", ("points",))

    def border(self, goal: Point = (0, 0)) -> Border:
        return Border.of(_without_repeats(self.points), self.width / 2, opaque=self.opaque)


class Polygon(Obstacle, Start):
    """The inside of a line that runs through the `points` and back, and does not cross itself.

    As an obstacle it exerts no force: agents slide along it. As a start it is uniform by area.
    """

    points: Vertices

    def check(self) -> None:
        import shapely

        if len(set(self.points)) < 3:
            raise ConfigError("a polygon needs three different points at least", ("points",))
        polygon = shapely.orient_polygons(shapely.Polygon(self.points))
        if not polygon.is_valid:  # the reason ends in the place, as in "Self-intersection[1 2]"
            place = shapely.is_valid_reason(polygon).rpartition("[")[2].rstrip("]").split()
            where = ", ".join(f"{float(each):.4g}" for each in place)
            raise ConfigError(f"the polygon crosses or touches itself at ({where})", ("points",))
        self._ring = _without_repeats(list(polygon.exterior.coords))[:-1]
        triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(polygon))
        self.triangles = shapely.get_coordinates(triangles).reshape(-1, 4, 2)
        self.shares = np.cumsum(shapely.area(triangles)) / polygon.area

    def check_fits(self, count: int, state_dim: int) -> None:
        if self.opaque:
            raise ConfigError("only an obstacle can be opaque", ("opaque",))

    def border(self, goal: Point = (0, 0)) -> Border:
        return Border.of(self._ring, closed=True, opaque=self.opaque)

    @staticmethod
    def draw(polygon: "Polygon", drawing: Drawing, i: int, w: int) -> Vec:
        noise, count, corners = drawing.noise, drawing.size, polygon.triangles
        n, share = 0, uniform(noise, 2 * count + i, w)
        while n < len(corners) - 1 and polygon.shares[n] < share:
            n += 1
        a, b = uniform(noise, i, w), uniform(noise, count + i, w)
        a, b = (1 - a, 1 - b) if a + b > 1 else (a, b)
        first = Vec(corners[n, 0, 0], corners[n, 0, 1]) * (1 - a - b)
        second = Vec(corners[n, 1, 0], corners[n, 1, 1]) * a
        return first + second + Vec(corners[n, 2, 0], corners[n, 2, 1]) * b

    def numbers_used(self, count: int) -> int:
        return 3 * count

    def extent(self) -> list[Any]:
        return list(self.points)

    def area(self) -> list[Border]:
        return [self.border()]
