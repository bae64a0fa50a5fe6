"""The observation that lists every agent."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from swarmsim.config.fields import Positive
from swarmsim.config.units import follows
from swarmsim.engine import (
    ZERO,
    Array,
    Record,
    Space,
    Stage,
    Vectors,
    between,
    bind,
    direction,
    norm,
    over,
    zeros,
)
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Gaps, Sight
from swarmsim.sensing.sensors import in_reach
from swarmsim.sensing.sight import is_seen
from swarmsim.tasks.observations.base import Observation, Observer


class _Block(NamedTuple):
    vectors: Vectors
    of: Group | None = None  # the group that it describes
    unit: float = 1.0  # what they are divided by
    are_positions: bool = False


class _Placed(Record):
    """A block, as the kernel that lists it takes it."""

    vectors: Vectors
    length: int  # how many there are
    first: int  # the entry at which they begin
    shift: int  # 1 if each herder's row begins with that herder, or else 0
    scale: float  # what they are multiplied by


class Positions(Observation):
    """The positions of herders and then targets, relative to the goal and divided by `scale`.

    Then come those of these that the task has: velocities and that of a moving goal, divided by
    `speed`; each obstacle's position and direction; headings; and each target's way to go.
    Where targets may be unseen or absent a flag for each follows, and the entries of one whose flag
    is 0 are blank. Each herder comes first in its own observation, which ends in its kind.

    Args:
        scale: The length that positions are divided by.
        speed: The speed that velocities are divided by.
    """

    takes_kernels = False

    scale: Positive = follows(25, length=1)
    speed: Positive = follows(1, length=1, time=-1)

    def kernels(
        self, senses: Measurements, per_herder: bool, role: str, **more: object
    ) -> Observer:
        herders, targets, stages = senses.herders, senses.targets, senses.looking
        fitted = self.in_units(senses.scenario.units)
        blocks = list(_blocks(senses, fitted.scale, fitted.speed, stages))
        flags = 2 * sum(block.vectors.array.shape[1] for block in blocks)
        kinds = flags + targets.count * senses.incomplete
        size = kinds + (herders.kinds if per_herder and herders.kinds > 1 else 0)
        out = zeros(herders.count if per_herder else 1, size, senses.worlds, dtype=np.float32)
        scope = {"out": out, "rows": len(out), "space": senses.space, "flags": flags}
        if senses.incomplete:
            team = None if per_herder else senses.gaps
            seeing = {"team": team, "sight": senses.sight, "herders": herders, "targets": targets}
            stages += [*(team.stages if team else ()), bind(_flag, **seeing, **scope)]
        first = 0
        for vectors, group, unit, are_positions in blocks:
            count = vectors.array.shape[1]
            origin = (
                senses.goal.position if are_positions and not senses.scenario.hidden_goals else None
            )
            shift = int(per_herder and group is herders)
            block = _Placed(vectors=vectors, first=first, length=count, shift=shift, scale=1 / unit)
            stages.append(bind(_list, block=block, places=count, origin=origin, **scope))
            if senses.incomplete and group is targets:
                stages.append(bind(_blank, first=first, targets=targets, **scope))
            first += 2 * count
        for h in range(herders.count if size > kinds else 0):
            out[h, kinds + herders.kind[h, 0]] = 1
        if herders.varies or (senses.obstacles and not senses.scenario.mapped):
            stages.append(bind(_blank_absent, entries=size, **scope))
        return Observer.of(senses, out, stages)


def _blocks(
    senses: Measurements, scale: float, speed: float, stages: list[Stage]
) -> Iterator[_Block]:
    """What they need measured is added to the `stages`."""
    groups = senses.herders, senses.targets
    yield from (_Block(each.position, each, scale, True) for each in groups)
    yield from (_Block(each.velocity, each, speed) for each in groups if hasattr(each, "velocity"))
    if senses.scenario.movable and (senses.goal.count > 1 or senses.scenario.hidden_goals):
        yield _Block(senses.goal.position, unit=scale, are_positions=True)
    if senses.goal.moves:
        yield _Block(senses.goal.velocity, unit=speed)
    if senses.obstacles:
        stages += senses.seeing_obstacles
        yield _Block(senses.obstacles.centre, unit=scale, are_positions=True)
        yield _Block(senses.obstacles.axis)
    if hasattr(senses.herders, "heading"):
        facing = Vectors(zeros(2, senses.herders.count, senses.worlds))
        stages.append(bind(_face, herders=senses.herders, facing=facing))
        yield _Block(facing, senses.herders)
    if senses.scenario.needs_routes:
        stages += senses.located.stages
        yield _Block(senses.located.homeward, senses.targets)


@over("herders", parallel=True)
def _face(herders: Group, facing: Vectors, h: int, w: int) -> None:
    facing[h, w] = ZERO if math.isnan(herders.heading[h, w]) else direction(herders.heading[h, w])


@over("rows", "entries", parallel=True)
def _blank_absent(out: Array, row: int, entry: int, w: int) -> None:
    out[row, entry, w] = 0 if math.isnan(out[row, entry, w]) else out[row, entry, w]


@over("rows", "places", parallel=True, registers=8)
def _list(
    block: _Placed,
    origin: Vectors | None,
    space: Space,
    out: Array,
    row: int,
    place: int,
    w: int,
) -> None:
    i = place + row * block.shift
    value = block.vectors[i - block.length if i >= block.length else i, w]
    if origin is not None:
        value = between(origin[w], value, space)
    value *= block.scale
    out[row, block.first + 2 * place, w], out[row, block.first + 2 * place + 1, w] = value


@over("rows", "targets", parallel=True)
def _flag(
    herders: Group,
    targets: Group,
    team: Gaps | None,
    sight: Sight | None,
    space: Space,
    flags: int,
    out: Array,
    row: int,
    i: int,
    w: int,
) -> None:
    """A team's single row has the targets that any of its herders sees."""
    if team is None:
        distance = norm(between(herders.position[row, w], targets.position[i, w], space))
        distance = distance if is_seen(sight, row, i, w) else math.inf
    else:
        distance = team.distance[i, w]
    out[row, flags + i, w] = in_reach(distance, herders.reach)


@over("rows", "targets", parallel=True)
def _blank(first: int, flags: int, out: Array, row: int, i: int, w: int) -> None:
    if not out[row, flags + i, w]:
        out[row, first + 2 * i, w] = out[row, first + 2 * i + 1, w] = 0
