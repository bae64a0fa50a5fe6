"""Wheeled robots, which can only move along their heading."""

import math

import numpy as np

from swarmsim.engine import (
    ZERO,
    Array,
    Row,
    Stage,
    Vec,
    Vectors,
    bind,
    capped,
    direction,
    dot,
    norm,
    over,
    squared,
    unrotated,
    zeros,
)
from swarmsim.engine.fields import changed
from swarmsim.errors import ConfigError
from swarmsim.populations.base import Population
from swarmsim.populations.drives import Driven, Response, driven, separately
from swarmsim.populations.groups import AgentGroup, Drive, Group
from swarmsim.populations.headed import Headed
from swarmsim.populations.parameters import Parameter, value_range
from swarmsim.populations.stores import PerAgent
from swarmsim.state.own_kernels import has_users_kernels

# A wheel is given this share of its limit at most, so that rounding cannot take it beyond.
_FULL = 1 - 1e-9


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def tracking(wanted: Vec, facing: Vec, dt: float) -> Vec:
    """The speed and turn rate that follow a velocity: its part ahead, and a turn towards it."""
    ahead, aside = unrotated(wanted, facing)
    # The sine of the error never exceeds the error, so a step does not overshoot.
    error = math.copysign(2.0, aside) if ahead < 0 else aside / max(norm(wanted), 1e-300)
    return Vec(ahead, error / dt)


def steering_time_of(period: float, lag: float, delay: float) -> float:
    """The time in which a robot aims to face a wanted velocity, if it steers once in a `period`.

    Any shorter, and the `lag` or the `delay` would make it weave.
    """
    return period + 2 * (lag + delay)


def _commanded(
    agents: AgentGroup,
    wheel_base: PerAgent | None,
    facing: Vec,
    force: Vec,
    direct: bool,
    steering_time: float,
    i: int,
    w: int,
) -> Vec:
    """The (v, ω), within all limits, that the control and a force ask of the drive."""
    control, limit, forced = agents.control[i, w], agents.max_speed[i, w], squared(force) > 0
    # A direct control asks for a velocity along the heading, and for a turn besides.
    wanted = facing * _clip(control.x, 0.0, limit) if direct else capped(control, limit)
    wanted = capped(wanted + force, limit) if forced else wanted
    speed, turn = tracking(wanted, facing, steering_time)
    if direct:
        speed, turn = Vec(speed + min(control.x, 0.0), turn + control.y) if forced else control
    speed = _clip(speed, -agents.max_reverse[i, w], limit)
    turn = _clip(turn, -agents.max_turn_rate[i, w], agents.max_turn_rate[i, w])
    if wheel_base is None:
        return Vec(speed, turn)
    # Both wheels are slowed alike, which keeps the curve of the path.
    faster_wheel, most = abs(speed) + abs(turn) * wheel_base[i, w] / 2, _FULL * limit
    return Vec(speed, turn) * (most / faster_wheel if faster_wheel > most else 1.0)


@over("agents", parallel=True)
def _command(
    agents: AgentGroup,
    wheel_base: PerAgent | None,
    heading: Row,
    first: int,
    direct: Array,
    steering_time: float,
    tick: Array,
    substeps: int,
    out: Vectors,
    i: int,
    w: int,
) -> None:
    """Their `heading` is as sensed, in a team in which they come after the `first` few."""
    if tick[w] % substeps == 0:
        facing = direction(heading[first + i, w])
        command = _commanded(agents, wheel_base, facing, ZERO, direct[0], steering_time, i, w)
        out[i, w] = ZERO if math.isnan(heading[first + i, w]) else command


@over("agents", parallel=True)
def _drive_speed_and_turn(
    agents: AgentGroup, drive: Drive, rate: Group, dt: float, i: int, w: int
) -> None:
    facing = direction(agents.heading[i, w])
    command = Vec(dot(rate.position[i, w], facing), rate.heading[i, w])
    caps = Vec(agents.max_acceleration[i, w], math.inf)
    errors = separately(command - drive.output[i, w], agents.lag[i, w], caps, dt)
    speed, turn = driven(agents, drive, command, errors, i, w)
    rate.position[i, w] = facing * speed
    rate.heading[i, w] = turn


@over("agents", parallel=True)
def _drive_wheels(agents: AgentGroup, drive: Drive, rate: Group, dt: float, i: int, w: int) -> None:
    facing, base = direction(agents.heading[i, w]), agents.wheel_base[i, w]
    speed, spin = dot(rate.position[i, w], facing), rate.heading[i, w] * base / 2
    command, cap = Vec(speed - spin, speed + spin), agents.max_acceleration[i, w]
    errors = separately(command - drive.output[i, w], agents.lag[i, w], Vec(cap, cap), dt)
    left, right = driven(agents, drive, command, errors, i, w)
    rate.position[i, w] = facing * ((left + right) / 2)
    rate.heading[i, w] = (right - left) / base


