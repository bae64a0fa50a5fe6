"""The `training:` section of a config. `plan` resolves what it leaves open."""

import math
from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, StrictBool

from swarmsim.config.component import Settings
from swarmsim.config.documents import builtin_tasks
from swarmsim.config.fields import Count, FilePath, Fraction, Natural, Number
from swarmsim.controllers import Lama
from swarmsim.errors import ConfigError, unknown
from swarmsim.policies import load_policy
from swarmsim.policies.designs import network_block, reference_to
from swarmsim.tasks import (
    Action,
    Observation,
    Reward,
)
from swarmsim.tasks.teams import PolicySource, is_composite

_SLOTS = {"PPO": 512, "A2C": 64, "SAC": 8, "TD3": 8, "DQN": 8, "on-policy": 64, "off-policy": 8}
ALGORITHMS = "PPO", "A2C", "SAC", "TD3", "DQN"
_REPLAY = {"gamma": 0.97, "buffer_size": 200_000, "learning_starts": 1000}
# Where an algorithm's keyword arguments differ from SB3's own defaults.
ALGORITHM_DEFAULTS: dict[str, dict[str, Any]] = {
    "PPO": {"gamma": 0.97, "n_steps": 32, "batch_size": 2048, "n_epochs": 4, "learning_rate": 2e-3},
    "A2C": {"gamma": 0.97, "n_steps": 8},
    "SAC": _REPLAY,
    "TD3": _REPLAY,
    "DQN": _REPLAY | {"learning_rate": 1e-3},
    "on-policy": {"gamma": 0.97, "n_steps": 32},
    "off-policy": _REPLAY,
}


def _algorithm(given: Any) -> Any:
    name = reference_to(given)
    if isinstance(name, str) and ":" in name:
        _family_of(name)
    elif name not in ALGORITHMS:
        raise ConfigError(f"{unknown('algorithm', name, ALGORITHMS)}; name others as module:Class")
    return name


def _family_of(name: str) -> str:
    """The one of the `ALGORITHMS` that a class derives from, or else whether it is on-policy."""
    from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

    from swarmsim.policies.sb3.building import algorithm_class

    kind = algorithm_class(name)
    broadly = "on-policy" if issubclass(kind, OnPolicyAlgorithm) else "off-policy"
    return next((x for x in ALGORITHMS if issubclass(kind, algorithm_class(x))), broadly)


class CurriculumStage(Settings):
    """A part of a curriculum: a `share` of all steps, on the task under these `overrides`."""

    share: Fraction
    overrides: dict[str, Any] = {}  # noqa: RUF012


class MixtureTask(Settings):
    """A built-in `task`, or the recipe's own, under these `overrides`."""

    task: str | None = None
    overrides: dict[str, Any] = {}  # noqa: RUF012

    def check(self) -> None:
        if self.task not in (None, *builtin_tasks()):
            raise ConfigError(unknown("built-in task", self.task, builtin_tasks()), ("task",))


class Validation(Settings):
    """A checkpoint is scored on `episodes` after `every` steps; by default, ten times a run.

    So is the first one at or after each of the steps `also_at`. That of 0 has learned nothing.
    The `seed` picks the episodes. By default it is 0, or that of a suite.
    """

    every: Count | None = None
    also_at: tuple[Natural, ...] = ()
    episodes: Count = 100
    seed: Natural | None = None
    best_by: tuple[str, ...] = ("success_rate", "settling_steps")


def _in_full(expert: Any) -> Any:
    """A controller's block is checked at once, and recorded with its defaults."""
    is_block = isinstance(expert, Mapping) and not is_composite(expert)
    return load_policy(expert).controller if is_block else expert  # type: ignore[attr-defined]


class Imitation(Settings):
    """Before it learns from rewards, the network copies an `expert` for so many further `steps`.

    With None, those are a twentieth of the run's.
    """

    expert: Annotated[PolicySource, BeforeValidator(_in_full)] = Lama()
    steps: Count | None = 200_000


