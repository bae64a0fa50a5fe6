"""Telling whether SB3 and torch are as shipped, in all that the fast PPO does in their place."""

from collections.abc import Iterable
from itertools import chain
from types import ModuleType
from typing import Any

import torch
from stable_baselines3.common import distributions, policies
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor, nn
from torch.nn.modules import module as module_hooks
from torch.optim import Optimizer
from torch.optim.optimizer import _global_optimizer_post_hooks, _global_optimizer_pre_hooks

# Each is an object or a module, and the name of a function of it that the fast path does not call.
Skipped = list[tuple[Any, str]]

_LIBRARIES = "stable_baselines3", "torch", "swarmsim"
_HOOKS = "_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks"


def _of(owner: Any, *names: str) -> Skipped:
    return [(owner, name) for name in names]


def skipped_in_rollout(
    model: BaseAlgorithm, env: Any, rollout: RolloutBuffer, on_gpu: bool = False
) -> Skipped:
    skipped = _of(model, "_update_info_buffer") + _of(rollout, "add")
    base = env.unwrapped
    for each in {env, base}:
        skipped += _of(each, "step", "step_async", "step_wait")
    if normalised := isinstance(env, VecNormalize):
        skipped += _of(env, "_update_reward", "normalize_obs") + _of(env.ret_rms, "update")
    if on_gpu:
        skipped += _of(rollout, "reset", "compute_returns_and_advantage", "get", "_get_samples")
        skipped += [(each, "step_whole") for each in (base, *getattr(base, "parts", ()))]
    if on_gpu and normalised:
        skipped += _of(env, "normalize_reward") + _of(env.ret_rms, "update_from_moments")
    return skipped


def skipped_in_acting(policy: ActorCriticPolicy) -> Skipped:
    return [
        *_of(policy, "predict_values", "obs_to_tensor", "extract_features"),
        *_of(policy, "_get_action_dist_from_latent"),
        *_of(policy.mlp_extractor, "forward_actor", "forward_critic"),
        *_of(policy.action_dist, "proba_distribution", "get_actions", "sample", "log_prob"),
        *_of(policies.BaseModel, "extract_features"),
        *_of(policies, "preprocess_obs"),
        *_of(distributions, "sum_independent_dims"),
        *_of(torch.distributions.Normal, "rsample", "log_prob"),
    ]


def skipped_in_update(policy: ActorCriticPolicy, rollout: RolloutBuffer) -> Skipped:
    return [
        *_of(policy, "evaluate_actions"),
        *_of(policy.action_dist, "entropy"),
        *_of(policy.optimizer, "zero_grad", "step"),
        *_of(rollout, "get", "_get_samples", "swap_and_flatten", "to_torch"),
        *_of(torch.distributions.Normal, "entropy"),
        *_of(torch.Tensor, "backward"),
        *_of(nn.functional, "mse_loss"),
        *_of(nn.utils, "clip_grad_norm_"),
    ]


def calls_of(modules: Iterable[nn.Module]) -> Skipped:
    return [(each, name) for each in modules for name in ("__call__", "forward")]


def hooks_of(modules: Iterable[nn.Module]) -> list[Any]:
    """The dicts that hold these modules' hooks, and the global ones."""
    own = (getattr(each, name) for each in modules for name in _HOOKS)
    return [*own, *(getattr(module_hooks, f"_global{name}") for name in _HOOKS)]


def has_update_hooks(optimizer: Optimizer, parameters: Iterable[Tensor]) -> bool:
    return any(x._backward_hooks or x._post_accumulate_grad_hooks for x in parameters) or bool(
        optimizer._optimizer_step_pre_hooks
        or optimizer._optimizer_step_post_hooks
        or _global_optimizer_pre_hooks
        or _global_optimizer_post_hooks
    )


def are_stock(skipped: Skipped) -> bool:
    """Whether none has been overridden, or patched on its object, class or module."""
    return all(
        (isinstance(owner, type | ModuleType | super) or name not in vars(owner))
        and _is_stock(getattr(owner, name))
        for owner, name in skipped
    )


def _is_stock(function: Any) -> bool:
    """It goes by where the code was written, since `functools.wraps` copies every name."""
    module = getattr(function, "__globals__", {}).get("__name__", "")
    if module.partition(".")[0] not in _LIBRARIES:
        return False
    return not hasattr(function, "__wrapped__") or _is_stock(function.__wrapped__)


class Watch:
    """Notices in some microseconds that a callback has changed what was found to be stock."""

    def __init__(self, attributes: Skipped, policy: ActorCriticPolicy) -> None:
        modules = list(policy.modules())
        self._owners, self._names = zip(*attributes, *calls_of(modules), strict=True)
        self._hooks = hooks_of(modules)
        self._children = [each._modules.values() for each in modules if each._modules]
        self._parameters = [each._parameters.values() for each in modules if each._parameters]
        self._seen = self._look()

    def _look(self) -> tuple[Any, ...]:
        return (
            list(map(getattr, self._owners, self._names)),
            any(self._hooks),
            list(chain(*self._children)),
            [each.data_ptr() for each in chain(*self._parameters) if each is not None],
        )

    def has_changed(self) -> bool:
        return self._look() != self._seen
