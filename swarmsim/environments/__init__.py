"""Goals, walls and obstacles."""

from swarmsim.config.geography import Origin
from swarmsim.environments.base import EmptyEnvironment, Environment, ShepherdingEnvironment
from swarmsim.environments.boundaries import Boundary, Periodic, Walls
from swarmsim.environments.fence_forces import FenceForce
from swarmsim.environments.field_grids import FieldGrid
from swarmsim.environments.fields import Field, Flow, Potential, Slow
from swarmsim.environments.goals import Anywhere, Avoid, Density, Exit, Goal, Pens, Reach, Waypoints
from swarmsim.environments.levels import Levels
from swarmsim.environments.mazes import Maze
from swarmsim.environments.obstacles import Circle, Fence, Obstacle, Polygon, Rectangle, RoundWall

__all__ = [
    "Anywhere",
    "Avoid",
    "Boundary",
    "Circle",
    "Density",
    "EmptyEnvironment",
    "Environment",
    "Exit",
    "Fence",
    "FenceForce",
    "Field",
    "FieldGrid",
    "Flow",
    "Goal",
    "Levels",
    "Maze",
    "Obstacle",
    "Origin",
    "Pens",
    "Periodic",
    "Polygon",
    "Potential",
    "Reach",
    "Rectangle",
    "RoundWall",
    "ShepherdingEnvironment",
    "Slow",
    "Walls",
    "Waypoints",
]
