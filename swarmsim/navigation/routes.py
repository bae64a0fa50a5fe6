"""Distances and directions round the terrain.

Where there is no route, `way_to` and `way_home` say so: the length is infinite, and `toward` is
zero. The other queries are for steering, and then head straight on.
"""

import math

from swarmsim.engine import (
    ZERO,
    Array,
    Record,
    Row,
    Space,
    Stage,
    Vec,
    Vectors,
    between,
    direction,
    norm,
    unit,
)
from swarmsim.engine.fields import Constant, PerItem, changed
from swarmsim.geometry.regions import centre_of, may_hold
from swarmsim.geometry.terrain import Terrain, free_fraction
from swarmsim.navigation.building import barriers_of
from swarmsim.navigation.destinations import Destinations, destinations_of
from swarmsim.navigation.drawn import drawn_graph
from swarmsim.navigation.fixed import fixed_graph
from swarmsim.navigation.graph import (
    NO_ROUTE,
    NOWHERE,
    Graph,
    Layer,
    Route,
    corner_of,
    first_corner,
    is_clear,
    layer_of,
    route_into,
    shortest,
    shortest_in,
    straight_into,
)
from swarmsim.navigation.homing import homed
from swarmsim.navigation.lookup import Lookup, looked_up
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations.groups import GoalGroup

# If terrain reaches into a disc that has no table, routes to so many points of its rim are tried.
_RIM_POINTS = 24
_JUST_INSIDE = 0.999


class Routes(Record):
    """What `way_to`, `way_home` and their kin need."""

    graph: Graph | None  # None if every route is straight
    lookup: Lookup | None
    terrain: Terrain
    space: Space
    goals: Destinations | None  # None where `goal` says it all, as there is one circle
    circle: (
        Destinations | None
    )  # that circle where it began, if the `lookup` has the routes into it
    goal: GoalGroup
    places: Vectors | None  # [place, world]: the regions' centres, if any may be away from home
    kind: Constant | PerItem  # [target, world]: its population
    pens: Row | None  # [target, world]: its `pen`, if the targets are to be sorted
    legs: Array | None  # [goal, world]: the waypoints that have been passed, if any goal has some
    stages: list[Stage]  # that keep the graph up to date


def routes_of(
    scenario: Scenario,
    clearance: float,
    terrain: Terrain,
    goal: GoalGroup,
    kind: Constant | PerItem,
    legs: Array | None,
) -> Routes:
    """With no clearance, every route is straight."""
    graph, lookup, stages = None, None, list[Stage]()
    if clearance and (terrain.obstacles or scenario.mazes) and scenario.fixed is None:
        graph, stages = drawn_graph(scenario, clearance, terrain, goal)
    elif clearance and (terrain.obstacles or any(barriers_of(scenario, ())) or any(scenario.slow)):
        graph, lookup = fixed_graph(scenario, clearance)
        graph = changed(graph, layout=terrain.layout)
    destinations = destinations_of(scenario)
    is_tabled = scenario.one_circle and lookup and destinations and destinations.fixed[0]
    return Routes(
        graph=graph,
        lookup=lookup,
        terrain=terrain,
        space=terrain.space,
        goals=None if scenario.one_circle else destinations,
        circle=destinations if is_tabled else None,
        goal=goal,
        places=goal.position if scenario.movable else None,
        kind=kind,
        pens=None,
        legs=legs,
        stages=stages,
    )


def way_to(routes: Routes, start: Vec, end: Vec, w: int) -> Route:
    """In a kernel, a herder's shortest route round the terrain.

    Args:
        routes: The kernel's argument of that name.
        start: Where it sets out.
        end: Where it arrives.
        w: The world.

    Returns:
        Its `length`, and the vector `toward` the end of its first straight part.
    """
    return shortest(routes.graph, 0, start, between(start, end, routes.space), w)


def way_home(routes: Routes, point: Vec, i: int, w: int) -> Route:
    """In a kernel, the route that a target would take to the edge of its present goal.

    Args:
        routes: The kernel's argument of that name.
        point: Where it sets out.
        i: The target.
        w: The world.

    Returns:
        As for `way_to`. Inside the goal the length is negative, and the route leads farther in.
    """
    return _route_home(routes, routes.graph, routes.goals, routes.circle, point, i, w)


def straight_home(routes: Routes, point: Vec, i: int, w: int) -> Route:
    """The same, as if there were no terrain."""
    return _route_home(routes, None, routes.goals, None, point, i, w)


def is_cut_off(graph: Graph | None, route: Route) -> bool:
    """With no terrain there is always a way, and the compiler drops what would follow."""
    if graph is None:
        return False
    return route.length == NO_ROUTE


