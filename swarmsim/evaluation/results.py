"""The outcome of an evaluation, and the forms it can be written in."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from swarmsim.config import formats
from swarmsim.config.documents import Document
from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.evaluation.episodes import Row
from swarmsim.evaluation.markup import as_latex, as_markdown
from swarmsim.evaluation.metrics import COMPARED, METRICS, extras_of, score_named
from swarmsim.evaluation.statistics import Estimate, interquartile_mean, mean
from swarmsim.evaluation.tables import KNOWLEDGE, as_text, evaluation_tables, main_table
from swarmsim.support.folders import claiming
from swarmsim.tasks import TaskConfig

_FILES = "evaluation.json", "episodes.csv", "summary.csv", "success.png"


class Result:
    """One policy's `episodes`, a row for each, and their `summary`.

    Its `knowledge` says whether its `information` was local or central, and the `map` known.
    """

    def __init__(self, policy: str, rows: list[Row], horizon: int, training: Document) -> None:
        self.policy, self.horizon, self.training = policy, horizon, training
        self._decision_ms = [row.pop("decision_ms") for row in rows]
        self.knowledge = {name: row.pop(name) for row in rows for name in KNOWLEDGE}
        self.episodes = rows

    def values(self, metric: str) -> Array:
        """Each episode's value of a `metric`, such as `return`."""
        return score_named(metric).values(self.episodes, self.horizon)

    @cached_property
    def summary(self) -> dict[str, Estimate]:
        """Each metric's `value`, with the `low` and `high` ends of its 95% interval."""
        names = *METRICS, *self.extras
        return {name: score_named(name).estimate(self.episodes, self.horizon) for name in names}

    @property
    def extras(self) -> list[str]:
        """The columns that follow from the task's own goals, bodies and metrics."""
        columns = list(self.episodes[0])
        return columns[columns.index("over_budget") + 1 :]

    @cached_property
    def timing(self) -> Document:
        """The time to choose one action in one world; within a batch, its share of the whole."""
        ms = mean(np.array(self._decision_ms))
        bounds = {"decision_ms_low": ms["low"], "decision_ms_high": ms["high"]}
        return {"decision_ms": ms["value"], **bounds, "episodes": self._decision_ms}

    def to_dict(self) -> Document:
        """Its entry in evaluation.json."""
        parts = {name: getattr(self, name) for name in ("summary", "episodes", "timing")}
        return {"policy": self.policy, **self.knowledge, **parts}


@dataclass
class Evaluation:
    """The results of one or more policies on the same episodes."""

    config: TaskConfig = field(repr=False)
    seed: int
    split: str
    results: list[Result]

    @property
    def summary(self) -> dict[str, Estimate]:
        """That of the first policy."""
        return self.results[0].summary

    @property
    def episodes(self) -> list[Row]:
        """Those of the first policy."""
        return self.results[0].episodes

    @cached_property
    def differences(self) -> list[Document]:
        """Each later policy less the first, paired episode by episode."""
        baseline, *others = self.results
        return [
            {
                "policy": other.policy,
                "baseline": baseline.policy,
                "summary": {
                    name: score_named(name).difference(
                        other.episodes, baseline.episodes, other.horizon
                    )
                    for name in (*COMPARED, *other.extras)
                },
            }
            for other in others
        ]

    @cached_property
    def across_seeds(self) -> list[Document]:
        """Interquartile means of the policies that one recipe gave with different seeds."""
        by_seed: dict[object, dict[object, Result]] = defaultdict(dict)
        for result in self.results:
            by_seed[result.training.get("recipe")].setdefault(result.training.get("seed"), result)
        return [
            {"policies": [result.policy for result in group], "summary": across_runs(group)}
            for runs in by_seed.values()
            if len(group := list(runs.values())) > 1
        ]

    def to_dict(self) -> Document:
        """The content of evaluation.json."""
        return {
            "format_version": formats.EVALUATION.version,
            "task": self.config.name,
            "seed": self.seed,
            "split": self.split,
            **self.config.cast(),
            "results": [result.to_dict() for result in self.results],
            "differences": self.differences,
            "across_seeds": self.across_seeds,
            "config": self.config.resolved(),
        }

    def save(self, folder: str | Path) -> None:
        """Write its JSON, CSV and PNG files in a `folder` that holds no other evaluation."""
        from swarmsim.evaluation.figures import success_against_time
        from swarmsim.renderers.plots import save_figure

        folder, content = Path(folder), self.to_dict()
        with claiming(folder, () if _holds(folder / "evaluation.json", content) else _FILES):
            formats.EVALUATION.write(folder / "evaluation.json", content)
        rows = ({"policy": each.policy, **row} for each in self.results for row in each.episodes)
        formats.EPISODES.write_csv(folder / "episodes.csv", rows)
        summaries = (
            {"policy": each.policy, **flatten(each.summary), **each.knowledge}
            for each in self.results
        )
        formats.SUMMARY_TABLE.write_csv(folder / "summary.csv", summaries)
        save_figure(success_against_time(content), folder / "success.png")

    def to_latex(self) -> str:
        """The main table, with a row for each policy."""
        return as_latex(main_table(self.to_dict()))

    def to_markdown(self) -> str:
        """The same table, as Markdown."""
        return as_markdown(main_table(self.to_dict()))

    def __str__(self) -> str:
        return "\n".join(map(as_text, evaluation_tables(self.to_dict())))


def _holds(path: Path, content: Document) -> bool:
    """Whether a file holds this very evaluation, but for its timing."""

    def essence(evaluation: Document) -> str:
        rows = [(each["policy"], each["episodes"]) for each in evaluation["results"]]
        return json.dumps([evaluation["config"], rows])

    try:
        return essence(formats.EVALUATION.read(path)) == essence(content)
    except (ConfigError, LookupError, TypeError):
        return False


def across_runs(results: list[Result]) -> dict[str, Estimate]:
    """Interquartile means over the `results` of several training seeds, on the same episodes."""
    return across_summaries([each.summary for each in results])


def across_summaries(summaries: list[dict[str, Estimate]]) -> dict[str, Estimate]:
    return {
        name: score_named(name).clipped(interquartile_mean([each[name] for each in summaries]))
        for name in (*COMPARED, *extras_of(summaries[0]))
    }


def flatten(summary: Document) -> Document:
    """A summary as the columns `name`, `name_low` and `name_high`."""
    return {
        name + suffix: estimate.get("censored", {}).get(part, estimate[part])
        for name, estimate in summary.items()
        for part, suffix in (("value", ""), ("low", "_low"), ("high", "_high"))
    }
