"""Reading users' CSV files, and columns of numbers from those or from NPZ files."""

import io
import lzma
import re
import warnings
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np
from numpy.lib.npyio import NpzFile

from swarmsim.config.headers import Header, find_header, without_unit
from swarmsim.engine import Array
from swarmsim.errors import ConfigError, unknown
from swarmsim.support.files import reading

if TYPE_CHECKING:
    from pandas import DataFrame

    from swarmsim.config.cells import Table

MAX_BYTES = 200_000_000
MAX_CELLS = 100_000_000
COMPRESSED = ".gz", ".bz2", ".xz", ".zst", ".zip"
# The header is looked for in so many characters.
_HEAD = 2_000_000


class NoHeaderError(ConfigError):
    """A table whose first row is data."""


def opened(source: Path | bytes) -> IO[bytes]:
    """A stream of a file's bytes, unpacked if it is compressed."""
    import pyarrow

    if isinstance(source, bytes):
        return io.BytesIO(source)
    suffix = source.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(source) as archive:
            files = [each.filename for each in archive.infolist() if not each.is_dir()]
            names = [name for name in files if not re.search(r"(^|/)(\.[^./]|__MACOSX/)", name)]
            if len(names) != 1:
                raise ConfigError(f"the archive holds {len(names)} files, not one; unpack it")
            return archive.open(names[0])
    if suffix == ".xz":
        return lzma.open(source)
    codec = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(suffix)
    return pyarrow.input_stream(source, compression=codec) if codec else source.open("rb")


def count_lines(source: Path | bytes, max_bytes: int) -> int:
    """It refuses a file that is too large, before any of it is kept in memory."""
    size = newlines = returns = 0
    with opened(source) as file:
        while block := file.read(1 << 20):
            if (size := size + len(block)) > max_bytes:
                raise ConfigError(f"it holds more than {max_bytes:,} bytes")
            codes = np.frombuffer(block, np.uint8)
            newlines += int(np.count_nonzero(codes == ord("\n")))
            returns += int(np.count_nonzero(codes == ord("\r")))
    return max(newlines, returns)


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise ConfigError(f"it has more than {MAX_CELLS:,} cells; drop some rows or columns")


def read_csv(
    source: Path | bytes,
    is_known: Callable[[str], bool],
    max_bytes: int,
    is_label: Callable[[str], bool] = lambda name: False,
    names: Sequence[str] | None = None,
) -> "Table":
    """A table in UTF-8, whose header is the row with the most names that are known.

    `names` take the place of a header. A column of labels is kept as text, as it is written.
    """
    lines = count_lines(source, max_bytes)
    try:
        with io.TextIOWrapper(opened(source), encoding="utf-8-sig") as file:
            header = find_header(file.read(_HEAD), is_known, names)
        if header is None:
            raise NoHeaderError("it has no header that names its columns")
        check_cells(lines * header.width)
        return _tidied(_parsed(source, header, is_label), header)
    except UnicodeDecodeError:
        raise ConfigError("not UTF-8 text; save it as 'CSV UTF-8'") from None


def _parsed(source: Path | bytes, header: Header, is_label: Callable[[str], bool]) -> "DataFrame":
    import pandas as pd

    from swarmsim.config.cells import MISSING

    columns = range(header.width)
    labels = {n: "category" for n, name in enumerate(header.names) if is_label(name)}
    # Before 3.1, pandas misses the last digit of some numbers unless it is asked not to.
    is_old = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
    options = {
        "sep": r"\s+" if header.separator == " " else header.separator,
        "decimal": header.decimal,
        "encoding": "utf-8-sig",
        "header": None,
        "names": columns,
        "index_col": False,
        "skiprows": header.skipped,
        "skipinitialspace": True,
        "skip_blank_lines": False,  # so that rows keep their lines' numbers
        "dtype": labels,
        "keep_default_na": False,
        "na_values": {n: [""] if n in labels else MISSING for n in columns},
    } | ({"float_precision": "round_trip"} if is_old else {})
    try:
        with opened(source) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            return pd.read_csv(file, **options)
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise _too_many_cells(int(found[1]), int(found[2]), header) from None
        raise ConfigError(str(error).rpartition("error: ")[2].strip()) from None