def approach_home(routes: Routes, point: Vec, i: int, w: int) -> Route:
    """`way_home` or, where there is no route, the straight line."""
    route = way_home(routes, point, i, w)
    return straight_home(routes, point, i, w) if is_cut_off(routes.graph, route) else route


def approach_to(routes: Routes, start: Vec, end: Vec, w: int) -> Route:
    """`way_to` or, where there is no route, the straight line."""
    return route_by(routes, start, between(start, end, routes.space), w)


def route_by(routes: Routes, start: Vec, move: Vec, w: int) -> Route:
    """The same, to where a move ends."""
    return _or_straight(shortest(routes.graph, 0, start, move, w), move)


def route_for(routes: Routes, i: int, start: Vec, move: Vec, w: int) -> Route:
    """The same for target `i`."""
    return _or_straight(shortest(routes.graph, routes.kind[i, w] + 1, start, move, w), move)


def _or_straight(route: Route, move: Vec) -> Route:
    return Route(norm(move), move) if route.length == NO_ROUTE else route


def to_centre(routes: Routes, point: Vec, i: int, w: int) -> Vec:
    """The straight vector from a point to the centre of a target's present goal."""
    return _to_centre(routes, routes.goals, point, i, w)


def goal_velocity(routes: Routes, point: Vec, i: int, w: int) -> Vec:
    """That of the same goal."""
    return routes.goal.velocity[_nearest_place(routes, routes.goals, point, i, w), w]


def length_ahead(routes: Routes, i: int, w: int) -> float:
    """That of the legs which follow a target's present one."""
    return _length_ahead(routes, routes.goals, i, w)


def within_reach(routes: Routes, start: Vec, move: Vec, w: int) -> Vec:
    """A move, cut short of the first obstacle or wall in its way."""
    return _within_reach(routes, routes.graph, start, move, w)


def _within_reach(routes: Routes, graph: Graph | None, start: Vec, move: Vec, w: int) -> Vec:
    if graph is None:
        return move
    fraction = free_fraction(routes.terrain, start, move, 0.0, w)
    return move * (fraction if fraction == 1 else 0.9 * fraction)


def _leg_of(routes: Routes, goals: Destinations, i: int, w: int) -> int:
    kind = routes.kind[i, w]
    return goals.first_leg[kind] + _passed(routes.legs, goals, kind, w)


def _passed(legs: Array | None, goals: Destinations, kind: int, w: int) -> int:
    if legs is None:
        return 0
    return 0 if goals.keeps_out[kind] else legs[goals.goal[kind], w]


def _length_ahead(routes: Routes, goals: Destinations | None, i: int, w: int) -> float:
    if goals is None:
        return 0.0
    return goals.ahead[_leg_of(routes, goals, i, w)]


def _place_of(goals: Destinations, r: int, i: int) -> int:
    return goals.place[r] + (i if goals.each[r] else 0)


def _regions_for(
    routes: Routes, goals: Destinations, pens: Row | None, i: int, w: int
) -> tuple[int, int]:
    """The first and the last of those that would do for a target now, as far as is known."""
    leg = _leg_of(routes, goals, i, w)
    first, last = goals.first_region[leg], goals.first_region[leg + 1] - 1
    if pens is None:
        return first, last
    own = first + pens[i, w] - 1
    return (own, own) if pens[i, w] else (first, last)


def _nearest_place(routes: Routes, goals: Destinations | None, point: Vec, i: int, w: int) -> int:
    """Of the regions that would do for a target now."""
    if goals is None:
        return 0
    first, last = _regions_for(routes, goals, routes.pens, i, w)
    nearest, least = _place_of(goals, first, i), math.inf
    for r in range(first, last + 1):
        place = _place_of(goals, r, i)
        distance = norm(between(point, routes.goal.position[place, w], routes.space))
        if distance < least:
            nearest, least = place, distance
    return nearest


def _to_centre(routes: Routes, goals: Destinations | None, point: Vec, i: int, w: int) -> Vec:
    centre = routes.goal.position[_nearest_place(routes, goals, point, i, w), w]
    move = between(point, centre, routes.space)
    if goals is None:
        return move
    return -move if goals.keeps_out[routes.kind[i, w]] else move


