"""Forces within and between populations."""

from swarmsim.interactions.base import Interaction, PairInteraction
from swarmsim.interactions.laws import (
    Cohesion,
    ConstantRepulsion,
    HarmonicRepulsion,
    LennardJones,
    PowerLawInteraction,
    PowerLawRepulsion,
    VelocityAlignment,
)

__all__ = [
    "Cohesion",
    "ConstantRepulsion",
    "HarmonicRepulsion",
    "Interaction",
    "LennardJones",
    "PairInteraction",
    "PowerLawInteraction",
    "PowerLawRepulsion",
    "VelocityAlignment",
]
