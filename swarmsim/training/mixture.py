"""Several tasks in one env, so that one network learns them all."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from swarmsim.engine import Array
from swarmsim.envs.infos import Infos, Report
from swarmsim.envs.sb3 import SwarmVecEnv, with_listed_infos
from swarmsim.errors import ConfigError, FixedError


class Mixture(VecEnv):
    """The slots of each of the `parts` in turn."""

    def __init__(self, parts: Sequence[SwarmVecEnv]) -> None:
        self.parts, first = parts, parts[0]
        self._edges = np.cumsum([0, *(part.num_envs for part in parts)])
        own = first.batch.encoding.observation
        for number, part in enumerate(parts[1:]):
            other = part.batch.encoding.observation.to_config()
            differing = [k for k, v in own.to_config().items() if other[k] != v]
            differing = [key for key in differing if key not in own.relative]
            if part.observation_space != first.observation_space or differing:
                problem = "this task fits the observation differently; set these in the recipe's"
                raise ConfigError(f"{problem}: {', '.join(differing)}", ("mixture", number))
        super().__init__(int(self._edges[-1]), first.observation_space, first.action_space)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        for number, part in enumerate(self.parts):
            part.seed(None if seed is None else seed * len(self.parts) + number)
        return [seed] * self.num_envs

    def reset(self) -> Array:
        return np.concatenate([part.reset() for part in self.parts])

    def absent(self) -> Array:
        return np.concatenate([part.absent() for part in self.parts])

    def step_whole(self, actions: Array) -> tuple[Array, Array, Array, Infos]:
        shares = zip(self.parts, pairwise(self._edges.tolist()), strict=True)
        steps = [part.step_whole(actions[first:end]) for part, (first, end) in shares]
        *columns, infos = zip(*steps, strict=True)
        observations, rewards, dones = map(np.concatenate, columns)
        report = Report.joined([each.report() for each in infos])
        return observations, rewards, dones, Infos(self.num_envs, lambda: report)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        return with_listed_infos(*self.step_whole(self._actions))

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [value for part in self.parts for value in part.get_attr(attr_name)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [each for part in self.parts for each in part.env_is_wrapped(wrapper_class)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise FixedError("the tasks of a mixture are fixed")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        raise FixedError("the tasks of a mixture are fixed")

    def close(self) -> None:
        for part in self.parts:
            part.close()
