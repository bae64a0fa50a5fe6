"""The `fit:` section of a config: how its populations answer to tracks, and what is estimated."""

from collections.abc import Hashable
from typing import Annotated, Self

from pydantic import BeforeValidator, Field

from swarmsim.config.component import Settings, under
from swarmsim.config.fields import Count, Natural, NonNegative, Number, Positive, Sparse
from swarmsim.errors import ConfigError, unknown
from swarmsim.populations import Unicycles
from swarmsim.tasks import TaskConfig
from swarmsim.tracks.columns import Columns
from swarmsim.tracks.episodes import population_of
from swarmsim.tracks.recorded import Ids
from swarmsim.tracks.terrain import check_timed, check_within, draws_terrain, terrain_of
from swarmsim.tracks.tracks import Tracks

# The keys that the fit of a drive reads, and those of its `columns` that it does not.
_OF_DRIVE = "drive", "columns", "resamples"
_NOT_OF_LOGS = "group", "origin", "timezone"


class DriveFit(Settings):
    """Which robots a log of commands and poses is of, and how to read it.

    Args:
        population: The one whose drive is fitted: the herders, unless given.
        ids: Its robots in the log: all, unless given.
        heading: The name of the column of θ, if that is unusual.
        speed: Likewise, of the commanded v.
        turn_rate: Likewise, of the commanded ω.
        window: The time over which a pose is predicted: 30 steps, unless given.
    """

    population: str | None = None
    ids: Annotated[list[int | str], Field(min_length=1)] | None = None
    heading: str | None = None
    speed: str | None = None
    turn_rate: str | None = None
    window: Positive | None = None

    def population_in(self, config: TaskConfig) -> str:
        if self.population and self.population not in config.populations:
            problem = unknown("population", self.population, config.populations)
            raise ConfigError(problem, ("fit", "drive", "population"))
        if len(found := _wheeled(config, self.population)) != 1:
            problem = "name one population that is DifferentialDrive or Unicycles"
            raise ConfigError(problem, ("fit", "drive", "population"))
        return found[0]


def _wheeled(config: TaskConfig, name: str | None = None) -> list[str]:
    """Those of the herders' populations, or of a named one, that are on wheels."""
    names = [name] if name else config.scenario.herders
    return [each for each in names if isinstance(config.populations[each], Unicycles)]


def _block_for_name(value: object) -> object:
    return {"population": value} if isinstance(value, str) else value


