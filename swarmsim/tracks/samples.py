"""From a table to samples: a position for each episode, agent and time that has one."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from swarmsim.config.cells import Table
from swarmsim.config.fields import listed
from swarmsim.engine import Array
from swarmsim.errors import ConfigError, unknown
from swarmsim.tracks.agents import (
    agent_column,
    check_one_agent,
    is_logged_table,
    label_column,
    telling_apart,
)
from swarmsim.tracks.columns import USUAL, Columns, key_of, only_one, quoted, with_keys
from swarmsim.tracks.dates import clock_change, in_utc
from swarmsim.tracks.files import GPX_ROW
from swarmsim.tracks.positions import positions_of
from swarmsim.tracks.times import Kind, Times, times_of
from swarmsim.tracks.trackers import hidden_rows, is_movebank, is_sleap, is_trex


class Labels(NamedTuple):
    codes: Array  # for each row or sample, its place among the names
    names: list[Any]

    @classmethod
    def one(cls, name: object, count: int) -> "Labels":
        return cls(np.broadcast_to(np.int32(0), count), [name])

    def take(self, index: Array | slice) -> "Labels":
        if len(self.names) > 1:
            return Labels(self.codes[index], self.names)
        return Labels.one(self.names[0], len(self.codes[index]))

    def at(self, n: int) -> Hashable:
        return self.names[self.codes[n]]


@dataclass(frozen=True)
class Samples:
    episode: Labels
    group: Labels
    agent: Labels
    time: Array
    xy: Array  # [sample, axis]
    kind: Kind
    unit: str | None
    described: dict[str, str]  # the columns that were used, by their role
    dropped: Counter[str]  # how many positions, by the cause
    where: Callable[[int], str]  # a sample's line
    # What to do about two samples that put an agent in two places at one time.
    advice: Callable[[int, int], str]


def samples_of(table: Table, columns: Columns, name: Hashable) -> Samples:
    """`name` is that of the table's file."""
    dropped = Counter[str]()
    table, columns = _of_one_part(_without_hidden(table, dropped), columns)
    if not len(table):
        raise NoPositionsError("the table has no rows", dropped)
    times = times_of(table, columns)
    episode, group, used = _episodes(table, columns, name)
    column = agent_column(table, columns, times.values, episode.codes)
    positions = positions_of(table, columns, column is not None or bool(columns.agent))
    is_wide, dropped = positions.agents != [None], dropped + positions.dropped
    if is_wide and columns.agent:
        raise ConfigError("the table's header names the agents already", ("agent",))
    agent = _agents(table, None if is_wide else column, name)

    xy, rows = positions.xy, ~np.isnan(positions.xy[..., 0]).all(axis=0)
    rows &= ~_lacking(table, np.isnan(times.values) & rows, times.column, dropped)
    rows &= ~_lacking(table, (agent.codes < 0) & rows, column, dropped)
    if not rows.any():
        raise NoPositionsError("the table holds no position", dropped)
    if not rows.all():
        table, xy, times = table.only(rows), xy[:, rows], times._replace(values=times.values[rows])
        episode, group, agent = episode.take(rows), group.take(rows), agent.take(rows)

    def tracks() -> Array:
        return episode.codes * np.int64(len(agent.names)) + agent.codes

    if times.kind == "local":
        times = _placed(table, times, tracks(), columns.timezone)
    others = table.without({*used, times.column, *positions.columns})
    if column is None and not (is_wide or columns.agent or is_trex(table)):
        check_one_agent(others, times.values, episode.codes, xy[0])

    by = "its file" if column is None or agent.names == [name] else repr(table.names[column])
    described = {
        "agents": "its header" if is_wide else by,
        "times": times.described,
        "positions": positions.described,
        "without the part": ", ".join(positions.left_out),
    }
    owners, row, xy = _stacked(xy, positions.agents) if is_wide else (agent, slice(None), xy[0])
    return Samples(
        episode.take(row),
        group.take(row),
        owners,
        times.values[row],
        xy,
        times.kind,
        positions.unit,
        described,
        dropped,
        lambda n: f"{others.counted_in} {others.frame.index[row][n]}",
        lambda *_: _advice(others, telling_apart(others, tracks(), times.values), is_wide),
    )


def _lacking(table: Table, rows: Array, column: int | None, dropped: Counter[str]) -> Array:
    """These rows have a position, but an empty cell in this column. Few formats allow that."""
    if column is not None and rows.any():
        if not (is_movebank(table) or is_sleap(table) or table.counted_in == GPX_ROW):
            table.require(rows, column)
        dropped[f"without {table.names[column]!r}"] += int(rows.sum())
    return rows


