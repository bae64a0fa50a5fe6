"""The inverse of `view_of`: arrays for kernels, laid out as a `View` is and filled from it."""

import math

import numpy as np

from swarmsim.engine import Array, Row, Space, Vectors, default_backend, zeros
from swarmsim.engine.fields import Constant, PerItem, changed
from swarmsim.geometry.convex import Obstacles
from swarmsim.geometry.terrain import Bounds, Terrain, occluders_of
from swarmsim.geometry.trees import fences_of
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations.agents import values_of
from swarmsim.populations.groups import GoalGroup, Group, group_of
from swarmsim.sensing.legs import add_progress
from swarmsim.sensing.measurements import Actual, Measurements
from swarmsim.sensing.messages import empty_messages
from swarmsim.sensing.records import Sight
from swarmsim.sensing.view import View
from swarmsim.state import State


def senses_for(view: View, state: State) -> Measurements:
    """With empty arrays, in a new `state` that has the view's number of worlds."""
    scenario = view.scenario
    rows = zeros(*view.obstacles.T.shape)
    opaque = scenario.opaque if len(scenario.opaque) == rows.shape[1] else ()
    fences = fences_of(scenario.fences)
    state.terrain = Terrain(
        space=Space(view.period),
        obstacles=Obstacles.of(rows, opaque) if rows.size else None,
        fences=fences,
        layout=fences and state.add("layout", dtype=np.int64),
        walls=Bounds.of(scenario.walls),
    )
    state.screen = occluders_of(state.terrain)
    add_progress(state, scenario)
    scalars = view.herder_scalars or (() if view.headings is None else ("heading",))
    inputs = zeros(2, *view.herders.T.shape[1:])
    herders = changed(
        _group(view.herders, view.herder_kinds, scenario.herders, scenario, scalars),
        inputs=inputs,
        control=Vectors(inputs),
        limit=Row(zeros(1, *inputs.shape[1:])),
        reach=float(view.reach),
        field_of_view=view.field_of_view,
    )
    if view.battery_levels is not None:
        herders.battery_level = Row(zeros(1, *inputs.shape[1:]))
    if view.beyond_limits is not None:
        state.add("beyond_limits", dtype=bool)
    values_of(herders.body_radius)[...] = 0 if view.body_radii is None else view.body_radii[:, None]
    goal = zeros(4, 1 if view.places is None else view.places.shape[1], state.worlds)
    sight, bodies = None, None
    if view.sight is not None:
        sight = Sight(sees=zeros(*np.moveaxis(view.sight, 0, -1).shape, dtype=bool), stages=[])
    if view.bodies is not None:
        bodies = group_of(zeros(*view.bodies.T.shape), ("body_radius",))
    messages = None
    if view.inbox is not None:
        slots, size = view.inbox.shape[2:]
        messages = empty_messages(state, size, slots, herders.count)
    actual = None
    if view._pose_errors is not None:
        actual = Actual(_elsewhere(herders), bodies and _elsewhere(bodies))
    targets = _group(
        view.targets, view.target_kinds, scenario.targets, scenario, view.target_scalars
    )
    if view.pens is not None:
        targets.pen = Row(zeros(1, *view.pens.T.shape, dtype=np.int64))
    return Measurements(
        state,
        herders,
        targets,
        GoalGroup(**vars(group_of(goal)), radius=float(view.goal_radius), moves=view.goal_moves),
        scenario,
        sight=sight,
        bodies=bodies,
        actual=actual,
        messages=messages,
        absent=zeros(*view.targets.T.shape[1:], dtype=bool),
        viewers=np.zeros(2, np.int64),
        forfeited=zeros(state.worlds),
    )


def _elsewhere(group: Group) -> Group:
    """The same agents, with coordinates of their own."""
    return changed(group, **vars(group_of(zeros(*group.coordinates.shape), group.scalars)))


