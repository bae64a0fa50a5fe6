"""A scripted opponent, which steers targets so that they stay out of their goal."""

import math
from typing import Any

from swarmsim.config.fields import Fraction, Number, Positive
from swarmsim.config.units import follows
from swarmsim.controllers.base import Controller
from swarmsim.engine import ZERO, Noise, Space, Stage, Vec, between, dot, norm, over, uniform, unit
from swarmsim.navigation.routes import Routes, to_centre
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.state.own_kernels import memory
from swarmsim.state.seeds import stream


def toward_nearest(group: Group, point: Vec, reach: float, space: Space, w: int) -> Vec:
    """The direction of the nearest other agent within reach, or zero."""
    nearest, least = ZERO, reach
    for i in range(group.count):
        offset = between(point, group.position[i, w], space)
        is_nearer = (norm(offset) > 0) & (norm(offset) < least)
        nearest, least = offset if is_nearer else nearest, norm(offset) if is_nearer else least
    return unit(nearest)


def _left_of(v: Vec) -> Vec:
    return Vec(-v.y, v.x)


class Evader(Controller):
    """Each agent runs along the weighted sum of some unit vectors.

    It is a policy for the targets, in `teams`. A negative weight reverses its vector.

    Args:
        outward: The weight of the way out from the goal.
        circle: That of the way round the goal. Each agent draws its sense for the episode.
        scatter: That of the way from the nearest of its own kind.
        flee: That of the way from the nearest herder, if one is within the distance `wary`.
        dodge: That of a step aside from the same herder, to the side that leads outward.
        feint: That of a step aside from it, to a side that is drawn anew for each spell.
        wary: How near a herder must be to count.
        spell: The time that each spell lasts.
        pace: The share of its top speed at which it runs.
        laziness: The share of the spells in which it stands still.
    """

    gives_velocities = True

    outward: Number = 1
    circle: Number = 0
    scatter: Number = 0
    flee: Number = 0
    dodge: Number = 0
    feint: Number = 0
    wary: Positive = follows(4, length=1)
    spell: Positive = follows(1, time=1)
    pace: Fraction = 1
    laziness: Fraction = 0

    time = memory("herders")

    # To the targets' side, its own agents are the `herders`, and their pursuers the `targets`.
    @over("herders", parallel=True)
    def steer(
        self,
        herders: Group,
        targets: Group,
        routes: Routes,
        draws: Noise,
        step_duration: float,
        space: Space,
        h: int,
        w: int,
    ) -> None:
        here = herders.position[h, w]
        outward = -unit(to_centre(routes, here, 0, w))
        pursuer = toward_nearest(targets, here, self.wary, space, w)
        aside = _left_of(pursuer)
        draw = 2 * ((1 + int(self.time[h, w] / self.spell)) * herders.count + h)
        course = (
            outward * self.outward
            + _left_of(outward) * (self.circle * math.copysign(1.0, uniform(draws, h, w) - 0.5))
            - toward_nearest(herders, here, math.inf, space, w) * self.scatter
            - pursuer * self.flee
            + aside * (self.dodge * math.copysign(1.0, dot(aside, outward)))
            + aside * (self.feint * math.copysign(1.0, uniform(draws, draw, w) - 0.5))
        )
        rests = uniform(draws, draw + 1, w) < self.laziness
        herders.control[h, w] = ZERO if rests else unit(course) * (self.pace * herders.limit[h, w])
        self.time[h, w] += step_duration

    def kernels(self, senses: Measurements, role: str = "controller", **more: Any) -> list[Stage]:
        more["draws"] = Noise(senses.state.seed, stream("evader"))
        more["step_duration"] = senses.scenario.step_duration
        return super().kernels(senses, role, routes=senses.routes(0), **more)
