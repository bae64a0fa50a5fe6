"""Herders, targets and goals, and the measurements of them that several parts share."""

import math
from collections.abc import Collection
from dataclasses import InitVar, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from swarmsim.engine import Array, Constant, Row, Stage, zeros
from swarmsim.engine.fields import changed
from swarmsim.engine.primitives.nearest import Nearest
from swarmsim.environments import Environment
from swarmsim.errors import ConfigError
from swarmsim.navigation.routes import Routes, routes_of
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations.groups import GoalGroup, Group, group_of
from swarmsim.populations.teams import Team
from swarmsim.sensing.claims import claims_of
from swarmsim.sensing.controls import Controls
from swarmsim.sensing.ground import NearestTerrain, nearest_terrain, seen_obstacles
from swarmsim.sensing.herd import centred, distances_of, herd_of, routed_herd_of, routes_home
from swarmsim.sensing.legs import passing, shares_of
from swarmsim.sensing.records import Claims, Gaps, Herd, Messages, Sensor, Shares, Sight
from swarmsim.sensing.sensors import (
    Bodies,
    hidden_beyond,
)
from swarmsim.sensing.view import View, view_of
from swarmsim.state import State

# With no goal, positions are measured from the origin and nothing is ever captured.
_NO_GOAL_RADIUS = -1e-9
# Routes keep at least so many body radii from the terrain.
_BODY_CLEARANCE = 2.5
# Clearances are so many times wider where a target that strays from its route fails the episode.
_NEAR_ZONES = 2


class Source(NamedTuple):
    """What sensors look at."""

    herders: Group
    targets: Group
    bodies: Group | None


class Actual(NamedTuple):
    """The sensed herders and bodies, less the errors in herders' poses."""

    herders: Group
    bodies: Group | None


