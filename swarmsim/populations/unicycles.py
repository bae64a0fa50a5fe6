"""Wheeled robots, which can only move along their heading."""

import math
from typing import Any

from swarmsim.engine import (
    Array,
    Fields,
    Stage,
    Vec,
    bind,
    capped,
    direction,
    norm,
    over,
    unrotated,
)
from swarmsim.engine.scalars import rint
from swarmsim.populations.base import Population
from swarmsim.populations.parameters import Parameter, SignedParameter, Uniform


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def tracking(wanted: Vec, facing: Vec, dt: float) -> Vec:
    """The speed and turn rate that follow a velocity: its part ahead, and a turn towards it."""
    ahead, aside = unrotated(wanted, facing)
    # The sine of the error never exceeds the error, so a step does not overshoot.
    error = math.copysign(2.0, aside) if ahead < 0 else aside / max(norm(wanted), 1e-300)
    return Vec(ahead, error / dt)


class Unicycles(Population):
    """dx = (v (cos θ, sin θ) + f) dt + σ dW, dθ = ω dt. The state is (x, y, θ), θ in radians.

    The speed v is at most `max_speed` forwards and `max_reverse` backwards, and |ω| at most
    `max_turn_rate` (radians per time). A control is a velocity, which they turn towards and follow
    as far as it lies along their heading; or with `direct` it is (v, ω) itself. They start at the
    `initial_heading` (degrees).
    """

    state_dim = 3
    scalars = ("heading",)
    limited_by = "max_speed"

    max_speed: Parameter = 8
    max_reverse: Parameter = 0
    max_turn_rate: Parameter = 6
    initial_heading: SignedParameter = Uniform(low=-180, high=180)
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

    def placed_stages(self) -> list[Stage]:
        facing = bind(_face, agents=self.agents.fields()).only(self.agents.state.restarting)
        return [facing, *super().placed_stages()]

    def limit_stages(self) -> list[Stage]:
        return [bind(_wrap_heading, agents=self.agents.fields()), *super().limit_stages()]


@over("agents", parallel=True)
def _face(agents: Fields, i: int, w: int) -> None:
    if agents.heading[i, w] == 0:  # unless a user's start has given one
        agents.heading[i, w] = math.radians(agents.initial_heading[i, w])


@over("agents", parallel=True)
def _wrap_heading(agents: Fields, i: int, w: int) -> None:
    agents.heading[i, w] -= 2 * math.pi * rint(agents.heading[i, w] * (0.5 / math.pi))
