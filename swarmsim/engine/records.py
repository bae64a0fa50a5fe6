"""Turning the objects that a kernel is given into records of the fields that it names."""

import inspect
from collections import namedtuple
from collections.abc import Callable, Iterator
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

from swarmsim.engine.code import Function, attributes_of, like, names_in
from swarmsim.engine.fields import MOST_UNROLLED, Record, Static, padded_shape
from swarmsim.engine.vectors import Vec
from swarmsim.errors import KernelError, unknown
from swarmsim.support.origins import is_ours

_LEAVES = type(None), bool, int, float, np.number, np.bool_, np.ndarray, FunctionType
_MISSING = object()


class Selection(dict[str, Any]):
    """The fields of a record or a component that a kernel names. A back end makes a named tuple."""

    # The object that it was taken from, if that is a component of the user's.
    owner: Any = None


def recorded(kernel: Function, arguments: dict[str, object]) -> dict[str, Any]:
    """A kernel's arguments, as numbers, arrays, functions, tuples and records of those."""
    given = (value for value in arguments.values() if isinstance(value, FunctionType))
    names, found = names_in(kernel).union(*map(names_in, given)), {}
    for parameter, value in arguments.items():
        taken, only = attributes_of(kernel.__code__, parameter)
        if isinstance(value, (*_LEAVES, tuple)):
            found[parameter] = _converted(value, names)
            continue
        found[parameter] = record = _record(value, set(taken) if only else names, names, taken)
        for name in sorted(taken.keys() - record.keys()):
            problem = _why_not(value, parameter, name)
            raise KernelError.at(kernel.__code__.co_filename, taken[name], problem)
    return found


def _why_not(owner: object, parameter: str, name: str) -> str:
    value = inspect.getattr_static(owner, name, _MISSING)
    if value is _MISSING:
        known = [each for each in vars(owner) if not each.startswith("_")]
        return unknown(f"field of {parameter}", name, known)
    if name.startswith("_"):
        return f"a kernel cannot read {parameter}.{name}; name it without the underscore"
    if callable(value):
        return f"a kernel cannot call {parameter}.{name}; write it as a function outside the class"
    return f"a kernel cannot read {parameter}.{name}; make it a number, a tuple or an array"


def _record(owner: object, wanted: set[str], names: set[str], taken: Any = ()) -> Selection:
    """Properties may have side effects, so only those that are `taken` by name are read."""
    static = {name: inspect.getattr_static(owner, name, _MISSING) for name in wanted}
    functions = [each.__func__ for each in static.values() if isinstance(each, staticmethod)]
    if isinstance(owner, Record):
        functions += [each for each in static.values() if isinstance(each, FunctionType)]
    if more := set().union(*map(names_in, functions)) - wanted:  # which may be handed the record
        return _record(owner, wanted | more, names | more, taken)
    record = Selection()
    if _is_component(owner) and not is_ours(type(owner)):
        record.owner = owner
    for name, value in sorted(static.items()):
        if isinstance(value, FunctionType) and name not in vars(owner):
            continue  # a method
        if isinstance(value, staticmethod) or (name in taken and hasattr(value, "__get__")):
            value = getattr(owner, name)
        if name == "count" and isinstance(value, int) and value <= MOST_UNROLLED:
            value = Static(value)
        elif type(value) is tuple and list(map(type, value)) == [float, float]:
            value = Vec(*value)
        elif isinstance(value, np.ndarray | list) and _is_component(owner):
            value = np.ascontiguousarray(value).view()
            value.flags.writeable = False  # all worlds share it
        if not name.startswith("_") and (value := _converted(value, names)) is not _MISSING:
            record[name] = value
    return record


def _converted(value: object, names: set[str]) -> Any:
    if isinstance(value, Selection):
        return value
    if isinstance(value, list):
        value = np.array(value)
    if isinstance(value, np.ndarray):
        usable = value if padded_shape(value) is not None else value.copy()
        return usable if value.dtype.kind in "biuf" else _MISSING
    if isinstance(value, tuple):
        parts = [_converted(each, names) for each in value]
        return _MISSING if any(each is _MISSING for each in parts) else like(value, parts)
    if isinstance(value, Record) or _is_component(value):
        return _record(value, names, names)
    return value if isinstance(value, _LEAVES) else _MISSING


def _is_component(value: object) -> bool:
    return hasattr(value, "to_config")


@cache
def _named_tuple(fields: tuple[str, ...]) -> type:
    return namedtuple("Record", fields)


def as_tuples(value: object, leaf: Callable[[Any], Any] = lambda value: value) -> Any:
    """With each record as a named tuple, and `leaf` applied to all that is neither."""
    if isinstance(value, Selection):
        return _named_tuple(tuple(value))(*(as_tuples(each, leaf) for each in value.values()))
    if isinstance(value, tuple):
        return like(value, (as_tuples(each, leaf) for each in value))
    return leaf(value)


def parts_of(value: object) -> Iterator[Any]:
    """An argument and everything within it, outermost first."""
    yield value
    if isinstance(value, Selection | tuple):
        for each in value.values() if isinstance(value, Selection) else value:
            yield from parts_of(each)
