"""Herding in a maze that must first be explored."""

import math
from typing import Literal

from swarmsim.config.fields import Positive
from swarmsim.config.units import follows
from swarmsim.controllers.base import Controller
from swarmsim.controllers.charts import (
    ARRIVED,
    GOAL,
    NO_WAY,
    SIDES,
    TARGET,
    VISITED,
    Cells,
    across,
    beside,
    cell_at,
    centre_of,
    is_open,
    side_towards,
)
from swarmsim.controllers.heuristic import steering
from swarmsim.engine import (
    Noise,
    Row,
    Stage,
    Vec,
    cross,
    direction,
    dot,
    norm,
    over,
    rotated,
    uniform,
    unit,
)
from swarmsim.errors import ConfigError
from swarmsim.geometry.terrain import Terrain, free_fraction
from swarmsim.populations.groups import GoalGroup, Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.state.own_kernels import memory

# In cells from a centre: rays from within the first miss the ends of walls, and the second is where
# one who leaves by a side heads for.
_WELL_INSIDE, _PAST_DOOR = 0.4, 0.7
# On its way round a target, a herder heads for a point so many radians ahead.
_AHEAD = 0.9


class Explore(Controller):
    """For generated levels: map the maze by rays, find the goal, and fetch each target to it.

    Each herder marks the open sides of the cells that it enters, and where it has seen the goal and
    targets. It goes to the nearest cell that it has not been in, until its map has a way from a
    target to the goal. It knows the grid, but no wall.

    Args:
        strategy: With `wall` or `random` in place of `map`, it forgets all that is beyond its
            sensing radius. It then roams with any target that it meets, turning right wherever it
            can, or at random but never back.
        standoff: The distance from which it drives a target.
        orbit: That at which it goes round one.
    """

    gives_velocities = True

    strategy: Literal["map", "wall", "random"] = "map"
    standoff: Positive = follows(0.75, length=1)
    orbit: Positive = follows(2, length=1)

    marks = memory("cells", int)
    home = memory("herders", Vec)  # the goal's centre, while a cell is marked with it
    turned_in = memory("herders", int)  # the cell in which it last chose a side to roam by
    turned_to = memory("herders", int)  # that side

    def _compiled(self, senses: Measurements, role: str = "controller") -> list[Stage]:
        return steering(senses, lambda herders: self.kernels(senses, role, herders=herders))

    def kernels(
        self, senses: Measurements, role: str = "controller", **more: object
    ) -> list[Stage]:
        scenario = senses.scenario
        if not (scenario.mazes and scenario.goals and scenario.one_circle):
            raise ConfigError("explore needs `environment.levels`, and one circle for a goal")
        if senses.reach < (diagonal := math.hypot(*scenario.mazes.cell)):
            problem = f"explore must see across a cell, whose diagonal is {diagonal:.4g}"
            raise ConfigError(problem, ("task", "sensing_radius"))
        scope = {
            "cells": Cells.of(scenario.mazes, senses.worlds),
            "terrain": senses.state.terrain,
            "targets": (senses.masked if senses.hides else senses).targets,
            "eyes": senses.ranging.herders,
            "viewers": senses.viewers,
            "roams": self.strategy != "map",
            "at_random": self.strategy == "random",
            "period": scenario.reaction_time,
        }
        return super().kernels(senses, role, **scope | more)

    @over("herders", when="start")
    def begin(self, h: int, w: int) -> None:
        self.turned_in[h, w] = -1

    @over("herders", by_world=True)
    def chart_walls(
        self,
        herders: Group,
        eyes: Group,
        cells: Cells,
        terrain: Terrain,
        viewers: tuple[int, int],
        h: int,
        w: int,
    ) -> None:
        """A side is open if a ray passes it."""
        here = herders.position[h, w]
        if math.isnan(here.x) or not viewers[0] <= h < viewers[1]:
            return
        cell = cell_at(cells, here)
        if self.marks[cell, w] & VISITED or not _is_well_inside(cells, cell, here):
            return
        self.marks[cell, w] |= VISITED
        for side in range(SIDES):
            step, centre = across(cells, side), centre_of(cells, cell)
            ray = unit(step) * dot(centre + step * _PAST_DOOR - here, unit(step))
            onward = cell_at(cells, centre + step)
            if onward != cell and free_fraction(terrain, eyes.position[h, w], ray, 0.0, w) == 1:
                self.marks[cell, w] |= 1 << side
                self.marks[onward, w] |= 1 << (side + 2) % SIDES

    @over("herders", by_world=True)
    def chart_sightings(
        self,
        herders: Group,
        targets: Group,
        goal: GoalGroup,
        cells: Cells,
        roams: bool,
        viewers: tuple[int, int],
        h: int,
        w: int,
    ) -> None:
        """A herder sees all of its own cell, so a target that is not seen there has left."""
        here, seen = herders.position[h, w], goal.position[w]
        if math.isnan(here.x) or not viewers[0] <= h < viewers[1]:
            return
        for cell in range(cells.count if roams else 0):
            if norm(centre_of(cells, cell) - here) > herders.reach:
                self.marks[cell, w] = 0
        if not math.isnan(seen.x):
            self.marks[cell_at(cells, self.home[h, w]), w] &= ~GOAL
            self.marks[cell_at(cells, seen), w] |= GOAL
            self.home[h, w] = seen
        self.marks[cell_at(cells, here), w] &= ~TARGET
        for i in range(targets.count):
            if _is_astray(targets.position[i, w], goal, w):
                self.marks[cell_at(cells, targets.position[i, w]), w] |= TARGET

    @over("herders", by_world=True)
    def steer(
        self,
        herders: Group,
        targets: Group,
        goal: GoalGroup,
        cells: Cells,
        noise: Noise,
        roams: bool,
        viewers: tuple[int, int],
        at_random: bool,
        period: float,
        h: int,
        w: int,
    ) -> None:
        here = herders.position[h, w]
        if math.isnan(here.x) or not viewers[0] <= h < viewers[1]:
            return
        target = _nearest_astray(targets, goal, here, w)
        side = NO_WAY
        if not math.isnan(target.x):
            side = side_towards(cells, self.marks, cell_at(cells, target), GOAL, GOAL, w)
        drives = not math.isnan(target.x) and (roams or side != NO_WAY)
        cell = cell_at(cells, target if drives else here)
        if drives and side == ARRIVED:
            aim = self.home[h, w]
        else:
            if side == NO_WAY and roams:
                chance = uniform(noise, h, w) if at_random else 0.0
                side = _roam(cells, self.marks, self.turned_in, self.turned_to, cell, chance, h, w)
            elif side == NO_WAY:
                side = _search(cells, self.marks, cell, w)
            aim = centre_of(cells, cell) + across(cells, side) * (_PAST_DOOR if side >= 0 else 0.0)
        if drives:
            aim = _behind(target, aim, here, self.standoff, self.orbit)
        herders.control[h, w] = (aim - here) / period


