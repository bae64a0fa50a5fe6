"""Cell lists, for pairs of large groups that act within a cutoff.

The plane is cut into cells that wrap round a table of fixed size. Memory therefore does not
depend on how far agents spread, and a far outlier only shares a cell with strangers.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy import int64, uint64

from swarmsim.engine.fields import Array, Vectors
from swarmsim.engine.kernel import Call, Sort, bind, over
from swarmsim.engine.scalars import floor
from swarmsim.engine.space import Period, Space
from swarmsim.engine.vectors import Vec

# Cells are a little wider than asked, so that rounding never hides a neighbour.
_MARGIN = 1 + 1e-6


class Cells(NamedTuple):
    """One group of each world, sorted by cell. Here the world is the first axis."""

    columns: int
    rows: int
    frequency: Vec  # how often the table repeats in a unit of length
    start: Array  # [world, cell]: the cell's first slot
    who: Array  # [world, slot]
    xy: Array  # [world, slot, axis]
    cell: Array  # [world, agent]
    # To find it again from `xy` would lengthen the wait after each mispredicted loop exit.
    place: Array  # [world, slot, (column, row)]


class Runs(NamedTuple):
    """Three runs of slots, to be gone through as one."""

    total: int
    first: int
    # For the second run and the third: its place among all, and the slots skipped before it.
    second: int
    first_gap: int
    third: int
    second_gap: int


def make_cells(agents: int, worlds: int, side: int, width: float, period: Period) -> Cells:
    """A table of at most `side` × `side` cells, each at least `width` wide."""
    columns = rows = side
    size = side * width * _MARGIN, side * width * _MARGIN
    if period is not None:  # the table must wrap where the box does
        columns, rows = (int(min(side, max(1, edge // (width * _MARGIN)))) for edge in period)
        size = period
    start = np.zeros((worlds, columns * rows + 2), dtype=np.uint32)
    who = np.zeros((worlds, agents), dtype=np.uint32)
    cell = np.zeros((worlds, agents), dtype=np.uint32)
    frequency = Vec(1 / size[0], 1 / size[1])
    xy, place = np.zeros((worlds, agents, 2)), np.zeros((worlds, agents, 2), dtype=np.int32)
    return Cells(columns, rows, frequency, start, who, xy, cell, place)


def cell_lists(
    items: Vectors, others: Vectors, width: float, space: Space
) -> tuple[list[Call], Cells, Cells]:
    """Calls that sort two groups into like tables, and those. None if the box is too small."""
    (_, count, worlds), candidates = items.array.shape, others.array.shape[1]
    table = max(3, math.ceil(math.sqrt(2 * candidates))), width, space.period
    theirs = mine = make_cells(candidates, worlds, *table)
    if min(theirs.columns, theirs.rows) < 3:  # the nine cells round an agent would repeat
        return [], mine, theirs
    calls = [_sorting(others, theirs)]
    if items.array is not others.array:
        mine = make_cells(count, worlds, *table)
        calls.append(_sorting(items, mine))
    return calls, mine, theirs


def _sorting(points: Vectors, cells: Cells) -> Call:
    scope = {"points": points, "cells": cells, "agents": cells.who.shape[1]}
    in_parallel = (
        bind(_find_cell, **scope),
        Sort(cells.cell, cells.who, cells.start),
        bind(_fill_slot, **scope),
    )
    return replace(bind(sort_into_cells, **scope), on_cuda=in_parallel)


def _wrap(turns: float, count: int) -> int:
    index = (turns - floor(turns)) * count
    return int(index if index < count - 1 else count - 1.0)  # NaN ends in the last cell too


def _locate(cells: Cells, point: Vec) -> tuple[int, int]:
    column = _wrap(point.x * cells.frequency.x, cells.columns)
    return column, _wrap(point.y * cells.frequency.y, cells.rows)


def _around(index: int, count: int) -> int:
    """A column or row that is less than one table away, wrapped into the table."""
    return index + count if index < 0 else index - count if index >= count else index


def _run(cells: Cells, column: int, row: int, width: int, w: int) -> tuple[int64, int64]:
    cell = _around(row, cells.rows) * cells.columns + column
    return int64(cells.start[w, uint64(cell)]), int64(cells.start[w, uint64(cell + width)])


def pieces_round(cells: Cells, slot: int, w: int) -> int:
    """Three cells of a row are one run of slots, unless the table wraps between them."""
    return 1 if 0 < cells.place[w, slot, 0] < cells.columns - 1 else 3


def runs_round(mine: Cells, cells: Cells, slot: int, piece: int, w: int) -> Runs:
    """The slots of `cells` in one piece of the nine cells round a slot of `mine`."""
    column = _around(mine.place[w, slot, 0] - 1 + piece, cells.columns)
    row, width = mine.place[w, slot, 1], 3 if pieces_round(mine, slot, w) == 1 else 1
    a, a_end = _run(cells, column, row - 1, width, w)
    b, b_end = _run(cells, column, row, width, w)
    c, c_end = _run(cells, column, row + 1, width, w)
    second, third = a_end - a, a_end - a + b_end - b
    return Runs(third + c_end - c, a, second, b - a_end, third, c - b_end)  # type: ignore[arg-type]


def point_in(xy: Array, slot: int | uint64, w: int) -> Vec:
    """Of `[world, slot, axis]`."""
    return Vec(xy[w, slot, 0], xy[w, slot, 1])


def slot_in(runs: Runs, n: int) -> uint64:
    # Shifting a negative difference gives a mask of ones, with no branch.
    skipped = runs.first_gap & (runs.second - 1 - n) >> 63
    skipped += runs.second_gap & (runs.third - 1 - n) >> 63
    return uint64(runs.first + n + skipped)


@over("agents", parallel=True, by_world=True)
def _find_cell(points: Vectors, cells: Cells, i: int, w: int) -> None:
    column, row = _locate(cells, points[i, w])
    cells.cell[w, i] = row * cells.columns + column


@over("agents", parallel=True, by_world=True)
def _fill_slot(points: Vectors, cells: Cells, slot: int, w: int) -> None:
    cells.xy[w, slot, 0], cells.xy[w, slot, 1] = point = points[cells.who[w, slot], w]
    cells.place[w, slot, 0], cells.place[w, slot, 1] = _locate(cells, point)


@over("worlds", by_world=True)
def sort_into_cells(points: Vectors, cells: Cells, w: int) -> None:
    """A stable counting sort."""
    start, cell, who = cells.start[w], cells.cell[w], cells.who[w]
    for c in range(len(start)):
        start[c] = 0
    for i in range(len(cell)):
        _find_cell(points, cells, i, w)
    # Counting two places on lets each cell's cursor end on the start of the next cell.
    for i in range(len(cell)):
        start[uint64(cell[i] + 2)] += 1
    total = np.uint32(0)
    for c in range(len(start)):
        total = np.uint32(total + start[c])
        start[c] = total
    for i in range(len(cell)):
        cursor = uint64(cell[i] + 1)
        who[start[cursor]] = i
        start[cursor] += 1
    for slot in range(len(who)):
        _fill_slot(points, cells, slot, w)
