"""The terrain that agents move on, with or without goals."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from swarmsim.config.component import Component, under
from swarmsim.config.documents import Document
from swarmsim.config.fields import NonNegative, Number, Point, Positive, Sparse, listed
from swarmsim.config.geography import Origin
from swarmsim.config.units import Units, follows
from swarmsim.engine import (
    Array,
    Noise,
    Period,
    Space,
    Stage,
    Vec,
    Vectors,
    bind,
    over,
    uniform,
    zeros,
)
from swarmsim.environments import places
from swarmsim.environments.boundaries import Boundary, Walls
from swarmsim.environments.collisions import Collisions, Repulsion
from swarmsim.environments.fence_forces import fence_forces
from swarmsim.environments.fields import BuiltinField, Fields, field_stages
from swarmsim.environments.goals import MAX_GOALS, Anywhere, Goal, Reach, centres_of
from swarmsim.environments.layout import obstacle_stages
from swarmsim.environments.levels import Levels
from swarmsim.environments.obstacles import MAX_SEGMENTS, Circle, Convex, Obstacle
from swarmsim.errors import ConfigError, Key, unknown
from swarmsim.geometry.convex import OBSTACLE_ROWS, Obstacles
from swarmsim.geometry.patches import Patch
from swarmsim.geometry.shapes import Box, Extent, Layouts, extent_of
from swarmsim.geometry.terrain import Bounds, Terrain, occluders_of
from swarmsim.geometry.trees import fences_of
from swarmsim.maps.placing import share_origin
from swarmsim.populations.base import Population
from swarmsim.populations.point_masses import FixedPopulation
from swarmsim.state import State
from swarmsim.state.own_kernels import declare_for_hooks

# The parameters of the disc, which `goals` replace.
DISC_KEYS = "goal_position", "goal_radius", "goal_velocity", "goal_turn_rate"
MAX_LAYOUTS = 64


class Environment(Component):
    """A plane, perhaps with a boundary and obstacles.

    At a distance s < d from a circle or a rectangle an agent feels k (1/s − 1/d) / s², which is the
    gradient of ½ k (1/s − 1/d)². Other obstacles have their own `repels`. No agent enters any.

    Args:
        origin: The place on Earth that is (0, 0): unless given, the centre of the first map.
        boundary: Walls, or a periodic box.
        obstacles: The shapes that every episode has.
        layouts: Lists of fences and polygons. Each episode also has one of these.
        levels: A generator of mazes, in place of those and of any other fences.
        fields: Slow ground, flows and potentials, by name.
        obstacle_strength: k, in length⁴ per time.
        obstacle_range: d, a length.
        obstacle_max_force: The most that one obstacle pushes, in length per time.
    """

    is_base = True
    default_type = "ShepherdingEnvironment"
    wiring = "state", "dt", "resolved_goals"

    origin: Origin | None = None
    boundary: Boundary | None = None
    obstacles: tuple[Obstacle, ...] = ()
    layouts: Annotated[tuple[tuple[Obstacle, ...], ...], Field(max_length=MAX_LAYOUTS)] = ()
    levels: Levels | None = None
    fields: Fields = {}  # noqa: RUF012
    obstacle_strength: NonNegative = follows(10, length=4, time=-1)
    obstacle_range: Positive = follows(3, length=1)
    obstacle_max_force: Positive = follows(20, length=1, time=-1)

    def check(self) -> None:
        vars(self).update(share_origin(self, self._keywords()))
        for k, obstacle in enumerate(self.obstacles):
            if isinstance(obstacle, Anywhere):
                raise ConfigError("Anywhere is the region of a goal", ("obstacles", k, "type"))
            if start := centres_of(obstacle):
                with under("obstacles", k, "center"):
                    start.check_fits(1, 2)
        for n, layout in enumerate(self.layouts):
            for k in (k for k, each in enumerate(layout) if isinstance(each, Convex | Anywhere)):
                raise ConfigError("a layout holds only fences and polygons", ("layouts", n, k))
        if self.levels:
            self._check_levels()
        layouts = [self.fences[0]] if self.levels else self.fences
        segments = max(sum(len(each.segments) for each in layout) for layout in layouts)
        key = ("layouts" if self.layouts else "obstacles",)
        if segments > MAX_SEGMENTS:
            raise ConfigError(f"has {segments:,} segments, and the limit is {MAX_SEGMENTS:,}", key)
        if segments and self.period:
            raise ConfigError("a Periodic boundary takes no fences or polygons", key)
        for name, default in self.relative.items():
            unusual = getattr(self, name) not in (None, 0, default.value)
            if unusual and segments and not self.convex:
                problem = "is for circles and rectangles: fences exert no force but their `repels`"
                raise ConfigError(problem, (name,))

    def _check_levels(self) -> None:
        if not self.walls:
            problem = "a maze fills the walls, so give them, as {type: Walls, low: ..., high: ...}"
            raise ConfigError(problem, ("boundary",))
        if self.layouts or any(self._barriers):
            problem = "`levels` take no other fences or polygons, which might close a maze"
            raise ConfigError(problem, ("layouts" if self.layouts else "obstacles",))

    def _keywords(self) -> Document:
        keywords, sparse = super()._keywords(), ("origin", "fields", "levels")
        return {name: x for name, x in keywords.items() if name not in sparse or x}

    def fit(self, units: Units) -> None:
        """With no circles or rectangles, the constants of their force are left at the usual."""
        super().fit(units if self.convex else Units())

    @property
    def convex(self) -> list[Convex]:
        return [each for each in self.obstacles if isinstance(each, Convex)]

    @property
    def _barriers(self) -> list[list[Obstacle]]:
        """The fences and polygons of each layout, with those that all layouts have."""
        shared = [each for each in self.obstacles if not isinstance(each, Convex)]
        return [[*shared, *own] for own in self.layouts or [()]]

    @property
    def fences(self) -> Layouts:
        """The shapes of each layout's fences and polygons. Each level is a layout."""
        if self.levels and self.walls:
            with under("levels"):
                return self.levels.within(self.walls)
        return tuple(tuple(each.to_shape() for each in layout) for layout in self._barriers)

    def patches(self, *names: str) -> tuple[Patch, ...]:
        """The built-in fields that act on any of the populations with these `names`."""
        return tuple(
            each.patch
            for each in self.fields.values()
            if isinstance(each, BuiltinField) and any(map(each.acts_on, names))
        )

    @property
    def period(self) -> Period:
        return self.boundary.period if self.boundary else None

    @property
    def walls(self) -> Box | None:
        boundary = self.boundary
        return (boundary.low, boundary.high) if isinstance(boundary, Walls) else None

    @property
    def all_goals(self) -> dict[str, Goal]:
        """Its goals by name, however they were given."""
        return {}

    @property
    def goal_moves(self) -> bool:
        return any(goal.moves for goal in self.all_goals.values())

    @property
    def goals_stay(self) -> bool:
        """Whether all its goals are where their shapes are, in every episode."""
        return all(goal.stays for goal in self.all_goals.values())

    def resolve_goals(
        self, populations: Mapping[str, Population], targets: Sequence[str]
    ) -> tuple[places.ResolvedGoal, ...]:
        """Its goals as plain data, for these `populations`, of which the `targets` are named."""
        counts = {name: each.count for name, each in populations.items()}
        return places.resolved(self.all_goals, counts, targets, self.period)

    @property
    def landmark(self) -> Point:
        """What obstacles face: the centre of the first goal's last region, or else the origin."""
        goals = self.all_goals.values()
        return next((goal.to_shapes()[-1].core[0] for goal in goals), (0.0, 0.0))

    def extent(self, duration: float) -> Extent:
        """Points that the camera should take in, over an episode of this duration."""
        walls = self.levels and self.walls
        fences = walls or extent_of(shape for layout in self.fences for shape in layout)
        return [*fences, *(x for goal in self.all_goals.values() for x in goal.extent(duration))]

    def check_who(self, populations: Mapping[str, Population]) -> None:
        """Refuse a force or a field on one that is not among the `populations`, or never moves."""
        lists: dict[Key, Any] = {("obstacles",): self.obstacles}
        lists |= {("layouts", n): layout for n, layout in enumerate(self.layouts)}
        parts = {
            (*key, n, "repels"): getattr(each, "repels", None)
            for key, obstacles in lists.items()
            for n, each in enumerate(obstacles)
        }
        parts |= {("fields", name): each for name, each in self.fields.items()}
        for key, part in parts.items():
            for name in listed(part.who or ()) if part else ():
                with under("environment", *key, "who"):
                    if name not in populations:
                        raise ConfigError(unknown("population", name, populations))
                    if not is_moved(populations[name]):
                        raise ConfigError(f"nothing moves {name}")

    def attach(self, state: State, dt: float, goals: Sequence[places.ResolvedGoal]) -> None:
        self.state, self.dt, self.resolved_goals = state, dt, goals
        opaque = [each.opaque for each in self.convex]
        obstacles = None
        if opaque:
            obstacles = Obstacles.of(state.add("obstacles", OBSTACLE_ROWS, len(opaque)), opaque)
        fences = fences_of(self.fences)
        layout = state.add("layout", dtype=np.int64) if fences else None
        goal = Vectors(state.add("goal", 4, places.count_places(goals))) if goals else None
        state.terrain = Terrain(
            Space(self.period), obstacles, fences, layout, Bounds.of(self.walls), goal
        )
        state.screen = occluders_of(state.terrain)

    @cached_property
    def state(self) -> State:
        """Outside a simulator, an environment lives in a world of its own."""
        self.attach(State(), 0.05, self.resolve_goals({}, ["targets"]))
        self.state.schedule(self.placing_stages(zeros(1, dtype=np.int64), "0")).run()
        return self.state

    @property
    def obstacle_array(self) -> Array | None:
        return self.state.arrays.get("obstacles")

    def placing_stages(self, stuck: Array, attempt: str) -> list[Stage]:
        """Stages that lay it out in the worlds that are restarting."""
        state = self.state
        goals = [*self.all_goals.values()], self.resolved_goals, state
        stages: list[Stage] = [call.only(state.restarting) for call in places.starting(*goals)]
        stages += obstacle_stages(self.convex, state, Vec(*self.landmark), stuck, attempt)
        if (self.layouts or self.levels) and state.terrain.fences:
            choice = {"layout": state.terrain.layout, "layouts": len(self.fences)}
            stages.append(
                bind(_choose, noise=state.noise("layout"), **choice).only(state.restarting)
            )
        drawing = places.drawing(*goals, attempt, wholly=bool(self.levels))
        return [*stages, *(call.only(state.restarting) for call in drawing)]

    def collisions(self, population: Population) -> Collisions:
        """What obstacles and fields do to a population, and what keeps it where it may be."""
        agents, boundary = population.agents, self.boundary
        walls = boundary if isinstance(boundary, Walls) else None
        law = Repulsion(self.obstacle_strength, self.obstacle_range, self.obstacle_max_force)
        found = Collisions(agents, self.state.terrain, _room_of(population, walls), law)
        found.forces += fence_forces(self._barriers, agents)
        if is_moved(population):
            forces, agents.carrying = field_stages(self.fields, agents, self.dt)
            found.forces += forces
        if boundary:  # walls reflect a move before it is tested, and a periodic box wraps it after
            found.after.insert(0 if walls else len(found.after), boundary.confining(agents))
        return found

    def update(self) -> None:
        """Advance the environment itself by dt. A subclass may extend this in NumPy."""
        self.state.schedule(self._own_motion()).run()

    def update_stages(self) -> list[Stage]:
        if self.overrides(Environment.update):
            declare_for_hooks(self, self.state, "environment")
            return [self.state.hook("environment", self, self.update)]
        return self._own_motion()

    def _own_motion(self) -> list[Stage]:
        state = self.state
        return [*places.moving([*self.all_goals.values()], self.resolved_goals, state, self.dt)]


