"""What all rewards share."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from swarmsim.config.component import Component
from swarmsim.engine import Array, Constant, Row, Single, bind, over, zeros
from swarmsim.engine.primitives.arrays import copy, fill
from swarmsim.errors import ConfigError
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations.groups import Group
from swarmsim.sensing.hooks import ViewHook
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Herd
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


class Reward(Component):
    """A reward for each step, from the true state.

    A subclass defines kernels that add to `reward`, or `compute` in NumPy. It sets `per_herder` if
    each herder has a reward of its own; the team's is then the mean of those present.
    """

    is_base = True
    default_type = "ShepherdingReward"
    takes_kernels = True
    per_herder: ClassVar[bool] = False

    @property
    def _kernels_per_herder(self) -> bool:
        """That of the class with the first kernel, whatever a subclass in NumPy makes of them."""
        kinds: Any = (kind for kind in reversed(type(self).__mro__) if kernels_of(kind))
        return next(kinds, type(self)).per_herder

    def compute(self, view: View) -> Array:
        """The reward of the step that has just been taken.

        Args:
            view: The worlds after the step. Its `previous` has them before it.

        Returns:
            An array `[world]` or, if `per_herder`, `[world, herder]`.
        """
        (reward,) = run_kernels(self, view, self._bind)
        return reward.T if self._kernels_per_herder else reward[0]

    def applies_to(self, scenario: Scenario) -> bool:
        """Whether it has anything to pay in this `scenario`. If not, a sum leaves it out."""
        return True

    def _bind(self, truth: Measurements) -> tuple[Bound, Array]:
        reward = zeros(1, truth.herders.count if self._kernels_per_herder else 1, truth.worlds)
        return self._from_zero(truth, reward, "reward"), reward

    def kernels(self, truth: Measurements, reward: Array, role: str, **more: Any) -> Bound:
        """Its kernels, bound to add to `reward`. `more` is offered to them too."""
        if not kernels_of(self):
            raise ConfigError(f"{type(self).__name__} must define compute, or a kernel")
        field = Row(reward) if self._kernels_per_herder else Single(reward)
        more["beyond_limits"] = truth.state.arrays.get("beyond_limits", Constant(False))
        scope = kernel_scope(truth, self, reward=field, moved=partial(_as_moved, truth), **more)
        return bind_kernels(self, truth.state, role, scope, looks_back=True)

    def stages(
        self, truth: Measurements, reward: Array, role: str = "reward", **more: object
    ) -> Bound:
        """They write `reward[0, herder, world]`, which has one herder unless `per_herder`."""
        self.fit(truth.scenario.units)
        if runs_in_numpy(self, Reward.compute) or self.per_herder != self._kernels_per_herder:
            convert = partial(self._convert, reward[0].T.shape)
            hook = ViewHook(self, self.compute, truth, role, reward, convert)
            return replace(hook.looking_back(), measurements=truth.viewing)
        return self._from_zero(truth, reward, role, **more)

    def _from_zero(self, truth: Measurements, reward: Array, role: str, **more: object) -> Bound:
        bound = self.kernels(truth, reward, role, **more)
        step = [fill(reward), *bound.step]
        if has_users_kernels(self):
            diverged = truth.state.diverged
            step.append(bind(_check_finite, reward=reward, rows=reward.shape[1], diverged=diverged))
        return replace(bound, step=step)

    def _convert(self, shape: tuple[int, ...], result: object) -> Array:
        return checked_result(self.compute, result, shape if self.per_herder else shape[:1]).T


def _as_moved(truth: Measurements) -> Herd:
    """The herd before the step's events, so that what they change is not taken for progress."""
    if truth.state.before_events is None:
        return truth.herd
    herd, (count, worlds) = truth.herd, truth.herd.from_goal.shape
    moved = Herd(from_goal=zeros(count, worlds), captured=zeros(worlds), excess=zeros(worlds))
    noting = bind(_note, targets=count, herd=herd, moved=moved)
    truth.state.before_events.extend([*herd.stages, noting])
    return moved


@over("targets")
def _note(herd: Herd, moved: Herd, i: int, w: int) -> None:
    moved.from_goal[i, w] = herd.from_goal[i, w]
    moved.captured[w], moved.excess[w] = herd.captured[w], herd.excess[w]


@over("rows")
def _check_finite(reward: Array, diverged: Array, row: int, w: int) -> None:
    diverged[w] |= not abs(reward[0, row, w]) < math.inf


class TeamTerm(Reward):
    """A built-in term that does nothing to `reward` but add to it, so it needs no array apart."""

    is_base = True


class HerderTerm(Reward):
    """A built-in term for each herder. One that is absent for any of a step gets nothing.

    Args:
        routed: Measure distances along the routes, even in a task that measures straight.
    """

    is_base = True
    per_herder = True

    routed: bool = False

    def kernels(self, truth: Measurements, reward: Array, role: str, **more: Any) -> Bound:
        bound = super().kernels(truth.routed if self.routed else truth, reward, role, **more)
        if (herders := truth.herders).varies:
            last_x = zeros(1, herders.count, truth.worlds)
            bound.before.append(copy(herders.coordinates, last_x))
            bound.step.append(bind(_skip_absent, herders=herders, last_x=last_x, reward=reward))
        return bound


@over("herders", parallel=True)
def _skip_absent(herders: Group, last_x: Array, reward: Array, h: int, w: int) -> None:
    if math.isnan(herders.position[h, w].x + last_x[0, h, w]):
        reward[0, h, w] = 0.0
