"""An entry: the policies that were scored on a benchmark, with their outcomes and provenance."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from swarmsim.config import formats
from swarmsim.config.component import Settings
from swarmsim.config.documents import traced
from swarmsim.config.fields import Count, Natural
from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.evaluation.aggregates import mean_success
from swarmsim.evaluation.metrics import METRICS
from swarmsim.evaluation.statistics import Estimate, wilson
from swarmsim.evaluation.tables import Table
from swarmsim.experiments.benchmark.protocol import Protocol, budget_label
from swarmsim.experiments.scores import Run
from swarmsim.support.digests import digest_of

ENTRY_FOLDER, ENTRY_FILE = "entry", "entry.json"
# It cannot lead out of the entry's folder.
_File = Annotated[str, Field(pattern=r"^(policies|code)/[\w-][\w.-]*$")]
_shown = METRICS["success_rate"].show


class EntryRun(Settings):
    """One policy's file, and for each test episode a 1 if it `solved` that."""

    seed: Natural | None
    policy: _File
    solved: Annotated[str, Field(pattern="^[01]+$")]
    summary: dict[str, Any]
    history: list[dict[str, Any]]

    @property
    def outcomes(self) -> Array:
        return np.array([each == "1" for each in self.solved])


class EntryTask(Settings):
    """The `runs` on one task, and all that they were given. A given policy has no `recipe`."""

    digest: str
    aids: list[str]
    steps: dict[str, Natural] | None
    recipe: dict[str, Any] | None
    runs: list[EntryRun]


class Entry(Settings):
    """A result on a benchmark, as entry.json holds it.

    Args:
        format_version: That of the file.
        name: What the leaderboard calls it.
        description: A line about it.
        benchmark: The name of that.
        budget: In herder-steps, or None for no limit.
        lacks: The benchmark's tasks that it left out. With any, it is partial.
        versions: Those of the libraries that made it.
        files: The digest of each of its policies and modules.
        tasks: By name, its runs and what they were given.
    """

    format_version: Count = formats.ENTRY.version
    name: str
    description: str | None = None
    benchmark: str
    budget: Count | None
    lacks: list[str]
    versions: dict[str, str]
    files: dict[_File, str]
    tasks: dict[str, EntryTask]

    def check(self) -> None:
        runs = [run for task in self.tasks.values() for run in task.runs]
        if not runs or len({len(task.runs) for task in self.tasks.values()}) > 1:
            raise ConfigError("needs as many runs on each", ("tasks",))
        if unlisted := {run.policy for run in runs} - self.files.keys():
            raise ConfigError(f"lacks {min(unlisted)}", ("files",))
        self.folder = Path()

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        """From its `folder`, or from that of the benchmark run that wrote it."""
        path = entry_file(Path(folder))
        if path is None:
            raise ConfigError(f"{folder} holds no {ENTRY_FILE}; is its benchmark run finished?")
        content = formats.ENTRY.read(path)
        with traced(content, str(path)):
            entry = cls.from_config(content)
            for name, digest in entry.files.items():
                if digest_of(path.parent / name) != digest:
                    raise ConfigError(f"{name} is missing, or is not the file that was scored")
        entry.folder = path.parent
        return entry

    def check_against(self, protocol: Protocol) -> None:
        """Refuse it unless it was made on the terms of this `protocol`."""
        with traced({}, str(self.folder)):
            listed = sorted([*self.tasks, *self.lacks])
            if self.benchmark != protocol.name or listed != sorted(protocol.names):
                tasks = f"{self.benchmark} with {len(listed)} tasks"
                raise ConfigError(f"it is of {tasks}, not of {protocol.name} as that is frozen")
            if self.budget not in (None, *protocol.budgets):
                raise ConfigError(f"{protocol.name} has no budget of {budget_label(self.budget)}")
            for name, task in self.tasks.items():
                seeds = tuple(run.seed for run in task.runs)
                whole = all(len(run.solved) == protocol.episodes for run in task.runs)
                if task.digest != protocol.digest(name) or not whole:
                    raise ConfigError(f"it was scored on another version of {name}")
                if seeds != protocol.seeds and (task.recipe or seeds != (None,)):
                    raise ConfigError(f"its runs on {name} are not those of each training seed")
                if self.budget and not (task.steps and sum(task.steps.values()) <= self.budget):
                    raise ConfigError(f"its training on {name} did not keep to the budget")

    @property
    def label(self) -> str:
        """Its name and budget."""
        return f"{self.name}, {budget_label(self.budget)}"

    @property
    def score(self) -> Estimate | None:
        """The mean success over all tasks and seeds, with its interval. A partial one has none."""
        return None if self.lacks else self._success(self.tasks)

    def _success(self, tasks: Iterable[str]) -> Estimate:
        outcomes = [[run.outcomes for run in self.tasks[name].runs] for name in tasks]
        return mean_success(np.array(outcomes).swapaxes(0, 1))

    def cell(self, task: str | None = None) -> str:
        """As text, its success on one `task`, or else its score."""
        if task is not None:
            return _shown(self._success([task])) if task in self.tasks else "–"
        count = f"{len(self.tasks)} of {len(self.tasks) + len(self.lacks)} tasks"
        return _shown(self.score) if self.score else f"partial: {count}"

    def runs(self) -> Iterator[Run]:
        """As `Scores` takes them."""
        for name, task in self.tasks.items():
            for run in task.runs:
                summary = run.summary | {"success_rate": wilson(run.outcomes)}
                yield Run(self.label, name, summary, run.history)

    def table(self) -> Table:
        """A row for each task, and last the score."""
        rows = [[name, ", ".join(task.aids), self.cell(name)] for name, task in self.tasks.items()]
        title = f"{self.label}, on {self.benchmark}, with 95% intervals"
        return Table(title, ["task", "given", "success"], [*rows, ["score", "", self.cell()]], 2)


def entry_file(folder: Path) -> Path | None:
    places = folder / ENTRY_FILE, folder / ENTRY_FOLDER / ENTRY_FILE
    return folder if folder.name == ENTRY_FILE else next(filter(Path.is_file, places), None)


def read_entries(folders: Iterable[str | Path]) -> list[Entry]:
    """No two may have the same name and budget."""
    entries: dict[str, Entry] = {}
    for entry in map(Entry.read, folders):
        if (other := entries.setdefault(entry.label, entry)) is not entry:
            raise ConfigError(f"{other.folder} and {entry.folder} are both {entry.label}")
    return list(entries.values())


def leaderboard_tables(folders: Iterable[str | Path], protocol: Protocol) -> list[Table]:
    """The scores, by budget and then from the best down; and the success on each task."""
    for entry in (entries := read_entries(folders)):
        entry.check_against(protocol)

    def place(entry: Entry) -> tuple[float, bool, float]:
        score = entry.score["value"] if entry.score else None
        return entry.budget or np.inf, score is None, -(score or 0)

    entries.sort(key=place)
    scores = [[budget_label(each.budget), each.name, _given(each), each.cell()] for each in entries]
    tasks = [[task, *(each.cell(task) for each in entries)] for task in protocol.names]
    title = f"{protocol.name}: mean success, with 95% intervals"
    return [
        Table(title, ["budget", "entry", "given", "score"], scores, labels=3),
        Table("On each task", ["task", *(each.label for each in entries)], tasks),
    ]


def _given(entry: Entry) -> str:
    return ", ".join(dict.fromkeys(aid for task in entry.tasks.values() for aid in task.aids))
