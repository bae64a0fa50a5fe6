"""What all loggers share, and the one that watches for success."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from swarmsim.config.component import Component
from swarmsim.config.fields import Count
from swarmsim.errors import ConfigError
from swarmsim.files import numbered_folder, write_json
from swarmsim.scene import Scene
from swarmsim.state import State

_STATIC = "herders", "targets", "goal_radius", "boundary", "bounds", "reach", "extent"


class Logbook:
    """The folders that one simulator's loggers write to, made when they are first needed."""

    def __init__(self, describe: Callable[[], dict[str, Any]]) -> None:
        self.describe = describe
        # A folder that takes the place of the loggers' own.
        self.fixed: Path | None = None
        self._folders: dict[Path, Path] = {}

    def folder(self, parent: Path, scene: Scene) -> Path:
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
        raise NotImplementedError(f"{type(self).__name__} must define log")

    def check_termination(self) -> bool:
        """Whether the episode should end."""
        return False

    def flush(self) -> None:
        """Write out whatever is still in memory."""

    def close(self) -> None:
        self.flush()


class ShepherdingLogger(Logger):
    """Ends an episode once all targets have been in the goal for `hold` steps in a row.

    It writes no files. `fraction_captured` is that of the latest step.
    """

    hold: Count = 1

    def check(self) -> None:
        if self.every != 1:
            raise ConfigError("must be 1, since a hold is counted step by step", ("every",))

    def attach(self, state: State, logbook: Logbook) -> None:
        self._held = state.add("logger/held", dtype=np.int64)
        self._captured = state.add("logger/captured")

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
