"""Tasks in which no policy could succeed, or none could fail."""

import math
from typing import TYPE_CHECKING

import numpy as np

from swarmsim.config.fields import listed
from swarmsim.engine import Array
from swarmsim.environments import Environment, ShepherdingEnvironment, Walls
from swarmsim.errors import ConfigError
from swarmsim.geometry.shapes import extent_of
from swarmsim.support.origins import is_ours
from swarmsim.tasks.config import TaskConfig
from swarmsim.tasks.success import TargetsInside

if TYPE_CHECKING:
    from shapely import Geometry

# A paddock in degrees is less wide than this, and than a hundredth of a goal in metres.
_WIDEST_IN_DEGREES = 0.5


def check_goal(config: TaskConfig) -> None:
    """Refuse a goal that the targets must reach, if they cannot or if they cannot miss it."""
    environment = config.environment
    if not isinstance(environment, ShepherdingEnvironment) or not _needs_goal(config):
        return
    if environment.overrides(Environment.update) or config.events_may_move_goal:
        return
    if not environment.goals:
        _check_disc_in_reach(config, environment)
    if environment.goals_stay and not why_never_solved(config) and _starts_in_goal(config):
        _check_not_in_degrees(config)
        _check_way_out(config)


def _check_disc_in_reach(config: TaskConfig, environment: ShepherdingEnvironment) -> None:
    duration = config.task.horizon * config.integrator.step_duration
    path = environment.goal_position + environment.all_goals["goal"].path(duration)
    key, radius = ("environment", "goal_position"), environment.goal_radius
    walls, disc = environment.boundary, config.scenario.goals[0].regions[0]
    if isinstance(walls, Walls) and _distance(path, walls.low, walls.high) > radius:
        raise ConfigError("the goal lies outside the walls, so no target can reach it", key)
    for targets in (
        each for name in listed(config.task.targets) if (each := config.populations[name]).limits
    ):
        low, high = (corner[:2] for corner in targets.bounds())
        if environment.period is None and _distance(path, low, high) > radius:
            raise ConfigError("the goal lies beyond the targets' limits, so none can reach it", key)
    for number, obstacle in enumerate(environment.obstacles):
        fixed = not (environment.goal_moves or getattr(obstacle, "drawn", False))
        if fixed and obstacle.to_shape(environment.goal_position).to_shapely().covers(
            disc.to_shapely()
        ):
            raise ConfigError(
                f"the goal lies within obstacle {number}, so no target can reach it", key
            )


def already_solved(
    config: TaskConfig, cause: str, advice: str = "Is the goal too large, or the start misplaced?"
) -> ConfigError:
    key = "environment", "goals" if config.scenario.named else "goal_radius"
    return ConfigError(f"the task is solved before anyone moves: {cause}. {advice}", key)


def _starts_and_goals(config: TaskConfig) -> "list[tuple[Geometry, Geometry]]":
    """For each kind of target, as shapely geometries; none if any has more to do than stay."""
    import shapely

    scenario, pairs = config.scenario, []
    for name, course in zip(scenario.targets, scenario.courses, strict=True):
        area = config.populations[name].start.area()
        if not area or len(course.legs) != 1:
            return []
        both = area, course.legs[0]
        start, goal = (shapely.union_all([each.to_shapely() for each in shapes]) for shapes in both)
        pairs.append((start, goal))
    return pairs


def _starts_in_goal(config: TaskConfig) -> bool:
    pairs = _starts_and_goals(config)
    spread = any(goal.histogram for goal in config.scenario.goals)
    return bool(pairs) and not spread and all(goal.covers(start) for start, goal in pairs)


def _check_not_in_degrees(config: TaskConfig) -> None:
    """A task may well be to keep targets in the goal, but not from a speck that is off centre."""
    scenario = config.scenario
    starts = (x for name in scenario.targets for x in config.populations[name].start.area())
    points = np.array(extent_of([*starts, *scenario.fences[0]]))
    width, (x, y) = np.ptp(points, axis=0).max(), points.mean(axis=0)
    goal = max(region.core[1] for course in scenario.courses for region in course.legs[0])
    is_speck = 0 < width < min(_WIDEST_IN_DEGREES, goal / 100)
    if is_speck and 10 * width < math.hypot(x, y) and max(abs(x), abs(y)) <= 180:
        cause = f"the goal covers the whole paddock, which is {width:.2g} wide, at ({x:g}, {y:g})"
        advice = "Are those degrees? Lengths are in metres: read the shapes from a map, with `file`"
        raise already_solved(config, cause, advice)


def _check_way_out(config: TaskConfig) -> None:
    """Refuse targets that walls or fences keep in the goal, unless something else can go wrong."""
    from swarmsim.navigation.spaces import pieces

    scenario, rules = config.scenario, config.task
    can_fail = rules.collisions_fail or rules.limits or scenario.zones
    if (
        can_fail
        or type(rules.success) is not TargetsInside
        or not (scenario.walls or any(scenario.fences))
    ):
        return
    layouts = [scenario.fences[0]] if scenario.mazes else scenario.fences  # each maze is one room
    rooms = [room for layout in layouts for room in pieces(scenario, layout, 0.0)]
    held = [
        goal.covers(room)
        for start, goal in _starts_and_goals(config)
        for room in rooms
        if room.intersects(start)
    ]
    if held and all(held):
        cause = "the goal covers all the ground that the targets start in, and they cannot leave it"
        raise already_solved(config, cause)


def why_never_solved(config: TaskConfig) -> ConfigError | None:
    """What rules out success, or an event, in episodes that can still be run as a quick trial."""
    rules = config.task
    if rules.steps_to_hold > rules.horizon and not config.scenario.lasting:
        too_long = f"a hold of {rules.hold} steps exceeds the horizon of {rules.horizon}"
        cause = too_long if rules.hold else "the hold is null"
        return ConfigError(f"no episode can succeed: {cause}", ("task", "hold"))
    if _needs_goal(config) and not isinstance(config.environment, ShepherdingEnvironment):
        return ConfigError("no episode can succeed: there is no goal", ("environment",))
    is_exact = type(rules.success) is TargetsInside and rules.success.fraction == 1
    if is_exact and any(goal.histogram for goal in config.scenario.goals):
        cause = "no flock has a density exactly; give the overlap that will do, such as 0.8"
        return ConfigError(f"no episode can succeed: {cause}", ("task", "success", "fraction"))
    for goal in (each for each in config.scenario.goals if sum(each.holds) >= rules.horizon):
        cause = f"its waypoints take {sum(goal.holds)} steps, and the horizon is {rules.horizon}"
        return ConfigError(f"no episode can succeed: {cause}", config.scenario.key_of(goal))
    duration = rules.horizon * config.integrator.step_duration
    for name, event in config.events.items():
        if event.earliest > duration * (1 + 1e-9):
            cause = f"it is a time, not a step, and an episode lasts {duration:g} at most"
            return ConfigError(f"the event would never happen: {cause}", ("events", name, "at"))
    return None


def check_scorable(config: TaskConfig) -> None:
    """Refuse a horizon that falls just short of the hold, where a score would pass for a real one.

    A horizon of half the hold or less is how a task is tried out.
    """
    never = why_never_solved(config)
    if never and config.task.horizon < config.task.steps_to_hold < 2 * config.task.horizon:
        with config.locating_errors():
            raise never


def _needs_goal(config: TaskConfig) -> bool:
    return is_ours(type(config.task.success))


def _distance(points: Array, low: object, high: object) -> float:
    """From a box to the nearest of some points."""
    return np.linalg.norm(points - np.clip(points, np.array(low), np.array(high)), axis=1).min()
