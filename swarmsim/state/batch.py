"""The arrays, seeds and memories of a batch of worlds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from swarmsim.engine import (
    Array,
    Backend,
    Noise,
    Schedule,
    Stage,
    backend_named,
    using_backend,
    zeros,
)
from swarmsim.errors import ConfigError
from swarmsim.geometry.terrain import Occluders, Terrain
from swarmsim.state.clock import Clock
from swarmsim.state.memory import Hook, Memory
from swarmsim.state.seeds import stream
from swarmsim.support.copies import Shared
from swarmsim.support.origins import is_ours

Snapshot = dict[str, Any]

# While a NumPy hook runs: its batch, and its component's memory there.
running_hook: ContextVar[tuple["State", Memory] | None] = ContextVar("hook", default=None)


class Keeper(Protocol):
    """Something in Python, other than a hook's `Memory`, that changes during an episode."""

    def save(self) -> object:
        """A copy for a snapshot, or None if there is nothing to keep."""

    def restore(self, saved: Any, repeats: int) -> None:
        """Go back to that, with each world repeated so many times."""


class State(Shared):
    """Named arrays whose last axis is the world. Components add theirs when they are attached."""

    # What a scope with its own noise adds to each stream, or just as well to the key.
    noise_shift = 0

    def __init__(self, worlds: int = 1, backend: Backend | None = None) -> None:
        self.worlds, self.backend = worlds, backend or backend_named()
        self.everywhere = np.arange(worlds)
        self.arrays: dict[str, Array] = {}
        # By name: the `Agents` of each population.
        self.populations: dict[str, Any] = {}
        # By the role of a component: what its NumPy hooks remember.
        self.memories: dict[str, Memory] = {}
        self.keepers: dict[str, Keeper] = {}
        # By role: stages for the `initialise` and `start` phases of a reset. The first complete the
        # world, and so come before anything measures it.
        self.initialisers: dict[str, list[Stage]] = {}
        self.starters: dict[str, list[Stage]] = {}
        # Stages that note how things stand between a step's move and its events; None if the
        # simulator has no events.
        self.before_events: list[Stage] | None = None
        # Whether the user has been handed a view of positions, and so may edit them at any time.
        self.exposed = False
        self.terrain = Terrain()
        # What of it is opaque, if anything is.
        self.screen: Occluders | None = None
        # Masks of worlds: those whose episodes are being started, those that `only` has named,
        # and those whose state has stopped being finite.
        self.restarting, self.focus, self.diverged = (zeros(worlds, dtype=bool) for _ in range(3))
        self.restarting[:] = self.focus[:] = True
        # The last hook that returned something that is not finite.
        self.suspect: str | None = None
        self.clock = Clock(self.add)
        self.seed, self.tick, self.key = self.clock.seed, self.clock.tick, self.clock.key

    def add(self, name: str, *shape: int, dtype: DTypeLike = np.float64) -> Array:
        if name in self.arrays:
            raise ConfigError(f"two parts of the state would be named {name!r}; rename one")
        self.arrays[name] = zeros(*shape, self.worlds, dtype=dtype)
        return self.arrays[name]

    def schedule(self, stages: Iterable[Stage], needed: Array | None = None) -> Schedule:
        return Schedule(stages, self.worlds, self.backend, needed)

    def noise(self, label: str) -> Noise:
        return Noise(self.key, stream(label))

    def mask(self, worlds: Array) -> Array:
        mask = zeros(self.worlds, dtype=bool)
        mask[worlds] = True
        return mask

    def hook(
        self, role: str, component: object, function: Callable[[], None], *outputs: Array
    ) -> Stage:
        """A stage that runs a user's NumPy code, which writes to the state and to `outputs`.

        Whatever it keeps in the component's attributes is then reset and snapshot with the rest.
        """
        memory = self.memory_of(role, component)
        return partial(self._run_on_state, memory, function, outputs)

    def memory_of(self, role: str, component: object) -> Memory:
        """What the NumPy hooks of the component in this role remember."""
        if self.backend.name == "cuda":
            problem = f"cuda cannot run {type(component).__name__}, which is written in NumPy"
            raise ConfigError(f"{problem}; write it as a kernel, or use cpu", ("backend",))
        if role not in self.memories or self.memories[role].component is not component:
            reset = getattr(component, "reset", None)
            resets_itself = hasattr(reset, "__module__") and not is_ours(reset)
            self.memories[role] = Memory(component, self.worlds, resets_itself)
        return self.memories[role]

    def keep(self, role: str, keeper: Keeper) -> None:
        """Have snapshots hold what it remembers."""
        self.keepers[role] = keeper

    def _run_on_state(
        self, memory: Memory, function: Callable[[], None], outputs: tuple[Array, ...]
    ) -> None:
        arrays = {id(array): array for array in (*self.arrays.values(), *outputs)}
        self.run_hook(memory, function, list(arrays.values()))

    def run_hook(self, memory: Memory, function: Hook, arrays: Sequence[Array]) -> None:
        """Run NumPy code that may write to these `arrays`, for the worlds in `focus`."""
        focus = None if self.focus.all() else self.focus
        if memory.may_pool and not memory.is_uniform:
            # A pool would take an axis of as many agents for that of the worlds.
            memory.may_pool = all(self.worlds not in x.shape[:-1] for x in self.arrays.values())
        # The kernels that it may run through super() take this back end, and this memory.
        token = running_hook.set((self, memory))
        try:
            with using_backend(self.backend.name):
                memory.run(function, arrays, focus)
        finally:
            running_hook.reset(token)

    @contextmanager
    def only(self, worlds: Array) -> Iterator[None]:
        """Meanwhile, hooks change nothing in the other worlds."""
        outer, self.focus[:] = self.focus.copy(), self.mask(worlds)
        try:
            yield
        finally:
            self.focus[:] = outer

    def forget(self) -> None:
        """Put components' attributes back as they were before any hook ran."""
        for memory in self.memories.values():
            memory.restore()

    def snapshot(self) -> Snapshot:
        snapshot: Snapshot = {name: array.copy() for name, array in self.arrays.items()}
        for role, memory in (self.memories | self.keepers).items():
            if saved := memory.save():
                snapshot[f"memory/{role}"] = saved
        return snapshot

    def restore(self, snapshot: Snapshot) -> None:
        """A snapshot of one world goes into every world."""
        worlds = len(snapshot["seed"])
        if worlds not in (1, self.worlds):
            raise ConfigError(f"this snapshot is of {worlds} worlds, not of 1 or {self.worlds}")
        for name, array in self.arrays.items():
            if np.shape(snapshot.get(name, ())) != (*array.shape[:-1], worlds):
                raise ConfigError(f"this snapshot is of another task: its {name!r} does not fit")
        self.spread(snapshot)
        if worlds < self.worlds:
            self.clock.branch += self.everywhere

    def spread(self, snapshot: Snapshot) -> None:
        """Fill the batch with a snapshot's worlds, each repeated as often as there is room for."""
        repeats = self.worlds // len(snapshot["seed"])
        for name, array in self.arrays.items():
            array[...] = snapshot[name].repeat(repeats, axis=-1)
        for role, memory in (self.memories | self.keepers).items():
            memory.restore(snapshot.get(f"memory/{role}"), repeats)
