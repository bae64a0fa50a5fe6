"""Acting and learning by kernels, for SB3's `MlpPolicy` with continuous actions.

For networks this small, torch's dispatch and autograd cost several times the arithmetic.
"""

from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.distributions import DiagGaussianDistribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor, MlpExtractor
from torch import Tensor, nn

from swarmsim.engine import Array, Schedule, backend_named, bind
from swarmsim.training import stock
from swarmsim.training.adam import Adam, is_plain_adam, moments_of
from swarmsim.training.masking import absent_samples
from swarmsim.training.objective import HALF_LOG_TAU, Loss, Samples, differentiate, predict
from swarmsim.training.perceptron import ACTIVATIONS, gradients_of, perceptron

# A thread with fewer samples of a minibatch would spend most of its time on the weights.
_FEWEST_SAMPLES = 256
SAMPLED = "observations", "actions", "log_probs", "advantages", "returns"
_VIEWS: "WeakKeyDictionary[Any, tuple[Any, GaussianMlp]]" = WeakKeyDictionary()


def acts_as_stock(policy: ActorCriticPolicy) -> bool:
    """Whether it is SB3's own class with no hook or patch, whatever modules it has been given."""
    if type(policy) is not ActorCriticPolicy or type(policy.mlp_extractor) is not MlpExtractor:
        return False
    skipped = stock.skipped_in_acting(policy) + stock.calls_of([policy])
    return stock.are_stock(skipped) and not any(stock.hooks_of(policy.modules()))


def compiled(model: Any) -> "GaussianMlp | None":
    """The view of a model's policy, if it can have one. Binding is slow, so it is kept."""
    policy, rollout = model.policy, model.rollout_buffer
    if not _has_plain_heads(policy, parameters := list(policy.parameters())):
        return None
    if not (view := next((x for x in model.views if x.fits(policy, parameters, rollout)), None)):
        return None
    tensors = (x for each in parameters for x in (each, *moments_of(policy.optimizer, each)))
    sizes = rollout.buffer_size, rollout.n_envs, model.batch_size, torch.get_num_threads()
    addresses = [each.data_ptr() for each in tensors]
    key = view, sizes, policy.activation_fn, id(policy.optimizer), addresses
    if policy not in _VIEWS or _VIEWS[policy][0] != key:
        _VIEWS[policy] = key, view(policy, *sizes)
    return _VIEWS[policy][1]