def is_moved(population: Population) -> bool:
    """Whether forces and the ground have a say in where it goes."""
    return not (population.prescribed or isinstance(population, FixedPopulation))


def _room_of(population: Population, walls: Walls | None) -> Bounds | None:
    """The box that both the walls and a population's own limits allow."""
    boxes = [[corner[:2] for corner in population.bounds()]] if population.limits else []
    if walls:
        boxes.append([np.array(corner) for corner in walls.inset(population.body_radius)])
    if not boxes:
        return None
    lows, highs = zip(*boxes, strict=True)
    return Bounds(low=Vec(*np.max(lows, axis=0)), high=Vec(*np.min(highs, axis=0)))


class EmptyEnvironment(Environment):
    """A plane with no goal."""


class ShepherdingEnvironment(Environment):
    """A plane with goals: by default one disc, which is a `Reach` of a `Circle` that may move.

    Args:
        goal_position: Where the disc's centre starts.
        goal_radius: The disc's radius.
        goal_velocity: The disc's velocity at the start, in length per time.
        goal_turn_rate: How fast that velocity turns anticlockwise, in radians per time.
        goals: Goals by name, which take the place of the disc.
    """

    goal_position: Point = (0, 0)
    goal_radius: Positive = 5
    goal_velocity: Point = (0, 0)
    goal_turn_rate: Number = 0
    goals: Annotated[dict[str, Goal], Field(max_length=MAX_GOALS), Sparse] = {}  # noqa: RUF012

    def __init__(self, **parameters: Any) -> None:
        super().__init__(**parameters)
        for name in (name for name in DISC_KEYS if self.goals and name in parameters):
            raise ConfigError(
                "is for the disc, which `goals` replace; give one or the other", (name,)
            )

    def _keywords(self) -> Document:
        unused = DISC_KEYS if self.goals else ()
        return {name: value for name, value in super()._keywords().items() if name not in unused}

    @property
    def all_goals(self) -> dict[str, Goal]:
        if self.goals:
            return self.goals
        disc = Circle(center=self.goal_position, radius=self.goal_radius)
        motion: dict[str, Any] = {"velocity": self.goal_velocity, "turn_rate": self.goal_turn_rate}
        return {"goal": Reach(region=disc, **motion)}

    @property
    def goal(self) -> Array:
        """Where the first goal's centre is now, with a leading world axis in a batch.

        It is writable for the disc, and for any goal with a `velocity`, even of zero.
        """
        self.state.exposed = True
        position = self.state.arrays["goal"][:2, 0].T
        position.flags.writeable = self.resolved_goals[0].movable
        return position[0] if self.state.worlds == 1 else position

    @goal.setter
    def goal(self, position: ArrayLike) -> None:
        self.goal[...] = position


@over("worlds")
def _choose(layout: Array, layouts: int, noise: Noise, w: int) -> None:
    layout[w] = int(uniform(noise, 0, w) * layouts)
