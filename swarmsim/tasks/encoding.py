"""The observations and actions through which a policy meets a task."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self
from weakref import WeakSet

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, DTypeLike

from swarmsim.engine import Array, once
from swarmsim.errors import ActionError
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.percepts import are_anonymous, are_built_in
from swarmsim.support.checks import not_finite, numeric_action
from swarmsim.support.copies import Shared
from swarmsim.support.limits import check_memory
from swarmsim.tasks.actions import Action
from swarmsim.tasks.observations import Observation
from swarmsim.tasks.rows import acting_for, observing_for
from swarmsim.tasks.separately import separately, together
from swarmsim.tasks.talking import hearing, speaking

_LIVE: "WeakSet[Encoding]" = WeakSet()


def live_encodings() -> list["Encoding"]:
    """Those of all the envs and evaluations in this process."""
    return list(_LIVE)


class Encoding(Shared):
    """Flat observations and actions, with a slot for each world or, `per_herder`, each herder.

    Unless it is `mute`, they end in the task's messages: those heard, and the one to send.
    Given some `agents`, by their places in the team, it has no rows for the others.
    """

    def __init__(
        self,
        senses: Measurements,
        observation: Observation,
        action: Action,
        per_herder: bool = False,
        mute: bool = False,
        agents: Sequence[int] | None = None,
    ) -> None:
        self.observation, self.action = observation.fitted(senses), action
        self.per_herder, self._backend = per_herder, senses.state.backend
        agents = agents or range(senses.herders.count)
        self.slots_per_world = len(agents) if per_herder else 1
        teams = senses.herders, senses.targets
        self.has_velocities = senses.goal.moves or any(hasattr(x, "velocity") for x in teams)
        self.slots = senses.worlds * self.slots_per_world
        parts = senses, self.observation, action, per_herder
        # The anonymous observations are built-ins that leave the inboxes to `hearing`.
        differ = senses.local or (senses.private_inboxes and not are_anonymous(self.observation))
        apart = separately(*parts) if differ else None
        if apart is None:
            senses.require_pooling(f"A {type(observation).__name__} of the whole team")
        self.observer, self.actuator = apart or together(*parts)
        stages = [*self.observer.stages, *self.actuator.decode, *self.actuator.drive]
        private = bool(apart) or (are_built_in(stages) and not (differ or senses.pools))
        # Whether a slot holds only what one herder senses.
        self.is_local = senses.herders.count == 1 or (
            private and self.slots_per_world == len(agents)
        )
        check_memory("the observations", 3 * self.observer.values.nbytes)
        self.mute = mute or senses.messages is None
        if senses.messages and not mute:
            self.observer = hearing(self.observer, senses.messages)
            self.actuator = speaking(self.actuator, senses.messages)
        if len(agents) < senses.herders.count:
            self.observer = observing_for(agents, self.observer)
            self.actuator = acting_for(agents, self.actuator)
        if senses.team:
            senses.team.take_turn_rates(self.actuator.turn_rates)
        self.observe = once(self.observer.stages)

        bound, size = self.observation.limit, self.observer.values.size // self.slots
        bound = bound if self.mute else max(bound, 1.0)
        self.observation_space = spaces.Box(-bound, bound, (size,), np.float32)
        self.action_space = action_space_of(
            self.actuator.values.size // self.slots, self.actuator.choices
        )
        self.action_shape: tuple[int, ...] = self.action_space.shape or ()
        self._batch_shape = self.slots, *self.action_shape
        self.latest: Array | None = None
        self._make_views()

    def _make_views(self) -> None:
        """Make what a copy cannot inherit: views would come back as copies."""
        # `[slot, entry]`. The next step overwrites it.
        self.observations = self.observer.values.reshape(self.slots, -1)
        self.actions = self.actuator.values.reshape(self._batch_shape)
        self._first = self.observations[0]
        self._takers: dict[DTypeLike, Callable[[Array], bool]] = {}
        _LIVE.add(self)

    def of_world(self, world: int) -> Self:
        """The slots of one world, in the same memory, for a policy that knows of no batch."""
        part = copy(self)
        part.observer = replace(self.observer, values=self.observer.values[world : world + 1])
        part.actuator = replace(self.actuator, values=self.actuator.values[world : world + 1])
        part.slots, part._batch_shape = (
            self.slots_per_world,
            (self.slots_per_world, *self.action_shape),
        )
        part._make_views()
        return part

    def hand_out(self, observations: Array) -> Array:
        """Note what goes to the user, so that a saved policy can tell where its input is from."""
        self.latest = observations
        return observations

    def hand_out_first(self) -> Array:
        """The same, for a copy of the first slot's."""
        self.latest = observation = self._first.copy()
        return observation

    def _taker(self, dtype: DTypeLike) -> Callable[[Array], bool]:
        """For a type of action, a function that copies one in and checks it."""
        if dtype not in (np.float32, np.float64):
            take = self._taker(np.float64)
            return lambda actions: take(actions.astype(np.float64))
        values = self.actuator.values.ravel()
        return partial(self._backend.routine(_take, values, np.empty(0, dtype)), values)

    def accept(self, actions: ArrayLike, batched: bool = True) -> None:
        """Check actions and hold them for the next step. Bad ones leave the world as it is."""
        array = numeric_action(actions, self._batch_shape if batched else self.action_shape)
        if (take := self._takers.get(array.dtype)) is None:
            take = self._takers[array.dtype] = self._taker(array.dtype)
        if not take(array.ravel()):
            raise not_finite(self.actions)
        if (choices := self.actuator.choices) is not None:
            valid = is_choice(self.actions, choices)
            if not valid.all():
                problem = f"a discrete action must be a whole number from 0 to {choices - 1}"
                raise ActionError(problem, int(np.argwhere(~valid)[0, 0]))

    def __getstate__(self) -> dict[str, object]:
        views = "observations", "actions", "_first", "_takers"
        return {name: value for name, value in vars(self).items() if name not in views}

    def __setstate__(self, content: dict[str, object]) -> None:
        vars(self).update(content)
        self._make_views()


def is_choice(actions: Array, choices: int) -> Array:
    """For each entry of an array or a tensor."""
    return (actions >= 0) & (actions < choices) & (actions % 1 == 0)


def _take(values: Array, actions: Array) -> bool:
    """Copy `actions` into `values`, and return whether all are finite."""
    finite = True
    for n in range(len(values)):
        values[n] = actions[n]
        finite &= abs(actions[n]) < np.inf
    return finite


def action_space_of(size: int, choices: int | None) -> spaces.Space[Any]:
    if choices is None:
        return spaces.Box(-1, 1, (size,), np.float32)
    return spaces.Discrete(choices) if size == 1 else spaces.MultiDiscrete([choices] * size)