class Recipe(Settings):
    """How to train. `steps` and `slots` count herders: a world of ten takes ten of each.

    The block named after the `algorithm` holds its keyword arguments, or for a `module:Class` the
    block `arguments`. The `network` comes before the `layers`, and a `central` `critic` also sees
    the truth. With `control: shared` one network acts for each herder, and with `joint` one acts
    for the team. `overrides` change the task for training only, as do `stages`, and `shaping`
    replaces its reward. The learning rate falls linearly to `final_rate` times its start. With
    `defaults`, what is not given comes from the default recipe. The tasks of the `mixture` are
    trained on too, each in as many slots.
    """

    defaults: StrictBool | None = None
    algorithm: Annotated[str, BeforeValidator(_algorithm)] = "PPO"
    steps: Count = 1_000_000
    slots: Count | None = None
    control: Literal["shared", "joint"] = "shared"
    observation: Observation | None = None
    action: Action | None = None
    shaping: Reward | None = None
    normalize_rewards: bool = True
    network: Annotated[Any, BeforeValidator(network_block)] = "mlp"
    critic: Literal["own", "central"] = "own"
    layers: tuple[Count, ...] = (64, 64)
    activation: Literal["tanh", "relu"] = "tanh"
    log_std: Number = -0.7
    final_rate: Fraction = 1
    PPO: dict[str, Any] = {}  # noqa: RUF012
    A2C: dict[str, Any] = {}  # noqa: RUF012
    SAC: dict[str, Any] = {}  # noqa: RUF012
    TD3: dict[str, Any] = {}  # noqa: RUF012
    DQN: dict[str, Any] = {}  # noqa: RUF012
    arguments: dict[str, Any] = {}  # noqa: RUF012
    overrides: dict[str, Any] = {}  # noqa: RUF012
    stages: tuple[CurriculumStage, ...] = ()
    mixture: tuple[MixtureTask, ...] = ()
    start_from: FilePath | None = None
    imitate: Imitation | None = None
    validation: Validation = Validation()

    def check(self) -> None:
        if sum(self.shares) > 1 + 1e-9:
            raise ConfigError("the shares add up to more than 1", ("stages",))
        if self.imitate and not self.on_policy:
            raise ConfigError("needs PPO or A2C, or another on-policy algorithm", ("imitate",))
        if self.arguments and self.algorithm in ALGORITHMS:
            raise ConfigError(f"give these in the block {self.algorithm}", ("arguments",))
        if self.control == "joint" and self.critic == "central":
            raise ConfigError("needs shared control", ("critic",))
        if self.mixture and (self.imitate or self.control == "joint"):
            raise ConfigError(
                "needs shared control and no `imitate`; `mixture: []` removes it", ("mixture",)
            )

    @property
    def on_policy(self) -> bool:
        return self.family in ("PPO", "A2C", "on-policy")

    @property
    def family(self) -> str:
        """The key of the algorithm's defaults."""
        return self.algorithm if self.algorithm in ALGORITHMS else _family_of(self.algorithm)

    @property
    def block(self) -> str:
        """The name of the one that holds the algorithm's keyword arguments."""
        return self.algorithm if self.algorithm in ALGORITHMS else "arguments"

    @property
    def takes_sets(self) -> bool:
        """Whether the network pools an `AgentSet`, if it is given one."""
        return self.network["type"] in ("attention", "recurrent")

    @property
    def imitation_steps(self) -> int:
        return (self.imitate.steps or math.ceil(self.steps / 20)) if self.imitate else 0

    @property
    def slot_count(self) -> int:
        return self.slots or _SLOTS[self.family]

    @property
    def shares(self) -> list[float]:
        return [stage.share for stage in self.stages]

    def stage_ends(self) -> list[int]:
        """The step on which each of the `stages` ends. The task itself takes what is left."""
        return [round(done * self.steps) for done in accumulate(self.shares)]

    def resumed(self, earlier: "Recipe", done: int) -> Self:
        """With the shares that the stages really get, in a run that began by an `earlier` recipe.

        No stage grows, so that further steps go to the task itself, and none is entered again.
        """
        pairs = zip(earlier.stage_ends(), self.stage_ends(), strict=True)
        ends = [min(old, max(done, new)) for old, new in pairs]
        if ends == self.stage_ends():
            return self
        shares = [(end - start) / self.steps for start, end in pairwise([0, *ends])]
        return self.replace(
            stages=[s.replace(share=x) for s, x in zip(self.stages, shares, strict=True)]
        )
