"""What a policy observes."""

from swarmsim.tasks.observations.base import Observation
from swarmsim.tasks.observations.egocentric import Egocentric
from swarmsim.tasks.observations.positions import Positions

__all__ = ["Egocentric", "Observation", "Positions"]
