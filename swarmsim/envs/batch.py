"""What every face shares: a task, an encoding, and one schedule for a whole step."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from gymnasium.error import ResetNeeded

from swarmsim.kernels.compiler import Array, Call
from swarmsim.kernels.schedule import Producer
from swarmsim.renderers import RENDER_MODES
from swarmsim.state import Snapshot
from swarmsim.tasks import Task, TaskConfig
from swarmsim.tasks.config import TaskSource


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
        self.simulator = self.task.simulator
        self.simulator.render_mode = render_mode
        self.encoding = self.task.encoding(per_herder=per_herder)
        actuator = self.encoding.actuator
        self._step = self.task.stepper(actuator.decode, actuator.drive, self.encoding.observe)
        self._observe = self.simulator.schedule(self.encoding.observe)

    def metadata(self) -> dict[str, Any]:
        return {"render_modes": list(RENDER_MODES), "render_fps": self.simulator.frames_per_second}

    def reset(self, worlds: Array, seeds: Sequence[int] | Array | None = None) -> None:
        self.task.reset(worlds, seeds)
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

    def observe(self) -> Array:
        """Observe afresh, after the state was changed from outside."""
        self.simulator.schedule([*self.task.truth.measure, *self.encoding.observe]).run()
        return self.encoding.observations.copy()

    def restore(self, snapshot: Snapshot) -> Array:
        self.simulator.restore(snapshot)
        return self.observe()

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
