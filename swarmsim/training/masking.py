"""Stable-Baselines3's algorithms, made to learn nothing from the slots of absent herders."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.type_aliases import RolloutBufferSamples
from stable_baselines3.common.utils import explained_variance
from stable_baselines3.common.vec_env import VecNormalize

from swarmsim.engine import Array
from swarmsim.envs.infos import Info


def absent_in(infos: Sequence[Info]) -> Array:
    return np.array([info.get("absent", False) for info in infos], bool)


def absent_samples(rollout: Any) -> Array:
    """`[step, slot]`: a further column of a rollout buffer, which is made on first use."""
    if not hasattr(rollout, "absent"):
        rollout.absent = np.zeros((rollout.buffer_size, rollout.n_envs), bool)
    return rollout.absent


class Masking(BaseAlgorithm):
    """It comes before the algorithm among the bases, and knows absent herders by their infos."""

    def _update_info_buffer(self, infos: list[Info], dones: Array | None = None) -> None:
        self.log_episodes(infos, dones)

    def log_episodes(self, infos: Sequence[Info], dones: Array | None) -> None:
        """An absent herder's slot has none."""
        super()._update_info_buffer([{} if x.get("absent") else x for x in infos], dones)


class OnPolicyMasking(Masking, OnPolicyAlgorithm):
    """Minibatches are drawn as ever, and then lose the samples of absent herders."""

    def _update_info_buffer(self, infos: list[Info], dones: Array | None = None) -> None:
        """SB3 calls this on each step of a rollout, before it stores the step."""
        absent_samples(self.rollout_buffer)[self.rollout_buffer.pos] = absent_in(infos)
        super()._update_info_buffer(infos, dones)

    def train(self) -> None:
        rollout = self.rollout_buffer
        if not absent_samples(rollout).any():
            return super().train()
        with only_present(rollout):
            super().train()
        self._record_explained_variance()

    def _record_explained_variance(self) -> None:
        rollout = self.rollout_buffer
        present = ~absent_samples(rollout)
        present = present.T if rollout.generator_ready else present
        values, returns = (x.ravel()[present.ravel()] for x in (rollout.values, rollout.returns))
        self.logger.record("train/explained_variance", explained_variance(values, returns))


@contextmanager
def only_present(rollout: Any) -> Iterator[None]:
    """Meanwhile a buffer of any class gives no absent samples, and no empty minibatch."""
    present = ~absent_samples(rollout).T.ravel()  # SB3 numbers the samples slot by slot
    get, take, own = rollout.get, rollout._get_samples, dict(vars(rollout))

    def take_present(rows: Array, *more: VecNormalize | None) -> RolloutBufferSamples | None:
        return take(rows[present[rows]], *more) if present[rows].any() else None

    rollout._get_samples = take_present
    rollout.get = lambda batch_size=None: filter(None, get(batch_size))
    try:
        yield
    finally:
        for name in "get", "_get_samples":
            setattr(rollout, name, own[name]) if name in own else delattr(rollout, name)


class _OffPolicyMasking(Masking, OffPolicyAlgorithm):
    """A replay buffer takes a row from every slot, so an absent herder's repeats a teammate's.

    That teammate stays the same until a herder leaves or joins, which returns over several steps
    rely on.
    """

    def _store_transition(self, replay_buffer: Any, *transition: Any) -> None:
        def add(*columns: Any) -> None:
            *arrays, infos = columns
            if (present := ~absent_in(infos)).any():
                rows = np.where(present, np.arange(len(infos)), present.argmax())
                rows = np.maximum.accumulate(rows)
                replay_buffer.add(*(each[rows] for each in arrays), [infos[row] for row in rows])

        stand_in: Any = SimpleNamespace(add=add)
        super()._store_transition(stand_in, *transition)


@cache
def masked(algorithm: type) -> type:
    """A subclass of any on- or off-policy algorithm, under the same name."""
    if issubclass(algorithm, Masking):
        return algorithm
    masking = OnPolicyMasking if issubclass(algorithm, OnPolicyAlgorithm) else _OffPolicyMasking
    return type(algorithm.__name__, (masking, algorithm), {})
