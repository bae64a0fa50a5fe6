"""Each corner's distance from the goal in a maze, so that a route there need not try all pairs."""

from swarmsim.engine import ZERO, Array, Stage, Vec, bind, norm, over, unit
from swarmsim.navigation.graph import (
    NO_ROUTE,
    Graph,
    Homing,
    Layer,
    Route,
    candidates,
    corner_of,
    is_open,
    layer_of,
    room_at,
    sees_corner,
)
from swarmsim.populations.groups import GoalGroup


def aiming(graph: Graph, goal: GoalGroup, drawn: Array) -> Stage:
    """It follows the stage that notes in `drawn` which terrain each world's graph is of."""
    return bind(_aim, graph=graph, homing=graph.homing, goal=goal, drawn=drawn)


@over("worlds", by_world=True)
def _aim(graph: Graph, homing: Homing, goal: GoalGroup, drawn: Array, w: int) -> None:
    centre, layer = goal.position[w], layer_of(graph, 0, 0, w)
    if homing.drawn[w] == drawn[w] and norm(_centre(homing, w) - centre) == 0:
        return
    homing.centre[w, 0], homing.centre[w, 1] = centre
    homing.drawn[w], count = drawn[w], graph.used[layer.table]
    for n in range(count):
        homing.onward[w, n] = NO_ROUTE
    for last in range(count):
        corner, room = corner_of(graph, layer, last), graph.room[layer.table, last]
        rest = _straight_in(graph, layer, corner, room, centre - corner, goal.radius)
        for n in range(count if rest < NO_ROUTE else 0):
            homing.onward[w, n] = min(homing.onward[w, n], graph.apart[layer.table, last, n] + rest)


def _centre(homing: Homing, w: int) -> Vec:
    return Vec(homing.centre[w, 0], homing.centre[w, 1])


def _straight_in(
    graph: Graph, layer: Layer, point: Vec, room: float, move: Vec, radius: float
) -> float:
    """The distance to a disc, whose centre is where the move ends, if the line there is open."""
    length = max(norm(move) - radius, 0.0)
    line = unit(move) * length
    # Most lines meet a wall, and need no measure of the room at their far end.
    if length > 0 and not is_open(graph, layer, point, line, room, graph.tolerance):
        return NO_ROUTE
    far = room_at(graph, layer, point + line)
    return length if length == 0 or is_open(graph, layer, point, line, room, far) else NO_ROUTE


def homed(
    graph: Graph, homing: Homing | None, point: Vec, move: Vec, radius: float, w: int
) -> Route:
    """The route into the goal, whose centre is where the move ends. Its length is `NO_ROUTE` if
    the distances are to another place, or lead nowhere."""
    best = Route(NO_ROUTE, ZERO)
    if homing is None:
        return best
    if not norm(point + move - _centre(homing, w)) <= graph.tolerance:
        return best
    layer = layer_of(graph, 0, 0, w)
    room = room_at(graph, layer, point)
    length = _straight_in(graph, layer, point, room, move, radius)
    if length < NO_ROUTE:
        return Route(length, move)
    first, last = candidates(graph, layer, point, False)
    for place in range(first, last):
        n = graph.listed[place]
        toward = corner_of(graph, layer, n) - point
        length = norm(toward) + homing.onward[w, n]
        is_better = length < best.length and norm(toward) > graph.tolerance
        if is_better and sees_corner(graph, layer, point, room, n):
            best = Route(length, toward)
    return best
