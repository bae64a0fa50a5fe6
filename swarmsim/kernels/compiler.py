"""Compiling kernels, caching them on disk, and binding them to their arrays."""

import hashlib
import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
import numpy as np

Array = np.ndarray[Any, Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate. Without numba's runtime they also count no references.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
_CACHE_LINE = 64


def inline(function: Function) -> Function:
    """Compile a helper into every kernel that calls it."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


class Kernel:
    """A function that is compiled on first use, once for each set of argument types."""

    def __init__(self, function: Callable[..., Any], **constants: Any) -> None:
        self.function = function
        self.constants = constants
        self._compiled: dict[tuple[Any, ...], Any] = {}

    def using(self, **constants: Any) -> "Kernel":
        """This kernel with some of its module's globals replaced at compile time."""
        return _variant(self._name, tuple(constants.items()))

    def bind(self, *arguments: Any, grain: int = 1) -> "Call":
        """Fix every argument but the range, which counts `grain` items for each world."""
        return Call(self, arguments, grain)

    def __call__(self, *arguments: Any) -> Any:
        return self.entry_point(*arguments)(*arguments)

    def entry_point(self, *arguments: Any) -> Callable[..., Any]:
        """The machine code for arguments like these. Calling it skips numba's type dispatch."""
        (overload,) = self.dispatcher(*arguments).overloads.values()
        return overload.entry_point

    def dispatcher(self, *arguments: Any) -> Any:
        """The numba dispatcher for arguments like these."""
        key = tuple(map(_type_key, arguments))
        if key not in self._compiled:
            self._compiled[key] = self._compile(tuple(map(numba.typeof, arguments)))
        return self._compiled[key]

    def _compile(self, signature: tuple[Any, ...]) -> Any:
        laws = {name: value for name, value in self.constants.items() if callable(value)}
        namespace = self.function.__globals__ | self.constants
        namespace |= {name: inline(law) for name, law in laws.items()}
        function = FunctionType(self.function.__code__, namespace)
        dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
        # A user's law may call code that we cannot watch for changes, so it is never cached.
        if all(law.__module__.startswith("swarmsim.") for law in laws.values()):
            # numba watches only a kernel's own file, and names cache files after the function.
            # A name for each variant also keeps parallel processes out of each other's files.
            function.__qualname__ += "_" + self._fingerprint(signature)
            try:
                dispatcher.enable_caching()
                dispatcher.compile(signature)
            except (RuntimeError, OSError):  # no writable folder, or a full one
                dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
        dispatcher.compile(signature)
        return dispatcher

    def _fingerprint(self, signature: tuple[Any, ...]) -> str:
        constants = {
            name: (value.__qualname__, Path(inspect.getfile(value)).read_bytes())
            if callable(value)
            else value
            for name, value in self.constants.items()
        }
        text = repr((_sources_digest(), str(signature), constants))
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @property
    def _name(self) -> str:
        return f"{self.function.__module__}:{self.function.__name__}"

    def __reduce__(self) -> tuple[Any, ...]:
        return _variant, (self._name, tuple(self.constants.items()))


@dataclass(frozen=True, eq=False)
class Call:
    """A kernel with its arrays, waiting for a range to work on."""

    kernel: Kernel
    arguments: tuple[Any, ...]
    grain: int

    def over(self, lo: int, hi: int) -> Callable[[], None]:
        arguments = (*self.arguments, lo, hi)
        return partial(self.kernel.entry_point(*arguments), *arguments)


def zeros(*shape: int, dtype: Any = np.float64) -> Array:
    """Zeros that start on a cache line, so that vector loads and threads do not straddle two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


@cache
def _variant(name: str, constants: tuple[tuple[str, Any], ...]) -> Kernel:
    kernel = pkgutil.resolve_name(name)
    return Kernel(kernel.function, **dict(constants)) if constants else kernel


@cache
def _sources_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _type_key(value: Any) -> Any:
    """Tells apart what `numba.typeof` does, at a tenth of its cost."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.writeable
    if isinstance(value, tuple):
        return type(value), *map(_type_key, value)
    return type(value)
