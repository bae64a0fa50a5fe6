"""Shortest routes on a visibility graph, whose nodes are the terrain's corners at a clearance.

A graph has a *layer* for each layout, each set of zones to stay out of and each *tier*. Where
obstacles are drawn or levels generated, each world has layers of its own. The corners of the first
tier keep the clearance, and those of the later ones fit into narrower gaps. A search takes the
first tier that has a route.

Slow ground adds corners to the first tier, and a delay to the length of each line that crosses it.
"""

import math
from typing import NamedTuple

from swarmsim.engine import ZERO, Array, Constant, Record, Space, Vec, between, norm
from swarmsim.geometry.convex import Obstacles, may_pass_near
from swarmsim.geometry.fences import Fences
from swarmsim.geometry.grids import Grid, cell_of, is_on
from swarmsim.geometry.lines import Line
from swarmsim.geometry.regions import Regions, beyond
from swarmsim.geometry.terrain import Bounds, Terrain, distance_to, is_blocked, layout_of, wall_gap
from swarmsim.navigation.destinations import Destinations
from swarmsim.navigation.hubs import Hubs, corner_distance
from swarmsim.navigation.slowness import Slowness, delay_along

# In place of a corner: straight there, and no route at all.
DIRECT, NOWHERE = -1, -2
NO_ROUTE = math.inf
# So many corners have a bit each in one integer.
_BLOCK = 62
# Most routes round an obstacle are longer than the straight line by less than so many clearances.
_DETOUR = 2


class Homing(Record):
    """In a maze with one circle for a goal, how far that is from each corner of the first tier."""

    onward: Array  # [world, corner]
    centre: Array  # [world, axis]: where the goal was
    drawn: Array  # [world]: a digest of the terrain that it was in


class Graph(Record):
    """Below, a `layout` is one of the task's layouts with one set of zones and slow fields."""

    # What routes go round. The fences include the zones and the obstacles that stand still.
    fences: Fences | None
    obstacles: Obstacles | None  # those that are drawn
    walls: Bounds | None
    space: Space
    goals: Destinations | None
    slowness: Slowness | None

    # What picks a layer.
    zones: Array  # [traveller]: its set of zones
    layouts: int  # that the task has
    layout: Array | Constant | None  # [world]: which of those it has
    worlds: int  # that have layers of their own: all, or 0
    tiers: int

    clearance: float
    tolerance: float  # nearer than this, two things are taken to touch
    narrow: Array  # [layout]: the clearance that closes none of its gates
    least_room: Array  # [layout, tier]: a corner with less round it is not used
    margins: Array  # [tier]: the fraction of the room at its ends that a line keeps free
    still: Array  # [layout, corner, axis]: the fences' corners in the first tier, padded with NaN
    anchors: Array  # [layout, anchor, number]: where those of the later tiers are fitted

    # Each layer has a table.
    used: Array  # [table]: how many corners it has
    corners: Array  # [table, corner, axis]
    room: Array  # [table, corner]: the distance to the terrain, up to the clearance
    apart: Array  # [table, corner or hub, corner]: the length of the route between them
    hubs: Hubs | None  # if there are too many corners to table all pairs
    onward: Array  # [table, region, corner]: the length of the route into the region
    homing: Homing | None

    # For the first tier, the corners that each cell of a grid is likely to see.
    grid: Grid
    is_listed: Array  # [layout]: whether it has such lists
    first: Array  # [table, cell]: its first place in `listed`, and the end of the one before
    listed: Array  # [place]: a corner. It begins with all of them, in order


class Layer(NamedTuple):
    """The part of a graph that one search uses."""

    layout: int  # of the graph's fences
    table: int
    tier: int
    w: int  # the world whose obstacles count


class Route(NamedTuple):
    """How long a route is, and the vector of its first straight part."""

    length: float
    toward: Vec


def layer_of(graph: Graph, traveller: int, tier: int, w: int) -> Layer:
    """Traveller 0 is a herder, and the others are the kinds of target."""
    zones = graph.zones[traveller]
    layout = zones * graph.layouts + layout_of(graph.layout, w)
    number = zones * graph.worlds + w if graph.worlds else layout
    return Layer(layout, number * graph.tiers + tier, tier, w)


def in_tier(layer: Layer, tier: int) -> Layer:
    return Layer(layer.layout, layer.table - layer.tier + tier, tier, layer.w)


def corner_of(graph: Graph, layer: Layer, n: int) -> Vec:
    return Vec(graph.corners[layer.table, n, 0], graph.corners[layer.table, n, 1])


def terrain_in(graph: Graph, layer: Layer) -> Terrain:
    return Terrain(graph.space, graph.obstacles, graph.fences, Constant(layer.layout), None, None)


def gap_from(graph: Graph, layer: Layer, point: Vec, most: float) -> float:
    """The distance to the terrain, up to `most`."""
    return distance_to(terrain_in(graph, layer), point, most, layer.w)


