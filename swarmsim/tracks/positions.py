"""Finding the positions in a table: long or wide, or laid out by a video tracker."""

import re
from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from swarmsim.config.cells import Table
from swarmsim.config.fields import listed
from swarmsim.config.headers import without_unit
from swarmsim.engine import Array
from swarmsim.errors import ConfigError, unknown
from swarmsim.tracks.columns import (
    USUAL,
    Columns,
    key_of,
    listing,
    named_column,
    only_one,
    unit_of,
    with_keys,
    words_of,
)
from swarmsim.tracks.trackers import Point, is_deeplabcut, is_sleap, tracker_points

# DeepLabCut's own default for its `pcutoff`.
_MIN_LIKELIHOOD = 0.6
# A pair of columns such as `vel_x` and `vel_y` holds no position.
_NOT_POSITIONS = """v vel velocity speed a acc accel acceleration gyro mag force err error std sd
    sigma var min max delta orientation heading rot rotation"""


class Positions(NamedTuple):
    """`agents` are those of a wide table. For any other table there is one, which is None."""

    agents: list[Hashable]
    xy: Array  # [agent, row, axis]; NaN where there is none
    unit: str | None
    described: str
    dropped: Counter[str]
    columns: set[int]
    left_out: list[str]  # the agents that lack the part that was asked for


def positions_of(table: Table, columns: Columns, is_long: bool) -> Positions:
    """`is_long` says whether its rows tell their agent."""
    if columns.min_likelihood is not None and not is_deeplabcut(table):
        raise ConfigError("is only for DeepLabCut's tables", ("min_likelihood",))
    points = tracker_points(table, columns) or _points(table, columns, is_long)
    bodies, described = _bodies(points, columns.part)
    first, dropped = next(iter(bodies.values()))[0], Counter[str]()
    unit = _unit(table, [point for own in bodies.values() for point in own], columns.degrees)
    xy = np.empty((len(bodies), len(table), 2))
    for n, own in enumerate(bodies.values()):
        paths = [_path(table, point, unit == "degrees", columns, dropped) for point in own]
        if len(paths) > 1 and not columns.part:
            _check_one_body(np.array(paths), own)
        xy[n] = paths[0] if len(paths) == 1 else np.mean(paths, axis=0)
    _check_apart(xy, list(bodies))
    if unit is None and columns.degrees is None and not (is_sleap(table) or is_deeplabcut(table)):
        _check_not_degrees(xy[0], table, first)
    if unit != "degrees" and not columns.y:
        _check_y_is_not_height(xy[0], table, first)
    described = described or f"{table.names[first.x]!r} and {table.names[first.y]!r}"
    if len(bodies) > 1:
        described += " of each agent" if first.part else ", and the like for each agent"
    used = {n for point in points for n in (point.x, point.y, point.z) if n is not None}
    left_out = list(dict.fromkeys(str(x.agent) for x in points if x.agent not in bodies))
    return Positions(list(bodies), xy, unit, described, dropped, used, left_out)


def _points(table: Table, columns: Columns, is_long: bool) -> list[Point]:
    """One point for each row, or one for each agent of a wide table, or for each body part."""
    x, y = columns.x or "x", columns.y or "y"
    plain, pairs = _plain_point(table, columns), _pairs(table, x, y)
    if not (plain or pairs or columns.x or columns.y):
        spellings = [(a, b) for a in USUAL["lon"] for b in USUAL["lat"]]
        pairs = next(filter(None, (_pairs(table, *each) for each in spellings)), {})
    if plain and pairs and not is_long:
        name = table.names[next(iter(pairs.values())).x]
        problem = (
            f"{table.names[plain.x]!r} may be of its only agent, or {name!r} of one of several"
        )
        raise ConfigError(f"{problem}; for the first give agent='file', or else drop that column")
    if plain:
        return [plain]
    if not pairs:
        for role in "xy":
            if getattr(columns, role):
                named_column(table, getattr(columns, role), role)
        raise ConfigError(f"no columns of positions; name them with `x` and `y`: {listing(table)}")
    if not is_long:
        are_numbers = all(map(str.isdecimal, pairs))
        return [x._replace(agent=int(name) if are_numbers else name) for name, x in pairs.items()]
    if len(pairs) > 1 and not (columns.part or is_sleap(table)):
        problem = f"it has positions of {', '.join(pairs)}"
        raise ConfigError(f"{problem}; say which with `part`, or name their `x` and `y`")
    return [point._replace(part=name) for name, point in pairs.items()]


