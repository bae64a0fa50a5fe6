"""A population's stages in a step and a reset: its kernels, or the hooks that replace them."""

from swarmsim.engine import Stage, Vectors
from swarmsim.populations import hooks
from swarmsim.populations.base import Population
from swarmsim.populations.batteries import draining
from swarmsim.populations.limits import capping, clipping
from swarmsim.state.own_kernels import declare_for_hooks, has_users_kernels, runs_in_numpy


def drift_stages(population: Population, dt: float) -> list[Stage]:
    """Stages that write `agents.rate`."""
    agents = population.agents
    agents.drift, agents.dt = None, dt
    if not runs_in_numpy(population, Population.get_drift):
        return [*population.kernels(dt), *agents.carrying]
    declare_for_hooks(population, agents.state, agents.role, population)
    return [hooks.as_stage(population, hooks.write_drift, agents.rate), *agents.carrying]


def after_move(population: Population) -> list[Stage]:
    """Stages that bring the state back within its limits, and drain batteries."""
    stages = [*population.limit_stages()]
    if population.limits:
        stages.append(clipping(population.agents.x, *population.bounds()))
    if population.battery_life is not None:
        stages.append(draining(population.agents))
    return [*stages, *_input_limiting(population)]


def reset_stages(population: Population) -> list[Stage]:
    """What follows the drawing of starts."""
    stages = []
    if population.overrides(Population.reset):
        stages.append(hooks.as_stage(population, hooks.reset_placed))
    return [*stages, *_input_limiting(population)]


def _input_limiting(population: Population) -> list[Stage]:
    if not population.overrides(Population.input_limit):
        return []
    return [hooks.as_stage(population, hooks.write_limit)]


def cap_stages(population: Population) -> list[Stage]:
    """Stages that cap the controls' norm, which a user's dynamics need not do themselves."""
    agents = population.agents
    own = population.overrides(Population.get_drift) or has_users_kernels(population)
    if population.input_dim != 2 or not own or agents.direct[0]:
        return []
    return [capping(Vectors(agents.u), agents.limit)]
