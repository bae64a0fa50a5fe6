"""Goals as plain data, and where their regions are in each world.

Each copy of each region has a *place*: an item of the state's array `goal`, with its centre and its
velocity. A goal's last region comes first, so that place 0 is where the first goal ends.
"""

import cmath
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from swarmsim.config.component import under
from swarmsim.config.fields import listed
from swarmsim.engine import (
    Array,
    Call,
    Noise,
    Pair,
    Period,
    Space,
    Vec,
    Vectors,
    between,
    bind,
    norm,
    over,
    rotated,
)
from swarmsim.environments.densities import Histogram
from swarmsim.environments.goals import (
    Anywhere,
    Avoid,
    Density,
    Exit,
    Goal,
    Pens,
    Waypoints,
    centres_of,
)
from swarmsim.errors import ConfigError
from swarmsim.geometry.shapes import Shape
from swarmsim.geometry.terrain import Terrain, contains, wall_gap
from swarmsim.populations.groups import Group, group_of
from swarmsim.populations.starts import Start
from swarmsim.state import State
from swarmsim.state.draws import Drawing
from swarmsim.state.seeds import streams

MAX_OWN_GOALS = 256
_DRAWS = 100


class ResolvedGoal(NamedTuple):
    """A goal as plain data, with its name and the populations that it is for.

    Logs store its fields in this order.
    """

    name: str
    who: tuple[str, ...]
    regions: tuple[Shape, ...]
    attracts: bool
    fraction: float = 1.0  # of those that must be in a region together to pass it
    holds: tuple[int, ...] = ()  # the steps for which they must be, in each region but the last
    first_place: int = 0
    copies: int = 1  # of each region
    each: bool = False  # whether the copies are for one target each
    gathers: tuple[int, ...] = ()  # the regions that follow the centre of its targets
    # Whether it is where its `regions` are, on the open plane, until it is moved.
    fixed: bool = True
    # Whether it may be anywhere else, so that kernels must ask the state.
    movable: bool = False
    removes: bool = False
    cost: float | None = None  # of a zone that does not fail the episode
    histogram: Histogram | None = None
    sorts: bool = False  # whether its copies are pens, of which each target belongs in one
    seen_by: tuple[str, ...] = ()  # the herders that can tell which, unless all can

    @classmethod
    def of(
        cls, name: str, who: Iterable[str], regions: Iterable[Sequence[Any]], *rest: Any
    ) -> Self:
        """From the lists that a log has."""
        goal = cls(name, tuple(who), tuple(Shape.of(*row) for row in regions), *rest)
        goal = goal._replace(seen_by=tuple(goal.seen_by))
        return goal._replace(histogram=goal.histogram and Histogram(*goal.histogram))

    @property
    def fails(self) -> bool:
        return not self.attracts and self.cost is None

    @property
    def is_individual(self) -> bool:
        """Whether two targets of one kind may be bound for different copies."""
        return self.each or self.sorts

    def places(self, region: int = -1) -> range:
        """Those of the copies of one of its regions."""
        first = self.first_place + (-1 - region) % len(self.regions) * self.copies
        return range(first, first + self.copies)

    @property
    def all_places(self) -> range:
        return range(self.first_place, self.places(0).stop)


def resolved(
    goals: Mapping[str, Goal], counts: Mapping[str, int], targets: Sequence[str], period: Period
) -> tuple[ResolvedGoal, ...]:
    """For populations of these sizes."""
    found: list[ResolvedGoal] = []
    for name, goal in goals.items():
        who, each = tuple(map(str, listed(goal.who or targets))), getattr(goal, "each", False)
        copies = sum(counts.get(x, 1) for x in who) if each else getattr(goal, "count", 1)
        with under("environment", "goals", name):
            _check_copies(goal, copies)
            histogram = goal.histogram(period) if isinstance(goal, Density) else None
        fixed = goal.stays and not period
        found.append(
            ResolvedGoal(
                name=str(name),
                who=who,
                regions=goal.to_shapes(),
                attracts=goal.attracts,
                fraction=goal.fraction if isinstance(goal, Waypoints) else 1.0,
                holds=goal.holds if isinstance(goal, Waypoints) else (),
                first_place=count_places(found),
                copies=copies,
                each=each,
                gathers=tuple(n for n, x in enumerate(goal.areas) if isinstance(x, Anywhere)),
                fixed=fixed,
                movable=not fixed or goal.velocity is not None,
                removes=goal.exit if isinstance(goal, Waypoints) else isinstance(goal, Exit),
                cost=goal.cost if isinstance(goal, Avoid) and not goal.fails else None,
                histogram=histogram,
                sorts=isinstance(goal, Pens),
                seen_by=tuple(map(str, listed(getattr(goal, "seen_by", None) or ()))),
            )
        )
    return tuple(found)


