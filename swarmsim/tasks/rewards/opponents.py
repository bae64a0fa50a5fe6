"""Rewards for agents that play against the herders. Here they themselves are the `herders`."""

import math

from swarmsim.config.fields import Number
from swarmsim.config.units import follows
from swarmsim.engine import Array, Row, Single, over
from swarmsim.errors import ConfigError
from swarmsim.navigation.routes import Routes, approach_home
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.state.own_kernels import Bound, memory
from swarmsim.tasks.rewards.base import Reward, TeamTerm


class EvasionReward(Reward):
    """For each target that learns: how much farther from its goal it has got, and a bonus outside.

    Args:
        progress: The weight of the change in its distance, per length.
        outside: The bonus for each step that it ends outside the goal.
    """

    per_herder = True

    progress: Number = follows(0.2, length=-1)
    outside: Number = 0.05

    last_distance = memory("herders")

    @over("herders", when="before")
    def remember(self, herders: Group, routes: Routes, h: int, w: int) -> None:
        self.last_distance[h, w] = approach_home(routes, herders.position[h, w], 0, w).length

    @over("herders")
    def pay(self, herders: Group, routes: Routes, reward: Row, h: int, w: int) -> None:
        distance = approach_home(routes, herders.position[h, w], 0, w).length
        gain = distance - self.last_distance[h, w]
        if abs(gain) < math.inf:  # not so of one that was absent for any of the step
            reward[h, w] += self.progress * gain + (self.outside if distance > 0 else 0.0)

    def kernels(self, truth: Measurements, reward: Array, role: str, **more: object) -> Bound:
        return super().kernels(truth, reward, role, routes=truth.measuring, **more)


class ZeroSumReward(TeamTerm):
    """For a population other than the herders: minus the herders' reward.

    Args:
        weight: The factor on that. With −1 it is on the herders' side.
    """

    weight: Number = 1

    @over("worlds")
    def pay(self, theirs: Array, reward: Single, w: int) -> None:
        reward[w] -= self.weight * theirs[0, 0, w]

    def kernels(self, truth: Measurements, reward: Array, role: str, **more: object) -> Bound:
        if (task := getattr(truth.state, "outer", None)) is None:
            raise ConfigError("ZeroSumReward is for one of the `teams`, not for the herders")
        theirs = task.arrays.get("team_reward", task.arrays["rewards"])
        return super().kernels(truth, reward, role, theirs=theirs, **more)
