"""The tables of DeepLabCut, SLEAP, TRex and Vicon, which follow several points of each body."""

import re
from collections.abc import Hashable
from typing import Any, NamedTuple

from swarmsim.config.cells import Table
from swarmsim.config.headers import NUMBER, without_unit
from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.tracks.columns import Columns, key_of, with_keys


class Point(NamedTuple):
    """The columns that give one point. Its `agent` is None if the rows tell that."""

    agent: Hashable
    part: str | None
    x: int
    y: int
    z: int | None = None
    likelihood: int | None = None


def is_deeplabcut(table: Table) -> bool:
    return key_of(table.names[0]) == "coords" and "bodyparts" in _levels(table)


def is_sleap(table: Table) -> bool:
    return {"track", "frameidx"} <= set(map(key_of, table.names))


def is_trex(table: Table) -> bool:
    names = [name.lower() for name in table.names]
    return any(re.match(r"x#[wp]?centroid", name) for name in names) or (
        {"midline_x", "missing"} <= set(names)
    )


def _is_vicon(table: Table) -> bool:
    above = _lines_above(table)
    has_frames = [key_of(name) for name in table.names[:2]] == ["frame", "subframe"]
    return has_frames and bool(above) and any(above[-1][2:])


def _lines_above(table: Table) -> list[list[str]]:
    return [row + [""] * (len(table.names) - len(row)) for row in table.header.above if any(row)]


def _levels(table: Table) -> dict[str, list[str]]:
    """The upper rows of DeepLabCut's header, by their first cells."""
    return {row[0].lower(): row for row in _lines_above(table)}


def tracker_points(table: Table, columns: Columns) -> list[Point]:
    """Empty, if no tracker wrote the table. SLEAP's is a long table like any other."""
    if is_deeplabcut(table):
        return _deeplabcut_points(table, columns)
    if _is_vicon(table):
        return _vicon_points(table, columns)
    return _trex_points(table, columns) if is_trex(table) and not (columns.x or columns.y) else []


def _grouped(table: Table, owners: list[Any], columns: Columns, prefix: str = "") -> list[Point]:
    """The points of a table whose header gives each column an (agent, part), and then an axis."""
    axes: dict[Any, dict[str, int]] = {}
    for n, owner in enumerate(owners):
        axes.setdefault(owner, {})[key_of(table.names[n]).removeprefix(prefix)] = n
    x, y = (key_of(name).removeprefix(prefix) for name in (columns.x or "x", columns.y or "y"))
    points = [
        Point(agent, part, own[x], own[y], own.get("z"), own.get("likelihood"))
        for (agent, part), own in axes.items()
        if x in own and y in own
    ]
    if not points:
        raise ConfigError(f"none of its points has the columns {x!r} and {y!r}")
    return points


def _deeplabcut_points(table: Table, columns: Columns) -> list[Point]:
    levels = _levels(table)
    agents = levels.get("individuals", [None] * len(table.names))
    points = _grouped(table, list(zip(agents, levels["bodyparts"], strict=False)), columns)
    # The individual called "single" holds the parts that belong to no animal, such as a corner.
    animals = [point for point in points if point.agent != "single"]
    return points if columns.part else animals or points


def _vicon_points(table: Table, columns: Columns) -> list[Point]:
    """Over each marker's or object's first column stands `subject:name`."""
    owners, owner = [], ("", "")
    for cell in _lines_above(table)[-1][: len(table.names)]:
        subject, _, name = cell.removeprefix("Global Angle ").partition(":")
        owner = (subject, name) if cell else owner
        owners.append(owner)
    # An object's position is its translation, TX and TY.
    return _grouped(table, owners, columns, "t")


def _trex_points(table: Table, columns: Columns) -> list[Point]:
    """A plain `X` is of the head, and `X#wcentroid` of the body's centre."""
    owners, names = [], []
    for name in table.names:
        axis, _, source = without_unit(name)[0].partition("#")
        owners.append((None, source.lower() or "head"))
        names.append(axis)
    renamed = Table(table.frame, table.header._replace(names=names))
    points = _grouped(renamed, owners, columns)
    best = sorted(points, key=lambda point: (point.part != "wcentroid", point.part == "head"))
    return points if columns.part else best[:1]


def stated_rate(table: Table) -> float | None:
    """The frames per second, if the lines above the header give them."""
    above = _lines_above(table)
    if _is_vicon(table) and len(above) > 1 and NUMBER.fullmatch(above[-2][0]):
        return float(above[-2][0].replace(",", ".")) or None
    text = "\n".join(" ".join(row) for row in above)
    found = re.findall(r"\b(?:frame ?rate|fps)[ :=]+(\d+(?:\.\d+)?)", text, re.IGNORECASE)
    return float(found[0]) or None if len(set(found)) == 1 else None


def hidden_rows(table: Table) -> dict[str, Array]:
    """By their cause, masks of the rows that the table's own tool says not to use."""
    found = {}
    for column in with_keys(table, "visible") if is_movebank(table) else ():
        codes, texts = table.texts(column)
        found["not `visible`"] = texts.str.lower().isin(["false", "0"]).to_numpy()[codes]
    for column in with_keys(table, "missing") if is_trex(table) else ():
        found["`missing`"] = table.numbers(column) > 0
    return found


def is_movebank(table: Table) -> bool:
    return bool(with_keys(table, "locationlong"))
