"""The code and data behind a trial's result, so that it is not reused once any of them changes.

A user's component may import or open anything, and a key of the config alone would then return a
stale row as if it were new. So a worker that runs users' code watches what it opens. No other
process does, and no other module knows how.
"""

import hashlib
import os
import sys
import time
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from swarmsim.support.digests import digest_of, named_files
from swarmsim.support.origins import is_installed

_PACKAGE = Path(__file__).parents[1]
_SYSTEM_FOLDERS = "/dev/", "/etc/", "/proc/", "/sys/", "/usr/share/"

# By path, for every file that this process has opened to read since `watch_files` was called.
_read: set[str] = set()
_written: set[str] = set()


@cache
def code_version(trains: bool) -> str:
    """Of our own source and of the libraries that do the arithmetic."""
    libraries = ["numba", "numpy", "scipy", *(["stable-baselines3", "torch"] if trains else [])]
    digest = hashlib.sha256(repr(list(map(metadata.version, libraries))).encode())
    for path in sorted(_PACKAGE.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


@cache
def watch_files() -> int:
    """For a worker, since an audit hook cannot be removed. Returns when watching began."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | os.PathLike):
            path, _, flags = arguments
            writes = flags & (os.O_WRONLY | os.O_CREAT)
            (_written if writes else _read).add(os.fsdecode(Path(path).absolute()))

    sys.addaudithook(note)
    return time.time_ns()


def files_used(parameters: object, scratch: Path) -> dict[str, str | None]:
    """The digests of what users' code may have depended on in this process.

    That is the modules that are loaded, the files that were read, and the files and folders that
    `parameters` name, which code outside Python may read unseen. A library stands by its list of
    files, which holds their hashes.
    """
    modules = {
        name: vars(module).get("__file__")
        for name, module in sys.modules.copy().items()
        if hasattr(module, "__dict__")
    }
    paths = {*filter(None, modules.values()), *(_read - _written), *named_files(parameters)}
    own = (path for path in paths if not (is_installed(path) or path.startswith(_SYSTEM_FOLDERS)))
    kept = {path for path in own if not _is_derived(Path(path), scratch)}
    for package in {name.partition(".")[0] for name in modules} - {"swarmsim"}:
        kept.update(_records().get(package, ()))
    return {path: _digest_as_used(path) for path in sorted(kept) if Path(path).exists()}


def _digest_as_used(path: str) -> str | None:
    """Of a file that has changed meanwhile, we cannot tell which version was read."""
    return digest_of(path) if Path(path).stat().st_mtime_ns < watch_files() else "unknown"


def _is_derived(path: Path, scratch: Path) -> bool:
    cached = path.suffix in (".pyc", ".nbi", ".nbc", ".kernel") or path.match("fontlist-*.json")
    return cached or path.is_relative_to(scratch) or path.parent.suffix == ".egg-info"


@cache
def _records() -> dict[str, list[str]]:
    """For each top-level package, the RECORD files of the distributions that provide it."""
    found: dict[str, list[str]] = {}
    for distribution in metadata.distributions():
        lines = (distribution.read_text("RECORD") or "").splitlines()
        names = [line.partition(",")[0] for line in lines]
        records = [str(distribution.locate_file(n)) for n in names if n.endswith("-info/RECORD")]
        for package in {name.partition("/")[0].partition(".")[0] for name in names}:
            found.setdefault(package, []).extend(records)
    return found
