"""The natively batched Gymnasium vector environment, on the host and on a GPU."""

from collections.abc import Sequence
from functools import cached_property
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from swarmsim.config.documents import Overrides
from swarmsim.engine import Array, default_backend
from swarmsim.envs.batch import Batch, OnHost, refuse_options
from swarmsim.envs.gymnasium_base import OverBatch
from swarmsim.errors import ConfigError
from swarmsim.state import Snapshot
from swarmsim.support.checks import check_count
from swarmsim.support.exclusive import exclusive, in_use
from swarmsim.tasks import TaskConfig
from swarmsim.tasks.config import TaskSource

if TYPE_CHECKING:
    from torch import Tensor

    from swarmsim.envs.device import DeviceBatch, Outcome

Infos = dict[str, Any]


class SwarmVectorEnv(OverBatch, VectorEnv[Any, Any, Any]):
    """`num_envs` worlds that behave as that many `SwarmEnv`s in a `SyncVectorEnv` would.

    Args:
        task: A built-in task's name, a YAML file's path, a dict or a `TaskConfig`.
        num_envs: The number of worlds. The attribute of this name counts slots.
        overrides: New values for the task's dotted keys.
        threads: How many threads step the worlds.
        autoreset_mode: When a world whose episode has ended starts the next, as in Gymnasium.
        render_mode: `human`, `rgb_array`, or None for no rendering.
        max_episode_steps: A horizon in steps, in place of the task's; -1 leaves that.
        backend: `cpu`, `python` or `cuda`; by default the current one.
        per_herder: Whether each herder has a slot, world by world. Infos then say who is `absent`.
    """

    def __new__(cls, *arguments: Any, backend: str | None = None, **keywords: Any) -> Any:
        if cls is SwarmVectorEnv and (backend or default_backend()) == "cuda":
            return super().__new__(DeviceVectorEnv)
        return super().__new__(cls)

    def __init__(
        self,
        task: TaskSource = "Gather-v0",
        num_envs: int = 1,
        overrides: Overrides | None = None,
        threads: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        *,
        backend: str | None = None,
        per_herder: bool = False,
    ) -> None:
        config = TaskConfig.load(task, overrides)
        if max_episode_steps not in (None, -1):
            check_count("max_episode_steps", max_episode_steps)
            config = TaskConfig.load(config, {"task.horizon": max_episode_steps})
        self._adopt(Batch(config, None, num_envs, threads, per_herder, render_mode, backend))
        self.worlds, self.num_envs = num_envs, self.batch.encoding.slots
        self._slots_per_world = repeats = self.batch.encoding.slots_per_world
        # Either gives a new array.
        self._by_slot = methodcaller("repeat", repeats) if per_herder else np.ndarray.copy
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = self.batch.metadata() | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = self.batch.encoding.observation_space
        self.single_action_space = self.batch.encoding.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._all = np.ones(self.num_envs, bool)

    @exclusive
    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, Infos]:
        """An int gives world i `seed + i`. `options["reset_mask"]` resets only some worlds."""
        refuse_options(options, "reset_mask")
        mask = (options or {}).get("reset_mask", self._all)
        if np.shape(mask) != (self.num_envs,) or np.asarray(mask).dtype != bool or not np.any(mask):
            raise ConfigError(f"reset_mask must be {self.num_envs} booleans, one at least true")
        by_world = np.reshape(mask, (self.worlds, self._slots_per_world))
        if (by_world != by_world[:, :1]).any():
            raise ConfigError(
                "a world's herders are reset together, so reset_mask must have them all"
            )
        seeds: Any = [None] * self.worlds if seed is None else seed
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seeds = range(int(seed), int(seed) + self.worlds)
        if len(seeds) != self.worlds:
            raise ConfigError(f"{len(seeds)} seeds were given for {self.worlds} worlds")
        chosen = by_world[:, 0] | (not self.simulator.started)
        given = np.array([each is not None for each in seeds])
        if len(worlds := np.flatnonzero(chosen & given)):
            self.batch.start(worlds, [seeds[world] for world in worlds])
            self.batch.generator = None
        if self._lacks_seed():
            self._start_by_own_seed()
        elif len(worlds := np.flatnonzero(chosen & ~given)):
            self.batch.start(worlds)
        observations = self.batch.observe(np.flatnonzero(chosen))
        if self.render_mode == "human":
            self.render()
        return self.batch.encoding.hand_out(observations), self._infos(np.array(mask))

    def step(self, actions: ArrayLike) -> tuple[Array, Array, Array, Array, Infos]:
        # As `exclusive` does, whose wrapper costs a tenth of a small batch's step.
        """Apply `actions`, with a row for each slot, for one step of the task."""
        if not (lock := self.guard.lock).acquire(False):
            raise in_use()
        try:
            return self._step(actions)
        finally:
            lock.release()

    def _step(self, actions: ArrayLike) -> tuple[Array, Array, Array, Array, Infos]:
        batch, task = self.batch, self.batch.task
        ended_before = task.ended.nonzero()[0]
        if len(ended_before):
            if self.autoreset_mode is AutoresetMode.DISABLED:
                raise ResetNeeded(f"worlds {ended_before} have ended; reset them with a reset_mask")
            # The batch steps as one, but in these worlds the step is only a reset.
            self.simulator.logging.paused = bool(task.ended[0])
        observations = batch.encoding.hand_out(batch.step_and_observe(actions, ended_before))
        rewards = task.slot_rewards(self._slots_per_world)
        terminated, truncated = self._by_slot(task.terminated), self._by_slot(task.truncated)
        if self.autoreset_mode is AutoresetMode.SAME_STEP and task.ended.any():
            infos = self._restart_at_once(observations)
        else:
            infos = self._infos()
        result = observations, rewards, terminated, truncated, infos
        batch.simulator.check_finite(result)
        if batch.simulator.render_mode == "human":
            batch.simulator.render()
        return result

    def _restart_at_once(self, observations: Array) -> Infos:
        ended = self._by_slot(self.batch.task.ended)
        finals = {
            "final_info": self._infos(ended),
            "_final_info": ended.copy(),
            "_final_obs": ended.copy(),
        }
        last = np.full(self.num_envs, None, dtype=object)
        for slot, observation in zip(np.flatnonzero(ended), observations[ended], strict=True):
            last[slot] = observation
        self.batch.restart_ended(observations)
        return finals | {"final_obs": last} | self._infos()

    def _infos(self, mask: Array | None = None) -> Infos:
        """Of the slots in the `mask`, or of all."""
        task, given = self.batch.task, self._all if mask is None else mask
        captured, success = self._by_slot(task.truth.herd.captured), self._by_slot(task.won)
        infos = {
            "fraction_captured": captured if mask is None else captured * mask,
            "_fraction_captured": given.copy(),
            "is_success": success if mask is None else success & mask,
            "_is_success": given.copy(),
        }
        if self.batch.encoding.per_herder:
            infos["absent"], infos["_absent"] = self.batch.absent() & given, given.copy()
        return infos

    @exclusive
    def restore(self, snapshot: Snapshot) -> Array:
        """Go back to a snapshot, and return its observations. A `SwarmEnv`'s fills all slots."""
        return self.batch.encoding.hand_out(self.batch.restore(snapshot))

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return self.simulator.render()
        return tuple(map(self.batch.frame, range(self.worlds)))

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "simulator"):  # Gymnasium may close one that failed to be made
            self.simulator.close()


