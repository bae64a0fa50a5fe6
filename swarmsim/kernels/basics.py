"""Small helpers that every kernel shares."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from swarmsim.kernels.compiler import Array, Kernel, inline
from swarmsim.kernels.groups import OVERLOAD_OPTIONS, Values, Worlds
from swarmsim.kernels.lanes import fma, where

Pair = tuple[float, float]
# The width and height of a periodic box, or None for the open plane.
Period = Pair | None
# One number for all, or an array indexed by agent and world.
PerAgent = float | Array
# How many agents `hold` takes at a time.
BLOCK = 16


@inline
def span(lo: int, hi: int) -> range:
    """An unsigned range. numba checks signed indices for wrap-around, which stops vectorising."""
    return range(np.uint64(lo), np.uint64(hi))


@inline
def unsigned(index: int) -> int:
    """An index that numba need not check for wrap-around."""
    return np.uint64(index)  # type: ignore[return-value]


def at(parameter: PerAgent, agent: int, world: int) -> float:
    """One agent's value of a parameter."""
    return parameter if isinstance(parameter, float) else parameter[agent, world]


@overload(at, jit_options=OVERLOAD_OPTIONS, strict=False)
def _compile_at(parameter: Any, agent: Any, world: Any) -> Any:
    if isinstance(parameter, types.Array):
        return lambda parameter, agent, world: parameter[agent, world]
    return lambda parameter, agent, world: parameter


@inline
def shortest(dx: float, dy: float, period: Period) -> Pair:
    """An offset, taken to the nearest periodic image."""
    if period is None:
        return dx, dy
    across, up = 1 / period[0], 1 / period[1]  # the compiler lifts these out of loops
    return dx - period[0] * np.rint(dx * across), dy - period[1] * np.rint(dy * up)


@inline
def offset(a: Array, i: int, b: Array, j: int, w: int, period: Period) -> Pair:
    """The position of agent `i` of `a`, seen from agent `j` of `b`."""
    return shortest(a[0, i, w] - b[0, j, w], a[1, i, w] - b[1, j, w], period)


@inline
def from_goal(x: Array, i: int, goal: Array, w: int, period: Period) -> Pair:
    """The goal is stored like a population of one, with a position and a velocity."""
    return offset(x, i, goal, 0, w, period)


@inline
def images(period: Period) -> range:
    """Numbers for an object's nearest image and, in a periodic box, the eight round that."""
    return range(1 if period is None else 9)


@inline
def to_image(image: int, period: Period) -> Pair:
    """The offset of that image from the nearest."""
    if period is None:
        return 0.0, 0.0
    return ((image + 1) % 3 - 1) * period[0], ((image // 3 + 1) % 3 - 1) * period[1]


@inline
def phases(dx: float, dy: float, period: Pair) -> tuple[float, float, float, float]:
    """An offset as a point on two circles. Summed over a group, they give its `circular_mean`."""
    across, up = 2 * math.pi * dx / period[0], 2 * math.pi * dy / period[1]
    return math.cos(across), math.sin(across), math.cos(up), math.sin(up)


@inline
def circular_mean(sums: tuple[float, float, float, float], period: Pair) -> Pair:
    across, up = math.atan2(sums[1], sums[0]), math.atan2(sums[3], sums[2])
    return across * period[0] / (2 * math.pi), up * period[1] / (2 * math.pi)


@inline
def anchor_of(
    group: Array, viewer: Array, j: int, w: int, period: Period, reach: float, owner: Array | None
) -> Pair:
    """A point among the agents of a `group` that a viewer sees and owns, as an offset from it.

    In a periodic box, each agent's image `beside` this point keeps the group in one piece.
    """
    if period is None:
        return 0.0, 0.0
    sums = 0.0, 0.0, 0.0, 0.0
    for i in range(group.shape[1]):
        dx, dy = offset(group, i, viewer, j, w, period)
        counts = norm(dx, dy) <= reach
        if owner is not None:
            counts &= owner[0, i, w] == j
        if counts:
            a, b, c, d = phases(dx, dy, period)
            sums = sums[0] + a, sums[1] + b, sums[2] + c, sums[3] + d
    return circular_mean(sums, period)


@inline
def beside(anchor: Pair, dx: float, dy: float, period: Period) -> Pair:
    """The image of an offset that is nearest to an anchor."""
    if period is None:
        return dx, dy
    dx, dy = shortest(dx - anchor[0], dy - anchor[1], period)
    return anchor[0] + dx, anchor[1] + dy


@inline
def square(x: float, y: float) -> float:
    return fma(x, x, y * y)


@inline
def norm(x: float, y: float) -> float:
    return math.sqrt(square(x, y))


@inline
def unit(x: float, y: float) -> Pair:
    """The direction of a vector; zero for the zero vector."""
    length = norm(x, y)
    scale = 1 / length if length > 0 else 0.0
    return x * scale, y * scale


@inline
def capped(x: float, y: float, limit: float) -> Pair:
    length = norm(x, y)
    scale = where(length > limit, limit / length, 1.0)
    return x * scale, y * scale


@inline
def hold(x: Array, first: int, w: Worlds, xs: Values, ys: Values) -> int:
    """Copy a block of positions to two scratches, and count them.

    In a batch whose size is a power of two, they would all compete for a few places in the cache.
    """
    count = min(BLOCK, x.shape[1] - first)
    for n in range(count):
        xs[n], ys[n] = x[0, first + n, w], x[1, first + n, w]
    return count


@Kernel
def copy(source: Array, destination: Array, lo: int, hi: int) -> None:
    """Copy as many coordinates as `destination` has."""
    for row in range(destination.shape[0]):
        for i in range(destination.shape[1]):
            for w in span(lo, hi):
                destination[row, i, w] = source[row, i, w]
