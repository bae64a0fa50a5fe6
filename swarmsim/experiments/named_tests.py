"""The `tests:` section of a config: named batches of evaluations."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swarmsim.config import formats
from swarmsim.config.component import Component, under
from swarmsim.config.documents import Document
from swarmsim.config.fields import Count, FilePath, Natural
from swarmsim.errors import ConfigError, unknown
from swarmsim.evaluation import evaluate
from swarmsim.evaluation.episodes import check_fits
from swarmsim.evaluation.figures import curves
from swarmsim.evaluation.results import flatten
from swarmsim.evaluation.suites import Suite
from swarmsim.evaluation.tables import KNOWLEDGE, Table, table_of_results
from swarmsim.policies import load_policy
from swarmsim.policies.loading import checkpoints
from swarmsim.renderers.plots import save_figure
from swarmsim.support.folders import check_free, claim_folder, numbered_folder
from swarmsim.tasks import TaskConfig

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Case:
    """One row of a test.

    Args:
        label: Its name, or its place along the test's `axis`.
        policy: Whatever `load_policy` takes.
        overrides: Changes to the task, by dotted keys.
    """

    label: str | int | float
    policy: Any
    overrides: dict[str, Any] = field(default_factory=dict)


class NamedTest(Component):
    """Scores each of its cases on the same episodes. A subclass defines `cases`.

    Args:
        episodes: How many, for each case.
        seed: Picks the episodes.
        split: `test` or `validation`.
    """

    is_base = True
    axis = "case"

    episodes: Count = 100
    seed: Natural = 0
    split: str = "test"

    def cases(self) -> Iterator[Case]:
        """A `Case` for each row of the results."""
        raise NotImplementedError(f"{type(self).__name__} must define cases")


class RandomPolicy(NamedTest):
    """The `random` policy, as a floor."""

    def cases(self) -> Iterator[Case]:
        yield Case("random", "random")


class Checkpoint(NamedTest):
    """One checkpoint of a training run.

    Args:
        run: The run's folder.
        step: The herder-steps after which it was saved.
    """

    axis = "step"

    run: FilePath
    step: Count

    def cases(self) -> Iterator[Case]:
        found = checkpoints(self.run)
        if self.step not in found:
            raise ConfigError(unknown("step", str(self.step), map(str, found)), ("step",))
        yield Case(self.step, found[self.step])


class LatestCheckpoint(NamedTest):
    """The last checkpoint of a training run.

    Args:
        run: The run's folder.
    """

    axis = "step"

    run: FilePath

    def cases(self) -> Iterator[Case]:
        yield Case(*max(checkpoints(self.run).items()))


class AllCheckpoints(NamedTest):
    """Every checkpoint of a training run.

    Args:
        run: The run's folder.
    """

    axis = "step"

    run: FilePath

    def cases(self) -> Iterator[Case]:
        for step, path in checkpoints(self.run).items():
            yield Case(step, path)


class Robustness(NamedTest):
    """One policy, on the task as it is and under some changes.

    Args:
        policy: Whatever `load_policy` takes.
        conditions: By each condition's name, its overrides.
    """

    axis = "condition"

    policy: Any = "heuristic"
    conditions: dict[str, dict[str, Any]]

    def cases(self) -> Iterator[Case]:
        yield Case("nominal", self.policy)
        for name, overrides in self.conditions.items():
            yield Case(name, self.policy, overrides)


def tests_of(config: TaskConfig) -> dict[str, NamedTest]:
    with config.locating_errors("tests"):
        tests = {}
        for name, block in (config.tests or {}).items():
            with under(name):
                tests[str(name)] = NamedTest.from_config(block)
        return tests


def results_table(content: Document) -> Table:
    rows = [([row["case"]], row) for row in content["rows"]]
    unfinished = "" if content["complete"] else " (unfinished)"
    title = f"{content['test']} on {content['task']}{unfinished}"
    return table_of_results(title, [content["axis"]], rows)


def results_figure(content: Document) -> "Figure":
    return curves(content["axis"], {"": [(row["case"], row["summary"]) for row in content["rows"]]})


def run_test(
    config: TaskConfig,
    name: str | None = None,
    out: str | Path | None = None,
    *,
    trust: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> tuple[Path, Document]:
    """Run a test, the first by default. Its files are rewritten as each row is finished."""
    tests = tests_of(config)
    if not tests:
        raise ConfigError("there is no `tests:` section", source=config.origin)
    name = next(iter(tests)) if name is None else name
    if name not in tests:
        raise ConfigError(unknown("test", name, tests), source=config.origin)
    if out is not None:
        check_free(Path(out))
    test, prepared = tests[name], []
    with config.locating_errors("tests", name):
        for case in test.cases():
            suite = Suite(config.overridden(case.overrides), seed=test.seed)
            suite.seeds(test.split, test.episodes)
            scored = suite.config.for_split(test.split)
            policy = load_policy(
                case.policy, scored, trust=trust, from_config=isinstance(case.policy, str)
            )
            check_fits(policy, scored)
            prepared.append((case, suite, policy))
        if not prepared:
            raise ConfigError("this test has no cases")

    folder = numbered_folder("runs", name) if out is None else claim_folder(out)
    content: Document = {"test": name, "task": config.name, "axis": test.axis, "rows": []}
    content |= {"settings": test.to_config(), "config": config.resolved()}
    for case, suite, policy in prepared:
        if progress:
            progress(len(content["rows"]), len(prepared))
        evaluation = evaluate(policy, suite, test.episodes, split=test.split)
        about = {"case": case.label, "overrides": case.overrides, **evaluation.config.cast()}
        content["rows"].append(about | evaluation.results[0].to_dict())
        content["complete"] = len(content["rows"]) == len(prepared)
        formats.NAMED_TEST.write(folder / "test.json", content)
        table = (
            {test.axis: row["case"], **flatten(row["summary"]), **{k: row[k] for k in KNOWLEDGE}}
            for row in content["rows"]
        )
        formats.SUMMARY_TABLE.write_csv(folder / "test.csv", table)
    save_figure(results_figure(content), folder / "test.png")
    return folder, content
