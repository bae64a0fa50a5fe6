"""What a policy observes."""

import math
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from swarmsim.config.component import Component
from swarmsim.config.fields import Natural, NonNegative, Positive
from swarmsim.errors import ConfigError
from swarmsim.kernels import egocentric
from swarmsim.kernels import observations as kernels
from swarmsim.kernels.compiler import Array, Kernel, zeros
from swarmsim.kernels.nearest import Nearest
from swarmsim.kernels.schedule import Stage
from swarmsim.sandbox import sandbox
from swarmsim.senses import Senses
from swarmsim.view import View

UNBOUNDED = float(np.finfo(np.float32).max)

Slots = Annotated[Natural, Field(le=32)]


@dataclass
class Observer:
    """An observation at work: `stages` fill `values[world, row, entry]`."""

    values: Array
    stages: list[Stage]
    # The targets that each herder's row describes, by place; None if it describes all in order.
    listed: Array | None = None


class Observation(Component):
    """A flat vector made from what the herders sense. A subclass defines `compute` in NumPy."""

    is_base = True
    default_type = "Egocentric"
    # Whether actions are in each herder's own frame rather than the world's.
    egocentric: ClassVar[bool] = False
    # No entry is larger than this.
    bound: ClassVar[float] = UNBOUNDED
    # Whether a built-in's `compute` has a row for each herder. An encoding may ask for that.
    _per_herder = False

    def compute(self, view: View) -> Array:
        """An array `[world, entry]` for the team, or `[world, herder, entry]` for each herder."""

        def bind(senses: Senses) -> tuple[list[Stage], Array]:
            observer = self.fitted(senses).kernels(senses, self._per_herder)
            return observer.stages, observer.values

        values = sandbox(self, view, bind).run(view)
        return (values if self._per_herder or self.egocentric else values[:, 0]).copy()

    def kernels(self, senses: Senses, per_herder: bool) -> Observer:
        """A built-in's `compute`, compiled."""
        raise ConfigError(f"{type(self).__name__} must define compute")

    def fitted(self, senses: Senses) -> Self:
        """This observation with whatever it leaves to the task filled in."""
        return self

    def listing(self, senses: Senses) -> tuple[Array | None, list[Stage]]:
        """The `listed` targets of its observer, and the stages that find them."""
        return None, []

    def observer(self, senses: Senses, per_herder: bool) -> Observer:
        if not self.overrides(Observation.compute):
            return self.kernels(senses, per_herder)
        self._per_herder = per_herder
        shapes: list[tuple[int, ...]] = []
        with np.errstate(all="ignore"):  # nobody has been placed yet
            self._hook(senses, lambda: shapes.append(np.shape(self.compute(senses.view()))))()
        senses.state.memories["observation"].replace(None)
        (shape,), rows = shapes, (senses.worlds, senses.herder_count)
        if shape[:-1] != rows and (per_herder or shape[:-1] != rows[:1]):
            wanted = "[world, herder, entry]" if per_herder else "[world, entry]"
            raise ConfigError(f"{type(self).__name__}.compute must return {wanted}, found {shape}")
        # In the state, since an observation with memory cannot be computed again from a snapshot.
        columns = zeros(shape[-1], math.prod(shape[1:-1]), senses.worlds, dtype=np.float32)
        senses.state.arrays["observation"], values = columns, columns.T.copy()
        compute = self._hook(senses, partial(self._write, senses, shape, columns))
        publish = kernels.to_rows.bind(columns, values)
        listed, search = self.listing(senses)
        return Observer(values, [*senses.look, *search, compute, publish], listed)

    def _hook(self, senses: Senses, function: Any) -> Any:
        return senses.state.hook("observation", self, function)

    def _write(self, senses: Senses, shape: tuple[int, ...], columns: Array) -> None:
        values = np.asarray(self.compute(senses.view()), dtype=float)
        if values.shape != shape:
            raise ConfigError(
                f"{type(self).__name__}.compute went from shape {shape} to {values.shape}"
            )
        columns.T[...] = values.reshape(columns.T.shape)

    @property
    def limit(self) -> float:
        """The `bound`, unless it was inherited along with a `compute` that has been replaced."""
        declares = (kind for kind in type(self).__mro__ if {"bound", "compute"} & vars(kind).keys())
        return self.bound if "bound" in vars(next(declares)) else UNBOUNDED


