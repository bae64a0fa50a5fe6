"""Batteries, which controls drain. An agent whose battery is flat is frozen."""

import numpy as np

from swarmsim.engine import Array, Row, Stage, Vec, bind, over, squared
from swarmsim.errors import ConfigError
from swarmsim.populations.agents import Agents, values_of
from swarmsim.populations.groups import AgentGroup
from swarmsim.populations.presence import freeze, is_present

# A level below this is what rounding has left of nothing.
_FLAT = 1e-9


def fit_batteries(agents: Agents) -> None:
    """Give the agents the field `battery_level`, before any team or kernel is made of them."""
    if np.isinf(values_of(agents.limit)).any() or len(agents.u) < 2:
        problem = "needs a control of two axes with a limit, such as a max_speed"
        raise ConfigError(problem, ("battery_life",))
    state, name = agents.state, f"{agents.name}/battery_level"
    agents.allow_freezing()
    agents.parameters["battery_level"] = Row(state.add(name, 1, agents.count))
    state.initialisers[name] = [bind(_charge, agents=agents.fields()).only(state.restarting)]


def draining(agents: Agents) -> Stage:
    """For each step of dt."""
    return bind(_drain, agents=agents.fields(), direct=agents.direct, dt=agents.dt)


@over("agents", parallel=True)
def _charge(agents: AgentGroup, i: int, w: int) -> None:
    agents.battery_level[i, w] = agents.initial_battery[i, w]


@over("agents", parallel=True)
def _drain(agents: AgentGroup, direct: Array, dt: float, i: int, w: int) -> None:
    if is_present(agents, i, w) and not agents.frozen[i, w]:
        # Of a speed and a turn rate, only the speed counts.
        control = Vec(agents.control[i, w].x, 0.0 if direct[0] else agents.control[i, w].y)
        effort = min(squared(control) / max(agents.limit[i, w] ** 2, 1e-300), 1.0)
        power = agents.idle_drain[i, w] + (1 - agents.idle_drain[i, w]) * effort
        level = agents.battery_level[i, w] - power * dt / agents.battery_life[i, w]
        agents.battery_level[i, w] = level if level > _FLAT else 0.0
        if not level > _FLAT:
            freeze(agents, i, w)
