"""Choosing a back end by its name."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from swarmsim.engine.backend import Backend, Python
from swarmsim.errors import ConfigError, unknown

BACKENDS = "cpu", "cuda", "python"
_DEFAULT = ContextVar("backend", default="cpu")


def _checked(name: str) -> str:
    if name not in BACKENDS:
        raise ConfigError(unknown("back end", name, BACKENDS), ("backend",))
    return name


def default_backend() -> str:
    return _DEFAULT.get()


@contextmanager
def using_backend(name: str | None) -> Iterator[None]:
    """Make a back end the default for whatever is built within a `with` block.

    Args:
        name: `cpu`, `cuda`, or `python` to debug. None changes nothing.
    """
    token = _DEFAULT.set(default_backend() if name is None else _checked(name))
    try:
        yield
    finally:
        _DEFAULT.reset(token)


def backend_named(name: str | None = None, threads: int = 1) -> Backend:
    name = default_backend() if name is None else _checked(name)
    if name == "cuda":
        from swarmsim.engine.cuda.programs import Cuda

        return Cuda()
    if name == "python" or os.environ.get("NUMBA_DISABLE_JIT", "") not in ("", "0"):
        return Python()
    from swarmsim.engine.cpu import Cpu

    return Cpu(threads)
