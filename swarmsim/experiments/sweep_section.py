"""A config's `sweep` section."""

import itertools
import json
import math
from collections.abc import Iterator
from typing import Any

from swarmsim.config.component import Settings
from swarmsim.config.fields import Count, Natural
from swarmsim.errors import ConfigError
from swarmsim.policies.names import is_named
from swarmsim.tasks import TaskConfig

MAX_TRIALS = 10_000


class Sweep(Settings):
    """Each of the `cases` (overrides), at each point of the `grid`, for each policy and seed.

    The seed picks the evaluation episodes. For the policy `train` it seeds the training too.
    The policies are a list, or a mapping from their names.
    """

    grid: dict[str, list[Any]] = {}  # noqa: RUF012
    cases: tuple[dict[str, Any], ...] = ({},)
    policies: tuple[Any, ...] | dict[str, Any] = ("heuristic",)
    seeds: tuple[Natural, ...] = (0,)
    episodes: Count = 100
    split: str = "test"

    def check(self) -> None:
        if isinstance(self.policies, dict) and self.policies and not is_named(self.policies):
            raise ConfigError(
                "a block of parameters must be in a list, or under a name", ("policies",)
            )
        axes = {("grid", key): values for key, values in self.grid.items()}
        axes |= {(name,): getattr(self, name) for name in ("cases", "policies", "seeds")}  # type: ignore[misc]
        for key, values in axes.items():
            if not values:
                raise ConfigError("needs at least one value", key)
            if len({json.dumps(value, default=str) for value in values}) < len(values):
                raise ConfigError("lists a value twice", key)
        if (count := math.prod(map(len, axes.values()))) > MAX_TRIALS:
            raise ConfigError(f"has {count:,} trials, and the limit is {MAX_TRIALS:,}")

    def points(self) -> Iterator[dict[str, Any]]:
        for case, values in itertools.product(self.cases, itertools.product(*self.grid.values())):
            yield case | dict(zip(self.grid, values, strict=True))


def sweep_of(config: TaskConfig) -> Sweep:
    with config.locating_errors("sweep"):
        if config.sweep is None:
            raise ConfigError("there is no such section")
        return Sweep.from_config(config.sweep)
