"""What a recipe may do in a benchmark, and what it spends of a budget."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from swarmsim.config.component import parameters_of
from swarmsim.errors import ConfigError
from swarmsim.evaluation.suites import SPLITS
from swarmsim.sensing.settings import SensorSettings
from swarmsim.support.digests import named_files
from swarmsim.tasks import TaskConfig
from swarmsim.tasks.held_out import changes_in, difference
from swarmsim.training.imitation import most_steps_of_imitation
from swarmsim.training.plan import Plan
from swarmsim.training.recipe import Recipe
from swarmsim.training.run_folder import RunFolder

_SENSES = *parameters_of(SensorSettings), "map", "messages"
_SHIPPED = "pretrained", "generalist"
# A setting, by its innermost key and a plain value.
Setting = tuple[str, Any]


def check_rules(plan: Plan, earlier: Sequence[Plan] = ()) -> None:
    """Neither a recipe nor an `earlier` run may change the senses, or use what is held out."""
    for each in plan, *earlier:
        _check_senses(each, plan.config)
        _check_nothing_held_out(each, plan.config)
    recipe = plan.recipe.to_config()
    check_self_contained([recipe[part] for part in ("observation", "action", "network")])


def check_self_contained(policy: Any) -> None:
    """Nobody else could score a policy whose parameters name a file."""
    for path in named_files(policy):
        raise ConfigError(f"the policy needs {path} to act, and an entry would not hold that")


def _check_senses(plan: Plan, config: TaskConfig) -> None:
    own = _senses_of(config)
    for task in *plan.curriculum, *plan.mixture:
        changed = [name for name, value in _senses_of(task).items() if value != own[name]]
        if _opacities(config) == {True} and False in _opacities(task):
            changed.append("opaque")
        if changed:
            problem = f"it trains with another {changed[0]}, and the senses must stay the task's"
            raise ConfigError(problem, ("training",))


def _opacities(config: TaskConfig) -> set[bool]:
    ground = config.environment.to_config()
    terrain = [ground.get(name) for name in ("obstacles", "layouts", "levels")]
    return {value for key, value in _settings_in(terrain, "") if key == "opaque"}


def _senses_of(config: TaskConfig) -> dict[str, Any]:
    rules, ground = config.task.to_config(), _settings_in(config.environment.to_config(), "")
    seen_by = {value for key, value in ground if key == "seen_by"}
    return {f"task.{name}": rules.get(name) for name in _SENSES} | {"seen_by": seen_by}


def _check_nothing_held_out(plan: Plan, config: TaskConfig) -> None:
    """No task of the plan has a setting that only the scored episodes of `config` have.

    Nor may it turn on, at any value, a number that is zero or unset outside those episodes.
    """
    usual = _episodes_of(config)
    trained = list(map(_episodes_of, [*plan.curriculum, *plan.mixture]))
    for split in SPLITS:
        scored = _episodes_of(config.for_split(split))
        for path in {change.path[:3] for change in changes_in(difference(usual, scored))}:
            known = set(_settings_at(path, usual))
            held = set(_settings_at(path, scored)) - known
            off = {key for key, x in held if _is_on(x)} - {key for key, x in known if x}
            for key, value in (x for each in trained for x in _settings_at(path, each)):
                if (key, value) in held or (key in off and value):
                    problem = f"it trains with {key}: {value} in {'.'.join(path)}"
                    raise ConfigError(f"{problem}, which is held out for {split}", ("training",))


def _episodes_of(config: TaskConfig) -> dict[str, Any]:
    return config.resolved() | {"held_out": None}


def _is_on(value: Any) -> bool:
    return isinstance(value, int | float) and bool(value)


def _settings_at(path: tuple[str, ...], content: Any) -> Iterator[Setting]:
    for key in path:
        content = content.get(key) if isinstance(content, Mapping) else None
    return _settings_in(content, path[-1])


def _settings_in(content: Any, key: str) -> Iterator[Setting]:
    """A `name` is only a label, and a lone text under `policy` stands for a `type`."""
    if isinstance(content, Mapping):
        for name in content.keys() - {"name"}:
            yield from _settings_in(content[name], name)
    elif isinstance(content, list):
        for item in content:
            yield from _settings_in(item, key)
    elif isinstance(content, str) and key in ("type", "policy", "policies"):
        if content.lower() != "pool":
            yield "type", content.lower()
    elif content is not None:
        yield key, content


def earlier_runs(recipe: Recipe) -> list[Plan]:
    """The run that it starts from, the one that this started from, and so on."""
    runs: dict[Path, Plan] = {}
    while recipe.start_from:
        folder = RunFolder(recipe.start_from.resolve())
        if not (recorded := folder.recorded()) or folder.path in runs:
            problem = f"the run {folder.path} is needed, to check its training"
            raise ConfigError(problem, ("training", "start_from"))
        runs[folder.path] = plan = Plan.of(recorded[0])
        recipe = plan.recipe
    return list(runs.values())


def check_countable(plan: Plan, aids: list[str]) -> None:
    """Within a budget, all that a policy knows must come from its own run."""
    reasons = [f"what went into {name} cannot be counted" for name in borrowed(plan.recipe)]
    reasons += ["all seeds would share the run that it starts from"] * ("earlier run" in aids)
    reasons += ["a controller would act within the policy"] * ("base controller" in aids)
    if reasons:
        raise ConfigError(f"{reasons[0]}, so the budget must be unlimited", ("training",))


def stretch(plan: Plan) -> int:
    """The most steps of the task that one step of training lasts, and so counts for."""
    longest = max(each.integrator.step_duration for each in (*plan.curriculum, *plan.mixture))
    return max(math.ceil(round(longest / plan.config.integrator.step_duration, 6)), 1)


def imitated(recipe: Recipe) -> int:
    """The most steps that it takes to copy its expert."""
    steps = recipe.imitation_steps
    return most_steps_of_imitation(steps, recipe.slot_count) if steps else 0


def borrowed(recipe: Recipe) -> list[str]:
    """The saved policies and other files that it names, whose cost no budget can count."""
    content = recipe.to_config() | {"start_from": None}
    shipped = {value for _, value in _settings_in(content, "") if value in _SHIPPED}
    return [*sorted(shipped), *named_files(content)]
