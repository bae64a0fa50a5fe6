"""Running a list of stages over a batch."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import groupby
from typing import Any

from swarmsim.engine.backend import Backend, Program
from swarmsim.engine.fields import Array
from swarmsim.engine.kernel import Call, Stage
from swarmsim.support.copies import Shared


class Schedule(Shared):
    """Stages that run in order. The result depends neither on the batch nor on the threads.

    Given a mask of the worlds that are `needed`, it may or may not run kernels in the others.
    """

    def __init__(
        self, stages: Iterable[Stage], worlds: int, backend: Backend, needed: Array | None = None
    ) -> None:
        self.stages = list(stages)
        self.worlds, self.backend, self.needed = worlds, backend, needed

    def run(self) -> None:
        for job in self._jobs:
            job()

    def compile(self) -> None:
        """Do now what the first run would otherwise spend time on."""
        _ = self._jobs

    def run_with(self, old: Array, new: Array) -> None:
        """Run once with `new` in place of `old`, for the kernels that were bound to that."""
        for part in self._parts:
            part() if callable(part) else part.run_with(old, new)

    @cached_property
    def _parts(self) -> list[Program | Callable[[], None]]:
        parts: list[Any] = []
        for are_calls, group in groupby(self.stages, lambda stage: isinstance(stage, Call)):
            stages: list[Any] = list(group)
            for call in set(stages) if are_calls else ():
                call.check_shapes(self.worlds)
            parts += (
                [self.backend.prepare(stages, self.worlds, self.needed)] if are_calls else stages
            )
        return parts

    @cached_property
    def _jobs(self) -> list[Callable[[], None]]:
        return [part if callable(part) else part.run for part in self._parts]

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has its arrays at other addresses, so it prepares its own programs."""
        kept = {name: vars(self)[name] for name in ("stages", "worlds", "backend", "needed")}
        return object.__new__, (Schedule,), kept
