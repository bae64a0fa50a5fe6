"""What the graphs of fixed and of drawn terrain are both built from."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from swarmsim.engine import Array, Schedule, Vec, backend_named, between, bind, norm
from swarmsim.engine.code import Function
from swarmsim.geometry.convex import ROUNDING
from swarmsim.geometry.mazes import Mazes
from swarmsim.geometry.patches import Patch
from swarmsim.geometry.shapes import Layouts, Shapes, box_round
from swarmsim.geometry.terrain import Bounds
from swarmsim.geometry.trees import fences_of
from swarmsim.navigation.destinations import Destinations, destinations_of
from swarmsim.navigation.graph import Graph, Layer, corner_of, delay, room_at, straight_in
from swarmsim.navigation.passages import GAP_FRACTION
from swarmsim.navigation.scenario import Scenario
from swarmsim.navigation.slowness import Slowness, slowness_of
from swarmsim.support.limits import check_memory

# In the first tier, a corner with less than this fraction of the clearance round it is not used.
_LEAST_ROOM = 0.2
# The fraction of the room at its ends that a line keeps free, in the later tiers.
_NARROW_MARGIN = 0.3
# In a maze, the clearance is at most this fraction of a passage's width.
_IN_PASSAGES = 0.45
# Slow ground is charted beyond a task's area by this fraction of its size.
_SURROUNDS = 0.25


def _zone_sets(scenario: Scenario) -> tuple[list[tuple[Shapes, tuple[Patch, ...]]], Array]:
    """The different sets of zones and slow fields, and which of them each traveller has."""
    closed = scenario.course(*scenario.herders).zones
    own = [closed]
    for course in scenario.courses:  # targets cannot be driven where no herder may follow
        goals = [region.to_shapely() for leg in course.legs for region in leg] if closed else []
        shunned = (zone for zone in closed if not any(map(zone.to_shapely().intersects, goals)))
        own.append(tuple(dict.fromkeys([*course.zones, *shunned])) if course.legs else ())
    pairs = list(zip(own, scenario.slow or [()] * len(own), strict=True))
    sets = list(dict.fromkeys(pairs))
    return sets, np.array([sets.index(each) for each in pairs])


def barriers_of(scenario: Scenario, convex: Shapes) -> Layouts:
    """The shapes that stand still, for each set of zones and each layout."""
    return scenario.mazes or tuple(
        (*each, *convex, *zones) for zones, _ in _zone_sets(scenario)[0] for each in scenario.fences
    )


@lru_cache(maxsize=8)
def fixed_parts(
    scenario: Scenario, clearance: float, convex: Shapes, margin: float
) -> dict[str, Any]:
    """The fields of a `Graph` that follow from those. Its first tier has this `margin`."""
    barriers = barriers_of(scenario, convex)
    if mazes := scenario.mazes:
        clearance = min(clearance, _IN_PASSAGES * mazes.passage)
        narrow, still, anchors = _corners_of_mazes(mazes, clearance)
    else:
        narrow, still, anchors = _corners_of_layouts(scenario, barriers, clearance)
    # Gaps that a body can pass are tried before those that it cannot.
    passable = [GAP_FRACTION * 2 * scenario.widest_body] if scenario.widest_body else []
    least_room = np.array([[_LEAST_ROOM * each, *passable, 0.0] for each in narrow])
    if mazes and not scenario.opaque:  # with no obstacles, a maze has no narrow gaps
        least_room, anchors = least_room[:, :1].copy(), anchors[:, :0].copy()
    tiers = least_room.shape[1]
    return dict(  # noqa: C408
        fences=fences_of(barriers),
        walls=Bounds.of(scenario.walls),
        clearance=float(clearance),
        narrow=np.array(narrow, float),
        tolerance=max(
            1e-7 * min(scenario.length, clearance), ROUNDING * np.abs(scenario.area).max()
        ),
        still=still,
        anchors=anchors,
        tiers=tiers,
        least_room=least_room,
        margins=np.array([margin] + [_NARROW_MARGIN] * (tiers - 1)),
        zones=_zone_sets(scenario)[1],
        layouts=len(scenario.fences),
        goals=destinations_of(scenario),
        slowness=_slow_ground(scenario)[0],
    )


@lru_cache(maxsize=2)
def _slow_ground(scenario: Scenario) -> tuple[Slowness | None, list[Array]]:
    box = scenario.walls or box_round(
        scenario.area, _SURROUNDS * np.ptp(scenario.area, axis=0).max()
    )
    return slowness_of([slow for _, slow in _zone_sets(scenario)[0]], box)


def _corners_of_mazes(mazes: Mazes, clearance: float) -> tuple[Sequence[float], Array, Array]:
    """A graph's `narrow`, `still` and `anchors`."""
    vertices, outward = mazes.corners()
    anchors = np.dstack([vertices, outward, np.full(outward.shape[:2], mazes.radius)])
    return [clearance] * len(mazes), vertices + outward * (mazes.radius + clearance), anchors


