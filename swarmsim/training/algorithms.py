"""Making Stable-Baselines3 models from a recipe."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from pydantic import ConfigDict, TypeAdapter, ValidationError
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecEnv

from swarmsim.config.component import explain, plain, under
from swarmsim.errors import ConfigError, unknown
from swarmsim.policies.sb3.building import algorithm_class, policy_of
from swarmsim.policies.sb3.networks import Features, NetworkPolicy
from swarmsim.tasks.privileged import Privileged
from swarmsim.training.device import parts_of
from swarmsim.training.masking import masked
from swarmsim.training.ppo import PPO
from swarmsim.training.recipe import ALGORITHM_DEFAULTS, ALGORITHMS, Recipe
from swarmsim.training.sequences import NetworkPPO

_OWN_LOOP = "train the model in a program of your own, as docs/networks.md shows"
_OWN_NETWORK = f"set training.layers, activation, network and log_std, or {_OWN_LOOP}"
# The arguments that the recipe sets, each with what to do instead.
_RESERVED = {
    "policy": _OWN_NETWORK,
    "policy_kwargs": _OWN_NETWORK,
    "env": "change the task, or set training.slots",
    "seed": "give the run a seed, as with --seed",
    "device": "choose the run's back end, as with --backend",
    "verbose": "progress is shown as the run goes",
    "tensorboard_log": "the logs go to the run folder",
    "action_noise": f"set training.log_std for TD3, or {_OWN_LOOP}",
    "replay_buffer_class": _OWN_LOOP,
    "replay_buffer_kwargs": _OWN_LOOP,
    "rollout_buffer_class": _OWN_LOOP,
    "rollout_buffer_kwargs": _OWN_LOOP,
    "_init_setup_model": _OWN_LOOP,
}


# The keywords of a policy that the recipe sets.
_OF_POLICY = {
    "net_arch",
    "activation_fn",
    "log_std_init",
    "features_extractor_class",
    "features_extractor_kwargs",
    "share_features_extractor",
}


def _parameters(kind: type) -> dict[str, inspect.Parameter]:
    """Those of its constructor, and of any base's to which that passes its keywords on."""
    found: dict[str, inspect.Parameter] = {}
    for base in (each for each in kind.__mro__ if "__init__" in vars(each)):
        _, *own = inspect.signature(vars(base)["__init__"]).parameters.values()
        found = {x.name: x for x in own if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD)} | found
        if not any(each.kind is each.VAR_KEYWORD for each in own):
            break
    return found


def settings_of(recipe: Recipe) -> dict[str, Any]:
    """The algorithm's keyword arguments, checked against its own signature."""
    signature = _parameters(algorithm_class(recipe.algorithm))
    reserved = _RESERVED.keys() - ({"policy_kwargs"} if recipe.block == "arguments" else set())
    allowed = {name: each for name, each in signature.items() if name not in reserved}
    settings = {k: v for k, v in ALGORITHM_DEFAULTS[recipe.family].items() if k in allowed}
    for name, value in getattr(recipe, recipe.block).items():
        with under(recipe.block, name):
            if name in reserved and name in signature:
                raise ConfigError(f"the recipe sets this itself; {_RESERVED[name]}")
            if name not in allowed:
                raise ConfigError(unknown(f"{recipe.algorithm} setting", name, allowed))
            settings[str(name)] = _checked(allowed[name], value)
    return settings


def _checked(parameter: inspect.Parameter, value: object) -> Any:
    name, hint = parameter.name, parameter.annotation
    config = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
    is_known = hint is not parameter.empty and not isinstance(hint, str)
    adapter: Any = TypeAdapter(hint if is_known else Any, config=config)
    try:
        checked = adapter.validate_python(value)
    except ValidationError as error:
        raise ConfigError(explain(error).problem) from None
    counts = name in ("n_steps", "batch_size", "n_epochs", "buffer_size")
    signed = name in ("gradient_steps", "target_entropy", "sde_sample_freq")
    is_sb3s = any(name in _parameters(algorithm_class(each)) for each in ALGORITHMS)
    if is_sb3s and isinstance(value, int | float) and value < 0 and not signed:
        raise ConfigError(f"must not be negative, found {value}")
    if counts and not value:
        raise ConfigError("must be 1 or more")
    if name == "policy_kwargs" and (taken := sorted(_OF_POLICY & set(checked or ()))):
        raise ConfigError(f"the recipe sets this itself; {_OWN_NETWORK}", (taken[0],))
    return checked


