"""Planning with a metered model of the task."""

import math
from dataclasses import dataclass

import numpy as np

from swarmsim.config.fields import Count, NonNegative, Positive
from swarmsim.config.units import follows
from swarmsim.controllers import Controller
from swarmsim.engine import Array, Schedule
from swarmsim.engine.space import nearest_image
from swarmsim.errors import ActionError, ConfigError
from swarmsim.populations.groups import Group
from swarmsim.populations.placing import sampled
from swarmsim.populations.teams import Team
from swarmsim.sensing.view import View
from swarmsim.state.seeds import derived_seeds
from swarmsim.support.checks import checked_action
from swarmsim.support.copies import Shared
from swarmsim.tasks import Task

# Keeps a zero out of a divisor, at any scale.
_TINY = 1e-100


class BudgetSpent(Exception):
    """Every running episode has gone over a strict budget, so planning stops."""


@dataclass(frozen=True)
class Prediction:
    """What `ForwardModel.rollout` expects of some plans.

    Attributes:
        returns: `[world, plan]`: the task's reward, summed over the plan.
        final: Where the plans end. Its first axis runs over worlds, and then their plans.
    """

    returns: Array
    final: View


class ForwardModel(Shared):
    """Tries plans from the present state. One call is one simulated step of one plan.

    The model starts from what the herders sense, with unseen targets drawn from the start
    distribution. Its noise is its own, as are the random times of events that are still to come.
    Both are the same for all the plans of one rollout.
    """

    def __init__(self, task: Task) -> None:
        if task.side.lineup.team:
            raise ConfigError("a planner can steer only the herders")
        if not task.senses.scenario.mapped:
            raise ConfigError("a planner's model holds the whole terrain", ("task", "map"))
        if task.senses.scenario.hidden_goals:
            raise ConfigError("a planner's model holds the goals", ("task", "hidden_goals"))
        self._task = task
        self._simulations: dict[int, tuple[Task, Schedule]] = {}
        self.budget: float = math.inf
        self.strict = True
        self.running = np.ones(task.worlds, bool)
        # Calls in each world: for the action being chosen, and in the whole episode.
        self.calls, self.total = np.zeros((2, task.worlds), np.int64)

    def rollout(self, plans: Array, where: Array | None = None) -> Prediction:
        """Simulate some plans from the present state.

        Args:
            plans: Controls `[world, plan, step, herder, axis]`, in physical units.
            where: A mask of the worlds to charge, by default all. The others' predictions are NaN.
        """
        task, herders = self._task, self._task.simulator.herders
        if np.ndim(plans) != 5:
            raise ActionError("plans must be an array [world, plan, step, herder, axis]")
        count, steps = np.shape(plans)[1:3]
        plans = checked_action(plans, (task.worlds, count, steps, herders.count, herders.input_dim))
        asked = np.ones(task.worlds, bool) if where is None else np.asarray(where, bool)
        self._charge(count * steps * (asked & self.running))

        model, stepper = self._start(count)
        controls = plans.reshape(model.worlds, *plans.shape[2:])
        returns, alive = np.zeros(model.worlds), np.ones(model.worlds, bool)
        for step in range(steps):
            model.truth.herders.inputs[...] = controls[:, step].T
            stepper.run()
            model.simulator.check_finite()
            returns += model.team_rewards() * alive
            alive &= ~model.terminated
        final, hidden = model.truth.view(), ~asked.repeat(count)
        returns[hidden] = final.herders[hidden] = final.targets[hidden] = np.nan
        return Prediction(returns.reshape(task.worlds, count), final)

    def _charge(self, calls: Array) -> None:
        if self.strict:  # an episode that is over its budget has already ended
            calls = calls * (self.calls <= self.budget)
        self.calls += calls
        self.total += calls
        if self.strict and (self.calls[self.running] > self.budget).all():
            raise BudgetSpent

    def _start(self, count: int) -> tuple[Task, Schedule]:
        task = self._task
        if count not in self._simulations:
            model = Task(task.config, task.worlds * count, backend=task.simulator.backend)
            model = model.seen_by(model.sides[0])  # other sides keep their latest controls
            self._simulations = {count: (model, model.stepper(model.senses.controls.capping()))}
        model, stepper = self._simulations[count]
        state, team = model.state, model.simulator.target_team
        state.spread(task.state.snapshot())
        state.clock.reseed(derived_seeds(task.state.seed, "model", self.total).repeat(count))
        model.simulator.timetable.redraw()
        _pose_as_sensed(model.simulator.herder_team, task.senses.herders, count)
        _pose_as_sensed(team, task.senses.targets, count)
        if task.senses.incomplete:
            hidden = np.isnan(task.senses.view().targets[..., 0].T).repeat(count, axis=-1)
            for targets, span in team.spans():
                x, label = targets.agents.x, f"{targets.agents.name}/start/model"
                drawn = sampled(targets.agents, targets.start, label, state.everywhere)
                np.copyto(x, drawn, where=hidden[span] & ~np.isnan(x[0]))
        model.refresh()
        return model, stepper


