"""Agents that follow a recording, and starts that are taken from one."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator, WithJsonSchema

from swarmsim.config.component import parameters_of, under
from swarmsim.config.fields import Count
from swarmsim.engine import Array, Fields, Noise, Stage, Vec, bind, over, uniform
from swarmsim.engine.primitives.arrays import fill
from swarmsim.errors import ConfigError
from swarmsim.populations import Population
from swarmsim.populations.starts import Start
from swarmsim.state import State
from swarmsim.state.seeds import stream
from swarmsim.support.checks import check_memory
from swarmsim.tracks.loading import load_tracks
from swarmsim.tracks.tracks import Episode, Tracks

# All that take from tracks choose their episode on this stream, and so choose the same.
_CHOICE = "recording"


def _tracks(value: Any) -> Tracks:
    if isinstance(value, Tracks):
        return value
    block = dict(value) if isinstance(value, Mapping) else {"file": value}
    if not isinstance(file := block.pop("file", None), str | Path):
        raise ConfigError("expected a file, or a block with a `file` and the names of its columns")
    return load_tracks(file, **block)


TracksSource = Annotated[
    Tracks, PlainValidator(_tracks), WithJsonSchema({"type": ["object", "string"]})
]
Ids = int | str | tuple[int | str, ...]


def _chosen(component: Any) -> tuple[list[Any], list[Episode]]:
    with under("ids"):
        ids = component.tracks.ids(component.ids)
    with under("episodes"):
        labels = component.episodes or component.tracks.episodes
        return ids, [component.tracks.episode(label) for label in labels]


class Recorded(Population):
    """The agents of some `tracks` with these `ids`, who exert forces and feel none.

    Each episode follows one of the recorded `episodes`, drawn evenly, and they stay where that
    ends. One that the recording lacks at some time is absent meanwhile.
    """

    state_dim = 4
    prescribed = True

    tracks: TracksSource
    ids: Ids | None = None
    episodes: tuple[int | str, ...] | None = None
    count: Count | None = None  # type: ignore[assignment]

    def check(self) -> None:
        self._ids, self._episodes = _chosen(self)
        if self.count not in (None, len(self._ids)):
            raise ConfigError(f"must be the number of ids, {len(self._ids)}, or null", ("count",))
        vars(self)["count"] = len(self._ids)
        for name in parameters_of(Population).keys() - {"count", "body_radius"}:
            if repr(getattr(self, name)) != repr(getattr(Population(), name)):
                raise ConfigError("has no say over agents that follow a recording", (name,))

    def to_config(self) -> Any:
        return super().to_config() | {"tracks": self.tracks.to_config()}

    @property
    def varies(self) -> bool:
        return any(np.isnan(each.of(self._ids)).any() for each in self._episodes)

    def attach(self, state: State, name: str) -> None:
        super().attach(state, name)
        # For each world: the number of its episode, and how far into that it begins.
        state.add(f"{name}/episode", dtype=np.int64)
        state.add(f"{name}/skipped")

    def _recording(self) -> Fields:
        arrays, name, episodes = self.agents.state.arrays, self.agents.name, self._episodes
        check_memory(
            "the recording", 16 * len(self._ids) * sum(len(each.times) for each in episodes)
        )
        return Fields(
            times=np.concatenate([each.times - each.times[0] for each in episodes]),
            xy=np.concatenate([each.of(self._ids) for each in episodes]),
            first=np.cumsum([0, *(len(each.times) for each in episodes)]),
            episode=arrays[f"{name}/episode"],
            skipped=arrays[f"{name}/skipped"],
            tick=self.agents.state.tick,
        )

    def placing_stages(self, attempt: str = "0") -> list[Stage]:
        state, recording = self.agents.state, self._recording()
        choosing = bind(_choose, recording=recording, noise=state.noise(_CHOICE))
        return [call.only(state.restarting) for call in (choosing, *self.limit_stages())]

    def limit_stages(self) -> list[Any]:
        scope = {
            "agents": self.agents.fields(),
            "recording": self._recording(),
            "dt": self.agents.dt,
        }
        return [bind(_follow, **scope), fill(self.agents.f)]


@over("worlds")
def _choose(recording: Fields, noise: Noise, w: int) -> None:
    recording.episode[w] = int(uniform(noise, 0, w) * (len(recording.first) - 1))
    recording.skipped[w] = 0.0


def _frame_at(times: Array, first: int, end: int, time: float) -> int:
    """The last one that is not later, by bisection."""
    low, high = first, end
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if times[middle] <= time else (low, middle)
    return low


@over("worlds", by_world=True)
def _follow(agents: Fields, recording: Fields, dt: float, w: int) -> None:
    times, xy, episode = recording.times, recording.xy, recording.episode[w]
    time, end = recording.skipped[w] + recording.tick[w] * dt, recording.first[episode + 1]
    n = _frame_at(times, recording.first[episode], end, time + 1e-6 * dt)
    after = min(n + 1, end - 1)
    for i in range(agents.count):
        here, there = Vec(xy[n, i, 0], xy[n, i, 1]), Vec(xy[after, i, 0], xy[after, i, 1])
        velocity = (there - here) / (times[after] - times[n])
        on_frame = time - times[n] <= 1e-6 * dt or after == n
        agents.position[i, w] = here if on_frame else here + velocity * (time - times[n])
        agents.velocity[i, w] = Vec(0, 0) if math.isnan(velocity.x) else velocity


class FromTracks(Start):
    """Where the agents of some `tracks` with these `ids` begin one of its `episodes`.

    It is the episode that a `Recorded` population with the same list of them follows.
    """

    tracks: TracksSource
    ids: Ids | None = None
    episodes: tuple[int | str, ...] | None = None

    def check(self) -> None:
        ids, episodes = _chosen(self)
        self.choice, self.starts = stream(_CHOICE), np.array([each.of(ids)[0] for each in episodes])
        for episode, agent in np.argwhere(np.isnan(self.starts[..., 0]))[:1]:
            label = (self.episodes or list(self.tracks.episodes))[episode]
            raise ConfigError(
                f"agent {ids[agent]!r} is absent as episode {label!r} begins", ("ids",)
            )

    def to_config(self) -> Any:
        return super().to_config() | {"tracks": self.tracks.to_config()}

    def check_fits(self, count: int, state_dim: int) -> None:
        if self.starts.shape[1] != count:
            raise ConfigError(f"has {self.starts.shape[1]} ids for {count} agents")

    @staticmethod
    def draw(start: Any, drawing: Any, i: int, w: int) -> Vec:
        n = int(uniform(Noise(drawing.noise.key, start.choice), 0, w) * len(start.starts))
        return Vec(start.starts[n, i, 0], start.starts[n, i, 1])

    def numbers_used(self, count: int) -> int:
        return 0

    def extent(self) -> list[Any]:
        return [self.starts.min(axis=(0, 1)), self.starts.max(axis=(0, 1))]
