"""The LLVM code that we emit: intrinsics, and the loops round a kernel.

`tests/engine/test_contract.py` holds what this package assumes of numba's private interface.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import count
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target
from numba.core.typing import Context, Signature
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype

from swarmsim.engine.cpu.structs import Struct, make_struct
from swarmsim.engine.fields import Array, padded_shape

# An entry takes the address of its words, and a range of worlds.
ENTRY_SIGNATURE = (types.int64,) * 3

# What an intrinsic gives numba: its signature, and the function that emits its code.
Lowering = tuple[Signature, Callable[..., ir.Value]]
_WORD, _INDEX = ir.IntType(64), ir.IntType(32)
_STDERR = 2
compiler_lock = global_compiler_lock


def doubles_per_register() -> int:
    return 8 if binding.get_host_cpu_features().get("avx512f") else 4


@cache
def target() -> tuple[Any, ...]:
    """The compiler's versions and settings, and the processor that it makes code for."""
    versions = sys.version, np.__version__, numba.__version__, binding.llvm_version_info
    settings = int(numba.config.OPT), numba.config.BOUNDSCHECK, numba.config.LOOP_VECTORIZE
    return versions, settings, cpu_target.target_context.codegen().magic_tuple()


@contextmanager
def without_remarks() -> Iterator[None]:
    """LLVM reports each loop that it was asked to vectorise and could not, which is no fault.

    It has no switch for that, and writes straight to the process's stderr. So all that is written
    there meanwhile is held back, and the rest of it is then passed on.
    """
    with compiler_lock, ExitStack() as stack:
        with suppress(OSError):  # there is no stderr, or nowhere to hold it
            stderr = stack.enter_context(os.fdopen(os.dup(_STDERR), "wb"))
            held = stack.enter_context(tempfile.TemporaryFile())

            @stack.callback
            def pass_on() -> None:
                os.dup2(stderr.fileno(), _STDERR)
                held.seek(0)
                stderr.writelines(line for line in held if not line.startswith(b"remark: "))

            os.dup2(held.fileno(), _STDERR)
        yield


class _Huge(np.ndarray[Any, Any]):
    nbytes = 2**62


def by_reference(array: Array) -> Array:
    """A view that compiled code reads where it lies, and so sees edits to.

    numba copies a global array into the machine code, unless it has more than a million bytes.
    """
    return array.view(_Huge)


