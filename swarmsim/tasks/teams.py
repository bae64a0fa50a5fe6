"""The `teams` section of a config: which agents learn, and which are left to given policies."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import PlainValidator

from swarmsim.config.component import Settings, plain, under
from swarmsim.config.documents import resolve_path
from swarmsim.config.fields import Count, Names, listed
from swarmsim.controllers import Controller
from swarmsim.errors import ConfigError
from swarmsim.interactions.base import find_population
from swarmsim.sensing.settings import SensorSettings
from swarmsim.tasks.actions import Action, Velocity
from swarmsim.tasks.observations import Egocentric, Observation
from swarmsim.tasks.rewards import EvasionReward, Reward, ZeroSumReward

# What the herders take from other sections of the config.
_NOT_FOR_HERDERS = {
    "observation": "observation",
    "action": "action",
    "reward": "reward",
    "observes": "task.targets",
    "sensors": "task",
}


class PolicyObject(Settings):
    """A model or a function in a config. Copies share it, and a record can hold only its name."""

    policy: Any

    def to_config(self) -> str:
        named = getattr(self.policy, "name", getattr(self.policy, "__name__", None))
        return f"<{named or type(self.policy).__name__}>"

    def __deepcopy__(self, _memo: object) -> Self:
        return self


def is_composite(block: Mapping[str, object]) -> bool:
    """Whether it is that of a policy which is made of other `policies`."""
    return block.get("type") in ("MixedTeam", "mixedteam", "Pool", "pool")


def _policy_source(value: object) -> object:
    """As `load_policy` takes it from any folder, and with no code but a `Controller` to import."""
    value = getattr(value, "block", value)
    if isinstance(value, list | tuple):
        value = {"type": "Pool", "policies": value}
    if isinstance(value, Mapping):
        if not (is_composite(value) and isinstance(value.get("policies"), list | tuple)):
            return dict(value)
        return {**value, "policies": [_policy_source(each) for each in value["policies"]]}
    if isinstance(value, str | Path):
        if Path(value).suffix == ".zip":
            advice = f"swarmsim.load_policy({str(value)!r}, trust=True).save('policy.npz')"
            raise ConfigError(f"a config opens no pickle; save it as weights, by {advice}")
        names = "heuristic", "pretrained", *map(str.lower, Controller.builtin_types())
        if value not in names and ((path := resolve_path(value)).exists() or "/" in str(value)):
            return str(path)
        return {"type": value} if ":" in str(value) else str(value)
    if isinstance(value, int | float):
        raise ConfigError(f"expected a policy's name, path or block, found {value!r}")
    is_recorded = value is None or isinstance(value, Controller | PolicyObject)
    return value if is_recorded else PolicyObject(policy=value)


PolicySource = Annotated[Any, PlainValidator(_policy_source)]


class TeamConfig(Settings):
    """How one population is steered. It is an entry of the section `teams` of a config.

    All but the first two are for a population other than the herders. To its observation, action,
    reward and policy, its own agents are the `herders` and those that it observes the `targets`.

    Args:
        policy: What steers it, in place of a learner. A list is a `Pool`.
        partners: If given, the policy steers only so many of the agents, the last ones.
        observation: What it is shown. By default an `Egocentric` of the two nearest that it sees.
        action: How it acts. By default a `Velocity`.
        reward: By default an `EvasionReward` for targets, and a `ZeroSumReward` for others.
        observes: The populations that it senses beside its own. By default the herders.
        sensors: Limits on what it senses, such as `sensing_radius`, in place of those in `task`.
    """

    policy: PolicySource = None
    partners: Count | None = None
    observation: Observation | None = None
    action: Action | None = None
    reward: Reward | None = None
    observes: Names | None = None
    sensors: dict[str, Any] = {}  # noqa: RUF012

    def check(self) -> None:
        if self.partners and self.policy is None:
            raise ConfigError("give them a `policy`", ("partners",))
        with under("sensors"):
            SensorSettings.from_config(self.sensors)


class Given(NamedTuple):
    """Some of a side's agents, and the policy that they are left to."""

    population: str
    policy: Any
    agents: range
    are_partners: bool

    @property
    def label(self) -> str:
        """For a result's title."""
        label = _label(plain(self.policy))
        return f"{label} (the last {len(self.agents)})" if self.are_partners else label


