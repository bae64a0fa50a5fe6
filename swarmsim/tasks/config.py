"""A task's definition, as read from YAML."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy, deepcopy
from typing import Annotated, Any, Self

from pydantic import BeforeValidator

from swarmsim.config import formats
from swarmsim.config.component import Settings, under
from swarmsim.config.documents import (
    Document,
    Overrides,
    Source,
    layer_of,
    load_document,
    override,
    traced,
)
from swarmsim.config.fields import Count, Names, Positive, Section, Sparse, listed
from swarmsim.environments import Environment, ShepherdingEnvironment
from swarmsim.environments.base import DISC_KEYS
from swarmsim.errors import ConfigError, unknown
from swarmsim.events import Event, Freeze, Join, Remove
from swarmsim.events.goals import with_moved_goals
from swarmsim.events.timetable import check_events
from swarmsim.integrators import EulerMaruyamaIntegrator, Integrator
from swarmsim.interactions.base import Interaction, find_population
from swarmsim.loggers import Logger
from swarmsim.maps.placing import share_origin
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations import Population, Unicycles
from swarmsim.renderers import Renderer, ShepherdingRenderer
from swarmsim.simulators.settings import Conditions
from swarmsim.tasks.actions import Action, SpeedAndTurn, Velocity
from swarmsim.tasks.held_out import changes_in, difference, refuse_lost_settings
from swarmsim.tasks.heuristics import suited_heuristic
from swarmsim.tasks.limits import Limit, check_limits
from swarmsim.tasks.metrics import Metric, check_names
from swarmsim.tasks.observations import Egocentric, Observation
from swarmsim.tasks.rewards import Reward, ShepherdingReward
from swarmsim.tasks.success import SuccessRule, TargetsInside
from swarmsim.tasks.teams import Lineup, TeamConfig, lineups_of

# The sections that decide how an episode goes and what it scores.
RULE_SECTIONS = "integrator", "environment", "populations", "interactions", "task", "reward"
SPLITS = "validation", "test"


def _name_or_block(value: object) -> object:
    if isinstance(value, str) or (isinstance(value, Mapping) and "type" in value):
        return value
    raise ValueError(f"expected a controller's name, or a block with a type, found {value!r:.60}")


class Rules(Conditions):
    """Who herds whom, and when an episode ends. It is the section `task` of a config.

    Args:
        herders: The name of the population that is steered, or a list of several.
        targets: The same, of those that are to be herded.
        learners: The same, of those that take actions, unless `teams` gives them a policy. If
            None, the herders.
        horizon: The most steps in an episode.
        hold: The steps in a row for which `success` must be met. If None, it never ends an episode.
        success: The condition to meet.
        escape_radius: The distance from the goal beyond which a target counts as lost. If None,
            ten goal radii, or three beyond the episode's farthest start.
        heuristic: The controller that learned policies are compared with: its name, or a block with
            its `type` and gains. For `auto`, the config fills in the built-in that suits the task.
        limits: By the name of a metric, bounds on it that are part of success.
        collisions_fail: Whether a herder's collision ends the episode.
    """

    herders: Names = "herders"
    targets: Names = "targets"
    learners: Names | None = None
    horizon: Count = 2000
    hold: Count | None = 200
    success: SuccessRule = TargetsInside()
    escape_radius: Positive | None = None
    heuristic: Annotated[str | dict[str, Any], BeforeValidator(_name_or_block)] = "auto"
    collisions_fail: bool = False
    limits: Annotated[dict[str, Limit], Sparse] = {}  # noqa: RUF012

    @property
    def heuristic_name(self) -> str:
        return self.heuristic if isinstance(self.heuristic, str) else self.heuristic["type"]

    @property
    def steps_to_hold(self) -> int:
        """The `hold`, or more steps than any episode has."""
        return sys.maxsize if self.hold is None else self.hold


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


def _without_replaced_disc(document: Document) -> Document:
    """`goals` replace a disc that an earlier layer set."""
    block = document.get("environment")
    if not (isinstance(block, Mapping) and block.get("goals")):
        return document
    replaced = [key for key in DISC_KEYS if layer_of(block, key) < layer_of(block, "goals")]
    return document | {"environment": {k: v for k, v in block.items() if k not in replaced}}


class TaskConfig(Settings):
    """A whole config file.

    Args:
        format_version: That of the file's layout.
        name: What results call the task.
        description: A line about it.
        integrator: The scheme and its time step.
        environment: The goal, obstacles and boundary.
        populations: The agents, by name.
        interactions: The forces between them, by name.
        task: Its rules.
        events: What happens during an episode, by name.
        observation: What an env shows.
        action: What an env takes.
        reward: What each step scores.
        teams: By population, the policies that are given, and how others than herders learn.
        metrics: More columns for an evaluation, by name.
        logger: One or several, which follow an env's first world.
        renderer: What draws its frames.
        pretrained: The built-in task whose shipped policy is its `pretrained`.
        held_out: Changes to the sections above, which test episodes alone have.
        training: The recipe. Like the next three, it is checked by the command that uses it.
        tests: Named tests of a policy.
        sweep: A grid of trials.
        fit: Parameters to fit to recorded tracks.
    """

    format_version: Count = formats.CONFIG.version
    name: str = "task"
    description: str | None = None
    integrator: Integrator = EulerMaruyamaIntegrator()
    environment: Environment = ShepherdingEnvironment()
    populations: Annotated[dict[str, Population], Sparse]
    interactions: Annotated[dict[str, Interaction], Sparse] = {}  # noqa: RUF012
    task: Rules = Rules()
    events: Annotated[dict[str, Event], Sparse] = {}  # noqa: RUF012
    observation: Observation = Egocentric()
    action: Action = Velocity()
    reward: Reward = ShepherdingReward()
    teams: Annotated[dict[str, TeamConfig], Sparse] = {}  # noqa: RUF012
    metrics: Annotated[dict[str, Metric], Sparse] = {}  # noqa: RUF012
    logger: Annotated[tuple[Logger, ...], BeforeValidator(_listed)] = ()
    renderer: Renderer = ShepherdingRenderer()
    pretrained: str | None = None
    held_out: Section = None
    training: Section = None
    tests: Section = None
    sweep: Section = None
    fit: Section = None

    def check(self) -> None:
        formats.CONFIG.check(self.format_version)
        if self.environment is TaskConfig.environment:  # which must not be given an origin
            vars(self)["environment"] = ShepherdingEnvironment()
        vars(self).update(share_origin(self.environment, self._keywords()))
        for role in ("herders", "targets"):
            with under("task", role):
                for name in listed(getattr(self.task, role)):
                    find_population(name, self.populations)
        for name, interaction in self.interactions.items():
            with under("interactions", name):
                copy(interaction).attach(self.populations)
        herders = [self.populations[name] for name in self.scenario.herders]
        if self.task.collisions_fail and not any(each.body_radius for each in herders):
            raise ConfigError("no herder has a body_radius", ("task", "collisions_fail"))
        if (
            any(each.direct for each in herders if isinstance(each, Unicycles))
            and type(self.action) is not SpeedAndTurn
        ):
            raise ConfigError("must be SpeedAndTurn, for Unicycles that are `direct`", ("action",))
        check_events(self.events, self.populations, self.scenario)
        check_names(self.metrics)
        check_limits(self.task.limits, self.metrics)
        if self.task.heuristic == "auto":
            suited = suited_heuristic(self.scenario, self.populations, self.task.hidden_goals)
            vars(self)["task"] = self.task.replace(heuristic=suited)
        self.lineups = lineups_of(self)
        self.document: Document = {}
        self.origin = ""
        self.held_out_keys: list[str] = []  # those that `for_split` has changed

    @property
    def scenario(self) -> Scenario:
        """What stays the same in every episode: terrain, goals, roles and units."""
        rules, roles = self.task, (listed(self.task.herders), listed(self.task.targets))
        scenario = Scenario.of(
            self.environment,
            self.populations,
            *roles,
            self.interactions.values(),
            rules.distances,
            self.integrator.step_duration,
            rules.latency,
            rules.time_scale,
        )
        return with_moved_goals(scenario, self.events.values())

    @property
    def events_may_move_goal(self) -> bool:
        """Whether any of its events does more than to change who takes part."""
        return any(type(each) not in (Freeze, Join, Remove) for each in self.events.values())

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """It shares the `document`, which is never changed, and may hold a user's model."""
        twin = copy(self)
        vars(twin).update(deepcopy(vars(self) | {"document": None}, memo), document=self.document)
        return twin

    @property
    def learner(self) -> Lineup:
        """The first side that learns."""
        return next(each for each in self.lineups if each.learning)

    @property
    def herder_count(self) -> int:
        """The most herders in an episode."""
        return sum(self.populations[name].count for name in listed(self.task.herders))

    def cast(self) -> Document:
        """For a result: the `learners` that its policy steered, and the policies `given` to others.

        It lacks both if none were given. A test's also has the keys that were `held_out`.
        """
        given = {x.population: x.label for each in self.lineups for x in each.given}
        left = [each.population for each in self.learner.given if not each.are_partners]
        learners = [name for name in self.learner.populations if name not in left]
        cast: Document = {"learners": learners, "given": given} if given else {}
        return cast | ({"held_out": self.held_out_keys} if self.held_out_keys else {})

    @classmethod
    def load(cls, source: "TaskSource", overrides: Overrides | None = None) -> Self:
        """Read and check a config.

        Args:
            source: A built-in task's name, a YAML file, a dict or another config.
            overrides: Values by dotted key, such as `{"task.horizon": 500}`.
        """
        if isinstance(source, TaskConfig):
            document, origin = source.document or source._as_document(), source.origin
        else:
            document = load_document(source)
            origin = "" if isinstance(source, Mapping) else str(source)
        document = _without_replaced_disc(override(document, overrides))
        with traced(document, origin):
            config = cls.from_config(document)
        config.document, config.origin = document, origin
        config.held_out_keys = getattr(source, "held_out_keys", [])
        return config

    def for_split(self, split: str) -> Self:
        """The task as the episodes of a `split` have it: `validation` or `test`."""
        if split not in SPLITS:
            raise ConfigError(unknown("split", split, SPLITS))
        config = self._held_out_for(split)
        levels = config.environment.levels
        reshaped = any(key.startswith("environment.levels") for key in config.held_out_keys)
        if levels and levels.split == "training" and reshaped:
            problem = "the test holds out other levels, which training has never seen"
            advice = "to score those of training, use the validation split"
            raise ConfigError(f"{problem}; {advice}", ("environment", "levels", "split"))
        if levels is None or levels.split in (split, "training"):
            return config
        if levels.split:
            problem = f"these are the levels of {levels.split}, and the episodes of {split}"
            raise ConfigError(f"{problem}; leave it out", ("environment", "levels", "split"))
        return self.load(config, {"environment.levels.split": split})

    def _held_out_for(self, split: str) -> Self:
        if not self.held_out:
            return self
        if split == "validation":
            return self.load(self, {"held_out": None})
        with self.locating_errors():
            refuse_lost_settings(self.document)
        return self._tested()

    def _tested(self) -> Self:
        with self.locating_errors():
            keys = sorted({change.key for change in changes_in(self.held_out)})
        with self.locating_errors("held_out"):
            tested = self.overridden({**(self.held_out or {}), "held_out": None})
        tested.held_out_keys = keys
        return tested

    def _as_document(self) -> Document:
        """To name a reward or an action is to choose it for training, so defaults are left out."""
        content = self.to_config()
        unchosen = [
            x for x in ("reward", "action") if content[x] == getattr(TaskConfig, x).to_config()
        ]
        return {name: block for name, block in content.items() if name not in unchosen}

    def overridden(self, overrides: Overrides) -> Self:
        """For overrides that stand in a config, which the caller will blame for any error."""
        try:
            return self.load(self, overrides)
        except ConfigError as error:
            raise ConfigError(error.problem, error.key) from None

    @contextmanager
    def locating_errors(self, *section: str | int) -> Iterator[None]:
        """Trace errors about a section to their file and line."""
        with traced(self.document, self.origin), under(*section):
            yield

    def resolved(self, *sections: str) -> Document:
        """The task with every default filled in, and nothing left in other files."""
        content, units = self.to_config(), self.scenario.units
        for name in "observation", "reward", "environment":
            content[name] = getattr(self, name).in_units(units).to_config()
        for name, population in self.populations.items():
            content["populations"][name]["start"] = population.start.in_units(units).to_config()
        for lineup in (each for each in self.lineups[1:] if each.learning):
            parts = {name: getattr(lineup, name) for name in ("observation", "action", "reward")}
            team = (lineup.team or TeamConfig()).replace(
                **{k: part.in_units(units) for k, part in parts.items()}
            )
            content["teams"][lineup.populations[0]] = team.to_config()
        sections += ("teams",) if content["teams"] else ()
        kept = "format_version", "name", *RULE_SECTIONS, "observation", "action", "renderer"
        sections = ("events", *sections) if self.events else sections
        resolved = {name: content[name] for name in (*kept, "metrics", "pretrained", *sections)}
        if self.held_out:
            resolved["held_out"] = difference(resolved, self._tested().resolved(*sections))
        return resolved


TaskSource = Source | TaskConfig
