"""What every face shares: a task, an encoding, and one schedule for a whole step."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from swarmsim.errors import ConfigError, unknown
from swarmsim.kernels.compiler import Array, Call
from swarmsim.kernels.schedule import Producer
from swarmsim.policies.labels import label_spaces
from swarmsim.renderers import RENDER_MODES
from swarmsim.seeds import drawn_seeds
from swarmsim.state import Snapshot
from swarmsim.tasks import Task, TaskConfig
from swarmsim.tasks.config import TaskSource


def env_arguments(task: Any, **keywords: Any) -> dict[str, Any]:
    """RLlib passes an env's keywords as one mapping, its `env_config`, in the place of the task."""
    is_config = not isinstance(task, Mapping) or {"extends", "populations"} & task.keys()
    if is_config:
        return {"task": task, **keywords}
    for name in task.keys() - {"task", *keywords}:
        raise ConfigError(
            unknown("env_config key", name, ["task", *keywords, "extends", "populations"])
        )
    return {"task": "Gather-v0", **keywords, **task}


def refuse_options(options: Any, *known: str) -> None:
    for name in options or ():
        if name not in known:
            advice = "to change the task, make an env with overrides"
            raise ConfigError(f"reset takes no option {name!r}; {advice}")


class Batch:
    """Worlds that take flat actions and give flat observations. Nothing resets by itself."""

    def __init__(
        self,
        task: TaskSource,
        overrides: Mapping[str, Any] | None = None,
        worlds: int = 1,
        threads: int = 1,
        per_herder: bool = False,
        render_mode: str | None = None,
    ) -> None:
        self.task = Task(TaskConfig.load(task, overrides), worlds, threads, logged=True)
        self.simulator, self.state = self.task.simulator, self.task.state
        self.simulator.render_mode = render_mode
        self.encoding = self.task.encoding(per_herder=per_herder)
        label_spaces(self.encoding)
        actuator = self.encoding.actuator
        self._step = self.task.stepper(actuator.decode, actuator.drive, self.encoding.observe)
        self._observe = self.simulator.schedule(self.encoding.observe)
        # If the user gives one, it picks the episodes that get no seed.
        self.generator: np.random.Generator | None = None

    def metadata(self) -> dict[str, Any]:
        return {"render_modes": list(RENDER_MODES), "render_fps": self.simulator.frames_per_second}

    def start(self, worlds: Array, seeds: Sequence[int] | Array | None = None) -> None:
        """Start episodes in some worlds, given in rising order."""
        if seeds is None and self.generator is not None:
            seeds = drawn_seeds(self.generator, len(worlds))
        self.task.reset(worlds, seeds)

    def reset(self, worlds: Array, seeds: Sequence[int] | Array | None = None) -> None:
        """The same, and observe at least those worlds."""
        self.start(worlds, seeds)
        with self.state.only(worlds):
            self._observe.run_on(int(worlds[0]), int(worlds[-1]) + 1)

    def step(self, actions: Any, batched: bool = True) -> None:
        self._accept(actions, batched)
        self._step.run()

    def step_and_observe(self, actions: Any) -> Array:
        """Step, and return the observations as a new array. The encoding's may be left stale."""
        if self._producer is None:
            self.step(actions)
            return self.encoding.observations.copy()
        self._accept(actions, True)
        return self._producer.run()

    @cached_property
    def _producer(self) -> Producer | None:
        """None if Python code writes the observations, since it cannot be pointed elsewhere."""
        encoding = self.encoding
        if not all(isinstance(stage, Call) for stage in encoding.observe):
            return None
        return Producer(self._step, encoding.observer.values, encoding.observations.shape)

    def _accept(self, actions: Any, batched: bool) -> None:
        if not self.simulator.started:
            raise ResetNeeded("call reset before step")
        self.encoding.accept(actions, batched=batched)
        if self.state.exposed:  # an edit is no progress
            self.task.refresh()

    def observe(self, hooked: Array | None = None) -> Array:
        """Observe afresh. If worlds are named, an observation in NumPy runs for those alone."""
        self.task.refresh()
        with self.state.only(self.state.everywhere if hooked is None else hooked):
            self._observe.run()
        return self.encoding.observations.copy()

    def restore(self, snapshot: Snapshot) -> Array:
        remembered = "memory/observation" in snapshot
        if not remembered and (own := self.state.arrays.get("observation")) is not None:
            snapshot = {**snapshot, "observation": own[..., : len(snapshot.get("seed", ()))]}
        self.simulator.restore(snapshot)
        # Observing again would add to what the observation remembers.
        return self.observe(self.state.everywhere[:0] if remembered else None)

    def frame(self, world: int) -> Array:
        """A frame of any world. Each has a renderer of its own, for its trails."""
        renderers = vars(self).setdefault("_renderers", {0: self.simulator.renderer})
        if world not in renderers:
            renderers[world] = self.task.config.renderer.replace()
        return renderers[world].draw(self.simulator.scene(world))

    def info(self, world: int) -> dict[str, Any]:
        return {
            "fraction_captured": self.task.truth.captured.item(world),
            "is_success": self.task.terminated.item(world),
        }
