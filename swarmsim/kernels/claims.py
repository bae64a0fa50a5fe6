"""Each herder's most urgent targets. Of two that are equally urgent, the lower index wins."""

import math

import numpy as np

from swarmsim.kernels.basics import BLOCK, span, unsigned
from swarmsim.kernels.compiler import Array, Call, GroupKernel, inline, zeros
from swarmsim.kernels.groups import BUNDLE, Values, Worlds, scratch
from swarmsim.kernels.lanes import where
from swarmsim.kernels.nearest import Nearest, insert_ranked

# Replaced at compile time, so that the loop over ranks unrolls.
RANKS = 1

# Each target's distance from its owner and from the goal, the owners' reach, and a distance weight.
Rule = tuple[Array, Array, float, float]


def claim_targets(
    owners: Nearest,
    radius: Array,
    reach: float,
    distance_weight: float,
    claimed: Array,
    *,
    in_lanes: bool | None = None,
) -> list[Call]:
    """The calls that fill `claimed[rank, herder, world]` from the targets that a herder owns."""
    ranks, herders, worlds = claimed.shape
    if not ranks:
        return []
    shared = owners.index, (owners.distance, radius, reach, distance_weight), claimed
    if in_lanes is None:  # both methods agree, so the batch may have a say
        in_lanes = herders <= BLOCK and worlds >= BUNDLE
    if in_lanes:
        return [_claim_in_lanes.using(RANKS=ranks).bind(*shared, zeros(*claimed.shape))]
    ranking = zeros(*claimed.T.shape, dtype=np.int64), zeros(*claimed.T.shape)
    return [_claim_one_by_one.using(RANKS=ranks).bind(*shared, ranking, zeros(worlds))]


@inline
def _ease(rule: Rule, i: int, w: Worlds) -> Values:
    """The opposite of urgency: it is least for a target far from the goal, and close by."""
    distance, radius, reach, weight = rule
    seen = (distance[0, i, w] <= reach) & (radius[i, w] >= 0)  # not so of a position that is NaN
    return where(seen, weight * distance[0, i, w] - radius[i, w], math.inf)


@GroupKernel
def _claim_in_lanes(owner: Array, rule: Rule, claimed: Array, least: Array, w: Worlds) -> None:
    """Every herder goes through every target, which pays while herders are few."""
    holders, held = scratch(owner[0, 0, w], RANKS), scratch(least[0, 0, w], RANKS)
    owners, eases = scratch(owner[0, 0, w], BLOCK), scratch(least[0, 0, w], BLOCK)
    for first in range(0, owner.shape[1], BLOCK):
        count = min(BLOCK, owner.shape[1] - first)
        for n in range(count):
            owners[n], eases[n] = owner[0, first + n, w], _ease(rule, first + n, w)
        for h in range(claimed.shape[1]):
            for rank in range(RANKS):
                holders[rank] = claimed[rank, h, w] if first else -1
                held[rank] = least[rank, h, w] if first else math.inf
            for n in range(count):
                ease = where(owners[n] == h, eases[n], math.inf)
                insert_ranked(holders, held, RANKS, first + n, ease)
            for rank in range(RANKS):
                claimed[rank, h, w], least[rank, h, w] = holders[rank], held[rank]


@GroupKernel
def _claim_one_by_one(
    owner: Array, rule: Rule, claimed: Array, ranking: tuple[Array, Array], eases: Array, w: Worlds
) -> None:
    """The `ranking` is built by world, herder and rank, so that a group's part is in one piece."""
    holders, least = ranking
    for v in span(w.lo, w.hi):
        for h in range(claimed.shape[1]):
            for rank in range(RANKS):
                holders[v, h, rank], least[v, h, rank] = -1, math.inf
    for i in range(owner.shape[1]):
        eases[w] = _ease(rule, i, w)
        for v in span(w.lo, w.hi):
            # A position that is NaN has no owner.
            h, candidate = unsigned(max(owner[0, i, v], 0)), i
            ease = carried = eases[v]
            for rank in range(RANKS):  # `insert_ranked` is slower on single numbers
                holder, held = holders[v, h, rank], least[v, h, rank]
                swap = (candidate ^ holder) & -int(ease < held)  # a branch here would be a guess
                holders[v, h, rank], candidate = holder ^ swap, candidate ^ swap
                least[v, h, rank], carried = min(carried, held), max(carried, held)
    for rank in range(RANKS):
        for h in range(claimed.shape[1]):
            claimed[rank, h, w] = holders[w, h, rank]
