"""From files of tracks, or a DataFrame, to tables."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd
import pyarrow.parquet

from swarmsim.config.cells import Table
from swarmsim.config.headers import Header
from swarmsim.config.tables import (
    COMPRESSED,
    NoHeaderError,
    check_cells,
    count_lines,
    opened,
    read_csv,
)
from swarmsim.errors import ConfigError
from swarmsim.tracks.columns import Columns

MAX_BYTES = 2_000_000_000
MAX_GPX_BYTES = 200_000_000
GPX_ROW = "track point"
_PARQUET = ".parquet", ".pq"
_TABLES = ".csv", ".tsv", ".txt", ".dat", ".gpx", *_PARQUET
_OTHER_FORMATS = ".xlsx .xls .ods .h5 .hdf5 .slp .npz .npy .mat .json .geojson .kml .kmz .shp .c3d"


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


def is_table(path: Path) -> bool:
    """Whether a file in a folder is to be read."""
    is_prose = path.stem.lower() in ("readme", "license", "licence", "notes")
    return not is_prose and (_unpacked(path).suffix.lower() in _TABLES or path.suffix == ".zip")


def names_of(paths: Sequence[Path]) -> list[object]:
    """Each without its suffixes, after the folders that tell them apart. Numbers, if all are."""
    parent = os.path.commonpath([path.parent for path in paths])
    names = [_unpacked(path).relative_to(parent) for path in paths]
    texts = [(x.with_suffix("") if x.suffix.lower() in _TABLES else x).as_posix() for x in names]
    labels: list[Any] = list(map(int, texts)) if all(map(str.isdecimal, texts)) else texts
    firsts: dict[object, int] = {}
    for n, label in enumerate(labels):
        if firsts.setdefault(label, n) != n:
            raise ConfigError(f"{paths[firsts[label]]} and {paths[n]} have the same name")
    return labels


def read_table(source: Path | bytes | pd.DataFrame, columns: Columns) -> Table:
    suffix = _unpacked(source).suffix.lower() if isinstance(source, Path) else ""
    if suffix in _OTHER_FORMATS.split():
        raise ConfigError(f"{suffix} files are not read; give load_tracks a DataFrame made of it")
    if isinstance(source, pd.DataFrame):
        table = _from_frame(source)
    elif isinstance(source, Path) and suffix in (*_PARQUET, ".gpx"):
        table = _read_gpx(source) if suffix == ".gpx" else _read_parquet(source)
    else:
        try:
            return read_csv(source, columns.is_known, MAX_BYTES, columns.is_label, columns.columns)
        except NoHeaderError as error:
            advice = 'give `columns`, as in columns=["t", "id", "x", "y"]'
            raise ConfigError(f"{error.problem}; {advice}") from None
    if columns.columns is None:
        return table
    if len(columns.columns) != len(table.names):
        problem = f"has {len(columns.columns)} names, for {len(table.names)} columns"
        raise ConfigError(problem, ("columns",))
    return Table(table.frame, Header.of(columns.columns), table.counted_in)


def _from_frame(frame: pd.DataFrame) -> Table:
    """An index counts as columns if it has names or holds times."""
    check_cells(frame.size)
    if frame.columns.nlevels > 1:  # laid out as in its CSV file, with the levels' names first
        levels = range(frame.columns.nlevels)
        *above, names = (
            [str(cell) for cell in (frame.columns.names[n], *frame.columns.get_level_values(n))]
            for n in levels
        )
        frame = frame.set_axis(names[1:], axis=1).reset_index(allow_duplicates=True)
        header = Header.of(names, above)
    else:
        if frame.index.name is None and frame.index.dtype.kind in "mM":
            frame = frame.rename_axis("time")
        new = [name for name in frame.index.names if name and name not in frame.columns]
        frame = frame.reset_index(new) if new else frame
        header = Header.of([str(name).strip() for name in frame.columns])
    return Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), header, "row")


def _read_parquet(path: Path) -> Table:
    about = pyarrow.parquet.read_metadata(path)
    check_cells(about.num_rows * about.num_columns)
    return _from_frame(pd.read_parquet(path))


def _read_gpx(path: Path) -> Table:
    """The points of all its tracks. Waypoints and routes are plans, and are left out."""
    count_lines(path, MAX_GPX_BYTES)
    rows, track = [], []
    try:
        with opened(path) as file:
            for _, element in ElementTree.iterparse(file):
                kind = element.tag.rpartition("}")[2]
                if kind == "trkpt":
                    place = element.get("lon"), element.get("lat")
                    track.append((element.findtext("{*}time"), *place))
                    element.clear()
                elif kind == "trk":
                    rows.append((element.findtext("{*}name"), track))
                    track = []
    except ElementTree.ParseError as error:
        raise ConfigError(f"not valid XML: {error}") from None
    points = [
        (name or f"track {n}", *point) for n, (name, own) in enumerate(rows, 1) for point in own
    ]
    if not any(time for _, time, *_ in points):
        raise ConfigError("it holds no track whose points have times")
    frame = pd.DataFrame(points, range(1, len(points) + 1))
    return Table(frame, Header.of(["name", "time (UTC)", "lon", "lat"]), GPX_ROW)
