"""The pair driver: it lifts a force law of one distance to a force on every agent."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from swarmsim.kernels.basics import Pair, Period, offset, shortest, span
from swarmsim.kernels.cells import (
    Cells,
    around,
    locate,
    make_cells,
    slot_in,
    sort_into_cells,
    three_runs,
    turns_per_length,
)
from swarmsim.kernels.compiler import Array, Call, Kernel, inline

# Replaced at compile time by `law(distance, *parameters)`.
law: Any = None

# The states of the two populations, for a force along their difference in velocity.
Velocities = tuple[Array, Array] | None


def pair_forces(
    magnitude: Callable[..., float],
    parameters: tuple[float, ...],
    cutoff: float,
    target: Array,
    source: Array,
    force: Array,
    period: Period = None,
    *,
    aligning: bool = False,
    use_cells: bool | None = None,
) -> list[Call]:
    """The calls that add to `force` what `source` exerts on `target`.

    The method depends on the populations alone, never on the batch: it fixes the order of sums.
    """
    (_, targets, worlds), sources = target.shape, source.shape[1]
    shared = parameters, cutoff, period, (target, source) if aligning else None, force
    if use_cells is None:
        use_cells = targets * sources > 60 * (targets + sources)
    if use_cells and math.isfinite(cutoff):
        side = max(3, math.ceil(math.sqrt(2 * sources)))
        theirs = mine = make_cells(sources, worlds, side, cutoff, period)
        if min(theirs.columns, theirs.rows) >= 3:  # or the nine cells round an agent would repeat
            calls = [sort_into_cells.bind(source, theirs)]
            if target is not source:
                mine = make_cells(targets, worlds, side, cutoff, period)
                calls.append(sort_into_cells.bind(target, mine))
            driver = _near_pairs.using(law=magnitude)
            return [
                *calls,
                driver.bind(mine, theirs, np.zeros_like(mine.x), *shared, grain=targets),
            ]
    return [_all_pairs.using(law=magnitude).bind(target, source, *shared)]


@inline
def _directed(
    magnitude: float,
    separation: Pair,
    distance: float,
    cutoff: float,
    velocities: Velocities,
    i: int,
    j: int,
    w: int,
) -> Pair:
    """Give a magnitude its direction. Agents on one spot have none, and feel nothing."""
    if velocities is None:
        scale = magnitude / distance if (distance < cutoff) & (distance > 0) else 0.0
        return scale * separation[0], scale * separation[1]
    mine, theirs = velocities
    scale = magnitude if distance < cutoff else 0.0
    return scale * (theirs[2, j, w] - mine[2, i, w]), scale * (theirs[3, j, w] - mine[3, i, w])


@Kernel
def _all_pairs(
    target: Array,
    source: Array,
    parameters: tuple[float, ...],
    cutoff: float,
    period: Period,
    velocities: Velocities,
    force: Array,
    lo: int,
    hi: int,
) -> None:
    for i in range(target.shape[1]):
        for j in range(source.shape[1]):
            for w in span(lo, hi):
                dx, dy = offset(target, i, source, j, w, period)
                d = math.sqrt(dx * dx + dy * dy)
                fx, fy = _directed(law(d, *parameters), (dx, dy), d, cutoff, velocities, i, j, w)
                force[0, i, w] += fx
                force[1, i, w] += fy


@Kernel
def _near_pairs(
    mine: Cells,
    theirs: Cells,
    totals: Array,
    parameters: tuple[float, ...],
    cutoff: float,
    period: Period,
    velocities: Velocities,
    force: Array,
    lo: int,
    hi: int,
) -> None:
    """The range counts the targets of all worlds, in cell order."""
    count, columns = mine.agent.shape[1], theirs.columns
    for w in span(lo // count, (hi - 1) // count + 1):
        first, turns, start = np.int64(w) * count, turns_per_length(theirs, w), theirs.start[w]
        for slot in span(max(lo - first, 0), min(hi - first, count)):
            i, x, y = mine.agent[w, slot], mine.x[w, slot, 0], mine.x[w, slot, 1]
            column, row = locate(theirs, turns, x, y)
            # Three cells of a row are one run of slots, unless the table wraps between them.
            width = 3 if 0 < column < columns - 1 else 1
            total_x = total_y = 0.0
            for left in range(column - 1, column + 2, width):
                runs = three_runs(theirs, start, around(left, columns), row, width)
                for n in range(runs[0]):  # one loop for all three: each loop's end is a guess
                    other = slot_in(runs, n)
                    j, there = theirs.agent[w, other], theirs.x[w, other]
                    dx, dy = shortest(x - there[0], y - there[1], period)
                    d = math.sqrt(dx * dx + dy * dy)
                    magnitude = law(d, *parameters)
                    fx, fy = _directed(magnitude, (dx, dy), d, cutoff, velocities, i, j, w)
                    total_x, total_y = total_x + fx, total_y + fy
            totals[w, slot, 0], totals[w, slot, 1] = total_x, total_y
        # Scattered writes overlap best in a loop with nothing else to wait for.
        for slot in span(max(lo - first, 0), min(hi - first, count)):
            force[0, mine.agent[w, slot], w] += totals[w, slot, 0]
            force[1, mine.agent[w, slot], w] += totals[w, slot, 1]