def _stacked(xy: Array, agents: list[Hashable]) -> tuple[Labels, Array, Array]:
    """A wide table's positions, agent after agent, with the agent and the row of each."""
    seen = ~np.isnan(xy[..., 0])
    owners = np.arange(len(agents), dtype=np.min_scalar_type(len(agents))).repeat(seen.sum(axis=1))
    rows = np.broadcast_to(np.arange(seen.shape[1], dtype=np.int32), seen.shape)[seen]
    return Labels(owners, agents), rows, xy.reshape(-1, 2) if seen.all() else xy[seen]


class NoPositionsError(ConfigError):
    """In a folder, such a file is only noted: a collar may never have got a fix."""

    def __init__(self, problem: str, dropped: Counter[str]) -> None:
        super().__init__(problem + (f" but those {counts(dropped)}" if +dropped else ""))


def counts(dropped: Counter[str]) -> str:
    return ", ".join(f"{cause} ({count:,})" for cause, count in (+dropped).items())


def _without_hidden(table: Table, dropped: Counter[str]) -> Table:
    kept = np.ones(len(table), bool)
    for cause, rows in hidden_rows(table).items():
        dropped[cause] += int(rows.sum())
        kept &= ~rows
    return table.only(kept)


def _of_one_part(table: Table, columns: Columns) -> tuple[Table, Columns]:
    """A long table may have a row for each body part."""
    for column in with_keys(table, *USUAL["part"])[:1] if columns.part else ():
        codes, texts = table.texts(column)
        (part, *others) = listed(columns.part or ())
        if others or part not in set(texts):
            problem = "name one" if others else unknown("part", part, texts[:50])
            raise ConfigError(problem, ("part",))
        return table.only((texts == part).to_numpy()[codes]), columns.replace(part=None)
    return table, columns


def _episodes(table: Table, columns: Columns, name: object) -> tuple[Labels, Labels, set[int]]:
    """Each row's episode and group, and the columns that give them."""
    used = set()

    def labels(column: int | None, otherwise: object) -> Labels:
        if column is None:
            return Labels.one(otherwise, len(table))
        used.add(column)
        found = Labels(*table.labels(column))
        table.require(found.codes < 0, column)
        return found

    if columns.episode:
        episode = labels(label_column(table, columns.episode, "episode"), name)
    else:
        episode = labels(only_one(table, with_keys(table, "episode"), "episode"), 0)
    if not columns.group:
        return episode, episode, used
    return episode, labels(label_column(table, columns.group, "group"), name), used


def _agents(table: Table, column: int | None, name: object) -> Labels:
    """A table that names none holds one, which goes by the name of its file."""
    found = None if column is None else Labels(*table.labels(column))
    if not found or not found.names:
        return Labels.one(name, len(table))
    if not is_logged_table(table):
        return found
    populations = Labels(*table.labels(table.names.index("population")))
    names = [f"{a}/{b}" for a in populations.names for b in found.names]
    return Labels(populations.codes * len(found.names) + found.codes, names)


def _placed(table: Table, times: Times, tracks: Array, zone: str | None) -> Times:
    """Local times in UTC, if their zone is given. Otherwise their clock must not have changed."""
    if zone:
        values, unplaced = in_utc(times.values, tracks, zone)
        if unplaced.any():
            problem = f"the clocks of {zone} skip this time, or show it twice and the order of the"
            raise table.error(unplaced, times.column, f"{problem} rows does not tell which it is")
        return Times(values, "UTC", times.column, f"{times.described}, in {zone}")
    if change := clock_change(times.values, tracks):
        problem = f"the time jumps by an hour, just as the clocks of {change[1]} did"
        advice = "give the `timezone`, or timezone='UTC' if this clock did not change"
        raise table.error(change[0], times.column, f"{problem}; {advice}")
    return times


def _advice(table: Table, columns: list[int], is_wide: bool) -> str:
    for n in (n for n in columns if key_of(table.names[n]) in USUAL["part"]):
        return f"say which {table.names[n]!r} to follow with `part`"
    if not columns:
        return "no column tells them apart, so add one for the agent or remove one of the rows"
    roles = "the `episode`" if is_wide else "the `agent` or the `episode`"
    return f"{quoted(table, columns[:5], 'or')} tells them apart, so name it as {roles}"
