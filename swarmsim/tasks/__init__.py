"""Tasks: a simulator with rules, a reward, and ways to observe and act."""

from swarmsim.tasks.actions import (
    Action,
    DiscreteVelocity,
    Residual,
    SpeedAndTurn,
    TargetSelection,
    Velocity,
)
from swarmsim.tasks.config import TaskConfig
from swarmsim.tasks.flock_metrics import (
    FlockCohesion,
    FlockElongation,
    FlockGroups,
    FlockPolarisation,
    FlockSpeed,
)
from swarmsim.tasks.metrics import Metric
from swarmsim.tasks.observations import AgentSet, Egocentric, Observation, Positions, TopDown
from swarmsim.tasks.rewards import Reward, ShepherdingReward, SuccessReward
from swarmsim.tasks.shaping import HerderReward
from swarmsim.tasks.success import CentreInside, SuccessRule, TargetsInside
from swarmsim.tasks.task import Task

__all__ = [
    "Action",
    "AgentSet",
    "CentreInside",
    "DiscreteVelocity",
    "Egocentric",
    "FlockCohesion",
    "FlockElongation",
    "FlockGroups",
    "FlockPolarisation",
    "FlockSpeed",
    "HerderReward",
    "Metric",
    "Observation",
    "Positions",
    "Residual",
    "Reward",
    "ShepherdingReward",
    "SpeedAndTurn",
    "SuccessReward",
    "SuccessRule",
    "TargetSelection",
    "TargetsInside",
    "Task",
    "TaskConfig",
    "TopDown",
    "Velocity",
]
