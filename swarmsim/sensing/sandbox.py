"""Running a component's kernels on a `View`, as `super().control(view)` and its kin do.

Kernels are bound to the arrays of one batch, whereas a view may be edited, made up, or of only some
worlds. So they are bound a second time, to a sandbox into which each view is loaded.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from uuid import UUID, uuid4
from weakref import WeakKeyDictionary, ref

import numpy as np

from swarmsim.config.component import DECLARED, Component, fixed_attributes
from swarmsim.engine import Array, Call, once, zeros
from swarmsim.sensing.from_view import layout_of, load, senses_for
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.view import View, with_terrain
from swarmsim.state import State
from swarmsim.state.attributes import path_to
from swarmsim.state.batch import running_hook
from swarmsim.state.kernel_memory import NOWHERE, KernelMemory
from swarmsim.state.memory import Hook, Memory
from swarmsim.state.own_kernels import Bound

# Binds a component's kernels, and returns them with the array that they write.
Binder = Callable[[Measurements], tuple[Bound, Array]]


class _Scratch(State):
    def run_hook(self, memory: Memory, function: Hook, arrays: Sequence[Array]) -> None:
        """Its attributes are looked after by the hook within which the sandbox runs."""
        function()


class Sandbox:
    """Measurements with arrays of their own, into which views of one shape are loaded.

    It keeps no memory: what the kernels remember is copied in before a run, and out after it.
    Within a hook, that belongs to the hook's batch. Elsewhere it lasts until a `reset`.
    """

    def __init__(self, component: Component, view: View, bind: Binder, name: UUID) -> None:
        self._layout = layout_of(view)
        self._component = ref(component)
        # What its memory is kept under, where the component is no attribute of a hook's.
        self.name = name
        self.own_memory = KernelMemory(len(view.herders))
        state = _Scratch(len(view.herders))
        state.before_events = None if view.moved is None else []
        self._senses = senses_for(view, state)
        load(view, self._senses)
        loaded = set(state.arrays)
        declared = vars(component).get(DECLARED)
        bound, self._output = bind(self._senses)
        if declared:  # its NumPy methods go on with their own
            vars(component)[DECLARED] = declared
        before = [*bound.measurements, *bound.before] if bound.before else []
        self._memory = {name: x for name, x in state.arrays.items() if name not in loaded}
        self._start = state.schedule(x for stages in state.starters.values() for x in stages)
        self._before, self._now = state.schedule(once(before)), state.schedule(once(bound.stages))
        noting, self._disturbed = once(state.before_events or ()), zeros(state.worlds, dtype=bool)
        self._noting = state.schedule(noting)
        self._noting_move = state.schedule(
            x.only(self._disturbed) if isinstance(x, Call) else x for x in noting
        )
        held = {each: vars(component).get(each) for each in fixed_attributes(component)}
        self._tables = {name: x for name, x in held.items() if isinstance(x, np.ndarray)}

    def suits(self, view: View) -> bool:
        """Whether the view has its layout, and the component still has the arrays that it bound."""
        attributes = vars(self._component())
        same = all(attributes.get(name) is table for name, table in self._tables.items())
        return same and self._layout == layout_of(view)

    def run(self, view: View) -> Array:
        """The output, which the next run overwrites."""
        with self._remembering(view) as fresh:
            if self._start.stages and fresh.any():
                self._senses.state.restarting[:] = fresh
                load(view.previous or view, self._senses)
                self._start.run()
            if self._before.stages:
                load(view.previous or view, self._senses)
                self._before.run()
            load(view, self._senses)
            if self._noting.stages:
                self._note_move(view)
            self._now.run()
        return self._output

    def _note_move(self, view: View) -> None:
        """Where events changed nothing, the move ended as the view has it, with any edits."""
        self._noting.run()
        self._disturbed[:] = view.disturbed
        if view.moved and self._disturbed.any():
            load(view.moved, self._senses)
            self._noting_move.run()
            load(view, self._senses)

    def _remembering(self, view: View) -> AbstractContextManager[Array]:
        """It gives a mask of the view's worlds whose episodes have only just begun."""
        rows = self._senses.state.everywhere
        if not self._memory:
            return nullcontext(rows < 0)
        if (hook := running_hook.get()) is None:
            return self.own_memory.lent(self.name, self._memory, rows, rows)
        state, memory = hook
        # Its place among the hook's attributes is the same in a copy, as in a planner's model.
        path = path_to(self._component(), memory.component)
        shapes = tuple((name, x.shape[:-1]) for name, x in self._memory.items())
        key = self.name if path is None else path, shapes
        return memory.kernels.lent(key, self._memory, _worlds_of(view, state), memory.serving)


def _worlds_of(view: View, state: State) -> Array:
    """The world that each row of a view is from. A hook may have picked some, or reordered them."""
    keys, whole = view.noise_key, len(view.herders) == state.worlds
    if keys is None or np.array_equal(keys, state.key):
        return state.everywhere if whole else np.full(len(view.herders), NOWHERE)
    places = dict(zip(state.key.tolist(), range(state.worlds), strict=True))
    worlds = np.array([places.get(key, NOWHERE) for key in keys.tolist()])
    return state.everywhere if whole and NOWHERE in worlds else worlds


_SANDBOXES: WeakKeyDictionary[Component, Sandbox] = WeakKeyDictionary()


def run_kernels(component: Component, view: View, bind: Binder) -> Array:
    """What they write for this view. Their sandbox is made again only for another layout."""
    box, view = _SANDBOXES.get(component), with_terrain(view)
    if box is None or not box.suits(view):
        box = _SANDBOXES[component] = Sandbox(component, view, bind, box.name if box else uuid4())
    return box.run(view).copy()


def forget(component: Component) -> None:
    """Clear what its kernels remember of the views that they were given outside any hook."""
    if box := _SANDBOXES.get(component):
        box.own_memory = KernelMemory(box.own_memory.worlds)
