"""Running a built-in's kernels on a `View`, as `super().control(view)` and its kin do."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np

from swarmsim.config.component import Component
from swarmsim.kernels.compiler import Array, zeros
from swarmsim.kernels.schedule import Schedule, Stage
from swarmsim.senses import Senses, once
from swarmsim.state import State
from swarmsim.view import View

# Binds a component's kernels to some senses. It returns them, and the array that they write.
Binder = Callable[[Senses], tuple[list[Stage], Array]]


class Sandbox:
    """Senses with arrays of their own, into which views of one shape are loaded."""

    def __init__(self, view: View, bind: Binder) -> None:
        self.layout = _layout(view)
        worlds, herders, _ = view.herders.shape
        self._senses = Senses(
            state=State(worlds),
            herders=zeros(*view.herders.T.shape),
            targets=zeros(*view.targets.T.shape),
            controls=zeros(2, herders, worlds),
            limit=zeros(herders, worlds),
            goal=zeros(4, 1, worlds),
            goal_radius=float(view.goal_radius),
            goal_moves=view.goal_moves,
            obstacles=zeros(*view.obstacles.T.shape) if view.obstacles.size else None,
            period=view.period,
            reach=float(view.reach),
        )
        self._load(view)
        stages, self._output = bind(self._senses)
        self._schedule = Schedule(once(stages), worlds)

    def _load(self, view: View) -> None:
        senses = self._senses
        senses.herders[...], senses.targets[...] = view.herders.T, view.targets.T
        np.copyto(np.asarray(senses.limit), np.transpose(view.max_control))
        senses.goal[2:, 0] = view.goal_velocity.T
        if senses.obstacles is not None:
            senses.obstacles[...] = view.obstacles.T
        if view.controls is not None:
            senses.controls[...] = view.controls.T[:2]
        if view.noise_key is not None:
            senses.state.key[:] = view.noise_key

    def run(self, view: View) -> Array:
        """The output, which the next run overwrites."""
        self._load(view)
        self._schedule.run()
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
