"""Resolving a config's `training` section, and the tasks that are then trained on."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from swarmsim.config.component import under
from swarmsim.config.documents import Document, merge, with_optional_nulls
from swarmsim.config.imports import import_named
from swarmsim.errors import ConfigError
from swarmsim.evaluation.evaluator import metric_signs
from swarmsim.policies.designs import network_block
from swarmsim.support.origins import is_ours
from swarmsim.tasks import (
    AgentSet,
    DiscreteVelocity,
    HerderReward,
    Observation,
    Sightings,
    SuccessReward,
    Task,
    TaskConfig,
    Velocity,
)
from swarmsim.tasks.observations.sets import is_per_target, surroundings
from swarmsim.training.defaults import default_recipe, opponents_recipe
from swarmsim.training.inherited import (
    chooses_observation,
    recorded_training,
    training_section,
    users_own,
    without_builtin_mixture,
)
from swarmsim.training.recipe import Recipe

# The parameters of an `AgentSet` that count its rows.
PLACES = "targets", "fellows"
# Those that show the ground.
SURROUNDINGS = "zones", "rays"
_OF_NETWORK = "network", "critic", "layers", "activation"


def resolve_recipe(config: TaskConfig) -> Recipe:
    """Each key comes from the first of these that has it.

    1. The config's `training` section, with what it inherits.
    2. What follows from a success rule or a reward of the user's own.
    3. The run that training starts from.
    4. The default recipe for such a task.
    5. The defaults of `Recipe`.
    """
    if config.learner.team:  # built-in tasks and the default recipe are written for herders
        given = users_own(config)
        defaults = opponents_recipe(config, given) | _network_of(given.get("start_from"))
        defaults = {} if given.get("defaults") is False else defaults
        return _completed(config, merge(defaults, given))

    given = training_section(config)
    shaping = given.get("shaping", {})
    kind = _herder_reward(shaping)
    own_objective = "reward" in config.document or not is_ours(type(config.task.success))
    if own_objective or kind is None:
        given = without_builtin_mixture(given)

    defaults = {}
    if _uses_default_recipe(given, own_objective):
        defaults = default_recipe(config, given) | _network_of(given.get("start_from"))
        if own_objective and "shaping" not in given:
            del defaults["shaping"]
        elif kind and "type" in shaping:
            defaults["shaping"] = _weights_for(kind, defaults["shaping"], shaping["type"])

    return _completed(config, merge(defaults | _for_own_code(config, given), given))


def _completed(config: TaskConfig, document: Document) -> Recipe:
    """Attention observes a set, in place of any observation that the user has not chosen."""
    recipe = Recipe.from_config(document).replace(defaults=False)
    if not recipe.takes_sets:
        return recipe
    observation = recipe.observation or config.learner.observation
    if not isinstance(observation, AgentSet) and not chooses_observation(config):
        recipe = recipe.replace(observation=(observation := _set_like(observation, config)))
    is_set, network = isinstance(observation, AgentSet), recipe.network
    if is_set and recipe.control == "joint":
        raise ConfigError("attention over an AgentSet needs shared control", ("network",))
    # `recurrent` takes any other observation as it is, and then has no attention to adjust.
    adjusted = any(network[key] != network_block("recurrent")[key] for key in ("width", "heads"))
    if not is_set and (network["type"] == "attention" or adjusted):
        problem = f"attention needs an AgentSet, not {type(observation).__name__}"
        raise ConfigError(f"{problem}; set training.observation.type", ("network",))
    return recipe


def _set_like(observation: Observation, config: TaskConfig) -> AgentSet:
    """A set keeps the frame, rays and added terms of `Sightings`, which describe the sensors."""
    if not isinstance(observation, Sightings):
        return AgentSet()
    fitted = observation.fitted(Task(config).senses)
    kept = {name: getattr(fitted, name) for name in ("frame", "rays", "ray_range")}
    terms = {name: term for name, term in observation.terms.items() if not is_per_target(term)}
    return AgentSet(terms=terms, **kept)


def _uses_default_recipe(given: Document, own_objective: bool) -> bool:
    if given.get("defaults") is not None:
        return given["defaults"] is True
    shaping = given.get("shaping", {})
    keeps_our_shaping = isinstance(shaping, Mapping) and "type" not in shaping
    return given.get("algorithm", "PPO") == "PPO" and keeps_our_shaping and not own_objective


def _for_own_code(config: TaskConfig, given: Document) -> Document:
    """Where only the success rule or only the reward is the user's code, that is the objective."""
    own_rule = not is_ours(type(config.task.success))
    if own_rule and "shaping" not in given and "reward" not in config.document:
        return {"shaping": SuccessReward(rule=config.task.success)}
    if not own_rule and not is_ours(type(config.reward)):
        # A reward of the user's own may know nothing of the limits.
        return {"validation": {"best_by": ["success_rate"] * bool(config.task.limits) + ["return"]}}
    return {}


