"""What a back end is, and the one that needs no compiler."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, Protocol

import numpy as np

from swarmsim.engine.fields import Array
from swarmsim.engine.kernel import Call
from swarmsim.engine.records import as_tuples


class Program(Protocol):
    """Calls that are ready to run."""

    def run(self) -> None: ...

    def run_with(self, old: Array, new: Array) -> None:
        """Run once with `new` where `old` was bound as an argument. They are alike in layout.

        From then on it may only be run in this way, and with the same `old`.
        """


class Backend(Protocol):
    name: str

    def prepare(self, calls: Sequence[Call], worlds: int, needed: Array | None) -> Program:
        """Worlds outside the mask `needed` may be left out."""

    def routine(self, function: Callable[..., object], *examples: Any) -> Callable[..., Any]:
        """A function of our own that is no kernel, for arguments of exactly these types."""

    def close(self) -> None: ...


class Python:
    """Plain loops round the kernels as they are written. NumPy checks each index."""

    name = "python"

    def prepare(self, calls: Sequence[Call], worlds: int, needed: Array | None) -> Program:
        return _Loops(calls, worlds)

    def routine(self, function: Callable[..., object], *examples: Any) -> Callable[..., Any]:
        return function

    def close(self) -> None:
        pass


class _Loops:
    def __init__(self, calls: Sequence[Call], worlds: int) -> None:
        self._calls, self._worlds = calls, worlds
        self._arguments = {
            call: [as_tuples(each, _numpy_number) for each in call.arguments.values()]
            for call in calls
        }

    def run(self) -> None:
        self.run_with(None, None)

    def run_with(self, old: Array | None, new: Array | None) -> None:
        with np.errstate(all="ignore"):
            for call in self._calls:
                arguments = [new if each is old else each for each in self._arguments[call]]
                worlds = range(self._worlds) if call.where is None else call.where.nonzero()[0]
                for w, *items in product(map(int, worlds), *call.ranges):
                    call.kernel(*arguments, *items, w)


def _numpy_number(value: object) -> Any:
    """Divided by zero it gives infinity, as compiled code does."""
    return np.float64(value) if type(value) is float else value
