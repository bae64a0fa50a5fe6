"""What all loggers share, and the one that watches for success."""

import os
from collections.abc import Callable
from dataclasses import astuple
from pathlib import Path

import numpy as np

from swarmsim.config import formats
from swarmsim.config.component import Component
from swarmsim.config.documents import Document
from swarmsim.config.fields import Count
from swarmsim.engine import Array, Stage, bind, over
from swarmsim.errors import ConfigError
from swarmsim.geometry.mazes import Mazes
from swarmsim.renderers.scene import Scene
from swarmsim.sensing.herd import held_for
from swarmsim.sensing.records import Herd
from swarmsim.state import State
from swarmsim.support.copies import Shared
from swarmsim.support.folders import numbered_folder

_STATIC = "herders", "targets", "goal_radius", "boundary", "bounds", "reach", "extent"
_OPTIONAL = "field_of_view", "opaque", "layouts", "goals", "bodies", "headings", "moods", "fields"


class Logbook(Shared):
    """The folders that one simulator's loggers write to, made when they are first needed."""

    def __init__(self, describe: Callable[[], Document]) -> None:
        self.describe = describe
        # A folder that takes the place of the loggers' own.
        self.fixed: Path | None = None
        self._folders: dict[Path, Path] = {}
        self._process = os.getpid()

    def folder(self, parent: Path, scene: Scene) -> Path:
        """That of this run within `parent`. A new one gets a log.json, which describes `scene`."""
        if self._process != os.getpid():  # a fork is a copy too
            vars(self).update(self.__getstate__(), _process=os.getpid())
        parent = self.fixed or parent
        if parent not in self._folders:
            folder = self.fixed or numbered_folder(parent, "run")
            shapes = {name: x.shape for name, x in scene.agents.items()}
            static = {name: getattr(scene, name) for name in _STATIC}
            static |= {name: value for name in _OPTIONAL if (value := getattr(scene, name))}
            if isinstance(scene.layouts, Mazes):
                static["levels"] = astuple(static.pop("layouts"))
            about = {"seed": scene.seed, "config": self.describe(), "populations": shapes}
            about["with_velocity"] = scene.with_velocity
            formats.LOG.write(folder / "log.json", about | {"scene": static})
            self._folders[parent] = folder
        return self._folders[parent]

    def __getstate__(self) -> dict[str, object]:
        """A copy of a simulator must not write to the original's files."""
        return vars(self) | {"fixed": None, "_folders": {}}


class Logger(Component):
    """Sees the first world at the start of each episode, and as that goes on.

    Args:
        every: The steps from one call of `log` to the next.
    """

    is_base = True
    default_type = "ShepherdingLogger"

    every: Count = 1

    def attach(self, state: State, logbook: Logbook) -> None:
        """Join a simulator."""

    def stages(self, herd: Herd, state: State) -> list[Stage]:
        """Kernels that follow every world after each step. `log` sees only the first."""
        return []

    def reset(self, scene: Scene) -> None:
        """An episode begins with this `scene`."""
        self.log(scene)

    def log(self, scene: Scene) -> None:
        """Record the first world's `scene`."""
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
        """Flush, and let go of any files."""
        self.flush()


class ShepherdingLogger(Logger):
    """Ends an episode once all targets stay in the goal. It writes no files.

    Args:
        hold: The steps in a row for which they must be there.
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
        """That of the first world, on the latest step."""
        return float(self._captured[0])

    def stages(self, herd: Herd, state: State) -> list[Stage]:
        scope = {"herd": herd, "held": self._held, "captured": self._captured}
        begin = bind(_follow, stepped=False, **scope).only(state.restarting)
        state.starters[f"logger/{type(self).__name__}"] = [*herd.stages, begin]
        return [*herd.stages, bind(_follow, stepped=True, **scope)]

    def log(self, scene: Scene) -> None:
        pass

    def check_termination(self) -> bool:
        return bool(self._held[0] >= self.hold)

    def ended(self, worlds: int) -> Array | bool:
        if self.overrides(ShepherdingLogger.check_termination):
            return super().ended(worlds)
        return self._held >= self.hold


@over("worlds")
def _follow(herd: Herd, held: Array, captured: Array, stepped: bool, w: int) -> None:
    captured[w], held[w] = herd.captured[w], held_for(held[w], stepped and herd.captured[w] == 1)
