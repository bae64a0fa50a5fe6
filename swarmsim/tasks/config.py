"""A task's definition, as read from YAML."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from typing import Annotated, Any, Self

from pydantic import BeforeValidator

from swarmsim.config.component import Settings, under
from swarmsim.config.documents import Document, Source, load_document, override, traced
from swarmsim.config.fields import Count, NonNegative, Positive
from swarmsim.environments import Environment, ShepherdingEnvironment
from swarmsim.errors import ConfigError
from swarmsim.integrators import EulerMaruyamaIntegrator, Integrator
from swarmsim.interactions.base import Interaction, find_population
from swarmsim.loggers import Logger
from swarmsim.populations import Population
from swarmsim.renderers import Renderer, ShepherdingRenderer
from swarmsim.support.files import FORMAT_VERSION, check_version
from swarmsim.tasks.actions import Action, Velocity
from swarmsim.tasks.observations import Egocentric, Observation
from swarmsim.tasks.rewards import Reward, ShepherdingReward
from swarmsim.tasks.success import SuccessRule, TargetsInside

# The sections that decide how an episode goes and what it scores.
RULE_SECTIONS = "integrator", "environment", "populations", "interactions", "task", "reward"


class Rules(Settings):
    """Success is `success` for `hold` steps in a row, within `horizon` steps.

    Herders see targets within `sensing_radius`, with Gaussian `observation_noise` on each
    coordinate. A target beyond `escape_radius` from the goal counts as lost; unless given, that
    is ten goal radii, or three beyond the episode's farthest start. `heuristic` names the policy
    that learned ones are compared with.
    """

    herders: str = "herders"
    targets: str = "targets"
    horizon: Count = 2000
    hold: Count = 200
    success: SuccessRule = TargetsInside()
    sensing_radius: Positive | None = None
    observation_noise: NonNegative = 0
    escape_radius: Positive | None = None
    heuristic: str = "lama"


def _without_nulls(block: Any) -> Any:
    """A null removes an entry that was inherited."""
    if isinstance(block, Mapping):
        return {name: value for name, value in block.items() if value is not None}
    return {} if block is None else block


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


Sparse = BeforeValidator(_without_nulls)


class TaskConfig(Settings):
    """A whole config file. The parts that use `training`, `tests` and `sweep` check them."""

    format_version: Count = FORMAT_VERSION
    name: str = "task"
    description: str | None = None
    integrator: Integrator = EulerMaruyamaIntegrator()
    environment: Environment = ShepherdingEnvironment()
    populations: Annotated[dict[str, Population], Sparse]
    interactions: Annotated[dict[str, Interaction], Sparse] = {}  # noqa: RUF012
    task: Rules = Rules()
    observation: Observation = Egocentric()
    action: Action = Velocity()
    reward: Reward = ShepherdingReward()
    logger: Annotated[tuple[Logger, ...], BeforeValidator(_listed)] = ()
    renderer: Renderer = ShepherdingRenderer()
    pretrained: str | None = None
    training: Any = None
    tests: Any = None
    sweep: Any = None

    def check(self) -> None:
        check_version(self.format_version)
        for role in ("herders", "targets"):
            with under("task", role):
                find_population(getattr(self.task, role), self.populations)
        for name, interaction in self.interactions.items():
            with under("interactions", name):
                copy(interaction).attach(self.populations)
        self.document: Document = {}
        self.origin = ""

    @classmethod
    def load(cls, source: "TaskSource", overrides: Mapping[str, Any] | None = None) -> Self:
        """From a built-in task's name, a YAML file, a dict or another config."""
        if isinstance(source, TaskConfig):
            document, origin = source.document or source.to_config(), source.origin
        else:
            document = load_document(source)
            origin = "" if isinstance(source, Mapping) else str(source)
        document = override(document, overrides)
        with traced(document, origin):
            config = cls.from_config(document)
        config.document, config.origin = document, origin
        return config

    def overridden(self, overrides: Mapping[str, Any]) -> Self:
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
        content = self.to_config()
        kept = "format_version", "name", *RULE_SECTIONS, "observation", "action", "renderer"
        return {name: content[name] for name in (*kept, "pretrained", *sections)}


TaskSource = Source | TaskConfig
