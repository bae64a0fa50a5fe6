"""What the default recipe adds for a task that nobody has tuned it on: a teacher and some care."""

import math
from collections.abc import Mapping
from typing import Any

from swarmsim.config.documents import Document, blocks_in
from swarmsim.errors import SwarmSimError
from swarmsim.policies import load_policy
from swarmsim.tasks import Egocentric, Task, TaskConfig, Velocity
from swarmsim.training.inherited import recorded_training

# Learning is quickest if a herder needs about so many steps to cover the task's length.
_BEST_PACE = 7
# The keys of a task that set the length of a step, or are counted in steps.
_TIMING = {"integrator", "horizon", "hold", "action_delay", "sensing_delay", "messages"}


def is_guided(config: TaskConfig, given: Document) -> bool:
    """Whether the recipe leaves `defaults` open, and its learner can copy the task's heuristic."""
    usual = (
        given.get("defaults") is None
        and type(config.observation) is Egocentric
        and type(config.action) is Velocity
        and _type_of(given.get("action")) in (None, "Velocity")
        and _type_of(given.get("network")) in (None, "mlp", "attention")
        and given.get("control", "shared") == "shared"
        and not given.get("mixture")
    )
    try:
        return usual and bool(load_policy("heuristic", config).stages(Task(config)))
    except SwarmSimError:
        return False


def _type_of(block: Any) -> Any:
    return block.get("type") if isinstance(block, Mapping) else block


def steps_held(config: TaskConfig, given: Document, pace: float) -> int:
    """For how many of the task's steps an action is held in training.

    That is one if anything but a fixed delay of the actions is counted in steps, or if the recipe
    that is `given` changes the timing: its numbers mean the task's own steps.
    """
    changes = blocks_in([given.get("overrides"), given.get("stages")])
    if any(_TIMING.intersection(str(key).split(".")) for block in changes for key in block):
        return 1
    rules = config.task
    waits = any(hold > 1 for goal in config.scenario.goals for hold in goal.holds)
    if waits or rules.sensing_delay or rules.messages or not isinstance(rules.action_delay, int):
        return 1
    return max(round(pace / _BEST_PACE), 1)


def guided_observation(config: TaskConfig, given: Document, standoff: float) -> Document:
    """Parameters of `Egocentric` that show what would fail an episode."""
    scenario, seen = config.scenario, dict[str, Any]()
    if zones := sum(goal.copies for goal in scenario.goals if goal.fails):
        clearance = max(1.5 * standoff, scenario.length)  # room for a whole flock
        seen |= {"zones": min(zones, 2), "routed": True, "clearance": clearance}
    if config.task.collisions_fail:
        seen["rays"] = 8
    # The weights of a run fit only what that saw.
    earlier = recorded_training(given.get("start_from")).get("observation")
    return {name: earlier[name] for name in seen if name in earlier} if earlier else seen


def guidance(config: TaskConfig, given: Document, pace: float, held: int) -> Document:
    """The other changes. The `pace` is in steps that are `held` times as long as the task's."""
    scenario = config.scenario
    changes: Document = {"log_std": -0.7, "PPO": {"learning_rate": 1.5e-3}}
    changes |= {"shaping": {}, "overrides": {}}
    if "imitate" not in given and not given.get("start_from"):
        changes["imitate"] = {"expert": "heuristic", "steps": None}
    elif isinstance(lesson := given.get("imitate"), Mapping) and "expert" not in lesson:
        changes["imitate"] = {"expert": "heuristic"}
    if held > 1:
        changes["overrides"]["integrator.control_period"] = held * scenario.step_duration
        changes["overrides"]["task.action_delay"] = scenario.action_delay // held
    if any(goal.fails for goal in scenario.goals):
        # A failure costs what driving a target right across the ground would earn.
        failure = 2.5 * math.dist(*scenario.area) / scenario.length
        changes["shaping"] |= {"brink": 4 / pace, "failure": failure}
        changes["PPO"] |= {"gae_lambda": 0.97, "n_steps": 64}  # it comes long after its cause
        if "action" not in config.document:
            changes["action"] = {"type": "Velocity", "sparing": True}
    if config.task.collisions_fail:
        changes["shaping"]["near_miss"] = 5 / pace
    return changes


def drifts(config: TaskConfig) -> bool:
    """Whether the targets can coast or be pushed off while no herder is near."""
    scenario = config.scenario
    agents = *scenario.herders, *scenario.targets
    pushed = any(
        x.target in scenario.targets and x.source not in agents
        for x in config.interactions.values()
    )
    coasting = any(config.populations[name].has_velocity for name in scenario.targets)
    return pushed or coasting or bool(config.environment.fields)
