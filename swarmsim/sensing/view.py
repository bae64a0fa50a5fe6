"""The herding problem as plain arrays, for NumPy code."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swarmsim.engine import Array, Period
from swarmsim.engine.space import nearest_image
from swarmsim.geometry.convex import OBSTACLE_ROWS
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations.agents import values_of
from swarmsim.populations.stores import PerAgent


@dataclass(frozen=True)
class View:
    """A batch of worlds. Positions are relative to the goal's centre, unless goals are hidden."""

    herders: Array  # [world, herder, coordinate]
    targets: Array  # [world, target, coordinate]; NaN where no herder sees the target
    goal_radius: float
    goal_velocity: Array  # [world, axis]
    obstacles: Array  # [world, obstacle, (x, y, cos, sin, half length, half width, rounding)]
    reach: float  # the sensing radius
    period: Period
    max_control: Array  # [world, herder]: the limit on a control's norm
    controls: Array | None = None  # [world, herder, axis]: the latest ones
    goal_moves: bool = False
    noise_key: Array | None = None  # [world]: what built-in controllers draw this step's noise from
    # The rest is None where it would say nothing.
    herder_kinds: Array | None = None  # [herder]: the place of its population in the team
    target_kinds: Array | None = None  # [target]
    pens: Array | None = None  # [world, target]: the one of the `Pens`, from 1; 0 if unknown
    headings: Array | None = None  # [world, herder]; NaN for one that has none
    sight: Array | None = None  # [world, herder, target], under a field of view or occlusion
    beyond_goal: Array | None = None  # [world, target]: along the route; negative inside
    homeward: Array | None = None  # [world, target, axis]: how that route sets out
    legs: Array | None = None  # [world, goal]: the waypoints that have been passed
    left: Array | None = None  # [world, kind of target, goal]: how many have left by that exit
    # [world, place, (x, y, vx, vy)]: the centre of each region of each goal, if there are several
    # or they are hidden.
    places: Array | None = None
    layout: Array | None = None  # [world]
    forfeited: Array | None = None  # [world]: the steps that a failure has just cost
    origin: Array | None = None  # [world, axis]: the goal's centre, in the world's coordinates
    body_radii: Array | None = None  # [herder]
    bodies: Array | None = None  # [world, body, (x, y, radius)], not herders'; NaN if unseen
    absent: Array | None = None  # [world, target]: not in this episode, as opposed to unseen
    # [world, herder, axis], with no map: the offset of the nearest obstacle or fence, or NaN
    nearest_terrain: Array | None = None
    senders: Array | None = None  # [world, herder, slot]: whom it has heard, or -1 for nobody
    inbox: Array | None = None  # [world, herder, slot, entry]: what they said, or 0
    battery_levels: Array | None = None  # [world, herder]
    beyond_limits: Array | None = None  # [world]: whether a metric is outside its limit
    field_of_view: float | None = None
    _noise_shift: int = 0  # by which that noise is the viewer's own
    _seeds: Array | None = None  # [world]: the episodes', for draws that last a whole one
    viewer: int | None = None  # under local information: the herder whose percept this is
    # The names of the last coordinates, such as a heading.
    herder_scalars: tuple[str, ...] = ()
    target_scalars: tuple[str, ...] = ()
    scenario: Scenario = Scenario()  # noqa: RUF009
    previous: "View | None" = None  # for a reward: the worlds just before the step
    # Likewise, in a task with events: the worlds after the step's move, but before its events.
    moved: "View | None" = None
    disturbed: Array | None = None  # [world]: whether those events shifted a target or a goal
    # How far the herders' and the bodies' coordinates are off, by the errors in herders' poses.
    _pose_errors: Array | None = None
    _body_errors: Array | None = None
    # The map, where herders have none. Built-in kernels need it to simulate their sensors.
    _scenario: Scenario | None = None
    _layout: Array | None = None
    _obstacles: Array | None = None

    @property
    def visible(self) -> Array:
        """Whether each herder sees each target, as `[world, herder, target]`."""
        offsets = self.targets[:, None, :, :2] - self.herders[:, :, None, :2]
        near = np.linalg.norm(nearest_image(offsets, self.period), axis=-1) <= self.reach
        return near if self.sight is None else near & self.sight


