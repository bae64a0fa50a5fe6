"""Pools: the attributes of several cohorts in one, with `PerWorld` for the numbers that differ."""

from collections import defaultdict
from functools import cache
from types import FunctionType

import numpy as np

from swarmsim.engine import Array
from swarmsim.engine.code import names_in
from swarmsim.state.attributes import Absent, Values, copied
from swarmsim.state.per_world import PerWorld, is_number
from swarmsim.support.origins import is_users


@cache
def asks_for_types(kind: type) -> bool:
    """Whether a user's class calls `type`, which would tell a `PerWorld` from a number."""
    members = (each for base in kind.__mro__ if is_users(base) for each in vars(base).values())
    functions = (getattr(x, "fget", None) or getattr(x, "__func__", x) for x in members)
    return any("type" in names_in(each) for each in functions if isinstance(each, FunctionType))


def is_pool(values: Values) -> bool:
    return PerWorld in map(type, values.values())


def without_numbers(values: Values) -> Values:
    """The attributes with each number blanked out. Cohorts that agree in these may be pooled.

    Nothing is blanked if any attribute cannot safely be copied, such as a view of another array.
    """
    rest = {path: 0 if is_number(x) else x for path, x in values.items()}
    return rest if all(map(_stands_alone, rest.values())) else values


def _stands_alone(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.base is None
    return value is Absent or isinstance(value, int | np.bool_ | str | None)


def pooled(cohorts: list[Values], members: list[Array], worlds: int) -> Values:
    pool = dict(cohorts[0])
    for path, first in cohorts[0].items():
        numbers = [each[path] for each in cohorts]
        if is_number(first) and len(set(map(repr, numbers))) > 1:
            column = np.zeros(worlds, object)
            for number, own in zip(numbers, members, strict=True):
                column[own] = number.values[own] if isinstance(number, PerWorld) else [number]
            pool[path] = PerWorld(column)
    return pool


def copy_among(pool: Values, worlds: Array) -> Values:
    """A copy of a pool, for some of its worlds."""
    return {k: x.among(worlds) if isinstance(x, PerWorld) else copied(x) for k, x in pool.items()}


def values_in(pool: Values, world: int) -> Values:
    return {path: x.values[world] if isinstance(x, PerWorld) else x for path, x in pool.items()}


def copy_for(pool: Values, world: int) -> Values:
    return {path: copied(each) for path, each in values_in(pool, world).items()}


def unpooled(pool: Values, worlds: Array) -> list[tuple[Array, Values]]:
    """The plain cohorts that it stands for, each with its worlds."""
    columns = [each.values for each in pool.values() if isinstance(each, PerWorld)]
    alike = defaultdict[str, list[int]](list)
    for world in worlds.tolist():
        alike[repr([column[world] for column in columns])].append(world)
    return [(np.array(own), copy_for(pool, own[0])) for own in alike.values()]


def extremes(pool: Values, worlds: Array) -> set[int]:
    """The worlds with the least and the greatest of its first number that differs."""
    numbers = next(x for x in pool.values() if isinstance(x, PerWorld)).values[worlds].astype(float)
    return {int(worlds[numbers.argmin()]), int(worlds[numbers.argmax()])}
