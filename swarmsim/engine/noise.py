"""Counter-based noise: a pure function of a world's key, a stream and a counter.

The hash is SplitMix64's finaliser (Steele, Lea and Flood 2014). Normals come from a branch-free
float32 Box-Muller transform that vectorises; they reach 6.66 standard deviations.
"""

import math
from typing import Any, NamedTuple

from numpy import float32, float64, int32, uint32, uint64

from swarmsim.engine.fields import Array
from swarmsim.engine.scalars import bit_cast, fma
from swarmsim.engine.vectors import Vec, polynomial

_GOLDEN = uint64(0x9E3779B97F4A7C15)
_SQRT_HALF_BITS = int32(0x3F3504F3)
_MANTISSA_BITS = 23
# Taylor series in the square of the argument, highest power first.
_TWICE_ATANH = tuple(float32(2 / n) for n in (9, 7, 5, 3, 1))
_SINE = tuple(float32((-1) ** n / math.factorial(2 * n + 1)) for n in range(5, -1, -1))
_COSINE = tuple(float32((-1) ** n / math.factorial(2 * n)) for n in range(6, -1, -1))


class Noise(NamedTuple):
    """One stream of random numbers, with a `key` for each world that changes on every step."""

    key: Array
    stream: uint64


def random_bits(key: Any, stream: uint64, counter: Any) -> Any:
    """Outside kernels, it also takes arrays."""
    z = key + stream + uint64(counter) * _GOLDEN
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


def step_key(seed: Any, tick: Any) -> Any:
    """The key from which all of one world's noise on one tick is drawn."""
    return random_bits(random_bits(seed, uint64(0), 1), uint64(0), tick)


def skipping(noise: Noise, counters: int) -> Noise:
    """The same stream, from this counter on."""
    return Noise(noise.key, noise.stream + uint64(counters) * _GOLDEN)


def to_fraction(bits: uint64) -> float:
    return (float64(bits >> uint64(12)) + 0.5) * 2.0**-52


def uniform(noise: Noise, n: int, w: int) -> float:
    """A random number, strictly between 0 and 1.

    Args:
        noise: The stream, which a kernel gets as its parameter `noise`.
        n: Which of this step's numbers: give each item, and each use, its own.
        w: The world.
    """
    return to_fraction(random_bits(noise.key[w], noise.stream, n))


def normal(noise: Noise, n: int, w: int) -> Vec:
    """A vector of two independent standard normal numbers.

    Args:
        noise: The stream, which a kernel gets as its parameter `noise`.
        n: Which of this step's numbers: give each item, and each use, its own.
        w: The world.
    """
    return box_muller(random_bits(noise.key[w], noise.stream, n))


def box_muller(bits: uint64) -> Vec:
    high, low = uint32(bits >> uint64(32)), uint32(bits & uint64(0xFFFFFFFF))
    fraction = fma(float32(int32(high >> 1)), float32(2.0**-31), float32(2.0**-32))
    radius = float32(math.sqrt(float32(-2) * _log(fraction)))
    # The series cover half a turn; a spare bit picks the half, as the radius's sign.
    radius = bit_cast(uint32(bit_cast(radius, uint32) ^ (high << 31)), float32)
    angle = float32(bit_cast(low, int32)) * float32(math.pi * 2.0**-32)
    cos, sin = polynomial(_COSINE, angle * angle), angle * polynomial(_SINE, angle * angle)
    return Vec(float64(radius * cos), float64(radius * sin))


def _log(x: float32) -> float32:
    bits = bit_cast(x, int32)
    exponent = int32(int32(bits - _SQRT_HALF_BITS) >> _MANTISSA_BITS)
    mantissa = bit_cast(int32(bits - (exponent << _MANTISSA_BITS)), float32)  # within [√½, √2)
    s = (mantissa - float32(1)) / (mantissa + float32(1))
    return fma(float32(exponent), float32(math.log(2)), s * polynomial(_TWICE_ATANH, s * s))
