"""PPO's loss and its gradient for SB3's `MlpPolicy` with continuous actions.

For networks this small, autograd and `torch.distributions` cost as much as the arithmetic.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from stable_baselines3.common.distributions import DiagGaussianDistribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import Tensor, nn

from swarmsim.training.perceptron import ACTIVATIONS, Perceptron

_HALF_LOG_TAU = math.log(math.tau) / 2


class Samples(NamedTuple):
    """Steps of a rollout, a row each."""

    observations: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor

    @classmethod
    def of(cls, rollout: Any) -> "Samples":
        arrays = (getattr(rollout, name) for name in cls._fields)
        return cls(*(torch.as_tensor(x, device=rollout.device).flatten(0, 1) for x in arrays))

    def shuffled(self, slots: int, size: int) -> Iterator["Samples"]:
        """The minibatches that SB3 would draw, which numbers the samples slot by slot."""
        slot, step = np.divmod(np.random.permutation(len(self.returns)), len(self.returns) // slots)
        order = torch.as_tensor(step * slots + slot, device=self.returns.device)
        for rows in order.split(size):
            yield Samples(*(each.index_select(0, rows) for each in self))


class GaussianMlp:
    """A view of a policy's own parameters."""

    def __init__(self, policy: Any) -> None:
        hidden, self.log_std = policy.mlp_extractor, policy.log_std
        self.actor = Perceptron(hidden.policy_net, policy.action_net, policy.activation_fn)
        self.critic = Perceptron(hidden.value_net, policy.value_net, policy.activation_fn)
        self.parameters = list(policy.parameters())

    @staticmethod
    def fits(policy: Any) -> bool:
        """Whether it is as SB3 builds it, with nothing frozen, hooked or replaced."""
        if type(policy) is not ActorCriticPolicy or policy.activation_fn not in ACTIVATIONS:
            return False
        pattern = nn.Linear, policy.activation_fn
        hidden = [
            list(each) for each in policy.mlp_extractor.children() if type(each) is nn.Sequential
        ]
        return (
            type(policy.action_dist) is DiagGaussianDistribution
            and type(policy.features_extractor) is FlattenExtractor
            and len(policy.observation_space.shape or ()) == 1
            and type(policy.action_net) is type(policy.value_net) is nn.Linear
            and len(hidden) == 2
            and all(tuple(map(type, each)) == pattern * (len(each) // 2) for each in hidden)
            and all(each.requires_grad for each in policy.parameters())
            and not any(x._forward_hooks or x._forward_pre_hooks for x in policy.modules())
        )

    def _log_prob(self, deviations: Tensor) -> Tensor:
        """Of actions that are so many standard deviations from the mean."""
        constant = self.log_std.sum() + _HALF_LOG_TAU * len(self.log_std)
        return torch.mv(deviations.square(), torch.full_like(self.log_std, -0.5)).sub_(constant)

    def act(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Sampled actions, values, and the actions' log probabilities."""
        mean = self.actor.forward(observations)
        noise = torch.randn_like(mean)
        actions = torch.addcmul(mean, noise, self.log_std.exp())
        return actions, self.critic.forward(observations), self._log_prob(noise)

    @torch.no_grad()
    def differentiate(
        self, batch: Samples, clip_range: float, entropy_weight: float, value_weight: float
    ) -> Tensor:
        """Set each parameter's gradient.

        Returns the policy loss, value loss, entropy, KL divergence and share of clipped ratios.
        """
        count, precision = len(batch.returns), torch.exp(-self.log_std)
        deviations = (batch.actions - self.actor.forward(batch.observations)) * precision
        log_ratio = self._log_prob(deviations) - batch.log_probs
        ratio = log_ratio.exp()
        bounded = ratio.clamp(1 - clip_range, 1 + clip_range)
        gain, bounded_gain = batch.advantages * ratio, batch.advantages * bounded
        # The loss's derivative by each log probability, which is zero where the bound holds.
        slope = gain * (gain <= bounded_gain) / -count
        self.actor.backward(slope[:, None] * deviations * precision)
        self.log_std.grad = slope @ deviations.square() - slope.sum() - entropy_weight

        errors = self.critic.forward(batch.observations) - batch.returns[:, None]
        self.critic.backward(errors * (2 * value_weight / count))
        entropy = self.log_std.sum() + (0.5 + _HALF_LOG_TAU) * len(self.log_std)
        terms = [-gain.minimum(bounded_gain), errors[:, 0].square(), entropy.expand(count)]
        return torch.stack([*terms, ratio - 1 - log_ratio, ratio != bounded]).mean(1)

    def clip_gradient(self, most: float) -> None:
        nn.utils.clip_grad_norm_(self.parameters, most, foreach=True)
