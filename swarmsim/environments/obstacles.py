"""Solid shapes: convex ones, which may be drawn each episode, and fences and polygons."""

from collections.abc import Mapping
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator, WithJsonSchema

from swarmsim.config.component import Component, under
from swarmsim.config.documents import Document
from swarmsim.config.fields import NonNegative, Number, Point, Positive, Size
from swarmsim.engine import Vec, direction, norm, uniform, unit
from swarmsim.environments.fence_forces import Repels
from swarmsim.errors import ConfigError, Key
from swarmsim.geometry.shapes import Extent, Shape
from swarmsim.maps.reading import check_valid, is_occupancy, mended
from swarmsim.maps.shapes import Centred, Mapped, Source
from swarmsim.populations.starts import Disc, Start
from swarmsim.state.draws import Drawing

if TYPE_CHECKING:
    from shapely import Geometry


def _placement(value: object) -> Point | Start:
    if isinstance(value, Mapping | Start):
        return Start.from_config(value)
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
_ROUND_WALL_SIDES = 180
Vertices = Annotated[
    list[Point],
    Field(max_length=MAX_SEGMENTS + 1),
    BeforeValidator(lambda value: value.tolist() if isinstance(value, np.ndarray) else value),
]


class Dimensions(NamedTuple):
    """A convex obstacle as a rounded rectangle, wherever its centre is."""

    angle: float | None  # of the first side, in radians; None if it faces the goal
    half: Vec  # of the straight edges
    rounding: float


class Obstacle(Component):
    """A shape that no agent enters.

    Args:
        opaque: Whether it also stops sight and pair forces.
    """

    is_base = True

    opaque: bool = False

    def to_shape(self, goal: Point = (0, 0)) -> Shape:
        """Its shape, if that is fixed. It may be one that faces this goal."""
        raise NotImplementedError


class Convex(Obstacle):
    """An obstacle that repels agents.

    Args:
        center: A point, or a start distribution to draw one from in each episode.
    """

    is_base = True

    center: Placement

    @property
    def drawn(self) -> bool:
        return isinstance(self.center, Start)

    def dimensions(self) -> Dimensions:
        raise ConfigError(f"{type(self).__name__} must define dimensions")

    def to_shape(self, goal: Point = (0, 0)) -> Shape:
        (angle, half, rounding), centre = self.dimensions(), np.array(self.center)
        axis = axis_of(angle, unit(Vec(*centre - goal)))
        return Shape.rectangle(centre, axis, half, rounding)._replace(opaque=self.opaque)


def axis_of(angle: float | None, outward: Vec) -> Vec:
    """That of a first side at an angle or, with none, across the direction from the goal."""
    if angle is None:
        return Vec(-outward.y, outward.x) if norm(outward) > 0 else Vec(0, 1)
    return direction(angle)


class Circle(Centred, Convex):
    """A disc.

    Args:
        radius: A length.
    """

    radius: Positive

    def dimensions(self) -> Dimensions:
        return Dimensions(0.0, Vec(0.0, 0.0), self.radius)


class Rectangle(Centred, Convex):
    """A rectangle, perhaps with round corners.

    Args:
        size: The lengths of its first and second side.
        angle: Of its first side to the x axis, in degrees. With none, that side faces the goal.
        rounding: The radius of its corners.
    """

    size: Size
    angle: Number | None = None
    rounding: NonNegative = 0

    def check(self) -> None:
        if 2 * self.rounding > min(self.size):
            raise ConfigError("must not exceed half of the shorter side", ("rounding",))

    def dimensions(self) -> Dimensions:
        angle = None if self.angle is None else float(np.radians(self.angle))
        length, width = self.size
        return Dimensions(
            angle, Vec(length / 2 - self.rounding, width / 2 - self.rounding), self.rounding
        )


def _without_repeats(points: list[Point]) -> list[Point]:
    return [point for point, _ in groupby(points)]


