"""Loading a model, and copying its policy: as a `Network` if it is a plain one."""

import inspect
import math
from copy import deepcopy
from functools import partial
from itertools import starmap
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.spaces import Space
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.dqn.policies import DQNPolicy
from stable_baselines3.sac.policies import SACPolicy
from stable_baselines3.td3.policies import TD3Policy
from torch import nn
from torch.nn import Module

from swarmsim.engine import Array
from swarmsim.errors import ConfigError, PolicyError
from swarmsim.policies.base import Policy
from swarmsim.policies.batched import Caller, batch_caller
from swarmsim.policies.functions import FunctionPolicy, global_generators_kept
from swarmsim.policies.network import Layer, Network, fitting_encoding
from swarmsim.policies.sb3.lineage import Lineage, lineage_of, owner_of
from swarmsim.policies.sb3.modules import Attention, Recurrent
from swarmsim.policies.sb3.networks import Features, NetworkPolicy
from swarmsim.support.copies import copy_or_share
from swarmsim.support.origins import is_users
from swarmsim.tasks import Action, Observation, Task
from swarmsim.tasks.encoding import Encoding

_ADVICE = (
    "score the model along with its env, as PPO.load(path, env=...) gives it, "
    "or a callable that does what the wrappers did"
)
_ACTIVATIONS = {nn.Tanh: "tanh", nn.ReLU: "relu"}


def _modules(policy: BasePolicy) -> list[object]:
    """The modules from observation to deterministic action; empty for an unknown policy."""
    if type(policy) in (ActorCriticPolicy, NetworkPolicy) and not policy.squash_output:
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


def _choices(space: Space) -> int | None:
    if isinstance(space, spaces.MultiDiscrete):
        return int(space.nvec[0])
    return int(space.n) if isinstance(space, spaces.Discrete) else None


def _before_layers(extractor: Module) -> dict[str, list[tuple[object, str]]] | None:
    """A `Network`'s `attention` and `gates`, as linear modules with their activations."""
    if type(extractor) is not Features:
        return {} if type(extractor) is FlattenExtractor else None
    parts, module = {}, extractor.module
    if type(module) is Recurrent:
        parts["gates"], module = [(module.gates, "tanh")], module.inner
    if type(module) is Attention:
        rows = (module.hidden, "relu"), (module.values, "relu")
        return parts | {"attention": [*rows, (module.scores, "identity")]}
    return parts if type(module) is nn.Identity else None


def _parts(policy: BasePolicy) -> dict[str, list[tuple[nn.Linear, str]]] | None:
    """The same with its `layers`, or None if the actor is anything more."""
    modules, layers = _modules(policy), list[tuple[nn.Linear, str]]()
    if not modules or (parts := _before_layers(modules[0])) is None:
        return None
    for module in modules[1:]:
        if type(module) is nn.Linear:
            layers.append((module, "identity"))
        elif type(module) in _ACTIVATIONS:
            layers[-1] = layers[-1][0], _ACTIVATIONS[type(module)]
        else:
            return None
    return parts | {"layers": layers}


def _layer(linear: Module, activation: str) -> Layer:
    weight, bias = (each.detach().cpu().numpy() for each in (linear.weight, linear.bias))
    return Layer(weight.T, bias, activation)


def to_network(policy: BasePolicy, **details: Any) -> Network | None:
    """An independent copy of a policy's actor, or None if kernels cannot run it."""
    parts, space = _parts(policy), policy.action_space
    if parts is None:
        return None
    if isinstance(space, spaces.Box) and not ((space.low == -1).all() and (space.high == 1).all()):
        return None
    layers: dict[str, Any] = {name: list(starmap(_layer, each)) for name, each in parts.items()}
    return Network(choices=_choices(space), **layers, **details)


def load_actor(policy: BasePolicy, network: Network) -> None:
    """The inverse of `to_network`."""
    for name, modules in (_parts(policy) or {}).items():
        for (module, _), layer in zip(modules, getattr(network, name), strict=True):
            module.weight.data.copy_(torch.tensor(layer.weight.T))
            module.bias.data.copy_(torch.tensor(layer.bias))


def _check_fits(lineage: Lineage, policy: Any, task: Task, encoding: Encoding) -> None:
    """Where the lineage does not tell a policy's encoding, it must agree with the task's."""
    if lineage.outdated:
        lineup = task.side.lineup
        own = Lineage(lineup.observation.fitted(task.senses), lineup.action).to_label()
        if any(lineage.to_label()[part] != own[part] for part in ("observation", "action")):
            problem = "it went on learning after it was loaded, so the file does not tell on what"
            raise PolicyError(f"{problem}; {_ADVICE}")
    if lineage.observation is None and not lineage.adapters:
        for name in "observation_space", "action_space":
            its, ours = getattr(policy, name), getattr(encoding, name)
            if its != ours:
                raise PolicyError(f"its {name} is {its}, and the task's {ours}; {_ADVICE}")


class _UncertainNetwork(Network):
    """One whose lineage is outdated or unknown."""

    lineage: Lineage
    observation_space: Any
    action_space: Any

    def encoding(self, task: Task) -> Encoding:
        _check_fits(self.lineage, self, task, encoding := super().encoding(task))
        return encoding


