"""Sorting the segments of fences into trees, once for each terrain."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from swarmsim.engine import Array
from swarmsim.geometry.fences import Fences
from swarmsim.geometry.grids import Grid, grid_over, grid_points
from swarmsim.geometry.mazes import Mazes
from swarmsim.geometry.shapes import Layouts, Shape, box_round, extent_of

_SIDE = 128


def free_distances(shapes: Sequence[Shape], grid: Grid) -> Array:
    """For each cell, a lower bound on the distance to any of the shapes."""
    import shapely

    if not shapes:
        return np.full(grid.side**2, np.inf)
    centres = shapely.points(grid_points(grid, np.arange(grid.side) + 0.5).reshape(-1, 2))
    distances = np.full(len(centres), np.inf)
    for radius in {each.radius for each in shapes}:
        alike = [each for each in shapes if each.radius == radius]
        lines = shapely.linestrings(np.concatenate([each.segments for each in alike]))
        found = shapely.STRtree(lines).query_nearest(centres, None, True, all_matches=False)
        distances = np.minimum(distances, found[1] - radius)
    solids = [each.to_shapely() for each in shapes if each.closed]
    distances[shapely.STRtree(centres).query(solids or [None], "intersects")[1]] = 0
    return distances - np.hypot(*(0.5 / np.array(grid.scale)))


def _fill_trees(nodes: Array, segments: Array) -> None:
    """For layouts with as many segments each, as `[layout, segment, entry]`.

    A node's row has the size of its subtree, its box and, for a leaf, its segment's own row.
    """
    starts, ends, radii = segments[..., :2], segments[..., 2:4], segments[..., 4:5]
    low = (np.minimum(starts, ends) - radii).min(axis=1)
    high = (np.maximum(starts, ends) + radii).max(axis=1)
    # So that rounding hides no segment.
    slack = 1e-12 * np.maximum(abs(low), abs(high)).max(axis=1, keepdims=True)
    nodes[:, 0, 0] = nodes.shape[1]
    nodes[:, 0, 1:] = np.hstack([(low + high) / 2, (high - low) / 2 + slack, segments[:, 0]])
    if segments.shape[1] > 1:
        middles, layout = (starts + ends) / 2, np.arange(len(segments))
        keys = middles[layout, :, np.ptp(middles, axis=1).argmax(axis=1)]
        ordered = segments[layout[:, None], np.argsort(keys, axis=1, kind="stable")]
        half = (segments.shape[1] + 1) // 2
        _fill_trees(nodes[:, 1 : 2 * half], ordered[:, :half])
        _fill_trees(nodes[:, 2 * half :], ordered[:, half:])


def _segments_of(layouts: Layouts) -> tuple[Array, Array]:
    """How many each layout has, and all in order, as `[segment, (ends, radius, opaque, solid)]`."""
    if isinstance(layouts, Mazes):
        maze, walls = layouts.walls(layouts.closed)
        alike = np.tile([layouts.radius, layouts.opaque, False], (len(walls), 1))
        return np.bincount(maze), np.hstack([walls.reshape(-1, 4), alike])
    rows = [
        [[*ends.ravel(), x.radius, x.opaque, x.closed] for x in shapes for ends in x.segments]
        for shapes in layouts
    ]
    return np.array(list(map(len, rows))), np.array([row for own in rows for row in own])


@lru_cache(maxsize=16)
def fences_of(layouts: Layouts) -> Fences | None:
    """None if there are no shapes at all."""
    if not any(layouts):
        return None
    counts, segments = _segments_of(layouts)
    firsts, roots = np.cumsum(counts) - counts, np.cumsum([0, *np.maximum(2 * counts - 1, 0)])
    table = np.zeros((roots[-1], 12))
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)[:, None]
        nodes = np.zeros((len(alike), 2 * count - 1, 12))
        _fill_trees(nodes, segments[firsts[alike] + np.arange(count)])
        table[roots[alike] + np.arange(2 * count - 1)] = nodes
    covering = [layouts.borders] if isinstance(layouts, Mazes) else layouts
    points = extent_of(shape for each in covering for shape in each)
    grid = grid_over(box_round(points, 0.1 * np.ptp(points, axis=0).max()), _SIDE)
    return Fences(
        root=roots,
        after=np.arange(len(table)) + table[:, 0].astype(np.int64),
        box=table[:, 1:5].copy(),
        ends=table[:, 5:10].copy(),
        opaque=table[:, 10].astype(bool),
        solid=table[:, 11].astype(bool),
        grid=grid,
        free=np.array([free_distances(shapes, grid) for shapes in covering]),
    )
