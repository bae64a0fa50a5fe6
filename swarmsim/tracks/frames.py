"""From samples to episodes, in which all agents have the same frames and a gap stays a gap."""

from collections import Counter
from collections.abc import Hashable
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import pandas as pd

from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.tracks.dates import MICROSECONDS, past_midnight
from swarmsim.tracks.episodes import Episode
from swarmsim.tracks.samples import Labels, Samples

MAX_POSITIONS = 100_000_000
# Unless `max_gap` is given, a gap of up to so many of an agent's usual intervals is interpolated.
_GAP_INTERVALS = 10
# Up to so many of them is no gap at all, but a clock's jitter.
_JITTER = 1.5


def _ranked(labels: Labels) -> Labels:
    """With their names in order, and the smallest codes, which sort fastest."""
    order = sorted(range(len(labels.names)), key=labels.names.__getitem__)
    ranks = np.argsort(order).astype(np.min_scalar_type(len(order)))
    return Labels(ranks[labels.codes], [labels.names[n] for n in order])


def _edges(keys: Array) -> Array:
    """Where each run of equal keys begins, and then where the last ends."""
    return np.concatenate([[0], np.flatnonzero(keys[1:] != keys[:-1]) + 1, [len(keys)]])


def episodes_of(
    samples: Samples, max_gap: float | None, dropped: Counter[str]
) -> dict[Hashable, Episode]:
    """Rows that only repeat another are counted in `dropped`."""
    episode, agent = _ranked(samples.episode), _ranked(samples.agent)
    order = np.lexsort([agent.codes, episode.codes])
    episodes, room = {}, MAX_POSITIONS
    for first, end in pairwise(_edges(episode.codes[order])):
        rows, label = order[first:end], episode.at(order[first])
        group = _group(samples, rows, label)
        rows, times = _in_order(samples, rows, agent.codes[rows], dropped)
        zero = times.min() if samples.kind not in ("seconds", "frames") else None
        times = times if zero is None else (times - zero) / MICROSECONDS
        edges = _edges(agent.codes[rows])
        frames, positions = _resampled(times, samples.xy, rows, edges, max_gap, room)
        room -= positions.size // 2
        agents = tuple(agent.at(row) for row in rows[edges[:-1]])
        start = None
        if zero is not None:
            start, frames = _start(zero + frames[0] * MICROSECONDS, samples), frames - frames[0]
        episodes[label] = Episode(frames, agents, positions, group, start)
    return episodes


def _start(microseconds: float, samples: Samples) -> datetime | None:
    if samples.kind == "time of day":
        return None
    zone = UTC if samples.kind == "UTC" else None
    return datetime(1970, 1, 1, tzinfo=zone) + timedelta(microseconds=round(microseconds))


def _group(samples: Samples, rows: Array, episode: Hashable) -> Hashable:
    groups = samples.group.codes[rows]
    for n in np.flatnonzero(groups != groups[0])[:1]:
        problem = f"episode {episode!r} is in two groups, here and on {samples.where(rows[0])}"
        raise ConfigError(f"{samples.where(rows[n])}: {problem}")
    return samples.group.at(rows[0])


def _in_order(
    samples: Samples, rows: Array, agents: Array, dropped: Counter[str]
) -> tuple[Array, Array]:
    """An episode's rows and their times, by agent and then by time, and each only once."""
    times, same = samples.time[rows], agents[1:] == agents[:-1]
    if samples.kind == "time of day":
        times, doubtful = past_midnight(times, agents)
        if doubtful is not None:
            problem = "these times of day may be of more than one day"
            advice = "name the `date` or the `episode`, or put the rows in the order of time"
            raise ConfigError(f"{samples.where(rows[doubtful])}: {problem}; {advice}")
    if not (same & (times[1:] <= times[:-1])).any():
        return rows, times
    order = np.lexsort([times, agents])
    rows, times = rows[order], times[order]
    again = np.flatnonzero(same & (times[1:] == times[:-1]))
    for n in again[(samples.xy[rows[again]] != samples.xy[rows[again + 1]]).any(axis=1)][:1]:
        first, second = rows[n : n + 2]
        problem = f"agent {samples.agent.at(first)!r} is somewhere else at the same time"
        problem = f"{problem} on {samples.where(first)}; {samples.advice(first, second)}"
        raise ConfigError(f"{samples.where(second)}: {problem}")
    dropped["repeated"] += len(again)
    return np.delete(rows, again), np.delete(times, again)


