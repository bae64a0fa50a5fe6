"""What herders can sense, as a task gives it."""

import math
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from swarmsim.config.component import Settings, parameters_of
from swarmsim.config.fields import Names, Positive
from swarmsim.errors import ConfigError
from swarmsim.populations.parameters import Distribution, Parameter


def highest(value: Any) -> float:
    """The most that a number or a distribution can be."""
    return value.highest() if isinstance(value, Distribution) else value


def _for_episode(value: object, least: float, most: float, whole: bool) -> object:
    if isinstance(value, Distribution):
        if value.lowest() < least or value.highest() > most:
            found = f"{value.lowest():g} and {value.highest():g}"
            raise ConfigError(f"its draws must lie between {least:g} and {most:g}, not {found}")
        return value
    if not isinstance(value, float):
        raise ConfigError("expected one number for the whole team, or a distribution")
    if not least <= value <= most or (whole and value % 1):
        kind = "a whole number" if whole else "a number"
        raise ConfigError(f"expected {kind} from {least:g} to {most:g}, found {value:g}")
    return int(value) if whole else value


def _within(least: float, most: float, whole: bool = False) -> AfterValidator:
    return AfterValidator(partial(_for_episode, least=least, most=most, whole=whole))


# Each is a number, or a distribution from which every episode draws one. Counts are then rounded.
Spread = Annotated[Parameter, _within(0, math.inf)]
Chance = Annotated[Parameter, _within(0, 1)]
Steps = Annotated[Parameter, _within(0, 1000, whole=True)]
Few = Annotated[Parameter, _within(1, 256, whole=True)]


class SensorSettings(Settings):
    """The limits on what herders sense. Noises, delays, `dropout` and `sensing_nearest` may each be
    a distribution, from which every episode draws one value.

    Args:
        information: Whether each herder knows only what it senses itself, or the team pools that.
        sensing_radius: The distance within which a herder sees other agents; unlimited if None.
        field_of_view: The angle that a herder with a heading sees, in degrees.
        sensing_nearest: A herder sees only so many targets, and so many fellows: the nearest.
        dropout: The chance that a herder misses an agent on one step.
        bearings_only: A herder senses the direction of another agent, and nothing else of it.
        unseen: The population or populations of herders that no fellow senses.
        hidden_goals: A herder knows where a goal is only while it sees the centre.
        observation_noise: The standard deviation of Gaussian noise on each sensed coordinate.
        pose_noise: The same, on a herder's own position.
        heading_noise: The same, on its own heading, in radians.
        sensing_delay: The age of all that a herder senses, in steps.
    """

    information: Literal["local", "shared"] = "local"
    sensing_radius: Positive | None = None
    field_of_view: Annotated[Positive, Field(le=360)] | None = None
    sensing_nearest: Few | None = None
    dropout: Chance = 0
    bearings_only: bool = False
    unseen: Names | None = None
    hidden_goals: bool = False
    observation_noise: Spread = 0
    pose_noise: Spread = 0
    heading_noise: Spread = 0
    sensing_delay: Steps = 0

    @property
    def is_partial(self) -> bool:
        """Whether any setting makes one herder's view differ from another's. A delay does not."""
        same_for_all = "information", "sensing_delay"
        return any(getattr(self, x) for x in parameters_of(SensorSettings) if x not in same_for_all)

    def check(self) -> None:
        if self.bearings_only and self.information == "shared":
            problem = "bearings cannot be pooled into one picture; use `information: local`"
            raise ConfigError(problem, ("bearings_only",))
        if self.hidden_goals and self.information == "shared":
            problem = "a shared picture holds the goals; use `information: local`"
            raise ConfigError(problem, ("hidden_goals",))
        if self.unseen and self.information == "shared":
            problem = "a shared picture holds every herder; use `information: local`"
            raise ConfigError(problem, ("unseen",))

    def _keywords(self) -> dict[str, Any]:
        sparse = "unseen", "hidden_goals"
        return {k: v for k, v in super()._keywords().items() if k not in sparse or v}
