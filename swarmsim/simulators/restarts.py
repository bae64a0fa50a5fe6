"""Starting episodes in the worlds that the state marks as restarting."""

from itertools import chain

import numpy as np

from swarmsim.config.component import under
from swarmsim.engine import Array, Schedule, Stage, zeros
from swarmsim.environments.layout import CROWDED, redraw_stages
from swarmsim.environments.zones import zones_of
from swarmsim.errors import ConfigError
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations.placing import drawing, settling
from swarmsim.populations.stages import reset_stages
from swarmsim.simulators.parts import Parts
from swarmsim.simulators.phases import ResetStages, reset_phases
from swarmsim.state import State

# How often obstacles are laid out again: if they leave no room for an agent, and for each other.
_ATTEMPTS = _LAYOUTS = 20


class Restarts:
    """Gathers the stages of a reset, and runs them, trying other layouts where agents are stuck."""

    def __init__(self, parts: Parts, scenario: Scenario, state: State) -> None:
        self._parts, self._state = parts, state
        # By world: `CROWDED` if its obstacles found no room, and more if a population found none.
        self.stuck = zeros(state.worlds, dtype=np.int64)
        ground = parts.environment
        self._zones = zones = [goal for goal in scenario.goals if goal.fails or goal.sorts]
        bodies = any(each.body_radius for each in parts.populations)
        self.may_stick = bool(
            ground.obstacles or ground.layouts or ground.boundary or zones or bodies
        )
        self._placing = [state.clock.starting().only(state.restarting), *self._placing_stages("0")]
        self._hooks = [stage for each in parts.populations for stage in reset_stages(each)]
        self._hooks += [stage for each in parts.interactions for stage in each.reset_stages()]
        self._hooks += [stage for each in parts.controllers for stage in each.reset_stages(state)]
        # The `measure` phase, which a task fills in.
        self.measure: list[Stage] = []
        self._scheduled: ResetStages | None = None

    def _placing_stages(self, attempt: str) -> list[Stage]:
        environment, state = self._parts.environment, self._state
        stages = environment.placing_stages(self.stuck, attempt)
        for name, population in self._parts.named.items():
            with under("populations", name):
                stages += population.terrain_stages(environment)
        for n, (name, population) in enumerate(self._parts.named.items()):
            stages += drawing(population)
            if self.may_stick and not population.prescribed:
                zones = zones_of(self._zones, [name], state.arrays.get("goal"), state.terrain.space)
                earlier = self._parts.populations[:n]
                stages += redraw_stages(
                    population, environment.boundary, zones, earlier, self.stuck, CROWDED + 1 + n
                )
            stages += settling(population)
        for interaction in self._parts.selected().interactions:
            stages += interaction.store.parameter_stages("0")
        return stages

    def stages(self) -> ResetStages:
        """Whoever runs these in place of `run` must then `run` the `stuck_worlds`."""
        initialisers, starters = self._state.initialisers, self._state.starters
        return ResetStages(
            place=self._placing,
            initialise=[*chain(*initialisers.values()), *self._hooks],
            start=[*chain(*starters.values())],
            measure=self.measure,
        )

    def schedule(self, stages: ResetStages) -> Schedule:
        state = self._state
        return Schedule.of(reset_phases(stages), state.worlds, state.backend, state.restarting)

    def stuck_worlds(self) -> Array:
        worlds = self.stuck.nonzero()[0] if self.may_stick else self.stuck[:0]
        self.stuck[worlds] = 0
        return worlds

    def run(self, worlds: Array) -> None:
        state, mask = self._state, self._state.mask(worlds)
        state.restarting[:] = mask
        for memory in state.memories.values():
            memory.restart(mask)
        if (stages := self.stages()) != self._scheduled:  # a policy or an encoding has been added
            self._place, self._finish = self.schedule(stages).split("initialise")
            self._scheduled = stages
        self._place.run()
        if self.may_stick and self.stuck.any():
            self._try_other_layouts(0, 0)
            state.restarting[:] = mask
        with state.only(worlds):
            self._finish.run()

    def _try_other_layouts(self, attempt: int, layout: int) -> None:
        """For the worlds that the latest layout has left stuck."""
        marks, self.stuck[:] = self.stuck.copy(), 0
        crowded, blocked = marks == CROWDED, marks > CROWDED
        if crowded.any() and layout + 1 == _LAYOUTS:
            raise ConfigError("there is no room for them all apart", ("environment", "obstacles"))
        movable = any(each.drawn for each in self._parts.environment.convex)
        movable |= any(not goal.fixed for goal in self._zones)
        if blocked.any() and (attempt + 1 == _ATTEMPTS or not movable):
            name = list(self._parts.named)[marks[blocked].min() - CROWDED - 1]
            problem = "cannot be placed: the starts lie inside an obstacle or outside the boundary"
            problem += ", or on other bodies" if self._parts.named[name].body_radius else ""
            raise ConfigError(problem, ("populations", name, "start"))
        for mask, (attempts, layouts) in (
            (crowded, (attempt, layout + 1)),
            (blocked, (attempt + 1, 0)),
        ):
            if mask.any():
                self._state.restarting[:] = mask
                self._state.schedule(self._placing_stages(f"{attempts}" + "+" * layouts)).run()
                self._try_other_layouts(attempts, layouts)
