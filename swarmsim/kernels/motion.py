"""Rates of change, their integration, and limits on the state.

Whatever reads an accumulator (`force`, `rate`) also clears it, which saves a pass over memory.
"""

from numpy import uint64

from swarmsim.kernels.basics import Pair, PerAgent, at, capped, span, square
from swarmsim.kernels.compiler import Array, GroupKernel, Kernel, inline
from swarmsim.kernels.groups import Values, Worlds
from swarmsim.kernels.lanes import as_bits, fma
from swarmsim.kernels.noise import normal_pair, random_bits

# Beyond this, observations overflow float32.
_HUGE = 1e18

# The first noisy row, the amplitude, its scale on each axis, the worlds' keys and the stream.
Noise = tuple[int, PerAgent, Pair, Array, uint64]


@GroupKernel
def first_order_rate(
    u: Array,
    force: Array,
    drift: tuple[PerAgent, PerAgent],
    max_input: PerAgent,
    max_speed: PerAgent | None,
    rate: Array,
    w: Worlds,
) -> None:
    for i in range(u.shape[1]):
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
def _move(x: Array, rate: Array, row: int, i: int, w: Worlds, dt: float, *kick: Values) -> Values:
    """Add the rate's share and the product of the two `kick` factors. Returns the coordinate."""
    moved = fma(*kick, fma(rate[row, i, w], dt, x[row, i, w]))
    x[row, i, w], rate[row, i, w] = moved, 0.0
    return moved


@inline
def _require(finite: Values) -> None:
    if as_bits(~finite):
        raise FloatingPointError


@GroupKernel
def drift_rows(x: Array, rate: Array, rows: tuple[int, ...], dt: float, w: Worlds) -> None:
    """An Euler step for the coordinates that have no noise."""
    for row in rows:
        for i in range(x.shape[1]):
            _require(abs(_move(x, rate, row, i, w, dt, 0.0, 0.0)) < _HUGE)


@inline
def _kick(x: Array, rate: Array, dt: float, noise: Noise, normals: Pair, i: int, w: Worlds) -> Pair:
    row, sigma, (scale_x, scale_y), _, _ = noise
    return (
        _move(x, rate, row, i, w, dt, at(sigma, i, w) * scale_x, normals[0]),
        _move(x, rate, row + 1, i, w, dt, at(sigma, i, w) * scale_y, normals[1]),
    )


@GroupKernel
def diffuse_rows(x: Array, rate: Array, dt: float, noise: Noise, w: Worlds) -> None:
    """An Euler-Maruyama step for two coordinates.

    From hash to move is a long chain, so each turn takes three agents one link further.
    """
    key, stream, squares = noise[3][w], noise[4], 0.0
    normals, bits = normal_pair(random_bits(key, stream, 0)), random_bits(key, stream, 1)
    for i in range(x.shape[1]):
        moved_x, moved_y = _kick(x, rate, dt, noise, normals, i, w)
        squares = fma(moved_x, moved_x, fma(moved_y, moved_y, squares))
        normals, bits = normal_pair(bits), random_bits(key, stream, i + 2)
    _require(squares < _HUGE**2)


@Kernel
def diffuse_lone_world(x: Array, rate: Array, dt: float, noise: Noise, lo: int, hi: int) -> None:
    """The same, with agents in the lanes. The range counts agents."""
    key, stream, finite = noise[3][0], noise[4], True
    if x.shape[2] == 1 and rate.shape[2] == 1:  # tells the compiler that agents lie side by side
        for i in span(lo, hi):
            normals = normal_pair(random_bits(key, stream, i))
            finite &= square(*_kick(x, rate, dt, noise, normals, i, 0)) < _HUGE**2
    _require(finite)


@GroupKernel
def heun_correct(x: Array, rate: Array, first_rate: Array, dt: float, w: Worlds) -> None:
    """Replace the Euler step's rate by the mean of the rates at its two ends."""
    for row in range(x.shape[0]):
        for i in range(x.shape[1]):
            moved = _move(x, rate, row, i, w, dt / 2, -dt / 2, first_rate[row, i, w])
            _require(abs(moved) < _HUGE)


@Kernel
def limit_norm(x: Array, row: int, limit: PerAgent, lo: int, hi: int) -> None:
    """Cap the vector in this row and the next."""
    for i in range(x.shape[1]):
        for w in span(lo, hi):
            x[row, i, w], x[row + 1, i, w] = capped(x[row, i, w], x[row + 1, i, w], at(limit, i, w))


@Kernel
def limit_state(x: Array, low: Array, high: Array, lo: int, hi: int) -> None:
    for row in range(x.shape[0]):
        for i in range(x.shape[1]):
            for w in span(lo, hi):
                x[row, i, w] = min(max(x[row, i, w], low[row]), high[row])