class Positions(Observation):
    """The positions of herders and then targets, relative to the goal and divided by `scale`.

    Then come the velocities of second-order agents, the velocity of a moving goal, and each
    obstacle's position and direction. With a sensing radius a flag for each target follows; the
    entries of a target whose flag is 0 are blank. Each herder comes first in its own observation.
    """

    scale: Positive = 25

    def kernels(self, senses: Senses, per_herder: bool) -> Observer:
        # Each block: a kernel, its leading arguments, and its width.
        blocks: list[tuple[Kernel, tuple[Any, ...], int]] = []
        target_blocks = []
        frame = senses.goal, senses.period, 1 / self.scale
        groups = (senses.herders, per_herder), (senses.targets, False)
        for x, rolled in groups:
            blocks.append((kernels.describe_positions, (x, *frame, rolled), 2 * x.shape[1]))
        target_blocks.append(1)
        for x, rolled in groups:
            if len(x) >= 4:
                target_blocks += [len(blocks)] if x is senses.targets else []
                blocks.append((kernels.describe_rows, (x, (2, 3), rolled), 2 * x.shape[1]))
        if senses.goal_moves:
            blocks.append((kernels.describe_rows, (senses.goal, (2, 3), False), 2))
        if (obstacles := senses.obstacles) is not None:
            count = obstacles.shape[1]
            blocks.append((kernels.describe_positions, (obstacles, *frame, False), 2 * count))
            blocks.append((kernels.describe_rows, (obstacles, (2, 3), False), 2 * count))

        firsts = np.cumsum([0] + [width for _, _, width in blocks]).tolist()
        flags = senses.target_count if senses.reach < math.inf else 0
        rows = senses.herder_count if per_herder else 1
        values = zeros(senses.worlds, rows, firsts[-1] + flags, dtype=np.float32)
        stages = list(senses.look)
        for (kernel, arguments, _), first in zip(blocks, firsts, strict=False):
            stages.append(kernel.bind(*arguments, first, values))
        if flags:
            sight = senses.targets, senses.herders, senses.period, senses.reach
            columns = tuple(firsts[block] for block in target_blocks)
            stages.append(kernels.mask_positions.bind(*sight, columns, firsts[-1], values))
        return Observer(values, stages)


