"""A model's whole learning state as arrays and JSON, so that resuming unpickles nothing."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm

from swarmsim.engine import Array
from swarmsim.errors import ConfigError


def export_state(model: BaseAlgorithm) -> tuple[Any, dict[str, Array]]:
    """The networks and optimisers: a JSON outline, and the arrays that it refers to."""
    arrays: dict[str, Array] = {}

    def outline(value: object) -> Any:
        if isinstance(value, torch.Tensor):
            name = f"tensor_{len(arrays)}"
            arrays[name] = value.detach().cpu().numpy().copy()
            return {"tensor": name}
        if isinstance(value, dict):  # as pairs, since an optimiser's keys are numbers
            return {"pairs": [[key, outline(item)] for key, item in value.items()]}
        return [outline(item) for item in value] if isinstance(value, list | tuple) else value

    state = {"parameters": model.get_parameters(), "entropy": getattr(model, "log_ent_coef", None)}
    return outline(state), arrays


def import_state(model: Any, outline: object, arrays: dict[str, Array]) -> None:
    def rebuild(value: object) -> Any:
        if isinstance(value, dict):
            if "tensor" in value:
                return torch.tensor(arrays[value["tensor"]])
            return {key: rebuild(item) for key, item in value["pairs"]}
        return [rebuild(item) for item in value] if isinstance(value, list) else value

    state = rebuild(outline)
    try:
        model.set_parameters(state["parameters"], device=model.device)
    except (RuntimeError, ValueError) as error:
        problem = "the weights so far are of another algorithm, network or encoding"
        raise ConfigError(f"{problem}: {str(error).splitlines()[-1].strip()}") from None
    if state["entropy"] is not None:
        model.log_ent_coef.data.copy_(state["entropy"])


def export_reward_statistics(model: Any) -> dict[str, float] | None:
    """Those by which rewards are normalised, and so the scale on which the critic has learned."""
    normalizer = model.get_vec_normalize_env()
    return normalizer and {name: float(value) for name, value in vars(normalizer.ret_rms).items()}


def import_reward_statistics(model: BaseAlgorithm, statistics: dict[str, float] | None) -> None:
    if statistics and (normalizer := model.get_vec_normalize_env()):
        vars(normalizer.ret_rms).update({k: np.float64(value) for k, value in statistics.items()})
