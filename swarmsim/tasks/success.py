"""Rules for when the targets count as gathered."""

from functools import partial

import numpy as np

from swarmsim.checks import checked_result
from swarmsim.config.component import Component
from swarmsim.config.fields import Fraction
from swarmsim.errors import ConfigError
from swarmsim.kernels import scoring
from swarmsim.kernels.compiler import Array, zeros
from swarmsim.kernels.schedule import Stage
from swarmsim.sandbox import sandbox
from swarmsim.senses import Senses
from swarmsim.view import View


class SuccessRule(Component):
    """A condition that must hold for the task's `hold` steps. A subclass defines `is_met`."""

    is_base = True
    default_type = "TargetsInside"

    def is_met(self, view: View) -> Array:
        """A truth value for each world."""

        def bind(truth: Senses) -> tuple[list[Stage], Array]:
            met = zeros(truth.worlds, dtype=bool)
            return self.kernels(truth, met), met

        return sandbox(self, view, bind).run(view).copy()

    def kernels(self, truth: Senses, met: Array) -> list[Stage]:
        """A built-in's `is_met`, compiled."""
        raise ConfigError(f"{type(self).__name__} must define is_met")

    def stages(self, truth: Senses, met: Array, role: str = "success") -> list[Stage]:
        if self.overrides(SuccessRule.is_met):
            return [truth.state.hook(role, self, partial(self._write, truth, met))]
        return self.kernels(truth, met)

    def _write(self, truth: Senses, met: Array) -> None:
        verdicts = np.atleast_1d(self.is_met(truth.view()))
        met[:] = checked_result(self.is_met, verdicts, met.shape)


class TargetsInside(SuccessRule):
    """At least this `fraction` of the targets are inside the goal."""

    fraction: Fraction = 1

    def kernels(self, truth: Senses, met: Array) -> list[Stage]:
        return [*truth.measure, scoring.at_least.bind(truth.captured, self.fraction, met)]


class CentreInside(SuccessRule):
    """The targets' centre is inside the goal."""

    def kernels(self, truth: Senses, met: Array) -> list[Stage]:
        goal = truth.goal, truth.goal_radius, truth.period
        return [scoring.centre_inside.bind(truth.targets, *goal, met)]