def _has_plain_heads(policy: ActorCriticPolicy, parameters: list[Tensor]) -> bool:
    """Whether its actor, critic and optimiser are as SB3 builds them, with nothing frozen."""
    if not isinstance(policy, ActorCriticPolicy) or policy.activation_fn not in ACTIVATIONS:
        return False
    pattern = nn.Linear, policy.activation_fn
    hidden = _hidden_layers(policy)
    return (
        type(policy.action_dist) is DiagGaussianDistribution
        and type(policy.action_net) is type(policy.value_net) is nn.Linear
        and len(hidden) == 2
        and all(tuple(map(type, each)) == pattern * (len(each) // 2) for each in hidden)
        and all(x.is_cpu and x.dtype == torch.float32 and x.is_contiguous() for x in parameters)
        and all(type(x) is nn.Parameter and x.requires_grad for x in parameters)
        and is_plain_adam(policy.optimizer, parameters)
        and not stock.has_update_hooks(policy.optimizer, parameters)
        and not torch.is_autocast_enabled("cpu")
        and backend_named("cpu").name == "cpu"  # unless numba is switched off
    )


def _hidden_layers(policy: ActorCriticPolicy) -> list[list[nn.Module]]:
    return [list(x) for x in policy.mlp_extractor.children() if type(x) is nn.Sequential]


class GaussianMlp:
    """It works on a policy's own parameters, for rollouts of so many `steps` and `slots`."""

    # Whether the gradient goes on past the first layer.
    _has_features = False

    @staticmethod
    def fits(policy: ActorCriticPolicy, parameters: list[Tensor], rollout: RolloutBuffer) -> bool:
        """Whether nothing comes before the layers, and torch would run no code of the user's."""
        extractors = (
            policy.features_extractor,
            policy.pi_features_extractor,
            policy.vf_features_extractor,
        )
        return (
            acts_as_stock(policy)
            and type(rollout) is RolloutBuffer
            and all(
                type(x) is FlattenExtractor and type(x.flatten) is nn.Flatten for x in extractors
            )
            and isinstance(policy.observation_space, spaces.Box)
            and len(policy.observation_space.shape) == 1
            and len(parameters) == sum(map(len, _hidden_layers(policy))) + 5
            and stock.are_stock(stock.calls_of(policy.modules()))
            and stock.are_stock(stock.skipped_in_update(policy, rollout))
        )

    def __init__(
        self, policy: ActorCriticPolicy, steps: int, slots: int, batch_size: int, threads: int
    ) -> None:
        shards = max(1, min(threads // 2, batch_size // _FEWEST_SAMPLES))
        backend = backend_named("cpu", min(threads, 2 * shards))
        is_critic = np.arange(2 * shards) % 2 == 1
        hidden, log_std = policy.mlp_extractor, policy.log_std
        self._step = _table(slots, policy.features_dim, len(log_std))
        self._samples = _table(steps * slots, policy.features_dim, len(log_std), self._has_features)
        self._noise = torch.empty(slots, len(log_std))
        # The first and last of the samples' `rows` that are taken.
        self._span = span = np.zeros(2, np.int64)
        self._loss = loss = Loss(
            settings=np.zeros(4),
            sums=np.zeros((2 * shards, 16)),  # each thread has its own cache lines
            log_std=log_std.detach().numpy(),
            spread=np.zeros((shards, 2, len(log_std)), np.float32),
        )
        parts, acting, learning = [(log_std, loss.spread, ~is_critic)], [], []
        for linears, mask in (
            ([*hidden.policy_net[::2], policy.action_net], ~is_critic),
            ([*hidden.value_net[::2], policy.value_net], is_critic),
        ):
            network = perceptron(linears, policy.activation_fn, shards)
            act = bind(predict, network=network, batch=self._step, span=span, loss=loss)
            learn = bind(differentiate, network=network, batch=self._samples, span=span, loss=loss)
            acting.append(act.only(mask))
            learning.append(learn.only(mask))
            parts += [(*pair, mask) for pair in gradients_of(linears, network)]
        self._act, self._learn = (Schedule(x, 2 * shards, backend) for x in (acting, learning))
        parts += [(*pair, is_critic) for pair in self._bind_features(policy)]
        firsts = np.arange(2 * shards) < 2  # one thread of each network takes its step
        parts = [(parameter, gradient, mask & firsts) for parameter, gradient, mask in parts]
        self._adam = Adam(policy.optimizer, parts, backend)

    def _bind_features(self, policy: ActorCriticPolicy) -> list[tuple[nn.Parameter, Array]]:
        """Prepare what comes before the layers. Returns its parameters, as `Adam` takes them."""
        return []

    def act(self, observations: Array) -> tuple[Array, Array, Array]:
        """Sampled actions, values, and the actions' log probabilities."""
        step = self._step
        step.observations[:], step.actions[:] = observations, self._noise.normal_().numpy()
        self._span[:] = 0, len(observations)
        self._act.run()
        return step.actions.copy(), step.returns.copy(), step.log_probs.copy()

    def values(self, observations: Array) -> Array:
        """Of no more observations than there are slots."""
        self._step.observations[: len(observations)] = observations
        self._span[:] = 0, len(observations)
        self._act.run()
        return self._step.returns[: len(observations)].copy()

    def update(self, model: PPO, clip_range: float) -> list[Array]:
        """For each epoch, a row for each minibatch.

        That has the policy loss, value loss, KL divergence, fraction clipped, and entropy.
        """
        weights = model.ent_coef, model.vf_coef
        self._loss.settings[:] = clip_range, *weights, model.normalize_advantage
        losses = self._epochs(model)
        self._adam.finish()
        return losses

    def _epochs(self, model: PPO) -> list[Array]:
        for name in SAMPLED:
            getattr(self._samples, name).ravel()[:] = getattr(model.rollout_buffer, name).ravel()
        return [self._epoch(model) for _ in range(model.n_epochs)]

    def _epoch(self, model: PPO) -> Array:
        rows, edges = minibatches(absent_samples(model.rollout_buffer), model.batch_size)
        self._samples.rows[: len(rows)] = rows
        losses = []
        for first, end in pairwise(edges.tolist()):
            losses.append(self._differentiate(first, end))
            self._adam.step(model.max_grad_norm)
        return np.array(losses)

    def _differentiate(self, first: int, end: int) -> list[float]:
        """On this span of the samples' `rows`. Returns its row of `update`."""
        self._span[:] = first, end
        self._learn.run()
        log_std = self._loss.log_std
        entropy = sum(log_std.tolist()) + (0.5 + HALF_LOG_TAU) * len(log_std)
        return [*self._loss.sums[:, :4].sum(axis=0) / (end - first), entropy]

    def _differentiate_features(self, count: int, taken: int) -> list[float]:
        """The same on so many `rows` as are `taken`, of the first `count` samples.

        The first of the samples' `gradients` is then the whole loss's, at their features.
        """
        at_actor, at_critic = gradients = self._samples.gradients[:, :count]
        gradients[:] = 0
        losses = self._differentiate(0, taken)
        at_actor += at_critic
        return losses


def minibatches(absent: Array, batch_size: int) -> tuple[Array, Array]:
    """The rows that SB3 would draw, less the `absent[step, slot]`, and the minibatches' edges."""
    by_slot = np.arange(absent.size).reshape(absent.shape).T.ravel()  # as SB3 numbers them
    rows = by_slot[np.random.permutation(absent.size)]
    edges = np.append(np.arange(0, len(rows), batch_size), len(rows))
    if not absent.any():
        return rows, edges
    kept = np.flatnonzero(~absent.ravel()[rows])
    return rows[kept], np.unique(np.searchsorted(kept, edges))


def _table(count: int, inputs: int, outputs: int, with_gradients: bool = False) -> Samples:
    widths = {"observations": (inputs,), "actions": (outputs,)}
    columns = {name: np.zeros((count, *widths.get(name, ())), np.float32) for name in SAMPLED}
    gradients = np.zeros((2, count, inputs if with_gradients else 0), np.float32)
    return Samples(rows=np.arange(count), gradients=gradients, **columns)
