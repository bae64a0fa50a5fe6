"""The graph of a terrain that stands still, which is built once."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from swarmsim.engine import Array, Record, Space, Vec, norm, over
from swarmsim.engine.fields import changed
from swarmsim.geometry.fences import Fences, fence_in_way, segment_of
from swarmsim.geometry.grids import by_cell, cell_of, grid_over, grid_vertices
from swarmsim.geometry.lines import Line, cuts
from swarmsim.geometry.shapes import box_round
from swarmsim.navigation.building import (
    add_corner,
    add_wide_corner,
    barriers_of,
    empty_tables,
    fixed_goals,
    fixed_parts,
    last_part,
    link_length,
    run_compiled,
)
from swarmsim.navigation.destinations import Destinations
from swarmsim.navigation.graph import Graph, Layer, corner_of, in_tier, line_of, room_at
from swarmsim.navigation.hubs import HUBS, MOST_TABLED, hubs_of
from swarmsim.navigation.lookup import Lookup, lookup_of
from swarmsim.navigation.passages import anchor_of, fitted
from swarmsim.navigation.scenario import Scenario

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Cells to a side: for lists of the corners in sight, and for the first corner of each route home.
_COARSE, _FINE = 64, 256
# The fraction of the clearance that a line keeps free.
_MARGIN = 0.6
# A viewer remembers what blocked its sight in each of so many directions.
_BEARINGS = 128
_VIEWERS_AT_ONCE = 256
# Up to so many corners, it is quick enough to try them all.
_MOST_UNLISTED = 300


class Viewers(Record):
    """Points from which the corners are looked at."""

    at: Array  # [viewer, axis]
    room: Array  # [viewer]
    tried: Array  # [viewer]: it looks at so many corners, from the first on


@lru_cache(maxsize=8)
def fixed_graph(scenario: Scenario, clearance: float) -> tuple[Graph, Lookup | None]:
    """The graph, and a table of the routes into the goals if the task measures along those."""
    from scipy.sparse.csgraph import shortest_path

    graph = Graph(**fixed_parts(scenario, clearance, scenario.fixed or (), _MARGIN))
    tables, count = (
        len(graph.still) * graph.tiers,
        max(graph.still.shape[1], graph.anchors.shape[1], 2),
    )
    box = scenario.walls or box_round(
        scenario.area, 2 * clearance + 0.1 * np.ptp(scenario.area, axis=0).max()
    )
    graph = changed(
        graph,
        **empty_tables(tables, count if count <= MOST_TABLED else HUBS, count, graph.goals),
        grid=grid_over(box, _COARSE),
        first=np.zeros((tables, _COARSE**2 + 1), np.int64),
        is_listed=np.ones(len(graph.still), bool),
        worlds=0,
        layout=None,
        obstacles=None,
        space=Space(),
    )
    run_compiled(_place_corners, graph=graph, layouts=len(graph.still))
    layers = [Layer(n // graph.tiers, n, n % graph.tiers, 0) for n in range(tables)]
    links = [_links(graph, layer) for layer in layers]
    _list_corners(graph, layers[:: graph.tiers], links)
    lookup = None
    if (goals := fixed_goals(graph)) and scenario.needs_routes:
        for layer in layers:
            _find_onward(graph, layer, goals, links[layer.table])
        lookup = lookup_of(
            graph, goals, grid_over(box, _FINE), barriers_of(scenario, scenario.fixed or ())
        )
    if count <= MOST_TABLED:
        graph.apart[...] = [shortest_path(each, directed=False) for each in links]
    else:
        graph.hubs = hubs_of(links, graph.corners, graph.apart)
    return graph, lookup


@over("layouts", by_world=True)
def _place_corners(graph: Graph, layout: int, w: int) -> None:
    layer = Layer(layout, layout * graph.tiers, 0, 0)
    for n in range(graph.still.shape[1]):
        add_wide_corner(graph, layer, Vec(graph.still[layout, n, 0], graph.still[layout, n, 1]))
    for n in range(graph.anchors.shape[1]):
        corner, room = fitted(graph, layer, anchor_of(graph.anchors, layout, n))
        for tier in range(1, graph.tiers):
            add_corner(graph, in_tier(layer, tier), corner, room)


def _links(graph: Graph, layer: Layer) -> "csr_array":
    """A sparse matrix of the distances between the corners that see each other."""
    from scipy.sparse import csr_array

    used, count = graph.used[layer.table], graph.corners.shape[1]
    corners, rooms = graph.corners[layer.table, :used], graph.room[layer.table, :used]
    a, b = _in_sight(graph, layer, corners, rooms, np.arange(used))
    lengths = np.zeros(len(a))
    run_compiled(_measure, graph=graph, layer=layer, a=a, b=b, lengths=lengths, links=len(a))
    lower = csr_array((lengths, (a, b)), (count, count))
    return lower + lower.T


def _list_corners(graph: Graph, layers: list[Layer], links: "list[csr_array]") -> None:
    """For each cell, the corners that any of its vertices sees.

    A cell that is wide beside the clearance may hold a gate that no vertex looks through. A small
    layer then does without lists, and a large one adds what the corners in the cell see.
    """
    grid, count = graph.grid, graph.corners.shape[1]
    vertices, lists = grid_vertices(grid), [graph.listed]
    owned = by_cell(np.arange(len(vertices)), grid).ravel()
    cells = _marks(np.arange(len(owned)) // 4, owned, (grid.side**2, len(vertices)))
    for layer in layers:
        used, rooms = graph.used[layer.table], np.zeros(len(vertices))
        is_coarse = graph.narrow[layer.layout] * min(grid.scale) < 0.5
        if is_coarse and used <= _MOST_UNLISTED:
            graph.is_listed[layer.layout] = False
            continue
        scope = {"graph": graph, "layer": layer, "at": vertices, "rooms": rooms}
        run_compiled(_find_room, points=len(rooms), **scope)
        pairs = _in_sight(graph, layer, vertices, rooms, np.full(len(rooms), used))
        seen = cells @ _marks(*pairs, (len(vertices), count))
        if is_coarse:
            homes = [cell_of(grid, corner_of(graph, layer, n)) for n in range(used)]
            held = _marks(homes, np.arange(used), seen.shape)
            seen += held + held @ links[layer.table].astype(bool)
        graph.first[layer.table] = sum(map(len, lists)) + seen.indptr.astype(np.int64)
        lists.append(seen.sorted_indices().indices)
    graph.listed = np.concatenate(lists)


def _marks(
    rows: Array | list[int], columns: Array | list[int], shape: tuple[int, int]
) -> "csr_array":
    """A sparse matrix that is true at these places."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape)


