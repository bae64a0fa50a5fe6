"""The part of the plane that a field covers, and what the field is there."""

from functools import lru_cache
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from swarmsim.engine import Array, Period, Space, Static, Vec, squared
from swarmsim.engine.space import nearest_image
from swarmsim.geometry.convex import RoundedBox, from_core
from swarmsim.geometry.grids import Grid, cell_of, grid_over
from swarmsim.geometry.lines import winding
from swarmsim.geometry.rasters import Raster
from swarmsim.geometry.shapes import Shape

# The cells along each side of an `Outline`'s grid, and what one may be if it is not outside.
_SIDE = 256
_INSIDE, _NEAR_EDGE = 1, 2


class Patch(NamedTuple):
    """A built-in field as plain data, for routes and pictures."""

    kind: Literal["slow", "flow", "potential"]
    region: Shape | None  # None for everywhere
    value: tuple[float, ...]  # a factor, a velocity or a force, unless there is a `raster` of that
    raster: Raster | None

    @classmethod
    def of(cls, kind: Any, region: Any, value: Any, raster: Any) -> Self:
        """From the lists that JSON has made of one."""
        if raster:
            low, high, shape, packed = raster
            raster = Raster(tuple(low), tuple(high), tuple(shape), packed)
        return cls(kind, region and Shape.of(*region), tuple(value), raster)

    @property
    def region_middle(self) -> list[float]:
        return np.mean(self.region.extent, axis=0).tolist() if self.region else [0.0, 0.0]

    @property
    def grid_middle(self) -> list[float]:
        grid = self.raster
        return np.mean([grid.low, grid.high], axis=0).tolist() if grid else [0.0, 0.0]

    def at(self, points: Array, period: Period = None) -> Array:
        """`[..., component]`, for points `[..., axis]`. Outside its region it changes nothing."""
        import shapely

        def nearest_to(middle: list[float]) -> Array:
            return middle + nearest_image(points - middle, period) if period else points

        grid = self.raster
        values = grid.at(nearest_to(self.grid_middle)) if grid else np.array(self.value)
        inside = np.ones(points.shape[:-1], bool)
        if self.region:
            x, y = np.moveaxis(nearest_to(self.region_middle), -1, 0)
            inside = shapely.contains_xy(self.region.to_shapely(), x, y)
        return np.where(inside[..., None], values, 1.0 if self.kind == "slow" else 0.0)


class Sides(NamedTuple):
    """A polygon with so few that a loop over them unrolls."""

    ends: Array  # [side, end, axis]
    number: Static


class Outline(NamedTuple):
    """Any other polygon. A point near its edge is tested against the sides in its row of cells."""

    grid: Grid
    cells: Array  # [cell]: whether each is wholly outside or inside, or near the edge
    ends: Array  # [side, end, axis]: the sides that reach into each row, one row after another
    first: Array  # [row]: the place of its first side, and at last their number


@lru_cache(maxsize=16)
def outline_of(polygon: Shape) -> Outline:
    import shapely
    from scipy.ndimage import binary_dilation

    area, ends = polygon.to_shapely(), polygon.segments
    low, high = np.reshape(area.bounds, (2, 2))
    size = (high - low) / (_SIDE - 6)  # of a cell, so that three lie beyond each bound
    low -= 3 * size
    x, y = (low + size * (np.arange(_SIDE)[:, None] + 0.5)).T
    inside = shapely.contains_xy(area, x, y[:, None])
    # In cells. A point of the edge is in the same cell as one of these points, or in the next.
    edge = shapely.transform(area.boundary, lambda points: (points - low) / size)
    columns, rows = shapely.get_coordinates(shapely.segmentize(edge, 1)).astype(int).T
    crossed = np.zeros_like(inside)
    crossed[rows, columns] = True
    cells = np.where(binary_dilation(crossed, np.ones((3, 3))), _NEAR_EDGE, inside)
    grid = grid_over((tuple(low), tuple(low + _SIDE * size)), _SIDE)
    bottom, top = np.sort(ends[..., 1]).T
    by_row = [ends[(bottom <= middle + size[1]) & (top >= middle - size[1])] for middle in y]
    first = np.cumsum([0, *map(len, by_row)])
    return Outline(grid, cells.astype(np.int8).ravel(), np.concatenate(by_row), first)


def is_in_box(box: RoundedBox | None, point: Vec, space: Space) -> bool:
    if box is None:
        return True
    return squared(from_core(box, point, space)) <= box.rounding * box.rounding


def is_in_sides(sides: Sides | None, point: Vec) -> bool:
    if sides is None:
        return True
    return _is_wound_round(sides.ends, 0, sides.number, point)


def _is_wound_round(ends: Array, first: int, end: int, point: Vec) -> bool:
    turns = 0
    for n in range(first, end):
        turns += winding(
            point, Vec(ends[n, 0, 0], ends[n, 0, 1]), Vec(ends[n, 1, 0], ends[n, 1, 1])
        )
    return turns > 0


def is_in_outline(outline: Outline | None, point: Vec) -> bool:
    if outline is None:
        return True
    cell = cell_of(outline.grid, point)
    if outline.cells[cell] != _NEAR_EDGE:
        return outline.cells[cell] == _INSIDE
    row = cell // outline.grid.side
    return _is_wound_round(outline.ends, outline.first[row], outline.first[row + 1], point)
