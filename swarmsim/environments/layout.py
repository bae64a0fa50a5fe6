"""Laying obstacles out, and drawing agents again until they are clear of them.

A world in which that fails is marked in `stuck`, for the simulator to try another layout.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from swarmsim.engine import (
    Array,
    Fields,
    Noise,
    Space,
    Stage,
    Vec,
    between,
    bind,
    direction,
    norm,
    over,
    unit,
    zeros,
)
from swarmsim.environments.boundaries import Boundary
from swarmsim.environments.obstacles import Obstacle
from swarmsim.environments.outlines import outline_of, surface
from swarmsim.populations import Population
from swarmsim.populations.placing import sampled
from swarmsim.populations.starts import Explicit, Start
from swarmsim.state import Draws, State
from swarmsim.state.draws import Drawing
from swarmsim.state.ground import Obstacles
from swarmsim.state.seeds import streams

# In `stuck`: there was no room for an obstacle. Higher numbers stand for populations.
CROWDED = 1
_OBSTACLE_DRAWS = 100
_AGENT_DRAWS = 300


def obstacle_stages(
    obstacles: Sequence[Obstacle], state: State, goal: Vec, stuck: Array, attempt: str
) -> list[Stage]:
    """Fixed obstacles go first. Drawn ones keep their enclosing circles clear of the others'."""
    order = sorted(range(len(obstacles)), key=lambda k: isinstance(obstacles[k].center, Start))
    stages: list[Stage] = []
    for place, k in enumerate(order):
        centre, label = obstacles[k].center, f"obstacles/{k}/{attempt}"
        drawn = isinstance(centre, Start)
        start: Any = centre if drawn else Explicit(positions=[list(centre)])  # type: ignore[arg-type]
        others = np.array(order[:place] if drawn else [], np.int64)
        scope = {"shape": obstacles[k].outline(), "k": k, "others": others, "goal": goal}
        scope |= {"ground": state.ground, "key": state.key, "stuck": stuck}
        uses = streams(label, _OBSTACLE_DRAWS if len(others) else 1)
        if start.in_numpy:  # all its draws are made beforehand, and the kernel looks them up
            table = zeros(len(uses), 2, state.worlds)
            stages.append(partial(_sample_centres, state, start, label, table))
            start, uses = Fields(draw=_look_up, table=table), np.arange(len(uses), dtype=np.uint64)
        stages.append(bind(_lay_out, start=start, uses=uses, **scope).only(state.restarting))
    return stages


def _sample_centres(state: State, start: Start, label: str, table: Array) -> None:
    worlds = state.restarting.nonzero()[0]
    for n, centres in enumerate(table):
        centres[:, worlds] = start.sample(1, Draws(state, f"{label}/{n}", worlds))[:, 0]


def _look_up(start: Fields, drawing: Drawing, i: int, w: int) -> Vec:
    return Vec(start.table[drawing.noise.stream, 0, w], start.table[drawing.noise.stream, 1, w])


def _axis(angle: float | None, outward: Vec) -> Vec:
    if angle is None:
        return Vec(-outward.y, outward.x) if norm(outward) > 0 else Vec(0, 1)
    return direction(angle)


@over("worlds")
def _lay_out(
    start: Any,
    uses: Array,
    shape: Any,
    k: int,
    others: Array,
    goal: Vec,
    ground: Any,
    key: Array,
    stuck: Array,
    w: int,
) -> None:
    obstacles, size = ground.obstacles, norm(shape.half) + shape.rounding
    obstacles.half[k, w], obstacles.rounding[k, w] = shape.half, shape.rounding
    for n in range(len(uses)):
        centre = start.draw(start, Drawing(Noise(key, uses[n]), 1, ground), 0, w)
        obstacles.centre[k, w] = centre
        obstacles.axis[k, w] = _axis(shape.angle, unit(between(goal, centre, ground.space)))
        clear = True
        for place in range(len(others)):
            other = outline_of(obstacles, others[place], w)
            apart = norm(between(other.centre, centre, ground.space))
            clear &= apart >= norm(other.half) + other.rounding + size
        if clear:
            return
    stuck[w] = CROWDED


def redraw_stages(
    population: Population, boundary: Boundary | None, stuck: Array, mark: int
) -> list[Stage]:
    """Stages that follow the first draw. They leave `mark` in a world where they fail."""
    agents, start, state = population.agents, population.start, population.agents.state
    box = boundary.allowed_starts(start.extent()) if boundary else None
    scope = {"agents": agents.fields(), "box": box, "ground": state.ground, "stuck": stuck}
    stages: list[Stage] = []
    if start.in_numpy:
        blocked = zeros(agents.count, state.worlds, dtype=bool)
        marking = state.schedule(
            [bind(_mark_blocked, blocked=blocked, **scope).only(state.restarting)]
        )
        stages.append(partial(_redraw_in_numpy, population, marking, blocked, stuck, mark))
    elif box or state.ground.obstacles:
        uses = streams(f"{agents.name}/start", _AGENT_DRAWS)
        redraw = bind(_redraw, start=start, key=state.key, uses=uses, mark=mark, **scope)
        stages.append(redraw.only(state.restarting))
    if boundary and boundary.period:
        stages.append(boundary.confining(agents.fields()).only(state.restarting))
    return stages


def _is_blocked(point: Vec, box: Any, obstacles: Obstacles | None, space: Space, w: int) -> bool:
    blocked = False
    if box is not None:
        blocked = not (box.low.x <= point.x <= box.high.x and box.low.y <= point.y <= box.high.y)
    if obstacles is not None:
        for k in range(obstacles.count):
            blocked |= surface(outline_of(obstacles, k, w), point, space)[0] <= 0
    return blocked


@over("agents")
def _redraw(
    agents: Fields,
    start: Any,
    key: Array,
    uses: Array,
    box: Any,
    ground: Any,
    stuck: Array,
    mark: int,
    i: int,
    w: int,
) -> None:
    for n in range(1, len(uses)):
        if stuck[w] or not _is_blocked(
            agents.position[i, w], box, ground.obstacles, ground.space, w
        ):
            return
        agents.position[i, w] = start.draw(
            start, Drawing(Noise(key, uses[n]), agents.count, ground), i, w
        )
    stuck[w] = mark


@over("agents")
def _mark_blocked(agents: Fields, box: Any, ground: Any, blocked: Array, i: int, w: int) -> None:
    blocked[i, w] = _is_blocked(agents.position[i, w], box, ground.obstacles, ground.space, w)


def _redraw_in_numpy(
    population: Population, marking: Any, blocked: Array, stuck: Array, mark: int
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
