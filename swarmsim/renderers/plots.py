"""Figures, made without pyplot so that they need no display and leave no global state."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter, MaxNLocator

from swarmsim.engine import Array
from swarmsim.geometry.shapes import Shape, box_round
from swarmsim.renderers import fields, palette
from swarmsim.renderers.scene import Scene
from swarmsim.support.files import atomic

# Counts from here on are written as 200k or 3M.
_ABBREVIATED = 100_000
_LETTERS_PER_INCH = 12
_FIELD_PIXELS = 512


def new_axes(xlabel: str, ylabel: str, size: tuple[float, float] = (6.4, 4.0)) -> Any:
    return styled(Figure(figsize=size, layout="constrained").subplots(), xlabel, ylabel)


def styled(axes: Axes, xlabel: str, ylabel: str) -> Any:
    """Once the colours run out, they come again with another dash."""
    axes.set(xlabel=literal(xlabel), ylabel=literal(ylabel))
    colours, dashes = list(map(_rgb, palette.SERIES)), ["-", "--", ":", "-."]
    axes.set_prop_cycle(
        color=colours * len(dashes), linestyle=np.repeat(dashes, len(colours)).tolist()
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def count_along(axis: Axis, values: Sequence[float] = ()) -> None:
    """Whole-number ticks: at the `values` themselves if they are few, and not crowded."""
    levels = sorted(set(values))
    apart = 1 < len(levels) <= 8 and np.diff(levels).min() > np.ptp(levels) / 12
    if apart and levels[-1] < _ABBREVIATED:
        axis.set_ticks(levels)
    else:
        axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    large = max(axis.get_data_interval()) >= _ABBREVIATED
    axis.set_major_formatter(EngFormatter(sep="") if large else "{x:,.0f}")


def add_legend(axes: Any) -> None:
    """Below the figure, where it hides no data."""
    handles, labels = axes.get_legend_handles_labels()
    room = axes.figure.get_figwidth() * _LETTERS_PER_INCH
    columns = int(np.clip(room // (max(map(len, labels)) + 8), 1, len(labels)))
    axes.figure.set_figheight(axes.figure.get_figheight() + 0.22 * len(labels) / columns)
    axes.figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)


def shades(better: int) -> LinearSegmentedColormap:
    """A colour map in which the `better` end, +1 or −1, is the darker."""
    ends = [_rgb(palette.PAPER), _rgb(palette.HERDER)][::better]
    return LinearSegmentedColormap.from_list("shades", ends)


def literal(text: object) -> str:
    """A label that matplotlib neither parses as mathematics nor hides from a legend."""
    label = str(text).replace("$", r"\$")
    return f" {label}" if label.startswith("_") else label


def save_figure(figure: Figure, path: Path) -> Path:
    with atomic(path) as draft:
        figure.savefig(draft, dpi=130)
    return path


def _rgb(colour: palette.Colour) -> tuple[float, ...]:
    return tuple(channel / 255 for channel in colour)


def _add_shape(axes: Axes, shape: Shape, **style: Any) -> None:
    import shapely
    from shapely.plotting import patch_from_polygon

    if shape.radius or shape.closed:
        # A hole is left unfilled only if it runs the other way round.
        axes.add_patch(patch_from_polygon(shapely.orient_polygons(shape.to_shapely()), **style))
    else:
        for line in shape.lines:
            axes.plot(*np.transpose(line), "-", **style)


def _add_fields(axes: Axes, scene: Scene, corners: Sequence[Sequence[float]] | Array) -> None:
    x, y = np.linspace(corners[0], corners[1], _FIELD_PIXELS).T
    opacity = fields.shade(scene, x, y)
    image = np.dstack([np.broadcast_to(_rgb(palette.SLOW), (*opacity.shape, 3)), opacity])
    axes.imshow(image, extent=(x[0], x[-1], y[0], y[-1]), origin="lower")
    for lines, colour in fields.arrows(scene, x, y):
        axes.add_collection(LineCollection(list(lines), colors=[_rgb(colour)], linewidths=0.6))
    axes.use_sticky_edges = False


def add_ground(axes: Axes, scene: Scene) -> None:
    """The fields, the goals, the walls and the obstacles."""
    if scene.fields and (corners := scene.bounds or scene.extent):
        _add_fields(axes, scene, box_round(corners, 0.1 * np.ptp(corners, axis=0).max()))
    if scene.bounds:
        (left, bottom), (right, top) = scene.bounds
        axes.add_patch(Rectangle((left, bottom), right - left, top - bottom, fill=False))
    for region, colour, _, label in palette.regions(scene):
        _add_shape(axes, region, color=_rgb(colour), alpha=0.2, linewidth=0)
        axes.annotate(label, region.core[0], ha="center", va="center")
    for solid, colour in palette.solids(scene):
        _add_shape(axes, solid, color=_rgb(colour), linewidth=1, zorder=2.5)


def plot_paths(scenes: Sequence[Scene]) -> Figure:
    """Each agent's path, ending in a marker."""
    axes, last = new_axes("x", "y", (5.4, 5.4)), scenes[-1]
    add_ground(axes, last)
    for name, colour in palette.colours(last).items():
        paths = np.array([scene.agents[name][:, :2] for scene in scenes])
        if last.boundary == "periodic":  # break lines where they cross the edge
            jumps = abs(np.diff(paths, axis=0)) > np.ptp(np.array(last.bounds), axis=0) / 2
            paths[:-1][jumps.any(axis=2)] = np.nan
        axes.plot(paths[..., 0], paths[..., 1], "-", color=_rgb(colour), linewidth=0.6, alpha=0.45)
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


def plot_map(scene: Scene, paths: Mapping[str, Sequence[Array]], labels: tuple[str, str]) -> Figure:
    """Groups of paths `[time, axis]` over a scene's ground. Each ends in a marker."""
    axes = new_axes(*labels, (7.2, 5.4))
    add_ground(axes, scene)
    # Green is the goal's.
    colours = [
        palette.TARGET,
        *(x for x in palette.SERIES if x not in (palette.TARGET, palette.GOAL)),
    ]
    for (name, lines), colour in zip(paths.items(), cycle(map(_rgb, colours))):
        axes.add_collection(LineCollection(lines, colors=[colour], linewidths=0.6, alpha=0.55))
        ends = np.array([line[np.isfinite(line[:, 0])][-1] for line in lines])
        axes.scatter(*ends.T, 22, color=colour, edgecolors="white", zorder=3, label=literal(name))
    axes.autoscale_view()
    axes.set_aspect("equal", adjustable="datalim")
    if paths:
        add_legend(axes)
    return axes.figure
