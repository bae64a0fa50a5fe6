"""Rewards: the task's own, which is scored, and shaping for training."""

from dataclasses import dataclass, replace
from typing import ClassVar

from swarmsim.checks import checked_result
from swarmsim.config.component import Component
from swarmsim.config.fields import NonNegative, Positive
from swarmsim.controllers import Lama
from swarmsim.errors import ConfigError
from swarmsim.kernels import scoring
from swarmsim.kernels.compiler import Array, zeros
from swarmsim.kernels.schedule import Stage
from swarmsim.sandbox import sandbox
from swarmsim.senses import Senses
from swarmsim.tasks.success import SuccessRule, TargetsInside
from swarmsim.view import View


@dataclass
class Payer:
    """A reward at work. Progress is measured from the state in which `baseline` last ran."""

    after_step: list[Stage]
    baseline: list[Stage]
    # Whether `after_step` leaves the baseline for the next step, so that only an edit outdates it.
    carries_baseline: bool


class Reward(Component):
    """A reward for each step, from the true state. A subclass defines `compute` in NumPy."""

    is_base = True
    default_type = "ShepherdingReward"
    # Whether each herder has a reward of its own. The team's is then their mean.
    per_herder: ClassVar[bool] = False
    # The same of a built-in's kernels, whatever a subclass makes of them.
    kernels_per_herder: ClassVar[bool] = False

    def compute(self, view: View) -> Array:
        """A reward for each world or, if `per_herder`, an array `[world, herder]`."""

        def bind(truth: Senses) -> tuple[list[Stage], Array]:
            reward = zeros(truth.herder_count if self.kernels_per_herder else 1, truth.worlds)
            return self.kernels(truth, reward), reward

        box = sandbox(self, view, bind)
        box.run(view.previous or view)
        reward = box.run(view)
        return reward.T.copy() if self.kernels_per_herder else reward[0].copy()

    def kernels(self, truth: Senses, reward: Array) -> list[Stage]:
        """A built-in's `compute`, compiled. They pay for the change since they last ran."""
        raise ConfigError(f"{type(self).__name__} must define compute")

    def payer(self, truth: Senses, reward: Array) -> Payer:
        """It writes `reward[herder, world]`, which has one row unless `per_herder`."""
        if self.overrides(Reward.compute) or self.per_herder != self.kernels_per_herder:
            call = _ComputeCall(self, truth, reward)
            return Payer([truth.state.hook("reward", self, call.pay)], [call.remember], False)
        kernels = self.kernels(truth, reward)
        return Payer(kernels, kernels, True)


@dataclass
class _ComputeCall:
    component: Reward
    truth: Senses
    reward: Array
    previous: View | None = None

    def remember(self) -> None:
        self.previous = self.truth.view()

    def pay(self) -> None:
        compute = self.component.compute
        values = compute(replace(self.truth.view(), previous=self.previous))
        shape = self.reward.T.shape if self.component.per_herder else (self.truth.worlds,)
        self.reward[:] = checked_result(compute, values, shape).T


class ShepherdingReward(Reward):
    """The mean, over the targets, of −progress · Δe − distance · e − (outside + approach · g).

    e is a target's distance beyond the goal's edge and g its distance to the nearest herder. The
    bracket counts only while e > 0. Moving a target outward never raises the reward. The first
    term adds up to its most when all are inside and the others are costs, so success always pays.
    """

    progress: NonNegative = 1
    distance: NonNegative = 0.005
    approach: NonNegative = 0.005
    outside: NonNegative = 0.02

    def check(self) -> None:
        if self.approach > self.distance:
            problem = "must not exceed distance, or pushing a target outward could pay"
            raise ConfigError(problem, ("approach",))

    def kernels(self, truth: Senses, reward: Array) -> list[Stage]:
        previous = truth.state.add("reward/excess")
        weights = self.progress, self.distance, self.approach, self.outside
        measured = truth.captured, truth.excess, truth.mean_gap
        call = scoring.shepherding_reward.bind(*measured, weights, previous, reward)
        return [*truth.measure_gaps, call]


class SuccessReward(Reward):
    """−`cost` for each step after which the `rule` is not met."""

    rule: SuccessRule = TargetsInside()
    cost: Positive = 1

    def kernels(self, truth: Senses, reward: Array) -> list[Stage]:
        met = truth.state.add("reward/met", dtype=bool)
        charge = scoring.charge_unless.bind(met, self.cost, reward)
        return [*self.rule.stages(truth, met, "reward/rule"), charge]

    def payer(self, truth: Senses, reward: Array) -> Payer:
        payer = super().payer(truth, reward)
        # It needs no baseline, and a rule with memory must see each step just once.
        return replace(payer, baseline=[]) if payer.carries_baseline else payer


class HerderReward(Reward):
    """Shaping for training, which gives each herder credit for its own work. It adds up:

    - `progress` times the inward movement of the targets that are within `reach` of the herder
      and nearer to no other, down to `core` goal radii. Each counts by its distance from the goal
      over that of the farthest, to the power `focus`.
    - `-approach` times the distance to the point from which `lama` would drive its most urgent
      target, `standoff` away. Urgency is as in an Egocentric observation of this `distance_weight`.
    - `together` while all targets are inside.
    - `-imitation` times the squared difference, as a share of the control limit, from how `lama`
      would drive that target, once it is within `imitation_radius` goal radii.
    """

    per_herder = kernels_per_herder = True

    progress: NonNegative = 1
    reach: Positive = 2.5
    core: NonNegative = 0.4
    focus: NonNegative = 0
    approach: NonNegative = 0.01
    standoff: NonNegative = 1.25
    distance_weight: NonNegative = 0.5
    together: NonNegative = 0.05
    imitation: NonNegative = 0
    imitation_radius: Positive = 1.4

    def kernels(self, truth: Senses, reward: Array) -> list[Stage]:
        state = truth.state
        previous = state.add("reward/radius", truth.target_count)
        pusher = state.add("reward/pusher", truth.target_count, dtype=int)
        advised = state.add("reward/advised", truth.herder_count, dtype=bool)
        advice = state.add("reward/advice", 2, truth.herder_count)
        teacher = Lama(delta=self.standoff)
        claimed, claim = truth.claims(1, self.distance_weight)

        measured = truth.radius, truth.captured, truth.owners.index, truth.owners.distance
        shape = self.reach, self.core * truth.goal_radius, self.focus
        weights, memory = (self.progress, self.together), (previous, pusher)
        controls = truth.controls, advice, truth.control_limit()
        rule = claimed, truth.radius, self.imitation_radius * truth.goal_radius, self.imitation
        return [
            *claim,
            scoring.credit_progress.bind(*measured, shape, weights, *memory, reward),
            scoring.imitation_cost.bind(*controls, *rule, advised, reward),
            *teacher.drive(truth, claimed, advice),
            # The teacher asks for α times the way to its station.
            scoring.approach_cost.bind(advice, claimed, self.approach / teacher.alpha, reward),
        ]
