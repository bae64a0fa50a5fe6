"""What all observations share."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from swarmsim.config.component import Component
from swarmsim.engine import Array, Stage, bind, over, zeros
from swarmsim.engine.primitives.arrays import fill, to_rows
from swarmsim.errors import ConfigError
from swarmsim.populations.groups import Group
from swarmsim.sensing.hooks import ViewHook
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.sandbox import run_kernels
from swarmsim.sensing.scope import kernel_scope
from swarmsim.sensing.view import View
from swarmsim.state.own_kernels import (
    Bound,
    bind_kernels,
    declare_for_hooks,
    kernels_of,
    runs_in_numpy,
)
from swarmsim.tasks.actions import ActionContext

UNBOUNDED = float(np.finfo(np.float32).max)


@dataclass
class Observer:
    """An observation at work: `stages` fill `values[world, row, entry]`."""

    values: Array
    stages: list[Stage]
    action_context: ActionContext
    # The kernels among the stages that have memory, and so must see each state just once.
    remembering: list[Any] = field(default_factory=list)
    # The same as `[row, entry, world]`, if the last stage only turns that into `values`.
    columns: Array | None = None

    @classmethod
    def of(
        cls,
        senses: Measurements,
        columns: Array,
        stages: list[Stage],
        context: ActionContext | None = None,
    ) -> Self:
        """From stages that fill `columns[row, entry, world]`."""
        values = np.zeros((columns.shape[2], *columns.shape[:2]), dtype=np.float32)
        if senses.herders.varies and len(columns) == senses.herders.count:
            herders, entries = senses.herders, columns.shape[1]
            stages = [
                *stages,
                bind(_blank_absent, herders=herders, entries=entries, columns=columns),
            ]
        if senses.scenario.hidden_goals:
            sizes = {"rows": len(columns), "entries": columns.shape[1]}
            stages = [*stages, bind(_blank_unknown, columns=columns, **sizes)]
        stages = [*stages, to_rows(columns, values)]
        return cls(values, stages, context or ActionContext(), columns=columns)


@over("herders", "entries", parallel=True)
def _blank_absent(herders: Group, columns: Array, h: int, entry: int, w: int) -> None:
    if math.isnan(herders.position[h, w].x):
        columns[h, entry, w] = 0


@over("rows", "entries", parallel=True)
def _blank_unknown(columns: Array, row: int, entry: int, w: int) -> None:
    """Whatever is measured from a goal that is out of sight is NaN."""
    value = columns[row, entry, w]
    columns[row, entry, w] = np.float32(0) if math.isnan(value) else value


class Observation(Component):
    """A flat vector made from what the herders sense.

    A subclass defines a `size` and kernels that write `observation[h, entry, w]`, or `compute` in
    NumPy.
    """

    is_base = True
    default_type = "Egocentric"
    takes_kernels = True
    # Whether actions are in each herder's own frame rather than the world's.
    egocentric: ClassVar[bool] = False
    # No entry is larger than this.
    bound: ClassVar[float] = UNBOUNDED
    # For a built-in: whether it tells agents apart by place alone, and not by their numbers.
    anonymous: ClassVar[bool] = False
    # Whether a built-in's `compute` has a row for each herder. An encoding may ask for that.
    _per_herder = False

    def compute(self, view: View) -> Array:
        """Observe a batch of worlds.

        Args:
            view: What the herders sense.

        Returns:
            An array `[world, entry]` for the team, or `[world, herder, entry]` for each herder.
        """
        values = run_kernels(self, view, self._bind)
        return values if self._per_herder or self.egocentric or kernels_of(self) else values[:, 0]

    def _bind(self, senses: Measurements) -> tuple[Bound, Array]:
        observer = self.fitted(senses).kernels(senses, self._per_herder, "observation")
        return Bound(step=observer.stages), observer.values

    def kernels(self, senses: Measurements, per_herder: bool, role: str, **more: Any) -> Observer:
        """`compute`, compiled. `more` is offered to the kernels too."""
        size = getattr(self, "size", None)
        if not kernels_of(self) or not isinstance(size, int) or size < 1:
            raise ConfigError(f"{type(self).__name__} must define compute, or a size and a kernel")
        columns = _in_state(senses, role, senses.herders.count, size)
        scope = kernel_scope(senses, self, observation=columns, **more)
        bound = bind_kernels(self, senses.state, role, scope)
        writing = [fill(columns), *bound.step]
        observer = Observer.of(senses, columns, [*senses.look, *bound.measurements, *writing])
        observer.remembering = writing if bound.memory else []
        return observer

    def fitted(self, senses: Measurements) -> Self:
        """This observation with whatever it leaves to the task filled in."""
        return self.in_units(senses.scenario.units) if self.relative else self

    def action_context(self, senses: Measurements) -> tuple[ActionContext, list[Stage]]:
        """For a subclass in NumPy: what its actions refer to, and the stages that find that."""
        return ActionContext(), []

    def observer(
        self, senses: Measurements, per_herder: bool, role: str = "observation", **more: object
    ) -> Observer:
        """It at work, in kernels or in NumPy. Its memory lies in the state under its `role`."""
        if not runs_in_numpy(self, Observation.compute):
            return self.kernels(senses, per_herder, role, **more)
        self._per_herder = per_herder
        shape, rows = self._shape(senses, role), (senses.worlds, senses.herders.count)
        if shape[:-1] != rows and (per_herder or shape[:-1] != rows[:1]):
            wanted = "[world, herder, entry]" if per_herder else "[world, entry]"
            raise ConfigError(f"{type(self).__name__}.compute must return {wanted}, found {shape}")
        columns = _in_state(senses, role, math.prod(shape[1:-1]), shape[-1])
        convert = partial(self._convert, shape)
        compute = ViewHook(self, self.compute, senses, role, columns, convert)
        context, finding = self.action_context(senses)
        return Observer.of(senses, columns, [*senses.viewing, *finding, compute], context)

    def _shape(self, senses: Measurements, role: str) -> tuple[int, ...]:
        """That of `compute`'s result, from a call that leaves nothing in its memory."""
        state, shapes = senses.state, []
        memory = declare_for_hooks(self, state, role, senses, world_axis=True)
        with np.errstate(all="ignore"):  # nobody has been placed yet
            state.run_hook(memory, lambda: shapes.append(np.shape(self.compute(senses.view()))), ())
        memory.restore()
        return shapes[0]

    def _convert(self, shape: tuple[int, ...], result: object) -> Array:
        values = np.asarray(result, dtype=float)
        if values.shape != shape:
            raise ConfigError(
                f"{type(self).__name__}.compute went from shape {shape} to {values.shape}"
            )
        return values.reshape(len(values), -1, shape[-1]).transpose(1, 2, 0)

    @property
    def limit(self) -> float:
        """The `bound`, unless it was inherited along with a `compute` that has been replaced."""
        declares = (kind for kind in type(self).__mro__ if {"bound", "compute"} & vars(kind).keys())
        return self.bound if "bound" in vars(next(declares)) else UNBOUNDED


def _in_state(senses: Measurements, role: str, rows: int, size: int) -> Array:
    """An observation with memory cannot be computed again from a snapshot, which must hold it."""
    senses.state.arrays[role] = zeros(rows, size, senses.worlds, dtype=np.float32)
    return senses.state.arrays[role]
