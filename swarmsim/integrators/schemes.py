"""The integrators."""

import math
from collections.abc import Sequence

import numpy as np

from swarmsim.config.component import Component
from swarmsim.config.fields import Positive
from swarmsim.engine import Array, Stage, bind, over, zeros
from swarmsim.engine.primitives.arrays import copy, fill
from swarmsim.errors import ConfigError
from swarmsim.integrators.euler import drifting, euler_stages
from swarmsim.populations import Population
from swarmsim.populations.stages import after_move, drift_stages
from swarmsim.state.divergence import divergence

MAX_SUBSTEPS = 10_000


class Integrator(Component):
    """A scheme that advances the state in steps of `dt`.

    Args:
        dt: The time step.
        control_period: The time for which an action is held: a whole multiple of dt, or dt if None.
    """

    is_base = True
    default_type = "EulerMaruyamaIntegrator"

    dt: Positive = 0.05
    control_period: Positive | None = None

    def check(self) -> None:
        ratio = self.step_duration / self.dt
        if not (ratio <= MAX_SUBSTEPS and math.isclose(ratio, round(ratio))):
            problem = f"must be dt ({self.dt:g}) times a whole number up to {MAX_SUBSTEPS:,}"
            raise ConfigError(problem, ("control_period",))

    @property
    def step_duration(self) -> float:
        """The time that one step of a simulator takes."""
        return self.control_period or self.dt

    @property
    def substeps(self) -> int:
        """The steps of dt in one step of a simulator."""
        return round(self.step_duration / self.dt)

    def stages(self, populations: Sequence[Population], forces: list[Stage]) -> list[Stage]:
        """One step of dt. Running `forces` adds up the forces in the current state."""
        raise ConfigError(f"{type(self).__name__} must define stages")

    def step(self, populations: Sequence[Population]) -> None:
        """Advance by dt under the forces already in each `f`, and clear them.

        Args:
            populations: Those to move, in a loop of your own.
        """
        for state in {population.agents.state: None for population in populations}:
            living = [population for population in populations if population.agents.state is state]
            limits = [stage for population in living for stage in after_move(population)]
            state.schedule([state.clock.advancing(), *self.stages(living, []), *limits]).run()
            if state.diverged.any():
                raise divergence(state)


class EulerMaruyamaIntegrator(Integrator):
    """x ← x + a(x) dt + σ ΔW, which is of first order."""

    def stages(self, populations: Sequence[Population], forces: list[Stage]) -> list[Stage]:
        rates, moves = [], []
        for population in populations:
            law = None if population.agents.carrying else population.velocity_law()
            rates += [] if law else drift_stages(population, self.dt)
            moves += euler_stages(population, self.dt, law)
        return [*forces, *rates, *moves]


class HeunIntegrator(Integrator):
    """x ← x + ½ (a(x) + a(x̃)) dt + σ ΔW, where x̃ is Euler's result; of second weak order."""

    def stages(self, populations: Sequence[Population], forces: list[Stage]) -> list[Stage]:
        rates = list(forces)
        keep_forces, predict, restore_forces, correct = (list[Stage]() for _ in range(4))
        for population in populations:
            if population.discrete:
                name = type(population).__name__
                raise ConfigError(f"{name} moves in whole steps: use EulerMaruyamaIntegrator")
            agents, rows = population.agents, population.state_dim
            # A force that the user wrote into `f` holds for the whole step.
            external, change = zeros(*agents.f.shape), zeros(*agents.rate.shape)
            keep_forces.append(copy(agents.f, external))
            rates += drift_stages(population, self.dt)
            predict += [copy(agents.rate, change), *euler_stages(population, self.dt)]
            for array in agents.memory:  # it advances with the first rate alone
                predict.append(copy(array, kept := zeros(*array.shape, dtype=array.dtype)))
                correct.append(copy(kept, array))
            restore_forces.append(copy(external, agents.f))
            correct += [
                bind(
                    _subtract_from, rate=agents.rate, change=change, rows=rows, agents=agents.count
                ),
                drifting(population, np.arange(rows), change, self.dt / 2),
                fill(agents.f),
            ]
        return [*keep_forces, *rates, *predict, *restore_forces, *rates, *correct]


@over("rows", "agents", parallel=True)
def _subtract_from(rate: Array, change: Array, row: int, i: int, w: int) -> None:
    change[row, i, w] = rate[row, i, w] - change[row, i, w]
