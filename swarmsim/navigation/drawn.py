"""The graph of a terrain with drawn obstacles or levels, which is built again for each episode."""

import math

import numpy as np

from swarmsim.engine import Array, Stage, Vec, bind, direction, over, rotated, zeros
from swarmsim.engine.fields import changed
from swarmsim.errors import ConfigError
from swarmsim.geometry.convex import OBSTACLE_ROWS, Obstacles, obstacle_of
from swarmsim.geometry.grids import grid_over
from swarmsim.geometry.terrain import Terrain, wall_gap
from swarmsim.navigation.building import (
    add_corner,
    add_wide_corner,
    empty_tables,
    fixed_goals,
    fixed_parts,
    last_part,
    link_length,
)
from swarmsim.navigation.destinations import Destinations
from swarmsim.navigation.graph import (
    NO_ROUTE,
    Graph,
    Homing,
    Layer,
    corner_of,
    gap_from,
    in_tier,
    layer_of,
    sees_corner,
)
from swarmsim.navigation.homing import aiming
from swarmsim.navigation.mazes import Staircases, list_corners, with_lists
from swarmsim.navigation.passages import Anchor, anchor_of, fitted
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations.groups import GoalGroup

# The fraction of the clearance that a line keeps free. It is less than in a fixed terrain, where
# the clearance can be narrowed beforehand at a gate.
_MARGIN = 0.45
MAX_DRAWN_CORNERS = 1_000
# Up to so many obstacles, narrow passages follow their curves closely.
_MOST_FOLLOWED = 16


def drawn_graph(
    scenario: Scenario, clearance: float, terrain: Terrain, goal: GoalGroup
) -> tuple[Graph, list[Stage]]:
    """The graph, and the stages that keep it up to date."""
    worlds = goal.coordinates.shape[-1]
    graph = Graph(**fixed_parts(scenario, clearance, (), _MARGIN))
    obstacles = terrain.obstacles or Obstacles.of(zeros(OBSTACLE_ROWS, 0, worlds))
    shapes, sets = obstacles.count, len(graph.still) // graph.layouts
    # So many corners stand for each quarter turn round an obstacle: in the first tier, and after.
    arc = 3 if scenario.rounded else 1
    if graph.fences or scenario.walls or terrain.space.period or shapes > 3:
        narrow_arc = 4 if shapes <= _MOST_FOLLOWED else arc
    else:  # a few in the open seldom close anything in, and one never does
        narrow_arc = arc if shapes > 1 else 0
    count = graph.still.shape[1] + 4 * arc * shapes
    if count > MAX_DRAWN_CORNERS:
        kind = "levels" if scenario.mazes else "obstacles"
        problem = f"with drawn {kind}, routes go round {MAX_DRAWN_CORNERS:,} corners at most"
        raise ConfigError(f"{problem}, and there are {count:,}", ("environment", kind))
    count = max(count, graph.anchors.shape[1] + 4 * narrow_arc * shapes)
    goals = None if scenario.one_circle else fixed_goals(graph)
    graph = changed(
        graph,
        **empty_tables(sets * worlds * graph.tiers, count, count, goals),
        grid=grid_over(scenario.area, 1),
        first=np.zeros((0, 0), np.int64),
        is_listed=np.zeros(len(graph.still), bool),
        worlds=worlds,
        layout=terrain.layout,
        obstacles=terrain.obstacles,
        space=terrain.space,
    )
    graph, stairs = with_lists(graph, scenario.mazes) if scenario.mazes else (graph, None)
    drawn = np.full(worlds, np.nan)
    if scenario.mazes and scenario.goals and scenario.one_circle:
        onward, centre = np.zeros((worlds, count)), np.zeros((worlds, 2))
        graph.homing = Homing(onward=onward, centre=centre, drawn=drawn.copy())
    refresh = {
        "stairs": stairs,
        "arc": arc,
        "narrow_arc": narrow_arc,
        "travellers": np.unique(graph.zones, return_index=True)[1],
        "drawn": drawn,
        "goals": goals,
    }
    refreshing = bind(_refresh, graph=graph, obstacles=obstacles, **refresh)
    return graph, [refreshing, aiming(graph, goal, drawn)] if graph.homing else [refreshing]


