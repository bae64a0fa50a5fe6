"""Getting machine code: from memory, from the disk, or by compiling it on all the cores."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from numba.core.compiler import CompileResult

from swarmsim.engine.code import Function, reachable
from swarmsim.engine.cpu import cache, forks, llvm
from swarmsim.engine.cpu.pipeline import has_only_known_code
from swarmsim.engine.progress import progress
from swarmsim.engine.translation import is_self_contained
from swarmsim.support.origins import is_ours
from swarmsim.support.stack import on_a_large_stack


class Job(NamedTuple):
    """One piece of machine code to make."""

    # It changes with anything that the code depends on.
    name: str
    # The function that is compiled, and any that it is given as arguments.
    functions: list[Function]
    # Gives numba's result.
    compile: Callable[[], CompileResult]

    @property
    def sources(self) -> list[Function]:
        return [each for function in self.functions for each in reachable(function)]

    @property
    def is_ours(self) -> bool:
        return all(map(is_ours, self.sources))

    @property
    def may_be_cached(self) -> bool:
        return all(is_ours(each) or is_self_contained(each) for each in self.sources)


# By name. Machine code lives as long as its result.
_compiled: dict[str, CompileResult] = {}


@on_a_large_stack
def results_of(jobs: Sequence[Job], upcoming: Iterable[Job] = ()) -> list[CompileResult]:
    """If any must be compiled, and there are cores to spare, the `upcoming` are compiled too."""
    with llvm.compiler_lock:
        if missing := _missing(jobs):
            with _without_collection(), progress() as report:
                if cache.folder() and (children := forks.spare_processes()):
                    _compile_together(_missing([*missing, *upcoming]), children, report)
                missing = _missing(missing)
                for done, job in enumerate(missing):
                    report(done, len(missing))
                    _compile(job)
    return [_compiled[job.name] for job in jobs]


def _missing(jobs: Iterable[Job]) -> list[Job]:
    """Load what the disk has of them, and return the rest, without repeats."""
    new = {job.name: job for job in jobs if job.name not in _compiled}
    for name, job in new.items():
        if job.may_be_cached and (result := cache.load(name)):
            _compiled[name] = result
    return [job for job in new.values() if job.name not in _compiled]


def _compile(job: Job) -> None:
    with llvm.without_remarks():
        result = _compiled[job.name] = job.compile()
    if job.may_be_cached and has_only_known_code(result):
        cache.save(job.name, result)


def _compile_together(jobs: list[Job], children: int, report: Callable[[int, int], None]) -> None:
    """Our own kernels only. Other processes hand them back through the cache.

    One that fails is left for the caller, who compiles it again if it is needed.
    """
    variants: dict[Function, list[Job]] = {}  # those of one kernel have much in common
    for job in jobs:
        if job.is_ours:
            variants.setdefault(job.functions[0], []).append(job)
    groups = sorted(variants.values(), key=_size, reverse=True)[: forks.MOST_ITEMS]

    def work(number: int) -> None:
        with suppress(Exception):
            for job in groups[number]:
                _compile(job)

    if len(groups) > 1:
        with forks.shared_out(len(groups), work, min(children, len(groups) // 2)) as numbers:
            for number in numbers:
                report(number, len(groups))
                work(number)


def _size(jobs: list[Job]) -> int:
    """A guess at the work, so that the longest is begun first."""
    return sum(len(each.__code__.co_code) for job in jobs for each in job.sources)


@contextmanager
def _without_collection() -> Iterator[None]:
    """numba makes so many objects that Python's search for cycles would take a tenth of the time.

    It also keeps a forked child from running the finalisers of the user's objects.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
