"""Running tables of calls on our own thread pool.

numba's pool kills forked children and overwrites torch's thread count. Waking a thread takes about
as long as a whole step, so a worker spins on its mailbox for a moment before it sleeps, and the
caller takes back any work that has not been picked up.
"""

import os
import threading
import time
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np

from swarmsim.engine.cpu.compiler import routine, routine_job
from swarmsim.engine.cpu.jobs import Job
from swarmsim.engine.cpu.llvm import atomic_load, atomic_replace, call_entry, pause, words_at
from swarmsim.engine.fields import Array, zeros
from swarmsim.support.limits import allowed_cpus

# A mailbox is a row of words on a cache line of its own: its state, then the address of a table,
# which its result replaces.
_IDLE, _POSTED, _TAKEN = range(3)
_WORDS_PER_MAILBOX = 16
# About half a millisecond.
_SPINS = 30_000
_UNFINISHED = -1


def _is_needed(mask: int, lo: int, hi: int) -> bool:
    """It reads the mask by aligned words, so a neighbouring tile may get this one run too."""
    found = 0
    for address in range((mask + lo) & -8, mask + hi, 8):
        found |= words_at(address)[0]
    return found != 0


def _execute(table: int) -> int:
    """Returns the entry of the call that raised an error, or 0.

    A table has parts, up to a 0. Each holds a number of calls, a range of worlds, the size of a
    tile, the address of a mask of those needed (or 0), and then each call's entry and words.
    """
    words, at = words_at(table), 0
    while words[at]:
        first, end, tile, mask = words[at + 1], words[at + 2], words[at + 3], words[at + 4]
        after = at + 5 + 2 * words[at]
        for lo in range(first, end, tile):
            hi = min(lo + tile, end)
            if mask == 0 or _is_needed(mask, lo, hi):
                for n in range(at + 5, after, 2):
                    if call_entry(words[n], words[n + 1], lo, hi):
                        return words[n]
        at = after
    return 0


def runner_job() -> Job:
    return routine_job(_execute, numba.int64)


def _serve_if_posted(mailbox: int) -> bool:
    if atomic_load(mailbox) != _POSTED or not atomic_replace(mailbox, _POSTED, _TAKEN):
        return False
    words_at(mailbox)[1] = _execute(words_at(mailbox)[1])
    return atomic_replace(mailbox, _TAKEN, _IDLE)


def _run_together(mailboxes: Array, tables: Array, post: bool) -> int:
    """The first mailbox is the caller's own. Without `post`, it only goes on waiting."""
    for n in range(len(tables) if post else 0):
        words_at(mailboxes[n])[1] = tables[n]
        atomic_replace(mailboxes[n], _IDLE, _POSTED)
    for n in range(len(tables)):
        _serve_if_posted(mailboxes[n])
    failed = spins = 0
    for n in range(len(tables)):
        while atomic_load(mailboxes[n]) == _TAKEN:
            pause()
            spins += 1
            if spins > _SPINS:
                return _UNFINISHED
        failed = failed or words_at(mailboxes[n])[1]
    return failed


def _watch(mailbox: int) -> None:
    spins = 0
    while spins < _SPINS:
        pause()
        spins = 0 if _serve_if_posted(mailbox) else spins + 1


class _Worker(threading.Thread):
    def __init__(self, mailbox: int, memory: Array) -> None:
        super().__init__(name="swarmsim", daemon=True)
        self.awake, self.dismissed = threading.Event(), False
        self._watch, self._memory = partial(routine(_watch, numba.int64), mailbox), memory
        self.start()

    def run(self) -> None:
        while not self.dismissed:
            self.awake.wait()
            self._watch()
            self.awake.clear()


def _dismiss(workers: list[_Worker]) -> None:
    for worker in workers:
        worker.dismissed = True
        worker.awake.set()


class Pool:
    """Up to `threads` threads, the caller included. Workers end when it is closed or dropped."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self._workers: list[_Worker] = []
        self._together: Any = None
        weakref.finalize(self, _dismiss, self._workers)

    def __reduce__(self) -> tuple[object, ...]:
        return Pool, (self.threads,)

    def runner(self, tables: list[int]) -> Callable[[], int]:
        """A function that runs these tables at once, and returns an entry that failed, or 0."""
        if len(tables) == 1:
            return partial(routine(_execute, numba.int64), *tables)
        return partial(self._run, np.array(tables))

    def _run(self, tables: Array) -> int:
        if self._together is None:
            self._start()
        for worker in self._workers:
            if not worker.awake.is_set():
                worker.awake.set()
        result = _UNFINISHED
        try:
            result = self._together(tables, True)
        finally:  # even if interrupted, as workers still write to the arrays
            while result == _UNFINISHED:
                time.sleep(0)
                result = self._together(tables, False)
        return result

    def _start(self) -> None:
        memory = zeros(self.threads, _WORDS_PER_MAILBOX, dtype=np.int64)
        mailboxes = [row.ctypes.data for row in memory]
        # The caller takes back what is posted to a mailbox that has no worker.
        self._workers[:] = [_Worker(each, memory) for each in mailboxes[1 : allowed_cpus()]]
        together = routine(_run_together, numba.int64[::1], numba.int64[::1], numba.boolean)
        self._memory, self._together = memory, partial(together, np.array(mailboxes))
        _STARTED.add(self)

    def close(self) -> None:
        _dismiss(self._workers)
        for worker in self._workers:
            worker.join()
        self.forget_workers()

    def forget_workers(self) -> None:
        self._workers[:], self._together = [], None


_STARTED: "weakref.WeakSet[Pool]" = weakref.WeakSet()


def _after_fork() -> None:
    """A child has none of its parent's threads."""
    for pool in _STARTED:
        pool.forget_workers()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
