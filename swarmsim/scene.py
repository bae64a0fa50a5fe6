"""One world at one moment, as plain data for renderers and loggers."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from swarmsim.kernels.basics import Pair
from swarmsim.kernels.compiler import Array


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

    def goal_distances(self) -> Array:
        """Each target's distance from the goal's centre; empty if there is no goal."""
        if self.goal is None or self.targets is None:
            return np.zeros(0)
        offsets = self.agents[self.targets][:, :2] - self.goal
        if self.boundary == "periodic" and self.bounds:
            period = np.subtract(self.bounds[1], self.bounds[0])
            offsets -= period * np.rint(offsets / period)
        return np.sqrt(offsets[:, 0] ** 2 + offsets[:, 1] ** 2)

    @property
    def fraction_captured(self) -> float:
        distances = self.goal_distances()
        return float(np.mean(distances <= self.goal_radius)) if len(distances) else 0.0
