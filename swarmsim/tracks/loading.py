"""From files, or a DataFrame, to tracks."""

import io
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmsim.config.documents import resolve_path, traced
from swarmsim.config.geography import Origin
from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.support.files import reading
from swarmsim.tracks.columns import Columns
from swarmsim.tracks.logs import is_log, logged_episodes
from swarmsim.tracks.tracks import MAX_DISTANCE, Tracks

if TYPE_CHECKING:
    from swarmsim.tracks.samples import Samples

MAX_FILES = 10_000
# A config can hold the text of a DataFrame with up to so many cells.
MAX_KEPT_CELLS = 50_000
_BLOCK = 50_000


def load_tracks(path: Any, **columns: Any) -> Tracks:
    """Read recorded tracks. Print the result to see what was understood.

    Args:
        path: A table (CSV or other text, compressed or not; Parquet; or GPX), a folder or a list of
            them, a pandas DataFrame, or the folder of a log.
        **columns: What the names of the columns do not say, such as `time="t"` or `fps=25`. The
            manual's page on tracks lists them.
    """
    settings = Columns(**columns)
    if isinstance(path, io.StringIO) or (hasattr(path, "to_csv") and hasattr(path, "columns")):
        return _from_memory(path, settings)
    paths, stamps = paths_of(path), []
    for file in contents_of(paths):
        with reading(file):
            stamps.append((file, file.stat().st_mtime_ns, file.stat().st_size))
    return _from_files(paths, tuple(stamps), tuple(settings._keywords().items()))


def paths_of(path: Any) -> Path | tuple[Path, ...]:
    if isinstance(path, str | PathLike):
        return resolve_path(path if isinstance(path, str) else Path(path))
    if not (isinstance(path, Iterable) and (listed := list(path))):
        problem = f"expected a file, a folder, a list of files or a DataFrame: {path!r:.60}"
        raise ConfigError(problem)
    if not all(isinstance(each, str | Path) for each in listed):
        raise ConfigError("expected a list of files; join DataFrames with pandas.concat")
    return tuple(map(resolve_path, listed))


def contents_of(paths: Path | Sequence[Path]) -> list[Path]:
    """The files, or what a folder holds but for hidden files."""
    if isinstance(paths, Path) and paths.is_dir():
        with reading(paths):
            paths = sorted(each for each in paths.iterdir() if not each.name.startswith("."))
    files = [paths] if isinstance(paths, Path) else list(paths)
    if len(files) > MAX_FILES and not is_log(files[0].parent):
        raise ConfigError(f"there are {len(files):,} files, and the limit is {MAX_FILES:,}")
    return files


def _from_memory(table: Any, columns: Columns) -> Tracks:
    """Its source holds the table itself, if that is small."""
    text: str | None
    if isinstance(table, io.StringIO):
        text = table.getvalue()
        table = text.encode()
    else:
        has_index = any(table.index.names) or table.index.dtype.kind in "mM"
        options = {"index": has_index or table.columns.nlevels > 1}
        if has_index and not any(table.index.names):
            options["index_label"] = "time"
        text = table.to_csv(**options) if table.size <= MAX_KEPT_CELLS else None
    return _tracks([table], ["table"], columns, {"text": text}, {})


@lru_cache(maxsize=2)
def _from_files(
    paths: Path | tuple[Path, ...], stamps: object, keywords: tuple[tuple[str, Any], ...]
) -> Tracks:
    """The `stamps` tell when a file has changed."""
    from swarmsim.tracks.files import is_table, names_of

    columns, files, notes = Columns(**dict(keywords)), contents_of(paths), {}
    named = str(paths) if isinstance(paths, Path) else [str(path) for path in paths]
    with traced({}, named if isinstance(named, str) else ""):
        if isinstance(paths, Path) and (folder := _log_folder(paths, columns)):
            return _from_log(folder, columns, named)
        if isinstance(paths, Path) and paths.is_dir():
            others = [each.name for each in files if each.is_dir() or not is_table(each)]
            files = [each for each in files if each.name not in others]
            notes = {"not read": ", ".join(others[:10])} if others else {}
            if not files:
                inner = f"; give one of the folders in it, such as {others[0]}" if others else ""
                has_folders = others and (paths / others[0]).is_dir()
                raise ConfigError("the folder holds no table or log" + inner * bool(has_folders))
        return _tracks(files, names_of(files), columns, {"file": named}, notes)


