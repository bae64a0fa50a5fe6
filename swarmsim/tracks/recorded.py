"""Agents that follow a recording, and starts that are taken from one."""

import io
import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator, WithJsonSchema

from swarmsim.config.component import parameters_of, under
from swarmsim.config.documents import Document
from swarmsim.config.fields import Count
from swarmsim.config.geography import Origin
from swarmsim.engine import (
    Array,
    Call,
    Noise,
    Record,
    Space,
    Stage,
    Vec,
    between,
    bind,
    over,
    uniform,
)
from swarmsim.engine.primitives.arrays import fill
from swarmsim.environments import Environment
from swarmsim.errors import ConfigError
from swarmsim.geometry.convex import Obstacles
from swarmsim.geometry.shapes import Extent, Shape
from swarmsim.maps.placing import Georeferenced
from swarmsim.populations import Population
from swarmsim.populations.groups import AgentGroup
from swarmsim.populations.starts import Start
from swarmsim.state import State
from swarmsim.state.draws import Drawing
from swarmsim.state.seeds import stream
from swarmsim.support.limits import check_memory
from swarmsim.tracks.episodes import Episode
from swarmsim.tracks.loading import MAX_KEPT_CELLS, load_tracks
from swarmsim.tracks.terrain import Terrain, check_timed, check_within, terrain_of
from swarmsim.tracks.tracks import Tracks

# All that take from tracks choose their episode on this stream, and so choose the same.
_CHOICE = "recording"


def as_tracks(value: Any) -> Tracks:
    """From what a config may give as `tracks`."""
    if isinstance(value, Tracks):
        return value
    block = dict(value) if isinstance(value, Mapping) else {"file": value}
    if ("file" in block) == isinstance(block.get("text"), str):
        raise ConfigError("expected a file, or a block with a `file` and the names of its columns")
    source = block.pop("file") if "file" in block else io.StringIO(block.pop("text"))
    return load_tracks(source, **block)


TracksSource = Annotated[
    Tracks, PlainValidator(as_tracks), WithJsonSchema({"type": ["object", "string", "array"]})
]
Ids = int | str | tuple[int | str, ...]


class _Recording(Record):
    """The frames of all episodes, one after another, and where each world is in them."""

    times: Array  # [frame], from its episode's start
    xy: Array  # [frame, agent, axis]
    first: Array  # each episode's first frame, and then the number of frames
    episode: Array  # [world]
    skipped: Array  # [world]: how much of that episode's time lies before the world's start
    tick: Array  # [world]: the substeps since then


class _OfTracks(Georeferenced):
    """Some agents and episodes of a recording, which move to the origin of the task.

    Args:
        tracks: `Tracks`, a file, or a block with a `file` and the keywords of `load_tracks`.
        ids: The agents to take, or a population of a log. By default, all.
        episodes: The labels of those to draw from, evenly. By default, all.
    """

    tracks: TracksSource
    ids: Ids | None = None
    episodes: tuple[int | str, ...] | None = None

    def chosen(self) -> tuple[list[Any], list[Episode]]:
        with under("tracks"):
            check_timed(self.tracks)
            self._check_storable()
        with under("ids"):
            ids = self.tracks.ids(self.ids)
        with under("episodes"):
            return ids, [self.tracks.episode(x) for x in self.episodes or self.tracks.episodes]

    def _check_storable(self) -> None:
        """Runs and logs store their config, and must be able to make these tracks again."""
        if self.tracks.source.get("text", "") is None:
            problem = f"a config cannot hold a DataFrame of over {MAX_KEPT_CELLS:,} cells"
            raise ConfigError(f"{problem}; save it with to_parquet, and give that file")

    @property
    def home(self) -> Origin | None:
        return self.tracks.origin

    def move_to(self, origin: Origin) -> None:
        if (moved := self.tracks.about(origin)) is not self.tracks:
            vars(self)["tracks"] = moved
            self.check()

    def to_config(self) -> Document:
        return super().to_config() | {"tracks": self.tracks.to_config()}


