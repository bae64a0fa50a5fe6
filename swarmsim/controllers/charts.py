"""A herder's own map of a maze, with some marks for each cell, and ways across it."""

from typing import Self

from swarmsim.engine import Array, Record, Row, Vec, zeros
from swarmsim.geometry.mazes import Mazes

# A cell's sides are 0 to 3, anticlockwise from +x. Those bits of its marks say that they are open.
SIDES = 4
VISITED, TARGET, GOAL = 16, 32, 64
# In place of a side: there is no way, and no need of one.
NO_WAY, ARRIVED = -1, -2


class Cells(Record):
    """The grid, which all levels share. Cells are numbered row by row."""

    count: int
    columns: int
    rows: int
    low: Vec
    size: Vec
    thickness: float  # of a wall
    # For a search, as `[cell, world]`: the cells in order, and the side by which each way sets out.
    queue: Array
    first_side: Array

    @classmethod
    def of(cls, mazes: Mazes, worlds: int) -> Self:
        count = mazes.columns * mazes.rows
        return cls(
            count=count,
            columns=mazes.columns,
            rows=mazes.rows,
            low=Vec(*mazes.box[0]),
            size=Vec(*mazes.cell.tolist()),
            thickness=2 * mazes.radius,
            queue=zeros(count, worlds, dtype=int),
            first_side=zeros(count, worlds, dtype=int),
        )


def cell_at(cells: Cells, point: Vec) -> int:
    x, y = point - cells.low
    column = min(max(int(x / cells.size.x), 0), cells.columns - 1)
    return min(max(int(y / cells.size.y), 0), cells.rows - 1) * cells.columns + column


def centre_of(cells: Cells, cell: int) -> Vec:
    column, row = cell % cells.columns, cell // cells.columns
    return cells.low + Vec((column + 0.5) * cells.size.x, (row + 0.5) * cells.size.y)


def across(cells: Cells, side: int) -> Vec:
    """From a cell's centre to that of its neighbour on one side."""
    sign = 1.0 if side < 2 else -1.0
    return Vec(0.0, sign * cells.size.y) if side % 2 else Vec(sign * cells.size.x, 0.0)


def beside(cells: Cells, cell: int, side: int) -> int:
    """The neighbour on one side, if the grid has one."""
    return cell + (1 if side < 2 else -1) * (cells.columns if side % 2 else 1)


def is_open(marks: Row, cell: int, side: int, w: int) -> bool:
    return marks[cell, w] >> side & 1 == 1


def side_towards(cells: Cells, marks: Row, start: int, mask: int, wanted: int, w: int) -> int:
    """The side by which the shortest known way leads to a cell whose marks under a mask are as
    `wanted`. This is a breadth-first search."""
    for cell in range(cells.count):
        cells.first_side[cell, w] = NO_WAY
    cells.queue[0, w], cells.first_side[start, w] = start, ARRIVED
    place, end = 0, 1
    while place < end:
        cell = cells.queue[place, w]
        if marks[cell, w] & mask == wanted:
            return cells.first_side[cell, w]
        for side in range(SIDES):
            onward = beside(cells, cell, side)
            if is_open(marks, cell, side, w) and cells.first_side[onward, w] == NO_WAY:
                cells.first_side[onward, w] = cells.first_side[cell, w] if place else side
                cells.queue[end, w] = onward
                end += 1
        place += 1
    return NO_WAY
