"""What obstacles do to agents: they repel them, and stop a move that would enter them."""

from typing import Any

from swarmsim.engine import Fields, Period, Space, Stage, Vec, Vectors, bind, dot, over, zeros
from swarmsim.engine.scalars import floor
from swarmsim.engine.space import image_count
from swarmsim.environments.outlines import (
    free_share,
    from_centre,
    gap_at,
    outline_of,
    skin,
    surface,
)
from swarmsim.state.ground import Obstacles

# In a periodic box, a move is followed through so many half boxes at most.
_LEGS = 1000


@over("obstacles", "agents", parallel=True)
def repel(
    ground: Any, agents: Fields, obstacles: Obstacles, space: Space, k: int, i: int, w: int
) -> None:
    outline = outline_of(obstacles, k, w)
    gap, outward = surface(outline, agents.position[i, w], space)
    closeness = 1 / max(gap, skin(outline))
    push = (
        ground.obstacle_strength
        * max(closeness - 1 / ground.obstacle_range, 0.0)
        * closeness
        * closeness
    )
    agents.force[i, w] += outward * min(push, ground.obstacle_max_force)


def stopping(agents: Fields, obstacles: Obstacles, space: Space) -> tuple[Stage, list[Stage]]:
    """What goes before a move and after it, so that no speed tunnels through an obstacle."""
    shape = agents.coordinates.shape[1:]
    # Only a periodic box needs every move to be followed in full.
    moves = Fields(
        start=Vectors(zeros(2, *shape)),
        may_hit=zeros(*shape, dtype=bool),
        always=bool(space.period),
    )
    scope = {"agents": agents, "moves": moves, "obstacles": obstacles, "space": space}
    stop = bind(_stop, velocity=getattr(agents, "velocity", None), **scope)
    return bind(_note_start, **scope), [stop] if space.period else [bind(_screen, **scope), stop]


@over("agents", parallel=True)
def _note_start(agents: Fields, moves: Fields, i: int, w: int) -> None:
    moves.start[i, w], moves.may_hit[i, w] = agents.position[i, w], moves.always


@over("obstacles", "agents", parallel=True)
def _screen(agents: Fields, moves: Fields, obstacles: Obstacles, k: int, i: int, w: int) -> None:
    """A quick test that vectorises, and that clears most moves."""
    outline, start = outline_of(obstacles, k, w), moves.start[i, w]
    gap, outward = gap_at(outline, start - outline.centre)
    moves.may_hit[i, w] |= -dot(agents.position[i, w] - start, outward) > gap - skin(outline)


@over("agents", parallel=True)
def _stop(
    agents: Fields,
    velocity: Vectors | None,
    moves: Fields,
    obstacles: Obstacles,
    space: Space,
    i: int,
    w: int,
) -> None:
    if not moves.may_hit[i, w]:
        return
    start = moves.start[i, w]
    move = agents.position[i, w] - start
    share, met = _first_contact(obstacles, start, move, space, w)
    if share < 1:
        agents.position[i, w] = start + move * share
    if velocity is not None and met >= 0:
        _, outward = surface(outline_of(obstacles, met, w), agents.position[i, w], space)
        velocity[i, w] -= outward * min(dot(velocity[i, w], outward), 0.0)


def _legs(move: Vec, period: Period) -> float:
    """So many that only the images round the start of one can be in its way."""
    if period is None:
        return 1.0
    return floor(2 * max(abs(move.x) / period[0], abs(move.y) / period[1])) + 1


def _first_contact(
    obstacles: Obstacles, start: Vec, move: Vec, space: Space, w: int
) -> tuple[float, int]:
    """The share of a move that can be made, and the obstacle that ends it, or -1."""
    legs = _legs(move, space.period)
    step, followed = move / legs, int(legs) if legs < _LEGS else _LEGS
    for leg in range(followed):
        free, met = 1.0, -1
        for k in range(obstacles.count):
            outline = outline_of(obstacles, k, w)
            for image in range(image_count(space.period)):
                share = free_share(
                    outline, from_centre(outline, start + step * leg, image, space), step, free
                )
                if share < free:
                    free, met = share, k
        if met >= 0:
            return (leg + free) / legs, met
    return followed / legs, -1
