"""Where populations should go, and where they must not."""

from typing import Annotated, Any, ClassVar, cast

import numpy as np
from pydantic import AfterValidator, Field

from swarmsim.config.component import Component
from swarmsim.config.fields import Count, Fraction, Names, NonNegative, Number, Point, Positive
from swarmsim.engine import Array, Period
from swarmsim.environments.densities import Histogram, check_distribution, histogram_of, support_of
from swarmsim.environments.obstacles import Convex, Fence, Obstacle, Polygon, RoundWall
from swarmsim.errors import ConfigError
from swarmsim.geometry.shapes import Extent, Shape, box_round, extent_of
from swarmsim.populations.starts import Start

MAX_GOALS = 64
MAX_WAYPOINTS = 64
MAX_COPIES = 64


class Anywhere(Obstacle):
    """The region of a goal to gather: a circle about the centre of its targets, wherever that is.

    Args:
        radius: A length.
    """

    radius: Positive

    def to_shape(self, goal: Point = (0, 0)) -> Shape:
        return Shape.of([(0, 0)], self.radius)


def _area(shape: Obstacle) -> Obstacle:
    if isinstance(shape, Fence | RoundWall):
        raise ConfigError("a region is a Circle, a Rectangle or a Polygon", ("type",))
    if shape.opaque:
        raise ConfigError("only an obstacle can be opaque", ("opaque",))
    if isinstance(shape, Polygon):
        shape.check_is_ground()
    return shape


def _fixed(shape: Obstacle) -> Obstacle:
    if isinstance(shape, Anywhere):
        raise ConfigError("Anywhere is for a Reach or for Waypoints", ("type",))
    if centres_of(shape):
        raise ConfigError("a region's center must be a point", ("center",))
    return shape


def _compiled(shape: Obstacle) -> Obstacle:
    if (start := centres_of(shape)) and (start.in_numpy or not start.area()):
        problem = "a goal's center is a point, or a built-in start other than BehindObstacle"
        raise ConfigError(problem, ("center",))
    return shape


GoalRegion = Annotated[Obstacle, AfterValidator(_area), AfterValidator(_compiled)]
# One that is the same in every episode.
Region = Annotated[Obstacle, AfterValidator(_area), AfterValidator(_fixed)]


def centres_of(region: Obstacle) -> Start | None:
    """What a region's centre is drawn from, if it is drawn."""
    return cast(Start, region.center) if isinstance(region, Convex) and region.drawn else None


def shape_of(region: Obstacle) -> Shape:
    """A rectangle with no angle lies along the x axis. A drawn centre is in the middle of all."""
    changes: dict[str, object] = {"angle": 0} if getattr(region, "angle", 0) is None else {}
    if start := centres_of(region):
        changes["center"] = np.mean(box_round(extent_of(start.area())), axis=0)
    return (region.replace(**changes) if changes else region).to_shape()


class Goal(Component):
    """Where agents should go, or must not.

    Args:
        who: The population or populations that it is for: all the targets, unless given.
        velocity: That of its regions at the start, in length per time.
        turn_rate: How fast that velocity turns anticlockwise, in radians per time.
    """

    is_base = True
    default_type = "Reach"
    # Whether its regions are to be entered.
    attracts: ClassVar[bool] = True

    who: Names | None = None
    velocity: Point | None = None
    turn_rate: Number = 0

    def check(self) -> None:
        if not isinstance(self, _OfOneRegion | Waypoints | Density):
            raise ConfigError(f"{type(self).__name__} must be a subclass of a built-in goal")
        if self.velocity is None and self.turn_rate and not self.moves:
            raise ConfigError("there is no `velocity` to turn", ("turn_rate",))
        if self.velocity is not None and self._listed_velocities():
            raise ConfigError("the rows of its center give velocities already", ("velocity",))
        if self.velocity is not None and any(isinstance(x, Anywhere) for x in self.areas):
            raise ConfigError("Anywhere goes where the targets are", ("velocity",))

    @property
    def areas(self) -> tuple[Obstacle, ...]:
        """Its regions, as they were given."""
        return ()

    def to_shapes(self) -> tuple[Shape, ...]:
        """Its regions."""
        return tuple(map(shape_of, self.areas))

    def _listed_velocities(self) -> list[Array]:
        starts = filter(None, map(centres_of, self.areas))
        return [rows for start in starts if (rows := start.velocities()) is not None]

    def velocities(self) -> Array:
        """`[copy, axis]` at the start, or one row for all its copies."""
        listed = self._listed_velocities()
        return listed[0].T if listed else np.array([self.velocity or (0.0, 0.0)])

    @property
    def moves(self) -> bool:
        return bool(self.velocities().any())

    @property
    def stays(self) -> bool:
        """Whether its regions are where `to_shapes` has them, unless something else moves them."""
        return not (self.moves or any(centres_of(x) or isinstance(x, Anywhere) for x in self.areas))

    def chord(self, time: Any) -> Any:
        """Its displacement over this time, as a complex factor on its velocity."""
        angle = self.turn_rate * time
        return time * np.exp(0.5j * angle) * np.sinc(angle / (2 * np.pi))

    def path(self, duration: float) -> Array:
        """Its displacements `[sample, axis]` over so long."""
        path = np.outer(self.velocities() @ (1, 1j), self.chord(np.linspace(0, duration, 200)))
        return np.column_stack([path.real.ravel(), path.imag.ravel()])

    def extent(self, duration: float) -> Extent:
        """Points whose bounding box holds its regions for so long."""
        points = []
        for n, shape in enumerate(self.to_shapes()):
            region = self.areas[n] if self.areas else None
            start = region and centres_of(region)
            spread = np.array(box_round(extent_of(start.area())) if start else np.zeros((2, 2)))
            swept = shape.extent + (spread - spread.mean(axis=0)) + box_round(self.path(duration))
            points += [] if isinstance(region, Anywhere) else list(swept)
        return points


