"""The goal, the obstacles, the fences and the space, as kernels see them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from swarmsim.engine import Array, Row, Space, Vec, Vectors

OBSTACLE_ROWS = 7


class Obstacles(NamedTuple):
    """Each is a rounded rectangle. A circle is one whose straight edges have no length."""

    count: int  # type: ignore[assignment]
    centre: Vectors
    axis: Vectors  # a unit vector along its first side
    half: Vectors  # half the length of the straight edges, along the axis and across it
    rounding: Row
    opaque: Array  # [obstacle]

    @classmethod
    def of(cls, array: Array, opaque: Sequence[bool] = ()) -> Self:
        count = array.shape[1]
        rows = Vectors(array), Vectors(array, 2), Vectors(array, 4), Row(array, 6)
        return cls(count, *rows, opaque=np.array(opaque or [False] * count))

    @property
    def array(self) -> Array:
        return self.centre.array


class Grid(NamedTuple):
    """`side` × `side` cells, numbered row by row."""

    low: Vec
    scale: Vec  # cells in a unit of length
    side: int


class Fences(NamedTuple):
    """Line segments with round ends, in a bounding-box tree for each of several layouts.

    Nodes are in depth-first order, and each leaf holds one segment.
    """

    root: Array  # [layout]: its first node, which is also the end of the layout before
    after: Array  # [node]: the next one that is not among its descendants
    box: Array  # [node, (centre, half sizes)]
    ends: Array  # [node, (start, end, radius)]
    opaque: Array  # [node]
    solid: Array  # [node]: whether the segment has the inside of a shape to its left
    grid: Grid
    free: Array  # [layout, cell]: nothing is nearer than this to any point of the cell


class Ground(NamedTuple):
    space: Space = Space()
    obstacles: Obstacles | None = None
    goal: Vectors | None = None  # its position
    fences: Fences | None = None
    layout: Array | None = None  # [world]: which of the fences' layouts it has


def layout_of(layout: Array | None, w: int) -> int:
    if layout is None:
        return 0
    return layout[w]
