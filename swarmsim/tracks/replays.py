"""Simulating the targets over stretches of a recording, for several candidates at once."""

from collections.abc import Hashable, Iterator, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from swarmsim.engine import Array, zeros
from swarmsim.engine.space import nearest_image
from swarmsim.errors import ConfigError
from swarmsim.populations import Population, Uniform
from swarmsim.simulators import Simulator
from swarmsim.simulators.phases import StepStages
from swarmsim.state.seeds import training_seeds
from swarmsim.tasks import FlockCohesion, TaskConfig
from swarmsim.tracks.episodes import Episode, population_of
from swarmsim.tracks.recorded import Recorded
from swarmsim.tracks.section import Fit
from swarmsim.tracks.tracks import Tracks


class Stretch(NamedTuple):
    episode: int  # its place among the tracks' episodes
    start: float  # from that episode's own start
    steps: int


class FitInputs(NamedTuple):
    """A model, with the tracks that it is scored against."""

    config: TaskConfig
    fit: Fit
    tracks: Tracks
    episodes: list[Episode]  # those of the tracks
    ids: dict[str, list[Any]]  # by population, its agents in the tracks
    seed: int = 0
    threads: int = 1

    @property
    def targets(self) -> list[Hashable]:
        return [agent for name in self.config.scenario.targets for agent in self.ids[name]]

    def beginning(self, stretch: Stretch, ids: Sequence[Hashable]) -> tuple[Array, Array]:
        """Positions, and mean velocities over the lead-in. Both are NaN if either is unknown."""
        times = stretch.start - self.fit.lead_in, stretch.start
        episode = self.episodes[stretch.episode]
        before, now = episode.at(times, ids)
        return now + 0 * before, nearest_image(now - before, episode.period) / self.fit.lead_in


class _Replayed(Recorded):
    is_base = True

    def _check_storable(self) -> None:
        """The config of a replay is never stored."""


