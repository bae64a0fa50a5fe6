"""Values at the points of an even grid, and bilinear interpolation between them."""

import base64
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import float32, float64, uint32, uint64

from swarmsim.engine import Array, Pair, Vec
from swarmsim.engine.scalars import bit_cast

_STORED = "<f4"


class Raster(NamedTuple):
    """As plain data, which can be hashed and stored as text. Beyond its edge, the edge's values."""

    low: Pair  # the first point
    high: Pair  # the last
    shape: tuple[int, ...]  # rows along y, columns along x, and components
    packed: str  # base64, of little-endian float32

    @classmethod
    def of(cls, low: Pair, high: Pair, values: Array) -> Self:
        values = np.atleast_3d(values).astype(_STORED)
        return cls(low, high, values.shape, base64.b64encode(values.tobytes()).decode())

    @property
    def values(self) -> Array:
        """`[row, column, component]`."""
        numbers = np.frombuffer(base64.b64decode(self.packed, validate=True), _STORED)
        return numbers.reshape(self.shape).astype(float)

    @property
    def spacing(self) -> Array:
        return np.subtract(self.high, self.low) / (self.shape[1] - 1, self.shape[0] - 1)

    def gradient(self) -> Array:
        """`[row, column, axis]`: that of its first component, by central differences."""
        dx, dy = self.spacing
        order = 2 if min(self.shape[:2]) > 2 else 1
        up, across = np.gradient(self.values[..., 0], dy, dx, edge_order=order)  # type: ignore[call-overload]
        return np.dstack([across, up])

    def at(self, points: Array) -> Array:
        """`[..., component]`, for points `[..., axis]`."""
        from scipy.ndimage import map_coordinates

        places = np.moveaxis((points - self.low) / self.spacing, -1, 0)[::-1]
        layers = np.moveaxis(self.values, -1, 0)
        return np.stack([map_coordinates(x, places, order=1, mode="nearest") for x in layers], -1)

    def table(self) -> "Table":
        return Table(Vec(*self.low), Vec(*(1 / self.spacing).tolist()), self.values)

    def pairs(self) -> "Table":
        """With its two components in one word, which halves the slow, scattered reads."""
        return self.table()._replace(values=self.values.astype(_STORED).view("<u8"))


class Table(NamedTuple):
    """A `Raster` for kernels."""

    low: Vec
    scale: Vec  # intervals in a unit of length
    values: Array  # [row, column, component]


def _interval(place: float, points: int) -> tuple[int, float]:
    """The nearest one, and the fraction of it. NaN counts as the first point."""
    place = min(place, points - 1.0) if place > 0 else 0.0
    n = min(int(place), points - 2)
    return n, place - n


def _corners(table: Table, point: Vec, component: int) -> tuple[Any, float, float]:
    """The four values round a point, from the lower left on, and its place between them."""
    values = table.values
    column, right = _interval((point.x - table.low.x) * table.scale.x, values.shape[1])
    row, up = _interval((point.y - table.low.y) * table.scale.y, values.shape[0])
    below = values[row, column, component], values[row, column + 1, component]
    above = values[row + 1, column, component], values[row + 1, column + 1, component]
    return (*below, *above), right, up


def _blend(a: Any, b: Any, c: Any, d: Any, right: float, up: float) -> Any:
    lower = a + (b - a) * right
    return lower + (c + (d - c) * right - lower) * up


def interpolated(table: Table, point: Vec, component: int) -> float:
    (a, b, c, d), right, up = _corners(table, point, component)
    return _blend(a, b, c, d, right, up)


def interpolated_pair(table: Table, point: Vec) -> Vec:
    """For a table of `Raster.pairs`."""
    (a, b, c, d), right, up = _corners(table, point, 0)
    return _blend(_pair(a), _pair(b), _pair(c), _pair(d), right, up)


def _pair(word: uint64) -> Vec:
    x, y = uint32(word & uint64(0xFFFFFFFF)), uint32(word >> uint64(32))
    return Vec(float64(bit_cast(x, float32)), float64(bit_cast(y, float32)))
