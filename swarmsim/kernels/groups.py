"""Groups of neighbouring worlds. One indexes an array as a single world does, and gives lanes."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, make_attribute_wrapper, models, overload, register_model

from swarmsim.kernels.lanes import Lanes, converted, has_lanes, llvm_call, picked, suffix

# A number for each world of a group, in annotations; and the group, or the index of one world.
Values = Any
Worlds = Any

# How many lanes `transposed` takes. As float32 they fill half a cache line.
BUNDLE = 8
# How many numbers `nonzero_bits` reads.
WORD = 64
_FIELDS = "first", "lo", "hi", "width", "active"
OVERLOAD_OPTIONS = {"forceinline": True, "_nrt": False}


def group_width(worlds: int) -> int:
    """Several registers wide: that hides latency, and takes whole runs of cache lines."""
    return next(width for width in (32, 8, 1) if width <= worlds)


class Group(types.Type):
    """The numba type of `width` worlds from the `first` on.

    All are read. Only those from `lo` to `hi` are written, and they have a bit in `active`.
    """

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Group({width})")


@register_model(Group)
class _Fields(models.StructModel):
    def __init__(self, manager: Any, kind: Group) -> None:
        super().__init__(manager, kind, [(name, types.intp) for name in _FIELDS])


for _name in _FIELDS:
    make_attribute_wrapper(Group, _name, _name)


@intrinsic(prefer_literal=True)
def group(_typing: Any, first: Any, lo: Any, hi: Any, width: Any) -> Any:
    """A `Group` of a constant `width`. It may be of columns too: it indexes any last axis."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        one = values[0].type(1)
        lowest, beyond = (builder.shl(one, builder.sub(end, values[0])) for end in values[1:3])
        active = one if width.literal_value == 1 else builder.sub(beyond, lowest)
        return cgutils.make_anonymous_struct(builder, [*values, active])

    return Group(width.literal_value)(types.intp, types.intp, types.intp, width), generate


def _parts(index: Any) -> list[Any]:
    return list(index) if isinstance(index, types.BaseTuple) else [index]


def _lanes_at(array: Any, index: Any) -> Lanes | None:
    groups = [part for part in _parts(index) if isinstance(part, Group)]
    if len(groups) == 1 and getattr(array, "layout", None) == "C":
        return Lanes(array.dtype, groups[0].width)
    return None


def _locate(context: Any, builder: Any, signature: Any, values: Any) -> tuple[list[Any], Any]:
    """Where a group's numbers are in an array, and the group.

    They lie side by side at one address, unless the group is not the last index or another has
    lanes: then each has its own.
    """
    kind, index = signature.args[:2]
    kinds = _parts(index)
    parts = [values[1]] if isinstance(index, Group) else cgutils.unpack_tuple(builder, values[1])
    axis = next(n for n, its in enumerate(kinds) if isinstance(its, Group))
    width, worlds = kinds[axis].width, context.make_helper(builder, kinds[axis], parts[axis])
    scattered = axis < len(kinds) - 1 or any(map(has_lanes, kinds))

    def place(its: Any, part: Any, lane: Any) -> Any:
        if isinstance(its, Group):
            return builder.add(worlds.first, lane)
        if has_lanes(its):
            return builder.extract_element(part, lane)
        return context.cast(builder, part, its, types.intp)

    array, addresses = context.make_array(kind)(context, builder, values[0]), []
    for lane in map(cgutils.intp_t, range(width if scattered else 1)):
        places = [place(*each, lane) for each in zip(kinds, parts, strict=True)]
        addresses.append(cgutils.get_item_pointer(context, builder, kind, array, places))
    return addresses, worlds


@intrinsic
def _load(_typing: Any, array: Any, index: Any) -> Any:
    result: Any = _lanes_at(array, index)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses, _ = _locate(context, builder, signature, values)
        lanes = context.get_value_type(result)(ir.Undefined)
        if len(addresses) == 1:
            return builder.load(builder.bitcast(addresses[0], lanes.type.as_pointer()), align=1)
        for lane, address in enumerate(addresses):
            lanes = builder.insert_element(lanes, builder.load(address), cgutils.intp_t(lane))
        return lanes

    return result(array, index), generate


