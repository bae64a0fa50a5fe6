"""One world at one moment, as plain data for renderers and loggers."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from swarmsim.engine import Array, Pair, Period
from swarmsim.engine.space import nearest_image
from swarmsim.environments.places import ResolvedGoal
from swarmsim.geometry.patches import Patch
from swarmsim.geometry.shapes import Layouts, Shape


@dataclass(frozen=True)
class Scene:
    """One world at one moment, in the task's units."""

    seed: int
    step: int
    time: float
    agents: dict[str, Array]  # by population: [agent, coordinate]
    # A population's name, or a list of them.
    herders: Any = None
    targets: Any = None
    goal: Array | None = None
    goal_radius: float = 0.0
    obstacles: Array = field(default_factory=lambda: np.zeros((0, 7)))  # as in `View`
    boundary: Literal["walls", "periodic"] | None = None
    bounds: tuple[Pair, Pair] | None = None
    reach: float | None = None  # the sensing radius
    extent: list[Pair] = field(default_factory=list)  # points that any episode may cover
    label: str = ""  # a caption, such as the policy's name
    field_of_view: float | None = None  # in degrees
    opaque: list[int] = field(default_factory=list)  # which of the `obstacles` are
    layouts: Layouts = ((),)  # of fences and polygons
    layout: int = 0
    goals: tuple[ResolvedGoal, ...] = ()  # in place of the one `goal`
    legs: tuple[int, ...] = ()  # for each of them, the waypoints that have been passed
    bodies: dict[str, float] = field(default_factory=dict)  # radii, by population
    headings: dict[str, int] = field(default_factory=dict)  # which coordinate, by population
    # By population, the names of its moods. Its last coordinate is the number of one.
    moods: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # The populations whose third and fourth coordinates are a velocity.
    with_velocity: tuple[str, ...] = ()
    # As the simulator measured them, where a distance from one disc does not tell.
    beyond_goal: Array | None = None
    captured: float | None = None
    # Of the step that led here: each herder population's `[agent, input]`, and the team's reward.
    controls: dict[str, Array] = field(default_factory=dict)
    reward: float = math.nan
    fields: tuple[Patch, ...] = ()  # slow ground, flows and potentials
    # `[place, axis]`: the centres of the regions of the `goals`, if any may be elsewhere.
    places: Array | None = None
    # `[line, end, axis]`, for renderers only: from each herder to whom it sees, where that is
    # limited, and from the sender of each message that has just arrived to its receiver.
    sight_lines: Array | None = None
    message_lines: Array | None = None
    # For each population whose agents may freeze: `[agent]`, whether it has.
    frozen: dict[str, Array] = field(default_factory=dict)
    # For renderers only: the pen of each target that has one, from 1, through their populations.
    pens: Array | None = None

    @property
    def fences(self) -> tuple[Shape, ...]:
        return self.layouts[self.layout]

    def names(self, role: Literal["herders", "targets"]) -> list[str]:
        names = getattr(self, role)
        return [names] if isinstance(names, str) else list(names or ())

    @property
    def period(self) -> Period:
        if self.boundary != "periodic" or not self.bounds:
            return None
        (left, bottom), (right, top) = self.bounds
        return right - left, top - bottom

    def goal_distances(self) -> Array:
        """Each target's distance from the goal's centre; empty if there is no goal.

        For named goals it is from the edge, and negative inside.
        """
        if self.beyond_goal is not None:
            return self.beyond_goal[~np.isnan(self.beyond_goal)] + self.goal_radius
        if self.goal is None or self.targets is None:
            return np.zeros(0)
        positions = np.concatenate([self.agents[name][:, :2] for name in self.names("targets")])
        offsets = nearest_image(positions - self.goal, self.period)
        return np.sqrt(offsets[:, 0] ** 2 + offsets[:, 1] ** 2)

    @property
    def fraction_captured(self) -> float:
        if self.captured is not None:
            return self.captured
        distances = self.goal_distances()
        return float(np.mean(distances <= self.goal_radius)) if len(distances) else 0.0
