"""A reward for training, which gives each herder credit for its own work."""

import math
from collections.abc import Mapping
from typing import Any

from swarmsim.config.fields import Fraction, NonNegative, Number, Positive
from swarmsim.config.units import follows
from swarmsim.engine import Array, Row, Single, Space, between, norm, over, squared
from swarmsim.navigation.routes import Routes, approach_home
from swarmsim.populations.groups import GoalGroup, Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Gaps, Herd
from swarmsim.state.own_kernels import Bound, memory
from swarmsim.tasks.rewards.base import HerderTerm
from swarmsim.tasks.rewards.hazards import BrinkCost, NearMissCost
from swarmsim.tasks.rewards.scoring import ZoneCost
from swarmsim.tasks.rewards.sums import Composite, Weighted, as_terms, without_kernels
from swarmsim.tasks.rewards.teacher import (
    ApproachCost,
    ChaseReward,
    ImitationCost,
    StationReward,
    teacher_scope,
)

# Until this fraction is captured, herders must be free to cross the crowd.
_NEARLY_ALL = 0.9


def keep_farthest(farthest: Single, distance: float, i: int, w: int) -> None:
    """A running maximum over the targets. It stays above 0, since it is divided by."""
    so_far = farthest[w] if i else 1e-300
    farthest[w] = distance if distance > so_far else so_far


class PushReward(HerderTerm):
    """The inward movement of the targets near a herder that are nearer to no other.

    Where the goals are all `Avoid`, outward movement counts, and e times less for each `reach`
    from the zone.

    Args:
        weight: Per length.
        reach: The distance within which a target counts as pushed.
        core: Movement within so many goal radii of the centre does not count.
        focus: A target counts by its distance from the goal over the farthest's, to this power.
        shared: The fraction of the credit that is split evenly over the team.
    """

    weight: Number = follows(1, length=-1)
    reach: Positive = follows(2.5, length=1)
    core: NonNegative = 0.4
    focus: NonNegative = 0
    shared: Fraction = 0

    last_distance = memory("targets")
    farthest = memory()
    # Credit goes by who was in reach before the move, which noise cannot bias; -1 for nobody.
    pusher = memory("targets", int)

    @over("targets", when="before")
    def remember_target(self, herd: Herd, owners: Gaps, i: int, w: int) -> None:
        self.last_distance[i, w] = herd.from_goal[i, w]
        self.pusher[i, w] = owners.who[i, w] if owners.distance[i, w] < self.reach else -1
        keep_farthest(self.farthest, herd.from_goal[i, w], i, w)

    @over("targets", by_world=True)
    def credit_pusher(
        self, moved: Herd, goal: GoalGroup, lasting: bool, reward: Row, i: int, w: int
    ) -> None:
        last, now = self.last_distance[i, w], moved.from_goal[i, w]
        if self.pusher[i, w] >= 0 and not math.isnan(now):
            if lasting:  # distances are negative, and fall as a target is driven from its zone
                inward = self.reach * (
                    math.exp((last - goal.radius) / self.reach)
                    - math.exp((now - goal.radius) / self.reach)
                )
            else:
                core = self.core * goal.radius
                inward = max(last, core) - max(now, core)
                inward *= (max(last, 0.0) / self.farthest[w]) ** self.focus
            reward[self.pusher[i, w], w] += self.weight * inward

    @over("worlds")
    def share_credit(self, herders: Group, reward: Row, w: int) -> None:
        present, total = 0, 0.0
        for h in range(herders.count):
            present += int(not math.isnan(herders.position[h, w].x))
            total += reward[h, w]
        for h in range(herders.count):
            reward[h, w] += self.shared * (total / max(present, 1) - reward[h, w])

    def kernels(self, truth: Measurements, reward: Array, role: str, **more: Any) -> Bound:
        bound = super().kernels(truth, reward, role, lasting=truth.scenario.lasting, **more)
        return bound if self.shared else without_kernels(bound, ["share_credit"])


class HarmCost(HerderTerm):
    """A cost for each target that a herder pushes outward, once nine in ten are inside.

    A ring of herders then opens to let stragglers in.

    Args:
        weight: The cost of pushing the farthest target straight outward, from no distance.
        reach: The distance at which the cost has fallen to nothing.
        focus: As for `PushReward`.
        clearance: The distance that routes keep from the terrain.
    """

    weight: Number = 1
    reach: Positive = follows(2.5, length=1)
    focus: NonNegative = 0
    clearance: NonNegative = follows(2.5, length=1)

    farthest = memory()

    @over("targets", when="before")
    def remember_target(self, herd: Herd, i: int, w: int) -> None:
        keep_farthest(self.farthest, herd.from_goal[i, w], i, w)

    @over("herders", by_world=True)
    def charge_for_harm(
        self,
        herders: Group,
        targets: Group,
        herd: Herd,
        goal: GoalGroup,
        routes: Routes,
        space: Space,
        reward: Row,
        h: int,
        w: int,
    ) -> None:
        here = herders.position[h, w]
        for i in range(targets.count if herd.captured[w] > _NEARLY_ALL else 0):
            offset = between(here, targets.position[i, w], space)
            if 0 < squared(offset) < self.reach * self.reach:
                own = goal.radius + approach_home(routes, here, i, w).length
                outward = min(max((herd.from_goal[i, w] - own) / norm(offset), 0.0), 1.0)
                urgency = (max(herd.from_goal[i, w], 0.0) / self.farthest[w]) ** self.focus
                reward[h, w] -= self.weight * urgency * outward * (1 - norm(offset) / self.reach)


