"""What the single and the vector Gymnasium environment share."""

from typing import Any

import numpy as np

from swarmsim.config.component import parameters_of
from swarmsim.envs.batch import Batch, HoldsBatch
from swarmsim.errors import FixedError
from swarmsim.state import Snapshot
from swarmsim.support.origins import is_ours
from swarmsim.tasks import TaskConfig


class OverBatch(HoldsBatch):
    def _adopt(self, batch: Batch) -> None:
        super()._adopt(batch)
        self.config = batch.task.config
        self._fixed = {"batch", "simulator", "config", "overrides", "threads", "backend"}
        if is_ours(type(self)):  # a subclass may want these names
            self._fixed |= _parameter_names(self.config)

    def __setattr__(self, name: str, value: object) -> None:
        """`env.horizon = 5` is refused, since it would have no effect: kernels hold the old one."""
        if name in vars(self).get("_fixed", ()):
            raise FixedError(f"{name} is fixed once the env is made; make another, with overrides")
        if name == "np_random":
            self.batch.generator = value if isinstance(value, np.random.Generator) else None
        super().__setattr__(name, value)

    def _start_by_own_seed(self: Any) -> None:
        """Start the first episodes, which were given no seed, by Gymnasium's `np_random_seed`."""
        batch, first = self.batch, self.np_random_seed
        worlds = batch.state.everywhere
        batch.start(worlds, [first + world for world in range(len(worlds))])
        batch.state.clock.seeded[:] = False  # so that copies of the env go their own ways

    def _lacks_seed(self: Any) -> bool:
        """Gymnasium gives -1 as the seed of a generator that the user has assigned."""
        return not self.simulator.started and self.np_random_seed != -1

    def snapshot(self) -> Snapshot:
        """A copy of all that changes during an episode, for `restore`."""
        return self.simulator.snapshot()


def _parameter_names(config: TaskConfig) -> set[str]:
    parts = config.task, config.environment, config.integrator, *config.populations.values()
    sections = {"task", "environment", "integrator", "populations", "interactions"}
    return sections.union(*(parameters_of(type(part)) for part in parts)) - {"start", "count"}
