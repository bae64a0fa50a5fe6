"""Products of matrices so small that a BLAS would spend half its time in packing them."""

from numpy import int64

from swarmsim.engine.cpu.llvm import block_product, doubles_per_register
from swarmsim.engine.fields import Array

_ROWS = doubles_per_register()
_LANES = 2 * _ROWS
_wide_block, _narrow_block = block_product(_ROWS, 2 * _LANES), block_product(_ROWS, _LANES)


def padded(size: int) -> int:
    return -(-size // _LANES) * _LANES


def _corner(matrix: Array, row: int, column: int) -> tuple[int64, int, int]:
    """A matrix of one row stands for any number of them."""
    down, across = matrix.strides[0] * (len(matrix) > 1), matrix.strides[1]
    return int64(matrix.ctypes.data) + row * down + column * across, down, across


def multiply_add(a: Array, b: Array, c: Array, out: Array) -> None:
    """out = a @ b + c in float32, within a kernel. c may be one row, or `out` itself.

    Both sides of `out` are `padded`, and the rows of all but a are contiguous. Rows of `out` beyond
    those of a may get anything: a must have memory there.
    """
    for column in range(0, out.shape[1], 2 * _LANES):
        for row in range(0, len(a), _ROWS):
            left, right = _corner(a, row, 0), _corner(b, 0, column)
            added, result = _corner(c, row, column), _corner(out, row, column)
            if column + _LANES < out.shape[1]:
                _wide_block(left, right, added, result, a.shape[1])
            else:
                _narrow_block(left, right, added, result, a.shape[1])
