"""The `sweep:` section of a config, and the trials that it stands for."""

import hashlib
import inspect
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from swarmsim.config.component import Component, under
from swarmsim.config.documents import Document, blocks_in
from swarmsim.engine import default_backend, using_backend
from swarmsim.errors import ConfigError, PolicyError
from swarmsim.evaluation.episodes import Episodes
from swarmsim.evaluation.suites import Suite
from swarmsim.experiments.dependencies import code_version
from swarmsim.experiments.sweep_section import TRAIN, sweep_of
from swarmsim.policies import Policy, load_policy
from swarmsim.policies.base import ControllerPolicy
from swarmsim.policies.certifying import Certified
from swarmsim.policies.names import distinct, entries_of, is_named
from swarmsim.policies.network import Saved
from swarmsim.state.attributes import beyond_parameters
from swarmsim.support.digests import Digests, digest_of, digest_of_data, named_files
from swarmsim.tasks import Task, TaskConfig
from swarmsim.training.plan import Plan


@dataclass
class Trial:
    """All that a worker needs, even one that has none of the user's files but their tracks."""

    labels: dict[str, Any]  # its columns in the table
    training_seed: int | None
    episode_seed: int
    episodes: int
    split: str
    config: dict[str, Any]
    policy: Saved | dict[str, Any] | None  # weights, a controller's parameters, or to be trained
    local: bool = False  # whether the policy is certified
    start_from: bytes | None = None  # the learning state that training begins with
    home: str = ""  # where the user's modules may find their imports, on a machine with this folder
    backend: str = field(default_factory=default_backend)
    # Of the data files that it names. Users' code may write to those that it is given, so a trial
    # with `modules` has none here, and its result lists the files that it used.
    digests: Digests = field(default_factory=dict)

    def __post_init__(self) -> None:
        # The source of each module that a `type` names. A script's own classes have none to send.
        self.modules = {name: _source(name) for name in _user_modules(self.parameters)}

    @cached_property
    def key(self) -> str:
        """Changes with all that the trial holds, and with our code."""
        policy: Any = self.policy
        if isinstance(policy, Saved):
            weights = b"".join(each.tobytes() for each in policy.arrays().values())
            shapes = [each.shape for each in policy.arrays().values()]
            policy = (
                hashlib.sha256(weights).hexdigest(),
                shapes,
                policy.description() | {"about": None},
            )
        start = hashlib.sha256(self.start_from or b"").hexdigest()
        seeds = self.training_seed, self.episode_seed
        parts = self.config, policy, seeds, self.episodes, self.split, start, self.modules
        return digest_of_data(
            [*parts, self.local, self.digests, self.backend, code_version(trains=policy is None)]
        )

    @property
    def parameters(self) -> list[Any]:
        return [
            self.config,
            self.policy.description() if isinstance(self.policy, Saved) else self.policy,
        ]


def plan_trials(config: TaskConfig) -> list[Trial]:
    """Every trial, each checked as far as is possible without running it."""
    if default_backend() == "cuda":  # the GPUs are the workers', and may be on other machines
        with using_backend("cpu"):
            return [replace(trial, backend="cuda") for trial in plan_trials(config)]
    sweep, trials = sweep_of(config), []
    _refuse_own_attributes(config.document)
    policies = list(entries_of(sweep.policies))
    chosen = [given for _, given, _ in policies]
    for point in sweep.points():
        with config.locating_errors("sweep"), _at(point):
            task = config.overridden(point)
            Suite(task).seeds(sweep.split, sweep.episodes)
            built, names, entries = _build(task.for_split(sweep.split)), [], []
            for place, given, named in policies:
                with under("policies", str(given) if is_named(sweep.policies) else place):
                    name, parts = (
                        _training(task, sweep.local)
                        if named == TRAIN
                        else _evaluation(task, built, named, sweep.local)
                    )
                names.append(name if given is None else str(given))
                entries.append(parts)
            for name, parts in zip(distinct(names, chosen), entries, strict=True):
                parts |= {"home": str(Path(config.origin).parent.absolute()), "local": sweep.local}
                for seed in sweep.seeds:
                    labels = point | {"policy": name, "seed": seed}
                    seeds = seed if parts["policy"] is None else None, sweep.episodes_of(seed)
                    trials.append(Trial(labels, *seeds, sweep.episodes, sweep.split, **parts))
    _warn_of_unequal_teaching(trials)
    digest = cache(digest_of)
    for trial in (each for each in trials if not each.modules):
        trial.digests = {path: digest(path) for path in named_files(trial.parameters)}
    return trials


def _warn_of_unequal_teaching(trials: list[Trial]) -> None:
    """The default recipe gives some networks a teacher, which would pass for their own merit."""
    trained = [each for each in trials if each.policy is None]
    taught = [each.labels for each in trained if each.config["training"]["imitate"]]
    swept = repr([each.labels for each in trained])
    if 0 < len(taught) < len(trained) and "imitate" not in swept and "defaults" not in swept:
        problem = f"only some trials first copy the heuristic, such as {taught[0]}"
        advice = "to compare them on equal terms, set training.defaults: true"
        warnings.warn(f"{problem}; {advice}", stacklevel=1)


def _refuse_own_attributes(content: object) -> None:
    """A component reaches a worker as its parameters, from which it is made again."""
    if isinstance(content, Component):
        if name := beyond_parameters(content):
            advice = "annotate it in the class, to make it a parameter"
            raise ConfigError(f"{name} would not reach the workers; {advice}")
    elif isinstance(content, dict | list | tuple):
        for item in content.values() if isinstance(content, dict) else content:
            _refuse_own_attributes(item)


@contextmanager
def _at(point: Document) -> Iterator[None]:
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


def _evaluation(
    config: TaskConfig, scored: Task, named: object, local: bool
) -> tuple[str, Document]:
    policy: Policy = load_policy(named, scored.config, from_config=True)
    if not isinstance(policy, ControllerPolicy | Saved):
        raise PolicyError(f"{policy.name!r} cannot reach a worker; give a controller or weights")
    Episodes(scored, Certified(policy) if local else policy)
    portable = policy.controller.to_config() if isinstance(policy, ControllerPolicy) else policy
    return policy.name, {"config": config.resolved(), "policy": portable}


def _training(config: TaskConfig, local: bool) -> tuple[str, Document]:
    from swarmsim.training.trainer import dry_run

    plan = Plan.of(config)
    recipe = plan.recipe
    if local and recipe.control == "joint" and config.herder_count > 1:
        raise ConfigError("a policy with joint control cannot be certified as local")
    dry_run(plan)
    start = recipe.start_from and (recipe.start_from / "resume.npz").read_bytes()
    resolved = config.resolved() | {"training": recipe.to_config() | {"start_from": None}}
    return TRAIN, {"config": resolved, "policy": None, "start_from": start}


def _user_modules(content: object) -> Iterator[str]:
    for block in blocks_in(content):
        for key in "type", "algorithm":
            name, colon, _ = str(block.get(key, "")).partition(":")
            yield from [name] if colon else []


def _source(module: str) -> str | None:
    """None for a script, and for a package, which one file would only hide."""
    if module == "__main__" or hasattr(sys.modules[module], "__path__"):
        return None
    return inspect.getsource(sys.modules[module])
