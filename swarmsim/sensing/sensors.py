"""The targets as herders sense them: blurred, or out of sight."""

import math

from swarmsim.engine import Fields, Noise, Stage, bind, normal, over, zeros
from swarmsim.engine.fields import changed
from swarmsim.engine.primitives.arrays import copy
from swarmsim.populations.agents import group_of


def _copy_of(targets: Fields) -> tuple[Fields, Stage]:
    coordinates = zeros(*targets.coordinates.shape)
    return changed(targets, **vars(group_of(coordinates))), copy(targets.coordinates, coordinates)


def blurred(targets: Fields, sigma: float, noise: Noise) -> Fields:
    sensed, copying = _copy_of(targets)
    sensed.stages = [copying, bind(_blur, targets=sensed, sigma=sigma, noise=noise)]
    return sensed


@over("targets", parallel=True)
def _blur(targets: Fields, sigma: float, noise: Noise, i: int, w: int) -> None:
    targets.position[i, w] += normal(noise, i, w) * sigma


def hidden_beyond(targets: Fields, gaps: Fields, reach: float) -> Fields:
    sensed, copying = _copy_of(targets)
    rows = len(sensed.coordinates)
    sensed.stages = [
        *gaps.stages,
        copying,
        bind(_hide, targets=sensed, gaps=gaps, reach=reach, rows=rows),
    ]
    return sensed


@over("rows", "targets", parallel=True)
def _hide(targets: Fields, gaps: Fields, reach: float, row: int, i: int, w: int) -> None:
    if not gaps.distance[i, w] <= reach:
        targets.coordinates[row, i, w] = math.nan