class ModelPolicy(FunctionPolicy):
    """Any model with SB3's `predict`: recurrent, stochastic, or behind wrappers."""

    can_sample = True

    def __init__(self, predictor: Any, name: str, deterministic: bool, lineage: Lineage) -> None:
        super().__init__(predictor)
        self.name, self.deterministic, self.lineage = name, deterministic, lineage
        # Sampled actions would depend on the batch, and a user's `predict` may hold anything.
        self.sequential = not deterministic or not isinstance(predictor, BasePolicy)

    def encoding(self, task: Task) -> Encoding:
        lineage, model = self.lineage, self.function
        encode = partial(task.encoding, lineage.observation, lineage.action)
        self._adapters = deepcopy(lineage.adapters)
        sizes = math.prod(model.observation_space.shape), math.prod(model.action_space.shape)
        encoding = fitting_encoding(
            encode, lineage.per_herder, *sizes, _choices(model.action_space), self._observed_size
        )
        _check_fits(lineage, model, task, encoding)
        return encoding

    def _observed_size(self, encoding: Encoding) -> int:
        self.begin(0)
        try:
            return self._observe(encoding)[0].size
        except ValueError:  # a normaliser of another size
            return encoding.observations.shape[1]

    def _observe(self, encoding: Encoding) -> Array:
        observations = encoding.observations.copy()
        for adapter in self._adapters:
            observations = adapter.observation(observations)
        return observations

    def memory_holder(self) -> None:
        """None: its memory is the state that `predict` returns."""

    def begin(self, seed: int) -> None:
        self._state: Any = None
        self._chunked: Caller | None = None
        for adapter in self._adapters:
            adapter.begin()
        if not self.deterministic and getattr(self.function, "use_sde", False):
            self.function.reset_noise()

    def _predict(self, observations: Array, last: Any) -> tuple[Array, Any]:
        """`last` is None when episodes begin, and then holds the model's own state."""
        starts, state = np.full(len(observations), last is None), last and last[0]
        actions, state = self.function.predict(observations, state, starts, self.deterministic)
        return actions, [state]

    def act(self, encoding: Encoding) -> None:
        if self.sequential and not self.one_by_one:
            actions, self._state = self._predict(self._observe(encoding), self._state)
        else:
            slots = encoding.slots_per_world
            self._chunked = self._chunked or batch_caller(self._predict, slots, self.one_by_one)
            actions = self._chunked(self._observe(encoding))
        for adapter in reversed(self._adapters):
            actions = adapter.action(actions)
        encoding.accept(actions)


def from_model(model: BaseAlgorithm, deterministic: bool) -> Policy:
    """An independent copy of a model's policy, with all that it was trained on."""
    model = owner_of(model)
    name, lineage = type(model).__name__, lineage_of(model)
    if lineage.missing is None and model.observation_space.shape is None:
        lineage.missing = f"it observes a {type(model.observation_space).__name__}, not one array"
    if lineage.missing:
        raise PolicyError(
            f"this model cannot be scored as it was trained: {lineage.missing}; {_ADVICE}"
        )
    try:
        lineage.observation = lineage.observation and Observation.from_config(lineage.observation)
        lineage.action = lineage.action and Action.from_config(lineage.action)
    except ConfigError as error:
        raise PolicyError(
            f"the encoding that this model was trained on is missing: {error}"
        ) from None

    own_predict = any(is_users(kind) and "predict" in vars(kind) for kind in type(model).__mro__)
    predictor = model if own_predict else getattr(model, "policy", model)
    if deterministic and not lineage.adapters and (network := to_network(predictor)):
        return _with_lineage(network, name, lineage, predictor)
    return ModelPolicy(
        model if own_predict else copy_or_share(predictor), name, deterministic, lineage
    )


def _with_lineage(network: Network, name: str, lineage: Lineage, policy: BasePolicy) -> Network:
    encoding = deepcopy((lineage.observation, lineage.action, lineage.per_herder))
    given = network.layers, *encoding, network.choices
    more: dict[str, Any] = {"name": name, "attention": network.attention, "gates": network.gates}
    if lineage.observation is not None and not lineage.outdated:
        return Network(*given, **more)
    uncertain = _UncertainNetwork(*given, **more)
    uncertain.lineage = lineage
    uncertain.observation_space = policy.observation_space
    uncertain.action_space = policy.action_space
    return uncertain


def load_zip(path: Path) -> Any:
    """The parts of a model that act, whatever its algorithm. Unpickling runs the file's code."""
    try:
        with global_generators_kept():
            data: Any
            data, parameters, _ = load_from_zip_file(path, device="cpu")
            # An algorithm gives its policy these, besides the keywords that it was given for it.
            given = {
                name: data.get(name) for name in ("observation_space", "action_space", "use_sde")
            }
            given["lr_schedule"] = lambda _: 0.0
            accepted = inspect.signature(data["policy_class"]).parameters
            passes_on = any(each.kind is each.VAR_KEYWORD for each in accepted.values())
            keywords = {k: v for k, v in given.items() if k in accepted or (passes_on and v)}
            policy = data["policy_class"](**keywords | data["policy_kwargs"])
            policy.load_state_dict(parameters["policy"])
    except Exception as error:  # unpickling may raise anything
        raise PolicyError(f"{path} is not a usable Stable-Baselines3 model: {error!r}") from error
    return SimpleNamespace(**data | {"policy": policy, "predict": policy.predict})
