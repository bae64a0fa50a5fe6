"""From what a user names to a policy."""

import inspect
import sys
from collections.abc import Mapping
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

from swarmsim.config import formats
from swarmsim.config.documents import open_tasks, resolve_path
from swarmsim.config.imports import import_named
from swarmsim.config.units import Units
from swarmsim.controllers import Controller
from swarmsim.errors import ConfigError, PolicyError, unknown
from swarmsim.policies.base import ControllerPolicy, Policy
from swarmsim.policies.batched import Batched
from swarmsim.policies.functions import FunctionPolicy, PredictingPolicy, is_module
from swarmsim.policies.mixed import Composite, MixedTeam, Pool
from swarmsim.policies.network import Network
from swarmsim.policies.saved import load_saved
from swarmsim.tasks import Residual, TaskConfig
from swarmsim.tasks.config import TaskSource
from swarmsim.tasks.teams import PolicyObject, is_composite

PRETRAINED_FOLDER = Path(__file__).parent / "pretrained"
# The policies that beat their task's pretrained one.
BEST_FOLDER = Path(__file__).parent / "best"
# The one network for many tasks, which stands in for a task that has none of its own.
GENERALIST = "generalist"
# A run's best policy is plain weights, an SB3 model or a controller's parameters.
BEST_FILES = "best.npz", "best.zip", "best.json"


def controllers() -> dict[str, type[Controller]]:
    """The built-in heuristics and planners, by their names as policies."""
    return {name.lower(): kind for name, kind in Controller.builtin_types().items()}


def policy_names() -> list[str]:
    return [*controllers(), "heuristic", "pretrained", "best", GENERALIST]


def checkpoints(run: Path) -> dict[int, Path]:
    """A run's checkpoints by step, in rising order."""
    paths = (run / "checkpoints").glob("step-*[0-9].npz")
    found = {int(path.stem.removeprefix("step-")): path for path in paths}
    if not found:
        raise PolicyError(f"{run} is not a run folder with checkpoints")
    return dict(sorted(found.items()))


def load_policy(
    policy: Any,
    task: TaskSource | None = None,
    *,
    trust: bool = False,
    deterministic: bool = True,
    from_config: bool = False,
) -> Policy:
    """The `Policy` that a name, a file or an object stands for.

    Args:
        policy: A name, a path, `module:Class`, a controller or its block, a model or a callable.
        task: The task that `pretrained`, `best` and `heuristic` refer to.
        trust: Whether to load an SB3 `.zip`, which can run code.
        deterministic: Whether a model takes its likeliest actions, rather than sampled ones.
        from_config: Whether a config file named it, so that it may be no code but a `Controller`.
    """
    if isinstance(policy, str | Path):
        found = _find(policy, task, trust, from_config)
        loaded = copy(
            load_policy(found, task, deterministic=deterministic, from_config=from_config)
        )
        loaded.name = str(policy)
        return loaded
    if isinstance(policy, PolicyObject):
        policy = policy.policy
    if isinstance(policy, Mapping):
        policy = _configured(policy)
    if isinstance(policy, Composite):
        options = {"trust": trust, "deterministic": deterministic, "from_config": from_config}
        return policy.loaded(partial(load_policy, task=task, **options))
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, type):
        try:
            policy = policy()
        except Exception as error:
            raise PolicyError(f"making policy {policy.__name__!r} failed: {error!r}") from error
    if isinstance(policy, Controller):
        return ControllerPolicy(policy)
    if hasattr(policy, "predict"):
        if "stable_baselines3" in sys.modules and hasattr(policy, "action_space"):
            from swarmsim.policies.sb3 import from_model

            return from_model(policy, deterministic)
        return PredictingPolicy(policy, deterministic)
    if is_module(policy):
        try:
            return Batched(
                policy, recurrent="state" in inspect.signature(policy.forward).parameters
            )
        except ValueError:  # a traced module has no signature
            return Batched(policy)
    if callable(policy):
        return FunctionPolicy(policy)
    raise PolicyError(f"{policy!r:.60} is not a policy: it is not callable and has no predict")


