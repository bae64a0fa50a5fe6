"""Shortest ways on a visibility graph, whose nodes are the corners of the terrain at a clearance.

A `graph` has a *chart* for each layout and each set of zones to stay out of. Where obstacles are
drawn, each world has charts of its own.
"""

import math
from typing import NamedTuple

from swarmsim.engine import ZERO, Array, Fields, Vec, between, norm
from swarmsim.environments.fences import cell_of, fence_gap, is_fenced_off, is_on
from swarmsim.environments.lines import Line
from swarmsim.environments.outlines import obstacle_gap
from swarmsim.environments.screens import is_obstructed
from swarmsim.navigation.regions import Regions, beyond
from swarmsim.state.ground import layout_of

# In place of a corner: straight there, and no way at all.
DIRECT, NOWHERE = -1, -2


class Chart(NamedTuple):
    """Which of a graph's `fences` hold, which of its tables, and which world's obstacles."""

    layout: int
    table: int
    w: int


class Way(NamedTuple):
    """How long a way is, and the vector of its first straight part."""

    length: float
    toward: Vec


def chart_of(graph: Fields, traveller: int, w: int) -> Chart:
    """Traveller 0 is a herder, and the others are the kinds of target."""
    zones = graph.zones[traveller]
    layout = zones * graph.layouts + layout_of(graph.layout, w)
    return Chart(layout, zones * graph.worlds + w if graph.worlds else layout, w)


def corner_of(graph: Fields, chart: Chart, n: int) -> Vec:
    return Vec(graph.corners[chart.table, n, 0], graph.corners[chart.table, n, 1])


def room_at(graph: Fields, chart: Chart, point: Vec) -> float:
    """The distance to the terrain, up to the clearance."""
    room = fence_gap(graph.fences, chart.layout, point, graph.clearance)
    return obstacle_gap(graph.obstacles, point, room, graph.space, chart.w)


def is_open(graph: Fields, chart: Chart, start: Vec, move: Vec, near: float, far: float) -> bool:
    """Whether a way may take this line, given the room at each end, of which it keeps a share."""
    line = Line(start, move, graph.margin * near, graph.margin * far)
    return (
        min(near, far) > 0
        and not is_fenced_off(graph.fences, chart.layout, line, False)
        and not is_obstructed(graph.obstacles, line, False, graph.space, chart.w)
    )


def sees_corner(graph: Fields, chart: Chart, point: Vec, room: float, n: int) -> bool:
    move = between(point, corner_of(graph, chart, n), graph.space)
    return is_open(graph, chart, point, move, room, graph.room[chart.table, n])


def _candidates(graph: Fields, chart: Chart, point: Vec, all_of_them: bool) -> tuple[int, int]:
    """The span of `graph.listed` that has the corners that a point may see."""
    if all_of_them or graph.worlds or not is_on(graph.grid, point):
        return 0, graph.corners.shape[1]
    cell = cell_of(graph.grid, point)
    return graph.first[chart.table, cell], graph.first[chart.table, cell + 1]


def _by_corners(
    graph: Fields, chart: Chart, start: Vec, end: Vec, near: float, far: float, thorough: bool
) -> Way:
    """Sight is tested only for a way that would be the best so far."""
    best, space = Way(math.inf, ZERO), graph.space
    first, last = _candidates(graph, chart, start, thorough)
    second, final = _candidates(graph, chart, end, thorough)
    hidden = seen = 0  # a bit for each of the end's first candidates
    for place in range(first, last):
        a = graph.listed[place]
        toward = between(start, corner_of(graph, chart, a), space)
        least = norm(toward) + norm(between(corner_of(graph, chart, a), end, space))
        if not (least < best.length and sees_corner(graph, chart, start, near, a)):
            continue
        for other in range(second, final):
            b, bit = graph.listed[other], 1 << other - second if other - second < 62 else 0
            rest = norm(between(corner_of(graph, chart, b), end, space))
            length = norm(toward) + graph.apart[chart.table, a, b] + rest
            # On a corner, the way sets out for the next one.
            if length < best.length and not hidden & bit and norm(toward) > 1e-9 * length:
                if seen & bit or sees_corner(graph, chart, end, far, b):
                    best, seen = Way(length, toward), seen | bit
                else:
                    hidden |= bit
    return best


def shortest(graph: Fields | None, traveller: int, start: Vec, move: Vec, w: int) -> Way:
    """The way to where a move ends. If there is none, it is the move itself."""
    straight = Way(norm(move), move)
    if graph is None:
        return straight
    chart, end = chart_of(graph, traveller, w), start + move
    near, far = room_at(graph, chart, start), room_at(graph, chart, end)
    if not min(near, far) > 0 or is_open(graph, chart, start, move, near, far):
        return straight
    for thorough in range(1 if graph.worlds else 2):
        way = _by_corners(graph, chart, start, end, near, far, thorough > 0)
        if way.length < math.inf:
            return way
    return straight


def straight_in(
    graph: Fields, chart: Chart, regions: Regions, r: int, point: Vec, room: float
) -> float:
    """The distance to the nearest point of a region; infinite if the way there is not open."""
    length, inward = beyond(regions, r, point)
    if length <= 0:
        return 0.0
    far = room_at(graph, chart, point + inward * length)
    return length if is_open(graph, chart, point, inward * length, room, far) else math.inf


def first_corner(
    graph: Fields, chart: Chart, regions: Regions, r: int, onward: Array, point: Vec
) -> int:
    """That of the shortest way into a region, given each corner's distance `onward` to it."""
    room, best, least = room_at(graph, chart, point), NOWHERE, math.inf
    if not room > 0:
        return NOWHERE
    if straight_in(graph, chart, regions, r, point, room) < math.inf:
        return DIRECT
    for thorough in range(1 if graph.worlds else 2):
        first, last = _candidates(graph, chart, point, thorough > 0)
        for place in range(first, last if best == NOWHERE else first):
            n = graph.listed[place]
            length = norm(corner_of(graph, chart, n) - point) + onward[n]
            if length < least and sees_corner(graph, chart, point, room, n):
                best, least = n, length
    return best
