"""Choosing a target for each herder, and driving it to the goal round obstacles."""

import math

from numpy import uint64

from swarmsim.kernels.basics import (
    PerAgent,
    Period,
    at,
    from_goal,
    norm,
    offset,
    span,
    unit,
    unsigned,
)
from swarmsim.kernels.compiler import Array, GroupKernel, Kernel
from swarmsim.kernels.detours import detour
from swarmsim.kernels.groups import Worlds
from swarmsim.kernels.lanes import where
from swarmsim.kernels.noise import random_bits, uniform

# Replaced at compile time, so that the loop over ranks unrolls.
RANKS = 1


@Kernel
def random_controls(
    key: Array, stream: uint64, limit: PerAgent, u: Array, lo: int, hi: int
) -> None:
    for axis in range(u.shape[0]):
        for h in range(u.shape[1]):
            for w in span(lo, hi):
                share = 2 * uniform(random_bits(key[w], stream, h * u.shape[0] + axis)) - 1
                u[axis, h, w] = share * at(limit, h, w)


@GroupKernel
def claim_targets(
    owner: Array,
    distance: Array,
    radius: Array,
    reach: float,
    distance_weight: float,
    claimed: Array,
    ranking: tuple[Array, Array],
    scores: Array,
    w: Worlds,
) -> None:
    """Rank the targets to which each herder is the nearest: far from the goal, and close by.

    The `ranking` is built by world, herder and rank, so that a group's part is in one piece.
    """
    holders, urgency = ranking
    for v in span(w.lo, w.hi):
        for h in range(claimed.shape[1]):
            for rank in range(RANKS):
                holders[v, h, rank], urgency[v, h, rank] = -1, -math.inf
    for i in range(radius.shape[0]):
        away = distance[0, i, w]
        scores[w] = where(away <= reach, radius[i, w] - distance_weight * away, -math.inf)
        for v in span(w.lo, w.hi):
            # A position that is NaN has no owner.
            h, candidate, score = unsigned(max(owner[0, i, v], 0)), i, scores[v]
            for rank in range(RANKS):
                holder, held = holders[v, h, rank], urgency[v, h, rank]
                swap = (candidate ^ holder) & -int(score > held)  # a branch here would be a guess
                holders[v, h, rank], candidate = holder ^ swap, candidate ^ swap
                urgency[v, h, rank], score = max(score, held), min(score, held)
    for rank in range(RANKS):
        for h in range(claimed.shape[1]):
            for v in span(w.lo, w.hi):
                claimed[rank, h, v] = holders[v, h, rank]


@Kernel
def drive_targets(
    herders: Array,
    targets: Array,
    chosen: Array,
    goal: Array,
    goal_radius: float,
    period: Period,
    obstacles: Array | None,
    clearance: float,
    gain: float,
    standoff: float,
    speed: PerAgent,
    u: Array,
    lo: int,
    hi: int,
) -> None:
    """Get behind the chosen target. A herder with none (-1) goes to the goal and waits there."""
    for h in range(herders.shape[1]):
        for w in span(lo, hi):
            i = chosen[0, h, w]
            if i >= 0:
                tx, ty = from_goal(targets, i, goal, w, period)
                route = -tx, -ty
                if obstacles is not None:
                    route = detour(targets, i, route, obstacles, w, period, clearance)
                ax, ay = unit(*route)
                dx, dy = offset(targets, i, herders, h, w, period)
                move, scale = (dx - standoff * ax, dy - standoff * ay), gain
            else:
                hx, hy = from_goal(herders, h, goal, w, period)
                away = norm(hx, hy)
                move, scale = (-hx, -hy), at(speed, h, w) / away if away > goal_radius else 0.0
            if obstacles is not None:
                move = detour(herders, h, move, obstacles, w, period, clearance)
            u[0, h, w], u[1, h, w] = scale * move[0], scale * move[1]
