"""What the single and the vector Gymnasium environment share."""

from typing import Any

import numpy as np

from swarmsim.config.component import parameters_of
from swarmsim.envs.batch import Batch
from swarmsim.errors import FixedError
from swarmsim.state import Snapshot
from swarmsim.tasks import TaskConfig


class OverBatch:
    """Comes before Gymnasium's class among an env's bases."""

    def _adopt(self, batch: Batch) -> None:
        self.batch, self.simulator, self.config = batch, batch.simulator, batch.task.config
        self.guard = batch.simulator.guard
        self._fixed = {"batch", "simulator", "config", "overrides", "threads", "backend"}
        if type(self).__module__.startswith("swarmsim."):  # a subclass may want these names
            self._fixed |= _parameter_names(self.config)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self).get("_fixed", ()):
            raise FixedError(f"{name} is fixed once the env is made; make another, with overrides")
        if name == "np_random":
            self.batch.generator = value if isinstance(value, np.random.Generator) else None
        super().__setattr__(name, value)

    @property
    def render_mode(self) -> Any:
        return self.simulator.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self.simulator.render_mode = mode

    def snapshot(self) -> Snapshot:
        return self.simulator.snapshot()


def _parameter_names(config: TaskConfig) -> set[str]:
    parts = config.task, config.environment, config.integrator, *config.populations.values()
    sections = {"task", "environment", "integrator", "populations", "interactions"}
    return sections.union(*(parameters_of(type(part)) for part in parts)) - {"start", "count"}