class DeviceVectorEnv(SwarmVectorEnv):
    """What `SwarmVectorEnv` makes for `backend="cuda"`. It gives tensors for arrays."""

    batch: Any = OnHost()
    simulator: Any = OnHost()

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        if self.autoreset_mode is AutoresetMode.DISABLED:
            raise ConfigError("cuda restarts worlds by itself", ("autoreset_mode",))
        self._everywhere = self._device.tensor(self._all)

    @cached_property
    def _device(self) -> "DeviceBatch":
        from swarmsim.envs.device import DeviceBatch  # it loads torch

        return DeviceBatch(self.batch, self.autoreset_mode is AutoresetMode.SAME_STEP)

    def reset(self, **keywords: Any) -> tuple["Tensor", Infos]:
        self._device.check()
        observations, infos = super().reset(**keywords)
        tensor = self._device.tensor
        return tensor(observations), {name: tensor(each) for name, each in infos.items()}

    @exclusive
    def step(self, actions: Any) -> tuple["Tensor", "Tensor", "Tensor", "Tensor", Infos]:
        outcome = self._device.step(actions)
        observations, infos = outcome.observations, self._infos_of(outcome, self._everywhere)
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            ended = outcome.terminated | outcome.truncated
            finals = {"final_obs": observations, "final_info": self._infos_of(outcome, ended)}
            observations = self._device.restart_ended()
            infos = self._infos_of(self._device.outcome(), self._everywhere) | finals
            infos |= {"_final_obs": ended, "_final_info": ended.clone()}
        if self._device.batch.simulator.render_mode == "human":
            self.render()
        return observations, outcome.rewards, outcome.terminated, outcome.truncated, infos

    def _infos_of(self, outcome: "Outcome", mask: "Tensor") -> Infos:
        infos = {
            "fraction_captured": outcome.fraction_captured * mask,
            "is_success": outcome.is_success & mask,
        }
        if self._device.batch.encoding.per_herder:
            infos["absent"] = outcome.absent & mask
        return infos | {f"_{name}": mask.clone() for name in infos}

    def restore(self, snapshot: Snapshot) -> "Tensor":
        return self._device.tensor(super().restore(snapshot))

    def state(self) -> "Tensor":
        return self._device.tensor(super().state())

    def expert(self, controller: object = "heuristic") -> "Tensor":
        actions = super().expert(controller)
        if self._device.outdated:
            self._device.check()
            del self._device
        return self._device.tensor(actions)

    def __getstate__(self) -> dict[str, object]:
        self.batch.state.backend.leave()
        return {name: value for name, value in vars(self).items() if name != "_device"}
