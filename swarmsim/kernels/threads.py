"""Our own thread pool: numba's kills forked children and overwrites torch's thread count.

Waking a thread takes about as long as a whole step. So a worker watches its mailbox for a moment
before it sleeps, and the caller takes back any work that has not been picked up.
"""

import os
import threading
import weakref
from functools import partial
from typing import Any

import numpy as np

from swarmsim.kernels.compiler import Array, Kernel, inline, zeros
from swarmsim.kernels.native import atomic_load, atomic_replace, call_entry, words_at

# A mailbox is a row of words on a cache line of its own: its state, then the address of a program,
# which its result replaces.
_IDLE, _POSTED, _TAKEN = range(3)
_WORDS_PER_MAILBOX = 16
# About half a millisecond.
_PATIENCE = 1_000_000


@inline
def _execute(program: int) -> int:
    """Returns the entry of the call that raised an error, or 0.

    A program begins with a range and the size of a tile. Each tile goes through the rows that
    follow, up to a zero. A row is an entry, its arguments, and a factor on the range.
    """
    words = words_at(program)
    for lo in range(words[0], words[1], words[2]):
        hi, n = min(lo + words[2], words[1]), 3
        while words[n]:
            if call_entry(words[n], words[n + 1], lo * words[n + 2], hi * words[n + 2]):
                return words[n]
            n += 3
    return 0


@inline
def _serve_if_posted(mailbox: int) -> bool:
    if atomic_load(mailbox) != _POSTED or not atomic_replace(mailbox, _POSTED, _TAKEN):
        return False
    words_at(mailbox)[1] = _execute(words_at(mailbox)[1])
    return atomic_replace(mailbox, _TAKEN, _IDLE)


@Kernel
def run_program(program: int) -> int:
    return _execute(program)


@Kernel
def _run_together(mailboxes: Array, programs: Array) -> int:
    for n in range(1, len(programs)):
        words_at(mailboxes[n - 1])[1] = programs[n]
        atomic_replace(mailboxes[n - 1], _IDLE, _POSTED)
    failed = _execute(programs[0])
    for n in range(len(programs) - 1):
        _serve_if_posted(mailboxes[n])
    for n in range(len(programs) - 1):
        while atomic_load(mailboxes[n]) == _TAKEN:
            pass
        failed = failed or words_at(mailboxes[n])[1]
    return failed


@Kernel
def _watch(mailbox: int) -> None:
    waited = 0
    while waited < _PATIENCE:
        waited = 0 if _serve_if_posted(mailbox) else waited + 1


def allowed_cpus() -> int:
    """Those that this process may run on, which a scheduler or a container may have narrowed."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Worker(threading.Thread):
    def __init__(self, mailbox: int, memory: Array) -> None:
        super().__init__(name="swarmsim", daemon=True)
        self.awake, self.dismissed = threading.Event(), False
        self._watch, self._memory = partial(_watch.entry_point(mailbox), mailbox), memory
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
        self._process: int | None = None
        weakref.finalize(self, _dismiss, self._workers)

    def __reduce__(self) -> tuple[Any, ...]:
        return Pool, (self.threads,)

    def run(self, programs: Array) -> int:
        """Run the programs at these addresses at once. Returns an entry that failed, or 0."""
        if self._process != os.getpid():  # a fork has none of its parent's threads
            self._start(programs)
        for worker in self._workers:
            if not worker.awake.is_set():
                worker.awake.set()
        return self._run(programs)

    def _start(self, programs: Array) -> None:
        memory = zeros(self.threads - 1, _WORDS_PER_MAILBOX, dtype=np.int64)
        mailboxes = [row.ctypes.data for row in memory]
        # The caller takes back what is posted to a mailbox that has no worker.
        self._workers[:] = [_Worker(each, memory) for each in mailboxes[: allowed_cpus() - 1]]
        self._memory, addresses = memory, np.array(mailboxes)
        self._run = partial(_run_together.entry_point(addresses, programs), addresses)
        self._process = os.getpid()

    def close(self) -> None:
        if self._process == os.getpid():
            _dismiss(self._workers)
            for worker in self._workers:
                worker.join()
        self._workers[:], self._process = [], None
