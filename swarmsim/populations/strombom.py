"""The cohesive sheep of Strömbom et al. (2014)."""

import numpy as np

from swarmsim.config.fields import Count, Fraction, NonNegative, Positive
from swarmsim.errors import ConfigError
from swarmsim.kernels import flock
from swarmsim.kernels.compiler import zeros
from swarmsim.kernels.pairs import pair_forces
from swarmsim.kernels.schedule import Stage
from swarmsim.populations.base import Population
from swarmsim.populations.parameters import Parameter
from swarmsim.seeds import stream


def _one(distance: float) -> float:
    return 1.0


class StrombomSheep(Population):
    """Sheep that, when a force acts on them, move at `speed` along a sum of unit vectors:

        inertia · H + cohesion · C + separation · R_a + fear · R_s + heading_noise · ε

    H is the last heading, C points to the centre of the nearest `neighbours` (all, unless given),
    R_a away from sheep within `spacing`, R_s along the force, and ε anywhere. With no force a
    sheep follows R_a, or else takes a random step with probability `grazing`.
    The model is discrete in time: use dt = 1, and a ConstantRepulsion from the dogs.
    """

    state_dim = 4
    discrete = True

    neighbours: Count | None = None
    spacing: Positive = 2
    speed: Parameter = 1
    inertia: NonNegative = 0.5
    cohesion: NonNegative = 1.05
    separation: NonNegative = 2
    fear: NonNegative = 1
    heading_noise: NonNegative = 0.3
    grazing: Fraction = 0.05

    def check(self) -> None:
        super().check()
        self._require_velocity()
        if self.neighbours is not None and self.neighbours >= self.count:
            raise ConfigError(f"must be less than count ({self.count})", ("neighbours",))

    def kernels(self, dt: float) -> list[Stage]:
        agents, worlds = self.agents, self.agents.state.worlds
        attraction, repulsion = zeros(2, self.count, worlds), zeros(2, self.count, worlds)
        reach = zeros(self.count, worlds)
        reach[:] = np.inf
        stages: list[Stage] = []
        if self.neighbours not in (None, self.count - 1):
            scratch = zeros(worlds, self.count)
            arguments = agents.x, self.neighbours, agents.period, scratch, reach
            stages.append(flock.flock_reach.bind(*arguments))
        weights = self.inertia, self.cohesion, self.separation, self.fear, self.heading_noise
        speed = agents.parameters["speed"]
        noise = agents.state.key, stream(f"{agents.name}/heading")
        pulls = agents.f, attraction, repulsion, weights
        return [
            *stages,
            flock.sum_neighbours.bind(agents.x, reach, agents.period, attraction),
            *pair_forces(_one, (), self.spacing, agents.x, agents.x, repulsion, agents.period),
            flock.sheep_rate.bind(agents.x, *pulls, speed, self.grazing, dt, *noise, agents.rate),
        ]