def _plain_point(table: Table, columns: Columns) -> Point | None:
    """In a plane if the table has those columns, and else in degrees."""
    for usual in (("x",), ("y",)), (USUAL["lon"], USUAL["lat"]), (USUAL["x"], USUAL["y"]):
        found = [
            table.named(given) if given else with_keys(table, *keys)
            for given, keys in zip((columns.x, columns.y), usual, strict=True)
        ]
        if all(found):
            x, y = (only_one(table, own, role) for own, role in zip(found, "xy", strict=True))
            assert x is not None and y is not None
            return Point(None, None, x, y, next(iter(with_keys(table, "z")), None))
    return None


def _with_axis(table: Table, axis: str) -> dict[str, int]:
    """By the rest of their names, the columns such as `x_3`, `x3`, `dog.x`, `dog x` or `dogX`."""
    name, joint = re.escape(axis), "[ _.:-]"
    before = rf"(.+){joint}|(.*\d)|(.*[a-z](?=[A-Z]))"
    pattern = re.compile(rf"(?i:{name})(?:{joint}(.+)|(\d+))|(?:{before})(?i:{name})")
    found: dict[str, int] = {}
    for n, own in enumerate(table.names):
        if key_of(own) == key_of(axis) or not (match := pattern.fullmatch(without_unit(own)[0])):
            continue
        rest = next(filter(None, match.groups()))
        if rest.lower() in _NOT_POSITIONS.split() and len(rest) > 1:
            continue
        if found.setdefault(rest, n) != n:
            raise ConfigError(f"two columns give the {axis} of one agent, as {own!r} does")
    return found


def _pairs(table: Table, x: str, y: str) -> dict[str, Point]:
    xs, ys, zs = (_with_axis(table, axis) for axis in (x, y, "z"))
    has_plain, owners = bool(table.named(x)), {tuple(words_of(name)) for name in xs}

    def is_position(name: str) -> bool:
        """`v` may be an agent, but not beside a plain x; and `dog_v`, but not beside `dog`."""
        words = words_of(name)
        if not {*words[:1], *words[-1:]} & set(_NOT_POSITIONS.split()):
            return True
        return not has_plain and not {tuple(words[1:]), tuple(words[:-1])} & owners

    pairs = {
        name: Point(None, None, xs[name], ys[name], zs.get(name))
        for name in xs
        if name in ys and is_position(name)
    }
    for name in sorted(xs.keys() ^ ys.keys()) if pairs and not has_plain else ():
        raise ConfigError(f"agent {name!r} has a column for only one of {x} and {y}")
    return pairs


def _bodies(
    points: list[Point], wanted: str | tuple[str, ...] | None
) -> tuple[dict[Hashable, list[Point]], str]:
    """Each agent's points, and a description of their parts if they have any."""
    parts = list(dict.fromkeys(point.part for point in points if point.part))
    for name in (name for name in listed(wanted or ()) if name not in parts):
        problem = unknown("part", name, parts[:50]) if parts else "the table has no body parts"
        raise ConfigError(problem, ("part",))
    bodies: dict[object, list[Point]] = {}
    for point in points:
        if not wanted or point.part in listed(wanted):
            bodies.setdefault(point.agent, []).append(point)
    chosen = [repr(name) for name in listed(wanted or parts)]
    names = ", ".join(chosen[:6]) + ", …" * (len(chosen) > 6)
    return bodies, "the mean of " * (len(chosen) > 1) + names


def _unit(table: Table, points: list[Point], degrees: bool | None) -> str | None:
    first = points[0]
    x, y = (
        {key_of(table.names[n]), *words_of(table.names[n])[-1:], *words_of(table.names[n])[:1]}
        for n in (first.x, first.y)
    )
    is_geographic = bool(x & {*USUAL["lon"]} and y & {*USUAL["lat"]})
    if x & {*USUAL["lat"]} and y & {*USUAL["lon"]} and degrees is not False:
        raise ConfigError("must be the longitude, and y the latitude", ("x",))
    units = {unit_of(table, n) for point in points for n in (point.x, point.y)} - {None}
    if len(units) > 1:
        raise ConfigError(f"its positions are in both {' and '.join(sorted(map(str, units)))}")
    stated = units.pop() if units else None
    if degrees is None:
        return stated or ("degrees" if is_geographic else None)
    if stated and degrees != (stated == "degrees"):
        raise ConfigError(f"the table says that its positions are in {stated}", ("degrees",))
    return "degrees" if degrees else stated


