"""Reading a kernel's bytecode: the fields that it names, and the functions that it calls."""

import dis
import hashlib
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from swarmsim.support.copies import is_installed

Function = Callable[..., Any]


def is_ours(thing: Any) -> bool:
    name = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
    return str(name).partition(".")[0] == "swarmsim"


def _is_helper(value: Any) -> bool:
    """Our own functions and the user's are compiled along with a kernel. A library's are not."""
    return isinstance(value, FunctionType) and (
        is_ours(value) or not is_installed(value.__code__.co_filename)
    )


def _holds_helpers(value: Any) -> bool:
    file = getattr(value, "__file__", None) if isinstance(value, ModuleType) else None
    return bool(file) and (is_ours(value) or not is_installed(str(file)))


@cache
def _names(code: CodeType) -> tuple[str, ...]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return (*code.co_names, *(name for each in inner for name in _names(each)))


def _references(function: Function) -> Iterator[Any]:
    """The globals and closure cells that it names, and what it names within such modules."""
    names = _names(function.__code__)
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    opened: set[int] = set()
    for value in values:
        if not _holds_helpers(value):
            yield value
        elif id(value) not in opened:
            opened.add(id(value))
            values += [vars(value)[name] for name in names if name in vars(value)]


def reachable(function: Function) -> tuple[Function, ...]:
    """A function and every helper that it calls, however indirectly."""
    return (_reachable_once if is_ours(function) else _reachable)(function)


def _reachable(function: Function) -> tuple[Function, ...]:
    found = [function]
    for each in found:
        found += dict.fromkeys(v for v in _references(each) if _is_helper(v) and v not in found)
    return tuple(found)


_reachable_once = cache(_reachable)


def names_in(function: Function) -> set[str]:
    """Every attribute and global that it or its helpers name."""
    return {name for each in reachable(function) for name in _names(each.__code__)}


@cache
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]


@cache
def attributes_of(code: CodeType, parameter: str) -> tuple[dict[str, int], bool]:
    """The attributes that are taken of a parameter, with their lines, and whether that is all."""
    lines, only = {}, parameter not in code.co_cellvars
    for load, use in pairwise(_instructions(code)):
        if "LOAD_FAST" in load.opname:  # newer Pythons load two variables at once
            *others, last = load.argval if isinstance(load.argval, tuple) else [load.argval]
            taken = last == parameter and use.opname in ("LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR")
            if taken:
                lines[use.argval] = (use.positions and use.positions.lineno) or code.co_firstlineno
            only &= parameter not in others and (taken or last != parameter)
    return lines, only


@cache
def lost_results(code: CodeType) -> dict[str, int]:
    """A line that assigns to each variable and, under "return", one that returns a value."""
    lines = {}
    for before, each in pairwise(_instructions(code)):
        line = (each.positions and each.positions.lineno) or code.co_firstlineno
        given = each if each.opname == "RETURN_CONST" else before
        if each.opname == "STORE_FAST":
            lines[each.argval] = line
        elif each.opname.startswith("RETURN_") and (
            "CONST" not in given.opname or given.argval is not None
        ):
            lines["return"] = line
    return lines


def fingerprint(function: Function) -> str:
    """It changes with the code of the function or a helper, and with any constant in them."""
    return (_fingerprint_once if is_ours(function) else _fingerprint)(function)


def _fingerprint(function: Function) -> str:
    parts = [
        _content(value)
        for each in reachable(function)
        for value in (each.__code__, each.__defaults__, *_references(each))
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()


_fingerprint_once = cache(_fingerprint)


def _content(value: Any) -> Any:
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, [_content(each) for each in value.co_consts]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, FunctionType | ModuleType | type):
        return value.__name__, getattr(value, "_fields", None)
    return repr(value)


def translated(function: Function, translate: Callable[[Any], Any]) -> FunctionType:
    """A copy in which each global, such as a helper, is replaced by what `translate` gives."""
    names, modules = _names(function.__code__), dict[int, ModuleType]()

    def converted(value: Any) -> Any:
        if not _holds_helpers(value):
            return translate(value)
        if id(value) not in modules:
            module = modules[id(value)] = ModuleType(value.__name__)
            vars(module).update({n: converted(vars(value)[n]) for n in names if n in vars(value)})
        return modules[id(value)]

    scope = function.__globals__
    scope = scope | {name: converted(scope[name]) for name in names if name in scope}
    cells = tuple(CellType(converted(cell.cell_contents)) for cell in function.__closure__ or ())
    copy = FunctionType(function.__code__, scope, None, function.__defaults__, cells)
    copy.__qualname__, copy.__kwdefaults__ = function.__qualname__, function.__kwdefaults__
    return copy


class Translator:
    """Turns plain functions into a compiler's, along with all the helpers that they call."""

    def __init__(self, jit: Callable[[Function], Any], replacements: dict[Any, Any]) -> None:
        self._jit, self._replacements = jit, {id(k): v for k, v in replacements.items()}
        self._done: dict[tuple[Function, str], Any] = {}
        self._under_way: set[Function] = set()

    def __call__(self, value: Any) -> Any:
        if id(value) in self._replacements or not _is_helper(value):
            return self._replacements.get(id(value), value)
        key = value, fingerprint(value)
        # A function that calls itself keeps that call uncompiled, which the compiler refuses.
        if key not in self._done and value not in self._under_way:
            self._under_way.add(value)
            try:
                self._done[key] = self._jit(translated(value, self))
            finally:
                self._under_way.remove(value)
        return self._done.get(key, value)
