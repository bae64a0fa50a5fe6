"""Each herder's own frame, whose first axis points away from the goal, ahead or east.

Its kernels work in float32, like the observation itself, as roots and quotients then cost a third.
"""

import math
from typing import Literal

from numpy import float32

from swarmsim.engine import Array, Record, Row, Stage, Vec, Vectors, bind, direction, over, zeros
from swarmsim.engine.scalars import fma
from swarmsim.errors import ConfigError
from swarmsim.navigation.routes import Routes
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.tasks.actions import outward

# The first axis: against the route to the goal, along the herder's heading, or the world's own.
FrameName = Literal["goal", "body", "compass"]


class Frame(Record):
    """The frames, and the scales on which what is seen in them is squashed."""

    cos: Array  # [herder, world]: the first axis, in the world's coordinates
    sin: Array
    near: float  # a length
    far: float  # a larger one
    speed: float


def squashed(value: float | float32, scale: float) -> float32:
    """Into (-1, 1), with ±½ at ±`scale`."""
    return float32(value) / (abs(float32(value)) + float32(scale))


def in_frame(v: Vec, frame: Frame, h: int, w: int) -> tuple[float32, float32]:
    cos, sin = frame.cos[h, w], frame.sin[h, w]
    x, y = float32(v.x), float32(v.y)
    return cos * x + sin * y, cos * y - sin * x


def bearing(
    offset: Vec, near: float, frame: Frame, h: int, w: int
) -> tuple[float32, float32, float32]:
    """The direction of an offset in a herder's frame, and its closeness, from 1 down to 0."""
    x, y = in_frame(offset, frame, h, w)
    distance = float32(math.sqrt(fma(x, x, y * y)))
    # The excess keeps rounding from carrying a direction past 1.
    inverse = float32(1) / (distance * float32(1 + 1e-6) + float32(1e-18))
    return x * inverse, y * inverse, float32(near) / (distance + float32(near))


@over("herders", parallel=True)
def orient(
    herders: Group,
    routes: Routes,
    focus: Row,
    axes: Vectors | None,
    frame: Frame,
    first: int,
    out: Array | None,
    h: int,
    w: int,
) -> None:
    """Set the frame by the goal of the `focus` target. Any `out` gets the distance to that goal."""
    axis, beyond = outward(routes, herders.position[h, w], focus[h, w], w)
    frame.cos[h, w], frame.sin[h, w] = axis
    if axes is not None:
        axes[h, w] = axis
    if out is not None:
        out[h, first, w] = squashed(beyond, frame.near)
        out[h, first + 1, w] = squashed(beyond, frame.far)


def own_axes(
    senses: Measurements, name: FrameName, frame: Frame | None = None
) -> tuple[Vectors, list[Stage]]:
    """Just the first axes, and the stages that find them. A `goal` is that of the first target."""
    axes, heading = Vectors(zeros(2, senses.herders.count, senses.worlds)), None
    if name == "body" and (heading := getattr(senses.herders, "heading", None)) is None:
        problem = "`body` needs herders with a heading, such as Unicycles; try `compass`"
        raise ConfigError(problem, ("observation", "frame"))
    if name != "goal":
        scope = {"herders": senses.herders, "heading": heading, "axes": axes, "frame": frame}
        return axes, [*senses.look, bind(_face_ahead, **scope)]
    routes = senses.measuring
    facing = bind(_face_outward, herders=senses.herders, routes=routes, axes=axes)
    return axes, [*senses.look, *routes.stages, facing]


@over("herders", parallel=True)
def _face_ahead(heading: Row | None, axes: Vectors, frame: Frame | None, h: int, w: int) -> None:
    """A herder with no heading goes by the compass."""
    axis = Vec(1.0, 0.0)
    if heading is not None:
        axis = axis if math.isnan(heading[h, w]) else direction(heading[h, w])
    axes[h, w] = axis
    if frame is not None:
        frame.cos[h, w], frame.sin[h, w] = axis


@over("herders", parallel=True)
def _face_outward(herders: Group, routes: Routes, axes: Vectors, h: int, w: int) -> None:
    axes[h, w] = outward(routes, herders.position[h, w], 0, w)[0]
