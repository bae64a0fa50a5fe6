"""The observation that lists every agent."""

import math

import numpy as np

from swarmsim.config.fields import Positive
from swarmsim.engine import Array, Fields, Space, Stage, Vectors, between, bind, norm, over, zeros
from swarmsim.sensing.senses import Senses
from swarmsim.tasks.observations.base import Observation, Observer


class Positions(Observation):
    """The positions of herders and then targets, relative to the goal and divided by `scale`.

    Then come the velocities of second-order agents, the velocity of a moving goal, and each
    obstacle's position and direction. With a sensing radius a flag for each target follows; the
    entries of a target whose flag is 0 are blank. Each herder comes first in its own observation.
    """

    takes_kernels = False

    scale: Positive = 25

    def kernels(self, senses: Senses, per_herder: bool) -> Observer:
        herders, targets, goal = senses.herders, senses.targets, senses.goal
        # Each block: what it lists, and whether those are positions.
        blocks = [(herders.position, True), (targets.position, True)]
        blocks += [
            (each.velocity, False) for each in (herders, targets) if hasattr(each, "velocity")
        ]
        blocks += [(goal.velocity, False)] if goal.moves else []
        blocks += (
            [(senses.obstacles.centre, True), (senses.obstacles.axis, False)]
            if senses.obstacles
            else []
        )
        flags = 2 * sum(vectors.array.shape[1] for vectors, _ in blocks)
        size = flags + (targets.count if senses.reach < math.inf else 0)
        out = zeros(herders.count if per_herder else 1, size, senses.worlds, dtype=np.float32)

        stages: list[Stage] = list(senses.look)
        scope = {
            "out": out,
            "rows": len(out),
            "space": senses.space,
            "flags": flags,
            "scale": 1 / self.scale,
        }
        if size > flags:
            team = None if per_herder else senses.gaps
            stages += [
                *(team.stages if team else ()),
                bind(_flag, team=team, herders=herders, targets=targets, **scope),
            ]
        first = 0
        for vectors, are_positions in blocks:
            count = vectors.array.shape[1]
            rolled = per_herder and vectors.array is herders.coordinates
            block = Fields(vectors=vectors, first=first, length=count, shift=int(rolled))
            stages.append(
                bind(
                    _list,
                    block=block,
                    places=count,
                    origin=goal.position if are_positions else None,
                    **scope,
                )
            )
            if size > flags and vectors.array is targets.coordinates:
                stages.append(bind(_blank, first=first, targets=targets, **scope))
            first += 2 * count
        return Observer.of(out, stages)


@over("rows", "places", parallel=True)
def _list(
    block: Fields,
    origin: Vectors | None,
    scale: float,
    space: Space,
    out: Array,
    row: int,
    place: int,
    w: int,
) -> None:
    i = place + row * block.shift
    value = block.vectors[i - block.length if i >= block.length else i, w]
    if origin is not None:
        value = between(origin[w], value, space) * scale
    out[row, block.first + 2 * place, w], out[row, block.first + 2 * place + 1, w] = value


@over("rows", "targets", parallel=True)
def _flag(
    herders: Fields,
    targets: Fields,
    team: Fields | None,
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
    else:
        distance = team.distance[i, w]
    out[row, flags + i, w] = distance <= herders.reach


@over("rows", "targets", parallel=True)
def _blank(first: int, flags: int, out: Array, row: int, i: int, w: int) -> None:
    if not out[row, flags + i, w]:
        out[row, first + 2 * i, w] = out[row, first + 2 * i + 1, w] = 0
