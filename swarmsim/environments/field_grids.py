"""The grids of fields: as a config holds them, and as users' NPZ and CSV files do."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator, WithJsonSchema

from swarmsim.config.component import Settings
from swarmsim.config.documents import Document
from swarmsim.config.fields import Count, Point
from swarmsim.config.tables import npz_arrays, read_columns
from swarmsim.engine import Array
from swarmsim.errors import ConfigError, unknown
from swarmsim.geometry.rasters import Raster
from swarmsim.support.files import reading

# In all the grids of a task. With more, its stored config would be too large to read back.
MAX_GRID_VALUES = 512 * 512
# A coordinate may be off an even grid by this fraction of the spacing, as when it is rounded.
_UNEVEN = 0.05

Values = Annotated[Any, PlainValidator(lambda x: x), WithJsonSchema({"type": ["array", "string"]})]


class FieldGrid(Settings):
    """A field's values at evenly spaced points. They are kept as float32.

    Args:
        low: The point with the least x and y.
        high: The opposite corner.
        values: A row for each y from the least up, with a number or a vector for each x. A stored
            config has them as base64.
        shape: For values in base64, the numbers of rows, columns and components.
    """

    low: Point
    high: Point
    values: Values
    shape: tuple[Count, Count, Count] | None = None

    def check(self) -> None:
        if np.greater_equal(self.low, self.high).any():
            raise ConfigError(f"must be below high {self.high} on both axes", ("low",))
        if (self.shape is None) == isinstance(self.values, str):
            raise ConfigError("goes with values in base64, and only with those", ("shape",))
        try:
            packed = self.shape and Raster(self.low, self.high, self.shape, self.values)
            values = packed.values if packed else np.asarray(self.values)
        except ValueError:
            problem = "do not fit the shape" if self.shape else "the rows must be equally long"
            raise ConfigError(problem, ("values",)) from None
        if values.dtype.kind not in "iuf" or values.ndim not in (2, 3) or min(values.shape[:2]) < 2:
            raise ConfigError("expected two or more rows of two or more numbers", ("values",))
        check_size(values.size)
        self.require(values, abs(values) <= np.finfo(np.float32).max, "a finite number")
        self.raster = Raster.of(self.low, self.high, values)

    def require(self, values: Array, holds: Array, what: str) -> None:
        """Name the first of the values of which something does not hold."""
        for place in np.argwhere(~holds)[:1]:
            fractions = place[1::-1] / np.subtract(values.shape[1::-1], 1)
            x, y = self.low + fractions * np.subtract(self.high, self.low)
            raise ConfigError(f"{values[*place]:g} at x = {x:.8g}, y = {y:.8g} is not {what}")

    def _keywords(self) -> Document:
        return super()._keywords() | {"values": self.raster.packed, "shape": self.raster.shape}


def check_size(values: int) -> None:
    if values > MAX_GRID_VALUES:
        problem = f"{values:,} values are too many for a task's grids"
        raise ConfigError(f"{problem}: the limit is {MAX_GRID_VALUES:,}; crop or coarsen them")


def read_grid(path: Path, names: Sequence[str]) -> FieldGrid:
    """From a file with x, y and a component of each name."""
    if path.suffix.lower() == ".npz":
        x, y, *components = _points_in_npz(path, names)
    elif path.suffix.lower() in (".npy", ".tif", ".tiff", ".nc", ".mat", ".png"):
        raise ConfigError(f"expected an NPZ or CSV file with x, y and {' and '.join(names)}")
    else:
        x, y, *components = read_columns(path, ["x", "y", *names]).T
    check_size(len(x) * len(names))
    (xs, columns), (ys, rows) = _axis(x, "x"), _axis(y, "y")
    places, counts = np.unique(rows * len(xs) + columns, return_counts=True)
    if counts.max() > 1 or len(places) < len(xs) * len(ys):
        first_gap = np.append(places != np.arange(len(places)), True).argmax()
        row, column = divmod(places[counts.argmax()] if counts.max() > 1 else first_gap, len(xs))
        fault = "repeated" if counts.max() > 1 else "missing"
        raise ConfigError(f"the point x = {xs[column]:.8g}, y = {ys[row]:.8g} is {fault}")
    values = np.zeros((len(ys), len(xs), len(names)))
    values[rows, columns] = np.column_stack(components)
    return FieldGrid(low=(xs[0], ys[0]), high=(xs[-1], ys[-1]), values=values)


def _axis(coordinates: Array, name: str) -> tuple[Array, Array]:
    """The different coordinates in order, and the place of each among them."""
    ticks, places = np.unique(coordinates, return_inverse=True)
    if len(ticks) < 2 or not np.isfinite(ticks).all():
        raise ConfigError(f"{name} needs two different values at least, all finite")
    even, spacing = np.linspace(ticks[0], ticks[-1], len(ticks), retstep=True)
    if abs(ticks - even).max() > _UNEVEN * spacing:
        n = abs(np.diff(ticks) - np.median(np.diff(ticks))).argmax()
        raise ConfigError(f"{name} is not evenly spaced, from {ticks[n]:.8g} to {ticks[n + 1]:.8g}")
    return ticks, places


def _points_in_npz(path: Path, names: Sequence[str]) -> list[Array]:
    """A flat array each of x, y and the components. The file may have x and y as axes."""
    with reading(path), npz_arrays(path) as stored:
        keys = {key.casefold(): key for key in stored}
        for name in (name for name in ("x", "y", *names) if name not in keys):
            raise ConfigError(unknown("array", name, stored.files))
        arrays = {name: stored[keys[name]] for name in ("x", "y", *names)}
    first = arrays[names[0]]
    check_size(first.size * len(names))
    if first.ndim == 2 and arrays["x"].ndim == arrays["y"].ndim == 1:
        if first.shape != (wanted := (len(arrays["y"]), len(arrays["x"]))):
            problem = f"{names[0]} has the shape {first.shape}"
            raise ConfigError(f"{problem}, and needs {wanted}: a row for each y")
        arrays["x"], arrays["y"] = np.meshgrid(arrays["x"], arrays["y"])
    for name, array in arrays.items():
        if array.shape != first.shape or array.dtype.kind not in "iuf":
            raise ConfigError(f"{name} must be numbers, in the shape {first.shape} of {names[0]}")
    return [array.ravel() for array in arrays.values()]
