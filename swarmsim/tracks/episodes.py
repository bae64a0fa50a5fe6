"""One recording: where its agents were at each of its frames."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from swarmsim.engine import Array, Period
from swarmsim.engine.space import nearest_image
from swarmsim.renderers.scene import Scene


def population_of(agent: Hashable) -> str:
    """In one of our logs, an agent's id is `population/number`. Any other id has none."""
    return str(agent).rpartition("/")[0]


class Logged(NamedTuple):
    """What one of our own logs knows of an episode, beyond its positions."""

    scene: Scene  # its first, with the seed, the fences, the obstacles and the boundary
    states: dict[str, Array]  # by population: [time, agent, coordinate]
    types: dict[str, str]  # by population

    def state_of(self, agent: str) -> Array:
        """`[time, coordinate]`."""
        population, _, number = agent.rpartition("/")
        return self.states[population][:, int(number)]

    def velocity_of(self, agent: str) -> Array | None:
        has_one = population_of(agent) in self.scene.with_velocity
        return self.state_of(agent)[:, 2:4] if has_one else None

    @property
    def ground(self) -> dict[str, Any]:
        """The fields of a `Scene` that show the terrain."""
        names = "obstacles", "opaque", "layouts", "layout", "boundary", "bounds"
        return {name: getattr(self.scene, name) for name in names}


@dataclass(frozen=True)
class Episode:
    times: Array
    agents: tuple[Any, ...]
    positions: Array  # [time, agent, axis]; NaN where an agent was not seen
    group: Hashable
    start: datetime | None = None  # the date and time of the first frame, if that is known
    period: Period = None  # the size of a periodic box
    logged: Logged | None = None

    def __post_init__(self) -> None:
        self.times.flags.writeable = self.positions.flags.writeable = False

    @property
    def duration(self) -> float:
        return float(self.times[-1] - self.times[0])

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {agent: n for n, agent in enumerate(self.agents)}

    def of(self, agents: Sequence[Hashable], frames: slice | int | Array = slice(None)) -> Array:
        """The positions of some agents, who need not all be in this episode."""
        chosen = np.array([self._places.get(agent, -1) for agent in agents], int)
        return np.where(chosen[:, None] < 0, np.nan, self.positions[frames][..., chosen, :])

    def frame_at(self, elapsed: object) -> Array:
        """The number of the frame at times from the start, with a fraction between two."""
        times, last = self.times[0] + np.asarray(elapsed, float), len(self.times) - 1
        before = (self.times.searchsorted(times, "right") - 1).clip(0, max(last - 1, 0))
        interval = self.times[np.minimum(before + 1, last)] - self.times[before]
        place = before + ((times - self.times[before]) / np.where(interval, interval, np.inf))
        place = np.where(abs(place - np.rint(place)) < 1e-6, np.rint(place), place)
        return place.clip(0, last)

    def at(self, elapsed: object, agents: Sequence[Hashable]) -> Array:
        """Positions, interpolated at times from the episode's start. After its end they stay."""
        place = self.frame_at(elapsed)
        before, after = (self.of(agents, x.astype(int)) for x in (place, np.ceil(place)))
        return before + (place % 1)[..., None, None] * nearest_image(after - before, self.period)

    def stretches(self, agents: Sequence[Hashable]) -> list[tuple[float, float]]:
        """From when to when, counted from the start, any of these agents is seen without a gap."""
        seen = np.isfinite(self.of(agents)[..., 0]).any(axis=1)
        firsts, ends = np.flatnonzero(np.diff(seen, prepend=False, append=False)).reshape(-1, 2).T
        elapsed = self.times - self.times[0]
        return list(zip(elapsed[firsts].tolist(), elapsed[ends - 1].tolist(), strict=True))
