"""Noticing that a user's code changes data that all herders share, and so may pass them news."""

import hashlib
import inspect
from collections.abc import Iterator, Sequence
from types import FunctionType

import numpy as np

from swarmsim.config.component import Component
from swarmsim.engine import Stage
from swarmsim.engine.code import only_appended_to, references
from swarmsim.sensing.measurements import Measurements
from swarmsim.state.attributes import is_foreign
from swarmsim.support.copies import Pickled, pickled
from swarmsim.support.origins import is_ours, is_users, package_of
from swarmsim.tasks import Task

Code = type | FunctionType


class CommonData:
    """The class attributes, globals, closures and defaults that the code of some stages can reach.

    Each herder has its own copy of a component's attributes, but not of these. A list that is only
    appended to is a log, from which no herder learns anything.
    """

    def __init__(self, stages: Sequence[Stage]) -> None:
        self._roots = _code_in(pickled(stages, _holds_no_policy))
        self._digests: dict[str, bytes] = {}

    def __bool__(self) -> bool:
        return bool(self._roots)

    def look(self) -> None:
        """Changes count from now on."""
        self._digests = self._current()

    def changed(self) -> str | None:
        """The name of one that is not as it was."""
        return min(
            (name for name, _ in self._current().items() ^ self._digests.items()), default=None
        )

    def _current(self) -> dict[str, bytes]:
        digests, found = {}, list(self._roots)
        for code in found:
            for name, value in _data_of(code):
                taken = pickled(value, lambda x: isinstance(x, Component) or is_foreign(x))
                digests[name, code] = hashlib.sha256(taken.content).digest() if taken else b""
                found += [each for each in _code_in(taken) if each not in found]
        logs = only_appended_to(each for each in found if isinstance(each, FunctionType))
        return {
            f"{name}, in {code.__qualname__}": x
            for (name, code), x in digests.items()
            if name not in logs
        }


def _holds_no_policy(value: object) -> bool:
    kind = type(value)
    is_library = not (
        is_ours(kind) or is_users(kind) or package_of(kind) in ("builtins", "functools")
    )
    return is_library or isinstance(value, np.ndarray | Measurements | Task)


def _code_in(taken: Pickled | None) -> list[Code]:
    """The user's classes and functions that a value refers to."""
    shared = taken.shared.values() if taken else ()
    return [each for each in shared if isinstance(each, Code) and is_users(each)]


def _data_of(code: Code) -> Iterator[tuple[str, object]]:
    """Each with its name. A class's methods and bases count too, so that they are followed."""
    if isinstance(code, FunctionType):
        yield "the attributes", vars(code)
        yield from ((name, read()) for name, read in references(code))
        return
    yield "the bases", code.__bases__
    for name, value in vars(code).items():
        value = value.fget if isinstance(value, property) else getattr(value, "__func__", value)
        if inspect.isfunction(value) or not name.startswith("__"):
            yield name, value
