"""The herding problem as herders perceive it, or as it truly is."""

import math
from copy import copy as shallow_copy
from dataclasses import dataclass
from functools import partial

import numpy as np

from swarmsim.environments import Environment, ShepherdingEnvironment
from swarmsim.errors import ConfigError
from swarmsim.kernels.basics import BLOCK, PerAgent, Period, copy
from swarmsim.kernels.claims import claim_targets
from swarmsim.kernels.compiler import Array, zeros
from swarmsim.kernels.nearest import Nearest
from swarmsim.kernels.noise import blur
from swarmsim.kernels.schedule import Stage
from swarmsim.kernels.scoring import average_gaps, measure_radius
from swarmsim.populations import Population
from swarmsim.seeds import stream


@dataclass(frozen=True)
class View:
    """A batch of worlds for NumPy code. Positions are relative to the goal's centre."""

    herders: Array  # [world, herder, coordinate]
    targets: Array  # [world, target, coordinate]; NaN where no herder sees the target
    goal_radius: float
    goal_velocity: Array  # [world, axis]
    obstacles: Array  # [world, obstacle, (x, y, cos, sin, half length, half width, rounding)]
    reach: float  # the sensing radius
    period: Period
    max_control: Array  # [world, herder]: the limit on a control's norm

    @property
    def visible(self) -> Array:
        """Whether each herder sees each target, as `[world, herder, target]`."""
        offsets = _wrapped(self.targets[:, None, :, :2] - self.herders[:, :, None, :2], self.period)
        return np.linalg.norm(offsets, axis=-1) <= self.reach


def _wrapped(offsets: Array, period: Period) -> Array:
    return offsets if period is None else offsets - period * np.rint(offsets / period)


class Senses:
    """Herders, targets and goal, and the measurements of them that several parts share.

    Each list of stages brings the arrays beside it up to date.
    """

    def __init__(self, herders: Population, targets: Population, environment: Environment) -> None:
        self.herder_population, self.state = herders, herders.agents.state
        self.herders, self.targets = herders.agents.x, targets.agents.x
        self.worlds = self.state.worlds
        # With no goal, positions are measured from the origin and nothing is ever captured.
        self.goal, self.goal_radius, self.goal_moves = zeros(4, 1, self.worlds), -1e-9, False
        if isinstance(environment, ShepherdingEnvironment):
            self.goal, self.goal_radius = environment.goal_array, environment.goal_radius
            self.goal_moves = environment.goal_moves
        self.obstacles, self.period = environment.obstacle_array, environment.period
        self.herder_count, self.target_count = herders.count, targets.count
        self.reach = math.inf
        self.look: list[Stage] = []
        self._prepare_measurements()

    def _prepare_measurements(self) -> None:
        self.radius = zeros(self.target_count, self.worlds)
        # Means over the targets: of being inside the goal, of the distance beyond its edge, and,
        # while outside, of the distance to the nearest herder.
        means = self.captured, self.excess, self.mean_gap = [zeros(self.worlds) for _ in range(3)]
        # The herder nearest to each target.
        self.owners = Nearest(self.targets, self.herders, 1, self.period)
        goal = self.goal, self.goal_radius, self.period
        measure = partial(measure_radius.bind, self.targets, *goal, self.radius, *means)
        self.measure: list[Stage] = [*self.look, measure(None)]
        gaps = self.radius, self.owners.distance, self.goal_radius, self.mean_gap
        self._search_gaps = [*self.measure, *self.owners.calls, average_gaps.bind(*gaps)]
        # As `measure`, and `mean_gap` too.
        self.measure_gaps = self._search_gaps
        if self.herder_count <= BLOCK:
            self.measure_gaps = [*self.look, measure(self.herders)]

    def without_waste(self, stages: list[Stage]) -> list[Stage]:
        """The stages, less those whose results others give as well."""
        plain, with_gaps = self.measure[-1], self.measure_gaps[-1]
        if with_gaps in stages:
            searches = self.owners.calls[-1] in stages
            old, new = (with_gaps, self._search_gaps) if searches else (plain, [with_gaps])
            stages = [each for stage in stages for each in (new if stage is old else [stage])]
        return once(stages)

    def limited(self, reach: float | None, noise: float) -> "Senses":
        """What herders make of this: targets within `reach`, blurred by Gaussian `noise`."""
        senses = shallow_copy(self)
        senses.reach = math.inf if reach is None else reach
        if noise:
            senses.targets = zeros(*self.targets.shape)
            sensor = blur.bind(
                self.targets, noise, self.state.key, stream("sensing"), senses.targets
            )
            senses.look = [copy.bind(self.targets, senses.targets), sensor]
            senses._prepare_measurements()
        return senses

    def claims(self, ranks: int, distance_weight: float) -> tuple[Array, list[Stage]]:
        """Of the targets in sight that a herder is the nearest to, the most urgent.

        Urgency is distance from the goal less `distance_weight` times distance from the herder.
        """
        claimed = zeros(ranks, self.herder_count, self.worlds, dtype=np.int64)
        claim = claim_targets(self.owners, self.radius, self.reach, distance_weight, claimed)
        return claimed, [*self.measure, *self.owners.calls, *claim]

    def control_limit(self) -> PerAgent:
        """For whatever steers in the plane at a share of the herders' limit."""
        herders = self.herder_population
        limit = herders.input_limit()
        if herders.input_dim != 2 or (isinstance(limit, float) and math.isinf(limit)):
            problem = "to be steered, herders need two inputs and a max_speed or max_acceleration"
            raise ConfigError(problem, ("populations", herders.agents.name))
        return limit

    def view(self) -> View:
        """A copy of what is sensed, once the `look` stages have run."""
        obstacles = np.zeros((7, 0, self.worlds)) if self.obstacles is None else self.obstacles
        herders, targets, obstacles = map(self._relative, (self.herders, self.targets, obstacles))
        velocity = self.goal[2:, 0].T.copy()
        limit = np.broadcast_to(self.herder_population.input_limit(), self.herders.shape[1:]).T
        limits = self.reach, self.period, limit.copy()
        view = View(herders, targets, self.goal_radius, velocity, obstacles, *limits)
        if self.reach < math.inf:
            targets[~view.visible.any(axis=1)] = np.nan
        return view

    def _relative(self, array: Array) -> Array:
        moved = array.T.copy()
        moved[..., :2] = _wrapped(moved[..., :2] - self.goal[:2].T, self.period)
        return moved


def once(stages: list[Stage]) -> list[Stage]:
    """The stages without repeats."""
    return list(dict.fromkeys(stages))