def _corners_of_layouts(
    scenario: Scenario, barriers: Layouts, clearance: float
) -> tuple[Sequence[float], Array, Array]:
    """The same, for any shapes."""
    narrow, corners, anchors = zip(
        *(_corners(scenario, x, clearance) for x in barriers), strict=True
    )
    turns = _slow_ground(scenario)[1]
    still = [np.vstack([x, turns[n // len(scenario.fences)]]) for n, x in enumerate(corners)]
    return narrow, _padded(still), _padded(anchors)


def _corners(scenario: Scenario, shapes: Shapes, clearance: float) -> tuple[float, Array, Array]:
    if not shapes:
        return clearance, np.zeros((0, 2)), np.zeros((0, 5))
    from swarmsim.navigation.anchors import anchors_of
    from swarmsim.navigation.spaces import corners_of, passable_clearance

    narrow = passable_clearance(scenario, shapes, clearance)
    return (
        narrow,
        corners_of(scenario, shapes, clearance, narrow),
        anchors_of(scenario, shapes, clearance),
    )


def _padded(tables: Sequence[Array]) -> Array:
    padded = np.full((len(tables), max(map(len, tables)), tables[0].shape[1]), np.nan)
    for row, own in zip(padded, tables, strict=True):
        row[: len(own)] = own
    return padded


def fixed_goals(graph: Graph) -> Destinations | None:
    """Its goals, if any is fixed, so that the routes into it are worth finding beforehand."""
    return graph.goals if graph.goals and graph.goals.fixed.any() else None


def empty_tables(
    tables: int, rows: int, corners: int, goals: Destinations | None
) -> dict[str, object]:
    """The fields of a `Graph` that hold its tables, with room for so many corners in each."""
    regions = len(goals.kind) if goals else 0
    check_memory("the routes", 8 * tables * corners * (rows + regions))
    return {
        "used": np.zeros(tables, np.int64),
        "corners": np.full((tables, corners, 2), np.nan),
        "room": np.zeros((tables, corners)),
        "apart": np.zeros((tables, rows, corners)),
        "onward": np.full((tables, regions, corners), np.inf),
        "hubs": None,
        "homing": None,
        "listed": np.arange(corners),
    }


def run_compiled(kernel: Function, **arguments: Any) -> None:
    """Tables are compiled whatever the back end: in Python they would take minutes."""
    Schedule([bind(kernel, **arguments)], 1, backend_named("cpu")).run()


def add_corner(graph: Graph, layer: Layer, corner: Vec, room: float) -> None:
    """Unless it has too little room for the layer's tier."""
    if room > 0 and room >= graph.least_room[layer.layout, layer.tier]:
        n = graph.used[layer.table]
        graph.corners[layer.table, n, 0], graph.corners[layer.table, n, 1] = corner
        graph.room[layer.table, n], graph.used[layer.table] = room, n + 1


def add_wide_corner(graph: Graph, layer: Layer, corner: Vec) -> None:
    """One of the first tier. NaN stands for none."""
    if not math.isnan(corner.x):
        add_corner(graph, layer, corner, room_at(graph, layer, corner))


def link_length(graph: Graph, layer: Layer, a: int, b: int) -> float:
    """That of the line between two corners."""
    start = corner_of(graph, layer, a)
    move = between(start, corner_of(graph, layer, b), graph.space)
    return norm(move) + delay(graph, layer, start, move)


def last_part(graph: Graph, layer: Layer, goals: Destinations, r: int, n: int) -> float:
    """The length of the straight route from a corner into a region."""
    corner = corner_of(graph, layer, n)
    return straight_in(graph, layer, goals.regions, r, corner, graph.room[layer.table, n])
