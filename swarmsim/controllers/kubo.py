"""The dogs of Kubo et al. (2022)."""

import math

from swarmsim.config.fields import NonNegative, Positive
from swarmsim.config.units import follows
from swarmsim.controllers.heuristic import Heuristic
from swarmsim.engine import ZERO, Space, Stage, Vec, between, norm, over, unit
from swarmsim.navigation.routes import Routes, route_by, to_centre
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Herd, Sight
from swarmsim.sensing.sight import is_seen


def _inverse_square(v: Vec) -> Vec:
    return v / norm(v) ** 3 if norm(v) > 0 else ZERO


class Kubo(Heuristic):
    """u = −chase û(e) + caution e/|e|³ + outflank û(X − G) + mutual ⟨r/|r|³⟩.

    X is the dog, G the goal, e is from the sheep farthest from G to the dog, and r from another
    dog. The gains are the paper's. With no sheep in sight a dog stands. û(X − G) is against the
    route.

    Args:
        chase: The speed towards that sheep.
        caution: The repulsion from it, in length³ per time.
        outflank: The speed away from the goal.
        mutual: The repulsion from other dogs, in length³ per time.
        sight: How far a dog sees. The paper gives none, so by default there is no limit of its own.
        summed: Sum over the other dogs in sight, rather than take their mean.
    """

    anonymous = True

    chase: NonNegative = follows(10, length=1, time=-1)
    caution: NonNegative = follows(200, length=3, time=-1)
    outflank: NonNegative = follows(8, length=1, time=-1)
    mutual: NonNegative = follows(1000, length=3, time=-1)
    sight: Positive | None = None
    summed: bool = False

    @over("herders")
    def steer(
        self,
        herders: Group,
        targets: Group,
        herd: Herd,
        sight: Sight | None,
        routes: Routes,
        space: Space,
        reach: float,
        h: int,
        w: int,
    ) -> None:
        dog = herders.position[h, w]
        last, farthest = -1, -math.inf
        for i in range(targets.count):
            near = norm(between(dog, targets.position[i, w], space)) <= reach
            if near and herd.from_goal[i, w] > farthest and is_seen(sight, h, i, w):
                last, farthest = i, herd.from_goal[i, w]
        apart, others = ZERO, 0
        for other in range(herders.count):
            away = between(herders.position[other, w], dog, space)
            if other != h and norm(away) <= reach:
                apart += _inverse_square(away)
                others += 1
        control = ZERO
        if last >= 0:
            to_sheep = between(dog, targets.position[last, w], space)
            to_goal = route_by(routes, dog, to_centre(routes, dog, last, w), w).toward
            control = (
                unit(route_by(routes, dog, to_sheep, w).toward) * self.chase
                - _inverse_square(to_sheep) * self.caution
                - unit(to_goal) * self.outflank
                + apart * (self.mutual / (1 if self.summed else max(others, 1)))
            )
        herders.control[h, w] = control

    def kernels(
        self, senses: Measurements, role: str = "controller", **more: object
    ) -> list[Stage]:
        reach = min(self.sight or math.inf, senses.reach)
        return super().kernels(senses, role, reach=reach, **more)
