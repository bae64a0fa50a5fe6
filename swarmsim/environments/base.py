"""The ground that agents move on, with or without a goal."""

import cmath
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from swarmsim.config.component import Component
from swarmsim.config.fields import NonNegative, Number, Point, Positive
from swarmsim.environments.boundaries import Boundary, Periodic, Walls
from swarmsim.environments.obstacles import Obstacle, place_obstacles
from swarmsim.kernels import terrain
from swarmsim.kernels.basics import Period, copy
from swarmsim.kernels.compiler import Array, zeros
from swarmsim.kernels.schedule import Schedule, Stage
from swarmsim.populations.base import Population
from swarmsim.starts import Start, square
from swarmsim.state import State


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
        state.period = self.period
        if self.obstacles:
            state.add("obstacles", terrain.OBSTACLE_ROWS, len(self.obstacles))

    @cached_property
    def state(self) -> State:
        """Outside a simulator, an environment lives in a world of its own."""
        self.attach(State(), 0.05)
        self.place(self.state.everywhere)
        return self.state

    @property
    def obstacle_array(self) -> Array | None:
        return self.state.arrays.get("obstacles")

    def place(self, worlds: Array, attempt: int = 0) -> None:
        """Start episodes in these worlds."""
        if self.obstacles:
            place_obstacles(self.obstacles, self.state, worlds, self.landmark, self.period, attempt)

    def blocked(self, x: Array, worlds: Array, start: Start) -> Array:
        """Which of these starts, `[agent, world]`, are in an obstacle or out of bounds."""
        blocked = (
            self.boundary.excludes(x, start.extent())
            if self.boundary
            else np.zeros(x.shape[1:], bool)
        )
        if self.obstacle_array is not None:
            obstacles = np.ascontiguousarray(self.obstacle_array[..., worlds])
            terrain.mark_blocked(np.ascontiguousarray(x), obstacles, self.period, blocked)
        return blocked

    def force_stages(self, population: Population) -> list[Stage]:
        if not self.obstacles or not self.obstacle_strength:
            return []
        law = self.obstacle_strength, self.obstacle_range, self.obstacle_max_force
        x, f = population.agents.x, population.agents.f
        return [terrain.repel_from_obstacles.bind(x, self.obstacle_array, self.period, *law, f)]

    def confine(self, populations: Sequence[Population], move: list[Stage]) -> list[Stage]:
        """Wrap the stages that move agents in those that keep them where they may be."""
        before: list[Stage] = []
        after: list[Stage] = []
        for population in populations:
            x = population.agents.x
            velocity = x if population.state_dim >= 4 else None
            if isinstance(self.boundary, Walls):
                after.append(
                    terrain.reflect.bind(x, velocity, self.boundary.low, self.boundary.high)
                )
            if self.obstacles:
                previous = zeros(2, *x.shape[1:])
                before.append(copy.bind(x, previous))
                arguments = previous, x, velocity, self.obstacle_array, self.period
                after.append(terrain.stop_at_obstacles.bind(*arguments))
            if isinstance(self.boundary, Periodic):
                after.append(terrain.wrap.bind(x, self.boundary.low, self.boundary.high))
        return [*before, *move, *after]

    def update(self) -> None:
        """Advance the environment itself by dt. A subclass may extend this in NumPy."""
        Schedule(self._own_motion(), self.state.worlds).run()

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
        return [p for centre in self.goal_path(duration) for p in square(centre, self.goal_radius)]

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
        state.add("goal", 4, 1)

    def place(self, worlds: Array, attempt: int = 0) -> None:
        self.goal_array[:, 0, worlds] = np.array([*self.goal_position, *self.goal_velocity])[
            :, None
        ]
        super().place(worlds, attempt)

    def _own_motion(self) -> list[Stage]:
        if not self.goal_moves:
            return []
        chord, turn = complex(self._chord(self.dt)), cmath.exp(1j * self.goal_turn_rate * self.dt)
        factors = (chord.real, chord.imag), (turn.real, turn.imag)
        return [terrain.move_goal.bind(self.goal_array, *factors)]
