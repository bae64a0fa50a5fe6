"""Policies written as plain Python: a callable from one observation to one action."""

import inspect
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from swarmsim.kernels.compiler import Array
from swarmsim.policies.base import Pilot, Policy
from swarmsim.tasks import Task
from swarmsim.tasks.encoding import Encoding


class FunctionPolicy(Policy):
    """It sees what a `SwarmEnv` would give it. If it has a `reset`, that starts each episode.

    Such code may keep state or draw from global generators, so its episodes run one by one.
    """

    sequential = True

    def __init__(self, function: Any) -> None:
        self.function = function
        self.name = getattr(function, "__name__", type(function).__name__)

    def encoding(self, task: Task) -> Encoding:
        return task.encoding()

    def act(self, encoding: Encoding) -> None:
        encoding.accept(self.function(encoding.observations[0].copy()), batched=False)

    def begin(self, seed: int) -> None:
        if reset := getattr(self.function, "reset", None):
            reset(seed) if inspect.signature(reset).parameters else reset()

    def pilot(self, task: Task) -> Pilot:
        encoding = self.encoding(task)

        def reset(seeds: Array) -> None:
            seed = int(seeds[0]) % 2**32
            _seed_global_generators(seed)
            self.begin(seed)

        decide = [*encoding.observe, lambda: self.act(encoding), *encoding.actuator.decode]
        return Pilot(decide, encoding.actuator.drive, reset)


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