@intrinsic
def _store(_typing: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (address,), worlds = _locate(context, builder, signature, values)
        lanes = converted(context, builder, value, _lanes_at(array, index), values[2])
        address = builder.bitcast(address, lanes.type.as_pointer())
        active = builder.trunc(worlds.active, ir.IntType(lanes.type.count))
        # Most processors store under a mask only slowly.
        with builder.if_else(builder.icmp_signed("==", active, active.type(-1)), True) as cases:
            with cases[0]:
                builder.store(lanes, address, align=1)
            with cases[1]:
                mask = builder.bitcast(active, ir.VectorType(ir.IntType(1), lanes.type.count))
                name = f"llvm.masked.store.{suffix(lanes.type)}.p0"
                llvm_call(builder, name, ir.VoidType(), lanes, address, ir.IntType(32)(1), mask)
        return context.get_dummy_value()

    return types.none(array, index, value), generate


@overload(operator.getitem, jit_options=OVERLOAD_OPTIONS, strict=False)
def _compile_getitem(array: Any, index: Any) -> Any:
    return _lanes_at(array, index) and (lambda array, index: _load(array, index))


@overload(operator.setitem, jit_options=OVERLOAD_OPTIONS, strict=False)
def _compile_setitem(array: Any, index: Any, value: Any) -> Any:
    return _lanes_at(array, index) and (lambda array, index, value: _store(array, index, value))


@intrinsic(prefer_literal=True)
def scratch(_typing: Any, example: Any, count: Any) -> Any:
    """Room on the stack for a constant `count` of values like `example`.

    It ends with the function that asks for it, so never return it. It stays in registers if every
    index is known at compile time.
    """
    kind = types.unliteral(example)

    def generate(context: Any, builder: Any, _signature: Any, _values: Any) -> Any:
        return _on_stack(builder, context.get_value_type(kind), count.literal_value)

    return types.CPointer(kind)(example, count), generate


def _on_stack(builder: Any, element: Any, count: int) -> Any:
    with builder.goto_entry_block():
        return builder.bitcast(builder.alloca(ir.ArrayType(element, count)), element.as_pointer())


@intrinsic
def nonzero_bits(_typing: Any, numbers: Any, first: Any, count: Any) -> Any:
    """A bit for each of 1 to `WORD` integers in a scratch, from the `first` on, that is not 0."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        lanes, word = context.get_value_type(Lanes(numbers.dtype, WORD)), ir.IntType(WORD)
        address = builder.bitcast(builder.gep(values[0], [values[1]]), lanes.as_pointer())
        nonzero = builder.icmp_unsigned("!=", builder.load(address, align=1), lanes(None))
        counted = builder.lshr(word(-1), builder.sub(word(WORD), values[2]))
        return builder.and_(builder.bitcast(nonzero, word), counted)

    return types.int64(numbers, types.int64, types.int64), generate


@intrinsic
def transposed(_typing: Any, bundle: Any) -> Any:
    """Turn a scratch of `BUNDLE` lanes into one that has, for each world, its `BUNDLE` numbers."""
    width, result = bundle.dtype.width, Lanes(bundle.dtype.dtype, BUNDLE)
    worlds = min(width, BUNDLE)  # so many at a time fill a register with two of the lanes

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        lanes = [builder.load(cgutils.gep(builder, values[0], n)) for n in range(BUNDLE)]
        turned, pieces = _on_stack(builder, context.get_value_type(result), width), []
        for first in range(0, width, worlds):
            places = [first + n + side for n in range(worlds) for side in (0, width)]
            rows = [picked(builder, lanes[n], lanes[n + 1], places) for n in range(0, BUNDLE, 2)]
            pieces += _shuffled(builder, _shuffled(builder, rows))
        for n, piece in enumerate(pieces):
            address = cgutils.gep(builder, builder.bitcast(turned, piece.type.as_pointer()), n)
            builder.store(piece, address, align=1)
        return turned

    return types.CPointer(result)(bundle), generate


def _shuffled(builder: Any, rows: list[Any]) -> list[Any]:
    """A perfect shuffle of four registers, as of a pack of cards. A card is a pair of numbers."""
    size = rows[0].type.count
    places = [n + side + each for n in range(0, size, 2) for side in (0, size) for each in (0, 1)]
    halves = places[:size], places[size:]
    return [picked(builder, rows[n], rows[n + 2], half) for n in (0, 1) for half in halves]


@intrinsic
def write_rows(_typing: Any, array: Any, index: Any, rows: Any) -> Any:
    """Store each world's `transposed` numbers from `array[index]` on, whether it is active or not.

    A loop over worlds would have the processor prefetch the rows of the next thread.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        for n, address in enumerate(_locate(context, builder, signature, values)[0]):
            row = builder.load(cgutils.gep(builder, values[2], n))
            builder.store(row, builder.bitcast(address, row.type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none(array, index, rows), generate
