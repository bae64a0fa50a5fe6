"""The step loop."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from swarmsim.config.component import parameters_of, under
from swarmsim.controllers import Controller
from swarmsim.engine import Array, Schedule, Stage, backend_named, once
from swarmsim.environments import Environment
from swarmsim.errors import ConfigError, FixedError
from swarmsim.events import Event
from swarmsim.events.timetable import Timetable
from swarmsim.integrators import Integrator
from swarmsim.interactions.base import Interaction
from swarmsim.loggers import Logbook, Logger
from swarmsim.populations import Population
from swarmsim.renderers import Renderer
from swarmsim.sensing.limiting import limited
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.messages import messaging
from swarmsim.simulators.device import repeat_on_gpu, stays_on_gpu
from swarmsim.simulators.drawing import Drawable
from swarmsim.simulators.incidents import Incidents
from swarmsim.simulators.links import Links
from swarmsim.simulators.logging import Logging
from swarmsim.simulators.parts import Choice, Parts
from swarmsim.simulators.phases import StepStages, deciding, step_phases, substep
from swarmsim.simulators.restarts import Restarts
from swarmsim.simulators.scenes import Scenes
from swarmsim.simulators.settings import Conditions, SimulatorSettings
from swarmsim.simulators.snapshots import check_snapshot, task_digest
from swarmsim.state import Snapshot, State
from swarmsim.state.divergence import divergence
from swarmsim.state.seeds import as_seeds
from swarmsim.support.checks import check_count
from swarmsim.support.copies import Shared
from swarmsim.support.exclusive import ThreadGuard, exclusive
from swarmsim.support.limits import MAX_THREADS, check_memory

# Generous: the state, forces, neighbour lists and the temporaries of a reset.
BYTES_PER_AGENT = 250
# Below this many agents for each thread, handing work over costs more than it saves.
AGENTS_PER_THREAD = 6_000
# Beside the parts: what a simulator is built from, and so cannot be given afterwards.
_BUILT_FROM = {
    *parameters_of(SimulatorSettings),
    "settings",
    "controlled",
    "worlds",
    "threads",
    "backend",
}


class _Part:
    """An attribute of a simulator's `Parts`."""

    def __set_name__(self, _owner: type, name: str) -> None:
        self.name = name

    def __get__(self, simulator: "Simulator | None", _owner: type) -> Any:
        return self if simulator is None else getattr(simulator._parts.selected(), self.name)


