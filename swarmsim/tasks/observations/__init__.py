"""What a policy observes."""

from swarmsim.tasks.observations.base import Observation
from swarmsim.tasks.observations.egocentric import Egocentric
from swarmsim.tasks.observations.images import TopDown
from swarmsim.tasks.observations.positions import Positions
from swarmsim.tasks.observations.sets import AgentSet

__all__ = ["AgentSet", "Egocentric", "Observation", "Positions", "TopDown"]
