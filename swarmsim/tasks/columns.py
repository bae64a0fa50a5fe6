"""Adding up an episode's metrics step by step, for its row of results and for its limits."""

import math
from typing import Any, NamedTuple, get_args

import numpy as np

from swarmsim.engine import Array, Constant, Row, Space, Stage, Vectors, between, bind, norm, over
from swarmsim.engine.fields import PerItem
from swarmsim.populations.groups import Group
from swarmsim.simulators import Simulator
from swarmsim.tasks.metrics import Reduction

_REDUCTIONS = get_args(Reduction)
_FINAL, _MAX, _MIN, _ANY = map(_REDUCTIONS.index, ("final", "max", "min", "any"))


class Column(NamedTuple):
    """A `reduce` over an episode's steps, in each world."""

    reduce: Reduction
    total: Array
    steps: Array  # those on which it was not NaN

    def result(self, world: int) -> float | bool | None:
        total, steps = self.total.item(world), self.steps.item(world)
        if self.reduce == "any":
            return bool(total)
        if not (steps and math.isfinite(total)):
            return None
        return total / steps if self.reduce == "mean" else total

    def adding(self, values: Array, row: int, running: Array | Constant) -> Stage:
        """Takes in a row of this step's `values`, in the worlds that are `running`."""
        own = {"total": self.total, "steps": self.steps, "how": _REDUCTIONS.index(self.reduce)}
        field = Row(values) if values.ndim == 3 else values
        return bind(_reduce, values=field, row=row, running=running, **own)


def _joined(how: int, total: float, value: float) -> float:
    if how == _FINAL:
        return value
    if how == _MAX:
        return max(total, value)
    if how == _MIN:
        return min(total, value)
    return abs(total) + abs(value) if how == _ANY else total + value


@over("worlds")
def _reduce(
    values: Array, row: int, how: int, total: Array, steps: Array, running: Array, w: int
) -> None:
    value = values[row, w] * 1.0
    if running[w] and not math.isnan(value):
        total[w] = _joined(how, total[w], value) if steps[w] else value
        steps[w] += 1


def tracking_motion(
    simulator: Simulator, previous: Vectors, path: Any, effort: Any, running: Array | Constant
) -> list[Stage]:
    """Stages that follow each substep, and add to the herders' `path[w]` and `effort[w]`."""
    truth, team = simulator.senses(), simulator.herder_team
    # How many of each herder's inputs count as effort. A turn rate cannot be added to a speed.
    inputs = [1 if each.agents.direct[0] else team.input_dim for each in team.populations]
    motion = bind(
        _add_motion,
        herders=truth.herders,
        previous=previous,
        space=truth.space,
        dt=simulator.integrator.dt,
        counted=PerItem(np.repeat(inputs, [each.count for each in team.populations])),
        path=path,
        effort=effort,
        running=running,
    )
    return [*truth.herders.stages, motion]


@over("herders")
def _add_motion(
    herders: Group,
    previous: Vectors,
    space: Space,
    dt: float,
    counted: PerItem,
    path: Array,
    effort: Array,
    running: Array,
    h: int,
    w: int,
) -> None:
    moved, power = norm(between(previous[h, w], herders.position[h, w], space)), 0.0
    for axis in range(len(herders.inputs)):
        power += herders.inputs[axis, h, w] ** 2 if axis < counted[h, w] else 0.0
    counts = running[w] & (moved >= 0)  # not so of a herder that is absent
    path[w] += moved if counts else 0.0
    effort[w] += min(power, herders.limit[h, w] ** 2) * dt if counts else 0.0
    previous[h, w] = herders.position[h, w]
