"""Stable-Baselines3 models as policies. Importing this module loads torch."""

import json
import math
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import stable_baselines3 as sb3
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.dqn.policies import DQNPolicy
from stable_baselines3.sac.policies import SACPolicy
from stable_baselines3.td3.policies import TD3Policy
from torch import nn

from swarmsim.errors import PolicyError
from swarmsim.policies.base import Policy
from swarmsim.policies.functions import FunctionPolicy, global_generators_kept
from swarmsim.policies.network import Layer, Network, fitting_encoding
from swarmsim.tasks import Task
from swarmsim.tasks.encoding import Encoding

_ACTIVATIONS = {nn.Tanh: "tanh", nn.ReLU: "relu"}


def _modules(policy: Any) -> list[Any]:
    """The modules from observation to deterministic action; empty for an unknown policy."""
    if type(policy) is ActorCriticPolicy and not policy.squash_output:
        return [policy.pi_features_extractor, *policy.mlp_extractor.policy_net, policy.action_net]
    if type(policy) is SACPolicy and not policy.actor.use_sde:
        return [
            policy.actor.features_extractor,
            *policy.actor.latent_pi,
            policy.actor.mu,
            nn.Tanh(),
        ]
    if type(policy) is TD3Policy:
        return [policy.actor.features_extractor, *policy.actor.mu]
    if type(policy) is DQNPolicy:
        return [policy.q_net.features_extractor, *policy.q_net.q_net]
    return []


def _choices(space: Any) -> int | None:
    if isinstance(space, spaces.MultiDiscrete):
        return int(space.nvec[0])
    return int(space.n) if isinstance(space, spaces.Discrete) else None


def to_network(policy: Any, **details: Any) -> Network | None:
    """An independent copy of an `MlpPolicy`'s actor, or None if it is anything more."""
    modules, space = _modules(policy), policy.action_space
    if not modules or type(modules[0]) is not FlattenExtractor:
        return None
    if isinstance(space, spaces.Box) and not ((space.low == -1).all() and (space.high == 1).all()):
        return None
    layers: list[Layer] = []
    for module in modules[1:]:
        if type(module) is nn.Linear:
            weight, bias = (p.detach().cpu().numpy() for p in (module.weight, module.bias))
            layers.append(Layer(weight.T, bias, "identity"))
        elif type(module) in _ACTIVATIONS:
            layers[-1] = layers[-1]._replace(activation=_ACTIVATIONS[type(module)])
        else:
            return None
    return Network(layers, choices=_choices(space), **details)


class PredictPolicy(FunctionPolicy):
    """Any model with SB3's `predict`: recurrent, stochastic, or behind `VecNormalize`."""

    def __init__(self, model: Any, deterministic: bool, normalizer: Any) -> None:
        super().__init__(getattr(model, "policy", model))
        self.name, self.deterministic, self.normalizer = (
            type(model).__name__,
            deterministic,
            normalizer,
        )

    def encoding(self, task: Task) -> Encoding:
        observed, acted = self.function.observation_space, self.function.action_space
        sizes = math.prod(observed.shape), math.prod(acted.shape), _choices(acted)
        return fitting_encoding(partial(task.encoding, None, None), None, *sizes)

    def begin(self, seed: int) -> None:
        self._memory = None

    def act(self, encoding: Encoding) -> None:
        observations = encoding.observations.copy()
        if self.normalizer is not None:
            observations = self.normalizer.normalize_obs(observations)
        starts = np.full(encoding.slots, self._memory is None)
        actions, self._memory = self.function.predict(
            observations, self._memory, starts, self.deterministic
        )
        encoding.accept(actions)


def from_model(model: Any, deterministic: bool) -> Policy:
    normalizer = getattr(model, "get_vec_normalize_env", lambda: None)()
    if normalizer is not None and not normalizer.norm_obs:
        normalizer = None
    if deterministic and normalizer is None:
        # A model that is learning on our own VecEnv has the encoding that it was given there.
        batch = getattr(getattr(getattr(model, "env", None), "unwrapped", None), "batch", None)
        names = ("observation", "action", "per_herder") if batch else ()
        encoding = {name: getattr(batch.encoding, name) for name in names}  # type: ignore[union-attr]
        network = to_network(getattr(model, "policy", model), name=type(model).__name__, **encoding)
        if network is not None:
            return network
    return PredictPolicy(model, deterministic, normalizer)


def load_zip(path: Path) -> Any:
    """Unpickles the file, and so runs whatever code it holds."""
    try:
        with zipfile.ZipFile(path) as archive:
            saved = json.loads(archive.read("data"))
    except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise PolicyError(f"{path} is not a Stable-Baselines3 model: {error}") from None
    telltales = {"clip_range": sb3.PPO, "target_entropy": sb3.SAC, "policy_delay": sb3.TD3}
    telltales |= {"exploration_fraction": sb3.DQN}
    algorithm: Any = next((found for key, found in telltales.items() if key in saved), sb3.A2C)
    with global_generators_kept():  # loading reseeds them
        return algorithm.load(path, device="cpu")
