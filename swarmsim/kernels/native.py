"""Calling a list of kernels from machine code, with no Python and no GIL between them.

A kernel's arguments are flattened once into 64-bit words. A small entry function, compiled with
the kernel, rebuilds them. All entries then look alike, and a table of them can be run in a loop.
"""

import struct
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from swarmsim.kernels.groups import group

_ENTRY_ARGUMENTS = (types.int64,) * 3

# Replaced at compile time by a kernel, and by the type of its arguments less the range.
KERNEL: Any = None
ARGUMENTS: Any = None
WIDTH = 1


def entry(words: int, lo: int, hi: int) -> None:
    KERNEL(*_unpack(words, ARGUMENTS), lo, hi)


def group_entry(words: int, lo: int, hi: int) -> None:
    arguments = _unpack(words, ARGUMENTS)
    for start in range(lo, hi, WIDTH):
        # The last group reaches back, so that it reads nothing beyond the arrays.
        first = max(min(start, hi - WIDTH), 0)
        KERNEL(*arguments, group(first, start, min(start + WIDTH, hi), WIDTH))


def pack(value: Any) -> bytes:
    """The words of a kernel's arguments. They point into its arrays, which must be kept alive."""
    if isinstance(value, np.ndarray):
        return struct.pack(
            f"{1 + 2 * value.ndim}q", value.ctypes.data, *value.shape, *value.strides
        )
    if isinstance(value, tuple):
        return b"".join(map(pack, value))
    if isinstance(value, float):
        return struct.pack("d", value)
    return b"" if value is None else struct.pack("Q", int(value) % 2**64)


@intrinsic
def _unpack(_typing: Any, address: Any, reference: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], cgutils.intp_t.as_pointer())
        words = (builder.load(cgutils.gep(builder, pointer, n)) for n in count())
        return _rebuild(context, builder, signature.return_type, words)

    return reference.instance_type(address, reference), generate


def _rebuild(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    """The inverse of `pack`, as LLVM instructions."""
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder)
        data = builder.inttoptr(next(words), array.data.type)
        shape, strides = ([next(words) for _ in range(kind.ndim)] for _ in range(2))
        itemsize = context.get_abi_sizeof(context.get_data_type(kind.dtype))
        populate_array(array, data, shape, strides, itemsize, None)
        return array._getvalue()
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(
            builder, kind, [_rebuild(context, builder, k, words) for k in kind]
        )
    if kind == types.float64:
        return builder.bitcast(next(words), context.get_value_type(kind))
    if kind == types.none:
        return context.get_dummy_value()
    return context.cast(builder, next(words), types.int64, kind)


@intrinsic
def call_entry(_typing: Any, address: Any, words: Any, lo: Any, hi: Any) -> Any:
    """Call the entry function at `address`, and return whether it raised."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = context.call_conv.get_function_type(types.none, _ENTRY_ARGUMENTS)
        function = builder.inttoptr(arguments[0], kind.as_pointer())
        call = function, types.none, _ENTRY_ARGUMENTS, arguments[1:]
        return context.call_conv.call_function(builder, *call)[0].is_error

    return types.boolean(types.int64, *_ENTRY_ARGUMENTS), generate


@intrinsic
def words_at(_typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.CPointer(types.int64)(types.int64), generate


@intrinsic
def atomic_load(_typing: Any, address: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], cgutils.intp_t.as_pointer())
        return builder.load_atomic(pointer, "acquire", 8)

    return types.int64(types.int64), generate


@intrinsic
def atomic_replace(_typing: Any, address: Any, old: Any, new: Any) -> Any:
    """Store `new` if the word still holds `old`, and return whether it did."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], cgutils.intp_t.as_pointer())
        return builder.extract_value(builder.cmpxchg(pointer, *arguments[1:], "seq_cst"), 1)

    return types.boolean(types.int64, types.int64, types.int64), generate
