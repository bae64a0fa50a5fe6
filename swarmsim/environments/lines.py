"""Whether a straight line passes a segment or an obstacle."""

from typing import NamedTuple

from swarmsim.engine import Space, Vec, cross, dot, rotated, squared
from swarmsim.engine.space import image_count
from swarmsim.environments.outlines import Outline, from_centre


class Line(NamedTuple):
    """It needs a margin on each side, which goes evenly from `near` at its start to `far`."""

    start: Vec
    move: Vec
    near: float
    far: float


def bare_line(start: Vec, move: Vec) -> Line:
    return Line(start, move, 0.0, 0.0)


def _grazes(line: Line, offset: Vec, side: float, radius: float) -> bool:
    """Whether a disc lies beside the line and within its margin. All is scaled by its length²."""
    along, length = dot(offset, line.move), squared(line.move)
    margin = (radius + line.near) * length + (line.far - line.near) * along
    return (along > 0) & (along < length) & (side * side * length <= margin * margin)


def cuts(line: Line, a: Vec, b: Vec, radius: float) -> bool:
    """Whether a segment with round ends is in the way of a line whose own ends are clear of it."""
    a, b = a - line.start, b - line.start
    of_a, of_b = cross(line.move, a), cross(line.move, b)
    of_start = cross(a, b)
    crosses = (of_a * of_b < 0) & (of_start * (of_start + of_a - of_b) < 0)
    return crosses | _grazes(line, a, of_a, radius) | _grazes(line, b, of_b, radius)


def cuts_outline(line: Line, outline: Outline, space: Space) -> bool:
    """A line from outside meets a rectangle only if it meets a diagonal."""
    rising = rotated(outline.half, outline.axis)
    falling = rotated(Vec(outline.half.x, -outline.half.y), outline.axis)
    found, half = False, line.move * 0.5
    for image in range(image_count(space.period)):
        start = from_centre(outline, line.start + half, image, space) - half
        seen = Line(start, line.move, line.near, line.far)
        found |= cuts(seen, rising, -rising, outline.rounding)
        found |= cuts(seen, falling, -falling, outline.rounding)
    return found
