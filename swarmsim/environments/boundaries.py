"""The edges of a world."""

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
        if np.greater_equal(self.low, self.high).any():
            raise ConfigError(f"must be below high {self.high} on both axes", ("low",))

    @property
    def period(self) -> Period:
        return None

    def excludes(self, x: Array) -> Array:
        (left, bottom), (right, top) = self.low, self.high
        return (x[0] < left) | (x[0] > right) | (x[1] < bottom) | (x[1] > top)


class Walls(Boundary):
    """A box from `low` to `high` whose walls reflect agents."""


class Periodic(Boundary):
    """A box from `low` to `high` whose opposite edges join. Distances are to the nearest image."""

    @property
    def period(self) -> Period:
        return self.high[0] - self.low[0], self.high[1] - self.low[1]
