"""The herding problem as plain arrays, for NumPy code."""

from dataclasses import dataclass

import numpy as np

from swarmsim.engine import Array, Period
from swarmsim.state.scene import nearest_image


@dataclass(frozen=True)
class View:
    """A batch of worlds. Positions are relative to the goal's centre."""

    herders: Array  # [world, herder, coordinate]
    targets: Array  # [world, target, coordinate]; NaN where no herder sees the target
    goal_radius: float
    goal_velocity: Array  # [world, axis]
    obstacles: Array  # [world, obstacle, (x, y, cos, sin, half length, half width, rounding)]
    reach: float  # the sensing radius
    period: Period
    max_control: Array  # [world, herder]: the limit on a control's norm
    controls: Array | None = None  # [world, herder, axis]: the latest ones
    goal_moves: bool = False
    noise_key: Array | None = None  # [world]: what built-in controllers draw this step's noise from
    previous: "View | None" = None  # for a reward: the worlds just before the step

    @property
    def visible(self) -> Array:
        """Whether each herder sees each target, as `[world, herder, target]`."""
        offsets = self.targets[:, None, :, :2] - self.herders[:, :, None, :2]
        return np.linalg.norm(nearest_image(offsets, self.period), axis=-1) <= self.reach
