"""Rules for when the targets count as gathered."""

import math
from functools import partial

import numpy as np

from swarmsim.config.component import Component
from swarmsim.config.fields import Fraction
from swarmsim.engine import ZERO, Array, Fields, Space, Stage, between, bind, norm, over, zeros
from swarmsim.engine.space import beside, minimum_image
from swarmsim.errors import ConfigError
from swarmsim.sensing.herd import anchor_of
from swarmsim.sensing.sandbox import sandbox
from swarmsim.sensing.senses import Senses
from swarmsim.sensing.view import View
from swarmsim.state.own_kernels import bind_kernels, has_users_kernels, kernels_of, runs_in_numpy
from swarmsim.support.checks import checked_result


class SuccessRule(Component):
    """A condition that must hold for the task's `hold` steps.

    A subclass defines kernels that write `met`, which is true to begin with, or `is_met` in NumPy.
    """

    is_base = True
    default_type = "TargetsInside"
    takes_kernels = True

    def is_met(self, view: View) -> Array:
        """A truth value for each world."""

        def bind(truth: Senses) -> tuple[list[Stage], list[Stage], Array]:
            met = zeros(truth.worlds, dtype=bool)
            return [], self.kernels(truth, met), met

        return sandbox(self, view, bind).run(view).copy()

    def kernels(self, truth: Senses, met: Array, role: str = "success") -> list[Stage]:
        """`is_met`, compiled."""
        if not kernels_of(self):
            raise ConfigError(f"{type(self).__name__} must define is_met, or a kernel")
        presume = [bind(_presume, met=met)] if has_users_kernels(self) else []
        return [*presume, *bind_kernels(self, truth.state, role, truth.scope(self, met=met)).stages]

    def stages(self, truth: Senses, met: Array, role: str = "success") -> list[Stage]:
        if runs_in_numpy(self, SuccessRule.is_met):
            return [truth.state.hook(role, self, partial(self._write, truth, met))]
        return self.kernels(truth, met, role)

    def _write(self, truth: Senses, met: Array) -> None:
        verdicts = np.atleast_1d(self.is_met(truth.view()))
        met[:] = checked_result(self.is_met, verdicts, met.shape)


@over("worlds")
def _presume(met: Array, w: int) -> None:
    met[w] = True


class TargetsInside(SuccessRule):
    """At least this `fraction` of the targets are inside the goal."""

    fraction: Fraction = 1

    @over("worlds")
    def judge(self, herd: Fields, met: Array, w: int) -> None:
        met[w] = herd.captured[w] >= self.fraction


class CentreInside(SuccessRule):
    """The targets' centre is inside the goal."""

    @over("worlds")
    def judge(self, targets: Fields, goal: Fields, space: Space, met: Array, w: int) -> None:
        anchor = anchor_of(targets.position, goal.position[w], math.inf, None, 0, space.period, w)
        total = ZERO
        for i in range(targets.count):
            total += beside(
                anchor, between(goal.position[w], targets.position[i, w], space), space.period
            )
        met[w] = norm(minimum_image(total / targets.count, space.period)) <= goal.radius
