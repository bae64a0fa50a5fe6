"""Herders, targets and goal, and the measurements of them that several parts share."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from swarmsim.config.component import Component
from swarmsim.engine import Array, Fields, Row, Stage, zeros
from swarmsim.engine.fields import changed
from swarmsim.engine.primitives.nearest import Nearest
from swarmsim.environments import Environment, ShepherdingEnvironment
from swarmsim.errors import ConfigError
from swarmsim.populations import Population
from swarmsim.populations.agents import group_of, values_of
from swarmsim.sensing.claims import claims_of
from swarmsim.sensing.herd import herd_of
from swarmsim.sensing.sensors import blurred, hidden_beyond
from swarmsim.sensing.view import View
from swarmsim.state import State
from swarmsim.state.ground import OBSTACLE_ROWS
from swarmsim.state.own_kernels import has_users_kernels
from swarmsim.state.scene import nearest_image

# With no goal, positions are measured from the origin and nothing is ever captured.
_NO_GOAL_RADIUS = -1e-9


@dataclass(eq=False)
class Senses:
    """A measurement is a set of fields, with the `stages` that bring them up to date."""

    state: State
    herders: Fields
    targets: Fields
    goal: Fields
    herder_population: Population | None = None

    def __post_init__(self) -> None:
        self.worlds, (self.space, self.obstacles, _) = self.state.worlds, self.state.ground
        self.reach: float = self.herders.reach
        self.look: list[Stage] = getattr(self.targets, "stages", [])
        self.herd = herd_of(self.targets, self.goal, self.space, self.look)

    @classmethod
    def of(cls, herders: Population, targets: Population, environment: Environment) -> Self:
        state = herders.agents.state
        if isinstance(environment, ShepherdingEnvironment):
            goal = group_of(
                environment.goal_array, radius=environment.goal_radius, moves=environment.goal_moves
            )
        else:
            goal = group_of(zeros(4, 1, state.worlds), radius=_NO_GOAL_RADIUS, moves=False)
        seeing = changed(herders.agents.fields(), reach=math.inf)
        return cls(state, seeing, targets.agents.fields(), goal, herders)

    def limited(self, reach: float | None, noise: float) -> "Senses":
        """What herders make of this: targets within `reach`, blurred by Gaussian `noise`."""
        herders = changed(self.herders, reach=math.inf if reach is None else reach)
        if noise:
            targets = blurred(self.targets, noise, self.state.noise("sensing"))
            return replace(self, herders=herders, targets=targets)
        senses = replace(self, herders=herders)
        senses.herd, vars(senses)["_nearest"] = self.herd, self._nearest
        return senses

    @cached_property
    def _nearest(self) -> Nearest:
        return Nearest(self.targets.position, self.herders.position, 1, self.space, measured=True)

    @property
    def gaps(self) -> Fields:
        """Each target's `distance` from the nearest herder."""
        return Fields(
            distance=self._nearest.distance, stages=[*self.look, *self._nearest.distance_calls]
        )

    @property
    def owners(self) -> Fields:
        """The same, and `who` that herder is."""
        nearest = self._nearest
        return Fields(
            who=Row(nearest.who), distance=nearest.distance, stages=[*self.look, *nearest.calls]
        )

    def claims(self, ranks: int = 1, distance_weight: float = 0.0) -> Fields:
        return claims_of(self.herders, self.owners, self.herd, ranks, distance_weight)

    @cached_property
    def _blind_to_the_rest(self) -> "Senses":
        return replace(self, targets=hidden_beyond(self.targets, self.gaps, self.reach))

    def scope(self, component: Component, **more: Any) -> dict[str, Any]:
        """What a component's kernels may name. A user's find NaN for a target that nobody sees."""
        hide = self.reach < math.inf and has_users_kernels(component)
        senses = self._blind_to_the_rest if hide else self
        plain = {
            name: getattr(senses, name)
            for name in ("herders", "targets", "goal", "space", "obstacles", "herd")
        }
        lazy = {name: partial(getattr, senses, name) for name in ("gaps", "owners")}
        claims = partial(senses.claims, 1, getattr(component, "distance_weight", 0.0))
        return plain | lazy | {"claims": claims} | more

    def require_limit(self) -> None:
        """For whatever steers in the plane at a share of the herders' limit."""
        if len(self.herders.inputs) != 2 or np.isinf(values_of(self.herders.limit)).any():
            problem = "to be steered, herders need two inputs and a max_speed or max_acceleration"
            herders = self.herder_population
            raise ConfigError(problem, ("populations", herders.agents.name) if herders else ())

    def require_controls(self) -> None:
        if (herders := self.herder_population) and not herders.takes_controls:
            raise ConfigError(herders.no_controls, ("populations", herders.agents.name))

    def capping(self) -> list[Stage]:
        """Stages that hold a controller to the limit, where the herders' kernels do not."""
        self.require_controls()
        return self.herder_population.cap_stages() if self.herder_population else []

    def view(self) -> View:
        """A copy of what is sensed, once the `look` stages have run."""
        obstacles = (
            self.obstacles.array if self.obstacles else np.zeros((OBSTACLE_ROWS, 0, self.worlds))
        )
        limits = np.broadcast_to(values_of(self.herders.limit), (self.herders.count, self.worlds))
        view = View(
            herders=self._relative(self.herders.coordinates),
            targets=self._relative(self.targets.coordinates),
            goal_radius=self.goal.radius,
            goal_velocity=self.goal.coordinates[2:, 0].T.copy(),
            obstacles=self._relative(obstacles),
            reach=self.reach,
            period=self.space.period,
            max_control=limits.T.copy(),
            controls=self.herders.inputs.T.copy(),
            goal_moves=self.goal.moves,
            noise_key=self.state.key.copy(),
        )
        if self.reach < math.inf:
            view.targets[~view.visible.any(axis=1)] = np.nan
        return view

    def _relative(self, array: Array) -> Array:
        moved = array.T.copy()
        moved[..., :2] = nearest_image(
            moved[..., :2] - self.goal.coordinates[:2].T, self.space.period
        )
        return moved
