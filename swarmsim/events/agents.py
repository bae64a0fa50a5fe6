"""Events by which agents leave, freeze or join."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field

from swarmsim.config.fields import Count, Natural
from swarmsim.engine import Array, Noise, Record, Row, Stage, Vectors, bind, over, uniform, zeros
from swarmsim.errors import ConfigError
from swarmsim.events.base import Event, Setting
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations import Population
from swarmsim.populations.agents import Agents
from swarmsim.populations.groups import AgentGroup
from swarmsim.populations.presence import freeze, is_active, is_present, remove, with_frozen
from swarmsim.state.own_kernels import Bound


class Choosing(Event):
    """An event for some agents of a population, which its kernels find `chosen[i, w]`.

    Args:
        count: How many are picked at random, of those present and not frozen; 1 by default.
        which: Their numbers in the population, from 0, in place of `count`.
    """

    is_base = True

    count: Count | None = None
    which: Annotated[tuple[Natural, ...], Field(min_length=1)] | None = None

    def check(self) -> None:
        super().check()
        if self.count and self.which:
            raise ConfigError("give count or which, not both; set the other to null", ("which",))

    def check_fits(self, populations: Mapping[str, Population], scenario: Scenario) -> None:
        super().check_fits(populations, scenario)
        count = populations[str(self.who)].count
        if (self.count or 1) > count:
            raise ConfigError(f"must not exceed the count of {self.who} ({count})", ("count",))
        if max(self.which or [0]) >= count:
            raise ConfigError(f"{self.who} are numbered from 0 to {count - 1}", ("which",))

    def kernels(self, setting: Setting, **more: object) -> Bound:
        state, agents = setting.truth.state, setting.populations[str(self.who)].agents
        chosen = zeros(agents.count, state.worlds, dtype=bool)
        bound = super().kernels(setting, chosen=chosen, **more)
        if self.which:
            chosen[list(self.which)] = True
        else:
            draw = {"wanted": self.count or 1, "noise": state.noise(f"{setting.role}/choice")}
            bound.step.insert(0, bind(_pick, agents=with_frozen(agents), chosen=chosen, **draw))
        return bound


@over("worlds", by_world=True)
def _pick(agents: AgentGroup, wanted: int, noise: Noise, chosen: Array, w: int) -> None:
    """Selection sampling: each is taken with the chance that leaves all subsets alike."""
    candidates = 0
    for i in range(agents.count):
        candidates += int(is_active(agents, i, w))
    for i in range(agents.count):
        active = is_active(agents, i, w)
        chosen[i, w] = active and uniform(noise, i, w) * candidates < wanted
        wanted -= int(chosen[i, w])
        candidates -= int(active)


class Remove(Choosing):
    """Agents leave for good. Targets that have left count neither for success nor against it."""

    removes = True

    @over("agents", parallel=True)
    def leave(self, agents: AgentGroup, chosen: Array, i: int, w: int) -> None:
        if chosen[i, w]:
            remove(agents, i, w)


class Freeze(Choosing):
    """Agents stop for good. They keep their bodies, and their effect on others.

    A frozen herder is absent from its team: it senses nothing, claims no target and earns nothing.
    """

    freezes = True

    @over("agents", parallel=True)
    def stop(self, agents: AgentGroup, chosen: Array, i: int, w: int) -> None:
        if chosen[i, w] and is_present(agents, i, w):
            freeze(agents, i, w)


class _Waiting(Record):
    """The agents that one `Join` has yet to bring in."""

    count: int
    first: int  # the number of the first in its population
    arrived: Array  # [world]: how many have come


class Join(Event):
    """The last agents of a population are absent at first, and come in at their starts.

    Unless it has a condition, success waits for targets that are to join.

    Args:
        count: How many come in, each time that it happens.
    """

    removes = True

    count: Count = 1

    def check(self) -> None:
        super().check()
        if self.most_times is None:
            raise ConfigError("this is required with `every`, to keep enough agents", ("times",))

    @property
    def newcomers(self) -> int:
        """How many come in during a whole episode."""
        return self.count * (self.most_times or 0)

    def is_awaited(self, scenario: Scenario) -> bool:
        usual = self.who in scenario.targets and not (self.when or scenario.lasting)
        return usual if self.wait is None else self.wait

    def check_fits(self, populations: Mapping[str, Population], scenario: Scenario) -> None:
        super().check_fits(populations, scenario)
        if populations[str(self.who)].varies:
            problem = f"{self.who} have a min_count; give those that join a population of their own"
            raise ConfigError(problem, ("who",))

    def kernels(self, setting: Setting, **more: object) -> Bound:
        state, role = setting.truth.state, setting.role
        agents = setting.populations[str(self.who)].agents
        arrived = state.add(f"{role}/arrived", dtype=np.int64)
        later = sum(x.newcomers for x in setting.later if isinstance(x, Join) and x.who == self.who)
        first = agents.count - later - self.newcomers
        waiting = _Waiting(count=self.newcomers, first=first, arrived=arrived)
        scope = {"waiting": waiting, "size": self.count}
        keeping, entering = list[Stage](), list[Stage]()
        for n, array in enumerate(_per_agent(agents)):
            kept = state.add(f"{role}/kept/{n}", len(array), waiting.count, dtype=array.dtype)
            own = {"array": array, "kept": kept, "rows": len(array), **scope}
            keeping.append(bind(_keep, **own).only(state.restarting))
            entering.append(bind(_enter, group=self.count, **own))
        holding = bind(_hold_back, agents=agents.fields(), **scope).only(state.restarting)
        state.initialisers[f"{role}/waiting"] = [*keeping, holding]
        bound = super().kernels(setting, **scope, **more)
        bound.step[:0] = entering
        return bound

    @over("worlds")
    def arrive(self, waiting: _Waiting, w: int) -> None:
        waiting.arrived[w] += self.count


def _per_agent(agents: Agents) -> list[Array]:
    """Their state and their memory, which is of no use after steps on a state of NaN."""
    own = [x.array for x in agents.declared.values() if isinstance(x, Row | Vectors)]
    return [agents.x, *(array for array in own if array.shape[1] == agents.count)]


@over("rows", "waiting", parallel=True)
def _keep(waiting: _Waiting, array: Array, kept: Array, row: int, n: int, w: int) -> None:
    kept[row, n, w] = array[row, waiting.first + n, w]


@over("waiting")
def _hold_back(waiting: _Waiting, agents: AgentGroup, n: int, w: int) -> None:
    remove(agents, waiting.first + n, w)
    waiting.arrived[w] = 0


@over("rows", "group", parallel=True)
def _enter(waiting: _Waiting, array: Array, kept: Array, row: int, k: int, w: int) -> None:
    n = waiting.arrived[w] + k
    array[row, waiting.first + n, w] = kept[row, n, w]
