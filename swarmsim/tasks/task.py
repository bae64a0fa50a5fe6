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
from swarmsim.tasks.feasibility import check_goal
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
        check_goal(parts)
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
        self.horizon = np.full(self.worlds, rules.horizon)
        rows = simulator.herders.count if parts.reward.per_herder else 1
        self.rewards = self.state.add("rewards", rows)
        counters = self.steps, self.held, self.terminated, self.truncated, self.ended
        self._payer = payer = parts.reward.payer(self.truth, self.rewards)
        self._scoring = once(
            [
                *self.truth.measure,
                *rules.success.stages(self.truth, self.met),
                count_steps.bind(self.met, rules.hold, self.horizon, *counters),
                *payer.after_step,
            ]
        )
        self._measure = simulator.schedule(
            self.truth.without_waste([*self.truth.measure, *payer.baseline])
        )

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
        self,
        before: Sequence[Stage] = (),
        drive: Sequence[Stage] = (),
        after: Sequence[Stage] = (),
        moved: Sequence[Stage] = (),
    ) -> Schedule:
        """One step and its scoring, between `before` and `after`.

        Each of its substeps lies between `drive` and `moved`.
        """
        baseline = [] if self._payer.carries_baseline else self._payer.baseline
        scoring = self.truth.without_waste([*self._scoring, *after])
        step = self.simulator.stages(drive, moved)
        return self.simulator.schedule([*before, *baseline, *step, *scoring])

    def reset(self, worlds: Array, seeds: Sequence[int] | Array | None = None) -> None:
        """Start episodes in some worlds, given in rising order."""
        with self.config.blamed():
            self.simulator.reset_worlds(worlds, seeds)
        for array in (self.steps, self.held, self.met, self.terminated, self.truncated, self.ended):
            array[worlds] = 0
        self.rewards[:, worlds] = 0
        self.refresh(int(worlds[0]), int(worlds[-1]) + 1)

    def refresh(self, lo: int = 0, hi: int | None = None) -> None:
        """Measure the present positions, and take them as those from which progress counts."""
        paid = self.rewards.copy()
        self._measure.run_on(lo, hi or self.worlds)
        self.rewards[...] = paid

    def team_rewards(self) -> Array:
        """The last step's reward in each world, as a new array."""
        if len(self.rewards) == 1:
            return self.rewards[0].copy()
        return np.cumsum(self.rewards, axis=0)[-1] / len(self.rewards)
