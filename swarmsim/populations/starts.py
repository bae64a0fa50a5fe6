"""Where agents and obstacles start."""

import math
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from swarmsim.config.fields import FilePath, Fraction, NonNegative, Point, Points, Positive
from swarmsim.config.tables import read_columns
from swarmsim.config.units import Units, follows
from swarmsim.engine import (
    Array,
    Call,
    Noise,
    Period,
    Vec,
    between,
    direction,
    rotated,
    uniform,
    unit,
    unrotated,
)
from swarmsim.engine.noise import skipping
from swarmsim.engine.space import beside
from swarmsim.errors import ConfigError
from swarmsim.geometry.shapes import Extent, Shape
from swarmsim.geometry.terrain import Terrain
from swarmsim.maps.reading import SUFFIXES
from swarmsim.maps.shapes import Centred, Mapped
from swarmsim.state.draws import Drawing, Draws, Sampler

if TYPE_CHECKING:
    from shapely import Geometry


class Start(Sampler):
    """A distribution of starting positions.

    A subclass defines `sample(count, draws)`, which returns `[coordinate, agent, world]`:
    positions, and perhaps velocities too.
    """

    is_base = True
    rows = 2
    # Whether its `area` is points at which some episodes begin, and others do not.
    recorded: ClassVar[bool] = False

    def numbers_used(self, count: int) -> int:
        return 2 * count

    def velocities(self) -> Array | None:
        """`[axis, agent]`, for a start that gives fixed ones."""
        return None

    def check_fits(self, count: int, state_dim: int) -> None:
        """Raise a `ConfigError` if this start cannot place such a population."""

    def extent(self) -> Extent:
        """Points whose bounding box holds all starts, for the camera; empty if that is unknown."""
        return []

    def area(self) -> list[Shape]:
        """Where the starts lie, for checks of the terrain; empty if that is unknown."""
        return []


def corners(center: Point, half: float) -> Extent:
    """Two opposite corners of a square."""
    return [np.subtract(center, half), np.add(center, half)]


def _annulus(inner: float, outer: float, center: Any, drawing: Drawing, i: int, w: int) -> Vec:
    radius = math.sqrt(inner**2 + (outer**2 - inner**2) * uniform(drawing.noise, i, w))
    return center + direction(2 * math.pi * uniform(drawing.noise, drawing.size + i, w)) * radius


class Disc(Centred, Start):
    """Uniform by area within a circle.

    Args:
        radius: A length.
        center: In the world's coordinates.
    """

    radius: NonNegative = 25
    center: Point = (0, 0)

    @staticmethod
    def draw(disc: "Disc", drawing: Drawing, i: int, w: int) -> Vec:
        return _annulus(0.0, disc.radius, disc.center, drawing, i, w)

    def extent(self) -> Extent:
        return corners(self.center, self.radius)

    def area(self) -> list[Shape]:
        return [Shape.of([self.center], self.radius)]


class Ring(Centred, Start):
    """Uniform by area between two circles.

    Args:
        inner: The smaller radius.
        outer: The larger radius.
        center: In the world's coordinates.
    """

    inner: NonNegative
    outer: NonNegative
    center: Point = (0, 0)

    def check(self) -> None:
        if self.inner > self.outer:
            raise ConfigError(f"must not exceed outer ({self.outer:g})", ("inner",))

    @staticmethod
    def draw(ring: "Ring", drawing: Drawing, i: int, w: int) -> Vec:
        return _annulus(ring.inner, ring.outer, ring.center, drawing, i, w)

    def extent(self) -> Extent:
        return corners(self.center, self.outer)

    def area(self) -> list[Shape]:
        angles = np.linspace(0, 2 * np.pi, 65)
        circle = np.column_stack([np.cos(angles), np.sin(angles)]) * (self.inner + self.outer) / 2
        return [Shape.of(circle + self.center, (self.outer - self.inner) / 2)]


class Box(Start):
    """Uniform within a rectangle along the axes.

    Args:
        low: The corner with the least x and y.
        high: The opposite one.
    """

    low: Point
    high: Point

    def check(self) -> None:
        if np.greater(self.low, self.high).any():
            raise ConfigError(f"must not exceed high {self.high}", ("low",))

    @staticmethod
    def draw(box: "Box", drawing: Drawing, i: int, w: int) -> Vec:
        (left, bottom), (right, top) = box.low, box.high
        across, up = uniform(drawing.noise, i, w), uniform(drawing.noise, drawing.size + i, w)
        return Vec(left + (right - left) * across, bottom + (top - bottom) * up)

    def extent(self) -> Extent:
        return [self.low, self.high]

    def area(self) -> list[Shape]:
        centre, half = np.add(self.high, self.low) / 2, np.subtract(self.high, self.low) / 2
        return [Shape.rectangle(centre, (1, 0), half)]