def _path(
    table: Table, point: Point, in_degrees: bool, columns: Columns, dropped: Counter[str]
) -> Array:
    """`[row, axis]`, with NaN for each mark of a failed measurement."""
    x, y = table.numbers(point.x), table.numbers(point.y)
    if (half := (np.isnan(x) != np.isnan(y)) & ~np.isinf(x) & ~np.isinf(y)).any():
        column = point.x if np.isnan(x[half.argmax()]) else point.y
        raise table.error(half, column, "the cell is empty, so the agent has one coordinate only")
    failed = {"empty": np.isnan(x) & np.isnan(y), "infinite": np.isinf(x) | np.isinf(y)}
    if in_degrees:
        failed["at 0, 0"] = (x == 0) & (y == 0)
        x, y = _signed(table, x, "ew", "W"), _signed(table, y, "ns", "S")
    if point.likelihood is not None:
        least = _MIN_LIKELIHOOD if columns.min_likelihood is None else columns.min_likelihood
        unlikely = table.numbers(point.likelihood) < least
        failed[f"below a `min_likelihood` of {least:g}"] = unlikely & ~failed["empty"]
    path = np.column_stack([x, y])
    for cause, rows in failed.items():
        if count := int(rows.sum()):
            dropped[cause] += count
            path[rows] = np.nan
    return path


def _signed(table: Table, degrees: Array, key: str, negative: str) -> Array:
    """Some loggers write the hemisphere in a column of its own, such as `N/S`."""
    for column in (
        n for n, name in enumerate(table.names) if re.sub("[^a-z]", "", name.lower()) == key
    ):
        codes, texts = table.texts(column)
        return np.where((texts.str.upper() == negative).to_numpy()[codes], -abs(degrees), degrees)
    return degrees


def _check_one_body(paths: Array, points: list[Point]) -> None:
    """The mean of parts would jump where one is missing, and lag if one is part of the arena."""
    seen = ~np.isnan(paths[..., 0])
    if not (seen == seen[0]).all():
        cause = "its parts are not always seen together"
    elif seen.any() and (travel := paths[:, seen[0]].std(axis=1).sum(axis=1)).min() < max(
        travel / 3
    ):
        cause = "its parts do not move together"
    else:
        return
    shares = (f"{x.part} ({own.mean():.0%})" for x, own in zip(points[:40], seen, strict=False))
    problem = f"{cause}; say which to follow with `part`. They are seen so often: "
    raise ConfigError(problem + ", ".join(shares))


def _check_apart(xy: Array, agents: list[Hashable]) -> None:
    """Columns of x and y that are no positions, such as an image's corner, are often all zero."""
    at_zero = [name for name, path in zip(agents, xy, strict=True) if not path.any()]
    if len(at_zero) > 1:
        problem = f"{at_zero[0]!r} and {at_zero[1]!r} are always at 0, 0, so they are no agents"
        raise ConfigError(f"{problem}; drop those columns, or name the `x` and `y` of one agent")


def _some(path: Array) -> Array:
    """A few thousand rows that have a position, spread evenly."""
    rows = np.arange(0, len(path), len(path) // 5000 + 1)
    return rows[~np.isnan(path[rows, 0])]


def _check_not_degrees(path: Array, table: Table, point: Point) -> None:
    """Degrees of a field stay near one value, far from zero, and change by tiny steps."""
    path = path[_some(path)]
    path = path[path.any(axis=1)]
    if len(path) < 2 or abs(path[:, 0]).max() > 360 or abs(path[:, 1]).max() > 180:
        return
    gaps = np.diff(np.unique(path[:, np.ptp(path, axis=0).argmax()]))
    low, high = np.percentile(path, [10, 90], axis=0)
    is_narrow = max(high - low) < 0.02 * abs(high).max()
    if is_narrow and len(gaps) and np.median(gaps) < 0.002:
        names = f"{table.names[point.x]!r} and {table.names[point.y]!r}"
        advice = "give degrees=True if they are, and degrees=False if not"
        raise ConfigError(f"{names} look like longitude and latitude; {advice}")


def _check_y_is_not_height(path: Array, table: Table, point: Point) -> None:
    """In game engines and some motion capture, y points up and the floor is x and z."""
    if point.z is None or table.cells(point.z).dtype.kind not in "if":
        return
    rows = _some(path)
    z = table.numbers(point.z)[rows]
    if len(rows) and np.isfinite(z).all() and path[rows, 1].std() < 0.05 * z.std() > 1e-9:
        y, z_name = table.names[point.y], table.names[point.z]
        as_z, as_y = ("z", "y") if point.agent is not None or point.part else (z_name, y)
        advice = f"give y={as_z!r} if it is, and y={as_y!r} if not"
        raise ConfigError(f"{y!r} hardly changes while {z_name!r} does, as if a height; {advice}")
