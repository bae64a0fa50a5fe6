"""Regions that agents may run into, zones and exits, as kernels see them."""

from collections.abc import Sequence

import numpy as np

from swarmsim.engine import ZERO, Array, Record, Space, Vec, Vectors, between
from swarmsim.environments.places import ResolvedGoal, at_home, home_of
from swarmsim.geometry.fences import Fences, enters, fence_contact, is_within, to_nearest
from swarmsim.geometry.trees import fences_of


class Zones(Record):
    """Each copy of the last regions of some goals."""

    count: int
    shapes: Fences  # with a layout for each goal
    shape: Array  # [zone]: its layout there
    member: Array  # [zone, kind]: whether it is for that population
    place: Array  # [zone]
    home: Array  # [zone, axis]: the centre of its shape
    places: Array | None  # the state's `goal`, if any of them may be elsewhere
    space: Space


def zones_of(
    goals: Sequence[ResolvedGoal], kinds: Sequence[str], places: Array | None, space: Space
) -> Zones | None:
    """Of those goals that are for any of these populations, which are numbered in this order."""
    goals = [goal for goal in goals if set(goal.who) & set(kinds)]
    copies = [(n, goal, place) for n, goal in enumerate(goals) for place in goal.places()]
    if not (shapes := fences_of(tuple(goal.regions[-1:] for goal in goals))):
        return None
    return Zones(
        count=len(copies),
        shapes=shapes,
        shape=np.array([n for n, _, _ in copies]),
        member=np.array([[name in goal.who for name in kinds] for _, goal, _ in copies]),
        place=np.array([place for _, _, place in copies]),
        home=np.array([home_of(goal.regions[-1]) for _, goal, _ in copies]),
        places=places if any(goal.movable for goal in goals) else None,
        space=space,
    )


def _at_home(zones: Zones, z: int, point: Vec, w: int) -> Vec:
    home = Vec(zones.home[z, 0], zones.home[z, 1])
    return at_home(zones.places, zones.place[z], home, point, zones.space, w)


def _velocity(zones: Zones, places: Array | None, z: int, w: int) -> Vec:
    if places is None:
        return ZERO
    return Vectors(places, 2)[zones.place[z], w]


def crosses(zones: Zones, start: Vec, end: Vec, dt: float, w: int) -> bool:
    """Whether a move meets any of them, as they make their own moves of this duration."""
    crossed = False
    for z in range(zones.count):
        crossed |= crosses_zone(zones, z, start, end, dt, w)
    return crossed


def crosses_zone(zones: Zones, z: int, start: Vec, end: Vec, dt: float, w: int) -> bool:
    move = between(start, end, zones.space) - _velocity(zones, zones.places, z, w) * dt
    return enters(zones.shapes, zones.shape[z], _at_home(zones, z, start, w), move)


def zone_contact(zones: Zones, kind: int, start: Vec, move: Vec, body: float, w: int) -> float:
    """The fraction of a move that a body makes before it meets a zone of this population."""
    fraction = 1.0
    for z in range(zones.count):
        if zones.member[z, kind]:
            here = _at_home(zones, z, start, w)
            fraction = min(
                fraction, fence_contact(zones.shapes, zones.shape[z], here, move, body)[0]
            )
    return fraction


def is_inside(zones: Zones | None, kind: int, point: Vec, w: int) -> bool:
    """Whether a point is in any zone of this population."""
    inside = False
    if zones is not None:
        for z in range(zones.count):
            inside |= zones.member[z, kind] and holds(zones, z, point, w)
    return inside


def holds(zones: Zones, z: int, point: Vec, w: int) -> bool:
    return is_within(zones.shapes, zones.shape[z], _at_home(zones, z, point, w), 0.0)


def to_edge(zones: Zones, z: int, point: Vec, most: float, w: int) -> tuple[float, Vec]:
    """The distance to a zone's edge, up to `most`, and the direction to it from outside."""
    return to_nearest(zones.shapes, zones.shape[z], _at_home(zones, z, point, w), most)


def nearest_zone(zones: Zones, kind: int, point: Vec, most: float, w: int) -> tuple[float, Vec]:
    """The same for the nearest zone of this population."""
    least, towards = most, ZERO
    for z in range(zones.count):
        if zones.member[z, kind]:
            gap, direction = to_edge(zones, z, point, least, w)
            if gap < least:
                least, towards = gap, direction
    return least, towards
