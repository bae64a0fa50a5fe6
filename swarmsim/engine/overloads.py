"""Teaching a numba target the operators of vectors and fields, from their Python methods."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from swarmsim.engine import fields
from swarmsim.engine.code import Function
from swarmsim.engine.fields import Constant, PerItem, Row, Single, Vectors
from swarmsim.engine.translation import translated
from swarmsim.engine.vectors import Vec

if TYPE_CHECKING:
    from numba.core.types import Type


def _is(kind: "Type", *classes: type) -> bool:
    return getattr(kind, "instance_class", None) in classes


def _is_number(kind: "Type") -> bool:
    return hasattr(kind, "bitwidth") or str(kind) == "bool"


def register(overload: Callable[..., Any], jit: Callable[..., Any]) -> None:
    """`overload` and `jit` are the target's own decorators."""

    as_given, with_item = jit(lambda key: key), jit(lambda key: (0, key))

    def indexing(method: Function, key: "Type") -> Function:
        """A field's method, with `item_and_world` for a key of this type."""
        split = as_given if hasattr(key, "count") else with_item
        return translated(method, lambda value: split if value is fields.item_and_world else value)

    def on(*operators: Function) -> Callable[[Function], None]:
        def attach(choose: Function) -> None:
            for each in operators:
                overload(each)(choose)

        return attach

    @on(operator.add, operator.iadd)
    def add(a: "Type", b: "Type") -> Function | None:
        return Vec.__add__ if _is(a, Vec) and _is(b, Vec) else None

    @on(operator.sub, operator.isub)
    def subtract(a: "Type", b: "Type") -> Function | None:
        return Vec.__sub__ if _is(a, Vec) and _is(b, Vec) else None

    @on(operator.mul, operator.imul)
    def multiply(a: "Type", b: "Type") -> Function | None:
        if _is(b, Vec) and _is_number(a):
            return lambda a, b: b * a
        return Vec.__mul__ if _is(a, Vec) and _is_number(b) else None

    @on(operator.truediv, operator.itruediv)
    def divide(a: "Type", b: "Type") -> Function | None:
        return Vec.__truediv__ if _is(a, Vec) and _is_number(b) else None

    @on(operator.neg)
    def negate(a: "Type") -> Function | None:
        return Vec.__neg__ if _is(a, Vec) else None

    @on(operator.getitem)
    def read(field: Any, key: "Type") -> Function | None:
        known = _is(field, Vectors, Row, Single, PerItem, Constant)
        return indexing(field.instance_class.__getitem__, key) if known else None

    @on(operator.setitem)
    def write(field: Any, key: "Type", value: "Type") -> Function | None:
        known = _is(field, Vectors, Row, Single)
        return indexing(field.instance_class.__setitem__, key) if known else None