def room_at(graph: Graph, layer: Layer, point: Vec) -> float:
    """The same, up to the clearance. There is none outside the walls."""
    if wall_gap(graph.walls, point) < -graph.tolerance:
        return 0.0
    return gap_from(graph, layer, point, graph.clearance)


def is_clear(graph: Graph, layer: Layer, centre: Vec, radius: float) -> bool:
    """Whether no terrain or wall reaches into a disc."""
    return min(gap_from(graph, layer, centre, radius), wall_gap(graph.walls, centre)) >= radius


def line_of(graph: Graph, layer: Layer, start: Vec, move: Vec, near: float, far: float) -> Line:
    """A route keeps a fraction of the room that it has at each end of a line."""
    margin = graph.margins[layer.tier]
    return Line(start, move, margin * near, margin * far)


def delay(graph: Graph, layer: Layer, start: Vec, move: Vec) -> float:
    """What slow ground adds to the length of a line."""
    return _delay(graph.slowness, layer.layout // graph.layouts, start, move)


def _delay(slowness: Slowness | None, which: int, start: Vec, move: Vec) -> float:
    if slowness is None:
        return 0.0
    return delay_along(slowness, which, start, move)


def is_open(graph: Graph, layer: Layer, start: Vec, move: Vec, near: float, far: float) -> bool:
    """Whether a route may take this line, given the room at each end."""
    line = line_of(graph, layer, start, move, near, far)
    return min(near, far) > 0 and not is_blocked(terrain_in(graph, layer), line, False, layer.w)


def sees_corner(graph: Graph, layer: Layer, point: Vec, room: float, n: int) -> bool:
    move = between(point, corner_of(graph, layer, n), graph.space)
    return is_open(graph, layer, point, move, room, graph.room[layer.table, n])


def _passes(graph: Graph, layer: Layer) -> int:
    """The corners that a cell is likely to see are tried first, if the layer has them listed."""
    return 2 if layer.tier == 0 and graph.is_listed[layer.layout] else 1


def candidates(graph: Graph, layer: Layer, point: Vec, all_of_them: bool) -> tuple[int, int]:
    """The span of `graph.listed` that has the corners that a point may see."""
    if all_of_them or _passes(graph, layer) == 1 or not is_on(graph.grid, point):
        return 0, graph.used[layer.table]
    cell = cell_of(graph.grid, point)
    return graph.first[layer.table, cell], graph.first[layer.table, cell + 1]


def _by_corners(
    graph: Graph,
    layer: Layer,
    start: Vec,
    end: Vec,
    near: float,
    far: float,
    thorough: bool,
    longest: float,
) -> Route:
    """The shortest route below `longest`. Sight is tested only for one that would be the best so
    far. Unless `thorough`, only the listed corners are tried or, with no lists, only short detours.

    The end's candidates are taken in blocks, with a bit for each that is known to be `seen` or
    `hidden`. Of several blocks, most are wholly hidden, so that is found out first.
    """
    if not thorough and _passes(graph, layer) == 1:
        longest = norm(end - start) + _DETOUR * graph.clearance
    best, space = Route(longest, ZERO), graph.space
    first, last = candidates(graph, layer, start, thorough)
    second, final = candidates(graph, layer, end, thorough)
    for block in range(second, final, _BLOCK):
        size, hidden, seen = min(_BLOCK, final - block), 0, 0
        if final - second > _BLOCK:
            for n in range(size):
                seen |= int(sees_corner(graph, layer, end, far, graph.listed[block + n])) << n
            if not seen:
                continue
            hidden = ~seen
        for place in range(first, last):
            a = graph.listed[place]
            toward = between(start, corner_of(graph, layer, a), space)
            least = norm(toward) + norm(between(corner_of(graph, layer, a), end, space))
            # On a corner, the route sets out for the next one.
            if not (least < best.length and norm(toward) > graph.tolerance):
                continue
            lost = delay(graph, layer, start, toward)
            if not (least + lost < best.length and sees_corner(graph, layer, start, near, a)):
                continue
            for n in range(size):
                b, bit = graph.listed[block + n], 1 << n
                if hidden & bit:
                    continue
                rest = between(corner_of(graph, layer, b), end, space)
                length = (
                    norm(toward)
                    + lost
                    + corner_distance(graph.apart, graph.hubs, layer.table, a, b)
                    + norm(rest)
                )
                if length < best.length:
                    length += delay(graph, layer, end, -rest)
                if length < best.length:
                    if seen & bit or sees_corner(graph, layer, end, far, b):
                        best, seen = Route(length, toward), seen | bit
                    else:
                        hidden |= bit
    return best if best.length < longest else Route(NO_ROUTE, ZERO)


def _is_in_the_open(
    graph: Graph, fences: Fences | None, layer: Layer, start: Vec, move: Vec
) -> bool:
    """A quick test that spares most lines among drawn obstacles any other."""
    if fences is not None:
        return False
    margin = graph.margins[layer.tier] * graph.clearance
    is_within = min(wall_gap(graph.walls, start), wall_gap(graph.walls, start + move)) >= 0
    return is_within and not may_pass_near(
        graph.obstacles, start, move, margin, graph.space, layer.w
    )


def _past_slow_ground(
    graph: Graph, slowness: Slowness | None, layer: Layer, start: Vec, move: Vec
) -> Route:
    """For an open line: that itself, unless there is a quicker way."""
    if slowness is None:
        return Route(norm(move), move)
    length, end = norm(move) + delay(graph, layer, start, move), start + move
    if length > norm(move) + graph.tolerance:
        near, far = room_at(graph, layer, start), room_at(graph, layer, end)
        route = _by_corners(graph, layer, start, end, near, far, True, length)
        if route.length < NO_ROUTE:
            return route
    return Route(length, move)


def shortest_in(graph: Graph, layer: Layer, start: Vec, move: Vec) -> Route:
    """The route to where a move ends, in one tier. If there is none, its length is `NO_ROUTE`."""
    if _is_in_the_open(graph, graph.fences, layer, start, move):
        return _past_slow_ground(graph, graph.slowness, layer, start, move)
    end = start + move
    near, far = room_at(graph, layer, start), room_at(graph, layer, end)
    if is_open(graph, layer, start, move, near, far):
        return _past_slow_ground(graph, graph.slowness, layer, start, move)
    has_quick_pass = _passes(graph, layer) == 2 or graph.used[layer.table] <= _BLOCK
    for thorough in range(0 if has_quick_pass else 1, 2 if min(near, far) > 0 else 0):
        route = _by_corners(graph, layer, start, end, near, far, thorough > 0, NO_ROUTE)
        if route.length < NO_ROUTE:
            return route
    return Route(NO_ROUTE, ZERO)


def shortest(graph: Graph | None, traveller: int, start: Vec, move: Vec, w: int) -> Route:
    """The same, in the first tier that has a route."""
    route = Route(norm(move), move)
    if graph is None:
        return route
    for tier in range(graph.tiers if route.length > 0 else 0):  # an absent agent's move is NaN
        route = shortest_in(graph, layer_of(graph, traveller, tier, w), start, move)
        if route.length < NO_ROUTE:
            break
    return route


def straight_in(
    graph: Graph, layer: Layer, regions: Regions, r: int, point: Vec, room: float
) -> float:
    """The distance to the nearest point of a region; `NO_ROUTE` if the line there is not open."""
    length, inward = beyond(regions, r, point)
    if length <= 0:
        return 0.0
    # Where a fence lies on the region's edge, rounding may put that point on either side of it.
    far = room_at(graph, layer, point + inward * length)
    if far > graph.tolerance and is_open(graph, layer, point, inward * length, room, far):
        return length + delay(graph, layer, point, inward * length)
    return NO_ROUTE


def first_corner(graph: Graph, layer: Layer, regions: Regions, r: int, point: Vec) -> int:
    """That of the shortest route into a region, in one tier."""
    room = room_at(graph, layer, point)
    if not room > 0:
        return NOWHERE
    least = straight_in(graph, layer, regions, r, point, room)
    best = DIRECT if least < NO_ROUTE else NOWHERE
    if best == DIRECT and _is_even(graph.slowness):
        return DIRECT
    for thorough in range(_passes(graph, layer)):
        first, last = candidates(graph, layer, point, thorough > 0)
        for place in range(first, last if best == NOWHERE or not thorough else first):
            n = graph.listed[place]
            toward = corner_of(graph, layer, n) - point
            length = norm(toward) + graph.onward[layer.table, r, n]
            if length < least and norm(toward) > graph.tolerance:
                length += delay(graph, layer, point, toward)
                if length < least and sees_corner(graph, layer, point, room, n):
                    best, least = n, length
    return best


def _is_even(slowness: Slowness | None) -> bool:
    return slowness is None


def straight_into(regions: Regions, r: int, point: Vec) -> Route:
    length, inward = beyond(regions, r, point)
    return Route(length, inward * (abs(length) if length else 1.0))


def route_into(graph: Graph, layer: Layer, regions: Regions, r: int, n: int, point: Vec) -> Route:
    """The route into a region whose `first_corner` is `n`."""
    if n == NOWHERE:
        return Route(NO_ROUTE, ZERO)
    if n == DIRECT:
        length, toward = straight_into(regions, r, point)
    else:
        toward = corner_of(graph, layer, n) - point
        length = norm(toward) + graph.onward[layer.table, r, n]
    return Route(length + delay(graph, layer, point, toward) if length > 0 else length, toward)