def _route_home(
    routes: Routes,
    graph: Graph | None,
    goals: Destinations | None,
    circle: Destinations | None,
    point: Vec,
    i: int,
    w: int,
) -> Route:
    if circle is not None:  # noqa: SIM102
        if norm(routes.goal.position[w] - centre_of(circle.regions, 0)) == 0:
            return _into(graph, routes.lookup, circle, routes.kind[i, w], point, w)
    if goals is None:
        move = between(point, routes.goal.position[w], routes.space)
        return _into_disc(graph, routes.kind[i, w] + 1, point, move, routes.goal.radius, w)
    first, last = _regions_for(routes, goals, routes.pens, i, w)
    best = Route(NO_ROUTE, ZERO)
    for n in range(goals.choices):
        r = min(first + n, last)
        route = _into_placed(routes, graph, goals, routes.places, goals.cores, r, point, i, w)
        best = best if best.length <= route.length else route
    return Route(-best.length, -best.toward) if goals.keeps_out[routes.kind[i, w]] else best


def _into_placed(
    routes: Routes,
    graph: Graph | None,
    goals: Destinations,
    places: Vectors | None,
    cores: Array | None,
    r: int,
    point: Vec,
    i: int,
    w: int,
) -> Route:
    """No table leads to a region that is away from home. The route is then the shorter of those to
    its nearest point and into its largest circle."""
    if places is None:
        return _into(graph, routes.lookup, goals, r, point, w)
    home, centre = centre_of(goals.regions, r), places[_place_of(goals, r, i), w]
    if goals.fixed[r] and norm(centre - home) == 0:
        return _into(graph, routes.lookup, goals, r, point, w)
    move = between(point, centre, routes.space)
    straight = straight_into(goals.regions, r, home - move)
    if graph is None:
        return straight
    if goals.keeps_out[goals.kind[r]] or not straight.length > 0:
        return straight
    traveller = goals.kind[r] + 1
    if cores is None:
        return _into_disc(graph, traveller, point, move, goals.regions.radius[r], w)
    to_edge = shortest(graph, traveller, point, straight.toward, w)
    if to_edge.length <= straight.length + graph.tolerance:
        return straight
    to_circle = _into_disc(graph, traveller, point, move, cores[r], w)
    return to_edge if to_edge.length < to_circle.length else to_circle


def _into_disc(
    graph: Graph | None, traveller: int, point: Vec, move: Vec, radius: float, w: int
) -> Route:
    """Its centre is where the move ends."""
    route = Route(norm(move) - radius, move)
    if graph is None:
        return route
    if not route.length > 0:
        return route
    route = homed(graph, graph.homing, point, move, radius, w)
    for tier in range(graph.tiers if route.length == NO_ROUTE else 0):
        route = _into_disc_by(graph, layer_of(graph, traveller, tier, w), point, move, radius)
        if route.length < NO_ROUTE:
            break
    return route


def _into_disc_by(graph: Graph, layer: Layer, point: Vec, move: Vec, radius: float) -> Route:
    """The route to the centre is the shortest if it is straight, or if the disc is clear.
    Otherwise the routes to points round its rim, and to the corners within it, are tried too."""
    best, centre, least = Route(NO_ROUTE, ZERO), point + move, norm(move) - radius
    for n in range(-2, _RIM_POINTS + graph.used[layer.table]):
        # The aim, as an offset from the centre.
        if n < 0:
            offset = ZERO if n == -2 else unit(move) * (-_JUST_INSIDE * radius)
        elif n < _RIM_POINTS:
            offset = direction(n * 2 * math.pi / _RIM_POINTS) * (_JUST_INSIDE * radius)
        else:
            offset = between(centre, corner_of(graph, layer, n - _RIM_POINTS), graph.space)
        aim, depth = move + offset, radius - norm(offset)
        if depth > 0 and norm(aim) - depth < best.length:
            length, toward = shortest_in(graph, layer, point, aim)
            # The nearest point moves with the start, so only a straight route to it will hold.
            if length - depth < best.length and (n != -1 or length == norm(aim)):
                best = Route(length - depth, toward)
        if best.length <= least + graph.tolerance:
            break
        if n == -2 and is_clear(graph, layer, centre, radius):
            break
    return best


def _into(
    graph: Graph | None, lookup: Lookup | None, goals: Destinations, r: int, point: Vec, w: int
) -> Route:
    regions = goals.regions
    if graph is None:
        return straight_into(regions, r, point)
    if goals.keeps_out[goals.kind[r]] or math.isnan(point.x):
        return straight_into(regions, r, point)
    if may_hold(regions, r, point):
        route = straight_into(regions, r, point)
        if not route.length > 0:
            return route
    route = looked_up(graph, lookup, goals, r, point, w)
    if route.length < NO_ROUTE:
        return route
    for tier in range(graph.tiers):
        layer = layer_of(graph, goals.kind[r] + 1, tier, w)
        n = first_corner(graph, layer, regions, r, point)
        if n != NOWHERE:
            return route_into(graph, layer, regions, r, n, point)
    return Route(NO_ROUTE, ZERO)
