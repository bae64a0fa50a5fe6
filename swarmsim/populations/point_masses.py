"""First- and second-order agents."""

import math
from functools import cached_property

from swarmsim.errors import ConfigError
from swarmsim.kernels import motion
from swarmsim.kernels.basics import PerAgent
from swarmsim.kernels.compiler import Array
from swarmsim.kernels.schedule import Stage
from swarmsim.populations.base import Population
from swarmsim.populations.parameters import Parameter, SignedParameter


class PointMasses(Population):
    """Agents moved by the sum of their control, the forces on them and a constant `drift`."""

    is_base = True

    drift: tuple[SignedParameter, SignedParameter] = (0, 0)

    def check(self) -> None:
        super().check()
        for component in self.drift:
            self._check_length("drift", component)

    def _sum_pushes(self, max_input: PerAgent, max_sum: PerAgent | None = None) -> Stage:
        agents = self.agents
        drift = tuple(agents.parameter(f"drift/{n}", part) for n, part in enumerate(self.drift))
        arguments = agents.u, agents.f, drift, max_input, max_sum, self.rate
        return motion.first_order_rate.bind(*arguments)


class BrownianMotion(PointMasses):
    """dx = (f + drift) dt + σ dW, with |f + drift| capped at `max_speed`. σ is 1 unless given."""

    default_sigma = 1.0

    max_speed: Parameter | None = None

    @cached_property
    def rate(self) -> Array:
        # Unless something is added to it, the force is the rate, and needs no pass of its own.
        plain = self.drift == (0, 0) and self.max_speed is None
        return self.agents.f if plain else super().rate

    def drift_stages(self, dt: float) -> list[Stage]:
        if self.rate is self.agents.f:
            return []
        return [self._sum_pushes(0.0, self.agents.parameter("max_speed", self.max_speed))]


class SimpleIntegrators(PointMasses):
    """dx = (u + f + drift) dt + σ dW, with the norm of u capped at `max_speed`."""

    max_speed: Parameter | None = None

    def input_limit(self) -> PerAgent:
        return self.agents.parameter("max_speed", self.max_speed)

    def drift_stages(self, dt: float) -> list[Stage]:
        return [self._sum_pushes(self.input_limit())]


class DampedDoubleIntegrators(PointMasses):
    """dx = v dt, dv = (−damping · v + u + f + drift) dt + σ dW.

    The norm of u is capped at `max_acceleration`, and that of v at `max_speed`.
    """

    state_dim = 4
    noisy_row = 2

    damping: Parameter = 1
    max_acceleration: Parameter | None = None
    max_speed: Parameter | None = None

    def input_limit(self) -> PerAgent:
        return self.agents.parameter("max_acceleration", self.max_acceleration)

    def drift_stages(self, dt: float) -> list[Stage]:
        damping = self.agents.parameter("damping", self.damping)
        inertia = motion.add_inertia.bind(self.agents.x, damping, self.rate)
        return [self._sum_pushes(self.input_limit()), inertia]

    def limit_stages(self) -> list[Stage]:
        if self.max_speed is None:
            return super().limit_stages()
        max_speed = self.agents.parameter("max_speed", self.max_speed)
        return [motion.limit_speed.bind(self.agents.x, max_speed), *super().limit_stages()]


class FixedPopulation(Population):
    """Agents that exert forces and never move."""

    def check(self) -> None:
        super().check()
        if self.sigma or self.diffusion:
            raise ConfigError(
                "a FixedPopulation has no noise", ("sigma" if self.sigma else "diffusion",)
            )

    def drift_stages(self, dt: float) -> list[Stage]:
        # Capping the sum at zero clears the forces and leaves no rate.
        arguments = self.agents.u, self.agents.f, (0.0, 0.0), math.inf, 0.0, self.rate
        return [motion.first_order_rate.bind(*arguments)]
