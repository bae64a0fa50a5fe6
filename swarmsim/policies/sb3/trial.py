"""Whether a user's wrapper passes observations and actions on unchanged, as reward shaping does.

Its class does not tell, so a copy of it takes a few steps on a stub, in place of the real env.
"""

from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from swarmsim.engine import Array
from swarmsim.errors import PolicyError
from swarmsim.policies.functions import global_generators_kept
from swarmsim.support.copies import copy_or_share
from swarmsim.tasks.encoding import Encoding

_STEPS = 3
_INFO = {"fraction_captured": 0.0, "is_success": False}


class _Stub:
    """It makes up observations and records the actions."""

    observation_space: Any

    def _make_up(self, *slots: int) -> Array:
        shape = *slots, *self.observation_space.shape
        self.made_up = np.random.uniform(-1, 1, shape).astype(np.float32)
        return self.made_up.copy()

    def close(self) -> None:
        """The real env stays open."""


class _GymStub(_Stub):
    def reset(self, **_: object) -> tuple[Array, dict[str, object]]:
        self.actions_received: list[object] = []
        return self._make_up(), dict(_INFO)

    def step(self, action: object) -> tuple[Array, float, bool, bool, dict[str, object]]:
        self.actions_received.append(action)
        return self._make_up(), 0.0, False, False, dict(_INFO)


class _VecStub(_Stub):
    num_envs: int

    def reset(self) -> Array:
        self.actions_received: list[object] = []
        return self._make_up(self.num_envs)

    def step_async(self, actions: object) -> None:
        self.actions_received.append(actions)

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, object]]]:
        slots = self.num_envs
        infos: list[dict[str, object]] = [{} for _ in range(slots)]
        return self._make_up(slots), np.zeros(slots), np.zeros(slots, bool), infos


def is_env(value: object) -> bool:
    return isinstance(value, gym.Env | VecEnv)


def batch_of(env: Any) -> Any:
    """That of an env of ours within any wrappers. None for anything else."""
    batch = vars(env.unwrapped).get("batch") if is_env(env) else None
    return batch if isinstance(getattr(batch, "encoding", None), Encoding) else None


def wrapper_is_transparent(outer: gym.Env | VecEnv, inner: gym.Env | VecEnv) -> bool:
    """For a wrapper, or for any env that holds the `inner` one."""
    if (
        outer.observation_space != inner.observation_space
        or outer.action_space != inner.action_space
        or isinstance(outer, gym.ObservationWrapper | gym.ActionWrapper)
    ):
        return False
    bases = (_GymStub, gym.Wrapper) if isinstance(inner, gym.Env) else (_VecStub, VecEnvWrapper)
    stub = type("Stub", bases, {})(inner)
    return _try_out(_copy_as(type(outer), outer, inner, stub), stub, batch_of(inner))


def subclass_is_transparent(env: Any, ours: type) -> bool:
    """In its copy, a stub comes between the subclass and our own class."""
    stub = type("Stub", (_GymStub if isinstance(env, gym.Env) else _VecStub, ours), {})
    copy = _copy_as(type(type(env).__name__, (type(env), stub), {}), env, env.batch, env.batch)
    return _try_out(copy, copy, env.batch)


def _copy_as(kind: type, env: Any, old: object, new: object) -> Any:
    """An object of this kind with copies of an env's attributes, and `new` in place of `old`."""
    copy: Any = object.__new__(kind)
    for name, value in vars(env).items():
        vars(copy)[name] = new if value is old else copy_or_share(value, is_env)
    return copy


def _try_out(env: Any, stub: Any, batch: Any) -> bool:
    snapshot = batch and batch.state.snapshot()  # since the env may move agents
    latest = batch and batch.encoding.latest
    try:
        with global_generators_kept():
            np.random.seed(0)
            return _passes(env, stub, batch)
    except Exception as error:
        raise PolicyError(f"its {type(env).__name__} could not be tried out ({error!r})") from error
    finally:
        if batch:
            batch.state.spread(snapshot)
            batch.encoding.latest = latest


def _passes(env: Any, stub: Any, batch: Any) -> bool:
    def is_unchanged(observation: Array) -> bool:
        """Having moved agents, a wrapper may rightly give what `observe` gives."""
        if batch and observation is batch.encoding.latest:
            return np.array_equal(observation, batch.encoding.observations[0])
        return np.array_equal(observation, stub.made_up)

    single = isinstance(env, gym.Env)
    space, sent = deepcopy(env.action_space), []
    space.seed(0)
    unchanged = is_unchanged(env.reset()[0] if single else env.reset())
    for _ in range(_STEPS):
        sent.append(np.array(space.sample() if single else [space.sample()] * env.num_envs))
        unchanged &= is_unchanged(env.step(sent[-1].copy())[0])
    return unchanged and np.array_equal(stub.actions_received, sent)
