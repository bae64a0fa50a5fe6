"""Heuristics that steer the herders from what they sense."""

from swarmsim.controllers.base import Controller
from swarmsim.controllers.baselines import Idle, Random
from swarmsim.controllers.lama import Guard, Lama
from swarmsim.controllers.strombom import Strombom

__all__ = ["Controller", "Guard", "Idle", "Lama", "Random", "Strombom"]
