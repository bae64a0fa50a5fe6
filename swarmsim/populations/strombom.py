"""The cohesive sheep of Strömbom et al. (2014)."""

import math

from swarmsim.config.fields import Count, Fraction, Positive
from swarmsim.engine import (
    ZERO,
    Array,
    Noise,
    Record,
    Space,
    Stage,
    Vectors,
    between,
    bind,
    normal,
    over,
    uniform,
    unit,
    zeros,
)
from swarmsim.engine.primitives.arrays import fill
from swarmsim.engine.primitives.nearest import Nearest
from swarmsim.engine.primitives.pair_law import Pairs
from swarmsim.engine.primitives.pairs import pair_forces
from swarmsim.engine.primitives.selection import Selection, is_selected, select_nearest
from swarmsim.errors import ConfigError
from swarmsim.populations.base import Population
from swarmsim.populations.groups import AgentGroup, Group
from swarmsim.populations.parameters import Parameter, typical
from swarmsim.populations.presence import is_present
from swarmsim.support.limits import check_memory

# A flock is chaotic, so the order of this sum decides its episodes. Up to this size, which takes in
# the published scores, the offsets are added pair by pair. A larger flock goes by its centroid.
_SUMMED_IN_PAIRS = 128
# Measured: up to so many sheep for each neighbour, it is quicker to test all than to rank them.
_SELECTED_SHARE = 64


class _Flock(Record):
    attraction: Vectors  # [sheep, world]: towards the centre of its neighbours
    repulsion: Vectors  # [sheep, world]: away from those that are too close
    stages: list[Stage]


class StrombomSheep(Population):
    """Sheep that, when a force acts on them, move at `speed` along a sum of unit vectors:

        inertia · H + cohesion · C + separation · R_a + fear · R_s + heading_noise · ε

    H is the last heading, C points to the centre of the neighbours, R_a away from close sheep, R_s
    along the force, and ε anywhere. With no force a sheep follows R_a, or else grazes.
    The model is discrete in time: use dt = 1, and a ConstantRepulsion from the dogs.

    Args:
        neighbours: How many of the nearest sheep attract it; all if None.
        spacing: The distance within which sheep repel.
        speed: In length per time.
        inertia: The weight of H.
        cohesion: The weight of C.
        separation: The weight of R_a.
        fear: The weight of R_s.
        heading_noise: The weight of ε.
        grazing: The probability that a sheep which is left alone takes a random step.
    """

    state_dim = 4
    discrete = True

    neighbours: Count | None = None
    spacing: Positive = 2
    speed: Parameter = 1
    inertia: Parameter = 0.5
    cohesion: Parameter = 1.05
    separation: Parameter = 2
    fear: Parameter = 1
    heading_noise: Parameter = 0.3
    grazing: Fraction = 0.05

    def check(self) -> None:
        super().check()
        self._require_velocity()
        if self.neighbours is not None and self.neighbours >= self.count:
            raise ConfigError(f"must be less than count ({self.count})", ("neighbours",))

    @property
    def own_length(self) -> float:
        """Sheep take fright from afar, but a dog works at the flock's edge."""
        return 1.25 * self.spacing

    @property
    def own_speed(self) -> float:
        return typical(self.speed)

    @over("agents", parallel=True)
    def choose_heading(
        self,
        agents: AgentGroup,
        flock: _Flock,
        rate: Group,
        noise: Noise,
        dt: float,
        i: int,
        w: int,
    ) -> None:
        """Any force alarms a sheep. Its velocity is that of its last step."""
        last, anywhere = agents.velocity[i, w], unit(normal(noise, 2 * i, w))
        apart, away = unit(flock.repulsion[i, w]), unit(agents.force[i, w])
        if away.x != 0 or away.y != 0:
            heading = (
                unit(last) * agents.inertia[i, w]
                + unit(flock.attraction[i, w]) * agents.cohesion[i, w]
                + apart * agents.separation[i, w]
                + away * agents.fear[i, w]
                + anywhere * agents.heading_noise[i, w]
            )
        elif apart.x != 0 or apart.y != 0:
            heading = apart
        else:
            heading = anywhere if uniform(noise, 2 * i + 1, w) < self.grazing else ZERO
        rate.position[i, w] = velocity = unit(heading) * agents.speed[i, w]
        # A sheep that stands still remembers its heading.
        rate.velocity[i, w] = (velocity - last) / dt if heading.x != 0 or heading.y != 0 else ZERO

    def kernels(self, dt: float, **more: object) -> list[Stage]:
        state, position = self.agents.state, Vectors(self.agents.x)
        attraction, repulsion = (Vectors(zeros(2, self.count, state.worlds)) for _ in range(2))
        crowding = Pairs(_one, (), self.spacing, position, position, repulsion, state.terrain.space)
        stages = [*self._attracting(attraction), fill(repulsion.array), *pair_forces(crowding)]
        flock = _Flock(attraction=attraction, repulsion=repulsion, stages=stages)
        return super().kernels(dt, flock=flock, noise=state.noise(f"{self.agents.name}/heading"))

    def _attracting(self, attraction: Vectors) -> list[Stage]:
        """Stages that add up the offsets to a sheep's neighbours, which point to their centre."""
        state, position = self.agents.state, Vectors(self.agents.x)
        space = state.terrain.space
        shared = {"sheep": self.agents.fields(), "attraction": attraction, "space": space}
        if self.neighbours and self.neighbours < self.count - 1:
            if self.neighbours > 2 and self.count <= _SELECTED_SHARE * self.neighbours:
                calls, selection = select_nearest(position, self.neighbours + 1, space)
                adding = bind(_add_selected, selection=selection, others=self.count, **shared)
                return [*calls, fill(attraction.array), adding]
            check_memory(
                "the lists of neighbours", 16 * self.neighbours * self.count * state.worlds
            )
            nearest = Nearest(position, position, self.neighbours, space)
            adding = bind(_add_neighbour, who=nearest.who, ranks=self.neighbours, **shared)
            return [*nearest.calls, fill(attraction.array), adding]
        # In a periodic box, each sheep sees other images of the rest.
        if space.period or self.count <= _SUMMED_IN_PAIRS:
            return [fill(attraction.array), bind(_add_other, others=self.count, **shared)]
        origin, total = (Vectors(zeros(2, 1, state.worlds)) for _ in range(2))
        return [
            fill(total.array),
            *(bind(each, origin=origin, total=total, **shared) for each in (_add_up, _to_centre)),
        ]


