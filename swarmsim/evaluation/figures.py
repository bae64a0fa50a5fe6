"""Plots of results."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import setp
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from swarmsim.config.documents import Document
from swarmsim.evaluation.metrics import score_named
from swarmsim.evaluation.statistics import no_estimate, rate_bounds
from swarmsim.evaluation.tables import headline, readable
from swarmsim.renderers.plots import add_legend, count_along, literal, new_axes, styled

_PANELS = 3  # in a row


def success_against_time(evaluation: Document) -> Figure:
    """The share of episodes solved by each step, with Wilson bands."""
    axes = new_axes("steps", "episodes solved")
    steps = np.linspace(0, evaluation["config"]["task"]["horizon"], 201)
    for result in evaluation["results"]:
        ends = np.array([row["length"] if row["success"] else np.inf for row in result["episodes"]])
        solved = np.searchsorted(np.sort(ends), steps, side="right")
        low, high = rate_bounds(solved, len(ends))
        (line,) = axes.plot(steps, solved / len(ends), label=literal(result["policy"]))
        axes.fill_between(steps, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.set(title=literal(evaluation["task"]), ylim=(-0.02, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    count_along(axes.xaxis)
    add_legend(axes)
    return axes.figure


def curves(
    xlabel: str, series: Mapping[str, Sequence[tuple[Any, Any]]], bands: bool = False
) -> Figure:
    """The headline metrics with error bars, or `bands`. A series is pairs of x and a summary."""
    names = headline(*(summary for points in series.values() for _, summary in points))
    rows = math.ceil(len(names) / _PANELS)
    figure = Figure(figsize=(11, 3.5 * rows), layout="constrained")
    levels = [x for points in series.values() for x, _ in points]
    numeric = all(type(x) in (int, float) for x in levels)
    for place, name in enumerate(names, 1):
        score = score_named(name)
        axes = styled(figure.add_subplot(rows, _PANELS, place), readable(xlabel), score.label)
        for label, points in series.items():
            points = sorted(points, key=lambda point: point[0]) if numeric else points
            xs = [x if numeric else literal(x) for x, _ in points]
            estimates = [each.get(name, no_estimate()) for _, each in points]
            _plot_estimates(axes, xs, estimates, label, numeric, bands)
        if score.statistic == "rate":
            axes.set_ylim(-0.03, 1.03)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        elif score.style == ".0f":
            count_along(axes.yaxis)
        if all(type(x) is int for x in levels):
            count_along(axes.xaxis, levels)
        elif not numeric:
            setp(axes.get_xticklabels(), rotation=30, ha="right", rotation_mode="anchor")
    if len(series) > 1:
        add_legend(axes)
    return figure


def _plot_estimates(
    axes: Any, xs: list[Any], estimates: list[Document], label: str, joined: bool, band: bool
) -> None:
    """What the horizon cut off gets an arrow and its "> 2000", in place of a point or a cap."""
    value, low, high = np.array([[e["value"], e["low"], e["high"]] for e in estimates], float).T
    marks = [estimate.get("censored", {}) for estimate in estimates]
    measured = np.where(["value" in mark for mark in marks], np.nan, value)
    errors = np.nan_to_num(abs(np.array([low, high]) - value))
    style = {"marker": "o", "markersize": 3.5, "capsize": 2} | ({} if joined else {"linestyle": ""})
    line = axes.errorbar(xs, measured, None if band else errors, label=literal(label), **style)[0]
    colour = line.get_color()
    if band:
        ends = measured - errors[0], measured + errors[1]
        axes.fill_between(xs, *ends, color=colour, alpha=0.2, linewidth=0)
    # Along a band, a line for each lower bound would crowd the picture.
    least_labelled = max(np.nan_to_num(value)) if band else -math.inf
    for x, y, mark in zip(xs, value, marks, strict=True):
        if text := mark.get("value") or mark.get("high"):
            bound = float(text.removeprefix(">"))
            axes.plot([x, x], [y, bound], "-^", color=colour, markevery=[1], fillstyle="none")
            is_new = text not in [each.get_text() for each in axes.texts]
            if "value" in mark and y >= least_labelled and is_new:
                axes.axhline(bound, color="grey", linestyle=":", linewidth=0.8)
                place = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
                axes.annotate(text, (1, bound), (0, 6), ha="right", **place)
                axes.margins(y=0.15)


def learning_curves(series: Mapping[str, Sequence[tuple[int, object]]]) -> Figure:
    """Where checkpoints crowd at the start, the axis is logarithmic from the first that learned."""
    figure = curves("herder-steps", series, bands=True)
    steps = [step for step, _ in next(iter(series.values())) if step]
    if len(steps) > 2 and 10 * (steps[1] - steps[0]) < np.diff(steps).max():
        for axes in figure.axes:
            axes.set_xscale("symlog", linthresh=10 ** int(math.log10(steps[0])), linscale=0.3)
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.autoscale(axis="x")
    return figure


def learning_curve(history: Sequence[Document], **rivals: Mapping[str, object]) -> Figure:
    """The summary of each of the `rivals` is a level line."""
    series = {"learned": [(entry["step"], entry["summary"]) for entry in history]}
    for name, summary in rivals.items():
        series[name] = [(history[end]["step"], summary) for end in (0, -1)]
    return learning_curves(series)
