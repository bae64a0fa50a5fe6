"""Generated levels: a pool of mazes, each of which belongs to one split alone."""

import hashlib
import json
from collections.abc import Iterable
from functools import lru_cache
from random import Random
from typing import Annotated, Literal, cast

import numpy as np
from pydantic import Field

from swarmsim.config.component import Component, plain
from swarmsim.config.fields import Count, Natural, NonNegative
from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.geometry.mazes import Mazes, inner_borders
from swarmsim.geometry.shapes import Box
from swarmsim.support.limits import check_memory

Cell = tuple[int, int]  # its column and its row
Passage = tuple[Cell, Cell]
Side = Annotated[Count, Field(ge=2, le=32)]

# A level takes one of these by a hash of its walls, so no seed or generator can put it in two.
_SPLITS = "test", "validation", *["training"] * 8
# While its fences and routes are built, a level takes at most so much for each cell.
_BYTES_PER_CELL = 400


class Levels(Component):
    """Mazes on a grid that fills the boundary's `Walls`. Each episode has one of them.

    A subclass defines `passages`. All other borders between cells are walls.

    Args:
        columns: The cells along x.
        rows: Those along y.
        width: The thickness of a wall, a length.
        opaque: Whether walls stop sight and pair forces.
        count: How many levels are drawn for the three splits together. Repeats are dropped.
        seed: That from which they are drawn.
        split: The one whose levels episodes have. If None, that is `training`, but for a score.
    """

    is_base = True
    default_type = "Maze"

    columns: Side = 4
    rows: Side = 4
    width: NonNegative = 0
    opaque: bool = True
    count: Annotated[Count, Field(le=1_000_000)] = 10_000
    seed: Natural = 0
    split: Literal["training", "validation", "test"] | None = None

    def passages(self, random: Random) -> Iterable[Passage]:
        """Draw one level.

        Args:
            random: The only source of chance that it may use.

        Returns:
            The pairs of neighbouring cells that no wall parts. They must connect all the cells.
        """
        raise ConfigError(f"{type(self).__name__} must define passages")

    def cells(self) -> list[Cell]:
        """Each is (column, row), counted from the corner with the least x and y."""
        return [(x, y) for x in range(self.columns) for y in range(self.rows)]

    def borders(self) -> list[Passage]:
        """Each pair of neighbouring cells, once."""
        inner = np.argwhere(inner_borders(self.columns, self.rows)).tolist()
        return [((x, y), (x + 1 - axis, y + axis)) for x, y, axis in inner]

    def within(self, box: Box) -> Mazes:
        """Those of its split, stretched over a box."""
        keywords = json.dumps(plain(self._keywords() | {"split": None}))
        bits = _by_split(cast(type, type(self)), keywords)[self.split or "training"]
        mazes = Mazes(box, self.columns, self.rows, self.width / 2, self.opaque, bits)
        if mazes.passage <= 0:
            raise ConfigError(f"fills the cells, which are {mazes.cell.min():g} wide", ("width",))
        return mazes


@lru_cache(maxsize=8)
def _by_split(kind: type, keywords: str) -> dict[str, str]:
    """Each split's `Mazes.bits`. A generator is given by its settings, as copies share a pool."""
    levels = kind(**json.loads(keywords))
    check_memory("the levels", _BYTES_PER_CELL * levels.count * levels.columns * levels.rows)
    opened = _open_borders(levels)
    _check_connected(levels, opened)
    closed = (inner_borders(levels.columns, levels.rows) & ~opened).reshape(levels.count, -1)
    different = dict.fromkeys(map(bytes, np.packbits(closed[closed.any(axis=1)], axis=1)))
    found: dict[str, list[str]] = {name: [] for name in _SPLITS}
    for bits in different:
        digest = int.from_bytes(hashlib.blake2b(bits, digest_size=8).digest())
        found[_SPLITS[digest % len(_SPLITS)]].append(bits.hex())
    for name in (name for name in found if not found[name]):
        problem = f"only {len(different)} different levels with a wall were drawn"
        raise ConfigError(f"{problem}, and none is for {name}; give more cells, or a larger count")
    return {name: "".join(own) for name, own in found.items()}


def _open_borders(levels: Levels) -> Array:
    """`[level, column, row, axis]`."""
    inner = inner_borders(levels.columns, levels.rows)
    places = dict(zip(levels.borders(), np.flatnonzero(inner).tolist(), strict=True))
    places |= {(b, a): place for (a, b), place in places.items()}
    opened, random = np.zeros((levels.count, inner.size), bool), Random(levels.seed)
    for level in opened:
        if (passages := levels.passages(random)) is None:
            raise ConfigError(f"{type(levels).__name__}.passages returned nothing")
        for passage in passages:
            try:
                level[places[tuple(passage[0]), tuple(passage[1])]] = True  # type: ignore[index]
            except (LookupError, TypeError):
                problem = "is no pair of neighbouring cells of the grid, such as ((0, 0), (1, 0))"
                raise ConfigError(f"the passage {passage!r:.60} {problem}") from None
    return opened.reshape(-1, *inner.shape)


def _check_connected(levels: Levels, opened: Array) -> None:
    """All levels are searched at once, as one graph."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    cell, axis = np.nonzero(opened.reshape(-1, 2))
    neighbour, size = cell + np.where(axis, 1, levels.rows), opened.size // 2
    graph = coo_array((np.ones(len(cell), bool), (cell, neighbour)), (size, size))
    parts = connected_components(graph, directed=False)[1].reshape(opened.shape[:3])
    for level, x, y in np.argwhere(parts != parts[:, :1, :1])[:1]:
        problem = f"in level {level}, no passages lead from the cell (0, 0) to ({x}, {y})"
        raise ConfigError(f"{problem}; those of {type(levels).__name__} must connect all the cells")
