"""Compiling and launching threads. All use of numba-cuda is in this file."""

import warnings
from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
from numba import cuda
from numba.cuda import libdevice
from numba.cuda.extending import intrinsic, overload
from numba.cuda.typing.typeof import typeof

from swarmsim.engine import overloads, scalars
from swarmsim.engine.code import Function
from swarmsim.engine.cuda.substitutes import IN_LIBDEVICE, SUBSTITUTES
from swarmsim.engine.cuda.threads import Launch
from swarmsim.engine.fields import Array, padded_shape
from swarmsim.engine.translation import Translator
from swarmsim.engine.vectors import Vec

_BLOCK = 128
_device = partial(cuda.jit, device=True)


@intrinsic
def _bit_cast(_typing: object, value: object, dtype: Any) -> Any:
    result = dtype.instance_type

    def generate(context: Any, builder: Any, _signature: object, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(value, dtype), generate


overloads.register(partial(overload, strict=False), _device)
_translate = Translator(
    _device,
    {
        Vec: _device(lambda x, y: Vec(float(x), float(y))),
        scalars.fma: _device(lambda a, b, c: cuda.fma(a, b, c)),
        scalars.bit_cast: _bit_cast,
        **{original: _device(substitute) for original, substitute in SUBSTITUTES.items()},
        **{original: getattr(libdevice, name) for original, name in IN_LIBDEVICE.items()},
    },
)


@cache
def _defined(source: str, constants: tuple[tuple[str, object], ...]) -> Function:
    scope = {"cuda": cuda, **dict(constants)}
    exec(source, scope)
    return scope["thread"]


def _thread(launch: Launch) -> Function:
    constants = launch.constants.items()
    translated = ((name, x if isinstance(x, type) else _translate(x)) for name, x in constants)
    return _defined(launch.source, tuple(translated))


_kernel = cache(lambda thread: cuda.jit(thread))


def device_array(address: int, like: Array, owner: object) -> Any:
    """As on the cpu, a kernel is handed an array whole, with any padding of its rows."""
    about = {"shape": padded_shape(like), "typestr": like.dtype.str, "data": (address, False)}
    return cuda.from_cuda_array_interface(about | {"version": 2}, owner, sync=False)


def launcher(launch: Launch, arguments: list[object]) -> Callable[[int], None]:
    """A function that queues the threads on the stream with a given handle."""
    kernel, blocks = _kernel(_thread(launch)).specialize(*arguments), -(-launch.threads // _BLOCK)

    @cache
    def configured(stream: int) -> Any:
        with warnings.catch_warnings(action="ignore"):  # that a small grid leaves the GPU idle
            return kernel[blocks, _BLOCK, cuda.external_stream(stream) if stream else 0]

    return lambda stream: configured(stream)(*arguments)


def to_ptx(launch: Launch, capability: tuple[int, int] = (9, 0)) -> str:
    """It needs no GPU."""
    whole = (np.array(x, order="C") if isinstance(x, np.ndarray) else x for x in launch.arguments)
    return _to_ptx(_thread(launch), tuple(map(typeof, whole)), capability)


@cache
def _to_ptx(thread: object, signature: tuple[object, ...], capability: tuple[int, int]) -> str:
    # Device functions ask the driver for the compute capability.
    device = SimpleNamespace(compute_capability=capability)
    with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=device):
        return cuda.compile_ptx(thread, signature, cc=capability)[0]
