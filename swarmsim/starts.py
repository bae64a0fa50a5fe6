"""Where agents and obstacles start."""

from typing import Any

import numpy as np

from swarmsim.config.component import Component
from swarmsim.config.fields import FilePath, Fraction, NonNegative, Point, Points, Positive
from swarmsim.config.tables import read_columns
from swarmsim.errors import ConfigError
from swarmsim.kernels import terrain
from swarmsim.kernels.compiler import Array
from swarmsim.scene import nearest_image
from swarmsim.state import Draws


class Start(Component):
    """A distribution of starting positions."""

    is_base = True

    def sample(self, count: int, draws: Draws) -> Array:
        """An array `[coordinate, agent, world]` of positions, and perhaps of velocities too."""
        raise NotImplementedError

    def check_fits(self, count: int, state_dim: int) -> None:
        """Raise a `ConfigError` if this start cannot place such a population."""

    def extent(self) -> list[Any]:
        """Points whose bounding box holds all starts, for the camera; empty if that is unknown."""
        return []


def square(center: Any, half: float) -> list[Any]:
    """Two opposite corners of a square."""
    return [np.subtract(center, half), np.add(center, half)]


def _annulus(inner: float, outer: float, center: Point, count: int, draws: Draws) -> Array:
    radius = np.sqrt(inner**2 + (outer**2 - inner**2) * draws.uniform(count))
    angle = 2 * np.pi * draws.uniform(count)
    return np.array([center[0] + radius * np.cos(angle), center[1] + radius * np.sin(angle)])


class Disc(Start):
    """Uniform by area within `radius` of `center`."""

    radius: NonNegative = 25
    center: Point = (0, 0)

    def sample(self, count: int, draws: Draws) -> Array:
        return _annulus(0, self.radius, self.center, count, draws)

    def extent(self) -> list[Any]:
        return square(self.center, self.radius)


class Ring(Start):
    """Uniform by area between `inner` and `outer` radii of `center`."""

    inner: NonNegative
    outer: NonNegative
    center: Point = (0, 0)

    def check(self) -> None:
        if self.inner > self.outer:
            raise ConfigError(f"must not exceed outer ({self.outer:g})", ("inner",))

    def sample(self, count: int, draws: Draws) -> Array:
        return _annulus(self.inner, self.outer, self.center, count, draws)

    def extent(self) -> list[Any]:
        return square(self.center, self.outer)


class Box(Start):
    """Uniform between the corners `low` and `high`."""

    low: Point
    high: Point

    def check(self) -> None:
        if np.greater(self.low, self.high).any():
            raise ConfigError(f"must not exceed high {self.high}", ("low",))

    def sample(self, count: int, draws: Draws) -> Array:
        sides = zip(self.low, self.high, strict=True)
        return np.array([low + (high - low) * draws.uniform(count) for low, high in sides])

    def extent(self) -> list[Any]:
        return [self.low, self.high]


class Explicit(Start):
    """The given `positions`: a row `[x, y]` or `[x, y, vx, vy]` for each agent."""

    positions: Points

    def check(self) -> None:
        if {len(row) for row in self.positions} not in ({2}, {4}):
            raise ConfigError("rows must all be [x, y], or all [x, y, vx, vy]", ("positions",))

    def check_fits(self, count: int, state_dim: int) -> None:
        if len(self.positions) != count:
            raise ConfigError(f"has {len(self.positions)} positions for {count} agents")
        if len(self.positions[0]) > state_dim:
            raise ConfigError("gives velocities, which this population does not have")

    def sample(self, count: int, draws: Draws) -> Array:
        return np.array(self.positions).T[..., None].repeat(len(draws.worlds), axis=2)


class FromFile(Start):
    """The columns `x` and `y` of a CSV or NPZ `file`, and `vx` and `vy` for second-order agents."""

    file: FilePath

    def check(self) -> None:
        self._rows = read_columns(self.file, ("x", "y"), ("vx", "vy"))

    def check_fits(self, count: int, state_dim: int) -> None:
        if len(self._rows) != count:
            raise ConfigError(f"{self.file} has {len(self._rows)} rows for {count} agents")
        self._rows = self._rows[:, : 4 if state_dim >= 4 else 2]

    def sample(self, count: int, draws: Draws) -> Array:
        return self._rows.T[..., None].repeat(len(draws.worlds), axis=2)

    def to_config(self) -> Any:
        """The numbers themselves, so that a saved config does not depend on the file."""
        if type(self) is not FromFile:
            return super().to_config()
        return {"type": "Explicit", "positions": self._rows.tolist()}


class BehindObstacle(Start):
    """In a `share` of episodes, up to `depth` behind the first obstacle; else as `otherwise`.

    Behind is as seen from the goal, and at least `gap` away.
    """

    share: Fraction = 0.5
    gap: NonNegative = 1
    depth: Positive = 5
    otherwise: Start = Disc()

    def check_fits(self, count: int, state_dim: int) -> None:
        self.otherwise.check_fits(count, 2)

    def sample(self, count: int, draws: Draws) -> Array:
        if not {"goal", "obstacles"} <= draws.state.arrays.keys():
            raise ConfigError("BehindObstacle needs an environment with a goal and an obstacle")
        obstacle = draws.current("obstacles")[:, 0]
        center = obstacle[[terrain.X, terrain.Y]]
        away = nearest_image((center - draws.current("goal")[:2, 0]).T, draws.state.period).T
        bearing = np.arctan2(away[1], away[0])
        turn = bearing - np.arctan2(obstacle[terrain.SIN], obstacle[terrain.COS])
        length, width, rounding = obstacle[terrain.HALF_LENGTH :]
        thickness = length * abs(np.cos(turn)) + width * abs(np.sin(turn)) + rounding
        breadth = length * abs(np.sin(turn)) + width * abs(np.cos(turn)) + rounding

        back = thickness + self.gap + self.depth * draws.uniform(count)
        side = breadth * (2 * draws.uniform(count) - 1)
        cos, sin = np.cos(bearing), np.sin(bearing)
        behind = center[:, None] + np.array([cos * back - sin * side, sin * back + cos * side])
        if draws.state.period and (extent := self.extent()):  # or the box would cut it off
            middle = np.mean(extent, axis=0)
            behind = (middle + nearest_image(behind.T - middle, draws.state.period)).T
        hidden = draws.current("key") < self.share * 2.0**64  # the same on every redraw
        return np.where(hidden, behind, self.otherwise.sample(count, draws))

    def extent(self) -> list[Any]:
        return self.otherwise.extent()
