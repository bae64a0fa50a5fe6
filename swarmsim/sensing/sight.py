"""Whom each herder can see: in its field of view, past what is opaque, and not missed."""

import math
from dataclasses import replace

import numpy as np

from swarmsim.engine import (
    Array,
    Call,
    Record,
    Row,
    Space,
    Stage,
    Vec,
    Vectors,
    between,
    bind,
    direction,
    dot,
    norm,
    over,
    uniform,
    zeros,
)
from swarmsim.engine.primitives.nearest import Nearest
from swarmsim.geometry.lines import bare_line, cuts
from swarmsim.geometry.terrain import Occluders, Terrain, hides
from swarmsim.populations.groups import Group
from swarmsim.populations.stores import PerAgent
from swarmsim.sensing.records import Sensor, Sight
from swarmsim.state import State
from swarmsim.support.limits import check_memory

# Measured: up to so many segments, trying them all in SIMD lanes is quicker than the tree.
_MOST_TRIED = 100
_MOST_AGENTS = 2**32


class _Segments(Record):
    """Each world's opaque segments, padded with NaN. The fields are `[segment, world]`."""

    count: int
    a: Vectors  # one end
    b: Vectors  # the other
    radius: Row  # half its thickness


def sight_of(state: State, herders: Group, others: Group, sensor: Sensor | None = None) -> Sight:
    """Whether a herder `sees[herder, other, world]` each of another group, or of its own."""
    shape = herders.count, others.count, state.worlds
    check_memory("the lines of sight", math.prod(shape))
    sees, field = zeros(*shape, dtype=bool), herders.field_of_view
    scope = {"herders": herders, "others": others, "sees": sees, "space": state.terrain.space}
    stages: list[Stage] = [*herders.stages, *others.stages, bind(_within_range, **scope)]
    if field:
        stages.append(bind(_within_view, edge=edge_of(field), **scope))
    if state.screen:
        call = bind(_occlude, screen=state.screen, **scope)
        stages.append(replace(call, on_cpu=_segment_by_segment(state.screen.terrain, scope)))
    if sensor and sensor.dropout:
        stages.append(bind(_drop, sensor=sensor, numbers=numbers_of(others, herders), **scope))
    if sensor and sensor.nearest:
        k = min(sensor.most_nearest, others.count)
        found = Nearest(herders.position, others.position, k, state.terrain.space, seen=sees)
        alike = others.coordinates is herders.coordinates
        keeping = bind(_keep_nearest, who=found.who, k=sensor.nearest, alike=alike, **scope)
        stages += [*found.calls, keeping]
    return Sight(sees=sees, stages=stages)


def numbers_of(others: Group, herders: Group) -> Array:
    """Each agent's own number, by which its noise is drawn: the herders, the targets, the rest."""
    places = np.arange(others.count)
    if others.coordinates is herders.coordinates:
        return places
    target = getattr(others, "target", places)  # which of the targets a body is
    return np.where(target >= 0, herders.count + target, _MOST_AGENTS - 1 - places)


def pair_number(h: int, number: int) -> int:
    """Which of a step's random numbers belongs to one herder's sighting of one agent."""
    return h * _MOST_AGENTS + number


def is_missed(sensor: Sensor, dropout: PerAgent | None, h: int, number: int, w: int) -> bool:
    """A herder never loses itself."""
    if dropout is None:
        return False
    return (uniform(sensor.missing, pair_number(h, number), w) < dropout[0, w]) & (number != h)


def edge_of(field_of_view: float) -> float:
    """The cosine of the angle between a herder's heading and the edge of its view."""
    return math.cos(math.radians(field_of_view / 2))


def is_in_view(offset: Vec, heading: float, edge: float) -> bool:
    """A herder with no heading has NaN for it, and sees all round."""
    return not dot(offset, direction(heading)) < edge * norm(offset)


