"""A flock that is written as a list of terms."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Annotated

from pydantic import Field

from swarmsim.config.component import under
from swarmsim.config.fields import Sparse
from swarmsim.engine import ZERO, Constant, Stage, bind, over, squared
from swarmsim.errors import ConfigError, Key, unknown
from swarmsim.populations.base import Population
from swarmsim.populations.flocking import Entry, Flocking, Steering, Turning, steering_by
from swarmsim.populations.groups import AgentGroup, Group
from swarmsim.populations.headed import Headed, first_headings, wrapping
from swarmsim.populations.moods import (
    MOST_MOODS,
    Mood,
    Speeds,
    Switching,
    check_moods,
    check_one_speed,
    first_moods,
    round_mood,
    speeds_of,
)
from swarmsim.populations.parameters import Parameter, SignedParameter, Value, typical
from swarmsim.populations.surveys import Survey
from swarmsim.populations.terms import MOST_TERMS, TERRAIN, BoidTerm, Neighbourhood, Terms
from swarmsim.state import State


class Boids(Flocking):
    """Agents whose velocity is the sum of their `terms` and the force. The state is (x, y, vx, vy).

    Given a `speed` or any of the three parameters of a heading, they turn towards that sum and move
    along their heading θ, which is a fifth coordinate. With `moods`, the last is the mood's number.

    Args:
        terms: `BoidTerm`s, by name.
        moods: `Mood`s, by name.
        speed: The speed at which they always move, in length per time.
        max_speed: A cap on the speed, in place of that.
        max_turn_rate: In radians per time.
        heading_noise: The standard deviation of a further turn on each step, in radians.
        initial_heading: In degrees, of those that start at rest; any direction if None.
    """

    terms: Terms = {}  # noqa: RUF012
    moods: Annotated[dict[str, Mood], Field(max_length=MOST_MOODS), Sparse] = {}  # noqa: RUF012
    speed: Parameter | None = None
    max_speed: Parameter | None = None
    max_turn_rate: Parameter | None = None
    heading_noise: Parameter | None = None
    initial_heading: SignedParameter | None = None

    def check(self) -> None:
        turning = self.speed, self.max_turn_rate, self.heading_noise, self.initial_heading
        headed = any(x is not None for x in (*turning, *(x.speed for x in self.moods.values())))
        scalars = ("heading",) * headed + ("mood",) * bool(self.moods)
        vars(self).update(scalars=scalars, state_dim=4 + len(scalars))
        super().check()
        check_one_speed(self.speed, self.max_speed)
        if self.moods:
            with under("moods"):
                check_moods(self.moods)
        if len(list(self._neighbourhoods())) > MOST_TERMS:
            raise ConfigError(f"has more than {MOST_TERMS} terms and switches in all", ("moods",))
        for key, value in self._inner_parameters():
            with under(*key[:-1]):
                self._check_length(str(key[-1]), value)

    def _neighbourhoods(self) -> Iterator[tuple[Key, Neighbourhood]]:
        """All its terms and switches, each with its place."""
        yield from ((("terms", name), term) for name, term in self.terms.items())
        for name, mood in self.moods.items():
            yield from ((("moods", name, "terms", k), x) for k, x in mood.terms.items())
            yield from ((("moods", name, "switches", n), x) for n, x in enumerate(mood.switches))

    def _inner_parameters(self) -> Iterator[tuple[Key, Value | None]]:
        """Those of its terms and moods that may vary from agent to agent."""
        for key, each in self._neighbourhoods():
            name = "weight" if isinstance(each, BoidTerm) else "rate"
            yield (*key, name), getattr(each, name)
        for name, mood in self.moods.items():
            yield from ((("moods", name, x), getattr(mood, x)) for x in ("speed", "max_speed"))

    def check_among(self, populations: Mapping[str, Population], has_terrain: bool) -> None:
        """Refuse neighbours that a simulator with these `populations` lacks."""
        for key, each in self._neighbourhoods():
            with under(*key, each.source_key):
                if TERRAIN in each.sources and TERRAIN in populations:
                    raise ConfigError(f"a population is named {TERRAIN} too; rename it")
                if TERRAIN in each.sources and not has_terrain:
                    raise ConfigError("the environment has no obstacles, fences or walls")
                for name in (x for x in each.sources if x not in (*populations, TERRAIN)):
                    raise ConfigError(unknown("population", name, [*populations, TERRAIN]))
            moods = getattr(populations.get(each.sources[0]) if each.sources else self, "moods", {})
            if each.mood is not None and each.mood not in moods:
                problem = unknown("mood", each.mood, moods) if moods else "they have no moods"
                raise ConfigError(problem, (*key, "mood"))

    def attach(self, state: State, name: str) -> None:
        super().attach(state, name)
        agents = self.agents
        agents.moods = tuple(self.moods)
        for key, value in self._inner_parameters():
            agents.add_parameter(_dotted(key), value, signed=key[-1] == "weight")
        if "heading" in self.scalars and self.initial_heading is None:
            agents.add_parameter("initial_heading", Headed.initial_heading, signed=True)

    def reach_of(self, others: Collection[str]) -> float:
        """The least of the distances out to which it heeds these populations."""
        heeding = (x for _, x in self._neighbourhoods() if set(x.sources) & set(others))
        return min((each.band[1] for each in heeding), default=math.inf)

    def is_social(self, name: str) -> bool:
        """Whether it is drawn to its own kind, which has this `name`, or aligns with them."""
        terms = (entry.term for entry in self.entries() if entry.term.has_neighbours)
        own = (term for term in terms if name in (term.sources or [name]))
        return any(term.of != "away" or typical(term.weight) < 0 for term in own)

    @property
    def own_speed(self) -> float | None:
        """That of its quickest mood, if it has a `speed`."""
        speeds = self.speed, *(each.speed for each in self.moods.values())
        return max((typical(each) for each in speeds if each is not None), default=None)

    def entries(self) -> list[Entry]:
        numbers = {name: float(n) for n, name in enumerate(self.moods)}
        return [
            Entry(each, _dotted((*key, "weight")), numbers[str(key[1])] if len(key) > 2 else None)
            for key, each in self._neighbourhoods()
            if isinstance(each, BoidTerm)
        ]

    def steering(self, dt: float) -> Steering:
        agents = self.agents
        survey = Survey(agents, dt, agents.state.screen)
        speeds = speeds_of(self, agents) or Speeds(Constant(0.0), Constant(math.inf))
        switching = Switching(self.moods, speeds, survey, dt) if self.moods else None
        steering = steering_by(self.entries(), survey)
        if switching:
            steering.stages += switching.stages
            steering.mood, speeds = switching.mood, switching.speeds
        steering.max_speed = speeds.high
        if "heading" in self.scalars:
            noisy = self.heading_noise is not None
            steering.turning = Turning(
                heading=agents.fields().heading,
                rate=agents.rates().heading,
                min_speed=speeds.low,
                max_turn_rate=agents.parameters["max_turn_rate"],
                noise=agents.state.noise(f"{agents.name}/heading") if noisy else None,
                spread=agents.parameters["heading_noise"],
            )
        return steering

    def placed_stages(self) -> list[Stage]:
        agents = self.agents
        stages = [first_moods(self.moods, agents)] if self.moods else []
        if "heading" in self.scalars:
            facing = bind(_face_velocity, agents=agents.fields()).only(agents.state.restarting)
            stages += [first_headings(agents), facing]
        return [*stages, *super().placed_stages()]

    def limit_stages(self) -> list[Stage]:
        agents = self.agents
        scope = {"agents": agents.fields(), "rate": agents.rates(), "dt": agents.dt}
        stages = [wrapping(agents) if "heading" in self.scalars else bind(_come_to_rest, **scope)]
        stages += [bind(round_mood, **scope)] if self.moods else []
        return [*stages, *super().limit_stages()]


def _dotted(key: Key) -> str:
    """A parameter goes by its key in a config, by which a fit finds its values."""
    return ".".join(map(str, key))


@over("agents", parallel=True)
def _face_velocity(agents: AgentGroup, i: int, w: int) -> None:
    velocity = agents.velocity[i, w]
    if squared(velocity) > 0:
        agents.heading[i, w] = math.atan2(velocity.y, velocity.x)


@over("agents", parallel=True)
def _come_to_rest(agents: AgentGroup, rate: Group, dt: float, i: int, w: int) -> None:
    """A stop leaves a rounding error of the velocity, which others would take for a heading."""
    if squared(agents.velocity[i, w]) < 1e-28 * squared(rate.velocity[i, w] * dt):
        agents.velocity[i, w] = ZERO
