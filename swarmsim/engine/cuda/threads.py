"""A call as the Python source of one GPU thread's work."""

from types import FunctionType
from typing import Any

import numpy as np

from swarmsim.engine.fields import Static
from swarmsim.engine.kernel import Call
from swarmsim.engine.records import as_tuples


class Launch:
    """A thread for each world or, if the kernel is `parallel`, for each item of each world.

    `source` defines `thread`, which takes the `arguments` and names `cuda` and the `constants`.
    Calls that differ only in their numbers and arrays have the same source and constants.
    """

    def __init__(self, call: Call, worlds: int) -> None:
        self.call = call
        self.arguments: list[object] = []
        self.constants: dict[str, Any] = {}
        loops, indices = call.kernel.loops, [f"i{n}" for n in range(len(call.counts))]
        spread = loops.parallel and bool(indices)
        items = call.counts[-1] if spread else 1
        self.threads = worlds * items
        # Neighbouring threads should read neighbouring addresses.
        inner, outer, count = ("item", "w", items) if loops.by_world else ("w", "item", worlds)
        count_name = self._spelt(max(count, 1))
        place = f"{outer}, {inner} = number // {count_name}, number % {count_name}"
        nested = [] if call.where is None else [f"if {self._spelt(call.where)}[w]:"]
        for index, span in zip(indices[: len(indices) - spread], call.ranges, strict=False):
            bounds = ", ".join(map(self._spelt, (span.start, span.stop)))
            nested.append(f"for {index} in range({bounds}):")
        given = [self._spelt(as_tuples(each)) for each in call.arguments.values()]
        if spread:
            indices[-1] = f"{self._spelt(call.ranges[-1].start)} + item"
        given += indices
        nested.append(f"{self._spelt(call.kernel)}({', '.join([*given, 'w'])})")
        body = [
            "number = cuda.grid(1)",
            f"if number < {self._spelt(self.threads)}:",
            f"    {place}",
        ]
        body += ["    " * depth + line for depth, line in enumerate(nested, 1)]
        parameters = ", ".join(f"argument_{n}" for n in range(len(self.arguments)))
        self.source = "\n    ".join([f"def thread({parameters}):", *body])

    def _spelt(self, value: object) -> str:
        if isinstance(value, tuple):
            maker = self._spelt(type(value)) if hasattr(value, "_fields") else ""
            return f"{maker}({''.join(f'{self._spelt(each)}, ' for each in value)})"
        if value is None or isinstance(value, Static | FunctionType | type):
            name = f"constant_{len(self.constants)}"
            self.constants[name] = np.int64(value) if isinstance(value, Static) else value
            return name
        self.arguments.append(value)
        return f"argument_{len(self.arguments) - 1}"
