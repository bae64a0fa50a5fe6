"""Goals, walls and obstacles."""

from swarmsim.environments.base import EmptyEnvironment, Environment, ShepherdingEnvironment
from swarmsim.environments.boundaries import Boundary, Periodic, Walls
from swarmsim.environments.obstacles import Circle, Obstacle, Rectangle

__all__ = [
    "Boundary",
    "Circle",
    "EmptyEnvironment",
    "Environment",
    "Obstacle",
    "Periodic",
    "Rectangle",
    "ShepherdingEnvironment",
    "Walls",
]