class Egocentric(Observation):
    """A row for each herder, in a frame whose first axis points from the goal to the herder.

    Its size does not depend on the number of agents, so a policy carries over to other numbers.
    It describes the `claimed` most urgent targets of those that the herder is the nearest to
    (urgency is distance from the goal less `distance_weight` times distance from the herder), the
    `nearest` targets, `fellows` and `obstacles`, and with `herd` the centre of its own targets.
    `ways` adds two directions, which lead round obstacles at a `clearance`: from the herder to its
    most urgent target, and from there to the goal.
    Lengths are squashed on the scales `near` and `far`, and velocities on `speed`. What is not
    given is chosen for the task.
    """

    egocentric = True
    bound = 1.0

    claimed: Slots | None = None
    nearest: Slots | None = None
    fellows: Slots | None = None
    obstacles: Slots | None = None
    herd: bool = False
    ways: bool = False
    own_velocity: bool | None = None
    target_velocity: bool | None = None
    goal_velocity: bool | None = None
    distance_weight: NonNegative = 0.5
    near: Positive = 2.5
    far: Positive = 15
    speed: Positive = 1
    clearance: Positive = 2.5

    def check(self) -> None:
        if self.ways and self.claimed == 0:
            raise ConfigError("the ways lead to a claimed target, but `claimed` is 0", ("ways",))

    def fitted(self, senses: Senses) -> Self:
        targets = senses.target_count
        choices = {
            "claimed": min(2, targets),
            "nearest": min(2, targets) if targets > 1 else 0,
            "fellows": min(1, senses.herder_count - 1),
            "obstacles": 0 if senses.obstacles is None else min(2, senses.obstacles.shape[1]),
            "own_velocity": len(senses.herders) >= 4,
            "target_velocity": len(senses.targets) >= 4,
            "goal_velocity": senses.goal_moves,
        }
        fitted = copy(self)  # with any attributes of a subclass
        vars(fitted).update({k: v for k, v in choices.items() if getattr(self, k) is None})
        return fitted

    def listing(self, senses: Senses) -> tuple[Array, list[Stage]]:
        return senses.claims(self.claimed or 0, self.distance_weight)

    def kernels(self, senses: Senses, per_herder: bool) -> Observer:
        herders, targets, period = senses.herders, senses.targets, senses.period
        shape = senses.herder_count, senses.worlds
        frame, scales = zeros(2, *shape, dtype=np.float32), (self.near, self.far)
        claimed, search = self.listing(senses)
        nearest = Nearest(herders, targets, self.nearest or 0, period, senses.reach)
        fellows = Nearest(herders, herders, self.fellows or 0, period, senses.reach)

        blocks: list[tuple[Kernel, tuple[Any, ...], int]] = []
        for listed, x, radius in (
            (claimed, targets, senses.radius),
            (nearest.index, targets, senses.radius),
            (fellows.index, herders, None),
        ):
            arguments = listed, x, radius, senses.goal_radius, herders, period, frame, self.near
            width = len(listed) * (3 if radius is None else 4)
            blocks.append((egocentric.describe_agents, arguments, width))
        if self.herd:
            owned = senses.owners.index, senses.owners.distance, targets, senses.radius
            totals = zeros(senses.worlds, senses.herder_count, 6)
            sight = herders, period, senses.reach, frame, self.far, totals
            blocks.append((egocentric.describe_herd, (*owned, senses.goal_radius, *sight), 4))
        for listed, x in self._moving(senses, claimed, nearest.index):
            moving = listed, x, frame, self.speed
            blocks.append((egocentric.describe_velocities, moving, 2 * len(listed)))
        obstacles = zeros(7, 0, senses.worlds) if senses.obstacles is None else senses.obstacles
        sensed = obstacles, self.obstacles, herders, period, senses.reach, frame, scales
        blocks.append((egocentric.describe_obstacles, sensed, 8 * (self.obstacles or 0)))
        if self.ways:
            route = claimed, targets, herders, senses.goal, obstacles, period, self.clearance, frame
            blocks.append((egocentric.describe_ways, route, 4))

        firsts = np.cumsum([2] + [width for _, _, width in blocks]).tolist()
        columns = zeros(firsts[-1], *shape, dtype=np.float32)
        values = zeros(*columns.T.shape, dtype=np.float32)
        goal = senses.goal, senses.goal_radius, period
        stages = [*search, *nearest.calls, *fellows.calls]
        stages.append(egocentric.describe_self.bind(herders, *goal, scales, frame, columns))
        for (kernel, leading, width), first in zip(blocks, firsts, strict=False):
            stages += [kernel.bind(*leading, first, columns)] if width else []
        return Observer(values, [*stages, kernels.to_rows.bind(columns, values)], claimed)

    def _moving(self, senses: Senses, claimed: Array, nearest: Array) -> list[tuple[Array, Array]]:
        """Whose velocities are observed: a list of indices for each herder, and their states."""
        first = zeros(1, senses.herder_count, senses.worlds, dtype=np.int64)
        themselves = first + np.arange(senses.herder_count)[:, None]
        wanted = {
            "own_velocity": [(themselves, senses.herders)],
            "target_velocity": [(claimed, senses.targets), (nearest, senses.targets)],
            "goal_velocity": [(first, senses.goal)],
        }
        for name, lists in wanted.items():
            if getattr(self, name) and len(lists[0][1]) < 4:
                raise ConfigError("these agents have no velocity to observe", ("observation", name))
        return [pair for name, lists in wanted.items() if getattr(self, name) for pair in lists]
