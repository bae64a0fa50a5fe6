"""The step loop."""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from swarmsim.checks import MAX_THREADS, check_count, check_memory
from swarmsim.config.component import parameters_of
from swarmsim.controllers import Controller
from swarmsim.copies import Shared
from swarmsim.environments import Environment
from swarmsim.errors import ConfigError, FixedError, unknown
from swarmsim.exclusive import Guard, exclusive
from swarmsim.integrators import Integrator
from swarmsim.interactions.base import Interaction
from swarmsim.kernels.compiler import Array
from swarmsim.kernels.schedule import Schedule, Stage
from swarmsim.kernels.threads import Pool
from swarmsim.loggers import Logbook, Logger, ShepherdingLogger
from swarmsim.populations import Population
from swarmsim.renderers import RENDER_MODES, Renderer, ShepherdingRenderer
from swarmsim.scene import Scene
from swarmsim.seeds import as_seeds
from swarmsim.senses import Senses, once
from swarmsim.simulators.parts import Choice, Parts
from swarmsim.simulators.placement import place
from swarmsim.simulators.records import (
    SimulatorSettings,
    config_of,
    extent_of,
    scene_of,
    task_digest,
)
from swarmsim.state import Snapshot, State

# Generous: the state, forces, neighbour lists and the temporaries of a reset.
BYTES_PER_AGENT = 250
# Below this many agents for each thread, handing work over costs more than it saves.
AGENTS_PER_THREAD = 6_000
# Beside the parts: what a simulator is built from, and so cannot be given afterwards.
_BUILT_FROM = {*parameters_of(SimulatorSettings), "settings", "controlled", "worlds", "threads"}


class _Part:
    """An attribute of a simulator's `Parts`."""

    def __set_name__(self, _owner: type, name: str) -> None:
        self.name = name

    def __get__(self, simulator: "Simulator | None", _owner: type) -> Any:
        return self if simulator is None else getattr(simulator._parts.selected(), self.name)


