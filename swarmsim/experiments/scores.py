"""Several methods' scores on several tasks, over their training seeds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from swarmsim.config.documents import Document
from swarmsim.engine import Array
from swarmsim.errors import ConfigError, unknown
from swarmsim.evaluation.aggregates import probability_of_improvement, stratified_iqm
from swarmsim.evaluation.metrics import METRICS, score_named
from swarmsim.evaluation.statistics import Estimate
from swarmsim.evaluation.tables import HEADLINE, Table, summary_table

Summary = dict[str, Estimate]
# With more methods than this, each is compared with the first alone.
_MOST_PAIRED = 6


class Run(NamedTuple):
    """One policy on one task."""

    method: str
    task: str
    summary: Summary
    history: Sequence[dict[str, Any]] = ()  # the `step` and `summary` of each validation


class Scores:
    """Each method's scores on the same `tasks`, in the arrays that rliable takes.

    The `methods` are those with as many `runs` on every task. Any others are `left_out`, as are
    those that have `failed` in a trial.
    """

    def __init__(self, runs: Iterable[Run], failed: Collection[str] = ()) -> None:
        runs = list(runs)
        self.tasks = list(dict.fromkeys(run.task for run in runs))
        grouped: dict[str, dict[str, list[Run]]] = defaultdict(lambda: {x: [] for x in self.tasks})
        for run in runs:
            grouped[run.method][run.task].append(run)
        # By method, as [run][task].
        self._runs = {
            method: list(zip(*by_task.values(), strict=True))
            for method, by_task in grouped.items()
            if len(set(map(len, by_task.values()))) == 1 and method not in failed
        }
        self.methods = list(self._runs)
        self.left_out = [x for x in dict.fromkeys([*grouped, *failed]) if x not in self._runs]

    def on(self, task: str) -> "Scores":
        """The scores on one `task` alone."""
        if task not in self.tasks:
            raise ConfigError(unknown("task", task, self.tasks))
        column = self.tasks.index(task)
        return Scores(row[column] for rows in self._runs.values() for row in rows)

    def final(self, metric: str = "success_rate") -> dict[str, Array]:
        """By method, the `metric` of each run's best checkpoint, as `[run, task]`."""
        return {method: self._final(method, metric)[0] for method in self.methods}

    def steps(self) -> dict[str, Array]:
        """By method that was trained, the herder-steps of each frame of its `curves`."""
        frames = {}
        for method, rows in self._runs.items():
            steps = [[entry["step"] for entry in run.history] for row in rows for run in row]
            if all(steps):
                shared = max(each[0] for each in steps), min(each[-1] for each in steps)
                frames[method] = np.unique(np.clip(steps[0], *shared))
        return frames

    def curves(self, metric: str = "success_rate") -> dict[str, Array]:
        """By method that was trained, the `metric` on validation, as `[run, task, frame]`.

        Where tasks were validated at different steps, they are interpolated to the first one's.
        """
        return {name: self._curve(name, metric, steps)[0] for name, steps in self.steps().items()}

    def interquartile_means(self, metric: str = "success_rate") -> dict[str, Estimate]:
        """By method, the `metric`'s `value` over all runs and tasks, with its `low` and `high`."""
        return {method: stratified_iqm(*self._final(method, metric)) for method in self.methods}

    def improvement(self, method: str, rival: str, metric: str = "success_rate") -> Estimate:
        """The chance that a run of a `method` has a better `metric` than one of a `rival`."""
        pair = (score_named(metric).sign * self._final(x, metric)[0] for x in (method, rival))
        return probability_of_improvement(*pair)

    def learning(self) -> dict[str, list[tuple[int, Summary]]]:
        """By method that was trained, each frame's step and interquartile means."""
        points = {}
        for method, steps in self.steps().items():
            curves = {name: self._curve(method, name, steps) for name in HEADLINE}
            points[method] = [
                (int(step), {name: stratified_iqm(*x[..., frame]) for name, x in curves.items()})
                for frame, step in enumerate(steps)
            ]
        return points

    def to_dict(self) -> Document:
        """The content of methods.json."""
        learning = self.learning()
        methods = {
            method: {
                "final": {name: _listed(self._final(method, name)[0]) for name in HEADLINE},
                "summary": summary,
                "learning": [{"step": n, "summary": x} for n, x in learning.get(method, ())],
            }
            for method, summary in self._summaries().items()
        }
        about = {"tasks": self.tasks, "left_out": self.left_out}
        return about | {"methods": methods, "improvements": self._improvements()}

    def tables(self) -> list[Table]:
        """The interquartile means and, if there are several methods, the chances of improvement."""
        over = f"{len(self.tasks)} task{'s' * (len(self.tasks) > 1)}"
        title = f"Interquartile means over all runs on {over}, with 95% bootstrap intervals"
        if self.left_out:
            title += f"; left out, for missing trials: {'; '.join(self.left_out)}"
        rows = (([name, len(self._runs[name])], x) for name, x in self._summaries().items())
        means = summary_table(title, ["method", "runs"], rows)
        chances = [
            [x["method"], x["rival"], *map(METRICS["success_rate"].show, x["summary"].values())]
            for x in self._improvements()
        ]
        header = ["method", "rival", *(f"in {METRICS[name].label}" for name in HEADLINE)]
        title = "The chance that a run of one method beats a run of another"
        return [means, Table(title, header, chances, labels=2)] if chances else [means]

    def _summaries(self) -> dict[str, Summary]:
        means = {name: self.interquartile_means(name) for name in HEADLINE}
        return {method: {name: means[name][method] for name in means} for method in self.methods}

    def _improvements(self) -> list[Document]:
        pairs = combinations(self.methods, 2)
        return [
            {
                "method": method,
                "rival": rival,
                "summary": {name: self.improvement(method, rival, name) for name in HEADLINE},
            }
            for rival, method in pairs
            if len(self.methods) <= _MOST_PAIRED or rival == self.methods[0]
        ]

    def _final(self, method: str, metric: str) -> Array:
        """The values and whether each was cut off, as `[2, run, task]`."""
        if method not in self._runs:
            raise ConfigError(unknown("method", method, self.methods))
        pairs = [[_measured(run.summary, metric) for run in row] for row in self._runs[method]]
        return np.moveaxis(np.array(pairs, float), -1, 0)

    def _curve(self, method: str, metric: str, steps: Array) -> Array:
        """The validation scores and whether each was cut off, as `[2, run, task, frame]`."""

        def interpolated(run: Run) -> list[Array]:
            own = [entry["step"] for entry in run.history]
            pairs = np.array([_measured(entry["summary"], metric) for entry in run.history], float)
            return [np.interp(steps, own, column) for column in pairs.T]

        return np.moveaxis(np.array([list(map(interpolated, x)) for x in self._runs[method]]), 2, 0)


def _measured(summary: Summary, metric: str) -> tuple[float | None, bool]:
    """A value, and whether the horizon cut it off."""
    if metric not in summary:
        raise ConfigError(unknown("metric", metric, summary))
    return summary[metric]["value"], "value" in summary[metric].get("censored", ())


def _listed(scores: Array) -> list[list[float | None]]:
    """With None for NaN, which JSON lacks."""
    return [[None if np.isnan(x) else float(x) for x in row] for row in scores]