class TogetherReward(HerderTerm):
    """A bonus for each herder while all the targets are inside, and the task's limits are kept.

    Args:
        weight: The bonus on each step.
    """

    weight: Number = 0.05

    @over("herders")
    def pay(self, herd: Herd, beyond_limits: Array, reward: Row, h: int, w: int) -> None:
        reward[h, w] += self.weight if (herd.captured[w] == 1) & (not beyond_limits[w]) else 0.0


class FailureCost(HerderTerm):
    """A cost for each herder when the episode fails.

    Args:
        weight: The cost.
    """

    weight: Number = 10

    @over("herders")
    def pay(self, forfeited: Array, reward: Row, h: int, w: int) -> None:
        reward[h, w] -= self.weight if forfeited[w] else 0.0


class HerderReward(Composite):
    """Shaping for training, which gives each herder credit for its own work.

    Args:
        progress: The weight of `PushReward`, per length.
        reach: How near a herder pushes a target, and the scale of the bonus for its station.
        core: Progress within so many goal radii of the centre does not count.
        focus: A target counts by its distance from the goal over the farthest's, to this power.
        shared: The fraction of the progress that is split evenly over the team.
        approach: The weight of `ApproachCost`, per length.
        harm: That of `HarmCost`.
        chase: That of `ChaseReward`, per length.
        station: That of `StationReward`.
        standoff: The distance from its target at which `lama` would station a herder.
        distance_weight: Targets' urgency is as in an `Egocentric` observation with this one.
        together: The weight of `TogetherReward`.
        imitation: That of `ImitationCost`.
        imitation_radius: Imitation counts once the target is within so many goal radii.
        clearance: The distance that routes keep from the terrain.
        failure: The weight of `FailureCost`.
        brink: That of `BrinkCost`, whose margin is twice the `standoff`.
        near_miss: That of `NearMissCost`.
        routed: Measure distances along the routes, even in a task that measures straight.
    """

    per_herder = True

    progress: NonNegative = follows(1, length=-1)
    reach: Positive = follows(2.5, length=1)
    core: NonNegative = 0.4
    focus: NonNegative = 0
    shared: Fraction = 0
    approach: NonNegative = follows(0.01, length=-1)
    harm: NonNegative = 0
    chase: NonNegative = 0
    station: NonNegative = 0
    standoff: NonNegative = follows(1.25, length=1)
    distance_weight: NonNegative = 0.5
    together: NonNegative = 0.05
    imitation: NonNegative = 0
    imitation_radius: Positive = 1.4
    clearance: NonNegative = follows(2.5, length=1)
    failure: NonNegative = 10
    brink: NonNegative = 0
    near_miss: NonNegative = 0
    routed: bool = False

    @property
    def _teacher(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("standoff", "clearance", "distance_weight")}

    def named_terms(self) -> Mapping[str, Weighted]:
        near: dict[str, Any] = {"reach": self.reach, "focus": self.focus}
        return as_terms(
            progress=PushReward(weight=self.progress, core=self.core, shared=self.shared, **near),
            harm=HarmCost(weight=self.harm, clearance=self.clearance, **near),
            approach=ApproachCost(weight=self.approach, **self._teacher),
            chase=ChaseReward(weight=self.chase, **self._teacher),
            station=StationReward(weight=self.station, reach=self.reach, **self._teacher),
            imitation=ImitationCost(
                weight=self.imitation, radius=self.imitation_radius, **self._teacher
            ),
            together=TogetherReward(weight=self.together),
            failure=FailureCost(weight=self.failure),
            brink=BrinkCost(weight=self.brink, margin=2 * self.standoff or self.reach),
            near_miss=NearMissCost(weight=self.near_miss),
            zones=ZoneCost(),
        )

    def kernels(
        self,
        truth: Measurements,
        reward: Array,
        role: str,
        log_weight: float | None = None,
        **more: Any,
    ) -> Bound:
        self.fit(truth.scenario.units)
        truth = truth.routed if self.routed else truth
        more |= teacher_scope(truth, **self._teacher)  # for a subclass's kernels
        return super().kernels(truth, reward, role, log_weight, **more)
