"""Terms of shaping that reward a herder for doing as `lama` would.

A herder's *station* is the point from which `lama` would drive its most urgent target.
"""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from swarmsim.config.fields import NonNegative, Number, Positive
from swarmsim.config.units import follows
from swarmsim.controllers import Lama
from swarmsim.engine import (
    Array,
    Record,
    Row,
    Space,
    Stage,
    Vec,
    Vectors,
    between,
    capped,
    norm,
    over,
    squared,
    zeros,
)
from swarmsim.engine.fields import changed
from swarmsim.navigation.routes import Routes, approach_home
from swarmsim.populations.groups import GoalGroup, Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Claims, Herd
from swarmsim.state.own_kernels import Bound, memory
from swarmsim.tasks.rewards.base import HerderTerm

# A herder that waits at the goal is rewarded as one that is so many standoffs from its station.
_WAITING = 0.6


class Teacher(Record):
    """What `lama` would do now."""

    control: Vectors  # [herder, world]: `alpha` times the displacement to the station
    alpha: float  # its gain, per time
    stages: Sequence[Stage]


# Terms that ask for the same teacher share one, so that it runs once for each step.
_TEACHERS: WeakKeyDictionary[Measurements, dict[tuple[float, ...], dict[str, Any]]] = (
    WeakKeyDictionary()
)


def teacher_scope(
    truth: Measurements, standoff: float, clearance: float, distance_weight: float
) -> dict[str, object]:
    """What kernels may name: the `teacher`, its `claims`, and whether the task is `lasting`."""
    known, key = _TEACHERS.setdefault(truth, {}), (standoff, clearance, distance_weight)
    if key not in known:
        lama, claims = Lama(delta=standoff, clearance=clearance), truth.claims(1, distance_weight)
        control = Vectors(zeros(2, truth.herders.count, truth.worlds))
        herders = changed(truth.herders, control=control)
        stages = lama.kernels(truth, "teacher", herders=herders, claims=claims, braking=None)
        teacher = Teacher(control=control, alpha=lama.alpha, stages=stages)
        known[key] = {"teacher": teacher, "claims": claims, "lasting": truth.scenario.lasting}
    return known[key]


class TaughtTerm(HerderTerm):
    """A term that needs each herder's station.

    Args:
        standoff: The station's distance from the target.
        clearance: The distance that routes keep from the terrain.
        distance_weight: Targets' urgency is as in an `Egocentric` observation with this one.
    """

    is_base = True

    standoff: NonNegative = follows(1.25, length=1)
    clearance: NonNegative = follows(2.5, length=1)
    distance_weight: NonNegative = 0.5

    def kernels(self, truth: Measurements, reward: Array, role: str, **more: object) -> Bound:
        self.fit(truth.scenario.units)
        truth = truth.routed if self.routed else truth
        taught = teacher_scope(truth, self.standoff, self.clearance, self.distance_weight)
        return super().kernels(truth, reward, role, **taught | more)


class ApproachCost(TaughtTerm):
    """Minus the distance to the station, for a herder that has a target.

    Args:
        weight: Per length.
    """

    weight: Number = follows(0.01, length=-1)

    @over("herders")
    def pay(self, teacher: Teacher, claims: Claims, reward: Row, h: int, w: int) -> None:
        if claims.target[h, w] >= 0:
            reward[h, w] -= self.weight * norm(teacher.control[h, w]) / teacher.alpha


class ChaseReward(TaughtTerm):
    """How much nearer to its station a herder has moved, while its target is outside the goal.

    Args:
        weight: Per length.
    """

    weight: Number = follows(0.1, length=-1)

    advice = memory("herders", Vec)
    last_position = memory("herders", Vec)
    had_claim = memory("herders", bool)

    @over("herders", when="before")
    def remember_advice(
        self,
        herders: Group,
        teacher: Teacher,
        claims: Claims,
        herd: Herd,
        goal: GoalGroup,
        lasting: bool,
        h: int,
        w: int,
    ) -> None:
        i = claims.target[h, w]
        self.advice[h, w] = teacher.control[h, w]
        self.last_position[h, w] = herders.position[h, w]
        self.had_claim[h, w] = i >= 0 and (lasting or herd.from_goal[i, w] > goal.radius)

    @over("herders")
    def pay(
        self, herders: Group, teacher: Teacher, space: Space, reward: Row, h: int, w: int
    ) -> None:
        if self.had_claim[h, w]:
            wanted = self.advice[h, w] / teacher.alpha
            moved = between(self.last_position[h, w], herders.position[h, w], space)
            reward[h, w] += self.weight * (norm(wanted) - norm(wanted - moved))


class StationReward(TaughtTerm):
    """A bonus for being at the station.

    A herder with no target gets nearly as much at the goal, times the fraction that is captured.
    Unless waiting pays about as well, herders either shun targets or hoard them.

    Args:
        weight: The bonus at the station itself.
        reach: The bonus falls to nothing at twice this distance from it.
    """

    weight: Number = 0.1
    reach: Positive = follows(2.5, length=1)

    @over("herders")
    def pay(
        self,
        herders: Group,
        targets: Group,
        teacher: Teacher,
        claims: Claims,
        herd: Herd,
        routes: Routes,
        reward: Row,
        h: int,
        w: int,
    ) -> None:
        if claims.target[h, w] >= 0:
            distance = norm(teacher.control[h, w]) / teacher.alpha
            bonus = self.weight
        else:
            i = h * targets.count // herders.count
            beyond = approach_home(routes, herders.position[h, w], i, w).length
            distance = max(beyond, 0.0) + _WAITING * self.standoff
            bonus = self.weight * herd.captured[w]
        reward[h, w] += bonus * max(1 - distance / (2 * self.reach), 0.0)


class ImitationCost(TaughtTerm):
    """Minus the squared difference from `lama`'s control, as a fraction of the herder's limit.

    Args:
        weight: The cost of a difference as large as the limit.
        radius: It counts once the herder's target is within so many goal radii, or if it has none.
    """

    weight: Number = 0.1
    radius: Positive = 1.4

    advice = memory("herders", Vec)
    advised = memory("herders", bool)

    @over("herders", when="before")
    def remember_advice(
        self, teacher: Teacher, claims: Claims, herd: Herd, goal: GoalGroup, h: int, w: int
    ) -> None:
        i = claims.target[h, w]
        self.advice[h, w] = teacher.control[h, w]
        self.advised[h, w] = i < 0 or herd.from_goal[i, w] < self.radius * goal.radius

    @over("herders")
    def pay(self, herders: Group, reward: Row, h: int, w: int) -> None:
        limit = herders.limit[h, w]
        error = capped(herders.control[h, w], limit) - capped(self.advice[h, w], limit)
        if self.advised[h, w] and limit > 0:
            reward[h, w] -= self.weight * squared(error) / limit**2
