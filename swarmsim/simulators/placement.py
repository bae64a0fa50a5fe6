"""Starting an episode with nobody inside an obstacle or outside the boundary."""

from collections.abc import Mapping

import numpy as np

from swarmsim.environments import Environment
from swarmsim.errors import ConfigError
from swarmsim.kernels.compiler import Array
from swarmsim.populations import Population
from swarmsim.starts import Start

_AGENT_REDRAWS = 300
_OBSTACLE_REDRAWS = 20


def place(populations: Mapping[str, Population], environment: Environment, worlds: Array) -> None:
    """Redraw blocked agents and, where that does not help, the obstacles that are drawn."""
    movable = any(isinstance(obstacle.center, Start) for obstacle in environment.obstacles)
    for attempt in range(_OBSTACLE_REDRAWS if movable else 1):
        environment.place(worlds, attempt)
        stuck = {name: _place(each, environment, worlds) for name, each in populations.items()}
        failed = [name for name, its_worlds in stuck.items() if len(its_worlds)]
        if not failed:
            return
        worlds = np.unique(np.concatenate(list(stuck.values())))
    problem = "cannot be placed: the starts lie inside an obstacle or outside the boundary"
    raise ConfigError(problem, ("populations", failed[0], "start"))


def _place(population: Population, environment: Environment, worlds: Array) -> Array:
    """Returns the worlds in which some agent is still blocked."""
    population.place(worlds)
    if not (environment.obstacles or environment.boundary):
        return worlds[:0]
    x, everywhere = population.agents.x, worlds
    for redraw in range(1, _AGENT_REDRAWS):
        blocked = environment.blocked(x[..., worlds], worlds, population.start)
        worlds, blocked = worlds[blocked.any(axis=0)], blocked[:, blocked.any(axis=0)]
        if not len(worlds):
            break
        fresh = population.draw_starts(worlds, str(redraw))
        x[..., worlds] = np.where(blocked, fresh, x[..., worlds])
    if environment.boundary:
        environment.boundary.admit(x, everywhere)
    return worlds
