"""Running a component's kernels on a `View`, as `super().control(view)` and its kin do."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from swarmsim.config.component import Component
from swarmsim.engine import Array, Row, Space, Stage, Vectors, once, zeros
from swarmsim.populations.agents import group_of
from swarmsim.sensing.senses import Senses
from swarmsim.sensing.view import View
from swarmsim.state import State
from swarmsim.state.ground import Ground, Obstacles

# Binds a component's kernels to some senses. It returns those for the view before the step, those
# for the present one, and the array that they write.
Binder = Callable[[Senses], tuple[list[Stage], list[Stage], Array]]


class Sandbox:
    """Senses with arrays of their own, into which views of one shape are loaded."""

    def __init__(self, view: View, bind: Binder) -> None:
        self.layout = _layout(view)
        (worlds, herders, _), state = view.herders.shape, State(len(view.herders))
        obstacles = Obstacles.of(zeros(*view.obstacles.T.shape)) if view.obstacles.size else None
        state.ground, inputs = Ground(Space(view.period), obstacles), zeros(2, herders, worlds)
        steering: dict[str, Any] = {
            "inputs": inputs,
            "control": Vectors(inputs),
            "limit": Row(zeros(1, herders, worlds)),
        }
        self._senses = Senses(
            state,
            herders=group_of(zeros(*view.herders.T.shape), reach=float(view.reach), **steering),
            targets=group_of(zeros(*view.targets.T.shape)),
            goal=group_of(
                zeros(4, 1, worlds), radius=float(view.goal_radius), moves=view.goal_moves
            ),
        )
        self._load(view)
        before, now, self._output = bind(self._senses)
        self._before, self._now = state.schedule(once(before)), state.schedule(once(now))

    def _load(self, view: View) -> None:
        senses = self._senses
        senses.herders.coordinates[...] = view.herders.T
        senses.targets.coordinates[...] = view.targets.T
        senses.herders.limit.array[...] = view.max_control.T
        senses.goal.coordinates[2:, 0] = view.goal_velocity.T
        if senses.obstacles:
            senses.obstacles.array[...] = view.obstacles.T
        if view.controls is not None:
            senses.herders.inputs[...] = view.controls.T[:2]
        if view.noise_key is not None:
            senses.state.key[:] = view.noise_key

    def run(self, view: View) -> Array:
        """The output, which the next run overwrites."""
        if self._before.stages:
            self._load(view.previous or view)
            self._before.run()
        self._load(view)
        self._now.run()
        return self._output


_SANDBOXES: WeakKeyDictionary[Component, Sandbox] = WeakKeyDictionary()


def sandbox(component: Component, view: View, bind: Binder) -> Sandbox:
    """The component's own, which is made again only for a view of another layout."""
    if component not in _SANDBOXES or _SANDBOXES[component].layout != _layout(view):
        _SANDBOXES[component] = Sandbox(view, bind)
    return _SANDBOXES[component]


def _layout(view: View) -> tuple[object, ...]:
    shapes = view.herders.shape, view.targets.shape, view.obstacles.shape
    return shapes, view.goal_radius, view.goal_moves, view.reach, view.period
