"""Where the targets stand: their distances from the goal, and their centre."""

from typing import Any

from swarmsim.engine import (
    ZERO,
    Fields,
    Period,
    Space,
    Stage,
    Vec,
    Vectors,
    between,
    bind,
    norm,
    over,
    zeros,
)
from swarmsim.engine.space import circular_mean, minimum_image, phases


def herd_of(targets: Fields, goal: Fields, space: Space, look: list[Stage]) -> Fields:
    """Each target's distance `from_goal` (its centre), and two means over the targets: of being
    `captured`, and of the `excess` distance beyond the goal's edge."""
    worlds = goal.coordinates.shape[-1]
    herd = Fields(
        from_goal=zeros(targets.count, worlds), captured=zeros(worlds), excess=zeros(worlds)
    )
    sums = Fields(captured=zeros(worlds), excess=zeros(worlds))
    scope = {"targets": targets, "goal": goal, "space": space, "herd": herd, "sums": sums}
    herd.stages = [*look, bind(_measure, **scope), bind(_average, count=targets.count, **scope)]
    return herd


@over("targets")
def _measure(
    targets: Fields, goal: Fields, space: Space, herd: Fields, sums: Fields, i: int, w: int
) -> None:
    herd.from_goal[i, w] = distance = norm(between(goal.position[w], targets.position[i, w], space))
    sums.captured[w] += 1.0 if distance <= goal.radius else 0.0
    sums.excess[w] += 0.0 if distance <= goal.radius else distance - goal.radius


@over("worlds")
def _average(count: int, herd: Fields, sums: Fields, w: int) -> None:
    herd.captured[w], herd.excess[w] = sums.captured[w] / count, sums.excess[w] / count
    sums.captured[w] = sums.excess[w] = 0.0


def held_for(steps: int, met: bool) -> int:
    """The steps in a row for which a condition has been met, after one more."""
    return steps + 1 if met else 0


def anchor_of(
    positions: Vectors, viewer: Vec, reach: float, owner: Any, who: int, period: Period, w: int
) -> Vec:
    """A point among the agents that a viewer sees, as an offset from it. Given each agent's
    `owner`, only those of `who` count.

    In a periodic box, each agent's image `beside` this point keeps the group in one piece.
    """
    if period is None:
        return ZERO
    across = up = ZERO
    for i in range(positions.array.shape[1]):
        offset = minimum_image(positions[i, w] - viewer, period)
        counts = norm(offset) <= reach
        if owner is not None:
            counts &= owner[i, w] == who
        if counts:
            first, second = phases(offset, period)
            across, up = across + first, up + second
    return circular_mean(across, up, period)