class Recorded(_OfTracks, Population):
    """The agents of some `tracks` with these `ids`, who exert forces and feel none.

    Each episode follows one of the recorded `episodes`, and they stay where that ends. One that
    the recording lacks at some time is absent meanwhile. With the tracks of a log, an episode has
    the layout and the obstacles' places that it had then.
    """

    state_dim = 4
    prescribed = True

    count: Count | None = None  # type: ignore[assignment]

    def check(self) -> None:
        self._ids, self._episodes = self.chosen()
        if self.count not in (None, len(self._ids)):
            raise ConfigError(f"must be the number of ids, {len(self._ids)}, or null", ("count",))
        vars(self)["count"] = len(self._ids)
        for name in parameters_of(Population).keys() - {"count", "body_radius"}:
            if repr(getattr(self, name)) != repr(getattr(Population(), name)):
                raise ConfigError("has no say over agents that follow a recording", (name,))

    @property
    def varies(self) -> bool:
        return any(np.isnan(each.of(self._ids)).any() for each in self._episodes)

    def attach(self, state: State, name: str) -> None:
        super().attach(state, name)
        # For each world: the number of its episode, and how far into that it begins.
        state.add(f"{name}/episode", dtype=np.int64)
        state.add(f"{name}/skipped")

    def _recording(self) -> _Recording:
        arrays, name, episodes = self.agents.state.arrays, self.agents.name, self._episodes
        check_memory(
            "the recording", 16 * len(self._ids) * sum(len(each.times) for each in episodes)
        )
        return _Recording(
            times=np.concatenate([each.times - each.times[0] for each in episodes]),
            xy=np.concatenate([each.of(self._ids) for each in episodes]),
            first=np.cumsum([0, *(len(each.times) for each in episodes)]),
            episode=arrays[f"{name}/episode"],
            skipped=arrays[f"{name}/skipped"],
            tick=self.agents.state.tick,
        )

    def _logged_velocities(self) -> Array | None:
        """`[frame, agent, axis]`, if a log has those of all the agents."""
        logs = [each.logged for each in self._episodes if each.logged]
        found: list[Any] = [[log.velocity_of(agent) for agent in self._ids] for log in logs]
        if not found or any(each is None for each in found[0]):
            return None
        return np.concatenate([np.stack(each, axis=1) for each in found])

    def _choosing(self) -> Call:
        state, name = self.agents.state, self.agents.name
        own = {role: state.arrays[f"{name}/{role}"] for role in ("episode", "skipped")}
        return bind(_choose, episodes=len(self._episodes), noise=state.noise(_CHOICE), **own)

    def terrain_stages(self, environment: Environment) -> list[Stage]:
        with under("tracks"):
            check_within(environment, self._episodes, self._ids)
            terrain = self.terrain_calls(environment)
        calls = [self._choosing(), *terrain] if terrain else []
        return [call.only(self.agents.state.restarting) for call in calls]

    def terrain_calls(self, environment: Environment) -> list[Call]:
        """Calls that give each world the terrain of the logged episode that it follows."""
        if not (terrain := terrain_of(environment, self._episodes)):
            return []
        ground = self.agents.state.terrain
        episode = self.agents.state.arrays[f"{self.agents.name}/episode"]
        scope = {"terrain": terrain, "episode": episode}
        calls = [bind(_set_layout, layout=ground.layout, **scope)] if ground.fences else []
        if len(terrain.drawn):
            calls.append(bind(_set_obstacles, obstacles=ground.obstacles, **scope))
        return calls

    def placed_stages(self) -> list[Stage]:
        calls = self._choosing(), *self.limit_stages()
        return [call.only(self.agents.state.restarting) for call in calls]

    def limit_stages(self) -> list[Any]:
        scope = {
            "agents": self.agents.fields(),
            "recording": self._recording(),
            "logged": self._logged_velocities(),
            "dt": self.agents.dt,
            "space": self.agents.state.terrain.space,
        }
        return [bind(_follow, **scope), fill(self.agents.f)]


