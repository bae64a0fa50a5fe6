"""A task with its episodes, either derived from a seed or frozen in a file."""

import warnings
from pathlib import Path

from swarmsim.config import formats
from swarmsim.config.component import Settings
from swarmsim.config.documents import Overrides, traced
from swarmsim.config.fields import Count, Natural
from swarmsim.engine import Array
from swarmsim.errors import ConfigError, unknown
from swarmsim.state.seeds import as_seeds, evaluation_seeds
from swarmsim.support.checks import check_count
from swarmsim.support.digests import Digests, check_unchanged
from swarmsim.support.files import reading
from swarmsim.tasks import TaskConfig
from swarmsim.tasks.config import SPLITS, TaskSource
from swarmsim.tasks.feasibility import check_scorable

DEFAULT_EPISODES = 100
MAX_EPISODES = 1_000_000


class _SuiteFile(Settings):
    format_version: Count
    seed: Natural
    task: TaskConfig
    validation: list[Natural]
    test: list[Natural]
    files: Digests

    def check(self) -> None:
        if set(self.validation) & set(self.test):
            raise ConfigError("shares episodes with validation", ("test",))


def is_suite_file(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".json"


def _check_files(content: object, files: Digests) -> None:
    check_unchanged(content, files, "the suite was frozen; put it back, or freeze a new suite")


def _read(path: Path) -> _SuiteFile:
    content = formats.SUITE.read(path)
    with reading(path), traced(content, str(path)):
        # The recipe's files matter only in training.
        _check_files(content["task"] | {"training": None}, content["files"])
        return _SuiteFile.from_config(content)


class Suite:
    """A task and its episodes. A `.json` source is a frozen suite, which takes no changes."""

    def __init__(
        self,
        source: TaskSource,
        overrides: Overrides | None = None,
        seed: int | None = None,
    ) -> None:
        self._frozen: _SuiteFile | None = None
        self._source = source
        if isinstance(source, str | Path) and is_suite_file(source):
            self._frozen = _read(Path(source))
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

    def for_training(self) -> TaskConfig:
        """The config, once the files that its recipe names are checked too."""
        if self._frozen and self.config.training is None:
            problem = "this suite is too old to hold a recipe, so the default one is used"
            warnings.warn(f"{self._source}: {problem}", stacklevel=3)
        elif self._frozen:
            with traced({}, str(self._source)):
                _check_files(self.config.training, self._frozen.files)
        return self.config

    def changed(self, overrides: Overrides | None, seed: int | None) -> "Suite":
        if not overrides and seed in (None, self.seed):
            return self
        source = self._source if self._frozen else self.config
        return Suite(source, overrides, self.seed if seed is None else seed)

    def most(self, split: str) -> int:
        """How many episodes a split has."""
        return len(getattr(self._frozen, split)) if self._frozen else MAX_EPISODES

    def seeds(self, split: str, episodes: int | None = None) -> Array:
        """The first so many episodes of a split; by default 100, or all that are frozen."""
        if split not in SPLITS:
            raise ConfigError(unknown("split", split, SPLITS))
        if self._frozen is None:
            check_scorable(self.config.for_split(split))
            episodes = DEFAULT_EPISODES if episodes is None else episodes
            check_count("episodes", episodes, MAX_EPISODES)
            return evaluation_seeds(self.seed, episodes, split)
        frozen = getattr(self._frozen, split)
        check_count("episodes", len(frozen) if episodes is None else episodes, len(frozen))
        return as_seeds(frozen[:episodes])
