"""A file of tracks as a table, whose index is each row's place in the file."""

import csv
import io
import lzma
import re
import unicodedata
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from swarmsim.config.tables import MAX_BYTES, find_header, to_numbers
from swarmsim.engine import Array
from swarmsim.errors import ConfigError

MAX_CELLS = 100_000_000
_MISSING = "", "na", "nan", "n/a", "#n/a", "null", "none"
_CLOCK_TIME = re.compile(r"\d+:\d\d:\d\d([.,]\d+)?")


def _open(path: Path) -> Any:
    if path.suffix.lower() == ".zip":
        names = [x for x in zipfile.ZipFile(path).namelist() if not x.startswith("__MACOSX/")]
        if len(names) != 1:
            raise ConfigError(f"the archive holds {len(names)} files, and should hold one table")
        return zipfile.ZipFile(path).open(names[0])
    if path.suffix.lower() == ".xz":
        return lzma.open(path)
    codec = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(path.suffix.lower())
    return pyarrow.input_stream(path, compression=codec)


class Table:
    """`known` are names that the header of a text file may have."""

    def __init__(self, path: Path, known: Sequence[str]) -> None:
        self._separator, self.unit = ",", "row"
        self._frame = (
            self._parquet(path)
            if path.suffix.lower() in (".parquet", ".pq")
            else self._text(path, known)
        )
        self.names = [str(name).strip() for name in self._frame.columns]
        self.places = self._frame.index.to_numpy()
        if not len(self.places):
            raise ConfigError("the table has no rows")

    def _parquet(self, path: Path) -> pd.DataFrame:
        about = pyarrow.parquet.read_metadata(path)
        if about.num_rows * about.num_columns > MAX_CELLS:
            raise ConfigError(f"it has more than {MAX_CELLS:,} cells")
        frame = pd.read_parquet(path)
        frame = frame.reset_index(drop=not any(frame.index.names))
        return frame.set_axis(frame.index + 1)

    def _text(self, path: Path, known: Sequence[str]) -> pd.DataFrame:
        with _open(path) as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ConfigError(f"it holds more than {MAX_BYTES:,} bytes of text; save it as Parquet")
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise ConfigError("not UTF-8 text; save it as 'CSV UTF-8'") from None
        skipped, self._separator = find_header(text[:1_000_000], known)
        options = {"sep": self._separator, "skipinitialspace": True, "skip_blank_lines": False}
        try:
            frame = pd.read_csv(
                io.StringIO(text, None),
                header=None,
                skiprows=skipped,
                dtype=str,
                na_filter=False,
                **options,
            )
        except (pd.errors.ParserError, pd.errors.EmptyDataError, csv.Error) as error:
            raise ConfigError(str(error).rpartition("error: ")[2].strip()) from None
        frame, self.unit = frame.fillna("").apply(lambda column: column.str.strip()), "line"
        frame = frame.set_axis(frame.index + skipped + 1).set_axis(frame.iloc[0], axis=1)[1:]
        # Blank rows, and the header again where files have been joined.
        return frame[(frame != "").any(axis=1) & (frame != frame.columns).any(axis=1)]

    def where(self, row: int, column: int | None = None) -> str:
        return f"{self.unit} {self.places[row]}" + (
            "" if column is None else f", column {self.names[column]!r}"
        )

    def _cells(self, column: int) -> tuple[pd.Series, Array]:
        """A column, and a mask of its cells that are empty."""
        cells = self._frame.iloc[:, column]
        if pd.api.types.is_string_dtype(cells.dtype):
            return cells, (cells.isna() | cells.astype(str).str.lower().isin(_MISSING)).to_numpy()
        return cells, cells.isna().to_numpy()

    def _require(self, missing: Array, column: int) -> None:
        if missing.any():
            raise ConfigError(f"{self.where(int(missing.argmax()), column)}: the cell is empty")

    def numbers(self, column: int) -> Array:
        """NaN for an empty cell."""
        cells, missing = self._cells(column)
        values = np.array(pd.to_numeric(cells.mask(missing), errors="coerce"), float)
        if not np.isfinite(values[~missing]).all():  # decimal commas, or else a mistake
            texts = cells[~missing].astype(str).str.replace("−", "-")
            listed = [(place, self.names[column], text) for place, text in texts.items()]
            try:
                values[~missing] = to_numbers(listed, self._separator)
            except ConfigError as error:
                raise ConfigError(error.problem.replace("line", self.unit, 1)) from None
        return values

    def labels(self, column: int) -> Array:
        """Whole numbers if all are, and otherwise text."""
        cells = self._frame.iloc[:, column]
        self._require((cells.isna() | (cells == "")).to_numpy(), column)
        codes, names = pd.factorize(cells)
        spellings: dict[str, int] = {}
        for code, name in enumerate(names):
            first = spellings.setdefault(unicodedata.normalize("NFKC", str(name)).casefold(), code)
            if first != code:
                problem = (
                    f"{name!r:.40} may be {names[first]!r:.40}; spell them alike, or rename one"
                )
                raise ConfigError(f"{self.where(int((codes == code).argmax()), column)}: {problem}")
        whole = all(re.fullmatch(r"-?\d+([.,]0*)?", str(name)) for name in names)
        labels = [int(re.split("[.,]", str(name))[0]) if whole else str(name) for name in names]
        return np.array(labels, object)[codes]

    def times(self, column: int) -> tuple[Array, bool]:
        """Seconds, and whether they are of a clock or a calendar, whose zero means nothing."""
        cells, missing = self._cells(column)
        self._require(missing, column)
        first = str(cells.iloc[0])
        if cells.dtype.kind == "m" or _CLOCK_TIME.fullmatch(first):
            stamps = pd.to_timedelta(cells.astype(str).str.replace(",", "."), errors="coerce")
        elif cells.dtype.kind == "M" or re.search(r"\d[-/:]\d|\d\.\d+\.\d", first):
            stamps = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
        else:
            return self.numbers(column), False
        if stamps.isna().any():
            row = int(stamps.isna().to_numpy().argmax())
            problem = (
                "is not seconds, a time such as 14:30:05.2, or a date such as 2024-05-31 14:30:05.2"
            )
            raise ConfigError(f"{self.where(row, column)}: {str(cells.iloc[row])!r:.40} {problem}")
        return (stamps - stamps.min()).dt.total_seconds().to_numpy(), True