def _configured(block: Mapping[str, Any]) -> Policy:
    parameters = dict(block)
    name, kind = parameters.pop("name", None), parameters.get("type")
    if is_composite(parameters):
        is_pool = parameters.pop("type").lower() == "pool"
        composite = (Pool if is_pool else MixedTeam).from_config(parameters)
        composite.name = str(name or "")
        return composite
    if isinstance(kind, str) and kind in controllers():
        parameters["type"] = controllers()[kind].__name__
    policy = ControllerPolicy(Controller.from_config(parameters))
    listed = ", ".join(f"{key}={value}" for key, value in parameters.items() if key != "type")
    policy.name = str(name or f"{kind or 'lama'}({listed})")
    return policy


def _find(name: str | Path, task: TaskSource | None, trust: bool, from_config: bool) -> Any:
    if name in controllers():
        return controllers()[str(name)]
    path = resolve_path(name)
    if name in ("heuristic", "pretrained") or (name == "best" and not path.exists()):
        return _belonging_to_task(str(name), task)
    if name == GENERALIST and not path.exists():
        return _shipped(PRETRAINED_FOLDER / f"{GENERALIST}.npz", task)
    if path.is_dir():
        best = next((path / each for each in BEST_FILES if (path / each).exists()), None)
        if best is None:
            raise PolicyError(f"{name} holds no best.npz; is it a run folder with a checkpoint?")
        name = path = best
    if path.suffix == ".json" and path.exists():
        return _saved_controller(path)
    if path.suffix == ".zip" and path.exists():
        if not trust:
            problem = "is a pickle, which can run code; if you trust it, pass --trust or trust=True"
            raise PolicyError(f"{name} {problem}")
        from swarmsim.policies.sb3 import load_zip

        return load_zip(path)
    if path.exists():
        return load_saved(path)
    if isinstance(name, str) and ":" in name and not Path(name).anchor:
        if from_config:
            return Controller.from_config({"type": name})
        try:
            return import_named(name, classes_only=False)
        except ConfigError as error:
            raise PolicyError(f"policy {name!r}: {error}") from error.__cause__
    raise PolicyError(unknown("policy", str(name), policy_names()) + f", and {path} does not exist")


def _saved_controller(path: Path) -> Controller:
    return Controller.from_config(formats.CONTROLLER.read(path).get("controller"))


def _belonging_to_task(name: str, task: TaskSource | None) -> Any:
    if task is None:
        raise PolicyError(f"the policy {name!r} depends on the task; name one")
    config = task if isinstance(task, TaskConfig) else TaskConfig.load(task)
    if name == "heuristic":
        given = config.task.heuristic
        with config.locating_errors("task", "heuristic"):
            return _configured({"type": given} if isinstance(given, str) else given)
    if config.pretrained in open_tasks():
        problem = f"{config.pretrained} is an open task, which has no {name} policy"
        raise PolicyError(f"{problem}; train one, or name `heuristic` for its scripted solver")
    shipped = {path.stem: path for path in PRETRAINED_FOLDER.glob("*.npz")}
    if name == "best":
        if config.pretrained is None:
            problem = f"only built-in tasks have a best policy, and {config.name} extends none"
            raise PolicyError(f"{problem}; `swarmsim evolve` or `swarmsim train` makes one")
        shipped |= {path.stem: path for path in BEST_FOLDER.glob("*-v*")}
    if (chosen := config.pretrained or GENERALIST) not in shipped:
        raise PolicyError(f"{config.name}: {unknown('pretrained policy', chosen, sorted(shipped))}")
    return _shipped(shipped[chosen], config)


def _shipped(path: Path, task: TaskSource | None) -> Network | Controller:
    """It was made in the units of its own task, and works in those of this one."""
    policy = _saved_controller(path) if path.suffix == ".json" else Network.load(path)
    if task is None:
        return policy
    config = task if isinstance(task, TaskConfig) else TaskConfig.load(task)
    own = Units() if path.stem == GENERALIST else TaskConfig.load(path.stem).scenario.units
    units = config.scenario.units.seen_from(own)
    if isinstance(policy, Controller):
        return policy.converted(units)
    if policy.observation:
        policy.observation = policy.observation.converted(units)
    if isinstance(policy.action, Residual):
        policy.action = policy.action.replace(base=policy.action.base.converted(units))
    return policy
