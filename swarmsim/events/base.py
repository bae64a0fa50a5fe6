"""What all events share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from swarmsim.config.component import Component, under
from swarmsim.config.fields import Count, Positive
from swarmsim.engine import Array, Call
from swarmsim.errors import ConfigError
from swarmsim.geometry.shapes import Extent
from swarmsim.interactions.base import find_population
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations import Population
from swarmsim.populations.parameters import Distribution, Parameter
from swarmsim.populations.presence import with_frozen
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.rules import SuccessRule
from swarmsim.sensing.scope import kernel_scope
from swarmsim.state.own_kernels import (
    Bound,
    bind_kernels,
    declare_for_hooks,
    kernels_of,
    names_field,
    runs_in_numpy,
)


@dataclass(frozen=True)
class Setting:
    """What an event acts on, in one simulator."""

    truth: Measurements
    populations: Mapping[str, Population]
    role: str  # by which its memory and its noise go
    due: Array  # [world]: whether it happens on this step
    later: Sequence["Event"]  # those that are listed after it


class Event(Component):
    """Happens at the end of the first step by which the time is `at` and the rule `when` is met.

    A subclass defines kernels, which run in the worlds where it happens, or `apply` in NumPy. It
    sets `removes` or `freezes` if it does that to the agents of `who`.

    Args:
        who: The population that it acts on, which its kernels know as `agents`.
        at: A time from the episode's start, or a distribution that each episode draws one from.
        when: A condition, which is any success rule.
        every: The time after which it may happen again.
        times: The most times that it happens in an episode: 1, or without limit if `every` is set.
        wait: Whether success waits until it has happened for the last time.
    """

    is_base = True
    takes_kernels = True
    removes: ClassVar[bool] = False
    freezes: ClassVar[bool] = False

    who: str | None = None
    at: Parameter | None = None
    when: SuccessRule | None = None
    every: Positive | None = None
    times: Count | None = None
    wait: bool | None = None

    def check(self) -> None:
        if self.at is None and self.when is None:
            raise ConfigError("say when it happens: give a time `at`, a condition `when`, or both")
        if isinstance(self.at, list):
            problem = "is one time or a distribution; for several, give `every` or more events"
            raise ConfigError(problem, ("at",))
        if (self.times or 1) > 1 and self.every is None and self.when is None:
            raise ConfigError("needs `every` or `when`, to tell the times apart", ("times",))
        if self.wait and self.most_times is None:
            raise ConfigError("would never end, unless `times` is given", ("wait",))
        for helper in "remove", "freeze":
            if names_field(self, helper) and not getattr(self, f"{helper}s"):
                raise ConfigError(f"{type(self).__name__} must declare `{helper}s = True`")
        if self.who is None and (self.removes or self.freezes):
            raise ConfigError("this is required", ("who",))

    @property
    def most_times(self) -> int | None:
        """How often it may happen in an episode; None for no limit."""
        return self.times or (None if self.every else 1)

    @property
    def earliest(self) -> float:
        """A time before which it never happens."""
        return (
            self.at.lowest() if isinstance(self.at, Distribution) else float(np.min(self.at or 0))
        )

    def extent(self) -> Extent:
        """Points that the camera should take in."""
        return []

    def is_awaited(self, scenario: Scenario) -> bool:
        """Whether success waits for it."""
        return bool(self.wait)

    def check_fits(self, populations: Mapping[str, Population], scenario: Scenario) -> None:
        """Raise a `ConfigError` if a task lacks what it names."""
        if self.who is not None:
            with under("who"):
                if find_population(self.who, populations).prescribed:
                    raise ConfigError(f"{self.who} follow a recording, which no event can change")

    def attach(self, populations: Mapping[str, Population]) -> None:
        """Say what it may do to them, before any kernel is bound."""
        with under("who"):
            if self.removes:
                find_population(str(self.who), populations).agents.allow_absence()
            if self.freezes:
                find_population(str(self.who), populations).agents.allow_freezing()

    def apply(self, states: Mapping[str, Array], worlds: Array) -> None:
        """Make it happen, by editing states. An agent whose state is made NaN has left.

        Args:
            states: By population, the array `[world, agent, coordinate]`.
            worlds: The indices of the worlds in which it happens.
        """
        raise ConfigError(f"{type(self).__name__} must define apply or kernels, and not both")

    def kernels(self, setting: Setting, **more: object) -> Bound:
        """Its kernels, bound. `more` is offered to them too."""
        if not kernels_of(self):
            raise ConfigError(f"{type(self).__name__} must define apply, or a kernel")
        if self.who is not None:
            more["agents"] = with_frozen(setting.populations[self.who].agents)
        scope = kernel_scope(setting.truth, self, **more)
        return bind_kernels(self, setting.truth.state, setting.role, scope)

    def stages(self, setting: Setting) -> Bound:
        """Its `step` changes nothing but in the worlds where it is `due`."""
        state = setting.truth.state
        if runs_in_numpy(self, Event.apply):
            self.fit(setting.truth.scenario.units)
            declare_for_hooks(self, state, setting.role, setting.truth, world_axis=True)
            states = {name: each.agents.x for name, each in setting.populations.items()}
            hook = state.hook(setting.role, self, partial(self._apply, states, setting.due))
            return Bound(step=[hook])
        bound = self.kernels(setting)
        bound.step = [x.only(setting.due) if isinstance(x, Call) else x for x in bound.step]
        return bound

    def _apply(self, states: Mapping[str, Array], due: Array) -> None:
        if due.any():
            self.apply({name: x.T for name, x in states.items()}, due.nonzero()[0])
