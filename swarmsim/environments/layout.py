"""Laying obstacles out, and drawing agents again until they are clear of them.

A world in which that fails is marked in `stuck`, for the simulator to try another layout.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from swarmsim.engine import (
    Array,
    Call,
    Constant,
    Noise,
    Record,
    Row,
    Schedule,
    Space,
    Stage,
    Vec,
    Vectors,
    between,
    bind,
    norm,
    over,
    unit,
    zeros,
)
from swarmsim.environments.boundaries import Boundary
from swarmsim.environments.obstacles import Convex, Dimensions, axis_of
from swarmsim.environments.zones import Zones, is_inside
from swarmsim.geometry.convex import Obstacles, obstacle_of
from swarmsim.geometry.terrain import Bounds, Terrain, contains, wall_gap
from swarmsim.populations import Population
from swarmsim.populations.groups import AgentGroup
from swarmsim.populations.placing import sampled
from swarmsim.populations.starts import Explicit, Start
from swarmsim.populations.teams import Team
from swarmsim.state import Draws, State
from swarmsim.state.draws import Drawing
from swarmsim.state.seeds import streams

# In `stuck`: there was no room for an obstacle. Higher numbers stand for populations.
CROWDED = 1
_OBSTACLE_DRAWS = 100
_AGENT_DRAWS = 300


class Centres(Record):
    """Stands in for a start that samples in NumPy: all its draws are made beforehand."""

    table: Array  # [draw, axis, world]
    draw: Callable[..., Vec]


class Bodies(Record):
    """The agents with a body that have been placed, and then those that are being placed."""

    position: Vectors
    body_radius: Constant | Row
    first: int  # of those being placed


class Rules(Record):
    """Where an agent may not start."""

    terrain: Terrain
    box: Bounds | None  # outside this
    zones: Zones | None
    bodies: Bodies | None


def obstacle_stages(
    obstacles: Sequence[Convex], state: State, goal: Vec, stuck: Array, attempt: str
) -> list[Stage]:
    """Fixed obstacles go first. Drawn ones keep their enclosing circles clear of the others'."""
    order = sorted(range(len(obstacles)), key=lambda k: obstacles[k].drawn)
    stages: list[Stage] = []
    for place, k in enumerate(order):
        centre, label = obstacles[k].center, f"obstacles/{k}/{attempt}"
        drawn = isinstance(centre, Start)
        start: Any = centre if drawn else Explicit(positions=[list(centre)])  # type: ignore[arg-type]
        others = np.array(order[:place] if drawn else [], np.int64)
        scope = {"shape": obstacles[k].dimensions(), "k": k, "others": others, "goal": goal}
        scope |= {
            "terrain": state.terrain,
            "obstacles": state.terrain.obstacles,
            "key": state.key,
            "stuck": stuck,
        }
        uses = streams(label, _OBSTACLE_DRAWS if len(others) else 1)
        sampling, draws = candidates(start, state, label, uses, state.restarting)
        stages += [*sampling, bind(_lay_out, **draws, **scope).only(state.restarting)]
    return stages


def candidates(
    start: Start, state: State, label: str, uses: Array, mask: Array
) -> tuple[list[Stage], dict[str, Start | Centres | Array]]:
    """For a kernel that draws a point on one stream after another, in the worlds of a `mask`: the
    stages that must precede it, and its arguments `start` and `uses`."""
    if not start.in_numpy:
        return [], {"start": start, "uses": uses}
    table = zeros(len(uses), 2, state.worlds)
    centres, rows = Centres(draw=_look_up, table=table), np.arange(len(uses), dtype=np.uint64)
    sampling = partial(_sample_centres, state, start, label, mask, table)
    return [sampling], {"start": centres, "uses": rows}


def _sample_centres(state: State, start: Start, label: str, mask: Array, table: Array) -> None:
    worlds = mask.nonzero()[0]
    for n, centres in enumerate(table if len(worlds) else ()):
        centres[:, worlds] = start.sample(1, Draws(state, f"{label}/{n}", worlds))[:2, 0]


def _look_up(start: Centres, drawing: Drawing, i: int, w: int) -> Vec:
    return Vec(start.table[drawing.noise.stream, 0, w], start.table[drawing.noise.stream, 1, w])


