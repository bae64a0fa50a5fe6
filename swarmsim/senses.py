"""The herding problem as herders perceive it, or as it truly is."""

import math
from copy import copy as shallow_copy
from dataclasses import dataclass
from functools import partial
from typing import Self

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
from swarmsim.scene import nearest_image
from swarmsim.seeds import stream
from swarmsim.state import State
from swarmsim.view import View

# With no goal, positions are measured from the origin and nothing is ever captured.
_NO_GOAL_RADIUS = -1e-9


@dataclass(eq=False)
class Senses:
    """Herders, targets and goal, and the measurements of them that several parts share.

    Each list of stages brings the arrays beside it up to date.
    """

    state: State
    herders: Array
    targets: Array
    controls: Array
    limit: PerAgent  # on the norm of a control
    goal: Array
    goal_radius: float
    goal_moves: bool
    obstacles: Array | None
    period: Period
    reach: float = math.inf
    herder_population: Population | None = None

    def __post_init__(self) -> None:
        self.worlds = self.state.worlds
        self.herder_count, self.target_count = self.herders.shape[1], self.targets.shape[1]
        self.look: list[Stage] = []
        self._prepare_measurements()

    @classmethod
    def of(cls, herders: Population, targets: Population, environment: Environment) -> Self:
        state, shepherding = herders.agents.state, isinstance(environment, ShepherdingEnvironment)
        return cls(
            state=state,
            herders=herders.agents.x,
            targets=targets.agents.x,
            controls=herders.agents.u,
            limit=herders.agents.limit,
            goal=state.arrays["goal"] if shepherding else zeros(4, 1, state.worlds),
            goal_radius=getattr(environment, "goal_radius", _NO_GOAL_RADIUS),
            goal_moves=getattr(environment, "goal_moves", False),
            obstacles=environment.obstacle_array,
            period=environment.period,
            herder_population=herders,
        )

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
        if len(self.controls) != 2 or np.isinf(self.limit).any():
            problem = "to be steered, herders need two inputs and a max_speed or max_acceleration"
            herders = self.herder_population
            raise ConfigError(problem, ("populations", herders.agents.name) if herders else ())
        return self.limit

    def require_controls(self) -> None:
        if (herders := self.herder_population) and not herders.takes_controls:
            raise ConfigError(herders.no_controls, ("populations", herders.agents.name))

    def capping(self) -> list[Stage]:
        """Stages that hold a controller to the limit, where the herders' kernels do not."""
        self.require_controls()
        return self.herder_population.cap_stages() if self.herder_population else []

    def view(self) -> View:
        """A copy of what is sensed, once the `look` stages have run."""
        obstacles = np.zeros((7, 0, self.worlds)) if self.obstacles is None else self.obstacles
        view = View(
            herders=self._relative(self.herders),
            targets=self._relative(self.targets),
            goal_radius=self.goal_radius,
            goal_velocity=self.goal[2:, 0].T.copy(),
            obstacles=self._relative(obstacles),
            reach=self.reach,
            period=self.period,
            max_control=np.broadcast_to(self.limit, self.herders.shape[1:]).T.copy(),
            controls=self.controls.T.copy(),
            goal_moves=self.goal_moves,
            noise_key=self.state.key.copy(),
        )
        if self.reach < math.inf:
            view.targets[~view.visible.any(axis=1)] = np.nan
        return view

    def _relative(self, array: Array) -> Array:
        moved = array.T.copy()
        moved[..., :2] = nearest_image(moved[..., :2] - self.goal[:2].T, self.period)
        return moved


def once(stages: list[Stage]) -> list[Stage]:
    """The stages without repeats."""
    return list(dict.fromkeys(stages))
