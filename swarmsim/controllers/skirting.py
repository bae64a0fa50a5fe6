"""Following a wall that is in the way, for herders with no map: the Bug 0 algorithm."""

from swarmsim.engine import (
    Record,
    Row,
    Space,
    Stage,
    Vec,
    Vectors,
    between,
    bind,
    cross,
    dot,
    norm,
    over,
    unit,
)
from swarmsim.populations.groups import GoalGroup, Group
from swarmsim.sensing.ground import NearestTerrain
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Claims, Herd
from swarmsim.state.own_kernels import memories

# The cosine between a direction and the way to a wall, above which a herder starts to follow it.
_HEAD_ON = 0.7
# A target is driven along a wall and, by so much, into it, so that it goes round the wall's end.
_INWARDS = 0.2
# It is driven from so many of the task's lengths behind.
_BEHIND = 0.5
# One that could have run so far, but has not gained one length, is in a corner and turns back.
_CORNERED_ALONE, _CORNERED_DRIVING = 3, 30
# A herder that asks for less than this fraction of its limit has nearly arrived, and is left alone.
_HURRYING = 0.99


class _Following(Record):
    """Each herder's memory of the wall that it follows. The arrays are `[herder, world]`."""

    side: Row  # 1 if it turned left at the wall, -1 if right, and 0 away from any
    mark: Vectors  # a place that it has passed
    run: Row  # how far it could have gone since
    length: float  # the task's
    time: float  # from one control to the next


def skirting(senses: Measurements, herders: Group, role: str) -> list[Stage]:
    """Stages that turn a herder along a wall that stops it, or stops the target that it drives."""
    scenario, state = senses.scenario, senses.state
    if scenario.mapped or not (state.terrain.obstacles or state.terrain.fences):
        return []
    senses.controls.require_limit()
    fields = memories(state, f"{role}/wall", herders.count, side=float, mark=Vec, run=float)
    following = _Following(**fields, length=scenario.length, time=scenario.reaction_time)
    # With this weight on nearness, a herder's claim is the target that it is already driving.
    claims, wall, herd = senses.claims(1, 10), senses.nearest_terrain, senses.located
    scope: dict[str, object] = {"herders": herders, "targets": senses.targets, "goal": senses.goal}
    scope |= {"claims": claims, "wall": wall, "herd": herd, "space": senses.space}
    return [*claims.stages, *wall.stages, *herd.stages, bind(_follow, following=following, **scope)]


@over("herders", parallel=True)
def _follow(
    herders: Group,
    targets: Group,
    goal: GoalGroup,
    claims: Claims,
    herd: Herd,
    wall: NearestTerrain,
    following: _Following,
    space: Space,
    h: int,
    w: int,
) -> None:
    """A wall is in the way of what heads into it from less than the task's length."""
    here, control, speed = herders.position[h, w], herders.control[h, w], herders.limit[h, w]
    gap, towards, length = norm(wall.offset[h, w]), unit(wall.offset[h, w]), following.length
    move = speed * following.time
    near = length + herders.body_radius[h, w]
    if not gap < near + length:
        following.side[h, w] = 0.0
        return
    steep = _HEAD_ON if following.side[h, w] == 0 else 0.0
    i = max(claims.target[h, w], 0)
    target, homeward = between(here, targets.position[i, w], space), herd.homeward[i, w]
    drives = claims.target[h, w] >= 0 and norm(target) < length
    # The wall is taken to be straight, as only its nearest point is known.
    pinned = 0 < gap - dot(target, towards) < near and dot(homeward, towards) > steep
    if drives and pinned and herd.from_goal[i, w] > goal.radius:
        along = _along(following, here, towards, homeward, move / _CORNERED_DRIVING, h, w)
        station = target - unit(along + towards * _INWARDS) * (_BEHIND * length)
        herders.control[h, w] = station * (0.5 / following.time)
    elif gap < near and dot(unit(control), towards) > steep and norm(control) >= _HURRYING * speed:
        along = _along(following, here, towards, control, move / _CORNERED_ALONE, h, w)
        # It steers for the middle of the strip along the wall, and so goes round the wall's end.
        herders.control[h, w] = unit(along + towards * (gap / near - 0.5)) * speed


def _along(
    following: _Following, here: Vec, towards: Vec, wanted: Vec, effort: float, h: int, w: int
) -> Vec:
    """The direction along the wall: at first the nearer to what is `wanted`, and then the same."""
    side, run = following.side[h, w], following.run[h, w] + effort
    if side == 0 or norm(here - following.mark[h, w]) > following.length:
        following.mark[h, w], run = here, 0.0
    if side == 0:
        side = 1.0 if cross(towards, wanted) >= 0 else -1.0
    elif run > following.length:
        side, run = -side, 0.0
    following.side[h, w], following.run[h, w] = side, run
    return Vec(-towards.y, towards.x) * side