class Barrier(Obstacle):
    """An obstacle of line segments, which agents slide along.

    Args:
        repels: The parameters of a `FenceForce`, or true for its defaults. If None, it exerts none.
    """

    is_base = True

    repels: Repels = None

    def _keywords(self) -> Document:
        return {name: x for name, x in super()._keywords().items() if name != "repels" or x}


class RoundWall(Barrier):
    """A circular fence, of 180 straight sides.

    Args:
        center: A point.
        radius: The distance from there to the middle of each side.
    """

    center: Point = (0, 0)
    radius: Positive

    def to_shape(self, goal: Point = (0, 0)) -> Shape:
        half_side = np.pi / _ROUND_WALL_SIDES
        angles = half_side * np.arange(1, 2 * _ROUND_WALL_SIDES, 2)
        offsets = np.column_stack([np.cos(angles), np.sin(angles)]) / np.cos(half_side)
        points = self.center + self.radius * offsets
        return Shape.of([*points, points[0]], opaque=self.opaque)


class _OutlineSource(Source):
    """A map whose lines may be simplified.

    Args:
        tolerance: Points are left out so long as no line moves by more than this, in metres.
    """

    tolerance: NonNegative | None = None


class _Outlined(Mapped, _OutlineSource, Barrier):
    """A line through its `points`, and one more for each of its other `parts`."""

    is_base = True
    source = _OutlineSource

    points: Vertices
    parts: list[Vertices] = []  # noqa: RUF012

    def _simplified(self, geometry: "Geometry") -> "Geometry":
        """The parts of a map's geometry, once it has been thinned out by the tolerance."""
        import shapely

        tolerance = vars(self._source)["tolerance"]
        parts = shapely.get_parts(mended(geometry.simplify(tolerance)) if tolerance else geometry)
        lines = shapely.get_rings(parts) if geometry.area else parts
        segments = shapely.get_num_points(lines).sum() - len(lines)
        if segments > MAX_SEGMENTS:
            problem = f"it has {segments:,} segments, and the limit is {MAX_SEGMENTS:,}"
            larger = "a larger" if tolerance else "a"
            advice = f"give {larger} `tolerance`, which is how many metres its lines may move"
            raise ConfigError(f"{problem}; {advice}")
        return parts

    def _lines(self) -> dict[Key, list[Point]]:
        """Each of them, by its key."""
        lines: dict[Key, list[Point]] = {("points",): self.points}
        for name in self.takes[1:]:
            lines |= {(name, n): line for n, line in enumerate(getattr(self, name))}
        if (segments := sum(len(line) - 1 for line in lines.values())) > MAX_SEGMENTS:
            raise ConfigError(f"has {segments:,} segments, and the limit is {MAX_SEGMENTS:,}")
        return lines

    def _keywords(self) -> Document:
        keywords = super()._keywords()
        return {name: x for name, x in keywords.items() if name not in self.takes or x}


class Fence(_Outlined):
    """A line that agents slide along. It may come from a map's `file`.

    Args:
        points: Its vertices, in order.
        parts: More lines, each a list of points.
        width: Its thickness, a length.
    """

    reads = "line"
    takes = "points", "parts"

    width: NonNegative = 0

    def from_geometry(self, geometry: "Geometry") -> dict[str, object]:
        points, *parts = (list(line.coords) for line in self._simplified(geometry))
        return {"points": points, "parts": parts}

    def check(self) -> None:
        for key, line in self._lines().items():
            if len(_without_repeats(line)) < 2:
                raise ConfigError("a fence needs two different points at least", key)

    def to_shape(self, goal: Point = (0, 0)) -> Shape:
        first, *others = map(_without_repeats, (self.points, *self.parts))
        return Shape.of(first, self.width / 2, opaque=self.opaque, other_lines=others)


