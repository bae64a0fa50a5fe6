"""The observation of what a herder's sensors report, with no claims, routes or other aids."""

from typing import Annotated, Literal, Self

from numpy import float32
from pydantic import Field

from swarmsim.config.fields import Natural, Positive
from swarmsim.config.units import follows
from swarmsim.engine import Array, Space, Stage, Vectors, between, over
from swarmsim.errors import ConfigError
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.tasks.observations import agents
from swarmsim.tasks.observations.directions import GoalBearings
from swarmsim.tasks.observations.frames import Frame, bearing
from swarmsim.tasks.observations.neighbours import Listed, nearest_bodies, nearest_teammates
from swarmsim.tasks.observations.rays import USUAL_RAYS, Rays, usual_rays
from swarmsim.tasks.observations.stack import Preset, Stack
from swarmsim.tasks.observations.terms import Context, EgocentricTerm, Slots
from swarmsim.tasks.observations.zones import NearestZones, usual_zones


class TargetSightings(EgocentricTerm):
    """For each listed target, 1 and its bearing, or else zeros."""

    def width(self, targets: int) -> int:
        return 4 * targets

    def describe(self, context: Context, first: int) -> list[Stage]:
        return _sightings(context, first, context.targets, context.senses.targets)


class TeammateSightings(EgocentricTerm):
    """For each of the nearest other herders, 1 and its bearing, or else zeros.

    Args:
        count: How many.
    """

    count: Slots = 2

    def width(self, targets: int) -> int:
        return 4 * self.count

    def describe(self, context: Context, first: int) -> list[Stage]:
        senses = context.senses
        return _sightings(context, first, [nearest_teammates(senses, self.count)], senses.herders)


class BodySightings(EgocentricTerm):
    """For each of the nearest bodies other than herders', 1 and its bearing, or else zeros.

    Args:
        count: How many.
    """

    count: Slots = 2

    def width(self, targets: int) -> int:
        return 4 * self.count

    def describe(self, context: Context, first: int) -> list[Stage]:
        if not (bodies := context.senses.bodies):
            return []
        return _sightings(context, first, [nearest_bodies(context.senses, self.count)], bodies)


def _sightings(context: Context, first: int, lists: list[Listed], group: Group) -> list[Stage]:
    return context.for_each(lists, 4, _describe_sighting, first, positions=group.position)


@over("ranks", "herders", parallel=True)
def _describe_sighting(
    herders: Group,
    space: Space,
    frame: Frame,
    listed: Array,
    positions: Vectors,
    first: int,
    out: Array,
    rank: int,
    h: int,
    w: int,
) -> None:
    i, seen = max(listed[rank, h, w], 0), listed[rank, h, w] >= 0
    offset = between(herders.position[h, w], positions[i, w], space)
    entries = (float32(1), *bearing(offset, frame.near, frame, h, w))
    for n in range(4):
        out[h, first + 4 * rank + n, w] = entries[n] if seen else float32(0)


class Sightings(Preset):
    """A row for each herder: the goal's bearing, the nearest agents in its sight, and range rays.

    Nothing in it says whom to drive, or which way. What is not given is chosen for the task.

    Args:
        terms: By name, terms that follow the usual ones, or replace one. None drops one.
        frame: Its first axis: the herder's heading (`body`), or the world's first (`compass`).
        targets: How many of the nearest targets to describe.
        fellows: How many of the nearest other herders.
        bodies: How many of the nearest bodies that are not herders'.
        goals: For how many populations of targets to show the goal.
        zones: How many of the nearest zones.
        target_kinds: How many populations of targets to tell apart.
        rays: How many range rays to cast.
        ray_range: Their length, if not `far`.
        own_velocity: Show the herder's velocity.
        heading: Show the herder's own heading.
        near: The length on which the distances of agents are squashed.
        far: The length on which that of the goal is.
        speed: The speed on which velocities are squashed.
    """

    frame: Literal["body", "compass"] | None = None
    targets: Slots | None = None
    fellows: Slots | None = None
    bodies: Slots | None = None
    goals: Slots | None = None
    zones: Slots | None = None
    target_kinds: Slots | None = None
    rays: Annotated[Natural, Field(le=360)] | None = None
    ray_range: Positive | None = None
    own_velocity: bool | None = None
    heading: bool | None = None
    near: Positive = follows(2.5, length=1)
    far: Positive = follows(15, length=1)
    speed: Positive = follows(1, length=1, time=-1)

    def check(self) -> None:
        super().check()
        if self.ray_range and self.rays == 0:
            raise ConfigError("there are no `rays`", ("ray_range",))

    def fitted(self, senses: Measurements) -> Self:
        kinds, has_heading = senses.targets.kinds, hasattr(senses.herders, "heading")
        return self._filled_in(
            senses,
            frame="body" if has_heading else "compass",
            targets=min(4, senses.targets.count),
            fellows=min(2, senses.herders.count - 1),
            bodies=min(2, senses.bodies.count) if senses.bodies else 0,
            goals=kinds if senses.scenario.named else len(senses.scenario.goals),
            zones=usual_zones(senses.scenario),
            target_kinds=kinds if kinds > 1 else 0,
            rays=USUAL_RAYS if self.ray_range else usual_rays(senses),
            own_velocity=hasattr(senses.herders, "velocity"),
            heading=has_heading and self.frame == "compass",
        )

    def _usual_terms(self) -> dict[str, object]:
        return {
            "goals": self.goals and GoalBearings(count=self.goals),
            "targets": TargetSightings(),
            "target_kinds": self.target_kinds and agents.TargetKinds(count=self.target_kinds),
            "fellows": self.fellows and TeammateSightings(count=self.fellows),
            "bodies": self.bodies and BodySightings(count=self.bodies),
            "zones": self.zones and NearestZones(count=self.zones),
            "own_velocity": self.own_velocity and agents.OwnVelocity(),
            "heading": self.heading and agents.OwnHeading(),
            "rays": self.rays and Rays(count=self.rays, range=self.ray_range),
        }

    def _stack(self) -> Stack:
        shared = "frame", "near", "far", "speed"
        return self._stack_of(shared, claimed=0, nearest=self.targets)
