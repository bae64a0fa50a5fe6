"""Walls, periodic boxes, obstacles and the moving goal.

Every obstacle is a rounded rectangle; a circle is one whose straight edges have no length.
"""

import math

import numpy as np

from swarmsim.kernels.basics import Pair, Period, norm, shortest, span
from swarmsim.kernels.compiler import Array, Kernel, inline

# The rows of `obstacles[row, obstacle, world]`. The half sizes leave out the rounding.
X, Y, COS, SIN, HALF_LENGTH, HALF_WIDTH, ROUNDING = range(7)
OBSTACLE_ROWS = 7
# Agents stop this far from an obstacle, where its normal is still well defined.
_SKIN = 1e-6


@inline
def to_local(obstacles: Array, k: int, w: int, x: float, y: float, period: Period) -> Pair:
    """A point along and across an obstacle."""
    dx, dy = shortest(x - obstacles[X, k, w], y - obstacles[Y, k, w], period)
    cos, sin = obstacles[COS, k, w], obstacles[SIN, k, w]
    return cos * dx + sin * dy, cos * dy - sin * dx


@inline
def to_world(obstacles: Array, k: int, w: int, along: float, across: float) -> Pair:
    """A vector given along and across an obstacle, in the world's axes."""
    cos, sin = obstacles[COS, k, w], obstacles[SIN, k, w]
    return cos * along - sin * across, sin * along + cos * across


@inline
def surface(
    obstacles: Array, k: int, w: int, x: float, y: float, period: Period
) -> tuple[float, float, float]:
    """The distance to an obstacle (not positive inside it) and its outward normal."""
    along, across = to_local(obstacles, k, w, x, y, period)
    along = math.copysign(max(abs(along) - obstacles[HALF_LENGTH, k, w], 0.0), along)
    across = math.copysign(max(abs(across) - obstacles[HALF_WIDTH, k, w], 0.0), across)
    length = norm(along, across)
    scale = 1 / length if length > 0 else 0.0
    nx, ny = to_world(obstacles, k, w, along * scale, across * scale)
    return length - obstacles[ROUNDING, k, w], nx, ny


@Kernel
def mark_blocked(x: Array, obstacles: Array, period: Period, blocked: Array) -> None:
    for k in range(obstacles.shape[1]):
        for i in range(x.shape[1]):
            for w in range(x.shape[2]):
                blocked[i, w] |= surface(obstacles, k, w, x[0, i, w], x[1, i, w], period)[0] <= 0


@Kernel
def repel_from_obstacles(
    x: Array,
    obstacles: Array,
    period: Period,
    strength: float,
    reach: float,
    max_force: float,
    force: Array,
    lo: int,
    hi: int,
) -> None:
    for k in range(obstacles.shape[1]):
        for i in range(x.shape[1]):
            for w in span(lo, hi):
                gap, nx, ny = surface(obstacles, k, w, x[0, i, w], x[1, i, w], period)
                closeness = 1 / max(gap, _SKIN)
                push = strength * max(closeness - 1 / reach, 0.0) * closeness * closeness
                force[0, i, w] += min(push, max_force) * nx
                force[1, i, w] += min(push, max_force) * ny


@Kernel
def stop_at_obstacles(
    before: Array,
    x: Array,
    velocity: Array | None,
    obstacles: Array,
    period: Period,
    lo: int,
    hi: int,
) -> None:
    """Cut each move short at the tangent of the obstacle's nearest point.

    A convex obstacle lies wholly behind that line, so no speed can tunnel through it.
    """
    for k in range(obstacles.shape[1]):
        for i in range(x.shape[1]):
            for w in span(lo, hi):
                x0, y0 = before[0, i, w], before[1, i, w]
                gap, nx, ny = surface(obstacles, k, w, x0, y0, period)
                dx, dy = x[0, i, w] - x0, x[1, i, w] - y0
                approach, room = -(dx * nx + dy * ny), max(gap - _SKIN, 0.0)
                hits = approach > room
                x[0, i, w] = x0 + dx * (room / approach) if hits else x[0, i, w]
                x[1, i, w] = y0 + dy * (room / approach) if hits else x[1, i, w]
                if velocity is not None and hits:
                    inward = min(velocity[2, i, w] * nx + velocity[3, i, w] * ny, 0.0)
                    velocity[2, i, w] -= inward * nx
                    velocity[3, i, w] -= inward * ny


@Kernel
def reflect(x: Array, velocity: Array | None, low: Pair, high: Pair, lo: int, hi: int) -> None:
    for axis in range(2):
        size = high[axis] - low[axis]
        for i in range(x.shape[1]):
            for w in span(lo, hi):
                if not low[axis] <= x[axis, i, w] <= high[axis]:
                    folded = (x[axis, i, w] - low[axis]) % (2 * size)
                    x[axis, i, w] = high[axis] - abs(folded - size)
                    if velocity is not None and folded > size:
                        velocity[2 + axis, i, w] *= -1


@Kernel
def wrap(x: Array, low: Pair, high: Pair, lo: int, hi: int) -> None:
    for axis in range(2):
        size = high[axis] - low[axis]
        for i in range(x.shape[1]):
            for w in span(lo, hi):
                x[axis, i, w] -= size * np.floor((x[axis, i, w] - low[axis]) / size)


@Kernel
def move_goal(goal: Array, chord: Pair, turn: Pair, lo: int, hi: int) -> None:
    """Follow an arc. Both pairs are complex factors on the goal's velocity, in rows 2 and 3."""
    for w in span(lo, hi):
        velocity = complex(goal[2, 0, w], goal[3, 0, w])
        move, turned = complex(*chord) * velocity, complex(*turn) * velocity
        goal[0, 0, w], goal[1, 0, w] = goal[0, 0, w] + move.real, goal[1, 0, w] + move.imag
        goal[2, 0, w], goal[3, 0, w] = turned.real, turned.imag
