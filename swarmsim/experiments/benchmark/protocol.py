"""A benchmark's frozen terms: its tasks, test episodes, training seeds and budgets."""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from swarmsim.config import formats
from swarmsim.config.component import Settings, plain
from swarmsim.config.documents import OPEN_FOLDER, Document, load_document, named_tasks, traced
from swarmsim.config.fields import Count, Natural
from swarmsim.errors import ConfigError, OutputError, unknown
from swarmsim.support.digests import digest_of_data, digests_of
from swarmsim.tasks import TaskConfig

OPEN_BENCHMARK = OPEN_FOLDER / "open-v0.json"
UNLIMITED = "unlimited"
# These sections of a task's file make no difference to a score.
_UNSCORED = "description", "logger", "renderer", "training", "tests", "sweep", "fit"


class Protocol(Settings):
    """The file of a benchmark. Its `tasks` map a name, or a path from the file, to a digest."""

    format_version: Count = formats.BENCHMARK.version
    name: str
    budgets: tuple[Count, ...]
    seeds: tuple[Natural, ...]
    episodes: Count
    episode_seed: Natural = 0
    tasks: dict[str, str]

    def check(self) -> None:
        for key in "budgets", "seeds", "tasks":
            if not (values := getattr(self, key)) or len(set(values)) < len(values):
                raise ConfigError("needs at least one value, and none twice", (key,))
        if len(self.names) < len(self.tasks):
            raise ConfigError("two files have the same name", ("tasks",))
        self.folder = Path()

    @classmethod
    def read(cls, path: str | Path | None) -> Self:
        path = Path(path or OPEN_BENCHMARK)
        content = formats.BENCHMARK.read(path)
        with traced(content, str(path)):
            protocol = cls.from_config(content)
        protocol.folder = path.parent
        return protocol

    @property
    def names(self) -> dict[str, str]:
        """The keys of `tasks`, by what results call them."""
        return {key if key in named_tasks() else Path(key).stem: key for key in self.tasks}

    def digest(self, task: str) -> str:
        """Changes with the task, and with the episodes and seeds by which it is scored."""
        terms = self.episodes, self.episode_seed, self.seeds
        return digest_of_data([self.tasks[self.names[task]], terms])

    def document(self, task: str) -> Document:
        """That of a task, to lay more over. It is refused if it is not as it was frozen."""
        key = self.names[task]
        source = key if key in named_tasks() else self.folder / key
        if digest_of_task(source) != self.tasks[key]:
            advice = "put it back as it was, or freeze a new version of the benchmark"
            raise ConfigError(f"{task} has changed since {self.name} was frozen; {advice}")
        return load_document({"extends": source, "name": task})

    def named(self, start: str) -> list[str]:
        """The task of this name, or all that begin with it and a hyphen, as `Evade` gives two."""
        found = [name for name in self.names if f"{name}-".lower().startswith(f"{start}-".lower())]
        if not found:
            raise ConfigError(unknown(f"task of {self.name}", start, self.names))
        return found

    def chosen(self, starts: str | Iterable[str] | None) -> list[str]:
        """In the benchmark's own order; all of them if None."""
        starts = [starts] if isinstance(starts, str) else starts or self.names
        wanted = {name for start in starts for name in self.named(start)}
        return [name for name in self.names if name in wanted]

    def budget(self, given: str | float | None) -> int | None:
        """In herder-steps, from such as `2M` or 2e6. By default the least; None is no limit."""
        if given is None:
            return min(self.budgets)
        text = str(given).replace(" ", "").lower()
        if text == UNLIMITED:
            return None
        with suppress(ValueError):
            if (steps := float(text.replace("m", "e6"))) in self.budgets:
                return int(steps)
        raise ConfigError(unknown("budget", given, map(budget_label, [*self.budgets, None])))


def budget_label(steps: int | None) -> str:
    if steps is None:
        return UNLIMITED
    return str(steps) if steps % 100_000 else f"{steps / 1e6:g}M"


def digest_of_task(source: str | Path) -> str:
    """Of the task as it is written, so that a new parameter of ours does not change it."""
    config = TaskConfig.load(source)
    written = {key: block for key, block in config.document.items() if key not in _UNSCORED}
    files = sorted(map(str, digests_of(config.resolved()).values()))
    return digest_of_data([json.dumps(plain(written), sort_keys=True), files])


def freeze_benchmark(
    tasks: Sequence[str | Path],
    path: str | Path,
    *,
    budgets: Sequence[float] = (2e6, 20e6),
    seeds: Sequence[int] = (0, 1, 2),
    episodes: int = 500,
) -> Path:
    """Write the file of a benchmark, which is named after it.

    Args:
        tasks: Built-in tasks' names, or YAML files, which must then stay where they are.
        path: A new JSON file.
        budgets: In herder-steps. There is always one with no limit too.
        seeds: Those of training.
        episodes: The number of test episodes of each task.
    """
    if (path := Path(path)).exists():
        raise OutputError(f"{path} already exists, and a benchmark is never overwritten")
    digests = {
        str(x) if x in named_tasks() else Path(os.path.relpath(x, path.parent)).as_posix(): (
            digest_of_task(x)
        )
        for x in tasks
    }
    terms = {"budgets": budgets, "seeds": seeds, "episodes": episodes, "tasks": digests}
    formats.BENCHMARK.write(path, Protocol.from_config({"name": path.stem} | terms).to_config())
    return path
