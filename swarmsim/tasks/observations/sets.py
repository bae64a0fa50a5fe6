"""The observation that is a set of agents, for networks with attention."""

import math
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from swarmsim.config.fields import Natural, Positive
from swarmsim.config.units import follows
from swarmsim.engine import (
    ZERO,
    Array,
    Record,
    Space,
    Stage,
    Vec,
    Vectors,
    between,
    bind,
    norm,
    once,
    over,
    unrotated,
    zeros,
)
from swarmsim.errors import ConfigError
from swarmsim.navigation.routes import Routes, to_centre
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.tasks.actions import ActionContext
from swarmsim.tasks.observations.base import UNBOUNDED, Observer
from swarmsim.tasks.observations.frames import FrameName, own_axes
from swarmsim.tasks.observations.neighbours import nearest_targets, nearest_teammates, themselves
from swarmsim.tasks.observations.rays import Rays, usual_rays
from swarmsim.tasks.observations.stack import Preset, Stack, inserting
from swarmsim.tasks.observations.terms import EgocentricTerm, Slots
from swarmsim.tasks.observations.zones import NearestZones

_MOST = 256
Places = Annotated[Natural, Field(le=_MOST)]


class AgentSet(Preset):
    """For each herder, a row of `width` entries for itself, its nearest `fellows` and `targets`.

    A row holds: 1 if the agent is there and seen, or else all zeros; flags for the herder itself
    and for a target; the agent's kind; the way to it; the way from it to its goal's centre; and its
    velocity. Vectors are in the herder's own frame, and their lengths are squashed below 1.

    After the rows come any `zones`, `rays` and `terms`. There are no zones or rays unless they are
    given, or a recipe's `attention` or `recurrent` network takes those that suit its task.

    Args:
        terms: By name, terms that follow the rows.
        frame: Its first axis: from the `goal` to the herder, along its `body`, or by the `compass`.
        targets: How many to describe; by default all, up to 256.
        fellows: The same for the other herders.
        zones: How many of the nearest zones to describe.
        rays: How many range rays to cast.
        ray_range: Their length, if not `far`.
        near: The length on which the way to an agent is squashed.
        far: The length on which the way to its goal is.
        speed: The speed on which its velocity is.
    """

    bound = UNBOUNDED
    width: ClassVar[int] = 10

    frame: FrameName = "goal"
    targets: Places | None = None
    fellows: Places | None = None
    zones: Slots | None = None
    rays: Annotated[Natural, Field(le=360)] | None = None
    ray_range: Positive | None = None
    near: Positive = follows(5, length=1)
    far: Positive = follows(15, length=1)
    speed: Positive = follows(1, length=1, time=-1)

    def check(self) -> None:
        super().check()
        if self.ray_range and not self.rays:
            raise ConfigError("there are no `rays`", ("ray_range",))
        for name, term in self.terms.items():
            if is_per_target(term):
                problem = "describes the targets that an Egocentric lists, and a set lists none"
                raise ConfigError(f"{type(term).__name__} {problem}", ("terms", name))

    def fitted(self, senses: Measurements) -> Self:
        counts = {"targets": senses.targets.count, "fellows": senses.herders.count - 1}
        return self._filled_in(senses, **{k: min(n, _MOST) for k, n in counts.items()})

    def _usual_terms(self) -> dict[str, Any]:
        return {
            "zones": self.zones and NearestZones(count=self.zones),
            "rays": self.rays and Rays(count=self.rays, range=self.ray_range),
        }

    def _stack(self) -> Stack:
        return self._stack_of(("frame", "near", "far", "speed"), claimed=0)

    def action_context(self, senses: Measurements) -> tuple[ActionContext, list[Stage]]:
        axes, orienting = own_axes(senses, self.frame)
        targets = nearest_targets(senses, self.targets or 0)
        return ActionContext(True, targets.who, axes), [*orienting, *targets.stages]

    def kernels(self, senses: Measurements, per_herder: bool, role: str, **more: Any) -> Observer:
        herders, (context, stages) = senses.herders, self.action_context(senses)
        teammates = nearest_teammates(senses, self.fellows or 0)
        stages += teammates.stages
        assert context.listed is not None
        lists = themselves(senses).who, teammates.who, context.listed
        size = self.width * sum(map(len, lists))
        stack = self._stack()
        tail = stack.kernels(senses, True, role) if any(stack.terms.values()) else None
        entries = size + (tail.values.shape[-1] if tail else 0)
        out = zeros(herders.count, entries, senses.worlds, dtype=np.float32)
        first = 0
        for listed, group in zip(lists, (herders, herders, senses.targets), strict=True):
            describing = bind(
                _describe,
                ranks=len(listed),
                block=_Block(listed=listed, first=first, of_targets=group is senses.targets),
                group=group,
                velocity=getattr(group, "velocity", None),
                herders=herders,
                routes=senses.measuring,
                axes=context.axes,
                scales=self,
                space=senses.space,
                out=out,
            )
            stages += [describing] if len(listed) else []
            first += len(listed) * self.width
        if tail is None:
            return Observer.of(senses, out, stages, context)
        stages = once([*stages, *inserting(tail, herders, out, size)])
        return replace(Observer.of(senses, out, stages, context), remembering=tail.remembering)


def is_per_target(term: Any) -> bool:
    """Whether it has entries for each listed target, which a set has no place for."""
    return isinstance(term, EgocentricTerm) and term.width(0) != term.width(1)


def surroundings(senses: Measurements) -> dict[str, Any]:
    """The `zones` and `rays` that show an `AgentSet` what a task has beside its agents."""
    zones = sum(goal.copies for goal in senses.scenario.zones)
    return {"zones": min(zones, 2), "rays": usual_rays(senses)}


class _Block(Record):
    """The rows of some agents of one group."""

    listed: Array  # [rank, herder, world]: an index, or -1 for a missing one
    first: int  # the entry at which they begin
    of_targets: bool


def _squashed(vector: Vec, axis: Vec, scale: float) -> Vec:
    return ZERO if math.isnan(vector.x) else unrotated(vector, axis) / (norm(vector) + scale)


@over("ranks", "herders", parallel=True)
def _describe(
    block: _Block,
    group: Group,
    velocity: Vectors | None,
    herders: Group,
    routes: Routes,
    axes: Vectors,
    scales: AgentSet,
    space: Space,
    out: Array,
    rank: int,
    h: int,
    w: int,
) -> None:
    seen, i = block.listed[rank, h, w] >= 0, max(block.listed[rank, h, w], 0)
    place, axis = group.position[i, w], axes[h, w]
    motion = ZERO
    if velocity is not None:
        motion = _squashed(velocity[i, w], axis, scales.speed)
    way = _squashed(between(herders.position[h, w], place, space), axis, scales.near)
    home = _squashed(to_centre(routes, place, i if block.of_targets else 0, w), axis, scales.far)
    flags = 1.0, 1.0 * (block.first == 0), 1.0 * block.of_targets, 1.0 * group.kind[i, w]
    row = (*flags, way.x, way.y, home.x, home.y, motion.x, motion.y)
    for entry in range(len(row)):
        out[h, block.first + rank * len(row) + entry, w] = row[entry] if seen else 0.0
