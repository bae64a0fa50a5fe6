"""The ground that agents move on, with or without a goal."""

import cmath
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from swarmsim.config.component import Component
from swarmsim.config.fields import NonNegative, Number, Point, Positive
from swarmsim.engine import (
    Array,
    Fields,
    Period,
    Space,
    Stage,
    Vec,
    Vectors,
    bind,
    over,
    rotated,
    zeros,
)
from swarmsim.environments.boundaries import Boundary, Periodic, Walls
from swarmsim.environments.collisions import repel, stopping
from swarmsim.environments.layout import obstacle_stages
from swarmsim.environments.obstacles import Obstacle
from swarmsim.populations.agents import group_of
from swarmsim.populations.base import Population
from swarmsim.populations.starts import corners
from swarmsim.state import State
from swarmsim.state.ground import OBSTACLE_ROWS, Ground, Obstacles


class Environment(Component):
    """A plane, perhaps with a `boundary` and `obstacles`.

    At a distance s < d from an obstacle an agent feels k (1/s − 1/d) / s², which is the gradient
    of ½ k (1/s − 1/d)², with `obstacle_strength` k and `obstacle_range` d. The force is at most
    `obstacle_max_force`; whatever it is, no agent enters an obstacle.
    """

    is_base = True
    default_type = "ShepherdingEnvironment"
    wiring = "state", "dt"

    boundary: Boundary | None = None
    obstacles: tuple[Obstacle, ...] = ()
    obstacle_strength: NonNegative = 10
    obstacle_range: Positive = 3
    obstacle_max_force: Positive = 20

    @property
    def period(self) -> Period:
        return self.boundary.period if self.boundary else None

    @property
    def landmark(self) -> Point:
        """What obstacles face."""
        return 0.0, 0.0

    def extent(self, duration: float) -> list[Any]:
        """Points that the camera should take in."""
        return []

    def attach(self, state: State, dt: float) -> None:
        self.state, self.dt = state, dt
        count = len(self.obstacles)
        obstacles = Obstacles.of(state.add("obstacles", OBSTACLE_ROWS, count)) if count else None
        state.ground = Ground(Space(self.period), obstacles)

    @cached_property
    def state(self) -> State:
        """Outside a simulator, an environment lives in a world of its own."""
        self.attach(State(), 0.05)
        self.state.schedule(self.placing_stages(zeros(1, dtype=np.int64), "0")).run()
        return self.state

    @property
    def obstacle_array(self) -> Array | None:
        return self.state.arrays.get("obstacles")

    def placing_stages(self, stuck: Array, attempt: str) -> list[Stage]:
        """Stages that lay it out in the worlds that are restarting."""
        return obstacle_stages(self.obstacles, self.state, Vec(*self.landmark), stuck, attempt)

    def force_stages(self, population: Population) -> list[Stage]:
        space, obstacles, _ = self.state.ground
        if not obstacles or not self.obstacle_strength:
            return []
        return [
            bind(
                repel,
                ground=self,
                agents=population.agents.fields(),
                obstacles=obstacles,
                space=space,
            )
        ]

    def confine(self, populations: Sequence[Population], move: list[Stage]) -> list[Stage]:
        """Wrap the stages that move agents in those that keep them where they may be."""
        space, obstacles, _ = self.state.ground
        before: list[Stage] = []
        after: list[Stage] = []
        for agents in (population.agents.fields() for population in populations):
            if isinstance(self.boundary, Walls):
                after.append(self.boundary.confining(agents))
            if obstacles:
                noting, stops = stopping(agents, obstacles, space)
                before.append(noting)
                after += stops
            if isinstance(self.boundary, Periodic):
                after.append(self.boundary.confining(agents))
        return [*before, *move, *after]

    def update(self) -> None:
        """Advance the environment itself by dt. A subclass may extend this in NumPy."""
        self.state.schedule(self._own_motion()).run()

    def update_stages(self) -> list[Stage]:
        if self.overrides(Environment.update):
            return [self.state.hook("environment", self, self.update)]
        return self._own_motion()

    def _own_motion(self) -> list[Stage]:
        return []


class EmptyEnvironment(Environment):
    """A plane with no goal, perhaps with a `boundary` and `obstacles`."""


class ShepherdingEnvironment(Environment):
    """A plane with a circular goal of `goal_radius`, which starts at `goal_position`.

    The goal moves at `goal_velocity`, which turns at `goal_turn_rate` (radians per time).
    """

    goal_position: Point = (0, 0)
    goal_radius: Positive = 5
    goal_velocity: Point = (0, 0)
    goal_turn_rate: Number = 0

    @property
    def landmark(self) -> Point:
        return self.goal_position

    @property
    def goal_moves(self) -> bool:
        return self.goal_velocity != (0, 0)

    @property
    def goal_array(self) -> Array:
        return self.state.arrays["goal"]

    @property
    def goal(self) -> Array:
        """Where the goal's centre is now, with a leading world axis in a batch; writable."""
        self.state.exposed = True
        position = self.goal_array[:2, 0].T
        return position[0] if self.state.worlds == 1 else position

    @goal.setter
    def goal(self, position: Any) -> None:
        self.goal[...] = position

    def extent(self, duration: float) -> list[Any]:
        return [p for centre in self.goal_path(duration) for p in corners(centre, self.goal_radius)]

    def goal_path(self, duration: float) -> Array:
        """Points `[time, axis]` along the way of the goal's centre."""
        times = np.linspace(0, duration, 200)
        path = complex(*self.goal_position) + complex(*self.goal_velocity) * self._chord(times)
        return np.column_stack([path.real, path.imag])

    def _chord(self, time: Any) -> Any:
        """The goal's displacement over this time, as a complex factor on its velocity."""
        angle = self.goal_turn_rate * time
        return time * np.exp(0.5j * angle) * np.sinc(angle / (2 * np.pi))

    def attach(self, state: State, dt: float) -> None:
        super().attach(state, dt)
        state.ground = state.ground._replace(goal=Vectors(state.add("goal", 4, 1)))

    def placing_stages(self, stuck: Array, attempt: str) -> list[Stage]:
        goal = bind(_place_goal, ground=self, goal=group_of(self.goal_array))
        return [goal.only(self.state.restarting), *super().placing_stages(stuck, attempt)]

    def _own_motion(self) -> list[Stage]:
        if not self.goal_moves:
            return []
        chord, turn = complex(self._chord(self.dt)), cmath.exp(1j * self.goal_turn_rate * self.dt)
        arc = {"chord": Vec(chord.real, chord.imag), "turn": Vec(turn.real, turn.imag)}
        return [bind(_move_goal, goal=group_of(self.goal_array), **arc)]


@over("worlds")
def _place_goal(ground: Any, goal: Fields, w: int) -> None:
    goal.position[w], goal.velocity[w] = ground.goal_position, ground.goal_velocity


@over("worlds")
def _move_goal(goal: Fields, chord: Vec, turn: Vec, w: int) -> None:
    """Follow an arc. Both vectors are complex factors on the goal's velocity."""
    goal.position[w] += rotated(goal.velocity[w], chord)
    goal.velocity[w] = rotated(goal.velocity[w], turn)
