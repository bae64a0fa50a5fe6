"""All that needs a GPU. The tests put a stand-in in its place."""

import gc
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch

from swarmsim.engine.cuda.threads import Launch
from swarmsim.engine.fields import Array
from swarmsim.errors import ConfigError


class Gpu:
    """The first GPU that the process can see, whichever the user has made torch's current one."""

    device = torch.device("cuda", 0)

    def __init__(self) -> None:
        if problem := _why_unusable():
            raise ConfigError(f"cuda needs {problem}", ("backend",))

    @staticmethod
    def count() -> int:
        return torch.cuda.device_count()

    @cached_property
    def _resident(self) -> torch.Tensor:
        return torch.empty(0, device=self.device)

    def _selected(self) -> AbstractContextManager[None]:
        """numba, and the capture of a graph, work on the current device."""
        return torch.cuda.device_of(self._resident)

    def room(self) -> int:
        """In bytes."""
        return torch.cuda.mem_get_info(self.device)[0] + torch.cuda.memory_reserved(self.device)

    def wait(self) -> None:
        torch.cuda.synchronize(self.device)

    def array(self, memory: torch.Tensor, offset: int, like: Array) -> Any:
        """What a kernel is handed for the array that begins so many bytes into some memory."""
        from swarmsim.engine.cuda.compiler import device_array

        with self._selected():
            return device_array(memory.data_ptr() + offset, like, memory)

    def launcher(self, launch: Launch, arguments: list[Any]) -> Callable[[], None]:
        """Threads are queued on torch's stream, so they keep their order with its own work."""
        from swarmsim.engine.cuda.compiler import launcher

        with self._selected():
            queue = launcher(launch, arguments)

        def run() -> None:
            with self._selected():
                queue(torch.cuda.current_stream(self.device).cuda_stream)

        return run

    def replayed(self, work: Callable[[], None]) -> Callable[[], None]:
        """Work that always queues the same operations on the same memory, as a CUDA graph.

        The first run loads its kernels, which must not happen while a graph is captured.
        """
        loaded, graph = False, None

        def replay() -> None:
            nonlocal loaded, graph
            if not loaded:
                work()
                loaded = True
                return
            if graph is None:
                graph = self._captured(work)
            graph.replay()

        return replay

    def _captured(self, work: Callable[[], None]) -> torch.cuda.CUDAGraph:
        """An interrupt ends the capture too, and the half of a graph is then never returned."""
        with self._selected(), _no_collection():
            graph = torch.cuda.CUDAGraph()
            # torch's own stream for this lies on whichever device was the first to capture.
            with torch.cuda.graph(graph, stream=torch.Stream(self.device)):
                work()
        return graph


@contextmanager
def _no_collection() -> Iterator[None]:
    """Destroying a dead env's graph would spoil the one that is being captured."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _why_unusable() -> str | None:
    if not find_spec("numba_cuda"):
        return "numba-cuda: in the checkout, run pip install '.[cuda]'"
    if np.lib.NumpyVersion(np.__version__) >= "2.5.0":
        return f"NumPy below 2.5, not {np.__version__}: run pip install 'numpy<2.5'"
    if not torch.version.cuda:
        return f"a CUDA build of torch, and {torch.__version__} is for the CPU alone"
    return None if torch.cuda.is_available() else "an NVIDIA GPU and its driver, and finds none"
