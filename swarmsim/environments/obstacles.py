"""Obstacles, fixed or drawn each episode."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import PlainValidator, WithJsonSchema

from swarmsim.config.component import Component
from swarmsim.config.fields import NonNegative, Number, Point, Positive, Size
from swarmsim.engine import Vec
from swarmsim.errors import ConfigError
from swarmsim.populations.starts import Disc, Start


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


class Shape(NamedTuple):
    angle: float | None  # of the first side, in radians; None if it faces the goal
    half: Vec  # of the straight edges
    rounding: float


class Obstacle(Component):
    """A solid shape. Its `center` is a point, or a start distribution to draw one from."""

    is_base = True

    center: Placement

    def outline(self) -> Shape:
        raise ConfigError(f"{type(self).__name__} must define outline")

    def depth_of(self, goal: Point) -> float:
        """How far the goal's centre lies inside this obstacle, which must have a fixed centre."""
        offset, (angle, half, rounding) = complex(*np.subtract(self.center, goal)), self.outline()  # type: ignore[arg-type]
        turned = 1j * abs(offset) if angle is None else offset * np.exp(-1j * angle)
        beyond = np.abs([turned.real, turned.imag]) - tuple(half)
        return rounding - np.linalg.norm(np.maximum(beyond, 0)) - min(beyond.max(), 0)


class Circle(Obstacle):
    """A disc of this `radius`."""

    radius: Positive

    def outline(self) -> Shape:
        return Shape(0.0, Vec(0.0, 0.0), self.radius)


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

    def outline(self) -> Shape:
        angle = None if self.angle is None else float(np.radians(self.angle))
        length, width = self.size
        return Shape(
            angle, Vec(length / 2 - self.rounding, width / 2 - self.rounding), self.rounding
        )
