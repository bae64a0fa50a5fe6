"""A simulator's worlds as plain data, for loggers and renderers."""

from functools import cached_property
from typing import Any

import numpy as np

from swarmsim.engine import Array, Schedule, zeros
from swarmsim.engine.space import nearest_image
from swarmsim.geometry.patches import Patch
from swarmsim.geometry.shapes import Extent
from swarmsim.renderers.scene import Scene
from swarmsim.sensing.measurements import Measurements
from swarmsim.simulators.parts import Parts
from swarmsim.simulators.settings import SimulatorSettings
from swarmsim.support.copies import Shared


class Scenes(Shared):
    def __init__(self, parts: Parts, truth: Measurements, settings: SimulatorSettings) -> None:
        self._parts, self._truth, self._settings = parts, truth, settings

    def step(self, world: int) -> int:
        return int(self._truth.state.tick[world]) // self._parts.integrator.substeps

    def of(self, world: int) -> Scene:
        parts, settings, scenario = self._parts.selected(), self._settings, self._truth.scenario
        tick = int(self._truth.state.tick[world])
        return Scene(
            seed=int(self._truth.state.seed[world]),
            step=self.step(world),
            time=tick * parts.integrator.dt,
            agents={name: each.agents.x[..., world].T.copy() for name, each in parts.named.items()},
            herders=None if parts.herders is parts.targets else parts.herder_team.label,
            targets=parts.target_team.label,
            reach=settings.sensing_radius,
            field_of_view=settings.field_of_view,
            opaque=[k for k, opaque in enumerate(scenario.opaque) if opaque],
            bodies={
                name: each.body_radius for name, each in parts.named.items() if each.body_radius
            },
            headings={
                name: each.state_dim - len(each.scalars) + each.scalars.index("heading")
                for name, each in parts.named.items()
                if "heading" in each.scalars
            },
            moods={name: x.agents.moods for name, x in parts.named.items() if x.agents.moods},
            with_velocity=tuple(name for name, each in parts.named.items() if each.has_velocity),
            frozen={
                name: each.agents.frozen[0, :, world].copy()
                for name, each in parts.named.items()
                if each.agents.frozen is not None
            },
            extent=self._extent,
            fields=self._fields,
            controls={
                str(each.agents.name): each.agents.u[..., world].T * (tick > 0)
                for each in parts.herder_team.populations
            },
            **self._progress(world),
            **self._goals(world),
            **self._ground(world),
        )

    def _progress(self, world: int) -> dict[str, Any]:
        """The reward, and those distances from the goal that a scene cannot work out itself."""
        truth, arrays = self._truth, self._truth.state.arrays
        extras: dict[str, object] = {}
        if not truth.plain:
            schedule, shown = self._measuring
            shown[:] = truth.state.everywhere == world % len(shown)
            schedule.run()
            beyond = truth.herd.from_goal[:, world] - truth.goal.radius
            extras["beyond_goal"] = np.where(truth.herd.cut_off[:, world], np.inf, beyond)
            extras["captured"] = truth.herd.captured.item(world)
        if "rewards" in arrays:
            extras["reward"] = arrays.get("team_reward", arrays["rewards"]).item(0, 0, world)
        return extras

    def _goals(self, world: int) -> dict[str, Any]:
        """A scene has the disc as its `goal`, and named ones as its `goals`."""
        scenario, arrays = self._truth.scenario, self._truth.state.arrays
        if not scenario.goals:
            return {}
        places, middle = (
            self._truth.goal.coordinates[:2, :, world].T.copy(),
            np.mean(scenario.area, axis=0),
        )
        if period := self._truth.space.period:  # a moving goal wraps round too
            places = middle + nearest_image(places - middle, period)
        if not scenario.named:
            return {"goal": places[0], "goal_radius": self._truth.goal.radius}
        legs = arrays["legs"][:, world].tolist() if "legs" in arrays else [0] * len(scenario.goals)
        pens = [arrays[key][0, :, world] for x in scenario.targets if (key := f"{x}/pen") in arrays]
        return {
            "goals": scenario.goals,
            "legs": tuple(legs),
            "places": places if scenario.movable else None,
            "pens": np.concatenate(pens) if pens else None,
        }

    def _ground(self, world: int) -> dict[str, Any]:
        """The obstacles and the boundary."""
        environment, scenario = self._parts.environment, self._truth.scenario
        arrays = self._truth.state.arrays
        extras: dict[str, object] = {}
        if "layout" in arrays:
            extras |= {"layouts": scenario.fences, "layout": arrays["layout"].item(world)}
        if environment.obstacle_array is not None:
            extras["obstacles"] = environment.obstacle_array[..., world].T.copy()
        if environment.boundary:
            extras["boundary"] = "periodic" if environment.period else "walls"
            extras["bounds"] = environment.boundary.low, environment.boundary.high
        return extras

    @cached_property
    def _measuring(self) -> tuple[Schedule, Array]:
        """A schedule that measures the herd, and the mask of the worlds in which it does."""
        shown = zeros(self._truth.worlds, dtype=bool)
        return self._truth.state.schedule(self._truth.herd.stages, shown), shown

    @cached_property
    def _fields(self) -> tuple[Patch, ...]:
        return self._parts.environment.patches(*self._parts.named)

    @cached_property
    def _extent(self) -> Extent:
        """Two corners of a box round the starts and the goal's path; empty if they are unknown."""
        parts = self._parts
        points = parts.environment.extent(self._settings.horizon * parts.integrator.step_duration)
        points += [point for each in parts.populations for point in each.start.extent()]
        points += [point for each in parts.events.values() for point in each.extent()]
        return [np.min(points, axis=0).tolist(), np.max(points, axis=0).tolist()] if points else []
