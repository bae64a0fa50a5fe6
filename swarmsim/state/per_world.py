"""A number that differs from world to world, for code that was written for a plain one.

It lets one run of a user's hook serve worlds whose `self.steps` differ. It does only what has the
same result as a run for each value would, and raises at all else, such as `float()` or a sum. A
comparison gives a plain `bool`, so the worlds of one run all take the same path through the code.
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

_TRUTHS = bool, np.bool_
_RAISED: ContextVar[list[BaseException]] = ContextVar("raised")


def is_number(value: object) -> bool:
    """Truth values are left out, since no other object can pass `is True`."""
    return (
        issubclass(type(value), (PerWorld, int, float, np.integer, np.floating))
        and type(value) is not bool
    )


class Branch(BaseException):
    """A test has gone one way in the worlds of a `mask`, and the other way in the rest."""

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

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """What `isinstance` takes it for, within a hook."""
        return PerWorld if _RAISED.get(None) is None else self.only_type()

    def only_type(self) -> type:
        kind, *others = set(map(type, self.values))
        return _refuse() if others else kind

    def __getattr__(self, name: str) -> NoReturn:
        """Even `hasattr` is refused for what a plain number has."""
        if not name.startswith("_") and hasattr(np.float64, name) | hasattr(int, name):
            _refuse()
        raise AttributeError(name)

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


def _by_numpy(function: Callable[..., Array], inputs: tuple[Any, ...]) -> Any:
    """With an array among the inputs, each world's number goes with that world's row."""
    worlds = next(len(each.values) for each in inputs if isinstance(each, PerWorld))
    shape = np.broadcast_shapes(*(np.shape(x) for x in inputs if not isinstance(x, PerWorld)))
    if shape and shape[0] != worlds:
        _refuse()
    column = worlds, *(1 for _ in shape[1:])
    result = function(
        *(np.reshape(x.__array__(), column) if isinstance(x, PerWorld) else x for x in inputs)
    )
    return result if shape else _number_or_truth(np.array(list(result), object))


def _operate(function: Callable[..., Any], *inputs: Any) -> Any:
    if any(issubclass(type(each), np.ndarray) for each in inputs):
        return _by_numpy(function, inputs)
    if not all(is_number(each) or type(each) in _TRUTHS for each in inputs):
        return NotImplemented
    # NumPy's own loops over objects would change the types of scalars and of truth values.
    columns = (x.values if type(x) is PerWorld else np.array([x], object) for x in inputs)
    return _number_or_truth(np.frompyfunc(function, len(inputs), 1)(*columns))


def _number_or_truth(values: Array) -> Any:
    """Truth values come from comparisons, which give one in every world or in none."""
    number = PerWorld(values)
    if type(values[0]) not in _TRUTHS:
        return number
    return number.only_type()(bool(number))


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