def _log_folder(path: Path, columns: Columns) -> Path | None:
    """A log's one table stands for the whole log, which also knows the terrain."""
    folder = path.parent if path.name == "trajectory.csv" and not columns.given else path
    return folder if is_log(folder) else None


def _from_log(folder: Path, columns: Columns, named: object) -> Tracks:
    for keyword in (name for name, value in columns.given.items() if value != name):  # as in x: x
        raise ConfigError("a log's folder takes no keywords", (keyword,))
    with reading(folder):
        episodes, origin = logged_episodes(folder)
    return Tracks(episodes, {"file": named}, origin, "m" if origin else None)


def _tracks(
    sources: list[Any], names: list[Any], columns: Columns, source: Any, notes: dict[str, str]
) -> Tracks:
    from swarmsim.tracks.frames import episodes_of
    from swarmsim.tracks.samples import counts

    samples, empty = _samples(sources, names, columns)
    if columns.timezone and columns.timezone not in samples.described["times"]:
        problem = f"is for local dates and times, and these are {samples.kind}"
        raise ConfigError(problem, ("timezone",))
    origin, unit = columns.origin, samples.unit
    if unit == "degrees":
        origin, unit = _project(samples.xy, origin), "m"
        _check_near(samples)
    elif origin and unit not in (None, "m"):
        raise ConfigError(f"is for degrees or metres, and the table is in {unit}", ("origin",))
    dropped = Counter(samples.dropped)
    episodes = episodes_of(samples, columns.max_gap, dropped)
    notes = {role: text for role, text in samples.described.items() if text} | notes
    notes |= {"dropped": f"positions that are {counts(dropped)}"} if +dropped else {}
    notes |= {"empty": ", ".join(empty)} if empty else {}
    time_unit = "frames" if samples.kind == "frames" else "s"
    return Tracks(episodes, source | columns.given, origin, unit, time_unit, notes)


def _project(xy: Array, origin: Origin | None) -> Origin:
    """Turn degrees into metres in place, in blocks that fit the processor's cache."""
    origin = origin or Origin.central(xy[:: len(xy) // _BLOCK + 1])
    for first in range(0, len(xy), _BLOCK):
        xy[first : first + _BLOCK] = origin.to_metres(xy[first : first + _BLOCK])
    return origin


def _check_near(samples: "Samples") -> None:
    """One wild fix would move the origin, and so distort all the others."""
    if max(samples.xy.max(), -samples.xy.min()) <= MAX_DISTANCE:
        return
    distances = np.linalg.norm(samples.xy - np.median(samples.xy, axis=0), axis=1)
    limit = f"tracks must lie within {MAX_DISTANCE // 1000} km of their origin"
    if distances.max() < MAX_DISTANCE:
        raise ConfigError(limit, ("origin",))
    found = f"this fix is about {distances.max() / 1000:,.0f} km from most others"
    raise ConfigError(f"{samples.where(distances.argmax())}: {found}, and {limit}")


def _samples(
    sources: list[object], names: list[object], columns: Columns
) -> tuple["Samples", list[str]]:
    """Those of all the tables, and the names of the files that have none."""
    from swarmsim.tracks.files import read_table
    from swarmsim.tracks.joining import joined
    from swarmsim.tracks.samples import NoPositionsError, samples_of

    parts, files, empty = [], [], []
    for n, (source, name) in enumerate(zip(sources, names, strict=True)):
        if not isinstance(source, Path):
            return samples_of(read_table(source, columns), columns, name), []
        with reading(source), traced({}, str(source)):
            try:
                parts.append(samples_of(read_table(source, columns), columns, name))
                files.append(source.name)
            except NoPositionsError:
                if not parts and n == len(sources) - 1:
                    raise
                empty.append(source.name)
    return joined(parts, files), empty