def _network_of(run: Any) -> Document:
    """The weights of a run fit only its own network."""
    recorded = recorded_training(run)
    return {key: recorded[key] for key in _OF_NETWORK if key in recorded}


def _herder_reward(shaping: Any) -> type | None:
    """The class that a block of shaping names, if that is `HerderReward` or a subclass."""
    if not isinstance(shaping, Mapping):
        return None
    name = shaping.get("type", HerderReward.__name__)
    try:
        kind = HerderReward if name == HerderReward.__name__ else import_named(str(name))
    except ConfigError:  # it is another built-in, or `Recipe` will refuse it
        return None
    return kind if isinstance(kind, type) and issubclass(kind, HerderReward) else None


def _weights_for(kind: type, weights: Document, name: str) -> Document:
    """Without those for which a user's subclass has a default of its own."""
    own = {name for each in kind.__mro__ if not is_ours(each) for name in vars(each)}
    return {key: weight for key, weight in weights.items() if key not in own} | {"type": name}


@dataclass(frozen=True)
class Plan:
    """A task's resolved recipe, with the tasks that it trains on."""

    config: TaskConfig
    recipe: Recipe
    # The task of each stage, and last the task itself as it is trained on.
    curriculum: list[TaskConfig]
    # The other tasks, which are trained on throughout.
    mixture: list[TaskConfig]

    @classmethod
    def of(cls, config: TaskConfig) -> Self:
        """It is checked as far as is possible with no simulator."""
        with config.locating_errors("training"):
            recipe = resolve_recipe(config)
            with under("validation", "best_by"):
                metric_signs(recipe.validation.best_by, config)

        def overridden(task: TaskConfig, overrides: Document, *key: str | int) -> TaskConfig:
            if "format_version" in config.document:  # a stored task has lost what nulls removed
                overrides = with_optional_nulls(overrides)
            with config.locating_errors("training", *key, "overrides"):
                return task.overridden(overrides) if overrides else task

        def as_trained(task: TaskConfig) -> TaskConfig:
            changed = TaskConfig.load(task, _replaced_sections(task, config, recipe))
            return overridden(changed, recipe.overrides)

        base = as_trained(config)
        stages = [
            overridden(base, stage.overrides, "stages", number)
            for number, stage in enumerate(recipe.stages)
        ]
        mixture = []
        for number, part in enumerate(recipe.mixture):
            task = as_trained(TaskConfig.load(part.task)) if part.task else base
            mixture.append(overridden(task, part.overrides, "mixture", number))
        return cls(config, recipe, [*stages, base], mixture)

    @cached_property
    def document(self) -> Document:
        """The task and its recipe with every default filled in, as a run or a suite stores them."""
        recipe, units = self.recipe, self.config.scenario.units
        if not recipe.mixture:  # whose tasks each have units of their own
            parts = {"observation": recipe.observation, "shaping": recipe.shaping}
            recipe = recipe.replace(
                **{k: part.in_units(units) for k, part in parts.items() if part}
            )
        return self.config.resolved() | {"training": recipe.to_config()}

    @cached_property
    def widest_set(self) -> dict[str, Any]:
        """The `PLACES` and `SURROUNDINGS` of an `AgentSet` that shows all of each of its tasks."""
        tasks = self.config, *self.curriculum, *self.mixture
        sets = [AgentSet(**surroundings(x.senses)).fitted(x.senses) for x in map(Task, tasks)]
        return {name: max(getattr(each, name) for each in sets) for name in PLACES + SURROUNDINGS}

    def summary(self) -> str:
        """What is learned from, for the user to check."""
        recipe, task = self.recipe, self.curriculum[-1]
        rewards = {"the shaping": recipe.shaping, "the task's reward": self.config.learner.reward}
        reward = task.learner.reward
        origin = next((k for k, v in rewards.items() if repr(v) == repr(reward)), "the reward")
        changed = ", ".join(f"{key}={value}" for key, value in recipe.overrides.items())
        reward = reward.in_units(task.scenario.units)
        who = f" {task.learner.populations[0]}" if task.learner.team else ""
        text = f"Training{who} on {origin}, {reward!r}" + (f", with {changed}" if changed else "")
        if recipe.imitate:
            expert, steps = recipe.imitate.expert, recipe.imitation_steps
            text += f". It first copies the expert {expert!r}, for {steps:,} further steps"
        return f"{text}. The best checkpoint is chosen by {', '.join(recipe.validation.best_by)}."


def _replaced_sections(task: TaskConfig, config: TaskConfig, recipe: Recipe) -> Document:
    """The observation, action and reward that the recipe of `config` gives to a task."""
    action = recipe.action or config.learner.action
    if recipe.family == "DQN" and type(action) is Velocity:
        action = DiscreteVelocity()
    # Lengths are those of the task itself, whatever its stages change.
    observation = (recipe.observation or config.learner.observation).in_units(task.scenario.units)
    sections = {"observation": observation, "action": action, "reward": recipe.shaping}
    return {task.learner.key(name): x for name, x in sections.items() if x} | {"logger": None}
