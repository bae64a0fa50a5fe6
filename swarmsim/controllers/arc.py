"""The arc of Pierson and Schwager (2018)."""

import math

from swarmsim.config.fields import NonNegative, Positive
from swarmsim.config.units import Quantity, follows
from swarmsim.controllers.heuristic import Heuristic
from swarmsim.controllers.lama import approach
from swarmsim.engine import Array, Space, Stage, Vec, between, direction, over, rotated, unit
from swarmsim.navigation.routes import Routes, route_for, to_centre
from swarmsim.populations.groups import GoalGroup, Group
from swarmsim.populations.presence import place_among
from swarmsim.sensing.herd import centre_of
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Gaps
from swarmsim.state.own_kernels import total

# That of the k/d² which stands in for a fear of another law.
_STRENGTH = Quantity(1, length=3, time=-1)


def speed_of_arc(dogs: int, radius: float, span: float) -> float:
    """That of a sheep at the centre of an arc of evenly spaced dogs, under a force of 1/d²."""
    half_step = span / (2 * dogs - 2)
    return math.sin(dogs * half_step) / (radius**2 * math.sin(half_step))


def span_of_arc(dogs: int, radius: float, speed: float) -> float:
    """By bisection: the speed falls as the arc closes to a circle."""
    low, high = 0.0, 2 * math.pi * (dogs - 1) / dogs
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if speed_of_arc(dogs, radius, middle) > speed else (low, middle)
    return (low + high) / 2


class Arc(Heuristic):
    """m dogs stand on an arc of `radius` r behind the sheep's mean s, and widen it to slow them.

    The speed v = `gain` (|s| − `offset`), clipped to [0, km/r²], gives the arc's span Δ by
    v = k sin(mΔ/(2m − 2)) / (r² sin(Δ/(2m − 2))). Dog j goes to the angle
    Δ (2j − m − 1)/(2m − 2) from straight behind, by u = `alpha` (station − dog). We have put right
    two signs of the paper. It gives no gains, so these are ours. k is the strength of the
    task's InverseSquareRepulsion.

    Args:
        radius: That of the arc.
        offset: The distance from the goal at which the sheep should stop.
        gain: The sheep's wanted speed for each length beyond that, per time.
        alpha: The dogs' gain, per time.
    """

    radius: Positive = follows(1.5, length=1)
    offset: NonNegative = follows(0.25, length=1)
    gain: Positive = follows(1, time=-1)
    alpha: Positive = follows(10, time=-1)

    centre = total("worlds", Vec)
    ahead = total("worlds", Vec)
    span = total("worlds")

    @over("worlds")
    def plan(
        self,
        herders: Group,
        targets: Group,
        gaps: Gaps,
        goal: GoalGroup,
        routes: Routes,
        space: Space,
        strength: float,
        w: int,
    ) -> None:
        offset, _ = centre_of(targets.position, goal.position[w], gaps, herders.reach, space, w)
        self.centre[w] = centre = goal.position[w] + offset
        length, toward = route_for(routes, 0, centre, to_centre(routes, centre, 0, w), w)
        self.ahead[w] = unit(toward) if length > 0 else Vec(1, 0)
        _, dogs = place_among(herders, 0, w)
        if dogs > 1:
            speed = self.gain * (length - self.offset)
            self.span[w] = span_of_arc(dogs, self.radius, speed / strength)

    @over("herders")
    def steer(
        self, herders: Group, routes: Routes, space: Space, braking: Array | None, h: int, w: int
    ) -> None:
        place, dogs = place_among(herders, h, w)
        angle = self.span[w] * (2 * place + 1 - dogs) / max(2 * dogs - 2, 1)
        station = self.centre[w] - rotated(direction(angle), self.ahead[w]) * self.radius
        dog = herders.position[h, w]
        herders.control[h, w] = approach(
            routes, dog, between(dog, station, space), self.alpha, braking, herders.kind[h, w], w
        )

    def kernels(
        self, senses: Measurements, role: str = "controller", **more: object
    ) -> list[Stage]:
        senses.scenario.refuse_own_goals("arc")
        strength = senses.scenario.inverse_square or _STRENGTH.of(senses.scenario.units)
        return super().kernels(senses, role, strength=strength, **more)
