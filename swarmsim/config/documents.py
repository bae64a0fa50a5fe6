"""Putting a config together from `extends` and overrides, and tracing errors back to their file."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any

from swarmsim.config import formats
from swarmsim.config.yaml_io import Located, parse_yaml, read_yaml
from swarmsim.errors import ConfigError, Key, unknown

# Plain data by name, as YAML and JSON hold it: a config, a block of one, or a result.
Document = dict[str, Any]
# New values for the dotted keys of a config.
Overrides = Mapping[str, object]
# A built-in task's name, the path of a YAML file, or the content of one.
Source = str | Path | Mapping[str, Any]

BUILTIN_FOLDER = Path(__file__).parents[1] / "tasks" / "builtin"
OPEN_FOLDER = BUILTIN_FOLDER.with_name("open")
MAX_EXTENDS = 16


class _Overridden(str):
    """A key that an override was the last to set."""

    layer: int
    removes: bool


class _Key(str):
    """A plain key on which `removing` can set an attribute, which a `str` itself does not allow."""


def builtin_tasks() -> list[str]:
    """The tutorial tasks, each of which has a shipped policy."""
    return sorted(path.stem for path in BUILTIN_FOLDER.glob("*.yaml"))


def open_tasks() -> list[str]:
    """Those of the open benchmark."""
    return sorted(path.stem for path in OPEN_FOLDER.glob("*.yaml"))


def named_tasks() -> list[str]:
    return [*builtin_tasks(), *open_tasks()]


def is_builtin_key(key: object) -> bool:
    """Whether a built-in task's file was the last to set it."""
    return isinstance(key, Located) and key.file.parent in (BUILTIN_FOLDER, OPEN_FOLDER)


def resolve_path(text: str | Path) -> Path:
    """A path is relative to the file that names it, if one does."""
    folder = text.file.parent if isinstance(text, Located) else Path.cwd()
    return folder / Path(text).expanduser()


def find_task(name: str | Path) -> Path:
    builtin = str(name).removeprefix("swarmsim/")
    if builtin in named_tasks():
        return (OPEN_FOLDER if builtin in open_tasks() else BUILTIN_FOLDER) / f"{builtin}.yaml"
    path = resolve_path(name) if isinstance(name, Located) else Path(name).expanduser()
    if path.exists() or path.suffix:
        return path
    raise ConfigError(unknown("task", builtin, named_tasks()))


def layer_of(document: Mapping[str, object], *path: str) -> float:
    """Which layer was the last to set a key, or anything within it; minus infinity if none has.

    The user's own file or dict is layer 0. Each set of overrides lies above the last, and each file
    that is extended lies below the one that extends it. A built-in task is always below 0.
    """
    layers = [-math.inf]
    for key, value in document.items():
        if path and key != path[0]:
            continue
        if len(path) <= 1:
            layers.append(getattr(key, "layer", 0))
        if isinstance(value, Mapping):
            layers.append(layer_of(value, *path[1:]))
    return max(layers)


def load_document(source: Source, _layer: int = 0, _descendants: tuple[Path, ...] = ()) -> Document:
    """A config's content, merged over whatever it extends."""
    if isinstance(source, Mapping):
        document = dict(source)
    else:
        path = find_task(source)
        chain = " -> ".join(file.name for file in (*_descendants, path))
        if path.resolve() in _descendants:
            raise ConfigError(f"files extend each other in a cycle: {chain}")
        if len(_descendants) >= MAX_EXTENDS:
            raise ConfigError(f"more than {MAX_EXTENDS} files extend one another: {chain}")
        if path.parent in (BUILTIN_FOLDER, OPEN_FOLDER):
            _layer = min(_layer, -1)
        document = {"name": path.stem} | read_yaml(path, _layer)
        if path.parent == OPEN_FOLDER:  # so that no other task's policy stands in for one
            document["pretrained"] = path.stem
        _descendants = (*_descendants, path.resolve())
    if "format_version" in document:  # as in each config that we write
        with traced(document):
            document = formats.CONFIG.upgraded(document)
    own = {key: value for key, value in document.items() if key != "extends"}
    if document.get("extends") is None:
        return own
    with traced(document):
        try:
            if not isinstance(document["extends"], str | Path):
                raise ConfigError("expected the name of a task or a file")
            base = load_document(document["extends"], _layer - 1, _descendants)
        except ConfigError as error:
            raise error if error.source else ConfigError(error.problem, ("extends",)) from None
    return merge(base, own)


def blocks_in(content: object) -> Iterator[Mapping[str, Any]]:
    """Each block in some plain data, at any depth."""
    if isinstance(content, Mapping):
        yield content
        content = list(content.values())
    for item in content if isinstance(content, list | tuple) else ():
        yield from blocks_in(item)


