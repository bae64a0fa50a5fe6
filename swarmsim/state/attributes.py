"""Finding what a hook changes in the attributes of a user's object, and of its plain objects.

It lets `self.steps += 1` last for just one episode with nothing declared, as the manual promises.
"""

import warnings
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from operator import is_
from types import SimpleNamespace
from typing import Any

import numpy as np

from swarmsim.config.component import DECLARED, Component
from swarmsim.config.fixed import FixedDict, FixedList
from swarmsim.engine import Array
from swarmsim.state.per_world import PerWorld
from swarmsim.support.copies import Pickled, copy_or_share, pickled
from swarmsim.support.origins import is_ours, is_users

# The names that lead to an attribute: `self.filter.mean` is ("filter", "mean").
Path = tuple[str, ...]
Values = dict[Path, Any]

_CHANGES = "_swarmsim_changes"
_BOOKKEEPING = _CHANGES, DECLARED, "_compiled_hooks", "_compiled_attributes", "_following"
_NUMBERS = frozenset([int, float, bool])
_UNCHANGING = (*_NUMBERS, str, type(None), FixedList, FixedDict, PerWorld)
_CONTAINERS = list, dict, set, deque, tuple, bytearray, np.ndarray
_DEPTH = 4
# Comparing an attribute of this size before and after a hook takes longer than a step.
_LARGE_BYTES = 1_000_000


class Absent:
    """Stands for an attribute that does not exist."""


@dataclass
class Changes:
    """The attributes that hooks have changed. It stays with their owner from batch to batch."""

    initial: Values = field(default_factory=dict)  # what each is when an episode begins
    # What the last hook left: each value, and its contents.
    left: dict[Path, tuple[object, bytes | None]] = field(default_factory=dict)

    def leave(self, values: Values) -> None:
        self.left = {path: (value, _content_of(value)) for path, value in values.items()}

    def edited(self, owner: object) -> list[Path]:
        """Those that the user has assigned, or edited in place, since they were left."""
        return [
            path
            for path, (value, content) in self.left.items()
            if not _is_same(read(owner, path), value) or _content_of(value) != content
        ]

    def __setstate__(self, state: dict[str, object]) -> None:
        """A copy's contents refer to other objects."""
        vars(self).update(state)
        self.leave({path: value for path, (value, _) in self.left.items()})


def changes_of(owner: object) -> Changes:
    return vars(owner).setdefault(_CHANGES, Changes())


class Watch:
    """Adds each attribute that changes for the first time to `initial`, with its earlier value."""

    def __init__(self, owner: object, initial: Values) -> None:
        self._owner, self._initial = owner, initial
        self._values: Values = {}
        self._copies: dict[Path, Array | Pickled] = {}  # of those that may change in place

    def look(self) -> None:
        """Changes count from now on."""
        self._values = _attributes_of(self._owner, self._initial)
        copies = {path: _copy_of(x, self._copies.get(path)) for path, x in self._values.items()}
        self._copies = {path: each for path, each in copies.items() if each is not None}

    def classes(self) -> set[type]:
        """Those of the owner, and of the plain objects that it held at the last look."""
        return set(map(type, [self._owner, *filter(_is_plain_object, self._values.values())]))

    def note_changes(self) -> None:
        initial, known = self._initial, len(self._initial)
        before, after = self._values, _attributes_of(self._owner, initial)
        same_names = [*before] == [*after]
        if same_names and all(map(is_, before.values(), after.values())) and not self._copies:
            return
        for path, old in self._copies.items():
            if not _is_as_copied(before[path], old):
                initial[path] = old.copy()
            elif (len(old.content) if isinstance(old, Pickled) else old.nbytes) > _LARGE_BYTES:
                warnings.warn(
                    f"{type(self._owner).__name__}.{'.'.join(path)} is large, and is searched for "
                    "changes on each call. If it is no memory, make it a class attribute",
                    stacklevel=1,
                )
        for path in sorted(before | after):
            assigned = not _is_same(before.get(path, Absent), after.get(path, Absent))
            if assigned and not any(path[:depth] in initial for depth in range(len(path))):
                initial.setdefault(path, before.get(path, Absent))
        if len(initial) > known:
            self.look()


def _attributes_of(owner: object, skipped: Collection[Path] = (), prefix: Path = ()) -> Values:
    found, wiring = {}, getattr(type(owner), "wiring", ())
    for name, value in vars(owner).items():
        if name in _BOOKKEEPING or name in wiring or (path := (*prefix, name)) in skipped:
            continue
        found[path] = value
        if _is_plain_object(value) and len(path) < _DEPTH:
            found |= _attributes_of(value, skipped, path)
    return found


def path_to(held: object, owner: object) -> tuple[object, ...] | None:
    """The attributes, keys and places that lead from an object to another that it holds."""
    level: list[tuple[tuple[object, ...], object]] = [((), owner)]
    for _ in range(_DEPTH + 1):
        for path, value in level:
            if value is held:
                return path
        level = [((*path, key), each) for path, x in level for key, each in _members(x, not path)]
    return None


