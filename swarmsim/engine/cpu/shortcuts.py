"""Versions of two primitives for a batch on the cpu. They give the same results, to the bit."""

from typing import Any

import numpy as np
from numpy import int64, uint16, uint64

from swarmsim.engine.cpu.llvm import (
    doubles_per_register,
    nonzero_bits,
    trailing_zeros,
    transpose_block,
)
from swarmsim.engine.fields import Array, Record, Static, zeros
from swarmsim.engine.kernel import Call, bind, over
from swarmsim.engine.primitives.pair_law import Pairs, add_pair
from swarmsim.engine.primitives.ranking import blocks_of
from swarmsim.engine.scalars import bit_cast, fma
from swarmsim.engine.vectors import Vec

# The sieve's hexagon is so many steps of its grid across, which is a power of two. A cutoff falls
# short of half that by enough to allow for rounding.
_WIDTH = 512
_STEPS_PER_CUTOFF = _WIDTH // 2 - 4
# Adding this leaves a rounded number in a float's last bits, up to 10¹² cutoffs from the origin.
_ROUNDER = 1.5 * 2**52
_SIN_60 = 3**0.5 / 2
# So many worlds go through all the calls together, while they are in the cache. A word has a bit
# for each.
TILE = 64


class _Grid(Record):
    scale: float  # steps to a unit of length
    edges: Array  # `[axis, source, world]`: where the hexagon round each source begins


class _Block(Record):
    first: int  # the first block's first source
    size: int
    close: Array  # `[block, target, world]`: a bit for each source, read a whole tile at a time


def sifted_pairs(pairs: Pairs) -> tuple[Call, ...]:
    """Sift the pairs on a grid of 16-bit integers, and take only the close ones in full."""
    (_, targets, worlds), sources = pairs.targets.array.shape, pairs.sources.array.shape[1]
    edges = zeros(3, sources, worlds, dtype=np.uint16)
    grid = _Grid(scale=_STEPS_PER_CUTOFF / pairs.cutoff, edges=edges)
    calls = [bind(_place_hexagons, pairs=pairs, grid=grid, sources=sources)]
    for blocks in blocks_of(sources):
        close = zeros(blocks.number, targets, worlds + TILE, dtype=np.uint16)
        block = _Block(first=blocks.first, size=blocks.size, close=close)
        calls += [
            bind(x, pairs=pairs, grid=grid, block=block, blocks=int(blocks.number), targets=targets)
            for x in (_sift, _add_close)
        ]
    return tuple(calls)


def _snapped(point: Vec, scale: float) -> tuple[uint16, uint16, uint16]:
    """Its steps along three axes that are 60° apart, rounded and wrapped to 16 bits.

    Wrapping only lets some far pairs through.
    """
    half = uint16(bit_cast(fma(point.x, scale / 2, _ROUNDER), uint64))
    up = uint16(bit_cast(fma(point.y, scale * _SIN_60, _ROUNDER), uint64))
    return uint16(half + half), uint16(up + half), uint16(up - half)


@over("sources")
def _place_hexagons(pairs: Pairs, grid: _Grid, j: int, w: int) -> None:
    steps = _snapped(pairs.sources[j, w], grid.scale)
    for axis in range(3):
        grid.edges[axis, j, w] = steps[axis] - _WIDTH // 2


@over("blocks", "targets", registers=8)
def _sift(pairs: Pairs, grid: _Grid, block: _Block, b: int, i: int, w: int) -> None:
    steps, bits = _snapped(pairs.targets[i, w], grid.scale), uint16(0)
    for n in range(block.size):
        j, beyond = block.first + b * block.size + n, uint16(0)
        for axis in range(3):  # a difference below zero wraps round, and is large too
            beyond = uint16(beyond | (steps[axis] - grid.edges[axis, j, w]))
        bits = uint16(bits | (uint16(1 << n) if beyond < uint16(_WIDTH) else uint16(0)))
    block.close[b, i, w] = bits


@over("blocks", "targets", by_tile=True)
def _add_close(pairs: Pairs, block: _Block, b: int, i: int, lo: int, hi: int) -> None:
    """A round takes one source in each world that has any left, so few exits are mispredicted."""
    close = block.close[b, i]
    pending = nonzero_bits(close.ctypes.data + 2 * lo, hi - lo)
    while pending:
        worlds, pending = pending, int64(0)
        while worlds:
            n, worlds = trailing_zeros(worlds), worlds & (worlds - 1)
            w: Any = uint64(lo + n)
            bits = int64(close[w])
            j: Any = uint64(block.first + b * block.size + trailing_zeros(bits))
            add_pair(pairs, i, j, w)
            close[w] = left = bits & (bits - 1)
            pending |= int64(left != 0) << n


def transposing(columns: Array, rows: Array) -> tuple[Call, ...]:
    """In the largest squares that fit a register and the arrays; nothing if none does."""
    fits = min(2 * doubles_per_register(), rows[0].size, len(rows))
    side = Static(16 if fits >= 16 else 8)
    return (bind(_transpose, columns=columns, rows=rows, side=side),) if fits >= side else ()


@over("worlds", by_tile=True)
def _transpose(columns: Array, rows: Array, side: int, lo: int, hi: int) -> None:
    width, down, across = columns.shape[0] * columns.shape[1], columns.strides[1], rows.strides[0]
    whole = hi - (hi - lo) % side
    for w in range(lo, whole, side):
        for block in range(0, width, side):
            entry = min(block, width - side)  # the last block overlaps the one before
            source = int64(columns.ctypes.data) + entry * down + 4 * w
            target = int64(rows.ctypes.data) + w * across + 4 * entry
            transpose_block((source, down), (target, across), side)
    for w in range(whole, hi):
        for i in range(columns.shape[0]):
            for entry in range(columns.shape[1]):
                rows[w, i, entry] = columns[i, entry, w]
