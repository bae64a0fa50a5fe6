"""What kernels read and write. A field is indexed by item and then world: `position[i, w]`.

Fields hold whole arrays, never views, so that they survive copying and pickling.
"""

import math
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import DTypeLike

from swarmsim.engine.vectors import Vec

Array = np.ndarray[Any, Any]
# An item and a world; or just the world, for the first item.
Index = tuple[int, int] | int

# Processors fetch their 64-byte lines in pairs.
_CACHE_LINE = 128
# A batch of a multiple of so many worlds gets padded rows.
_ALIASING = 128

# Fields are named tuples, which numba can pass. A type checker would index them as tuples too.
if TYPE_CHECKING:

    @dataclass_transform()
    class _Field: ...
else:
    _Field = NamedTuple


def zeros(*shape: int, dtype: DTypeLike = np.float64) -> Array:
    """Zeros whose last axis is the world. Each row starts on a cache line, if the batch allows.

    Rows that lay a power of two apart would all compete for a few sets of the cache, so those get
    a line of padding.
    """
    *rows, worlds = shape
    itemsize = np.dtype(dtype).itemsize
    padded = worlds + (_CACHE_LINE // itemsize if rows and worlds % _ALIASING == 0 else 0)
    size = math.prod(rows) * padded * itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(*rows, padded)[..., :worlds]


def padded_shape(array: Array) -> tuple[int, ...] | None:
    """The shape of the C array that it is the first columns of; None if there is no such array."""
    if array.flags.c_contiguous:
        return array.shape
    shape = *array.shape[:-1], array.strides[max(array.ndim - 2, 0)] // array.itemsize
    strides = tuple(math.prod(shape[axis + 1 :]) * array.itemsize for axis in range(array.ndim))
    return shape if strides == array.strides and shape[-1] > array.shape[-1] else None


# The default of a field that only some records have, which `hasattr` tells.
OPTIONAL: Any = object()


@dataclass_transform(kw_only_default=True)
class Record:
    """What kernels share. A subclass declares the fields, and a kernel gets those that it names."""

    def __init_subclass__(cls) -> None:
        for name in [name for name, default in vars(cls).items() if default is OPTIONAL]:
            delattr(cls, name)

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)


_Record = TypeVar("_Record", bound=Record)


def changed(record: _Record, **changes: object) -> _Record:
    """A copy with some fields added or replaced."""
    return type(record)(**vars(record) | changes)


class Vectors(_Field):
    """Two rows of `array[row, item, world]`. With one item, `[w]` will do as the index."""

    array: Array
    row: int = 0

    def __getitem__(self, key: Index) -> Vec:
        i, w = item_and_world(key)
        return Vec(self.array[self.row, i, w], self.array[self.row + 1, i, w])

    def __setitem__(self, key: Index, value: Vec) -> None:
        i, w = item_and_world(key)
        self.array[self.row, i, w] = value.x
        self.array[self.row + 1, i, w] = value.y


class Row(_Field):
    """One row of `array[row, item, world]`."""

    array: Array
    row: int = 0

    def __getitem__(self, key: tuple[int, int]) -> Any:
        i, w = key
        return self.array[self.row, i, w]

    def __setitem__(self, key: tuple[int, int], value: Any) -> None:
        i, w = key
        self.array[self.row, i, w] = value


class Single(_Field):
    """One value for each world, in an array of one row and one item."""

    array: Array

    def __getitem__(self, w: int) -> Any:
        return self.array[0, 0, w]

    def __setitem__(self, w: int, value: Any) -> None:
        self.array[0, 0, w] = value


class PerItem(_Field):
    """One number for each item, in every world."""

    array: Array

    def __getitem__(self, key: tuple[int, int]) -> Any:
        return self.array[key[0]]


class Constant(_Field):
    """One number for every item and world."""

    value: float

    def __getitem__(self, key: Index) -> Any:
        return self.value


def item_and_world(key: Index) -> tuple[int, int]:
    return key if isinstance(key, tuple) else (0, key)


class Static(int):
    """An integer field that may be compiled in, so that a loop up to it unrolls.

    Only then can the loop over worlds, which lies outside it, be vectorised.
    """


# A group of up to so many items has a static `count`.
MOST_UNROLLED = 16
