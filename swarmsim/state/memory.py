"""What a user's NumPy hooks remember, which belongs to one episode of one world.

Memory that is declared with `memory(...)` is an array with a column for each world. Whatever else
a hook keeps in its component's attributes is one value for the whole batch, which is right only
for worlds whose episodes began together. Such worlds form a cohort. Where cohorts' attributes
differ, the hook runs once for each, and only the results for that cohort's worlds are kept.

A counter would leave a cohort for each step of the horizon. So many cohorts that differ only in
numbers are pooled into one, in which those are `PerWorld`. Each run of a pool is checked against
plain runs in two of its worlds, and at the first sign of trouble the pooling ends for good.
"""

import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from swarmsim.config.component import DECLARED
from swarmsim.engine import Array
from swarmsim.state import attributes, pools
from swarmsim.state.attributes import Values, Watch, copied, repeated
from swarmsim.state.kernel_memory import KernelMemory
from swarmsim.state.per_world import Branch, raising_again
from swarmsim.state.pools import is_pool

# With more cohorts than this, the user is told how to make one run serve them all.
_MANY_COHORTS = 16
# Up to so many, running each is as quick as running a pool and checking it.
_FEW_COHORTS = 6

# A hook writes to the state, and may also return an array with a row for each world.
Hook = Callable[[], Array | None]


class Saved(NamedTuple):
    """A `Memory` in a snapshot, apart from what is declared: that is among the state's arrays."""

    cohort_of: Array  # [world]
    cohorts: list[Values]
    kernels: KernelMemory

    def copy(self, repeats: int = 1) -> "Saved":
        """For a batch in which each world stands `repeats` times in a row."""
        cohorts = [
            {path: repeated(value, len(self.cohort_of), repeats) for path, value in each.items()}
            for each in self.cohorts
        ]
        return Saved(self.cohort_of.repeat(repeats), cohorts, self.kernels.copy(repeats))


