"""Forces within and between populations."""

from swarmsim.interactions.base import Interaction, PairInteraction
from swarmsim.interactions.laws import (
    Cohesion,
    ConstantRepulsion,
    ExponentialRepulsion,
    HarmonicRepulsion,
    InverseSquareRepulsion,
    LennardJones,
    PowerLawInteraction,
    PowerLawRepulsion,
    VelocityAlignment,
)

__all__ = [
    "Cohesion",
    "ConstantRepulsion",
    "ExponentialRepulsion",
    "HarmonicRepulsion",
    "Interaction",
    "InverseSquareRepulsion",
    "LennardJones",
    "PairInteraction",
    "PowerLawInteraction",
    "PowerLawRepulsion",
    "VelocityAlignment",
]
