"""The `sweep:` section of a config, and the trials that it stands for."""

import hashlib
import inspect
import io
import itertools
import json
import math
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from swarmsim.config.component import Settings, under
from swarmsim.config.fields import Count, Natural
from swarmsim.config.imports import searching
from swarmsim.errors import ConfigError, PolicyError
from swarmsim.evaluation import evaluate
from swarmsim.evaluation.episodes import Episodes
from swarmsim.evaluation.suites import Suite
from swarmsim.policies import Network, Policy, load_policy
from swarmsim.policies.base import ControllerPolicy
from swarmsim.tasks import Task, TaskConfig
from swarmsim.training.recipe import Recipe
from swarmsim.training.run_folder import fingerprint

MAX_TRIALS = 10_000
TRAIN = "train"
_VERSION = version("swarmsim")


class Sweep(Settings):
    """Each of the `cases` (overrides), at each point of the `grid`, for each policy and seed.

    The seed picks the evaluation episodes. For the policy `train` it seeds the training too.
    """

    grid: dict[str, list[Any]] = {}  # noqa: RUF012
    cases: tuple[dict[str, Any], ...] = ({},)
    policies: tuple[Any, ...] = ("heuristic",)
    seeds: tuple[Natural, ...] = (0,)
    episodes: Count = 100
    split: str = "test"

    def check(self) -> None:
        axes = {("grid", key): values for key, values in self.grid.items()}
        axes |= {(name,): getattr(self, name) for name in ("cases", "policies", "seeds")}  # type: ignore[misc]
        for key, values in axes.items():
            if not values:
                raise ConfigError("needs at least one value", key)
            if len({json.dumps(value, default=str) for value in values}) < len(values):
                raise ConfigError("lists a value twice", key)
        if (count := math.prod(map(len, axes.values()))) > MAX_TRIALS:
            raise ConfigError(f"has {count:,} trials, and the limit is {MAX_TRIALS:,}")

    def points(self) -> Iterator[dict[str, Any]]:
        for case, values in itertools.product(self.cases, itertools.product(*self.grid.values())):
            yield case | dict(zip(self.grid, values, strict=True))


@dataclass
class Trial:
    """All that a worker needs, even one that has none of the user's files."""

    labels: dict[str, Any]  # its columns in the table
    seed: int
    episodes: int
    split: str
    config: dict[str, Any]
    policy: Network | dict[str, Any] | None  # weights, a controller's parameters, or to be trained
    start_from: bytes | None = None  # the learning state that training begins with
    modules: dict[str, str] = field(default_factory=dict)  # the source of the user's components
    home: str = ""  # where those may find what they import, on a machine that has this folder

    @cached_property
    def key(self) -> str:
        """Changes whenever anything does that could change the result."""
        policy: Any = self.policy
        if isinstance(policy, Network):
            weights = b"".join(
                layer.weight.tobytes() + layer.bias.tobytes() for layer in policy.layers
            )
            policy = hashlib.sha256(weights).hexdigest(), repr((policy.observation, policy.action))
        start = hashlib.sha256(self.start_from or b"").hexdigest()
        parts = self.config, policy, self.seed, self.episodes, self.split, start, self.modules
        return fingerprint([*parts, _VERSION])


def sweep_of(config: TaskConfig) -> Sweep:
    with config.blamed("sweep"):
        if config.sweep is None:
            raise ConfigError("there is no such section")
        return Sweep.from_config(config.sweep)


def plan_trials(config: TaskConfig) -> list[Trial]:
    """Every trial, each checked as far as is possible without running it."""
    sweep, trials = sweep_of(config), []
    for point in sweep.points():
        with config.blamed("sweep"), _at(point):
            task = config.overridden(point)
            Suite(task).seeds(sweep.split, sweep.episodes)
            built = _build(task)
            for number, named in enumerate(sweep.policies):
                with under("policies", number):
                    name, parts = _training(task) if named == TRAIN else _evaluation(built, named)
                parts["modules"] = _user_modules([parts["config"], parts["policy"]])
                parts["home"] = str(Path(config.origin).parent.absolute())
                for seed in sweep.seeds:
                    labels = point | {"policy": name, "seed": seed}
                    trials.append(Trial(labels, seed, sweep.episodes, sweep.split, **parts))
    return trials


@contextmanager
def _at(point: dict[str, Any]) -> Iterator[None]:
    try:
        yield
    except (ConfigError, PolicyError) as error:
        where = f" (in the trial with {point})" if point else ""
        raise ConfigError(
            getattr(error, "problem", str(error)) + where, getattr(error, "key", ())
        ) from None


def _build(config: TaskConfig) -> Task:
    task = Task(config)
    task.reset(task.state.everywhere, [0])
    return task


def _evaluation(task: Task, named: Any) -> tuple[str, dict[str, Any]]:
    policy: Policy = load_policy(named, task.config, from_config=True)
    Episodes(task, policy)
    portable = policy.controller.to_config() if isinstance(policy, ControllerPolicy) else policy
    return policy.name, {"config": task.config.resolved(), "policy": portable}


def _training(config: TaskConfig) -> tuple[str, dict[str, Any]]:
    from swarmsim.training.trainer import rehearse

    recipe = Recipe.of(config)
    rehearse(config)
    start = recipe.start_from and (recipe.start_from / "resume.npz").read_bytes()
    resolved = config.resolved() | {"training": recipe.to_config() | {"start_from": None}}
    return TRAIN, {"config": resolved, "policy": None, "start_from": start}


def _user_modules(content: Any) -> dict[str, str]:
    """The source of each single-file module that a `type` names."""
    found = {}
    if isinstance(content, dict):
        name, colon, _ = str(content.get("type", "")).partition(":")
        if colon and name != "__main__":
            found[name] = inspect.getsource(sys.modules[name])
        content = list(content.values())
    for item in content if isinstance(content, list) else []:
        found |= _user_modules(item)
    return found


def run_trial(trial: Trial) -> dict[str, Any]:
    """The trial's result, with the zipped run folder if it trained; or else its error."""
    try:
        with tempfile.TemporaryDirectory() as scratch, _importable(trial, Path(scratch)):
            return _run(trial, Path(scratch))
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


@contextmanager
def _importable(trial: Trial, folder: Path) -> Iterator[None]:
    """Lend this process the user's modules."""
    for name, source in trial.modules.items():
        if "." not in name:
            (folder / f"{name}.py").write_text(source, encoding="utf-8")
    with searching([folder, Path(trial.home)]):
        yield


def _run(trial: Trial, scratch: Path) -> dict[str, Any]:
    policy, extras = trial.policy, {}
    if policy is None:
        from swarmsim.training.trainer import train

        overrides = {}
        if trial.start_from:
            (scratch / "resume.npz").write_bytes(trial.start_from)
            overrides["training.start_from"] = scratch
        policy = train(trial.config, scratch / "run", seed=trial.seed, overrides=overrides)
        archive = shutil.make_archive(str(scratch / "run"), "zip", scratch / "run")
        extras["run"] = Path(archive).read_bytes()
    evaluation = evaluate(policy, trial.config, trial.episodes, trial.seed, split=trial.split)
    return {"summary": evaluation.summary, "episodes": evaluation.episodes, **extras}


def unpack_run(archive: bytes, folder: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        files.extractall(folder)