def _group(
    states: Array,
    kinds: Array | None,
    names: tuple[str, ...],
    scenario: Scenario,
    scalars: tuple[str, ...],
) -> Group:
    rows, *shape = states.T.shape
    return group_of(
        zeros(rows, *shape),
        scalars,
        kind=Constant(0) if kinds is None else PerItem(kinds),
        kinds=max(len(names), 1),
        body_radius=Row(zeros(1, *shape)),
        varies=bool(set(names) & set(scenario.varying)),
    )


def load(view: View, senses: Measurements) -> None:
    """Fill the arrays of senses that were made for a view of this layout."""
    arrays = senses.state.arrays
    senses.herders.coordinates[...] = view.herders.T
    senses.targets.coordinates[...] = view.targets.T
    values_of(senses.herders.limit)[...] = view.max_control.T
    if view.battery_levels is not None:
        values_of(senses.herders.battery_level)[...] = view.battery_levels.T
    if view.pens is not None:
        values_of(senses.targets.pen)[...] = view.pens.T
    senses.goal.coordinates[...] = 0 if view.places is None else view.places.T
    senses.goal.coordinates[2:, 0] = view.goal_velocity.T
    placed = [senses.goal.coordinates, senses.herders.coordinates, senses.targets.coordinates]
    if obstacles := senses.state.terrain.obstacles:
        obstacles.array[...] = view.obstacles.T
        placed.append(obstacles.array)
    if senses.bodies and view.bodies is not None:
        senses.bodies.coordinates[...] = view.bodies.T
        placed.append(senses.bodies.coordinates)
    if senses.absent is not None:
        senses.absent[...] = False if view.absent is None else view.absent.T
    # What the scenario holds is in the world's own coordinates.
    scenario = view.scenario
    has_map = (
        scenario.named
        or scenario.fixed
        or scenario.walls
        or any(scenario.fences)
        or view.sight is not None
    )
    if view.origin is not None and has_map:
        for array in placed:
            array[:2] += view.origin.T[:, None]
    if senses.actual:
        believed, errors = (senses.herders, senses.bodies), (view._pose_errors, view._body_errors)
        for actual, group, error in zip(senses.actual, believed, errors, strict=True):
            if actual and group and error is not None:
                actual.coordinates[...] = group.coordinates
                actual.coordinates[: error.shape[-1]] -= np.nan_to_num(error.T)
    for name in {"legs", "left", "layout", "beyond_limits"} & arrays.keys():
        arrays[name][...] = 0 if (given := getattr(view, name)) is None else given.T
    viewers = (0, math.inf) if view.viewer is None else (view.viewer, view.viewer + 1)
    senses.viewers[:] = np.minimum(viewers, senses.herders.count)
    if senses.sight and view.sight is not None:
        senses.sight.sees[...] = np.moveaxis(view.sight, 0, -1)
    if senses.messages and view.inbox is not None and view.senders is not None:
        senses.messages.inbox[...] = view.inbox.transpose(2, 3, 1, 0)
        senses.messages.sender[...] = view.senders.T
        senses.messages.outbox[...] = np.nan
    senses.forfeited[:] = 0 if view.forfeited is None else view.forfeited
    senses.herders.inputs[...] = 0 if view.controls is None else view.controls.T[:2]
    senses.state.key[:] = 0 if view.noise_key is None else view.noise_key
    senses.state.key += np.uint64(view._noise_shift)
    senses.state.seed[:] = (
        0 if view._seeds is None or len(view._seeds) != senses.worlds else view._seeds
    )


def layout_of(view: View) -> tuple[object, ...]:
    """All that `senses_for` reads, as opposed to what `load` does."""
    sized = view.herders, view.targets, view.obstacles, view.sight, view.bodies, view.headings
    fixed = view.herder_kinds, view.target_kinds, view.body_radii
    return (
        [
            None if each is None else each.shape
            for each in (*sized, view.battery_levels, view.beyond_limits, view.inbox, view.pens)
        ],
        [None if each is None else each.tolist() for each in fixed],
        (view.goal_radius, view.goal_moves, view.reach, view.field_of_view, view.period),
        (view.herder_scalars, view.target_scalars, view.scenario),
        (view.moved is None, view._pose_errors is None),
        default_backend(),
    )
