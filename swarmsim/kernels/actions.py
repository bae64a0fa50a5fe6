"""Turning a policy's actions into controls."""

import numpy as np

from swarmsim.kernels.basics import Pair, PerAgent, Period, at, from_goal, norm, offset, span
from swarmsim.kernels.compiler import Array, GroupKernel, Kernel, inline
from swarmsim.kernels.groups import Worlds
from swarmsim.kernels.lanes import where


@inline
def outward(herders: Array, h: int, goal: Array, w: Worlds, period: Period) -> Pair:
    """The first axis of a herder's own frame, which points from the goal to the herder."""
    x, y = from_goal(herders, h, goal, w, period)
    distance = norm(x, y)
    return where(distance > 0, x / distance, 1.0), where(distance > 0, y / distance, 0.0)


@Kernel
def take_actions(values: Array, actions: Array) -> bool:
    """Copy `actions` into `values`, and return whether all are finite."""
    finite = True
    for n in range(len(values)):
        values[n] = actions[n]
        finite &= abs(actions[n]) < np.inf
    return finite


@GroupKernel
def scale_actions(
    herders: Array,
    actions: Array,
    limit: PerAgent,
    goal: Array | None,
    period: Period,
    u: Array,
    w: Worlds,
) -> None:
    """Scale `actions[world, herder, axis]`, which are in each herder's frame if there is a goal."""
    for h in range(u.shape[1]):
        ax = min(max(actions[w, h, 0], -1.0), 1.0) * at(limit, h, w)
        ay = min(max(actions[w, h, 1], -1.0), 1.0) * at(limit, h, w)
        if goal is not None:
            cos, sin = outward(herders, h, goal, w, period)
            ax, ay = cos * ax - sin * ay, sin * ax + cos * ay
        u[0, h, w], u[1, h, w] = ax, ay


@Kernel
def look_up_moves(choices: Array, moves: Array, actions: Array, lo: int, hi: int) -> None:
    for w in span(lo, hi):
        for h in range(choices.shape[1]):
            for axis in range(2):
                actions[w, h, axis] = moves[int(choices[w, h, 0]), axis]


@Kernel
def look_up_targets(
    choices: Array,
    listed: Array | None,
    herders: Array,
    targets: Array,
    period: Period,
    reach: float,
    chosen: Array,
    lo: int,
    hi: int,
) -> None:
    """A choice is a place in the herder's `listed` targets, or else a target's own index."""
    for w in span(lo, hi):
        for h in range(choices.shape[1]):
            i = int(choices[w, h, 0])
            if listed is not None:
                i = listed[i, h, w]
            seen = i >= 0 and norm(*offset(targets, i, herders, h, w, period)) <= reach
            chosen[0, h, w] = i if seen else -1