def _label(policy: object) -> str:
    if not isinstance(policy, Mapping):
        return str(policy).removeprefix(f"{Path.cwd()}/")
    parts = [_label(each) for each in policy.get("policies", ())]
    parts += [
        f"{k}={v}" for k, v in policy.items() if k not in ("type", "policies") and v is not None
    ]
    return str(policy.get("name") or f"{policy.get('type', 'lama')}({', '.join(parts)})")


class Lineup(NamedTuple):
    """Who steers one side: the herders, or one other population. Agents go by their place in it."""

    populations: tuple[str, ...]
    learning: list[int]
    given: list[Given]
    observation: Observation
    action: Action
    reward: Reward
    team: TeamConfig | None = None  # None for the herders

    @property
    def agent_names(self) -> list[str]:
        """Those of the agents that learn, in a multi-agent env."""
        return [f"{self.populations[0] if self.team else 'herder'}_{n}" for n in self.learning]

    def key(self, section: str) -> str:
        """The dotted key of its `observation`, `action` or `reward`."""
        return f"teams.{self.populations[0]}.{section}" if self.team else section


def lineups_of(config: Any) -> list[Lineup]:
    """For a `TaskConfig`: the herders', and then those of other populations that are steered."""
    rules, herders = config.task, listed(config.task.herders)
    learners = listed(rules.learners or herders)
    for name in (*learners, *config.teams):
        with under("task", "learners") if name in learners else under("teams"):
            find_population(name, config.populations)
    for name in herders:
        for key, section in _NOT_FOR_HERDERS.items():
            if getattr(config.teams.get(name), key, None):
                raise ConfigError(f"the herders have theirs in `{section}`", ("teams", name, key))

    parts = config.observation, config.action, config.reward
    lineups = [Lineup(herders, *_shared_out(config, herders, learners), *parts)]
    for name in config.populations:
        if name not in herders and name in (*learners, *config.teams):
            lineups.append(_other_lineup(config, name, learners))
    if not any(each.learning for each in lineups):
        advice = "name others, or give the policy only some `partners`"
        raise ConfigError(f"each has a policy in `teams`; {advice}", ("task", "learners"))
    return lineups


def _shared_out(
    config: Any, names: tuple[str, ...], learners: tuple[str, ...]
) -> tuple[list[int], list[Given]]:
    """Herders that neither learn nor have a policy are left to the task's heuristic."""
    learning, given, first = list[int](), list[Given](), 0
    for name in names:
        team, count = config.teams.get(name, TeamConfig()), config.populations[name].count
        policy = team.policy
        if policy is None and name not in learners and name in listed(config.task.herders):
            policy = "heuristic"
        if team.partners and (name not in learners or team.partners >= count):
            problem = f"needs {name} among task.learners, and must be less than its count, {count}"
            raise ConfigError(problem, ("teams", name, "partners"))
        left = 0 if policy is None else team.partners or count
        learning += range(first, first + count - left) if name in learners else ()
        first += count
        given += [Given(name, policy, range(first - left, first), left < count)] if left else []
    return learning, given


def _other_lineup(config: Any, name: str, learners: tuple[str, ...]) -> Lineup:
    """That of a population other than the herders, with the defaults filled in."""
    team = config.teams.get(name, TeamConfig())
    with under("teams", name, "observes"):
        for other in listed(team.observes or ()):
            find_population(other, config.populations)
            if other == name:
                raise ConfigError("name other populations; it senses its own in any case")
    usual_reward = EvasionReward if name in listed(config.task.targets) else ZeroSumReward
    return Lineup(
        (name,),
        *_shared_out(config, (name,), learners),
        team.observation or Egocentric(claimed=0, nearest=2),
        team.action or Velocity(),
        team.reward or usual_reward(),
        team,
    )
