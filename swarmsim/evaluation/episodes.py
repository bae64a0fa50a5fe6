"""Running a policy through a fixed list of episodes."""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from typing import Any

import numpy as np

from swarmsim.config.component import Settings
from swarmsim.config.fields import Natural
from swarmsim.engine import Array, default_backend
from swarmsim.engine.cpu.shortcuts import TILE
from swarmsim.errors import ActionError, DivergenceError, PolicyError, SwarmSimError
from swarmsim.evaluation.device import player
from swarmsim.evaluation.tally import Tally, Totals
from swarmsim.policies import Policy
from swarmsim.policies.functions import global_generators_kept
from swarmsim.policies.given import with_given
from swarmsim.policies.leaks import CommonData
from swarmsim.policies.planning import BudgetSpent
from swarmsim.sensing.percepts import are_built_in
from swarmsim.simulators.phases import StepStages
from swarmsim.tasks import Task, TaskConfig

Row = dict[str, Any]

# A batch of about this many agents stays in the processor's cache.
_AGENTS_PER_BATCH = 15_000
_AGENTS_ON_A_GPU = 2_000_000
# These are unknown for an episode that was stopped for going over its budget.
_OF_A_WHOLE_EPISODE = (
    "return",
    "gathering_steps",
    "fraction_captured",
    "path_length",
    "control_effort",
    "lost_target",
)


class Budget(Settings):
    """At most `calls` to the model for each action. If `strict`, more fails the episode."""

    calls: Natural | None = None
    strict: bool = True


UNLIMITED = Budget()


