"""The arrays, seeds and memories of a batch of worlds."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from swarmsim.copies import Shared
from swarmsim.errors import ConfigError
from swarmsim.kernels import noise
from swarmsim.kernels.basics import Period
from swarmsim.kernels.compiler import Array, Call, zeros
from swarmsim.kernels.schedule import Stage
from swarmsim.seeds import as_seeds, derived_seeds, fresh_seed, stream
from swarmsim.state.memory import Memory, copy_cohorts

Snapshot = dict[str, Any]


class State(Shared):
    """Named arrays whose last axis is the world. Components add theirs when they are attached."""

    def __init__(self, worlds: int = 1) -> None:
        self.worlds = worlds
        self.everywhere = np.arange(worlds)
        self.arrays: dict[str, Array] = {}
        self.memories: dict[str, Memory] = {}
        # Whether the user has been handed a view of positions, and so may edit them at any time.
        self.exposed = False
        self.period: Period = None  # of the environment's box
        self._focus: Array | None = None
        self._salt = fresh_seed()
        self.seed = self.add("seed", dtype=np.uint64)
        self.tick = self.add("tick", dtype=np.int64)
        self.key = self.add("key", dtype=np.uint64)
        # Whether a world's seed goes back to one that was given.
        self.seeded = self.add("seeded", dtype=bool)
        # Tells apart worlds that were restored from the same one, so that their next seeds differ.
        self.branch = self.add("branch", dtype=np.int64)
        self.start(self.everywhere, as_seeds([fresh_seed()]) + self.everywhere.astype(np.uint64))

    def __setstate__(self, content: dict[str, Any]) -> None:
        vars(self).update(content, _salt=fresh_seed())

    def add(self, name: str, *shape: int, dtype: Any = np.float64) -> Array:
        if name in self.arrays:
            raise ConfigError(f"two parts of the state would be named {name!r}; rename one")
        self.arrays[name] = zeros(*shape, self.worlds, dtype=dtype)
        return self.arrays[name]

    def next_seeds(self, worlds: Array) -> Array:
        """A hash of each world's last seed. If it never had one, copies and forks get others."""
        salt = np.where(self.seeded[worlds], 0, self._salt + os.getpid())
        return derived_seeds(self.seed[worlds], "next", self.branch[worlds] + salt)

    def start(self, worlds: Array, seeds: Array) -> None:
        """Begin episodes in some worlds."""
        self.reseed(worlds, seeds)
        self.branch[worlds] = 0
        for memory in self.memories.values():
            memory.restart(self._mask(worlds))

    def reseed(self, worlds: Array, seeds: Array) -> None:
        """Give some worlds a new seed, and set their clocks to zero."""
        noise.start_clock(seeds, worlds, self.seed, self.tick, self.key)

    def clock(self) -> Call:
        return noise.advance_clock.bind(self.seed, self.tick, self.key)

    def draws(self, label: str, worlds: Array) -> "Draws":
        return Draws(self, label, worlds)

    def hook(
        self, role: str, component: Any, function: Callable[[], None], *outputs: Array
    ) -> Stage:
        """A stage that runs a user's NumPy code, which writes to the state and to `outputs`.

        Whatever it keeps in the component's attributes is then reset and snapshot with the rest.
        """
        if role not in self.memories or self.memories[role].component is not component:
            reset = getattr(component, "reset", None)
            resets_itself = not getattr(reset, "__module__", "swarmsim.").startswith("swarmsim.")
            self.memories[role] = Memory(component, self.worlds, resets_itself)
        return partial(self._run_hook, self.memories[role], function, outputs)

    def _run_hook(
        self, memory: Memory, function: Callable[[], None], outputs: tuple[Array, ...]
    ) -> None:
        arrays = {id(array): array for array in (*self.arrays.values(), *outputs)}
        memory.run(function, list(arrays.values()), self._focus)

    @contextmanager
    def only(self, worlds: Array) -> Iterator[None]:
        """Meanwhile, hooks change nothing in the other worlds."""
        outer, self._focus = self._focus, self._mask(worlds) if len(worlds) < self.worlds else None
        try:
            yield
        finally:
            self._focus = outer

    def _mask(self, worlds: Array) -> Array:
        mask = np.zeros(self.worlds, bool)
        mask[worlds] = True
        return mask

    def forget(self) -> None:
        """Put components' attributes back as they were before any hook ran."""
        for memory in self.memories.values():
            memory.replace(None)

    def snapshot(self) -> Snapshot:
        snapshot: Snapshot = {name: array.copy() for name, array in self.arrays.items()}
        for role, memory in self.memories.items():
            if any(cohort.values for cohort in memory.cohorts):
                snapshot[f"memory/{role}"] = copy_cohorts(memory.cohorts)
        return snapshot

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        """A snapshot of one world goes into every world."""
        worlds = len(snapshot["seed"])
        if worlds not in (1, self.worlds):
            raise ConfigError(f"this snapshot is of {worlds} worlds, not of 1 or {self.worlds}")
        for name, array in self.arrays.items():
            if np.shape(snapshot.get(name, ())) != (*array.shape[:-1], worlds):
                raise ConfigError(f"this snapshot is of another task: its {name!r} does not fit")
        self.spread(snapshot)
        if worlds < self.worlds:
            self.branch += self.everywhere

    def spread(self, snapshot: Mapping[str, Any]) -> None:
        """Fill the batch with a snapshot's worlds, each repeated as often as there is room for."""
        repeats = self.worlds // len(snapshot["seed"])
        for name, array in self.arrays.items():
            array[...] = snapshot[name].repeat(repeats, axis=-1)
        for role, memory in self.memories.items():
            memory.replace(copy_cohorts(snapshot.get(f"memory/{role}", ()), repeats))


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