class Unicycles(Driven, Headed):
    """dx = v (cos θ, sin θ) dt + σ dW, dθ = ω dt. The state is (x, y, θ), θ in radians.

    A control is a velocity, which they turn towards and follow as far as it lies along their
    heading. A force is added to the velocity that they want, so it never moves them sideways.
    Their `lag` and `slip` act on v and ω, and `max_acceleration` on v.

    Args:
        max_speed: The most v forwards, in length per time.
        max_reverse: The most v backwards.
        max_turn_rate: The most |ω|, in radians per time.
        direct: Whether a control is (v, ω) itself.
    """

    limited_by = "max_speed"
    _drive_kernel = staticmethod(_drive_speed_and_turn)

    max_speed: Parameter = 8
    max_reverse: Parameter = 0
    max_turn_rate: Parameter = 6
    direct: bool = False

    @over("agents", parallel=True)
    def roll(
        self,
        agents: AgentGroup,
        rate: Group,
        wheel_base: PerAgent | None,
        direct: Array,
        steering_time: float,
        i: int,
        w: int,
    ) -> None:
        facing, force = direction(agents.heading[i, w]), agents.force[i, w]
        speed, turn = _commanded(agents, wheel_base, facing, force, direct[0], steering_time, i, w)
        rate.position[i, w] = facing * speed
        rate.heading[i, w] = turn

    def _add_parameters(self) -> None:
        super()._add_parameters()
        self.agents.direct[0] = self.direct

    @property
    def response(self) -> Response:
        response = super().response
        return response._replace(swerves=response != Response())

    def _steering(self, period: float) -> dict[str, object]:
        agents = self.agents
        scope = {"agents": agents.fields(), "direct": agents.direct, "wheel_base": None}
        return scope | {
            "steering_time": steering_time_of(period, self.longest_lag, agents.steering_delay)
        }

    def _commanding(
        self, out: Vectors, heading: Row, first: int, period: float, substeps: int
    ) -> Stage:
        scope = self._steering(period) | {"tick": self.agents.state.tick, "substeps": substeps}
        return bind(_command, out=out, heading=heading, first=first, **scope)

    def command_stages(self, out: Vectors, period: float) -> list[Stage]:
        return [self._commanding(out, self.agents.fields().heading, 0, period, 1)]

    def kernels(self, dt: float, **more: object) -> list[Stage]:
        rolling = super().kernels(dt, **self._steering(dt) | more)
        return [*rolling, *self._driving(self._drive_kernel, dt)]


class DifferentialDrive(Unicycles):
    """Unicycles on two wheels, each of which is limited: |v| + ½ b |ω| ≤ `max_speed`.

    A command that asks more of a wheel is scaled down. Each wheel has the `lag`, the `slip` and the
    `max_acceleration`. As herders, they are sent (v, ω) once in a control period, and
    `action_delay` holds that up. It is steered by the heading that they sense.

    Args:
        max_speed: The most speed of a wheel over the ground, in length per time.
        wheel_base: The distance b between the wheels.
        max_reverse: The most v backwards, if that is less than the wheels allow.
        max_turn_rate: The most |ω| in radians per time, likewise.
    """

    _drive_kernel = staticmethod(_drive_wheels)

    wheel_base: Parameter
    max_reverse: Parameter | None = None  # type: ignore[assignment]
    max_turn_rate: Parameter | None = None  # type: ignore[assignment]

    def check(self) -> None:
        super().check()
        if not value_range(self.wheel_base)[0] > 0:
            raise ConfigError("should be greater than 0", ("wheel_base",))

    def _add_parameters(self) -> None:
        super()._add_parameters()
        if self.max_turn_rate is None:  # `SpeedAndTurn` gives shares of it
            spin = 2 * value_range(self.max_speed)[1] / value_range(self.wheel_base)[0]
            self.agents.add_parameter("max_turn_rate", spin)

    @property
    def response(self) -> Response:
        return super().response._replace(swerves=True)  # a delay is enough for that

    def _steering(self, period: float) -> dict[str, object]:
        return super()._steering(period) | {"wheel_base": self.agents.parameters["wheel_base"]}

    def sending_stages(
        self, sensed: Group, first: int, period: float, substeps: int, delay: float
    ) -> list[Stage]:
        if self.overrides(Population.get_drift) or has_users_kernels(self):  # which read `u`
            return []
        agents = self.agents
        agents.sent, agents.steering_delay = zeros(2, *agents.u.shape[1:]), delay
        commanding = self._commanding(Vectors(agents.sent), sensed.heading, first, period, substeps)
        return [*sensed.stages, commanding]

    def kernels(self, dt: float, **more: object) -> list[Stage]:
        agents = self.agents
        if agents.sent is not agents.u:
            commanded = changed(agents.fields(), control=Vectors(agents.sent))
            more = {"agents": commanded, "direct": np.array([True])} | more
        return super().kernels(dt, **more)
