"""Planning a flock's searches for neighbours, so that its terms share them."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from swarmsim.engine import (
    ZERO,
    Row,
    Space,
    Stage,
    Vec,
    Vectors,
    between,
    bind,
    direction,
    over,
    unit,
    zeros,
)
from swarmsim.engine.primitives.arrays import fill
from swarmsim.engine.primitives.neighbours import each_nearest, each_within
from swarmsim.errors import ConfigError, unknown
from swarmsim.geometry.terrain import Occluders
from swarmsim.populations import tallies
from swarmsim.populations.agents import Agents
from swarmsim.populations.groups import Group
from swarmsim.populations.tallies import Appearance, Law, Quantity, Tally, sum_of
from swarmsim.populations.terms import TERRAIN, Neighbourhood
from swarmsim.state.own_kernels import remembered

# The names of the neighbours' populations, and how many of the nearest are wanted.
Search = tuple[tuple[str, ...], int | None]


class Survey:
    """It hands out tallies, and then the `stages` that fill them all. A `screen` blocks sight."""

    def __init__(self, agents: Agents, dt: float, screen: Occluders | None) -> None:
        self.agents, self._dt, self._screen = agents, dt, screen
        self._state = agents.state
        self._searches: dict[Search, list[Tally]] = defaultdict(list)
        self._needs: dict[Search, set[str]] = defaultdict(set)
        self._fields: dict[tuple[tuple[str, ...], str], object] = {}
        self._velocities: dict[str, Vectors] = {}
        # The stages that come before the searches.
        self._preparing: list[Stage] = []

    def tally(
        self, where: Neighbourhood, laws: Mapping[str, Sequence[Law]], counted: bool
    ) -> Tally:
        """The sum of the `laws`, which go by quantity. If `counted`, it has `members`."""
        search = where.sources or (self.agents.name,), where.nearest
        (inner, outer), view = where.band, where.field_of_view or 360
        tally = self.empty_tally(laws, counted)._replace(inner=inner or None, outer=outer)
        if view < 360:
            facing = self.own("heading")
            tally = tally._replace(edge=math.cos(math.radians(view / 2)), facing=facing)
        if where.mood:
            tally = tally._replace(mood=float(self._named(search[0][0]).moods.index(where.mood)))
        if self._goes_by_centre(where, laws):
            self._add_by_centre(search[0], tally)
            return tally
        self._searches[search].append(tally)
        self._needs[search] |= {*laws, *(["mood"] if where.mood else [])} - {"away"}
        return tally

    def _goes_by_centre(self, where: Neighbourhood, laws: Mapping[str, Sequence[Law]]) -> bool:
        """Whether it only adds up the offsets of all the others, which needs no search."""
        is_open = not (self._screen or self._state.terrain.space.period or TERRAIN in where.sources)
        takes_all = not (where.within or where.nearest or where.field_of_view or where.mood)
        of_offsets = set(laws) == {"away"} and all(map(tallies.is_linear, laws["away"]))
        return is_open and takes_all and of_offsets

    def _add_by_centre(self, names: tuple[str, ...], tally: Tally) -> None:
        others, sums = self._field(names, "position"), zeros(3, 1, self._state.worlds)
        scope = {"total": Vectors(sums), "present": Row(sums, 2), "tally": tally}
        scope |= {"agents": self.agents.count, "itself": int(self.agents.name in names)}
        self._preparing += [
            fill(sums),
            bind(tallies.add_position, position=others, others=others.array.shape[1], **scope),
            bind(tallies.meet_all, position=Vectors(self.agents.x), **scope),
        ]

    def empty_tally(self, laws: Mapping[str, Sequence[Law]], counted: bool = False) -> Tally:
        """One that no search adds to."""
        parts = [Quantity(tallies.VECTORS[k], sum_of(tallies.size_of, x)) for k, x in laws.items()]
        sums = zeros(2 * bool(laws) + counted, self.agents.count, self._state.worlds)
        self._preparing.append(fill(sums))
        quantities = sum_of(tallies.vector_of, parts) if laws else None
        total, members = Vectors(sums) if laws else None, Row(sums, len(sums) - 1)
        return Tally(None, None, None, None, None, quantities, total, members if counted else None)

    def own(self, quantity: str) -> Any:
        """The agents' own `heading` or `velocity`."""
        return self._field((self.agents.name,), quantity)

    def include(self, tally: Tally, **own: Any) -> None:
        """Count each agent in its own tally, as one with this `heading` or `velocity`."""
        itself = Appearance(Vectors(self.agents.x), **own)
        self._preparing.append(
            bind(tallies.meet_itself, own=itself, tally=tally, agents=self.agents.count)
        )

    def stages(self) -> list[Stage]:
        searching = [stage for search in self._searches for stage in self._searching(search)]
        return [*self._preparing, *searching]

    def _searching(self, search: Search) -> list[Stage]:
        (names, nearest), position = search, Vectors(self.agents.x)
        terrain, wanted = self._state.terrain, self._searches[search]
        radius = max(each.outer or math.inf for each in wanted)
        scope = {"agents": self.agents.count, "position": position, "radius": radius}
        if names == (TERRAIN,):
            entering = sum_of(tallies.enter, wanted)
            return [bind(tallies.meet_terrain, terrain=terrain, tallies=entering, **scope)]
        # The search itself keeps to its radius, so no tally need test that.
        tested = math.inf if nearest else radius
        wanted = [x._replace(outer=None) if x.outer == tested else x for x in wanted]
        fields = {
            each: self._field(names, each) for each in ("position", *sorted(self._needs[search]))
        }
        others, first = Appearance(**fields), self._own_place(names)
        scope |= {"others": others, "first": first, "tallies": sum_of(tallies.enter, wanted)}
        visit = bind(tallies.meet_neighbour, space=terrain.space, screen=self._screen, **scope)
        if nearest:
            with_itself = nearest + (first is not None)
            return [*each_nearest(visit, position, others.position, with_itself, terrain.space)]
        return [*each_within(visit, position, others.position, radius, terrain.space)]

    def _named(self, name: str) -> Agents:
        if name not in self._state.populations:  # outside a simulator, nothing has checked that
            raise ConfigError(unknown("population", name, self._state.populations))
        return self._state.populations[name]

    def _own_place(self, names: tuple[str, ...]) -> int | None:
        """Where the agents themselves begin, if they are among several populations."""
        if self.agents.name not in names or len(names) == 1:
            return None
        return sum(self._named(each).count for each in names[: names.index(self.agents.name)])

    def _field(self, names: tuple[str, ...], quantity: str) -> Any:
        """That of several populations, one after another. It is made once."""
        if (names, quantity) not in self._fields:
            parts = [self._source(self._named(name), quantity) for name in names]
            is_ready = len(parts) == 1 and parts[0][1] is _as_it_is
            self._fields[names, quantity] = parts[0][0] if is_ready else self._joined(parts)
        return self._fields[names, quantity]

    def _joined(self, parts: list[tuple[Any, Callable[[Any], Vec]]]) -> Vectors:
        counts = [field.array.shape[1] for field, _ in parts]
        joined = Vectors(zeros(2, sum(counts), self._state.worlds))
        for n, (field, convert) in enumerate(parts):
            scope = {"field": field, "convert": convert, "first": sum(counts[:n])}
            self._preparing.append(bind(_convert, joined=joined, agents=counts[n], **scope))
        return joined

    def _source(self, agents: Agents, quantity: str) -> tuple[Any, Callable[[Any], Vec]]:
        """A field, and the function that makes the quantity of it."""
        field = getattr(agents.fields(), quantity, None)
        if quantity == "heading" and field is None:
            return self._field((agents.name,), "velocity"), unit
        if quantity == "heading":
            return field, direction
        if field is None and agents.name not in self._velocities:
            self._velocities[agents.name] = self._find_velocity(agents)
        return field or self._velocities[agents.name], _as_it_is

    def _find_velocity(self, agents: Agents) -> Vectors:
        """Where the state has none: what the controls give now, or else that of the last step."""
        state, name = self._state, f"{self.agents.name}/last/{agents.name}"
        velocity = Vectors(zeros(*agents.f.shape))
        scope = {"agents": agents.fields(), "velocity": velocity}
        if agents.coming_velocity and not agents.carrying:
            self._preparing.append(bind(_foresee, law=agents.coming_velocity, **scope))
            return velocity
        last = remembered(state, name, agents.count, Vec)
        state.initialisers[name] = [fill(last.array, math.nan).only(state.restarting)]
        space = state.terrain.space
        self._preparing.append(bind(_measure, last=last, space=space, dt=self._dt, **scope))
        return velocity


def _as_it_is(vector: Vec) -> Vec:
    return vector


@over("agents", parallel=True)
def _convert(
    field: Any, convert: Callable[[Any], Vec], joined: Vectors, first: int, i: int, w: int
) -> None:
    joined[first + i, w] = convert(field[i, w])


@over("agents", parallel=True)
def _foresee(agents: Group, law: Callable[..., Vec], velocity: Vectors, i: int, w: int) -> None:
    velocity[i, w] = law(agents, i, w)


@over("agents", parallel=True)
def _measure(
    agents: Group, last: Vectors, velocity: Vectors, space: Space, dt: float, i: int, w: int
) -> None:
    move = between(last[i, w], agents.position[i, w], space)
    velocity[i, w] = ZERO if math.isnan(move.x) else move / dt
    last[i, w] = agents.position[i, w]
