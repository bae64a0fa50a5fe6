"""Copying plain functions for a compiler, and telling when an earlier copy will do."""

import builtins
import hashlib
from collections.abc import Callable
from enum import Enum, EnumType
from functools import cache, partial
from pathlib import Path
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from swarmsim.engine.code import (
    Function,
    is_helper,
    is_native,
    leaves_of,
    like,
    names_of,
    reachable,
    references,
    source_of,
    values_read_by,
)
from swarmsim.support.origins import is_ours

_PLAIN_DATA = type(None), int, float, complex, str, np.number, np.bool_, np.dtype, Enum
# For each function that the user has compiled: its fingerprint when it last was.
_JITTED: WeakKeyDictionary[Function, str] = WeakKeyDictionary()


def fingerprint(function: Function) -> str:
    """It changes with the code of the function or a helper, and with anything that they read."""
    return (_fingerprint_once if is_ours(function) else _fingerprint)(function)


def _fingerprint(function: Function) -> str:
    helpers = reachable(function)
    parts = []
    for each in helpers:
        content = partial(_content, helpers=helpers, placed=not is_ours(each))
        parts.append(content(each.__code__))
        parts.append([(name, content(read())) for name, read in references(each)])
    return hashlib.sha256(repr(parts).encode()).hexdigest()


_fingerprint_once = cache(_fingerprint)


def refresh_jitted(function: Function) -> None:
    """Compile again each `numba.njit` function that it calls, if what that reads may have changed.

    Such a function keeps the globals that it was compiled with.
    """
    for value in values_read_by(function):
        if (source := source_of(value)) and _JITTED.get(value) != (now := fingerprint(source)):
            _JITTED[value] = now
            refresh_jitted(source)
            value.recompile()


def fingerprint_of_file(path: Path) -> str:
    """It changes with a module's code, and not with its comments or docstrings."""
    code = compile(path.read_bytes(), path, "exec", optimize=2)
    return hashlib.sha256(repr(_content(code, (), placed=False)).encode()).hexdigest()


def is_self_contained(function: Function) -> bool:
    """Whether the fingerprint covers all that it reads, so that it holds in another process too.

    Not if it reads an array, which is compiled in by its address, or an object that we cannot look
    into, such as a function that numba or a C compiler has compiled.
    """
    values = (read() for _, read in references(function))
    return all(isinstance(x, ModuleType) or all(map(_is_plain, leaves_of(x))) for x in values)


def _is_plain(value: object) -> bool:
    if isinstance(value, np.ufunc):
        return getattr(np, value.__name__, None) is value
    if isinstance(value, BuiltinFunctionType):
        return value.__module__ in ("builtins", "cmath", "math", "numpy", "_operator")
    return isinstance(value, (*_PLAIN_DATA, FunctionType)) or type(value) in (type, EnumType)


def _content(value: object, helpers: tuple[Function, ...], placed: bool) -> Any:
    """Plain data whose `repr` leaves nothing out. If `placed`, an array's address counts too."""
    inner = partial(_content, helpers=helpers, placed=placed)
    if isinstance(value, CodeType):
        names = value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
        form = value.co_argcount, value.co_kwonlyargcount, value.co_flags, value.co_exceptiontable
        return value.co_code, names, form, inner(value.co_consts)
    if isinstance(value, frozenset):  # its order differs from one process to the next
        return sorted(map(repr, value))
    if isinstance(value, tuple):
        return inner(type(value)), [inner(each) for each in value]
    if isinstance(value, np.generic):
        return value.dtype, value.tobytes()
    if isinstance(value, np.ndarray):
        place = (value.ctypes.data, value.strides) if placed else ()
        return value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest(), place
    if isinstance(value, FunctionType) and value in helpers:
        return helpers.index(value)
    if isinstance(value, EnumType):
        members: Any = value.__members__
        return value.__name__, [(name, inner(each.value)) for name, each in members.items()]
    if isinstance(value, Enum):
        return inner(type(value)), value.name
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, FunctionType | BuiltinFunctionType | type):
        defaults = [inner(each) for each in getattr(value, "_field_defaults", {}).values()]
        return value.__module__, value.__name__, getattr(value, "_fields", None), defaults
    return repr(value)


def translated(function: Function, translate: Callable[[Any], Any]) -> FunctionType:
    """A copy in which all that it takes from outside is replaced by what `translate` gives."""
    names, modules = names_of(function.__code__), dict[ModuleType, ModuleType]()

    def converted(value: object) -> Any:
        if isinstance(value, tuple):
            return like(value, map(converted, value))
        if not isinstance(value, ModuleType):
            return translate(value)
        if value not in modules:
            modules[value] = ModuleType(value.__name__)
            members = {n: converted(vars(value)[n]) for n in names if n in vars(value)}
            if not is_native(value):
                vars(modules[value]).update(members)
            elif all(each is vars(value)[name] for name, each in members.items()):
                modules[value] = value
            else:
                vars(modules[value]).update(vars(value) | members)
        return modules[value]

    scope = dict(function.__globals__)
    for name, read in references(function):
        if name in scope and scope[name] is read():
            scope[name] = converted(read())
    for name in (set(names) - scope.keys()) & vars(builtins).keys():
        if (replacement := translate(vars(builtins)[name])) is not vars(builtins)[name]:
            scope[name] = replacement
    cells = tuple(CellType(converted(cell.cell_contents)) for cell in function.__closure__ or ())
    copy = FunctionType(function.__code__, scope, None, converted(function.__defaults__), cells)
    copy.__qualname__ = function.__qualname__
    if function.__kwdefaults__:
        copy.__kwdefaults__ = {k: converted(v) for k, v in function.__kwdefaults__.items()}
    return copy


class Translator:
    """Turns plain functions into a compiler's, along with all the helpers that they call.

    `users_array` gives what stands for an array that a function of the user's names.
    """

    def __init__(
        self,
        jit: Callable[[Function], Any],
        replacements: dict[object, object],
        users_array: Callable[[Any], Any] = lambda array: array,
    ) -> None:
        self._jit, self._users_array = jit, users_array
        self._replacements = {id(k): v for k, v in replacements.items()}
        self._done: dict[tuple[Function, str], object] = {}
        self._under_way: set[Function] = set()

    def __call__(self, value: Any) -> Any:
        if id(value) in self._replacements or not is_helper(value):
            return self._replacements.get(id(value), value)
        key = value, fingerprint(value)
        # A function that calls itself keeps that call uncompiled, which the compiler refuses.
        if key not in self._done and value not in self._under_way:
            self._under_way.add(value)
            try:
                refresh_jitted(value)
                translate = self if is_ours(value) else self._for_users
                self._done[key] = self._jit(translated(value, translate))
            finally:
                self._under_way.remove(value)
        return self._done.get(key, value)

    def _for_users(self, value: object) -> object:
        return self._users_array(value) if isinstance(value, np.ndarray) else self(value)
