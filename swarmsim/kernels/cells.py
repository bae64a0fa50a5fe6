"""Cell lists for large populations.

The plane is cut into cells that wrap round a table of fixed size. Memory therefore does not
depend on how far agents spread, and a far outlier only shares a cell with strangers.
"""

import math
from typing import NamedTuple

import numpy as np

from swarmsim.kernels.basics import Pair, Period, span, unsigned
from swarmsim.kernels.compiler import Array, Kernel, inline, zeros

# Cells are a little wider than asked, so that rounding never hides a neighbour.
MARGIN = 1 + 1e-6
_SAMPLES = 33


class Cells(NamedTuple):
    """One population of each world, sorted by cell. Here the world is the first axis."""

    columns: int
    rows: int
    size: Array  # [world, axis]: a cell's width and height
    start: Array  # [world, cell]: the cell's first slot
    agent: Array  # [world, slot]
    x: Array  # [world, slot, axis]
    cell: Array  # [world, agent]


def make_cells(agents: int, worlds: int, side: int, width: float, period: Period) -> Cells:
    """A table of at most `side` × `side` cells, each at least `width` wide."""
    columns = rows = side
    size = zeros(worlds, 2)
    size[:] = width * MARGIN
    if period is not None:  # the table must wrap where the box does
        columns, rows = (int(min(side, max(1, edge // (width * MARGIN)))) for edge in period)
        size[:] = period[0] / columns, period[1] / rows
    start = zeros(worlds, columns * rows + 2, dtype=np.uint32)
    agent, cell = zeros(worlds, agents, dtype=np.uint32), zeros(worlds, agents, dtype=np.uint32)
    return Cells(columns, rows, size, start, agent, zeros(worlds, agents, 2), cell)


@inline
def turns_per_length(cells: Cells, w: int) -> Pair:
    """How often the table repeats in a unit of length, on each axis."""
    return 1 / (cells.size[w, 0] * cells.columns), 1 / (cells.size[w, 1] * cells.rows)


@inline
def _wrap(turns: float, count: int) -> int:
    index = (turns - np.floor(turns)) * count
    return int(index if index < count - 1 else count - 1.0)  # NaN ends in the last cell too


@inline
def locate(cells: Cells, turns: Pair, x: float, y: float) -> tuple[int, int]:
    return _wrap(x * turns[0], cells.columns), _wrap(y * turns[1], cells.rows)


@inline
def around(index: int, count: int) -> int:
    """A column or row that is less than one table away, wrapped into the table."""
    return index + count if index < 0 else index - count if index >= count else index


@inline
def _run(cells: Cells, start: Array, column: int, row: int, width: int) -> tuple[int, int]:
    cell = around(row, cells.rows) * cells.columns + column
    return np.int64(start[unsigned(cell)]), np.int64(start[unsigned(cell + width)])  # type: ignore[return-value]


@inline
def three_runs(cells: Cells, start: Array, column: int, row: int, width: int) -> tuple[int, ...]:
    """The slots of `width` cells in a row and in the rows beside it: their count, and a map."""
    a, a_end = _run(cells, start, column, row - 1, width)
    b, b_end = _run(cells, start, column, row, width)
    c, c_end = _run(cells, start, column, row + 1, width)
    second, third = a_end - a, a_end - a + b_end - b
    return third + c_end - c, a, second, b - a_end, third, c - b_end


@inline
def slot_in(runs: tuple[int, ...], n: int) -> int:
    _, first, second, gap_before_second, third, gap_before_third = runs
    # Shifting a negative difference gives a mask of ones, with no branch.
    gaps = (gap_before_second & (second - 1 - n) >> 63) + (gap_before_third & (third - 1 - n) >> 63)
    return unsigned(first + n + gaps)


@Kernel
def fit_cells(x: Array, cells: Cells, lo: int, hi: int) -> None:
    """Size the cells so that the table covers the bulk of the agents, outliers aside."""
    samples = min(_SAMPLES, x.shape[1])
    stride = x.shape[1] // samples
    for w in span(lo, hi):
        extent = scale = 0.0
        for axis in range(2):
            low, high = -math.inf, math.inf
            for a in range(samples):
                value, below, above = x[axis, a * stride, w], 0, 0
                for b in range(samples):
                    below += x[axis, b * stride, w] < value
                    above += x[axis, b * stride, w] > value
                low = max(low, value) if below <= samples // 8 else low
                high = min(high, value) if above <= samples // 8 else high
            extent = max(extent, 1.5 * (high - low))
            scale = max(scale, abs(low), abs(high))
        # Cells that are lost in the rounding of the coordinates would hide neighbours.
        extent = max(extent, 1e-6 * scale)
        cells.size[w, 0] = cells.size[w, 1] = (
            extent / cells.columns if 0 < extent < math.inf else 1.0
        )


@Kernel
def sort_into_cells(x: Array, cells: Cells, lo: int, hi: int) -> None:
    """A stable counting sort."""
    for w in span(lo, hi):
        start, cell, agent = cells.start[w], cells.cell[w], cells.agent[w]
        turns = turns_per_length(cells, w)
        for c in range(len(start)):
            start[c] = 0
        for i in range(len(cell)):
            column, row = locate(cells, turns, x[0, i, w], x[1, i, w])
            cell[i] = row * cells.columns + column
        # Counting two places on lets each cell's cursor end on the start of the next cell.
        for i in range(len(cell)):
            start[unsigned(cell[i] + 2)] += 1
        total = np.uint32(0)
        for c in range(len(start)):
            total = np.uint32(total + start[c])
            start[c] = total
        for i in range(len(cell)):
            cursor = unsigned(cell[i] + 1)
            agent[start[cursor]] = i
            start[cursor] += 1
        for slot in range(len(agent)):
            cells.x[w, slot, 0], cells.x[w, slot, 1] = x[0, agent[slot], w], x[1, agent[slot], w]
