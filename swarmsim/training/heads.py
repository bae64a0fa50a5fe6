"""The actor's and the critic's layers by kernels, on features that torch makes."""

from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import Tensor, nn

from swarmsim.engine import Array
from swarmsim.training.adam import as_matrix
from swarmsim.training.gaussian import SAMPLED, GaussianMlp
from swarmsim.training.masking import only_present


class Heads(GaussianMlp):
    """For a user's `network`. It acts on features, and hands torch the loss's gradient at them."""

    _has_features = True

    def __init__(
        self, policy: ActorCriticPolicy, steps: int, slots: int, batch_size: int, threads: int
    ) -> None:
        """The kernels take one thread, since torch's idle threads spin on the other cores."""
        super().__init__(policy, steps, slots, batch_size, 1)

    @staticmethod
    def fits(policy: ActorCriticPolicy, parameters: list[Tensor], rollout: RolloutBuffer) -> bool:
        """Any module of the user's runs in torch, with its hooks."""
        return True

    def _bind_features(self, policy: ActorCriticPolicy) -> list[tuple[nn.Parameter, Array]]:
        self._gradients = {x: torch.zeros_like(x) for x in policy.features_extractor.parameters()}
        return [(x, as_matrix(gradient)[None]) for x, gradient in self._gradients.items()]

    def _epochs(self, model: PPO) -> list[Array]:
        with only_present(model.rollout_buffer):
            return [self._epoch(model) for _ in range(model.n_epochs)]

    def _epoch(self, model: Any) -> Array:
        losses = []
        for batch in model.rollout_buffer.get(model.batch_size):
            features = model.policy.extract_features(batch.observations)
            columns = features, batch.actions, batch.old_log_prob, batch.advantages, batch.returns
            for name, column in zip(SAMPLED, columns, strict=True):
                getattr(self._samples, name)[: len(column)] = column.detach().numpy()
            losses.append(self._differentiate_features(len(features), len(features)))
            if features.requires_grad:
                self._backward(features)
            self._adam.step(model.max_grad_norm)
        return np.array(losses)

    def _backward(self, features: Tensor) -> None:
        at_features = torch.from_numpy(self._samples.gradients[0, : len(features)])
        found = torch.autograd.grad(
            features, [*self._gradients], at_features, materialize_grads=True
        )
        for gradient, value in zip(self._gradients.values(), found, strict=True):
            gradient.copy_(value)