class Simulator(Shared):
    """A batch of `worlds` with the same components, each running its own episode.

    `controlled` picks the herders and `targets` the targets: by place, by name or as the object.
    They are the second population and the first other one unless given. The remaining keywords,
    or the YAML file at `config_path`, are those of `SimulatorSettings`.
    """

    populations, named, herders, targets = _Part(), _Part(), _Part(), _Part()
    interactions, environment, integrator = _Part(), _Part(), _Part()
    controllers, loggers, logger = _Part(), _Part(), _Part()

    def __init__(
        self,
        populations: Sequence[Population] | Mapping[str, Population],
        interactions: Sequence[Interaction] | Mapping[str, Interaction] = (),
        environment: Environment | None = None,
        integrator: Integrator | None = None,
        controllers: Sequence[Controller] = (),
        logger: Logger | Sequence[Logger] | None = None,
        renderer: Renderer | None = None,
        *,
        controlled: Choice = None,
        targets: Choice = None,
        worlds: int = 1,
        threads: int = 1,
        config_path: str | Path | None = None,
        **settings: Any,
    ) -> None:
        check_count("worlds", worlds)
        check_count("threads", threads, MAX_THREADS)
        self.settings = SimulatorSettings(config_path=config_path, **settings)
        self.render_mode, self.renderer = self.settings.render_mode, renderer
        parts = Parts(
            populations,
            interactions,
            environment,
            integrator,
            controllers,
            logger,
            controlled,
            targets,
        )
        agents = int(worlds) * sum(population.count for population in parts.populations)
        check_memory(f"{agents:,} agents in {worlds:,} world(s)", agents * BYTES_PER_AGENT)
        self.worlds, self.threads = int(worlds), max(1, min(threads, agents // AGENTS_PER_THREAD))
        self.state, self.guard, self._pool = State(self.worlds), Guard(), Pool(self.threads)
        self.logbook = Logbook(partial(config_of, parts, self.settings))
        parts.attach(self.state, self.logbook)
        self._parts = parts

        self._substep = self._compose_substep()
        self._schedule = self.schedule([*self._control_stages(), *self.stages()])
        self._after_placing = self._reset_stages()
        self.started = False
        # Whether the first world's episode is over, so that loggers see no more of it.
        self.first_world_ended = False

    def __setattr__(self, name: str, value: Any) -> None:
        is_part = isinstance(getattr(Simulator, name, None), _Part)
        if is_part or ("_parts" in vars(self) and name in _BUILT_FROM and name != "render_mode"):
            raise FixedError(f"{name} is fixed once the simulator is made; make a new one")
        super().__setattr__(name, value)

    def _compose_substep(self) -> list[Stage]:
        forces = [stage for interaction in self.interactions for stage in interaction.stages()]
        limits: list[Stage] = []
        for population in self.populations:
            forces += self.environment.force_stages(population)
            limits += population.limit_stages()
        move = [*self.integrator.stages(self.populations, forces), *limits]
        confined = self.environment.confine(self.populations, move)
        return [self.state.clock(), *confined, *self.environment.update_stages()]

    def _control_stages(self) -> list[Stage]:
        if not self.controllers:
            return []
        senses = self.senses().limited(
            self.settings.sensing_radius, self.settings.observation_noise
        )
        return once(self.controllers[0].stages(senses))

    def _reset_stages(self) -> Schedule:
        components = *self.populations, *self.interactions
        stages = [stage for each in components for stage in each.reset_stages()]
        stages += [stage for each in self.controllers for stage in each.reset_stages(self.state)]
        return self.schedule(stages)

    def senses(self) -> Senses:
        return Senses.of(self.herders, self.targets, self.environment)

    def stages(self, drive: Sequence[Stage] = (), moved: Sequence[Stage] = ()) -> list[Stage]:
        """One step: the substeps of a control period, each between `drive` and `moved`."""
        log: list[Stage] = [self._log] if self.loggers else []
        return [*drive, *self._substep, *moved] * self.integrator.substeps + log

    def schedule(self, stages: Sequence[Stage]) -> Schedule:
        return Schedule(stages, self.worlds, self._pool)

    def reset(self, seed: int | Sequence[int] | Array | None = None) -> None:
        """Start new episodes. An int gives world i `seed + i`; with none, the last seeds go on."""
        seeds: Any = seed
        if seed is not None and np.ndim(seed) == 0:
            seeds = as_seeds([seed]) + self.state.everywhere.astype(np.uint64)
        self.reset_worlds(self.state.everywhere, seeds)

    @exclusive
    def reset_worlds(self, worlds: Any, seeds: Sequence[int] | Array | None = None) -> None:
        """Start new episodes in the worlds with these indices, and leave the others as they are."""
        state, parts = self.state, self._parts.selected()
        worlds = _checked_worlds(worlds, self.worlds)
        chosen = state.next_seeds(worlds) if seeds is None else as_seeds(seeds)
        if len(chosen) != len(worlds):
            raise ConfigError(f"{len(chosen)} seeds were given for {len(worlds)} worlds")
        if not self.started and len(worlds) < self.worlds:
            self.reset_worlds(state.everywhere)
        state.start(worlds, chosen)
        state.seeded[worlds] |= seeds is not None
        place(parts.named, parts.environment, worlds)
        if self._after_placing.stages:
            with state.only(worlds):
                self._after_placing.run()
        self.started = True
        for logger in self._watchers:
            logger.restart(worlds)
        if 0 in worlds:
            self.first_world_ended = False
            if self.renderer:
                self.renderer.reset()
            for logger in parts.loggers:
                logger.reset(self.scene())

    @exclusive
    def step(self) -> None:
        """Run the controller, and advance by one control period."""
        if not self.started:
            self.reset()
        self._parts.selected()
        self._schedule.run()
        if self.render_mode == "human":
            self.render()

    def _step_by_itself(self) -> None:
        self.step()

    @exclusive
    def simulate(self, seed: int | None = None) -> None:
        """Run an episode in each world, to the horizon or until the logger ends it.

        Episodes that are under way go on, unless there is a `seed`.
        """
        if seed is not None or not self.started or self._ended().all():
            self.reset(seed)
        # A batch steps as one, so the worlds that end early are put back afterwards.
        ended, final = self._ended(), self.state.snapshot()
        while not ended.all():
            self.first_world_ended = bool(ended[0])
            self._step_by_itself()
            if (ending := self._ended() & ~ended).any():
                for name, array in self.state.arrays.items():
                    np.copyto(final[name], array, where=ending)
                ended |= ending
        for name, array in self.state.arrays.items():
            array[...] = final[name]
        self.first_world_ended = False
        for logger in self.loggers:
            logger.flush()

    def _ended(self) -> Array:
        ended = self.steps >= self.settings.horizon
        for logger in self.loggers:
            ended |= logger.ended(self.worlds) & (self.steps > 0)
        return ended

    @property
    def steps(self) -> Array:
        """The steps that each world has taken in its episode."""
        return self.state.tick // self._parts.integrator.substeps

    @cached_property
    def _watchers(self) -> list[ShepherdingLogger]:
        """The loggers that follow the other worlds too."""
        watching = (each for each in self.loggers if isinstance(each, ShepherdingLogger))
        return list(watching) if self.worlds > 1 else []

    @cached_property
    def _measuring(self) -> tuple[Schedule, Array]:
        truth = self.senses()
        return self.schedule(truth.measure), truth.captured

    def _log(self) -> None:
        step = int(self.steps[0])
        for watcher in self._watchers:
            measure, captured = self._measuring
            measure.run()
            watcher.follow_others(captured)
        due = [logger for logger in self._parts.loggers if step % logger.every == 0]
        if due and not self.first_world_ended:
            scene = self.scene()
            for logger in due:
                logger.log(scene)

    @cached_property
    def extent(self) -> list[Any]:
        return extent_of(self._parts, self.settings)

    def scene(self, world: int = 0) -> Scene:
        return scene_of(self._parts, world, self.settings.sensing_radius, self.extent)

    @property
    def render_mode(self) -> str | None:
        return self._render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        if mode is not None and mode not in RENDER_MODES:
            raise ConfigError(unknown("render_mode", mode, RENDER_MODES))
        self._render_mode = mode

    @property
    def frames_per_second(self) -> int:
        """The rate at which a frame a step plays in real time, within what screens can show."""
        return min(60, max(20, math.ceil(1 / self.integrator.period - 1e-9)))

    def render(self) -> Array | None:
        """Draw the first world: as a frame `(height, width, 3)`, or in the window."""
        if self.render_mode is None:
            return None
        self.renderer = self.renderer or ShepherdingRenderer()
        if self.render_mode == "rgb_array":
            return self.renderer.draw(self.scene())
        self.renderer.show(self.scene(), self.frames_per_second)
        return None

    @cached_property
    def _digest(self) -> Array:
        return task_digest(self.logbook.describe())

    @exclusive
    def snapshot(self) -> Snapshot:
        return self.state.snapshot() | {"task": self._digest}

    @exclusive
    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot of this task. One of a single world goes into every world."""
        if not isinstance(snapshot, Mapping) or "task" not in snapshot:
            raise ConfigError(f"expected a snapshot, found {snapshot!r:.60}")
        if not np.array_equal(snapshot["task"], self._digest):
            raise ConfigError(
                "this snapshot is of another task: its physics, rules or reward differ"
            )
        self.state.restore(snapshot)
        self.started, self.first_world_ended = True, False

    @exclusive
    def close(self) -> None:
        with ExitStack() as closing:  # one that fails must not stop the others
            for part in (self._pool, self.renderer, *self.loggers):
                if part is not None:
                    closing.callback(part.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _checked_worlds(worlds: Any, count: int) -> Array:
    indices = np.asarray(worlds)
    valid = indices.ndim == 1 and len(indices) and indices.dtype.kind in "iu"
    if not valid or indices.min() < 0 or indices.max() >= count:
        raise ConfigError(f"expected indices of worlds from 0 to {count - 1}, found {worlds!r:.60}")
    return np.ascontiguousarray(indices, dtype=np.int64)
