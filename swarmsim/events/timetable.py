"""Deciding which events happen on a step, in each world."""

import sys
from collections import Counter
from collections.abc import Mapping

import numpy as np

from swarmsim.config.component import under
from swarmsim.engine import Array, Record, Row, Stage, bind, once, over, zeros
from swarmsim.errors import ConfigError
from swarmsim.events.agents import Join
from swarmsim.events.base import Event, Setting
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations import Population
from swarmsim.populations.parameters import Distribution
from swarmsim.populations.stores import PerAgent, Store
from swarmsim.sensing.measurements import Measurements
from swarmsim.state import Draws

MAX_EVENTS = 100
# A time that is a whole number of steps must not miss its step by rounding.
_ROUNDING = 1 + 1e-12
# How many draws may go to finding a time that has not passed yet.
_REDRAWS = 200


class _Timer(Record):
    """One event's progress through each world's episode."""

    at: PerAgent  # [0, world]: the earliest time
    every: float
    times: int
    happened: Array  # [0, world]: how often so far
    earliest: Array  # [world]: the time from which it may happen next
    due: Array  # [world]: whether it happens on this step


def check_events(
    events: Mapping[str, Event], populations: Mapping[str, Population], scenario: Scenario
) -> None:
    if len(events) > MAX_EVENTS:
        raise ConfigError(f"there may be {MAX_EVENTS} at most", ("events",))
    joining = Counter[str]()
    for name, event in events.items():
        with under("events", name):
            event.check_fits(populations, scenario)
            if isinstance(event, Join):
                joining[who := str(event.who)] += event.newcomers
                if joining[who] > populations[who].count:
                    problem = f"{joining[who]} of the {populations[who].count} {who} would join"
                    advice = "a population's count includes those that join later"
                    raise ConfigError(f"{problem}; {advice}", ("count",))


class Timetable:
    """The `stages` of a simulator's events. They first judge all, and then carry them out in order.

    `happened` has each one's count, as `[0, world]`.
    """

    def __init__(
        self,
        events: Mapping[str, Event],
        populations: Mapping[str, Population],
        truth: Measurements,
        dt: float,
    ) -> None:
        check_events(events, populations, truth.scenario)
        self._truth, self._dt = truth, dt
        self.happened: dict[str, Array] = {}
        self._awaited: list[_Timer] = []
        self._drawn: list[tuple[str, Event, _Timer]] = []
        judging, effects = list[Stage](), list[Stage]()
        for n, (name, event) in enumerate(events.items()):
            later = list(events.values())[n + 1 :]
            with under("events", name):
                timer, timing = self._timing(name, event)
                bound = event.stages(
                    Setting(truth, populations, f"events/{name}", timer.due, later)
                )
            judging += [*timing, *bound.measurements]
            effects += bound.step
        self.stages = [*once(judging), *effects]

    def _timing(self, name: str, event: Event) -> tuple[_Timer, list[Stage]]:
        state = self._truth.state
        store = Store(state, "events", name, 1)
        store.add_parameter("at", event.at or 0.0)
        self.happened[name] = state.add(f"{store.role}/happened", 1, dtype=np.int64)
        timer = _Timer(
            at=store.parameters["at"],
            every=event.every or 0.0,
            times=event.most_times or sys.maxsize,
            happened=self.happened[name],
            earliest=state.add(f"{store.role}/earliest"),
            due=zeros(state.worlds, dtype=bool),
        )
        setting = bind(_set, timer=timer).only(state.restarting)
        state.initialisers[f"{store.role}/timer"] = [*store.parameter_stages("0"), setting]
        if event.is_awaited(self._truth.scenario):
            self._awaited.append(timer)
        if isinstance(event.at, Distribution):
            self._drawn.append((store.role, event, timer))
        met = zeros(state.worlds, dtype=bool)
        met[:] = True
        testing: list[Stage] = []
        if event.when:
            truth = self._truth
            testing = [*truth.viewing, *event.when.stages(truth, met, f"{store.role}/when")]
        firing = bind(_fire, timer=timer, met=met, tick=state.tick, dt=self._dt)
        return timer, [*testing, firing]

    def redraw(self) -> None:
        """For a model of the episodes: draw anew each random time whose event has not happened.

        Unless it also waits for a condition, that time is known to lie ahead.
        """
        state = self._truth.state
        now = state.tick * self._dt * _ROUNDING
        for role, event, timer in self._drawn:
            assert isinstance(event.at, Distribution) and isinstance(timer.at, Row)
            worlds = np.flatnonzero(timer.happened[0] == 0)
            for n in range(_REDRAWS):
                if not len(worlds):
                    break
                drawn = event.at.sample(1, Draws(state, f"{role}/at/model/{n}", worlds))
                timer.at.array[0, 0, worlds] = timer.earliest[worlds] = np.ravel(drawn)
                worlds = worlds[(timer.earliest[worlds] <= now[worlds]) & (event.when is None)]

    def is_over(self) -> Array:
        """For each world, whether all that success waits for has happened."""
        return np.all([each.happened[0] == each.times for each in self._awaited], axis=0)

    def awaiting(self, met: Array) -> list[Stage]:
        """Stages that withhold success while an event that it waits for is still to come."""
        return [bind(_await, timer=timer, met=met) for timer in self._awaited]


@over("worlds")
def _set(timer: _Timer, w: int) -> None:
    timer.happened[0, w] = 0
    timer.earliest[w] = timer.at[0, w]


@over("worlds")
def _fire(timer: _Timer, met: Array, tick: Array, dt: float, w: int) -> None:
    now = tick[w] * dt
    ready = (timer.happened[0, w] < timer.times) & (now * _ROUNDING >= timer.earliest[w])
    timer.due[w] = ready & met[w]
    if timer.due[w]:
        timer.happened[0, w] += 1
        timer.earliest[w] = now + timer.every


@over("worlds")
def _await(timer: _Timer, met: Array, w: int) -> None:
    met[w] &= timer.happened[0, w] == timer.times
