"""A table's columns as numbers or labels, with errors that name the cell."""

import re
import unicodedata
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from swarmsim.config.headers import MAYBE_THOUSANDS, NUMBER, Header, without_unit
from swarmsim.engine import Array
from swarmsim.errors import ConfigError

MISSING = "", "NA", "NaN", "nan", "N/A", "#N/A", "null", "None"
_MISSING = {text.lower() for text in MISSING} | {"nat", "<na>", "-nan"}
_INFINITE = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Columns go by their place. The `frame`'s index is each row's number in the file."""

    frame: pd.DataFrame
    header: Header
    counted_in: str = "line"

    @property
    def names(self) -> list[str]:
        return self.header.names

    def __len__(self) -> int:
        return len(self.frame)

    def only(self, rows: Array) -> Self:
        """Those of a mask."""
        return self if rows.all() else replace(self, frame=self.frame[rows])

    def without(self, columns: Collection[int]) -> Self:
        kept = [n for n in range(len(self.names)) if n not in columns]
        header = Header.of([self.names[n] for n in kept])
        return replace(self, frame=self.frame.iloc[:, kept].copy(), header=header)

    def named(self, name: str) -> list[int]:
        """The columns with this name, in any letter case, and failing that with a unit after it."""
        wanted = name.strip().casefold()
        exact = [n for n, own in enumerate(self.names) if own.casefold() == wanted]
        return exact or [
            n for n, own in enumerate(self.names) if without_unit(own)[0].casefold() == wanted
        ]

    def cells(self, column: int) -> pd.Series:
        return self.frame.iloc[:, column]

    def error(self, row: int | Array, column: int | None, problem: str) -> ConfigError:
        """About a row, or the first of a mask of them."""
        number = self.frame.index[np.argmax(row) if np.ndim(row) else row]
        cell = "" if column is None else f", column {self.names[column]!r}"
        return ConfigError(f"{self.counted_in} {number}{cell}: {problem}")

    def require(self, missing: Array, column: int) -> None:
        if missing.any():
            raise self.error(missing, column, "the cell is empty")

    def texts(self, column: int) -> tuple[Array, pd.Series]:
        """The column's distinct cells as text, after each row's place among them.

        An empty cell is "". Text is slow to work on, and most columns repeat theirs.
        """
        codes, distinct = pd.factorize(self.cells(column), use_na_sentinel=False)
        cells = pd.Series(np.asarray(distinct) if distinct.dtype == "category" else distinct)
        return codes, cells.astype(str).where(cells.notna(), "").str.strip()

    def numbers(self, column: int) -> Array:
        """NaN for an empty cell, or one such as `NA`."""
        cells = self.cells(column)
        if cells.dtype.kind in "iuf":
            return cells.to_numpy(float, na_value=np.nan)
        codes, texts = self.texts(column)
        texts = _ungrouped(texts)
        missing, numeric = is_missing(texts), matching(texts, NUMBER)
        if (bad := ~(missing | numeric | matching(texts, _INFINITE))).any():
            problem = f"{texts[bad].iloc[0]!r:.40} is not a finite number"
            raise self.error(bad[codes], column, problem)
        if (doubtful := self._doubtful_marks(texts)).any():
            problem = (
                f"{texts[doubtful].iloc[0]!r} is ambiguous; use one decimal mark and no grouping"
            )
            raise self.error(doubtful[codes], column, problem)
        plain = texts.str.replace("−", "-").str.replace(",", ".").where(~missing, "nan")
        return plain.astype(float).to_numpy()[codes]

    def _doubtful_marks(self, texts: pd.Series) -> Array:
        """A column may differ from the file's decimal mark, unless its own may group thousands."""
        usual, other = (
            texts.str.contains(mark, regex=False).to_numpy(bool)
            for mark in (".," if self.header.decimal == "." else ",.")
        )
        clear = not usual.any() and not matching(texts[other], MAYBE_THOUSANDS).all()
        return other & (not clear)

    def labels(self, column: int) -> tuple[Array, list[Hashable]]:
        """Each row's place among the labels, or -1 for an empty cell, and the labels.

        They are whole numbers if all are, and otherwise text.
        """
        codes, texts = self.texts(column)
        whole = all(re.fullmatch(r"(-?\d+([.,]0*)?)?", text) for text in texts)
        found: dict[object, int] = {}
        spellings: dict[str, str] = {}
        places = np.full(len(texts), -1, np.int32)
        for n, text in enumerate(unicodedata.normalize("NFC", x.strip("\0")) for x in texts):
            plain = unicodedata.normalize("NFKC", text).casefold()
            first = spellings.setdefault(plain.rstrip(".") or plain, text)
            if first != text:
                problem = f"{text!r:.40} may be {first!r:.40}; spell them alike, or rename one"
                raise self.error(codes == n, column, problem)
            if text:
                label = int(re.split("[.,]", text)[0]) if whole else text
                places[n] = found.setdefault(label, len(found))
        return places[codes], list(found)


def _ungrouped(texts: pd.Series) -> pd.Series:
    """Without the marks between thousands, where they cannot be decimal marks."""
    for group, rest in (",", r"\.\d+"), (r"\.", r",\d+"), ("[ '\u00a0\u202f]", r"([.,]\d+)?"):
        grouped = matching(texts, re.compile(rf"[-+−]?\d{{1,3}}({group}\d{{3}})+{rest}"))
        texts = texts.mask(grouped, texts[grouped].str.replace(group, "", regex=True))
    return texts


def matching(texts: pd.Series, pattern: re.Pattern[str]) -> Array:
    case = not pattern.flags & re.IGNORECASE
    return texts.str.fullmatch(f"(?:{pattern.pattern})", case=case).to_numpy(bool)


def is_missing(texts: pd.Series) -> Array:
    return texts.str.lower().isin(_MISSING).to_numpy(bool)
