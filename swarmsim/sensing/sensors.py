"""The herders' sensor, and the one picture that a team gets by pooling what it senses."""

import math
from functools import partial
from typing import TypeVar

from swarmsim.config.fields import listed
from swarmsim.engine import (
    OPTIONAL,
    Array,
    Noise,
    Row,
    Space,
    Vec,
    between,
    bind,
    norm,
    normal,
    over,
    zeros,
)
from swarmsim.engine.fields import changed
from swarmsim.engine.primitives.arrays import copy
from swarmsim.populations.groups import Group, group_of
from swarmsim.populations.parameters import Distribution
from swarmsim.populations.stores import PerAgent, Store
from swarmsim.sensing.records import Gaps, Sensor, Sight
from swarmsim.sensing.settings import SensorSettings, highest
from swarmsim.sensing.sight import sight_of
from swarmsim.state import State

AnyGroup = TypeVar("AnyGroup", bound=Group)


class Bodies(Group):
    """The agents other than herders that have a body."""

    target: Array  # [body]: its number among the targets, or -1
    sight: Sight = OPTIONAL  # of them, if sensing is limited


def sensor_of(settings: SensorSettings, state: State, substeps: int) -> Sensor:
    drawn = partial(for_episode, settings, state)
    return Sensor(
        reach=settings.sensing_radius or math.inf,
        field_of_view=settings.field_of_view,
        nearest=drawn("sensing_nearest"),
        most_nearest=math.ceil(highest(settings.sensing_nearest or 0)),
        dropout=drawn("dropout"),
        bearings_only=settings.bearings_only,
        unseen=tuple(listed(settings.unseen or ())),
        noise=drawn("observation_noise"),
        pose_noise=drawn("pose_noise"),
        heading_noise=drawn("heading_noise"),
        delay=drawn("sensing_delay"),
        longest_delay=math.ceil(highest(settings.sensing_delay)),
        substeps=substeps,
        missing=state.noise("sensing/dropout"),
        blurring=state.noise("sensing"),
        misplacing=state.noise("sensing/pose"),
    )


def for_episode(settings: SensorSettings, state: State, name: str) -> PerAgent | None:
    """A setting as a field `[0, world]`, drawn as each episode begins. None if it is off."""
    if not (value := getattr(settings, name)):
        return None
    store = Store(state, "task", name, 1)
    store.add_parameter(name, value if isinstance(value, Distribution) else float(value))
    state.initialisers[f"task/{name}"] = store.parameter_stages("0")
    return store.parameters[name]


def copy_of(group: AnyGroup) -> AnyGroup:
    """With coordinates of its own, for further `stages` to change."""
    coordinates = zeros(*group.coordinates.shape)
    stages = [*group.stages, copy(group.coordinates, coordinates)]
    return changed(group, **vars(group_of(coordinates, group.scalars)), stages=stages)


def blurred(targets: Group, sensor: Sensor) -> Group:
    sensed = copy_of(targets)
    blurring = bind(_blur, targets=sensed, sigma=sensor.noise, noise=sensor.blurring)
    sensed.stages = [*sensed.stages, blurring]
    return sensed


@over("targets", parallel=True)
def _blur(targets: Group, sigma: PerAgent, noise: Noise, i: int, w: int) -> None:
    targets.position[i, w] += normal(noise, i, w) * sigma[0, w]


def misplaced(herders: Group, sensor: Sensor) -> Group:
    """With the errors in their poses."""
    sensed = copy_of(herders)
    scope = {"sensor": sensor, "noise": sensor.misplacing, "herders": sensed}
    misplacing = bind(_misplace, heading=getattr(sensed, "heading", None), **scope)
    sensed.stages = [*sensed.stages, misplacing]
    return sensed


def pose_error(sensor: Sensor, noise: Noise, h: int, w: int) -> tuple[Vec, float]:
    """How far a herder is wrong about its position, and about its heading."""
    shift = normal(noise, 2 * h, w) * _or_zero(sensor.pose_noise, w)
    return shift, normal(noise, 2 * h + 1, w).x * _or_zero(sensor.heading_noise, w)


def _or_zero(setting: PerAgent | None, w: int) -> float:
    if setting is None:
        return 0.0
    return setting[0, w]


@over("herders", parallel=True)
def _misplace(
    herders: Group, heading: Row | None, sensor: Sensor, noise: Noise, h: int, w: int
) -> None:
    shift, turn = pose_error(sensor, noise, h, w)
    herders.position[h, w] += shift
    if heading is not None:
        heading[h, w] += turn


def in_reach(gap: float, reach: float) -> bool:
    """The gap of a target that no herder sees may be infinite, like the reach."""
    return (gap <= reach) & (gap < math.inf)


def hidden_beyond(targets: Group, gaps: Gaps, reach: float) -> Group:
    sensed = copy_of(targets)
    hiding = bind(_hide, targets=sensed, gaps=gaps, reach=reach, rows=len(sensed.coordinates))
    sensed.stages = [*gaps.stages, *sensed.stages, hiding]
    return sensed


@over("rows", "targets", parallel=True)
def _hide(targets: Group, gaps: Gaps, reach: float, row: int, i: int, w: int) -> None:
    if not in_reach(gaps.distance[i, w], reach):
        targets.coordinates[row, i, w] = math.nan


def sensed_bodies(
    bodies: Group, herders: Group, targets: Group, state: State, sensor: Sensor
) -> Group:
    """A target's body is where that target seems to be, and one that nobody sees is NaN."""
    sight = sight_of(state, herders, bodies, sensor)
    sensed = changed(copy_of(bodies), sight=sight)
    scope = {"herders": herders, "targets": targets, "space": state.terrain.space}
    sensing = bind(_sense_body, bodies=sensed, sight=sight, **scope)
    sensed.stages = [*sight.stages, *targets.stages, *sensed.stages, sensing]
    return sensed


@over("bodies", parallel=True)
def _sense_body(
    bodies: Bodies, herders: Group, targets: Group, sight: Sight, space: Space, j: int, w: int
) -> None:
    i, seen = bodies.target[j], False
    place = targets.position[i, w] if i >= 0 else bodies.position[j, w]
    for h in range(herders.count):
        near = norm(between(herders.position[h, w], place, space)) <= herders.reach
        seen |= near & sight.sees[h, j, w]
    bodies.position[j, w] = place if seen else Vec(math.nan, math.nan)
