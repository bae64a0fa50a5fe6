"""Running a list of stages over a batch, on one thread or several."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from swarmsim.copies import Shared
from swarmsim.errors import ConfigError, DivergenceError
from swarmsim.kernels.compiler import Array, Call, Kernel
from swarmsim.kernels.native import words_at
from swarmsim.kernels.threads import Pool, run_program

# A kernel call, which threads can share, or Python code that handles the whole batch.
Stage = Call | Callable[[], None]

# So many worlds go through all the calls together, while they are in the cache. Slices of a batch
# end on a multiple of it, so that threads share no cache line.
_TILE = 64


class Schedule(Shared):
    """Stages that run in order. The result does not depend on the number of threads."""

    def __init__(self, stages: Iterable[Stage], worlds: int, pool: Pool | None = None) -> None:
        self.stages = list(stages)
        self.worlds = worlds
        self.pool = pool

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
            (_Programs(group, [(lo, hi)]).run if isinstance(group, list) else group)()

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
        threads = self.pool.threads if self.pool else 1
        for group in self._groups:
            if not isinstance(group, list):
                jobs.append(group)
            elif self.worlds >= threads:  # worlds are independent: one hand-over for all
                jobs.append(_Programs(group, _slices(self.worlds, threads), self.pool).run)
            else:  # agents are not, so the threads meet after each call
                for call in group:
                    slices = _slices(self.worlds * call.grain, threads)
                    jobs.append(_Programs([call], slices, self.pool, in_worlds=False).run)
        return jobs

    def __getstate__(self) -> dict[str, Any]:
        """A copy has its arrays at other addresses."""
        return {"stages": self.stages, "worlds": self.worlds, "pool": self.pool}


class Producer:
    """A schedule whose kernels fill a new array of this `shape` on each run, not their `output`.

    A copy would be made on one thread, from the caches of all the others.
    """

    def __init__(self, schedule: Schedule, output: Array, shape: tuple[int, ...]) -> None:
        # Calls of its own, since it rewrites their packed arguments.
        own = {each: replace(each) for each in set(schedule.stages) if isinstance(each, Call)}
        stages = [own[each] if isinstance(each, Call) else each for each in schedule.stages]
        self._schedule = Schedule(stages, schedule.worlds, schedule.pool)
        self._output, self._shape = output, shape

    def run(self) -> Array:
        fresh = np.empty(self._shape, self._output.dtype)
        self._point_at(fresh)
        self._schedule.run()
        return fresh

    @cached_property
    def _point_at(self) -> Callable[[Array], None]:
        calls = [stage for stage in self._schedule.stages if isinstance(stage, Call)]
        pointers = np.array([each for call in calls for each in call.pointers_to(self._output)])
        return partial(_repoint.entry_point(pointers, self._output.reshape(self._shape)), pointers)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_point_at"}


@Kernel
def _repoint(pointers: Array, array: Array) -> None:
    for pointer in pointers:
        words_at(pointer)[0] = array.ctypes.data


class _Programs:
    """The same calls for each slice, as tables that machine code can run."""

    def __init__(
        self,
        calls: Sequence[Call],
        slices: list[tuple[int, int]],
        pool: Pool | None = None,
        in_worlds: bool = True,
    ) -> None:
        self._calls = calls
        rows = [(*call.addresses, call.grain if in_worlds else 1) for call in calls]
        ranges = [(lo, hi, _TILE if in_worlds else hi - lo) for lo, hi in slices]
        self._table = np.array([[each, *rows, (0, 0, 0)] for each in ranges], np.int64)
        programs = [table.ctypes.data for table in self._table]
        if pool is None or len(slices) == 1:
            self._run = partial(run_program.entry_point(0), *programs)
        else:
            self._run = partial(pool.run, np.array(programs))

    def run(self) -> None:
        if not (entry := self._run()):
            return
        kernel = next(call.kernel for call in self._calls if call.addresses[0] == entry)
        if law := kernel.constants.get("law"):
            raise ConfigError(f"{law.__qualname__} raised an error; call it in Python to see which")
        # The one error that our own code raises in a kernel.
        raise DivergenceError("the state is no longer finite; try a smaller dt or weaker forces")


def _slices(items: int, threads: int) -> list[tuple[int, int]]:
    unit = _TILE if items >= 2 * _TILE * threads else 1
    edges = [round(items * part / threads / unit) * unit for part in range(threads)]
    return [(lo, hi) for lo, hi in pairwise([*edges, items]) if lo < hi]
