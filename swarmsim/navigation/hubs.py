"""Distances between the corners of a graph that is too large for a table of all pairs.

Some corners are *hubs*, whose distances to all the others are tabled. Each corner also lists its
distances to those near it. From farther off, the route to it leads by its nearest hub. This is the
distance oracle of Thorup and Zwick.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from swarmsim.engine import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Up to so many corners, all pairs are tabled.
MOST_TABLED = 600
HUBS = 256
# A corner lists those within so many times the distance of its hub.
_REACH = 3
# Ways between corners take only the shortest link in each of so many directions.
_SECTORS = 16


class Hubs(NamedTuple):
    row: Array  # [table, corner]: its hub's row of the graph's `apart`
    distance: Array  # [table, corner]: from its hub
    first: Array  # [table, corner]: its first place in the lists, and the end of the one before
    near: Array  # [place]: a corner; they rise within each list
    near_distance: Array  # [place]


def corner_distance(apart: Array, hubs: Hubs | None, table: int, a: int, b: int) -> float:
    """The length of the route from one corner to another."""
    if hubs is None:
        return apart[table, a, b]
    low, high = hubs.first[table, b], hubs.first[table, b + 1]
    while low < high:
        middle = (low + high) // 2
        if hubs.near[middle] == a:
            return hubs.near_distance[middle]
        low, high = (middle + 1, high) if hubs.near[middle] < a else (low, middle)
    return apart[table, hubs.row[table, b], a] + hubs.distance[table, b]


def hubs_of(links: "Sequence[csr_array]", corners: Array, apart: Array) -> Hubs:
    """Fill `apart[table, hub, corner]`, given each table's links as a sparse matrix."""
    from scipy.sparse.csgraph import dijkstra

    tables, hubs, count = apart.shape
    first, lists, listed = np.zeros((tables, count + 1), np.int64), [], 0
    for table in range(tables):
        few = _thinned(links[table], corners[table])
        linked = np.flatnonzero(np.diff(few.indptr))
        chosen = np.random.default_rng(0).permutation(linked)[:hubs]
        apart[table] = np.inf
        apart[table, : len(chosen)] = dijkstra(few, indices=chosen)
        owner, near, distance = _within(few, _REACH * apart[table].min(axis=0))
        first[table] = listed + np.searchsorted(owner, np.arange(count + 1))
        lists.append((near.astype(np.int32), distance))
        listed += len(near)
    near, distance = map(np.concatenate, zip(*lists, strict=True))
    return Hubs(apart.argmin(axis=1), apart.min(axis=1), first, near, distance)


def _thinned(links: "csr_array", corners: Array) -> "csr_array":
    """Yao's graph, whose routes are hardly longer. A spanning tree keeps it in one piece."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import minimum_spanning_tree

    pairs = links.tocoo()
    x, y = (corners[pairs.col] - corners[pairs.row]).T
    sector = np.floor(np.arctan2(y, x) * _SECTORS / (2 * np.pi)).astype(int) % _SECTORS
    least = np.full((len(corners), _SECTORS), np.inf)
    np.minimum.at(least, (pairs.row, sector), pairs.data)
    kept = pairs.data == least[pairs.row, sector]
    few = csr_array((pairs.data[kept], (pairs.row[kept], pairs.col[kept])), links.shape)
    few = few.maximum(minimum_spanning_tree(links))
    return few.maximum(few.T).tocsr()


def _within(links: "csr_array", reach: Array) -> tuple[Array, Array, Array]:
    """In order, each corner with each that is within its reach, and how far that is."""
    from scipy.sparse.csgraph import dijkstra

    found = []
    for batch in np.array_split(np.argsort(reach), len(reach) // 64 + 1):
        distances = dijkstra(links, indices=batch, limit=reach[batch].max())
        limits = np.minimum(reach[batch], np.finfo(float).max)
        rows, near = np.nonzero(distances <= limits[:, None])
        found.append((batch[rows], near, distances[rows, near]))
    owner, near, distance = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(owner, kind="stable")
    return owner[order], near[order], distance[order]
