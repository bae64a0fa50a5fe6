"""Rates of change, their integration, and limits on the state.

Whatever reads an accumulator (`force`, `rate`) also clears it, which saves a pass over memory.
"""

from typing import Any

from numpy import uint64

from swarmsim.kernels.basics import Pair, PerAgent, at, capped, span
from swarmsim.kernels.compiler import Array, Kernel, inline
from swarmsim.kernels.noise import normal_pair, random_bits

# Beyond this, observations overflow float32.
_HUGE = 1e18


@Kernel
def first_order_rate(
    u: Array,
    force: Array,
    drift: tuple[PerAgent, PerAgent],
    max_input: PerAgent,
    max_speed: PerAgent | None,
    rate: Array,
    lo: int,
    hi: int,
) -> None:
    for i in range(u.shape[1]):
        for w in span(lo, hi):
            ux, uy = capped(u[0, i, w], u[1, i, w], at(max_input, i, w))
            vx = ux + force[0, i, w] + at(drift[0], i, w)
            vy = uy + force[1, i, w] + at(drift[1], i, w)
            if max_speed is not None:
                vx, vy = capped(vx, vy, at(max_speed, i, w))
            rate[0, i, w], rate[1, i, w] = vx, vy
            force[0, i, w] = force[1, i, w] = 0.0


@Kernel
def add_inertia(x: Array, damping: PerAgent, rate: Array, lo: int, hi: int) -> None:
    """Turn a first-order rate into an acceleration, and move at the current velocity."""
    for axis in range(2):
        for i in range(x.shape[1]):
            for w in span(lo, hi):
                velocity = x[2 + axis, i, w]
                rate[2 + axis, i, w] = rate[axis, i, w] - at(damping, i, w) * velocity
                rate[axis, i, w] = velocity


@inline
def _move(x: Array, rate: Array, row: int, i: int, w: int, dt: float, kick: float) -> bool:
    """Returns whether the coordinate is still finite."""
    moved = x[row, i, w] + rate[row, i, w] * dt + kick
    x[row, i, w], rate[row, i, w] = moved, 0.0
    return abs(moved) < _HUGE


@Kernel
def drift_rows(x: Array, rate: Array, rows: tuple[int, ...], dt: float, lo: int, hi: int) -> None:
    """An Euler step for the coordinates that have no noise."""
    finite = True
    for row in rows:
        for i in range(x.shape[1]):
            for w in span(lo, hi):
                finite &= _move(x, rate, row, i, w, dt, 0.0)
    if not finite:
        raise FloatingPointError


@inline
def _diffuse_agent(x: Array, rate: Array, dt: float, noise: Any, i: int, w: int) -> bool:
    row, sigma, (scale_x, scale_y), key, stream = noise
    nx, ny = normal_pair(random_bits(key[w], stream, i))
    finite = _move(x, rate, row, i, w, dt, at(sigma, i, w) * scale_x * nx)
    return finite & _move(x, rate, row + 1, i, w, dt, at(sigma, i, w) * scale_y * ny)


@Kernel
def diffuse_rows(
    x: Array,
    rate: Array,
    dt: float,
    noise: tuple[int, PerAgent, Pair, Array, uint64],
    lo: int,
    hi: int,
) -> None:
    """An Euler-Maruyama step for two coordinates. For a lone world the range counts agents."""
    finite = True
    if x.shape[2] == 1 and rate.shape[2] == 1:
        for i in span(lo, hi):
            finite &= _diffuse_agent(x, rate, dt, noise, i, 0)
    else:
        for i in range(x.shape[1]):
            for w in span(lo, hi):
                finite &= _diffuse_agent(x, rate, dt, noise, i, w)
    if not finite:
        raise FloatingPointError


@Kernel
def heun_correct(x: Array, rate: Array, first_rate: Array, dt: float, lo: int, hi: int) -> None:
    """Replace the Euler step's rate by the mean of the rates at its two ends."""
    finite = True
    for row in range(x.shape[0]):
        for i in range(x.shape[1]):
            for w in span(lo, hi):
                finite &= _move(x, rate, row, i, w, dt / 2, -first_rate[row, i, w] * dt / 2)
    if not finite:
        raise FloatingPointError


@Kernel
def limit_speed(x: Array, max_speed: PerAgent, lo: int, hi: int) -> None:
    for i in range(x.shape[1]):
        for w in span(lo, hi):
            x[2, i, w], x[3, i, w] = capped(x[2, i, w], x[3, i, w], at(max_speed, i, w))


@Kernel
def limit_state(x: Array, low: Array, high: Array, lo: int, hi: int) -> None:
    for row in range(x.shape[0]):
        for i in range(x.shape[1]):
            for w in span(lo, hi):
                x[row, i, w] = min(max(x[row, i, w], low[row]), high[row])