@over("worlds", by_world=True)
def _refresh(
    graph: Graph,
    obstacles: Obstacles,
    stairs: Staircases | None,
    goals: Destinations | None,
    arc: int,
    narrow_arc: int,
    travellers: Array,
    drawn: Array,
    w: int,
) -> None:
    """Rebuild a world's graph if its terrain has changed, as by a reset or a snapshot."""
    digest = float(layer_of(graph, 0, 0, w).layout)
    for k in range(obstacles.count):
        centre, axis, half, rounding = obstacle_of(obstacles, k, w)
        x, y = centre + rotated(half + Vec(rounding, rounding), axis) / math.pi
        digest = digest * 0.97 + x + math.e * y
    if digest == drawn[w]:
        return
    drawn[w] = digest
    for traveller in travellers:
        widest = layer_of(graph, traveller, 0, w)
        for tier in range(graph.tiers):
            graph.used[widest.table + tier] = 0
        _place_wide(graph, obstacles, widest, arc)
        _place_narrow(graph, obstacles, widest, narrow_arc)
        list_corners(graph, stairs, widest)
        for tier in range(graph.tiers):
            _link(graph, in_tier(widest, tier))
            if goals is not None:
                for r in range(len(goals.kind)):
                    _find_onward(graph, in_tier(widest, tier), goals, r)


def _sector(obstacles: Obstacles, arc: int, n: int, w: int) -> tuple[int, Vec, Vec]:
    """An obstacle, and in its own axes a vertex and a direction from that."""
    k, outward = n // (4 * arc), direction((n % (4 * arc) + 0.5) * math.pi / (2 * arc))
    half = obstacles.half[k, w]
    return k, Vec(math.copysign(half.x, outward.x), math.copysign(half.y, outward.y)), outward


def _place_wide(graph: Graph, obstacles: Obstacles, layer: Layer, arc: int) -> None:
    """The corners of the fences, and then those of a polygon that is drawn round each obstacle."""
    still = graph.still.shape[1]
    for n in range(still + 4 * arc * obstacles.count):
        if n < still:
            corner = Vec(graph.still[layer.layout, n, 0], graph.still[layer.layout, n, 1])
        else:
            k, vertex, outward = _sector(obstacles, arc, n - still, layer.w)
            centre, axis, _, rounding = obstacle_of(obstacles, k, layer.w)
            reach = (rounding + graph.clearance) / math.cos(math.pi / (4 * arc))
            corner = centre + rotated(vertex + outward * reach, axis)
        add_wide_corner(graph, layer, corner)


def _place_narrow(graph: Graph, obstacles: Obstacles, layer: Layer, arc: int) -> None:
    """The same for the later tiers. A quarter turn in the open needs only one corner."""
    still = graph.anchors.shape[1]
    for item in range(still + (4 * obstacles.count if arc else 0)):
        quarter = item - still
        sides = arc if quarter >= 0 and _is_crowded(graph, obstacles, layer, arc, quarter) else 1
        for side in range(sides):
            if quarter < 0:
                anchor = anchor_of(graph.anchors, layer.layout, item)
            else:
                anchor = _anchor(obstacles, sides, quarter * sides + side, layer.w)
            corner, room = fitted(graph, layer, anchor)
            for tier in range(1, graph.tiers):
                add_corner(graph, in_tier(layer, tier), corner, room)


def _anchor(obstacles: Obstacles, arc: int, n: int, w: int) -> Anchor:
    k, vertex, outward = _sector(obstacles, arc, n, w)
    centre, axis, _, rounding = obstacle_of(obstacles, k, w)
    outward = rotated(outward, axis) / math.cos(math.pi / (4 * arc))
    return Anchor(centre + rotated(vertex, axis), outward, rounding)


def _is_crowded(graph: Graph, obstacles: Obstacles, layer: Layer, arc: int, quarter: int) -> bool:
    """Whether anything else is within about a radius of a quarter of an obstacle's curve."""
    for n in range(quarter * arc, (quarter + 1) * arc):
        vertex, outward, radius = _anchor(obstacles, arc, n, layer.w)
        point = vertex + outward * (1.5 * radius)
        gap = min(gap_from(graph, layer, point, radius), wall_gap(graph.walls, point))
        if radius > 0 and gap < radius / 2:
            return True
    return False


def _link(graph: Graph, layer: Layer) -> None:
    """Find the length of the route between each two corners, by Floyd and Warshall's algorithm."""
    apart, count = graph.apart[layer.table], graph.used[layer.table]
    for a in range(count):
        here, apart[a, a] = corner_of(graph, layer, a), 0.0
        for b in range(a):
            is_seen = sees_corner(graph, layer, here, graph.room[layer.table, a], b)
            apart[a, b] = apart[b, a] = link_length(graph, layer, a, b) if is_seen else NO_ROUTE
    for via in range(count):
        for a in range(count):
            first = apart[a, via]
            for b in range(count if first < NO_ROUTE else 0):
                apart[a, b] = min(apart[a, b], first + apart[via, b])


def _find_onward(graph: Graph, layer: Layer, goals: Destinations, r: int) -> None:
    """Each corner's distance from a region."""
    onward, apart = graph.onward[layer.table, r], graph.apart[layer.table]
    count = graph.used[layer.table]
    for n in range(count):
        onward[n] = NO_ROUTE
    for last in range(count):
        rest = last_part(graph, layer, goals, r, last)
        for n in range(count):
            onward[n] = min(onward[n], apart[last, n] + rest)
