"""What a task keeps of the recipe that it inherits through `extends`."""

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from swarmsim.config.documents import Document, is_builtin_key, layer_of, resolve_path
from swarmsim.config.yaml_io import read_yaml
from swarmsim.navigation.scenario import Scenario
from swarmsim.tasks import TaskConfig

# The power of length in each of the shaping's parameters that has one. Times are counted in steps.
_POWERS = {"reach": 1, "standoff": 1, "clearance": 1, "progress": -1, "approach": -1, "chase": -1}
# The corners of a start. They follow the size of the ground, so that they stay on it.
_CORNERS = "low", "high"
# It stays the same number of the task's own steps.
_PERIOD = "integrator.control_period"
# A block under one of these names, such as a term of a `Sum`, is no length itself.
_SCALED = *_POWERS, *_CORNERS, _PERIOD


def training_section(config: TaskConfig) -> Document:
    """Inherited shaping is left out if the reward or the success rule has been set since."""
    section, document = dict(config.training or {}), config.document
    written = layer_of(document, "training", "shaping")
    objective = max(layer_of(document, "reward"), layer_of(document, "task", "success"))
    if isinstance(section.get("shaping"), Mapping) and written < min(objective, 0):
        del section["shaping"]
    return _in_own_lengths(section, config.scenario)


def without_builtin_mixture(section: Document) -> Document:
    """That was written for the built-in shaping, and goes with it."""
    inherited = any(key == "mixture" and is_builtin_key(key) for key in section)
    return section | {"mixture": []} if inherited else section


def _in_own_lengths(block: Any, scenario: Scenario) -> Any:
    """A block, with the lengths and periods from a built-in task's file rescaled to `scenario`."""
    if isinstance(block, list):
        return [_in_own_lengths(item, scenario) for item in block]
    if not isinstance(block, Mapping):
        return block
    return {
        key: _rescaled(key, value, scenario)
        if is_builtin_key(key) and key in _SCALED and not isinstance(value, Mapping)
        else _in_own_lengths(value, scenario)
        for key, value in block.items()
    }


def _rescaled(key: Any, value: Any, scenario: Scenario) -> Any:
    original = _scenario_of(key.file)
    if key == _PERIOD:
        return round(value / original.step_duration) * scenario.step_duration
    if key in _CORNERS:
        return np.multiply(value, math.dist(*scenario.area) / math.dist(*original.area)).tolist()
    return value * (scenario.length / original.length) ** _POWERS[key]


@cache
def _scenario_of(file: Path) -> Scenario:
    return TaskConfig.load(file).scenario


def recorded_training(run: Any) -> Document:
    """The `training` section of a run that is started from, if its folder has one."""
    if not isinstance(run, str | Path) or not (path := resolve_path(run) / "config.yaml").exists():
        return {}
    return read_yaml(path).get("training", {})


def users_own(config: TaskConfig) -> Document:
    """The `training` section, without the keys that a built-in task was the last to set."""
    return _without_builtin_keys(training_section(config))


def chooses_observation(config: TaskConfig) -> bool:
    """Whether the user has set any key of the learners' observation, or of that in training."""
    block: Any = _without_builtin_keys(config.document)
    for key in config.learner.key("observation").split("."):
        block = block.get(key) if isinstance(block, Mapping) else None
    return bool(block or users_own(config).get("observation"))


def _without_builtin_keys(block: Mapping[str, Any]) -> Document:
    own = {}
    for key, value in block.items():
        if isinstance(value, Mapping) and (within := _without_builtin_keys(value)):
            own[key] = within
        elif not isinstance(value, Mapping) and not is_builtin_key(key):
            own[key] = value
    return own
