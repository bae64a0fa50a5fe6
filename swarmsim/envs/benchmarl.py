"""Any task as one of BenchMARL's. It needs the extra `marl`."""

from collections.abc import Callable
from functools import partial

import torch
from benchmarl.environments import TaskClass
from benchmarl.experiment import Experiment
from tensordict import TensorDict, TensorDictBase
from torchrl.data import Categorical, Composite
from torchrl.envs import EnvBase, ExplorationType, set_exploration_type

from swarmsim.config.documents import Overrides
from swarmsim.envs.torchrl import SwarmTorchRLEnv, group_name
from swarmsim.errors import ConfigError, PolicyError, unknown
from swarmsim.policies import Batched
from swarmsim.tasks.config import TaskConfig, TaskSource


class _Actor(torch.nn.Module):
    """A group's policy, as a module from `[slot, entry]` to actions."""

    def __init__(self, policy: torch.nn.Module, group: str, agents: int) -> None:
        super().__init__()
        self.policy, self.group, self.agents = policy, group, agents

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        observations = rows.unflatten(0, (-1, self.agents))
        group = TensorDict({"observation": observations}, observations.shape[:2])
        with set_exploration_type(ExplorationType.DETERMINISTIC):
            chosen = self.policy(TensorDict({self.group: group}, observations.shape[:1]))
        return chosen[self.group, "action"].flatten(0, 1)


class SwarmTask(TaskClass):
    """The `task` of a BenchMARL `Experiment` or `Benchmark`, whose envs are `SwarmTorchRLEnv`s.

    Args:
        task: A built-in task's name, a YAML file's path, a dict or a `TaskConfig`.
        overrides: New values for the task's dotted keys.
        threads: How many threads step the worlds.
        backend: `cpu`, `python` or `cuda`; by default the current one.
        ignore_mask: Accept a task whose learners may be absent. BenchMARL cannot leave their
            samples out, and learns from them as from episodes that end at once with no reward.
    """

    def __init__(
        self,
        task: TaskSource = "Gather-v0",
        overrides: Overrides | None = None,
        *,
        threads: int = 1,
        backend: str | None = None,
        ignore_mask: bool = False,
    ) -> None:
        # BenchMARL stores and logs the config, so it is plain data that needs no other file.
        resolved = TaskConfig.load(task, overrides).resolved()
        super().__init__(
            resolved["name"], {"task": resolved, "threads": threads, "backend": backend}
        )
        env = SwarmTorchRLEnv(**self.config)
        # For each group, whether its actions are.
        specs = env.full_action_spec.values(True, True)
        self._are_discrete = [isinstance(each, Categorical) for each in specs]
        for group in env.group_map:
            if (group, "done") in env.done_keys and not ignore_mask:
                problem = f"{group} may be absent, and BenchMARL would learn from them even then"
                advice = "pass ignore_mask=True and turn its share_param_critic off"
                raise ConfigError(f"{problem}; use swarmsim.train, or {advice}")

    @staticmethod
    def env_name() -> str:
        return "swarmsim"

    def get_env_fun(
        self,
        num_envs: int,
        continuous_actions: bool,
        seed: int | None,
        device: "str | torch.device",
    ) -> Callable[[], EnvBase]:
        return partial(SwarmTorchRLEnv, **self.config, num_envs=num_envs, seed=seed, device=device)

    def supports_continuous_actions(self) -> bool:
        return not any(self._are_discrete)

    def supports_discrete_actions(self) -> bool:
        return all(self._are_discrete)

    def max_steps(self, env: EnvBase) -> int:
        return self.config["task"]["task"]["horizon"]

    def has_render(self, env: EnvBase) -> bool:
        return True

    def group_map(self, env: EnvBase) -> dict[str, list[str]]:
        return env.group_map

    def observation_spec(self, env: EnvBase) -> Composite:
        spec = env.full_observation_spec_unbatched.clone()
        for key in "state", "info", *((group, "mask") for group in env.group_map):
            del spec[key]
        return spec

    def state_spec(self, env: EnvBase) -> Composite:
        return Composite(state=env.full_observation_spec_unbatched["state"])

    def action_spec(self, env: EnvBase) -> Composite:
        return env.full_action_spec_unbatched

    def info_spec(self, env: EnvBase) -> None:
        """The info is the world's, and no group's."""

    def action_mask_spec(self, env: EnvBase) -> None:
        """Every action is always allowed."""

    def policy(self, experiment: Experiment, group: str = "herders") -> Batched:
        """A group's deterministic policy, as it is now, for `swarmsim.evaluate`.

        Args:
            experiment: A BenchMARL `Experiment` on this task, whose model is not recurrent.
            group: The name of the group.
        """
        if experiment.model_config.is_rnn:
            raise PolicyError("a recurrent BenchMARL model is scored only by its experiment")
        if group not in experiment.group_map:
            raise PolicyError(unknown("group", group, experiment.group_map))
        own = next(
            x for x in TaskConfig.load(self.config["task"]).lineups if group_name(x) == group
        )
        actor = _Actor(experiment.group_policies[group], group, len(experiment.group_map[group]))
        return Batched(actor, per_herder=True, observation=own.observation, action=own.action)

    @staticmethod
    def log_info(batch: TensorDictBase) -> dict[str, float]:
        """The success rate of the episodes that have ended in a batch."""
        won = batch["next", "info", "is_success"][batch["next", "done"]]
        return {"collection/success_rate": won.float().mean().item()} if len(won) else {}
