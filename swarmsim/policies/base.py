"""The one form in which the evaluator meets every kind of policy."""

from dataclasses import dataclass, field

from swarmsim.controllers import Controller
from swarmsim.engine import Stage, once
from swarmsim.policies.planning import ForwardModel, Planner
from swarmsim.tasks import Task


@dataclass
class PolicyStages:
    """A policy at the controls of one batch."""

    decide: list[Stage]  # once for each action
    drive: list[Stage] = field(default_factory=list)  # before each substep
    reset: list[Stage] = field(default_factory=list)  # when episodes begin
    model: ForwardModel | None = None
    slots_per_world: int = 1  # the rows of an action that belong to one world


class Policy:
    """Anything that can steer the herders of a task."""

    name = "policy"
    # Whether it must meet episodes one after another, rather than in a batch.
    sequential = False
    # Whether it was given the choice between its likeliest actions and sampled ones.
    can_sample = False

    def stages(self, task: Task) -> PolicyStages:
        raise NotImplementedError


class ControllerPolicy(Policy):
    """A heuristic or a planner."""

    def __init__(self, controller: Controller) -> None:
        self.controller, self.name = controller, type(controller).__name__

    def stages(self, task: Task) -> PolicyStages:
        model = None
        if isinstance(self.controller, Planner):
            model = self.controller.model = ForwardModel(task)
        decide = once(self.controller.stages(task.senses))
        return PolicyStages(decide, reset=self.controller.reset_stages(task.state), model=model)
