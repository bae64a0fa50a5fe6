"""What a run that is resumed may change, and what its record then says."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from swarmsim.config.component import Settings, parameters_of
from swarmsim.config.documents import Document, merge
from swarmsim.errors import ConfigError
from swarmsim.support.digests import check_unchanged
from swarmsim.tasks import Task, TaskConfig
from swarmsim.training.inherited import users_own
from swarmsim.training.plan import Plan


def with_recorded_defaults(config: TaskConfig, recorded: TaskConfig) -> TaskConfig:
    """What the config leaves to the default recipe or to the task's units is as it was recorded.

    So is the herders' `information`, unless it is asked to be local: such a run pooled any limits.
    """
    training = merge(recorded.training or {}, users_own(config)) | {"defaults": False}
    values = {".".join(key): value for key, value in _left_to_units(config, recorded)}
    if (config.document.get("task") or {}).get("information") != "local":
        values["task.information"] = recorded.task.information
    return TaskConfig.load(config.document | {"training": training}, values)


def _left_to_units(part: object, recorded: object) -> Iterator[tuple[tuple[str, ...], object]]:
    """The key of each `relative` parameter that is not given, with its recorded value."""
    if isinstance(part, Settings) and type(part) is type(recorded):
        names, relative = parameters_of(type(part)), getattr(part, "relative", {})
        part, recorded = ({name: getattr(x, name) for name in names} for x in (part, recorded))
        yield from (((name,), recorded[name]) for name in relative if part[name] is None)
    if isinstance(part, Mapping) and isinstance(recorded, Mapping):
        for name in part.keys() & recorded.keys():
            for key, value in _left_to_units(part[name], recorded[name]):
                yield (name, *key), value


def check_same_run(plan: Plan, seed: int, earlier: Plan, about: Document, folder: Path) -> None:
    """Only the steps may differ from those of the run with this `earlier` plan and run.json."""
    since = f"the run in {folder} began, so it cannot be resumed"
    check_unchanged(earlier.document, about["files"], since)
    old, new = _compared(earlier, about["seed"]), _compared(plan, seed)
    # Both the shares that were asked for and those that the stages really got name this run.
    if plan.recipe.shares == about["shares"]:
        for stage, share in zip(old["training"]["stages"], plan.recipe.shares, strict=True):
            stage["share"] = share
    if plan.config.task.escape_radius is None:  # it plays no part in training
        old["task"]["escape_radius"] = None
    if not plan.config.cast():  # nor does the heuristic, unless some agents may be left to it
        old["task"]["heuristic"] = new["task"]["heuristic"]
    if key := _first_difference(old, new):
        raise ConfigError(f"differs from the run in {folder}, so it cannot be resumed", (key,))


def _compared(plan: Plan, seed: int) -> Document:
    """An observation counts as what the task makes of it."""
    observation = Task(plan.curriculum[-1]).encoding().observation
    content = deepcopy(plan.document)
    content |= {"observation": observation.to_config(), "seed": seed}
    content["training"] |= {"observation": None, "steps": None}
    return content


def _first_difference(old: object, new: object, key: str = "") -> str | None:
    """The dotted key at which two configs first differ."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return None if old == new else key
    found = (_first_difference(old.get(k), new.get(k), f"{key}.{k}".lstrip(".")) for k in old | new)
    return next(filter(None, found), None)


def continued(plan: Plan, earlier: Plan, done: int, folder: Path) -> Plan:
    """The plan by which a run goes on from step `done`."""
    steps = plan.recipe.steps
    if steps == earlier.recipe.steps:
        return replace(plan, recipe=earlier.recipe)
    if steps < done:
        problem = f"the run in {folder} has already taken {done:,}, more than {steps:,}"
        raise ConfigError(problem, ("training", "steps"))
    return replace(plan, recipe=plan.recipe.resumed(earlier.recipe, done))
