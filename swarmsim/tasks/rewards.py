"""Rewards: the task's own, which is scored, and shaping for training."""

from functools import partial
from typing import ClassVar

import numpy as np

from swarmsim.config.component import Component
from swarmsim.config.fields import NonNegative, Positive
from swarmsim.controllers import Lama
from swarmsim.errors import ConfigError
from swarmsim.kernels import scoring
from swarmsim.kernels.compiler import Array
from swarmsim.kernels.schedule import Stage
from swarmsim.senses import Senses, View


class Reward(Component):
    """A reward for each step, from the true state. A subclass defines `compute` in NumPy."""

    is_base = True
    default_type = "ShepherdingReward"
    # Whether each herder has a reward of its own. The team's is then their mean.
    per_herder: ClassVar[bool] = False

    def compute(self, view: View) -> Array:
        """A reward for each world or, if `per_herder`, an array `[world, herder]`."""
        raise NotImplementedError(f"{type(self).__name__} must define compute")

    def stages(self, truth: Senses, reward: Array) -> list[Stage]:
        """Stages that write `reward[herder, world]`, which has one row unless `per_herder`."""
        return [partial(self._write, truth, reward)]

    def begin(self, truth: Senses, worlds: Array) -> None:
        """Episodes start in these worlds, and `truth.measure` has run."""

    def _write(self, truth: Senses, reward: Array) -> None:
        values = np.asarray(self.compute(truth.view()), dtype=float)
        shape = reward.T.shape if self.per_herder else (truth.worlds,)
        if values.shape != shape or not np.isfinite(values).all():
            problem = f"must return finite numbers of shape {shape}, found shape {values.shape}"
            raise ConfigError(f"{type(self).__name__}.compute {problem}")
        reward[:] = values.T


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

    def stages(self, truth: Senses, reward: Array) -> list[Stage]:
        self._excess = truth.state.add("reward/excess")
        weights = self.progress, self.distance, self.approach, self.outside
        measured = truth.captured, truth.excess, truth.mean_gap
        call = scoring.shepherding_reward.bind(*measured, weights, self._excess, reward)
        return [*truth.measure_gaps, call]

    def begin(self, truth: Senses, worlds: Array) -> None:
        self._excess[worlds] = truth.excess[worlds]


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

    per_herder = True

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

    def stages(self, truth: Senses, reward: Array) -> list[Stage]:
        state = truth.state
        self._previous = state.add("reward/radius", truth.target_count)
        self._pusher = state.add("reward/pusher", truth.target_count, dtype=np.int64)
        self._advised = state.add("reward/advised", truth.herder_count, dtype=bool)
        advice = state.add("reward/advice", 2, truth.herder_count)
        teacher, herders = Lama(delta=self.standoff), truth.herder_population
        claimed, claim = truth.claims(1, self.distance_weight)

        measured = truth.radius, truth.captured, truth.owners.index, truth.owners.distance
        shape = self.reach, self.core * truth.goal_radius, self.focus
        weights, memory = (self.progress, self.together), (self._previous, self._pusher)
        controls = herders.agents.u, advice, herders.input_limit()
        rule = claimed, truth.radius, self.imitation_radius * truth.goal_radius, self.imitation
        return [
            *claim,
            scoring.credit_progress.bind(*measured, shape, weights, *memory, reward),
            scoring.imitation_cost.bind(*controls, *rule, self._advised, reward),
            *teacher.drive(truth, claimed, advice),
            # The teacher asks for α times the way to its station.
            scoring.approach_cost.bind(advice, claimed, self.approach / teacher.alpha, reward),
        ]

    def begin(self, truth: Senses, worlds: Array) -> None:
        self._previous[:, worlds] = truth.radius[:, worlds]
        self._pusher[:, worlds], self._advised[:, worlds] = -1, False
