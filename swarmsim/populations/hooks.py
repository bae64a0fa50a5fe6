"""Running the NumPy methods of a user's population as stages, and checking what they return."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np

from swarmsim.engine import Array, Row, Stage
from swarmsim.populations.agents import Agents, by_agent, values_of
from swarmsim.support.checks import checked_result, name_of


class Hooked(Protocol):
    """The part of a `Population` that a subclass may write in NumPy."""

    @property
    def agents(self) -> Agents: ...
    def get_drift(self) -> Array: ...
    def input_limit(self) -> Any: ...
    def reset(self) -> None: ...


def as_stage(population: Hooked, run: Callable[[Hooked], None], *outputs: Array) -> Stage:
    """A stage that calls one of the functions below."""
    agents = population.agents
    return agents.state.hook(agents.role, population, partial(run, population), *outputs)


def write_drift(population: Hooked) -> None:
    rate, hook = by_agent(population.agents.rate), population.get_drift
    rate[...] = checked_result(hook, hook(), rate.shape, broadcast=True, finite=False)
    if not np.isfinite(rate).all():
        population.agents.state.suspect = name_of(hook)


def add_limit(population: Hooked) -> None:
    """Give its agents a `limit` that `input_limit` writes."""
    agents = population.agents
    agents.limit = Row(agents.state.add(f"{agents.name}/limit", 1, agents.count))
    with np.errstate(all="ignore"):  # nobody has been placed yet
        agents.state.schedule([as_stage(population, write_limit)]).run()


def write_limit(population: Hooked) -> None:
    limit, hook = by_agent(values_of(population.agents.limit)[None]), population.input_limit
    values = hook()
    values = np.asarray(values)[:, None] if np.ndim(values) == 1 else values
    if np.isposinf(values).all():
        limit[...] = np.inf
    else:
        limit[...] = checked_result(hook, values, limit.shape, broadcast=True)


def reset_placed(population: Hooked) -> None:
    """Its starts have been drawn, so `super().reset()` must not draw them again."""
    population.agents.just_placed = True
    try:
        population.reset()
    finally:
        population.agents.just_placed = False
