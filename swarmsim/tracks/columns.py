"""Finding the tracks in a table: which column is what, and whether it is long or wide."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from swarmsim.config.component import Settings
from swarmsim.config.fields import Positive
from swarmsim.engine import Array
from swarmsim.errors import ConfigError, unknown

_USUAL = {"time": ("t", "time", "timestamp"), "agent": ("id", "agent"), "episode": ("episode",)}


class Columns(Settings):
    """The names of a table's columns, and the longest gap in time that is interpolated."""

    episode: str | None = None
    agent: str | None = None
    time: str | None = None
    x: str = "x"
    y: str = "y"
    group: str | None = None
    max_gap: Positive | None = None

    def names(self, role: str) -> Sequence[str]:
        given = getattr(self, role)
        return [given] if given else _USUAL.get(role, ())

    @property
    def known(self) -> list[str]:
        return [
            name for role in ("episode", "agent", "time", "x", "y") for name in self.names(role)
        ]


class Samples(NamedTuple):
    """One for each agent and time, with the `row` of the table that it is from."""

    episode: Array
    group: Array
    agent: Array
    time: Array
    position: Array  # [sample, axis]
    row: Array


def _find(table: Any, columns: Columns, role: str, required: bool = False) -> int | None:
    wanted = [name.strip().casefold() for name in columns.names(role)]
    found = [n for n, name in enumerate(table.names) if name.casefold() in wanted]
    if len(found) > 1:
        names = " and ".join(repr(table.names[n]) for n in found)
        raise ConfigError(f"the columns {names} could each be the {role}; name or keep only one")
    if not found and (required or getattr(columns, role)):
        problem = unknown("column", columns.names(role)[0], filter(None, table.names[:40]))
        raise ConfigError(f"for the {role}: {problem}")
    return found[0] if found else None


def _wide_columns(table: Any, axis: str) -> dict[str, int]:
    """By agent, those such as `x_3`, `x3`, `dog.x` or `dog x`."""
    name = re.escape(axis)
    pattern = re.compile(
        rf"{name}(?:[ _.:-](.+)|(\d+))|(?:(.+)[ _.:-]|(.*\d)){name}", re.IGNORECASE
    )
    found: dict[str, int] = {}
    for n, match in enumerate(map(pattern.fullmatch, table.names)):
        if match and found.setdefault(next(filter(None, match.groups())), n) != n:
            raise ConfigError(f"two columns give the {axis} of one agent, as {match[0]!r} does")
    return found


def _by_agent(table: Any, columns: Columns) -> tuple[Array, Array]:
    """Each sample's agent and position. Those of a wide table come agent by agent."""
    agent = _find(table, columns, "agent")
    xs, ys = _wide_columns(table, columns.x), _wide_columns(table, columns.y)
    if agent is not None or not xs:
        labels = table.labels(_find(table, columns, "agent", True))
        if {"population", "format_version"} <= set(table.names):  # a log of ours
            names = table.labels(table.names.index("population"))
            labels = np.array([f"{a}/{b}" for a, b in zip(names, labels, strict=True)], object)
        return labels, np.column_stack(
            [table.numbers(_find(table, columns, each)) for each in "xy"]
        )
    for name in xs.keys() ^ ys.keys():
        raise ConfigError(
            f"agent {name!r} has a column for only one of {columns.x} and {columns.y}"
        )
    ids = [int(name) for name in xs] if all(name.isdecimal() for name in xs) else list(xs)
    positions = [np.column_stack([table.numbers(xs[name]), table.numbers(ys[name])]) for name in xs]
    return np.array(ids, object).repeat(len(table.places)), np.concatenate(positions)


def samples_of(table: Any, columns: Columns) -> tuple[Samples, bool]:
    """With whether their times are those of a clock."""
    (times, by_clock), rows = table.times(_find(table, columns, "time", True)), len(table.places)
    agents, positions = _by_agent(table, columns)
    episode, group = _find(table, columns, "episode"), _find(table, columns, "group")
    episodes = np.zeros(rows, object) if episode is None else table.labels(episode)
    groups = episodes if group is None else table.labels(group)
    row, missing = np.arange(len(agents)) % rows, np.isnan(positions)
    for sample in np.flatnonzero(missing[:, 0] != missing[:, 1])[:1]:
        raise ConfigError(
            f"{table.where(row[sample])}: agent {agents[sample]!r} has one coordinate only"
        )
    samples = Samples(episodes[row], groups[row], agents, times[row], positions, row)
    if missing.all():
        raise ConfigError("the table holds no position")
    return Samples(*(each[~missing[:, 0]] for each in samples)), by_clock
