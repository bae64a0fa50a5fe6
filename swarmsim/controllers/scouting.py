"""Sorting into pens that only scouts can tell, by question and answer."""

import math
from dataclasses import replace

import numpy as np

from swarmsim.config.fields import Positive
from swarmsim.config.units import follows
from swarmsim.controllers.assign import Assign
from swarmsim.controllers.coasting import Coasting
from swarmsim.controllers.pictures import Picturing, selection
from swarmsim.engine import (
    Array,
    Record,
    Row,
    Space,
    Stage,
    Vec,
    Vectors,
    between,
    bind,
    capped,
    norm,
    over,
    unit,
)
from swarmsim.errors import ConfigError
from swarmsim.navigation.routes import Routes, route_by
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Claims, Messages
from swarmsim.state.own_kernels import memories

# A message is (x, y, tag). An answer's tag is the pen's number over that of the pens.
_SIZE = 3
_QUESTION = -1.0
# A herder that waits for an answer keeps so many berths from the target, so as not to push it.
_WAITING = 1.5


class _Talk(Record):
    """What one herder needs to ask, answer and listen."""

    is_scout: Array  # [kind of herder]
    is_sorted: Array  # [kind of target]: whether it has pens
    pens: int
    centre: Vec  # of the square that messages map to [−1, 1]
    half: float  # half of its side
    pen: Row  # [target, world]: what the herder has been told, or 0
    unanswered: Row  # [0, world]: the questions that it has asked since it last learned a pen
    asked: Vectors  # [0, world]: the place of the last question that it heard, from the `centre`
    patience: float  # the most of those, after which it guesses
    tolerance: float  # the controller's
    distance: float  # at which it waits
    alpha: float  # the controller's


class Scouting(Picturing, Assign):
    """`Assign`, for `Pens` that are `seen_by` scouts, which do not drive.

    Any other herder asks about the nearest target whose pen it does not know, by sending its place.
    A scout flies to the nearest asker's question, and sends the place and the pen of the target
    that it finds there. Whoever hears that and sees the target remembers its pen, and drives it.
    Messages need three entries, and stay within [−1, 1] over the area of the starts and the goals.

    Args:
        tolerance: An answer counts for a target that is within this distance of its place.
        patience: After asking in vain for this time, a herder takes targets to the nearest pen.
    """

    search: bool | None = True
    tolerance: Positive = follows(0.25, length=1)
    patience: Positive = follows(10, time=1)

    _speaks = True

    def _velocities(self, senses: Measurements, role: str, herders: Coasting) -> list[Stage]:
        talk = self._talk(senses, role)
        drivers, shown_drivers = selection(herders)
        targets, shown = selection(senses.targets)
        targets.pen = talk.pen
        picture = replace(senses, herders=drivers, targets=targets)
        seen = (senses.masked if senses.hides else senses).targets
        scope: dict[str, object] = {"talk": talk, "herders": herders, "targets": seen}
        scope |= {"messages": senses.messages, "space": senses.space, "viewers": senses.viewers}
        claims, routes = picture.claims(), senses.routes(self.clearance)
        return [
            *senses.look,
            *seen.stages,
            bind(_listen, **scope),
            bind(_show_known, drivers=shown_drivers, shown=shown, **scope),
            *super()._velocities(picture, role, drivers),
            *claims.stages,
            bind(_speak, claims=claims, routes=routes, **scope),
        ]

    def _talk(self, senses: Measurements, role: str) -> _Talk:
        scenario, pens = senses.scenario, senses.scenario.pens
        if not (pens and pens.seen_by and {*scenario.herders} - {*pens.seen_by}):
            raise ConfigError("scouting needs Pens that are `seen_by` only some of the herders")
        if not senses.messages or senses.messages.size < _SIZE:
            raise ConfigError(f"scouting needs a size of {_SIZE} or more", ("task", "messages"))
        self.fit(scenario.units)
        return _Talk(
            is_scout=np.array([name in pens.seen_by for name in scenario.herders]),
            is_sorted=np.array([name in pens.who for name in scenario.targets]),
            pens=pens.copies,
            centre=Vec(*np.mean(scenario.area, axis=0)),
            half=float(np.ptp(scenario.area, axis=0).max() / 2),
            **memories(senses.state, f"{role}/told", senses.targets.count, pen=int),
            **memories(senses.state, f"{role}/asked", 1, unanswered=int, asked=Vec),
            patience=self.patience / scenario.step_duration,
            tolerance=float(self.tolerance),
            distance=_WAITING * self.berth,
            alpha=float(self.alpha),
        )


