"""Credit for pushing, from where a herder stands rather than from how the targets then move."""

from typing import Any

from swarmsim.config.fields import NonNegative, Number, Positive
from swarmsim.config.units import follows
from swarmsim.engine import Array, Row, Space, between, dot, norm, over
from swarmsim.errors import ConfigError
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Gaps, Herd
from swarmsim.state.own_kernels import Bound, memory
from swarmsim.tasks.rewards.base import HerderTerm
from swarmsim.tasks.rewards.shaping import keep_farthest


class PressureReward(HerderTerm):
    """A bonus for being behind each target in reach, and an equal cost for being ahead of it.

    Under a harmonic repulsion of that range, it is proportional to the inward movement that the
    herder is about to cause. Unlike `PushReward`, it has none of the targets' noise.

    Args:
        weight: The bonus for being straight behind the farthest target, at no distance.
        reach: The distance at which the bonus has fallen to nothing.
        focus: A target counts by its distance from the goal over the farthest's, to this power.
    """

    weight: Number = 1
    reach: Positive = follows(2.5, length=1)
    focus: NonNegative = 0

    farthest = memory()
    worth = memory("targets")

    @over("targets")
    def find_farthest(self, herd: Herd, i: int, w: int) -> None:
        keep_farthest(self.farthest, herd.from_goal[i, w], i, w)

    @over("targets")
    def weigh_target(self, herd: Herd, gaps: Gaps, i: int, w: int) -> None:
        self.worth[i, w] = 0.0
        if gaps.distance[i, w] < self.reach:
            share = max(herd.from_goal[i, w], 0.0) / self.farthest[w]
            self.worth[i, w] = self.weight * share**self.focus

    @over("targets", "herders")
    def pay(
        self,
        herders: Group,
        targets: Group,
        located: Herd,
        space: Space,
        reward: Row,
        i: int,
        h: int,
        w: int,
    ) -> None:
        offset = between(herders.position[h, w], targets.position[i, w], space)
        distance, inward = norm(offset), dot(offset, located.homeward[i, w])
        pressure = self.worth[i, w] * inward * (1 / max(distance, 1e-300) - 1 / self.reach)
        reward[h, w] += pressure if distance < self.reach else 0.0

    def kernels(self, truth: Measurements, reward: Array, role: str, **more: Any) -> Bound:
        if truth.scenario.lasting:
            raise ConfigError("PressureReward needs a goal to reach; use PushReward")
        located = (truth.routed if self.routed else truth).located
        return super().kernels(truth, reward, role, located=located, **more)
