"""Loggers that stream to disk in bounded memory."""

import atexit
import csv
import importlib
import io
import json
import os
import time
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

from swarmsim.config.fields import FilePath, Positive
from swarmsim.errors import ConfigError
from swarmsim.files import FORMAT_VERSION, as_text, atomic, writing
from swarmsim.kernels.compiler import Array
from swarmsim.loggers.base import Logbook, Logger
from swarmsim.scene import Scene
from swarmsim.state import State

BUFFER_BYTES = 8_000_000
_BYTES_PER_SCENE = 1500
_LIBRARIES = {"parquet": ("pyarrow.parquet", "pandas"), "mat": ("scipy.io",)}
_UNFLUSHED: set["FileLogger"] = set()


@atexit.register
def _flush_all() -> None:
    """A script that never closes its simulator loses nothing."""
    with ExitStack() as flushes:  # one that fails must not stop the others
        for logger in _UNFLUSHED:
            flushes.callback(logger.flush)


def coordinate_names(count: int) -> list[str]:
    named = ["x", "y", "vx", "vy"] if count >= 4 else ["x", "y"]
    return named + [f"state_{n}" for n in range(len(named), count)]


def append(path: Path, text: str) -> None:
    """Add whole lines to a file, or nothing."""
    with writing(path), path.open("ab", buffering=0) as file:
        size, pending = file.tell(), memoryview(text.encode())
        try:
            while pending:
                pending = pending[file.write(pending) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise


class FileLogger(Logger):
    """Writes to a new folder `run-N` in `directory`, at least every `flush_seconds`."""

    is_base = True
    stem: ClassVar[str]

    directory: FilePath = Path("runs")
    format: str = "csv"
    flush_seconds: Positive = 5

    def attach(self, state: State, logbook: Logbook) -> None:
        for module in _LIBRARIES.get(self.format, ()):  # at exit it is too late to import them
            importlib.import_module(module)
        self._logbook, self._episode = logbook, -1
        self._buffer: list[tuple[int, Scene]] = []
        self._parts, self._flushed = 0, time.monotonic()

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts files of its own."""
        return vars(self) | {"_buffer": [], "_parts": 0}

    def reset(self, scene: Scene) -> None:
        self._episode += 1
        self.log(scene)

    def log(self, scene: Scene) -> None:
        self.folder = self._logbook.folder(self.directory, scene)
        self._buffer.append((self._episode, scene))
        _UNFLUSHED.add(self)
        size = _BYTES_PER_SCENE + sum(x.nbytes for x in scene.agents.values())
        overdue = time.monotonic() - self._flushed > self.flush_seconds
        if overdue or size * len(self._buffer) > BUFFER_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._buffer:
            scenes = [scene for _, scene in self._buffer]
            clock = {
                "episode": np.array([episode for episode, _ in self._buffer]),
                "seed": np.array([scene.seed for scene in scenes], dtype=np.uint64),
                "step": np.array([scene.step for scene in scenes]),
                "time": np.array([scene.time for scene in scenes]),
            }
            self._write(clock, scenes)
            self._buffer.clear()
            _UNFLUSHED.discard(self)
            self._parts += 1
        self._flushed = time.monotonic()

    def _write(self, clock: dict[str, Array], scenes: list[Scene]) -> None:
        raise NotImplementedError

    def _part(self) -> Path:
        return self.folder / f"{self.stem}-{self._parts:06d}.{self.format}"

    def _write_table(self, columns: dict[str, Any]) -> None:
        columns = {"format_version": np.full(len(columns["step"]), FORMAT_VERSION)} | columns
        if self.format == "csv":
            text = io.StringIO()
            rows = zip(*(column.tolist() for column in columns.values()), strict=True)
            csv.writer(text).writerows(rows if self._parts else chain([columns], rows))
            append(self.folder / f"{self.stem}.csv", text.getvalue())
        else:
            import pyarrow.parquet

            with atomic(self._part()) as draft:
                pyarrow.parquet.write_table(pyarrow.table(columns), draft)


class MetricLogger(FileLogger):
    """The fraction captured and the targets' distances from the goal, as CSV or Parquet."""

    stem = "metrics"

    format: Literal["csv", "parquet"] = "csv"

    def _write(self, clock: dict[str, Array], scenes: list[Scene]) -> None:
        distances = np.array([scene.goal_distances() for scene in scenes])
        if not distances.size:
            raise ConfigError("a MetricLogger needs an environment with a goal")
        metrics = {
            "fraction_captured": (distances <= scenes[0].goal_radius).mean(axis=1),
            "mean_distance": distances.mean(axis=1),
            "max_distance": distances.max(axis=1),
        }
        self._write_table(clock | metrics)


class TrajectoryLogger(FileLogger):
    """Every agent's state, as NPZ, MAT, CSV or Parquet: enough to draw the run again."""

    stem = "trajectory"

    format: Literal["npz", "mat", "csv", "parquet"] = "npz"

    def _write(self, clock: dict[str, Array], scenes: list[Scene]) -> None:
        goal = np.array([(np.nan, np.nan) if each.goal is None else each.goal for each in scenes])
        columns = clock | {"goal_x": goal[:, 0], "goal_y": goal[:, 1]}
        states = {
            name: np.array([each.agents[name] for each in scenes]) for name in scenes[0].agents
        }
        # Obstacles stand still, so each episode's are stored once.
        obstacles = {str(episode): scene.obstacles.tolist() for episode, scene in self._buffer}
        if len(scenes[0].obstacles):
            append(self.folder / "obstacles.jsonl", json.dumps(obstacles) + "\n")
        if self.format in ("csv", "parquet"):
            self._write_table(self._one_row_per_agent(columns, states))
            return
        arrays: dict[str, Any] = columns | {"format_version": FORMAT_VERSION}
        arrays |= {f"population_{n}": x for n, x in enumerate(states.values())}
        with atomic(self._part()) as draft:
            if self.format == "npz":
                np.savez(draft, **arrays)
            else:
                from scipy.io import savemat

                savemat(str(draft), arrays)

    def _one_row_per_agent(
        self, columns: dict[str, Array], states: dict[str, Array]
    ) -> dict[str, Any]:
        counts = [x.shape[1] for x in states.values()]
        width, samples = max(x.shape[2] for x in states.values()), len(columns["step"])
        padded = [
            np.pad(x, ((0, 0), (0, 0), (0, width - x.shape[2])), constant_values=np.nan)
            for x in states.values()
        ]
        coordinates = np.concatenate(padded, axis=1).reshape(-1, width).T
        names = [as_text(name) if self.format == "csv" else name for name in states]
        return {
            **{name: column.repeat(sum(counts)) for name, column in columns.items()},
            "population": np.tile(np.repeat(np.array(names, dtype=object), counts), samples),
            "agent": np.tile(np.concatenate([np.arange(count) for count in counts]), samples),
            **dict(zip(coordinate_names(width), coordinates, strict=True)),
        }