def _one(distance: float) -> float:
    return 1.0


@over("ranks", "sheep", parallel=True)
def _add_neighbour(
    sheep: AgentGroup, who: Array, space: Space, attraction: Vectors, rank: int, i: int, w: int
) -> None:
    j = who[rank, i, w]
    attraction[i, w] += between(sheep.position[i, w], sheep.position[i if j < 0 else j, w], space)


@over("others", "sheep", parallel=True)
def _add_selected(
    sheep: AgentGroup,
    selection: Selection,
    space: Space,
    attraction: Vectors,
    j: int,
    i: int,
    w: int,
) -> None:
    offset = between(sheep.position[i, w], sheep.position[j, w], space)
    attraction[i, w] += offset if is_selected(selection, offset, i, j, w) else ZERO


@over("others", "sheep", parallel=True)
def _add_other(
    sheep: AgentGroup, space: Space, attraction: Vectors, j: int, i: int, w: int
) -> None:
    offset = between(sheep.position[i, w], sheep.position[j, w], space)
    attraction[i, w] += ZERO if math.isnan(offset.x) else offset


@over("sheep")
def _add_up(sheep: AgentGroup, origin: Vectors, total: Vectors, i: int, w: int) -> None:
    """From the first sheep that is present, so that a distant flock loses no digits."""
    if i == 0 or math.isnan(origin[w].x):
        origin[w] = sheep.position[i, w]
    total[w] += sheep.position[i, w] - origin[w] if is_present(sheep, i, w) else ZERO


@over("sheep", parallel=True)
def _to_centre(
    sheep: AgentGroup, origin: Vectors, total: Vectors, attraction: Vectors, i: int, w: int
) -> None:
    attraction[i, w] = total[w] - (sheep.position[i, w] - origin[w]) * sheep.present[w]
