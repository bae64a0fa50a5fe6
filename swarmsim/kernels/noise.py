"""Counter-based noise: a pure function of episode seed, stream, step and agent.

The hash is SplitMix64's finaliser (Steele, Lea and Flood 2014). Normals come from a branch-free
float32 Box-Muller transform that vectorises; they reach 6.66 standard deviations.
"""

import math

import numpy as np
from numpy import float32, float64, int32, uint32, uint64

from swarmsim.kernels.basics import Pair, span
from swarmsim.kernels.compiler import Array, Kernel, inline
from swarmsim.kernels.groups import Values
from swarmsim.kernels.lanes import cast, fma, halves, view

_GOLDEN = uint64(0x9E3779B97F4A7C15)
_SQRT_HALF_BITS = int32(0x3F3504F3)
_MANTISSA_BITS = 23
# Taylor series in the square of the argument, highest power first.
_TWICE_ATANH = tuple(float32(2 / n) for n in (9, 7, 5, 3, 1))
_SINE = tuple(float32((-1) ** n / math.factorial(2 * n + 1)) for n in range(5, -1, -1))
_COSINE = tuple(float32((-1) ** n / math.factorial(2 * n)) for n in range(6, -1, -1))


@inline
def _mix(z: Values) -> Values:
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


@inline
def random_bits(key: Values, stream: uint64, counter: int) -> Values:
    return _mix(key + stream + uint64(counter) * _GOLDEN)


@inline
def step_key(seed: uint64, tick: int) -> uint64:
    """The key from which all of one world's noise on one tick is drawn."""
    return random_bits(_mix(seed + _GOLDEN), uint64(0), tick)


@inline
def uniform(bits: uint64) -> float:
    """A number strictly between 0 and 1."""
    return (np.float64(bits >> uint64(12)) + 0.5) * 2.0**-52


@inline
def _series(coefficients: tuple[float32, ...], x: Values) -> Values:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = fma(total, x, coefficient)
    return total


@inline
def _log(x: Values) -> Values:
    bits = view(x, int32)
    exponent = cast((bits - _SQRT_HALF_BITS) >> _MANTISSA_BITS, int32)
    mantissa = view(cast(bits - (exponent << _MANTISSA_BITS), int32), float32)  # within [√½, √2)
    s = (mantissa - float32(1)) / (mantissa + float32(1))
    return fma(cast(exponent, float32), float32(math.log(2)), s * _series(_TWICE_ATANH, s * s))


@inline
def normal_pair(bits: Values) -> Pair:
    """Two independent standard normals."""
    high, low = halves(bits)
    fraction = fma(cast(cast(high >> 1, int32), float32), float32(2.0**-31), float32(2.0**-32))
    radius = math.sqrt(float32(-2) * _log(fraction))
    # The series cover half a turn; a spare bit picks the half, as the radius's sign.
    radius = view(cast(view(radius, uint32) ^ (high << 31), uint32), float32)
    angle = cast(view(low, int32), float32) * float32(math.pi * 2.0**-32)
    square = angle * angle
    cosine, sine = _series(_COSINE, square), angle * _series(_SINE, square)
    return cast(radius * cosine, float64), cast(radius * sine, float64)


@Kernel
def advance_clock(seed: Array, tick: Array, key: Array, lo: int, hi: int) -> None:
    for w in span(lo, hi):
        tick[w] += 1
        key[w] = step_key(seed[w], tick[w])


@Kernel
def start_clock(seeds: Array, worlds: Array, seed: Array, tick: Array, key: Array) -> None:
    for n, w in enumerate(worlds):
        seed[w], tick[w], key[w] = seeds[n], 0, step_key(seeds[n], 0)


@Kernel
def fill_bits(seeds: Array, stream: uint64, counters: Array, out: Array) -> None:
    for n in range(out.shape[0]):
        out[n] = random_bits(step_key(seeds[n], 0), stream, counters[n])


@Kernel
def fill_uniform(keys: Array, stream: uint64, first: int, out: Array) -> None:
    for n in range(out.shape[0]):
        for w in range(out.shape[1]):
            out[n, w] = uniform(random_bits(keys[w], stream, first + n))


@Kernel
def blur(x: Array, sigma: float, key: Array, stream: uint64, out: Array, lo: int, hi: int) -> None:
    """Positions as a noisy sensor reports them."""
    for i in range(x.shape[1]):
        for w in span(lo, hi):
            nx, ny = normal_pair(random_bits(key[w], stream, i))
            out[0, i, w] = x[0, i, w] + sigma * nx
            out[1, i, w] = x[1, i, w] + sigma * ny
