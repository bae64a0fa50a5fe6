"""Rules for when the targets count as gathered."""

import math

from swarmsim.config.fields import Fraction, Positive
from swarmsim.engine import ZERO, Array, Space, Stage, between, norm, over
from swarmsim.engine.space import beside
from swarmsim.errors import ConfigError
from swarmsim.navigation.routes import Routes, length_ahead, way_home
from swarmsim.populations.groups import GoalGroup, Group
from swarmsim.sensing.herd import anchor_of
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Herd
from swarmsim.sensing.rules import SuccessRule


class TargetsInside(SuccessRule):
    """Enough of the targets are inside the goal.

    Args:
        fraction: The least fraction of them.
    """

    fraction: Fraction = 1

    @over("worlds")
    def judge(self, herd: Herd, met: Array, w: int) -> None:
        met[w] = herd.captured[w] >= self.fraction


class CentreInside(SuccessRule):
    """The centre of each kind of target is inside its goal.

    Args:
        spread: If given, all must also be within this distance of their centre.
    """

    spread: Positive | None = None

    @over("worlds")
    def judge(
        self,
        targets: Group,
        herd: Herd,
        goal: GoalGroup,
        direct: Routes,
        space: Space,
        spread: float,
        met: Array,
        w: int,
    ) -> None:
        met[w] = herd.present[w] > 0
        centre = goal.position[w]
        anchor = anchor_of(targets.position, centre, math.inf, None, 0, space.period, w)
        total, count, first = ZERO, 0, 0
        for i in range(targets.count):
            if not math.isnan(targets.position[i, w].x):
                offset = between(centre, targets.position[i, w], space)
                total += beside(anchor, offset, space.period)
                count += 1
            is_last = i + 1 == targets.count or targets.kind[i + 1, w] != targets.kind[i, w]
            if is_last and count > 0:
                inside = way_home(direct, centre + total / count, i, w).length <= 0
                met[w] &= inside and length_ahead(direct, i, w) == 0
                for j in range(first, i + 1 if met[w] and spread < math.inf else first):
                    offset = between(centre + total / count, targets.position[j, w], space)
                    met[w] &= not norm(offset) > spread
                total, count, first = ZERO, 0, i + 1

    def kernels(
        self, truth: Measurements, met: Array, role: str = "success", **more: object
    ) -> list[Stage]:
        truth.scenario.refuse_own_goals("CentreInside")
        for goal in (each for each in truth.scenario.goals if each.removes or each.histogram):
            problem = "CentreInside cannot judge an Exit or a Density; use TargetsInside"
            raise ConfigError(problem, truth.scenario.key_of(goal))
        return super().kernels(
            truth, met, role, direct=truth.routes(0.0), spread=self.spread or math.inf, **more
        )
