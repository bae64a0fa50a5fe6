"""Operations on numbers that each compiling back end replaces by one instruction."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike


def fma(a: Any, b: Any, c: Any) -> Any:
    """a · b + c, as a fused multiply-add. All three are floats of one type."""
    return type(a)(np.float64(a) * b + c)


def bit_cast(value: Any, dtype: DTypeLike) -> Any:
    """The same bits, read as another type of the same size."""
    return value.view(dtype)


def floor(x: float) -> float:
    """As a float, so that it holds for any size, and for NaN."""
    return np.floor(x)


def rint(x: float) -> float:
    """The nearest whole number, as a float."""
    return np.rint(x)