class Replays:
    """A world for each stretch and candidate. All candidates meet the same noise.

    The parameters named by `keys` have a value for each candidate.
    """

    def __init__(
        self,
        inputs: FitInputs,
        stretches: Sequence[Stretch],
        keys: Sequence[str] = (),
        candidates: int = 1,
    ) -> None:
        self.inputs, self.stretches, self.keys = inputs, stretches, keys
        if len(inputs.config.lineups) > 1:
            raise ConfigError("a replay runs no policy, so only herders may be steered", ("teams",))
        populations = inputs.config.populations
        self._types = {
            x: populations[x].to_config()["type"] for x in inputs.config.scenario.targets
        }
        bounds = {key: inputs.fit.parameters[key] for key in keys}
        drawn = {
            key: Uniform(low=low, high=high, shared=True) for key, (low, high) in bounds.items()
        }
        self.simulator = simulator = self._build(
            inputs.config.overridden(drawn), len(stretches) * candidates
        )
        self._reset(candidates)
        self._order = self._place(candidates)
        self._steps = np.repeat([each.steps for each in stretches], candidates)
        self._running = zeros(simulator.worlds, dtype=bool)
        self._start = simulator.state.snapshot()
        self._step = simulator.stepper(StepStages(), needed=self._running)
        self.cohesion = zeros(1, 1, simulator.worlds)
        measuring = FlockCohesion().stages(simulator.senses(), self.cohesion, "cohesion").stages
        self.measure = simulator.schedule(measuring, self._running)

    def _reset(self, candidates: int) -> None:
        """A logged episode's own seed draws its parameters again. The noise is never the log's."""
        seeds = training_seeds(self.inputs.seed, len(self.stretches))
        logs = [self.inputs.episodes[each.episode].logged for each in self.stretches]
        logged = np.array([log.scene.seed for log in logs if log], np.uint64)
        self.simulator.reset((logged if len(logged) else seeds).repeat(candidates))
        self.simulator.state.clock.reseed(seeds.repeat(candidates))

    def _build(self, config: TaskConfig, worlds: int) -> Simulator:
        parts, scenario, tracks = deepcopy(config), config.scenario, self.inputs.tracks
        populations: dict[str, Population] = dict(parts.populations)
        for name, own in self.inputs.ids.items():
            if name in scenario.targets:
                populations[name] = populations[name].replace(count=len(own), min_count=1)
            else:
                populations[name] = _Replayed(
                    tracks=tracks, ids=own, body_radius=populations[name].body_radius
                )
        return Simulator(
            populations,
            parts.interactions,
            parts.environment,
            parts.integrator,
            controlled=scenario.herders,
            targets=scenario.targets,
            worlds=worlds,
            threads=self.inputs.threads,
            time_scale=scenario.units.time,
        )

    def _place(self, candidates: int) -> Array:
        """Those that are present go first. Returns each stretch's order of the targets."""
        arrays, orders, simulator = self.simulator.state.arrays, [], self.simulator
        for name in self.inputs.ids:
            population = simulator.named[name]
            if isinstance(population, Recorded):
                episodes, starts, _ = np.repeat(self.stretches, candidates, axis=0).T
                arrays[f"{name}/episode"][:] = episodes
                arrays[f"{name}/skipped"][:] = starts
                terrain = population.terrain_calls(simulator.environment)
                simulator.schedule([*terrain, *population.limit_stages()]).run()
        for population, span in simulator.target_team.spans():
            agents = population.agents
            states = np.array([self._first_states(population, each) for each in self.stretches])
            order = np.argsort(np.isnan(states[..., 0]), axis=1, kind="stable")
            states = np.take_along_axis(states, order[..., None], axis=1).T.repeat(candidates, -1)
            agents.x[...] = states
            orders.append(order + span.start)
        return np.hstack(orders)

    def _first_states(self, population: Population, stretch: Stretch) -> Array:
        """`[agent, coordinate]`. A log of the same type of agents has their whole states."""
        ids = self.inputs.ids[population.agents.name]
        episode = self.inputs.episodes[stretch.episode]
        position, velocity = self.inputs.beginning(stretch, ids)
        absent, log = 0 * position[:, :1], episode.logged
        frame = float(episode.frame_at(stretch.start))
        if log and frame.is_integer():
            types = {log.types[population_of(agent)] for agent in ids}
            if types == {self._types[population.agents.name]}:
                return absent + [log.state_of(agent)[int(frame)] for agent in ids]
        states = absent + np.zeros(population.state_dim)
        states[:, :2] = position
        if population.has_velocity:
            states[:, 2:4] = velocity
        if "heading" in population.scalars:
            states[:, population.agents.fields().heading.row] = np.arctan2(*velocity.T[::-1])
        return states

    def play(self, values: Array | None = None) -> Iterator[int]:
        """Pauses at the start and after each step. `values` is `[key, candidate]`."""
        state = self.simulator.state
        state.spread(self._start)
        state.diverged[:], self._running[:] = False, True
        for key, row in zip(self.keys, () if values is None else values, strict=True):
            state.arrays[array_of(key)][...] = np.tile(row, len(self.stretches))
        yield 0
        for step in range(max(each.steps for each in self.stretches)):
            self._running[:] = step < self._steps
            self._step.run()
            yield step + 1

    def positions(self) -> Array:
        """`[candidate, stretch, target, axis]`; infinite in a world that has diverged."""
        team = self.simulator.target_team
        x = np.concatenate([each.agents.x[:2] for each in team.populations], axis=1).T.copy()
        x[self.simulator.state.diverged] = np.inf
        x = x.reshape(len(self.stretches), -1, team.count, 2).swapaxes(0, 1)
        return np.take_along_axis(x, np.argsort(self._order)[None, ..., None], axis=2)


def array_of(key: str) -> str:
    """The array of the state that holds a parameter, if it is drawn."""
    section, name, *parameter = key.split(".")
    own = {"drift.0": "drift_x", "drift.1": "drift_y"}.get(".".join(parameter), ".".join(parameter))
    return f"{name}/values/{own}" if section == "populations" else f"{section}/{name}/values/{own}"


def can_vary_by_world(inputs: FitInputs) -> bool:
    """Whether every parameter that is to be fitted can."""
    keys = list(inputs.fit.parameters)
    try:
        arrays = Replays(inputs, [Stretch(0, inputs.fit.lead_in, 1)], keys).simulator.state.arrays
    except ConfigError:
        return False
    # A diffusion coefficient is turned into σ as it is drawn, and not later.
    return all(
        key.count(".") > 1 and array_of(key) in arrays and not key.endswith(".diffusion")
        for key in keys
    )
