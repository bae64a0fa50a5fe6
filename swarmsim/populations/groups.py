"""Agents as kernels see them. Each field is indexed by agent and world: `position[i, w]`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from swarmsim.engine import OPTIONAL, Array, Constant, Record, Row, Stage, Vectors
from swarmsim.engine.fields import PerItem
from swarmsim.populations.stores import PerAgent


class Group(Record):
    """One population or several, such as the `herders`. An absent agent's state is NaN."""

    count: int
    coordinates: Array  # [coordinate, agent, world]: the array that the state's fields lie in
    scalars: Sequence[str]  # the names of the last coordinates, each of which is a field too
    position: Vectors
    velocity: Vectors = OPTIONAL  # of agents with momentum
    heading: Row = OPTIONAL  # in radians; NaN for a member of a team that has none
    body_radius: PerAgent = OPTIONAL
    control: Vectors = OPTIONAL  # the first two `inputs`
    inputs: Array = OPTIONAL  # [axis, agent, world]
    limit: PerAgent = OPTIONAL  # on the norm of the control
    max_turn_rate: PerAgent = OPTIONAL  # of unicycles, in radians per time
    battery_level: Row = OPTIONAL  # the fraction of a full one; 1 for a member of a team with none
    # The copy of the `Pens` that it belongs in, from 1; or 0 if it has none, or none that is known.
    pen: Row = OPTIONAL
    kind: PerItem | Constant = OPTIONAL  # the place of the agent's population in its team
    kinds: int = 1  # how many populations there are
    varies: bool = False  # whether any agent may be absent
    reach: float = OPTIONAL  # of herders: the sensing radius, which may be infinite
    field_of_view: float | None = None  # of herders, in degrees
    stages: Sequence[Stage] = ()  # those that bring it up to date, if it is a copy


class AgentGroup(Group):
    """A population as its own kernels see it, with a field for each of its parameters too."""

    force: Vectors  # the sum of the forces on each
    present: Array | Constant  # [world]: how many are present as its own kernels begin
    frozen: Row = OPTIONAL  # whether each has been stopped for good, if any may be

    if TYPE_CHECKING:

        def __getattr__(self, parameter: str) -> Row: ...


class Drive(Record):
    """What the motors give: a velocity, a thrust, the speeds of two wheels, or (v, ω)."""

    output: Vectors  # as the step begins
    next_output: Vectors  # as it ends. It is kept apart, since a scheme may ask for two rates


class GoalGroup(Group):
    """The centres of the goals' regions, by place. `position[w]` is where the first goal ends."""

    radius: float  # that of the largest circle in any region
    moves: bool


def group_of(coordinates: Array, scalars: Sequence[str] = (), **more: Any) -> Group:
    """Name the rows of `[coordinate, agent, world]`. The `scalars` are the last ones."""
    rows, count, _ = coordinates.shape
    fields: dict[str, Any] = {"position": Vectors(coordinates)}
    if rows - len(scalars) >= 4:
        fields["velocity"] = Vectors(coordinates, 2)
    fields |= {name: Row(coordinates, row) for row, name in enumerate(scalars, rows - len(scalars))}
    return Group(**more | fields, count=count, coordinates=coordinates, scalars=scalars)
