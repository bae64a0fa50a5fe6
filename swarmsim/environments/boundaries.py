"""The edges of a world."""

from typing import Any

import numpy as np

from swarmsim.config.component import Component
from swarmsim.config.fields import Point
from swarmsim.errors import ConfigError
from swarmsim.kernels.basics import Period
from swarmsim.kernels.compiler import Array


class Boundary(Component):
    """A box between the corners `low` and `high`."""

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

    def excludes(self, x: Array, extent: list[Any]) -> Array:
        """Which of these starts are to be drawn again. They were drawn within that `extent`."""
        return _outside(x, self.low, self.high)

    def admit(self, x: Array, worlds: Array) -> None:
        """Bring the starts that were not excluded into the box."""


def _outside(x: Array, low: Any, high: Any) -> Array:
    return (x[0] < low[0]) | (x[0] > high[0]) | (x[1] < low[1]) | (x[1] > high[1])


class Walls(Boundary):
    """A box from `low` to `high` whose walls reflect agents."""


class Periodic(Boundary):
    """A box from `low` to `high` whose opposite edges join. Distances are to the nearest image."""

    @property
    def period(self) -> Period:
        return self.high[0] - self.low[0], self.high[1] - self.low[1]

    def excludes(self, x: Array, extent: list[Any]) -> Array:
        """A start wraps round the edges. It is cut only where it would overlap itself."""
        if not extent:
            return np.zeros(x.shape[1:], bool)
        middle = (np.min(extent, axis=0) + np.max(extent, axis=0)) / 2
        half = np.subtract(self.high, self.low) / 2
        return _outside(x, middle - half, middle + half)

    def admit(self, x: Array, worlds: Array) -> None:
        for axis, (low, high) in enumerate(zip(self.low, self.high, strict=True)):
            x[axis][:, worlds] -= (high - low) * np.floor((x[axis][:, worlds] - low) / (high - low))
