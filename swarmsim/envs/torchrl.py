"""The natively batched TorchRL environment. It needs the extra `marl`."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from tensordict import TensorDict, TensorDictBase
from torchrl.data import Bounded, Categorical, Composite, TensorSpec, Unbounded
from torchrl.envs import EnvBase

from swarmsim.config.documents import Overrides
from swarmsim.engine import Array
from swarmsim.envs.batch import Batch
from swarmsim.errors import ConfigError, unknown
from swarmsim.state.seeds import episode_seed, training_seeds
from swarmsim.tasks import Task
from swarmsim.tasks.config import TaskSource
from swarmsim.tasks.encoding import Encoding
from swarmsim.tasks.teams import Lineup

_ENDINGS = "done", "terminated", "truncated"
_ROOT_KEYS = *_ENDINGS, "state", "info", "next", "collector"


def group_name(lineup: Lineup) -> str:
    return lineup.populations[0] if lineup.team else "herders"


class _Group:
    """The learners of one side. Its arrays and specs are `[world, agent, …]`."""

    def __init__(self, task: Task, encoding: Encoding) -> None:
        self.task, self.encoding = task, encoding
        self.shape = task.worlds, encoding.slots_per_world
        self._varies = task.side.team.group.varies

    def specs(self) -> dict[str, dict[str, TensorSpec]]:
        shape, encoding = self.shape, self.encoding
        observation = _spec_of(encoding.observation_space, shape)
        return {
            "observation": {"observation": observation, "mask": _flags(shape)},
            "action": {"action": _spec_of(encoding.action_space, shape)},
            "reward": {"reward": Unbounded((*shape, 1))},
            "done": {name: _flags((*shape, 1)) for name in _ENDINGS if self._varies},
        }

    def present(self) -> Array:
        return ~self.task.absent_slots(self.shape[1], per_herder=True).reshape(self.shape)

    def observed(self) -> dict[str, Array]:
        observations = self.encoding.observations.reshape(*self.shape, -1).copy()
        return {"observation": observations, "mask": self.present()}

    def outcome(self, acted: Array) -> dict[str, Array]:
        """After a step, at whose start the agents that `acted` were present."""
        task, result = self.task, self.observed()
        present, rewards = result["mask"], task.slot_rewards(self.shape[1]).reshape(self.shape)
        result["reward"] = np.where(acted & present, rewards, 0).astype(np.float32)[..., None]
        if self._varies:
            terminated, truncated = task.terminated[:, None], task.truncated[:, None]
            result |= _endings(terminated | ~present, truncated & present)
        return result


class SwarmTorchRLEnv(EnvBase):
    """`num_envs` worlds, with a batch size of `[num_envs]`.

    The group `herders` has `[world, herder, …]` of `observation`, `mask`, `action` and `reward`.
    Each other population among `task.learners` is such a group too, under its name. At the root
    are the true `state`, the `info`, and the flags that end a world's episode.

    Args:
        task: A built-in task's name, a YAML file's path, a dict or a `TaskConfig`.
        num_envs: The number of worlds.
        overrides: New values for the task's dotted keys.
        seed: That of the first reset.
        threads: How many threads step the worlds.
        device: Where its tensors are put.
        backend: `cpu`, `python` or `cuda`; by default the current one.
    """

    def __init__(
        self,
        task: TaskSource = "Gather-v0",
        num_envs: int = 1,
        overrides: Overrides | None = None,
        *,
        seed: int | None = None,
        threads: int = 1,
        device: str | torch.device = "cpu",
        backend: str | None = None,
    ) -> None:
        batch = Batch(task, overrides, num_envs, threads, True, backend=backend, every_side=True)
        super().__init__(device=device, batch_size=[num_envs])
        self.batch, self.simulator = batch, batch.simulator
        self._next_seed = episode_seed(seed)
        self._groups: dict[str, _Group] = {}
        self.group_map: dict[str, list[str]] = {}
        for seen, encoding in batch.learners:
            if (name := group_name(seen.side.lineup)) in (*_ROOT_KEYS, *self._groups):
                raise ConfigError("TorchRL has another use for this name", ("populations", name))
            self._groups[name] = _Group(seen, encoding)
            self.group_map[name] = seen.side.lineup.agent_names
        self._set_specs()

    def _set_specs(self) -> None:
        world, scalar = self.batch_size, (*self.batch_size, 1)
        info = Composite(
            fraction_captured=Bounded(0, 1, scalar), is_success=_flags(scalar), shape=world
        )
        roots = {
            "observation": {"state": _spec_of(self.batch.state_space, world), "info": info},
            "action": {},
            "reward": {},
            "done": {name: _flags(scalar) for name in _ENDINGS},
        }
        for kind, root in roots.items():
            for name, group in self._groups.items():
                if specs := group.specs()[kind]:
                    root[name] = Composite(specs, shape=group.shape)
            setattr(self, f"{kind}_spec", Composite(root, shape=world))

    def _set_seed(self, seed: int | None) -> None:
        """Worlds get hashed seeds at their next reset, so runs 0 and 1 share no episodes."""
        self._next_seed = episode_seed(seed)

    def _reset(self, tensordict: TensorDictBase | None = None) -> TensorDictBase:
        everywhere = worlds = self.simulator.state.everywhere
        if tensordict is not None and "_reset" in tensordict and self.simulator.started:
            worlds = everywhere[tensordict["_reset"].numpy(force=True).ravel()]
        if len(worlds):
            seed, self._next_seed = self._next_seed, None
            seeds = None if seed is None else training_seeds(seed, len(everywhere))[worlds]
            self.batch.reset(worlds, seeds)
        return self._packed({name: group.observed() for name, group in self._groups.items()})

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        if "_step" not in tensordict:
            return self._step_all(tensordict)
        # A batch steps as one, so the worlds that TorchRL leaves out are put back afterwards.
        state, stepping = self.batch.state, tensordict["_step"].ravel()
        kept, result = state.snapshot(), self._step_all(tensordict)
        for name, array in state.arrays.items():
            np.copyto(array, kept[name], where=~stepping.numpy(force=True))
        self.batch.observe(state.everywhere[:0])  # actions refer to its frames and its targets
        return result.where(stepping, self._skip_tensordict(tensordict))

    def _step_all(self, tensordict: TensorDictBase) -> TensorDictBase:
        batch, groups = self.batch, self._groups
        acted = {name: group.present() for name, group in groups.items()}
        for name, group in groups.items():
            group.encoding.accept(tensordict[name, "action"].flatten(0, 1).numpy(force=True))
        batch.step(batch.encoding.actions)
        self.simulator.check_finite()
        outcomes = {name: group.outcome(acted[name]) for name, group in groups.items()}
        return self._packed(outcomes, **_endings(batch.task.terminated, batch.task.truncated))

    def _packed(self, groups: dict[str, dict[str, Array]], **root: object) -> TensorDictBase:
        task = self.batch.task
        root["state"] = self.batch.true_state()
        root["info"] = {
            "fraction_captured": task.truth.herd.captured.astype(np.float32)[:, None],
            "is_success": task.won[:, None].copy(),
        }
        for name, arrays in groups.items():
            root[name] = TensorDict(arrays, self._groups[name].shape, device=self.device)
        return TensorDict(root, self.batch_size, device=self.device)

    def render(self, mode: str = "rgb_array") -> Array:
        """A frame of the first world. The only `mode` is `rgb_array`."""
        if mode != "rgb_array":
            raise ConfigError(unknown("mode", mode, ["rgb_array"]))
        return self.batch.frame(0)

    def close(self, *, raise_if_closed: bool = True) -> None:
        self.simulator.close()
        super().close(raise_if_closed=raise_if_closed)


def _flags(shape: tuple[int, ...]) -> TensorSpec:
    return Categorical(2, shape, dtype=torch.bool)


def _spec_of(space: Any, leading: tuple[int, ...]) -> TensorSpec:
    if isinstance(space, Discrete):
        return Categorical(int(space.n), leading)
    low, high = (torch.tensor(each) for each in (space.low, space.high))
    return Bounded(low, high, space.shape, dtype=low.dtype).expand(*leading, *space.shape)


def _endings(terminated: Array, truncated: Array) -> dict[str, Array]:
    flags = terminated | truncated, terminated, truncated
    return {name: each[..., None].copy() for name, each in zip(_ENDINGS, flags, strict=True)}
