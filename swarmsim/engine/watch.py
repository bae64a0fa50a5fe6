"""Noticing that something which a user's kernel reads has changed since it was prepared."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from operator import call, is_
from typing import Any

import numpy as np

from swarmsim.engine.code import leaves_of, references, source_of, values_read_by
from swarmsim.engine.fields import Row, Single, Vectors
from swarmsim.engine.kernel import Call
from swarmsim.engine.records import Selection, parts_of
from swarmsim.engine.translation import refresh_jitted
from swarmsim.errors import FixedError


class Watch:
    """The globals of the user's functions in some calls, and the attributes of their components.

    A look takes some 40 ns for each name, unless an attribute is an array that had to be copied.
    """

    def __init__(self, calls: Sequence[Call]) -> None:
        calls = [each for each in dict.fromkeys(calls) if each.foreign]
        self._names: list[str] = []
        self._readers: list[Callable[[], Any]] = []
        functions = dict.fromkeys(each for one in calls for each in one.foreign)
        for function in functions:
            refresh_jitted(function)
            self._names.append(function.__qualname__)
            self._readers.append(partial(getattr, function, "__code__"))
            for name, read in references(function):
                self._names.append(name)
                self._readers.append(read)
        # `numba.njit` compiles the entries of a global array in, so those are watched too.
        jitted = filter(None, (source_of(x) for each in functions for x in values_read_by(each)))
        self._compiled_in = tuple(x for each in jitted for x in values_read_by(each))
        self._entries = _bytes_in(self._compiled_in)
        parts = (x for each in calls for given in each.arguments.values() for x in parts_of(given))
        owned = {id(x): x for x in parts if isinstance(x, Selection) and x.owner is not None}
        self._attributes = [
            _Attribute(record.owner, name, held)
            for record in owned.values()
            for name, held in record.items()
            if _is_data(record.owner, name)
        ]
        self._copied = [each for each in self._attributes if not _is_live(each.read(), each.held)]
        self._readers += [each.read for each in self._attributes]
        self._names += [each.name for each in self._attributes]
        self._seen = list(map(call, self._readers))
        for attribute in self._attributes:
            attribute.check()

    def __bool__(self) -> bool:
        return bool(self._readers)

    def is_outdated(self) -> bool:
        """Whether a name stands for another object now. The calls must then be prepared again."""
        for attribute in self._copied:
            attribute.check()
        if self._entries and _bytes_in(self._compiled_in) != self._entries:
            return True
        return not all(map(is_, map(call, self._readers), self._seen))


class Frozen(Watch):
    """For a back end that keeps copies of it all, arrays included, and can follow no change."""

    def __init__(self, calls: Sequence[Call]) -> None:
        super().__init__(calls)
        self._contents = list(map(_bytes_in, self._seen))

    def check(self) -> None:
        watched = zip(self._names, self._readers, self._seen, self._contents, strict=True)
        for name, read, seen, content in watched:
            if read() is not seen or _bytes_in(seen) != content:
                raise _refusal(name, "make a new simulator")


def _bytes_in(value: object) -> list[bytes]:
    arrays = (each for each in leaves_of(value) if isinstance(each, np.ndarray | list))
    return [np.asarray(each).tobytes() for each in arrays]


def _refusal(name: str, advice: str) -> FixedError:
    return FixedError(f"{name} has changed, but kernels already hold it; {advice}")


class _Attribute:
    """One of a component, and the value that a kernel `held` when it was bound."""

    def __init__(self, owner: object, name: str, held: object) -> None:
        self.name, self.held = f"{type(owner).__name__}.{name}", held
        self.read = partial(getattr, owner, name, None)

    def check(self) -> None:
        if not _agrees(self.read(), self.held):
            raise _refusal(self.name, "make a new simulator, or edit a NumPy array in place")


def _is_data(owner: object, name: str) -> bool:
    """Not a field of the state, nor a property, which may have side effects."""
    value = inspect.getattr_static(owner, name, None)
    computed = hasattr(type(value), "__get__") and not callable(value)
    return not (computed or isinstance(value, Row | Single | Vectors))


def _is_live(value: object, held: object) -> bool:
    """Whether the kernel would see any edit that is made to the value in place."""
    if isinstance(value, tuple) and isinstance(held, tuple):
        return all(map(_is_live, value, held))
    if isinstance(value, np.ndarray):
        return np.may_share_memory(value, held) and value.strides == np.asarray(held).strides
    return type(value) is not list  # the lists among our own parameters refuse edits


def _agrees(value: Any, held: Any) -> bool:
    if value is held or isinstance(held, Selection):  # a component within has a record of its own
        return True
    if isinstance(held, tuple):
        alike = isinstance(value, tuple) and len(value) == len(held)
        return alike and all(map(_agrees, value, held))
    if callable(held) or held is None or value is None:
        return False
    return np.array_equal(np.ravel(value), np.ravel(held), equal_nan=True)
