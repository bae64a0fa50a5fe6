"""Filling `out[world, herder, column]` with what each herder observes."""

import math

import numpy as np
from numpy import float32

from swarmsim.kernels.actions import outward
from swarmsim.kernels.basics import Pair, Period, from_goal, norm, offset, shortest, span, unsigned
from swarmsim.kernels.compiler import Array, Kernel, inline
from swarmsim.kernels.terrain import COS, SIN, X, Y, surface


@Kernel
def describe_positions(
    x: Array,
    goal: Array,
    period: Period,
    scale: float,
    rolled: bool,
    first: int,
    out: Array,
    lo: int,
    hi: int,
) -> None:
    """Positions relative to the goal. If `rolled`, each observer comes first in its own row."""
    count = x.shape[1]
    for h in range(out.shape[1]):
        for place in range(count):
            i = unsigned((place + h * rolled) % count)
            column = unsigned(first + 2 * place)
            for w in span(lo, hi):
                dx, dy = from_goal(x, i, goal, w, period)
                out[w, h, column], out[w, h, column + unsigned(1)] = dx * scale, dy * scale


@Kernel
def mask_positions(
    x: Array,
    herders: Array,
    period: Period,
    reach: float,
    columns: tuple[int, ...],
    flags: int,
    out: Array,
    lo: int,
    hi: int,
) -> None:
    """Flag the agents in sight, and blank the others' pair of entries in each block of `columns`.

    A single row belongs to the whole team, which sees what any of its herders does.
    """
    count, team = x.shape[1], out.shape[1] == 1
    for w in span(lo, hi):
        for row in range(out.shape[1]):
            for i in range(count):
                seen = False
                for h in range(row, herders.shape[1] if team else row + 1):
                    seen |= norm(*offset(x, i, herders, h, w, period)) <= reach
                out[w, row, flags + i] = seen
                for first in columns:
                    if not seen:
                        out[w, row, first + 2 * i] = out[w, row, first + 2 * i + 1] = 0


@Kernel
def describe_rows(
    values: Array, rows: tuple[int, ...], rolled: bool, first: int, out: Array, lo: int, hi: int
) -> None:
    """Some rows of `values[row, item, world]` as they are, item by item."""
    count = values.shape[1]
    for w in span(lo, hi):
        for h in range(out.shape[1]):
            for place in range(count):
                i = (place + h * rolled) % count
                for n, row in enumerate(rows):
                    out[w, h, first + len(rows) * place + n] = values[row, i, w]


@inline
def _squash(value: float | float32, scale: float) -> float32:
    """Into (-1, 1), with ±½ at ±`scale`."""
    return float32(value) / (abs(float32(value)) + float32(scale))


@inline
def _turned(frame: Array, h: int, w: int, x: float, y: float) -> tuple[float32, float32]:
    cos, sin = frame[0, h, w], frame[1, h, w]
    return cos * float32(x) + sin * float32(y), cos * float32(y) - sin * float32(x)


@inline
def _bearing(
    frame: Array, h: int, w: int, dx: float, dy: float, near: float
) -> tuple[float32, float32, float32]:
    """The direction of an offset in a herder's frame, and its closeness, from 1 down to 0."""
    x, y = _turned(frame, h, w, dx, dy)
    distance = np.sqrt(x * x + y * y)
    # The excess keeps rounding from carrying a direction past 1.
    inverse = float32(1) / (distance * float32(1 + 1e-6) + float32(1e-9))
    return x * inverse, y * inverse, float32(near) / (float32(near) + distance)


@Kernel
def describe_self(
    herders: Array,
    goal: Array,
    goal_radius: float,
    period: Period,
    scales: Pair,
    frame: Array,
    out: Array,
    lo: int,
    hi: int,
) -> None:
    """Set each herder's frame, and give its distance beyond the goal's edge on two scales."""
    for h in range(herders.shape[1]):
        for w in span(lo, hi):
            frame[0, h, w], frame[1, h, w] = outward(herders, h, goal, w, period)
            beyond = norm(*from_goal(herders, h, goal, w, period)) - goal_radius
            out[0, h, w], out[1, h, w] = _squash(beyond, scales[0]), _squash(beyond, scales[1])


@Kernel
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
    lo: int,
    hi: int,
) -> None:
    """The bearing of each listed agent and, given `radius`, its distance beyond the goal's edge."""
    for rank in range(listed.shape[0]):
        column = first + rank * (3 if radius is None else 4)
        for h in range(listed.shape[1]):
            along, across, close = out[column, h], out[column + 1, h], out[column + 2, h]
            beyond = close if radius is None else out[column + 3, h]
            for w in span(lo, hi):  # look-ups do not vectorise, so they get a loop of their own
                i = unsigned(max(listed[rank, h, w], 0))
                along[w], across[w] = offset(x, i, herders, h, w, period)
                if radius is not None:
                    beyond[w] = radius[i, w] - goal_radius
            for w in span(lo, hi):
                seen = float32(listed[rank, h, w] >= 0)
                ux, uy, closeness = _bearing(frame, h, w, along[w], across[w], near)
                along[w], across[w], close[w] = seen * ux, seen * uy, seen * closeness
                if radius is not None:
                    beyond[w] = seen * _squash(beyond[w], near)


@Kernel
def describe_herd(
    owner: Array,
    squared: Array,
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
        for i in range(targets.shape[1]):
            h = owner[0, i, w]
            if h >= 0 and squared[0, i, w] <= reach * reach:
                dx, dy = offset(targets, i, herders, h, w, period)
                for n, value in enumerate((1.0, dx, dy, max(radius[i, w] - goal_radius, 0.0))):
                    totals[w, h, n] += value
        for h in range(herders.shape[1]):
            count, seen = max(totals[w, h, 0], 1.0), totals[w, h, 0] > 0
            dx, dy = totals[w, h, 1] / count, totals[w, h, 2] / count
            ux, uy, closeness = _bearing(frame, h, w, dx, dy, far)
            out[first, h, w], out[first + 1, h, w] = ux, uy
            out[first + 2, h, w] = seen * closeness
            out[first + 3, h, w] = _squash(totals[w, h, 3] / count, far)


@Kernel
def describe_velocities(
    listed: Array, x: Array, frame: Array, first: int, out: Array, lo: int, hi: int
) -> None:
    for rank in range(listed.shape[0]):
        for h in range(listed.shape[1]):
            for w in span(lo, hi):
                i = listed[rank, h, w]
                vx, vy = _turned(frame, h, w, x[2, i, w], x[3, i, w])
                out[first + 2 * rank, h, w] = (i >= 0) * _squash(vx, 1.0)
                out[first + 2 * rank + 1, h, w] = (i >= 0) * _squash(vy, 1.0)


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
def to_rows(columns: Array, out: Array, lo: int, hi: int) -> None:
    """Turn `columns[column, herder, world]` into `out[world, herder, column]`."""
    tile = 16
    for start in range(lo, hi, tile):
        for h in range(columns.shape[1]):
            for column in range(columns.shape[0]):
                for w in span(start, min(start + tile, hi)):
                    out[w, h, column] = columns[column, h, w]
