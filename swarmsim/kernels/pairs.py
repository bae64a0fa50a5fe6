"""The pair driver: it lifts a force law of one distance to a force on every agent."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from swarmsim.kernels.basics import BLOCK, Pair, Period, norm, offset, shortest, span, unsigned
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
from swarmsim.kernels.compiler import Array, Call, GroupKernel, Kernel, inline
from swarmsim.kernels.groups import WORD, Values, Worlds, nonzero_bits, scratch
from swarmsim.kernels.lanes import as_bits, cast, count_bits, fma, view

# Replaced at compile time by `law(distance, *parameters)`.
law: Any = None
# How many pairs the sieve tests before their forces are added: a block of sources by a word's bits.
_TESTED = BLOCK * WORD
# The steps of its grid in one cutoff.
_STEPS = 256
# Adding this leaves a rounded number in a float's last bits, up to 10¹² cutoffs from the origin.
_ROUNDER = 1.5 * 2**52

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
    sift = math.isfinite(cutoff) and period is None and targets * sources >= 40
    driver = (_sifted_pairs if sift else _all_pairs).using(law=magnitude)
    return [driver.bind(target, source, *shared)]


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


@inline
def _add_pair(magnitude: Any, arguments: Any, i: int, j: int, w: int) -> None:
    target, source, parameters, cutoff, period, velocities, force = arguments
    dx, dy = offset(target, i, source, j, w, period)
    d = norm(dx, dy)
    fx, fy = _directed(magnitude(d, *parameters), (dx, dy), d, cutoff, velocities, i, j, w)
    force[0, i, w] += fx
    force[1, i, w] += fy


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
    arguments = target, source, parameters, cutoff, period, velocities, force
    for i in range(target.shape[1]):
        for j in range(source.shape[1]):
            for w in span(lo, hi):
                _add_pair(law, arguments, i, j, w)


@GroupKernel
def _sifted_pairs(
    target: Array,
    source: Array,
    parameters: tuple[float, ...],
    cutoff: float,
    period: None,
    velocities: Velocities,
    force: Array,
    w: Worlds,
) -> None:
    """The same sums, to the bit, over the few pairs that lie close on a coarse grid."""
    arguments = target, source, parameters, cutoff, period, velocities, force
    scale, example = _STEPS / cutoff, _coarse(source[0, 0, w], 1.0)
    lefts, bottoms = scratch(example, BLOCK), scratch(example, BLOCK)
    close = scratch(np.uint32(0), _TESTED)  # for each pair, a bit for each world
    slack = _STEPS + 2
    for first in range(0, source.shape[1], BLOCK):
        count = min(BLOCK, source.shape[1] - first)
        for n in range(count):
            lefts[n] = _coarse(source[0, first + n, w], scale) - slack
            bottoms[n] = _coarse(source[1, first + n, w], scale) - slack
        for top in range(0, target.shape[1], WORD):
            rows = min(WORD, target.shape[1] - top)
            for m in range(rows):
                x, y = _coarse(target[0, top + m, w], scale), _coarse(target[1, top + m, w], scale)
                for n in range(count):  # a difference below zero wraps round, and is large too
                    close[n * WORD + m] = as_bits(max(x - lefts[n], y - bottoms[n]) <= 2 * slack)
            for n in range(count):
                near = nonzero_bits(close, n * WORD, rows)
                while near:
                    m, near = trailing_zeros(near), near & (near - 1)
                    i, j = unsigned(top + m), unsigned(first + n)
                    _add_pair_in(close[n * WORD + m] & w.active, law, arguments, i, j, w)


@inline
def _coarse(x: Values, scale: float) -> Values:
    """`x * scale`, rounded and wrapped to 16 bits. Wrapping only lets some far pairs through."""
    return cast(view(fma(x, scale, _ROUNDER), np.uint64), np.uint16)


@inline
def _add_pair_in(lanes: int, magnitude: Any, arguments: Any, i: int, j: int, w: Worlds) -> None:
    """Take a few worlds one by one, and many all at once."""
    if count_bits(lanes) > 5:
        for world in span(w.lo, w.hi):
            _add_pair(magnitude, arguments, i, j, world)
        return
    while lanes:
        _add_pair(magnitude, arguments, i, j, unsigned(w.first + trailing_zeros(lanes)))
        lanes &= lanes - 1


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
                    d = norm(dx, dy)
                    magnitude = law(d, *parameters)
                    fx, fy = _directed(magnitude, (dx, dy), d, cutoff, velocities, i, j, w)
                    total_x, total_y = total_x + fx, total_y + fy
            totals[w, slot, 0], totals[w, slot, 1] = total_x, total_y
        # Scattered writes overlap best in a loop with nothing else to wait for.
        for slot in span(max(lo - first, 0), min(hi - first, count)):
            force[0, mine.agent[w, slot], w] += totals[w, slot, 0]
            force[1, mine.agent[w, slot], w] += totals[w, slot, 1]
