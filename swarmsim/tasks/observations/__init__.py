"""What a policy observes."""

from swarmsim.tasks.observations.agents import (
    GoalVelocity,
    HerdCentre,
    OwnBattery,
    OwnHeading,
    OwnKind,
    OwnPosition,
    OwnVelocity,
    TargetBearings,
    TargetDistances,
    TargetKinds,
    TargetVelocities,
    TeammateBearings,
)
from swarmsim.tasks.observations.base import Observation
from swarmsim.tasks.observations.directions import (
    GoalBearings,
    GoalDistance,
    Lookout,
    RouteDirections,
    TargetDirections,
)
from swarmsim.tasks.observations.egocentric import Egocentric
from swarmsim.tasks.observations.images import TopDown
from swarmsim.tasks.observations.obstacles import NearestObstacles
from swarmsim.tasks.observations.pens import PenBearings, TargetPens
from swarmsim.tasks.observations.positions import Positions
from swarmsim.tasks.observations.rays import Rays
from swarmsim.tasks.observations.sets import AgentSet
from swarmsim.tasks.observations.sightings import (
    BodySightings,
    Sightings,
    TargetSightings,
    TeammateSightings,
)
from swarmsim.tasks.observations.stack import Stack
from swarmsim.tasks.observations.zones import NearestZones

__all__ = [
    "AgentSet",
    "BodySightings",
    "Egocentric",
    "GoalBearings",
    "GoalDistance",
    "GoalVelocity",
    "HerdCentre",
    "Lookout",
    "NearestObstacles",
    "NearestZones",
    "Observation",
    "OwnBattery",
    "OwnHeading",
    "OwnKind",
    "OwnPosition",
    "OwnVelocity",
    "PenBearings",
    "Positions",
    "Rays",
    "RouteDirections",
    "Sightings",
    "Stack",
    "TargetBearings",
    "TargetDirections",
    "TargetDistances",
    "TargetKinds",
    "TargetPens",
    "TargetSightings",
    "TargetVelocities",
    "TeammateBearings",
    "TeammateSightings",
    "TopDown",
]
