"""The cage of Van Havermaet et al. (2024), for flocks that never stop."""

import math

from swarmsim.config.fields import NonNegative, Positive
from swarmsim.config.units import follows
from swarmsim.controllers.heuristic import Heuristic
from swarmsim.controllers.leading import nearest_target
from swarmsim.engine import (
    ZERO,
    Space,
    Stage,
    Vec,
    between,
    cross,
    direction,
    dot,
    norm,
    over,
    rotated,
    unit,
)
from swarmsim.errors import ConfigError
from swarmsim.navigation.routes import Routes, approach_home
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Herd, Sight
from swarmsim.state.own_kernels import memory

# A herder steps in if its push has so much in common with the change of heading that is needed.
_HELPFUL = 0.5


def _gaps(herders: Group, outward: Vec, space: Space, h: int, w: int) -> tuple[float, float]:
    """To the nearest fellow anticlockwise round the flock, and clockwise; infinite for none."""
    ahead, behind = math.inf, math.inf
    for other in range(herders.count):
        offset = between(herders.position[h, w], herders.position[other, w], space)
        if other != h and norm(offset) <= herders.reach:
            is_ahead = cross(outward, offset) > 0
            ahead = min(ahead, norm(offset)) if is_ahead else ahead
            behind = behind if is_ahead else min(behind, norm(offset))
    return ahead, behind


class Caging(Heuristic):
    """u = v + c û(φ + s (π/2 + atan(k (d − d*)))): herders ring a flock, and travel with it.

    The nearest target is at the distance d and has the velocity v, and φ is the angle from it to
    the herder. s = ±1 turns to the side whose nearest fellow is farther. When both gaps agree and
    d is just above d*, u = v. With no target in sight, a herder heads for the goal.

    Our additions: v is measured over the last step. To steer, a herder takes `press` for d* when
    its push would turn that target towards its goal, and then goes straight in.

    Args:
        distance: d*, which should lie just beyond the range of the targets' fear.
        press: A distance within that range. At `distance`, the cage only follows the flock.
        circling: The speed c, in length per time.
        sharpness: k, per length.
        tolerance: Gaps agree if they differ by less, and d may be twice so much above d*.
    """

    distance: Positive = follows(2.75, length=1)
    press: Positive = follows(2, length=1)
    circling: Positive = follows(0.5, length=1, time=-1)
    sharpness: Positive = follows(8, length=-1)
    tolerance: NonNegative = follows(0.125, length=1)

    # The target that each herder watched on the last step, counted from 1, and where that was.
    watched, was_at = memory("herders", int), memory("herders", Vec)

    @over("herders")
    def steer(
        self,
        herders: Group,
        targets: Group,
        located: Herd,
        sight: Sight | None,
        routes: Routes,
        space: Space,
        duration: float,
        h: int,
        w: int,
    ) -> None:
        herder, last = herders.position[h, w], self.watched[h, w] - 1
        moved = between(self.was_at[h, w], targets.position[max(last, 0), w], space)
        velocity = moved / duration if last >= 0 and not math.isnan(moved.x) else ZERO
        i, distance = nearest_target(herders, targets, located, sight, space, -math.inf, h, w)
        self.watched[h, w] = i + 1
        if i < 0:
            home = approach_home(routes, herder, 0, w)
            herders.control[h, w] = unit(home.toward) * (herders.limit[h, w] * (home.length > 0))
            return
        self.was_at[h, w] = target = targets.position[i, w]
        outward, excess = unit(between(target, herder, space)), distance - self.distance
        needed = unit(approach_home(routes, target, i, w).toward) - unit(velocity)
        ahead, behind = _gaps(herders, outward, space, h, w)
        is_even = ahead == behind or abs(ahead - behind) < self.tolerance
        if self.press < self.distance and dot(-outward, needed) > _HELPFUL:
            velocity -= outward * ((distance - self.press) / duration)
        elif not (is_even and 0 <= excess < 2 * self.tolerance):
            angle = math.pi / 2 + math.atan(self.sharpness * excess)
            along = direction(angle if ahead >= behind else -angle)
            velocity += rotated(along, outward) * self.circling
        herders.control[h, w] = velocity

    def kernels(
        self, senses: Measurements, role: str = "controller", **more: object
    ) -> list[Stage]:
        self.fit(senses.scenario.units)
        if self.press > self.distance:
            problem = f"must not exceed distance ({self.distance:g}), and is {self.press:g}"
            raise ConfigError(problem, ("press",))
        scope = {"located": senses.located, "duration": senses.scenario.step_duration}
        return super().kernels(senses, role, **scope, **more)
