"""What herding costs: the animals' stress, and the herders' batteries."""

import math

from swarmsim.config.fields import NonNegative, Positive
from swarmsim.engine import Array, Single, Space, Vec, between, norm, over
from swarmsim.errors import ConfigError
from swarmsim.populations.groups import Group
from swarmsim.populations.presence import is_present
from swarmsim.sensing.measurements import Measurements
from swarmsim.state.own_kernels import Bound, memory, total
from swarmsim.tasks.metrics import Metric, Ranking, Reduction


class FlockStress(Metric):
    """The fraction of the targets that have been made to run, and have not yet recovered.

    Those that have left, as by an exit, still count.

    Args:
        speed: A target runs if it covers more ground than this, in length per time, over a step.
        recovery: The time for which it stays stressed afterwards. If None, that is for good.
    """

    reduce: Reduction = "max"
    better: Ranking = "lower"
    speed: Positive
    recovery: NonNegative | None = None

    start = memory("targets", Vec)
    calm_for = memory("targets")  # the time since it last ran
    took_part = memory("targets")  # 1 once it has been present
    count = total("worlds")

    @over("targets", when="start")
    def begin(self, i: int, w: int) -> None:
        self.calm_for[i, w], self.took_part[i, w] = math.inf, 0.0

    @over("targets", when="before")
    def remember(self, targets: Group, i: int, w: int) -> None:
        self.start[i, w] = targets.position[i, w]

    @over("targets")
    def add(
        self,
        targets: Group,
        space: Space,
        duration: float,
        lasts: float,
        value: Single,
        i: int,
        w: int,
    ) -> None:
        moved = norm(between(self.start[i, w], targets.position[i, w], space))
        calm_for = 0.0 if moved > self.speed * duration else self.calm_for[i, w] + duration
        self.calm_for[i, w] = calm_for
        self.took_part[i, w] = self.took_part[i, w] if math.isnan(self.start[i, w].x) else 1.0
        value[w] += 1.0 if calm_for < lasts else 0.0
        self.count[w] += self.took_part[i, w]

    @over("worlds")
    def divide(self, value: Single, w: int) -> None:
        value[w] = value[w] / self.count[w] if self.count[w] else math.nan

    def kernels(self, truth: Measurements, value: Array, role: str, **more: object) -> Bound:
        duration = truth.scenario.step_duration
        lasts = math.inf if self.recovery is None else self.recovery + duration / 2
        return super().kernels(truth, value, role, duration=duration, lasts=lasts, **more)


class BatteryLevel(Metric):
    """The lowest of the herders' battery levels, as a fraction of a full one."""

    reduce: Reduction = "min"

    @over("herders")
    def add(self, herders: Group, value: Single, h: int, w: int) -> None:
        """A herder whose battery is flat is not among those that are present, and yet counts."""
        level, lowest = herders.battery_level[h, w], value[w] if h else math.nan
        counts = is_present(herders, h, w) | (level == 0)
        value[w] = level if counts and not lowest <= level else lowest

    def kernels(self, truth: Measurements, value: Array, role: str, **more: object) -> Bound:
        if not hasattr(truth.herders, "battery_level"):
            raise ConfigError("no herder has a battery_life")
        return super().kernels(truth, value, role, **more)
