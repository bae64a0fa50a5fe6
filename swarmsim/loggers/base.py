"""What all loggers share, and the one that watches for success."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from swarmsim.config.component import Component
from swarmsim.config.fields import Count
from swarmsim.copies import Shared
from swarmsim.errors import ConfigError
from swarmsim.files import write_json
from swarmsim.folders import numbered_folder
from swarmsim.kernels.compiler import Array
from swarmsim.scene import Scene
from swarmsim.state import State

_STATIC = "herders", "targets", "goal_radius", "boundary", "bounds", "reach", "extent"


class Logbook(Shared):
    """The folders that one simulator's loggers write to, made when they are first needed."""

    def __init__(self, describe: Callable[[], dict[str, Any]]) -> None:
        self.describe = describe
        # A folder that takes the place of the loggers' own.
        self.fixed: Path | None = None
        self._folders: dict[Path, Path] = {}
        self._process = os.getpid()

    def folder(self, parent: Path, scene: Scene) -> Path:
        if self._process != os.getpid():  # a fork is a copy too
            vars(self).update(self.__getstate__(), _process=os.getpid())
        parent = self.fixed or parent
        if parent not in self._folders:
            folder = self.fixed or numbered_folder(parent, "run")
            shapes = {name: x.shape for name, x in scene.agents.items()}
            static = {name: getattr(scene, name) for name in _STATIC}
            about = {"seed": scene.seed, "config": self.describe(), "populations": shapes}
            write_json(folder / "log.json", about | {"scene": static})
            self._folders[parent] = folder
        return self._folders[parent]

    def __getstate__(self) -> dict[str, Any]:
        """A copy of a simulator must not write to the original's files."""
        return vars(self) | {"fixed": None, "_folders": {}}


class Logger(Component):
    """Sees the first world at the start of each episode, and then after `every` steps."""

    is_base = True
    default_type = "ShepherdingLogger"

    every: Count = 1

    def attach(self, state: State, logbook: Logbook) -> None:
        """Join a simulator."""

    def reset(self, scene: Scene) -> None:
        self.log(scene)

    def log(self, scene: Scene) -> None:
        raise ConfigError(f"{type(self).__name__} must define log")

    def check_termination(self) -> bool:
        """Whether the episode should end."""
        return False

    def ended(self, worlds: int) -> Array | bool:
        """The same, for each world of a batch."""
        if worlds > 1 and self.overrides(Logger.check_termination):
            problem = "sees only the first world, so it cannot end the episodes of a batch"
            raise ConfigError(f"{type(self).__name__}.check_termination {problem}")
        return bool(self.check_termination())

    def flush(self) -> None:
        """Write out whatever is still in memory."""

    def close(self) -> None:
        self.flush()


class ShepherdingLogger(Logger):
    """Ends an episode once all targets have been in the goal for `hold` steps in a row.

    It writes no files. `fraction_captured` is that of the latest step.
    """

    wiring = "_held", "_captured"

    hold: Count = 1

    def check(self) -> None:
        if self.every != 1:
            raise ConfigError("must be 1, since a hold is counted step by step", ("every",))

    def attach(self, state: State, logbook: Logbook) -> None:
        name = f"logger/{type(self).__name__}"
        self._held = state.add(f"{name}/held", dtype=np.int64)
        self._captured = state.add(f"{name}/captured")

    @property
    def fraction_captured(self) -> float:
        return float(self._captured[0])

    def reset(self, scene: Scene) -> None:
        self._held[0], self._captured[0] = 0, scene.fraction_captured

    def log(self, scene: Scene) -> None:
        self._captured[0] = scene.fraction_captured
        self._held[0] = self._held[0] + 1 if self._captured[0] == 1 else 0

    def check_termination(self) -> bool:
        return bool(self._held[0] >= self.hold)

    def restart(self, worlds: Array) -> None:
        self._held[worlds] = 0

    def follow_others(self, captured: Array) -> None:
        """Count the hold in the worlds after the first."""
        self._held[1:] = np.where(captured[1:] == 1, self._held[1:] + 1, 0)

    def ended(self, worlds: int) -> Array | bool:
        if self.overrides(ShepherdingLogger.check_termination):
            return super().ended(worlds)
        return self._held >= self.hold
