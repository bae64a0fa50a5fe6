"""The boundary between the true state and all that decides for a herder.

A herder's percept is ordinary `Measurements`, in which what it does not sense is NaN. So every
observation, action, controller and filter works on one as it is. Each is bound once for each
herder, with that herder's own memory and noise, and only that herder's share of its result is kept.

The herders take turns on one set of arrays, which thus stays in the cache.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from swarmsim.engine import Array, Call, Stage, once, zeros
from swarmsim.engine.fields import changed
from swarmsim.engine.primitives.arrays import fill
from swarmsim.populations.groups import Group
from swarmsim.sensing.ground import seen_goals
from swarmsim.sensing.looking import own_column, own_inbox, sensed, slots_of
from swarmsim.sensing.measurements import Actual, Measurements
from swarmsim.sensing.records import Messages, Sight
from swarmsim.sensing.shortlists import shortlist
from swarmsim.sensing.sight import sight_of
from swarmsim.state.scopes import scoped
from swarmsim.support.limits import check_memory
from swarmsim.support.origins import is_ours

# In a team of more than so many, a percept may hold just the nearest herders and other agents.
MOST_HERDERS, MOST_OTHERS = 32, 128


def are_anonymous(*components: Any) -> bool:
    """Whether they are built-ins that tell agents apart by place alone, and not by number."""
    return all(is_ours(type(each)) and each.anonymous for each in components)


def are_built_in(stages: Sequence[Stage]) -> bool:
    """Such stages read only what a herder could sense, and can run for it alone."""
    return all(isinstance(each, Call) and not each.foreign for each in stages)


class Percepts:
    """Each herder's, for the components in one `role`. See `are_anonymous` for that argument."""

    def __init__(self, senses: Measurements, role: str, anonymous: bool) -> None:
        assert senses.sensor and senses.source
        self.pooled, self.role, self._sensor = senses, role, senses.sensor
        # Whether its slots hold the nearest agents, the herder itself first, and not all in order.
        by_number = any(goal.each or goal.gathers for goal in senses.scenario.goals)
        self.is_short = anonymous and not by_number and senses.herders.count > MOST_HERDERS
        # By the id of an array of the percept: the calls that fill it for a herder.
        self.filling: dict[int, list[Call]] = {}
        # The calls that hand back what a herder has written there.
        self.keeping: dict[int, Call] = {}
        # By the same id: stages that bring up to date, once for all herders, what those calls read.
        self.needs: dict[int, list[Stage]] = {}

        herders, targets, bodies = senses.source
        own, actual = self._sense(herders, MOST_HERDERS)
        own.varies = actual.varies = True
        self._share(senses.herders.inputs, own.inputs, 0)
        seen, _ = self._sense(targets, MOST_OTHERS)
        solid, actual_solid = self._sense(bodies, MOST_OTHERS) if bodies else (None, None)
        goal, hides_goals = senses.goal, senses.scenario.hidden_goals
        if hides_goals:
            goal, looking = seen_goals(goal, senses.scenario.goals, herders, senses.state)
            self.filling[id(goal.coordinates)] = [looking]
            self.needs[id(goal.coordinates)] = [*herders.stages]
        self.senses = replace(
            senses,
            goal=goal,
            herders=own,
            targets=seen,
            bodies=solid,
            actual=senses.actual and Actual(actual, actual_solid),
            sight=self._presumed_sight(own, seen),
            absent=zeros(seen.count, senses.worlds, dtype=bool),
            messages=senses.messages and self._messages(senses.messages, own.count),
            local=False,
            private_inboxes=False,
            viewer=0,
            **{"_routes": {}} if self.is_short or hides_goals else {},  # type: ignore[arg-type]
        )

    def _sense(self, group: Group, most: int) -> tuple[Group, Group]:
        """As the herder believes it to be, and the same less the errors in its pose."""
        pooled, sensor = self.pooled, self._sensor
        assert pooled.source
        state, herders = pooled.state, pooled.source.herders
        sight, listed, needs = None, None, [*herders.stages, *group.stages]
        if self.is_short:
            listed, needs = shortlist(state, herders, group, sensor, most)
        elif pooled.sight:
            is_targets = group is pooled.source.targets
            sight = pooled.sight if is_targets else sight_of(state, herders, group, sensor)
            needs = [*sight.stages]
        slots = slots_of(herders, group, pooled.space, sight, listed)
        if sensor.unseen and group is herders:
            slots.allowed = ~pooled.are_of(sensor.unseen) | np.eye(group.count, dtype=bool)
        check_memory("the herders' percepts", 64 * herders.count * slots.count * pooled.worlds)
        length = min(pooled.scenario.length, sensor.reach / 2)
        pens = pooled.scenario.pens
        tells_pens = pooled.are_of((pens and pens.seen_by) or pooled.populations)
        own, actual, filling = sensed(group, slots, sensor, length, tells_pens)
        self.filling |= filling
        self.needs |= dict.fromkeys(filling, needs)
        return own, actual

    def _presumed_sight(self, herders: Group, targets: Group) -> Sight | None:
        """Which of its targets a herder takes each fellow to see: by the map, or else all."""
        if not self.pooled.sight:
            return None
        if self.pooled.scenario.mapped and not self._sensor.bearings_only:
            sight = sight_of(self.pooled.state, herders, targets)
            calls = [each for each in sight.stages if isinstance(each, Call)]
            return changed(sight, stages=[each.renamed("herders", "fellows") for each in calls])
        sees = zeros(herders.count, targets.count, self.pooled.worlds, dtype=bool)
        return Sight(sees=sees, stages=[fill(sees, True)])

    def _share(self, team: Array, own: Array, blank: float) -> None:
        showing, self.keeping[id(own)] = own_column(team, own, blank, not self.is_short)
        self.filling[id(own)] = [showing]

    def _messages(self, team: Messages, count: int) -> Messages:
        """A herder has its own inbox and outbox, and finds the others' empty."""
        arrays = {k: getattr(team, k) for k in ("outbox", "inbox", "sender")}
        own = {
            k: zeros(*x.shape[:-2], count, x.shape[-1], dtype=x.dtype) for k, x in arrays.items()
        }
        self._share(team.outbox, own["outbox"], math.nan)
        messages = changed(team, **own)
        hearing = own_inbox(team, messages, not self.is_short)
        self.filling |= {id(messages.sender): [hearing], id(messages.inbox): [hearing]}
        return messages

    def __iter__(self) -> Iterator["Percept"]:
        """Whatever is bound to a percept before the next is asked for restarts with the worlds."""
        for herder in range(self.pooled.herders.count):
            percept = Percept(self, herder)
            yield percept
            percept.enter_starters()


