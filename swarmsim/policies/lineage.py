"""What an SB3 model was trained on: an encoding, and the wrappers between that and the model."""

import gc
from dataclasses import dataclass, field, replace
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

from swarmsim.config.component import Component
from swarmsim.errors import PolicyError
from swarmsim.policies.adapters import Adapter, adapter_from
from swarmsim.policies.labels import labels_of
from swarmsim.policies.wrappers import adapters_of, unwrap
from swarmsim.state.attributes import beyond_parameters
from swarmsim.support.copies import is_users
from swarmsim.support.files import FORMAT_VERSION, check_version

_UNKNOWN_WRAPPER = "a wrapper that we cannot see changed its observations or actions"
_NO_STATISTICS = "it learned behind VecNormalize, and the file does not hold those statistics"
# Of so many normalised numbers, some are all but certain to lie beyond one standard deviation.
_ENOUGH_NUMBERS = 48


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

    def to_label(self) -> dict[str, Any]:
        parts = {"observation": self.observation, "action": self.action}
        return {
            "format_version": FORMAT_VERSION,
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
    def from_label(cls, label: dict[str, Any]) -> "Lineage":
        content = dict(label)
        check_version(content.pop("format_version"))
        content["adapters"] = [adapter_from(each) for each in content.get("adapters", ())]
        return cls(**content)


def _not_stored(part: Any) -> str | None:
    name = isinstance(part, Component) and beyond_parameters(part)
    return f"{name} is not annotated as a parameter, so the file does not hold it" if name else None


def lineage_of(model: Any) -> Lineage:
    model = owner_of(model)
    updates, stored = getattr(model, "_n_updates", None), _stored(model)
    if (env := getattr(model, "env", None)) is None:
        return stored
    live = replace(_of_env(env), updates=updates)
    # An env that the model has only been handed does not tell what it learned on.
    if stored.updates is not None and stored.updates == updates:
        return live if stored.missing and live.adapters else stored
    handed = model._last_obs is None and updates and stored.observation is not None
    return stored if handed and not live.adapters else live


def owner_of(policy: Any) -> Any:
    """The model that a bare policy belongs to, which alone knows the env; or else the policy."""
    if not isinstance(policy, BasePolicy):
        return policy
    models = (each for each in gc.get_objects() if BaseAlgorithm in type(each).__mro__)
    return next((model for model in models if vars(model).get("policy") is policy), policy)


def _of_env(env: Any) -> Lineage:
    base, chain = unwrap(env)
    if batch := vars(base).get("batch"):
        lineage = Lineage(
            batch.encoding.observation, batch.encoding.action, batch.encoding.per_herder
        )
    else:
        lineage = _of_spaces(base)
    try:
        hidden = (
            (gym.ObservationWrapper, gym.ActionWrapper) if isinstance(base, SubprocVecEnv) else ()
        )
        if any(any(base.env_is_wrapped(kind)) for kind in hidden):
            raise PolicyError("a wrapper in another process changes its observations or actions")
        lineage.adapters = [each for wrapper in chain for each in adapters_of(wrapper, base)]
        _check_own_env(env, base)
    except PolicyError as error:
        lineage.missing = str(error)
    return lineage


def _check_own_env(env: Any, base: Any) -> None:
    """A user's env may subclass or hold one of ours. Its last observation must be ours too."""
    vector = getattr(env, "unwrapped", env)
    if not is_users(type(base)) or not isinstance(vector, DummyVecEnv):
        return
    holders = (each for each in (base, *vars(base).values()) if isinstance(each, gym.Env))
    batch = next((vars(each)["batch"] for each in holders if "batch" in vars(each)), None)
    as_given = not any(adapters_of(each, base) for each in unwrap(vector)[1])
    if batch is not None and batch.encoding.latest is not None and as_given:
        seen = next(iter(vector.buf_obs.values()))[0]
        if not np.array_equal(seen, batch.encoding.observations[0]):
            raise PolicyError(f"its env, {type(base).__name__}, changes the observations")


def _of_spaces(owner: Any) -> Lineage:
    labels = [label for label in labels_of(owner) if label is not None]
    if not labels:
        return Lineage()
    lineage = Lineage.from_label(labels[0])
    if len(labels) == 1 and "adapters" not in labels[0]:
        lineage.missing = _UNKNOWN_WRAPPER
    return lineage


def _stored(model: Any) -> Lineage:
    """What the model's own spaces and last observations tell."""
    lineage = _of_spaces(model)
    updates = getattr(model, "_n_updates", lineage.updates)
    if lineage.updates is not None and lineage.updates == updates:
        return lineage
    lineage.outdated = lineage.updates is not None
    if _may_be_normalised(model):
        lineage.missing = lineage.missing or _NO_STATISTICS
    elif lineage.adapters:
        lineage.missing = (
            "it went on learning after it was loaded, behind wrappers that we cannot see"
        )
    return lineage


def _may_be_normalised(model: Any) -> bool:
    """SB3 keeps the original observations only behind VecNormalize, even of rewards alone."""
    original, seen = (getattr(model, name, None) for name in ("_last_original_obs", "_last_obs"))
    if original is None or np.array_equal(original, np.asarray(seen)):
        return False
    if not isinstance(seen, np.ndarray) or seen.size < _ENOUGH_NUMBERS:
        return True
    return bool(abs(seen).max() > 1)
