"""The natively batched Gymnasium vector environment."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from swarmsim.envs.batch import Batch
from swarmsim.errors import ConfigError
from swarmsim.kernels.compiler import Array
from swarmsim.seeds import as_seeds, derived_seeds
from swarmsim.state import Snapshot
from swarmsim.tasks import TaskConfig
from swarmsim.tasks.config import TaskSource

Infos = dict[str, Any]


class SwarmVectorEnv(VectorEnv[Any, Any, Any]):
    """`num_envs` worlds that behave as that many `SwarmEnv`s in a `SyncVectorEnv` would."""

    def __init__(
        self,
        task: TaskSource = "Gather-v0",
        num_envs: int = 1,
        overrides: Mapping[str, Any] | None = None,
        threads: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
    ) -> None:
        config = TaskConfig.load(task, overrides)
        limit = (
            {"task.horizon": min(max_episode_steps, config.task.horizon)}
            if max_episode_steps
            else {}
        )
        self.batch = Batch(config, limit, num_envs, threads, render_mode=render_mode)
        self.simulator, self.num_envs, self.render_mode = (
            self.batch.simulator,
            num_envs,
            render_mode,
        )
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = self.batch.metadata() | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = self.batch.encoding.observation_space
        self.single_action_space = self.batch.encoding.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._all = np.ones(num_envs, bool)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, Infos]:
        """An int gives world i `seed + i`. `options["reset_mask"]` resets only some worlds."""
        mask = (options or {}).get("reset_mask", self._all)
        if np.shape(mask) != (self.num_envs,) or np.asarray(mask).dtype != bool or not np.any(mask):
            raise ConfigError(f"reset_mask must be {self.num_envs} booleans, one at least true")
        seeds = derived_seeds(self.simulator.state.seed, "next")
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seeds = as_seeds(range(seed, seed + self.num_envs))
        elif seed is not None:
            if len(seed) != self.num_envs:
                raise ConfigError(f"{len(seed)} seeds were given for {self.num_envs} worlds")
            seeds = as_seeds(
                old if new is None else new for old, new in zip(seeds, seed, strict=True)
            )
        worlds = np.flatnonzero(mask if self.simulator.started else self._all)
        self.batch.task.reset(worlds, seeds[worlds])
        return self.batch.observe(), self._infos(np.array(mask))

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Infos]:
        batch, task = self.batch, self.batch.task
        ended_before = task.ended.nonzero()[0]
        if len(ended_before) and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(f"worlds {ended_before} have ended; reset them with a reset_mask")
        observations = batch.step_and_observe(actions)
        if len(ended_before):
            self._restart(ended_before, observations)
        outcome = task.team_rewards(), task.terminated.copy(), task.truncated.copy()
        same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
        infos = self._reset_at_once(observations) if same_step else self._infos()
        if self.render_mode == "human":
            self.simulator.render()
        return observations, *outcome, infos

    def _restart(self, worlds: Array, observations: Array) -> None:
        self.batch.reset(worlds)
        observations[worlds] = self.batch.encoding.observations[worlds]

    def _reset_at_once(self, observations: Array) -> Infos:
        ended = self.batch.task.ended
        worlds = ended.nonzero()[0]
        if not len(worlds):
            return self._infos()
        last = np.full(self.num_envs, None, dtype=object)
        for world in worlds:
            last[world] = observations[world].copy()
        finals = {"final_obs": last, "_final_obs": ended.copy()}
        finals |= {"final_info": self._infos(ended), "_final_info": ended.copy()}  # type: ignore[dict-item]
        self._restart(worlds, observations)
        return finals | self._infos()

    def _infos(self, mask: Array | None = None) -> Infos:
        captured, success = self.batch.task.truth.captured, self.batch.task.terminated
        present = self._all if mask is None else mask
        return {
            "fraction_captured": captured.copy() if mask is None else captured * mask,
            "_fraction_captured": present.copy(),
            "is_success": success.copy() if mask is None else success & mask,
            "_is_success": present.copy(),
        }

    def snapshot(self) -> Snapshot:
        return self.simulator.snapshot()

    def restore(self, snapshot: Snapshot) -> Array:
        """Go back to a snapshot, and return its observations."""
        return self.batch.restore(snapshot)

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return self.simulator.render()
        return tuple(map(self.batch.frame, range(self.num_envs)))

    def close_extras(self, **kwargs: Any) -> None:
        self.simulator.close()
