"""Starts in clusters: a Gaussian, and a mixture of other starts."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from swarmsim.config.component import under
from swarmsim.config.fields import Count, NonNegative, Point, Positive
from swarmsim.config.units import Units
from swarmsim.engine import Array, Call, Noise, Vec, normal, uniform
from swarmsim.engine.noise import skipping
from swarmsim.errors import ConfigError
from swarmsim.geometry.shapes import Extent, Shape
from swarmsim.geometry.terrain import Terrain
from swarmsim.maps.shapes import Centred
from swarmsim.populations.starts import Start
from swarmsim.state.draws import Drawing, Draws

# The camera and the checks of the terrain take a Gaussian to end at so many standard deviations.
_TAIL = 3
MAX_PARTS = 32


def _for_both_axes(value: Any) -> object:
    return list(value) if np.ndim(value) else [value, value]


class Gaussian(Centred, Start):
    """A normal distribution about a point.

    Args:
        std: The standard deviation of each coordinate: a length, or one for x and one for y.
        center: In the world's coordinates.
    """

    std: Annotated[tuple[NonNegative, NonNegative], BeforeValidator(_for_both_axes)]
    center: Point = (0, 0)

    @staticmethod
    def draw(gaussian: Any, drawing: Drawing, i: int, w: int) -> Vec:
        z = normal(drawing.noise, i, w)
        return gaussian.center + Vec(z.x * gaussian.std.x, z.y * gaussian.std.y)

    def extent(self) -> Extent:
        return [self.center + side * _TAIL * np.array(self.std) for side in (-1, 1)]

    def area(self) -> list[Shape]:
        rounding = _TAIL * min(self.std)
        straight = _TAIL * np.array(self.std) - rounding
        return [Shape.of([self.center - straight, self.center + straight], rounding)]


class Mixture(Start):
    """Each agent starts as one of several other starts would place it.

    Args:
        parts: The starts.
        weights: For each, in proportion to the chance that an agent takes it. Equal by default.
        counts: In place of weights, exactly how many agents take each, in the order of the agents.
    """

    parts: Annotated[list[Start], Field(min_length=2, max_length=MAX_PARTS)]
    weights: list[Positive] | None = None
    counts: list[Count] | None = None

    def check(self) -> None:
        if self.weights is not None and self.counts is not None:
            raise ConfigError("give this or `weights`, not both", ("counts",))
        key = "weights" if self.counts is None else "counts"
        sizes = getattr(self, key)
        sizes = [1] * len(self.parts) if sizes is None else sizes
        if len(sizes) != len(self.parts):
            raise ConfigError(f"has {len(sizes)} numbers for {len(self.parts)} parts", (key,))

        # A kernel cannot index a list of different types, so it chooses between two halves.
        def joined(half: slice) -> Start:
            given: dict[str, Any] = {"parts": self.parts[half], key: sizes[half]}
            return Mixture(**given) if len(sizes[half]) > 1 else self.parts[half][0]

        middle = len(sizes) // 2
        self.first, self.second = joined(slice(middle)), joined(slice(middle, None))
        self.first_share = sum(sizes[:middle]) / sum(sizes)
        self.first_count = sum(sizes[:middle]) if self.counts else 0

    def fit(self, units: Units) -> None:
        for part in self.parts:
            part.fit(units)

    def check_fits(self, count: int, state_dim: int) -> None:
        if self.counts and sum(self.counts) != count:
            raise ConfigError(f"add up to {sum(self.counts)}, for {count} agents", ("counts",))
        for n, part in enumerate(self.parts):
            with under("parts", n):
                part.check_fits(self.counts[n] if self.counts else count, 2)

    @property
    def in_numpy(self) -> bool:
        return super().in_numpy or any(part.in_numpy for part in self.parts)

    @staticmethod
    def draw(mixture: Any, drawing: Drawing, i: int, w: int) -> Vec:
        """The halves read the same numbers of the stream, but never for the same agent."""
        noise, count, terrain = drawing
        rest = Drawing(skipping(noise, count), count, terrain)
        if mixture.first_count:
            if i < mixture.first_count:
                return mixture.first.draw(mixture.first, rest, i, w)
            later = Drawing(skipping(rest.noise, mixture.first_count), count, terrain)
            return mixture.second.draw(mixture.second, later, i - mixture.first_count, w)
        if uniform(noise, i, w) < mixture.first_share:
            return mixture.first.draw(mixture.first, rest, i, w)
        return mixture.second.draw(mixture.second, rest, i, w)

    def numbers_used(self, count: int) -> int:
        return count + max(half.numbers_used(count) for half in (self.first, self.second))

    def drawing(self, out: Array, noise: Noise, terrain: Terrain) -> Call:
        for part in self.parts:  # each may refuse the terrain
            part.drawing(out, noise, terrain)
        return super().drawing(out, noise, terrain)

    def sample(self, count: int, draws: Draws) -> Array:
        if not any(part.in_numpy for part in self.parts):
            return super().sample(count, draws)

        def positions(start: Start, agents: int) -> Array:
            return np.broadcast_to(start.sample(agents, draws)[:2], (2, agents, len(draws.worlds)))

        if self.counts:
            return np.concatenate(list(map(positions, self.parts, self.counts)), axis=1)
        is_first = draws.uniform(count) < self.first_share
        return np.where(is_first, positions(self.first, count), positions(self.second, count))

    def extent(self) -> Extent:
        extents = [part.extent() for part in self.parts]
        return [point for each in extents for point in each] if all(extents) else []

    def area(self) -> list[Shape]:
        areas = [part.area() for part in self.parts]
        return [shape for each in areas for shape in each] if all(areas) else []
