"""Curves and heat maps of a sweep."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from swarmsim.config.documents import Document
from swarmsim.evaluation.figures import curves, learning_curves
from swarmsim.evaluation.metrics import score_named
from swarmsim.evaluation.tables import readable
from swarmsim.experiments.scores import Scores
from swarmsim.experiments.sweep_seeds import spoken
from swarmsim.renderers.plots import count_along, literal, shades

_MOST_FIGURES = 12
_MOST_CURVES = 12
_MOST_LABELLED_CELLS = 150


def _value(row: Document, column: str) -> float | str:
    value = row["labels"].get(column, "default")
    return value if type(value) in (int, float) else str(value)


def _levels(rows: list[Document], column: str) -> list[object]:
    return list(dict.fromkeys(_value(row, column) for row in rows))


def _grouped(rows: list[dict[str, Any]], columns: list[str]) -> dict[str, list[Document]]:
    groups = defaultdict(list)
    for row in rows:
        groups[", ".join(spoken(column, _value(row, column)) for column in columns)].append(row)
    return groups


def sweep_figures(content: Document) -> Iterator[tuple[str, str, Figure]]:
    """Curves against the first key that varies, and heat maps over the first two.

    Each comes after its file's name and its heading.
    """
    rows = [row for row in content["rows"] if "summary" in row]
    if not rows:
        return
    varying = [column for column in content["columns"] if len(_levels(rows, column)) > 1]
    varying.sort(key=lambda column: (column == "seed", column == "policy"))
    x, *others = varying or ["policy"]
    series = {
        label: [(_value(row, x), row["summary"]) for row in group]
        for label, group in _grouped(rows, others).items()
    }
    yield "curves", f"Scores against {readable(x)}", curves(x, series)
    if others and others[0] not in ("policy", "seed"):
        groups = _grouped(rows, [column for column in others[1:] if column != "seed"])
        for number, (label, group) in enumerate(list(groups.items())[:_MOST_FIGURES], 1):
            heading = (
                f"Scores by {readable(x)} and {readable(others[0])}{': ' * bool(label)}{label}"
            )
            yield f"heat-map-{number}", heading, _heat_maps(group, x, others[0], label)


def learning_figures(scores: Scores) -> Iterator[tuple[str, str, Figure]]:
    """Each method's interquartile means over all the tasks, and then on each of the first few."""
    parts = {"": ("", scores)}
    for number, task in enumerate(scores.tasks[:_MOST_FIGURES] if scores.tasks[1:] else (), 1):
        parts[f"-{number}"] = f" with {task}", scores.on(task)
    for suffix, (where, part) in parts.items():
        if series := dict(islice(part.learning().items(), _MOST_CURVES)):
            heading = f"Validation scores during training{where}: interquartile means of the runs"
            yield f"learning-curves{suffix}", heading, learning_curves(series)


def _heat_maps(rows: list[Document], x: str, y: str, title: str) -> Figure:
    """A cell is the mean over seeds."""
    xs, ys = _levels(rows, x), _levels(rows, y)
    figure = Figure(figsize=(11, 4), layout="constrained")
    figure.suptitle(literal(title))
    steps = "lasted" if all("lasted" in row["summary"] for row in rows) else "settling_steps"
    for axes, name in zip(figure.subplots(1, 2), ("success_rate", steps), strict=True):
        metric, cells = score_named(name), defaultdict(list)
        for row in rows:
            cells[ys.index(_value(row, y)), xs.index(_value(row, x))].append(row["summary"][name])
        grid = np.full((len(ys), len(xs)), np.nan)
        for cell, estimates in cells.items():
            grid[cell] = np.array([estimate["value"] for estimate in estimates], float).mean()
        cut_off = {c for c in cells if any("value" in e.get("censored", ()) for e in cells[c])}
        is_rate, labelled = metric.statistic == "rate", grid.size <= _MOST_LABELLED_CELLS
        limits = {"vmin": 0, "vmax": 1} if is_rate else {}
        colours = shades(metric.sign)
        image = axes.imshow(grid, origin="lower", aspect="auto", cmap=colours, **limits)
        for cell in cells if labelled else cut_off:
            ink = "black" if image.to_rgba(grid[cell])[1] > 0.6 else "white"
            text = format(grid[cell], ".0%" if is_rate else metric.style)
            if cell in cut_off:
                text = f"> {int(grid[cell])}" if labelled else ">"
            axes.text(cell[1], cell[0], text, ha="center", va="center", color=ink, fontsize=8)
        axes.set_xticks(range(len(xs)), map(literal, xs))
        axes.set_yticks(range(len(ys)), map(literal, ys))
        axes.set(xlabel=literal(readable(x)), ylabel=literal(readable(y)), title=metric.label)
        bar = figure.colorbar(image, format=PercentFormatter(1) if is_rate else None)
        if not is_rate:
            count_along(bar.ax.yaxis)
    return figure
