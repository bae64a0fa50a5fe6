"""The tables and figures of a fit."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from swarmsim.config import formats
from swarmsim.config.documents import Document
from swarmsim.evaluation.tables import Table
from swarmsim.policies.archives import read_archive

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROWS = {
    "windows": "windows",
    "error": "the model's error",
    "constant_velocity_error": "constant velocity's error",
    "standing_error": "standing still's error",
    "cohesion": "the model's cohesion",
    "real_cohesion": "the real cohesion",
}


def _number(value: float | None) -> str:
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3g}"


def scores_table(window: float, columns: Mapping[str, Document]) -> Table:
    rows = [
        [label, *(_number(each[name]) for each in columns.values())]
        for name, label in _ROWS.items()
    ]
    return Table(
        f"Errors after a window of {window:g}, and cohesion over whole episodes",
        ["", *columns],
        rows,
    )


def estimates_table(title: str, estimates: Document) -> Table:
    rows = []
    for key, estimate in estimates.items():
        value, (low, high), again = estimate["value"], estimate["bounds"], estimate["resampled"]
        spread = [np.std(again, ddof=1), min(again), max(again)] if len(again) > 1 else [None] * 3
        at_bound = (
            "at a bound" if np.isclose(value, [low, high], 0.02, 1e-4 * (high - low)).any() else ""
        )
        rows.append([key, *map(_number, [value, *spread]), f"{low:g} to {high:g}", at_bound])
    header = ["parameter", "estimate", "standard deviation", "least", "most", "bounds", ""]
    return Table(title, header, rows)


def fit_tables(content: Document) -> list[Table]:
    columns = {"left out of the fit": content["left_out"], "fitted to": content["fitted"]}
    scores = scores_table(content["window"], {name: x for name, x in columns.items() if x})
    title = "Estimates, and their spread over resampled episodes"
    return [scores, estimates_table(title, content["parameters"])]


def paths_figure(file: Path) -> "Figure":
    """Each episode's real tracks, beside those that the model makes of its start and herders."""
    from matplotlib.figure import Figure

    from swarmsim.renderers.palette import HERDER, TARGET
    from swarmsim.renderers.plots import literal

    about, arrays = read_archive(file, formats.FIT_PATHS)
    figure = Figure(figsize=(10, 2.6 * len(about["episodes"])), layout="constrained")
    rows = figure.subplots(len(about["episodes"]), 2, sharex="row", sharey="row", squeeze=False)
    for n, (label, row) in enumerate(zip(about["episodes"], rows, strict=True)):
        for axes, kind in zip(row, ("real", "simulated"), strict=True):
            for name, colour, width in (kind, TARGET, 0.6), ("herders", HERDER, 1.4):
                paths, ink = arrays[f"{name}_{n}"], np.divide(colour, 255)
                axes.plot(paths[..., 0], paths[..., 1], color=ink, linewidth=width, alpha=0.7)
                axes.scatter(*paths[-1].T, color=ink, s=12)
            axes.set(
                title=literal(f"episode {label}: {kind} targets, real herders"), aspect="equal"
            )
    return figure
