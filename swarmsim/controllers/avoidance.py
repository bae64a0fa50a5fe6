"""A safety filter that keeps herders' bodies off one another and off the terrain.

It is a control barrier: within one reaction time, a herder closes only a share of any gap.
"""

import math

from swarmsim.engine import (
    Fields,
    Row,
    Space,
    Stage,
    Vec,
    between,
    bind,
    capped,
    direction,
    dot,
    norm,
    over,
    unit,
)
from swarmsim.environments.casts import clear_share, terrain_of
from swarmsim.sensing.senses import Senses

# That share, of which each of two herders may take as much.
_CLOSING = 0.3
# Bodies are treated as this much larger.
_MARGIN = 1.2
# A herder that must stop keeps this share of its control, which tells a unicycle where to turn.
_CREEP = 1e-9


def avoiding(senses: Senses) -> list[Stage]:
    if not senses.site.widest_body:
        return []
    senses.require_limit()
    scope = {"herders": senses.herders, "space": senses.space}
    scope |= {"heading": getattr(senses.herders, "heading", None)}
    scope |= {"time": senses.site.reaction_time / _CLOSING}
    terrain = terrain_of(senses.state.ground, senses.site.walls)
    groups = senses.herders, senses.targets
    return [
        *(bind(_give_way, others=others, **scope) for others in groups),
        *(bind(_brake, others=others, **scope) for others in groups),
        bind(_brake_for_terrain, terrain=terrain, **scope),
    ]


def _allowance(
    herders: Fields, others: Fields, space: Space, time: float, h: int, j: int, w: int
) -> tuple[Vec, float]:
    """The direction to another body, and the greatest speed that way."""
    offset = between(herders.position[h, w], others.position[j, w], space)
    own, other = herders.body_radius[h, w], others.body_radius[j, w]
    solid = min(own, other) > 0 and norm(offset) > 0
    return unit(offset), max(
        norm(offset) - _MARGIN * (own + other), 0.0
    ) / time if solid else math.inf


def _motion(control: Vec, heading: Row | None, h: int, w: int) -> Vec:
    """The velocity that a control gives. A unicycle can only follow it along its heading."""
    if heading is None:
        return control
    facing = direction(heading[h, w])
    return control if math.isnan(heading[h, w]) else facing * dot(control, facing)


@over("others", "herders", parallel=True)
def _give_way(
    herders: Fields, others: Fields, space: Space, time: float, j: int, h: int, w: int
) -> None:
    """What is too much towards another body goes to the right instead, so that two can pass."""
    control = capped(herders.control[h, w], herders.limit[h, w])
    toward, most = _allowance(herders, others, space, time, h, j, w)
    excess = dot(control, toward) - most
    herders.control[h, w] = (
        control + (Vec(toward.y, -toward.x) - toward) * excess if excess > 0 else control
    )


@over("others", "herders", parallel=True)
def _brake(
    herders: Fields,
    others: Fields,
    heading: Row | None,
    space: Space,
    time: float,
    j: int,
    h: int,
    w: int,
) -> None:
    toward, most = _allowance(herders, others, space, time, h, j, w)
    closing = dot(_motion(herders.control[h, w], heading, h, w), toward)
    herders.control[h, w] *= max(most / closing, _CREEP) if closing > most else 1.0


@over("herders", parallel=True, by_world=True)
def _brake_for_terrain(
    herders: Fields, heading: Row | None, terrain: Fields, time: float, h: int, w: int
) -> None:
    body = herders.body_radius[h, w]
    if body > 0:
        move = _motion(herders.control[h, w], heading, h, w) * time
        share = clear_share(terrain, herders.position[h, w], move, _MARGIN * body, w)
        herders.control[h, w] *= max(share, _CREEP)
