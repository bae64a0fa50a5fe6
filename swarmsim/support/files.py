"""Writing results so that a crash or a full disk never damages what is already there."""

import errno
import filecmp
import itertools
import json
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from swarmsim.errors import ConfigError, OutputError, SwarmSimError

# A spreadsheet takes a cell that begins with one of these for a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal into an error that names the path."""
    try:
        yield
    except OutputError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from None
    except Exception as error:  # a library may fail again as it cleans up after a full disk
        if isinstance(first := error.__context__, OSError) and first.errno in _NO_ROOM:
            raise OutputError(f"cannot write {path}: {first.strerror}") from None
        raise


def check_writable(path: Path, *, folder: bool = False) -> None:
    """Raise now the error that making this file or folder would end in. It leaves nothing."""
    with writing(path):
        if not folder and path.is_dir():
            raise OutputError(f"cannot write {path}: it is a folder")
        above = path.absolute().parents
        nearest = next(filter(os.path.lexists, [path, *above] if folder else above))
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
            probe.write(b"\0")


def set_aside(path: Path) -> None:
    """Make way for a new file: `a.mp4` becomes `a.earlier-1.mp4`, or the next that is free."""
    names = (path.with_stem(f"{path.stem}.earlier-{number}") for number in itertools.count(1))
    with writing(path):
        earlier = path.rename(next(name for name in names if not os.path.lexists(name)))
    print(f"The earlier {path} is kept as {earlier.name}.", file=sys.stderr)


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
def atomic(path: Path, *, keep_earlier: bool = False) -> Iterator[Path]:
    """A path to write to, which replaces `path` only once it is whole and on the disk.

    With `keep_earlier`, a different file of that name is set aside first.
    """
    draft = path.with_name(f".draft-{secrets.token_hex(4)}-{path.name}")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            if keep_earlier and path.is_file() and not filecmp.cmp(draft, path, shallow=False):
                set_aside(path)
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def inert_cell(value: object) -> object:
    """A table cell that a spreadsheet will not run."""
    if isinstance(value, list | tuple | dict):
        return json.dumps(value)
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
