"""From a file to tracks."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from swarmsim.config.documents import resolve_path, traced
from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.loggers import load_run
from swarmsim.support.files import reading
from swarmsim.tracks.columns import Columns, Samples, samples_of
from swarmsim.tracks.tracks import Episode, Tracks

MAX_POSITIONS = 100_000_000
# Unless `max_gap` is given, a gap of up to so many of an agent's usual intervals is interpolated.
_GAP_INTERVALS = 10


def load_tracks(path: str | Path, **columns: Any) -> Tracks:
    """Read a long or wide table, as CSV (compressed or not) or Parquet, or the folder of a log.

    `episode`, `agent`, `time`, `x` and `y` name its columns. `group` names one, such as a trial,
    by which episodes belong together. Gaps longer than `max_gap` are left empty.
    """
    path, named = resolve_path(path), Columns(**columns)
    with reading(path):
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        version = [(each.stat().st_mtime_ns, each.stat().st_size) for each in files]
    return _load(path, tuple(version), tuple(named.to_config().items()))


@lru_cache(maxsize=2)
def _load(path: Path, version: object, settings: tuple[tuple[str, Any], ...]) -> Tracks:
    columns, source = Columns(**dict(settings)), {"file": str(path), **dict(settings)}
    with reading(path), traced({}, str(path)):
        if path.is_dir():
            if settings != tuple(Columns().to_config().items()):
                raise ConfigError("a log's folder takes no names of columns")
            return Tracks(_logged(path), source)
        from swarmsim.tracks.tables import Table

        table = Table(path, columns.known)
        return Tracks(_episodes(*samples_of(table, columns), columns.max_gap, table.where), source)


def _logged(folder: Path) -> dict[Any, Episode]:
    run = load_run(folder)
    if not run.trajectory:
        raise ConfigError("the log holds no trajectory; add a TrajectoryLogger")
    agents = tuple(f"{name}/{n}" for name, x in run.trajectory.items() for n in range(x.shape[1]))
    positions = np.concatenate([x[..., :2] for x in run.trajectory.values()], axis=1)
    numbers, times = run.column("episode"), run.column("time")
    return {
        int(number): Episode(times[rows], agents, positions[rows], int(number))
        for number, rows in zip(np.unique(numbers), _runs(numbers), strict=True)
    }


def _runs(keys: Array) -> list[Array]:
    """The indices of each run of equal keys."""
    return np.split(np.arange(len(keys)), np.flatnonzero(keys[1:] != keys[:-1]) + 1)


def _episodes(
    samples: Samples, by_clock: bool, max_gap: float | None, where: Callable[[int], str]
) -> dict[Any, Episode]:
    import pandas as pd

    episode, agent = (pd.factorize(each, sort=True)[0] for each in (samples.episode, samples.agent))
    order = np.lexsort([samples.time, agent, episode])
    samples, episode, agent = (
        Samples(*(each[order] for each in samples)),
        episode[order],
        agent[order],
    )
    episodes, room = {}, MAX_POSITIONS
    for rows in _runs(episode):
        own = Samples(*(each[rows] for each in samples))
        for n in np.flatnonzero(own.group != own.group[0])[:1]:
            problem = (
                f"episode {own.episode[0]!r} is in two groups, here and on {where(own.row[0])}"
            )
            raise ConfigError(f"{where(own.row[n])}: {problem}")
        own = own._replace(time=own.time - own.time.min() * by_clock)
        tracks = [_one_track(own, each, where) for each in _runs(agent[rows])]
        times = _frames([own.time[each] for each in tracks], room // len(tracks))
        room -= len(times) * len(tracks)
        positions = [_at(times, own.time[each], own.position[each], max_gap) for each in tracks]
        agents = tuple(own.agent[each[0]] for each in tracks)
        episodes[own.episode[0]] = Episode(times, agents, np.stack(positions, axis=1), own.group[0])
    return episodes


def _one_track(samples: Samples, rows: Array, where: Callable[[int], str]) -> Array:
    """An agent's rows, without those that only repeat another."""
    again = np.diff(samples.time[rows]) == 0
    for n in np.flatnonzero(again & np.diff(samples.position[rows], axis=0).any(axis=1))[:1]:
        first, second = (where(samples.row[each]) for each in rows[n : n + 2])
        problem = f"agent {samples.agent[rows[n]]!r} is somewhere else at the same time on {first}"
        raise ConfigError(f"{second}: {problem}; if those are different episodes, name that column")
    return rows[np.append(True, ~again)]


def _frames(times: list[Array], most: int) -> Array:
    """The times that the agents share or, where each has its own, even ones at the usual rate."""
    frames, intervals = (
        np.unique(np.concatenate(times)),
        np.concatenate([np.diff(x) for x in times]),
    )
    count, usual = len(frames), np.median(intervals) if len(intervals) else 0.0
    uneven = count > 1 and np.median(np.diff(frames)) < 0.6 * usual
    if uneven:
        count = int((frames[-1] - frames[0]) / usual + 1 + 1e-9)
    if count > most:
        raise ConfigError(f"its episodes' frames times their agents exceed {MAX_POSITIONS:,}")
    return frames[0] + usual * np.arange(count) if uneven else frames


def _at(frames: Array, times: Array, positions: Array, max_gap: float | None) -> Array:
    """One agent's positions, interpolated across its short gaps and NaN elsewhere."""
    longest = max_gap or (_GAP_INTERVALS * np.median(np.diff(times)) if len(times) > 1 else 0.0)
    found = np.column_stack(
        [np.interp(frames, times, axis, np.nan, np.nan) for axis in positions.T]
    )
    after = np.searchsorted(times, frames).clip(0, len(times) - 1)
    gaps = np.diff(times, prepend=times[0])[after]
    found[(gaps > longest * (1 + 1e-9)) & (times[after] != frames)] = np.nan
    return found
