"""Episode seeds. One seed fixes an episode's starts, parameters and noise."""

import hashlib
import operator
import secrets
from functools import lru_cache
from typing import Any

import numpy as np

from swarmsim.engine import Array
from swarmsim.engine.noise import random_bits, step_key
from swarmsim.errors import ConfigError

# Evaluation seeds have at most 15 digits, so JSON readers and spreadsheets keep them exact.
_EVALUATION_BITS = 49
# All other derived seeds have this bit set, so training never meets an evaluation episode.
_TRAINING_BIT = 62


@lru_cache(maxsize=4096)
def stream(label: str) -> np.uint64:
    """The number that keeps one use of randomness apart from all others."""
    return np.uint64(int.from_bytes(hashlib.blake2b(label.encode(), digest_size=8).digest()))


def as_seeds(seeds: Any) -> Array:
    if isinstance(seeds, np.ndarray) and seeds.dtype == np.uint64:
        return np.require(seeds, requirements=["C", "W"])
    try:
        return np.array([operator.index(seed) for seed in seeds], dtype=np.uint64)
    except (TypeError, OverflowError):
        raise ConfigError("a seed must be a whole number from 0 to 2**64 - 1") from None


def episode_seed(seed: Any) -> Any:
    """Gymnasium's seeds have any length, and its own 128 bits. One of over 64 is hashed."""
    if not isinstance(seed, int) or seed < 2**64:
        return seed
    return int(stream(f"seed/{seed:x}")) >> 64 - _TRAINING_BIT | 1 << _TRAINING_BIT


def fresh_seed() -> int:
    return secrets.randbits(_TRAINING_BIT) | 1 << _TRAINING_BIT


def streams(label: str, count: int) -> Array:
    """Those of the labels that end in /0, /1 and so on."""
    return np.array([stream(f"{label}/{number}") for number in range(count)])


def evaluation_seeds(seed: int, count: int, split: str = "test") -> Array:
    """Episode k depends on `seed`, the split and k alone."""
    bits = random_bits(
        step_key(as_seeds([seed]), 0), stream(f"evaluation/{split}"), np.arange(count)
    )
    return bits >> np.uint64(64 - _EVALUATION_BITS)


def derived_seed(seed: Any, use: np.uint64, counter: Any) -> Any:
    """A seed that is unrelated to this one, and that no evaluation has."""
    bits = random_bits(step_key(seed, 0), use, counter)
    return bits >> np.uint64(64 - _TRAINING_BIT) | np.uint64(1 << _TRAINING_BIT)


def derived_seeds(seeds: Array, label: str, counters: object = 0) -> Array:
    return derived_seed(seeds, stream(label), counters)


def drawn_seeds(generator: np.random.Generator, count: int) -> Array:
    return generator.integers(1 << _TRAINING_BIT, 2 << _TRAINING_BIT, count, np.uint64)


def training_seeds(seed: int, count: int) -> Array:
    return derived_seeds(as_seeds([seed]).repeat(count), "training", np.arange(count))
