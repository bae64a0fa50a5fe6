"""Adding up an evaluation's metrics, step by step."""

from typing import NamedTuple

from swarmsim.kernels.basics import PerAgent, Period, at, norm, offset, span
from swarmsim.kernels.compiler import Array, Kernel


class Totals(NamedTuple):
    """One entry for each world. Those of a world that is not `running` no longer change."""

    running: Array
    success: Array
    lost_target: Array
    length: Array
    gathering: Array  # 0 until it happens
    reward: Array
    captured: Array
    path: Array
    effort: Array


@Kernel
def tally_motion(
    herders: Array,
    previous: Array,
    u: Array,
    limit: PerAgent,
    period: Period,
    duration: float,
    totals: Totals,
    lo: int,
    hi: int,
) -> None:
    running, path, effort = totals.running, totals.path, totals.effort
    for h in range(herders.shape[1]):
        for w in span(lo, hi):
            moved = norm(*offset(herders, h, previous, h, w, period))
            square = 0.0
            for axis in range(u.shape[0]):
                square += u[axis, h, w] ** 2
            square = min(square, at(limit, h, w) ** 2)
            path[w] += moved if running[w] else 0.0
            effort[w] += square * duration if running[w] else 0.0
            previous[0, h, w], previous[1, h, w] = herders[0, h, w], herders[1, h, w]


@Kernel
def tally_outcome(
    radius: Array,
    escape_radius: Array,
    captured: Array,
    rewards: Array,
    met: Array,
    terminated: Array,
    truncated: Array,
    totals: Totals,
    lo: int,
    hi: int,
) -> None:
    running, lost = totals.running, totals.lost_target
    for i in range(radius.shape[0]):
        for w in span(lo, hi):
            lost[w] |= running[w] & (radius[i, w] > escape_radius[w])
    for w in span(lo, hi):
        if running[w]:
            totals.length[w] += 1
            for row in range(rewards.shape[0]):
                totals.reward[w] += rewards[row, w] / rewards.shape[0]
            if met[w] and totals.gathering[w] == 0:
                totals.gathering[w] = totals.length[w]
            totals.captured[w], totals.success[w] = captured[w], terminated[w]
            running[w] = not (terminated[w] or truncated[w])
