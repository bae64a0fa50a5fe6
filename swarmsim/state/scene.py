"""One world at one moment, as plain data for renderers and loggers."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from swarmsim.engine import Array, Pair, Period, Vec
from swarmsim.engine.space import minimum_image


def nearest_image(offsets: Array, period: Period) -> Array:
    """Offsets `[..., axis]`, taken the short way round a periodic box."""
    x, y = np.moveaxis(offsets, -1, 0)
    return offsets if period is None else np.stack(minimum_image(Vec(x, y), period), axis=-1)


@dataclass(frozen=True)
class Scene:
    seed: int
    step: int
    time: float
    agents: dict[str, Array]  # by population: [agent, coordinate]
    herders: str | None = None
    targets: str | None = None
    goal: Array | None = None
    goal_radius: float = 0.0
    obstacles: Array = field(default_factory=lambda: np.zeros((0, 7)))  # as in `View`
    boundary: Literal["walls", "periodic"] | None = None
    bounds: tuple[Pair, Pair] | None = None
    reach: float | None = None  # the sensing radius
    extent: list[Pair] = field(default_factory=list)  # points that any episode may cover
    label: str = ""  # a caption, such as the policy's name

    @property
    def period(self) -> Period:
        if self.boundary != "periodic" or not self.bounds:
            return None
        (left, bottom), (right, top) = self.bounds
        return right - left, top - bottom

    def goal_distances(self) -> Array:
        """Each target's distance from the goal's centre; empty if there is no goal."""
        if self.goal is None or self.targets is None:
            return np.zeros(0)
        offsets = nearest_image(self.agents[self.targets][:, :2] - self.goal, self.period)
        return np.sqrt(offsets[:, 0] ** 2 + offsets[:, 1] ** 2)

    @property
    def fraction_captured(self) -> float:
        distances = self.goal_distances()
        return float(np.mean(distances <= self.goal_radius)) if len(distances) else 0.0
