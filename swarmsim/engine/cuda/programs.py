"""Running calls on a GPU, and keeping its memory and the host's in step."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import numpy as np
import torch

from swarmsim.engine.backend import Program
from swarmsim.engine.cpu import Cpu
from swarmsim.engine.cuda import gpu
from swarmsim.engine.cuda.mirrors import Mirror, owner_of
from swarmsim.engine.cuda.threads import Launch
from swarmsim.engine.fields import Array
from swarmsim.engine.kernel import Call, Sort, Stage, are_calls
from swarmsim.engine.watch import Frozen
from swarmsim.errors import ConfigError, KernelError
from swarmsim.support.origins import is_ours

if TYPE_CHECKING:
    from torch import Tensor


class Cuda:
    """The host's arrays are the truth, so a program copies those that it uses there and back.

    That suits resets and snapshots. For a rollout, `enter` makes the GPU's copies the truth until
    `leave`. Programs then only queue their kernels, and the host must keep off the arrays.
    """

    name = "cuda"

    def __init__(self) -> None:
        self.gpu, self.entered = gpu.Gpu(), False
        self._mirrors: WeakValueDictionary[int, Mirror] = WeakValueDictionary()
        self._lent: list[Mirror] = []
        self._frozen: list[Frozen] = []

    def __reduce__(self) -> tuple[object, ...]:
        return Cuda, ()

    def prepare(self, calls: Sequence[Call], worlds: int, needed: Array | None) -> Program:
        self.check_frozen()
        self._frozen += filter(None, [Frozen(calls)])
        return _Launches([x for call in calls for x in call.on_cuda or [call]], worlds, self)

    def routine(self, function: Callable[..., Any], *examples: Any) -> Callable[..., Any]:
        """It is the host's work."""
        return Cpu().routine(function, *examples)

    def close(self) -> None:
        self.leave()

    def mirror(self, array: Array) -> Mirror:
        owner = owner_of(array)
        if (mirror := self._mirrors.get(id(owner))) is None:
            self._mirrors[id(owner)] = mirror = Mirror(owner, self.gpu.device)
        return mirror

    def tensor(self, array: Array) -> "Tensor":
        """The GPU's copy of an array, for use between `enter` and `leave`."""
        self._lent.append(mirror := self.mirror(array))
        return mirror.tensor(array)

    def check_frozen(self) -> None:
        """A graph cannot be prepared again, so nothing that users' kernels read may change."""
        for each in self._frozen:
            each.check()

    def enter(self) -> None:
        self.check_frozen()
        for mirror in () if self.entered else list(self._mirrors.values()):
            mirror.upload()
        self.entered = True

    def leave(self) -> None:
        for mirror in list(self._mirrors.values()) if self.entered else ():
            mirror.download()
        self.entered = False

    @contextmanager
    def resident(self) -> Iterator[None]:
        self.enter()
        try:
            yield
        finally:
            self.leave()


def refuse_host_work(stages: Iterable[Stage], what: str) -> None:
    if not are_calls(stages):
        problem = f"cuda cannot run {what}, which takes Python on every step; use cpu"
        raise ConfigError(problem, ("backend",))


class _Launches:
    def __init__(self, steps: Sequence[Call | Sort], worlds: int, backend: Cuda) -> None:
        self._backend, self._mirrors = backend, set[Mirror]()
        jobs = {
            id(step): self._sorting(step)
            if isinstance(step, Sort)
            else self._launching(step, worlds)
            for step in {id(step): step for step in steps}.values()
        }
        self._jobs = [jobs[id(step)] for step in steps]

    def _mirror(self, array: Array) -> Mirror:
        self._mirrors.add(mirror := self._backend.mirror(array))
        return mirror

    def _on_gpu(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value
        mirror = self._mirror(value)
        return self._backend.gpu.array(mirror.memory, mirror.offset(value), value)

    def _launching(self, call: Call, worlds: int) -> Callable[[], None]:
        launch = Launch(call, worlds)
        if not launch.threads:
            return lambda: None
        arguments = list(map(self._on_gpu, launch.arguments))
        try:
            return self._backend.gpu.launcher(launch, arguments)
        except Exception as error:  # numba raises many kinds
            own = [
                x for x in launch.constants.values() if hasattr(x, "__code__") and not is_ours(x)
            ]
            if not own:
                raise
            code, problem = own[0].__code__, f"numba-cuda cannot compile {own[0].__qualname__}"
            raise KernelError.at(code.co_filename, code.co_firstlineno, problem) from error

    def _sorting(self, sort: Sort) -> Callable[[], None]:
        keys, order, starts = (self._mirror(array).tensor(array) for array in sort)
        every_key = torch.arange(starts.shape[1], dtype=keys.dtype, device=keys.device)
        every_key = every_key.expand_as(starts).contiguous()

        def run() -> None:
            rising, places = torch.sort(keys, dim=1, stable=True)
            order.copy_(places)
            starts.copy_(torch.searchsorted(rising, every_key))

        return run

    def run(self) -> None:
        if not self._backend.entered:
            self._backend.check_frozen()
        stale = () if self._backend.entered else self._mirrors
        for mirror in stale:
            mirror.upload()
        for job in self._jobs:
            job()
        for mirror in stale:
            mirror.download()

    def run_with(self, old: Array, new: Array) -> None:
        """Only for an array that is written and not read."""
        self.run()
        new[...] = old
