"""The force of fences, polygons and round walls that repel."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator

from swarmsim.config.component import Settings
from swarmsim.config.fields import Names, NonNegative, Positive, listed
from swarmsim.engine import Array, Stage, bind, over
from swarmsim.geometry.fences import Fences, to_nearest
from swarmsim.geometry.trees import fences_of
from swarmsim.populations.agents import Agents
from swarmsim.populations.groups import AgentGroup

# A range that takes in everything. The search of the tree cannot work with an infinite one.
_UNLIMITED = 1e100


class FenceForce(Settings):
    """k (s^−p − λ^−p) away from the nearest point of a shape, at a distance s within the `range` λ.

    Of several shapes with the same force, only the nearest pushes.

    Args:
        strength: k.
        power: p.
        range: λ, a length; unlimited if None.
        max_force: The cap on its size.
        who: The population or populations that feel it: all, unless given.
    """

    strength: NonNegative = 1
    power: Positive = 2
    range: Positive | None = None
    max_force: Positive = 100
    who: Names | None = None


def _block_for_flag(value: object) -> object:
    return {} if value is True else None if value is False else value


# `true` stands for the defaults.
Repels = Annotated[
    FenceForce | None,
    BeforeValidator(_block_for_flag, json_schema_input_type=bool | FenceForce | None),
]


def fence_forces(layouts: Sequence[Sequence[Any]], agents: Agents) -> Iterator[Stage]:
    """A stage for each different force that the obstacles of some layouts exert on the agents."""
    layouts = [[each for each in own if getattr(each, "repels", None)] for own in layouts]
    forces = {repr(each.repels): each.repels for layout in layouts for each in layout}
    for key, force in forces.items():
        if agents.name in listed(force.who or agents.name):
            alike = ([each for each in layout if repr(each.repels) == key] for layout in layouts)
            fences = fences_of(tuple(tuple(each.to_shape() for each in own) for own in alike))
            reach = force.range or _UNLIMITED
            yield bind(
                _repel,
                agents=agents.fields(),
                fences=fences,
                layout=agents.state.terrain.layout,
                law=force,
                reach=reach,
                at_reach=reach**-force.power if force.range else 0.0,
            )


@over("agents", parallel=True)
def _repel(
    agents: AgentGroup,
    fences: Fences,
    layout: Array,
    law: FenceForce,
    reach: float,
    at_reach: float,
    i: int,
    w: int,
) -> None:
    body = agents.body_radius[i, w]
    gap, towards = to_nearest(fences, layout[w], agents.position[i, w], reach + body)
    if gap - body < reach:
        push = law.strength * (max(gap - body, 1e-12) ** -law.power - at_reach)
        agents.force[i, w] -= towards * min(push, law.max_force)
