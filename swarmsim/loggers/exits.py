"""Flushing logs when a process ends, so that one that never closes them loses nothing."""

import multiprocessing.util
import os
import signal
import sys
import threading
from collections.abc import Callable

from swarmsim.errors import OutputError

Flush = Callable[[], None]

_pending: set[Flush] = set()
_armed_in: int | None = None


def flush_at_exit(flush: Flush) -> None:
    if _armed_in != os.getpid():
        _arm()
    _pending.add(flush)


def cancel(flush: Flush) -> None:
    _pending.discard(flush)


def _arm() -> None:
    global _armed_in
    _armed_in = os.getpid()
    # Unlike `atexit`, this also runs in multiprocessing's workers.
    multiprocessing.util.Finalize(None, _flush_all, exitpriority=0)
    in_worker = multiprocessing.parent_process() is not None
    unhandled = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if in_worker and unhandled and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, _flush_and_end)  # how a pool ends its workers


def _flush_all() -> None:
    for flush in list(_pending):
        try:
            flush()
        except OutputError as error:
            print(f"error: {error}", file=sys.stderr)


def _flush_and_end(number: int, _frame: object) -> None:
    try:
        _flush_all()
    finally:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
