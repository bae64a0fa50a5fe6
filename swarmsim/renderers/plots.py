"""Figures, made without pyplot so that they need no display and leave no global state."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from swarmsim.renderers import palette
from swarmsim.state.borders import Border
from swarmsim.state.scene import Scene
from swarmsim.support.files import atomic


def new_axes(xlabel: str, ylabel: str, size: tuple[float, float] = (6.4, 4.0)) -> Any:
    axes = Figure(figsize=size, layout="constrained").subplots()
    axes.set(xlabel=literal(xlabel), ylabel=literal(ylabel))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def literal(text: object) -> str:
    """A label that matplotlib neither parses as mathematics nor hides from a legend."""
    label = str(text).replace("$", r"\$")
    return f" {label}" if label.startswith("_") else label


def save_figure(figure: Figure, path: Path) -> Path:
    with atomic(path) as draft:
        figure.savefig(draft, dpi=130)
    return path


def _rgb(colour: palette.Colour) -> Any:
    return tuple(channel / 255 for channel in colour)


def _add_shape(axes: Any, border: Border, **style: Any) -> None:
    from shapely.plotting import patch_from_polygon

    if border.radius or border.closed:
        axes.add_patch(patch_from_polygon(border.shape(), **style))
    else:
        axes.plot(*np.transpose(border.points), **style)


def plot_paths(scenes: Sequence[Scene]) -> Figure:
    """Each agent's path, ending in a marker."""
    axes, last = new_axes("x", "y", (5.4, 5.4)), scenes[-1]
    if last.goal is not None:
        axes.add_patch(
            Circle(tuple(last.goal), last.goal_radius, color=_rgb(palette.GOAL), alpha=0.2)
        )
    if last.bounds:
        (left, bottom), (right, top) = last.bounds
        axes.add_patch(Rectangle((left, bottom), right - left, top - bottom, fill=False))
    for region, colour, _, label in palette.regions(last):
        _add_shape(axes, region, color=_rgb(colour), alpha=0.2, linewidth=0)
        axes.annotate(label, region.core[0], ha="center", va="center")
    for solid, colour in palette.solids(last):
        _add_shape(axes, solid, color=_rgb(colour), linewidth=1, zorder=2.5)
    for name, colour in palette.colours(last).items():
        paths = np.array([scene.agents[name][:, :2] for scene in scenes])
        if last.boundary == "periodic":  # break lines where they cross the edge
            jumps = abs(np.diff(paths, axis=0)) > np.ptp(np.array(last.bounds), axis=0) / 2
            paths[:-1][jumps.any(axis=2)] = np.nan
        axes.plot(paths[..., 0], paths[..., 1], color=_rgb(colour), linewidth=0.6, alpha=0.45)
        marker = "D" if name in last.names("herders") else "o"
        style = {"color": _rgb(colour), "edgecolors": "white", "zorder": 3}
        axes.scatter(*paths[-1].T, marker=marker, label=literal(name), **style)
        if name in last.headings:
            angles = last.agents[name][:, last.headings[name]]
            arrows = *paths[-1].T, np.cos(angles), np.sin(angles)
            axes.quiver(*arrows, color=_rgb(colour), scale=18, width=0.005, zorder=2.9)
    axes.set_aspect("equal", adjustable="datalim")
    axes.figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return axes.figure
