"""Running a list of stages over a batch, on one thread or several."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from swarmsim.errors import DivergenceError
from swarmsim.kernels.compiler import Call
from swarmsim.kernels.threads import POOL, run_program

# A kernel call, which threads can share, or Python code that handles the whole batch.
Stage = Call | Callable[[], None]

# Slices of a batch end on a multiple of this, so that threads share no cache line.
_ALIGNMENT = 64


class Schedule:
    """Stages that run in order. The result does not depend on the number of threads."""

    def __init__(self, stages: Iterable[Stage], worlds: int, threads: int = 1) -> None:
        self.stages = list(stages)
        self.worlds = worlds
        self.threads = threads

    def run(self) -> None:
        for job in self._jobs:
            job()

    def compile(self) -> None:
        """Do now what the first run would otherwise spend time on."""
        _ = self._jobs

    def run_on(self, lo: int, hi: int) -> None:
        """Run for worlds `lo` to `hi` at least; for stages that are harmless to repeat."""
        if 2 * (hi - lo) > self.worlds:
            self.run()
            return
        for group in self._groups:
            (_Programs(group, [(lo, hi)]) if isinstance(group, list) else group)()

    @cached_property
    def _groups(self) -> list[Any]:
        """The stages, with each run of kernel calls as one list."""
        groups: list[Any] = []
        for compiled, stages in groupby(self.stages, lambda stage: isinstance(stage, Call)):
            run = list(stages)
            groups += [run] if compiled else run
        return groups

    @cached_property
    def _jobs(self) -> list[Callable[[], None]]:
        jobs: list[Callable[[], None]] = []
        for group in self._groups:
            if not isinstance(group, list):
                jobs.append(group)
            elif self.worlds >= self.threads:  # worlds are independent: one hand-over for all
                jobs.append(_Programs(group, _slices(self.worlds, self.threads)))
            else:  # agents are not, so the threads meet after each call
                for call in group:
                    slices = _slices(self.worlds * call.grain, self.threads)
                    jobs.append(_Programs([call], slices, in_worlds=False))
        return jobs

    def __getstate__(self) -> dict[str, Any]:
        """A copy has its arrays at other addresses."""
        return {"stages": self.stages, "worlds": self.worlds, "threads": self.threads}


class _Programs:
    """The same calls for each slice, as tables that machine code can run."""

    def __init__(
        self, calls: Sequence[Call], slices: list[tuple[int, int]], in_worlds: bool = True
    ) -> None:
        self._table = np.zeros((len(slices), len(calls) + 1, 4), np.int64)
        self._table[:, :-1, :2] = [call.addresses for call in calls]
        grains = np.array([call.grain if in_worlds else 1 for call in calls])
        self._table[:, :-1, 2:] = np.array(slices)[:, None] * grains[:, None]
        programs = [table.ctypes.data for table in self._table]
        if len(programs) == 1:
            self._run = partial(run_program.entry_point(0), programs[0])
        else:
            self._run = partial(POOL.run, np.array(programs))

    def __call__(self) -> None:
        if self._run():  # the one error that a kernel raises
            raise DivergenceError(
                "the state is no longer finite; try a smaller dt or weaker forces"
            )


def _slices(items: int, threads: int) -> list[tuple[int, int]]:
    unit = _ALIGNMENT if items >= 2 * _ALIGNMENT * threads else 1
    edges = [round(items * part / threads / unit) * unit for part in range(threads)]
    return [(lo, hi) for lo, hi in pairwise([*edges, items]) if lo < hi]
