"""Reading a wheeled robot's log: a table of its poses, and of the commands that it was sent."""

import re
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from swarmsim.config.cells import Table
from swarmsim.config.documents import traced
from swarmsim.config.headers import UNITS
from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.support.files import reading
from swarmsim.tracks.agents import agent_column, label_column
from swarmsim.tracks.columns import Columns, listing, named_column, only_one, with_keys, words_of
from swarmsim.tracks.dates import MICROSECONDS
from swarmsim.tracks.files import is_table, read_table
from swarmsim.tracks.loading import contents_of, paths_of
from swarmsim.tracks.positions import positions_of
from swarmsim.tracks.section import DriveFit
from swarmsim.tracks.times import times_of

# The usual names of columns, less their case, punctuation, unit and any word for "command".
_USUAL = {
    "heading": "theta θ heading yaw angle orientation psi",
    "speed": "v speed vel velocity linear linearx linearvelocity linearspeed vellinearx",
    "turn_rate": """omega ω w turn turnrate yawrate angular angularz angularvelocity angularspeed
        velangularz""",
}
_FOR_COMMAND = {"cmd", "command", "commanded"}
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048}
# A unit ends a name, as in `v (mm/s)`, `omega_deg_s` or `yaw [rad]`.
_UNIT = re.compile(
    r"[\s_(\[/]+(mm|cm|m|ft|rad(?:ians)?|deg(?:rees)?|°)(?:[/_p]s(?:ec)?)?[)\]]?$", re.I
)


class Run(NamedTuple):
    """One robot's rows, in the order of time from its first command."""

    agent: Hashable
    times: Array  # in seconds
    poses: Array  # [row, (x, y, θ)]; NaN where it was lost
    commands: Array  # [row, (v, ω)]; each holds until the next


def read_runs(source: object, columns: Columns, names: DriveFit) -> list[Run]:
    """From a table, a folder or a list of them, or a DataFrame."""
    if isinstance(source, pd.DataFrame):
        return list(_runs(read_table(source, columns), columns, names))
    paths, runs = paths_of(source), list[Run]()
    is_folder = isinstance(paths, Path) and paths.is_dir()
    for file in filter(is_table if is_folder else None, contents_of(paths)):
        with reading(file), traced({}, str(file)):
            runs += _runs(read_table(file, columns), columns, names)
    return runs


def _runs(table: Table, columns: Columns, names: DriveFit) -> Iterator[Run]:
    if not len(table):
        raise ConfigError("the table has no rows")
    (heading, _), (speed, length), (turn, _) = (_values(table, names, role) for role in _USUAL)
    times = times_of(table, columns)
    if times.kind == "frames":
        raise ConfigError("it counts frames, so give their rate as `fps`")
    table.require(np.isnan(times.values), times.column)
    seconds = times.values / (1 if times.kind == "seconds" else MICROSECONDS)
    episode = only_one(table, with_keys(table, "episode"), "episode")
    if columns.episode:
        episode = label_column(table, columns.episode, "episode")
    episodes, _ = _labels(table, episode)
    agents, ids = _labels(table, agent_column(table, columns, seconds, episodes))
    positions = positions_of(table, columns, is_long=True)
    if positions.unit == "degrees":
        raise ConfigError("a robot's positions must be lengths, not longitudes and latitudes")
    scale = 1.0
    if positions.unit in _METRES and length in _METRES:
        scale = _METRES[positions.unit] / _METRES[length]
    poses = np.column_stack([positions.xy[0] * scale, heading])
    commands = np.column_stack([speed, turn])
    order = np.lexsort([seconds, agents, episodes])
    starts = np.flatnonzero(np.diff(agents[order]) | np.diff(episodes[order])) + 1
    for rows in np.split(order, starts):
        seen = rows[~np.isnan(poses[rows]).any(axis=1)]
        clash = (np.diff(seconds[seen]) == 0) & np.diff(poses[seen], axis=0).any(axis=1)
        if clash.any():
            problem = "a robot has two poses at this time; name a column as `agent` or `episode`"
            raise table.error(seen[1:][clash][0], None, problem)
        _check_radians(poses[seen, 2])
        held = pd.DataFrame(commands[rows]).ffill().to_numpy()
        known = ~np.isnan(held).any(axis=1)
        if known.any():
            yield Run(ids[agents[rows[0]]], seconds[rows][known], poses[rows][known], held[known])


def _labels(table: Table, column: int | None) -> tuple[Array, list[object]]:
    if column is None:
        return np.zeros(len(table), int), [None]
    codes, labels = table.labels(column)
    table.require(codes < 0, column)
    return codes, labels


def _values(table: Table, names: DriveFit, role: str) -> tuple[Array, str | None]:
    """A column's numbers, with angles in radians, and the unit that its header states."""
    given = getattr(names, role)
    column = named_column(table, given, role) if given else _usual_column(table, role)
    values, stated = table.numbers(column), _UNIT.search(table.names[column])
    if np.isinf(values).any():
        raise table.error(np.isinf(values), column, "it must be finite")
    unit = UNITS.get(stated[1].lower()) if stated else table.header.units[column]
    return np.radians(values) if unit == "degrees" else values, unit


def _usual_column(table: Table, role: str) -> int:
    """A log may have measured speeds too, so a name that says "command" goes first."""
    words = [words_of(_UNIT.sub("", name)) for name in table.names]
    keys = ["".join(word for word in each if word not in _FOR_COMMAND) for each in words]
    found = [n for n, key in enumerate(keys) if key in _USUAL[role].split()]
    commanded = [n for n in found if _FOR_COMMAND & {*words[n]}]
    measured = [n for n in found if n not in commanded]
    column = only_one(table, measured if role == "heading" else commanded or measured, role)
    if column is None:
        problem = f"no column has a usual name for a robot's {role.replace('_', ' ')}"
        raise ConfigError(f"{problem}, so give fit.drive.{role}; {listing(table)}")
    return column


def _check_radians(heading: Array) -> None:
    """No robot keeps turning by a radian between two frames, least of all beyond a full turn."""
    turns = abs(np.diff(np.unwrap(heading)))
    if len(turns) and abs(heading).max() > 2.01 * np.pi and np.quantile(turns, 0.9) > 1:
        raise ConfigError("the headings look like degrees; say so in the header, as `theta (deg)`")
