"""Heuristics that steer the herders from what they sense."""

from swarmsim.controllers.arc import Arc
from swarmsim.controllers.assign import Assign
from swarmsim.controllers.auletta import Auletta
from swarmsim.controllers.base import Controller
from swarmsim.controllers.baselines import Idle, Random
from swarmsim.controllers.caging import Caging
from swarmsim.controllers.crews import Crews
from swarmsim.controllers.evader import Evader
from swarmsim.controllers.evolved import Evolved
from swarmsim.controllers.explore import Explore
from swarmsim.controllers.gathering import Adapt, Partner
from swarmsim.controllers.implicit import Implicit
from swarmsim.controllers.kubo import Kubo
from swarmsim.controllers.lama import Guard, Lama, SoftLama
from swarmsim.controllers.leading import Lead
from swarmsim.controllers.parallax import Parallax
from swarmsim.controllers.scouting import Scouting
from swarmsim.controllers.strombom import Strombom

__all__ = [
    "Adapt",
    "Arc",
    "Assign",
    "Auletta",
    "Caging",
    "Controller",
    "Crews",
    "Evader",
    "Evolved",
    "Explore",
    "Guard",
    "Idle",
    "Implicit",
    "Kubo",
    "Lama",
    "Lead",
    "Parallax",
    "Partner",
    "Random",
    "Scouting",
    "SoftLama",
    "Strombom",
]
