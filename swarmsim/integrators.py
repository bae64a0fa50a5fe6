"""Schemes that advance populations by one time step."""

import math
from collections.abc import Sequence

from swarmsim.config.component import Component
from swarmsim.config.fields import Positive
from swarmsim.errors import ConfigError
from swarmsim.kernels import motion
from swarmsim.kernels.basics import copy
from swarmsim.kernels.compiler import zeros
from swarmsim.kernels.schedule import Schedule, Stage
from swarmsim.populations.base import Population
from swarmsim.seeds import stream

__all__ = ["EulerMaruyamaIntegrator", "HeunIntegrator", "Integrator"]

MAX_SUBSTEPS = 10_000


class Integrator(Component):
    """Steps of `dt`. An action is held for `control_period`, a whole multiple of it."""

    is_base = True
    default_type = "EulerMaruyamaIntegrator"

    dt: Positive = 0.05
    control_period: Positive | None = None

    def check(self) -> None:
        ratio = self.period / self.dt
        if not (ratio <= MAX_SUBSTEPS and math.isclose(ratio, round(ratio))):
            problem = f"must be dt ({self.dt:g}) times a whole number up to {MAX_SUBSTEPS:,}"
            raise ConfigError(problem, ("control_period",))

    @property
    def period(self) -> float:
        """The time that one step of a simulator takes."""
        return self.control_period or self.dt

    @property
    def substeps(self) -> int:
        return round(self.period / self.dt)

    def stages(self, populations: Sequence[Population], forces: list[Stage]) -> list[Stage]:
        """One step of dt. Running `forces` adds up the forces in the current state."""
        raise ConfigError(f"{type(self).__name__} must define stages")

    def step(self, populations: Sequence[Population]) -> None:
        """Advance by dt under the forces already in each `f`, and clear them."""
        for state in {population.agents.state: None for population in populations}:
            living = [population for population in populations if population.agents.state is state]
            limits = [stage for population in living for stage in population.limit_stages()]
            Schedule([state.clock(), *self.stages(living, []), *limits], state.worlds).run()

    def _drifts(self, populations: Sequence[Population]) -> list[Stage]:
        return [stage for population in populations for stage in population.drift_stages(self.dt)]

    def _euler(self, population: Population) -> list[Stage]:
        agents, rate, sigma = population.agents, population.agents.rate, population.agents.sigma
        rows = list(range(population.state_dim))
        stages: list[Stage] = []
        if sigma is not None:
            row = population.noisy_row
            del rows[row : row + 2]
            scales = tuple(axis * math.sqrt(self.dt) for axis in population.noise_axes)
            noise = row, sigma, scales, agents.state.key, stream(f"{agents.name}/noise")
            arguments = agents.x, rate, self.dt, noise
            if agents.state.worlds == 1:
                stages.append(motion.diffuse_lone_world.bind(*arguments, grain=population.count))
            else:
                stages.append(motion.diffuse_rows.bind(*arguments))
        if rows:
            stages.append(motion.drift_rows.bind(agents.x, rate, tuple(rows), self.dt))
        return stages


class EulerMaruyamaIntegrator(Integrator):
    """x ← x + a(x) dt + σ ΔW, which is of first order."""

    def stages(self, populations: Sequence[Population], forces: list[Stage]) -> list[Stage]:
        moves = [stage for population in populations for stage in self._euler(population)]
        return [*forces, *self._drifts(populations), *moves]


class HeunIntegrator(Integrator):
    """x ← x + ½ (a(x) + a(x̃)) dt + σ ΔW, where x̃ is Euler's result; of second weak order."""

    def stages(self, populations: Sequence[Population], forces: list[Stage]) -> list[Stage]:
        keep_forces, predict, restore_forces, correct = [], [], [], []
        for population in populations:
            if population.discrete:
                name = type(population).__name__
                raise ConfigError(f"{name} moves in whole steps: use EulerMaruyamaIntegrator")
            agents, rate = population.agents, population.agents.rate
            # A force that the user wrote into `f` holds for the whole step.
            external, first_rate = zeros(*agents.f.shape), zeros(*rate.shape)
            keep_forces.append(copy.bind(agents.f, external))
            predict += [copy.bind(rate, first_rate), *self._euler(population)]
            restore_forces.append(copy.bind(external, agents.f))
            correct.append(motion.heun_correct.bind(agents.x, rate, first_rate, self.dt))
        rates = [*forces, *self._drifts(populations)]
        return [*keep_forces, *rates, *predict, *restore_forces, *rates, *correct]
