"""A table of where the route into each goal heads first, on a grid over a fixed terrain."""

import math
from collections.abc import Sequence

import numpy as np

from swarmsim.engine import ZERO, Array, Record, Vec, norm, over
from swarmsim.geometry.fences import Fences, fence_gap, is_fenced_off
from swarmsim.geometry.grids import Grid, by_cell, cell_of, grid_points, grid_vertices, is_on
from swarmsim.geometry.lines import Line, bare_line
from swarmsim.geometry.rasters import Table, interpolated
from swarmsim.geometry.regions import Regions, centre_of
from swarmsim.geometry.shapes import Shape, Shapes
from swarmsim.geometry.terrain import layout_of
from swarmsim.geometry.trees import fences_of
from swarmsim.navigation.building import run_compiled
from swarmsim.navigation.destinations import Destinations
from swarmsim.navigation.graph import (
    DIRECT,
    NO_ROUTE,
    NOWHERE,
    Graph,
    Layer,
    Route,
    first_corner,
    gap_from,
    is_clear,
    layer_of,
    route_into,
    straight_into,
)
from swarmsim.support.limits import check_memory

# In place of a stop: a search must tell.
_UNKNOWN = -1


class Lookup(Record):
    """For each region and layout, the *stops* that routes from each cell's vertices head for."""

    grid: Grid
    diagonal: float  # of a cell
    # [region, layout, stop, (x, y, distance from the region)]. Stop 0 is straight in: a circle's
    # centre, or else NaN.
    stops: Array
    # [region, layout, cell, 2]: two stops. The second number has its bits inverted if a stop may be
    # hidden from some of the cell.
    stop: Array
    cores: Fences | None  # the barriers, made thinner, which the line is then tested against
    # Over slow ground: the route's length from each vertex, for each region and layout in turn.
    lengths: Table | None


def lookup_of(graph: Graph, goals: Destinations, grid: Grid, barriers: Sequence[Shapes]) -> Lookup:
    vertices = grid_vertices(grid)
    centres = grid_points(grid, np.arange(grid.side) + 0.5).reshape(-1, 2)
    counts, diagonal = (len(goals.kind), graph.layouts), math.hypot(*(1 / x for x in grid.scale))
    check_memory("the routes", 4 * math.prod(counts) * grid.side**2)
    lengths = None
    if graph.slowness:
        check_memory("the routes", 8 * math.prod(counts) * len(vertices))
        lengths = np.zeros((grid.side + 1, grid.side + 1, math.prod(counts)))
    lookup = Lookup(
        lengths=None if lengths is None else Table(grid.low, grid.scale, lengths),
        grid=grid,
        diagonal=diagonal,
        cores=fences_of(tuple(tuple(_core(x, diagonal) for x in each) for each in barriers)),
        stop=np.zeros(
            (*counts, grid.side**2, 2), np.int16 if len(graph.room.T) < 2**15 - 1 else int
        ),
        stops=np.full((*counts, graph.corners.shape[1] + 1, 3), np.nan),
    )
    divided = [_divided_cells(shapes, grid) for shapes in barriers]
    for r, layout in np.ndindex(counts):
        number = int(graph.zones[goals.kind[r] + 1] * graph.layouts + layout)
        layer, found = Layer(number, number * graph.tiers, 0, 0), np.zeros(len(vertices), int)
        scope = {"graph": graph, "layer": layer, "regions": goals.regions, "r": r}
        run_compiled(_choose, at=vertices, found=found, points=len(vertices), **scope)
        # Either of two corners will do only if a cell is small beside the clearance.
        is_fine = diagonal < graph.narrow[number] / 2
        pairs, known = _two_at_most(by_cell(found, grid), is_fine)
        if lengths is not None:
            own = _lengths(scope, vertices, found)
            lengths[..., r * graph.layouts + layout] = _filled(own.reshape(lengths.shape[:2]))
            pairs, known = _nearest_home(by_cell(found, grid), by_cell(own, grid))
        stop, stops = lookup.stop[r, layout], lookup.stops[r, layout]
        stop[...] = np.where((known & ~divided[number])[:, None], pairs - DIRECT, _UNKNOWN)
        stops[1:] = np.column_stack([graph.corners[layer.table], graph.onward[layer.table, r]])
        if _is_clear_circle(graph, layer, goals.regions, r):
            stops[0] = *goals.regions.centre[r], -goals.regions.radius[r]
        cells = {"at": centres, "points": len(centres)}
        run_compiled(_mark_doubts, lookup=lookup, layout=layout, **cells, **scope)
        if not is_fine:  # a whole gate may lie within a doubtful cell
            stop[stop[:, 1] < 0] = _UNKNOWN
    return lookup


def _core(shape: Shape, depth: float) -> Shape:
    """A tabled route may shave the round post of a wide fence by a cell: agents slide round it."""
    is_fence = not shape.closed and len(shape.points) > 1
    return shape._replace(radius=max(shape.radius - depth, 0.0)) if is_fence else shape


def _is_clear_circle(graph: Graph, layer: Layer, regions: Regions, r: int) -> bool:
    is_circle = np.ptp(regions.ends[slice(*regions.first[r : r + 2])], axis=(0, 1)).max() == 0
    return is_circle and is_clear(graph, layer, centre_of(regions, r), regions.radius[r])


def _two_at_most(four: Array, two: bool) -> tuple[Array, Array]:
    """The lowest and highest of each cell's four corners, and whether it has no others."""
    high = four.max(axis=1, keepdims=True)
    four = np.where(four == NOWHERE, high, four)
    low = four.min(axis=1, keepdims=True)
    known = ((four == low) | (two & (four == high))).all(axis=1) & (high[:, 0] != NOWHERE)
    return np.hstack([low, high]), known


