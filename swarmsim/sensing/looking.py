"""The kernels by which one herder's sensors fill its percept. All masking happens here.

Each runs over the herders, but writes to arrays that they all use in turn. So it is only ever run
for one of them.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from swarmsim.config.component import DECLARED
from swarmsim.engine import (
    ZERO,
    Array,
    Call,
    Constant,
    Noise,
    Record,
    Row,
    Space,
    Vec,
    Vectors,
    between,
    bind,
    direction,
    normal,
    over,
    rotated,
    squared,
    unit,
    zeros,
)
from swarmsim.engine.fields import PerItem, changed
from swarmsim.engine.primitives.arrays import copy
from swarmsim.populations.groups import Group, group_of
from swarmsim.populations.stores import PerAgent
from swarmsim.sensing.records import Messages, Sensor, Sight
from swarmsim.sensing.sensors import pose_error
from swarmsim.sensing.sight import is_seen, numbers_of, pair_number

# What is the same in every episode, and so tells a herder nothing of this one.
_KNOWN = "kind", "body_radius"
# What a herder knows of itself alone.
_PRIVATE = ("battery_level",)
# Agents whose distance is unknown are put this fraction farther for each slot, to keep their order.
_APART = 1e-9


class Slots(Record):
    """Which agent of a group stands in each slot of a percept, and whether it is sensed."""

    count: int
    eyes: Vectors  # the herders' true positions
    places: Vectors  # the agents'
    space: Space
    range: float  # the square of the sensing radius
    sight: Sight | None
    # [slot, herder, world]: an agent that is sensed, or -1. If None, slot i holds agent i.
    listed: Array | None
    allowed: Array | None  # [herder, agent]: whether it can ever sense it; always, if None
    numbers: Array  # [agent]: see `numbers_of`


def slots_of(
    herders: Group, others: Group, space: Space, sight: Sight | None, listed: Array | None
) -> Slots:
    return Slots(
        count=others.count if listed is None else len(listed),
        eyes=herders.position,
        places=others.position,
        space=space,
        range=herders.reach**2,
        sight=sight,
        listed=listed,
        allowed=None,
        numbers=numbers_of(others, herders),
    )


def sensed(
    group: Group, slots: Slots, sensor: Sensor, bearing_length: float, tells_pens: Array
) -> tuple[Group, Group, dict[int, list[Call]]]:
    """A group as a herder senses it; the same less the errors in that herder's pose; and by the id
    of each of their arrays, the calls that fill that.

    What is not sensed has NaN for its coordinates, and zero for its other fields. No agent has a
    `force`, which would tell of those that are not sensed. `tells_pens[herder]` is whether it can
    see a `pen`.
    """
    rows, _, worlds = group.coordinates.shape
    own = group_of(zeros(rows, slots.count, worlds), group.scalars)
    scope = {"slots": slots, "herders": slots.eyes.array.shape[1]}
    pairs: list[tuple[Any, Any, Any]] = [(group.position, own.position, Vec(math.nan, math.nan))]
    pairs += [
        (Row(group.coordinates, n), Row(own.coordinates, n), math.nan) for n in range(2, rows)
    ]
    placing = [bind(_gather, field=x, out=out, blank=blank, **scope) for x, out, blank in pairs]
    if sensor.noise:
        placing.append(bind(_blur, own=own, sigma=sensor.noise, noise=sensor.blurring, **scope))
    if sensor.bearings_only:
        placing.append(bind(_keep_bearing, own=own, length=bearing_length, **scope))
    actual = own.coordinates
    if sensor.pose_noise or sensor.heading_noise:
        actual = zeros(*actual.shape)
        placing.append(copy(own.coordinates, actual))
        turned = {name: getattr(own, name, None) for name in ("heading", "velocity")}
        errors = {"sensor": sensor, "noise": sensor.misplacing}
        placing.append(bind(_misplace, own=own, **turned, **errors, **scope))
    filling = {id(own.coordinates): placing, id(actual): placing}
    marks = changed(slots, allowed=tells_pens[:, None].repeat(group.count, axis=1))

    def masked(fields: Mapping[str, Any], private: bool = False) -> dict[str, Any]:
        copies = {}
        for name, field in fields.items():
            if _is_per_agent(field, group) and not (name in _KNOWN and slots.listed is None):
                kind, blank = (Vectors, ZERO) if isinstance(field, Vectors) else (Row, 0)
                array = zeros(1 + (kind is Vectors), slots.count, worlds, dtype=field.array.dtype)
                blank = blank or array.dtype.type(0)
                copies[name] = out = kind(array)
                kernel = _gather_own if private or name in _PRIVATE else _gather
                given = scope | ({"slots": marks} if field is getattr(group, "pen", None) else {})
                filling[id(array)] = [bind(kernel, field=field, out=out, blank=blank, **given)]
        return copies

    others = {k: v for k, v in vars(group).items() if k not in {*vars(own), "control", "force"}}
    fields = others | masked(others)
    fields[DECLARED] = masked(others.get(DECLARED, {}), private=sensor.bearings_only)
    fields |= {"present": Constant(slots.count), "stages": []}
    inputs = zeros(len(getattr(group, "inputs", ())), slots.count, worlds)
    fields |= {"inputs": inputs} | ({"control": Vectors(inputs)} if len(inputs) > 1 else {})
    believed = type(group)(**vars(own) | fields)
    return believed, changed(believed, **vars(group_of(actual, group.scalars))), filling


def _is_per_agent(field: object, group: Group) -> bool:
    """As opposed to what a population remembers of the whole herd."""
    if isinstance(field, Row | Vectors):
        return field.array.shape[1] == group.count
    return isinstance(field, PerItem)


def _agent_in(slots: Slots, listed: Array | None, slot: int, h: int, w: int) -> tuple[int, bool]:
    """Its number in its group, and whether the herder senses it."""
    if listed is None:
        offset = between(slots.eyes[h, w], slots.places[slot, w], slots.space)
        seen = (squared(offset) <= slots.range) & is_seen(slots.sight, h, slot, w)
        return slot, seen & _is_allowed(slots.allowed, h, slot)
    i = max(listed[slot, h, w], 0)
    return i, (listed[slot, h, w] >= 0) & _is_allowed(slots.allowed, h, i)


def _is_allowed(allowed: Array | None, h: int, i: int) -> bool:
    if allowed is None:
        return True
    return allowed[h, i]


@over("herders", "slots", parallel=True)
def _gather(
    slots: Slots, field: Row | Vectors, out: Any, blank: float | Vec, h: int, slot: int, w: int
) -> None:
    i, seen = _agent_in(slots, slots.listed, slot, h, w)
    value = field[i, w]
    out[slot, w] = value if seen else blank


@over("herders", "slots", parallel=True)
def _gather_own(
    slots: Slots, field: Row | Vectors, out: Any, blank: float | Vec, h: int, slot: int, w: int
) -> None:
    i, seen = _agent_in(slots, slots.listed, slot, h, w)
    value = field[i, w]
    out[slot, w] = value if seen & (slots.numbers[i] == h) else blank


@over("herders", "slots", parallel=True)
def _blur(
    slots: Slots, own: Group, sigma: PerAgent, noise: Noise, h: int, slot: int, w: int
) -> None:
    number = slots.numbers[_agent_in(slots, slots.listed, slot, h, w)[0]]
    error = normal(noise, pair_number(h, number), w) * sigma[0, w]
    own.position[slot, w] += error if number != h else ZERO


@over("herders", "slots", parallel=True)
def _keep_bearing(slots: Slots, own: Group, length: float, h: int, slot: int, w: int) -> None:
    """Every other agent seems to be at one distance, and at rest."""
    i, seen = _agent_in(slots, slots.listed, slot, h, w)
    if seen and slots.numbers[i] != h:
        eye = slots.eyes[h, w]
        bearing = unit(between(eye, own.position[slot, w], slots.space))
        own.position[slot, w] = eye + bearing * (length * (1 + _APART * i))
        for row in range(2, len(own.coordinates)):
            own.coordinates[row, slot, w] = 0.0


@over("herders", "slots", parallel=True)
def _misplace(
    slots: Slots,
    own: Group,
    heading: Row | None,
    velocity: Vectors | None,
    sensor: Sensor,
    noise: Noise,
    h: int,
    slot: int,
    w: int,
) -> None:
    """Sightings are taken from the herder's own body, so its errors move and turn them all."""
    shift, turn = pose_error(sensor, noise, h, w)
    eye, rotation = slots.eyes[h, w], direction(turn)
    offset = between(eye, own.position[slot, w], slots.space)
    own.position[slot, w] = eye + shift + rotated(offset, rotation)
    if heading is not None:
        heading[slot, w] += turn
    if velocity is not None:
        velocity[slot, w] = rotated(velocity[slot, w], rotation)


