"""A policy in Python whose episodes begin at different times, as an env's do."""

import warnings
from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any

from swarmsim.engine import Array
from swarmsim.errors import PolicyError
from swarmsim.state import State
from swarmsim.state.seeds import derived_seeds
from swarmsim.support.copies import Pickled, pickled
from swarmsim.tasks.encoding import Encoding


class Followers:
    """Each episode gets a copy of the policy as it was given, but for what that `shares`."""

    def __init__(
        self, policy: Any, encoding: Encoding, state: State, shares: Callable[[Any], bool]
    ) -> None:
        self._policy, self._state, self._original = policy, state, pickled(policy, shares)
        if self._original is None and state.worlds > 1:
            raise PolicyError(f"{policy.name!r} cannot be copied, so it cannot follow a batch")
        self._shares = shares
        self._encoding, self._copies = encoding, [policy] * state.worlds

    @cached_property
    def _encodings(self) -> list[Encoding]:
        return [self._encoding.of_world(world) for world in range(self._state.worlds)]

    def __getstate__(self) -> dict[str, object]:
        """Views would come back as copies."""
        return {name: value for name, value in vars(self).items() if name != "_encodings"}

    def save(self) -> tuple[str, list[Pickled]] | None:
        saved = [pickled(each, self._shares) for each in self._copies]
        if not all(saved):
            problem = "cannot be copied, so a snapshot does not hold what it remembers"
            warnings.warn(f"{self._policy.name!r} {problem}", stacklevel=1)
            return None
        return self._policy.name, list(filter(None, saved))

    def restore(self, saved: tuple[str, list[Pickled]] | None, repeats: int) -> None:
        """From a snapshot that was taken with another policy, it starts afresh."""
        if saved and saved[0] == self._policy.name:
            self._copies = [each.copy() for each in saved[1] for _ in range(repeats)]
        else:
            self._begin_in(self._state.everywhere)

    def begin(self) -> None:
        self._begin_in(self._state.restarting.nonzero()[0])

    def _begin_in(self, worlds: Array) -> None:
        seeds = derived_seeds(self._state.seed, "policy")
        for world in worlds:
            self._copies[world] = self._original.copy() if self._original else copy(self._policy)
            self._copies[world].begin(int(seeds[world]) % 2**32)

    def act(self) -> None:
        for policy, encoding in zip(self._copies, self._encodings, strict=True):
            policy.act(encoding)
