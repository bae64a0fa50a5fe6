"""Plots of results."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from swarmsim.evaluation.metrics import METRICS
from swarmsim.evaluation.statistics import wilson
from swarmsim.evaluation.tables import HEADLINE
from swarmsim.renderers.plots import literal, new_axes


def success_against_time(evaluation: dict[str, Any]) -> Figure:
    """The share of episodes solved by each step, with Wilson bands."""
    axes = new_axes("steps", "share of episodes solved")
    steps = np.linspace(0, evaluation["config"]["task"]["horizon"], 201)
    for result in evaluation["results"]:
        ends = np.array([row["length"] if row["success"] else np.inf for row in result["episodes"]])
        value, low, high = np.array([list(wilson(ends <= step).values()) for step in steps]).T
        axes.plot(steps, value, label=literal(result["policy"]))
        axes.fill_between(steps, low, high, alpha=0.2, linewidth=0)
    axes.set(title=literal(evaluation["task"]), ylim=(-0.02, 1.02))
    axes.legend(frameon=False)
    return axes.figure


def curves(xlabel: str, series: Mapping[str, Sequence[tuple[Any, Any]]]) -> Figure:
    """The headline metrics with error bars. Each series lists pairs of an x and a summary."""
    figure = Figure(figsize=(11, 3.5 + 0.12 * len(series)), layout="constrained")
    numeric = all(type(x) in (int, float) for points in series.values() for x, _ in points)
    for axes, name in zip(figure.subplots(1, len(HEADLINE)), HEADLINE, strict=True):
        for label, points in series.items():
            points = sorted(points, key=lambda point: point[0]) if numeric else points
            xs = [x if numeric else literal(x) for x, _ in points]
            bounds = [
                [summary[name][part] for _, summary in points] for part in ("value", "low", "high")
            ]
            value, low, high = np.array(bounds, dtype=float)
            style = {
                "marker": "o",
                "markersize": 3.5,
                "capsize": 2,
                "linestyle": "-" if numeric else "",
            }
            axes.errorbar(
                xs, value, abs(np.array([low, high]) - value), label=literal(label), **style
            )
        axes.set(xlabel=literal(xlabel), ylabel=METRICS[name].label)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        if not numeric:
            axes.tick_params(axis="x", labelrotation=30)
    if len(series) > 1:
        entries = axes.get_legend_handles_labels()
        figure.legend(*entries, loc="outside lower center", ncols=2, frameon=False)
    return figure


def learning_curve(history: Sequence[dict[str, Any]]) -> Figure:
    return curves("herder-steps", {"": [(entry["step"], entry["summary"]) for entry in history]})
