"""Ranges from bearings alone, by the parallax of a herder's own motion."""

import math
from dataclasses import replace

from swarmsim.config.fields import Fraction, NonNegative
from swarmsim.config.units import follows
from swarmsim.controllers.coasting import Coasting
from swarmsim.controllers.lama import Lama
from swarmsim.controllers.pictures import Picturing, selection
from swarmsim.engine import (
    Array,
    Noise,
    Record,
    Row,
    Space,
    Stage,
    Vec,
    Vectors,
    between,
    bind,
    capped,
    cross,
    direction,
    dot,
    over,
    squared,
    uniform,
    unit,
)
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Herd
from swarmsim.sensing.sensors import AnyGroup, copy_of
from swarmsim.state.own_kernels import memories

# An estimate is kept just inside the sensing radius, beyond which no rule would heed it.
_INSIDE = 0.999


class _Tracks(Record):
    """What one herder remembers of each agent of a group, as `[agent, world]`."""

    sightings: Row  # on how many steps in a row it has been seen
    eye: Vectors  # where the herder was at the last of those
    bearing: Vectors  # the unit vector to the agent then
    turn: Row  # the angle by which that had turned in one step
    across: Row  # the herder's own move in that step, to the right of the line of sight
    # The two sums of the least squares, whose ratio is one over the range.
    covariance: Row
    variance: Row


class Parallax(Picturing, Lama):
    """`Lama`, on ranges that each herder estimates from bearings and from its own motion.

    The bearing of an agent at a range r turns by (v − u) / r in a step, where v is its move across
    the line of sight and u the herder's. The herder weaves, so u changes far more quickly than v.
    Thus 1/r is the slope of the change in that turn against the change in −u, which is fitted by
    least squares. It takes bearings with little noise.

    Args:
        recall: The factor by which a step's weight in the fit falls on each later step. With 0 it
            remembers nothing, and takes every agent to be where it seems.
        weave: The size of a random part of its velocity, as a fraction of its top speed.
        release: It leaves a target alone that it takes to be so far inside its goal.
    """

    recall: Fraction = 0.8
    weave: NonNegative = 0.2
    release: NonNegative = follows(1, length=1)

    def _velocities(self, senses: Measurements, role: str, herders: Coasting) -> list[Stage]:
        senses.controls.require_limit()
        self.fit(senses.scenario.units)
        fellows = self._ranged(herders, senses, f"{role}/fellows")
        targets = self._ranged(senses.targets, senses, f"{role}/targets")
        herd, (astray, shown) = replace(senses, targets=targets).herd, selection(targets)
        edge, noise = senses.goal.radius - self.release, senses.state.noise(f"{role}/weave")
        return [
            *targets.stages,
            *herd.stages,
            bind(_show_astray, targets=targets, herd=herd, edge=edge, shown=shown),
            *super()._velocities(replace(senses, herders=fellows, targets=astray), role, fellows),
            bind(_weave, herders=herders, size=self.weave, noise=noise),
        ]

    def _ranged(self, group: AnyGroup, senses: Measurements, name: str) -> AnyGroup:
        """A copy of the group, with each agent at its estimated range."""
        if not self.recall:
            return group
        kinds = {"sightings": int, "eye": Vec, "bearing": Vec, "turn": float, "across": float}
        kinds |= {"covariance": float, "variance": float}
        ranged = copy_of(group)
        ranging = bind(
            _estimate,
            agents=ranged,
            eyes=senses.herders.position,
            viewers=senses.viewers,
            tracks=_Tracks(**memories(senses.state, name, group.count, **kinds)),
            recall=self.recall,
            farthest=min(_INSIDE * senses.reach, math.dist(*senses.scenario.area)),
            space=senses.space,
        )
        ranged.stages = [*senses.look, *ranged.stages, ranging]
        return ranged


@over("agents", parallel=True)
def _estimate(
    agents: Group,
    eyes: Vectors,
    viewers: tuple[int, int],
    tracks: _Tracks,
    recall: float,
    farthest: float,
    space: Space,
    i: int,
    w: int,
) -> None:
    eye = eyes[viewers[0], w]
    offset = between(eye, agents.position[i, w], space)
    if not squared(offset) > 0:  # it is out of sight, or it is the herder itself
        tracks.sightings[i, w] = 0
        return
    bearing = unit(offset)
    across = cross(between(tracks.eye[i, w], eye, space), tracks.bearing[i, w])
    turn = math.atan2(cross(tracks.bearing[i, w], bearing), dot(tracks.bearing[i, w], bearing))
    if tracks.sightings[i, w] >= 2:
        swerve, change = across - tracks.across[i, w], turn - tracks.turn[i, w]
        tracks.covariance[i, w] = recall * tracks.covariance[i, w] + swerve * change
        tracks.variance[i, w] = recall * tracks.variance[i, w] + swerve**2
    tracks.sightings[i, w] += 1
    tracks.eye[i, w], tracks.bearing[i, w] = eye, bearing
    tracks.turn[i, w], tracks.across[i, w] = turn, across
    if tracks.variance[i, w] > 0:
        nearness = max(tracks.covariance[i, w] / tracks.variance[i, w], 1 / farthest)
        agents.position[i, w] = eye + bearing / nearness


@over("targets", parallel=True)
def _show_astray(herd: Herd, edge: float, shown: Array, i: int, w: int) -> None:
    shown[i, w] = herd.from_goal[i, w] + herd.ahead[i, w] > edge


@over("herders", parallel=True)
def _weave(herders: Group, size: float, noise: Noise, h: int, w: int) -> None:
    limit = herders.limit[h, w]
    aside = direction(2 * math.pi * uniform(noise, h, w)) * (size * limit)
    herders.control[h, w] = capped(capped(herders.control[h, w], limit) + aside, limit)
