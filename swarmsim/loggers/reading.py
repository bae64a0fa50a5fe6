"""Loading what the loggers wrote."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmsim.config import formats
from swarmsim.config.documents import Document, traced
from swarmsim.engine import Array
from swarmsim.environments.places import ResolvedGoal
from swarmsim.errors import ConfigError
from swarmsim.geometry.mazes import Mazes
from swarmsim.geometry.patches import Patch
from swarmsim.geometry.shapes import Shape
from swarmsim.loggers.writers import coordinate_names
from swarmsim.renderers import Renderer, write_video
from swarmsim.renderers.scene import Scene
from swarmsim.support.files import reading

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_CLOCK = "episode", "seed", "step", "time", "goal_x", "goal_y"


def _columns_of_samples(names: Iterable[str]) -> list[str]:
    """Those that every log has, and those that only some tasks' have."""
    return [
        *_CLOCK,
        *(
            x
            for x in names
            if x in ("layout", "captured", "reward") or x.startswith(("leg_", "place_"))
        ),
    ]


def _static(stored: Document) -> Document:
    """A scene's constant parts, with their shapes made from lists again."""

    def to_shapes(rows: list[Sequence[Any]]) -> tuple[Shape, ...]:
        return tuple(Shape.of(*row) for row in rows)

    stored = dict(stored)
    levels = stored.pop("levels", None)
    layouts = Mazes.of(*levels) if levels else tuple(map(to_shapes, stored.get("layouts", [[]])))
    goals = (ResolvedGoal.of(*row) for row in stored.get("goals", ()))
    fields = tuple(Patch.of(*row) for row in stored.get("fields", ()))
    return stored | {"layouts": layouts, "goals": tuple(goals), "fields": fields}


def _whole_lines(path: Path) -> bytes:
    """A killed run may have left half a line."""
    content = path.read_bytes()
    return content[: content.rfind(b"\n") + 1]


def _checked(columns: Any, path: Path) -> Any:
    with traced({}, str(path)):
        for version in np.unique(columns["format_version"]).tolist():
            formats.LOGGED_SAMPLES.check(version)
    return columns


