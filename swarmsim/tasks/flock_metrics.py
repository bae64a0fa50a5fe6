"""How the targets stand and move as a group."""

import math

from swarmsim.config.fields import Positive
from swarmsim.config.units import follows
from swarmsim.engine import ZERO, Array, Row, Single, Space, Vec, between, cross, norm, over, unit
from swarmsim.populations.groups import GoalGroup, Group
from swarmsim.sensing.herd import centre_of
from swarmsim.sensing.measurements import Measurements
from swarmsim.state.own_kernels import Bound, memory, total
from swarmsim.tasks.metrics import Metric, Ranking


class FlockCohesion(Metric):
    """The targets' mean distance from their centre."""

    better: Ranking = "lower"

    @over("worlds")
    def add(self, targets: Group, goal: GoalGroup, space: Space, value: Single, w: int) -> None:
        centre, count = centre_of(targets.position, goal.position[w], None, 0.0, space, w)
        for i in range(targets.count):
            distance = norm(between(goal.position[w] + centre, targets.position[i, w], space))
            value[w] += distance if distance >= 0 else 0.0
        value[w] = value[w] / count if count else math.nan


class FlockElongation(Metric):
    """The targets' standard deviation along their principal axis, over that across it."""

    @over("worlds")
    def add(self, targets: Group, goal: GoalGroup, space: Space, value: Single, w: int) -> None:
        centre, _ = centre_of(targets.position, goal.position[w], None, 0.0, space, w)
        xx = xy = yy = 0.0
        for i in range(targets.count):
            x, y = between(goal.position[w] + centre, targets.position[i, w], space)
            if not math.isnan(x):
                xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
        mean, half_gap = (xx + yy) / 2, norm(Vec((xx - yy) / 2, xy))
        in_a_line = not mean - half_gap > 1e-12 * mean
        value[w] = math.nan if in_a_line else math.sqrt((mean + half_gap) / (mean - half_gap))


class _OfMoves(Metric):
    """It is of the moves that the targets have made on this step."""

    is_base = True

    start = memory("targets", Vec)
    along = total("worlds", Vec)  # the sum of the unit displacements
    moved = total("worlds")  # the sum of their lengths
    count = total("worlds")

    @over("targets", when="before")
    def remember(self, targets: Group, i: int, w: int) -> None:
        self.start[i, w] = targets.position[i, w]

    @over("targets")
    def add(self, targets: Group, space: Space, i: int, w: int) -> None:
        move = between(self.start[i, w], targets.position[i, w], space)
        known = norm(move) >= 0
        self.along[w] += unit(move) if known else ZERO
        self.moved[w] += norm(move) if known else 0.0
        self.count[w] += 1.0 if known else 0.0


class FlockPolarisation(_OfMoves):
    """The norm of the mean of the targets' unit displacements. One that stands still adds zero."""

    @over("worlds")
    def divide(self, value: Single, w: int) -> None:
        value[w] = norm(self.along[w]) / self.count[w]


class FlockMilling(_OfMoves):
    """The size of the mean of û(x − centre) × û(displacement): 1 if all circle their centre."""

    @over("worlds")
    def turn(self, targets: Group, goal: GoalGroup, space: Space, value: Single, w: int) -> None:
        centre, _ = centre_of(targets.position, goal.position[w], None, 0.0, space, w)
        for i in range(targets.count):
            outward = between(goal.position[w] + centre, targets.position[i, w], space)
            move = between(self.start[i, w], targets.position[i, w], space)
            value[w] += cross(unit(outward), unit(move)) if norm(move) >= 0 else 0.0
        value[w] = abs(value[w]) / self.count[w]


class FlockSpeed(_OfMoves):
    """The targets' mean displacement, over the time of a step."""

    @over("worlds")
    def divide(self, duration: float, value: Single, w: int) -> None:
        value[w] = self.moved[w] / self.count[w] / duration

    def kernels(self, truth: Measurements, value: Array, role: str, **more: object) -> Bound:
        return super().kernels(truth, value, role, duration=truth.scenario.step_duration, **more)


def _root(skip: Row, i: int, w: int) -> int:
    """Of a union-find forest, whose links point so many places back. Paths are halved."""
    node = i
    while skip[node, w]:
        skip[node, w] += skip[node - skip[node, w], w]
        node -= skip[node, w]
    return node


class FlockGroups(Metric):
    """The number of separate groups.

    Args:
        distance: Two targets that are nearer than this are in the same group.
    """

    better: Ranking = "lower"
    distance: Positive = follows(7.5, length=1)

    skip = total("targets", int)

    @over("targets", within="distance")
    def join(self, i: int, j: int, w: int) -> None:
        a, b = _root(self.skip, i, w), _root(self.skip, j, w)
        self.skip[max(a, b), w] = abs(a - b)

    @over("targets")
    def add(self, targets: Group, value: Single, i: int, w: int) -> None:
        value[w] += 0.0 if self.skip[i, w] or math.isnan(targets.position[i, w].x) else 1.0

    @over("worlds")
    def leave_out_empty(self, value: Single, w: int) -> None:
        value[w] = value[w] if value[w] else math.nan
