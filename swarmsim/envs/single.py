"""The Gymnasium environment."""

from typing import Any

import gymnasium as gym
from numpy.typing import ArrayLike

from swarmsim.config.documents import Overrides
from swarmsim.engine import Array
from swarmsim.envs.batch import Batch, env_arguments, refuse_options
from swarmsim.envs.gymnasium_base import OverBatch
from swarmsim.envs.infos import Info
from swarmsim.renderers import RENDER_MODES
from swarmsim.state import Snapshot
from swarmsim.support.exclusive import exclusive, in_use
from swarmsim.tasks.config import TaskSource


class SwarmEnv(OverBatch, gym.Env[Array, Any]):
    """One world, in which one agent steers all the herders.

    The keywords may also come as one mapping, as RLlib passes them.

    Args:
        task: A built-in task's name, a YAML file's path, a dict or a `TaskConfig`.
        overrides: New values for the task's dotted keys.
        render_mode: `human`, `rgb_array`, or None for no rendering.
        threads: How many threads step the worlds.
        backend: `cpu`, `python` or `cuda`; by default the current one.
    """

    metadata: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": 20}  # noqa: RUF012

    def __init__(
        self,
        task: TaskSource = "Gather-v0",
        overrides: Overrides | None = None,
        render_mode: str | None = None,
        threads: int = 1,
        backend: str | None = None,
    ) -> None:
        arguments = env_arguments(
            task, overrides=overrides, render_mode=render_mode, threads=threads, backend=backend
        )
        self._adopt(Batch(**arguments))
        self.observation_space = self.batch.encoding.observation_space
        self.action_space = self.batch.encoding.action_space
        self.metadata = self.batch.metadata()

    @exclusive
    def reset(
        self, *, seed: int | None = None, options: dict[str, object] | None = None
    ) -> tuple[Array, Info]:
        """Start the episode of this `seed`, or else the next one. It takes no `options`."""
        refuse_options(options)
        super().reset(seed=seed)
        if seed is not None:
            self.batch.generator = None
        world = self.simulator.state.everywhere
        if seed is None and self._lacks_seed():
            self._start_by_own_seed()
        else:
            self.batch.start(world, None if seed is None else [seed])
        self.batch.observe_started(world)
        if self.render_mode == "human":
            self.render()
        return self.batch.encoding.hand_out_first(), self.batch.info(0)

    def step(self, action: ArrayLike) -> tuple[Array, float, bool, bool, Info]:
        """Apply an `action` from `action_space` for one step of the task."""
        batch = self.batch
        simulator, task = batch.simulator, batch.task
        # As `exclusive` does, whose wrapper costs a tenth of a step.
        if not (lock := simulator.guard.lock).acquire(False):
            raise in_use()
        try:
            batch.accept(action, False)
            batch.stepping.run()
            simulator.check_finite()
            if simulator.render_mode == "human":
                self.render()
            reward = task.team_reward_array.item()
            observation, info = batch.encoding.hand_out_first(), batch.info(0)
            return observation, reward, task.terminated.item(), task.truncated.item(), info
        finally:
            lock.release()

    @exclusive
    def observe(self) -> Array:
        """The observation of the present state, for use after moving agents by hand."""
        return self.batch.encoding.hand_out(self.batch.observe()[0])

    @exclusive
    def restore(self, snapshot: Snapshot) -> Array:
        """Go back to a snapshot, and return its observation."""
        return self.batch.encoding.hand_out(self.batch.restore(snapshot)[0])

    def expert(self, controller: object = "heuristic") -> Array:
        """The action that a `controller`, named as for `evaluate`, would take now."""
        return super().expert(controller)[0]

    def state(self) -> Array:
        """The true state, whatever the herders sense, laid out as a `Positions` observation."""
        return super().state()[0]

    def render(self) -> Array | None:
        return self.simulator.render()

    def close(self) -> None:
        self.simulator.close()