def _check_copies(goal: Goal, copies: int) -> None:
    if copies > MAX_OWN_GOALS:
        raise ConfigError(f"is for {MAX_OWN_GOALS} targets at most, not {copies:,}", ("each",))
    for n, region in enumerate(goal.areas):
        if start := centres_of(region):
            with under(*(("regions", n) if isinstance(goal, Waypoints) else ("region",)), "center"):
                start.check_fits(copies, 4)


def count_places(goals: Sequence[ResolvedGoal]) -> int:
    return goals[-1].all_places.stop if goals else 0


@lru_cache(maxsize=256)
def home_of(region: Shape) -> Pair:
    """Its centre. Its places say where that is in each world."""
    return region.core[0]


def at_home(places: Array | None, p: int, home: Vec, point: Vec, space: Space, w: int) -> Vec:
    """The point that lies from a region's shape as this one does from its copy at place `p`."""
    if places is None:
        return point
    return home + between(Vectors(places, 0)[p, w], point, space)


def starting(goals: Sequence[Goal], plain: Sequence[ResolvedGoal], state: State) -> list[Call]:
    """Put each region at its home, with its velocity."""
    rows = np.zeros((count_places(plain), 4))
    for goal, own in zip(goals, plain, strict=True):
        for n, region in enumerate(own.regions):
            rows[own.places(n), :2] = home_of(region)
        rows[own.all_places, 2:] = goal.velocities()
    return [bind(_start, goal=group_of(state.arrays["goal"]), rows=rows)] if goals else []


def drawing(
    goals: Sequence[Goal], plain: Sequence[ResolvedGoal], state: State, attempt: str, wholly: bool
) -> list[Call]:
    """Draw the centres that are starts, clear of the terrain and of the regions before them.

    If `wholly`, all of a region keeps clear of the terrain.
    """
    reach, drawn = np.zeros(count_places(plain)), []
    for goal, own in zip(goals, plain, strict=True):
        for n, shape in enumerate(own.regions):
            farthest = np.linalg.norm(shape.vertices - home_of(shape), axis=1).max() + shape.radius
            start = centres_of(goal.areas[n]) if goal.areas else None
            reach[own.places(n)] = math.nan if start or n in own.gathers else farthest
            drawn += [(start, own.places(n), farthest, f"{own.name}/{n}")] if start else []
    calls = []
    for start, places, farthest, label in drawn:
        reach[places] = farthest
        uses = streams(f"goals/{label}/{attempt}", _DRAWS if start.numbers_used(1) else 1)
        about = {"first": places.start, "copies": len(places), "reach": reach.copy()}
        scope: dict[str, object] = {
            "goal": group_of(state.arrays["goal"]),
            "terrain": state.terrain,
        }
        scope |= {"room": float(farthest) if wholly else 0.0}
        calls.append(bind(_draw, start=start, key=state.key, uses=uses, **about, **scope))
    return calls


def moving(
    goals: Sequence[Goal], plain: Sequence[ResolvedGoal], state: State, dt: float
) -> list[Call]:
    calls = []
    for goal, own in zip(goals, plain, strict=True):
        chord, turn = complex(goal.chord(dt)), cmath.exp(1j * goal.turn_rate * dt)
        arc = {"chord": Vec(chord.real, chord.imag), "turn": Vec(turn.real, turn.imag)}
        places = {"first": own.first_place, "places": len(own.all_places)}
        if goal.moves:
            calls.append(bind(_move, goal=group_of(state.arrays["goal"]), **places, **arc))
    return calls


@over("goal")
def _start(goal: Group, rows: Array, p: int, w: int) -> None:
    goal.position[p, w] = Vec(rows[p, 0], rows[p, 1])
    goal.velocity[p, w] = Vec(rows[p, 2], rows[p, 3])


@over("copies")
def _draw(
    goal: Group,
    start: Start,
    terrain: Terrain,
    key: Array,
    uses: Array,
    reach: Array,
    room: float,
    first: int,
    copies: int,
    k: int,
    w: int,
) -> None:
    """`reach` has the radius of a circle round each region, and NaN for those still to be drawn."""
    p = first + k
    for n in range(len(uses)):
        centre = start.draw(start, Drawing(Noise(key, uses[n]), copies, terrain), k, w)
        goal.position[p, w] = centre
        blocked = wall_gap(terrain.walls, centre) < room or contains(terrain, centre, room, w)
        for other in range(len(reach)):
            apart = norm(between(goal.position[other, w], centre, terrain.space))
            blocked |= apart < reach[other] + reach[p] and not p <= other < first + copies
        if not blocked:
            return


@over("places")
def _move(goal: Group, first: int, chord: Vec, turn: Vec, n: int, w: int) -> None:
    """Follow an arc. Both vectors are complex factors on the velocity."""
    goal.position[first + n, w] += rotated(goal.velocity[first + n, w], chord)
    goal.velocity[first + n, w] = rotated(goal.velocity[first + n, w], turn)
