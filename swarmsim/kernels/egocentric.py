"""Filling `out[column, herder, world]` with what each herder sees in its own frame."""

import math

from numpy import float32

from swarmsim.kernels.actions import outward
from swarmsim.kernels.basics import (
    Pair,
    Period,
    anchor_of,
    beside,
    from_goal,
    norm,
    offset,
    shortest,
    span,
)
from swarmsim.kernels.compiler import Array, GroupKernel, Kernel, inline
from swarmsim.kernels.detours import detour
from swarmsim.kernels.groups import Values, Worlds
from swarmsim.kernels.lanes import cast, where
from swarmsim.kernels.terrain import COS, SIN, X, Y, surface


@inline
def _squash(value: Values, scale: float) -> Values:
    """Into (-1, 1), with ±½ at ±`scale`."""
    value = cast(value, float32)
    return value / (abs(value) + float32(scale))


@inline
def _turned(frame: Array, h: int, w: Worlds, x: Values, y: Values) -> tuple[Values, Values]:
    cos, sin = frame[0, h, w], frame[1, h, w]
    x, y = cast(x, float32), cast(y, float32)
    return cos * x + sin * y, cos * y - sin * x


@inline
def _bearing(
    frame: Array, h: int, w: Worlds, dx: Values, dy: Values, near: float
) -> tuple[Values, Values, Values]:
    """The direction of an offset in a herder's frame, and its closeness, from 1 down to 0."""
    x, y = _turned(frame, h, w, dx, dy)
    distance: Values = norm(x, y)
    # The excess keeps rounding from carrying a direction past 1.
    inverse = float32(1) / (distance * float32(1 + 1e-6) + float32(1e-18))
    return x * inverse, y * inverse, float32(near) / (distance + float32(near))


@GroupKernel
def describe_self(
    herders: Array,
    goal: Array,
    goal_radius: float,
    period: Period,
    scales: Pair,
    frame: Array,
    out: Array,
    w: Worlds,
) -> None:
    """Set each herder's frame, and give its distance beyond the goal's edge on two scales."""
    for h in range(herders.shape[1]):
        frame[0, h, w], frame[1, h, w] = outward(herders, h, goal, w, period)
        beyond = norm(*from_goal(herders, h, goal, w, period)) - goal_radius
        out[0, h, w], out[1, h, w] = _squash(beyond, scales[0]), _squash(beyond, scales[1])


@GroupKernel
def describe_agents(
    listed: Array,
    x: Array,
    radius: Array | None,
    goal_radius: float,
    herders: Array,
    period: Period,
    frame: Array,
    near: float,
    first: int,
    out: Array,
    w: Worlds,
) -> None:
    """The bearing of each listed agent and, given `radius`, its distance beyond the goal's edge."""
    for rank in range(listed.shape[0]):
        column = first + rank * (3 if radius is None else 4)
        for h in range(listed.shape[1]):
            i, seen = max(listed[rank, h, w], 0), listed[rank, h, w] >= 0
            dx, dy = offset(x, i, herders, h, w, period)
            for n, value in enumerate(_bearing(frame, h, w, dx, dy, near)):
                out[column + n, h, w] = where(seen, value, float32(0))
            if radius is not None:
                beyond = _squash(radius[i, w] - goal_radius, near)
                out[column + 3, h, w] = where(seen, beyond, float32(0))