def _place_in(talk: _Talk, messages: Messages, slot: int, h: int, w: int) -> Vec:
    said = Vec(messages.inbox[slot, 0, h, w], messages.inbox[slot, 1, h, w])
    return talk.centre + said * talk.half


def _send(talk: _Talk, messages: Messages, place: Vec, tag: float, h: int, w: int) -> None:
    messages.outbox[0, h, w], messages.outbox[1, h, w] = (place - talk.centre) / talk.half
    messages.outbox[2, h, w] = tag


def _is_unknown(talk: _Talk, targets: Group, i: int, w: int) -> bool:
    return talk.is_sorted[targets.kind[i, w]] and talk.pen[i, w] == 0


def _nearest(
    talk: _Talk, targets: Group, unknown: bool, place: Vec, space: Space, w: int
) -> tuple[int, float]:
    """Of the targets in sight, or only the `unknown` ones, the nearest to a place; -1 for none."""
    best, least = -1, math.inf
    for i in range(targets.count):
        distance = norm(between(place, targets.position[i, w], space))
        if distance < least and (not unknown or _is_unknown(talk, targets, i, w)):
            best, least = i, distance
    return best, least


@over("worlds", by_world=True)
def _listen(
    talk: _Talk, targets: Group, messages: Messages, space: Space, viewers: tuple[int, int], w: int
) -> None:
    h = viewers[0]
    for slot in range(messages.slots):
        pen = math.floor(messages.inbox[slot, 2, h, w] * talk.pens + 0.5)
        if 1 <= pen <= talk.pens:
            place = _place_in(talk, messages, slot, h, w)
            i, error = _nearest(talk, targets, False, place, space, w)
            if error < talk.tolerance and _is_unknown(talk, targets, i, w):
                talk.pen[i, w], talk.unanswered[0, w] = int(pen), 0


@over("worlds", by_world=True)
def _show_known(
    talk: _Talk, herders: Group, targets: Group, drivers: Array, shown: Array, w: int
) -> None:
    guesses = talk.unanswered[0, w] > talk.patience
    for h in range(herders.count):
        drivers[h, w] = not talk.is_scout[herders.kind[h, w]]
    for i in range(targets.count):
        shown[i, w] = guesses or not _is_unknown(talk, targets, i, w)


@over("worlds", by_world=True)
def _speak(
    talk: _Talk,
    herders: Group,
    targets: Group,
    claims: Claims,
    messages: Messages,
    routes: Routes,
    space: Space,
    viewers: tuple[int, int],
    w: int,
) -> None:
    """A scout answers the nearest asker. Any other herder asks, and waits there if it is idle."""
    h = viewers[0]
    here = herders.position[h, w]
    if talk.is_scout[herders.kind[h, w]]:
        for slot in range(messages.slots - 1, -1, -1):
            if messages.inbox[slot, 2, h, w] == _QUESTION:
                talk.asked[0, w] = _place_in(talk, messages, slot, h, w) - talk.centre
        place = talk.centre + talk.asked[0, w]
        _go(talk, herders, routes, between(here, place, space), h, w)
        i, _ = _nearest(talk, targets, False, place, space, w)
        if i >= 0:
            _send(talk, messages, targets.position[i, w], targets.pen[i, w] / talk.pens, h, w)
        return
    i, distance = _nearest(talk, targets, True, here, space, w)
    if i >= 0:
        talk.unanswered[0, w] += 1
        _send(talk, messages, targets.position[i, w], _QUESTION, h, w)
        if claims.target[h, w] < 0:
            toward = unit(between(here, targets.position[i, w], space))
            _go(talk, herders, routes, toward * (distance - talk.distance), h, w)


def _go(talk: _Talk, herders: Group, routes: Routes, move: Vec, h: int, w: int) -> None:
    length, toward = route_by(routes, herders.position[h, w], move, w)
    herders.control[h, w] = capped(unit(toward) * (length * talk.alpha), herders.limit[h, w])
