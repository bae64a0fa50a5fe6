"""The base of the rules that judge success, and that set off events."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from swarmsim.config.component import Component
from swarmsim.engine import Array, Stage, bind, over, zeros
from swarmsim.errors import ConfigError
from swarmsim.sensing.hooks import ViewHook
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.sandbox import run_kernels
from swarmsim.sensing.scope import kernel_scope
from swarmsim.sensing.view import View
from swarmsim.state.own_kernels import (
    Bound,
    bind_kernels,
    has_users_kernels,
    kernels_of,
    runs_in_numpy,
)
from swarmsim.support.checks import checked_result


class SuccessRule(Component):
    """A condition: one that must hold for the task's `hold` steps, or that an event waits for.

    A subclass defines kernels that write `met`, which is true to begin with, or `is_met` in NumPy.
    """

    is_base = True
    default_type = "TargetsInside"
    takes_kernels = True

    def is_met(self, view: View) -> Array:
        """Judge a batch of worlds.

        Args:
            view: The true state after a step.

        Returns:
            A truth value for each world.
        """
        return run_kernels(self, view, self._bind)

    def _bind(self, truth: Measurements) -> tuple[Bound, Array]:
        met = zeros(truth.worlds, dtype=bool)
        return Bound(step=self.kernels(truth, met)), met

    def kernels(
        self, truth: Measurements, met: Array, role: str = "success", **more: object
    ) -> list[Stage]:
        """`is_met`, compiled. `more` is offered to the kernels too."""
        if not kernels_of(self):
            raise ConfigError(f"{type(self).__name__} must define is_met, or a kernel")
        presume = [bind(_presume, met=met)] if has_users_kernels(self) else []
        return [
            *presume,
            *bind_kernels(
                self, truth.state, role, kernel_scope(truth, self, met=met, **more)
            ).stages,
        ]

    def stages(self, truth: Measurements, met: Array, role: str = "success") -> list[Stage]:
        if runs_in_numpy(self, SuccessRule.is_met):
            return [
                ViewHook(self, self.is_met, truth, role, met, partial(self._convert, met.shape))
            ]
        return self.kernels(truth, met, role)

    def _convert(self, shape: tuple[int, ...], verdicts: ArrayLike) -> Array:
        return checked_result(self.is_met, np.atleast_1d(verdicts), shape)


@over("worlds")
def _presume(met: Array, w: int) -> None:
    met[w] = True
