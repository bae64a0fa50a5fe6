"""Reading a kernel's bytecode: the fields that it names, and the functions that it calls."""

import dis
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import pairwise
from types import CodeType, FunctionType, ModuleType
from typing import Any

from swarmsim.support.origins import is_ours, is_users, package_of

Function = Callable[..., Any]


def is_native(code: Function | ModuleType) -> bool:
    """Whether it is from a package of which numba has its own version."""
    return package_of(code) in ("math", "numba", "numpy")


def is_helper(value: object) -> bool:
    """Any other plain function is compiled along with the kernel that calls it."""
    return isinstance(value, FunctionType) and not is_native(value)


def source_of(value: object) -> Function | None:
    """The plain function, if this is one that the user has compiled with `numba.njit`."""
    source = getattr(value, "py_func", None) if hasattr(type(value), "recompile") else None
    return source if source and is_users(source) else None


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _with_inner(each)


@cache
def names_of(code: CodeType) -> tuple[str, ...]:
    """Of globals and attributes alike."""
    return tuple(dict.fromkeys(name for each in _with_inner(code) for name in each.co_names))


def _globals_of(function: Function) -> list[str]:
    """A script may have a variable `x`, which is nothing to a kernel that reads `position.x`."""
    names = [name for name in names_of(function.__code__) if name in function.__globals__]
    if is_ours(function):  # our globals never change, and disassembling takes time
        return names
    steps = (each for code in _with_inner(function.__code__) for each in _instructions(code))
    loaded = {each.argval for each in steps if each.opname == "LOAD_GLOBAL"}
    return [name for name in names if name in loaded]


def references(function: Function) -> Iterator[tuple[str, Callable[[], Any]]]:
    """All that it takes from outside itself, each with its name and a function that reads it.

    That is its globals, closure and defaults, and what it names within modules among those.
    """
    code, opened = function.__code__, set[ModuleType]()
    found = [(name, partial(function.__globals__.get, name)) for name in _globals_of(function)]
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        found.append((name, partial(getattr, cell, "cell_contents")))
    if function.__defaults__:
        found.append(
            (f"the defaults of {code.co_name}", partial(getattr, function, "__defaults__"))
        )
    keywords = function.__kwdefaults__ or {}
    found += [(name, partial(keywords.get, name)) for name in keywords]
    for name, read in found:
        yield name, read
        if isinstance(module := read(), ModuleType) and not (is_native(module) or module in opened):
            opened.add(module)
            members = (each for each in names_of(code) if each in vars(module))
            found += [(f"{name}.{each}", partial(vars(module).get, each)) for each in members]


def leaves_of(value: object) -> Iterator[object]:
    """The value itself or, for a tuple, all that it holds at any depth."""
    if isinstance(value, tuple):
        for each in value:
            yield from leaves_of(each)
    else:
        yield value


def values_read_by(function: Function) -> Iterator[Any]:
    """What its `references` hold now."""
    return (leaf for _, read in references(function) for leaf in leaves_of(read()))


def like(example: tuple[Any, ...], parts: Any) -> tuple[object, ...]:
    """A tuple of these parts, which is named if the example is."""
    return type(example)(*parts) if hasattr(example, "_fields") else tuple(parts)


def reachable(function: Function) -> tuple[Function, ...]:
    """A function and every helper that it calls, however indirectly."""
    return (_reachable_once if is_ours(function) else _reachable)(function)


def _reachable(function: Function) -> tuple[Function, ...]:
    found = [function]
    for each in found:
        values = (source_of(value) or value for value in values_read_by(each))
        found += dict.fromkeys(v for v in values if is_helper(v) and v not in found)
    return tuple(found)


_reachable_once = cache(_reachable)


def names_in(function: Function) -> set[str]:
    """Every attribute and global that it or its helpers name."""
    return {name for each in reachable(function) for name in names_of(each.__code__)}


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


def only_appended_to(functions: Iterable[Function]) -> set[str]:
    """The variables and attributes of which these functions use nothing but the method `append`."""
    appended, used = set[str](), set[str]()
    for code in (inner for each in functions for inner in _with_inner(each.__code__)):
        for load, use in pairwise(_instructions(code)):
            if load.opname.startswith("LOAD") and isinstance(load.argval, str):
                (appended if use.argval == "append" else used).add(load.argval)
    return appended - used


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
