"""First- and second-order agents."""

import math
from collections.abc import Callable

from swarmsim.engine import Stage, Vec, Vectors, capped, over, unit
from swarmsim.errors import ConfigError
from swarmsim.populations.base import Population
from swarmsim.populations.drives import Driven, Response, driven, together
from swarmsim.populations.groups import AgentGroup, Drive, Group
from swarmsim.populations.limits import capping
from swarmsim.populations.parameters import Parameter, SignedParameter, value_range
from swarmsim.state import State
from swarmsim.state.own_kernels import has_users_kernels


def _pushed(agents: AgentGroup, i: int, w: int) -> Vec:
    return agents.force[i, w] + Vec(agents.drift_x[i, w], agents.drift_y[i, w])


def _pushed_within_limit(agents: AgentGroup, i: int, w: int) -> Vec:
    return capped(_pushed(agents, i, w), agents.max_speed[i, w])


def _steered(agents: AgentGroup, i: int, w: int) -> Vec:
    return capped(agents.control[i, w], agents.limit[i, w]) + _pushed(agents, i, w)


@over("agents", parallel=True)
def _drive_velocity(
    agents: AgentGroup, drive: Drive, rate: Group, dt: float, i: int, w: int
) -> None:
    command = rate.position[i, w]
    error = command - drive.output[i, w]
    errors = together(error, agents.lag[i, w], agents.max_acceleration[i, w], dt)
    rate.position[i, w] = driven(agents, drive, command, errors, i, w)


@over("agents", parallel=True)
def _drive_thrust(agents: AgentGroup, drive: Drive, rate: Group, dt: float, i: int, w: int) -> None:
    command = _steered(agents, i, w)
    errors = together(command - drive.output[i, w], agents.lag[i, w], math.inf, dt)
    rate.velocity[i, w] += driven(agents, drive, command, errors, i, w) - command


class PointMasses(Population):
    """Agents moved by the sum of their control, the forces on them and a constant `drift`.

    Args:
        drift: Along x and y, in the units of a force.
    """

    is_base = True

    drift: tuple[SignedParameter, SignedParameter] = (0, 0)

    def check(self) -> None:
        super().check()
        for component in self.drift:
            self._check_length("drift", component)

    def _add_parameters(self) -> None:
        if self.input_dim < 2 and not self.overrides(Population.get_drift):
            raise ConfigError(f"the built-in dynamics of {type(self).__name__} need two inputs")
        super()._add_parameters()
        for axis, part in enumerate(self.drift):
            self.agents.add_parameter(
                f"drift_{'xy'[axis]}", part, signed=True, stream=f"drift/{axis}"
            )


class _FirstOrder(Driven, PointMasses):
    is_base = True

    def _law(self) -> Callable[[AgentGroup, int, int], Vec]:
        return _steered

    @over("agents", parallel=True)
    def move(
        self, agents: AgentGroup, rate: Group, law: Callable[..., Vec], i: int, w: int
    ) -> None:
        rate.position[i, w] = law(agents, i, w)

    def kernels(self, dt: float, **more: object) -> list[Stage]:
        return [*super().kernels(dt, law=self._law(), **more), *self._driving(_drive_velocity, dt)]

    def velocity_law(self) -> Callable[[AgentGroup, int, int], Vec] | None:
        changed = self.overrides(Population.get_drift) or has_users_kernels(self)
        return None if changed or self.state_dim > 2 or not self._is_ideal else self._law()


class BrownianMotion(_FirstOrder):
    """dx = (f + drift) dt + σ dW, where σ is 1 unless given.

    Args:
        max_speed: The cap on |f + drift|, in length per time.
    """

    default_sigma = 1.0

    max_speed: Parameter | None = None

    def _law(self) -> Callable[[AgentGroup, int, int], Vec]:
        return _pushed if self.max_speed is None else _pushed_within_limit


class SimpleIntegrators(_FirstOrder):
    """dx = (u + f + drift) dt + σ dW.

    Args:
        max_speed: The cap on |u|, in length per time.
    """

    limited_by = "max_speed"

    max_speed: Parameter | None = None

    def attach(self, state: State, name: str) -> None:
        super().attach(state, name)
        self.agents.coming_velocity = self.velocity_law()


class DampedDoubleIntegrators(Driven, PointMasses):
    """dx = v dt, dv = (−damping · v + u + f + drift) dt + σ dW.

    Their `lag` and `slip` act on the thrust u + f + drift.

    Args:
        damping: The rate at which the velocity decays, per time.
        max_acceleration: The cap on |u|, in length per time².
        max_speed: The cap on |v|, in length per time.
    """

    state_dim = 4
    noisy_row = 2
    limited_by = "max_acceleration"

    damping: Parameter = 1
    max_acceleration: Parameter | None = None
    max_speed: Parameter | None = None

    def check(self) -> None:
        super().check()
        self._require_velocity()

    @over("agents", parallel=True)
    def accelerate(self, agents: AgentGroup, rate: Group, i: int, w: int) -> None:
        velocity = agents.velocity[i, w]
        rate.position[i, w] = velocity
        rate.velocity[i, w] = _steered(agents, i, w) - velocity * agents.damping[i, w]

    @property
    def response(self) -> Response:
        grip = max(1 - value_range(self.slip)[1], 1e-12)
        least, most = value_range(self.max_acceleration)
        braking = max(grip * (least if least > 0 else most / 2), 1e-12)
        return Response(self.longest_lag, braking=braking, grip=grip, momentum=True)

    @property
    def _is_ideal(self) -> bool:
        return not (self.lag or self.slip)

    def kernels(self, dt: float, **more: object) -> list[Stage]:
        return [*super().kernels(dt, **more), *self._driving(_drive_thrust, dt)]

    def limit_stages(self) -> list[Stage]:
        if self.max_speed is None:
            return super().limit_stages()
        cap = capping(Vectors(self.agents.x, 2), self.agents.parameters["max_speed"])
        return [cap, *super().limit_stages()]


class ActiveParticles(DampedDoubleIntegrators):
    """dx = v dt, dv = (−damping · (v − s v/|v|) + u + f + drift) dt + σ dW.

    Args:
        cruise_speed: The speed s to which they relax, in length per time.
    """

    cruise_speed: Parameter = 1

    @over("agents", parallel=True)
    def propel(self, agents: AgentGroup, rate: Group, i: int, w: int) -> None:
        thrust = agents.damping[i, w] * agents.cruise_speed[i, w]
        rate.velocity[i, w] += unit(agents.velocity[i, w]) * thrust


class FixedPopulation(Population):
    """Agents that exert forces and never move."""

    def check(self) -> None:
        super().check()
        if self.sigma or self.diffusion:
            raise ConfigError(
                "a FixedPopulation has no noise", ("sigma" if self.sigma else "diffusion",)
            )

    def kernels(self, dt: float, **more: object) -> list[Stage]:
        return super().kernels(dt, **more) if has_users_kernels(self) else []
