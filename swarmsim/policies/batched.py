"""Policies that act for a whole batch of episodes in one call."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmsim.engine import Array
from swarmsim.errors import ActionError, PolicyError
from swarmsim.policies.functions import FunctionPolicy, is_module
from swarmsim.tasks import Action, Observation, Task
from swarmsim.tasks.encoding import Encoding

if TYPE_CHECKING:
    from torch.nn import Module

# Takes observations and a state, which is None when episodes begin. Returns actions and a state.
Stateful = Callable[[Array, Any], tuple[Any, Any]]
Caller = Callable[[Array], Array]

_ROWS = 256


class Chunked:
    """Calls a function on whole worlds, and always on as many rows, of which some may be padding.

    A matrix product rounds differently for another number of rows, which would change episodes.
    """

    def __init__(self, function: Stateful, slots_per_world: int) -> None:
        self.function, self.rows = function, max(1, _ROWS // slots_per_world) * slots_per_world
        self._states: dict[int, Any] = {}

    def __call__(self, observations: Array) -> Array:
        parts = []
        for first in range(0, len(observations), self.rows):
            given = observations[first : first + self.rows]
            chunk = np.zeros((self.rows, *given.shape[1:]), given.dtype)
            chunk[: len(given)] = given
            actions, self._states[first] = self.function(chunk, self._states.get(first))
            if np.shape(actions)[:1] != (self.rows,):
                raise ActionError(
                    f"{self.rows} observations gave actions of shape {np.shape(actions)}"
                )
            parts.append(np.asarray(actions)[: len(given)])
        return np.concatenate(parts)


def batch_caller(function: Stateful, slots_per_world: int, one_by_one: bool) -> Caller:
    """From `[slot, entry]` to actions. `one_by_one`, each herder has its own calls and state."""
    if not one_by_one:
        return Chunked(function, slots_per_world)
    return partial(_herder_by_herder, [Chunked(function, 1) for _ in range(slots_per_world)])


def _herder_by_herder(callers: list[Chunked], observations: Array) -> Array:
    actions = [call(observations[h :: len(callers)]) for h, call in enumerate(callers)]
    return np.stack(actions, axis=1).reshape(len(observations), *actions[0].shape[1:])


class Batched(FunctionPolicy):
    """A torch module, or a function of NumPy arrays, from `[slot, entry]` to an action for each.

    Args:
        function: The module or the function.
        per_herder: Whether a slot is a herder, rather than a world; by default, whichever fits.
        recurrent: Whether it also takes a state, None at first, and also returns the next one.
        observation: What it observes; by default the task's.
        action: How it acts; by default the task's.
    """

    sequential = False

    def __init__(
        self,
        function: Any,
        *,
        per_herder: bool | None = None,
        recurrent: bool = False,
        observation: Observation | None = None,
        action: Action | None = None,
    ) -> None:
        super().__init__(deepcopy(function).eval() if is_module(function) else function)
        self.per_herder, self.recurrent = per_herder, recurrent
        self.observation, self.action = observation, action
        self.may_remember = recurrent

    def _call(self, observations: Array, state: Any) -> tuple[Any, Any]:
        function = (
            partial(_run_module, self.function) if is_module(self.function) else self.function
        )
        return function(observations, state) if self.recurrent else (function(observations), None)

    def encoding(self, task: Task) -> Encoding:
        encode = partial(task.encoding, self.observation, self.action)
        if self.per_herder is not None or len(task.side.agents) == 1:
            return self._use(encode(bool(self.per_herder)))
        problems, choices = [], [(False, "the team's"), (True, "each herder's")]
        for per_herder, whose in reversed(choices) if self.one_by_one else choices:
            encoding = self._use(encode(per_herder))
            try:
                self.begin(0)
                encoding.accept(self._chunked(np.zeros_like(encoding.observations)))
            except Exception as error:  # a network may raise anything at a wrong size
                problems.append(f"on {whose} observation, {error}")
            else:
                return encoding
        raise PolicyError("; ".join(problems))

    def _use(self, encoding: Encoding) -> Encoding:
        self._slots_per_world = encoding.slots_per_world
        return encoding

    def memory_holder(self) -> None:
        """None: its memory is the state that it returns."""

    def begin(self, seed: int) -> None:
        super().begin(seed)
        self._chunked = batch_caller(self._call, self._slots_per_world, self.one_by_one)

    def act(self, encoding: Encoding) -> None:
        encoding.accept(self._chunked(encoding.observations))


def _run_module(module: "Module", observations: Array, *state: object) -> Any:
    import torch

    device = next((each.device for each in module.parameters()), None)
    with torch.no_grad():
        result = module(torch.as_tensor(observations, device=device), *state)
    actions = torch.as_tensor(result[0] if state else result).cpu().numpy()
    return (actions, result[1]) if state else actions
