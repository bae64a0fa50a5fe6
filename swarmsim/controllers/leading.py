"""Leading targets that follow, after Strömbom, Hoitt and Cloud (2026)."""

import math

from swarmsim.config.fields import NonNegative, Positive
from swarmsim.config.units import follows
from swarmsim.controllers.base import Controller
from swarmsim.controllers.heuristic import Heuristic
from swarmsim.engine import ZERO, Space, Stage, between, norm, over, unit
from swarmsim.navigation.routes import Routes, approach_home, approach_to
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Herd, Sight
from swarmsim.sensing.sight import is_seen
from swarmsim.state import State


def nearest_target(
    herders: Group,
    targets: Group,
    herd: Herd,
    sight: Sight | None,
    space: Space,
    far: float,
    h: int,
    w: int,
) -> tuple[int, float]:
    """Of those in sight whose `from_goal` exceeds `far`, with its distance; -1 for none."""
    nearest, least = -1, math.inf
    for i in range(targets.count):
        distance = norm(between(herders.position[h, w], targets.position[i, w], space))
        is_nearer = distance < least and distance <= herders.reach
        if is_nearer and herd.from_goal[i, w] > far and is_seen(sight, h, i, w):
            nearest, least = i, distance
    return nearest, least


class Lead(Heuristic):
    """A herder that has a target close by takes it for a follower, and walks to that one's goal.

    With no follower, it goes at full speed to the nearest target that it sees, or does `otherwise`.

    Args:
        contact: The distance within which a target counts as a follower.
        pace: The herder's speed as it leads, in length per time.
        release: Targets that are within this distance of their goal's edge need no leading.
        otherwise: A controller that steers the herders which have no follower.
    """

    contact: Positive = follows(2, length=1)
    pace: Positive = follows(0.9, length=1, time=-1)
    release: NonNegative = 0
    otherwise: Controller | None = None

    @over("herders")
    def steer(
        self,
        herders: Group,
        targets: Group,
        located: Herd,
        sight: Sight | None,
        routes: Routes,
        space: Space,
        far: float,
        fetches: bool,
        h: int,
        w: int,
    ) -> None:
        herder = herders.position[h, w]
        nearest, least = nearest_target(herders, targets, located, sight, space, far, h, w)
        if least < self.contact:
            herders.control[h, w] = (
                unit(approach_home(routes, herder, nearest, w).toward) * self.pace
            )
        elif fetches and nearest >= 0:
            way = approach_to(routes, herder, targets.position[nearest, w], w)
            herders.control[h, w] = unit(way.toward) * herders.limit[h, w]
        elif fetches:
            herders.control[h, w] = ZERO

    def kernels(
        self, senses: Measurements, role: str = "controller", **more: object
    ) -> list[Stage]:
        first = self.otherwise.stages(senses, f"{role}/otherwise") if self.otherwise else []
        scope = {"far": senses.goal.radius + self.release, "fetches": not self.otherwise}
        return [*first, *super().kernels(senses, role, located=senses.located, **scope, **more)]

    def reset_stages(self, state: State, role: str = "controller") -> list[Stage]:
        first = self.otherwise.reset_stages(state, f"{role}/otherwise") if self.otherwise else []
        return [*first, *super().reset_stages(state, role)]
