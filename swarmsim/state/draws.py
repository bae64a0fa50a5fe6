"""Drawing starts and parameters: in kernels, and in users' NumPy code."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from swarmsim.config.component import Component
from swarmsim.engine import Array, Call, Noise, Row, Vectors, bind, over, zeros
from swarmsim.engine.noise import random_bits, skipping, to_fraction
from swarmsim.errors import ConfigError
from swarmsim.geometry.terrain import Terrain
from swarmsim.state.batch import State
from swarmsim.support.origins import is_ours


class Drawing(NamedTuple):
    """What a kernel draws `size` items from."""

    noise: Noise
    size: int
    terrain: Terrain


class Draws:
    """Random numbers for some worlds. Those of a world depend on its seed and the label alone."""

    def __init__(self, state: State, label: str, worlds: Array) -> None:
        self.state, self.worlds, self.noise = state, worlds, state.noise(label)

    def skip(self, count: int) -> None:
        with np.errstate(over="ignore"):
            self.noise = skipping(self.noise, count)

    def uniform(self, count: int) -> Array:
        """An array `[count, world]` of numbers strictly between 0 and 1."""
        bits = random_bits(
            self.noise.key[self.worlds], self.noise.stream, np.arange(count)[:, None]
        )
        self.skip(count)
        return np.reshape(to_fraction(bits), bits.shape)

    def normal(self, count: int) -> Array:
        return np.sqrt(-2 * np.log(self.uniform(count))) * np.cos(2 * np.pi * self.uniform(count))

    def current(self, name: str) -> Array:
        """One of the state's arrays, in these worlds."""
        return self.state.arrays[name][..., self.worlds]


class Sampler(Component):
    """A built-in has a static `draw(sampler, drawing, i, w)`. A user's class defines `sample`."""

    is_base = True
    # The coordinates of what is drawn.
    rows: ClassVar[int] = 1
    draw: ClassVar[Callable[..., Any]]

    @property
    def in_numpy(self) -> bool:
        """Whether a user's `sample` runs in place of `draw`."""
        return not is_ours(self.sample)

    def numbers_used(self, count: int) -> int:
        """How many of the stream's numbers `draw` takes for so many items."""
        return 0

    def drawing(self, out: Array, noise: Noise, terrain: Terrain) -> Call:
        """A call that fills `out[coordinate, item, world]`."""
        if not hasattr(self, "draw"):
            raise ConfigError(f"{type(self).__name__} must define sample")
        field, count = (Vectors if self.rows == 2 else Row)(out), out.shape[1]
        return bind(
            _draw, sampler=self, drawing=Drawing(noise, count, terrain), out=field, items=count
        )

    def sample(self, count: int, draws: Draws) -> Array:
        """Values for `count` items in each world of the `draws`, which is the last axis."""
        state = draws.state
        out = zeros(self.rows, count, state.worlds)
        call = self.drawing(out, draws.noise, state.terrain)
        state.schedule([call.only(state.mask(draws.worlds))]).run()
        draws.skip(self.numbers_used(count))
        return out[..., draws.worlds] if self.rows == 2 else out[0][:, draws.worlds]


@over("items", parallel=True)
def _draw(sampler: Any, drawing: Drawing, out: Any, i: int, w: int) -> None:
    out[i, w] = sampler.draw(sampler, drawing, i, w)
