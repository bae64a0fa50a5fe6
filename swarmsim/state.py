"""Everything that changes during an episode, for a batch of worlds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from swarmsim.errors import ConfigError
from swarmsim.kernels import noise
from swarmsim.kernels.compiler import Array, Call, zeros
from swarmsim.seeds import as_seeds, fresh_seed, stream

Snapshot = dict[str, Array]


class State:
    """Named arrays whose last axis is the world. Components add theirs when they are attached."""

    def __init__(self, worlds: int = 1) -> None:
        self.worlds = worlds
        self.everywhere = np.arange(worlds)
        self.arrays: dict[str, Array] = {}
        self.seed = self.add("seed", dtype=np.uint64)
        self.tick = self.add("tick", dtype=np.int64)
        self.key = self.add("key", dtype=np.uint64)
        self.start(self.everywhere, as_seeds([fresh_seed()]) + self.everywhere.astype(np.uint64))

    def add(self, name: str, *shape: int, dtype: Any = np.float64) -> Array:
        self.arrays[name] = zeros(*shape, self.worlds, dtype=dtype)
        return self.arrays[name]

    def start(self, worlds: Array, seeds: Array) -> None:
        """Give some worlds a new seed, and set their clocks to zero."""
        noise.start_clock(seeds, worlds, self.seed, self.tick, self.key)

    def clock(self) -> Call:
        return noise.advance_clock.bind(self.seed, self.tick, self.key)

    def draws(self, label: str, worlds: Array) -> "Draws":
        return Draws(self, label, worlds)

    def snapshot(self) -> Snapshot:
        return {name: array.copy() for name, array in self.arrays.items()}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        shapes = {name: np.shape(array) for name, array in snapshot.items()}
        if shapes != {name: array.shape for name, array in self.arrays.items()}:
            raise ConfigError("this snapshot is of another task, or another number of worlds")
        for name, array in self.arrays.items():
            array[...] = snapshot[name]


class Draws:
    """Random numbers for some worlds. Those of a world depend on its seed and the label alone."""

    def __init__(self, state: State, label: str, worlds: Array) -> None:
        self.state, self.worlds = state, worlds
        self._keys, self._stream, self._drawn = state.key[worlds], stream(label), 0

    def uniform(self, count: int) -> Array:
        """An array `[count, world]` of numbers strictly between 0 and 1."""
        out = np.empty((count, len(self.worlds)))
        noise.fill_uniform(self._keys, self._stream, self._drawn, out)
        self._drawn += count
        return out

    def normal(self, count: int) -> Array:
        return np.sqrt(-2 * np.log(self.uniform(count))) * np.cos(2 * np.pi * self.uniform(count))

    def current(self, name: str) -> Array:
        """One of the state's arrays, in these worlds."""
        return self.state.arrays[name][..., self.worlds]
