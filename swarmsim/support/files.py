"""Writing results so that a crash or a full disk never damages what is already there."""

import csv
import io
import json
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from swarmsim.errors import ConfigError, OutputError, SwarmSimError

FORMAT_VERSION = 1
MAX_JSON_BYTES = 500_000_000
# A spreadsheet takes a cell that begins with one of these for a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal into an error that names the path."""
    try:
        yield
    except OutputError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from None


@contextmanager
def reading(path: Path, advice: str = "") -> Iterator[None]:
    """Turn whatever a library raises over a damaged or missing file into an error that names it."""
    try:
        yield
    except (SwarmSimError, MemoryError):
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or f"it is damaged ({error!r})"
        raise ConfigError(f"cannot read it: {cause}{advice}", source=str(path)) from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A path to write to, which replaces `path` only once it is whole and on the disk."""
    draft = path.with_name(f".draft-{secrets.token_hex(4)}-{path.name}")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1, allow_nan=False)
    write_text(path, text + "\n")


def read_json(path: Path) -> dict[str, Any]:
    """One of our own JSON files."""
    try:
        if path.stat().st_size > MAX_JSON_BYTES:
            raise ConfigError(f"larger than {MAX_JSON_BYTES:,} bytes")
        content = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
        check_version(content.get("format_version") if isinstance(content, dict) else None)
    except OSError as error:
        raise ConfigError(f"cannot read it: {error.strerror}", source=str(path)) from None
    except ConfigError as error:
        raise ConfigError(error.problem, error.key, str(path)) from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"not valid JSON: {error}", source=str(path)) from None
    return content


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for key, value in pairs:
        if key in content:
            raise ConfigError(f"the key {key!r} is repeated")
        content[key] = value
    return content


def check_version(version: Any) -> None:
    if version != FORMAT_VERSION:
        found = "is missing" if version is None else f"is {version!r}"
        problem = f"{found}, and this swarmsim reads version {FORMAT_VERSION}"
        raise ConfigError(problem, ("format_version",))


def as_text(value: Any) -> Any:
    """A table cell that a spreadsheet will not run."""
    if isinstance(value, list | tuple | dict):
        return json.dumps(value)
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]], version: int = FORMAT_VERSION) -> None:
    rows = [{"format_version": version, **row} for row in rows]
    columns = list({column: None for row in rows for column in row})
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(as_text, columns))
    writer.writerows([as_text(row.get(column)) for column in columns] for row in rows)
    write_text(path, text.getvalue())