def _too_many_cells(line: int, count: int, header: Header) -> ConfigError:
    problem = f"{count} cells under a header of {len(header.names)}; is a comma a decimal mark?"
    return ConfigError(f"line {line}: {problem}")


def _tidied(frame: "DataFrame", header: Header) -> "Table":
    """Without blank rows, and without the header again where files have been joined."""
    from swarmsim.config.cells import Table

    frame.index += header.skipped + 1
    extra = frame.iloc[:, len(header.names) :].notna()
    for line in extra.index[extra.any(axis=1)][:1]:
        raise _too_many_cells(line, int(frame.loc[line].last_valid_index()) + 1, header)
    table = Table(frame.iloc[:, : len(header.names)], header)
    idle = np.ones(len(table), bool)
    for n in sorted(range(len(table.names)), key=lambda n: table.cells(n).dtype.kind not in "if"):
        cells = table.cells(n)
        if cells.dtype.kind in "ifb":
            idle &= cells.isna().to_numpy()
        else:
            codes, texts = table.texts(n)
            idle &= texts.str.lstrip("\ufeff").isin(["", table.names[n]]).to_numpy()[codes]
        if not idle.any():
            break
    return table.only(~idle)


def read_columns(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Array:
    """A row for each agent. The optional columns follow if the file has any of them."""
    with reading(path):
        try:
            read = _npz_table if path.suffix.lower() == ".npz" else _csv_table
            table = read(path, [*required, *optional])
            wanted = [*required, *(optional if any(map(table.named, optional)) else ())]
            return np.column_stack([_finite_column(table, name) for name in wanted])
        except ValueError as error:
            raise ConfigError(f"{path}: {error}") from None


def _finite_column(table: "Table", name: str) -> Array:
    columns = table.named(name)
    if not columns:
        raise ConfigError(unknown("column", name, filter(None, table.names)))
    if len(columns) > 1:
        raise ConfigError(f"two columns are named {name!r}")
    values = table.numbers(columns[0])
    if (bad := ~np.isfinite(values)).any():
        raise table.error(bad, columns[0], "the cell is empty, or not a finite number")
    return values


def _csv_table(path: Path, wanted: Sequence[str]) -> "Table":
    known = {name.strip().casefold() for name in wanted}

    def is_known(name: str) -> bool:
        return name.casefold() in known or without_unit(name)[0].casefold() in known

    return read_csv(path, is_known, MAX_BYTES)


def npz_arrays(path: Path, max_bytes: int = MAX_BYTES) -> NpzFile:
    """An open NPZ file, unless it is too large."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > max_bytes:
            raise ConfigError(f"it unpacks to more than {max_bytes:,} bytes")
    return np.load(path)


def _npz_table(path: Path, wanted: Sequence[str]) -> "Table":
    import pandas as pd

    from swarmsim.config.cells import Table

    with npz_arrays(path) as arrays:
        names = Table(pd.DataFrame(), Header.of(arrays.files))
        columns = {n: arrays[arrays.files[n]] for name in wanted for n in names.named(name)}
    rows = next((column.size for column in columns.values()), 0)
    for n, column in columns.items():
        if column.ndim != 1 or column.dtype.kind not in "iuf":
            raise ConfigError(f"{names.names[n]!r} must be a one-dimensional array of numbers")
        if len(column) != rows:
            raise ConfigError(f"{names.names[n]!r} has {len(column)} values, and another {rows}")
    frame = pd.DataFrame(columns, range(1, rows + 1), range(len(names.names)))
    return Table(frame, names.header, "row")
