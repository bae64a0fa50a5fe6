"""The team's rewards, by which tasks are scored.

`forfeited` counts the steps that a failure has cut off. The costs charge each of those as if no
target were inside. So does `OutsideCost` a step that ends `beyond_limits`.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from swarmsim.config.component import under
from swarmsim.config.fields import NonNegative, Number, Positive
from swarmsim.config.units import Units, follows
from swarmsim.engine import Array, Record, Single, over
from swarmsim.errors import ConfigError
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations.groups import GoalGroup
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Gaps, Herd, Shares
from swarmsim.state.own_kernels import Bound, memory
from swarmsim.tasks.rewards.base import Reward, TeamTerm
from swarmsim.tasks.rewards.sums import Composite, Weighted, as_terms
from swarmsim.tasks.success import SuccessRule, TargetsInside


class ProgressReward(TeamTerm):
    """How much the targets' mean distance beyond the goal's edge has fallen on this step.

    Args:
        weight: Per length.
    """

    weight: Number = follows(1, length=-1)

    last_excess = memory()

    @over("worlds", when="before")
    def remember(self, herd: Herd, w: int) -> None:
        self.last_excess[w] = herd.excess[w]

    @over("worlds")
    def pay(self, moved: Herd, reward: Single, w: int) -> None:
        reward[w] += self.weight * (self.last_excess[w] - moved.excess[w])


class DistanceCost(TeamTerm):
    """Minus the targets' mean distance beyond the goal's edge.

    Args:
        weight: Per length.
    """

    weight: Number = follows(0.005, length=-1)

    @over("worlds")
    def pay(self, herd: Herd, forfeited: Array, reward: Single, w: int) -> None:
        reward[w] -= self.weight * herd.excess[w] * (1 + forfeited[w])


class OutsideCost(TeamTerm):
    """Minus the fraction of the targets that are outside the goal.

    Args:
        weight: The cost of a step with all of them outside.
    """

    weight: Number = 0.02

    @over("worlds")
    def pay(
        self, herd: Herd, forfeited: Array, beyond_limits: Array, reward: Single, w: int
    ) -> None:
        captured = 0.0 if beyond_limits[w] else herd.captured[w]
        reward[w] -= self.weight * (1 - captured + forfeited[w])


class GapCost(TeamTerm):
    """Minus the targets' mean distance to the nearest herder, which counts as 0 inside the goal.

    Args:
        weight: Per length.
    """

    weight: Number = follows(0.005, length=-1)

    @over("targets")
    def charge_for_gap(
        self,
        goal: GoalGroup,
        herd: Herd,
        gaps: Gaps,
        forfeited: Array,
        reward: Single,
        i: int,
        w: int,
    ) -> None:
        outside = (herd.from_goal[i, w] > goal.radius) | (herd.ahead[i, w] > 0)
        charged = outside & (gaps.distance[i, w] < math.inf)  # not so if no herder is present
        gap = gaps.distance[i, w] * (1 + forfeited[w])
        reward[w] -= self.weight / herd.present[w] * gap if charged else 0.0


class ZoneCost(TeamTerm):
    """For each zone that does not fail, minus its `cost` times the fraction of its agents inside.

    Args:
        weight: A factor on those costs.
    """

    weight: Number = 1

    @over("shares")
    def charge_for_zone(self, shares: Shares, costs: Array, reward: Single, g: int, w: int) -> None:
        reward[w] -= self.weight * costs[g] * shares.inside[g, w]

    def applies_to(self, scenario: Scenario) -> bool:
        return any(goal.cost for goal in scenario.goals)

    def kernels(self, truth: Measurements, reward: Array, role: str, **more: object) -> Bound:
        if not self.applies_to(truth.scenario):
            raise ConfigError("ZoneCost needs an Avoid goal with a `cost`", ("reward",))
        costs = np.array([goal.cost or 0.0 for goal in truth.scenario.goals])
        return super().kernels(truth, reward, role, shares=truth.shares, costs=costs, **more)


class ShepherdingReward(Composite):
    """The mean, over the targets, of −progress · Δe − distance · e − (outside + approach · g).

    e is a target's distance beyond the goal's edge and g its distance to the nearest herder. The
    bracket counts only while e > 0. Moving a target outward never raises the reward. The first
    term adds up to its most when all are inside and the others are costs, so success always pays.
    A failure is charged the costs of all the steps that were left, as if no target were inside.
    Zones that have a `cost` add their `ZoneCost`.

    Args:
        progress: The weight of `ProgressReward`, per length.
        distance: That of `DistanceCost`, per length.
        approach: That of `GapCost`, per length. It must not exceed `distance`.
        outside: That of `OutsideCost`.
    """

    progress: NonNegative = follows(1, length=-1)
    distance: NonNegative = follows(0.005, length=-1)
    approach: NonNegative = follows(0.005, length=-1)
    outside: NonNegative = 0.02

    def named_terms(self) -> Mapping[str, Weighted]:
        return as_terms(
            progress=ProgressReward(weight=self.progress),
            distance=DistanceCost(weight=self.distance),
            approach=GapCost(weight=self.approach),
            outside=OutsideCost(weight=self.outside),
            zones=ZoneCost(),
        )

    def check(self) -> None:
        if None not in (self.approach, self.distance) and self.approach > self.distance:
            problem = "must not exceed distance, or pushing a target outward could pay"
            raise ConfigError(problem, ("approach",))

    def fit(self, units: Units) -> None:
        super().fit(units)
        with under("reward"):
            ShepherdingReward.check(self)


class Verdict(Record):
    """What a success rule has found."""

    met: Array  # [world]


class SuccessReward(Reward):
    """A cost for each step after which a rule or a limit is not met, or that a failure cuts off.

    Args:
        rule: The success rule.
        cost: For each such step.
    """

    rule: SuccessRule = TargetsInside()
    cost: Positive = 1

    @over("worlds")
    def pay(
        self, verdict: Verdict, forfeited: Array, beyond_limits: Array, reward: Single, w: int
    ) -> None:
        is_met = verdict.met[w] & (not beyond_limits[w])
        reward[w] -= self.cost * (forfeited[w] + (0.0 if is_met else 1.0))

    def kernels(self, truth: Measurements, reward: Array, role: str, **more: object) -> Bound:
        met = truth.state.add(f"{role}/met", dtype=bool)
        bound = super().kernels(truth, reward, role, verdict=Verdict(met=met), **more)
        # The rule is no measurement, since one with memory must see each step just once.
        return replace(bound, step=[*self.rule.stages(truth, met, f"{role}/rule"), *bound.step])
