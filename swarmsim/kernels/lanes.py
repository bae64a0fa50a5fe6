"""Numbers that hold one value for each of several worlds, in a vector register.

LLVM vectorises only innermost loops, so a sum or a search over agents would go through memory on
every turn. Lanes let a kernel be written for one world, and run for a group at once. They take
Python's operators, `min`, `max`, `abs`, `math.sqrt` and `np.rint`, with `where` in place of `if`.
Each function here takes plain numbers too. Unlike those, narrow integers wrap round in lanes.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)


class Lanes(types.Type):
    """The numba type of `width` numbers."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")

    def unify(self, context: Any, other: Any) -> Any:
        """A variable may start as a plain number, the same in every lane."""
        return self if isinstance(other, types.Number | types.Boolean) else None


@register_model(Lanes)
class _Register(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


def has_lanes(kind: Any) -> bool:
    return isinstance(kind, Lanes)


def _element(kind: Any) -> Any:
    return kind.dtype if has_lanes(kind) else types.unliteral(kind)


def _like(kind: Any, dtype: Any) -> Any:
    return Lanes(dtype, kind.width) if has_lanes(kind) else dtype


def _common(*kinds: Any) -> Any:
    """The type in which operands meet. A plain number takes that of the lanes."""
    lanes = [kind for kind in kinds if has_lanes(kind)] or map(types.unliteral, kinds)
    return max(lanes, key=lambda kind: _rank(_element(kind)))


def _rank(dtype: Any) -> tuple[bool, int]:
    return isinstance(dtype, types.Float), getattr(dtype, "bitwidth", 1)


def picked(builder: Any, first: Any, second: Any, places: Any) -> Any:
    """The lanes at these places in two registers laid end to end."""
    places = list(places)
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(places))(places))


@lower_cast(types.Boolean, Lanes)
@lower_cast(types.Number, Lanes)
def converted(context: Any, builder: Any, old: Any, new: Any, value: Any) -> Any:
    if not has_lanes(new):
        return context.cast(builder, value, old, new)
    register = context.get_value_type(new)
    if not has_lanes(old):
        value = context.cast(builder, value, old, new.dtype)
        first = builder.insert_element(register(ir.Undefined), value, ir.IntType(32)(0))
        return picked(builder, first, first, [0] * new.width)
    (was_real, had), (is_real, has) = _rank(old.dtype), _rank(new.dtype)
    signed = getattr(old.dtype, "signed", False)
    if was_real:
        instruction = ("fptrunc" if has < had else "fpext") if is_real else "fptosi"
    elif is_real:
        instruction = "sitofp" if signed else "uitofp"
    else:
        instruction = "trunc" if has < had else "sext" if signed else "zext"
    return getattr(builder, instruction)(value, register)


def llvm_call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    """Call one of LLVM's own functions."""
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def suffix(register: Any) -> str:
    """How the names of those functions spell a type."""
    if isinstance(register, ir.VectorType):
        return f"v{register.count}{register.element.intrinsic_name}"
    return register.intrinsic_name


# Given a builder, the operands' dtype and the operands, it emits an operation.
Emitter = Callable[..., Any]


def _define(function: Any, emit: Emitter, operands: int, compares: bool = False) -> None:
    def result(*kinds: Any) -> Any:
        numeric = all(isinstance(kind, Lanes | types.Number | types.Boolean) for kind in kinds)
        if numeric and any(has_lanes(kind) for kind in kinds):
            return _like(_common(*kinds), types.boolean) if compares else _common(*kinds)
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        common, pairs = _common(*signature.args), zip(signature.args, values, strict=True)
        values = [converted(context, builder, kind, common, value) for kind, value in pairs]
        return emit(builder, common.dtype, *values)

    if operands == 1:
        type_callable(function)(lambda _: lambda a: result(a))
        lower_builtin(function, Lanes)(generate)
        return
    type_callable(function)(lambda _: lambda a, b: result(a, b))
    lower_builtin(function, Lanes, Lanes)(generate)
    for plain in types.Number, types.Boolean:
        lower_builtin(function, Lanes, plain)(generate)
        lower_builtin(function, plain, Lanes)(generate)