class Simulator(Drawable, Shared):
    """A batch of `worlds` with the same components, each running its own episode.

    Args:
        populations: The agents, as a list or by name.
        interactions: The forces between them.
        environment: The goal, obstacles and boundary; empty if None.
        integrator: The scheme and its time step; Euler-Maruyama if None.
        controllers: At most one, which steers the herders.
        logger: One or several, which follow the first world.
        renderer: What draws the frames.
        events: What happens during an episode, as a list or by name.
        controlled: The herders: by place, by name or as the object, or a list of those. They are
            the second population if None.
        targets: The targets, likewise. They are the first other population if None.
        worlds: How many independent copies run side by side.
        threads: The most threads to share the worlds among.
        backend: "cpu", "cuda" or "python".
        config_path: A YAML file of `settings`.
        **settings: `horizon`, `render_mode`, and the conditions of a task's rules: `information`,
            the sensors such as `sensing_radius`, `map`, `messages`, `action_delay`, `distances` and
            `time_scale`.
    """

    populations, named, herders, targets = _Part(), _Part(), _Part(), _Part()
    herder_team, target_team = _Part(), _Part()
    interactions, environment, integrator = _Part(), _Part(), _Part()
    controllers, loggers, logger, events = _Part(), _Part(), _Part(), _Part()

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
        events: Sequence[Event] | Mapping[str, Event] = (),
        controlled: Choice = None,
        targets: Choice = None,
        worlds: int = 1,
        threads: int = 1,
        backend: str | None = None,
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
            events,
        )
        self.state, self.threads = _make_state(parts, int(worlds), threads, backend)
        self.worlds, self.backend = self.state.worlds, self.state.backend.name
        self.guard = ThreadGuard()
        self.logbook = Logbook(partial(parts.config, self.settings))
        parts.attach(self.state, self.logbook)
        self._parts = parts

        self._truth = truth = parts.senses(self.state, self.settings)
        delivery: list[Stage] = []
        if rules := self.settings.messages:
            substeps = parts.integrator.substeps
            truth.messages, delivery = messaging(rules, truth.herders, self.state, substeps)
        self._scenes = Scenes(parts, truth, self.settings)
        self._links = Links(truth, self.limited_senses())
        self.incidents = Incidents(parts.named, truth.scenario, self.state, parts.integrator.dt)
        physics = substep(parts, self.state, self.incidents, self.settings, self._sensed.herders)
        self.timetable = Timetable(parts.events, parts.named, truth, parts.integrator.dt)
        self.logging = Logging(parts.loggers, truth, self._scenes)
        self._stages = StepStages(
            physics=physics,
            events=self.timetable.stages,
            messages=delivery,
            log=self.logging.stages,
            waypoints=truth.passing(),
        )
        self.state.before_events = [] if self._stages.events else None
        self._schedule = self.stepper(self._controlling())
        self.restarts = Restarts(parts, truth.scenario, self.state)
        self.started = False

    def __setattr__(self, name: str, value: object) -> None:
        is_part = isinstance(getattr(Simulator, name, None), _Part)
        if is_part or ("_parts" in vars(self) and name in _BUILT_FROM and name != "render_mode"):
            raise FixedError(f"{name} is fixed once the simulator is made; make a new one")
        super().__setattr__(name, value)

    def _controlling(self) -> StepStages:
        if not self.controllers:
            return StepStages()
        controller, senses = self.controllers[0], self.limited_senses()
        if controller.gives_velocities:
            self.herder_team.take_turn_rates(False)
        return deciding(senses, once(controller.stages(senses)))

    def senses(self) -> Measurements:
        """The worlds as they are."""
        return self._truth

    def limited_senses(self) -> Measurements:
        """The worlds as herders sense them."""
        return self._sensed

    @cached_property
    def _sensed(self) -> Measurements:
        with under("task"):
            return self.sensed(self._truth, self.settings)

    def sensed(self, truth: Measurements, rules: Conditions) -> Measurements:
        """Some true measurements as their herders sense them.

        Args:
            truth: Those measurements.
            rules: The limits on what the herders sense.
        """
        known = truth if rules.map == "known" else truth.unmapped
        return limited(known, rules, self._parts.integrator.substeps)

    def stepper(
        self, added: StepStages, restarts: bool = False, needed: Array | None = None
    ) -> Schedule:
        """A schedule for one step, which prints as its phases.

        Args:
            added: What a task or a policy does in the step, beside the physics and the loggers.
            restarts: Whether it is only a reset in the worlds that are `state.restarting`.
            needed: A mask of worlds, outside which it need not run.
        """
        reset = self.restarts.stages() if restarts else None
        stages = self._stages.plus(added)
        stages = stages._replace(events=once([*(self.state.before_events or ()), *stages.events]))
        phases = step_phases(stages, self._parts.integrator.substeps, reset)
        return Schedule.of(phases, self.worlds, self.state.backend, needed)

    def schedule(self, stages: Sequence[Stage], needed: Array | None = None) -> Schedule:
        """A schedule of any stages over this batch.

        Args:
            stages: Bound kernels and Python functions, in order.
            needed: A mask of worlds, outside which they need not run.
        """
        return self.state.schedule(stages, needed)

    def check_finite(self, result: object = None) -> None:
        """After a step, raise a `DivergenceError` if any world's state is no longer finite.

        Args:
            result: What the error carries, such as what an env's step would have returned.
        """
        if 1 in self.state.diverged.tobytes():  # ten times as quick as `any`
            raise divergence(self.state, self._parts.integrator.substeps, result)

    def reset(self, seed: int | Sequence[int] | Array | None = None) -> None:
        """Start a new episode in every world.

        Args:
            seed: One for each world, or an int that gives world i `seed + i`. If None, each is a
                hash of the world's last one.
        """
        seeds: Any = seed
        if seed is not None and np.ndim(seed) == 0:
            seeds = as_seeds([seed]) + self.state.everywhere.astype(np.uint64)
        self.reset_worlds(self.state.everywhere, seeds)

    @exclusive
    def reset_worlds(self, worlds: ArrayLike, seeds: Sequence[int] | Array | None = None) -> None:
        """Start new episodes in some worlds, and leave the others as they are.

        Args:
            worlds: Their indices.
            seeds: One for each of them. If None, each is a hash of the world's last one.
        """
        self._parts.selected()
        worlds = _checked_worlds(worlds, self.worlds)
        chosen = None if seeds is None else as_seeds(seeds)
        if chosen is not None and len(chosen) != len(worlds):
            raise ConfigError(f"{len(chosen)} seeds were given for {len(worlds)} worlds")
        if not self.started and len(worlds) < self.worlds:
            self.reset_worlds(self.state.everywhere)
        self.state.clock.choose_seeds(worlds, chosen)
        self.restarts.run(worlds)
        self.announce_restart(worlds)

    def announce_restart(self, worlds: Array) -> None:
        """Tell the loggers and the renderer that episodes have begun.

        Args:
            worlds: The indices of the worlds in which they have.
        """
        self.state.diverged[worlds] = False
        self.started = True
        if 0 in worlds:
            if self.renderer:
                self.renderer.reset()
            self.logging.restart()

    @exclusive
    def step(self) -> None:
        """Run the controller, and advance by one control period."""
        if not self.started:
            self.reset()
        self._parts.selected()
        self._schedule.run()
        self.check_finite()
        if self.render_mode == "human":
            self.render()

    @exclusive
    def advance(self, steps: int) -> None:
        """Take several steps. A GPU keeps the state meanwhile, where `step` copies it each time.

        Args:
            steps: How many control periods to advance by.
        """
        check_count("steps", steps)
        self._step_by_itself()
        if stays_on_gpu(self._schedule) and self.render_mode != "human":
            repeat_on_gpu(self._schedule, steps - 1)
            self.check_finite()
        else:
            for _ in range(steps - 1):
                self._step_by_itself()

    def _step_by_itself(self) -> None:
        self.step()

    @exclusive
    def simulate(self, seed: int | None = None) -> None:
        """Run an episode in each world, to the horizon or until the logger ends it.

        Args:
            seed: That of new episodes, as in `reset`. If None, those that are under way go on.
        """
        if seed is not None or not self.started or self._ended().all():
            self.reset(seed)
        # A batch steps as one, so the worlds that end early are put back afterwards.
        ended, final = self._ended(), self.state.snapshot()
        while not ended.all():
            self.logging.paused = bool(ended[0])
            self._step_by_itself()
            if (ending := self._ended() & ~ended).any():
                for name, array in self.state.arrays.items():
                    np.copyto(final[name], array, where=ending)
                ended |= ending
        for name, array in self.state.arrays.items():
            array[...] = final[name]
        self.logging.paused = False
        for logger in self.loggers:
            logger.flush()

    def _ended(self) -> Array:
        early = self.logging.ended() & (self.steps > 0) & self.timetable.is_over()
        return (self.steps >= self.settings.horizon) | early

    @property
    def steps(self) -> Array:
        """The steps that each world has taken in its episode."""
        return self.state.tick // self._parts.integrator.substeps

    @cached_property
    def _digest(self) -> Array:
        return task_digest(self.logbook.describe())

    @exclusive
    def snapshot(self) -> Snapshot:
        """A copy of all that changes during an episode, for `restore`."""
        return self.state.snapshot() | {"task": self._digest}

    @exclusive
    def restore(self, snapshot: Snapshot) -> None:
        """Go back to an earlier state.

        Args:
            snapshot: One of this task. That of a single world goes into every world.
        """
        check_snapshot(snapshot, self._digest)
        self.state.restore(snapshot)
        self.started = True
        self.logging.paused = False

    @exclusive
    def close(self) -> None:
        """Write out the logs, close any window, and end the worker threads."""
        with ExitStack() as closing:  # one that fails must not stop the others
            for part in (self.state.backend, self.renderer, *self.loggers):
                if part is not None:
                    closing.callback(part.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _make_state(parts: Parts, worlds: int, threads: int, backend: str | None) -> tuple[State, int]:
    """An empty state, if the agents will fit in memory, and the threads that are worth using."""
    agents = worlds * sum(population.count for population in parts.populations)
    described = f"{agents:,} agents in {worlds:,} world(s)"
    check_memory(described, agents * BYTES_PER_AGENT)
    threads = max(1, min(threads, agents // AGENTS_PER_THREAD))
    state = State(worlds, backend_named(backend, threads))
    if gpu := getattr(state.backend, "gpu", None):
        check_memory(described, agents * BYTES_PER_AGENT, gpu.room())
    return state, threads


def _checked_worlds(worlds: ArrayLike, count: int) -> Array:
    indices = np.asarray(worlds)
    valid = indices.ndim == 1 and len(indices) and indices.dtype.kind in "iu"
    if not valid or indices.min() < 0 or indices.max() >= count:
        raise ConfigError(f"expected indices of worlds from 0 to {count - 1}, found {worlds!r:.60}")
    return np.ascontiguousarray(indices, dtype=np.int64)
