"""A recipe's `network` as part of an SB3 policy."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, MlpExtractor
from torch import Tensor, nn
from torch.nn import Module

from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.policies.attention import rows_of
from swarmsim.policies.designs import NETWORKS, module_class
from swarmsim.policies.sb3.modules import Attention, Recurrent
from swarmsim.tasks import AgentSet, Observation


def _built_in(block: Mapping[str, Any], size: int, observation: Observation) -> nn.Module:
    module = nn.Identity()
    if block["type"] != "mlp" and isinstance(observation, AgentSet):
        places = rows_of(observation), observation.fellows or 0
        module = Attention(*places, block["width"], block["heads"])
    if block["type"] == "recurrent":
        return Recurrent(module, module(torch.zeros(1, size)).shape[1], block["memory"])
    return module


class Features(BaseFeaturesExtractor):
    """The module that a `network` block names. The last `privileged` entries go round it.

    One with a `state_size` has memory, and takes and returns a state.
    """

    def __init__(
        self,
        space: spaces.Box,
        network: Mapping[str, Any],
        observation: Observation,
        privileged: int = 0,
    ) -> None:
        super().__init__(space, 1)
        self.observed, self.privileged = space.shape[0] - privileged, privileged
        parameters = dict(network)
        name = parameters.pop("type")
        kind = None if name in NETWORKS else module_class(name)
        own_space = spaces.Box(space.low[: self.observed], space.high[: self.observed])
        try:
            self.module = (
                kind(own_space, **parameters)
                if kind
                else _built_in(network, self.observed, observation)
            )
            self.state_size = int(getattr(self.module, "state_size", 0))
            with torch.no_grad():  # in eval mode, so that no running statistics change
                features, _ = self.eval().step(torch.zeros(2, *space.shape), self.blank(2))
            _, self._features_dim = features.shape
        except Exception as error:  # a user's module may raise anything
            form = "it is made from the observation space, and maps [slot, entry] to features"
            raise ConfigError(f"{name} failed with {error!r}; {form}", ("network",)) from error

    def apply(self, _initialise: object) -> Self:
        """SB3 would overwrite the weights that the module began with."""
        return self

    def blank(self, slots: int) -> Tensor:
        """The state as episodes begin."""
        device = next((each.device for each in self.parameters()), None)
        return torch.zeros(slots, self.state_size, device=device)

    def forward(self, observations: Tensor) -> Tensor:
        return self._beside_truth(self.module(observations[:, : self.observed]), observations)

    def step(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The features, and the next state."""
        if not self.state_size:
            return self(observations), state
        features, state = self.module(observations[:, : self.observed], state)
        return self._beside_truth(features, observations), state

    def unroll(self, observations: Tensor, state: Tensor, kept: Tensor) -> Tensor:
        """The features of `[step, slot, entry]`. Where `kept` is 0, an episode begins."""
        if isinstance(self.module, Recurrent):
            features = self.module.unroll(observations[..., : self.observed], state, kept)
            return self._beside_truth(features, observations)
        steps = []
        for observed, keeping in zip(observations, kept, strict=True):
            features, state = self.step(observed, state * keeping)
            steps.append(features)
        return torch.stack(steps)

    def _beside_truth(self, features: Tensor, observations: Tensor) -> Tensor:
        truth = observations[..., self.observed :]
        return torch.cat([features, truth], -1) if self.privileged else features


class Sequences(NamedTuple):
    """A minibatch's observations, for a network with memory: the whole rollouts of some slots."""

    observations: Tensor  # [step, slot, entry]
    state: Tensor  # as the rollout began
    kept: Tensor  # [step, slot, 1]: 0 where an episode begins, and else 1
    samples: Tensor  # those that count, numbered step by step


class _Heads(MlpExtractor):
    """The critic takes all the features, and the actor only those that are not `privileged`."""

    def __init__(self, features: int, privileged: int, *layers: Any) -> None:
        super().__init__(features, *layers)
        self._own = features - privileged
        actor = MlpExtractor(self._own, *layers)
        self.policy_net, self.latent_dim_pi = actor.policy_net, actor.latent_dim_pi

    def forward_actor(self, features: Tensor) -> Tensor:
        return self.policy_net(features[:, : self._own])


class NetworkPolicy(ActorCriticPolicy):
    """SB3's actor and critic on shared `Features`, which may have memory and privileged entries."""

    features_extractor: Features

    def _build_mlp_extractor(self) -> None:
        sizes = self.features_dim, self.features_extractor.privileged
        self.mlp_extractor = _Heads(*sizes, self.net_arch, self.activation_fn, self.device)

    def extract_features(
        self, obs: Tensor | Sequences, features_extractor: Module = None
    ) -> Tensor:
        if not isinstance(obs, Sequences):
            return self.features_extractor(obs)
        return self.features_extractor.unroll(*obs[:3]).flatten(0, 1).index_select(0, obs.samples)

    def distribution_of(self, features: Tensor) -> Distribution:
        return self._get_action_dist_from_latent(self.mlp_extractor.forward_actor(features))

    def values_of(self, features: Tensor) -> Tensor:
        return self.value_net(self.mlp_extractor.forward_critic(features))

    @torch.no_grad()
    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Array | None = None,
        deterministic: bool = False,
    ) -> tuple[Any, Any]:
        """As SB3's. With memory, the `state` is None as the episodes begin."""
        extractor = self.features_extractor
        if not extractor.state_size:
            return super().predict(observation, state, episode_start, deterministic)
        self.set_training_mode(False)
        observed, is_batch = self.obs_to_tensor(observation)
        state = extractor.blank(len(observed)) if state is None else state
        if episode_start is not None:
            state = state * ~torch.as_tensor(episode_start, dtype=torch.bool).reshape(-1, 1)
        features, state = extractor.step(observed, state)
        actions = self.distribution_of(features).get_actions(deterministic).cpu().numpy()
        actions = actions if is_batch else actions[0]
        is_continuous = isinstance(self.action_space, spaces.Box)
        return np.clip(actions, -1, 1) if is_continuous else actions, state
