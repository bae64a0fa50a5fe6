"""The PettingZoo parallel environment."""

from copy import deepcopy
from itertools import chain, compress
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Space
from numpy.typing import ArrayLike
from pettingzoo import ParallelEnv

from swarmsim.config.documents import Overrides
from swarmsim.engine import Array
from swarmsim.envs.batch import Batch, HoldsBatch, env_arguments, refuse_options
from swarmsim.envs.infos import Info
from swarmsim.errors import ActionError, ConfigError, unknown
from swarmsim.support.checks import check_count, numeric_action
from swarmsim.support.exclusive import exclusive
from swarmsim.tasks.config import TaskSource


class SwarmParallelEnv(HoldsBatch, ParallelEnv[str, Array, Any]):
    """One world, with an agent `herder_0`, `herder_1` and so on for each herder that learns.

    Those of another population among `task.learners` go by its name, as in `targets_0`.

    `agents` has those that take part now. One that leaves or freezes is terminated, and one that
    joins is first seen in the results of that step. While there are none, the world runs on.

    Args:
        task: A built-in task's name, a YAML file's path, a dict or a `TaskConfig`.
        overrides: New values for the task's dotted keys.
        render_mode: `human`, `rgb_array`, or None for no rendering.
        backend: `cpu`, `python` or `cuda`; by default the current one.
    """

    def __init__(
        self,
        task: TaskSource = "Gather-v0",
        overrides: Overrides | None = None,
        render_mode: str | None = None,
        backend: str | None = None,
    ) -> None:
        arguments = env_arguments(
            task, overrides=overrides, render_mode=render_mode, backend=backend
        )
        self._adopt(Batch(**arguments, per_herder=True, every_side=True))
        name = self.batch.task.config.name
        self.metadata = self.batch.metadata() | {"name": name, "is_parallelizable": True}
        self.agents: list[str] = []
        self.observation_spaces, self.action_spaces = {}, {}
        # For each of the batch's `learners`, the names of its agents.
        self._names: list[list[str]] = []
        for seen, encoding in self.batch.learners:
            self._names.append(seen.side.lineup.agent_names)
            for agent in self._names[-1]:
                self.observation_spaces[agent] = deepcopy(encoding.observation_space)
                self.action_spaces[agent] = deepcopy(encoding.action_space)
        self.possible_agents = list(chain(*self._names))

    @property
    def max_cycles(self) -> int:
        """The horizon, in steps. It may be set."""
        return self.batch.task.horizon.item()

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        check_count("max_cycles", steps)
        self.batch.task.horizon[:] = steps

    def observation_space(self, agent: str) -> Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space:
        return self.action_spaces[agent]

    @exclusive
    def reset(
        self, seed: int | None = None, options: dict[str, object] | None = None
    ) -> tuple[dict[str, Array], dict[str, Info]]:
        """Start the episode of this `seed`, or else the next one. It takes no `options`."""
        refuse_options(options, "options")  # the placeholder that PettingZoo's API test passes
        self.batch.reset(self.simulator.state.everywhere, None if seed is None else [seed])
        self._await_agents()
        if self.render_mode == "human":
            self.render()
        return self._observations(self.agents), self._infos(self.agents)

    @exclusive
    def step(
        self, actions: dict[str, ArrayLike]
    ) -> tuple[
        dict[str, Array], dict[str, float], dict[str, bool], dict[str, bool], dict[str, Info]
    ]:
        """Apply `actions`, which has one for each of the `agents`, for one step of the task."""
        if not self.agents:
            raise ResetNeeded("call reset before step")
        if set(actions) != set(self.agents):
            raise ActionError(f"expected actions for {self.agents}, found {list(actions)}")
        self._step(actions)
        task, acted, staying = self.batch.task, self.agents, set(self._present())
        rewards = (side.slot_rewards(x.slots).tolist() for side, x in self.batch.learners)
        earned = self._of(acted, chain(*rewards))
        left = set(acted) - staying
        self._await_agents()
        told = list(dict.fromkeys([*acted, *self.agents]))
        if self.render_mode == "human":
            self.render()
        return (
            self._observations(told),
            {agent: earned.get(agent, 0.0) for agent in told},
            {agent: agent in left or task.terminated.item() for agent in told},
            {agent: agent not in left and task.truncated.item() for agent in told},
            self._infos(told),
        )

    def _step(self, actions: dict[str, ArrayLike]) -> None:
        """An agent that has no action stands still."""
        for names, (_, encoding) in zip(self._names, self.batch.learners, strict=True):
            idle = np.zeros(shape := encoding.action_shape)
            encoding.accept([numeric_action(actions.get(x, idle), shape) for x in names])
        self.batch.step(self.batch.encoding.actions)
        self.simulator.check_finite()

    def _present(self) -> list[str]:
        present = (~side.absent_slots(x.slots, per_herder=True) for side, x in self.batch.learners)
        return list(compress(self.possible_agents, chain(*present)))

    def _await_agents(self) -> None:
        """Step until any agent is present, or the episode has ended."""
        batch = self.batch
        while not (batch.task.ended[0] or self._present()):
            self._step({})
        self.agents = [] if batch.task.ended[0] else self._present()

    def _of(self, agents: list[str], by_slot: Any) -> dict[str, Any]:
        everyone = dict(zip(self.possible_agents, by_slot, strict=True))
        return {agent: everyone[agent] for agent in agents}

    def _observations(self, agents: list[str]) -> dict[str, Array]:
        rows = (each.hand_out(each.observations.copy()) for _, each in self.batch.learners)
        return self._of(agents, chain(*rows))

    def _infos(self, agents: list[str]) -> dict[str, Info]:
        return {agent: self.batch.info(0) for agent in agents}

    @exclusive
    def state(self) -> Array:
        """The true state, whatever the herders sense, laid out as a `Positions` observation."""
        return super().state()[0]

    @exclusive
    def expert(self, controller: object = "heuristic", team: str | None = None) -> Any:
        """By agent of one side, the action that a policy would take now.

        Args:
            controller: Any policy, as for `evaluate`.
            team: The name of one of that side's populations. By default, the first that learns.
        """
        sides = {
            x: n for n, (task, _) in enumerate(self.batch.learners) for x in task.side.team.names
        }
        if team not in (None, *sides):
            raise ConfigError(unknown("learning team", team, sides))
        side = sides[team] if team else 0
        actions = zip(self._names[side], self.batch.expert(controller, side), strict=True)
        return {agent: action for agent, action in actions if agent in self.agents}

    def render(self) -> Array | None:
        return self.simulator.render()

    def close(self) -> None:
        self.simulator.close()
