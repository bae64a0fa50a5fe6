"""What is summarised, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmsim.evaluation.statistics import Estimate, Statistic, bootstrap, wilson
from swarmsim.kernels.compiler import Array


@dataclass(frozen=True)
class Metric:
    column: str  # of an episode's row
    label: str
    sign: int  # +1 if more is better, -1 if less is
    style: str = ".1f"
    statistic: Statistic = np.mean
    is_rate: bool = False
    solved_only: bool = False

    def values(self, rows: Sequence[dict[str, Any]], horizon: int) -> Array:
        """What never happened counts as the horizon, so that failing never looks faster."""
        if self.solved_only:
            found = [row[self.column] for row in rows if row["success"]]
            return np.array([value for value in found if value is not None], dtype=float)
        found = [row[self.column] for row in rows]
        return np.array([horizon if value is None else value for value in found], dtype=float)

    def estimate(self, rows: Sequence[dict[str, Any]], horizon: int) -> Estimate:
        values = self.values(rows, horizon)
        return wilson(values) if self.is_rate else bootstrap(self.statistic, values)

    def show(self, estimate: Estimate) -> str:
        if estimate["value"] is None:
            return "–"
        text = format(estimate["value"], self.style)
        if estimate["low"] is None or estimate["high"] is None:
            return text
        return f"{text} [{estimate['low']:{self.style}}, {estimate['high']:{self.style}}]"


METRICS = {
    "success_rate": Metric("success", "success", +1, ".1%", is_rate=True),
    "return": Metric("return", "return", +1),
    "gathering_steps": Metric("gathering_steps", "gathering steps", -1, ".0f", np.median),
    "settling_steps": Metric("settling_steps", "settling steps", -1, ".0f", np.median),
    "solved_steps": Metric("length", "steps when solved", -1, ".0f", solved_only=True),
    "fraction_captured": Metric("fraction_captured", "final fraction captured", +1, ".3f"),
    "path_length": Metric("path_length", "herder path length", -1, ".0f"),
    "control_effort": Metric("control_effort", "control effort", -1, ".0f"),
    "path_efficiency": Metric("path_efficiency", "path efficiency", +1, ".3f", solved_only=True),
    "lost_target_rate": Metric("lost_target", "lost a target", -1, ".1%", is_rate=True),
    "model_calls": Metric("model_calls", "model calls per action", -1, ".0f"),
    "over_budget_rate": Metric("over_budget", "over budget", -1, ".1%", is_rate=True),
}
# The metrics that are compared between policies and across training seeds.
COMPARED = "success_rate", "return", "gathering_steps", "settling_steps", "path_length"
