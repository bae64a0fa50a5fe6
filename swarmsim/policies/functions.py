"""Policies written as plain Python: a callable from one observation to one action."""

import inspect
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from swarmsim.engine import Stage
from swarmsim.policies.base import Policy, PolicyStages
from swarmsim.policies.followers import Followers
from swarmsim.state.seeds import derived_seeds
from swarmsim.support.origins import is_users
from swarmsim.tasks import Task
from swarmsim.tasks.encoding import Encoding


class FunctionPolicy(Policy):
    """It sees what a `SwarmEnv` would give it. If it has a `reset`, that starts each episode.

    If not, what it keeps in its attributes lasts for one episode, as a component's does.
    Such code may keep state or draw from global generators, so its episodes run one by one.
    """

    sequential = runs_users_code = may_remember = True
    # Whether a call may hold the slots of only one herder, so that no row can be read for another.
    one_by_one = False

    def __init__(self, function: Any) -> None:
        self.function = function
        self.name = getattr(function, "__name__", type(function).__name__)

    def encoding(self, task: Task) -> Encoding:
        return task.encoding()

    def act(self, encoding: Encoding) -> None:
        observation = encoding.hand_out_first()
        encoding.accept(self.function(observation), batched=False)

    def memory_holder(self) -> Any:
        """The object whose attributes are to be put back between episodes, if any."""
        function = self.function.func if isinstance(self.function, partial) else self.function
        holder = getattr(function, "__self__", function)
        has_attributes = isinstance(getattr(holder, "__dict__", None), dict)
        if not has_attributes or hasattr(self.function, "reset") or isinstance(holder, Policy):
            return None
        return holder if is_users(type(holder)) else None

    def begin(self, seed: int) -> None:
        if reset := getattr(self.function, "reset", None):
            reset(seed) if inspect.signature(reset).parameters else reset()

    def stages(self, task: Task) -> PolicyStages:
        self.one_by_one = task.side.certified
        encoding = self.encoding(task)
        act, reset = (self._staggered if task.side.staggered else self._in_step)(task, encoding)
        decide = [*encoding.observe, act, *encoding.actuator.decode]
        local = encoding.is_local and (self.one_by_one or encoding.slots_per_world == 1)
        return PolicyStages(decide, encoding.actuator.drive, reset, encoding=encoding, local=local)

    def _staggered(self, task: Task, encoding: Encoding) -> tuple[Stage, list[Stage]]:
        """The global generators are left alone, since a learner may be drawing from them."""
        if self.may_remember:
            followers = Followers(self, encoding, task.state, is_module)
            if not (type(self) is FunctionPolicy and inspect.isfunction(self.function)):
                task.senses.state.keep("followers", followers)  # a bare function has no copies
            return followers.act, [followers.begin]
        own = copy(self)
        own.begin(0)
        return partial(own.act, encoding), []

    def _in_step(self, task: Task, encoding: Encoding) -> tuple[Stage, list[Stage]]:
        def reset() -> None:
            seed = int(derived_seeds(task.state.seed, "policy")[0]) % 2**32
            _seed_global_generators(seed)
            self.begin(seed)

        act: Any = partial(self.act, encoding)
        if (holder := self.memory_holder()) is not None:
            act = task.senses.state.hook("policy", holder, act)
        return act, [reset]


def is_module(candidate: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(candidate, torch.nn.Module)


def _seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


@contextmanager
def global_generators_kept() -> Iterator[None]:
    """Leave the global generators as they were found."""
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
        yield


class PredictingPolicy(FunctionPolicy):
    """An object with SB3's `predict`, which is handed back its state if it takes one."""

    can_sample = True

    def __init__(self, model: Any, deterministic: bool) -> None:
        super().__init__(model)
        self.deterministic = deterministic

    def begin(self, seed: int) -> None:
        super().begin(seed)
        self._state, self._first = None, True
        self._accepted = inspect.signature(self.function.predict).parameters

    def act(self, encoding: Encoding) -> None:
        offered = {"state": self._state, "episode_start": np.array([self._first])}
        keywords = {name: value for name, value in offered.items() if name in self._accepted}
        observation, self._first = encoding.hand_out_first(), False
        result = self.function.predict(observation, deterministic=self.deterministic, **keywords)
        self._state = result[1] if "state" in keywords else None
        encoding.accept(result[0], batched=False)
