"""Running a user's NumPy method that takes a `View`, such as `Reward.compute`, as a stage."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from swarmsim.config.component import Component
from swarmsim.engine import Array
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.view import View
from swarmsim.state.own_kernels import Bound, declare_for_hooks


class ViewHook:
    """The stage that hands a view to a component's `method`, and writes its result to `output`.

    `convert` checks a result, and gives it the shape of `output`, whose last axis is the world.
    """

    def __init__(
        self,
        component: Component,
        method: Callable[[View], ArrayLike],
        senses: Measurements,
        role: str,
        output: Array,
        convert: Callable[[ArrayLike], Array],
    ) -> None:
        self._method, self._senses, self._output, self._convert = method, senses, output, convert
        self.__wrapped__ = method  # by whose name a schedule prints it
        self._memory = declare_for_hooks(component, senses.state, role, senses, world_axis=True)
        self._previous: View | None = None
        self._moved: View | None = None
        self._results: Array | None = None

    def looking_back(self) -> Bound:
        """For a method that also gets the view before the step, as `view.previous`."""
        if (before_events := self._senses.state.before_events) is not None:
            before_events += [*self._senses.viewing, self._note_move]
        return Bound(step=[self], before=[self._remember])

    def _remember(self) -> None:
        self._previous = self._senses.view()

    def _note_move(self) -> None:
        self._moved = self._senses.view()

    def __call__(self) -> None:
        state, memory, view = self._senses.state, self._memory, self._senses.view()
        if self._previous:
            view = replace(view, previous=self._previous)
        if self._moved:
            view = replace(view, moved=self._moved, disturbed=_differ(self._moved, view))
        self._results, everywhere = None, state.focus.all()
        run = self._run_once if everywhere and memory.is_uniform else self._run_for_cohort
        state.run_hook(memory, lambda: run(view), [each.array for each in memory.declared.values()])
        if self._results is not None:
            np.copyto(self._output, self._convert(self._results), "unsafe", state.focus)

    def _run_once(self, view: View) -> None:
        self._output[...] = self._convert(self._method(view))

    def _run_for_cohort(self, view: View) -> Array:
        """There may be hundreds, so they share a view, and their results are checked together."""
        result = self._method(_CopyOnRead.of(view))
        if self._results is None or getattr(result, "shape", None) != self._results.shape:
            self._convert(result)  # which refuses a wrong shape
        if self._results is None:
            self._results = np.array(result, float)
        else:
            worlds = self._memory.serving
            self._results[worlds] = np.asarray(result)[worlds]
        return self._results


def _differ(old: View, new: View) -> Array:
    """For each world, whether any target or goal is elsewhere."""
    pairs = ((getattr(old, name), getattr(new, name)) for name in ("targets", "origin", "places"))
    same = [(a == b) | (np.isnan(a) & np.isnan(b)) for a, b in pairs if a is not None]
    return np.any([~each.reshape(len(each), -1).all(axis=1) for each in same], axis=0)


class _CopyOnRead(View):
    """A copy of a view, which the method may edit. Only the arrays that it reads are copied."""

    @classmethod
    def of(cls, view: View) -> View:
        copy = object.__new__(cls)
        vars(copy)["_original"] = view
        return copy


class _CopiedField(NamedTuple):
    """A field of `_CopyOnRead` that has not been read yet."""

    name: str

    def __get__(self, copy: Any, kind: type) -> Any:
        value = getattr(copy._original, self.name)
        if isinstance(value, np.ndarray):
            value = value.copy()
        elif isinstance(value, View):
            value = _CopyOnRead.of(value)
        vars(copy)[self.name] = value
        return value


for _field in fields(View):
    setattr(_CopyOnRead, _field.name, _CopiedField(_field.name))
