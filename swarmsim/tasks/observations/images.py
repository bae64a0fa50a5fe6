"""A small picture of each herder's surroundings, drawn for the whole batch."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from swarmsim.config.fields import Count, Positive
from swarmsim.config.units import follows
from swarmsim.engine import (
    Array,
    Record,
    Space,
    Stage,
    Vec,
    Vectors,
    between,
    bind,
    norm,
    over,
    rotated,
    unit,
    unrotated,
)
from swarmsim.geometry.terrain import Occluders, Terrain, contains, wall_gap
from swarmsim.navigation.routes import Routes, way_home
from swarmsim.populations.groups import Group
from swarmsim.sensing.ground import is_in_sight
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Sight
from swarmsim.sensing.sight import is_seen
from swarmsim.support.limits import check_memory
from swarmsim.tasks.actions import ActionContext
from swarmsim.tasks.observations.base import Observation, Observer
from swarmsim.tasks.observations.frames import FrameName, own_axes
from swarmsim.tasks.observations.neighbours import one_of_each_kind, sight_of_teammates

_TERRAIN, _HERDERS, _FIRST_KIND = range(3)


class _Image(Record):
    """The grid of pixels round each herder."""

    size: int  # pixels along a side
    pixel: float  # the length of one
    axes: Vectors  # [herder, world]: the direction in which columns run


class TopDown(Observation):
    """For each herder, a flattened image `[channel, row, column]` of `size` pixels a side.

    It reaches `half_width` from the herder, in the herder's own frame: columns run along the first
    axis, and rows along the second. The channels are the terrain, the herders, and for each kind of
    target its members and its goal. An agent that is seen is shared among the four nearest pixels.

    Args:
        frame: Its first axis: from the `goal` to the herder, along its `body`, or by the `compass`.
        size: The number of pixels along a side.
        half_width: The length from the herder to a side.
    """

    takes_kernels = False
    egocentric = True
    bound = 1.0

    frame: FrameName = "goal"
    size: Annotated[Count, Field(ge=2, le=128)] = 24
    half_width: Positive = follows(20, length=1)

    def action_context(self, senses: Measurements) -> tuple[ActionContext, list[Stage]]:
        axes, stages = own_axes(senses, self.frame)
        return ActionContext(True, None, axes), stages

    def kernels(
        self, senses: Measurements, per_herder: bool, role: str, **more: object
    ) -> Observer:
        senses.scenario.refuse_own_goals("TopDown")
        herders, targets = senses.herders, senses.targets
        axes, stages = own_axes(senses, self.frame)
        members = one_of_each_kind(targets)
        channels = _FIRST_KIND + 2 * len(members)
        check_memory("the images", 4 * senses.worlds * herders.count * channels * self.size**2)
        values = np.zeros((senses.worlds, herders.count, channels * self.size**2), np.float32)
        image = _Image(size=self.size, pixel=2 * self.half_width / self.size, axes=axes)
        scope = {"herders": herders, "image": image, "values": values, "space": senses.space}
        terrain = senses.state.terrain
        ground = {"terrain": terrain, "routes": senses.routes(0.0), "members": members}
        mapped = senses.scenario.mapped
        ground |= {"reach": None if mapped else senses.reach, "screen": senses.state.screen}
        stages.append(bind(_paint_ground, rows=self.size, **ground, **scope))
        for group, sight, channel, stride in (
            (herders, sight_of_teammates(senses), _HERDERS, 0),
            (targets, senses.sight, _FIRST_KIND, 2),
        ):
            own = {"agents": group, "sight": sight, "channel": channel, "stride": stride}
            stages += [*(sight.stages if sight else ()), bind(_paint_agent, **own, **scope)]
        return Observer(values, stages, ActionContext(True, None, axes))


def _is_known(
    reach: float | None, screen: Occluders | None, eye: Vec, point: Vec, pixel: float, w: int
) -> bool:
    """With a map there is no `reach`. Sight goes a pixel deep, or no opaque shape would show."""
    if reach is None:
        return True
    distance = norm(point - eye)
    line = unit(point - eye) * max(distance - pixel, 0.0)
    return distance <= reach and is_in_sight(screen, eye, line, reach, w)


@over("herders", "rows", by_world=True)
def _paint_ground(
    herders: Group,
    image: _Image,
    terrain: Terrain,
    reach: float | None,
    screen: Occluders | None,
    routes: Routes,
    members: Array,
    values: Array,
    h: int,
    row: int,
    w: int,
) -> None:
    """It also clears the agents' channels. `members` has one target of each kind."""
    size = image.size
    area, middle = size**2, (size - 1) / 2
    step = image.axes[h, w] * image.pixel
    eye = herders.position[h, w]
    margin = image.pixel / 2 * (1 - 1e-12)  # a shape that only touches a pixel does not count
    start = eye + rotated(Vec(-middle, row - middle), step)
    pixels = values[w, h, row * size :]
    for column in range(size):
        point = start + step * column
        pixels[_TERRAIN * area + column] = not math.isnan(eye.x) and (
            wall_gap(terrain.walls, point) < 0
            or (
                contains(terrain, point, margin, w)
                and _is_known(reach, screen, eye, point, image.pixel, w)
            )
        )
        pixels[_HERDERS * area + column] = 0
    for kind in range(len(members)):
        first = (_FIRST_KIND + 2 * kind) * area
        for column in range(size):
            home = way_home(routes, start + step * column, members[kind], w)
            pixels[first + column], pixels[first + area + column] = 0, home.length <= 0


@over("herders", "agents", by_world=True)
def _paint_agent(
    herders: Group,
    agents: Group,
    sight: Sight | None,
    image: _Image,
    channel: int,
    stride: int,
    space: Space,
    values: Array,
    h: int,
    i: int,
    w: int,
) -> None:
    offset, size = between(herders.position[h, w], agents.position[i, w], space), image.size
    x, y = unrotated(offset, image.axes[h, w]) / image.pixel + Vec(size - 1, size - 1) / 2
    if max(abs(x), abs(y)) < size and norm(offset) <= herders.reach and is_seen(sight, h, i, w):
        first = (channel + stride * agents.kind[i, w]) * size**2
        for row in range(max(math.floor(y), 0), min(math.floor(y) + 2, size)):
            for column in range(max(math.floor(x), 0), min(math.floor(x) + 2, size)):
                entry = first + row * size + column
                share = (1 - abs(x - column)) * (1 - abs(y - row))
                values[w, h, entry] = min(values[w, h, entry] + share, 1.0)
