"""Telling what each wrapper round an env does to observations and actions."""

import math
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import wrappers
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor

from swarmsim.engine import Array
from swarmsim.errors import PolicyError
from swarmsim.policies.sb3 import adapters
from swarmsim.policies.sb3.adapters import Adapter
from swarmsim.policies.sb3.trial import (
    batch_of,
    is_env,
    subclass_is_transparent,
    wrapper_is_transparent,
)
from swarmsim.support.origins import is_ours

# These are not tried out, since some of them write files or open windows.
_TRANSPARENT = (
    Monitor,
    vec_env.VecCheckNan,
    vec_env.VecMonitor,
    vec_env.VecVideoRecorder,
    wrappers.ClipAction,  # our envs clip too
    wrappers.HumanRendering,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.TimeLimit,
)
_STEPPING = "reset", "step", "step_async", "step_wait"


def labels_of(owner: Any) -> list[Any]:
    """Those of an env's or a model's two spaces. A space that is not ours has None."""
    spaces = (getattr(owner, name, None) for name in ("observation_space", "action_space"))
    return [getattr(space, "swarmsim", None) for space in spaces]


def unwrap(env: Any) -> tuple[Any, list[Any]]:
    """What is within the wrappers, which may be a vector env, and those from the inside out."""
    chain: list[Any] = []
    while isinstance(env, gym.Wrapper | vec_env.VecEnvWrapper) and is_env(_inner(env)):
        chain, env = [env, *chain], _inner(env)
    return env, chain


def _inner(wrapper: gym.Wrapper | vec_env.VecEnvWrapper) -> gym.Env | vec_env.VecEnv:
    return wrapper.env if isinstance(wrapper, gym.Wrapper) else wrapper.venv


def adapters_of(wrapper: Any) -> list[Adapter]:
    """Raises a `PolicyError` if the wrapper does something that we cannot do again."""
    kind = type(wrapper)
    if kind is vec_env.VecNormalize and not wrapper.norm_obs:
        return []
    if kind in (vec_env.VecNormalize, wrappers.NormalizeObservation):
        statistics, clip = wrapper.obs_rms, vars(wrapper).get("clip_obs", math.inf)
        deviation = np.sqrt(statistics.var + wrapper.epsilon)
        return [adapters.Normalize(statistics.mean.tolist(), deviation.tolist(), float(clip))]
    if kind is vec_env.VecFrameStack:
        stack = wrapper.stacked_obs
        return [adapters.Stack(stack.n_stack, 1 if stack.channels_first else -1, 0.0)]
    if kind is wrappers.FrameStackObservation:
        padding = None if wrapper.padding_type == "reset" else wrapper.padding_value.tolist()
        return [adapters.Stack(wrapper.stack_size, None, padding)]
    if kind is wrappers.FlattenObservation:
        return [adapters.Flatten()]
    if kind is wrappers.RescaleObservation:
        return [adapters.RescaleObservation(*_affine(wrapper.func, wrapper.observation_space))]
    if kind is wrappers.RescaleAction:
        return [adapters.RescaleAction(*_affine(wrapper.func, wrapper.action_space))]
    if kind in _TRANSPARENT or wrapper_is_transparent(wrapper, _inner(wrapper)):
        return []
    raise PolicyError(f"its wrapper {kind.__name__} changes observations or actions")


def check_own_class(env: Any) -> None:
    """Raises a `PolicyError` if an env subclasses or holds one of ours, and changes it."""
    kind = type(env)
    known = next((each for each in kind.__mro__ if _is_known(each)), None)
    if known and all(_inherits(env, known, name) for name in _STEPPING):
        return
    held = [each for each in vars(env).values() if batch_of(each)]
    if patched := next((name for name in _STEPPING if name in vars(env)), None):
        raise PolicyError(f"its env has been given another {patched}, which cannot be tried out")
    if known and batch_of(env):
        unchanged = subclass_is_transparent(env, known)
    elif not known and len(held) == 1:
        unchanged = wrapper_is_transparent(env, held[0])
    elif held or any(labels_of(env)):
        raise PolicyError(f"what its env, {kind.__name__}, does with ours cannot be seen")
    else:  # it has nothing to do with ours
        return
    if not unchanged:
        raise PolicyError(f"its env, {kind.__name__}, changes the observations or actions")


def _is_known(kind: type) -> bool:
    return kind in (vec_env.DummyVecEnv, vec_env.SubprocVecEnv) or is_ours(kind)


def _inherits(env: gym.Env | vec_env.VecEnv, known: type, name: str) -> bool:
    return name not in vars(env) and getattr(type(env), name, None) is getattr(known, name, None)


def _affine(function: Callable[[Array], Array], space: Any) -> tuple[list[Any], list[Any]]:
    offset = function(np.zeros(space.shape))
    return (function(np.ones(space.shape)) - offset).tolist(), offset.tolist()