def _resampled(
    times: Array, xy: Array, rows: Array, edges: Array, max_gap: float | None, room: int
) -> tuple[Array, Array]:
    """The frames, and the positions `[frame, agent, axis]`. Agents' rows lie between `edges`."""
    count, own = len(edges) - 1, times[: edges[1]]
    if (np.diff(edges) == len(own)).all() and (times.reshape(count, -1) == own).all():
        frames = _frames(own, edges[:2], max_gap, room // count)
        if len(frames) == len(own):  # the usual case: a full table with no gap
            return frames, xy.take(rows, axis=0).reshape(count, -1, 2).swapaxes(0, 1)
    else:
        frames = _frames(times, edges, max_gap, room // count)
    positions = np.full((len(frames), count, 2), np.nan)
    for agent, (first, end) in enumerate(pairwise(edges)):
        own = times[first:end]
        span = slice(frames.searchsorted(own[0]), frames.searchsorted(own[-1], "right"))
        positions[span, agent] = _at(frames[span], own, xy.take(rows[first:end], axis=0), max_gap)
    return frames, positions


def _longest_gap(usual: float, max_gap: float | None) -> float:
    """That which is still interpolated, for a track with this usual interval."""
    return max(max_gap or _GAP_INTERVALS * usual, _JITTER * usual) * (1 + 1e-9)


def _usual(intervals: Array, share: float = 0.5) -> float:
    """By default the lower median, so that of one interval and one gap it is the interval."""
    middle = int((len(intervals) - 1) * share)
    return float(np.partition(intervals, middle)[middle]) if len(intervals) else 0.0


def _frames(times: Array, edges: Array, max_gap: float | None, most: int) -> Array:
    """The times that the agents share or, where each has its own, even ones at the usual rate.

    A pause in which nobody is seen gets one frame, so that nothing is interpolated across it.
    """
    frames = times.copy() if len(edges) == 2 else np.sort(pd.unique(times))
    intervals, steps = np.delete(np.diff(times), edges[1:-1] - 1), np.diff(frames)
    if len(intervals):
        usual = _usual(intervals)
        pauses = np.flatnonzero(steps > _longest_gap(usual, max_gap))
        after = frames[pauses] + usual
        # Missed fixes lengthen some of an agent's intervals, so its shorter ones tell its rate.
        if _usual(steps) < 0.6 * _usual(intervals, 0.25):
            frames = _even(times, edges, frames[np.append(0, pauses + 1)], usual, most)
        frames = np.insert(frames, frames.searchsorted(after), after)
    _check_room(len(frames), most)
    return frames


def _check_room(frames: int, most: int) -> None:
    if frames > most:
        raise ConfigError(f"its episodes' frames times their agents exceed {MAX_POSITIONS:,}")


def _even(times: Array, edges: Array, starts: Array, usual: float, most: int) -> Array:
    """Frames for each stretch between pauses, which begin at these `starts`.

    A stretch begins once all that start within an interval have started, and ends likewise.
    Otherwise the first and last frames would hold just one of the agents.
    """
    stretch = starts.searchsorted(times, "right") - 1
    breaks = np.union1d(edges, _edges(stretch))
    firsts, lasts, owners = times[breaks[:-1]], times[breaks[1:] - 1], stretch[breaks[:-1]]
    ends = np.full(len(starts), -np.inf)
    np.maximum.at(ends, owners, lasts)
    early, late = firsts < starts[owners] + usual, lasts > ends[owners] - usual
    np.maximum.at(starts, owners[early], firsts[early])
    np.minimum.at(ends, owners[late], lasts[late])
    counts = np.floor((ends - starts).clip(0) / usual + 1 + 1e-9)
    _check_room(counts.sum(), most)
    counts = counts.astype(int)
    places = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    frames = starts.repeat(counts) + usual * places
    return np.minimum(frames, np.maximum(starts, ends).repeat(counts))


def _at(frames: Array, times: Array, xy: Array, max_gap: float | None) -> Array:
    """One agent's positions at frames within its times: NaN in its long gaps."""
    if np.array_equal(frames, times):
        return xy
    found = np.column_stack([np.interp(frames, times, axis) for axis in xy.T])
    intervals = np.diff(times)
    gaps = np.flatnonzero(intervals > _longest_gap(_usual(intervals), max_gap))
    if len(gaps):
        latest = times[gaps].searchsorted(frames) - 1
        found[(latest >= 0) & (frames < times[gaps + 1][latest])] = np.nan
    return found
