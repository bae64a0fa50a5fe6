"""The store of fences and polygons, as line segments in a tree, and the queries on it.

`layout` is the number of a layout. A search goes from one leaf to the next by `next_near`.
"""

import math
from typing import NamedTuple

from swarmsim.engine import ZERO, Array, Vec, norm, squared, unit
from swarmsim.geometry.convex import ROUNDING, RoundedBox, fraction_before
from swarmsim.geometry.grids import Grid, cell_of
from swarmsim.geometry.lines import Line, bare_line, cuts, meets_box, to_segment, winding


class Fences(NamedTuple):
    """Line segments with round ends, in a bounding-box tree for each of several layouts.

    Nodes are in depth-first order, and each leaf holds one segment.
    """

    root: Array  # [layout]: its first node, which is also the end of the layout before
    after: Array  # [node]: the next one that is not among its descendants
    box: Array  # [node, (centre, half sizes)]
    ends: Array  # [node, (start, end, radius)]
    opaque: Array  # [node]
    solid: Array  # [node]: whether the segment has the inside of a shape to its left
    grid: Grid
    # [layout, cell]: nothing is nearer than this to any point of the cell. One row may serve all.
    free: Array


def free_round(fences: Fences, layout: int, point: Vec) -> float:
    """A quick lower bound on the distance to any fence."""
    return fences.free[min(layout, len(fences.free) - 1), cell_of(fences.grid, point)]


def next_near(fences: Fences, layout: int, last: int, start: Vec, move: Vec, margin: float) -> int:
    """The next leaf whose box is within a margin of a move. A search begins and ends with -1."""
    n = max(last + 1, fences.root[layout])
    middle = start + move * 0.5
    while n < fences.root[layout + 1]:
        centre = Vec(fences.box[n, 0], fences.box[n, 1]) - middle
        if not meets_box(centre, move, fences.box[n, 2] + margin, fences.box[n, 3] + margin):
            n = fences.after[n]
        elif fences.after[n] == n + 1:
            return n
        else:
            n += 1
    return -1


def segment_of(fences: Fences, n: int) -> tuple[Vec, Vec, float]:
    ends = fences.ends
    return Vec(ends[n, 0], ends[n, 1]), Vec(ends[n, 2], ends[n, 3]), ends[n, 4]


def segment_box(fences: Fences, n: int, body: float) -> RoundedBox:
    """As the centre of a body of this radius meets it."""
    a, b, radius = segment_of(fences, n)
    length = norm(b - a)
    axis = (b - a) / length if length > 0 else Vec(1, 0)
    return RoundedBox((a + b) * 0.5, axis, Vec(length / 2, 0), radius + body)


def fence_gap(fences: Fences | None, layout: int, point: Vec, most: float) -> float:
    """The distance to the nearest fence or edge, up to `most`."""
    if fences is None:
        return most
    return to_nearest(fences, layout, point, most)[0]


def to_nearest(fences: Fences, layout: int, point: Vec, most: float) -> tuple[float, Vec]:
    """The same, with the direction to it."""
    gap, towards = most, ZERO
    n = (
        -1
        if free_round(fences, layout, point) >= most
        else next_near(fences, layout, -1, point, ZERO, most)
    )
    while n >= 0:
        a, b, radius = segment_of(fences, n)
        offset = to_segment(point, a, b)
        if norm(offset) - radius < gap:
            gap, towards = norm(offset) - radius, offset
        n = next_near(fences, layout, n, point, ZERO, max(gap, 0.0))
    return gap, unit(towards)


def is_within(fences: Fences | None, layout: int, point: Vec, margin: float) -> bool:
    """Whether a point is inside a shape, or no more than a margin from one."""
    if fences is None:
        return False
    if not free_round(fences, layout, point) <= margin or math.isnan(point.x):
        return False
    ray = Vec(max(fences.grid.low.x + fences.grid.side / fences.grid.scale.x - point.x, 0.0), 0)
    turns, n = 0, next_near(fences, layout, -1, point, ray, 0.0)
    while n >= 0:
        a, b, _ = segment_of(fences, n)
        turns += winding(point, a, b) if fences.solid[n] else 0
        n = next_near(fences, layout, n, point, ray, 0.0)
    return turns > 0 or fence_gap(fences, layout, point, 2 * margin + 1e-300) <= margin


def is_fenced_off(fences: Fences | None, layout: int, line: Line, only_opaque: bool) -> bool:
    if fences is None:
        return False
    return fence_in_way(fences, layout, line, only_opaque) >= 0


def fence_in_way(fences: Fences, layout: int, line: Line, only_opaque: bool) -> int:
    """A leaf whose segment cuts a line, or -1."""
    margin, end = max(line.near, line.far), line.start + line.move
    free = free_round(fences, layout, line.start) + free_round(fences, layout, end) - 2 * margin
    if free > 0 and free * free > squared(line.move):
        return -1
    n = next_near(fences, layout, -1, line.start, line.move, margin)
    while n >= 0:
        a, b, radius = segment_of(fences, n)
        if (fences.opaque[n] or not only_opaque) and cuts(line, a, b, radius):
            return n
        n = next_near(fences, layout, n, line.start, line.move, margin)
    return -1


def enters(fences: Fences, layout: int, start: Vec, move: Vec) -> bool:
    """Whether a move passes through a shape or ends in one."""
    passes = is_fenced_off(fences, layout, bare_line(start, move), False)
    return passes or is_within(fences, layout, start + move, 0.0)


def _slack(grid: Grid) -> float:
    """More than the skin of any segment."""
    size = grid.side / min(grid.scale.x, grid.scale.y)
    return 1e-6 * size + ROUNDING * (abs(grid.low.x) + abs(grid.low.y))


def fence_contact(
    fences: Fences | None, layout: int, start: Vec, move: Vec, body: float
) -> tuple[float, int]:
    """The fraction of a move that a body of this radius makes, and the leaf that ends it, or -1."""
    free, met = 1.0, -1
    if fences is None:
        return free, met
    if not norm(move) + body >= free_round(fences, layout, start):
        return free, met
    margin = body + _slack(fences.grid)
    n = next_near(fences, layout, -1, start, move, margin)
    while n >= 0:
        box = segment_box(fences, n, body)
        fraction = fraction_before(box, start - box.centre, move, free)
        if fraction < free:
            free, met = fraction, n
        n = next_near(fences, layout, n, start, move * free, margin)
    return free, met
