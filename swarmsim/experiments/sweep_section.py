"""A config's `sweep` section."""

import itertools
import json
import math
from collections.abc import Iterator
from typing import Any

from pydantic import StrictBool

from swarmsim.config.component import Settings
from swarmsim.config.documents import removing
from swarmsim.config.fields import Count, Natural
from swarmsim.errors import ConfigError
from swarmsim.policies.names import entries_of, is_named
from swarmsim.tasks import TaskConfig

MAX_TRIALS = 10_000
TRAIN = "train"


class Sweep(Settings):
    """Each of the `cases` (overrides), at each point of the `grid`, for each policy and seed.

    If a policy is `train`, the `seeds` seed its training, and all trials meet the episodes of the
    `episode_seed` (0). Otherwise each of the `seeds` picks the episodes.
    The policies are a list, or a mapping from their names. With `local`, each is certified.
    """

    grid: dict[str, list[Any]] = {}  # noqa: RUF012
    cases: tuple[dict[str, Any], ...] = ({},)
    policies: tuple[Any, ...] | dict[str, Any] = ("heuristic",)
    seeds: tuple[Natural, ...] = (0,)
    episode_seed: Natural | None = None
    episodes: Count = 100
    split: str = "test"
    local: StrictBool = False

    def check(self) -> None:
        if isinstance(self.policies, dict) and self.policies and not is_named(self.policies):
            raise ConfigError(
                "a block of parameters must be in a list, or under a name", ("policies",)
            )
        if self.episode_seed is not None and not self.trains:
            problem = "is for a sweep that trains; in this one, the `seeds` pick the episodes"
            raise ConfigError(problem, ("episode_seed",))
        axes = {("grid", key): values for key, values in self.grid.items()}
        axes |= {(name,): getattr(self, name) for name in ("cases", "policies", "seeds")}  # type: ignore[misc]
        for key, values in axes.items():
            if not values:
                raise ConfigError("needs at least one value", key)
            if len({json.dumps(value, default=str) for value in values}) < len(values):
                raise ConfigError("lists a value twice", key)
        if (count := math.prod(map(len, axes.values()))) > MAX_TRIALS:
            raise ConfigError(f"has {count:,} trials, and the limit is {MAX_TRIALS:,}")

    @property
    def trains(self) -> bool:
        return any(policy == TRAIN for _, _, policy in entries_of(self.policies))

    def episodes_of(self, seed: int) -> int:
        """The seed that picks the episodes, for a trial with one of the `seeds`."""
        return (self.episode_seed or 0) if self.trains else seed

    def points(self) -> Iterator[dict[str, Any]]:
        """A null may stand for the lack of what another point adds."""
        grid = itertools.product(*self.grid.values())
        points = [
            case | dict(zip(self.grid, values, strict=True))
            for case, values in itertools.product(self.cases, grid)
        ]
        added = {key for point in points for key, value in point.items() if value is not None}
        for point in points:
            yield {removing(k) if x is None and k in added else k: x for k, x in point.items()}


def sweep_of(config: TaskConfig) -> Sweep:
    with config.locating_errors("sweep"):
        if config.sweep is None:
            raise ConfigError("there is no such section")
        return Sweep.from_config(config.sweep)
