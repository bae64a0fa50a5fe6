"""A pool of mazes, whose walls stand on the borders between the cells of one grid."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np

from swarmsim.engine import Array
from swarmsim.geometry.shapes import Box, Shape, Shapes, box_round


def inner_borders(columns: int, rows: int) -> Array:
    """`[column, row, axis]`: whether a cell has a neighbour beyond it along that axis."""
    inner = np.ones((columns, rows, 2), bool)
    inner[-1, :, 0] = inner[:, -1, 1] = False
    return inner


@dataclass(frozen=True)
class Mazes(Sequence[Shapes]):
    """Layouts that take a bit for each border. Their shapes are made only when asked for."""

    box: Box
    columns: int
    rows: int
    radius: float  # half the thickness of a wall
    opaque: bool
    bits: str = field(repr=False)  # `closed`, in hexadecimal, with whole bytes for each maze

    @classmethod
    def of(cls, box: Any, *rest: Any) -> Self:
        """From the lists that a log has."""
        return cls(box_round(box), *rest)

    @cached_property
    def closed(self) -> Array:
        """`[maze, column, row, axis]`: whether a wall parts a cell from the next along the axis."""
        size = 2 * self.columns * self.rows
        packed = np.frombuffer(bytes.fromhex(self.bits), np.uint8).reshape(-1, (size + 7) // 8)
        flat = np.unpackbits(packed, axis=1, count=size)
        return flat.astype(bool).reshape(-1, self.columns, self.rows, 2)

    def __len__(self) -> int:
        return len(self.closed)

    def __getitem__(self, number: Any) -> Any:
        return self._shapes(self.closed[number])

    @property
    def cell(self) -> Array:
        """Its width and its height."""
        return np.ptp(self.box, axis=0) / (self.columns, self.rows)

    @property
    def passage(self) -> float:
        """The least gap between two walls."""
        return float(self.cell.min()) - 2 * self.radius

    @property
    def borders(self) -> Shapes:
        """Wherever any of the mazes may have a wall."""
        return self._shapes(inner_borders(self.columns, self.rows))

    def _shapes(self, closed: Array) -> Shapes:
        walls = self.walls(closed[None])[1]
        return tuple(Shape.of(ends, self.radius, opaque=self.opaque) for ends in walls)

    def walls(self, closed: Array) -> tuple[Array, Array]:
        """The straight walls of some mazes, in order: each one's maze, and `[wall, end, axis]`."""
        numbers, walls = [], []
        for axis in range(2):
            steps = np.diff(closed[..., axis].astype(int), axis=2 - axis, prepend=0, append=0)
            lines = steps.swapaxes(1, 2) if axis else steps  # [maze, line, place along it]
            (maze, line, first), (_, _, last) = np.nonzero(lines > 0), np.nonzero(lines < 0)
            ends = np.array([(line + 1, first), (line + 1, last)]).transpose(2, 0, 1)
            numbers.append(maze)
            walls.append(ends[..., ::-1] if axis else ends)
        order = np.argsort(maze := np.concatenate(numbers), kind="stable")
        return maze[order], self.box[0] + np.concatenate(walls)[order] * self.cell

    def corners(self) -> tuple[Array, Array]:
        """Where routes may turn: the vertices at which walls leave an angle of over 180° open, and
        the diagonals that lead out into it. Both are `[maze, corner, axis]`, padded with NaN."""
        closed = self.closed
        across = {-1: closed[:, :-1, :-1, 1], 1: closed[:, 1:, :-1, 1]}  # the walls at each vertex
        up = {-1: closed[:, :-1, :-1, 0], 1: closed[:, :-1, 1:, 0]}
        diagonals = np.array(list(product((-1, 1), repeat=2)))
        juts = np.stack([~across[x] & ~up[y] & (across[-x] | up[-y]) for x, y in diagonals], -1)
        flat = juts.reshape(len(self), -1)
        chosen = np.argsort(~flat, axis=1, kind="stable")[:, : flat.sum(axis=1).max()]
        column, row, diagonal = np.unravel_index(chosen, juts.shape[1:])
        vertices = self.box[0] + np.stack([column + 1, row + 1], -1) * self.cell
        vertices[~np.take_along_axis(flat, chosen, 1)] = np.nan
        return vertices, diagonals[diagonal]
