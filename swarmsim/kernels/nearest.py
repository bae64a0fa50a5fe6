"""Exact nearest-neighbour queries. Of two points equally far, the lower index wins."""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem

from swarmsim.kernels.basics import Period, offset, shortest, span, unsigned
from swarmsim.kernels.cells import (
    MARGIN,
    Cells,
    around,
    fit_cells,
    locate,
    make_cells,
    sort_into_cells,
    turns_per_length,
)
from swarmsim.kernels.compiler import Array, Call, Kernel, inline, zeros

# Replaced at compile time, so that the inner loops unroll and the one over worlds vectorises:
# tuples with an entry for each rank, and how many points are compared between two stores.
RANKS, DISTANCES, GROUP = (0,), (0.0,), 1


class Nearest:
    """The `k` nearest `points` within `reach` of each query, once `calls` have run.

    `index` and `squared` are indexed by rank, query and world. A missing neighbour is -1.
    """

    def __init__(
        self,
        queries: Array,
        points: Array,
        k: int,
        period: Period = None,
        reach: float = math.inf,
        use_cells: bool | None = None,
    ) -> None:
        (_, count, worlds), candidates = queries.shape, points.shape[1]
        self.index = zeros(k, count, worlds, dtype=np.int64)
        self.squared = zeros(k, count, worlds)
        limit = math.nextafter(reach * reach, math.inf)
        shared = queries is points, period, limit, self.index, self.squared
        if use_cells is None:  # both methods agree to the bit, so the batch may have a say
            use_cells = count * candidates > (150 if worlds >= 8 else 25) * (count + candidates)
        self.calls: list[Call] = []
        if k and use_cells:
            cells = make_cells(candidates, worlds, math.isqrt(candidates) + 1, 1e-9, period)
            if period is None:
                self.calls.append(fit_cells.bind(points, cells))
            self.calls.append(sort_into_cells.bind(points, cells))
            self.calls.append(_search_rings.bind(queries, cells, *shared, grain=count))
        elif k:
            group = next(size for size in (5, 4, 2, 1) if candidates % size == 0)
            search = _search_all.using(RANKS=(0,) * k, DISTANCES=(0.0,) * k, GROUP=group)
            self.calls.append(search.bind(queries, points, *shared))


@Kernel
def _search_all(
    queries: Array,
    points: Array,
    skip_self: bool,
    period: Period,
    limit: float,
    index: Array,
    squared: Array,
    lo: int,
    hi: int,
) -> None:
    for i in range(queries.shape[1]):
        for rank in range(len(RANKS)):
            for w in span(lo, hi):
                index[rank, i, w], squared[rank, i, w] = -1, limit
        for group in range(points.shape[1] // GROUP):
            for w in span(lo, hi):
                holders, held = RANKS, DISTANCES
                for rank in range(len(RANKS)):
                    holders = tuple_setitem(holders, rank, index[rank, i, w])
                    held = tuple_setitem(held, rank, squared[rank, i, w])
                for member in range(GROUP):
                    j = group * GROUP + member
                    dx, dy = offset(queries, i, points, unsigned(j), w, period)
                    distance = math.inf if skip_self and i == j else dx * dx + dy * dy
                    holders, held = _ranked(holders, held, j, distance)
                for rank in range(len(RANKS)):
                    index[rank, i, w], squared[rank, i, w] = holders[rank], held[rank]


@inline
def _ranked(holders: Any, held: Any, candidate: int, distance: float) -> tuple[Any, Any]:
    """A branch-free insertion into tuples, which stay in registers."""
    placed = False
    for rank in range(len(held)):
        holder, other = holders[rank], held[rank]
        placed |= distance < other
        holders = tuple_setitem(holders, rank, candidate if placed else holder)
        held = tuple_setitem(held, rank, distance if placed else other)
        candidate, distance = (holder, other) if placed else (candidate, distance)
    return holders, held


@inline
def _insert(index: Array, squared: Array, i: int, w: int, candidate: int, distance: float) -> None:
    rank = unsigned(index.shape[0] - 1)
    if distance > squared[rank, i, w]:
        return
    for rank in range(index.shape[0]):
        holder, held = index[rank, i, w], squared[rank, i, w]
        if distance < held or (distance == held and candidate < holder):
            index[rank, i, w], squared[rank, i, w] = candidate, distance
            candidate, distance = holder, held


@Kernel
def _search_rings(
    queries: Array,
    cells: Cells,
    skip_self: bool,
    period: Period,
    limit: float,
    index: Array,
    squared: Array,
    lo: int,
    hi: int,
) -> None:
    """Search ever larger squares of cells. The range counts the queries of all worlds."""
    count, columns, rows = queries.shape[1], cells.columns, cells.rows
    for item in range(lo, hi):
        w, i = unsigned(item // count), unsigned(item % count)
        x, y = queries[0, i, w], queries[1, i, w]
        column, row = locate(cells, turns_per_length(cells, w), x, y)
        width = min(cells.size[w, 0], cells.size[w, 1]) / MARGIN
        ring = 1
        while True:
            for rank in range(index.shape[0]):
                index[rank, i, w], squared[rank, i, w] = -1, limit
            whole = 2 * ring + 1 >= min(columns, rows)
            left, across = (0, columns) if whole else (around(column - ring, columns), 2 * ring + 1)
            top, down = (0, rows) if whole else (row - ring, 2 * ring + 1)
            unwrapped = min(across, columns - left)
            for near_row in range(top, top + down):
                base = around(near_row, rows) * columns
                for cell, run in ((base + left, unwrapped), (base, across - unwrapped)):
                    for slot in span(cells.start[w, cell], cells.start[w, cell + run]):
                        j = int(cells.agent[w, slot])
                        dx, dy = shortest(x - cells.x[w, slot, 0], y - cells.x[w, slot, 1], period)
                        if not (skip_self and j == np.int64(i)):
                            _insert(index, squared, i, w, j, dx * dx + dy * dy)
            farthest = math.sqrt(squared[-1, i, w])
            if whole or farthest <= ring * width:
                break
            ring = int(min(farthest / width + 1, 3 * ring))
