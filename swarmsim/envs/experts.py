"""The policies that an env has been asked about, each of which follows its episodes."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from swarmsim.engine import Array, Schedule
from swarmsim.policies import load_policy
from swarmsim.policies.experts import advice
from swarmsim.state import Snapshot, State
from swarmsim.support.origins import is_ours
from swarmsim.tasks import Task
from swarmsim.tasks.encoding import Encoding

_PREFIX = "expert/"


class Experts:
    def __init__(self, state: State) -> None:
        self._state = state
        self.known: list[tuple[Encoding, object, Schedule]] = []

    def ask(self, policy: Any, task: Task, encoding: Encoding) -> Array:
        """`[slot, …]`: the actions that a policy would take now."""
        plain = hasattr(policy, "to_config") and is_ours(type(policy))
        key = policy.to_config() if plain else getattr(policy, "block", policy)
        advising = next(
            (x for own, known, x in self.known if (own, known) == (encoding, key)), None
        )
        if advising is None:
            advising = self._join(policy, task, encoding)
            kept = deepcopy(key) if isinstance(key, Mapping) and "policies" not in key else key
            self.known.append((encoding, kept, advising))
        advising.run()
        return encoding.actions.astype(encoding.action_space.dtype)

    def _join(self, policy: object, task: Task, encoding: Encoding) -> Schedule:
        """It joins the episodes under way as if they began now, and restarts with later ones."""
        state, role = self._state, f"{_PREFIX}{len(self.known)}"
        earlier = dict(state.starters)
        stages = advice(load_policy(policy, task.config), task, encoding, role)
        state.starters[f"{role}/reset"] = stages.reset
        state.restarting[:] = True
        own = [each for name, each in state.starters.items() if each is not earlier.get(name)]
        state.schedule([stage for each in own for stage in each]).run()
        return state.schedule(stages.decide)

    def completed(self, snapshot: Snapshot) -> Snapshot:
        """Those that joined after a snapshot was taken remember nothing in it."""
        worlds, arrays = len(snapshot.get("seed", ())), self._state.arrays
        own = (name for name in arrays if _PREFIX in name)
        return {name: np.zeros_like(arrays[name][..., :worlds]) for name in own} | dict(snapshot)
