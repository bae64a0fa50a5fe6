"""A ring of range rays round each herder."""

import math
from typing import Annotated

from numpy import float64
from pydantic import Field

from swarmsim.config.fields import Count, Positive
from swarmsim.engine import (
    Array,
    Row,
    Space,
    Stage,
    Vec,
    between,
    cross,
    direction,
    dot,
    norm,
    over,
    rotated,
    squared,
)
from swarmsim.geometry.terrain import Terrain, free_fraction
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Sight
from swarmsim.sensing.sight import is_seen
from swarmsim.tasks.observations.frames import Frame
from swarmsim.tasks.observations.neighbours import sight_of_teammates
from swarmsim.tasks.observations.terms import Context, EgocentricTerm

USUAL_RAYS = 16


def usual_rays(senses: Measurements) -> int:
    """How many to cast by default: none if there is nothing for them to meet."""
    terrain = senses.state.terrain
    solid = terrain.obstacles or terrain.fences or terrain.walls or senses.scenario.widest_body
    return USUAL_RAYS if solid else 0


class Rays(EgocentricTerm):
    """Range rays, anticlockwise from the herder's heading, or else from the frame's first axis.

    Args:
        count: How many.
        range: Their length, if not the observation's `far`. The sensing radius limits it too.
    """

    count: Annotated[Count, Field(le=360)] = 8
    range: Positive | None = None

    def width(self, targets: int) -> int:
        return self.count

    def describe(self, context: Context, first: int) -> list[Stage]:
        senses = context.senses
        teammates, (herders, bodies) = sight_of_teammates(senses), senses.ranging
        casting = context.bind(
            _describe_range,
            first,
            rays=self.count,
            length=min(self.range or context.frame.far, senses.reach),
            herders=herders,
            heading=getattr(herders, "heading", None),
            terrain=senses.state.terrain,
            bodies=bodies,
            sight_of_bodies=getattr(senses.bodies, "sight", None),
            sight_of_herders=teammates,
        )
        return [*senses.look, *(teammates.stages if teammates else ()), casting]


def _to_bodies(
    group: Group, sight: Sight | None, herders: Group, ray: Vec, space: Space, h: int, w: int
) -> float:
    """The fraction of a herder's ray before the first body that it meets, of those in its sight."""
    eye, length = herders.position[h, w], squared(ray)
    fraction = 1.0
    for j in range(group.count):
        offset, radius = between(eye, group.position[j, w], space), group.body_radius[j, w]
        chord = radius * radius * length - cross(ray, offset) ** 2
        seen = norm(offset) <= herders.reach and is_seen(sight, h, j, w)
        if seen and chord > 0 and dot(ray, offset) > 0:
            fraction = min(fraction, max(dot(ray, offset) - math.sqrt(chord), 0.0) / length)
    return fraction


@over("rays", "herders", parallel=True, by_world=True)
def _describe_range(
    herders: Group,
    heading: Row | None,
    bodies: Group | None,
    sight_of_herders: Sight | None,
    sight_of_bodies: Sight | None,
    terrain: Terrain,
    rays: int,
    length: float,
    space: Space,
    frame: Frame,
    first: int,
    out: Array,
    n: int,
    h: int,
    w: int,
) -> None:
    """From 1 for something at the herder's centre, down to 0 for nothing in range."""
    eye, axis = herders.position[h, w], Vec(float64(frame.cos[h, w]), float64(frame.sin[h, w]))
    if heading is not None:
        axis = axis if math.isnan(heading[h, w]) else direction(heading[h, w])
    ray = rotated(direction(2 * math.pi * n / rays), axis) * length
    fraction = free_fraction(terrain, eye, ray, 0.0, w)
    fraction = min(fraction, _to_bodies(herders, sight_of_herders, herders, ray, space, h, w))
    if bodies is not None:
        fraction = min(fraction, _to_bodies(bodies, sight_of_bodies, herders, ray, space, h, w))
    out[h, first + n, w] = 1 - fraction
