"""What an exported file has in place of a few functions that are too slow to interpret.

Each gives the same bits as the function that it stands for.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from swarmsim.engine import Array, Vec, Vectors
from swarmsim.engine.scalars import fma
from swarmsim.engine.translation import translated
from swarmsim.policies import attention, layers


def _affine(row: Array, weight: Array, bias: Array, total: Array) -> None:
    """A matrix product whose terms are added in the simulator's order, so that it rounds alike."""
    terms, whole = row[:, None] * weight, len(weight) // 4 * 4
    fours = (terms[0:whole:4] + terms[1:whole:4]) + (terms[2:whole:4] + terms[3:whole:4])
    total[:] = np.vstack([bias, fours, terms[whole:]]).cumsum(axis=0)[-1]


def _dense(
    x: Array,
    weight: Array,
    bias: Array,
    activation: Callable[[Array], Array],
    out: Array,
    slot: int,
    w: int,
) -> None:
    _affine(x[w, slot], weight, bias, out[w, slot])
    out[w, slot] = activation(out[w, slot])


def _rectify(values: Array) -> None:
    np.maximum(values, 0, out=values)


def _add_scaled(total: Array, factor: float, values: Array) -> None:
    total[: len(values)] += factor * values


# The next three make up most of a decision. Each spares the interpreter a call or two.


def _fma(a: Any, b: Any, c: Any) -> Any:
    return a * b + c if type(a) is np.float64 else type(a)(np.float64(a) * b + c)


def _difference(self: Vec, other: Vec) -> Vec:
    return tuple.__new__(Vec, (self.x - other.x, self.y - other.y))


def _vector_at(self: tuple[Array, int], key: int | tuple[int, int]) -> Vec:
    (array, row), (i, w) = self, key if type(key) is tuple else (0, key)
    return tuple.__new__(Vec, (array[row, i, w], array[row + 1, i, w]))


def _for_arrays(value: Any) -> Any:
    return np.minimum if value is min else np.maximum if value is max else value


SUBSTITUTES: dict[Any, Any] = {
    layers.affine: _affine,
    layers.dense: _dense,
    attention.rectify: _rectify,
    attention.add_scaled: _add_scaled,
    fma: _fma,
    Vec.__sub__: _difference,
    Vectors.__getitem__: _vector_at,
    **{each: translated(each, _for_arrays) for each in layers.ACTIVATIONS.values()},
}