def view_of(senses: Any) -> View:
    """Copy what some `Measurements` hold, once their `viewing` stages have run."""
    herders, targets, goal, bodies = senses.herders, senses.targets, senses.goal, senses.bodies
    terrain, messages, actual = senses.state.terrain, senses.messages, senses.actual
    hides_goals, worlds = senses.scenario.hidden_goals, senses.worlds
    origin = np.zeros((worlds, 2)) if hides_goals else goal.coordinates[:2, 0].T.copy()

    def relative(array: Array) -> Array:
        moved = array.T.copy()
        moved[..., :2] = nearest_image(moved[..., :2] - origin[:, None], terrain.space.period)
        return moved

    def by_world(array: object) -> Array | None:
        return np.moveaxis(array, -1, 0).copy() if isinstance(array, np.ndarray) else None

    def by_agent(field: PerAgent, count: int) -> Array:
        return np.broadcast_to(values_of(field), (count, worlds)).T.copy()

    rows = terrain.obstacles.array if terrain.obstacles else np.zeros((OBSTACLE_ROWS, 0, worlds))
    radii = by_agent(herders.body_radius, herders.count)[0] if senses.scenario.widest_body else None
    discs = bodies and np.dstack(
        [relative(bodies.coordinates)[..., :2], by_agent(bodies.body_radius, bodies.count)]
    )
    absent = np.isnan(targets.coordinates[0]) if senses.absent is None else senses.absent
    totals = senses.state.arrays if senses.viewer is None else {}  # no one herder knows these
    view = View(
        herders=relative(herders.coordinates),
        targets=relative(targets.coordinates),
        goal_radius=goal.radius,
        goal_velocity=goal.coordinates[2:, 0].T.copy(),
        obstacles=relative(rows),
        reach=senses.reach,
        period=terrain.space.period,
        max_control=by_agent(herders.limit, herders.count),
        controls=herders.inputs.T.copy(),
        goal_moves=goal.moves,
        noise_key=senses.state.key.copy(),
        _noise_shift=senses.state.noise_shift,
        _seeds=senses.state.seed.copy(),
        herder_kinds=herders.kind.array.copy() if herders.kinds > 1 else None,
        target_kinds=targets.kind.array.copy() if targets.kinds > 1 else None,
        pens=by_agent(targets.pen, targets.count) if hasattr(targets, "pen") else None,
        headings=by_agent(herders.heading, herders.count) if hasattr(herders, "heading") else None,
        sight=by_world(senses.sight and senses.sight.sees),
        beyond_goal=None if senses.plain else by_world(senses.herd.from_goal) - goal.radius,
        homeward=None if senses.plain else senses.herd.homeward.array.T.copy(),
        legs=by_world(senses.state.arrays.get("legs")),
        left=totals["left"].T.copy() if "left" in totals else None,
        places=relative(goal.coordinates) if goal.count > 1 or hides_goals else None,
        layout=by_world(terrain.layout),
        forfeited=by_world(senses.forfeited),
        beyond_limits=by_world(totals.get("beyond_limits")),
        battery_levels=by_agent(herders.battery_level, herders.count)
        if hasattr(herders, "battery_level")
        else None,
        origin=origin,
        body_radii=radii,
        bodies=discs,
        absent=by_world(absent) if targets.varies else None,
        senders=messages and messages.sender.T.copy(),
        inbox=messages and messages.inbox.transpose(3, 2, 0, 1).copy(),
        field_of_view=herders.field_of_view,
        viewer=senses.viewer,
        herder_scalars=tuple(herders.scalars),
        target_scalars=tuple(targets.scalars),
        scenario=senses.scenario,
        _pose_errors=actual and (herders.coordinates - actual.herders.coordinates).T,
        _body_errors=actual and bodies and (bodies.coordinates - actual.bodies.coordinates)[:2].T,
    )
    if senses.hides:
        unseen = ~view.visible.any(axis=1)
        for array in view.targets, view.beyond_goal, view.homeward:
            if array is not None:
                array[unseen] = np.nan
        if view.pens is not None:
            view.pens[unseen] = 0
    if senses.scenario.mapped:
        return view
    return replace(
        view,
        nearest_terrain=senses.nearest_terrain.offset.array.T.copy(),
        scenario=replace(view.scenario, fences=((),), fixed=None),
        layout=None,
        obstacles=relative(senses.obstacles.array) if senses.obstacles else view.obstacles,
        _scenario=view.scenario,
        _layout=view.layout,
        _obstacles=view.obstacles,
    )


def with_terrain(view: View) -> View:
    """The same with all of the terrain, for a sandbox."""
    if view._scenario is None or view._obstacles is None:
        return view
    return replace(view, scenario=view._scenario, layout=view._layout, obstacles=view._obstacles)
