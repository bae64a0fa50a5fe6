"""Keeping a second thread out of a simulator: its kernels check no bounds."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from swarmsim.errors import SwarmSimError

Method = TypeVar("Method", bound=Callable[..., Any])


class ThreadGuard:
    """A re-entrant lock. A copy gets one of its own."""

    def __init__(self) -> None:
        self.lock = threading.RLock()

    def __reduce__(self) -> tuple[object, ...]:
        return ThreadGuard, ()


def exclusive(method: Method) -> Method:
    """For an object with a `guard`: raise if another thread is within such a method of it."""

    @wraps(method)
    def guarded(self: Any, *arguments: Any, **keywords: Any) -> Any:
        lock = self.guard.lock
        if not lock.acquire(False):
            raise in_use()
        try:
            return method(self, *arguments, **keywords)
        finally:
            lock.release()

    return cast(Method, guarded)


def in_use() -> SwarmSimError:
    return SwarmSimError("another thread is using this simulator; give each thread its own")