class Run:
    """A logged run: its `config`, `seed`, `metrics` table and `trajectory`."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self._about = formats.LOG.read(self.folder / "log.json")
        with reading(self.folder / "log.json"):
            self.config: Document = self._about["config"]
            self.seed: int = self._about["seed"]

    def _table(self, stem: str) -> "DataFrame":
        import pandas as pd

        with reading(path := self.folder / f"{stem}.csv"):
            if path.exists() and (lines := _whole_lines(path)):
                return _checked(pd.read_csv(io.BytesIO(lines), engine="pyarrow"), path)
        parts = []
        for path in sorted(self.folder.glob(f"{stem}-*.parquet")):
            with reading(path):
                parts.append(_checked(pd.read_parquet(path), path))
        return pd.concat(parts, ignore_index=True) if parts else None

    @cached_property
    def metrics(self) -> "DataFrame":
        """A pandas table with a row for each sample, or None if none was logged."""
        return self._table("metrics")

    @cached_property
    def trajectory(self) -> dict[str, Array]:
        """For each population, an array `[sample, agent, coordinate]`."""
        parts = list(self._parts())
        return {
            name: np.concatenate([part[f"population_{n}"] for part in parts])
            for n, name in enumerate(self._about["populations"] if parts else [])
        }

    @cached_property
    def controls(self) -> dict[str, Array]:
        """For each population of herders, `[sample, agent, input]`, if actions were logged."""
        parts = list(self._parts())
        return {
            name: np.concatenate([part[f"controls_{n}"] for part in parts])
            for n, name in enumerate(self._about["populations"])
            if parts and f"controls_{n}" in parts[0]
        }

    def column(self, name: str) -> Array:
        """One number for each sample of the trajectory.

        Args:
            name: `episode`, `seed`, `step`, `time` or `reward`.
        """
        return np.concatenate([part[name] for part in self._parts()])

    def _parts(self) -> Iterator[dict[str, Array]]:
        for path in sorted(self.folder.glob("trajectory-*.npz")):
            with reading(path), np.load(path) as arrays:
                part = self._whole(arrays, path)
            yield part
        for path in sorted(self.folder.glob("trajectory-*.mat")):
            from scipy.io import loadmat

            with reading(path):
                part = self._whole(loadmat(str(path)), path)
            yield part
        if (table := self._table("trajectory")) is not None:
            yield self._from_rows(table)

    def _whole(self, arrays: Mapping[str, Array], path: Path) -> dict[str, Array]:
        """A MAT file that was cut between two arrays would load without the rest."""
        names = (f"population_{n}" for n in range(len(self._about["populations"])))
        clock = {name: _checked(arrays, path)[name].ravel() for name in _columns_of_samples(arrays)}
        optional = (name for name in arrays if name.startswith(("controls_", "frozen_")))
        return clock | {name: arrays[name] for name in (*names, *optional)}

    def _from_rows(self, table: "DataFrame") -> dict[str, Array]:
        shapes = self._about["populations"]
        agents, first = sum(count for count, _ in shapes.values()), 0
        table = table[: len(table) - len(table) % agents]
        arrays = {name: table[name].to_numpy()[::agents] for name in _columns_of_samples(table)}
        # A table with no column for a plain third coordinate has them all under `vx`.
        under_vx = self._about["with_velocity"] if "state_2" in table else shapes
        inputs = table.filter(like="control_").to_numpy(float)
        inputs = inputs.reshape(len(table) // agents, agents, inputs.shape[1])
        frozen = table.reindex(columns=["frozen"]).to_numpy(float).reshape(-1, agents)
        for n, (name, (count, dim)) in enumerate(shapes.items()):
            span, first = slice(first, first + count), first + count
            own = inputs[:, span]
            if (given := ~np.isnan(own).all(axis=(0, 1))).any():
                arrays[f"controls_{n}"] = own[..., given]
            if not np.isnan(frozen[:, span]).all():
                arrays[f"frozen_{n}"] = frozen[:, span]
            states = table[coordinate_names(dim, name in under_vx)].to_numpy(float)
            arrays[f"population_{n}"] = states.reshape(-1, agents, dim)[:, span]
        return arrays

    def scenes(self, episode: int | None = 0) -> Iterator[Scene]:
        """The samples of an `episode`, by its number, or of all for None, ready for a renderer."""
        obstacles = self._obstacles()
        for part in self._parts():
            for t, number in enumerate(part["episode"]):
                if episode in (None, number):
                    yield self._scene(part, t, obstacles)

    def first_scenes(self) -> Iterator[Scene]:
        """The first sample of each episode."""
        latest, obstacles = -1, self._obstacles()
        for part in self._parts():
            for t in np.flatnonzero(np.diff(part["episode"], prepend=latest)):
                yield self._scene(part, int(t), obstacles)
            latest = part["episode"][-1] if len(part["episode"]) else latest

    def _obstacles(self) -> dict[str, object]:
        """By the number of the episode."""
        obstacles: dict[str, object] = {}
        if (path := self.folder / "obstacles.jsonl").exists():
            with reading(path):
                for line in _whole_lines(path).splitlines():
                    obstacles |= json.loads(line)
        return obstacles

    @cached_property
    def _static(self) -> Document:
        with_velocity = tuple(self._about["with_velocity"])
        return _static(self._about["scene"]) | {"with_velocity": with_velocity}

    def _scene(self, part: dict[str, Array], t: int, obstacles: dict[str, object]) -> Scene:
        goal = np.array([part["goal_x"][t], part["goal_y"][t]])
        names = list(enumerate(self._about["populations"]))
        places = [column[t] for name, column in part.items() if name.startswith("place_")]
        return Scene(
            seed=int(part["seed"][t]),
            step=int(part["step"][t]),
            time=float(part["time"][t]),
            agents={name: part[f"population_{n}"][t] for n, name in names},
            frozen={x: part[f"frozen_{n}"][t] > 0 for n, x in names if f"frozen_{n}" in part},
            goal=None if np.isnan(goal[0]) else goal,
            obstacles=np.array(obstacles.get(str(part["episode"][t]), [])).reshape(-1, 7),
            layout=int(part["layout"][t]) if "layout" in part else 0,
            legs=tuple(int(part[f"leg_{n}"][t]) for n in range(len(self._static["goals"]))),
            places=np.reshape(places, (-1, 2)) if places else None,
            captured=float(part["captured"][t]) if "captured" in part else None,
            **self._static,
        )

    def _episode(self, episode: int) -> Iterator[Scene]:
        if next(self.scenes(episode), None) is None:
            raise ConfigError(f"{self.folder} holds no trajectory of episode {episode}")
        return self.scenes(episode)

    def plot(self, episode: int = 0) -> "Figure":
        """A matplotlib figure of the agents' paths in an `episode`."""
        from swarmsim.renderers.plots import plot_paths

        return plot_paths(list(self._episode(episode)))

    def save_video(self, path: str | Path, episode: int = 0, fps: int = 30) -> Path:
        """Write an `episode` to the MP4 or GIF at `path`, with `fps` samples to a second."""
        return write_video(map(self.renderer().draw, self._episode(episode)), path, fps)

    def renderer(self) -> Renderer:
        """The renderer that the run's config names."""
        return Renderer.from_config(self.config.get("renderer", {}))


def load_run(folder: str | Path) -> Run:
    """Open the `folder` that a logger or `swarmsim run --out` wrote."""
    return Run(folder)
