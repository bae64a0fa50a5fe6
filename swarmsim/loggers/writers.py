"""Loggers that write files."""

import csv
import io
import json
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

from swarmsim.config import formats
from swarmsim.config.fields import FilePath, Positive
from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.loggers.base import Logbook, Logger
from swarmsim.loggers.stream import Stream
from swarmsim.renderers.scene import Scene
from swarmsim.state import State
from swarmsim.support.files import atomic, inert_cell


def progress_columns(scenes: list[Scene]) -> dict[str, Array]:
    """What a replay needs of tasks with layouts or named goals."""
    columns: dict[str, object] = {
        f"leg_{n}": [x.legs[n] for x in scenes] for n in range(len(scenes[0].legs))
    }
    if scenes[0].places is not None:
        places = np.array([each.places for each in scenes])
        for p, axis in np.ndindex(places.shape[1:]):
            columns[f"place_{p}_{'xy'[axis]}"] = places[:, p, axis]
    if len(scenes[0].layouts) > 1:
        columns["layout"] = [each.layout for each in scenes]
    captured = {} if scenes[0].captured is None else {"captured": [x.captured for x in scenes]}
    return {name: np.array(values) for name, values in (columns | captured).items()}


def coordinate_names(count: int, has_velocity: bool) -> list[str]:
    named = ["x", "y", "vx", "vy"] if has_velocity else ["x", "y"]
    return (named + [f"state_{n}" for n in range(len(named), count)])[:count]


class FileLogger(Logger):
    """Writes to a new folder `run-N`.

    Args:
        directory: Where that folder is made.
        flush_seconds: The most wall time for which a sample stays only in memory.
    """

    is_base = True
    wiring = ("_stream",)
    stem: ClassVar[str]

    directory: FilePath = Path("runs")
    format: str = "csv"
    flush_seconds: Positive = 5

    def attach(self, state: State, logbook: Logbook) -> None:
        # At exit it is too late for the imports that these make, some only on first use.
        if self.format == "parquet":
            _write_parquet({"name": np.array([""], dtype=object)}, io.BytesIO())
        elif self.format == "mat":
            _write_mat({}, io.BytesIO())
        self._stream = Stream(logbook, self._write_samples)

    @property
    def folder(self) -> Path | None:
        return self._stream.folder

    def reset(self, scene: Scene) -> None:
        self._stream.begin_episode()
        self.log(scene)

    def log(self, scene: Scene) -> None:
        self._stream.add(scene, self.directory, self.flush_seconds)

    def flush(self) -> None:
        self._stream.flush()

    def _write_samples(self, stream: Stream) -> None:
        scenes = [scene for _, scene in stream.samples]
        clock = {
            "episode": np.array([episode for episode, _ in stream.samples]),
            "seed": np.array([scene.seed for scene in scenes], dtype=np.uint64),
            "step": np.array([scene.step for scene in scenes]),
            "time": np.array([scene.time for scene in scenes]),
        }
        self._write(stream, clock, scenes)

    def _write(self, stream: Stream, clock: dict[str, Array], scenes: list[Scene]) -> None:
        raise NotImplementedError

    def _part(self, stream: Stream) -> Path:
        return stream.path(f"{self.stem}-{stream.parts:06d}.{self.format}")

    def _write_table(self, stream: Stream, columns: dict[str, Any]) -> None:
        versions = np.full(len(columns["step"]), formats.LOGGED_SAMPLES.version)
        columns = {"format_version": versions} | columns
        if self.format == "csv":
            text = io.StringIO()
            rows = zip(*(column.tolist() for column in columns.values()), strict=True)
            csv.writer(text).writerows(rows if stream.parts else chain([columns], rows))
            stream.append(f"{self.stem}.csv", text.getvalue())
        else:
            with atomic(self._part(stream)) as draft:
                _write_parquet(columns, draft)


def _write_parquet(columns: dict[str, object], file: Path | io.BytesIO) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table(columns), file)


def _write_mat(arrays: dict[str, object], file: str | io.BytesIO) -> None:
    from scipy.io import savemat

    savemat(file, arrays)