class _OfOneRegion(Goal):
    """A goal with one region, or several copies of it.

    Args:
        region: A circle, a rectangle or a polygon. A `center` that is a start is drawn for each
            episode.
        count: How many copies of such a region to draw.
    """

    is_base = True

    region: GoalRegion
    count: Annotated[Count, Field(le=MAX_COPIES)] = 1

    def check(self) -> None:
        super().check()
        if isinstance(self.region, Anywhere) and not isinstance(self, Reach):
            raise ConfigError("Anywhere is for a Reach or for Waypoints", ("region", "type"))
        if self.count > 1:
            self._check_drawn("count")

    def _check_drawn(self, key: str) -> None:
        if not centres_of(self.region):
            raise ConfigError("needs a region whose center is a start, such as Explicit", (key,))

    @property
    def areas(self) -> tuple[Obstacle, ...]:
        return (self.region,)


class Reach(_OfOneRegion):
    """Targets should be inside a region. If they have several such regions, any will do.

    Args:
        each: Whether each target has a copy of the region, which is for it alone.
    """

    each: bool = False

    def check(self) -> None:
        super().check()
        if self.each:
            self._check_drawn("each")
        if self.each and self.count > 1:
            raise ConfigError("with `each`, there are as many as there are targets", ("count",))


class Exit(_OfOneRegion):
    """A target that enters the region leaves the world, and counts as captured from then on."""


class Pens(Exit):
    """Exits, of which each target is dealt one at random. To enter another fails the episode.

    Args:
        count: How many there are.
        seen_by: The population or populations of herders that can tell the pen of a target in their
            sight: all, unless given. The others take its goal to be the nearest pen.
    """

    count: Annotated[Count, Field(ge=2, le=MAX_COPIES)] = 2
    seen_by: Names | None = None


class Avoid(_OfOneRegion):
    """A zone that agents should keep out of.

    Args:
        fails: Whether the episode fails when an agent enters. If not, those inside are counted.
        cost: For a zone that does not fail: that of a step with all its agents inside.
    """

    attracts = False

    fails: bool = True
    cost: NonNegative = 0

    def check(self) -> None:
        super().check()
        if self.fails and self.cost:
            raise ConfigError("is for a zone with `fails: false`", ("cost",))


class Waypoints(Goal):
    """Targets should pass through some regions, and end in the last.

    Args:
        regions: Those that a `Reach` takes, in order.
        fraction: Each region but the last is passed once this fraction of the targets are inside it
            together.
        hold: The steps in a row for which they must be: one number, or one for each region but the
            last, whose hold is the task's.
        exit: Whether the last region is an `Exit`, which opens once the others have been passed.
    """

    regions: Annotated[tuple[GoalRegion, ...], Field(min_length=1, max_length=MAX_WAYPOINTS)]
    fraction: Annotated[Fraction, Field(gt=0)] = 1
    hold: Count | tuple[Count, ...] = 1
    exit: bool = False

    def check(self) -> None:
        super().check()
        waypoints = len(self.regions) - 1
        if len(self.holds) != waypoints or (self.hold != 1 and not waypoints):
            problem = f"is for the {waypoints} regions before the last, whose hold is task.hold"
            raise ConfigError(problem, ("hold",))
        if self.fraction != 1 and not waypoints:
            problem = "is for the regions before the last, and there are none"
            raise ConfigError(f"{problem}; set task.success.fraction", ("fraction",))
        if self.exit and isinstance(self.regions[-1], Anywhere):
            raise ConfigError("the last region is Anywhere, which is no way out", ("exit",))
        if self._listed_velocities():
            raise ConfigError("they move together: give one `velocity`", ("regions",))

    @property
    def holds(self) -> tuple[int, ...]:
        return self.hold if isinstance(self.hold, tuple) else (self.hold,) * (len(self.regions) - 1)

    @property
    def areas(self) -> tuple[Obstacle, ...]:
        return self.regions


class Density(Goal):
    """Targets should be spread as a distribution is.

    Both are smoothed on a grid. The fraction that counts as captured is their overlap: 1 less their
    total variation distance. Distances and routes lead to where the distribution lies.

    Args:
        of: The distribution, which is a start such as a `Gaussian`, a `Ring` or a `Mixture`.
        cell: The spacing of the grid: by default a sixth of the distribution's lesser width.
    """

    of: Start
    cell: Positive | None = None

    def check(self) -> None:
        super().check()
        check_distribution(self.of, self.cell)

    def to_shapes(self) -> tuple[Shape, ...]:
        return (support_of(self.of),)

    def histogram(self, period: Period) -> Histogram:
        """The distribution on its grid, in a space with this `period`."""
        key = self.to_shapes(), period
        if vars(self).get("_sampled_for") != key:
            self._sampled_for, self._histogram = key, histogram_of(self.of, self.cell, period)
        return self._histogram