class Polygon(_Outlined, Start):
    """The inside of a closed line that does not cross itself. It may come from a map's `file`.

    As an obstacle, agents slide along it. As a start it is uniform by area.

    Args:
        points: Its vertices, in order. The last is joined to the first.
        parts: More polygons, each a list of points.
        holes: Polygons that are cut out of it, each a list of points.
    """

    reads = "polygon"
    takes = "points", "parts", "holes"

    holes: list[Vertices] = []  # noqa: RUF012

    def from_geometry(self, geometry: "Geometry") -> dict[str, object]:
        polygons = self._simplified(geometry)
        points, *parts = (each.exterior.coords[:-1] for each in polygons)
        holes = [ring.coords[:-1] for each in polygons for ring in each.interiors]
        return {"points": points, "parts": parts, "holes": holes}

    def check(self) -> None:
        import shapely

        filled = []
        for key, line in self._lines().items():
            with under(*key):
                if len(set(line)) < 3:
                    raise ConfigError("a polygon needs three different points at least")
                filled.append(shapely.Polygon(line))
                check_valid(filled[-1], digits=4)
        outlines = 1 + len(self.parts)
        area = shapely.orient_polygons(_pierced(filled[:outlines], filled[outlines:]))
        with under("holes" if self.holes else "parts"):
            check_valid(area, digits=4)
        rings = shapely.get_rings(shapely.get_parts(area))
        self._rings = [_without_repeats(list(ring.coords))[:-1] for ring in rings]
        triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(area))
        self.triangles = shapely.get_coordinates(triangles).reshape(-1, 4, 2)
        self.shares = np.cumsum(shapely.area(triangles)) / area.area

    def check_fits(self, count: int, state_dim: int) -> None:
        if self.opaque:
            raise ConfigError("only an obstacle can be opaque", ("opaque",))
        self.check_is_ground()

    def check_is_ground(self) -> None:
        """For a start or a region, which an occupancy map's obstacles are unlikely to be."""
        if self.repels:
            raise ConfigError("only an obstacle can repel", ("repels",))
        if self._map and is_occupancy(self._source.file) and self._source.feature is None:
            raise ConfigError("say which cells are meant, such as `feature: free`", ("feature",))

    def to_shape(self, goal: Point = (0, 0)) -> Shape:
        first, *others = self._rings
        return Shape.of(first, closed=True, opaque=self.opaque, other_lines=others)

    @staticmethod
    def draw(polygon: "Polygon", drawing: Drawing, i: int, w: int) -> Vec:
        noise, count, corners = drawing.noise, drawing.size, polygon.triangles
        n, last, share = 0, len(corners) - 1, uniform(noise, 2 * count + i, w)
        while n < last:  # bisect for the first triangle that reaches the share
            middle = (n + last) // 2
            n, last = (middle + 1, last) if polygon.shares[middle] < share else (n, middle)
        a, b = uniform(noise, i, w), uniform(noise, count + i, w)
        a, b = (1 - a, 1 - b) if a + b > 1 else (a, b)
        first = Vec(corners[n, 0, 0], corners[n, 0, 1]) * (1 - a - b)
        second = Vec(corners[n, 1, 0], corners[n, 1, 1]) * a
        return first + second + Vec(corners[n, 2, 0], corners[n, 2, 1]) * b

    def numbers_used(self, count: int) -> int:
        return 3 * count

    def extent(self) -> Extent:
        return [point for part in (self.points, *self.parts) for point in part]

    def area(self) -> list[Shape]:
        return [self.to_shape()]


def _pierced(outlines: list["Geometry"], holes: list["Geometry"]) -> "Geometry":
    """Each hole is cut from the smallest outline round it, which may be an island in another."""
    import shapely

    tree, inner = shapely.STRtree(outlines), [list[Any]() for _ in outlines]
    for n, hole in enumerate(holes):
        round_it = tree.query(hole, "covered_by")
        if not len(round_it):
            raise ConfigError("the hole does not lie within the polygon", ("holes", n))
        inner[min(round_it, key=lambda k: outlines[k].area)].append(hole.exterior)
    parts = [shapely.Polygon(x.exterior, own) for x, own in zip(outlines, inner, strict=True)]
    return shapely.MultiPolygon(parts) if len(parts) > 1 else parts[0]