@dataclass(eq=False)
class Measurements:
    """Measurements of some herders and targets: as they are, or as herders sense them.

    Each is a record with the `stages` that bring it up to date. It is made when first asked for,
    and then shared, so that a step takes it once however many parts read it.
    """

    state: State
    herders: Group
    targets: Group
    goal: GoalGroup
    scenario: Scenario
    team: Team | None = None  # the herders, outside a sandbox
    # Which targets each herder sees, if more than distance decides that.
    sight: Sight | None = None
    # The agents other than herders that have a body, if there are any. Where sight is limited, it
    # has the `sight` of them, and one that no herder sees is NaN.
    bodies: Group | None = None
    # In a sandbox or a percept, where unseen targets are NaN too: which are known to be absent,
    # as `[target, world]`.
    absent: Array | None = None
    messages: Messages | None = None
    sensor: Sensor | None = None  # None for the true state
    source: Source | None = None  # what the sensor looks at: the true agents, after any delay
    actual: Actual | None = None  # under such errors: where range sensors really measure from
    local: bool = False  # whether what decides for a herder is to be bound to its percept instead
    # Whether herders are to know only their own inboxes, though they may all sense the same.
    private_inboxes: bool = False
    pools: bool = False  # whether herders are told what only their fellows sense
    viewer: int | None = None  # in a percept: the place among the herders of the one that it is of
    # The first of the herders whose sensors count, and the one after the last; by default, all.
    viewers: Any = None
    # By world: the steps that were left, in an episode that has just failed.
    forfeited: Any = Constant(0.0)  # noqa: RUF009
    _routes: dict[tuple[float, bool], Routes] = field(default_factory=dict)
    # Measurements of the same targets, which need not be taken again.
    shared: InitVar["Measurements | None"] = None

    def __post_init__(self, shared: "Measurements | None") -> None:
        self._shared = shared
        self.worlds = self.state.worlds
        self.viewers = (0, self.herders.count) if self.viewers is None else self.viewers
        self.space = self.state.terrain.space
        self.obstacles: Any = self.state.terrain.obstacles
        self.reach: float = self.herders.reach
        self.controls = Controls(self.herders, self.team)
        # Stages that bring the groups up to date.
        self.look: list[Stage] = [*self.herders.stages, *self.targets.stages]
        self.look += self.bodies.stages if self.bodies else []
        self.seeing_obstacles: list[Stage] = []
        if self.obstacles and not self.scenario.mapped:
            self.obstacles = seen_obstacles(
                self.obstacles, self.ranging.herders, self.viewers, self.state
            )
            self.seeing_obstacles += self.obstacles.stages
        if self.scenario.gathers and "goal" in self.state.arrays:  # a sandbox is given its places
            seen = self.targets
            if self.hides and self.viewer is None:  # a percept lacks the unseen already
                # Not the `gaps`, whose stages a policy may replace by those of the `owners`.
                seen = hidden_beyond(seen, self.owners, self.reach)
            about = self.scenario, seen, self.state
            self.goal = shared.goal if shared else centred(self.goal, *about)
            self.look += self.goal.stages
            self._routes = shared._routes if shared else {}
        # Whether every target is present, and heads straight for one disc. The `herd` then leaves
        # out the routes, which would make a step of such a task about a fifth slower.
        self.plain = not (self.scenario.needs_routes or self.targets.varies)
        self.herd: Herd
        if shared:
            self.herd = shared.herd
        elif self.plain and self.viewer is not None:
            self.herd = distances_of(self.targets, self.goal, self.space)
        elif self.plain:
            self.herd = herd_of(self.targets, self.goal, self.space, self.look)
        else:
            self.herd = self.located

    @classmethod
    def of(
        cls,
        herders: Team,
        targets: Team,
        bodies: Team | None,
        environment: Environment,
        scenario: Scenario,
    ) -> Self:
        state = environment.state
        regions = [region for goal in scenario.goals for region in goal.regions]
        goal = GoalGroup(
            **vars(group_of(state.arrays.get("goal", zeros(4, 1, state.worlds)))),
            radius=max((each.core[1] for each in regions), default=_NO_GOAL_RADIUS),
            moves=environment.goal_moves,
        )
        seeing = changed(herders.group, reach=math.inf, field_of_view=None)
        solid = Bodies(**vars(bodies.group), target=bodies.places_in(targets)) if bodies else None
        return cls(
            state,
            seeing,
            targets.group,
            goal,
            scenario,
            herders,
            bodies=solid,
        )

    @property
    def populations(self) -> tuple[str, ...]:
        """The names of those that the `herders` are of."""
        return self.team.names if self.team else self.scenario.herders

    def are_of(self, names: Collection[str]) -> Array:
        """For each herder, whether it is of any of these populations."""
        kinds = [self.herders.kind[h, 0] for h in range(self.herders.count)]
        return np.array([name in names for name in self.populations])[kinds]

    def require_pooling(self, reader: str) -> None:
        """For whatever reads the team's one picture, even under local information."""
        if self.viewer is not None:
            problem = f"{reader} cannot be part of what decides for one herder; set it to `shared`"
            raise ConfigError(problem, ("task", "information"))
        if self.sensor and self.sensor.bearings_only:
            problem = f"{reader} would know distances; give each herder a policy of its own"
            raise ConfigError(problem, ("task", "bearings_only"))
        if self.scenario.hidden_goals:
            problem = f"{reader} would know the goals; give each herder a policy of its own"
            raise ConfigError(problem, ("task", "hidden_goals"))

    def in_state(self, state: State) -> "Measurements":
        """The same, for kernels that keep their memory in a scope of the state."""
        return replace(self, state=state, shared=self)

    @cached_property
    def unmapped(self) -> "Measurements":
        """The same, for herders that know the goals but have no map of the terrain."""
        scenario = replace(self.scenario, mapped=False)
        return replace(self, scenario=scenario, shared=None if scenario.routed else self)

    @cached_property
    def routed(self) -> "Measurements":
        """The same, with distances from the goal measured round the terrain."""
        return (
            self
            if self.scenario.routed
            else replace(self, scenario=replace(self.scenario, routed=True))
        )

    @property
    def ranging(self) -> Actual:
        """What range sensors go by. They sit on a herder's body, wherever it believes that is."""
        return self.actual or Actual(self.herders, self.bodies)

    @property
    def hides(self) -> bool:
        """Whether any target may go unseen."""
        return self.reach < math.inf or bool(self.sight)

    @property
    def incomplete(self) -> bool:
        """The same, or be missing from an episode."""
        return self.hides or self.targets.varies

    def routes(self, clearance: float) -> Routes:
        """Those of a scenario that measures along them are tabled, and so differ a little."""
        clearance = clearance if self.scenario.mapped else 0.0
        if (key := (clearance, self.scenario.routed)) not in self._routes:
            wide = clearance and max(clearance, _BODY_CLEARANCE * self.scenario.widest_body)
            wide *= _NEAR_ZONES if any(x.legs and x.zones for x in self.scenario.courses) else 1
            about = self.state.terrain, self.goal, self.targets.kind, self.state.arrays.get("legs")
            self._routes[key] = routes_of(self.scenario, wide, *about)
        routes, pens = self._routes[key], getattr(self.targets, "pen", None)
        return routes if pens is None else changed(routes, pens=pens)

    @property
    def measuring(self) -> Routes:
        """The routes along which the task measures distances from the goal."""
        return self.routes(self.scenario.length if self.scenario.routed else 0.0)

    @cached_property
    def located(self) -> Herd:
        """The `herd`, with the direction in which each target should go."""
        if self._shared:
            return self._shared.located
        if self.viewer is not None:
            return routes_home(self.targets, self.goal, self.measuring, self.look)
        left = self.state.arrays.get("left")
        return routed_herd_of(
            self.scenario, self.targets, self.goal, self.measuring, left, self.look
        )

    @cached_property
    def shares(self) -> Shares:
        return shares_of(
            self.scenario, self.state, self.goal, self.herders, self.targets, self.look
        )

    def passing(self) -> list[Stage]:
        """Stages that begin the next leg where a waypoint has been reached."""
        if "legs" not in self.state.arrays:
            return []
        return passing(self.scenario, self.state, self.shares, self.herd)

    @cached_property
    def _nearest(self) -> Nearest:
        if self._shared and not self.sight:
            return self._shared._nearest
        sees = self.sight.sees if self.sight else None
        return Nearest(
            self.targets.position, self.herders.position, 1, self.space, measured=True, seeing=sees
        )

    @property
    def looking(self) -> list[Stage]:
        """The sensors: stages that bring the groups and the `sight` up to date."""
        return [*self.look, *(self.sight.stages if self.sight else ())]

    @property
    def gaps(self) -> Gaps:
        """Each target's `distance` from the nearest herder that has it in sight."""
        nearest = self._nearest
        return Gaps(distance=nearest.distance, stages=[*self.looking, *nearest.distance_calls])

    @property
    def owners(self) -> Gaps:
        """The same, and `who` that herder is."""
        nearest = self._nearest
        return Gaps(
            who=Row(nearest.who), distance=nearest.distance, stages=[*self.looking, *nearest.calls]
        )

    @cached_property
    def nearest_terrain(self) -> NearestTerrain:
        return nearest_terrain(self.ranging.herders, self.viewers, self.state)

    def required_messages(self) -> Messages:
        if self.messages is None:
            raise ConfigError("a kernel names `messages`, but none are set", ("task", "messages"))
        return self.messages

    def claims(self, ranks: int = 1, distance_weight: float = 0.0) -> Claims:
        return claims_of(self.herders, self.owners, self.herd, ranks, distance_weight)

    @cached_property
    def masked(self) -> "Measurements":
        """The same, with NaN for each target that no herder sees."""
        return replace(self, targets=hidden_beyond(self.targets, self.gaps, self.reach))

    def view(self) -> View:
        """A copy of what is sensed, once the `viewing` stages have run."""
        return view_of(self)

    @property
    def viewing(self) -> list[Stage]:
        ground = [] if self.scenario.mapped else self.nearest_terrain.stages
        routes = [] if self.plain else self.herd.stages
        return [*self.looking, *self.seeing_obstacles, *ground, *routes]
