"""All that needs a GPU. The tests put a stand-in in its place."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import torch

from swarmsim.engine.cuda.threads import Launch
from swarmsim.engine.fields import Array
from swarmsim.errors import ConfigError


class Gpu:
    """The first GPU that the process can see."""

    device = torch.device("cuda", 0)

    def __init__(self) -> None:
        if problem := _why_unusable():
            raise ConfigError(f"cuda needs {problem}", ("backend",))

    @staticmethod
    def count() -> int:
        return torch.cuda.device_count()

    def room(self) -> int:
        """In bytes."""
        return torch.cuda.mem_get_info(self.device)[0] + torch.cuda.memory_reserved(self.device)

    def wait(self) -> None:
        torch.cuda.synchronize(self.device)

    def array(self, memory: torch.Tensor, offset: int, like: Array) -> Any:
        """What a kernel is handed for the array that begins so many bytes into some memory."""
        from swarmsim.engine.cuda.compiler import device_array

        return device_array(memory.data_ptr() + offset, like, memory)

    def launcher(self, launch: Launch, arguments: list[Any]) -> Callable[[], None]:
        """Threads are queued on torch's stream, so they keep their order with its own work."""
        from swarmsim.engine.cuda.compiler import launcher

        queue = launcher(launch, arguments)
        return lambda: queue(torch.cuda.current_stream(self.device).cuda_stream)

    def replayed(self, work: Callable[[], None]) -> Callable[[], None]:
        """Work that always queues the same operations on the same memory, as a CUDA graph.

        The first run loads its kernels, which must not happen while a graph is captured.
        """
        graph, runs = torch.cuda.CUDAGraph(), 0

        def replay() -> None:
            nonlocal runs
            runs += 1
            if runs == 2:
                with _no_collection(), torch.cuda.graph(graph):
                    work()
            work() if runs == 1 else graph.replay()

        return replay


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
    if not torch.version.cuda:
        return f"a CUDA build of torch, and {torch.__version__} is for the CPU alone"
    return None if torch.cuda.is_available() else "an NVIDIA GPU and its driver, and finds none"
