"""Fields: slow ground, flows, potentials, and users' own."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
import pydantic

from swarmsim.config.component import Component, under
from swarmsim.config.fields import FilePath, Fraction, Names, Number, Point, Sparse, listed
from swarmsim.engine import Array, Record, Space, Stage, Static, Vec, direction, over
from swarmsim.engine.code import names_in
from swarmsim.engine.fields import MOST_UNROLLED
from swarmsim.engine.kernel import parameters_of
from swarmsim.engine.space import beside
from swarmsim.environments.field_grids import FieldGrid, check_size, read_grid
from swarmsim.environments.goals import Region, shape_of
from swarmsim.environments.obstacles import Convex
from swarmsim.errors import ConfigError
from swarmsim.geometry.convex import RoundedBox
from swarmsim.geometry.patches import (
    Outline,
    Patch,
    Sides,
    is_in_box,
    is_in_outline,
    is_in_sides,
    outline_of,
)
from swarmsim.geometry.rasters import Raster, Table, interpolated, interpolated_pair
from swarmsim.geometry.shapes import Box, box_round
from swarmsim.populations.agents import Agents
from swarmsim.populations.groups import AgentGroup, Group
from swarmsim.state.own_kernels import bind_kernels, kernels_of

MAX_FIELDS = 64


class Field(Component):
    """What acts on agents by where they are. A subclass defines kernels.

    A kernel adds to `agents.force`, which each model answers in its own way. One that names `rate`
    runs once the model has chosen its velocity instead, and changes that in `rate.position`.

    Args:
        who: The population or populations that it acts on: all that move, unless given.
    """

    is_base = True
    takes_kernels = True

    who: Names | None = None

    def check(self) -> None:
        if not kernels_of(self):
            raise ConfigError(f"{type(self).__name__} must define a kernel")
        for kernel in kernels_of(self):
            if "rate" in parameters_of(kernel) and "force" in names_in(kernel):
                problem = "it runs too late to add a force; do that in a kernel without `rate`"
                raise ConfigError(f"{kernel.__qualname__}: {problem}")

    def acts_on(self, name: str) -> bool:
        """Whether it is for the population of this `name`."""
        return name in listed(self.who or name)

    def stages(
        self, agents: Agents, name: str, dt: float, **more: object
    ) -> tuple[list[Stage], list[Stage]]:
        """Those among the forces, and those that follow the drift. `more` is offered to them."""
        state = agents.state
        scope = {"agents": agents.fields(), "rate": agents.rates(), "space": state.terrain.space}
        scope |= {"tick": state.tick, "dt": dt, **more}
        role = f"fields/{name}/{agents.name}"
        calls: list[Any] = bind_kernels(self, state, role, scope, initialises=True).stages
        late = [call for call in calls if "rate" in call.arguments]
        return [call for call in calls if call not in late], late


class _Cover(Record):
    """Where a built-in field is, and what it is there. A part that it lacks is None."""

    box: RoundedBox | None
    sides: Sides | None
    outline: Outline | None
    space: Space
    # In a periodic box, a polygon and a grid are each read at the image nearest to their middle.
    region_middle: Vec
    grid_middle: Vec
    table: Table | None
    value: Vec  # with no table; a factor is its first entry


def _share(cover: _Cover, point: Vec) -> float:
    """1 inside and 0 outside: to multiply by it is quicker than a branch that goes either way."""
    image = beside(cover.region_middle, point, cover.space.period)
    in_polygon = is_in_sides(cover.sides, image) & is_in_outline(cover.outline, image)
    return 1.0 * (in_polygon & is_in_box(cover.box, point, cover.space))


def _on_grid(cover: _Cover, point: Vec) -> Vec:
    return beside(cover.grid_middle, point, cover.space.period)


def _factor(table: Table | None, value: Vec, point: Vec) -> float:
    if table is None:
        return value.x
    return interpolated(table, point, 0)


def _vector(table: Table | None, value: Vec, point: Vec) -> Vec:
    if table is None:
        return value
    return interpolated_pair(table, point)


def _vector_at(cover: _Cover, point: Vec) -> Vec:
    return _vector(cover.table, cover.value, _on_grid(cover, point)) * _share(cover, point)


class BuiltinField(Field):
    """A field that is constant, or interpolated on a grid. Beyond that it is as at the edge.

    Args:
        region: A circle, a rectangle or a polygon, outside which it has no effect.
        file: An NPZ or CSV file that has the grid.
        grid: The grid itself, as a `FieldGrid`.
    """

    is_base = True
    # The parameter that holds its value if it has no grid, and the components in a file.
    constant: ClassVar[str]
    columns: ClassVar[tuple[str, ...]]

    region: Region | None = None
    file: FilePath | None = None
    grid: FieldGrid | None = None

    def check(self) -> None:
        super().check()
        given = [
            name for name in (self.constant, "file", "grid") if getattr(self, name) is not None
        ]
        if len(given) != 1:
            advice = "; set the others to null" if given else ""
            raise ConfigError(f"give one of {self.constant}, file and grid{advice}", (*given[1:2],))
        if self.file:
            self._read(self.file)
        elif self.grid:
            with under("grid"):
                self.check_grid(self.grid)

    def _read(self, file: Path) -> None:
        """From then on it holds the grid itself, so that a stored config needs no file."""
        try:
            self.check_grid(grid := read_grid(file, self.columns))
        except ConfigError as error:
            problem = str(error) if str(file) in str(error) else f"{file}: {error.problem}"
            raise ConfigError(problem, ("file",)) from None
        vars(self).update(file=None, grid=grid)

    def check_grid(self, grid: FieldGrid) -> None:
        """Refuse a `grid` whose values do not suit it."""
        if grid.raster.shape[2] != len(self.columns):
            raise ConfigError(f"each point needs {' and '.join(self.columns)}", ("values",))

    @property
    def patch(self) -> Patch:
        """What it is, as plain data."""
        raise NotImplementedError

    def _patch(self, kind: Any, value: Any, raster: Raster | None) -> Patch:
        constant = () if raster else tuple(np.ravel(value).tolist())
        return Patch(kind, shape_of(self.region) if self.region else None, constant, raster)

    def stages(
        self, agents: Agents, name: str, dt: float, **more: object
    ) -> tuple[list[Stage], list[Stage]]:
        patch, box, sides, outline = self.patch, None, None, None
        if isinstance(self.region, Convex):
            angle, half, rounding = self.region.dimensions()
            box = RoundedBox(Vec(*self.region.center), direction(angle or 0.0), half, rounding)  # type: ignore[misc]
        elif patch.region and len(ends := patch.region.segments) <= MOST_UNROLLED:
            sides = Sides(ends, Static(len(ends)))
        elif patch.region:
            outline = outline_of(patch.region)
        raster, space = patch.raster, agents.state.terrain.space
        _check_wraps("region", patch.region.extent if patch.region and not box else None, space)
        _check_wraps("grid", raster and (raster.low, raster.high), space)
        cover = _Cover(
            box=box,
            sides=sides,
            outline=outline,
            space=space,
            region_middle=Vec(*patch.region_middle),
            grid_middle=Vec(*patch.grid_middle),
            table=raster and (raster.table() if patch.kind == "slow" else raster.pairs()),
            value=Vec(*(*patch.value, 0.0, 0.0)[:2]),
        )
        return super().stages(agents, name, dt, cover=cover, **more)


def _check_wraps(key: str, corners: Box | list[Array] | None, space: Space) -> None:
    if corners is not None and space.period:
        width, height = size = np.ptp(corners, axis=0)
        if (size > np.multiply(space.period, 1 + 1e-9)).any():
            problem = f"is {width:g} by {height:g}, and would overlap itself in the periodic box"
            raise ConfigError(f"{problem}; crop it to the size of that", (key,))


class Slow(BuiltinField):
    """Ground on which agents cover less distance. Noise and flows are not slowed.

    Args:
        factor: The fraction of its velocity at which an agent moves.
    """

    constant, columns = "factor", ("factor",)

    factor: Annotated[Fraction, pydantic.Field(gt=0)] | None = None

    def check_grid(self, grid: FieldGrid) -> None:
        """Its `grid` has factors."""
        super().check_grid(grid)
        values = grid.raster.values
        grid.require(values, (values > 0) & (values <= 1), "a factor above 0 and up to 1")

    @property
    def patch(self) -> Patch:
        return self._patch("slow", self.factor, self.grid.raster if self.grid else None)

    @over("agents", parallel=True)
    def slow(self, agents: AgentGroup, rate: Group, cover: _Cover, i: int, w: int) -> None:
        point = agents.position[i, w]
        factor = _factor(cover.table, cover.value, _on_grid(cover, point))
        share = _share(cover, point)
        rate.position[i, w] *= factor * share + (1 - share)


class Flow(BuiltinField):
    """A wind or a current, which carries agents along. It is no force, so it alarms no sheep.

    Args:
        velocity: What it adds to theirs, in length per time.
    """

    constant, columns = "velocity", ("vx", "vy")

    velocity: Point | None = None

    @property
    def patch(self) -> Patch:
        return self._patch("flow", self.velocity, self.grid.raster if self.grid else None)

    @over("agents", parallel=True)
    def carry(self, agents: AgentGroup, rate: Group, cover: _Cover, i: int, w: int) -> None:
        rate.position[i, w] += _vector_at(cover, agents.position[i, w])


class Potential(BuiltinField):
    """A height h, down which agents feel the force −strength ∇h.

    Args:
        gradient: ∇h, for an even slope.
        strength: A force, per unit of slope. If it is negative, agents climb.
    """

    constant, columns = "gradient", ("height",)

    gradient: Point | None = None
    strength: Number = 1

    @property
    def patch(self) -> Patch:
        if self.grid is None:
            return self._patch("potential", np.multiply(-self.strength, self.gradient or 0), None)
        heights = self.grid.raster
        force = Raster.of(heights.low, heights.high, -self.strength * heights.gradient())
        return self._patch("potential", None, force)

    @over("agents", parallel=True)
    def push(self, agents: AgentGroup, cover: _Cover, i: int, w: int) -> None:
        agents.force[i, w] += _vector_at(cover, agents.position[i, w])


def _within_limits(fields: dict[str, Field]) -> dict[str, Field]:
    grids = (each.grid for each in fields.values() if isinstance(each, BuiltinField))
    check_size(sum(math.prod(grid.raster.shape) for grid in grids if grid))
    return fields


Fields = Annotated[
    dict[str, Field],
    pydantic.Field(max_length=MAX_FIELDS),
    Sparse,
    pydantic.AfterValidator(_within_limits),
]


def field_stages(
    fields: Mapping[str, Field], agents: Agents, dt: float
) -> tuple[list[Stage], list[Stage]]:
    """As `Field.stages`, for them all. Slow ground goes first, so that it slows no flow."""
    forces, carrying = list[Stage](), list[Stage]()
    for name, field in sorted(fields.items(), key=lambda item: not isinstance(item[1], Slow)):
        if field.acts_on(agents.name):
            with under("environment", "fields", name):
                early, late = field.stages(agents, name, dt)
            forces += early
            carrying += late
    return forces, carrying


def check_grids(fields: Mapping[str, Field], area: Box) -> None:
    """Refuse a grid that is far from a task's area, as one in a map's coordinates would be."""
    low, high = box_round(area, np.ptp(area, axis=0).max())
    for name, field in fields.items():
        grid = field.grid if isinstance(field, BuiltinField) else None
        if grid and (np.greater(grid.low, high) | np.less(grid.high, low)).any():
            problem = f"its grid, from {grid.low} to {grid.high}, lies far from the task"
            key = "environment", "fields", name
            raise ConfigError(f"{problem}; give x and y in the task's coordinates", key)
