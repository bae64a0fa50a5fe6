"""Exact nearest-neighbour queries. Of two points equally far, the lower index wins."""

import math

import numpy as np

from swarmsim.kernels.basics import BLOCK, Period, hold, shortest, span, square, unsigned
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
from swarmsim.kernels.compiler import Array, Call, GroupKernel, Kernel, inline, zeros
from swarmsim.kernels.groups import Values, Worlds, scratch
from swarmsim.kernels.lanes import where

# Replaced at compile time, so that the ranks stay in registers.
RANKS, SKIP_SELF = 1, False


class Nearest:
    """The `k` nearest `points` within `reach` of each query, once `calls` have run.

    `index` and `distance` are indexed by rank, query and world. A missing neighbour is -1.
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
        self.distance = zeros(k, count, worlds)
        limit = math.nextafter(reach * reach, math.inf)
        skip_self, shared = queries is points, (period, limit, self.index, self.distance)
        if use_cells is None:  # both methods agree to the bit, so the batch may have a say
            use_cells = count * candidates > (150 if worlds >= 8 else 25) * (count + candidates)
        self.calls: list[Call] = []
        if k and use_cells:
            cells = make_cells(candidates, worlds, math.isqrt(candidates) + 1, 1e-300, period)
            if period is None:
                self.calls.append(fit_cells.bind(points, cells))
            self.calls.append(sort_into_cells.bind(points, cells))
            self.calls.append(_search_rings.bind(queries, cells, skip_self, *shared, grain=count))
        elif k:
            search = _search_all.using(RANKS=k, SKIP_SELF=skip_self)
            self.calls.append(search.bind(queries, points, *shared))


@GroupKernel
def _search_all(
    queries: Array,
    points: Array,
    period: Period,
    limit: float,
    index: Array,
    distance: Array,
    w: Worlds,
) -> None:
    """Until the last block of points, `distance` holds squares."""
    holders, held = scratch(index[0, 0, w], RANKS), scratch(distance[0, 0, w], RANKS)
    xs, ys = scratch(points[0, 0, w], BLOCK), scratch(points[1, 0, w], BLOCK)
    for first in range(0, points.shape[1], BLOCK):
        count = hold(points, first, w, xs, ys)
        last = first + count == points.shape[1]
        for i in range(queries.shape[1]):
            for rank in range(RANKS):
                holders[rank] = index[rank, i, w] if first else -1
                held[rank] = distance[rank, i, w] if first else limit
            x, y = queries[0, i, w], queries[1, i, w]
            for n in range(count):
                if not (SKIP_SELF and first + n == i):
                    dx, dy = shortest(x - xs[n], y - ys[n], period)
                    insert_ranked(holders, held, RANKS, first + n, square(dx, dy))
            for rank in range(RANKS):
                index[rank, i, w] = holders[rank]
                distance[rank, i, w] = math.sqrt(held[rank]) if last else held[rank]


@inline
def insert_ranked(holders: Values, held: Values, ranks: int, candidate: int, key: Values) -> None:
    """Insert a candidate among those with the least keys, from the last rank up and unbranched."""
    for rank in range(ranks - 1, 0, -1):
        above = key < held[rank - 1]
        stays = where(key < held[rank], candidate, holders[rank])
        holders[rank] = where(above, holders[rank - 1], stays)
        held[rank] = where(above, held[rank - 1], min(held[rank], key))
    holders[0] = where(key < held[0], candidate, holders[0])
    held[0] = min(held[0], key)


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
    distance: Array,
    lo: int,
    hi: int,
) -> None:
    """Search ever larger squares of cells. The range counts the queries of all worlds."""
    count, columns, rows = queries.shape[1], cells.columns, cells.rows
    squared = distance  # until a query is answered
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
                            _insert(index, squared, i, w, j, square(dx, dy))
            farthest = math.sqrt(squared[-1, i, w])
            if whole or farthest <= ring * width:
                break
            ring = int(min(farthest / width + 1, 3 * ring))
        for rank in range(index.shape[0]):
            distance[rank, i, w] = math.sqrt(squared[rank, i, w])
