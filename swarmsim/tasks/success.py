"""Rules for when the targets count as gathered."""

from functools import partial

from swarmsim.config.component import Component
from swarmsim.config.fields import Fraction
from swarmsim.kernels import scoring
from swarmsim.kernels.compiler import Array
from swarmsim.kernels.schedule import Stage
from swarmsim.senses import Senses, View


class SuccessRule(Component):
    """A condition that must hold for the task's `hold` steps. A subclass defines `is_met`."""

    is_base = True
    default_type = "TargetsInside"

    def is_met(self, view: View) -> Array:
        """A truth value for each world."""
        raise NotImplementedError(f"{type(self).__name__} must define is_met")

    def stages(self, truth: Senses, met: Array) -> list[Stage]:
        return [partial(self._write, truth, met)]

    def _write(self, truth: Senses, met: Array) -> None:
        met[:] = self.is_met(truth.view())


class TargetsInside(SuccessRule):
    """At least this `fraction` of the targets are inside the goal."""

    fraction: Fraction = 1

    def stages(self, truth: Senses, met: Array) -> list[Stage]:
        return [*truth.measure, scoring.at_least.bind(truth.captured, self.fraction, met)]


class CentreInside(SuccessRule):
    """The targets' centre is inside the goal."""

    def stages(self, truth: Senses, met: Array) -> list[Stage]:
        goal = truth.goal, truth.goal_radius, truth.period
        return [scoring.centre_inside.bind(truth.targets, *goal, met)]
