"""Versions of two primitives for a batch on the cpu. They give the same results, to the bit."""

from typing import Any

import numpy as np
from numpy import int64, uint16, uint64

from swarmsim.engine.cpu.llvm import trailing_zeros, transpose_block
from swarmsim.engine.fields import Array, Fields, zeros
from swarmsim.engine.kernel import Call, bind, over
from swarmsim.engine.primitives.pair_law import Pairs, add_pair
from swarmsim.engine.primitives.ranking import blocks_of
from swarmsim.engine.scalars import bit_cast, fma

# The steps of the sieve's grid in one cutoff, and how many more allow for rounding.
_STEPS = 256
_REACH = _STEPS + 2
# What can be cut off each corner of the square round the cutoff's circle, to leave an octagon.
_BEVEL = int((2 - 2**0.5) * _STEPS)
# Adding this leaves a rounded number in a float's last bits, up to 10¹² cutoffs from the origin.
_ROUNDER = 1.5 * 2**52


def sifted_pairs(pairs: Pairs) -> tuple[Call, ...]:
    """Sift the pairs on a grid of 16-bit integers, and take only the close ones in full."""
    (_, targets, worlds), sources = pairs.targets.array.shape, pairs.sources.array.shape[1]
    grid = Fields(scale=_STEPS / pairs.cutoff, corner=zeros(2, sources, worlds, dtype=np.uint16))
    calls = [bind(_snap_sources, pairs=pairs, grid=grid, sources=sources)]
    for blocks in blocks_of(sources):
        # A bit for each source of a block.
        close = zeros(blocks.number, targets, worlds, dtype=np.uint16)
        shared = {"pairs": pairs, "close": close, "blocks": int(blocks.number), "targets": targets}
        block = Fields(first=blocks.first, size=blocks.size)
        calls += [bind(each, grid=grid, block=block, **shared) for each in (_sift, _add_close)]
    return tuple(calls)


def _snapped(x: float, scale: float) -> Any:
    """`x * scale`, rounded and wrapped to 16 bits. Wrapping only lets some far pairs through."""
    return uint16(bit_cast(fma(x, scale, _ROUNDER), uint64))


@over("sources")
def _snap_sources(pairs: Pairs, grid: Fields, j: int, w: int) -> None:
    x, y = pairs.sources[j, w]
    grid.corner[0, j, w] = _snapped(x, grid.scale) - _REACH
    grid.corner[1, j, w] = _snapped(y, grid.scale) - _REACH


@over("blocks", "targets", registers=8)
def _sift(pairs: Pairs, grid: Fields, block: Fields, close: Array, b: int, i: int, w: int) -> None:
    x, y = pairs.targets[i, w]
    column, row, bits = _snapped(x, grid.scale), _snapped(y, grid.scale), uint16(0)
    for n in range(block.size):
        j = block.first + b * block.size + n
        # A difference below zero wraps round, and is large too.
        across, up = uint16(column - grid.corner[0, j, w]), uint16(row - grid.corner[1, j, w])
        rising, falling = uint16(across + up - _BEVEL), uint16(across - up + 2 * _REACH - _BEVEL)
        near = (max(across, up) <= uint16(2 * _REACH)) & (
            max(rising, falling) <= uint16(4 * _REACH - 2 * _BEVEL)
        )
        bits = uint16(bits | (uint16(1 << n) if near else uint16(0)))
    close[b, i, w] = bits


@over("blocks", "targets", by_tile=True)
def _add_close(pairs: Pairs, block: Fields, close: Array, b: int, i: int, lo: int, hi: int) -> None:
    """A round takes one source in each world that has any left, so few exits are mispredicted."""
    pending = int64(0)
    for n in range(hi - lo):
        pending |= int64(close[b, i, uint64(lo + n)] != 0) << n
    while pending:
        worlds, pending = pending, int64(0)
        while worlds:
            n, worlds = trailing_zeros(worlds), worlds & (worlds - 1)
            w: Any = uint64(lo + n)
            bits = int64(close[b, i, w])
            j: Any = uint64(block.first + b * block.size + trailing_zeros(bits))
            add_pair(pairs, i, j, w)
            close[b, i, w] = left = bits & (bits - 1)
            pending |= int64(left != 0) << n


@over("worlds", by_tile=True)
def transpose_blocks(columns: Array, rows: Array, lo: int, hi: int) -> None:
    width, down, across = columns.shape[0] * columns.shape[1], columns.strides[1], rows.strides[0]
    whole = hi - (hi - lo) % 8
    for w in range(lo, whole, 8):
        for block in range(0, width, 8):
            entry = min(block, width - 8)  # the last block overlaps the one before
            source = int64(columns.ctypes.data) + entry * down + 4 * w
            transpose_block(source, down, int64(rows.ctypes.data) + w * across + 4 * entry, across)
    for w in range(whole, hi):
        for i in range(columns.shape[0]):
            for entry in range(columns.shape[1]):
                rows[w, i, entry] = columns[i, entry, w]