def is_seen(sight: Sight | None, h: int, i: int, w: int) -> bool:
    """With no `sight`, only the sensing radius can hide a target."""
    if sight is None:
        return True
    return sight.sees[h, i, w]


@over("herders", "others", parallel=True)
def _within_range(
    herders: Group, others: Group, space: Space, sees: Array, h: int, i: int, w: int
) -> None:
    offset = between(herders.position[h, w], others.position[i, w], space)
    sees[h, i, w] = dot(offset, offset) <= herders.reach * herders.reach


@over("herders", "others", parallel=True)
def _within_view(
    herders: Group, others: Group, space: Space, edge: float, sees: Array, h: int, i: int, w: int
) -> None:
    offset = between(herders.position[h, w], others.position[i, w], space)
    sees[h, i, w] &= is_in_view(offset, herders.heading[h, w], edge)


@over("herders", "others", parallel=True)
def _drop(sensor: Sensor, numbers: Array, sees: Array, h: int, i: int, w: int) -> None:
    sees[h, i, w] &= not is_missed(sensor, sensor.dropout, h, numbers[i], w)


@over("herders", parallel=True, by_world=True)
def _keep_nearest(
    others: Group, who: Array, k: PerAgent, alike: bool, sees: Array, h: int, w: int
) -> None:
    """`who` ranks those that are in sight, less the herder itself."""
    for i in range(others.count):
        sees[h, i, w] &= alike and i == h
    for rank in range(min(int(k[0, w] + 0.5), len(who))):
        if who[rank, h, w] >= 0:
            sees[h, who[rank, h, w], w] = True


@over("herders", "others", parallel=True, by_world=True)
def _occlude(
    herders: Group,
    others: Group,
    space: Space,
    screen: Occluders,
    sees: Array,
    h: int,
    i: int,
    w: int,
) -> None:
    eye = herders.position[h, w]
    if sees[h, i, w] and hides(screen, eye, between(eye, others.position[i, w], space), w):
        sees[h, i, w] = False


def _segment_by_segment(screen: Terrain, scope: dict[str, object]) -> tuple[Call, ...]:
    """The same as `_occlude`, on each world's own copy of its layout's opaque segments."""
    if screen.obstacles or not screen.fences or not isinstance(screen.layout, np.ndarray):
        return ()
    fences, worlds = screen.fences, len(screen.layout)
    leaves = np.flatnonzero(fences.opaque & (fences.after == np.arange(len(fences.after)) + 1))
    first = np.searchsorted(leaves, fences.root)
    if (count := int(np.diff(first).max())) > _MOST_TRIED:
        return ()
    own, held = zeros(5, count, worlds), np.full(worlds, -1)
    segments = _Segments(a=Vectors(own), b=Vectors(own, 2), radius=Row(own, 4), count=count)
    loading = bind(
        _load,
        ends=fences.ends,
        leaves=leaves,
        first=first,
        layout=screen.layout,
        held=held,
        own=own,
    )
    return loading, bind(_occlude_by, segments=segments, **scope)


@over("worlds", by_world=True)
def _load(
    ends: Array, leaves: Array, first: Array, layout: Array, held: Array, own: Array, w: int
) -> None:
    """A layout's `leaves` run from its `first` to the next one's."""
    if held[w] != layout[w]:
        held[w] = layout[w]
        for k in range(own.shape[1]):
            n = first[layout[w]] + k
            for entry in range(5):
                own[entry, k, w] = ends[leaves[n], entry] if n < first[layout[w] + 1] else math.nan


@over("segments", "herders", "others", parallel=True, registers=2)
def _occlude_by(
    segments: _Segments, herders: Group, others: Group, sees: Array, k: int, h: int, i: int, w: int
) -> None:
    line = bare_line(herders.position[h, w], others.position[i, w] - herders.position[h, w])
    sees[h, i, w] &= not cuts(line, segments.a[k, w], segments.b[k, w], segments.radius[k, w])
