"""Learned policies that need torch, as plain weights beside the names of their classes."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from swarmsim.config import formats
from swarmsim.config.documents import Document
from swarmsim.engine import Array
from swarmsim.errors import PolicyError
from swarmsim.policies.archives import read_archive
from swarmsim.policies.base import PolicyStages
from swarmsim.policies.network import Network, Saved, reading_policy
from swarmsim.policies.sources import SourceCheck
from swarmsim.tasks import Action, Observation, Task
from swarmsim.tasks.encoding import action_space_of


@dataclass(eq=False)
class SavedModel(Saved):
    """An SB3 policy that no `Network` can stand for. It is made again from its `design`."""

    design: dict[str, Any]  # as `sb3/building.py` takes it
    weights: dict[str, Array]
    observation: Observation
    action: Action
    per_herder: bool
    sizes: tuple[int, int]  # of an observation and of an action
    choices: int | None
    about: dict[str, Any] = field(default_factory=dict)
    name: str = "network"

    runs_users_code = True

    def __post_init__(self) -> None:
        self._sources = SourceCheck()
        if not all(np.isfinite(each).all() for each in self.weights.values()):
            raise PolicyError("the network's weights hold NaN or infinity")

    @cached_property
    def _policy(self) -> Any:
        from swarmsim.policies.sb3.building import rebuilt

        (inputs, outputs), bound = self.sizes, self.observation.limit
        spaces = Box(-bound, bound, (inputs,)), action_space_of(outputs, self.choices)
        return rebuilt(self.design, self.observation, spaces, self.weights)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_policy"}

    def __call__(self, observation: Array) -> Array:
        """The action for one observation, or for each in a batch."""
        actions, state = self.predict(observation)
        if state is not None:
            raise PolicyError(f"{self.name} has memory, so call its predict(observation, state)")
        return actions

    def predict(
        self,
        observation: Array,
        state: object = None,
        episode_start: Array | None = None,
        *_: object,
        **__: object,
    ) -> tuple[Array, Any]:
        """As an SB3 model's deterministic `predict`."""
        if misfit := self._sources.misfit(np.asarray(observation), self.observation, self.action):
            raise PolicyError(f"{self.name} {misfit}")
        return self._policy.predict(observation, state, episode_start, deterministic=True)

    def stages(self, task: Task) -> PolicyStages:
        from swarmsim.policies.sb3.lineage import Lineage
        from swarmsim.policies.sb3.models import ModelPolicy

        self.check_side(task)
        lineage = Lineage(self.observation, self.action, self.per_herder)
        return ModelPolicy(self._policy, self.name, True, lineage).stages(task)

    def description(self) -> Document:
        parts = {"observation": self.observation.to_config(), "action": self.action.to_config()}
        return parts | {name: getattr(self, name) for name in _PLAIN}

    def arrays(self) -> dict[str, Array]:
        return self.weights


_PLAIN = "design", "per_herder", "sizes", "choices", "about"


def load_saved(path: str | Path) -> Network | SavedModel:
    """Whichever of the two `save` wrote there."""
    saved, arrays = read_archive(Path(path), formats.POLICY)
    if "design" not in saved:
        return Network.from_archive(path, saved, arrays)
    with reading_policy(path):
        return SavedModel(
            weights=arrays,
            observation=Observation.from_config(saved["observation"]),
            action=Action.from_config(saved["action"]),
            name=str(path),
            **{name: saved[name] for name in _PLAIN},
        )
