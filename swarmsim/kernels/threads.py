"""Our own thread pool: numba's kills forked children and overwrites torch's thread count.

Waking a thread takes about as long as a whole step. So a worker watches its mailbox for a moment
before it sleeps, and the caller takes back any work that has not been picked up.
"""

import os
import threading
from functools import partial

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


class _Worker:
    def __init__(self) -> None:
        self._memory = zeros(_WORDS_PER_MAILBOX, dtype=np.int64)
        self.mailbox: int = self._memory.ctypes.data
        self.awake = threading.Event()
        self._watch = _watch.entry_point(self.mailbox)
        threading.Thread(target=self._serve, name="swarmsim", daemon=True).start()

    def _serve(self) -> None:
        while self.awake.wait():
            self._watch(self.mailbox)
            self.awake.clear()


class _Pool(threading.local):
    """Each thread that steps simulators has workers of its own."""

    def __init__(self) -> None:
        self.forget_workers()

    def forget_workers(self) -> None:
        self._workers: list[_Worker] = []

    def run(self, programs: Array) -> int:
        """Run the programs at these addresses at once. Returns an entry that failed, or 0."""
        workers, helpers = self._workers, len(programs) - 1
        if helpers > len(workers):
            workers += [_Worker() for _ in range(helpers - len(workers))]
            mailboxes = np.array([worker.mailbox for worker in workers])
            self._run = partial(_run_together.entry_point(mailboxes, programs), mailboxes)
        for worker in workers[:helpers]:
            if not worker.awake.is_set():
                worker.awake.set()
        return self._run(programs)


POOL = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=POOL.forget_workers)
