"""A reward for training, which gives each herder credit for its own work."""

import math
from typing import Any

from swarmsim.config.fields import NonNegative, Positive
from swarmsim.controllers import Lama
from swarmsim.engine import Array, Fields, Row, Vec, Vectors, capped, norm, over, squared, zeros
from swarmsim.engine.fields import changed
from swarmsim.sensing.senses import Senses
from swarmsim.state.own_kernels import Bound, memory
from swarmsim.tasks.rewards import Reward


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

    - `-failure` when the episode fails.

    `lama` keeps this `clearance` from obstacles. If `routed`, progress is along the routes even in
    a task that measures straight.
    """

    per_herder = True
    relative = {"reach": 1, "standoff": 0.5, "clearance": 1}  # noqa: RUF012

    progress: NonNegative = 1
    reach: Positive | None = None
    core: NonNegative = 0.4
    focus: NonNegative = 0
    approach: NonNegative = 0.01
    standoff: NonNegative | None = None
    distance_weight: NonNegative = 0.5
    together: NonNegative = 0.05
    imitation: NonNegative = 0
    imitation_radius: Positive = 1.4
    clearance: NonNegative | None = None
    failure: NonNegative = 10
    routed: bool = False

    last_distance = memory("targets")
    farthest = memory()
    # Credit goes by who was in reach before the move, which noise cannot bias; -1 for nobody.
    pusher = memory("targets", int)
    advice = memory("herders", Vec)
    advised = memory("herders", bool)

    @over("targets", when="before")
    def remember_target(self, herd: Fields, owners: Fields, i: int, w: int) -> None:
        self.last_distance[i, w] = distance = herd.from_goal[i, w]
        farthest = self.farthest[w] if i else 1e-300
        self.farthest[w] = distance if distance > farthest else farthest
        self.pusher[i, w] = owners.who[i, w] if owners.distance[i, w] < self.reach else -1

    @over("herders", when="before")
    def remember_advice(
        self, teacher: Fields, claims: Fields, herd: Fields, goal: Fields, h: int, w: int
    ) -> None:
        i = claims.target[h, w]
        self.advised[h, w] = i < 0 or herd.from_goal[i, w] < self.imitation_radius * goal.radius
        self.advice[h, w] = teacher.control[h, w]

    @over("targets")
    def credit_pusher(self, herd: Fields, goal: Fields, reward: Row, i: int, w: int) -> None:
        if self.pusher[i, w] >= 0:
            last, core = self.last_distance[i, w], self.core * goal.radius
            inward = max(last, core) - max(herd.from_goal[i, w], core)
            reward[self.pusher[i, w], w] += (
                self.progress * inward * (last / self.farthest[w]) ** self.focus
            )

    @over("herders")
    def pay(
        self,
        herders: Fields,
        teacher: Fields,
        claims: Fields,
        herd: Fields,
        forfeited: Array,
        reward: Row,
        h: int,
        w: int,
    ) -> None:
        if math.isnan(herders.position[h, w].x):
            return
        limit = herders.limit[h, w]
        reward[h, w] -= self.failure if forfeited[w] else 0.0
        error = capped(herders.control[h, w], limit) - capped(self.advice[h, w], limit)
        if self.advised[h, w] and limit > 0:
            reward[h, w] -= self.imitation * squared(error) / limit**2
        if claims.target[h, w] >= 0:  # the teacher asks for α times the way to its station
            reward[h, w] -= self.approach / teacher.alpha * norm(teacher.control[h, w])
        if herd.captured[w] == 1:
            reward[h, w] += self.together

    def kernels(self, truth: Senses, reward: Array, **more: Any) -> Bound:
        self.fit(truth.site.length)
        truth = truth.routed if self.routed else truth
        lama = Lama(delta=self.standoff, clearance=self.clearance)
        claims = truth.claims(1, self.distance_weight)
        control = Vectors(zeros(2, truth.herders.count, truth.worlds))
        pupils = changed(truth.herders, control=control)
        advising = lama.kernels(truth, "reward/teacher", herders=pupils, claims=claims)
        teacher = Fields(control=control, alpha=lama.alpha, stages=advising)
        return super().kernels(truth, reward, teacher=teacher, claims=claims, **more)
