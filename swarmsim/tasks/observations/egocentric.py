"""The default observation: the usual terms in each herder's own frame, chosen for the task."""

from typing import Annotated, Self

from pydantic import Field

from swarmsim.config.documents import Document
from swarmsim.config.fields import Natural, NonNegative, Positive
from swarmsim.config.units import follows
from swarmsim.errors import ConfigError
from swarmsim.sensing.measurements import Measurements
from swarmsim.tasks.observations import agents, directions
from swarmsim.tasks.observations.frames import FrameName
from swarmsim.tasks.observations.obstacles import NearestObstacles
from swarmsim.tasks.observations.rays import Rays
from swarmsim.tasks.observations.stack import Preset, Stack
from swarmsim.tasks.observations.terms import Slots
from swarmsim.tasks.observations.zones import NearestZones, usual_zones


class Egocentric(Preset):
    """A row for each herder, in its own frame.

    Its size does not depend on the number of agents, so a policy carries over to other numbers.
    What is not given is chosen for the task.

    Args:
        terms: By name, terms that follow the usual ones, or replace one. None drops one.
        frame: Its first axis: from the `goal` to the herder, along its `body`, or by the `compass`.
        claimed: How many targets to list as the most urgent of those that a herder is nearest to.
        nearest: How many of the nearest targets to list after those.
        fellows: How many of the nearest other herders to describe.
        obstacles: How many of the nearest obstacles to describe.
        zones: How many of the nearest zones.
        herd: Show the centre of the herder's own targets.
        ways: Show how the routes set out: to the most urgent target, and from that to its goal.
        goals: Show the direction in which each listed target should go.
        herder_kinds: How many populations of herders to tell apart.
        target_kinds: How many populations of targets to tell apart.
        heading: Show the herder's own heading.
        battery: Show the level of its battery.
        routed: Measure distances and frames along the routes, even in a task that does not.
        search: While targets are out of sight, show an idle herder the way to a place to look from.
        rays: How many range rays to cast.
        ray_range: Their length, if not `far`.
        own_velocity: Show the herder's velocity.
        target_velocity: Show each listed target's.
        goal_velocity: Show the goal's.
        distance_weight: Urgency is distance from the goal, less this times that from the herder.
        near: The length on which the distances of neighbours are squashed.
        far: The length on which larger distances are squashed.
        speed: The speed on which velocities are squashed.
        clearance: The distance that routes keep from the terrain.
    """

    frame: FrameName = "goal"
    claimed: Slots | None = None
    nearest: Slots | None = None
    fellows: Slots | None = None
    obstacles: Slots | None = None
    zones: Slots | None = None
    herd: bool = False
    ways: bool | None = None
    goals: bool | None = None
    herder_kinds: Slots | None = None
    target_kinds: Slots | None = None
    heading: bool | None = None
    battery: bool | None = None
    routed: bool = False
    search: bool = False
    rays: Annotated[Natural, Field(le=360)] = 0
    ray_range: Positive | None = None
    own_velocity: bool | None = None
    target_velocity: bool | None = None
    goal_velocity: bool | None = None
    distance_weight: NonNegative = 0.5
    near: Positive = follows(2.5, length=1)
    far: Positive = follows(15, length=1)
    speed: Positive = follows(1, length=1, time=-1)
    clearance: Positive = follows(2.5, length=1)

    def check(self) -> None:
        super().check()
        if self.ways and self.claimed == 0:
            raise ConfigError("the ways lead to a claimed target, but `claimed` is 0", ("ways",))
        if self.search and (self.ways is False or self.claimed == 0):
            raise ConfigError("needs `ways` and a `claimed` target", ("search",))
        if self.ray_range and not self.rays:
            raise ConfigError("there are no `rays`", ("ray_range",))

    def fitted(self, senses: Measurements) -> Self:
        senses, targets = senses.routed if self.routed else senses, senses.targets.count
        has_terrain = any(senses.scenario.fences) or any(senses.scenario.slow)
        choices = {
            "claimed": min(2, targets),
            "nearest": min(2, targets) if targets > 1 else 0,
            "fellows": min(1, senses.herders.count - 1),
            "obstacles": min(2, senses.obstacles.count) if senses.obstacles else 0,
            "zones": usual_zones(senses.scenario),
            "own_velocity": hasattr(senses.herders, "velocity"),
            "target_velocity": hasattr(senses.targets, "velocity"),
            "goal_velocity": senses.goal.moves,
            "ways": (self.routed or self.search or has_terrain) and self.claimed != 0,
            "goals": senses.scenario.needs_routes,
            "herder_kinds": senses.herders.kinds if senses.herders.kinds > 1 else 0,
            "target_kinds": senses.targets.kinds if senses.targets.kinds > 1 else 0,
            "heading": hasattr(senses.herders, "heading") and self.frame != "body",
            "battery": hasattr(senses.herders, "battery_level"),
        }
        return self._filled_in(senses, **choices)

    def _usual_terms(self) -> dict[str, object]:
        goals = max(self.target_kinds or 0, 1)
        return {
            "itself": directions.GoalDistance(),
            "goal_bearings": self.frame != "goal" and directions.GoalBearings(count=goals),
            "targets": agents.TargetBearings(),
            "fellows": self.fellows and agents.TeammateBearings(count=self.fellows),
            "herd": self.herd and agents.HerdCentre(),
            "own_velocity": self.own_velocity and agents.OwnVelocity(),
            "target_velocity": self.target_velocity and agents.TargetVelocities(),
            "goal_velocity": self.goal_velocity and agents.GoalVelocity(),
            "obstacles": self.obstacles and NearestObstacles(count=self.obstacles),
            "zones": self.zones and NearestZones(count=self.zones),
            "ways": self.ways and directions.RouteDirections(clearance=self.clearance),
            "goals": self.goals and directions.TargetDirections(),
            "target_kinds": self.target_kinds and agents.TargetKinds(count=self.target_kinds),
            "herder_kinds": self.herder_kinds and agents.OwnKind(count=self.herder_kinds),
            "heading": self.heading and agents.OwnHeading(),
            "battery": self.battery and agents.OwnBattery(),
            "rays": self.rays and Rays(count=self.rays, range=self.ray_range),
            "search": self.search and directions.Lookout(clearance=self.clearance),
        }

    def _stack(self) -> Stack:
        shared = "claimed", "nearest", "routed", "distance_weight", "near", "far", "speed"
        return self._stack_of(shared, frame=self.frame)

    def to_config(self) -> Document:
        """With no `terms` if there are none, so that its form is the one in stored policies."""
        return {k: value for k, value in super().to_config().items() if k != "terms" or value}
