"""Telling what each wrapper round an env does to observations and actions. It loads torch."""

import math
from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import wrappers
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor

from swarmsim.engine import Array
from swarmsim.errors import PolicyError
from swarmsim.policies import adapters
from swarmsim.policies.adapters import Adapter
from swarmsim.policies.functions import global_generators_kept
from swarmsim.support.copies import copy_or_share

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
_TRIAL_STEPS = 3


def unwrap(env: Any) -> tuple[Any, list[Any]]:
    """The innermost env within reach, and the wrappers round it from the inside out."""
    chain: list[Any] = []
    while True:
        if isinstance(env, vec_env.DummyVecEnv):
            env = env.envs[0]
        elif isinstance(env, gym.Wrapper | vec_env.VecEnvWrapper):
            if not isinstance(_inner(env), gym.Env | vec_env.VecEnv):
                return env, chain
            chain, env = [env, *chain], _inner(env)
        else:
            return env, chain


def _inner(wrapper: Any) -> Any:
    return wrapper.env if isinstance(wrapper, gym.Wrapper) else wrapper.venv


def adapters_of(wrapper: Any, base: Any) -> list[Adapter]:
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
    if kind in _TRANSPARENT or _hands_on(wrapper, base):
        return []
    raise PolicyError(f"its wrapper {kind.__name__} changes observations or actions")


def _affine(function: Any, space: Any) -> tuple[list[Any], list[Any]]:
    offset = function(np.zeros(space.shape))
    return (function(np.ones(space.shape)) - offset).tolist(), offset.tolist()


class _Echo:
    """Takes the place of what a wrapper wraps. It makes up observations and notes the actions."""

    def _make_up(self, *slots: int) -> Array:
        shape = *slots, *self.observation_space.shape  # type: ignore[attr-defined]
        self.given = np.random.uniform(-1, 1, shape).astype(np.float32)
        return self.given.copy()


class _GymEcho(_Echo, gym.Wrapper[Any, Any, Any, Any]):
    def reset(self, **_: Any) -> Any:
        self.taken: list[Any] = []
        return self._make_up(), {"fraction_captured": 0.0, "is_success": False}

    def step(self, action: Any) -> Any:
        self.taken.append(action)
        return self._make_up(), 0.0, False, False, {"fraction_captured": 0.0, "is_success": False}


class _VecEcho(_Echo, vec_env.VecEnvWrapper):
    def reset(self) -> Any:
        self.taken: list[Any] = []
        return self._make_up(self.num_envs)

    def step_async(self, actions: Any) -> None:
        self.taken.append(actions)

    def step_wait(self) -> Any:
        slots = self.num_envs
        return (
            self._make_up(slots),
            np.zeros(slots),
            np.zeros(slots, bool),
            [{} for _ in range(slots)],
        )


def _hands_on(wrapper: Any, base: Any) -> bool:
    """Whether a copy of a wrapper leaves both alone, as one that shapes rewards does."""
    inner, single = _inner(wrapper), isinstance(wrapper, gym.Wrapper)
    if (wrapper.observation_space, wrapper.action_space) != (
        inner.observation_space,
        inner.action_space,
    ):
        return False
    if isinstance(wrapper, gym.ObservationWrapper | gym.ActionWrapper):
        return False
    echo: Any = _GymEcho(inner) if single else _VecEcho(inner)
    twin = object.__new__(type(wrapper))
    for name, value in vars(wrapper).items():
        vars(twin)[name] = echo if value is inner else copy_or_share(value)
    simulator = vars(base).get("simulator")  # which the wrapper may edit
    snapshot = simulator and simulator.state.snapshot()
    try:
        with global_generators_kept():
            np.random.seed(0)
            return _passes_trial(twin, echo, single)
    except Exception as error:
        name = type(wrapper).__name__
        raise PolicyError(f"its wrapper {name} could not be tried out ({error!r})") from error
    finally:
        if simulator:
            simulator.state.spread(snapshot)


def _passes_trial(twin: Any, echo: Any, single: bool) -> bool:
    space, sent = deepcopy(twin.action_space), []
    space.seed(0)
    alike = np.array_equal(twin.reset()[0] if single else twin.reset(), echo.given)
    for _ in range(_TRIAL_STEPS):
        sent.append(np.array(space.sample() if single else [space.sample()] * twin.num_envs))
        alike &= np.array_equal(twin.step(sent[-1].copy())[0], echo.given)
    return alike and np.array_equal(echo.taken, sent)
