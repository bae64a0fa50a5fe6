"""Running a kernel of `(..., i, j, w)` for each neighbour j of each item i.

An item meets its neighbours in an order that depends on neither the batch nor the threads.
"""

import math
from types import FunctionType
from typing import Any

from swarmsim.engine.code import Function
from swarmsim.engine.fields import Array, Record, Vectors
from swarmsim.engine.kernel import Call, bind, over
from swarmsim.engine.primitives.cells import (
    Cells,
    cell_lists,
    pieces_round,
    point_in,
    runs_round,
    slot_in,
)
from swarmsim.engine.primitives.nearest import Nearest
from swarmsim.engine.space import Space, between
from swarmsim.engine.vectors import squared

# Measured: what cell lists cost for each item, in pairs that are simply tried.
_CELL_COST = 150


class _Near(Record):
    items: Vectors
    others: Vectors
    limit: float  # the square of the radius
    space: Space
    alike: bool  # whether the items are the others


def each_within(
    visit: Call, items: Vectors, others: Vectors, radius: float, space: Space
) -> list[Call]:
    """For those of the `others` that are less than a radius away. None is its own neighbour."""
    count, candidates = items.array.shape[1], others.array.shape[1]
    near = _Near(
        items=items, others=others, limit=radius**2, space=space, alike=items.array is others.array
    )
    if count * candidates > _CELL_COST * (count + candidates) and math.isfinite(radius):
        sorting, mine, theirs = cell_lists(items, others, radius, space)
        if sorting:
            return [
                *sorting,
                _driving(_in_cells, visit, near=near, mine=mine, theirs=theirs, slots=count),
            ]
    return [_driving(_among_all, visit, near=near, others=candidates, items=count)]


def each_nearest(visit: Call, items: Vectors, others: Vectors, k: int, space: Space) -> list[Call]:
    """For the k nearest of the `others`, from the nearest on. None is its own neighbour."""
    count, candidates = items.array.shape[1], others.array.shape[1] - (items.array is others.array)
    nearest = Nearest(items, others, min(k, candidates), space)
    return [
        *nearest.calls,
        _driving(_among_listed, visit, who=nearest.who, ranks=len(nearest.who), items=count),
    ]


def _driving(driver: Function, visit: Call, **arguments: Any) -> Call:
    driver = driver if visit.kernel.loops.parallel else _IN_ORDER[driver]
    return bind(driver, visit=visit.kernel, given=tuple(visit.arguments.values()), **arguments)


@over("others", "items", parallel=True)
def _among_all(
    visit: Function, given: tuple[object, ...], near: _Near, j: int, i: int, w: int
) -> None:
    apart = squared(between(near.items[i, w], near.others[j, w], near.space))
    if (apart < near.limit) & (not (near.alike & (i == j))):
        visit(*given, i, j, w)


@over("slots", parallel=True, by_world=True)
def _in_cells(
    visit: Function,
    given: tuple[object, ...],
    near: _Near,
    mine: Cells,
    theirs: Cells,
    slot: int,
    w: int,
) -> None:
    i, here = int(mine.who[w, slot]), point_in(mine.xy, slot, w)
    for piece in range(pieces_round(mine, slot, w)):
        runs = runs_round(mine, theirs, slot, piece, w)
        for n in range(runs.total):
            other = slot_in(runs, n)
            apart = squared(between(here, point_in(theirs.xy, other, w), near.space))
            j = int(theirs.who[w, other])
            if apart < near.limit and not (near.alike and i == j):
                visit(*given, i, j, w)


@over("ranks", "items", parallel=True)
def _among_listed(
    visit: Function, given: tuple[object, ...], who: Array, rank: int, i: int, w: int
) -> None:
    if who[rank, i, w] >= 0:
        visit(*given, i, who[rank, i, w], w)


def _in_order(driver: Any) -> Function:
    """A copy for kernels whose items depend on one another."""
    copy: Any = FunctionType(driver.__code__, globals())
    copy.loops = driver.loops._replace(parallel=False)
    return copy


_IN_ORDER = {each: _in_order(each) for each in (_among_all, _in_cells, _among_listed)}
