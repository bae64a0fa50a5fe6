"""Summing a force law over pairs of agents."""

import math
from dataclasses import replace

import numpy as np

from swarmsim.engine.cpu.shortcuts import sifted_pairs
from swarmsim.engine.fields import Array
from swarmsim.engine.kernel import Call, bind, over
from swarmsim.engine.primitives.cells import (
    Cells,
    cell_lists,
    pieces_round,
    point_in,
    runs_round,
    slot_in,
)
from swarmsim.engine.primitives.pair_law import Pairs, add_pair, pair_force
from swarmsim.engine.space import between
from swarmsim.engine.vectors import ZERO

# Measured: what cell lists cost for each agent, in pairs that are simply tried.
_CELL_COST = 60
# Measured: with fewer pairs than this, trying them all is quicker than sifting them.
_FEWEST_SIFTED = 40


def pair_forces(pairs: Pairs, use_cells: bool | None = None) -> list[Call]:
    """The calls that add to `pairs.force`.

    Cell lists change the order of the sums, so the batch has no say in whether they are used.
    """
    targets, sources = pairs.targets.array.shape[1], pairs.sources.array.shape[1]
    if use_cells is None:
        use_cells = targets * sources > _CELL_COST * (targets + sources)
    if use_cells and math.isfinite(pairs.cutoff):
        calls, mine, theirs = cell_lists(pairs.targets, pairs.sources, pairs.cutoff, pairs.space)
        if calls:
            shared = {
                "pairs": pairs,
                "mine": mine,
                "totals": np.zeros_like(mine.xy),
                "slots": targets,
            }
            return [*calls, bind(_near_pairs, theirs=theirs, **shared), bind(_hand_back, **shared)]
    call = bind(_all_pairs, pairs=pairs, sources=sources, targets=targets)
    few = targets * sources < _FEWEST_SIFTED and pairs.screen is None
    if math.isinf(pairs.cutoff) or pairs.space.period or few:
        return [call]
    return [replace(call, on_cpu=sifted_pairs(pairs))]


@over("sources", "targets", parallel=True)
def _all_pairs(pairs: Pairs, j: int, i: int, w: int) -> None:
    add_pair(pairs, i, j, w)


@over("slots", parallel=True, by_world=True)
def _near_pairs(pairs: Pairs, mine: Cells, theirs: Cells, totals: Array, slot: int, w: int) -> None:
    """Targets are taken in cell order, so that their neighbours are still in the cache."""
    i, here, total = mine.who[w, slot], point_in(mine.xy, slot, w), ZERO
    for piece in range(pieces_round(mine, slot, w)):
        runs = runs_round(mine, theirs, slot, piece, w)
        for n in range(runs.total):  # one loop for all three: each loop's exit is mispredicted
            other = slot_in(runs, n)
            separation = between(point_in(theirs.xy, other, w), here, pairs.space)
            total += pair_force(pairs, separation, i, theirs.who[w, other], w)
    totals[w, slot, 0], totals[w, slot, 1] = total


@over("slots", parallel=True, by_world=True)
def _hand_back(pairs: Pairs, mine: Cells, totals: Array, slot: int, w: int) -> None:
    """Cache misses overlap best in a loop with nothing else to wait for."""
    pairs.force[mine.who[w, slot], w] += point_in(totals, slot, w)
