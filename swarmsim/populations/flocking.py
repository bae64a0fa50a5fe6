"""Agents whose velocity is the sum of some terms and the force."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from swarmsim.engine import (
    ZERO,
    Constant,
    Noise,
    Record,
    Row,
    Stage,
    Vec,
    Vectors,
    bind,
    capped,
    direction,
    norm,
    normal,
    over,
    rotated,
    uniform,
    unit,
    zeros,
)
from swarmsim.populations.base import Population
from swarmsim.populations.groups import AgentGroup, Group
from swarmsim.populations.headed import turn_towards
from swarmsim.populations.stores import PerAgent
from swarmsim.populations.surveys import Survey
from swarmsim.populations.tallies import (
    Law,
    Sum,
    falloff_for,
    is_in_mood,
    mood_at,
    sum_of,
)
from swarmsim.populations.terms import BoidTerm

# The quantities that are another one, with the sign.
_SYNONYMS = {"towards": ("away", -1.0), "inertia": ("heading", 1.0), "random": ("heading", 1.0)}


class Entry(NamedTuple):
    """One of a flock's terms."""

    term: BoidTerm
    parameter: str  # the name of its weight among the agents' parameters
    mood: float | None = None  # the only one that has it


class Urge(NamedTuple):
    """What turns a tally into a velocity."""

    total: Vectors
    members: Row | None  # for a mean
    length: PerAgent | None  # for a unit vector: the weight
    noise: Noise | None
    widest: float  # the angle by which that may turn it
    mood: float | None


class Turning(NamedTuple):
    """Of agents that move along a heading."""

    heading: Row
    rate: Row
    min_speed: PerAgent
    max_turn_rate: PerAgent
    noise: Noise | None
    spread: PerAgent  # the standard deviation of that on the heading


class Steering(Record):
    urges: Sum | None
    max_speed: PerAgent
    mood: Row | None  # that in which each takes this step
    turning: Turning | None
    stages: list[Stage]


class Flocking(Population):
    """A flock of terms. The third and fourth coordinates are the velocity of the last step."""

    is_base = True
    state_dim = 4
    discrete = True

    def entries(self) -> list[Entry]:
        raise NotImplementedError

    def steering(self, dt: float) -> Steering:
        return steering_by(self.entries(), Survey(self.agents, dt, screen=None))

    def kernels(self, dt: float, **more: object) -> list[Stage]:
        return super().kernels(dt, steering=self.steering(dt), **more)

    @over("agents", parallel=True)
    def move(
        self, agents: AgentGroup, steering: Steering, rate: Group, dt: float, i: int, w: int
    ) -> None:
        wanted = _urged(steering.urges, mood_at(steering.mood, i, w), i, w) + agents.force[i, w]
        velocity = _reached(wanted, steering.max_speed[i, w], steering.turning, dt, i, w)
        rate.position[i, w] = velocity
        rate.velocity[i, w] = (velocity - agents.velocity[i, w]) / dt


def steering_by(entries: Sequence[Entry], survey: Survey) -> Steering:
    """With no moods or heading. It ends the `survey`, which may hold other tallies already."""
    alike: dict[object, list[Entry]] = defaultdict(list)
    for entry in entries:
        alike[_kind_of(entry)].append(entry)
    drawing: list[Stage] = []
    urges = [_urge_of(each, survey, drawing) for each in alike.values()]
    return Steering(
        urges=sum_of(_velocity_of, urges) if urges else None,
        max_speed=survey.agents.parameters["max_speed"],
        mood=None,
        turning=None,
        stages=[*drawing, *survey.stages()],
    )


def _kind_of(entry: Entry) -> Hashable:
    """Sums or means over one neighbourhood can share a tally. Any other term needs its own."""
    term = entry.term
    if term.reduce == "unit" or term.noise or term.itself or not term.has_neighbours:
        return entry.parameter
    where = term.sources, term.within, term.nearest, term.field_of_view, term.mood
    return where, term.reduce, entry.mood


def _urge_of(entries: list[Entry], survey: Survey, drawing: list[Stage]) -> Urge:
    (term, parameter, mood), agents = entries[0], survey.agents
    laws: dict[str, list[Law]] = defaultdict(list)
    for each, name, _ in entries:
        quantity, sign = _SYNONYMS.get(each.of, (each.of, 1.0))
        weight = Constant(1.0) if each.reduce == "unit" else agents.parameters[name]
        falloff = falloff_for(each.power)
        laws[quantity].append(Law(weight, sign, falloff, each.power, each.decay, each.floor))
    counted, label = term.reduce == "mean", f"{agents.name}/{parameter}"
    tally = survey.tally(term, laws, counted) if term.has_neighbours else survey.empty_tally(laws)
    if term.of == "random":
        drawn, noise = Vectors(zeros(*agents.f.shape)), agents.state.noise(f"{label}/direction")
        drawing.append(bind(_draw_direction, drawn=drawn, noise=noise, agents=agents.count))
        survey.include(tally, heading=drawn)
    elif term.itself or term.of == "inertia":
        survey.include(tally, **{name: survey.own(name) for name in laws if name != "away"})
    assert tally.total is not None
    return Urge(
        total=tally.total,
        members=tally.members,
        length=agents.parameters[parameter] if term.reduce == "unit" else None,
        noise=agents.state.noise(f"{label}/turn") if term.noise else None,
        widest=term.noise,
        mood=mood,
    )


@over("agents", parallel=True)
def _draw_direction(drawn: Vectors, noise: Noise, i: int, w: int) -> None:
    drawn[i, w] = unit(normal(noise, i, w))


def _urged(urges: Sum | None, mood: float, i: int, w: int) -> Vec:
    if urges is None:
        return ZERO
    return urges.add_up(urges.items, mood, i, w)


def _velocity_of(urge: Urge, mood: float, i: int, w: int) -> Vec:
    reduced = _with_length(_averaged(urge.total[i, w], urge.members, i, w), urge.length, i, w)
    return _turned(reduced, urge.noise, urge.widest, i, w) if is_in_mood(mood, urge.mood) else ZERO


def _averaged(total: Vec, members: Row | None, i: int, w: int) -> Vec:
    if members is None:
        return total
    return total / max(members[i, w], 1.0)


def _with_length(total: Vec, length: PerAgent | None, i: int, w: int) -> Vec:
    if length is None:
        return total
    return unit(total) * length[i, w]


def _turned(vector: Vec, noise: Noise | None, widest: float, i: int, w: int) -> Vec:
    if noise is None:
        return vector
    return rotated(vector, direction(widest * (2 * uniform(noise, i, w) - 1)))


def _reached(
    wanted: Vec, max_speed: float, turning: Turning | None, dt: float, i: int, w: int
) -> Vec:
    """The velocity that an agent takes. One with a heading turns first, unless it stands still."""
    if turning is None:
        return capped(wanted, max_speed)
    heading, most = turning.heading[i, w], turning.max_turn_rate[i, w] * dt
    speed = min(max(norm(wanted), turning.min_speed[i, w]), max_speed)
    turn = min(max(turn_towards(wanted, heading), -most), most)
    turn += _wobble(turning.noise, turning.spread[i, w], i, w)
    turning.rate[i, w] = turn / dt if speed > 0 else 0.0
    return direction(heading + turn) * speed


def _wobble(noise: Noise | None, spread: float, i: int, w: int) -> float:
    if noise is None:
        return 0.0
    return spread * normal(noise, i, w).x