class Fit(Settings):
    """`ids` gives each population's agents in the tracks. The targets are simulated, and the other
    populations that it names follow their recordings.

    Each episode is cut into stretches of a `window` of time, after a `lead_in` that gives the
    first velocities. `parameters` maps dotted keys to bounds. A search tries so many `candidates`
    in each of its `generations`. `cohesion_weight` weighs the cohesion over whole episodes against
    the error. Groups of episodes are left out in so many `folds`, and the spread is over so many
    `resamples` of the episodes.

    With `drive`, which may be just a population's name, the tracks are a robot's log instead.
    """

    columns: Columns = Columns()
    drive: Annotated[
        DriveFit | None,
        BeforeValidator(_block_for_name, json_schema_input_type=str | DriveFit | None),
    ] = None
    ids: Annotated[dict[str, Ids], Sparse] = {}  # noqa: RUF012
    window: Positive = 5
    lead_in: Positive = 0.5
    parameters: Annotated[dict[str, tuple[Number, Number]], Field(max_length=50), Sparse] = {}  # noqa: RUF012
    cohesion_weight: NonNegative = 0.5
    candidates: Annotated[Count, Field(ge=8, le=4096)] = 32
    generations: Count = 60
    folds: Annotated[Count, Field(ge=2)] = 3
    resamples: Annotated[Natural, Field(le=1000)] = 8

    def check(self) -> None:
        if self.drive and (unused := self._beyond_drive()):
            raise ConfigError("has no effect on the fit of a drive; see fit.drive", unused[0])
        for key, (low, high) in self.parameters.items():
            if not low < high:
                raise ConfigError("the first bound must be below the second", ("parameters", key))
            if key.partition(".")[0] not in ("populations", "interactions", "environment"):
                raise ConfigError("only the physics can be fitted", ("parameters", key))

    def _beyond_drive(self) -> list[tuple[str, ...]]:
        """The keys that are set, and that the fit of a drive would not read."""
        keys = (key for key in self._keywords() if key not in _OF_DRIVE)
        changed = [(key,) for key in keys if getattr(self, key) != getattr(Fit, key)]
        return [*changed, *(("columns", x) for x in _NOT_OF_LOGS if x in self.columns.given)]

    def is_of_drive(self, config: TaskConfig) -> bool:
        """With herders on wheels, it is unless some key says otherwise."""
        return bool(self.drive or (_wheeled(config) and not self._beyond_drive()))

    @classmethod
    def of(cls, config: TaskConfig) -> Self:
        with config.locating_errors("fit"):
            section = cls.from_config(config.fit or {})
            for name in (name for name in section.ids if name not in config.populations):
                raise ConfigError(unknown("population", name, config.populations), ("ids", name))
            for key, bounds in section.parameters.items():
                with under("parameters", key):
                    for bound in bounds:
                        _try(config, key, bound)
        if not section.is_of_drive(config):
            section.check_window(config)
        return section

    def check_window(self, config: TaskConfig) -> None:
        steps = self.window / config.integrator.step_duration
        if abs(steps - round(steps)) > 1e-6 * steps:
            problem = f"must be a whole number of steps of {config.integrator.step_duration:g}"
            with config.locating_errors("fit", "window"):
                raise ConfigError(problem)

    def cast(self, config: TaskConfig, tracks: Tracks) -> dict[str, list[Hashable]]:
        """The ids of each population that has any. In a log of ours, they go by its name."""
        logged = set(map(population_of, tracks.agents))
        named = self.ids or {name: name for name in config.populations if name in logged}
        found = {}
        for name in {*config.scenario.targets, *config.scenario.herders} - named.keys():
            with config.locating_errors("fit", "ids"):
                raise ConfigError(
                    f"say which agents of the tracks are the {name}, as in {name}: [1, 2]"
                )
        replayed = tuple(f"populations.{x}." for x in named if x not in config.scenario.targets)
        for key in (key for key in self.parameters if key.startswith(replayed)):
            with config.locating_errors("fit", "parameters", key):
                raise ConfigError(
                    "these agents follow the recording, so this has no effect on a fit"
                )
        for name, ids in named.items():
            with config.locating_errors("fit", "ids", name):
                found[str(name)] = tracks.ids(ids)
        return found

    def check_suits(self, config: TaskConfig, tracks: Tracks, ids: list[Hashable]) -> None:
        """Refuse tracks on which the scores would mean nothing."""
        episodes, environment = list(tracks.episodes.values()), config.environment
        with config.locating_errors("fit", "columns"):
            check_timed(tracks)
        with config.locating_errors("environment", "boundary"):
            check_within(environment, episodes, ids)
        with config.locating_errors("environment"):
            if draws_terrain(environment) and not episodes[0].logged:
                problem = "it draws its layout or obstacles at random, and only a log tells which"
                raise ConfigError(f"{problem} were there; give those of the recording")
            terrain_of(environment, episodes)
        usual = tracks.interval or 0
        for name in "window", "lead_in":
            # A shorter one would be scored on, or look ahead along, a line that we drew ourselves.
            if getattr(self, name) < 0.9 * usual:
                with config.locating_errors("fit", name):
                    raise ConfigError(f"must be at least the time between two frames, {usual:.3g}")


def _try(config: TaskConfig, key: str, value: object) -> None:
    try:
        config.overridden({key: value})
    except ConfigError as error:
        raise ConfigError(f"{value:g} is refused there: {error.problem}") from None