def _instruction(real: str | None, signed: str | None, unsigned: str | None = None) -> Emitter:
    def emit(builder: Any, dtype: Any, *operands: Any) -> Any:
        whole = signed if getattr(dtype, "signed", True) else unsigned or signed
        return getattr(builder, str(real if isinstance(dtype, types.Float) else whole))(*operands)

    return emit


def _comparison(sign: str) -> Emitter:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        if isinstance(dtype, types.Float):
            return (builder.fcmp_unordered if sign == "!=" else builder.fcmp_ordered)(sign, a, b)
        return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)(sign, a, b)

    return emit


def _extreme(sign: str) -> Emitter:
    return lambda builder, dtype, a, b: builder.select(
        _comparison(sign)(builder, dtype, b, a), b, a
    )


def _real_function(name: str) -> Emitter:
    return lambda builder, _, a: llvm_call(builder, f"llvm.{name}.{suffix(a.type)}", a.type, a)


for _name, _instructions in {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv", None),
    "and": (None, "and_"),
    "or": (None, "or_"),
    "xor": (None, "xor"),
    "lshift": (None, "shl"),
    "rshift": (None, "ashr", "lshr"),
}.items():
    for _form in f"__{_name}__", f"__i{_name}__":
        _define(getattr(operator, _form), _instruction(*_instructions), 2)
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(getattr(operator, _name), _comparison(_sign), 2, compares=True)
_define(min, _extreme("<"), 2)
_define(max, _extreme(">"), 2)
_define(operator.neg, _instruction("fneg", "neg"), 1)
_define(operator.invert, _instruction(None, "not_"), 1)
_define(abs, _real_function("fabs"), 1)
_define(math.sqrt, _real_function("sqrt"), 1)
_define(np.rint, _real_function("rint"), 1)


@intrinsic
def where(_typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no`, lane by lane."""
    common = _common(yes, no)
    result = _like(condition, _element(common)) if has_lanes(condition) else common

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        choices = zip(signature.args[1:], values[1:], strict=True)
        return builder.select(
            values[0], *(converted(context, builder, kind, result, each) for kind, each in choices)
        )

    return result(condition, yes, no), generate


@intrinsic
def cast(_typing: Any, value: Any, dtype: Any) -> Any:
    """`dtype(value)`, lane by lane."""
    result = _like(value, dtype.instance_type)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return converted(context, builder, value, result, values[0])

    return result(value, dtype), generate


@intrinsic
def view(_typing: Any, value: Any, dtype: Any) -> Any:
    """The same bits as another type of that size."""
    result = _like(value, dtype.instance_type)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(value, dtype), generate


@intrinsic
def fma(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once."""
    result = _common(a, b, c)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        values = [converted(context, builder, kind, result, value) for kind, value in pairs]
        return llvm_call(builder, f"llvm.fma.{suffix(values[0].type)}", values[0].type, *values)

    return result(a, b, c), generate


@intrinsic
def as_bits(_typing: Any, condition: Any) -> Any:
    """A whole number with a bit for each lane in which a condition holds."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(getattr(condition, "width", 1)))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(condition), generate


@intrinsic
def count_bits(_typing: Any, bits: Any) -> Any:
    return bits(bits), lambda _context, builder, _signature, values: builder.ctpop(values[0])


@intrinsic
def halves(_typing: Any, words: Any) -> Any:
    """The high and the low half of a 64-bit word."""
    half = _like(words, types.uint32)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if has_lanes(words):  # two shuffles, where shifting and narrowing takes seven steps
            both = builder.bitcast(values[0], ir.VectorType(ir.IntType(32), 2 * words.width))
            parts = [picked(builder, both, both, range(n, 2 * words.width, 2)) for n in (1, 0)]
        else:
            shifted = builder.lshr(values[0], values[0].type(32))
            parts = [builder.trunc(each, ir.IntType(32)) for each in (shifted, values[0])]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(half, 2)(words), generate