def merge(base: Mapping[str, object], changes: Mapping[str, Any]) -> Document:
    """Merge key by key, except that a block whose `type` changes is replaced whole."""
    if changes.get("type", base.get("type")) != base.get("type", changes.get("type")):
        base = {}
    inherited = {key for key, value in base.items() if value is not None or has_removed(key)}
    changes = {removing(k) if v is None and k in inherited else k: v for k, v in changes.items()}
    newest = {key: key for key in changes}  # a key knows the line that last set it
    merged = {newest.get(key, key): value for key, value in base.items()}
    for key, value in changes.items():
        if isinstance(value, Mapping):
            old: Any = merged.get(key)
            old = old.to_config() if hasattr(old, "to_config") else old
            value = merge(old if isinstance(old, Mapping) else {}, value)
        merged[key] = value
    return merged


def has_removed(key: object) -> bool:
    """Whether a key's null took the place of a value that was inherited."""
    return getattr(key, "removes", False)


def removing(key: Any) -> Any:
    """A copy of the key, whose null will not be refused for having nothing to remove."""
    if isinstance(key, str):
        key = _Key(key) if type(key) is str else copy(key)
        key.removes = True
    return key


def with_optional_nulls(changes: Overrides) -> Document:
    """The same changes, whose nulls are not refused if they find nothing to remove."""
    return {
        removing(key) if x is None else key: with_optional_nulls(x) if isinstance(x, Mapping) else x
        for key, x in changes.items()
    }


def override(document: Document, overrides: Overrides | None) -> Document:
    """Apply overrides such as `{"populations.targets.count": 20}`. A number indexes a list."""
    # Types go first, since a new type empties its block.
    ordered = sorted((overrides or {}).items(), key=lambda item: not str(item[0]).endswith(".type"))
    layer = int(max(layer_of(document), 0)) + 1 if ordered else 0
    for dotted, value in ordered:
        *path, last = str(dotted).split(".")
        path.append(removing(last) if has_removed(dotted) else last)
        document = _set(document, path, value, dotted, layer)
    return document


def _set(block: Any, path: list[str], value: Any, dotted: str, layer: int) -> Any:
    if not path:
        both = isinstance(value, Mapping) and isinstance(block, Mapping)
        return merge(block, value) if both else value
    key, *rest = path
    block = block.to_config() if hasattr(block, "to_config") else block
    if isinstance(block, list | tuple):
        if not key.isdecimal() or int(key) >= len(block):
            raise ConfigError(f"{key!r} is not a place in a list of {len(block)}", (dotted,))
        items = list(block)
        items[int(key)] = _set(items[int(key)], rest, value, dotted, layer)
        return items
    block = block if isinstance(block, Mapping) else {}
    if not rest:
        return merge(block, _as_overridden({key: value}, layer))
    changed = _set(block.get(key), rest, value, dotted, layer)
    if isinstance(changed, list):  # whose places cannot be marked
        return merge(block, _as_overridden({key: changed}, layer))
    return {**block, key: changed}


def _as_overridden(block: object, layer: int) -> Any:
    """With each key marked as set in this layer."""
    if not isinstance(block, Mapping):
        return block
    marked = {}
    for key, value in block.items():
        if isinstance(key, str):
            key, removes = _Overridden(key), has_removed(key)
            key.layer, key.removes = layer, removes
        marked[key] = _as_overridden(value, layer)
    return marked


def parse_assignments(assignments: Iterable[str]) -> Document:
    """Overrides from text such as `populations.targets.count=20`."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise ConfigError(f"expected KEY=VALUE, found {assignment!r}", source="--set")
        overrides[key.strip()] = parse_yaml(value, f"--set {key}")
    return overrides


@contextmanager
def traced(document: Mapping[str, object], fallback: str = "") -> Iterator[None]:
    """Name the user's file and line, or overrides, that a `ConfigError` is about."""
    try:
        yield
    except ConfigError as error:
        if error.source:
            raise
        source = _source_of(error.key, document, fallback)
        raise ConfigError(error.problem, error.key, source) from None


def _source_of(path: Key, document: Mapping[str, object], fallback: str) -> str:
    """A built-in task is sound by itself, so one of its keys clashes with some change to it."""
    source, inherited = fallback, False
    block: Any = document
    for part in path:
        if isinstance(block, Mapping) and part in block:
            key = next(key for key in block if key == part)
            if not (inherited := is_builtin_key(key)):
                source = f"{key.file}, line {key.line}" if isinstance(key, Located) else fallback
        elif not (isinstance(block, list) and isinstance(part, int) and part < len(block)):
            break
        block = block[part]
    changes = list(_overridden_in(document)) if inherited else []
    suspects = [".".join(each) for each in changes if each[0] == path[0]]
    if suspects:
        return f"{source}, with {', '.join(suspects)} overridden".removeprefix(", ")
    return source


def _overridden_in(block: object) -> Iterator[tuple[str, ...]]:
    for key, value in block.items() if isinstance(block, Mapping) else ():
        if isinstance(key, _Overridden):
            yield (key,)
        else:
            yield from ((str(key), *rest) for rest in _overridden_in(value))
