"""Where some agents were over time, in one or more episodes."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmsim.config.documents import Document
from swarmsim.config.geography import Origin
from swarmsim.engine import Array
from swarmsim.errors import ConfigError, unknown
from swarmsim.renderers import Renderer, ShepherdingRenderer, write_video
from swarmsim.renderers.scene import Scene
from swarmsim.support.copies import Shared
from swarmsim.tasks import Metric
from swarmsim.tracks.episodes import Episode, population_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

Agents = Iterable[Hashable] | str | int | None
# In metres east or north of the origin. That far out, the plane stretches lengths by 1 in 600.
MAX_DISTANCE = 500_000
_SHOWN_AGENTS = 12


class Tracks(Shared):
    """Where some agents were over time. Print it to see what was read.

    Its methods take `agents` and `herders` as ids, or as the name of a population of one of our
    logs; by default all are targets. They take an `episode` by its label; by default the first.

    Attributes:
        episodes: By their labels.
        agents: The ids of all of them.
        unit: That of the positions, if the table states one.
        origin: If there is one, positions are metres east and north of it.
        time_unit: `s` or `frames`.
    """

    def __init__(
        self,
        episodes: dict[Hashable, Episode],
        source: Document,
        origin: Origin | None = None,
        unit: str | None = None,
        time_unit: str = "s",
        notes: Mapping[str, str] | None = None,
    ) -> None:
        self.episodes, self.source, self.origin = episodes, source, origin
        self.unit, self.time_unit, self.notes = unit, time_unit, dict(notes or {})
        self.agents = sorted({agent for each in episodes.values() for agent in each.agents})

    def __repr__(self) -> str:
        return f"<Tracks of {len(self.agents)} agents in {len(self.episodes)} episodes>"

    def __str__(self) -> str:
        """What was understood, in a few lines."""
        episodes, notes, unit = list(self.episodes.values()), self.notes, self.time_unit
        names = map(str, self.agents[:_SHOWN_AGENTS])
        agents = ", ".join(name if name.isprintable() else repr(name) for name in names)
        agents += ", …" * (len(self.agents) > _SHOWN_AGENTS)

        times = f"{sum(each.duration for each in episodes):,.10g} {unit}"
        if self.interval:
            times += f", sampled every {self.interval:.6g} {unit}"
        if start := episodes[0].start:
            times += f", starting {start:%Y-%m-%d %H:%M:%S %Z}".rstrip()

        low = np.min([np.nanmin(each.positions, axis=(0, 1)) for each in episodes], axis=0)
        high = np.max([np.nanmax(each.positions, axis=(0, 1)) for each in episodes], axis=0)
        width, height = high - low
        positions = f"{width:,.6g} by {height:,.6g} {self.unit or 'in no stated unit'}"
        if origin := self.origin:
            positions += f" about longitude {origin.lon:.6f}, latitude {origin.lat:.6f}"

        lines = {"agents": agents, "times": times, "positions": positions}
        lines = {x: f"{line}; from {notes[x]}" if x in notes else line for x, line in lines.items()}
        if share := _absent_share(episodes):
            lines["absent"] = f"{100 * share:.3g}% of the agents' time"
        lines |= {name: note for name, note in notes.items() if name not in lines}
        title = f"{_counted(len(self.agents), 'agent')} in {_counted(len(episodes), 'episode')}"
        return "\n".join([title, *(f"  {name + ':':<10} {line}" for name, line in lines.items())])

    def __deepcopy__(self, _memo: object) -> "Tracks":
        return self

    @property
    def interval(self) -> float | None:
        """The median time between two frames, if any episode has two."""
        intervals = np.concatenate([np.diff(each.times) for each in self.episodes.values()])
        return float(np.median(intervals)) if len(intervals) else None

    def to_config(self) -> dict[str, Any]:
        """The block from which a config loads them again."""
        return dict(self.source)

    def with_episodes(self, episodes: dict[Hashable, Episode]) -> "Tracks":
        """The same source and units, with other `episodes`."""
        return Tracks(episodes, self.source, self.origin, self.unit, self.time_unit, self.notes)

    def about(self, origin: Origin | None) -> "Tracks":
        """In metres from another origin. Tracks that have none stay as they are."""
        if origin is None or self.origin in (None, origin):
            return self
        assert self.origin is not None
        episodes = {
            label: replace(each, positions=origin.to_metres(self.origin.to_degrees(each.positions)))
            for label, each in self.episodes.items()
        }
        if max(np.nanmax(abs(each.positions)) for each in episodes.values()) > MAX_DISTANCE:
            where = f"longitude {self.origin.lon:.4f}, latitude {self.origin.lat:.4f}"
            far = f"more than {MAX_DISTANCE // 1000} km from {origin}"
            raise ConfigError(f"the tracks lie about {where}, {far}")
        moved = self.with_episodes(episodes)
        moved.origin = origin
        return moved

    def ids(self, agents: Agents) -> list[Hashable]:
        """The ids that `agents` stands for."""
        if agents is None:
            return list(self.agents)
        found, known = [], set(self.agents)
        for agent in [agents] if isinstance(agents, str | int) else agents:
            members = [x for x in self.agents if population_of(x) == agent]
            if agent not in known and not members:
                raise ConfigError(unknown("agent", agent, map(str, self.agents[:50])))
            found += [agent] if agent in known else sorted(members, key=lambda x: (len(str(x)), x))
        if not found or len(set(found)) < len(found):
            raise ConfigError("name at least one agent, and each only once")
        return found

    def episode(self, label: Hashable = None) -> Episode:
        """The one with this `label`, or the first."""
        if label is not None and label not in self.episodes:
            raise ConfigError(unknown("episode", label, map(str, list(self.episodes)[:50])))
        return self.episodes[next(iter(self.episodes)) if label is None else label]

    def metrics(
        self,
        agents: Agents = None,
        metrics: Mapping[str, Metric] | None = None,
        herders: Agents = None,
    ) -> "DataFrame":
        """A DataFrame of the targets' `metrics`, by episode and time.

        By default it has `cohesion`, `polarisation`, `elongation`, `groups` and `speed`. Those that
        need a velocity take it from the move to the next frame.
        """
        from swarmsim.tracks.measuring import measured

        chosen = [] if herders is None else self.ids(herders)
        return measured(self.episodes, self._others(agents, chosen), chosen, metrics)

    def _others(self, agents: Agents, herders: list[Hashable]) -> list[Hashable]:
        return [agent for agent in self.ids(agents) if agent not in herders]

    def scenes(
        self, episode: Hashable = None, agents: Agents = None, herders: Agents = None
    ) -> Iterator[Scene]:
        """The frames of one episode, ready for a renderer."""
        own, chosen = self.episode(episode), [] if herders is None else self.ids(herders)
        groups = {"targets": self._others(agents, chosen), "herders": chosen}
        paths = {name: own.of([x for x in ids if x in own.agents]) for name, ids in groups.items()}
        scenes = scenes_of(own.times, {name: x for name, x in paths.items() if x.size})
        if own.logged is None:
            return scenes
        ground = own.logged.ground
        return (replace(scene, **ground) for scene in scenes)

    def plot(
        self, episode: Hashable = None, agents: Agents = None, herders: Agents = None
    ) -> "Figure":
        """A matplotlib figure of the paths."""
        from swarmsim.renderers.plots import plot_paths

        return plot_paths(list(self.scenes(episode, agents, herders)))

    def save_video(
        self,
        path: str | Path,
        episode: Hashable = None,
        agents: Agents = None,
        herders: Agents = None,
        fps: float = 30,
        renderer: Renderer | None = None,
    ) -> Path:
        """Write an episode to the MP4 or GIF at `path`, at `fps` frames a second."""
        scenes = self.scenes(episode, agents, herders)
        return write_video(map((renderer or ShepherdingRenderer()).draw, scenes), path, fps)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _absent_share(episodes: list[Episode]) -> float:
    absent = whole = 0.0
    for each in episodes:
        unseen = np.isnan(each.positions[..., 0])
        absent += np.diff(each.times) @ (unseen[1:] | unseen[:-1]).sum(axis=1)
        whole += each.duration * len(each.agents)
    return absent and absent / whole


def scenes_of(times: Array, paths: Mapping[str, Array]) -> Iterator[Scene]:
    """From arrays `[time, agent, axis]` of "targets", and perhaps of "herders"."""
    if not paths:
        raise ConfigError("none of these agents is in that episode")
    points = np.concatenate([x.reshape(-1, 2) for x in paths.values()])
    extent = [np.nanmin(points, axis=0).tolist(), np.nanmax(points, axis=0).tolist()]
    roles: Any = {name: name for name in paths}
    for n, time in enumerate(times.tolist()):
        yield Scene(0, n, time, {name: x[n] for name, x in paths.items()}, extent=extent, **roles)
