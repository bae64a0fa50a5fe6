"""Obstacles, fixed or drawn each episode."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator, WithJsonSchema

from swarmsim.config.component import Component
from swarmsim.config.fields import NonNegative, Number, Point, Positive, Size
from swarmsim.errors import ConfigError
from swarmsim.kernels import terrain
from swarmsim.kernels.basics import Period
from swarmsim.kernels.compiler import Array
from swarmsim.scene import nearest_image
from swarmsim.starts import Disc, Start
from swarmsim.state import Draws, State

_REDRAWS = 100
_LAYOUTS = 20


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


class Obstacle(Component):
    """A solid shape. Its `center` is a point, or a start distribution to draw one from."""

    is_base = True

    center: Placement

    def outline(self, bearing: Array) -> tuple[Any, float, float, float]:
        """Angle, straight half length, straight half width and rounding, at this bearing."""
        raise ConfigError(f"{type(self).__name__} must define outline")

    def depth_of(self, goal: Point) -> float:
        """How far the goal's centre lies inside this obstacle, which must have a fixed centre."""
        offset = np.subtract(self.center, goal)  # type: ignore[arg-type]
        angle, length, width, rounding = self.outline(np.arctan2(offset[1], offset[0]))
        turned = complex(*offset) * np.exp(-1j * angle)
        beyond = np.array([abs(turned.real) - length, abs(turned.imag) - width])
        return rounding - np.linalg.norm(np.maximum(beyond, 0)) - min(beyond.max(), 0)

    def sample(self, draws: Draws, goal: Point, period: Period) -> Array:
        """An array `[row, world]`, with the rows that the terrain kernels expect."""
        if isinstance(self.center, Start):
            x, y = self.center.sample(1, draws)[:, 0]
        else:
            x, y = np.repeat(np.array(self.center)[:, None], len(draws.worlds), axis=1)
        dx, dy = nearest_image(np.column_stack([x, y]) - goal, period).T
        angle, *sizes = self.outline(np.arctan2(dy, dx))
        return np.array(np.broadcast_arrays(x, y, np.cos(angle), np.sin(angle), *sizes))


class Circle(Obstacle):
    """A disc of this `radius`."""

    radius: Positive

    def outline(self, bearing: Array) -> tuple[Any, float, float, float]:
        return 0.0, 0.0, 0.0, self.radius


class Rectangle(Obstacle):
    """A rectangle of this `size` with corners of radius `rounding`.

    Its first side lies at `angle` (degrees) to the x axis or, with none given, faces the goal.
    """

    size: Size
    angle: Number | None = None
    rounding: NonNegative = 0

    def check(self) -> None:
        if 2 * self.rounding > min(self.size):
            raise ConfigError("must not exceed half of the shorter side", ("rounding",))

    def outline(self, bearing: Array) -> tuple[Any, float, float, float]:
        angle = bearing + np.pi / 2 if self.angle is None else np.radians(self.angle)
        length, width = self.size
        return angle, length / 2 - self.rounding, width / 2 - self.rounding, self.rounding


def place_obstacles(
    obstacles: Sequence[Obstacle],
    state: State,
    worlds: Array,
    goal: Point,
    period: Period,
    attempt: int,
) -> None:
    """Drawn obstacles keep their enclosing circles clear of those of the others."""
    for layout in range(_LAYOUTS):  # the first few may leave no room for the rest
        worlds = _lay_out(obstacles, state, worlds, goal, period, f"{attempt}" + "+" * layout)
        if not len(worlds):
            return
    raise ConfigError("there is no room for them all apart", ("environment", "obstacles"))


def _lay_out(
    obstacles: Sequence[Obstacle],
    state: State,
    worlds: Array,
    goal: Point,
    period: Period,
    attempt: str,
) -> Array:
    """Returns the worlds in which some obstacle found no room."""
    array, crowded = state.arrays["obstacles"], worlds[:0]
    drawn = [isinstance(obstacle.center, Start) for obstacle in obstacles]
    order = sorted(range(len(obstacles)), key=drawn.__getitem__)
    for place, k in enumerate(order):
        pending = worlds
        for redraw in range(_REDRAWS):
            draws = state.draws(f"obstacles/{k}/{attempt}/{redraw}", pending)
            array[:, k, pending] = obstacles[k].sample(draws, goal, period)
            pending = pending[
                _overlapping(array[..., pending], k, order[:place], period) & drawn[k]
            ]
            if not len(pending):
                break
        crowded = np.union1d(crowded, pending)
    return crowded


def _overlapping(array: Array, k: int, others: list[int], period: Period) -> Array:
    centres = np.stack([array[terrain.X], array[terrain.Y]], axis=-1)
    apart = np.linalg.norm(nearest_image(centres[others] - centres[k], period), axis=-1)
    size = np.hypot(array[terrain.HALF_LENGTH], array[terrain.HALF_WIDTH]) + array[terrain.ROUNDING]
    return (apart < size[others] + size[k]).any(axis=0)