def _find_onward(graph: Graph, layer: Layer, goals: Destinations, links: "csr_array") -> None:
    """Each corner's distance from each region, which stands in the graph as one more node."""
    from scipy.sparse import csr_array, vstack
    from scipy.sparse.csgraph import dijkstra

    onward = graph.onward[layer.table]
    (regions, count), used = onward.shape, int(graph.used[layer.table])
    run_compiled(
        _find_last_parts, graph=graph, layer=layer, goals=goals, regions=regions, corners=used
    )
    entries = np.nonzero(np.isfinite(onward))
    # A stored zero counts as a link of no length.
    joined = vstack([links, csr_array((onward[entries], entries), onward.shape)], format="csr")
    joined.resize(count + regions, count + regions)
    onward[...] = dijkstra(joined, indices=count + np.arange(regions))[:, :count]


def _in_sight(
    graph: Graph, layer: Layer, at: Array, rooms: Array, tried: Array
) -> tuple[Array, Array]:
    """The pairs of a viewer and a corner that it sees, among the first so many that are `tried`."""
    found = [np.zeros((2, 0), np.int64)]
    for first in range(0, len(at), _VIEWERS_AT_ONCE):
        own = slice(first, first + _VIEWERS_AT_ONCE)
        viewers = Viewers(at=at[own], room=rooms[own], tried=tried[own])
        sees = np.zeros((len(at[own]), graph.corners.shape[1]), bool)
        blockers = np.full((len(sees), _BEARINGS), -1)
        scope = {"layer": layer, "viewers": viewers, "blockers": blockers, "sees": sees}
        run_compiled(_look, graph=graph, fences=graph.fences, points=len(sees), **scope)
        viewer, corner = np.divmod(np.flatnonzero(sees), sees.shape[1])
        found.append(np.stack([first + viewer, corner]))
    viewer, corner = np.hstack(found)
    return viewer, corner


@over("points", by_world=True)
def _look(
    graph: Graph,
    fences: Fences | None,
    layer: Layer,
    viewers: Viewers,
    blockers: Array,
    sees: Array,
    i: int,
    w: int,
) -> None:
    """Among many fences, most corners are hidden by the one that hid the last in that direction."""
    point, room = Vec(viewers.at[i, 0], viewers.at[i, 1]), viewers.room[i]
    for n in range(viewers.tried[i] if room > 0 else 0):
        move = corner_of(graph, layer, n) - point
        line, bearing = (
            line_of(graph, layer, point, move, room, graph.room[layer.table, n]),
            _bearing(move),
        )
        if fences is None:
            sees[i, n] = True
        elif not _is_cut(fences, blockers[i, bearing], line):
            blocker = _near_blocker(fences, layer.layout, line, 8 * graph.clearance)
            sees[i, n] = blocker < 0
            blockers[i, bearing] = blockers[i, bearing] if blocker < 0 else blocker


def _bearing(move: Vec) -> int:
    """A number that rises with the angle, and is cheaper."""
    fraction = move.x / (abs(move.x) + abs(move.y) + 1e-300)
    return min(int((1 - fraction if move.y > 0 else 3 + fraction) * _BEARINGS / 4), _BEARINGS - 1)


def _is_cut(fences: Fences, n: int, line: Line) -> bool:
    if n < 0:
        return False
    a, b, radius = segment_of(fences, n)
    return cuts(line, a, b, radius)


def _near_blocker(fences: Fences, layout: int, line: Line, reach: float) -> int:
    """A segment in the line's way, or -1. Those near its start hide the most, and come first."""
    fraction = reach / max(norm(line.move), reach)
    while fraction < 1:
        far = line.near + (line.far - line.near) * fraction
        n = fence_in_way(
            fences, layout, Line(line.start, line.move * fraction, line.near, far), False
        )
        if _is_cut(fences, n, line):
            return n
        fraction *= 4
    return fence_in_way(fences, layout, line, False)


@over("points", by_world=True)
def _find_room(graph: Graph, layer: Layer, at: Array, rooms: Array, i: int, w: int) -> None:
    rooms[i] = room_at(graph, layer, Vec(at[i, 0], at[i, 1]))


@over("links", by_world=True)
def _measure(
    graph: Graph, layer: Layer, a: Array, b: Array, lengths: Array, n: int, w: int
) -> None:
    lengths[n] = link_length(graph, layer, a[n], b[n])


@over("regions", "corners", by_world=True)
def _find_last_parts(
    graph: Graph, layer: Layer, goals: Destinations, r: int, n: int, w: int
) -> None:
    graph.onward[layer.table, r, n] = last_part(graph, layer, goals, r, n)