class MetricLogger(FileLogger):
    """Logs the fraction captured, and the targets' distances from the goal.

    Args:
        format: That of the files.
    """

    stem = "metrics"

    format: Literal["csv", "parquet"] = "csv"

    def attach(self, state: State, logbook: Logbook) -> None:
        if "goal" not in state.arrays:
            raise ConfigError("a MetricLogger needs an environment with a goal")
        super().attach(state, logbook)

    def _write(self, stream: Stream, clock: dict[str, Array], scenes: list[Scene]) -> None:
        distances = [scene.goal_distances() for scene in scenes]
        distances = [each if len(each) else np.array([np.nan]) for each in distances]
        metrics = {
            "fraction_captured": np.array([scene.fraction_captured for scene in scenes]),
            "mean_distance": np.array([each.mean() for each in distances]),
            "max_distance": np.array([each.max() for each in distances]),
        }
        self._write_table(stream, clock | metrics)


class TrajectoryLogger(FileLogger):
    """Logs every agent's state, which is enough to draw the run again.

    Args:
        format: That of the files.
        actions: Whether a sample also has the controls and the reward of the step before it.
    """

    stem = "trajectory"

    format: Literal["npz", "mat", "csv", "parquet"] = "npz"
    actions: bool = False

    def _write(self, stream: Stream, clock: dict[str, Array], scenes: list[Scene]) -> None:
        goal = np.array([(np.nan, np.nan) if each.goal is None else each.goal for each in scenes])
        columns = clock | {"goal_x": goal[:, 0], "goal_y": goal[:, 1]} | progress_columns(scenes)
        states = {
            name: np.array([each.agents[name] for each in scenes]) for name in scenes[0].agents
        }
        controls = {
            name: np.array([each.controls[name] for each in scenes])
            for name in (scenes[0].controls if self.actions else ())
        }
        frozen = {name: np.array([x.frozen[name] for x in scenes]) for name in scenes[0].frozen}
        columns |= {"reward": np.array([each.reward for each in scenes])} if self.actions else {}
        # Obstacles stand still, so each episode's are stored once.
        obstacles = {str(episode): scene.obstacles.tolist() for episode, scene in stream.samples}
        if len(scenes[0].obstacles):
            stream.append("obstacles.jsonl", json.dumps(obstacles) + "\n")
        if self.format in ("csv", "parquet"):
            rows = self._one_row_per_agent(columns, states, controls, scenes[0].with_velocity)
            flags = {name: each[..., None].astype(float) for name, each in frozen.items()}
            shapes = {name: x.shape[:2] for name, x in states.items()}
            rows |= _by_agent(flags, {name: ["frozen"] for name in flags}, shapes)
            self._write_table(stream, rows)
            return
        arrays: dict[str, Any] = formats.LOGGED_SAMPLES.stamped(columns)
        arrays |= {f"population_{n}": x for n, x in enumerate(states.values())}
        arrays |= {f"controls_{list(states).index(name)}": u for name, u in controls.items()}
        arrays |= {f"frozen_{list(states).index(name)}": each for name, each in frozen.items()}
        with atomic(self._part(stream)) as draft:
            if self.format == "npz":
                # Through memory, as an older NumPy leaves its zip file open on a full disk.
                np.savez(content := io.BytesIO(), **arrays)
                draft.write_bytes(content.getbuffer())
            else:
                _write_mat(arrays, str(draft))

    def _one_row_per_agent(
        self,
        columns: dict[str, Array],
        states: dict[str, Array],
        controls: dict[str, Array],
        with_velocity: tuple[str, ...],
    ) -> dict[str, object]:
        counts = [x.shape[1] for x in states.values()]
        samples = len(columns["step"])
        named = {
            name: coordinate_names(x.shape[2], name in with_velocity) for name, x in states.items()
        }
        inputs = {name: [f"control_{n}" for n in range(u.shape[2])] for name, u in controls.items()}
        shapes = {name: x.shape[:2] for name, x in states.items()}
        names = [inert_cell(name) if self.format == "csv" else name for name in states]
        return {
            **{name: column.repeat(sum(counts)) for name, column in columns.items()},
            "population": np.tile(np.repeat(np.array(names, dtype=object), counts), samples),
            "agent": np.tile(np.concatenate([np.arange(count) for count in counts]), samples),
            **_by_agent(states, named, shapes),
            **_by_agent(controls, inputs, shapes),
        }


def _by_agent(
    arrays: dict[str, Array], names: dict[str, list[str]], shapes: dict[str, Any]
) -> dict[str, Array]:
    """Columns with a row for each sample and agent: NaN for a population that has no such one."""

    def values(population: str, column: str) -> Array:
        if column not in names.get(population, ()):
            return np.full(shapes[population], np.nan)
        return arrays[population][..., names[population].index(column)]

    columns = dict.fromkeys(chain(*sorted(names.values(), key=len, reverse=True)))
    return {x: np.hstack([values(each, x) for each in shapes]).ravel() for x in columns}