def _pose_as_sensed(team: Team, sensed: Group, repeats: int) -> None:
    """Give a model's agents the states that they seem to have, where both are known."""
    for population, span in team.spans():
        own = population.agents.fields()
        for name, rows in ("position", 2), ("velocity", 2), ("heading", 1):
            if hasattr(own, name):
                true, seen = (
                    x.array[x.row : x.row + rows]
                    for x in (getattr(own, name), getattr(sensed, name))
                )
                seen = seen[:, span].repeat(repeats, axis=-1)
                np.copyto(true, seen, where=~np.isnan(true + seen))


class Planner(Controller):
    """A controller that the evaluator gives a `ForwardModel`, as `self.model`."""

    is_base = True
    central = True
    wiring = ("_model",)

    @property
    def model(self) -> ForwardModel:
        """The model of the episodes that it is steering."""
        if "_model" not in vars(self):
            raise ConfigError(
                f"{type(self).__name__} needs a model, which only the evaluator gives"
            )
        return self._model

    @model.setter
    def model(self, model: ForwardModel) -> None:
        self._model = model


class Mppi(Planner):
    """Model predictive path integral control (Williams et al. 2017).

    Plans are averaged with weights exp(−cost / `temperature`). The cost is minus the return, plus
    the targets' final mean distance from the goal, plus `approach` times the mean distance from a
    point behind each to its nearest herder. Both distances are in units of 0.4 task lengths.

    Args:
        samples: The number of plans that each action tries.
        horizon: The length of a plan, in steps.
        spread: Their scatter round the last plan, as a fraction of the control limit.
        temperature: The lower it is, the more the best plan counts.
        approach: The weight of the herders' distance in the cost.
        standoff: How far behind a target that point lies, as a length.
    """

    samples: Count = 32
    horizon: Count = 4
    spread: Positive = 0.5
    temperature: Positive = 0.05
    approach: NonNegative = 0.3
    standoff: NonNegative = follows(1.25, length=1)

    def reset(self, seeds: Array) -> None:
        self._generators = [np.random.default_rng(seed) for seed in seeds]
        self._plan: Array | float = 0.0

    def control(self, view: View) -> Array:
        limit = view.max_control[:, None, None, :, None]
        # One offset for a whole plan explores much farther than noise on each step would.
        shape = self.samples, 1, view.herders.shape[1], 2
        offsets = np.array([generator.standard_normal(shape) for generator in self._generators])
        plans = (self._plan + self.spread * limit * offsets).repeat(self.horizon, axis=2)
        plans *= limit / np.maximum(np.linalg.norm(plans, axis=-1, keepdims=True), limit + _TINY)

        prediction = self.model.rollout(plans)
        cost = self._final_cost(prediction.final).reshape(-1, self.samples) - prediction.returns
        weights = np.exp((cost.min(axis=1, keepdims=True) - cost) / self.temperature)
        weights /= weights.sum(axis=1, keepdims=True)
        control = np.cumsum(weights[..., None, None] * plans[:, :, 0], axis=1)[:, -1]
        self._plan = control[:, None, None]
        return control

    def _final_cost(self, final: View) -> Array:
        targets = final.targets[..., :2]
        radius = np.linalg.norm(targets, axis=-1, keepdims=True)
        behind = targets * (1 + self.standoff / np.maximum(radius, _TINY))
        if final.homeward is not None and final.beyond_goal is not None:
            radius, behind = final.beyond_goal[..., None], targets - self.standoff * final.homeward
        offsets = behind[:, :, None] - final.herders[:, None, :, :2]
        gaps = np.fmin.reduce(np.linalg.norm(nearest_image(offsets, final.period), axis=-1), axis=2)
        return (
            np.nanmean(radius[..., 0] + self.approach * gaps, axis=1) / final.scenario.units.stretch
        )