def _is_well_inside(cells: Cells, cell: int, point: Vec) -> bool:
    x, y = point - centre_of(cells, cell)
    width, height = cells.size - Vec(cells.thickness, cells.thickness)
    return abs(x) < _WELL_INSIDE * width and abs(y) < _WELL_INSIDE * height


def _is_astray(target: Vec, goal: GoalGroup, w: int) -> bool:
    """Whether it is seen, and not seen to be in the goal."""
    return not (math.isnan(target.x) or norm(target - goal.position[w]) < goal.radius)


def _nearest_astray(targets: Group, goal: GoalGroup, here: Vec, w: int) -> Vec:
    nearest = Vec(math.nan, math.nan)
    for i in range(targets.count):
        target = targets.position[i, w]
        if _is_astray(target, goal, w) and not norm(nearest - here) <= norm(target - here):
            nearest = target
    return nearest


def _search(cells: Cells, marks: Row, cell: int, w: int) -> int:
    """The side towards a target that could be driven home, or else towards a new cell."""
    side = NO_WAY
    if side_towards(cells, marks, cell, GOAL, GOAL, w) != NO_WAY:
        side = side_towards(cells, marks, cell, TARGET, TARGET, w)
    if side == NO_WAY:
        side = side_towards(cells, marks, cell, VISITED, 0, w)
    for each in range(cells.count if side == NO_WAY else 0):  # a target has slipped by: look again
        marks[each, w] &= ~VISITED
    return side


def _roam(
    cells: Cells,
    marks: Row,
    turned_in: Row,
    turned_to: Row,
    cell: int,
    chance: float,
    h: int,
    w: int,
) -> int:
    """The side by which to leave a cell. Of the open ones to the right, ahead and to the left, a
    `chance` of 0 takes the first. With none, it is the way back."""
    if not marks[cell, w] & VISITED:
        return ARRIVED
    if cell != turned_in[h, w]:
        ahead, choices = turned_to[h, w], 0
        for side in range(SIDES):
            ahead = side if beside(cells, turned_in[h, w], side) == cell else ahead
        for turn in range(-1, 2):
            choices += int(is_open(marks, cell, (ahead + turn) % SIDES, w))
        turned_in[h, w], turned_to[h, w], skipped = cell, (ahead + 2) % SIDES, int(chance * choices)
        for turn in range(-1, 2):
            if is_open(marks, cell, (ahead + turn) % SIDES, w):
                turned_to[h, w] = (ahead + turn) % SIDES if skipped == 0 else turned_to[h, w]
                skipped -= 1
    return turned_to[h, w]


def _behind(target: Vec, aim: Vec, here: Vec, standoff: float, orbit: float) -> Vec:
    """The next point on a spiral round a target, which ends where that is driven at the aim."""
    outward, station = unit(here - target), unit(target - aim)
    angle = math.atan2(cross(outward, station), dot(outward, station))
    turn = min(max(angle, -_AHEAD), _AHEAD)
    radius = standoff + (orbit - standoff) * min(abs(angle - turn) / _AHEAD, 1.0)
    return target + rotated(outward, direction(turn)) * radius
