"""These tests run on a stand-in for the GPU, or under `make test-cuda` on a real one."""

import os
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from swarmsim.engine.cuda import gpu
from swarmsim.engine.cuda.mirrors import Mirror
from swarmsim.engine.fields import padded_shape

REAL = bool(os.environ.get("SWARMSIM_TEST_GPU"))


class NoWaiting(TorchDispatchMode):
    """A CUDA graph cannot hold an operation whose result the host needs."""

    def __torch_dispatch__(self, operation, _types, arguments=(), keywords=None):
        assert operation.overloadpacket.__name__ not in ("_local_scalar_dense", "nonzero")
        return operation(*arguments, **keywords or {})


class StandIn:
    """Its memory is apart from the host's, and it runs each launch's threads in a random order."""

    device, wait = torch.device("cpu"), staticmethod(lambda: None)
    count, room = staticmethod(lambda: 2), staticmethod(lambda: 10**9)

    def array(self, memory, offset, like):
        return np.ndarray(padded_shape(like), like.dtype, memory.numpy(), offset)

    def launcher(self, launch, arguments):
        cuda, generator = SimpleNamespace(), np.random.default_rng(0)
        scope = {"cuda": cuda, **launch.constants}
        exec(launch.source, scope)
        arguments = [np.float64(each) if type(each) is float else each for each in arguments]

        def run():
            with np.errstate(all="ignore"):
                for number in generator.permutation(launch.threads + 3).tolist():
                    cuda.grid = lambda _, number=number: number
                    scope["thread"](*arguments)

        return run

    def replayed(self, work):
        def replay():
            with NoWaiting():
                work()

        return replay


@pytest.fixture(autouse=True)
def some_gpu(monkeypatch, request):
    if not REAL and "no_gpu" not in request.fixturenames:
        monkeypatch.setattr(gpu, "Gpu", StandIn)


@pytest.fixture
def no_gpu():
    if torch.cuda.is_available():
        pytest.skip("this machine has a GPU")


@pytest.fixture
def copies(monkeypatch):
    """A list that grows with each copy between the host and the GPU."""
    made = []
    for name in "upload", "download":
        copy = getattr(Mirror, name)
        monkeypatch.setattr(Mirror, name, lambda self, copy=copy: made.append(copy(self)))
    return made
