"""The natively batched Stable-Baselines3 environment. Importing this module loads torch."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from swarmsim.config.documents import Overrides
from swarmsim.engine import Array
from swarmsim.envs.batch import Batch, HoldsBatch, OnHost, refuse_options
from swarmsim.envs.infos import Endings, Info, Infos, Report
from swarmsim.errors import ConfigError, DivergenceError, FixedError, unknown
from swarmsim.state.seeds import episode_seed, training_seeds
from swarmsim.support.exclusive import exclusive
from swarmsim.tasks.config import TaskSource


class SwarmVecEnv(HoldsBatch, VecEnv):
    """The `VecEnv` that `make_vec_env` makes, with a slot for each world or for each herder.

    The last info of an episode has `episode` statistics, as under SB3's `Monitor`. That of an
    absent herder has none, and each of its infos has `absent`. A herder that leaves or freezes is
    done on that step, with no statistics, and absent from the next.
    """

    def __init__(self, batch: Batch, seed: int | None = None) -> None:
        self._adopt(batch)
        encoding = batch.encoding
        self.num_envs = encoding.slots
        super().__init__(encoding.slots, encoding.observation_space, encoding.action_space)
        self.metadata = batch.metadata()
        self._slots_per_world = encoding.slots_per_world
        self._returns = np.zeros(encoding.slots)
        self._began = time.time()
        self._seed = episode_seed(seed)

    def set_options(
        self, options: list[dict[str, object]] | dict[str, object] | None = None
    ) -> None:
        for each in options if isinstance(options, list) else [options]:
            refuse_options(each)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset. Worlds get hashed seeds, so runs 0 and 1 share no episodes."""
        self._seed = episode_seed(seed)
        return [seed] * self.num_envs

    @exclusive
    def reset(self) -> Array:
        task = self.batch.task
        seeds = None if self._seed is None else training_seeds(self._seed, task.worlds)
        self.batch.reset(task.state.everywhere, seeds)
        self._seed, self._returns[:] = None, 0
        return self.batch.encoding.hand_out(self.batch.encoding.observations.copy())

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[Info]]:
        try:
            return with_listed_infos(*self.step_whole(self._actions))
        except DivergenceError as error:
            error.result = error.result and with_listed_infos(*error.result)
            raise

    @exclusive
    def step_whole(self, actions: Array) -> tuple[Array, Array, Array, Infos]:
        """`step`, with no work in Python for each slot."""
        batch = self.batch
        absent = batch.absent()
        batch.step(actions)
        rewards = batch.task.slot_rewards(self._slots_per_world).astype(np.float32)
        rewards[absent] = 0  # of one that has only just joined
        self._returns += rewards
        observations = batch.encoding.observations.copy()
        left = batch.absent() > absent
        dones = batch.task.ended.repeat(self._slots_per_world) | left
        report = Report(absent, self._endings(dones, left, observations) if dones.any() else None)
        if report.endings:
            self._returns[dones] = 0
            if batch.task.ended.any():
                batch.restart_ended(observations)
        infos = Infos(self.num_envs, lambda: report)
        result = batch.encoding.hand_out(observations), rewards, dones, infos
        self.simulator.check_finite(result)
        return result

    def _endings(self, dones: Array, left: Array, observations: Array) -> Endings:
        task, slots = self.batch.task, dones.nonzero()[0]
        by_world = task.truth.herd.captured, task.won, task.terminated, task.steps
        captured, won, terminated, steps = (x[slots // self._slots_per_world] for x in by_world)
        last, returns = observations[slots], self._returns[slots]
        elapsed = np.full(len(slots), self.elapsed())
        left = left[slots]
        return Endings(slots, last, captured, won, terminated | left, steps, returns, elapsed, left)

    def elapsed(self) -> float:
        """Seconds since it was made."""
        return time.time() - self._began

    @exclusive
    def absent(self) -> Array:
        """For each slot, whether its herder is absent now."""
        return self.batch.absent()

    def get_images(self) -> list[Array]:
        return [self.batch.frame(world) for world in range(self.batch.task.worlds)]

    def _slots(self, indices: VecEnvIndices) -> list[int]:
        chosen = [indices] if isinstance(indices, np.integer) else list(self._get_indices(indices))
        if not all(-self.num_envs <= slot < self.num_envs for slot in chosen):
            raise ConfigError(f"there are {self.num_envs} slots, and {indices} were asked for")
        return [int(slot) % self.num_envs for slot in chosen]

    def _require_all(self, slots: list[int], name: str) -> None:
        if len(set(slots)) < self.num_envs:
            raise ConfigError(f"{name} is shared by all the slots, so it takes no indices")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._slots(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name != "render_mode":
            raise FixedError(f"{attr_name} cannot be set; make another env, with overrides")
        self._require_all(self._slots(indices), attr_name)
        self.render_mode = value

    @exclusive
    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """`reset`, `observe`, `render` and `scene` are by slot; the others are for all slots."""
        slots, batch = self._slots(indices), self.batch
        worlds = [slot // self._slots_per_world for slot in slots]
        match method_name:
            case "reset":
                self._reset_slots(slots, *args, **kwargs)
                observations = batch.encoding.observations[slots]
                return list(zip(observations, map(batch.info, worlds), strict=True))
            case "observe":
                return list(batch.observe(np.unique(worlds), *args, **kwargs)[slots])
            case "scene":
                return [self.simulator.scene(world, *args, **kwargs) for world in worlds]
            case "render" if self.render_mode == "rgb_array":
                return [batch.frame(world, *args, **kwargs) for world in worlds]
            case "render" | "snapshot" | "restore" | "close":
                self._require_all(slots, method_name)
                owner = batch if method_name == "restore" else self.simulator
                return [getattr(owner, method_name)(*args, **kwargs)] * len(slots)
        known = "reset", "observe", "scene", "render", "snapshot", "restore", "close"
        raise FixedError(unknown("method", method_name, known))

    def _reset_slots(
        self, slots: list[int], *, seed: int | None = None, options: dict[str, object] | None = None
    ) -> None:
        refuse_options(options)
        worlds = np.unique(np.array(slots) // self._slots_per_world)
        if len(set(slots)) < len(worlds) * self._slots_per_world:
            raise ConfigError("a world's herders are reset together, so give all their indices")
        self.batch.reset(worlds, None if seed is None else [seed] * len(worlds))
        self._returns[slots] = 0

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._slots(indices)]

    def close(self) -> None:
        self.simulator.close()


class DeviceVecEnv(SwarmVecEnv):
    """One whose state a rollout keeps on a GPU, where callbacks must still be able to read it."""

    batch: Any = OnHost()
    simulator: Any = OnHost()


def with_listed_infos(
    observations: Array, rewards: Array, dones: Array, infos: Infos
) -> tuple[Array, Array, Array, list[Info]]:
    return observations, rewards, dones, infos.listed


def make_vec_env(
    task: TaskSource,
    num_envs: int = 1,
    *,
    per_herder: bool = False,
    seed: int | None = None,
    overrides: Overrides | None = None,
    threads: int = 1,
    render_mode: str | None = "rgb_array",
    backend: str | None = None,
) -> SwarmVecEnv:
    """A Stable-Baselines3 `VecEnv` that steps all its worlds as one batch.

    Args:
        task: A built-in task's name, a YAML file's path, a dict or a `TaskConfig`.
        num_envs: The number of worlds.
        per_herder: Whether each herder has a slot, rather than each world.
        seed: That of the first reset.
        overrides: New values for the task's dotted keys.
        threads: How many threads step the worlds.
        render_mode: `human`, `rgb_array`, or None for no rendering.
        backend: `cpu`, `python` or `cuda`; by default the current one.
    """
    return vec_env_of(
        Batch(task, overrides, num_envs, threads, per_herder, render_mode, backend), seed
    )


def vec_env_of(batch: Batch, seed: int | None = None) -> SwarmVecEnv:
    return (DeviceVecEnv if batch.simulator.backend == "cuda" else SwarmVecEnv)(batch, seed)
