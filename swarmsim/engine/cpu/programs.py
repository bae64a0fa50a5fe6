"""Laying calls out as tables that machine code runs, with no Python between the calls."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numba
import numpy as np

from swarmsim.engine.backend import Program
from swarmsim.engine.cpu.compiler import argument_words, entry_job, routine
from swarmsim.engine.cpu.jobs import Job, results_of
from swarmsim.engine.cpu.llvm import Nest, address_of, doubles_per_register, words_at, words_of
from swarmsim.engine.cpu.shortcuts import TILE
from swarmsim.engine.cpu.threads import Pool, runner_job
from swarmsim.engine.fields import Array
from swarmsim.engine.kernel import Call
from swarmsim.engine.schedule import unprepared
from swarmsim.errors import KernelError
from swarmsim.support.origins import is_ours

_PER_REGISTER = doubles_per_register()
# The fewest lanes that are used. A smaller batch is taken world by world.
_NARROW = 8


class Cpu:
    name = "cpu"

    def __init__(self, threads: int = 1) -> None:
        self.pool = Pool(threads)

    def prepare(self, calls: Sequence[Call], worlds: int, needed: Array | None) -> Program:
        calls = _fastest(calls, worlds)
        jobs = self._jobs(calls, worlds)
        results = results_of(list(jobs.values()), self._upcoming())
        entries = dict(zip(jobs, map(address_of, results), strict=True))
        return _Tables(calls, entries, worlds, needed, self.pool)

    def _jobs(self, calls: Sequence[Call], worlds: int) -> dict[tuple[Call, Nest], Job]:
        parts = [part for each in _ranges(worlds, self.pool.threads) for part in _parts(*each)]
        variants = {(call, nest_of(call, worlds, *part)): None for part in parts for call in calls}
        return {variant: entry_job(*variant) for variant in variants}

    def _upcoming(self) -> Iterator[Job]:
        """What its other schedules will need. More jobs at once keep more cores busy."""
        yield runner_job()
        for schedule in unprepared(self):
            calls = [each for each in schedule.stages if isinstance(each, Call)]
            yield from self._jobs(_fastest(calls, schedule.worlds), schedule.worlds).values()

    def routine(self, function: Callable[..., object], *examples: Any) -> Callable[..., Any]:
        return routine(function, *map(numba.typeof, examples))

    def close(self) -> None:
        self.pool.close()


def _fastest(calls: Sequence[Call], worlds: int) -> Sequence[Call]:
    """With the cpu's own versions of primitives, if the batch is wide enough for them."""
    return [x for call in calls for x in call.on_cpu or [call]] if worlds >= _NARROW else calls


def nest_of(call: Call, worlds: int, first: int, end: int) -> Nest:
    """The loops for a batch's worlds from `first` to `end`, which are taken a tile at a time."""
    loops, masked = call.kernel.loops, call.where is not None
    wide = loops.registers * _PER_REGISTER
    if worlds >= _NARROW and not (masked or loops.by_world):
        if loops.by_tile:
            return Nest(len(call.counts), True, 1, takes_range=True)
        lanes = math.gcd(first, min(end - first, TILE), wide)
        return Nest(len(call.counts), True, max(lanes, _NARROW), in_strips=lanes > _NARROW)
    many = loops.parallel and not loops.by_world and call.counts[-1] >= wide
    lanes = (wide if worlds == 1 else _NARROW) if many else 1
    return Nest(len(call.counts), False, lanes, masked, lone_world=worlds == 1)


class _Tables:
    """Each thread gets a range of the worlds or, if there is only one, of each call's items."""

    def __init__(
        self,
        calls: Sequence[Call],
        entries: dict[tuple[Call, Nest], int],
        worlds: int,
        needed: Array | None,
        pool: Pool,
    ) -> None:
        self._entries, self._worlds, self._needed = entries, worlds, needed
        # Whatever the tables point at must stay alive.
        self._calls, self._buffers = calls, list[Array]()
        # By an array's id, where the words are that hold its address.
        self._pointers: dict[int, list[int]] = {}
        self._repoint: Callable[[Array], None] | None = None
        self._rounds: list[Callable[[], int]] = []
        if worlds > 1 or pool.threads == 1:
            tables = [self._table(calls, lo, hi) for lo, hi in _ranges(worlds, pool.threads)]
            self._rounds.append(pool.runner(tables))
        else:  # items depend on other calls' results, so the threads meet after each call
            for call in calls:
                parts = pool.threads if call.kernel.loops.parallel else 1
                tables = [self._table([call], 0, 1, (n, parts)) for n in range(parts)]
                self._rounds.append(pool.runner(tables))

    def _row(self, call: Call, nest: Nest, share: tuple[int, int]) -> tuple[int, int]:
        """The addresses of a call's entry and words, for one of so many shares of its items."""
        part, parts = share
        words = [bound for items in call.ranges for bound in (items.start, items.stop)]
        if parts > 1:
            items = call.ranges[-1]
            words[-2:] = (items.start + len(items) * n // parts for n in (part, part + 1))
        words.append(_address(call.where))
        places = []
        for leaf, its_words in argument_words(call, nest):
            places.append((id(leaf), len(words)))
            words += its_words
        self._buffers.append(buffer := np.array(words, np.int64))
        first = _address(buffer)
        for identity, place in places:
            self._pointers.setdefault(identity, []).append(first + place * buffer.itemsize)
        return self._entries[call, nest], first

    def _table(
        self, calls: Sequence[Call], lo: int, hi: int, share: tuple[int, int] = (0, 1)
    ) -> int:
        """The address of a table, as `threads` runs it."""
        words = []
        for first, end in _parts(lo, hi):
            nests = {call: nest_of(call, self._worlds, first, end) for call in calls}
            rows = {call: self._row(call, nest, share) for call, nest in nests.items()}
            words += [len(calls), first, end, TILE, _address(self._needed)]
            words += [word for call in calls for word in rows[call]]
        self._buffers.append(np.array([*words, 0], np.int64))
        return _address(self._buffers[-1])

    def run(self) -> None:
        for run in self._rounds:
            if failed := run():
                call = next(call for (call, _), entry in self._entries.items() if entry == failed)
                # A user's function that was handed to one of our kernels is the likelier cause.
                culprit = min(call.functions, key=is_ours).__qualname__
                raise KernelError(f'{culprit} raised an error; run with backend="python" to see it')

    def run_with(self, old: Array, new: Array) -> None:
        if self._repoint is None:
            words = np.array(self._pointers.get(id(old), []), np.int64)
            compiled = routine(_repoint, numba.typeof(words), numba.typeof(old))
            self._repoint = partial(compiled, words)
        self._repoint(new)
        self.run()


def _repoint(words: Array, array: Array) -> None:
    """Compiled, since Python takes a microsecond to find an array's address."""
    for address in words:
        words_at(address)[0] = array.ctypes.data


def _address(array: Array | None) -> int:
    return 0 if array is None else words_of(array)[0]


def _ranges(worlds: int, threads: int) -> list[tuple[int, int]]:
    """In a large batch they end on whole tiles, so that threads share no cache line."""
    unit = next(size for size in (TILE, _NARROW, 1) if worlds >= size * threads or size == 1)
    edges = [round(worlds * part / threads / unit) * unit for part in range(threads)]
    return [(lo, hi) for lo, hi in pairwise([*edges, worlds]) if lo < hi]


def _parts(lo: int, hi: int) -> list[tuple[int, int]]:
    """The whole tiles of a range of worlds, and the worlds that are left."""
    edge = hi - (hi - lo) % TILE
    return [(first, end) for first, end in ((lo, edge), (edge, hi)) if first < end]
