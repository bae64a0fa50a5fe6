"""A task's ground with tracks laid over it, as a picture or as GeoJSON."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmsim.config import formats
from swarmsim.config.documents import Document
from swarmsim.config.geography import Origin
from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.geometry.shapes import Shape
from swarmsim.maps.writing import path_feature, shape_feature
from swarmsim.renderers.scene import Scene
from swarmsim.support.files import atomic
from swarmsim.tasks.config import TaskConfig, TaskSource
from swarmsim.tracks.episodes import Episode, population_of
from swarmsim.tracks.recorded import as_tracks
from swarmsim.tracks.section import Fit
from swarmsim.tracks.tracks import Tracks

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from shapely.geometry.base import BaseGeometry

_PICTURES = ".png", ".pdf", ".svg"
_GEOJSON = ".geojson", ".json"


class Map:
    """A task's fences, obstacles and goals, with tracks laid over them.

    Args:
        task: A built-in task's name, a YAML file, a dict or a `TaskConfig`.
        tracks: Whatever `load_tracks` takes or gives, or a list or a dict of those. Tracks in plain
            metres are taken to be in the task's coordinates.
    """

    def __init__(self, task: TaskSource | None = None, tracks: Any = ()) -> None:
        self.config = None if task is None else TaskConfig.load(task)
        loaded = _by_name(tracks)
        if not (self.config or loaded):
            raise ConfigError("give a task, some tracks, or both")
        origins = [self.config.environment.origin] if self.config else []
        origins += [each.origin for each in loaded.values()]
        self.origin: Origin | None = next(filter(None, origins), None)
        for name, each in loaded.items():
            if self.origin and each.unit not in (None, "m"):
                raise ConfigError(
                    f"{name}: its positions are in {each.unit}, and a map's in metres"
                )
        self.tracks = {name: each.about(self.origin) for name, each in loaded.items()}

    def plot(self) -> "Figure":
        """A matplotlib figure. Of several layouts it shows the first."""
        from swarmsim.renderers.plots import plot_map

        groups, populations = defaultdict(list), self._populations()
        for name, _, _, agent, path in self._paths():
            population = populations.get(agent) or population_of(agent)
            groups[f"{name}: {population}" if population else name].append(path)
        largest_first = dict(sorted(groups.items(), key=lambda group: -len(group[1])))
        labels = "x", "y"
        if self.origin:
            labels = (
                f"metres east of {self.origin.lon:.6f}°",
                f"metres north of {self.origin.lat:.6f}°",
            )
        return plot_map(self._ground(), largest_first, labels)

    def to_geojson(self) -> Document:
        """A FeatureCollection, with a feature for each shape, and for each agent's episode."""
        if (origin := self.origin) is None:
            problem = "GeoJSON is in degrees, so it needs to know where on Earth (0, 0) is"
            raise ConfigError(problem, ("environment", "origin"))
        features = [shape_feature(shape, origin, own) for shape, own in self._shapes()]
        for name, label, episode, agent, path in self._paths():
            own = {"name": str(agent), "kind": "track", "source": name, "episode": str(label)}
            features.append(path_feature(path, _times(episode), origin, own))
        return {
            "type": "FeatureCollection",
            "format_version": formats.GEOJSON.version,
            "origin": origin.to_config(),
            "features": features,
        }

    def save(self, path: str | Path) -> Path:
        """Write it to a `path` that ends in .geojson, .png, .pdf or .svg."""
        path = check_map_path(path)
        with atomic(path, keep_earlier=True) as draft:
            if path.suffix.lower() in _PICTURES:
                self.plot().savefig(draft, dpi=150)
            else:
                draft.write_text(json.dumps(self.to_geojson(), allow_nan=False), encoding="utf-8")
        return path

    def _populations(self) -> dict[Hashable, str]:
        """That of each agent that the task's `fit` section names."""
        if not self.config or self.config.fit is None:
            return {}
        return {
            agent: name
            for name, ids in Fit.of(self.config).ids.items()
            for agent in (ids if isinstance(ids, tuple) else [ids])
        }

    def _paths(self) -> Iterator[tuple[str, object, Episode, object, Array]]:
        """With each, the name of its tracks, its episode's label, that episode and its agent."""
        for name, tracks in self.tracks.items():
            for label, episode in tracks.episodes.items():
                for agent, path in zip(
                    episode.agents, episode.positions.swapaxes(0, 1), strict=True
                ):
                    if np.isfinite(path).any():
                        yield name, label, episode, agent, path

    def _ground(self) -> Scene:
        """Obstacles that are drawn anew for each episode are left out."""
        if not self.config:
            return Scene(0, 0, 0.0, {})
        environment, scenario = self.config.environment, self.config.scenario
        fixed = tuple(x.to_shape(environment.landmark) for x in environment.convex if not x.drawn)
        return Scene(
            seed=0,
            step=0,
            time=0.0,
            agents={name: np.zeros((0, 2)) for name in scenario.targets},
            targets=list(scenario.targets),
            bounds=scenario.area if environment.boundary else None,
            layouts=(scenario.fences[0] + fixed,),
            extent=list(scenario.area),
            fields=environment.patches(*self.config.populations),
            goals=scenario.goals,
            legs=(0,) * len(scenario.goals),
        )

    def _shapes(self) -> Iterator[tuple["BaseGeometry", Document]]:
        """Shapely geometries in metres, each with its properties."""
        if not self.config:
            return
        import shapely

        environment, scenario = self.config.environment, self.config.scenario
        if environment.boundary:
            yield (
                shapely.box(*scenario.area[0], *scenario.area[1]),
                {"name": "boundary", "kind": "boundary"},
            )
        lists = {"obstacles": environment.obstacles}
        lists |= {f"layouts.{n}": layout for n, layout in enumerate(environment.layouts)}
        for key, obstacles in lists.items():
            for n, obstacle in enumerate(obstacles):
                if not getattr(obstacle, "drawn", False):
                    yield _obstacle(obstacle.to_shape(environment.landmark), f"{key}.{n}")
        for n, wall in enumerate(scenario.mazes[0] if scenario.mazes else ()):
            yield _obstacle(wall, f"levels.0.{n}")
        for goal in scenario.goals:
            for n, region in enumerate(goal.regions):
                name = f"{goal.name}.{n}" if len(goal.regions) > 1 else goal.name
                yield (
                    region.to_shapely(),
                    {"name": name, "kind": "goal" if goal.attracts else "zone"},
                )
        for name, population in self.config.populations.items():
            if area := [each.to_shapely() for each in population.start.area()]:
                yield shapely.union_all(area), {"name": f"{name}.start", "kind": "start"}