class Episodes:
    """A batch of episodes under one policy, which start together and end one by one."""

    def __init__(self, task: Task, policy: Policy, budget: Budget = UNLIMITED) -> None:
        self.task, self.policy, self.budget = task, policy, budget
        task.require_one_side()
        try:
            acting = policy.stages(task)
        except SwarmSimError as error:
            problem = f"policy {policy.name!r} does not fit {task.config.name}, from episode 0 on"
            raise PolicyError(f"{problem}: {error}") from None
        (self.acting,), given = with_given(task, acting)
        self._draws = [*acting.draws, *given.draws]
        if task.simulator.backend == "cuda":
            from swarmsim.engine.cuda.programs import refuse_host_work

            refuse_host_work([*self.acting.decide, *self.acting.drive], f"policy {policy.name!r}")
            refuse_host_work([*given.decide, *given.drive], "a policy of the teams")
        self._local = self.acting.local
        team = [
            *self.acting.decide,
            *self.acting.drive,
            *(() if task.side.is_whole else given.decide),
        ]
        may_leak = self._local and task.senses.herders.count > 1 and not are_built_in(team)
        self._common = CommonData(team if may_leak else ())
        self._tally = tally = Tally(task)
        self.totals = tally.totals
        if model := self.acting.model:
            model.running, model.strict = self.totals.running, budget.strict
            model.budget = math.inf if budget.calls is None else budget.calls

        self._decision_seconds: list[float] = []
        self._reset = task.simulator.schedule(self.acting.reset)
        evaluating = StepStages(
            decode=given.decide,
            remember=tally.before,
            steer=[*self.acting.drive, *given.drive],
            track=tally.moved,
            observe=tally.scored,
        )
        # The decision runs by itself, so that it can be timed and held to its budget.
        self._decide, self.step = task.stepper(self.acting.decide, evaluating).split("act")

    def play(self, seeds: Array, first: int = 0) -> Iterator[None]:
        """Pauses at the start and after each step. `first` numbers the first of these episodes."""
        with global_generators_kept() if self.policy.runs_users_code else nullcontext():
            self._begin(seeds, first)
            self._common.look()
            yield
            step = 0
            while self.totals.running.any():
                self._choose_actions()
                step += 1
                if step.bit_count() == 1:  # ever less often, since the data may be large
                    self._check_local()
                running = self.totals.running.copy()
                self.step.run()
                self._check_finite(running)
                yield
            self._check_local()

    def _check_local(self) -> None:
        if self._local and self._common and (name := self._common.changed()):
            problem = f"policy {self.policy.name!r} changes data that all herders share ({name})"
            advice = "keep what a herder remembers in `self`"
            if self.acting.certified:
                raise PolicyError(f"{problem}, so it cannot be certified as local; {advice}")
            warnings.warn(f"{problem}, so its score counts as central; {advice}", stacklevel=1)
            self._local = False

    def finish(self, seeds: Array, first: int = 0) -> None:
        """`play`, with no pauses."""
        if self.task.simulator.backend != "cuda":
            for _ in self.play(seeds, first):
                pass
            return
        self._begin(seeds, first)
        began = self.totals.running.copy()
        self._decision_seconds = [each / self.task.worlds for each in self._on_gpu()]
        self._check_finite(began)

    @cached_property
    def _on_gpu(self) -> Callable[[], list[float]]:
        return player(self.task.state, self._decide, self.step, self.totals.running)

    def _begin(self, seeds: Array, first: int) -> None:
        task, self._seeds, self._first = self.task, seeds, first
        task.state.forget()
        task.reset(task.state.everywhere, np.resize(seeds, task.worlds))
        self._decide.compile()  # not part of the decision time
        for total in *self.totals, *(x for each in self._tally.extras.values() for x in each[1:]):
            total[:] = 0
        self.totals.running[: len(seeds)] = True
        self.totals.captured[:] = task.truth.herd.captured
        self._tally.previous.array[...] = task.truth.herders.coordinates[:2]
        beyond = np.fmax(_from_goal(task) - task.truth.goal.radius, 0)
        self._initial_distance = np.cumsum(beyond, axis=0)[-1]
        self._tally.escape_radius[:] = task.rules.escape_radius or _escape_radius(task)
        self._most_calls = np.zeros(task.worlds, np.int64)
        self._decision_seconds = []
        if self.acting.model:
            self.acting.model.total[:] = 0
        with self._naming_the_episode():
            self._reset.run()

    def _check_finite(self, running: Array) -> None:
        """A world whose episode is over still steps with the rest, and may do as it likes."""
        self.task.state.diverged &= running
        try:
            self.task.simulator.check_finite()
        except DivergenceError as error:
            episode = (
                f"episode {self._first + error.worlds[0]} (seed {self._seeds[error.worlds[0]]})"
            )
            raise DivergenceError(f"{episode}: {error}", error.worlds) from None

    def _choose_actions(self) -> None:
        model = self.acting.model
        if model:
            model.calls[:] = 0
        with self._naming_the_episode(), suppress(BudgetSpent):
            began = time.perf_counter()
            try:
                self._decide.run()
            finally:
                self._decision_seconds.append((time.perf_counter() - began) / self.task.worlds)
        if model:
            np.maximum(self._most_calls, model.calls, out=self._most_calls)
            if model.strict:
                self.totals.running[model.calls > model.budget] = False

    @contextmanager
    def _naming_the_episode(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            worlds = np.flatnonzero(self.totals.running)
            if isinstance(error, ActionError) and error.row is not None and self.task.worlds > 1:
                worlds = np.array([error.row // self.acting.slots_per_world % len(self._seeds)])
            where = f"episode {self._first + worlds[0]} (seed {self._seeds[worlds[0]]})"
            if len(worlds) > 1:
                where += f" or another of the batch up to episode {self._first + worlds[-1]}"
            cause = (
                error if isinstance(error, SwarmSimError) else f"{type(error).__name__}: {error}"
            )
            step = self.totals.length[worlds[0]]
            problem = f"policy {self.policy.name!r} failed in {where}, step {step}: {cause}"
            raise PolicyError(problem) from error

    def rows(self) -> list[Row]:
        """The metrics of the episodes just played."""
        elapsed = np.cumsum(self._decision_seconds)
        return [self._row(world, elapsed) for world in range(len(self._seeds))]

    def _row(self, world: int, elapsed: Array) -> Row:
        totals = Totals(*(total.item(world) for total in self.totals))
        most_calls = self._most_calls.item(world)
        over_budget = self.budget.calls is not None and most_calls > self.budget.calls
        disqualified = over_budget and self.budget.strict
        decisions = int(totals.length) + disqualified
        calls = self.acting.model.total.item(world) if self.acting.model else 0
        distance = self._initial_distance.item(world)
        drawn = [name for name, masks in self._draws if all(each[world] for each in masks)]
        row: Row = {
            "episode": self._first + world,
            "seed": int(self._seeds[world]),
            **({"drawn": ", ".join(drawn)} if drawn else {}),
            "information": "local" if self._local else "central",
            "map": self.task.rules.map,
            "success": totals.success,
            "return": totals.reward,
            "length": totals.length,
            "gathering_steps": totals.gathering or None,
            "settling_steps": totals.length - self.task.rules.steps_to_hold + 1
            if totals.success
            else None,
            "fraction_captured": totals.captured,
            "path_length": totals.path,
            "control_effort": totals.effort,
            "path_efficiency": distance / totals.path if totals.success and totals.path else None,
            "lost_target": totals.lost_target,
            "model_calls": calls / decisions,
            "most_model_calls": most_calls,
            "over_budget": over_budget,
            "decision_ms": 1e3 * elapsed.item(decisions - 1) / decisions,
        }
        row |= {name: each.result(world) for name, each in self._tally.extras.items()}
        if self.task.truth.scenario.lasting:
            row |= dict.fromkeys(("gathering_steps", "settling_steps", "path_efficiency"))
        if disqualified:
            row |= dict.fromkeys([*_OF_A_WHOLE_EPISODE, *self._tally.extras])
        return row


def _from_goal(task: Task) -> Array:
    """`[target, world]`, to the end of any course."""
    herd = task.truth.herd
    return herd.from_goal if task.truth.plain else herd.from_goal + herd.ahead


def _escape_radius(task: Task) -> Array | float:
    """In each world, for a task that gives none."""
    if (goal_radius := task.truth.goal.radius) < 0:  # there is no goal to be lost from
        return math.inf
    return np.fmax(10 * goal_radius, np.fmax.reduce(_from_goal(task)) + 3 * goal_radius)


def check_fits(policy: Policy, config: TaskConfig) -> None:
    """Raise the error that scoring the policy would begin with, if any."""
    with (task := Task(config)).simulator:
        Episodes(task, policy)


def usual_batch(policy: Policy, config: TaskConfig, episodes: int, threads: int) -> int:
    agents = sum(population.count for population in config.populations.values())
    if default_backend() == "cuda":
        return min(max(1, _AGENTS_ON_A_GPU // agents), episodes)
    fitting = max(1, _AGENTS_PER_BATCH // agents)
    most = threads * min(1 << fitting.bit_length() - 1, 1024)
    # Worlds beyond the last whole tile run slower, by kernels that must be compiled for them. So a
    # few spare worlds fill that tile, unless a user's function would be called for those too.
    whole = TILE * math.ceil(episodes / TILE)
    spare = default_backend() == "cpu" and not policy.runs_users_code and whole <= 1.3 * episodes
    return min(most, whole if spare else episodes)


def run_episodes(
    policy: Policy,
    config: TaskConfig,
    seeds: Array,
    batch_size: int | None = None,
    threads: int = 1,
    budget: Budget = UNLIMITED,
) -> Iterator[list[Row]]:
    """The rows of these episodes, a batch at a time. They do not depend on the batch size."""
    if policy.sequential:
        worlds = 1
    elif batch_size is None:
        worlds = usual_batch(policy, config, len(seeds), threads)
    else:
        worlds = min(batch_size, len(seeds))
    episodes = Episodes(Task(config, worlds, threads), policy, budget)
    with episodes.task.simulator:
        for first in range(0, len(seeds), worlds):
            episodes.finish(seeds[first : first + worlds], first)
            yield episodes.rows()
