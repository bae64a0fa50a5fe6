"""A label on an env's spaces, which tells what a model was trained on even once it is a file.

Stable-Baselines3 saves a model's spaces, but neither its env nor the wrappers round that. Saved
models refer to this module by name, so it must not move.
"""

import importlib
import inspect
import operator
from typing import Any

from swarmsim.config import formats
from swarmsim.tasks.encoding import Encoding


class Label(dict[str, Any]):
    """An encoding's parameters. When SB3 saves it, the model's lineage takes its place."""

    def __reduce__(self) -> tuple[object, ...]:
        saving = _being_saved()
        if saving is None:
            return Label, (dict(self),)
        if not hasattr(saving, "predict"):
            return dict, (dict(self),)
        from swarmsim.policies.sb3.lineage import lineage_of

        # It loads as a label again, or as a plain dict in a program that does not use swarmsim.
        modules = _OnLoad(getattr, _OnLoad(importlib.import_module, "sys"), "modules")
        kind = _OnLoad(getattr, _OnLoad(dict.get, modules, __name__), "Label", dict)
        return operator.call, (kind, lineage_of(saving).to_label())


class _OnLoad:
    """Unpickles as the result of a call."""

    def __init__(self, function: object, *arguments: Any) -> None:
        self.call = function, arguments

    def __reduce__(self) -> tuple[object, ...]:
        return self.call


def _being_saved() -> Any:
    """The object whose `save` is running. SB3 offers no hook there, so we look up the stack."""
    frame = inspect.currentframe()
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if module == "swarmsim.policies.sb3.lineage":  # it copies spaces to answer this very call
            return None
        if frame.f_code.co_name == "save" and module.startswith("stable_baselines3."):
            return frame.f_locals.get("self")
        frame = frame.f_back
    return None


def label_spaces(encoding: Encoding) -> None:
    """Both, since a wrapper may replace either."""
    label = Label(
        format_version=formats.MODEL_LABEL.version,
        observation=encoding.observation.to_config(),
        action=encoding.action.to_config(),
        per_herder=encoding.per_herder,
    )
    for space in encoding.observation_space, encoding.action_space:
        vars(space)["swarmsim"] = label
