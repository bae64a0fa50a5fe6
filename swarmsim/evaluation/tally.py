"""Adding up an evaluation's metrics, step by step."""

from typing import NamedTuple

import numpy as np

from swarmsim.engine import Array, Fields, Space, Stage, Vectors, between, bind, norm, over, zeros
from swarmsim.tasks import Task


class Totals(NamedTuple):
    """One entry for each world. Those of a world that is not `running` no longer change."""

    running: Array
    success: Array
    lost_target: Array
    length: Array
    gathering: Array  # 0 until it happens
    reward: Array
    captured: Array
    path: Array
    effort: Array


class Tally:
    """`moved` follows each substep of the task, and `scored` each step."""

    def __init__(self, task: Task) -> None:
        kinds = [bool] * 3 + [np.int64] * 2 + [float] * 4
        self.totals = Totals(*(zeros(task.worlds, dtype=kind) for kind in kinds))
        self.previous = Vectors(zeros(2, task.truth.herders.count, task.worlds))
        self.escape_radius = zeros(task.worlds)
        scope = (
            vars(task.truth) | vars(self) | {"episode": task, "dt": task.simulator.integrator.dt}
        )
        self.moved: list[Stage] = [bind(_add_motion, **scope)]
        self.scored: list[Stage] = [bind(_note_escape, **scope), bind(_add_outcome, **scope)]


@over("herders")
def _add_motion(
    herders: Fields, previous: Vectors, space: Space, dt: float, totals: Totals, h: int, w: int
) -> None:
    moved, power = norm(between(previous[h, w], herders.position[h, w], space)), 0.0
    for axis in range(len(herders.inputs)):
        power += herders.inputs[axis, h, w] ** 2
    totals.path[w] += moved if totals.running[w] else 0.0
    totals.effort[w] += min(power, herders.limit[h, w] ** 2) * dt if totals.running[w] else 0.0
    previous[h, w] = herders.position[h, w]


@over("targets")
def _note_escape(herd: Fields, escape_radius: Array, totals: Totals, i: int, w: int) -> None:
    totals.lost_target[w] |= totals.running[w] & (herd.from_goal[i, w] > escape_radius[w])


@over("worlds")
def _add_outcome(episode: Task, herd: Fields, totals: Totals, w: int) -> None:
    if totals.running[w]:
        totals.length[w] += 1
        for h in range(episode.paid.shape[1]):
            totals.reward[w] += episode.paid[0, h, w] / episode.paid.shape[1]
        if episode.met[w] and totals.gathering[w] == 0:
            totals.gathering[w] = totals.length[w]
        totals.captured[w], totals.success[w] = herd.captured[w], episode.terminated[w]
        totals.running[w] = not episode.ended[w]
