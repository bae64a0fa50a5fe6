"""Measuring tracks by the metrics of a simulation, with a frame in each world."""

from collections.abc import Hashable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from swarmsim.engine import Array, Period
from swarmsim.navigation.scenario import Scenario
from swarmsim.sensing.view import View
from swarmsim.state.own_kernels import kernels_of
from swarmsim.tasks import (
    FlockCohesion,
    FlockElongation,
    FlockGroups,
    FlockPolarisation,
    FlockSpeed,
    Metric,
)
from swarmsim.tracks.episodes import Episode

_AGENTS_PER_BATCH = 16_384


def _positions(episode: Episode, ids: list[Hashable]) -> Array:
    """Of those that it has. In a periodic box they count from the goal, as a simulation's do."""
    known = set(episode.agents)
    goal = episode.logged.scene.goal if episode.period and episode.logged else None
    return episode.of([x for x in ids if x in known]) - (0 if goal is None else goal)


def _padded(arrays: list[Array]) -> Array:
    """Episodes end to end, each with as many agents as the widest."""
    width = max(1, *(each.shape[1] for each in arrays))
    pads = (((0, 0), (0, width - each.shape[1]), (0, 0)) for each in arrays)
    return np.concatenate(
        [np.pad(x, pad, constant_values=np.nan) for x, pad in zip(arrays, pads, strict=True)]
    )


def _shifted(positions: Array, frames: int, intervals: Array) -> Array:
    """NaN where that would cross into another episode, as the `intervals` are."""
    return np.roll(positions, frames, axis=0) + 0 * intervals[:, None, None]


def _usual_length(positions: Array) -> float:
    """As for a flock model, it is 1.25 times the spacing: the median distance to a neighbour."""
    from scipy.spatial import KDTree

    frames = (each[~np.isnan(each[:, 0])] for each in positions[:: len(positions) // 200 + 1])
    gaps = [KDTree(each).query(each, [2])[0] for each in frames if len(each) > 1]
    return (1.25 * float(np.median(np.concatenate(gaps))) if gaps else 0.0) or 1.0


def _values(
    metric: Metric,
    now: tuple[Array, ...],
    before: tuple[Array, ...],
    scenario: Scenario,
    period: Period,
) -> Array:
    """Each is the targets and the herders, `[frame, agent, axis]`."""
    frames, width = now[0].shape[:2]
    worlds = 1 << min(max(_AGENTS_PER_BATCH // width, 1), 1024).bit_length() - 1

    def view(groups: tuple[Array, ...], rows: Array) -> View:
        targets, herders = (each[rows] for each in groups)
        nothing = np.zeros((worlds, 2)), np.zeros((worlds, 0, 7)), np.inf, period
        return View(
            herders,
            targets,
            0.0,
            *nothing,
            np.ones(herders.shape[:2]),
            origin=nothing[0],
            scenario=scenario,
        )

    batches = (np.arange(first, first + worlds) % frames for first in range(0, frames, worlds))
    views = (replace(view(now, rows), previous=view(before, rows)) for rows in batches)
    return np.concatenate([metric.measure(each) for each in views])[:frames]


def measured(
    episodes: Mapping[Any, Episode],
    targets: list[Hashable],
    herders: list[Hashable],
    metrics: Mapping[str, Metric] | None,
) -> pd.DataFrame:
    here = tuple(
        _padded([_positions(each, ids) for each in episodes.values()]) for ids in (targets, herders)
    )
    intervals = np.concatenate([np.diff(each.times, append=np.nan) for each in episodes.values()])
    following = tuple(_shifted(each, -1, intervals) for each in here)
    preceding = tuple(_shifted(each, 1, np.roll(intervals, 1)) for each in here)
    scenario = Scenario(
        _usual_length(here[0]), targets=("targets",), varying=("targets",), step_duration=1.0
    )
    usual = {
        "cohesion": FlockCohesion(),
        "polarisation": FlockPolarisation(),
        "elongation": FlockElongation(),
        "groups": FlockGroups(),
        "speed": FlockSpeed(),
    }
    columns = {}
    for name, metric in deepcopy(metrics or usual).items():
        metric.fit(scenario.units)
        of_moves = any(each.loops.when == "before" for each in kernels_of(metric))
        now, before = (following, here) if of_moves else (here, preceding)
        values = _values(metric, now, before, scenario, next(iter(episodes.values())).period)
        columns[name] = values / intervals if isinstance(metric, FlockSpeed) else values
    labels = [label for label, each in episodes.items() for _ in each.times]
    times = np.concatenate([each.times for each in episodes.values()])
    return pd.DataFrame(
        columns, pd.MultiIndex.from_arrays([labels, times], names=["episode", "time"])
    )
