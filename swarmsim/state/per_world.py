"""A number that differs from world to world, for code that was written for a plain one.

It lets one run of a user's hook serve worlds whose `self.steps` differ. It does only what has the
same result as a run for each value would, and raises at all else, such as `float()` or a sum.
"""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import DTypeLike

from swarmsim.engine import Array

NUMBERS = int, float, np.integer, np.floating, np.bool_
_RAISED: ContextVar[list[BaseException]] = ContextVar("raised")


class Branch(BaseException):
    """An `if` has gone one way in the worlds of a `mask`, and the other way in the rest."""

    def __init__(self, mask: Array) -> None:
        self.mask = mask


@contextmanager
def raising_again() -> Iterator[None]:
    """The first error that a `PerWorld` raises meanwhile comes out, even if a hook catches it."""
    raised: list[BaseException] = []
    token = _RAISED.set(raised)
    try:
        yield
    finally:
        _RAISED.reset(token)
        if raised:
            raise raised[0]


def _raise(error: BaseException) -> NoReturn:
    _RAISED.get([]).append(error)
    raise error


def _refuse(*_: object) -> NoReturn:
    _raise(TypeError("this needs a plain number, and there is one for each world"))


class PerWorld:
    """Its `values[world]` are objects, so that arithmetic on them is Python's own."""

    __slots__ = ("values",)

    def __init__(self, values: Array) -> None:
        self.values = values.astype(object, copy=False)

    def among(self, worlds: Array) -> Self:
        """The same in these worlds. The others copy the first of those, and so follow its path."""
        values = np.full(len(self.values), self.values[worlds[0]], object)
        values[worlds] = self.values[worlds]
        return type(self)(values)

    def __bool__(self) -> bool:
        mask = self.values.astype(bool)
        if mask.any() != mask.all():
            _raise(Branch(mask))
        return bool(mask[0])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return self.values.astype(dtype) if dtype else np.array(self.values.tolist())

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if method != "__call__" or ufunc.signature or ufunc.nout > 1:
            _refuse()
        return _by_numpy(partial(ufunc, **keywords), inputs)

    def __array_function__(self, function: Any, _types: object, inputs: Any, keywords: Any) -> Any:
        if function not in (np.clip, np.where) or len(inputs) != 3 or keywords:
            _refuse()
        return _by_numpy(function, inputs)


def _by_numpy(function: Callable[..., Array], inputs: tuple[Any, ...]) -> Array | PerWorld:
    """With an array among the inputs, each world's number goes with that world's row."""
    worlds = next(len(each.values) for each in inputs if isinstance(each, PerWorld))
    shape = np.broadcast_shapes(*(np.shape(x) for x in inputs if not isinstance(x, PerWorld)))
    if shape and shape[0] != worlds:
        _refuse()
    column = worlds, *(1 for _ in shape[1:])
    result = function(
        *(np.reshape(x.__array__(), column) if isinstance(x, PerWorld) else x for x in inputs)
    )
    return result if shape else PerWorld(np.array(list(result), object))


def _operate(function: Callable[..., Any], *inputs: Any) -> Any:
    if any(isinstance(each, np.ndarray) for each in inputs):
        return _by_numpy(function, inputs)
    if not all(isinstance(each, (PerWorld, *NUMBERS)) for each in inputs):
        return NotImplemented
    return PerWorld(function(*(x.values if isinstance(x, PerWorld) else x for x in inputs)))


def _method(name: str, reflected: bool = False) -> Callable[..., Any]:
    function, order = getattr(operator, f"__{name}__"), -1 if reflected else 1
    return lambda *inputs: _operate(function, *inputs[::order])


_ARITHMETIC = "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or"
for _name in *_ARITHMETIC, "lt", "le", "eq", "ne", "ge", "gt", "neg", "abs":
    setattr(PerWorld, f"__{_name}__", _method(_name))
for _name in _ARITHMETIC:
    setattr(PerWorld, f"__r{_name}__", _method(_name, reflected=True))
for _name in "hash", "str", "format", "float", "int", "index", "round":
    setattr(PerWorld, f"__{_name}__", _refuse)
