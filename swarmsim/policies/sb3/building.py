"""Making the SB3 policy that a design describes, for training and again from a saved file.

A *design* is plain data: a recipe's `algorithm`, `network`, `layers` and `activation`, whether it
has `use_sde`, and any further `options` of the policy's class.
"""

from collections.abc import Mapping
from typing import Any

import stable_baselines3 as sb3
import torch
from gymnasium import Space
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from torch import nn

from swarmsim.config.imports import import_named
from swarmsim.engine import Array
from swarmsim.errors import ConfigError, PolicyError
from swarmsim.policies.functions import global_generators_kept
from swarmsim.policies.sb3.networks import Features, NetworkPolicy
from swarmsim.tasks import Observation

Design = Mapping[str, Any]


def algorithm_class(name: str) -> type[BaseAlgorithm]:
    found = import_named(name) if ":" in name else getattr(sb3, name)
    if not (isinstance(found, type) and issubclass(found, OnPolicyAlgorithm | OffPolicyAlgorithm)):
        bases = "Stable-Baselines3's OnPolicyAlgorithm or OffPolicyAlgorithm"
        raise ConfigError(f"{name} is not a subclass of {bases}")
    return found


def policy_of(
    design: Design, observation: Observation, privileged: int = 0
) -> tuple[type[BasePolicy], dict[str, Any]]:
    """The policy's class and its keywords. Only the critic sees the last `privileged` entries."""
    aliases = algorithm_class(design["algorithm"]).policy_aliases
    kind = next((each for name, each in aliases.items() if name.startswith("Mlp")), None)
    if kind is None:
        raise ConfigError("its policy_aliases have no MlpPolicy", ("algorithm",))
    activation = {"tanh": nn.Tanh, "relu": nn.ReLU}[design["activation"]]
    keywords = {"net_arch": list(design["layers"]), "activation_fn": activation}
    if privileged and kind is not ActorCriticPolicy:
        raise ConfigError("needs an algorithm with PPO's policy, such as A2C or TRPO", ("critic",))
    if privileged or design["network"]["type"] != "mlp":
        kind = NetworkPolicy if kind is ActorCriticPolicy else kind
        keywords["features_extractor_class"] = Features
        keywords["features_extractor_kwargs"] = {
            "network": design["network"],
            "observation": observation,
            "privileged": privileged,
        }
    return kind, {**design["options"], **keywords}


def _acting_state(policy: BasePolicy) -> dict[str, torch.Tensor]:
    """Less SB3's critics. The tensors are the policy's own."""
    critics = "critic", "value_net.", "mlp_extractor.value_net.", "lstm_critic."
    return {name: x for name, x in policy.state_dict().items() if not name.startswith(critics)}


def weights_of(policy: BasePolicy) -> dict[str, Array]:
    return {name: x.cpu().numpy().copy() for name, x in _acting_state(policy).items()}


def load_weights(policy: BasePolicy, weights: Mapping[str, Array]) -> None:
    state = _acting_state(policy)
    for name in sorted(state.keys() | weights.keys()):
        if name not in state or name not in weights or weights[name].shape != state[name].shape:
            raise PolicyError(f"its weights do not fit its network as that is now, at {name}")
        state[name].copy_(torch.tensor(weights[name]))


def rebuilt(
    design: Design,
    observation: Observation,
    spaces: tuple[Space, Space],
    weights: Mapping[str, Array],
) -> BasePolicy:
    """A policy for these spaces of observations and actions."""
    kind, keywords = policy_of(design, observation)
    keywords |= {"use_sde": True} if design["use_sde"] else {}  # not every class has this keyword
    with global_generators_kept():
        policy = kind(*spaces, lambda _: 0.0, **keywords)
    load_weights(policy, weights)
    return policy
