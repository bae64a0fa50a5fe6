"""`Assign`, with its stations revised by learned weights."""

import math
from typing import Self

import numpy as np

from swarmsim.config.fields import Number
from swarmsim.controllers.assign import Assign, Stations
from swarmsim.controllers.cues import EVEN, ODD, describing
from swarmsim.engine import Array, Stage, Vec, bind, over, rotated, unit, zeros
from swarmsim.errors import ConfigError
from swarmsim.sensing.measurements import Measurements

# What the rows of the weights revise. Each odd cue has a gain, by which it turns the push.
OUTPUTS = "urgency", "standoff", "berth", "caution", "lead", *ODD
SHAPE = len(OUTPUTS), len(EVEN)
_URGENCY, _STANDOFF, _BERTH, _CAUTION, _LEAD, _FIRST_GAIN = range(6)
_EVEN, _ODD = len(EVEN), len(ODD)


@over("rows", "targets", parallel=True)
def _weigh(weights: Array, cues: Array, outputs: Array, row: int, i: int, w: int) -> None:
    total = 0.0
    for cue in range(_EVEN):
        total += weights[row, cue, w] * cues[cue, i, w]
    outputs[row, i, w] = total


def _factor(x: float) -> float:
    """Like exp(x) near zero, but it grows only linearly, and vectorises."""
    return x + math.sqrt(1 + x * x)


@over("targets", parallel=True)
def _revise(stations: Stations, cues: Array, outputs: Array, length: float, i: int, w: int) -> None:
    if not stations.known[i, w]:
        return
    stations.urgency[i, w] += 1.6 * length * outputs[_URGENCY, i, w]
    stations.standoff[i, w] *= _factor(outputs[_STANDOFF, i, w] / 2)
    stations.berth[i, w] *= _factor(outputs[_BERTH, i, w] / 2)
    stations.caution[i, w] = _factor(2 * outputs[_CAUTION, i, w])
    stations.drift[i, w] *= 1 + outputs[_LEAD, i, w] / 2
    left = 0.0
    for n in range(_ODD):
        left += outputs[_FIRST_GAIN + n, i, w] * cues[_EVEN + n, i, w]
    stations.push[i, w] = rotated(unit(Vec(1.0, left)), stations.push[i, w])


class Evolved(Assign):
    """`Assign` with a learned, linear correction for each target, which `swarmsim evolve` trains.

    From cues about a target's place, its neighbours and the whole herd, the weights change its
    urgency, the direction of its push, and how herders stand behind it and go round it.

    Args:
        weights: Ten rows of sixteen. With none, or with zeros, it is exactly `Assign`.
    """

    wiring = ("_candidates",)

    weights: list[list[Number]] | None = None
    _candidates: Array | None = None

    def check(self) -> None:
        rows, columns = SHAPE
        if self.weights is not None and list(map(len, self.weights)) != [columns] * rows:
            raise ConfigError(f"must be {rows} rows of {columns} numbers", ("weights",))

    def varied(self, candidates: Array) -> Self:
        """A copy for one batch, whose worlds read their own weights on every step.

        Args:
            candidates: Those weights, as `[row, cue, world]`.
        """
        varied = self.replace()
        varied._candidates = candidates
        return varied

    def _in_each_world(self, worlds: int) -> Array:
        if self._candidates is not None:
            return self._candidates
        weights = zeros(*SHAPE, worlds)
        weights[...] = np.array(self.weights or 0.0)[..., None]
        return weights

    def _revising(self, senses: Measurements, stations: Stations) -> list[Stage]:
        cues, stages = describing(senses, stations)
        scope: dict[str, object] = {
            "weights": self._in_each_world(senses.worlds),
            "outputs": zeros(len(OUTPUTS), senses.targets.count, senses.worlds),
            "cues": cues,
            "stations": stations,
            "length": senses.scenario.length,
            "rows": len(OUTPUTS),
            "targets": senses.targets,
        }
        return [*stages, bind(_weigh, **scope), bind(_revise, **scope)]
