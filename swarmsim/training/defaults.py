"""The recipe of a task that has none, in the task's own units."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from swarmsim.config.component import is_builtin
from swarmsim.config.documents import merge
from swarmsim.populations.agents import values_of
from swarmsim.tasks import Egocentric, Task, TaskConfig

# An `Egocentric` observation gets these, where the task does not set them.
_SEEN = {"claimed": 3, "nearest": 4, "fellows": 2, "herd": True, "distance_weight": 0.3}


def with_defaults(config: TaskConfig) -> Any:
    """The `training` section, laid over the default recipe unless a reward is chosen for it."""
    given = config.training or {}
    own_aim = "reward" in config.document or not is_builtin(type(config.task.success))
    if own_aim or not isinstance(given, Mapping) or given.get("algorithm", "PPO") != "PPO":
        return given
    shaping = given.get("shaping", {})
    if not isinstance(shaping, Mapping) or "type" in shaping:
        return given
    recipe = merge(default_recipe(config), given)
    if isinstance(seen := recipe["observation"], Mapping) and "distance_weight" in seen:
        matched = {"distance_weight": seen["distance_weight"]}
        return recipe | {"shaping": recipe["shaping"] | matched | dict(shaping)}
    return recipe


def default_recipe(config: TaskConfig) -> dict[str, Any]:
    """Lengths are in the task's own, and times in the `pace`: the steps a herder needs for that."""
    site, task = config.site, Task(config)
    length, speed = site.length, _speed(task)
    pace = max(length / (speed * site.step_duration), 2)
    routed = not site.routed and bool(task.truth.obstacles)
    # Episodes never end early, so that holding the targets is practised too.
    horizon = min(config.task.horizon, round(5 * pace * math.dist(*site.area) / length))
    observation = _observation(config, _SEEN | {"routed": routed, "speed": speed / 6})
    return {
        "steps": 8_000_000,
        "slots": 256,
        "observation": observation,
        "shaping": {
            "type": "HerderReward",
            "progress": 2.5 / length,
            "approach": 0.1 / (length * pace),
            "together": 1.2 / pace,
            "focus": 6,
            "core": 0.8,
            "distance_weight": _SEEN["distance_weight"],
            "routed": routed,
        },
        "overrides": {"task.horizon": horizon, "task.hold": 10**6},
        "activation": "relu",
        "log_std": -0.2,
        "final_rate": 0.03,
        "PPO": {
            "n_epochs": 1,
            "batch_size": 1024,
            "learning_rate": 3e-3,
            "gamma": round(1 - 1 / (8 * pace), 6),
            "gae_lambda": 0.9,
            "ent_coef": 0.01,
        },
    }


def _observation(config: TaskConfig, wanted: dict[str, Any]) -> dict[str, Any] | None:
    if type(config.observation) is not Egocentric:
        return None
    given = config.document.get("observation") or {}
    own = given if isinstance(given, Mapping) else config.observation.to_config()
    return {"type": "Egocentric", **wanted, **own}


def _speed(task: Task) -> float:
    """A herder's greatest, or what a limited acceleration gives it over the task's length."""
    task.reset(task.state.everywhere, [0])  # a limit may be drawn
    herders = task.truth.herders
    limit = float(np.mean(values_of(herders.limit)))
    if not 0 < limit < math.inf:  # training refuses such herders, but the task may be fine
        return 1.0
    return math.sqrt(2 * limit * task.config.site.length) if hasattr(herders, "velocity") else limit
