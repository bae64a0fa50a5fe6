"""Running a component's kernels on a `View`, as `super().control(view)` and its kin do."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np

from swarmsim.config.component import Component
from swarmsim.engine import Array, Fields, Row, Space, Stage, Vectors, once, zeros
from swarmsim.engine.fields import Constant, PerItem, changed
from swarmsim.environments.screens import screen_of
from swarmsim.environments.segments import fences_of
from swarmsim.navigation.site import Site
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
        state, site = State(len(view.herders)), view.site
        rows = zeros(*view.obstacles.T.shape)
        opaque = site.opaque if len(site.opaque) == rows.shape[1] else ()
        fences = fences_of(site.fences)
        state.ground = Ground(
            space=Space(view.period),
            obstacles=Obstacles.of(rows, opaque) if rows.size else None,
            fences=fences,
            layout=fences and state.add("layout", dtype=np.int64),
        )
        state.screen = screen_of(state.ground)
        if site.aims:
            state.add("legs", len(site.aims), dtype=np.int64)
        inputs = zeros(2, *view.herders.T.shape[1:])
        herders = changed(
            _group(view.herders, view.herder_kinds, site.herders, site, view.headings is not None),
            inputs=inputs,
            control=Vectors(inputs),
            limit=Row(zeros(1, *inputs.shape[1:])),
            reach=float(view.reach),
            field_of_view=view.field_of_view,
        )
        herders.body_radius.array[0] = 0 if view.body_radii is None else view.body_radii[:, None]
        goal = zeros(4, 1, state.worlds)
        sight = view.sight is not None and Fields(
            sees=zeros(*np.moveaxis(view.sight, 0, -1).shape, dtype=bool), stages=[]
        )
        self._senses = Senses(
            state,
            herders,
            _group(
                view.targets, view.target_kinds, site.targets, site, view.targets.shape[2] in (3, 5)
            ),
            group_of(goal, radius=float(view.goal_radius), moves=view.goal_moves),
            site,
            sight=sight or None,
            bodies=None
            if view.bodies is None
            else group_of(zeros(*view.bodies.T.shape), ("body_radius",), stages=[]),
            absent=zeros(*view.targets.T.shape[1:], dtype=bool),
            forfeited=zeros(state.worlds),
        )
        self._load(view)
        before, now, self._output = bind(self._senses)
        self._before, self._now = state.schedule(once(before)), state.schedule(once(now))

    def _load(self, view: View) -> None:
        senses, arrays = self._senses, self._senses.state.arrays
        senses.herders.coordinates[...] = view.herders.T
        senses.targets.coordinates[...] = view.targets.T
        senses.herders.limit.array[...] = view.max_control.T
        senses.goal.coordinates[2:, 0] = view.goal_velocity.T
        placed = [senses.herders.coordinates, senses.targets.coordinates]
        if senses.obstacles:
            senses.obstacles.array[...] = view.obstacles.T
            placed.append(senses.obstacles.array)
        if senses.bodies and view.bodies is not None:
            senses.bodies.coordinates[...] = view.bodies.T
            placed.append(senses.bodies.coordinates)
        if senses.absent is not None and view.absent is not None:
            senses.absent[...] = view.absent.T
        # What the site holds is in the world's own coordinates.
        if view.origin is not None and (
            view.site.aims
            or view.site.fixed
            or view.site.walls
            or any(view.site.fences)
            or view.sight is not None
        ):
            senses.goal.coordinates[:2, 0] = view.origin.T
            for array in placed:
                array[:2] += senses.goal.coordinates[:2]
        for name in {"legs", "layout"} & arrays.keys():
            arrays[name][...] = getattr(view, name).T
        if senses.sight and view.sight is not None:
            senses.sight.sees[...] = np.moveaxis(view.sight, 0, -1)
        senses.forfeited[:] = 0 if view.forfeited is None else view.forfeited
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


def _group(
    states: Array, kinds: Array | None, names: tuple[str, ...], site: Site, headed: bool
) -> Fields:
    rows, *shape = states.T.shape
    return group_of(
        zeros(rows, *shape),
        ("heading",) if headed else (),
        kind=Constant(0) if kinds is None else PerItem(kinds),
        kinds=max(len(names), 1),
        body_radius=Row(zeros(1, *shape)),
        varies=bool(set(names) & set(site.varying)),
        stages=[],
    )


_SANDBOXES: WeakKeyDictionary[Component, Sandbox] = WeakKeyDictionary()


def sandbox(component: Component, view: View, bind: Binder) -> Sandbox:
    """The component's own, which is made again only for a view of another layout."""
    if component not in _SANDBOXES or _SANDBOXES[component].layout != _layout(view):
        _SANDBOXES[component] = Sandbox(view, bind)
    return _SANDBOXES[component]


def _layout(view: View) -> tuple[object, ...]:
    shapes = view.herders.shape, view.targets.shape, view.obstacles.shape
    return shapes, view.goal_radius, view.goal_moves, view.reach, view.period, view.site
