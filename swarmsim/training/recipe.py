"""The `training:` section of a config."""

from typing import Any, Literal, Self

from swarmsim.config.component import Settings, under
from swarmsim.config.fields import Count, FilePath, Fraction, Number
from swarmsim.errors import ConfigError
from swarmsim.evaluation.evaluator import check_metrics
from swarmsim.tasks import Action, DiscreteVelocity, Observation, Reward, TaskConfig, Velocity

AlgorithmName = Literal["PPO", "A2C", "SAC", "TD3", "DQN"]


class Stage(Settings):
    """A part of a curriculum: a `share` of all steps, on the task under these `overrides`."""

    share: Fraction
    overrides: dict[str, Any] = {}  # noqa: RUF012


class Validation(Settings):
    """A checkpoint is scored on `episodes` after `every` steps; by default, ten times a run."""

    every: Count | None = None
    episodes: Count = 100
    best_by: tuple[str, ...] = ("success_rate", "settling_steps")

    def check(self) -> None:
        with under("best_by"):
            check_metrics(self.best_by)


class Recipe(Settings):
    """How to train. `steps` and `slots` count herders: a world of ten takes ten of each.

    The block named after the `algorithm` holds its keyword arguments. With `control: shared` one
    network acts for each herder, and with `joint` one acts for the team. `overrides` change the
    task for training only, as do `stages`, and `shaping` replaces its reward. The learning rate
    falls linearly to `final_rate` times its start.
    """

    algorithm: AlgorithmName = "PPO"
    steps: Count = 1_000_000
    slots: Count | None = None
    control: Literal["shared", "joint"] = "shared"
    observation: Observation | None = None
    action: Action | None = None
    shaping: Reward | None = None
    normalize_rewards: bool = True
    layers: tuple[Count, ...] = (64, 64)
    activation: Literal["tanh", "relu"] = "tanh"
    log_std: Number = -0.7
    final_rate: Fraction = 1
    PPO: dict[str, Any] = {}  # noqa: RUF012
    A2C: dict[str, Any] = {}  # noqa: RUF012
    SAC: dict[str, Any] = {}  # noqa: RUF012
    TD3: dict[str, Any] = {}  # noqa: RUF012
    DQN: dict[str, Any] = {}  # noqa: RUF012
    overrides: dict[str, Any] = {}  # noqa: RUF012
    stages: tuple[Stage, ...] = ()
    start_from: FilePath | None = None
    validation: Validation = Validation()

    def check(self) -> None:
        if sum(stage.share for stage in self.stages) > 1 + 1e-9:
            raise ConfigError("the shares add up to more than 1", ("stages",))

    @classmethod
    def of(cls, config: TaskConfig) -> Self:
        """A config's recipe, with the task of each stage checked."""
        with config.blamed("training"):
            recipe = cls.from_config(config.training or {})
        recipe.curriculum(config)
        return recipe

    def curriculum(self, config: TaskConfig) -> list[tuple[int, TaskConfig]]:
        """Each stage's task and the step on which it ends. The task itself takes what is left."""
        action = self.action or config.action
        if self.algorithm == "DQN" and isinstance(action, Velocity):
            action = DiscreteVelocity()
        parts = {"observation": self.observation, "action": action, "reward": self.shaping}
        base = TaskConfig.load(
            config, {k: part for k, part in parts.items() if part} | {"logger": None}
        )
        with config.blamed("training", "overrides"):
            base = base.overridden(self.overrides)
        stages, done = [], 0.0
        for number, stage in enumerate(self.stages):
            done += stage.share
            with config.blamed("training", "stages", number, "overrides"):
                stages.append((round(done * self.steps), base.overridden(stage.overrides)))
        return [*stages, (self.steps, base)]
