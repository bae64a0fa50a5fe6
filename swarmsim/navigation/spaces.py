"""The free space between fixed shapes: its pieces, and the corners that shortest routes turn at."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import Geometry

from swarmsim.engine import Array
from swarmsim.geometry.shapes import Shape, box_round
from swarmsim.navigation.scenario import Scenario

# A clearance that would close a gate is narrowed by this factor, at most so many times.
_NARROWING, _NARROWINGS = 0.85, 30


def covered(shapes: Sequence[Shape], margin: float, square: bool = False) -> Geometry:
    return shapely.union_all([each.to_shapely(margin, square) for each in shapes])


def pieces(
    scenario: Scenario, shapes: Sequence[Shape], margin: float, square: bool = False
) -> Array:
    """The connected parts of the space that is more than a margin from the shapes.

    A round margin is a body's, which walls keep off too.
    """
    low, high = scenario.walls or box_round(scenario.area, 3 * margin + scenario.length)
    inset = margin if scenario.walls and not square else 0.0
    # A fence of no width must still divide the space.
    solid = covered(shapes, max(margin, 1e-6 * scenario.length), square)
    return shapely.get_parts(shapely.box(*low, *high).buffer(-inset).difference(solid))


def passable_clearance(scenario: Scenario, shapes: Sequence[Shape], clearance: float) -> float:
    """The clearance or, if that would fill a goal or cut it off from a start, a narrower one."""
    goals = [covered(leg, 0.0) for course in scenario.courses for leg in course.legs]
    places = shapely.union_all([*goals, covered(scenario.starts, 1e-6 * scenario.length)])

    def faults(rooms: Array) -> int:
        filled = sum(not shapely.intersects(rooms, goal).any() for goal in goals)
        return np.sum(shapely.intersects(rooms, places)) + 2 * filled

    fewest = faults(pieces(scenario, shapes, 0.0))
    for _ in range(_NARROWINGS):
        if faults(pieces(scenario, shapes, clearance, True)) <= fewest:
            break
        clearance *= _NARROWING
    return clearance


def _convex_vertices(solid: Geometry, tolerance: float) -> Array:
    found, simple = [np.zeros((0, 2))], shapely.orient_polygons(shapely.simplify(solid, tolerance))
    for ring in shapely.get_rings(shapely.get_parts(simple)):
        points = shapely.get_coordinates(ring)[:-1]
        (ax, ay), (bx, by) = ((np.roll(points, n, axis=0) - points).T for n in (-1, 1))
        found.append(points[ax * by - ay * bx > 0])
    return np.concatenate(found)


def goal_shapes(scenario: Scenario) -> list[Geometry]:
    regions = (region for course in scenario.courses for leg in course.legs for region in leg)
    return [region.to_shapely() for region in dict.fromkeys(regions)]


def _entrances(scenario: Scenario, grown: Geometry) -> Array:
    """Where the edges of the goals run into the terrain. A route in may end at such a point."""
    edges = shapely.get_parts(shapely.difference(shapely.boundary(goal_shapes(scenario)), grown))
    ends = shapely.get_parts(shapely.boundary(edges[~shapely.is_empty(edges)]))
    return ends[shapely.dwithin(grown, ends, 1e-6 * scenario.length)]


def corners_of(
    scenario: Scenario, shapes: Sequence[Shape], clearance: float, narrow: float
) -> Array:
    """`[corner, axis]`: the convex vertices of the shapes, once those are grown by a clearance.

    Where that closes a gap which the `narrow` clearance leaves open, they are grown by that.
    The goals' entrances count as corners too.
    """
    grown = covered(shapes, clearance, True)
    corners = _convex_vertices(grown, 0.1 * clearance)
    if narrow < clearance:
        tight, free = (
            covered(shapes, narrow, True),
            shapely.union_all(pieces(scenario, shapes, clearance, True)),
        )
        wide = free.buffer(1.01 * (clearance - narrow), join_style="mitre")
        gaps = shapely.union_all(pieces(scenario, shapes, narrow, True)).difference(wide)
        extra = _convex_vertices(tight, 0.1 * narrow)
        corners = np.vstack(
            [corners, extra[shapely.dwithin(gaps, shapely.points(extra), 0.1 * clearance)]]
        )
    if goal_shapes(scenario):  # a corner beside an entrance does as well
        entrances = _entrances(scenario, grown)
        served = shapely.dwithin(shapely.multipoints(corners), entrances, 2 * clearance)
        corners = np.vstack([corners, shapely.get_coordinates(entrances[~served])])
    if scenario.walls:
        corners = corners[
            ((corners > scenario.walls[0]) & (corners < scenario.walls[1])).all(axis=1)
        ]
    return corners
