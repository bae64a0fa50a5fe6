"""Telling whether the data files that a config names are still as they were."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from swarmsim.errors import ConfigError

# What `swarmsim report` adds to a folder. It is no part of the data there.
REPORT_FILES = "report.html", "figures"

Digests = dict[str, str | None]


def digest_of(path: str | Path) -> str | None:
    """Of a file's bytes, or of the names and bytes within a folder. None if it cannot be read."""
    try:
        if Path(path).is_dir():
            entries = [(each.name, digest_of(each)) for each in _data_in(Path(path))]
            return hashlib.sha256(repr(entries).encode()).hexdigest()[:16]
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return None


def digest_of_data(content: object) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def _data_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        is_data = not path.name.startswith((".", "__pycache__")) and path.name not in REPORT_FILES
        leads_back = path.is_symlink() and folder.resolve().is_relative_to(os.path.realpath(path))
        if is_data and _is_stored(path) and not leads_back:
            yield path


def _is_stored(path: str | Path) -> bool:
    """Reading a pipe or a device may never end. Unlike pathlib, os.path takes any text."""
    return os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113


def _possible_paths(content: object, any_text: bool = False) -> Iterator[str]:
    """Our own components resolve a path to an absolute one. A user's may open any text."""
    if isinstance(content, Mapping):
        any_text = any_text or ":" in str(content.get("type"))
        content = list(content.values())
    if isinstance(content, list | tuple):
        for item in content:
            yield from _possible_paths(item, any_text)
    elif isinstance(content, str):
        has_name = Path(content).name not in ("", "..")  # "/" or "." is more likely a separator
        if has_name and (any_text or Path(content).is_absolute()):
            yield content


def named_files(config: Any) -> list[str]:
    """The files and folders that a resolved config names."""
    return sorted(filter(_is_stored, set(_possible_paths(config))))


def digests_of(config: Any) -> Digests:
    return {path: digest_of(path) for path in named_files(config)}


def check_unchanged(config: Any, recorded: Mapping[str, str | None], since: str) -> None:
    """Refuse if a file that the config names no longer has its `recorded` digest."""
    for path in sorted(recorded.keys() & set(_possible_paths(config))):
        if (digest := digest_of(path)) != recorded[path]:
            happened = "changed" if digest else "gone missing"
            raise ConfigError(f"{path} has {happened} since {since}")
