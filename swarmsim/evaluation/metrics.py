"""What is summarised, and how."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from swarmsim.engine import Array
from swarmsim.evaluation import statistics
from swarmsim.evaluation.statistics import Estimate

Rows = Sequence[dict[str, Any]]


@dataclass(frozen=True)
class Score:
    column: str  # of an episode's row
    label: str
    sign: int  # +1 if more is better, -1 if less is
    style: str = ".1f"
    statistic: Literal["mean", "median", "rate"] = "mean"
    limits: tuple[float, float] = (-math.inf, math.inf)
    solved_only: bool = False
    # Whether it means anything in an episode that was stopped for going over its budget.
    survives_disqualification: bool = False
    # Whether only some tasks have it. An episode may then lack a value, which is left out.
    extra: bool = False

    def values(self, rows: Rows, never: float) -> Array:
        """What did not happen counts as `never` in a median, and what is unknown is NaN."""
        if self.solved_only or self.extra:
            found = [row[self.column] for row in rows if row["success"] or self.extra]
            return np.array([value for value in found if value is not None], dtype=float)
        missing = never if self.statistic == "median" else math.nan
        found = [row[self.column] for row in rows]
        return np.array([missing if value is None else value for value in found], dtype=float)

    def is_known(self, rows: Rows) -> bool:
        """Stopping early saves costs, so a disqualified policy would look better than it is."""
        return self.survives_disqualification or not any(row["return"] is None for row in rows)

    def _is_rate(self, rows: Rows) -> bool:
        return self.statistic == "rate" or isinstance(rows[0][self.column], bool)

    def estimate(self, rows: Rows, horizon: int) -> Estimate:
        # Where success is to last, nothing is ever gathered.
        if not self.is_known(rows) or (self.statistic == "median" and "lasted" in rows[0]):
            return statistics.no_estimate()
        values, (lowest, highest) = self.values(rows, math.inf), self.limits
        if self._is_rate(rows):
            return statistics.wilson(values)
        if self.statistic == "median":
            return statistics.median(values, horizon)
        if math.isfinite(highest):
            return statistics.mean(values, lowest, highest)
        # Episodes that all ran to the horizon hardly differ, and hide how little a success costs.
        hidden = self in _COSTS and not any(row["success"] for row in rows)
        return self.clipped(statistics.mean(values, lowest if hidden else None))

    def difference(self, rows: Rows, baseline: Rows, horizon: int) -> Estimate:
        """Paired, episode by episode."""
        if not (self.is_known(rows) and self.is_known(baseline)):
            return statistics.no_estimate()
        if self.extra:
            pairs = zip(rows, baseline, strict=True)
            known = [pair for pair in pairs if all(row[self.column] is not None for row in pair)]
            rows, baseline = [a for a, _ in known], [b for _, b in known]
        if not rows or (self.statistic == "median" and "lasted" in rows[0]):
            return statistics.no_estimate()
        a, b = self.values(rows, math.inf), self.values(baseline, math.inf)
        if self.statistic == "mean" and not self._is_rate(rows):
            return statistics.mean(a - b)  # even if the values happen to be 0 and 1 alone
        statistic: Any = np.median if self.statistic == "median" else np.mean
        return statistics.paired_difference(statistic, a, b, horizon)

    def clipped(self, estimate: Estimate) -> Estimate:
        if estimate["low"] is None or estimate["high"] is None:
            return estimate
        low, high = np.clip([estimate["low"], estimate["high"]], *self.limits).tolist()
        return estimate | {"low": low, "high": high}

    def show(self, estimate: Estimate) -> str:
        censored, low, high = estimate.get("censored", {}), estimate["low"], estimate["high"]
        if estimate["value"] is None or "value" in censored:
            return censored.get("value", "–")
        if low is None or (high is None and "high" not in censored) or low == high:
            # In a large unit of length, a whole path may be less than 1.
            text = format(value := estimate["value"], self.style)
            return text if text.strip("-0.") or not value else f"{value:.2g}"
        # As many more digits as it takes to tell the bounds apart.
        styles = (f"z.{digits}{self.style[-1]}" for digits in range(int(self.style[1:-1]), 20))
        style = next((s for s in styles if high is None or f"{low:{s}}" != f"{high:{s}}"), "g")
        upper = censored.get("high") or format(high, style)
        return f"{estimate['value']:{style}} [{low:{style}}, {upper}]"


_SHARE, _AMOUNT = (0.0, 1.0), (0.0, math.inf)
METRICS = {
    "success_rate": Score(
        "success", "success", +1, ".1%", "rate", _SHARE, survives_disqualification=True
    ),
    "return": Score("return", "return", +1),
    "gathering_steps": Score(
        "gathering_steps",
        "gathering steps",
        -1,
        ".0f",
        "median",
        _AMOUNT,
        survives_disqualification=True,
    ),
    "settling_steps": Score(
        "settling_steps",
        "settling steps",
        -1,
        ".0f",
        "median",
        _AMOUNT,
        survives_disqualification=True,
    ),
    "solved_steps": Score(
        "length", "steps when solved", -1, ".0f", limits=_AMOUNT, solved_only=True
    ),
    "fraction_captured": Score(
        "fraction_captured", "final fraction captured", +1, ".3f", limits=_SHARE
    ),
    "path_length": Score("path_length", "herder path length", -1, ".0f", limits=_AMOUNT),
    "control_effort": Score("control_effort", "control effort", -1, ".0f", limits=_AMOUNT),
    "path_efficiency": Score(
        "path_efficiency", "path efficiency", +1, ".3f", limits=_AMOUNT, solved_only=True
    ),
    "lost_target_rate": Score("lost_target", "lost a target", -1, ".1%", "rate", _SHARE),
    "model_calls": Score(
        "model_calls",
        "model calls per action",
        -1,
        ".0f",
        limits=_AMOUNT,
        survives_disqualification=True,
    ),
    "over_budget_rate": Score(
        "over_budget", "over budget", -1, ".1%", "rate", _SHARE, survives_disqualification=True
    ),
}
_EXTRAS = {
    "failed": Score("failed", "failed", -1, ".1%", "rate", _SHARE, extra=True),
    "collisions": Score("collisions", "collisions", -1, ".2f", limits=_AMOUNT, extra=True),
    "lasted": Score("lasted", "steps lasted", +1, ".0f", limits=_AMOUNT, extra=True),
}


def score_named(name: str) -> Score:
    """One of ours, one of a goal's, or else one of the task's own `metrics`."""
    if name in METRICS or name in _EXTRAS:
        return (METRICS | _EXTRAS)[name]
    what, _, goal = name.partition("/")
    if what == "entered" and goal:
        return Score(name, f"entered {goal}", -1, ".1%", "rate", _SHARE, extra=True)
    if goal:
        limits = _SHARE if what == "captured" else _AMOUNT
        return Score(name, f"{what}: {goal}", +1, ".3f", limits=limits, extra=True)
    return Score(name, name, +1, ".3f", extra=True)


def extras_of(*summaries: Mapping[str, object] | None) -> list[str]:
    """The names in some summaries that not every task has."""
    return list({name: None for each in summaries for name in each or () if name not in METRICS})


_COSTS = METRICS["path_length"], METRICS["control_effort"]
# The metrics that are compared between policies and across training seeds.
COMPARED = "success_rate", "return", "gathering_steps", "settling_steps", "path_length"
