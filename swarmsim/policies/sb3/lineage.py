"""What an SB3 model was trained on: an encoding, and the wrappers between that and the model."""

import gc
from dataclasses import dataclass, field, replace
from typing import Any, cast

import gymnasium as gym
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv

from swarmsim.config import formats
from swarmsim.config.component import Component
from swarmsim.config.documents import Document
from swarmsim.errors import PolicyError
from swarmsim.policies.sb3.adapters import Adapter, adapter_from
from swarmsim.policies.sb3.trial import batch_of
from swarmsim.policies.sb3.wrappers import adapters_of, check_own_class, labels_of, unwrap
from swarmsim.state.attributes import beyond_parameters
from swarmsim.support.origins import is_ours

_UNKNOWN_WRAPPER = "a wrapper that we cannot see changed its observations or actions"
_NO_STATISTICS = "it learned behind VecNormalize, and the file does not hold those statistics"


@dataclass
class Lineage:
    """An observation or action is a component, its parameters, or None where it is unknown."""

    observation: Any = None
    action: Any = None
    per_herder: bool | None = None
    adapters: list[Adapter] = field(default_factory=list)  # from the env outwards
    missing: str | None = None  # why the model cannot be given what it was trained on
    updates: int | None = None  # how far the model had got when this was found
    # Whether the model has learned since, in an env that may have had another encoding.
    outdated: bool = False

    def to_label(self) -> Document:
        parts = {"observation": self.observation, "action": self.action}
        return {
            "format_version": formats.MODEL_LABEL.version,
            **{
                k: each.to_config() if hasattr(each, "to_config") else each
                for k, each in parts.items()
            },
            "per_herder": self.per_herder,
            "adapters": [adapter.to_data() for adapter in self.adapters],
            "missing": self.missing or next(filter(None, map(_not_stored, parts.values())), None),
            "updates": self.updates,
        }

    @classmethod
    def from_label(cls, label: Document) -> "Lineage":
        content = formats.MODEL_LABEL.upgraded(label)
        del content["format_version"]
        content["adapters"] = [adapter_from(each) for each in content.get("adapters", ())]
        return cls(**content)


def _not_stored(part: object) -> str | None:
    name = isinstance(part, Component) and beyond_parameters(part)
    return f"{name} is not annotated as a parameter, so the file does not hold it" if name else None


def lineage_of(model: BaseAlgorithm) -> Lineage:
    """From the env that it learned in or, failing that, from the label that it was saved with."""
    model = owner_of(model)
    updates, stored = getattr(model, "_n_updates", None), _stored(model)
    if (env := getattr(model, "env", None)) is None:
        return stored
    live = replace(_of_env(env), updates=updates)
    # An env that the model has only been handed does not tell what it learned on.
    if stored.updates is not None and stored.updates == updates:
        return live if stored.missing and live.adapters else stored
    learned_elsewhere = model._last_obs is None and updates and stored.observation is not None
    return stored if learned_elsewhere and not live.adapters else live


def owner_of(policy: Any) -> Any:
    """The model that a bare policy belongs to, which alone knows the env; or else the policy.

    A policy holds no reference to its model, so that is sought among all live objects.
    """
    if not isinstance(policy, BasePolicy):
        return policy
    models = (each for each in gc.get_objects() if BaseAlgorithm in type(each).__mro__)
    return next((model for model in models if vars(model).get("policy") is policy), policy)


def _of_env(env: gym.Env | VecEnv) -> Lineage:
    """That of a model which learns in this env. The envs within a vector env must agree."""
    base, chain = unwrap(env)
    lineage = _of_spaces(base)
    try:
        lineage = _agreed(_of_members(base))
        lineage.adapters += [each for wrapper in chain for each in adapters_of(wrapper)]
    except PolicyError as error:
        lineage.missing = lineage.missing or str(error)
    return lineage


def _of_members(base: object) -> list[Lineage]:
    check_own_class(base)
    if isinstance(base, SubprocVecEnv):
        return _asked(base)
    if isinstance(base, DummyVecEnv):
        return list(map(_of_env, base.envs))
    if batch := batch_of(base):
        encoding = batch.encoding
        return [Lineage(encoding.observation, encoding.action, encoding.per_herder)]
    return [_of_spaces(base)]


def _agreed(lineages: list[Lineage]) -> Lineage:
    """The first, or else one that lacks something. Each normaliser has its own statistics."""
    if lacking := next((each for each in lineages if each.missing), None):
        return lacking
    if len({tuple(map(type, each.adapters)) for each in lineages}) > 1:
        raise PolicyError("its envs have different wrappers")
    return lineages[0]


class _Asking(type):
    def __instancecheck__(cls, outermost: Any) -> bool:
        try:
            outermost.swarmsim_lineage = _of_env(outermost).to_label()
        except Exception as error:  # it would end the worker
            problem = f"the wrappers in another process could not be examined ({error!r})"
            outermost.swarmsim_lineage = Lineage(missing=problem).to_label()
        return True


class _Question(metaclass=_Asking):
    """Asked whether it is one of these, a wrapper notes its lineage as an attribute.

    `env_is_wrapped` is the one way to run code on a worker's env. To fetch the env instead would
    end the worker if anything in it could not be pickled.
    """


def _asked(envs: SubprocVecEnv) -> list[Lineage]:
    """What each worker process says of its env."""
    if envs.closed or envs.waiting:
        state = "closed" if envs.closed else "in the middle of a step"
        raise PolicyError(f"its SubprocVecEnv is {state}, and cannot be asked about its wrappers")
    lineages, question = [], cast(Any, _Question)
    for n, is_wrapped in enumerate(envs.env_is_wrapped(question)):
        if is_wrapped:
            lineages.append(Lineage.from_label(envs.get_attr("swarmsim_lineage", n)[0]))
            continue
        lineages.append(lineage := _of_spaces(envs))
        if lineage.observation and not is_ours(envs.get_attr("__module__", n)[0]):
            raise PolicyError("an env of your own in another process is seen only inside a Monitor")
    return lineages


def _of_spaces(owner: Any) -> Lineage:
    labels = [label for label in labels_of(owner) if label is not None]
    if not labels:
        return Lineage()
    lineage = Lineage.from_label(labels[0])
    if len(labels) == 1 and "adapters" not in labels[0]:
        lineage.missing = _UNKNOWN_WRAPPER
    return lineage


def _stored(model: BaseAlgorithm) -> Lineage:
    """What the model's own spaces and last observations tell."""
    lineage = _of_spaces(model)
    updates = getattr(model, "_n_updates", lineage.updates)
    if lineage.updates is not None and lineage.updates == updates:
        return lineage
    lineage.outdated = lineage.updates is not None
    # SB3 keeps the original observations only behind VecNormalize.
    original, seen = (getattr(model, name, None) for name in ("_last_original_obs", "_last_obs"))
    if original is not None and not np.array_equal(original, np.asarray(seen)):
        lineage.missing = lineage.missing or _NO_STATISTICS
    elif lineage.adapters:
        lineage.missing = (
            "it went on learning after it was loaded, behind wrappers that we cannot see"
        )
    return lineage
