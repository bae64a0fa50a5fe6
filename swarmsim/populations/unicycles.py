"""Wheeled robots, which can only move along their heading."""

import math
from typing import Any

from swarmsim.engine import (
    Array,
    Fields,
    Stage,
    Vec,
    capped,
    direction,
    norm,
    over,
    unrotated,
)
from swarmsim.populations.headed import Headed
from swarmsim.populations.parameters import Parameter


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def tracking(wanted: Vec, facing: Vec, dt: float) -> Vec:
    """The speed and turn rate that follow a velocity: its part ahead, and a turn towards it."""
    ahead, aside = unrotated(wanted, facing)
    # The sine of the error never exceeds the error, so a step does not overshoot.
    error = math.copysign(2.0, aside) if ahead < 0 else aside / max(norm(wanted), 1e-300)
    return Vec(ahead, error / dt)


class Unicycles(Headed):
    """dx = (v (cos θ, sin θ) + f) dt + σ dW, dθ = ω dt. The state is (x, y, θ), θ in radians.

    The speed v is at most `max_speed` forwards and `max_reverse` backwards, and |ω| at most
    `max_turn_rate` (radians per time). A control is a velocity, which they turn towards and follow
    as far as it lies along their heading; or with `direct` it is (v, ω) itself. They start at the
    `initial_heading` (degrees).
    """

    limited_by = "max_speed"

    max_speed: Parameter = 8
    max_reverse: Parameter = 0
    max_turn_rate: Parameter = 6
    direct: bool = False

    @over("agents", parallel=True)
    def roll(self, agents: Fields, rate: Fields, direct: Array, dt: float, i: int, w: int) -> None:
        facing, control = direction(agents.heading[i, w]), agents.control[i, w]
        speed, turn = (
            control if direct[0] else tracking(capped(control, agents.max_speed[i, w]), facing, dt)
        )
        speed = _clip(speed, -agents.max_reverse[i, w], agents.max_speed[i, w])
        rate.position[i, w] = facing * speed + agents.force[i, w]
        rate.heading[i, w] = _clip(turn, -agents.max_turn_rate[i, w], agents.max_turn_rate[i, w])

    def _add_parameters(self) -> None:
        super()._add_parameters()
        self.agents.direct[0] = self.direct

    def kernels(self, dt: float, **more: Any) -> list[Stage]:
        return super().kernels(dt, direct=self.agents.direct, **more)
