"""A task with its episodes, either derived from a seed or frozen in a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from swarmsim.config.component import Settings
from swarmsim.config.documents import traced
from swarmsim.config.fields import Count, Natural
from swarmsim.engine import Array
from swarmsim.errors import ConfigError, OutputError, unknown
from swarmsim.state.seeds import as_seeds, evaluation_seeds
from swarmsim.support.checks import check_count
from swarmsim.support.files import read_json, write_json
from swarmsim.tasks import Task, TaskConfig
from swarmsim.tasks.config import TaskSource
from swarmsim.tasks.feasibility import check_scorable

SPLITS = "validation", "test"
DEFAULT_EPISODES = 100
MAX_EPISODES = 1_000_000


class _SuiteFile(Settings):
    format_version: Count
    seed: Natural
    task: TaskConfig
    validation: list[Natural]
    test: list[Natural]

    def check(self) -> None:
        if set(self.validation) & set(self.test):
            raise ConfigError("shares episodes with validation", ("test",))


def is_suite_file(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".json"


class Suite:
    """A task and its episodes. A `.json` source is a frozen suite, which takes no changes."""

    def __init__(
        self,
        source: TaskSource,
        overrides: Mapping[str, Any] | None = None,
        seed: int | None = None,
    ) -> None:
        self._frozen: _SuiteFile | None = None
        self._source = source
        if isinstance(source, str | Path) and is_suite_file(source):
            content = read_json(Path(source))
            with traced(content, str(source)):
                self._frozen = _SuiteFile.from_config(content)
            if overrides or seed not in (None, self._frozen.seed):
                raise ConfigError(
                    "a suite is frozen: it takes no overrides or seed", source=str(source)
                )
            self.config, self.seed = self._frozen.task, self._frozen.seed
        else:
            self.config, self.seed = (
                TaskConfig.load(source, overrides),
                int(as_seeds([seed or 0])[0]),
            )

    def changed(self, overrides: Mapping[str, Any] | None, seed: int | None) -> "Suite":
        if not overrides and seed in (None, self.seed):
            return self
        source = self._source if self._frozen else self.config
        return Suite(source, overrides, self.seed if seed is None else seed)

    def seeds(self, split: str, episodes: int | None = None) -> Array:
        """The first so many episodes of a split; by default 100, or all that are frozen."""
        if split not in SPLITS:
            raise ConfigError(unknown("split", split, SPLITS))
        if self._frozen is None:
            check_scorable(self.config)
            episodes = DEFAULT_EPISODES if episodes is None else episodes
            check_count("episodes", episodes, MAX_EPISODES)
            return evaluation_seeds(self.seed, episodes, split)
        frozen = getattr(self._frozen, split)
        check_count("episodes", len(frozen) if episodes is None else episodes, len(frozen))
        return as_seeds(frozen[:episodes])


def write_suite(
    task: TaskSource,
    path: str | Path,
    *,
    validation: int = 200,
    test: int = 1000,
    seed: int = 0,
    overrides: Mapping[str, Any] | None = None,
) -> Path:
    """Freeze a task, with every default filled in, and the seeds of its two splits."""
    path, suite = Path(path), Suite(task, overrides, seed)
    if not is_suite_file(path):
        raise ConfigError(f"{path}: a suite's name must end in .json")
    if path.exists():
        raise OutputError(f"{path} already exists, and a suite is never overwritten")
    counts = zip(SPLITS, (validation, test), strict=True)
    splits = {split: suite.seeds(split, count).tolist() for split, count in counts}
    Task(suite.config)  # an impossible task is refused
    write_json(path, {"seed": suite.seed, "task": suite.config.resolved(), **splits})
    return path