class _Listed(Start):
    """It has `positions`, with a row for each agent."""

    is_base = True

    @staticmethod
    def draw(start: Any, drawing: Drawing, i: int, w: int) -> Vec:
        return Vec(start.positions[i][0], start.positions[i][1])

    def numbers_used(self, count: int) -> int:
        return 0

    def area(self) -> list[Shape]:
        rows = vars(self)["positions"]
        return [Shape.of([row[:2]]) for row in rows[:: len(rows) // 1000 + 1]]

    def velocities(self) -> Array | None:
        rows = np.array(vars(self)["positions"])
        return rows.T[2:] if rows.shape[1] > 2 else None

    def sample(self, count: int, draws: Draws) -> Array:
        return np.array(vars(self)["positions"]).T[..., None].repeat(len(draws.worlds), axis=2)


class Explicit(Mapped, _Listed):
    """Given positions, which may be the points of a `feature` of a map's `file`.

    Args:
        positions: A row `[x, y]` or `[x, y, vx, vy]` for each agent.
    """

    reads = "point"
    takes = ("positions",)

    positions: Points

    def from_geometry(self, geometry: "Geometry") -> dict[str, object]:
        return {"positions": [point.coords[0] for point in geometry.geoms]}

    def check(self) -> None:
        if {len(row) for row in self.positions} not in ({2}, {4}):
            raise ConfigError("rows must all be [x, y], or all [x, y, vx, vy]", ("positions",))

    def check_fits(self, count: int, state_dim: int) -> None:
        if len(self.positions) != count:
            raise ConfigError(f"has {len(self.positions)} positions for {count} agents")
        if len(self.positions[0]) > state_dim:
            raise ConfigError("gives velocities, which this population does not have")


class FromFile(_Listed):
    """Positions from a table with a row for each agent.

    Args:
        file: CSV or NPZ, with the columns `x` and `y`, and `vx` and `vy` for second-order agents.
    """

    file: FilePath

    def check(self) -> None:
        if self.file.suffix.lower() in SUFFIXES:
            problem = "is a map; the type Explicit takes its points, and Polygon an area of it"
            raise ConfigError(problem, ("file",))
        self.positions = read_columns(self.file, ("x", "y"), ("vx", "vy"))

    def check_fits(self, count: int, state_dim: int) -> None:
        if len(self.positions) != count:
            raise ConfigError(f"{self.file} has {len(self.positions)} rows for {count} agents")
        self.positions = self.positions[:, : 4 if state_dim >= 4 else 2]

    def to_config(self) -> Any:
        """The numbers themselves, so that a saved config does not depend on the file."""
        if type(self) is not FromFile:
            return super().to_config()
        return {"type": "Explicit", "positions": self.positions.tolist()}


def _near(anchor: Vec | None, point: Vec, period: Period) -> Vec:
    if anchor is None:
        return point
    return beside(anchor, point, period)


class BehindObstacle(Start):
    """Behind the first obstacle, as seen from the goal.

    Args:
        share: The fraction of episodes that start there.
        gap: The least distance from the obstacle.
        depth: The length of the strip beyond that.
        otherwise: The start of the other episodes.
    """

    share: Fraction = 0.5
    gap: NonNegative = follows(1, length=1)
    depth: Positive = follows(5, length=1)
    otherwise: Start = Disc()

    def check(self) -> None:
        # Starts keep near this point in a periodic box, which would otherwise cut them off.
        self.anchor = tuple(np.mean(extent, axis=0).tolist()) if (extent := self.extent()) else None

    def fit(self, units: Units) -> None:
        super().fit(units)
        self.otherwise.fit(units)

    def check_fits(self, count: int, state_dim: int) -> None:
        self.otherwise.check_fits(count, 2)

    @property
    def in_numpy(self) -> bool:
        return super().in_numpy or self.otherwise.in_numpy

    @staticmethod
    def draw(start: Any, drawing: Any, i: int, w: int) -> Vec:
        noise, count, terrain = drawing
        space, obstacles, goal = terrain.space, terrain.obstacles, terrain.goal
        if not noise.key[w] < start.share * 2.0**64:  # the same on every redraw
            rest = Drawing(skipping(noise, 2 * count), count, terrain)
            return start.otherwise.draw(start.otherwise, rest, i, w)
        centre = obstacles.centre[0, w]
        half = obstacles.half[0, w]
        rounding = obstacles.rounding[0, w]
        away = unit(between(goal[w], centre, space))
        away = Vec(1, 0) if away.x == 0 and away.y == 0 else away
        along, across = unrotated(away, obstacles.axis[0, w])
        thickness = half.x * abs(along) + half.y * abs(across) + rounding
        breadth = half.x * abs(across) + half.y * abs(along) + rounding
        back = thickness + start.gap + start.depth * uniform(noise, i, w)
        side = breadth * (2 * uniform(noise, count + i, w) - 1)
        return _near(start.anchor, centre + rotated(Vec(back, side), away), space.period)

    def numbers_used(self, count: int) -> int:
        return 2 * count + self.otherwise.numbers_used(count)

    def drawing(self, out: Array, noise: Noise, terrain: Terrain) -> Call:
        if terrain.goal is None or terrain.obstacles is None:
            raise ConfigError("BehindObstacle needs an environment with a goal and an obstacle")
        return super().drawing(out, noise, terrain)

    def sample(self, count: int, draws: Draws) -> Array:
        if not self.otherwise.in_numpy:
            return super().sample(count, draws)
        always = BehindObstacle(
            share=1, gap=self.gap, depth=self.depth, otherwise=Explicit(positions=[[0, 0]])
        )
        always.anchor = self.anchor
        hidden = draws.current("key") < self.share * 2.0**64
        return np.where(hidden, always.sample(count, draws), self.otherwise.sample(count, draws))

    def extent(self) -> Extent:
        return self.otherwise.extent()
