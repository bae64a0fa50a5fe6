"""First- and second-order agents."""

from typing import Any

from swarmsim.errors import ConfigError
from swarmsim.kernels import motion
from swarmsim.kernels.basics import PerAgent, Period, copy
from swarmsim.kernels.compiler import zeros
from swarmsim.kernels.schedule import Stage
from swarmsim.populations.base import Population
from swarmsim.populations.parameters import Parameter, SignedParameter
from swarmsim.state import State


class PointMasses(Population):
    """Agents moved by the sum of their control, the forces on them and a constant `drift`."""

    is_base = True

    drift: tuple[SignedParameter, SignedParameter] = (0, 0)

    def check(self) -> None:
        super().check()
        for component in self.drift:
            self._check_length("drift", component)

    def _add_parameters(self) -> None:
        super()._add_parameters()
        for axis, part in enumerate(self.drift):
            self.agents.add_parameter(f"drift/{axis}", part, signed=True)

    def _sum_pushes(self, max_input: PerAgent, max_sum: PerAgent | None = None) -> Stage:
        agents = self.agents
        drift = agents.parameters["drift/0"], agents.parameters["drift/1"]
        arguments = _planar_controls(self), agents.f, drift, max_input, max_sum, agents.rate
        return motion.first_order_rate.bind(*arguments)


def _planar_controls(population: Population) -> Any:
    if population.input_dim < 2:
        raise ConfigError(f"the built-in dynamics of {type(population).__name__} need two inputs")
    return population.agents.u


class BrownianMotion(PointMasses):
    """dx = (f + drift) dt + σ dW, with |f + drift| capped at `max_speed`. σ is 1 unless given."""

    default_sigma = 1.0

    max_speed: Parameter | None = None

    def attach(self, state: State, name: str, period: Period = None) -> None:
        super().attach(state, name, period)
        # Unless something is added to it, the force is the rate, and needs no pass of its own.
        plain = self.drift == (0, 0) and self.max_speed is None and self.state_dim == 2
        if plain and not self.overrides(Population.get_drift):
            self.agents.rate = self.agents.f

    def kernels(self, dt: float) -> list[Stage]:
        if self.agents.rate is self.agents.f:
            return []
        return [self._sum_pushes(0.0, self.agents.parameters["max_speed"])]


class SimpleIntegrators(PointMasses):
    """dx = (u + f + drift) dt + σ dW, with the norm of u capped at `max_speed`."""

    limited_by = "max_speed"

    max_speed: Parameter | None = None

    def kernels(self, dt: float) -> list[Stage]:
        return [self._sum_pushes(self.agents.limit)]


class DampedDoubleIntegrators(PointMasses):
    """dx = v dt, dv = (−damping · v + u + f + drift) dt + σ dW.

    The norm of u is capped at `max_acceleration`, and that of v at `max_speed`.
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

    def kernels(self, dt: float) -> list[Stage]:
        agents = self.agents
        inertia = motion.add_inertia.bind(agents.x, agents.parameters["damping"], agents.rate)
        return [self._sum_pushes(agents.limit), inertia]

    def limit_stages(self) -> list[Stage]:
        if self.max_speed is None:
            return super().limit_stages()
        cap = motion.limit_norm.bind(self.agents.x, 2, self.agents.parameters["max_speed"])
        return [cap, *super().limit_stages()]


class FixedPopulation(Population):
    """Agents that exert forces and never move."""

    def check(self) -> None:
        super().check()
        if self.sigma or self.diffusion:
            raise ConfigError(
                "a FixedPopulation has no noise", ("sigma" if self.sigma else "diffusion",)
            )

    def kernels(self, dt: float) -> list[Stage]:
        return [copy.bind(zeros(*self.agents.f.shape), self.agents.f)]
