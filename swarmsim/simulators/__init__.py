"""The step loop, which composes populations, interactions, an environment and an integrator."""

from swarmsim.simulators.gym_simulator import GymSimulator
from swarmsim.simulators.simulator import Simulator

__all__ = ["GymSimulator", "Simulator"]
