"""Our own thread pool: numba's kills forked children and overwrites torch's thread count.

Waking a thread takes about as long as a whole step. So a worker watches its mailbox for a moment
before it sleeps, and the caller takes back any work that has not been picked up.
"""

import os
import threading

import numpy as np

from swarmsim.kernels.compiler import Array, Kernel, inline, zeros
from swarmsim.kernels.native import atomic_load, atomic_replace, call_entry, words_at

# A mailbox is a row of words on a cache line of its own: its state, then the address of a program.
_IDLE, _POSTED, _TAKEN, _DONE, _FAILED = range(5)
_WORDS_PER_MAILBOX = 16
# About half a millisecond.
_PATIENCE = 1_000_000


@inline
def _execute(program: int) -> bool:
    """A program is rows of entry, arguments, lo and hi, ended by a zero. Returns if it failed."""
    words, n = words_at(program), 0
    while words[n]:
        if call_entry(words[n], words[n + 1], words[n + 2], words[n + 3]):
            return True
        n += 4
    return False


@inline
def _serve_if_posted(mailbox: int) -> bool:
    if atomic_load(mailbox) != _POSTED or not atomic_replace(mailbox, _POSTED, _TAKEN):
        return False
    failed = _execute(words_at(mailbox)[1])
    return atomic_replace(mailbox, _TAKEN, _FAILED if failed else _DONE)


@Kernel
def run_program(program: int) -> bool:
    return _execute(program)


@Kernel
def _run_together(programs: Array, mailboxes: Array) -> bool:
    for n in range(1, len(programs)):
        words_at(mailboxes[n - 1])[1] = programs[n]
        atomic_replace(mailboxes[n - 1], _IDLE, _POSTED)
    failed = _execute(programs[0])
    for n in range(len(programs) - 1):
        _serve_if_posted(mailboxes[n])
    for n in range(len(programs) - 1):
        while atomic_load(mailboxes[n]) == _TAKEN:
            pass
        failed |= atomic_replace(mailboxes[n], _FAILED, _IDLE)
        atomic_replace(mailboxes[n], _DONE, _IDLE)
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

    def run(self, programs: Array) -> bool:
        """Run the programs at these addresses at once, and return whether any failed."""
        if (missing := len(programs) - 1 - len(self._workers)) > 0:
            self._workers += [_Worker() for _ in range(missing)]
            self._mailboxes = np.array([worker.mailbox for worker in self._workers])
            self._run = _run_together.entry_point(programs, self._mailboxes)
        for worker in self._workers[: len(programs) - 1]:
            if not worker.awake.is_set():
                worker.awake.set()
        return self._run(programs, self._mailboxes)


POOL = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=POOL.forget_workers)
