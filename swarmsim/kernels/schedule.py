"""Running a list of stages over a batch, on one thread or several."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby, pairwise
from queue import SimpleQueue
from typing import Any

from swarmsim.kernels.compiler import Call

Job = Callable[[], None]
# A kernel call, which threads can share, or Python code that handles the whole batch.
Stage = Call | Job

# Slices of a batch end on a multiple of this, so that threads share no cache line.
_ALIGNMENT = 64


class Schedule:
    """Stages that run in order. The result does not depend on the number of threads."""

    def __init__(self, stages: Iterable[Stage], worlds: int, threads: int = 1) -> None:
        self.stages = list(stages)
        self.worlds = worlds
        self.threads = threads
        self._jobs: list[Job] | None = None

    def run(self) -> None:
        if self._jobs is None:
            self._jobs = self._plan()
        for job in self._jobs:
            job()

    def run_on(self, lo: int, hi: int) -> None:
        """Run for worlds `lo` to `hi` at least; for stages that are harmless to repeat."""
        if 2 * (hi - lo) > self.worlds:
            self.run()
            return
        if self._jobs is None:
            self._jobs = self._plan()
        for stage, entry_point in zip(self.stages, self._entry_points, strict=True):
            if isinstance(stage, Call):
                entry_point(*stage.arguments, lo * stage.grain, hi * stage.grain)
            else:
                stage()

    def _plan(self) -> list[Job]:
        self._entry_points: list[Any] = [
            isinstance(stage, Call) and stage.kernel.entry_point(*stage.arguments, 0, 0)
            for stage in self.stages
        ]
        jobs: list[Any] = []
        for compiled, group in groupby(self.stages, lambda stage: isinstance(stage, Call)):
            stages: list[Any] = list(group)
            jobs += self._share(stages) if compiled else stages
        return jobs

    def _share(self, calls: list[Call]) -> list[Job]:
        if self.worlds >= self.threads:  # worlds are independent: one hand-over for all the calls
            return _together(
                [call.over(lo * call.grain, hi * call.grain) for call in calls]
                for lo, hi in _slices(self.worlds, self.threads)
            )
        jobs = []
        for call in calls:  # agents are not, so the threads meet after each call
            slices = _slices(self.worlds * call.grain, self.threads)
            jobs += _together([call.over(lo, hi)] for lo, hi in slices)
        return jobs

    def __reduce__(self) -> tuple[Any, ...]:
        # Machine code is looked up again. The stages go as state, since they may refer to us.
        return Schedule, ((), self.worlds, self.threads), {"stages": self.stages}


def _slices(items: int, threads: int) -> list[tuple[int, int]]:
    unit = _ALIGNMENT if items >= 2 * _ALIGNMENT * threads else 1
    edges = [round(items * part / threads / unit) * unit for part in range(threads)]
    return [(lo, hi) for lo, hi in pairwise([*edges, items]) if lo < hi]


def _together(shares: Iterable[list[Job]]) -> list[Job]:
    mine, *others = shares
    return [partial(_POOL.run, mine, others)] if others else mine


class _Pool:
    """Our own threads: numba's kill forked children and overwrite torch's thread count."""

    def __init__(self) -> None:
        self.forget_threads()

    def forget_threads(self) -> None:
        self._requests: SimpleQueue[tuple[list[Job], SimpleQueue[Exception | None]]] = SimpleQueue()
        self._size = 0

    def run(self, mine: list[Job], others: Sequence[list[Job]]) -> None:
        while self._size < len(others):
            self._size += 1
            threading.Thread(target=self._serve, name="swarmsim", daemon=True).start()
        replies: SimpleQueue[Exception | None] = SimpleQueue()
        for share in others:
            self._requests.put((share, replies))
        for error in [_attempt(mine), *(replies.get() for _ in others)]:
            if error is not None:
                raise error

    def _serve(self) -> None:
        while True:
            share, replies = self._requests.get()
            replies.put(_attempt(share))
            del share  # an idle thread must not keep a closed batch in memory


def _attempt(jobs: list[Job]) -> Exception | None:
    try:
        for job in jobs:
            job()
    except Exception as error:
        return error
    return None


_POOL = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_POOL.forget_threads)
