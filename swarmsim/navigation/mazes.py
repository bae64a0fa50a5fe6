"""Listing the corners that each cell of a maze may see, so that a search need not try them all.

A straight line passes cells in a staircase, which never turns back along either axis.
"""

import numpy as np

from swarmsim.engine import Array, Record
from swarmsim.engine.fields import changed
from swarmsim.geometry.grids import cell_of, grid_over
from swarmsim.geometry.mazes import Mazes
from swarmsim.navigation.graph import Graph, Layer, corner_of
from swarmsim.support.limits import check_memory


class Staircases(Record):
    """The cells that can be reached in a staircase from one."""

    closed: Array  # as in `Mazes`
    reached: Array  # [world, column, row]


def with_lists(graph: Graph, mazes: Mazes) -> tuple[Graph, Staircases]:
    """Each world's lists have a share of `graph.listed`, with room for all corners in each."""
    side, (tables, corners) = max(mazes.columns, mazes.rows), graph.room.shape
    places = corners * (1 + graph.worlds * side**2)
    check_memory("the routes", 8 * places)
    listed = np.zeros(places, np.int64)
    listed[:corners] = graph.listed
    low = mazes.box[0]
    graph = changed(
        graph,
        grid=grid_over((low, low + side * mazes.cell), side),
        first=np.zeros((tables, side**2 + 1), np.int64),
        is_listed=np.ones(len(mazes), bool),
        listed=listed,
    )
    reached = np.zeros((graph.worlds, mazes.columns, mazes.rows), bool)
    return graph, Staircases(closed=mazes.closed, reached=reached)


def list_corners(graph: Graph, stairs: Staircases | None, layer: Layer) -> None:
    if stairs is None:
        return
    side, reached = graph.grid.side, stairs.reached[layer.w]
    place = graph.room.shape[1] * (1 + layer.w * side**2)
    for cell in range(side**2):
        x, y = cell % side, cell // side
        graph.first[layer.table, cell] = place
        if x < reached.shape[0] and y < reached.shape[1]:
            _climb(stairs.closed[layer.layout], reached, x, y)
            for n in range(graph.used[layer.table]):
                home = cell_of(graph.grid, corner_of(graph, layer, n))
                column = min(home % side, reached.shape[0] - 1)
                if reached[column, min(home // side, reached.shape[1] - 1)]:
                    graph.listed[place] = n
                    place += 1
    graph.first[layer.table, side**2] = place


def _outward(n: int, origin: int, size: int) -> tuple[int, int]:
    """The nth place, going up from an origin and then down, and its neighbour towards that."""
    if origin + n < size:
        return origin + n, origin + n - 1
    return size - 1 - n, size - n


def _climb(closed: Array, reached: Array, x: int, y: int) -> None:
    """Mark the cells that staircases from (x, y) reach."""
    for across in range(reached.shape[0]):
        column, beside = _outward(across, x, reached.shape[0])
        for up in range(reached.shape[1]):
            row, below = _outward(up, y, reached.shape[1])
            by_x = across > 0 and reached[beside, row] and not closed[min(column, beside), row, 0]
            by_y = up > 0 and reached[column, below] and not closed[column, min(row, below), 1]
            reached[column, row] = by_x or by_y or across + up == 0
