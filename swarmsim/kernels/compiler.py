"""Compiling kernels, caching them on disk, and binding them to their arrays."""

import hashlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
import numpy as np

from swarmsim.kernels import native
from swarmsim.kernels.cache import compile_cached
from swarmsim.kernels.groups import group_width

Array = np.ndarray[Any, Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate. Without numba's runtime they also count no references.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
_CACHE_LINE = 64
# Read at import, so that it describes the code that is loaded even if the files change later.
_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()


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
        return _variant(self._name, tuple((self.constants | constants).items()))

    def bind(self, *arguments: Any, grain: int = 1) -> "Call":
        """Fix every argument but the range, which counts `grain` items for each world."""
        return Call(self, arguments, grain)

    def __call__(self, *arguments: Any) -> Any:
        return self.entry_point(*arguments)(*arguments)

    def entry_point(self, *arguments: Any) -> Callable[..., Any]:
        """The machine code for arguments like these. Calling it skips numba's type dispatch."""
        return self.compiled(arguments, packed=False).entry_point

    def compiled(self, arguments: tuple[Any, ...], packed: bool) -> Any:
        """numba's result for arguments like these, passed as they are or `packed` into words."""
        key = packed, _type_key(arguments)
        if key not in self._compiled:
            self._compiled[key] = self._compile(tuple(map(numba.typeof, arguments)), packed)
        return self._compiled[key]

    def _compile(self, signature: tuple[Any, ...], packed: bool) -> Any:
        laws = {name: value for name, value in self.constants.items() if callable(value)}
        constants = self.constants | {name: inline(law) for name, law in laws.items()}
        # A user's law may call code that we cannot watch for changes, so it is never cached.
        cached = all(law.__module__.startswith("swarmsim.") for law in laws.values())
        # numba watches only a function's own file, and names cache files after the function.
        # A name for each variant also keeps parallel processes out of each other's files.
        name = self.function.__name__ + (f"_{self._fingerprint(signature)}" if cached else "")
        function = _rebuilt(self.function, name, constants)
        if packed:
            parts = {"KERNEL": inline(function), "ARGUMENTS": numba.types.Tuple(signature)}
            entry = native.group_entry if "WIDTH" in constants else native.entry
            function, signature = _rebuilt(entry, name, constants | parts), (numba.int64,) * 3
        jit = partial(numba.njit, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
        dispatcher = (
            compile_cached(jit, function, signature) if cached else jit([signature])(function)
        )
        return dispatcher.overloads[signature]

    def _fingerprint(self, signature: tuple[Any, ...]) -> str:
        constants = {
            name: (code.co_qualname, code.co_code, code.co_consts, code.co_names)
            if (code := getattr(value, "__code__", None))
            else value
            for name, value in self.constants.items()
        }
        text = repr((_SOURCES, self._name, str(signature), constants))
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @property
    def _name(self) -> str:
        return f"{self.function.__module__}:{self.function.__name__}"

    def __reduce__(self) -> tuple[Any, ...]:
        return _variant, (self._name, tuple(self.constants.items()))


class GroupKernel(Kernel):
    """A kernel written for one world, its last argument, which runs for a group in lanes.

    Its first argument is an array with the world last. Every array that it indexes by the world
    must be C-contiguous.
    """

    def bind(self, *arguments: Any, grain: int = 1) -> "Call":
        width = group_width(arguments[0].shape[-1])
        return Call(self.using(WIDTH=width), arguments, grain)


@dataclass(frozen=True, eq=False)
class Call:
    """A kernel with its arrays, waiting for a range to work on."""

    kernel: Kernel
    arguments: tuple[Any, ...]
    grain: int

    @cached_property
    def compiled(self) -> Any:
        return self.kernel.compiled(self.arguments, packed=True)

    @cached_property
    def _words(self) -> Array:
        return np.frombuffer(bytearray(native.pack(self.arguments)), np.int64)

    @cached_property
    def addresses(self) -> tuple[int, int]:
        """Those of its entry function and of its packed arguments."""
        entry = self.compiled.library.get_pointer_to_function(self.compiled.fndesc.llvm_func_name)
        return entry, self._words.ctypes.data

    def pointers_to(self, array: Array) -> list[int]:
        """The addresses of the packed words that say where this argument is."""
        places = [n for n, argument in enumerate(self.arguments) if argument is array]
        return [self.addresses[1] + len(native.pack(self.arguments[:n])) for n in places]

    def __getstate__(self) -> dict[str, Any]:
        return {"kernel": self.kernel, "arguments": self.arguments, "grain": self.grain}


def zeros(*shape: int, dtype: Any = np.float64) -> Array:
    """Zeros that start on a cache line, so that vector loads and threads do not straddle two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def _rebuilt(function: Callable[..., Any], name: str, constants: dict[str, Any]) -> FunctionType:
    copy = FunctionType(function.__code__, function.__globals__ | constants)
    copy.__qualname__ = name
    return copy


@cache
def _variant(name: str, constants: tuple[tuple[str, Any], ...]) -> Kernel:
    kernel = pkgutil.resolve_name(name)
    return type(kernel)(kernel.function, **dict(constants)) if constants else kernel


def _type_key(value: Any) -> Any:
    """Tells apart what `numba.typeof` does, at a tenth of its cost."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        return value.dtype, value.ndim, flags.c_contiguous, flags.fnc, flags.writeable
    if isinstance(value, tuple):
        return type(value), *map(_type_key, value)
    return type(value)
