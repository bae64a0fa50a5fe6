"""Walls, periodic boxes, obstacles and the moving goal.

Every obstacle is a rounded rectangle; a circle is one whose straight edges have no length.
"""

import math

import numpy as np

from swarmsim.kernels.basics import Pair, Period, images, norm, shortest, span, to_image
from swarmsim.kernels.compiler import Array, Kernel, inline

# The rows of `obstacles[row, obstacle, world]`. The half sizes leave out the rounding.
X, Y, COS, SIN, HALF_LENGTH, HALF_WIDTH, ROUNDING = range(7)
OBSTACLE_ROWS = 7
# Agents stop this share of an obstacle's size away from it, where its normal is still well defined.
_SKIN = 2e-7
# A move that grazes an obstacle nears it ever more slowly, and is stopped after so many advances.
_ADVANCES = 40
# In a periodic box, a move is followed through so many half boxes at most.
_LEGS = 1000


@inline
def skin(obstacles: Array, k: int, w: int) -> float:
    return _SKIN * (
        obstacles[HALF_LENGTH, k, w] + obstacles[HALF_WIDTH, k, w] + obstacles[ROUNDING, k, w]
    )


@inline
def to_local(obstacles: Array, k: int, w: int, dx: float, dy: float) -> Pair:
    """A vector along and across an obstacle."""
    cos, sin = obstacles[COS, k, w], obstacles[SIN, k, w]
    return cos * dx + sin * dy, cos * dy - sin * dx


@inline
def from_centre(
    obstacles: Array, k: int, w: int, x: float, y: float, period: Period, image: int
) -> Pair:
    """A point as seen from the centre of one of an obstacle's `images`."""
    dx, dy = shortest(x - obstacles[X, k, w], y - obstacles[Y, k, w], period)
    shift = to_image(image, period)
    return (dx, dy) if period is None else (dx - shift[0], dy - shift[1])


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
    nearest = _surface(obstacles, k, w, *from_centre(obstacles, k, w, x, y, period, 0))
    if period is not None:  # the nearest centre need not have the nearest surface
        for image in images(period):
            other = _surface(obstacles, k, w, *from_centre(obstacles, k, w, x, y, period, image))
            nearest = other if other[0] < nearest[0] else nearest
    return nearest


@inline
def _surface(obstacles: Array, k: int, w: int, dx: float, dy: float) -> tuple[float, float, float]:
    along, across = to_local(obstacles, k, w, dx, dy)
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
                closeness = 1 / max(gap, skin(obstacles, k, w))
                push = strength * max(closeness - 1 / reach, 0.0) * closeness * closeness
                force[0, i, w] += min(push, max_force) * nx
                force[1, i, w] += min(push, max_force) * ny


@inline
def _free_share(obstacles: Array, k: int, w: int, start: Pair, move: Pair, most: float) -> float:
    """The share of a move, up to `most`, after which it meets an obstacle centred on the origin.

    A convex obstacle lies wholly behind the tangent at its nearest point, so it is always safe to
    advance to that line. Doing so again and again ends at the surface, or passes the obstacle.
    """
    share, margin = 0.0, skin(obstacles, k, w)
    for _ in range(_ADVANCES):
        x, y = start[0] + share * move[0], start[1] + share * move[1]
        gap, nx, ny = _surface(obstacles, k, w, x, y)
        approach, room = -(move[0] * nx + move[1] * ny), max(gap - margin, 0.0)
        if not approach * (most - share) > room:
            return most
        share += room / approach
        if room <= 1e-3 * margin:
            break
    return share


@inline
def _legs(move: Pair, period: Period) -> float:
    """So many that only the images round the start of one can be in its way."""
    if period is None:
        return 1.0
    return max(1.0, np.ceil(2 * max(abs(move[0]) / period[0], abs(move[1]) / period[1])))


@inline
def _first_contact(
    obstacles: Array, w: int, start: Pair, move: Pair, period: Period
) -> tuple[float, int]:
    """The share of a move that can be made, and the obstacle that ends it, or -1."""
    legs = _legs(move, period)
    step = move[0] / legs, move[1] / legs
    for leg in range(int(min(legs, _LEGS))):
        x, y, free, met = start[0] + leg * step[0], start[1] + leg * step[1], 1.0, -1
        for k in range(obstacles.shape[1]):
            for image in images(period):
                relative = from_centre(obstacles, k, w, x, y, period, image)
                share = _free_share(obstacles, k, w, relative, step, free)
                if share < free:
                    free, met = share, k
        if met >= 0:
            return (leg + free) / legs, met
    return min(legs, _LEGS) / legs, -1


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
    """Cut each move short where it would enter an obstacle, so that no speed tunnels through."""
    for i in range(x.shape[1]):
        may_hit = period is not None
        for k in range(obstacles.shape[1]):
            for w in span(lo, hi):  # a quick test that vectorises, and that most moves pass
                gap, nx, ny = surface(obstacles, k, w, before[0, i, w], before[1, i, w], None)
                dx, dy = x[0, i, w] - before[0, i, w], x[1, i, w] - before[1, i, w]
                may_hit |= -(dx * nx + dy * ny) > gap - skin(obstacles, k, w)
        for w in span(lo, hi if may_hit else lo):
            start = before[0, i, w], before[1, i, w]
            move = x[0, i, w] - start[0], x[1, i, w] - start[1]
            share, met = _first_contact(obstacles, w, start, move, period)
            if share < 1:
                x[0, i, w], x[1, i, w] = start[0] + share * move[0], start[1] + share * move[1]
            if velocity is not None and met >= 0:
                _, nx, ny = surface(obstacles, met, w, x[0, i, w], x[1, i, w], period)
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