def _members(value: object, is_root: bool) -> Iterable[tuple[object, object]]:
    if is_root or _is_plain_object(value):
        return ((name, each) for name, each in vars(value).items() if name not in _BOOKKEEPING)
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list | tuple) else ()


def read(owner: object, path: Path) -> Any:
    for name in path:
        owner = getattr(owner, "__dict__", {}).get(name, Absent)
    return owner


def write(owner: object, path: Path, value: object) -> None:
    if len(path) > 1 and not _is_plain_object(owner := read(owner, path[:-1])):
        return
    vars(owner)[path[-1]] = value
    if value is Absent:
        del vars(owner)[path[-1]]


def copied(value: object) -> Any:
    return value if isinstance(value, _UNCHANGING) else copy_or_share(value, _is_attached)


def repeated(value: Any, worlds: int, repeats: int) -> Any:
    """A copy in which each array that has a row for each world has each row so many times."""
    if repeats == 1:
        return copied(value)
    if isinstance(value, PerWorld):
        return PerWorld(value.values.repeat(repeats))
    if isinstance(value, np.ndarray) and value.shape[:1] == (worlds,):
        return value.repeat(repeats, axis=0)
    if type(value) is dict:
        return {key: repeated(each, worlds, repeats) for key, each in value.items()}
    if type(value) in (list, tuple, deque):
        bound = {"maxlen": value.maxlen} if type(value) is deque else {}
        return type(value)((repeated(each, worlds, repeats) for each in value), **bound)
    return copied(value)


def key_of(values: Values) -> object:
    """It is the same only for equal values."""
    if _NUMBERS.issuperset(map(type, values.values())):
        return *values, *map(repr, values.values())
    taken = pickled(values, _is_attached)
    return taken.content if taken else id(values)


def beyond_parameters(component: Component) -> str | None:
    """An attribute that would be lost if the component were made again from its parameters."""
    memory = vars(component).get(_CHANGES, Changes()).initial
    remade, given = _attributes_of(component.replace()), _attributes_of(component, memory)
    for path in sorted(given.keys() - {(name,) for name in component.relative}):
        if path not in remade or (
            isinstance(given[path], int | float | str) and given[path] != remade[path]
        ):
            return f"{type(component).__name__}.{path[0]}"
    return None


def _is_same(a: object, b: object) -> bool:
    return a is b or (type(a) is type(b) and type(a) in _NUMBERS and a == b)


def _copy_of(value: object, earlier: Array | Pickled | None) -> Array | Pickled | None:
    """Of a container's data. A library's objects, such as networks and generators, are left out."""
    if type(value) is np.ndarray and value.dtype.kind in "biuf" and value.itemsize <= 8:
        unchanged = isinstance(earlier, np.ndarray) and _is_as_copied(value, earlier)
        return earlier if unchanged else value.copy()  # comparing is much the quicker
    if isinstance(value, _UNCHANGING) or not _is_container(value):
        return None
    return pickled(value, is_foreign)


def _is_as_copied(value: Any, copy: Array | Pickled) -> bool:
    if isinstance(copy, Pickled):
        return (now := pickled(value, is_foreign)) is not None and now.content == copy.content
    bits = f"u{copy.itemsize}"  # so that NaN equals itself
    return value.dtype == copy.dtype and np.array_equal(value.view(bits), copy.view(bits))


def _content_of(value: object) -> bytes | None:
    """What tells an edit in place. A view of the state changes by itself, so it has none."""
    taken = pickled(value, _is_live) if _is_container(value) or _is_plain_object(value) else None
    return taken.content if taken else None


def _is_container(value: object) -> bool:
    slotted = hasattr(value, "__slots__") and is_users(type(value))
    return slotted or isinstance(value, _CONTAINERS)


def _is_live(value: object) -> bool:
    return is_foreign(value) or (isinstance(value, np.ndarray) and not value.flags.writeable)


def _is_attached(value: object) -> bool:
    return isinstance(value, Component) and bool(value.wiring)


def _is_plain_object(value: object) -> bool:
    if isinstance(value, _UNCHANGING) or _is_attached(value) or not hasattr(value, "__dict__"):
        return False
    ours = is_ours if isinstance(value, Component) else lambda kind: kind is SimpleNamespace
    return all(is_users(kind) or ours(kind) for kind in type(value).__mro__[:-1])


def is_foreign(value: object) -> bool:
    """Whether it is neither data nor a plain object of the user's, and so is never looked into."""
    if isinstance(value, (*_UNCHANGING, bytes, np.dtype, np.generic)) or _is_container(value):
        return False
    return type(value).__module__ not in ("builtins", "pickle") and not _is_plain_object(value)
