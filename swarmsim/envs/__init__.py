"""Thin interfaces to one batched task: Gymnasium, Stable-Baselines3 (`.sb3`) and PettingZoo."""

from typing import TYPE_CHECKING

import gymnasium as gym

from swarmsim.config.documents import Overrides, named_tasks
from swarmsim.envs.single import SwarmEnv
from swarmsim.envs.vector import SwarmVectorEnv
from swarmsim.tasks.config import TaskSource

if TYPE_CHECKING:
    from swarmsim.envs.parallel import SwarmParallelEnv

__all__ = ["SwarmEnv", "SwarmVectorEnv", "parallel_env"]


def parallel_env(
    task: TaskSource = "Gather-v0",
    overrides: Overrides | None = None,
    render_mode: str | None = None,
    backend: str | None = None,
) -> "SwarmParallelEnv":
    """A `SwarmParallelEnv`: a PettingZoo parallel environment, with an agent for each that learns.

    Args:
        task: A built-in task's name, a YAML file's path, a dict or a `TaskConfig`.
        overrides: New values for the task's dotted keys.
        render_mode: `human`, `rgb_array`, or None for no rendering.
        backend: `cpu`, `python` or `cuda`; by default the current one.
    """
    from swarmsim.envs.parallel import SwarmParallelEnv

    return SwarmParallelEnv(task, overrides, render_mode, backend)


# No step limit is registered: it would silently cap a longer horizon from the overrides.
for _name in named_tasks():
    gym.register(
        f"swarmsim/{_name}",
        entry_point="swarmsim.envs:SwarmEnv",
        vector_entry_point="swarmsim.envs:SwarmVectorEnv",
        kwargs={"task": _name},
    )