def _lengths(scope: dict[str, object], vertices: Array, found: Array) -> Array:
    lengths = np.zeros(len(vertices))
    run_compiled(_measure, at=vertices, found=found, lengths=lengths, points=len(found), **scope)
    return lengths


def _filled(lengths: Array) -> Array:
    """A vertex within the terrain takes its least neighbour's, for the cells along the edge."""
    from scipy.ndimage import minimum_filter

    return np.where(np.isfinite(lengths), lengths, minimum_filter(lengths, 3))


def _nearest_home(four: Array, lengths: Array) -> tuple[Array, Array]:
    """As `_two_at_most`, where lengths are interpolated: the vertex nearest to the goal decides."""
    chosen = np.take_along_axis(four, lengths.argmin(axis=1, keepdims=True), axis=1)
    return chosen.repeat(2, axis=1), np.isfinite(lengths.min(axis=1))


def _divided_cells(shapes: Shapes, grid: Grid) -> Array:
    """A mask of the cells that the middle line of a fence or an edge runs through."""
    mask = np.zeros((grid.side, grid.side), bool)
    for segment in (segment for shape in shapes for segment in shape.segments):
        start, end = (segment - tuple(grid.low)) * tuple(grid.scale)
        steps = min(int(20 * abs(end - start).max()), 100 * grid.side) + 2
        for nudge in (-0.05, -0.05), (-0.05, 0.05), (0.05, -0.05), (0.05, 0.05):
            columns, rows = (np.linspace(start, end, steps) + nudge).clip(0, grid.side - 1).T
            mask[rows.astype(int), columns.astype(int)] = True
    return mask.ravel()


@over("points", by_world=True)
def _choose(
    graph: Graph, layer: Layer, regions: Regions, r: int, at: Array, found: Array, i: int, w: int
) -> None:
    found[i] = first_corner(graph, layer, regions, r, Vec(at[i, 0], at[i, 1]))


@over("points", by_world=True)
def _measure(
    graph: Graph,
    layer: Layer,
    regions: Regions,
    r: int,
    at: Array,
    found: Array,
    lengths: Array,
    i: int,
    w: int,
) -> None:
    lengths[i] = route_into(graph, layer, regions, r, found[i], Vec(at[i, 0], at[i, 1])).length


@over("points", by_world=True)
def _mark_doubts(
    graph: Graph,
    lookup: Lookup,
    layer: Layer,
    regions: Regions,
    r: int,
    layout: int,
    at: Array,
    cell: int,
    w: int,
) -> None:
    """A stop is seen from all of a cell if the line from its centre keeps a wide enough margin."""
    if lookup.stop[r, layout, cell, 0] == _UNKNOWN:
        return
    centre, margin = Vec(at[cell, 0], at[cell, 1]), 0.6 * lookup.diagonal
    is_sure = gap_from(graph, layer, centre, margin) >= margin
    for n in range(2):
        stop = lookup.stop[r, layout, cell, n]
        move = _by_stop(lookup, regions, r, layout, stop, centre).toward
        # The nearest point of a region moves with the start.
        far = margin if math.isnan(lookup.stops[r, layout, stop, 0]) else 0.0
        line = Line(centre, move, margin, far)
        is_sure &= (
            norm(move) > 2 * lookup.diagonal and gap_from(graph, layer, centre + move, far) >= far
        )
        is_sure &= not is_fenced_off(graph.fences, layer.layout, line, False)
    if not is_sure:
        lookup.stop[r, layout, cell, 1] = ~lookup.stop[r, layout, cell, 1]


def _by_stop(lookup: Lookup, regions: Regions, r: int, layout: int, n: int, point: Vec) -> Route:
    stops = lookup.stops
    if math.isnan(stops[r, layout, n, 0]):
        return straight_into(regions, r, point)
    toward = Vec(stops[r, layout, n, 0], stops[r, layout, n, 1]) - point
    return Route(norm(toward) + stops[r, layout, n, 2], toward)


def _with_delays(route: Route, lengths: Table | None, which: int, point: Vec) -> Route:
    if lengths is None:
        return route
    return Route(max(interpolated(lengths, point, which), route.length), route.toward)


def looked_up(
    graph: Graph, lookup: Lookup | None, goals: Destinations, r: int, point: Vec, w: int
) -> Route:
    """The route into a region; `NO_ROUTE` long if the table cannot tell."""
    unknown = Route(NO_ROUTE, ZERO)
    if lookup is None:
        return unknown
    if not is_on(lookup.grid, point):
        return unknown
    layout, cell = layout_of(graph.layout, w), cell_of(lookup.grid, point)
    first, marked = lookup.stop[r, layout, cell, 0], lookup.stop[r, layout, cell, 1]
    if first == _UNKNOWN:
        return unknown
    second = marked if marked >= 0 else -1 - marked
    route = _by_stop(lookup, goals.regions, r, layout, first, point)
    if second != first:
        other = _by_stop(lookup, goals.regions, r, layout, second, point)
        route = other if other.length < route.length else route
    route = _with_delays(route, lookup.lengths, r * graph.layouts + layout, point)
    if marked >= 0:
        return route
    fences, end = layer_of(graph, goals.kind[r] + 1, 0, w).layout, point + route.toward
    is_on_corner = not norm(route.toward) > graph.tolerance
    if is_on_corner or fence_gap(lookup.cores, fences, end, graph.tolerance) < graph.tolerance:
        return unknown
    is_hidden = is_fenced_off(lookup.cores, fences, bare_line(point, route.toward), False)
    return unknown if is_hidden else route