@over("worlds")
def _lay_out(
    start: Start,
    uses: Array,
    shape: Dimensions,
    k: int,
    others: Array,
    goal: Vec,
    terrain: Terrain,
    obstacles: Obstacles,
    key: Array,
    stuck: Array,
    w: int,
) -> None:
    size = norm(shape.half) + shape.rounding
    obstacles.half[k, w], obstacles.rounding[k, w] = shape.half, shape.rounding
    for n in range(len(uses)):
        centre = start.draw(start, Drawing(Noise(key, uses[n]), 1, terrain), 0, w)
        obstacles.centre[k, w] = centre
        obstacles.axis[k, w] = axis_of(shape.angle, unit(between(goal, centre, terrain.space)))
        clear = True
        for place in range(len(others)):
            other = obstacle_of(obstacles, others[place], w)
            apart = norm(between(other.centre, centre, terrain.space))
            clear &= apart >= norm(other.half) + other.rounding + size
        if clear:
            return
    stuck[w] = CROWDED


def redraw_stages(
    population: Population,
    boundary: Boundary | None,
    zones: Zones | None,
    earlier: Sequence[Population],
    stuck: Array,
    mark: int,
) -> list[Stage]:
    """Stages that follow the first draw. They leave `mark` in a world where they fail.

    No agent starts in the `zones`, and no body on one of its own population or an `earlier` one.
    """
    agents, start, state = population.agents, population.start, population.agents.state
    box = boundary.allowed_starts(start.extent(), population.body_radius) if boundary else None
    bodies, stages = None, list[Stage]()
    if population.body_radius:
        team = Team([*(each for each in earlier if each.body_radius), population])
        bodies = Bodies(
            position=team.group.position,
            body_radius=team.group.body_radius,
            first=team.count - population.count,
        )
        stages += [
            call.only(state.restarting) for call in team.group.stages if isinstance(call, Call)
        ]
    rules = Rules(box=box, zones=zones, bodies=bodies, terrain=state.terrain)
    scope = {"agents": agents.fields(), "rules": rules, "stuck": stuck}
    if start.in_numpy:
        blocked = zeros(agents.count, state.worlds, dtype=bool)
        marking = state.schedule(
            [bind(_mark_blocked, blocked=blocked, **scope).only(state.restarting)]
        )
        stages.append(partial(_redraw_in_numpy, population, marking, blocked, stuck, mark))
    elif box or zones or bodies or state.terrain.obstacles or state.terrain.fences:
        uses = streams(f"{agents.name}/start", _AGENT_DRAWS)
        redraw = bind(_redraw, start=start, key=state.key, uses=uses, mark=mark, **scope)
        stages.append(redraw.only(state.restarting))
    if boundary and boundary.period:
        stages.append(boundary.confining(agents).only(state.restarting))
    return stages


def _is_blocked(agents: AgentGroup, rules: Rules, i: int, w: int) -> bool:
    point = agents.position[i, w]
    return (
        not wall_gap(rules.box, point) >= 0
        or contains(rules.terrain, point, agents.body_radius[i, w], w)
        or is_inside(rules.zones, 0, point, w)
        or _overlaps(rules.bodies, agents, rules.terrain.space, i, w)
    )


def _overlaps(bodies: Bodies | None, agents: AgentGroup, space: Space, i: int, w: int) -> bool:
    """With a body that was placed before it."""
    found = False
    if bodies is not None:
        for j in range(bodies.first + i):
            own = j - bodies.first
            other = bodies.position[j, w] if own < 0 else agents.position[own, w]
            apart = norm(between(other, agents.position[i, w], space))
            found |= apart <= bodies.body_radius[j, w] + agents.body_radius[i, w]
    return found


@over("agents")
def _redraw(
    agents: AgentGroup,
    start: Start,
    key: Array,
    uses: Array,
    rules: Rules,
    stuck: Array,
    mark: int,
    i: int,
    w: int,
) -> None:
    for n in range(1, len(uses)):
        if stuck[w] or not _is_blocked(agents, rules, i, w):
            return
        agents.position[i, w] = start.draw(
            start, Drawing(Noise(key, uses[n]), agents.count, rules.terrain), i, w
        )
    stuck[w] = mark


@over("agents")
def _mark_blocked(agents: AgentGroup, rules: Rules, blocked: Array, i: int, w: int) -> None:
    blocked[i, w] = _is_blocked(agents, rules, i, w)


def _redraw_in_numpy(
    population: Population, marking: Schedule, blocked: Array, stuck: Array, mark: int
) -> None:
    agents = population.agents
    for n in range(1, _AGENT_DRAWS):
        marking.run()
        worlds = np.flatnonzero(agents.state.restarting & (stuck == 0) & blocked.any(axis=0))
        if not len(worlds):
            return
        fresh = sampled(agents, population.start, f"{agents.name}/start/{n}", worlds)
        agents.x[..., worlds] = np.where(blocked[:, worlds], fresh, agents.x[..., worlds])
    stuck[worlds] = mark
