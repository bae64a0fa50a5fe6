"""Rewards, and the terms that they are sums of."""

from swarmsim.tasks.rewards.base import Reward
from swarmsim.tasks.rewards.hazards import BrinkCost, NearMissCost
from swarmsim.tasks.rewards.novelty import NoveltyReward
from swarmsim.tasks.rewards.opponents import EvasionReward, ZeroSumReward
from swarmsim.tasks.rewards.pressure import PressureReward
from swarmsim.tasks.rewards.scoring import (
    DistanceCost,
    GapCost,
    OutsideCost,
    ProgressReward,
    ShepherdingReward,
    SuccessReward,
    ZoneCost,
)
from swarmsim.tasks.rewards.shaping import (
    FailureCost,
    HarmCost,
    HerderReward,
    PushReward,
    TogetherReward,
)
from swarmsim.tasks.rewards.sums import Sum, Weighted
from swarmsim.tasks.rewards.teacher import ApproachCost, ChaseReward, ImitationCost, StationReward

__all__ = [
    "ApproachCost",
    "BrinkCost",
    "ChaseReward",
    "DistanceCost",
    "EvasionReward",
    "FailureCost",
    "GapCost",
    "HarmCost",
    "HerderReward",
    "ImitationCost",
    "NearMissCost",
    "NoveltyReward",
    "OutsideCost",
    "PressureReward",
    "ProgressReward",
    "PushReward",
    "Reward",
    "ShepherdingReward",
    "StationReward",
    "SuccessReward",
    "Sum",
    "TogetherReward",
    "Weighted",
    "ZeroSumReward",
    "ZoneCost",
]
