"""Figures, made without pyplot so that they need no display and leave no global state."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyBboxPatch, Rectangle
from matplotlib.transforms import Affine2D

from swarmsim.renderers import palette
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
    for x, y, cos, sin, length, width, rounding in last.obstacles:
        placed = Affine2D().rotate(np.arctan2(sin, cos)).translate(x, y) + axes.transData
        shape = (-length, -width), 2 * length, 2 * width, f"round,pad={rounding}"
        axes.add_patch(FancyBboxPatch(*shape, color=_rgb(palette.OBSTACLE), transform=placed))
    for name, colour in palette.colours(last).items():
        paths = np.array([scene.agents[name][:, :2] for scene in scenes])
        if last.boundary == "periodic":  # break lines where they cross the edge
            jumps = abs(np.diff(paths, axis=0)) > np.ptp(np.array(last.bounds), axis=0) / 2
            paths[:-1][jumps.any(axis=2)] = np.nan
        axes.plot(paths[..., 0], paths[..., 1], color=_rgb(colour), linewidth=0.6, alpha=0.45)
        marker = "D" if name == last.herders else "o"
        style = {"color": _rgb(colour), "edgecolors": "white", "zorder": 3}
        axes.scatter(*paths[-1].T, marker=marker, label=literal(name), **style)
    axes.set_aspect("equal", adjustable="datalim")
    axes.legend(frameon=False)
    return axes.figure
