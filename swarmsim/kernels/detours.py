"""Finding the way round an obstacle."""

import math

from swarmsim.kernels.basics import Pair, Period, images, norm, unit
from swarmsim.kernels.compiler import Array, inline
from swarmsim.kernels.terrain import (
    HALF_LENGTH,
    HALF_WIDTH,
    ROUNDING,
    X,
    Y,
    from_centre,
    surface,
    to_local,
    to_world,
)


@inline
def _entry(start: Pair, move: Pair, half: Pair) -> float:
    """The share of a move after which it enters a centred box; infinite if it never does."""
    enter, leave = 0.0, 1.0
    for axis in range(2):
        near = (-math.copysign(half[axis], move[axis]) - start[axis]) / move[axis]
        far = (math.copysign(half[axis], move[axis]) - start[axis]) / move[axis]
        enter, leave = max(enter, near), min(leave, far)
    return enter if enter < leave else math.inf


@inline
def _outermost(eye: Pair, toward: Pair, half: Pair, side: float) -> Pair:
    """The signs of the corner of a centred box that appears farthest to one side."""
    widest, signs = -math.inf, (0.0, 0.0)
    ax, ay = toward[0] - eye[0], toward[1] - eye[1]
    for sx in (-1.0, 1.0):
        for sy in (-1.0, 1.0):
            dx, dy = sx * half[0] - eye[0], sy * half[1] - eye[1]
            # This grows with the angle from -π to π, at a fraction of the cost of atan2.
            cross, dot = side * (ax * dy - ay * dx), ax * dx + ay * dy
            angle = math.copysign(1 - dot / (abs(dot) + abs(cross)), cross)
            if angle > widest:
                widest, signs = angle, (sx, sy)
    return signs


@inline
def _way_round(start: Pair, end: Pair, half: Pair, wide: Pair, side: float) -> tuple[float, Pair]:
    """The length of the way past the `half` box by the corners of the `wide` one, and the first."""
    sx, sy = _outermost(start, end, half, side)
    ex, ey = _outermost(end, start, half, -side)
    first, last = (sx * wide[0], sy * wide[1]), (ex * wide[0], ey * wide[1])
    length = norm(first[0] - start[0], first[1] - start[1]) + norm(
        end[0] - last[0], end[1] - last[1]
    )
    return length + abs(first[0] - last[0]) + abs(first[1] - last[1]), first


@inline
def _pinched(obstacles: Array, k: int, w: int, corner: Pair, period: Period, room: float) -> bool:
    """Whether another obstacle stands close to the end of this one that a corner is at."""
    reach = obstacles[HALF_LENGTH, k, w] + obstacles[ROUNDING, k, w]
    dx, dy = to_world(obstacles, k, w, math.copysign(reach, corner[0]), 0.0)
    x, y, pinched = obstacles[X, k, w] + dx, obstacles[Y, k, w] + dy, False
    for other in range(obstacles.shape[1]):
        pinched |= other != k and surface(obstacles, other, w, x, y, period)[0] < room
    return pinched


@inline
def detour(
    agents: Array, i: int, move: Pair, obstacles: Array, w: int, period: Period, clearance: float
) -> Pair:
    """A move of the same length for agent `i`, turned to pass the first obstacle in its way."""
    x, y, first, way = agents[0, i, w], agents[1, i, w], math.inf, move
    for n in range(obstacles.shape[1] * len(images(period))):
        k, image = divmod(n, len(images(period)))
        dx, dy = from_centre(obstacles, k, w, x, y, period, image)
        start, end = (
            to_local(obstacles, k, w, dx, dy),
            to_local(obstacles, k, w, dx + move[0], dy + move[1]),
        )
        length = obstacles[HALF_LENGTH, k, w] + obstacles[ROUNDING, k, w]
        width = obstacles[HALF_WIDTH, k, w] + obstacles[ROUNDING, k, w]
        # The margin shrinks so that the move starts outside it, and may end close to the obstacle.
        start_gap = max(abs(start[0]) - length, abs(start[1]) - width)
        end_gap = max(abs(end[0]) - length, abs(end[1]) - width)
        margin = 0.6 * min(clearance, start_gap, max(end_gap, 0.0))
        half = length + margin, width + margin
        local = end[0] - start[0], end[1] - start[1]
        entry = _entry(start, local, half)
        if start_gap > 0 and entry < first:
            wide = length + clearance, width + clearance
            first, best = entry, (True, math.inf)
            for side in (-1.0, 1.0):
                distance, corner = _way_round(start, end, half, wide, side)
                rank = _pinched(obstacles, k, w, corner, period, clearance), distance
                if rank < best:
                    along, across = unit(corner[0] - start[0], corner[1] - start[1])
                    best, size = rank, norm(*move)
                    way = to_world(obstacles, k, w, along * size, across * size)
    return way
