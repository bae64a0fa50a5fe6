"""Compiling calls to PTX, as one CUDA kernel with a thread for each world. It needs no GPU.

Nothing runs on a GPU yet: this holds the kernels to what a GPU could run. All use of numba-cuda
is in this file.
"""

from collections.abc import Sequence
from functools import partial
from types import FunctionType, SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
from numba import cuda
from numba.cuda import libdevice
from numba.cuda.extending import intrinsic, overload
from numba.cuda.typing.typeof import typeof

from swarmsim.engine import overloads, scalars
from swarmsim.engine.code import Translator
from swarmsim.engine.kernel import Call
from swarmsim.engine.records import as_tuples
from swarmsim.engine.vectors import Vec

_device = partial(cuda.jit, device=True)


@intrinsic
def _bit_cast(_typing: Any, value: Any, dtype: Any) -> Any:
    result = dtype.instance_type

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(value, dtype), generate


overloads.register(partial(overload, strict=False), _device)
_translate = Translator(
    _device,
    {
        Vec: _device(lambda x, y: Vec(float(x), float(y))),
        scalars.fma: _device(lambda a, b, c: cuda.fma(a, b, c)),
        scalars.bit_cast: _bit_cast,
        scalars.floor: libdevice.floor,
        scalars.rint: libdevice.rint,
    },
)


class _Source:
    """Python source for the kernel, with its arrays as parameters and all else as globals."""

    def __init__(self) -> None:
        self.arrays: dict[int, Any] = {}
        self.names: dict[str, Any] = {"cuda": cuda}

    def spelt(self, value: Any) -> str:
        if isinstance(value, np.ndarray):
            self.arrays[id(value)] = value
            return f"array_{list(self.arrays).index(id(value))}"
        if isinstance(value, tuple):
            maker = self.spelt(type(value)) if hasattr(value, "_fields") else ""
            return f"{maker}({''.join(f'{self.spelt(each)}, ' for each in value)})"
        if isinstance(value, FunctionType):
            value = _translate(value)
        elif isinstance(value, int) and not isinstance(value, bool):
            value = np.int64(value)
        self.names[name := f"value_{len(self.names)}"] = value
        return name

    def lines_of(self, call: Call) -> list[str]:
        lines = [] if call.where is None else [f"if {self.spelt(call.where)}[w]:"]
        indices = [f"i{depth}" for depth in range(len(call.counts))]
        lines += [f"for {i} in range({n}):" for i, n in zip(indices, call.counts, strict=True)]
        arguments = [self.spelt(as_tuples(each)) for each in call.arguments.values()]
        lines.append(f"{self.spelt(call.kernel)}({', '.join([*arguments, *indices, 'w'])})")
        return ["    " * depth + line for depth, line in enumerate(lines, 2)]


def to_ptx(calls: Sequence[Call], capability: tuple[int, int] = (9, 0)) -> str:
    source = _Source()
    body = [line for call in calls for line in source.lines_of(call)]
    parameters = ", ".join(["worlds", *map(source.spelt, list(source.arrays.values()))])
    head = [f"def step({parameters}):", "    w = cuda.grid(1)", "    if w < worlds:"]
    exec("\n".join([*head, *body]), source.names)
    signature = tuple(map(typeof, [0, *source.arrays.values()]))
    # Device functions ask the driver for the compute capability.
    device = SimpleNamespace(compute_capability=capability)
    with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=device):
        return cuda.compile_ptx(source.names["step"], signature, cc=capability)[0]
