"""The trials of a sweep by which a recipe, or a given policy, is scored on a benchmark."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

from swarmsim.config.component import Settings, parameters_of, under
from swarmsim.config.documents import Document, merge, traced
from swarmsim.config.fields import Section
from swarmsim.config.yaml_io import read_yaml
from swarmsim.errors import ConfigError
from swarmsim.experiments.benchmark import rules
from swarmsim.experiments.benchmark.protocol import Protocol, budget_label
from swarmsim.experiments.sweep_section import TRAIN
from swarmsim.experiments.trials import Trial, plan_trials
from swarmsim.policies.names import is_named
from swarmsim.policies.network import Saved
from swarmsim.tasks import TaskConfig
from swarmsim.training.aids import aids_of
from swarmsim.training.plan import Plan

# Unless a recipe says otherwise, its learning curve has the start and ten more points.
_VALIDATION: Document = {"validation": {"every": None, "also_at": [0]}}


class Planned(NamedTuple):
    """The trials on one task, and what their policies are given."""

    trials: list[Trial]
    aids: list[str]
    steps: dict[str, int] | None = None  # the most of one run, by what they are spent on


class RecipeFile(Settings):
    """A `training` section for all tasks, and changes to it for some `tasks`.

    They lie over each task's own recipe, unless `inherit` is false.
    """

    name: str
    description: str | None = None
    inherit: bool = True
    training: Section = None
    tasks: dict[str, Section] = {}  # noqa: RUF012

    def check(self) -> None:
        self.origin = ""  # the file that it was read from

    @classmethod
    def read(cls, source: str | Path | Mapping[str, Any]) -> Self:
        origin = "" if isinstance(source, Mapping) else str(source)
        content = source if isinstance(source, Mapping) else read_yaml(source)
        with traced(content, origin):
            for key in content.keys() & {"extends", *parameters_of(TaskConfig)}:
                if key not in parameters_of(cls):
                    problem = "a recipe cannot name or change a task; give only `training`"
                    raise ConfigError(problem, (key,))
            recipe = cls.from_config({"name": Path(origin).stem or "recipe", **content})
        recipe.origin = origin
        return recipe

    def section(self, task: str, protocol: Protocol) -> Document:
        """The changes for a task by its full name lie over those for its family."""
        section = dict(self.training or {})
        for start, changes in sorted(self.tasks.items(), key=lambda item: len(item[0])):
            with traced({}, self.origin), under("tasks"):
                if task in protocol.named(start):
                    section = merge(section, changes or {})
        return section


def plan_training(recipe: RecipeFile, task: str, protocol: Protocol, budget: int | None) -> Planned:
    """Unless the recipe has `steps` of its own, it gets all that is left of the budget."""
    document, own = protocol.document(task), recipe.section(task, protocol)
    inherited = (document.get("training") or {}) if recipe.inherit else {}
    terms = _VALIDATION | ({"steps": budget} if budget else {})
    document |= {"training": merge(merge(inherited, terms), own)}
    with _on(task, recipe.origin):
        plan = Plan.of(_swept(document, protocol, TRAIN, protocol.seeds))
        earlier = rules.earlier_runs(plan.recipe)
        rules.check_rules(plan, earlier)
        aids = [aid for each in (plan, *earlier) for aid in aids_of(each.config)]
        if budget:
            rules.check_countable(plan, aids)
        spent = {"imitation": rules.imitated(plan.recipe) * rules.stretch(plan)}
        trials = plan_trials(
            _within(budget, plan, spent, "steps" in own) if budget else plan.config
        )
    for trial in trials:
        trial.labels = {"task": task} | trial.labels
        trial.home = str(Path(recipe.origin).parent.absolute())
    borrows = any(rules.borrowed(each.recipe) for each in (plan, *earlier))
    aids += ["saved policies or data"] * borrows + ["own code"] * _has_own_code(trials)
    learning = trials[0].config["training"]["steps"] * rules.stretch(plan)
    return Planned(trials, list(dict.fromkeys(aids)), spent | {"learning": learning})


def _within(budget: int, plan: Plan, spent: dict[str, int], has_steps: bool) -> TaskConfig:
    """The plan's config, with `steps` that keep to what is not `spent` of the budget."""
    recipe, stretch = plan.recipe, rules.stretch(plan)
    left = (budget - sum(spent.values())) // stretch
    steps = recipe.steps if has_steps else left
    if not 0 < steps <= left:
        parts = spent | {"steps": steps * stretch * has_steps}
        costs = " and ".join(f"{name} {count:,}" for name, count in parts.items() if count)
        problem = f"the budget of {budget_label(budget)} is too small for {costs}"
        raise ConfigError(problem, ("training",))
    lesson = {"training.imitate.steps": rules.imitated(recipe)} if recipe.imitate else {}
    return plan.config.overridden({"training.steps": steps} | lesson)


def plan_scoring(policies: Mapping[int | None, Any], task: str, protocol: Protocol) -> Planned:
    """The `policies` are by the seed that each was trained with, or by None if there is one."""
    trials, document = [], protocol.document(task)
    for seed, policy in policies.items():
        if policy == TRAIN or is_named(policy) or isinstance(policy, list | tuple):
            raise ConfigError("an entry is of one policy; to train one, give a recipe")
        with _on(task):
            (trial,) = plan_trials(_swept(document, protocol, policy, [protocol.episode_seed]))
            rules.check_self_contained(trial.parameters[-1])
        trial.labels = {"task": task, "policy": "given", "seed": seed}
        trials.append(trial)
    kinds = ("weights" if isinstance(x.policy, Saved) else "a controller" for x in trials)
    return Planned(trials, [*dict.fromkeys(kinds), *["own code"] * _has_own_code(trials)])


def _has_own_code(trials: list[Trial]) -> bool:
    return any(trial.modules for trial in trials)


def _swept(document: Document, protocol: Protocol, policy: Any, seeds: Any) -> TaskConfig:
    sweep = {"policies": [policy], "seeds": seeds, "episodes": protocol.episodes, "local": True}
    sweep |= {"episode_seed": protocol.episode_seed} if policy == TRAIN else {}
    return TaskConfig.load(document | {"sweep": sweep})


@contextmanager
def _on(task: str, origin: str = "") -> Iterator[None]:
    """An error names the task, and not the `sweep` section, which the user did not write."""
    try:
        yield
    except ConfigError as error:
        key = () if error.key[:1] == ("sweep",) else error.key
        raise ConfigError(f"{error.problem} (on {task})", key, error.source or origin) from None
