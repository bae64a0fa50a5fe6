"""Distances to the goal, success, the hold counter and rewards."""

import math

from swarmsim.kernels.basics import (
    BLOCK,
    PerAgent,
    Period,
    anchor_of,
    at,
    beside,
    capped,
    from_goal,
    hold,
    norm,
    shortest,
    span,
    square,
)
from swarmsim.kernels.compiler import Array, GroupKernel, Kernel
from swarmsim.kernels.groups import Worlds, scratch
from swarmsim.kernels.lanes import where


@GroupKernel
def measure_radius(
    x: Array,
    goal: Array,
    goal_radius: float,
    period: Period,
    radius: Array,
    captured: Array,
    excess: Array,
    mean_gap: Array,
    herders: Array | None,
    w: Worlds,
) -> None:
    """Each agent's distance from the goal's centre, the fraction inside, and the mean `excess`.

    Given at most a block of `herders`, it also does the work of a search and of `average_gaps`,
    while the processor would only wait for square roots.
    """
    inside = beyond = gaps = 0.0
    agents, gx, gy = x.shape[1], goal[0, 0, w], goal[1, 0, w]
    if herders is not None:
        xs, ys = scratch(gx, BLOCK), scratch(gy, BLOCK)
        count = hold(herders, 0, w, xs, ys)
    for i in range(agents):
        px, py = x[0, i, w], x[1, i, w]
        radius[i, w] = distance = norm(*shortest(px - gx, py - gy, period))
        within = distance <= goal_radius
        inside = where(within, inside + 1, inside)
        beyond = where(within, beyond, beyond + (distance - goal_radius))
        if herders is not None:
            least = square(*shortest(px - xs[0], py - ys[0], period))
            for n in range(1, count):
                least = min(least, square(*shortest(px - xs[n], py - ys[n], period)))
            gaps = where(within, gaps, gaps + math.sqrt(least))
    captured[w], excess[w] = inside / agents, beyond / agents
    if herders is not None:
        mean_gap[w] = gaps / agents


@GroupKernel
def average_gaps(radius: Array, gap: Array, goal_radius: float, mean_gap: Array, w: Worlds) -> None:
    """The mean distance to the nearest herder, where an agent in the goal counts as 0."""
    gaps = 0.0
    for i in range(radius.shape[0]):
        gaps = where(radius[i, w] <= goal_radius, gaps, gaps + gap[0, i, w])
    mean_gap[w] = gaps / radius.shape[0]


@Kernel
def at_least(values: Array, threshold: float, met: Array, lo: int, hi: int) -> None:
    for w in span(lo, hi):
        met[w] = values[w] >= threshold


@Kernel
def centre_inside(
    x: Array, goal: Array, goal_radius: float, period: Period, met: Array, lo: int, hi: int
) -> None:
    for w in span(lo, hi):
        total_x = total_y = 0.0
        anchor, count = anchor_of(x, goal, 0, w, period, math.inf, None), x.shape[1]
        for i in range(count):
            dx, dy = from_goal(x, i, goal, w, period)
            dx, dy = beside(anchor, dx, dy, period)
            total_x, total_y = total_x + dx, total_y + dy
        met[w] = norm(*shortest(total_x / count, total_y / count, period)) <= goal_radius


@Kernel
def count_steps(
    met: Array,
    hold: int,
    horizon: Array,
    steps: Array,
    held: Array,
    terminated: Array,
    truncated: Array,
    ended: Array,
    lo: int,
    hi: int,
) -> None:
    for w in span(lo, hi):
        step, run = steps[w] + 1, (held[w] + 1) * met[w]
        steps[w], held[w] = step, run
        won, late = run >= hold, step >= horizon[w]
        terminated[w], truncated[w], ended[w] = won, late & (not won), won | late


@Kernel
def shepherding_reward(
    captured: Array,
    excess: Array,
    mean_gap: Array,
    weights: tuple[float, float, float, float],
    previous: Array,
    reward: Array,
    lo: int,
    hi: int,
) -> None:
    """`previous` carries the `excess` from one step to the next."""
    progress, distance, approach, outside = weights
    for w in span(lo, hi):
        cost = distance * excess[w] + outside * (1 - captured[w]) + approach * mean_gap[w]
        reward[0, w], previous[w] = progress * (previous[w] - excess[w]) - cost, excess[w]


@Kernel
def charge_unless(met: Array, cost: float, reward: Array, lo: int, hi: int) -> None:
    for w in span(lo, hi):
        reward[0, w] = 0.0 if met[w] else -cost


@Kernel
def credit_progress(
    radius: Array,
    captured: Array,
    owner: Array,
    gap: Array,
    shape: tuple[float, float, float],
    weights: tuple[float, float],
    previous: Array,
    pusher: Array,
    reward: Array,
    lo: int,
    hi: int,
) -> None:
    """`previous` and `pusher` carry each target's radius and the herder in reach of it, or -1."""
    reach, floor, focus = shape
    progress, together = weights
    for w in span(lo, hi):
        for h in range(reward.shape[0]):
            reward[h, w] = together * (captured[w] == 1)
        farthest = 1e-300
        for i in range(radius.shape[0]):
            farthest = max(farthest, previous[i, w])
        for i in range(radius.shape[0]):
            # Credit goes by who was in reach before the move, which noise cannot bias.
            if pusher[i, w] >= 0:
                inward = max(previous[i, w], floor) - max(radius[i, w], floor)
                reward[pusher[i, w], w] += progress * inward * (previous[i, w] / farthest) ** focus
            previous[i, w] = radius[i, w]
            pusher[i, w] = owner[0, i, w] if gap[0, i, w] < reach else -1


@Kernel
def approach_cost(
    way: Array, claimed: Array, weight: float, reward: Array, lo: int, hi: int
) -> None:
    """Charge each herder that has a target for the length of its `way` there."""
    for h in range(reward.shape[0]):
        for w in span(lo, hi):
            if claimed[0, h, w] >= 0:
                reward[h, w] -= weight * norm(way[0, h, w], way[1, h, w])


@Kernel
def imitation_cost(
    u: Array,
    advice: Array,
    limit: PerAgent,
    claimed: Array,
    radius: Array,
    within: float,
    weight: float,
    advised: Array,
    reward: Array,
    lo: int,
    hi: int,
) -> None:
    """Charge the herders that were `advised` before this step, and mark those that are now."""
    for h in range(u.shape[1]):
        for w in span(lo, hi):
            top = at(limit, h, w)
            ux, uy = capped(u[0, h, w], u[1, h, w], top)
            ax, ay = capped(advice[0, h, w], advice[1, h, w], top)
            if advised[h, w] and top > 0:
                reward[h, w] -= weight * ((ux - ax) ** 2 + (uy - ay) ** 2) / top**2
            i = claimed[0, h, w]
            advised[h, w] = i < 0 or radius[i, w] < within
