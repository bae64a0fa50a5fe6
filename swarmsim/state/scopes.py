"""A part of a state under a name of its own, so that several policies can follow one batch."""

from collections.abc import Iterator, MutableMapping
from typing import Any, cast

import numpy as np

from swarmsim.engine import Array, Noise, Stage
from swarmsim.state.batch import Keeper, State
from swarmsim.state.memory import Memory
from swarmsim.state.seeds import stream
from swarmsim.support.copies import Shared


def scoped(state: State, name: str, own_noise: bool = False) -> State:
    """The same batch, in which arrays, memories and starting stages are entered under `name/`.

    With `own_noise`, its streams are apart from those of the same label outside it.
    """
    return cast(State, _Scope(state, f"{name}/", own_noise))


class _Scope(Shared):
    """Whatever takes no name is left to the `outer` state."""

    def __init__(self, outer: State, prefix: str, own_noise: bool) -> None:
        self.outer, self._prefix = outer, prefix
        self.noise_shift = (outer.noise_shift + own_noise * int(stream(prefix))) % 2**64
        self.arrays, self.initialisers, self.starters = (
            _Prefixed(each, prefix) for each in (outer.arrays, outer.initialisers, outer.starters)
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # `copy` and `pickle` ask before there is an outer state
            raise AttributeError(name)
        return getattr(self.outer, name)

    def add(self, name: str, *shape: int, **keywords: Any) -> Array:
        return self.outer.add(self._prefix + name, *shape, **keywords)

    def noise(self, label: str) -> Noise:
        return Noise(self.key, np.uint64((int(stream(label)) + self.noise_shift) % 2**64))

    def hook(self, role: str, *arguments: Any) -> Stage:
        return self.outer.hook(self._prefix + role, *arguments)

    def keep(self, role: str, keeper: Keeper) -> None:
        self.outer.keep(self._prefix + role, keeper)

    def memory_of(self, role: str, component: object) -> Memory:
        return self.outer.memory_of(self._prefix + role, component)


class _Prefixed(MutableMapping[str, Any]):
    """A name with no slash, such as `legs`, is the world's, and can be read from any scope."""

    def __init__(self, outer: MutableMapping[str, Any], prefix: str) -> None:
        self._outer, self._prefix = outer, prefix

    def __getitem__(self, name: str) -> Any:
        is_own = "/" in name or self._prefix + name in self._outer
        return self._outer[self._prefix + name if is_own else name]

    def __setitem__(self, name: str, value: object) -> None:
        self._outer[self._prefix + name] = value

    def __delitem__(self, name: str) -> None:
        del self._outer[self._prefix + name]

    def __iter__(self) -> Iterator[str]:
        prefix = self._prefix
        return (name.removeprefix(prefix) for name in self._outer if name.startswith(prefix))

    def __len__(self) -> int:
        return sum(1 for _ in self)