def own_column(team: Array, own: Array, blank: float, in_place: bool) -> tuple[Call, Call]:
    """For an array `[row, herder, world]` of the team's, and its like in a percept: a call that
    shows a herder its own column alone, and one that hands that column back."""
    scope = {"team": team, "own": own, "rows": len(team), "herders": team.shape[1]}
    scope |= {
        "stride": int(in_place),
        "slots": own.shape[1],
        "blank": np.array(blank, own.dtype)[()],
    }
    return bind(_show_column, **scope), bind(_keep_column, **scope)


@over("herders", "rows", "slots", parallel=True)
def _show_column(
    team: Array, own: Array, stride: int, blank: float, h: int, row: int, slot: int, w: int
) -> None:
    own[row, slot, w] = team[row, h, w] if slot == h * stride else blank


@over("herders", "rows", parallel=True)
def _keep_column(team: Array, own: Array, stride: int, h: int, row: int, w: int) -> None:
    team[row, h, w] = own[row, h * stride, w]


def own_inbox(team: Messages, own: Messages, in_place: bool) -> Call:
    sizes = {"herders": team.sender.shape[1], "places": team.slots, "slots": own.sender.shape[1]}
    return bind(_show_inbox, team=team, own=own, stride=int(in_place), **sizes)


@over("herders", "places", "slots", parallel=True)
def _show_inbox(
    team: Messages, own: Messages, stride: int, h: int, place: int, slot: int, w: int
) -> None:
    is_own = slot == h * stride
    own.sender[place, slot, w] = team.sender[place, h, w] if is_own else -1
    for entry in range(team.size):
        own.inbox[place, entry, slot, w] = team.inbox[place, entry, h, w] if is_own else 0.0
