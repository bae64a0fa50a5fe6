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
    down, across = matrix.strides
    return int64(matrix.ctypes.data) + row * down + column * across, down, across


def add_product(a: Array, b: Array, c: Array) -> None:
    """c += a @ b in float32, within a kernel. Both sides of c are `padded`, and its rows and those
    of b are contiguous. Rows of c beyond those of a may get anything: a must have memory there."""
    for column in range(0, c.shape[1], 2 * _LANES):
        for row in range(0, len(a), _ROWS):
            left, right, total = _corner(a, row, 0), _corner(b, 0, column), _corner(c, row, column)
            if column + _LANES < c.shape[1]:
                _wide_block(left, right, total, a.shape[1])
            else:
                _narrow_block(left, right, total, a.shape[1])