class Percept:
    """What one `herder` knows. Among the herders of its `senses`, it has the place `slot`."""

    def __init__(self, percepts: Percepts, herder: int) -> None:
        self._percepts, common = percepts, percepts.senses
        self.herder, self.slot = herder, 0 if percepts.is_short else herder
        self._name = f"{percepts.role}/herder{herder}"
        state = scoped(common.state, self._name, own_noise=True)
        state.starters = {}
        # For each stage of its latest turn, the one that runs in its place.
        self.copies: dict[Stage, Stage] = {}
        sight = common.sight
        if sight:  # it does see what it sees, whatever the noise suggests
            own_row = fill(sight.sees, True).for_item("rows", self.slot)
            sight = changed(sight, stages=[*sight.stages, own_row])
        self.senses = replace(
            common,
            state=state,
            sight=sight,
            viewer=self.slot,
            viewers=(self.slot, self.slot + 1),
            shared=common,
        )

    def turn(self, stages: Sequence[Stage], commands: bool = False) -> list[Stage]:
        """Stages that were bound to its `senses`, as they run: after the sensors that they need.

        Built-in kernels run for this herder alone. If it `commands`, its controls and its message
        are handed to the team afterwards.
        """
        stages = [*self.senses.look, *stages]  # a goal that follows the targets is each one's own
        return [*self.sensors(stages), *self.own(stages, commands)]

    def sensors(self, stages: Sequence[Stage]) -> list[Stage]:
        """They fill those of its arrays that some stages read."""
        needs, filling = self._percepts.needs, self._percepts.filling
        read = _read_by(stages, filling)
        calls = dict.fromkeys(call for array in read for call in filling[array])
        return [
            *(stage for array in read for stage in needs.get(array, ())),
            *(self._owned(call, "herders", self.herder) for call in calls),
        ]

    def own(self, stages: Sequence[Stage], commands: bool) -> list[Stage]:
        """New calls, since `once` would take the old ones for another herder's."""
        stages, keeping = once(stages), self._percepts.keeping
        group = "herders" if are_built_in(stages) else ""
        own = [self._owned(x, group, self.slot) if isinstance(x, Call) else x for x in stages]
        self.copies = dict(zip(stages, own, strict=True))
        kept = _read_by(stages, keeping) if commands else []
        return [*own, *(self._owned(keeping[array], "herders", self.herder) for array in kept)]

    def _owned(self, call: Call, group: str, item: int) -> Call:
        return replace(call.for_item(group, item), owner=self.herder)

    def enter_starters(self) -> None:
        if stages := [each for own in self.senses.state.starters.values() for each in own]:
            starting = once(self.turn(stages)) if self.sensors(stages) else stages
            self._percepts.pooled.state.starters[self._name] = starting


def _read_by(stages: Sequence[Stage], arrays: Mapping[int, object]) -> list[int]:
    """Those of some arrays, by id, that the stages may read. Code in Python may read any."""
    if not all(isinstance(each, Call) for each in stages):
        return list(arrays)
    calls = [each for each in stages if isinstance(each, Call)]
    read = {id(x) for call in calls for x in call.leaves if isinstance(x, np.ndarray)}
    return [array for array in arrays if array in read]
