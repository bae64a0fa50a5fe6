"""Forces within and between populations."""

from swarmsim.interactions.base import Interaction, PairInteraction
from swarmsim.interactions.laws import (
    Cohesion,
    ConstantRepulsion,
    ExponentialRepulsion,
    HarmonicRepulsion,
    InverseSquareRepulsion,
    LennardJones,
    Looming,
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
    "Looming",
    "PairInteraction",
    "PowerLawInteraction",
    "PowerLawRepulsion",
    "VelocityAlignment",
]
