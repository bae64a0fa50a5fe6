"""A batch of episodes under a task's rules."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np

from swarmsim.kernels.compiler import Array
from swarmsim.kernels.schedule import Schedule, Stage
from swarmsim.kernels.scoring import count_steps
from swarmsim.senses import once
from swarmsim.simulators import GymSimulator
from swarmsim.tasks.actions import Action
from swarmsim.tasks.config import TaskConfig
from swarmsim.tasks.encoding import Encoding
from swarmsim.tasks.observations import Observation


class Task:
    """A simulator with its success rule, reward and sensing limits.

    `truth` is the world as it is, and `senses` the world as herders perceive it. The config's
    loggers run only if `logged`.
    """

    def __init__(
        self, config: TaskConfig, worlds: int = 1, threads: int = 1, logged: bool = False
    ) -> None:
        self.config, self.rules = config, config.task
        with config.blamed():
            self._build(deepcopy(config), worlds, threads, logged)

    def _build(self, parts: TaskConfig, worlds: int, threads: int, logged: bool) -> None:
        rules = parts.task
        self.simulator = simulator = GymSimulator(
            parts.populations,
            parts.interactions,
            parts.environment,
            parts.integrator,
            logger=parts.logger if logged else None,
            renderer=parts.renderer,
            controlled=rules.herders,
            targets=rules.targets,
            worlds=worlds,
            threads=threads,
            horizon=rules.horizon,
            sensing_radius=rules.sensing_radius,
            observation_noise=rules.observation_noise,
        )
        simulator.logbook.describe = self.config.resolved
        self.state, self.worlds = simulator.state, simulator.worlds
        self.truth = simulator.senses()
        self.senses = self.truth.limited(rules.sensing_radius, rules.observation_noise)

        self.steps, self.held = (self.state.add(name, dtype=np.int64) for name in ("steps", "held"))
        self.met, self.terminated, self.truncated, self.ended = (
            self.state.add(name, dtype=bool) for name in ("met", "terminated", "truncated", "ended")
        )
        self._reward = parts.reward
        rows = simulator.herders.count if parts.reward.per_herder else 1
        self.rewards = self.state.add("rewards", rows)
        counters = self.steps, self.held, self.terminated, self.truncated, self.ended
        self._scoring = once(
            [
                *self.truth.measure,
                *rules.success.stages(self.truth, self.met),
                count_steps.bind(self.met, rules.hold, rules.horizon, *counters),
                *parts.reward.stages(self.truth, self.rewards),
            ]
        )
        self._measure = simulator.schedule(self.truth.measure)

    def encoding(
        self,
        observation: Observation | None = None,
        action: Action | None = None,
        per_herder: bool = False,
    ) -> Encoding:
        """The task's own observation and action, unless a policy brings others."""
        with self.config.blamed():
            parts = deepcopy((observation or self.config.observation, action or self.config.action))
            return Encoding(self.senses, *parts, per_herder)

    def stepper(
        self, before: Sequence[Stage] = (), drive: Sequence[Stage] = (), after: Sequence[Stage] = ()
    ) -> Schedule:
        """One step of the simulator and the rules, between a caller's own stages."""
        scoring = self.truth.without_waste([*self._scoring, *after])
        return self.simulator.schedule([*before, *self.simulator.stages(drive), *scoring])

    def reset(self, worlds: Array, seeds: Sequence[int] | Array | None = None) -> None:
        """Start episodes in some worlds, given in rising order."""
        with self.config.blamed():
            self.simulator.reset_worlds(worlds, seeds)
        for array in (self.steps, self.held, self.met, self.terminated, self.truncated, self.ended):
            array[worlds] = 0
        self.rewards[:, worlds] = 0
        self.refresh(worlds)

    def refresh(self, worlds: Array) -> None:
        """Take the present positions as those from which progress is measured."""
        self._measure.run_on(int(worlds[0]), int(worlds[-1]) + 1)
        self._reward.begin(self.truth, worlds)

    def team_rewards(self) -> Array:
        """The last step's reward in each world, as a new array."""
        if len(self.rewards) == 1:
            return self.rewards[0].copy()
        return np.cumsum(self.rewards, axis=0)[-1] / len(self.rewards)
