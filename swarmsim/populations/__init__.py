"""Groups of agents with the same dynamics."""

from swarmsim.populations.base import Population
from swarmsim.populations.parameters import (
    Column,
    Distribution,
    Normal,
    Parameter,
    SignedParameter,
    Uniform,
)
from swarmsim.populations.point_masses import (
    BrownianMotion,
    DampedDoubleIntegrators,
    FixedPopulation,
    SimpleIntegrators,
)
from swarmsim.populations.strombom import StrombomSheep
from swarmsim.populations.unicycles import Unicycles

__all__ = [
    "BrownianMotion",
    "Column",
    "DampedDoubleIntegrators",
    "Distribution",
    "FixedPopulation",
    "Normal",
    "Parameter",
    "Population",
    "SignedParameter",
    "SimpleIntegrators",
    "StrombomSheep",
    "Unicycles",
    "Uniform",
]
