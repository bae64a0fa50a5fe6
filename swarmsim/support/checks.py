"""Checks on values that come from users' code: actions, hooks' results and counts."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from swarmsim.errors import ActionError, ConfigError, DivergenceError

Array = np.ndarray[Any, Any]


def numeric_action(action: ArrayLike, shape: tuple[int, ...]) -> Array:
    """The action as an array of real numbers with this shape."""
    try:
        array = np.asarray(action)
    except ValueError:
        raise ActionError(f"expected an action of shape {shape}, found ragged rows") from None
    if array.shape != shape:
        raise ActionError(f"expected an action of shape {shape}, found {array.shape}")
    if array.dtype.kind not in "fiu":
        raise ActionError(f"an action must hold real numbers, found {array.dtype}")
    return array


def checked_action(action: ArrayLike, shape: tuple[int, ...]) -> Array:
    array = numeric_action(action, shape)
    if not np.isfinite(array).all():
        raise not_finite(array)
    return array


def not_finite(action: Array) -> ActionError:
    first = int(np.argwhere(~np.isfinite(action))[0, 0])
    return ActionError("the action holds NaN or infinity", first)


def name_of(hook: Callable[..., Any]) -> str:
    return getattr(hook, "__qualname__", "a hook").rpartition("<locals>.")[2]


def checked_result(
    hook: Callable[..., Any],
    result: object,
    shape: tuple[int, ...],
    *,
    broadcast: bool = False,
    finite: bool = True,
) -> Array:
    """What a user's hook returned, as numbers of this shape."""
    name = name_of(hook)
    try:
        array = np.asarray(result, dtype=float)
        array = np.broadcast_to(array, shape) if broadcast else array
    except (TypeError, ValueError):
        array = np.asarray(result, dtype=object)
    if array.shape != shape or array.dtype == object:
        found = "None" if result is None else f"shape {array.shape}"
        raise ConfigError(f"{name} must return numbers of shape {shape}, found {found}")
    if result is None or (finite and not np.isfinite(array).all()):
        found = "None" if result is None else "NaN or infinity"
        raise DivergenceError(f"{name} must return finite numbers, found {found}")
    return array


def check_count(name: str, value: object, most: float = np.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not 1 <= value <= most:
        bound = "1 or more" if most == np.inf else f"from 1 to {most:,}"
        raise ConfigError(f"must be a whole number, {bound}; found {value!r}", (name,))
