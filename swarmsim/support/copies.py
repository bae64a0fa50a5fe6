"""Independent copies of users' objects, which may hold things that `deepcopy` mishandles."""

import io
import pickle
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

# Picks the objects that a copy shares with the original.
Shares = Callable[[Any], bool]


class Shared:
    """Marks a part of a simulator, which a copy refers to rather than duplicates."""


class Pickled(NamedTuple):
    """A value as it was, from which to make copies. Equal `content` means equal values."""

    content: bytes
    shared: dict[int, Any]  # what the content refers to, by id

    def copy(self) -> Any:
        return _Reader(self).load()


class Writer(pickle.Pickler):
    """It pickles one value, but for its functions, classes, modules, open files and parts of a
    simulator, and whatever `shares` picks.
    """

    def __init__(self, shares: Shares | None = None) -> None:
        self._file, self._shares = io.BytesIO(), shares
        self._shared: dict[int, object] = {}
        super().__init__(self._file, pickle.HIGHEST_PROTOCOL)

    def pickled(self, value: object) -> Pickled:
        self.dump(value)
        return Pickled(self._file.getvalue(), self._shared)

    def persistent_id(self, value: object) -> int | None:
        kinds = FunctionType, type, ModuleType, CodeType, io.IOBase, Shared
        if isinstance(value, kinds) or (self._shares and self._shares(value)):
            self._shared[id(value)] = value
            return id(value)
        return None


class _Reader(pickle.Unpickler):
    def __init__(self, source: Pickled) -> None:
        super().__init__(io.BytesIO(source.content))
        self._shared = source.shared

    def persistent_load(self, key: int) -> Any:
        return self._shared[key]


def pickled(value: object, shares: Shares | None = None) -> Pickled | None:
    """None for what can only be shared, such as a lock or a connection."""
    try:
        return Writer(shares).pickled(value)
    except Exception:  # pickling may raise anything
        return None


def copy_or_share(value: object, shares: Shares | None = None) -> Any:
    taken = pickled(value, shares)
    return value if taken is None else taken.copy()
