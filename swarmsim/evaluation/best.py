"""Keeping the best policy so far as it was, while the one that it came from learns on."""

import warnings
from collections.abc import Callable
from pathlib import Path
from types import CellType, CodeType, FunctionType
from typing import Any

import gymnasium as gym

from swarmsim.config import formats
from swarmsim.errors import PolicyError
from swarmsim.policies import Policy
from swarmsim.policies.base import ControllerPolicy
from swarmsim.policies.loading import BEST_FILES
from swarmsim.policies.network import Saved
from swarmsim.support.copies import Pickled, Writer
from swarmsim.support.files import atomic
from swarmsim.support.origins import is_ours, is_users

# A function may refer to a whole SB3 model. These parts of one have no say in how it acts.
_SHARED_MODULES = "_thread", "stable_baselines3.common.logger", "stable_baselines3.common.buffers"


def _is_shared(value: object) -> bool:
    return isinstance(value, gym.Env) or type(value).__module__ in _SHARED_MODULES


class _FunctionWriter(Writer):
    """It copies the user's functions too, with their closures and the globals that they name.

    `deepcopy` would share `lambda obs: model(obs)` with the original, whose model learns on.
    """

    def __init__(self) -> None:
        self._namespaces: dict[int, dict[str, object]] = {}
        super().__init__(_is_shared)

    def persistent_id(self, value: object) -> int | None:
        copied = isinstance(value, FunctionType) and is_users(value)
        return None if copied else super().persistent_id(value)

    def reducer_override(self, value: object) -> Any:
        """Functions and cells are made empty and then filled: they may refer to themselves."""
        if isinstance(value, CellType):
            return CellType, (), (value.cell_contents,), None, None, _fill_cell
        if not isinstance(value, FunctionType):
            return NotImplemented
        module = value.__globals__
        namespace = self._namespaces.setdefault(id(module), {"__name__": module.get("__name__")})
        named = {name: module[name] for name in _names_in(value.__code__) if name in module}
        content = named, value.__defaults__, value.__kwdefaults__, vars(value)
        arguments = value.__code__, namespace, value.__name__, None, value.__closure__
        return FunctionType, arguments, content, None, None, _fill_function


def _names_in(code: CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]


def _fill_cell(cell: CellType, content: tuple[object]) -> None:
    (cell.cell_contents,) = content


def _fill_function(function: FunctionType, content: tuple[Any, ...]) -> None:
    named, function.__defaults__, function.__kwdefaults__, attributes = content
    function.__globals__.update(named)
    vars(function).update(attributes)


class Candidate:
    """A policy as `given`, and as `loaded` from that, just before it is scored."""

    def __init__(self, given: object, loaded: Policy) -> None:
        self._given, self._loaded = given, loaded
        # A file may change, and a whole SB3 model would bring its env along.
        borrowed = isinstance(given, str | Path) or hasattr(given, "learn")
        self._pickled: Pickled | None = None
        try:
            self._pickled = _FunctionWriter().pickled(loaded if borrowed else given)
        except Exception as error:  # pickling may raise anything
            self._problem = f"{loaded.name!r} cannot be copied ({error})"
        self._replays: Callable[[Any], bool] | None = None

    def keep(self, replays: Callable[[Any], bool]) -> None:
        """It is the best. `replays` tells whether a policy plays an episode as this one did."""
        if self._pickled is None:
            warnings.warn(f"there will be no best_actor: {self._problem}", stacklevel=4)
        elif not isinstance(self._loaded, Saved) and replays(self._pickled.copy()):
            self._replays = replays  # code may depend on more than was copied

    def actor(self) -> Any:
        if self._pickled is None:
            raise PolicyError(f"there is no best_actor: {self._problem}")
        if self._replays and not self._replays(self._pickled.copy()):
            problem = "it depends on something in a class or a module, which has changed since"
            raise PolicyError(
                f"the copy of {self._loaded.name!r} no longer acts as it did: {problem}"
            )
        return self._pickled.copy()

    def save(self, folder: Path) -> None:
        """It must not have learned since it was scored."""
        weights, model, parameters = (folder / name for name in BEST_FILES)
        written = None
        if isinstance(self._loaded, Saved):
            self._loaded.save(written := weights)
        elif isinstance(self._loaded, ControllerPolicy) and is_ours(type(self._loaded.controller)):
            written = parameters  # a user's controller may hold more than those
            formats.CONTROLLER.write(written, {"controller": self._loaded.controller.to_config()})
        elif hasattr(self._given, "learn") and hasattr(self._given, "save"):
            with atomic(written := model) as draft:
                self._given.save(draft)
        else:
            problem = "is code, so it cannot be saved; save its weights when a result is_best"
            warnings.warn(f"the best policy, {self._loaded.name!r}, {problem}", stacklevel=4)
        for outdone in {weights, model, parameters} - {written}:
            if written is None and outdone.exists():  # it is still the best that could be saved
                outdone.replace(outdone.with_stem("runner_up"))
            outdone.unlink(missing_ok=True)
