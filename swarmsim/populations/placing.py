"""Putting a population at its start, in the worlds that are restarting."""

from functools import partial
from typing import ClassVar, Protocol

import numpy as np

from swarmsim.engine import Array, Noise, Stage, bind, over, uniform, zeros
from swarmsim.engine.primitives.arrays import copy, fill
from swarmsim.populations.agents import Agents
from swarmsim.populations.groups import AgentGroup
from swarmsim.populations.presence import remove
from swarmsim.populations.starts import Start
from swarmsim.state import Draws
from swarmsim.support.checks import checked_result


class Placeable(Protocol):
    """The part of a `Population` that says where it starts."""

    prescribed: ClassVar[bool]
    min_count: int | None
    start: Start

    @property
    def agents(self) -> Agents: ...
    @property
    def takes_controls(self) -> bool: ...
    def placed_stages(self) -> list[Stage]: ...


def place(population: Placeable, attempt: str = "0") -> None:
    """Draw starts and parameters in every world, whatever is in the way."""
    state = population.agents.state
    state.restarting[:] = True
    state.schedule([*drawing(population, attempt), *settling(population)]).run()


def drawing(population: Placeable, attempt: str = "0") -> list[Stage]:
    """Stages that draw parameters and starts."""
    if population.prescribed:
        return []
    agents = population.agents
    starts = _first_draw(agents, population.start, attempt, population.takes_controls)
    return [*agents.parameter_stages(attempt), *starts]


def settling(population: Placeable) -> list[Stage]:
    """What follows once the positions are final: its own stages, and leaving some agents out."""
    agents = population.agents
    return [*population.placed_stages(), *_thinning(agents, population.min_count or agents.count)]


def _first_draw(agents: Agents, start: Start, attempt: str, controlled: bool) -> list[Stage]:
    state, label = agents.state, f"{agents.name}/start/{attempt}"
    calls = [fill(agents.f), *([fill(agents.u)] if controlled else [])]
    if start.in_numpy:
        return [
            *(call.only(state.restarting) for call in calls),
            partial(_sample, agents, start, label),
        ]
    if (velocities := start.velocities()) is not None:
        initial = zeros(*agents.x.shape)
        initial[2:4] = velocities[..., None]
        calls.append(copy(initial, agents.x))
    elif len(agents.x) > 2:
        calls.append(fill(agents.x))
    calls.append(start.drawing(agents.x, state.noise(label), state.terrain))
    return [call.only(state.restarting) for call in calls]


def sampled(agents: Agents, start: Start, label: str, worlds: Array) -> Array:
    """Whole states `[coordinate, agent, world]`, from a start's `sample`."""
    drawn = start.sample(agents.count, Draws(agents.state, label, worlds))
    x = np.zeros((len(agents.x), agents.count, len(worlds)))
    given = x[: max(2, len(drawn)) if np.ndim(drawn) == 3 else 2]
    given[...] = checked_result(start.sample, drawn, given.shape, broadcast=True)
    agents.started[: len(given)] = True
    return x


def _sample(agents: Agents, start: Start, label: str) -> None:
    worlds = agents.state.restarting.nonzero()[0]
    agents.x[..., worlds] = sampled(agents, start, label, worlds)


def _thinning(agents: Agents, fewest: int) -> list[Stage]:
    """Stages that keep the first agents, from `fewest` of them to all."""
    if fewest == agents.count:
        return []
    noise = agents.state.noise(f"{agents.name}/present")
    call = bind(_thin, agents=agents.fields(), fewest=fewest, noise=noise)
    return [call.only(agents.state.restarting)]


@over("agents", parallel=True)
def _thin(agents: AgentGroup, fewest: int, noise: Noise, i: int, w: int) -> None:
    if i >= fewest + int(uniform(noise, 0, w) * (agents.count - fewest + 1)):
        remove(agents, i, w)
