"""The step loop."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from swarmsim.checks import MAX_THREADS, check_count, check_memory
from swarmsim.config.component import Settings, under
from swarmsim.config.fields import Count, NonNegative, Positive
from swarmsim.controllers import Controller
from swarmsim.environments import EmptyEnvironment, Environment
from swarmsim.errors import ConfigError, unknown
from swarmsim.integrators import EulerMaruyamaIntegrator, Integrator
from swarmsim.interactions.base import Interaction, find_population
from swarmsim.kernels.compiler import Array
from swarmsim.kernels.schedule import Schedule, Stage
from swarmsim.loggers import Logbook, Logger
from swarmsim.populations import Population
from swarmsim.renderers import RENDER_MODES, Renderer, ShepherdingRenderer
from swarmsim.scene import Scene
from swarmsim.seeds import as_seeds, derived_seeds
from swarmsim.senses import Senses, once
from swarmsim.simulators.placement import place
from swarmsim.simulators.records import config_of, scene_of
from swarmsim.state import Snapshot, State

# Generous: the state, forces, neighbour lists and the temporaries of a reset.
BYTES_PER_AGENT = 250
# Below this many agents for each thread, handing work over costs more than it saves.
AGENTS_PER_THREAD = 6_000


class SimulatorSettings(Settings):
    """Herders sense within `sensing_radius`, with Gaussian noise of size `observation_noise`."""

    horizon: Count = 1000
    sensing_radius: Positive | None = None
    observation_noise: NonNegative = 0
    render_mode: str | None = None


class Simulator:
    """A batch of `worlds` with the same components, each running its own episode.

    `controlled` picks the herders and `targets` the targets: by place, by name or as the object.
    They are the second population and the first other one unless given. The remaining keywords,
    or the YAML file at `config_path`, are those of `SimulatorSettings`.
    """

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
        controlled: int | str | Population | None = None,
        targets: int | str | Population | None = None,
        worlds: int = 1,
        threads: int = 1,
        config_path: str | Path | None = None,
        **settings: Any,
    ) -> None:
        check_count("worlds", worlds)
        check_count("threads", threads, MAX_THREADS)
        self.settings = SimulatorSettings(config_path=config_path, **settings)
        self.render_mode = self.settings.render_mode
        self.named = _named(populations, "population")
        self.populations = list(self.named.values())
        if not self.populations or len(set(self.populations)) < len(self.populations):
            raise ConfigError("give at least one population, and each only once", ("populations",))
        self.environment = environment or EmptyEnvironment()
        self.integrator = integrator or EulerMaruyamaIntegrator()
        self.controllers, self.renderer = list(controllers), renderer
        self.loggers = [logger] if isinstance(logger, Logger) else list(logger or [])
        self.logger = self.loggers[0] if self.loggers else None
        self.herders = self._pick(
            "controlled", controlled, self.populations[1:] or self.populations
        )
        others = [population for population in self.populations if population is not self.herders]
        self.targets = self._pick("targets", targets, others or self.populations)

        agents = int(worlds) * sum(population.count for population in self.populations)
        check_memory(f"{agents:,} agents in {worlds:,} world(s)", agents * BYTES_PER_AGENT)
        self.worlds, self.threads = int(worlds), max(1, min(threads, agents // AGENTS_PER_THREAD))
        self.state = State(self.worlds)
        self.environment.attach(self.state, self.integrator.dt)
        for name, population in self.named.items():
            population.attach(self.state, name, self.environment.period)
        self.interactions = []
        for name, interaction in _named(interactions, "").items():
            with under("interactions", name):
                interaction.attach(self.named)
            self.interactions.append(interaction)
        if len({type(each) for each in self.loggers}) < len(self.loggers):
            raise ConfigError("two loggers of one type would write the same files", ("logger",))
        self.logbook = Logbook(partial(config_of, self))
        for each in self.loggers:
            each.attach(self.state, self.logbook)

        self._substep = self._compose_substep()
        self._schedule = self.schedule([*self._control_stages(), *self.stages()])
        self.started = False

    def _pick(self, role: str, choice: Any, defaults: list[Population]) -> Population:
        with under(role):
            if isinstance(choice, int):
                if not -len(self.populations) <= choice < len(self.populations):
                    raise ConfigError(f"there is no population {choice}")
                return self.populations[choice]
            return defaults[0] if choice is None else find_population(choice, self.named)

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
        return once([stage for each in self.controllers for stage in each.stages(senses)])

    def senses(self) -> Senses:
        return Senses(self.herders, self.targets, self.environment)

    def stages(self, drive: Sequence[Stage] = ()) -> list[Stage]:
        """One step: a control period of substeps, each begun by `drive`, and then the log."""
        log: list[Stage] = [self._log] if self.loggers else []
        return [*drive, *self._substep] * self.integrator.substeps + log

    def schedule(self, stages: Sequence[Stage]) -> Schedule:
        return Schedule(stages, self.worlds, self.threads)

    def reset(self, seed: int | Sequence[int] | Array | None = None) -> None:
        """Start new episodes. An int gives world i `seed + i`; with none, the last seeds go on."""
        seeds: Any = seed
        if seed is not None and np.ndim(seed) == 0:
            seeds = as_seeds([seed]) + self.state.everywhere.astype(np.uint64)
        self.reset_worlds(self.state.everywhere, seeds)

    def reset_worlds(self, worlds: Array, seeds: Sequence[int] | Array | None = None) -> None:
        chosen = (
            derived_seeds(self.state.seed[worlds], "next") if seeds is None else as_seeds(seeds)
        )
        if len(chosen) != len(worlds):
            raise ConfigError(f"{len(chosen)} seeds were given for {len(worlds)} worlds")
        self.state.start(worlds, chosen)
        place(self.named, self.environment, worlds)
        for interaction in self.interactions:
            interaction.reset()
        self.started = True
        if 0 in worlds:
            if self.renderer:
                self.renderer.reset()
            for logger in self.loggers:
                logger.reset(self.scene())
        for controller in self.controllers:
            controller.reset(derived_seeds(self.state.seed, "policy"))

    def step(self) -> None:
        """Run the controllers, and advance by one control period."""
        if not self.started:
            self.reset()
        self._schedule.run()

    def simulate(self, seed: int | None = None) -> None:
        """Run an episode to the horizon, or until the logger ends it."""
        if seed is not None or not self.started or self.steps[0] >= self.settings.horizon:
            self.reset(seed)
        while self.steps[0] < self.settings.horizon:
            Simulator.step(self)
            if self.render_mode == "human":
                self.render()
            if any(logger.check_termination() for logger in self.loggers):
                break
        for logger in self.loggers:
            logger.flush()

    @property
    def steps(self) -> Array:
        """The steps that each world has taken in its episode."""
        return self.state.tick // self.integrator.substeps

    def _log(self) -> None:
        step = int(self.steps[0])
        if due := [logger for logger in self.loggers if step % logger.every == 0]:
            scene = self.scene()
            for logger in due:
                logger.log(scene)

    @cached_property
    def extent(self) -> list[Any]:
        """Two corners of a box round the starts and the goal's path; empty if they are unknown."""
        points = self.environment.extent(self.settings.horizon * self.integrator.period)
        points += [point for each in self.populations for point in each.start.extent()]
        return [np.min(points, axis=0).tolist(), np.max(points, axis=0).tolist()] if points else []

    def scene(self, world: int = 0) -> Scene:
        return scene_of(self, world)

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

    def snapshot(self) -> Snapshot:
        return self.state.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        self.state.restore(snapshot)
        self.started = True

    def close(self) -> None:
        for part in (*self.loggers, self.renderer):
            if part is not None:
                part.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _named(parts: Any, prefix: str) -> dict[str, Any]:
    if isinstance(parts, Mapping):
        return {str(name): part for name, part in parts.items()}
    return {f"{prefix}{place}": part for place, part in enumerate(parts)}
