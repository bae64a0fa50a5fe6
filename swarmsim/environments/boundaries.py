"""The edges of a world."""

import math

import numpy as np

from swarmsim.config.component import Component
from swarmsim.config.fields import Point
from swarmsim.engine import Array, Call, Period, Row, Vec, Vectors, bind, norm, over
from swarmsim.engine.scalars import floor
from swarmsim.errors import ConfigError
from swarmsim.geometry.shapes import Extent
from swarmsim.geometry.terrain import Bounds
from swarmsim.populations.agents import Agents
from swarmsim.populations.groups import AgentGroup


class Boundary(Component):
    """A box that agents stay in.

    Args:
        low: Its corner with the least x and y.
        high: The opposite corner.
    """

    is_base = True

    low: Point
    high: Point

    def check(self) -> None:
        if not isinstance(self, Walls | Periodic):
            raise ConfigError(f"{type(self).__name__} must be a subclass of Walls or Periodic")
        if np.greater_equal(self.low, self.high).any():
            raise ConfigError(f"must be below high {self.high} on both axes", ("low",))

    @property
    def period(self) -> Period:
        return None

    def inset(self, body: float) -> Bounds:
        """The box within which the centre of a body of this radius may be."""
        low, high = Vec(*self.low) + Vec(body, body), Vec(*self.high) - Vec(body, body)
        if low.x >= high.x or low.y >= high.y:
            raise ConfigError(
                f"is too small for a body of radius {body:g}", ("environment", "boundary")
            )
        return Bounds(low=low, high=high)

    def allowed_starts(self, extent: Extent, body: float) -> Bounds | None:
        """The box outside which a start is drawn again. It was drawn within that `extent`."""
        return self.inset(body)

    def confining(self, agents: Agents) -> Call:
        """A call that brings agents back into the box."""
        raise NotImplementedError


class Walls(Boundary):
    """A box whose walls reflect agents, with their velocity and heading."""

    def confining(self, agents: Agents) -> Call:
        group, box = agents.fields(), self.inset(agents.body_radius)
        turned = {name: getattr(group, name, None) for name in ("velocity", "heading")}
        return bind(_reflect, box=box, agents=group, bumped=agents.bumped, **turned)


class Periodic(Boundary):
    """A box whose opposite edges join. Distances are to the nearest image."""

    @property
    def period(self) -> Period:
        return self.high[0] - self.low[0], self.high[1] - self.low[1]

    def allowed_starts(self, extent: Extent, body: float) -> Bounds | None:
        """A start wraps round the edges. It is cut only where it would overlap itself."""
        if not extent:
            return None
        middle = (np.min(extent, axis=0) + np.max(extent, axis=0)) / 2
        half = np.subtract(self.high, self.low) / 2
        return Bounds(low=Vec(*middle - half), high=Vec(*middle + half))

    def confining(self, agents: Agents) -> Call:
        return bind(_wrap, box=self.inset(0), agents=agents.fields())


def _folded(x: float, low: float, high: float) -> tuple[float, float]:
    """A coordinate after any number of reflections, and the sign that they leave on its rate."""
    size = high - low
    travelled = x - low - 2 * size * floor((x - low) / (2 * size))
    if low <= x <= high:
        return x, 1.0
    return high - abs(travelled - size), -1.0 if travelled > size else 1.0


@over("agents", parallel=True)
def _reflect(
    box: Bounds,
    agents: AgentGroup,
    velocity: Vectors | None,
    heading: Row | None,
    bumped: Array | None,
    i: int,
    w: int,
) -> None:
    x, across = _folded(agents.position[i, w].x, box.low.x, box.high.x)
    y, up = _folded(agents.position[i, w].y, box.low.y, box.high.y)
    if bumped is not None:
        bumped[i, w] |= norm(Vec(x, y) - agents.position[i, w]) > 0
    agents.position[i, w] = Vec(x, y)
    if velocity is not None:
        velocity[i, w] = Vec(velocity[i, w].x * across, velocity[i, w].y * up)
    if heading is not None:
        angle = heading[i, w] * up
        heading[i, w] = math.copysign(math.pi, angle) - angle if across < 0 else angle


@over("agents", parallel=True)
def _wrap(box: Bounds, agents: AgentGroup, i: int, w: int) -> None:
    inside, size = agents.position[i, w] - box.low, box.high - box.low
    agents.position[i, w] -= Vec(
        size.x * floor(inside.x / size.x), size.y * floor(inside.y / size.y)
    )