def address_of(compiled: CompileResult) -> int:
    """That of an entry, given numba's result."""
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def _instruction(signature: Signature, emit: Callable[..., ir.Value | None]) -> Lowering:
    """What an intrinsic returns, given a function of the builder and the arguments."""

    def generate(
        context: BaseContext,
        builder: ir.IRBuilder,
        _signature: object,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        result = emit(builder, *arguments)
        return context.get_dummy_value() if signature.return_type == types.none else result

    return signature, generate


@intrinsic
def fma(_typing: object, a: types.Type, b: types.Type, c: types.Type) -> Lowering:
    return _instruction(a(a, a, a), lambda builder, *values: builder.fma(*values))


@intrinsic
def bit_cast(_typing: object, value: types.Type, dtype: types.NumberClass) -> Lowering:
    result = dtype.instance_type
    floats = {32: ir.FloatType(), 64: ir.DoubleType()}
    kind = (floats.get if isinstance(result, types.Float) else ir.IntType)(result.bitwidth)
    return _instruction(result(value, dtype), lambda builder, v, _: builder.bitcast(v, kind))


@intrinsic
def trailing_zeros(_typing: object, word: types.Type) -> Lowering:
    """Of a word that is not 0."""
    signature = types.int64(types.int64)
    return _instruction(signature, lambda builder, word: builder.cttz(word, cgutils.true_bit))


@intrinsic
def nonzero_bits(_typing: object, address: types.Type, count: types.Type) -> Lowering:
    """A bit for each of 1 to 64 uint16 from this address on. It reads 64 of them in any case."""

    def emit(builder: ir.IRBuilder, address: ir.Value, count: ir.Value) -> ir.Value:
        kind = ir.VectorType(ir.IntType(16), 64)
        values = builder.load(builder.inttoptr(address, kind.as_pointer()), align=2)
        bits = builder.bitcast(builder.icmp_unsigned("!=", values, kind(None)), _WORD)
        return builder.and_(bits, builder.lshr(_WORD(-1), builder.sub(_WORD(64), count)))

    return _instruction(types.int64(types.int64, types.int64), emit)


@intrinsic(prefer_literal=True)
def transpose_block(
    _typing: object, source: types.Type, target: types.Type, size: types.Type
) -> Lowering:
    """A square of float32, whose `size` is a constant power of two.

    Each matrix is its address, and the bytes from one row to the next.
    """
    side, half = size.literal_value, size.literal_value // 2

    def emit(builder: ir.IRBuilder, source: ir.Value, target: ir.Value, _size: ir.Value) -> None:
        def row(matrix: ir.Value, n: int) -> ir.Value:
            base, step = cgutils.unpack_tuple(builder, matrix)
            address = builder.add(base, builder.mul(step, _WORD(n)))
            return builder.inttoptr(address, ir.VectorType(ir.FloatType(), side).as_pointer())

        def interleave(a: ir.Value, b: ir.Value, first: int) -> ir.Value:
            picks = [first + n + offset for n in range(half) for offset in (0, side)]
            return builder.shuffle_vector(a, b, ir.VectorType(_INDEX, side)(picks))

        rows = [builder.load(row(source, n), align=1) for n in range(side)]
        for _ in range(half.bit_length()):  # log₂ side perfect shuffles make a transpose
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [interleave(a, b, first) for a, b in pairs for first in (0, half)]
        for n in range(side):
            builder.store(rows[n], row(target, n), align=1)

    return _instruction(types.none(source, target, size), emit)


def block_product(rows: int, columns: int) -> Any:
    """An intrinsic for d = a @ b + c in float32, on a block of d that stays in registers meanwhile.

    Each matrix is its address and its two strides. The rows of all but a are contiguous.
    """
    vector = ir.VectorType(ir.FloatType(), columns)

    def emit(builder: ir.IRBuilder, *arguments: ir.Value) -> None:
        a, b, c, d, depth = arguments

        def at(matrix: ir.Value, row: ir.Value, column: ir.Value, kind: ir.Type) -> ir.Value:
            address, down, across = cgutils.unpack_tuple(builder, matrix)
            offset = builder.add(builder.mul(down, row), builder.mul(across, column))
            return builder.inttoptr(builder.add(address, offset), kind.as_pointer())

        kind, first = ir.FunctionType(vector, [vector] * 3), ir.VectorType(_INDEX, columns)(None)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{columns}f32")
        starts, places = ([at(x, _WORD(n), _WORD(0), vector) for n in range(rows)] for x in (c, d))
        sums = [cgutils.alloca_once_value(builder, builder.load(x, align=4)) for x in starts]
        with cgutils.for_range(builder, depth) as loop:
            right = builder.load(at(b, loop.index, _WORD(0), vector), align=4)
            for row, total in enumerate(sums):
                number = builder.load(at(a, _WORD(row), loop.index, vector.element))
                left = builder.insert_element(right, number, _INDEX(0))
                terms = builder.shuffle_vector(left, left, first), right, builder.load(total)
                builder.store(builder.call(fused, terms), total)
        for total, place in zip(sums, places, strict=True):
            builder.store(builder.load(total), place, align=4)

    signature = types.none(*[types.UniTuple(types.int64, 3)] * 4, types.int64)
    return intrinsic(lambda _typing, a, b, c, d, depth: _instruction(signature, emit))


def _word_at(builder: ir.IRBuilder, address: ir.Value) -> ir.Value:
    return builder.inttoptr(address, _WORD.as_pointer())


@intrinsic
def words_at(_typing: object, address: types.Type) -> Lowering:
    return _instruction(types.CPointer(types.int64)(types.int64), _word_at)


@intrinsic
def atomic_load(_typing: object, address: types.Type) -> Lowering:
    def emit(builder: ir.IRBuilder, address: ir.Value) -> ir.Value:
        return builder.load_atomic(_word_at(builder, address), "acquire", 8)

    return _instruction(types.int64(types.int64), emit)


@intrinsic
def atomic_replace(
    _typing: object, address: types.Type, old: types.Type, new: types.Type
) -> Lowering:
    """Store `new` if the word still holds `old`, and return whether it did."""

    def emit(builder: ir.IRBuilder, address: ir.Value, old: ir.Value, new: ir.Value) -> ir.Value:
        exchange = builder.cmpxchg(_word_at(builder, address), old, new, "seq_cst")
        return builder.extract_value(exchange, 1)

    return _instruction(types.boolean(*[types.int64] * 3), emit)


@intrinsic
def pause(_typing: object) -> Lowering:
    """Tell the processor that this is a spin-wait loop."""

    def emit(builder: ir.IRBuilder) -> None:
        if binding.get_process_triple().startswith("x86"):
            kind = ir.FunctionType(ir.VoidType(), [])
            builder.call(builder.module.declare_intrinsic("llvm.x86.sse2.pause", fnty=kind), [])

    return _instruction(types.none(), emit)


@intrinsic
def call_entry(
    _typing: object, address: types.Type, words: types.Type, lo: types.Type, hi: types.Type
) -> Lowering:
    """Call the entry at `address`, and return whether it raised."""

    def generate(
        context: BaseContext,
        builder: ir.IRBuilder,
        _signature: object,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        kind = context.call_conv.get_function_type(types.none, ENTRY_SIGNATURE)
        function = builder.inttoptr(arguments[0], kind.as_pointer())
        call = function, types.none, ENTRY_SIGNATURE, arguments[1:]
        return context.call_conv.call_function(builder, *call)[0].is_error

    return types.boolean(types.int64, *ENTRY_SIGNATURE), generate


class Nest(NamedTuple):
    """The loops round a kernel."""

    groups: int
    worlds_innermost: bool
    # Of the innermost loop, whose iterations are independent if there is more than one.
    lanes: int
    masked: bool = False
    # The kernel takes the range of worlds, and loops over that itself.
    takes_range: bool = False
    # With one world the items lie side by side, which the compiler must know to vectorise them.
    lone_world: bool = False
    # The range of worlds is whole strips of `lanes`, each of which goes through all the items.
    in_strips: bool = False


def words_of(value: Any) -> list[int]:
    """A number or an array, as `_unpack` reads it. The array must be kept alive."""
    if isinstance(value, np.ndarray):
        return [value.__array_interface__["data"][0], *(padded_shape(value) or ())]
    return [int(np.frombuffer(np.asarray(value).tobytes().ljust(8, b"\0"), np.int64)[0])]


def loop_nest(
    nest: Nest, dispatcher: Dispatcher, kinds: list[types.Type], unit_axes: list[bool]
) -> Any:
    """An intrinsic `(words, lo, hi)` that runs a kernel in the worlds from `lo` to `hi`.

    `kinds` are its arguments' types, and `unit_axes` says whether each array's last axis has length
    1. The words are a range for each group, the mask's address, and the arguments.
    """

    @intrinsic
    def run(typing: Context, words: types.Type, lo: types.Type, hi: types.Type) -> Lowering:
        kernel, indices = types.Dispatcher(dispatcher), nest.groups + 1 + nest.takes_range
        signature = typing.resolve_function_type(kernel, (*kinds, *[types.int64] * indices), {})

        def generate(
            context: BaseContext,
            builder: ir.IRBuilder,
            _signature: object,
            given: Sequence[ir.Value],
        ) -> ir.Value:
            first = _word_at(builder, given[0])
            places = (cgutils.gep(builder, first, n) for n in count())
            ranges = [[builder.load(next(places)) for _ in range(2)] for _ in range(nest.groups)]
            mask = builder.inttoptr(builder.load(next(places)), cgutils.int8_t.as_pointer())
            units = iter(unit_axes)
            arguments = [_unpack(context, builder, kind, places, units) for kind in kinds]
            with _loops(builder, nest, ranges, given[1:], mask) as indices:
                context.get_function(kernel, signature)(builder, [*arguments, *indices])
            return context.get_dummy_value()

        return types.none(*ENTRY_SIGNATURE), generate

    return run


@contextmanager
def _loops(
    builder: ir.IRBuilder,
    nest: Nest,
    ranges: Sequence[Sequence[ir.Value]],
    worlds: Sequence[ir.Value],
    mask: ir.Value,
) -> Iterator[list[ir.Value]]:
    with ExitStack() as inside:

        def loop(bounds: Sequence[ir.Value], lanes: int = 1) -> ir.Value:
            return inside.enter_context(_loop(builder, bounds, lanes))

        if nest.takes_range:
            yield [*map(loop, ranges), *worlds]
        elif nest.in_strips:  # the innermost loop has a single turn, and so compiles to no loop
            width = _WORD(nest.lanes)
            first = builder.mul(loop([builder.udiv(each, width) for each in worlds]), width)
            items = list(map(loop, ranges))
            yield [*items, builder.add(first, loop([_WORD(0), width], nest.lanes))]
        elif nest.worlds_innermost:
            yield [*map(loop, ranges), loop(worlds, nest.lanes)]
        else:
            w = (
                inside.enter_context(_chosen(builder, worlds, mask))
                if nest.masked
                else loop(worlds)
            )
            items = [*map(loop, ranges[:-1]), *(loop(each, nest.lanes) for each in ranges[-1:])]
            yield [*items, _WORD(0) if nest.lone_world else w]


@contextmanager
def _chosen(
    builder: ir.IRBuilder, worlds: Sequence[ir.Value], mask: ir.Value
) -> Iterator[ir.Value]:
    """A loop over those of up to 64 worlds that are in a mask, with no branch for each world."""
    left = cgutils.alloca_once_value(builder, _WORD(0))
    with _loop(builder, worlds, 1) as w:
        chosen = cgutils.is_true(builder, builder.load(builder.gep(mask, [w])))
        bit = builder.shl(builder.zext(chosen, _WORD), builder.sub(w, worlds[0]))
        builder.store(builder.or_(builder.load(left), bit), left)
    with cgutils.for_range(builder, builder.ctpop(builder.load(left))):
        bits = builder.load(left)
        builder.store(builder.and_(bits, builder.sub(bits, _WORD(1))), left)
        yield builder.add(worlds[0], builder.cttz(bits, cgutils.true_bit))


@contextmanager
def _loop(builder: ir.IRBuilder, bounds: Sequence[ir.Value], lanes: int) -> Iterator[ir.Value]:
    """With several lanes, it is what `#pragma omp simd` makes of a loop."""
    module, first_block = builder.module, len(builder.function.blocks)
    # numba checks each index for a negative value, which would turn loads into gathers. LLVM drops
    # the check for an index that is widened from 31 bits.
    start, stop = (builder.and_(builder.trunc(each, _INDEX), _INDEX(2**31 - 1)) for each in bounds)
    with cgutils.for_range(builder, stop, start=start, intp=_INDEX) as loop:
        yield builder.zext(loop.index, _WORD)
        latch = builder.block
    accesses, name = _Distinct(module), _Distinct(module)
    hints: list[list[str | ir.Value]] = [["llvm.loop.unroll.disable"]]
    hints.append(["llvm.loop.vectorize.width", ir.IntType(32)(lanes)])
    hints.append(["llvm.loop.interleave.count", ir.IntType(32)(1)])
    if lanes > 1:
        hints.append(["llvm.loop.parallel_accesses", accesses])
        for block in builder.function.blocks[first_block:]:
            for call in (each for each in block.instructions if isinstance(each, ir.CallInstr)):
                call.set_metadata("llvm.access.group", accesses)  # inlining hands it on
    name.operands = (name, *map(module.add_metadata, hints))
    latch.terminator.set_metadata("llvm.loop", name)


class _Distinct(ir.values.MDValue):
    """A metadata node with an identity of its own, which llvmlite does not offer."""

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, module: ir.Module) -> None:
        super().__init__(module, [], name=str(len(module.metadata)))

    def descr(self, text: list[str]) -> None:
        text.append("distinct ")
        super().descr(text)


def _unpack(
    context: BaseContext,
    builder: ir.IRBuilder,
    kind: types.Type,
    places: Iterator[ir.Value],
    units: Iterator[bool],
) -> ir.Value:
    if isinstance(kind, Struct):
        parts = [_unpack(context, builder, each, places, units) for each in kind.fields.values()]
        return make_struct(builder, parts)
    if isinstance(kind, types.BaseTuple):
        parts = [_unpack(context, builder, each, places, units) for each in kind]
        return context.make_tuple(builder, kind, parts)
    if isinstance(kind, types.IntegerLiteral):
        return _WORD(kind.literal_value)
    if isinstance(kind, types.Number | types.Boolean):
        pointer = builder.bitcast(next(places), context.get_data_type(kind).as_pointer())
        return context.unpack_value(builder, kind, pointer)
    if not isinstance(kind, types.Array):  # None, or a function
        return context.get_dummy_value()
    array = context.make_array(kind)(context, builder)
    data = builder.inttoptr(builder.load(next(places)), array.data.type)
    shape = [builder.load(next(places)) for _ in range(kind.ndim)]
    if next(units):
        shape[-1] = _WORD(1)
    strides = [_WORD(as_dtype(kind.dtype).itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    populate_array(array, data, shape, strides, strides[-1], None)
    return array._getvalue()