class Memory:
    """One component's memory in one batch. Between hooks, its attributes are the first world's.

    If the component `resets_itself`, an episode begins with the attributes that the last one left.
    """

    def __init__(self, component: Any, worlds: int, resets_itself: bool) -> None:
        self.component, self._resets_itself = component, resets_itself
        self._changed = attributes.changes_of(component)
        self._watch = Watch(component, self._changed.initial)
        # Each world's cohort, and each cohort's attributes. One that is missing is as it began.
        self._cohort_of = np.zeros(worlds, np.intp)
        self._cohorts: list[Values] = [{}]
        self.may_pool = True
        self.declared: dict[str, Any] = {}  # fields, by name
        self.kernels = KernelMemory(worlds)
        self.serving = np.arange(worlds)  # the worlds for which the hook is running

    @property
    def is_uniform(self) -> bool:
        """Whether one run of a hook serves all worlds."""
        return len(self._cohorts) == 1 and not is_pool(self._cohorts[0])

    def show_declared(self) -> None:
        """Point the component at this batch's declared memory: it may be in another batch too."""
        if self.declared and DECLARED not in self.component.wiring:
            vars(self.component)[DECLARED] = self.declared

    def save(self) -> Saved | None:
        """None if there is nothing to remember."""
        remembers = self.declared or self.kernels or any(self._cohorts)
        return Saved(self._cohort_of, self._cohorts, self.kernels).copy() if remembers else None

    def restore(self, saved: Saved | None = None, repeats: int = 1) -> None:
        """Given nothing, it forgets everything."""
        self._accept_edits()
        if saved:
            self._cohort_of, self._cohorts, self.kernels = saved.copy(repeats)
        else:
            self._cohort_of[:], self._cohorts = 0, [{}]
            self.kernels = KernelMemory(len(self._cohort_of))
        for path in (path for cohort in self._cohorts for path in cohort):
            self._changed.initial.setdefault(path, attributes.read(self.component, path))
        self._show_first_world()

    def restart(self, worlds: Array) -> None:
        """Episodes begin in the worlds of this mask."""
        self.kernels.restart(worlds)
        for field in self.declared.values():
            field.array[..., worlds] = 0
        if self._changed.initial and not self._resets_itself:
            self._accept_edits()
            self._add_cohort(worlds, {})
            self._drop_empty_cohorts()
            self._show_first_world()

    def run(self, hook: Hook, arrays: Sequence[Array], worlds: Array | None) -> None:
        """Run a hook that may write to these `arrays`, for all worlds or those of a mask."""
        self._accept_edits()
        self.show_declared()
        if worlds is None and self.is_uniform:
            arrays = ()  # all that it writes is kept
        outputs = _Outputs(arrays)
        waiting = deque(range(len(self._cohorts)) if worlds is None else self._split(worlds))
        members, runs = self._members(), 0
        self._watch.look()
        try:
            while waiting:
                cohort, runs = waiting.popleft(), runs + 1
                if not is_pool(values := self._cohorts[cohort]):
                    self._run_for(values, members[cohort], hook, outputs)
                elif parts := self._run_pool(cohort, members[cohort], hook, outputs, runs):
                    waiting += parts
                    members = self._members()
            outputs.finish()
        finally:
            self._merge()
            self._show_first_world()
        if len(self._cohorts) > _MANY_COHORTS:
            self._ask_to_declare()

    def _members(self) -> list[Array]:
        """The worlds of each cohort."""
        order, ends = self._cohort_of.argsort(kind="stable"), np.bincount(self._cohort_of).cumsum()
        return [order[start:end] for start, end in pairwise([0, *ends.tolist()])]

    def _run_for(
        self, values: Values, worlds: Array, hook: Hook, outputs: "_Outputs"
    ) -> Array | None:
        """It leaves the new attributes in `values`."""
        self.serving = worlds
        self._show(values)
        try:
            result = hook()
        finally:
            self._watch.note_changes()
            for path in self._changed.initial:
                values[path] = attributes.read(self.component, path)
        outputs.keep(worlds)
        return result

    def _run_pool(
        self, cohort: int, worlds: Array, hook: Hook, outputs: "_Outputs", runs: int
    ) -> list[int]:
        """If one run will not do, the pool is divided instead, and its parts are returned."""
        pool, kernels = self._cohorts[cohort], self.kernels
        self.may_pool &= not any(map(pools.asks_for_types, self._watch.classes()))
        try:
            if self.may_pool and runs <= _MANY_COHORTS:
                values, self.kernels = pools.copy_among(pool, worlds), kernels.copy()
                with raising_again():
                    result = self._run_for(values, worlds, hook, outputs)
                remembered, checked = self.kernels, pools.extremes(pool, worlds)
                found = [_outcome(values, result, outputs, w) for w in checked]
                if found == [self._alone(pool, kernels, hook, outputs, w) for w in checked]:
                    self._cohorts[cohort], kernels = values, remembered
                    return []
        except Branch as branch:
            halves = worlds[branch.mask[worlds]], worlds[~branch.mask[worlds]]
            return self._divide(cohort, [(each, pools.copy_among(pool, each)) for each in halves])
        except Exception:  # if the fault is the hook's own, the plain runs will raise it again
            pass
        finally:
            self.kernels = kernels
            outputs.undo()
        self.may_pool = False
        return self._divide(cohort, pools.unpooled(pool, worlds))

    def _alone(
        self, pool: Values, kernels: KernelMemory, hook: Hook, outputs: "_Outputs", world: int
    ) -> object:
        """The outcome of a run with the plain numbers of one world."""
        self.kernels, values = kernels.copy(), pools.copy_for(pool, world)
        result = self._run_for(values, np.array([world]), hook, outputs)
        return _outcome(values, result, outputs, world)

    def _divide(self, cohort: int, parts: list[tuple[Array, Values]]) -> list[int]:
        """Put others in its place, each with some of its worlds, and return their numbers."""
        (_, self._cohorts[cohort]), *others = parts
        for worlds, values in others:
            self._add_cohort(worlds, values)
        return [cohort, *range(len(self._cohorts) - len(others), len(self._cohorts))]

    def _ask_to_declare(self) -> None:
        names = list(dict.fromkeys(path[0] for path in self._changed.initial))
        message = (
            f"{type(self.component).__name__} must run many times on each step, as worlds that "
            f"began at different times need their own {', '.join(names)}. Declare such memory in "
            f"the class, as in `{names[0]} = swarmsim.memory()`, which has a number for each world"
        )
        warnings.warn(message, stacklevel=1)

    def _add_cohort(self, worlds: Array, values: Values) -> None:
        self._cohort_of[worlds] = len(self._cohorts)
        self._cohorts.append(values)

    def _drop_empty_cohorts(self) -> None:
        used = np.bincount(self._cohort_of, minlength=len(self._cohorts)) > 0
        self._cohort_of = (used.cumsum() - 1)[self._cohort_of]
        self._cohorts = [self._cohorts[each] for each in used.nonzero()[0].tolist()]

    def _split(self, worlds: Array) -> list[int]:
        """Divide the cohorts along a mask, and return those within it."""
        inside, outside = (set(self._cohort_of[each].tolist()) for each in (worlds, ~worlds))
        for cohort in inside & outside:
            values = {path: copied(each) for path, each in self._cohorts[cohort].items()}
            self._add_cohort((self._cohort_of == cohort) & ~worlds, values)
        return sorted(inside)

    def _merge(self) -> None:
        """Join the cohorts whose attributes have become equal, or else may be pooled."""
        if len(cohorts := self._cohorts) == 1:
            return
        pooling = self.may_pool and (len(cohorts) > _FEW_COHORTS or any(map(is_pool, cohorts)))
        alike = defaultdict[object, list[int]](list)
        for n, values in enumerate(cohorts):
            alike[attributes.key_of(pools.without_numbers(values) if pooling else values)].append(n)
        if len(alike) == len(cohorts):
            return
        members = self._members()
        for group in (each for each in alike.values() if len(each) > 1):
            worlds = [members[n] for n in group]
            self._cohort_of[np.concatenate(worlds)] = group[0]
            if pooling:
                joined = [cohorts[n] for n in group]
                cohorts[group[0]] = pools.pooled(joined, worlds, len(self._cohort_of))
        self._drop_empty_cohorts()

    def _accept_edits(self) -> None:
        """What the user changes from outside a hook holds in every world, and in later episodes."""
        for path in self._changed.edited(self.component):
            self._changed.initial[path] = attributes.read(self.component, path)
            for cohort in self._cohorts:
                cohort.pop(path, None)

    def _show_first_world(self) -> None:
        self._show(cohort := self._cohorts[self._cohort_of[0]])
        if is_pool(cohort):
            self._show(cohort := pools.values_in(cohort, 0))
        self._changed.leave(cohort)

    def _show(self, cohort: Values) -> None:
        for path, initial in self._changed.initial.items():
            if path not in cohort:
                cohort[path] = copied(initial)
            attributes.write(self.component, path, cohort[path])


class _Outputs:
    """Arrays that each run writes in all worlds, and of which it is to change only its own."""

    def __init__(self, arrays: Sequence[Array]) -> None:
        self._arrays = arrays
        self._before, self.kept = ([array.copy() for array in arrays] for _ in range(2))

    def keep(self, worlds: Array) -> None:
        for array, kept in zip(self._arrays, self.kept, strict=True):
            kept[..., worlds] = array[..., worlds]
        self.undo()

    def undo(self) -> None:
        for array, before in zip(self._arrays, self._before, strict=True):
            array[...] = before

    def finish(self) -> None:
        for array, kept in zip(self._arrays, self.kept, strict=True):
            array[...] = kept


def _outcome(values: Values, result: Array | None, outputs: _Outputs, world: int) -> object:
    """All that a run has done in one world."""
    columns = [each[..., world] for each in outputs.kept]
    columns += [] if result is None else [result[world]]
    return attributes.key_of(pools.values_in(values, world)), [each.tobytes() for each in columns]
