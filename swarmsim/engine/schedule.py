"""Running a list of stages over a batch."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import Any
from weakref import WeakSet

from swarmsim.engine.backend import Backend, Program
from swarmsim.engine.fields import Array
from swarmsim.engine.kernel import Call, Stage
from swarmsim.engine.phases import Phase, listing
from swarmsim.engine.watch import Watch
from swarmsim.support.copies import Shared

_UNPREPARED: "WeakSet[Schedule]" = WeakSet()


class _Hook:
    """A stage in Python, which was bound to no array."""

    def __init__(self, function: Callable[[], None]) -> None:
        self._function = function

    def run(self) -> None:
        self._function()

    def run_with(self, old: Array, new: Array) -> None:
        self._function()


class _Watched:
    """Calls that run a user's code. They are prepared again when one of its globals changes."""

    def __init__(self, calls: list[Call], prepare: Callable[[], Program]) -> None:
        self._calls, self._prepare = calls, prepare
        self._renew()

    def _renew(self) -> None:
        self._watch, self._program = Watch(self._calls), self._prepare()

    def run(self) -> None:
        if self._watch.is_outdated():
            self._renew()
        self._program.run()

    def run_with(self, old: Array, new: Array) -> None:
        if self._watch.is_outdated():
            self._renew()
        self._program.run_with(old, new)


class Schedule(Shared):
    """Stages that run in order. The result depends neither on the batch nor on the threads.

    Given a mask of the worlds that are `needed`, it may or may not run kernels in the others.
    """

    def __init__(
        self, stages: Iterable[Stage], worlds: int, backend: Backend, needed: Array | None = None
    ) -> None:
        self.stages = list(stages)
        self.phases = [Phase("stages", self.stages)]
        self.worlds, self.backend, self.needed = worlds, backend, needed
        self._programs: list[Program] = []
        # By an array's id, the programs that are only ever run with another in its place.
        self._redirected: dict[int, list[Program]] = {}
        _UNPREPARED.add(self)

    @classmethod
    def of(
        cls, phases: list[Phase], worlds: int, backend: Backend, needed: Array | None = None
    ) -> "Schedule":
        """One that prints under the names of its phases."""
        stages = [stage for phase in phases for stage in [*phase.stages] * phase.times]
        schedule = cls(stages, worlds, backend, needed)
        schedule.phases = phases
        return schedule

    def split(self, name: str) -> tuple["Schedule", "Schedule"]:
        """The phases before the one of this name, and the rest."""
        at = [phase.name for phase in self.phases].index(name)
        part = partial(Schedule.of, worlds=self.worlds, backend=self.backend, needed=self.needed)
        return part(self.phases[:at]), part(self.phases[at:])

    def __str__(self) -> str:
        return listing(self.phases)

    def run(self) -> None:
        for program in self._programs or self.compile():
            program.run()

    def run_with(self, old: Array, new: Array) -> None:
        """Run once with `new` in place of `old`, for the kernels that were bound to that."""
        if (programs := self._redirected.get(id(old))) is None:
            programs = self._redirected[id(old)] = list(self._prepare())
        for program in programs:
            program.run_with(old, new)

    def compile(self) -> list[Program]:
        """Do now what the first run would otherwise spend time on."""
        self._programs = self._programs or list(self._prepare())
        return self._programs

    def _prepare(self) -> Iterator[Program]:
        _UNPREPARED.discard(self)
        for compiled, group in groupby(self.stages, lambda stage: isinstance(stage, Call)):
            stages: list[Any] = list(group)
            if compiled:
                for call in set(stages):
                    call.check_shapes(self.worlds)
                prepare = partial(self.backend.prepare, stages, self.worlds, self.needed)
                yield _Watched(stages, prepare) if Watch(stages) else prepare()
            else:
                yield from map(_Hook, stages)

    def __reduce__(self) -> tuple[object, ...]:
        """A copy has its arrays at other addresses, so it prepares its own programs."""
        kept = {
            name: vars(self)[name] for name in ("stages", "phases", "worlds", "backend", "needed")
        }
        return object.__new__, (Schedule,), kept | {"_programs": [], "_redirected": {}}


def unprepared(backend: Backend) -> list[Schedule]:
    """Its schedules that have been neither run nor compiled."""
    return [each for each in _UNPREPARED if each.backend is backend]