@Kernel
def describe_herd(
    owner: Array,
    distance: Array,
    targets: Array,
    radius: Array,
    goal_radius: float,
    herders: Array,
    period: Period,
    reach: float,
    frame: Array,
    far: float,
    totals: Array,
    first: int,
    out: Array,
    lo: int,
    hi: int,
) -> None:
    """Of the targets that a herder is the nearest to: their centre, and how far out they are."""
    for w in span(lo, hi):
        for h in range(herders.shape[1]):
            for n in range(4):
                totals[w, h, n] = 0.0
            totals[w, h, 4], totals[w, h, 5] = anchor_of(
                targets, herders, h, w, period, reach, owner
            )
        for i in range(targets.shape[1]):
            h = owner[0, i, w]
            if h >= 0 and distance[0, i, w] <= reach:
                dx, dy = offset(targets, i, herders, h, w, period)
                dx, dy = beside((totals[w, h, 4], totals[w, h, 5]), dx, dy, period)
                for n, value in enumerate((1.0, dx, dy, max(radius[i, w] - goal_radius, 0.0))):
                    totals[w, h, n] += value
        for h in range(herders.shape[1]):
            count, seen = max(totals[w, h, 0], 1.0), totals[w, h, 0] > 0
            dx, dy = shortest(totals[w, h, 1] / count, totals[w, h, 2] / count, period)
            ux, uy, closeness = _bearing(frame, h, w, dx, dy, far)
            out[first, h, w], out[first + 1, h, w] = ux, uy
            out[first + 2, h, w] = seen * closeness
            out[first + 3, h, w] = _squash(totals[w, h, 3] / count, far)


@Kernel
def describe_velocities(
    listed: Array, x: Array, frame: Array, speed: float, first: int, out: Array, lo: int, hi: int
) -> None:
    for rank in range(listed.shape[0]):
        for h in range(listed.shape[1]):
            for w in span(lo, hi):
                i = listed[rank, h, w]
                vx, vy = _turned(frame, h, w, x[2, i, w], x[3, i, w])
                out[first + 2 * rank, h, w] = _squash(vx, speed) if i >= 0 else 0
                out[first + 2 * rank + 1, h, w] = _squash(vy, speed) if i >= 0 else 0


@Kernel
def describe_obstacles(
    obstacles: Array,
    slots: int,
    herders: Array,
    period: Period,
    reach: float,
    frame: Array,
    scales: Pair,
    first: int,
    out: Array,
    lo: int,
    hi: int,
) -> None:
    """The nearest obstacles: the bearings of their surface and centre, and their orientation."""
    for h in range(herders.shape[1]):
        for w in span(lo, hi):
            x, y = herders[0, h, w], herders[1, h, w]
            last = -math.inf, -1
            for column in range(first, first + 8 * slots, 8):
                best = math.inf, -1
                for k in range(obstacles.shape[1]):
                    gap = surface(obstacles, k, w, x, y, period)[0]
                    if gap <= reach and last < (gap, k) < best:
                        best = gap, k
                gap, k = last = best
                for n in range(8):
                    out[column + n, h, w] = 0
                if k >= 0:
                    _, nx, ny = surface(obstacles, k, w, x, y, period)
                    dx, dy = shortest(obstacles[X, k, w] - x, obstacles[Y, k, w] - y, period)
                    cos, sin, _ = _bearing(
                        frame, h, w, obstacles[COS, k, w], obstacles[SIN, k, w], 1
                    )
                    # Doubling the angle makes an obstacle look the same when turned end for end.
                    entries = (
                        _bearing(frame, h, w, -nx * gap, -ny * gap, scales[0])
                        + _bearing(frame, h, w, dx, dy, scales[1])
                        + (cos * cos - sin * sin, float32(2) * cos * sin)
                    )
                    for n, value in enumerate(entries):
                        out[column + n, h, w] = value


@Kernel
def describe_ways(
    listed: Array,
    targets: Array,
    herders: Array,
    goal: Array,
    obstacles: Array,
    period: Period,
    clearance: float,
    frame: Array,
    first: int,
    out: Array,
    lo: int,
    hi: int,
) -> None:
    """How the ways round the obstacles set out: to the first listed target, and from it home."""
    for h in range(herders.shape[1]):
        for w in span(lo, hi):
            i = listed[0, h, w]
            gx, gy = from_goal(herders, h, goal, w, period)
            there, home = (-gx, -gy), (0.0, 0.0)
            if i >= 0:
                there = offset(targets, i, herders, h, w, period)
                gx, gy = from_goal(targets, i, goal, w, period)
                home = detour(targets, i, (-gx, -gy), obstacles, w, period, clearance)
            there = detour(herders, h, there, obstacles, w, period, clearance)
            out[first, h, w], out[first + 1, h, w], _ = _bearing(frame, h, w, *there, 1.0)
            out[first + 2, h, w], out[first + 3, h, w], _ = _bearing(frame, h, w, *home, 1.0)