def setting(recipe: Recipe, name: str, missing: object = None) -> Any:
    """As it is given, or else the class's own default."""
    parameter = _parameters(algorithm_class(recipe.algorithm)).get(name)
    return settings_of(recipe).get(name, parameter.default if parameter else missing)


def rollout_length(recipe: Recipe) -> int:
    """The steps of the env between two updates."""
    name = "n_steps" if recipe.on_policy else "train_freq"
    length = setting(recipe, name)
    if not isinstance(length, int) or length < 1:
        raise ConfigError("must be a number of steps", (recipe.block, name))
    return length


def design_of(recipe: Recipe) -> dict[str, Any]:
    """All that is needed to make its policy again."""
    settings = settings_of(recipe)
    names = "algorithm", "network", "layers", "activation"
    own = {
        "use_sde": settings.get("use_sde", False),
        "options": settings.get("policy_kwargs") or {},
    }
    return plain({name: getattr(recipe, name) for name in names} | own)


def make_model(
    recipe: Recipe,
    env: VecEnv,
    seed: int,
    progress: Callable[[], float],
    device: torch.device | str,
) -> Any:
    """`progress` gives the share of the whole run that is done, across stages and resumes."""
    settings, encoding = settings_of(recipe), parts_of(env)[0].batch.encoding
    privileged = encoding.extra if isinstance(encoding, Privileged) else 0
    policy, keywords = policy_of(design_of(recipe), encoding.observation, privileged)
    algorithm = _algorithm(recipe, policy)
    if rate := setting(recipe, "learning_rate"):
        settings["learning_rate"] = lambda _: rate * (1 - (1 - recipe.final_rate) * progress())
    if recipe.on_policy and "log_std_init" in _parameters(policy):
        keywords["log_std_init"] = recipe.log_std
    if recipe.family == "PPO":  # whole minibatches, whatever the number of herders
        keywords.setdefault("optimizer_kwargs", {"eps": 1e-5, "fused": True})  # SB3's own eps
        samples = rollout_length(recipe) * env.num_envs
        parts = max(1, round(samples / setting(recipe, "batch_size")))
        parts = next(n for n in range(parts, 0, -1) if samples % n == 0)
        settings["batch_size"] = samples // parts
    if recipe.family == "TD3":  # it explores only through this noise
        shape = env.action_space.shape or ()
        settings["action_noise"] = NormalActionNoise(
            np.zeros(shape), np.full(shape, np.exp(recipe.log_std))
        )
    settings["policy_kwargs"] = keywords
    try:
        model = algorithm(policy, env, seed=seed, device=device, **settings)
    except (AssertionError, TypeError) as error:  # how SB3 refuses a space or a setting
        raise ConfigError(str(error), ("algorithm",)) from None
    _check_memory(recipe, model)
    return model


def _algorithm(recipe: Recipe, policy: type) -> type[BaseAlgorithm]:
    """Its class, made to leave out absent herders."""
    if recipe.algorithm == "PPO":
        return NetworkPPO if policy is NetworkPolicy else PPO
    return masked(algorithm_class(recipe.algorithm))


def _check_memory(recipe: Recipe, model: BaseAlgorithm) -> None:
    remembers = any(isinstance(x, Features) and x.state_size for x in model.policy.modules())
    if remembers and (recipe.algorithm != "PPO" or model.use_sde):
        raise ConfigError("one with memory needs the algorithm PPO, without use_sde", ("network",))
    if recipe.imitate and (remembers or hasattr(model.policy, "lstm_actor")):
        raise ConfigError("cannot teach a network with memory; null removes it", ("imitate",))
