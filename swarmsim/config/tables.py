"""Columns of numbers from users' CSV and NPZ files, found by name."""

import csv
import io
import math
import re
import zipfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from swarmsim.engine import Array
from swarmsim.errors import ConfigError, unknown

MAX_BYTES = 200_000_000
_HEADER_WITHIN = 50
_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")


def read_columns(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Array:
    """A row for each agent. The optional columns follow if the file has any of them."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"larger than {MAX_BYTES:,} bytes")
        read = _read_npz if path.suffix.lower() == ".npz" else _read_csv
        return read(path, required, optional)
    except OSError as error:
        raise ConfigError(f"{path}: cannot read it: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from None
    except (ValueError, EOFError, csv.Error, zipfile.BadZipFile) as error:
        raise ConfigError(f"{path}: {error}") from None


def _folded(names: Sequence[str]) -> list[str]:
    return [name.strip().casefold() for name in names]


def _places(header: Sequence[str], required: Sequence[str], optional: Sequence[str]) -> list[int]:
    names = _folded(header)
    wanted = [*required, *(optional if set(_folded(optional)) & set(names) else ())]
    for name in _folded(wanted):
        if name not in names:
            raise ConfigError(unknown("column", name, filter(None, header)))
        if names.count(name) > 1:
            raise ConfigError(f"two columns are named {name!r}")
    return [names.index(name) for name in _folded(wanted)]


def _read_npz(path: Path, required: Sequence[str], optional: Sequence[str]) -> Array:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise ConfigError(f"unpacks to more than {MAX_BYTES:,} bytes")
    with np.load(path) as arrays:
        names = [arrays.files[place] for place in _places(arrays.files, required, optional)]
        columns = [arrays[name] for name in names]
    for name, column in zip(names, columns, strict=True):
        if column.ndim != 1 or column.dtype.kind not in "iuf" or not np.isfinite(column).all():
            raise ConfigError(f"{name!r} must be a one-dimensional array of finite numbers")
        if len(column) != len(columns[0]):
            raise ConfigError(f"{name!r} has {len(column)} values, {names[0]!r} {len(columns[0])}")
    return np.stack(columns, axis=1).astype(float)


def find_header(text: str, required: Sequence[str]) -> tuple[int, str]:
    """The row that names the columns, below any title, and the separator that it uses."""
    candidates = []
    for separator in ";\t|,":
        rows = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
        for number, row in enumerate(islice(rows, _HEADER_WITHIN)):
            found = len(set(_folded(required)) & set(_folded(row)))
            candidates.append((found, len(row) > 1, -number, separator))
    _, _, negated, separator = max(candidates, key=lambda c: c[:3], default=(0, False, 0, ","))
    return -negated, separator


def _read_csv(path: Path, required: Sequence[str], optional: Sequence[str]) -> Array:
    text = path.read_text(encoding="utf-8-sig")
    skipped, separator = find_header(text, required)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    header = next(islice(reader, skipped, None), None)
    if header is None:
        raise ConfigError("the file is empty")
    places = _places(header, required, optional)
    cells = []
    for row in reader:
        if not "".join(row).strip():
            continue
        if "".join(row[len(header) :]).strip():
            problem = (
                f"{len(row)} cells under a header of {len(header)}; is a comma a decimal mark?"
            )
            raise ConfigError(f"line {reader.line_num}: {problem}")
        for place in places:
            cell = row[place].strip().replace("−", "-") if place < len(row) else ""
            cells.append((reader.line_num, header[place], cell))
    return np.array(to_numbers(cells, separator)).reshape(-1, len(places))


def to_numbers(cells: list[tuple[int, str, str]], separator: str) -> list[float]:
    has_points = any("." in cell for _, _, cell in cells)
    # In "1,250" the comma may group thousands, unless the file shows that it is a decimal mark.
    decimal_commas = separator == ";" or any(
        "," in cell and not _MAYBE_THOUSANDS.fullmatch(cell) for _, _, cell in cells
    )
    numbers = []
    for line, column, cell in cells:
        if not cell:
            problem = "the cell is empty"
        elif not _NUMBER.fullmatch(cell) or math.isinf(number := float(cell.replace(",", "."))):
            problem = f"{cell!r:.40} is not a finite number"
        elif "," in cell and (has_points or not decimal_commas):
            problem = f"the comma in {cell!r} is ambiguous; use one decimal mark and no grouping"
        else:
            numbers.append(number)
            continue
        raise ConfigError(f"line {line}, column {column!r}: {problem}")
    return numbers
