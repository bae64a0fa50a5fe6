"""How herders sense unknown terrain and goals: all round, within reach, and not past the opaque."""

import math
from collections.abc import Sequence

import numpy as np

from swarmsim.engine import (
    Array,
    Call,
    Record,
    Row,
    Space,
    Stage,
    Vec,
    Vectors,
    between,
    bind,
    norm,
    over,
    zeros,
)
from swarmsim.engine.fields import changed
from swarmsim.environments.places import ResolvedGoal
from swarmsim.geometry.convex import Obstacles, obstacle_of, surface
from swarmsim.geometry.fences import Fences, to_nearest
from swarmsim.geometry.terrain import Occluders, hides, layout_of
from swarmsim.populations.groups import GoalGroup, Group, group_of
from swarmsim.state import State

# A line of sight to a surface stops this far along, so that the surface does not hide itself.
_JUST_SHORT = 0.999
# In place of an unlimited reach, as the search among fences needs a finite one.
_FAR = 1e100


class SeenObstacles(Record):
    """The fields of `Obstacles`, with NaN for each one whose nearest point no herder sees."""

    count: int
    centre: Vectors
    axis: Vectors
    half: Vectors
    rounding: Row
    opaque: Array
    array: Array
    stages: Sequence[Stage]


class NearestTerrain(Record):
    """Where each herder has the nearest obstacle or fence."""

    offset: Vectors  # [herder, world]: to its nearest point; NaN if none is in reach
    stages: Sequence[Stage]


def is_in_sight(screen: Occluders | None, eye: Vec, offset: Vec, reach: float, w: int) -> bool:
    return norm(offset) <= reach and not hides(screen, eye, offset * _JUST_SHORT, w)


def seen_obstacles(
    obstacles: Obstacles, herders: Group, viewers: tuple[int, int], state: State
) -> SeenObstacles:
    """`viewers` is the range of the herders that look."""
    seen = zeros(*obstacles.array.shape)
    scope = {
        "herders": herders,
        "viewers": viewers,
        "screen": state.screen,
        "space": state.terrain.space,
    }
    looking = bind(_see_obstacle, obstacles=obstacles, true=obstacles.array, seen=seen, **scope)
    fields = Obstacles.of(seen, obstacles.opaque.tolist())._asdict()
    return SeenObstacles(**fields, array=seen, stages=[*herders.stages, looking])


@over("obstacles", parallel=True, by_world=True)
def _see_obstacle(
    obstacles: Obstacles,
    herders: Group,
    viewers: tuple[int, int],
    screen: Occluders | None,
    space: Space,
    true: Array,
    seen: Array,
    k: int,
    w: int,
) -> None:
    box, visible = obstacle_of(obstacles, k, w), False
    for h in range(viewers[0], viewers[1]):
        eye = herders.position[h, w]
        gap, away = surface(box, eye, space)
        visible = visible or is_in_sight(screen, eye, away * -gap, herders.reach, w)
    for row in range(len(seen)):
        seen[row, k, w] = true[row, k, w] if visible else math.nan


def seen_goals(
    goal: GoalGroup, goals: Sequence[ResolvedGoal], herders: Group, state: State
) -> tuple[GoalGroup, Call]:
    """The places for a percept, and the call that fills them for one herder. Zones are known."""
    seen = zeros(*goal.coordinates.shape)
    hidden = np.array([each.attracts for each in goals for _ in each.all_places])
    scope = {"herders": herders, "screen": state.screen, "space": state.terrain.space}
    looking = bind(_see_goal, goal=goal, hidden=hidden, seen=seen, **scope)
    return changed(goal, **vars(group_of(seen))), looking


@over("herders", "goal", parallel=True, by_world=True)
def _see_goal(
    goal: GoalGroup,
    hidden: Array,
    herders: Group,
    screen: Occluders | None,
    space: Space,
    seen: Array,
    h: int,
    p: int,
    w: int,
) -> None:
    eye = herders.position[h, w]
    offset = between(eye, goal.position[p, w], space)
    known = not hidden[p] or is_in_sight(screen, eye, offset, herders.reach, w)
    for row in range(len(seen)):
        seen[row, p, w] = goal.coordinates[row, p, w] if known else math.nan


def nearest_terrain(herders: Group, viewers: tuple[int, int], state: State) -> NearestTerrain:
    """Nothing can hide the nearest point. It is NaN for herders other than the `viewers`."""
    offset = Vectors(zeros(2, herders.count, state.worlds))
    scope = {"herders": herders, "viewers": viewers, "offset": offset}
    finding = bind(_find_nearest, **scope, **state.terrain._asdict())
    return NearestTerrain(offset=offset, stages=[*herders.stages, finding])


@over("herders", parallel=True, by_world=True)
def _find_nearest(
    herders: Group,
    viewers: tuple[int, int],
    fences: Fences | None,
    layout: Array | None,
    obstacles: Obstacles | None,
    space: Space,
    offset: Vectors,
    h: int,
    w: int,
) -> None:
    here, towards = herders.position[h, w], Vec(0.0, 0.0)
    least = reach = min(herders.reach, _FAR)
    if fences is not None:
        least, towards = to_nearest(fences, layout_of(layout, w), here, least)
    if obstacles is not None:
        for k in range(obstacles.count):
            gap, away = surface(obstacle_of(obstacles, k, w), here, space)
            if gap < least:
                least, towards = gap, -away
    is_sensed = least < reach and viewers[0] <= h < viewers[1]
    offset[h, w] = towards * least if is_sensed else Vec(math.nan, math.nan)
