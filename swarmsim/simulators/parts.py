"""The components of one simulator, checked and attached to its state."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from swarmsim.config.component import Component, under
from swarmsim.config.documents import Document
from swarmsim.config.fixed import FixedDict, FixedList
from swarmsim.controllers import Controller
from swarmsim.environments import EmptyEnvironment, Environment
from swarmsim.errors import ConfigError
from swarmsim.events import Event
from swarmsim.events.goals import with_moved_goals
from swarmsim.integrators import EulerMaruyamaIntegrator, Integrator
from swarmsim.interactions.base import Interaction, find_population
from swarmsim.loggers import Logbook, Logger
from swarmsim.maps.placing import share_origin
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations import Population
from swarmsim.populations.teams import Team
from swarmsim.sensing.legs import add_progress
from swarmsim.sensing.measurements import Measurements
from swarmsim.simulators.settings import SimulatorSettings
from swarmsim.state import State

_Part = TypeVar("_Part", bound=Component)
One = int | str | Population
Choice = One | Sequence[One] | None


class Parts:
    """A component may be part of several simulators. It shows the one that was last `selected`."""

    def __init__(
        self,
        populations: Sequence[Population] | Mapping[str, Population],
        interactions: Sequence[Interaction] | Mapping[str, Interaction],
        environment: Environment | None,
        integrator: Integrator | None,
        controllers: Sequence[Controller],
        logger: Logger | Sequence[Logger] | None,
        controlled: Choice,
        targets: Choice,
        events: Sequence[Event] | Mapping[str, Event],
    ) -> None:
        self.named = _named(populations, "population")
        self.populations = FixedList(self.named.values())
        self.named_interactions = _named(interactions, "")
        self.interactions = FixedList(self.named_interactions.values())
        self.events = _named(events, "event")
        self.environment = environment or EmptyEnvironment()
        self.integrator = integrator or EulerMaruyamaIntegrator()
        self.controllers = FixedList(controllers)
        self.loggers = FixedList([logger] if isinstance(logger, Logger) else logger or [])
        self.logger = self.loggers[0] if self.loggers else None
        self._check()
        share_origin(
            self.environment,
            {
                "populations": self.named,
                "interactions": self.named_interactions,
                "events": self.events,
            },
        )
        second = self.populations[1:] or self.populations
        self._herders = self._pick("controlled", controlled, second)
        others = [population for population in self.populations if population not in self._herders]
        self._targets = self._pick("targets", targets, others or self.populations)
        if set(self._herders) & set(self._targets) and len(self._herders + self._targets) > 2:
            raise ConfigError(
                "a population cannot be among both the herders and the targets", ("task", "targets")
            )
        self._wiring: list[tuple[Component, dict[str, Any]]] = []

    def _check(self) -> None:
        if not self.populations or len(set(self.populations)) < len(self.populations):
            raise ConfigError("give at least one population, and each only once", ("populations",))
        if len({type(each) for each in self.loggers}) < len(self.loggers):
            raise ConfigError("two loggers of one type would write the same files", ("logger",))
        if len(self.controllers) > 1:
            raise ConfigError("give one, since each sets all the controls", ("controllers",))
        if self.integrator.overrides(Integrator.step):
            problem = "a simulator does not call step; define a Population's get_drift instead"
            raise ConfigError(problem, ("integrator",))

    def _pick(self, role: str, choice: Choice, defaults: list[Population]) -> list[Population]:
        if choice is None:
            return defaults[:1]
        with under(role):
            chosen = [choice] if isinstance(choice, One) else choice
            team = [self._find(each) for each in chosen]
            if not team or len(set(team)) < len(team):
                raise ConfigError("name at least one population, and each only once")
        return team

    def _find(self, choice: One) -> Population:
        if not isinstance(choice, int):
            return find_population(choice, self.named)
        if not -len(self.populations) <= choice < len(self.populations):
            raise ConfigError(f"there is no population {choice}")
        return self.populations[choice]

    def attach(self, state: State, logbook: Logbook) -> None:
        targets = [name for each in self._targets for name, x in self.named.items() if x is each]
        goals = self.environment.resolve_goals(self.named, targets)
        self.environment.attach(state, self.integrator.dt, goals)
        for name, population in self.named.items():
            with under("populations", name):
                population.attach(state, name)
            if any(goal.removes and name in goal.who for goal in goals):
                population.agents.allow_absence()
            for goal in (each for each in goals if each.sorts and name in each.who):
                population.agents.deal_pens(goal.copies)
        for name, event in self.events.items():
            with under("events", name):
                event.attach(self.named)
        for name, interaction in self.named_interactions.items():
            with under("interactions", name):
                interaction.attach(self.named, name)
                interaction.add_parameters(name)
        self.herder_team, self.target_team = Team(self._herders, True), Team(self._targets)
        self.herders, self.targets = (
            team if team.joined else team.populations[0]
            for team in (self.herder_team, self.target_team)
        )
        for logger in self.loggers:
            logger.attach(state, logbook)
        self._wiring = [
            (each, {name: vars(each)[name] for name in each.wiring if name in vars(each)})
            for each in (self.environment, *self.populations, *self.interactions, *self.loggers)
        ]

    def selected(self) -> "Parts":
        """Point each component at this simulator's state."""
        for component, wiring in self._wiring:
            vars(component).update(wiring)
        return self

    def senses(self, state: State, settings: SimulatorSettings) -> Measurements:
        """Measurements of the worlds as they are. It also fits defaults to the task's units."""
        scenario = Scenario.of(
            self.environment,
            self.named,
            herders=self.herder_team.names,
            targets=self.target_team.names,
            interactions=self.interactions,
            distances=settings.distances,
            step_duration=self.integrator.step_duration,
            action_delay=settings.latency,
            time_scale=settings.time_scale,
        )
        scenario = with_moved_goals(scenario, self.events.values())
        teams = [team for team in (self.herder_team, self.target_team) if team.group.varies]
        scenario = replace(scenario, varying=tuple(name for x in teams for name in x.names))
        for component in self.environment, *(each.start for each in self.populations):
            component.fit(scenario.units)
        add_progress(state, scenario)
        solid = [x for x in self.populations if x.body_radius and x not in self._herders]
        # A frozen herder is no longer a fellow, but is still in the way.
        stalling = [x for x in self._herders if x.body_radius and x.agents.frozen is not None]
        if bodies := Team([*solid, *stalling]) if solid or stalling else None:
            bodies.hide(stalling, frozen=False)
        return Measurements.of(
            self.herder_team, self.target_team, bodies, self.environment, scenario
        )

    def config(self, settings: SimulatorSettings) -> Document:
        """The components' parameters, laid out as in a config file."""
        interactions = {
            f"interaction{place}": each.to_config()
            for place, each in enumerate(self.selected().interactions)
        }
        rules = {"herders": self.herder_team.label, "targets": self.target_team.label}
        rules |= settings.to_config()
        del rules["render_mode"]
        events = {name: each.to_config() for name, each in self.events.items()}
        return {
            "integrator": self.integrator.to_config(),
            "environment": self.environment.to_config(),
            "populations": {name: each.to_config() for name, each in self.named.items()},
            "interactions": interactions,
            "task": rules,
            **({"events": events} if events else {}),
        }


def _named(parts: Sequence[_Part] | Mapping[str, _Part], prefix: str) -> dict[str, _Part]:
    if isinstance(parts, Mapping):
        return FixedDict({str(name): part for name, part in parts.items()})
    return FixedDict({f"{prefix}{place}": part for place, part in enumerate(parts)})
