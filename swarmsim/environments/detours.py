"""Finding the way round an obstacle."""

import math

from swarmsim.engine import ZERO, Space, Vec, cross, dot, norm, rotated, unit, unrotated
from swarmsim.engine.space import image_count
from swarmsim.environments.outlines import from_centre, outline_of, surface
from swarmsim.state.ground import Obstacles

# The share of the room that is kept free when testing whether an obstacle is in the way.
_MARGIN = 0.6


def detour(
    point: Vec, move: Vec, obstacles: Obstacles | None, clearance: float, space: Space, w: int
) -> Vec:
    """A move of the same length from a point, turned to pass the first obstacle in its way."""
    if obstacles is None:
        return move
    first, way, images = math.inf, move, image_count(space.period)
    for n in range(obstacles.count * images if clearance > 0 else 0):
        k, image = n // images, n % images
        outline = outline_of(obstacles, k, w)
        offset = from_centre(outline, point, image, space)
        start, end = unrotated(offset, outline.axis), unrotated(offset + move, outline.axis)
        box = _widened(outline.half, outline.rounding)
        # The margin shrinks so that the move starts outside it, and may end close to the obstacle.
        start_gap, end_gap = _outside(start, box), _outside(end, box)
        half = _widened(box, _MARGIN * min(clearance, start_gap, max(end_gap, 0.0)))
        entry = _entry(start, end - start, half)
        if start_gap > 0 and entry < first:
            first, best = entry, (True, math.inf)
            for side in (-1.0, 1.0):
                length, corner = _way_round(start, end, half, _widened(box, clearance), side)
                rank = _is_pinched(obstacles, k, corner, clearance, space, w), length
                if rank < best:
                    best, way = rank, rotated(unit(corner - start) * norm(move), outline.axis)
    return way


def _widened(half: Vec, margin: float) -> Vec:
    return Vec(half.x + margin, half.y + margin)


def _outside(point: Vec, half: Vec) -> float:
    return max(abs(point.x) - half.x, abs(point.y) - half.y)


def _entry(start: Vec, move: Vec, half: Vec) -> float:
    """The share of a move after which it enters a centred box; infinite if it never does."""
    enter, leave = 0.0, 1.0
    for axis in range(2):
        edge = math.copysign(half[axis], move[axis])
        enter = max(enter, (-edge - start[axis]) / move[axis])
        leave = min(leave, (edge - start[axis]) / move[axis])
    return enter if enter < leave else math.inf


def _outermost(eye: Vec, toward: Vec, half: Vec, side: float) -> Vec:
    """The signs of the corner of a centred box that appears farthest to one side."""
    widest, signs, ahead = -math.inf, ZERO, toward - eye
    for sx in (-1.0, 1.0):
        for sy in (-1.0, 1.0):
            sight = Vec(sx * half.x, sy * half.y) - eye
            aside, along = side * cross(ahead, sight), dot(ahead, sight)
            # A pseudo-angle: it grows with the angle from -π to π, and costs less than atan2.
            angle = math.copysign(1 - along / (abs(along) + abs(aside)), aside)
            if angle > widest:
                widest, signs = angle, Vec(sx, sy)
    return signs


def _way_round(start: Vec, end: Vec, half: Vec, wide: Vec, side: float) -> tuple[float, Vec]:
    """The length of the way past the `half` box by the corners of the `wide` one, and the first."""
    near, far = _outermost(start, end, half, side), _outermost(end, start, half, -side)
    first, last = Vec(near.x * wide.x, near.y * wide.y), Vec(far.x * wide.x, far.y * wide.y)
    length = norm(first - start) + norm(end - last)
    return length + abs(first.x - last.x) + abs(first.y - last.y), first


def _is_pinched(
    obstacles: Obstacles, k: int, corner: Vec, room: float, space: Space, w: int
) -> bool:
    """Whether another obstacle stands close to the end of this one that a corner is at."""
    outline, pinched = outline_of(obstacles, k, w), False
    tip = outline.centre + outline.axis * math.copysign(outline.half.x + outline.rounding, corner.x)
    for other in range(obstacles.count):
        pinched |= other != k and surface(outline_of(obstacles, other, w), tip, space)[0] < room
    return pinched