@over("worlds")
def _choose(episode: Array, skipped: Array, episodes: int, noise: Noise, w: int) -> None:
    episode[w], skipped[w] = int(uniform(noise, 0, w) * episodes), 0.0


@over("worlds")
def _set_layout(terrain: Terrain, episode: Array, layout: Array, w: int) -> None:
    layout[w] = terrain.layout[episode[w]]


@over("worlds")
def _set_obstacles(terrain: Terrain, episode: Array, obstacles: Obstacles, w: int) -> None:
    poses, n = terrain.poses, episode[w]
    for k in range(len(terrain.drawn)):
        obstacles.centre[terrain.drawn[k], w] = Vec(poses[n, k, 0], poses[n, k, 1])
        obstacles.axis[terrain.drawn[k], w] = Vec(poses[n, k, 2], poses[n, k, 3])


def _frame_at(times: Array, first: int, end: int, time: float) -> int:
    """The last one that is not later, by bisection."""
    low, high = first, end
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if times[middle] <= time else (low, middle)
    return low


@over("worlds", by_world=True)
def _follow(
    agents: AgentGroup, recording: _Recording, logged: Array | None, dt: float, space: Space, w: int
) -> None:
    times, xy, episode = recording.times, recording.xy, recording.episode[w]
    time, end = recording.skipped[w] + recording.tick[w] * dt, recording.first[episode + 1]
    n = _frame_at(times, recording.first[episode], end, time + 1e-6 * dt)
    after = min(n + 1, end - 1)
    for i in range(agents.count):
        here, there = Vec(xy[n, i, 0], xy[n, i, 1]), Vec(xy[after, i, 0], xy[after, i, 1])
        velocity = between(here, there, space) / (times[after] - times[n])
        on_frame = time - times[n] <= 1e-6 * dt or after == n
        agents.position[i, w] = here if on_frame else here + velocity * (time - times[n])
        if logged is not None:
            velocity = Vec(logged[n, i, 0], logged[n, i, 1]) if on_frame and after > n else velocity
        agents.velocity[i, w] = Vec(0, 0) if math.isnan(velocity.x) else velocity


class FromTracks(_OfTracks, Start):
    """Where the agents of some `tracks` with these `ids` begin one of its `episodes`.

    It is the episode that a `Recorded` population with the same list of them follows.
    """

    recorded = True

    def check(self) -> None:
        ids, episodes = self.chosen()
        self._on_one_layout = len({x.logged.scene.fences for x in episodes if x.logged}) < 2
        self.choice, self.starts = stream(_CHOICE), np.array([each.of(ids, 0) for each in episodes])
        for episode, agent in np.argwhere(np.isnan(self.starts[..., 0]))[:1]:
            label = (self.episodes or list(self.tracks.episodes))[episode]
            raise ConfigError(
                f"agent {ids[agent]!r} is absent as episode {label!r} begins", ("ids",)
            )

    def check_fits(self, count: int, state_dim: int) -> None:
        if self.starts.shape[1] != count:
            raise ConfigError(f"has {self.starts.shape[1]} ids for {count} agents")

    @staticmethod
    def draw(start: Any, drawing: Drawing, i: int, w: int) -> Vec:
        n = int(uniform(Noise(drawing.noise.key, start.choice), 0, w) * len(start.starts))
        return Vec(start.starts[n, i, 0], start.starts[n, i, 1])

    def numbers_used(self, count: int) -> int:
        return 0

    def extent(self) -> Extent:
        return [self.starts.min(axis=(0, 1)), self.starts.max(axis=(0, 1))]

    def area(self) -> list[Shape]:
        """Unknown if each episode has fences of its own, since a start need suit only those."""
        points = np.unique(self.starts.reshape(-1, 2), axis=0) if self._on_one_layout else ()
        return [Shape.of([point]) for point in points]
