"""Crews of herders for the targets that only several can move."""

import math
from dataclasses import replace

import numpy as np

from swarmsim.config.fields import Count
from swarmsim.controllers.assign import Assign
from swarmsim.controllers.coasting import Coasting
from swarmsim.controllers.pictures import Picturing, selection
from swarmsim.engine import Array, Record, Space, Stage, Vec, between, bind, norm, over, zeros
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations.groups import GoalGroup, Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Herd

_NONE = -1


class _Roster(Record):
    """One herder's idea of who does what."""

    wanted: Array  # [kind of target]: the size of a full crew
    needed: Array  # [kind of target]: that of the smallest
    fixed: bool
    job: Array  # [herder, world]: the target in whose crew it is, or _NONE
    waiting: Array  # [target, world]: whether it is outside its goal, and has yet to get a crew


class Crews(Picturing, Assign):
    """`Assign`, for targets whose fear has a `quorum`.

    On every step, each such target gets the nearest free herders as its crew, from the target that
    is nearest to its goal on. Each of them drives it as if alone. The herders that are left over
    share out the other targets.

    Args:
        crew: How many herders to send to every target. By default it is the target's quorum.
        fixed: Whether herders keep the same mates, by their numbers, even after one has gone.
    """

    crew: Count | None = None
    fixed: bool = False

    def _velocities(self, senses: Measurements, role: str, herders: Coasting) -> list[Stage]:
        quorums = _quorums(senses.scenario)
        wanted = np.full_like(quorums, self.crew) if self.crew else quorums
        roster = _Roster(
            wanted=wanted,
            needed=np.minimum(wanted, quorums),
            fixed=self.fixed,
            job=zeros(herders.count, senses.worlds, dtype=np.int64),
            waiting=zeros(senses.targets.count, senses.worlds, dtype=bool),
        )
        fellows, shown_fellows = selection(herders)
        targets, shown_targets = selection(senses.targets)
        scope = {"roster": roster, "herders": herders, "targets": senses.targets}
        shown = {"fellows": shown_fellows, "shown": shown_targets, "viewers": senses.viewers}
        return [
            *senses.look,
            *senses.herd.stages,
            bind(_form_crews, herd=senses.herd, goal=senses.goal, space=senses.space, **scope),
            bind(_show_own_work, **shown, **scope),
            *super()._velocities(replace(senses, herders=fellows, targets=targets), role, fellows),
        ]


def _quorums(scenario: Scenario) -> Array:
    """For each kind of target, the fewest herders that frighten it."""
    kinds = range(len(scenario.targets))
    laws = ([x.law.quorum for x in scenario.fears if x.target == kind] for kind in kinds)
    return np.array([min(quorums, default=1) for quorums in laws])


@over("worlds", by_world=True)
def _form_crews(
    roster: _Roster,
    herders: Group,
    targets: Group,
    herd: Herd,
    goal: GoalGroup,
    space: Space,
    w: int,
) -> None:
    for h in range(herders.count):
        roster.job[h, w] = _NONE
    for i in range(targets.count):
        is_outside = herd.from_goal[i, w] > goal.radius
        roster.waiting[i, w] = is_outside and roster.wanted[targets.kind[i, w]] > 1
    for crew in range(herders.count):
        i = _next_in_line(roster, targets, herd, w)
        if i == _NONE:
            return
        size, found = roster.wanted[targets.kind[i, w]], 0
        first, end = (crew * size, (crew + 1) * size) if roster.fixed else (0, herders.count)
        for _ in range(size):
            h = _nearest_free(roster, herders, first, end, targets.position[i, w], space, w)
            if h != _NONE:
                roster.job[h, w], found = i, found + 1
        roster.waiting[i, w] = found < roster.needed[targets.kind[i, w]]
        for h in range(herders.count):
            if roster.waiting[i, w] and roster.job[h, w] == i:  # they are too few to move it
                roster.job[h, w] = _NONE


def _next_in_line(roster: _Roster, targets: Group, herd: Herd, w: int) -> int:
    """Driving the target that is nearest to its goal keeps it so, and thus a crew at its work."""
    best, least = _NONE, math.inf
    for i in range(targets.count):
        if roster.waiting[i, w] and herd.from_goal[i, w] < least:
            best, least = i, herd.from_goal[i, w]
    return best


def _nearest_free(
    roster: _Roster, herders: Group, first: int, end: int, place: Vec, space: Space, w: int
) -> int:
    best, least = _NONE, math.inf
    for h in range(first, min(end, herders.count)):
        distance = norm(between(herders.position[h, w], place, space))
        if roster.job[h, w] == _NONE and distance < least:
            best, least = h, distance
    return best


@over("worlds", by_world=True)
def _show_own_work(
    roster: _Roster,
    herders: Group,
    targets: Group,
    fellows: Array,
    shown: Array,
    viewers: tuple[int, int],
    w: int,
) -> None:
    """A herder in a crew is alone with its target. Any other is with those that are in none."""
    own = roster.job[viewers[0], w]
    for h in range(herders.count):
        fellows[h, w] = roster.job[h, w] == _NONE if own == _NONE else h == viewers[0]
    for i in range(targets.count):
        shown[i, w] = roster.wanted[targets.kind[i, w]] == 1 if own == _NONE else i == own
