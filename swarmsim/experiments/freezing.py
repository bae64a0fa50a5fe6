"""Writing a suite: a task, its recipe and its episodes, frozen in one file."""

from pathlib import Path

from swarmsim.config import formats
from swarmsim.config.component import plain
from swarmsim.config.documents import Document, Overrides
from swarmsim.errors import ConfigError, OutputError
from swarmsim.evaluation.suites import Suite, is_suite_file
from swarmsim.support.digests import digests_of
from swarmsim.support.files import check_writable
from swarmsim.tasks import Task, TaskConfig
from swarmsim.tasks.config import SPLITS, TaskSource
from swarmsim.training.inherited import training_section, users_own
from swarmsim.training.plan import Plan


def write_suite(
    task: TaskSource,
    path: str | Path,
    *,
    validation: int = 200,
    test: int = 1000,
    seed: int = 0,
    overrides: Overrides | None = None,
) -> Path:
    """Freeze a task, its recipe and its episodes in one file, with every default filled in.

    A data file whose numbers are not copied in, such as one of tracks, is known by its digest.

    Args:
        task: A built-in task's name, a YAML file, a dict or a `TaskConfig`.
        path: A new JSON file.
        validation: The number of episodes for choosing between policies.
        test: The number of episodes for reporting scores.
        seed: Picks the episodes.
        overrides: Changes to the config, by dotted keys.
    """
    path, suite = Path(path), Suite(task, overrides, seed)
    if not is_suite_file(path):
        raise ConfigError(f"{path}: a suite's name must end in .json")
    if path.exists():
        raise OutputError(f"{path} already exists, and a suite is never overwritten")
    check_writable(path)
    counts = zip(SPLITS, (validation, test), strict=True)
    splits = {split: suite.seeds(split, count).tolist() for split, count in counts}
    Task(suite.config)  # an impossible task is refused
    if suite.config.held_out:
        Task(suite.config.for_split("test"))
    frozen = _with_recipe(TaskConfig.load(suite.config))
    content = {"seed": suite.seed, "task": frozen, "files": digests_of(frozen), **splits}
    formats.SUITE.write(path, content)
    return path


def _with_recipe(config: TaskConfig) -> Document:
    """A task can be scored even if a recipe that it only inherits does not fit it."""
    try:
        return Plan.of(config).document
    except ConfigError:
        if users_own(config):
            raise
        return config.resolved() | {"training": plain(training_section(config))}