def check_map_path(path: str | Path) -> Path:
    if Path(path).suffix.lower() not in (*_GEOJSON, *_PICTURES):
        raise ConfigError(f"{path}: the name must end in one of {', '.join(_GEOJSON + _PICTURES)}")
    return Path(path)


def _by_name(tracks: Any) -> dict[str, Tracks]:
    if not isinstance(tracks, Mapping):
        listed = tracks if isinstance(tracks, list | tuple) else [tracks]
        tracks = {
            str(each) if isinstance(each, str | Path) else f"tracks {n + 1}": each
            for n, each in enumerate(listed)
        }
    return {str(name): as_tracks(each) for name, each in tracks.items()}


def _obstacle(shape: Shape, name: str) -> tuple["BaseGeometry", Document]:
    """A fence stays a line, whatever its width."""
    if shape.closed or len(shape.points) == 1:
        return shape.to_shapely(), {"name": name, "kind": "obstacle"}
    return shape.skeleton(), {"name": name, "kind": "fence", "width": 2 * shape.radius}


def _times(episode: Episode) -> list[object]:
    """In ISO 8601 if the date is known, and else in the tracks' own time."""
    if episode.start is None:
        return episode.times.tolist()
    seconds = (episode.times - episode.times[0]).tolist()
    return [(episode.start + timedelta(seconds=each)).isoformat() for each in seconds]
