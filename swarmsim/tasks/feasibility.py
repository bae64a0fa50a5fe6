"""Tasks in which no policy could succeed."""

import numpy as np

from swarmsim.config.component import is_builtin
from swarmsim.config.fields import listed
from swarmsim.engine import Array
from swarmsim.environments import Environment, ShepherdingEnvironment, Walls
from swarmsim.errors import ConfigError
from swarmsim.state.borders import Border
from swarmsim.tasks.config import TaskConfig


def check_goal(config: TaskConfig) -> None:
    """Refuse a goal that the targets must reach, if it lies wholly where they cannot be."""
    environment = config.environment
    if not isinstance(environment, ShepherdingEnvironment) or not _needs_goal(config):
        return
    if environment.goals or environment.overrides(Environment.update):  # it may move it anywhere
        return
    path = environment.goal_path(config.task.horizon * config.integrator.step_duration)
    key, radius = ("environment", "goal_position"), environment.goal_radius
    walls, disc = environment.boundary, Border.of([environment.goal_position], radius)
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
        if fixed and obstacle.border(environment.goal_position).shape().covers(disc.shape()):
            raise ConfigError(
                f"the goal lies within obstacle {number}, so no target can reach it", key
            )


def why_never_solved(config: TaskConfig) -> ConfigError | None:
    """What rules out success in episodes that can be run all the same, as for a quick trial."""
    rules = config.task
    if rules.hold > rules.horizon and not config.site.lasting:
        problem = f"no episode can succeed: a hold of {rules.hold} steps exceeds the horizon"
        return ConfigError(f"{problem} of {rules.horizon}", ("task", "hold"))
    if _needs_goal(config) and not isinstance(config.environment, ShepherdingEnvironment):
        return ConfigError("no episode can succeed: there is no goal", ("environment",))
    return None


def check_scorable(config: TaskConfig) -> None:
    """Refuse a horizon that falls just short of the hold, where a score would pass for a real one.

    A hold of twice the horizon or more is how a task is tried out, or kept from ending early.
    """
    never = why_never_solved(config)
    if never and config.task.horizon < config.task.hold < 2 * config.task.horizon:
        with config.locating_errors():
            raise never


def _needs_goal(config: TaskConfig) -> bool:
    return is_builtin(type(config.task.success))


def _distance(points: Array, low: object, high: object) -> float:
    """From a box to the nearest of some points."""
    return np.linalg.norm(points - np.clip(points, np.array(low), np.array(high)), axis=1).min()
