"""Kernels that add up a flock's terms, for all that one search for neighbours finds.

What a term lacks is None, and its functions are compiled in, so that the whole is as quick as the
same flock written by hand.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from swarmsim.engine import ZERO, Row, Space, Vec, Vectors, between, dot, norm, over, squared
from swarmsim.engine.code import Function
from swarmsim.engine.vectors import polynomial
from swarmsim.geometry.convex import Obstacles, obstacle_of, surface
from swarmsim.geometry.fences import Fences, to_nearest
from swarmsim.geometry.terrain import Bounds, Occluders, Terrain, hides, layout_of
from swarmsim.populations.stores import PerAgent

# An agent that touches the terrain counts as this far from it, so that it still has a way out.
_TOUCHING = 1e-12
# A Taylor series, highest power first.
_EXPONENTIAL = tuple(1 / math.factorial(n) for n in range(12, -1, -1))


class Sum(NamedTuple):
    """`add_up(items, given, i, w)` is the sum of `function(item, given, i, w)` over the items."""

    function: Function
    items: tuple[object, ...]
    add_up: Function

    def __reduce__(self) -> tuple[object, ...]:
        """`add_up` is a closure, which cannot be pickled."""
        return sum_of, (self.function, self.items)


def sum_of(function: Callable[..., object], items: Sequence[object]) -> Sum:
    return Sum(function, tuple(items), _adding(function, len(items)))


@cache
def _adding(function: Function, count: int) -> Callable[..., object]:
    """The items differ in type, so no compiled loop could go through them."""
    if count == 1:
        return lambda items, given, i, w: function(items[0], given, i, w)
    earlier, last = _adding(function, count - 1), count - 1
    return lambda items, given, i, w: (
        earlier(items, given, i, w) + function(items[last], given, i, w)
    )


class Appearance(NamedTuple):
    """What is read of some agents. A field that no term needs is None."""

    position: Vectors
    heading: Vectors | None = None  # unit vectors
    velocity: Vectors | None = None
    mood: Row | None = None


class Neighbour(NamedTuple):
    offset: Vec  # from it to the agent
    distance: float
    closeness: float  # the inverse of that, or 0 on the very same spot
    heading: Vec
    velocity: Vec
    mood: float


class Law(NamedTuple):
    """How much a neighbour counts in one term: sign · weight · d^−power · exp(−d / decay)."""

    weight: PerAgent
    sign: float
    falloff: Callable[[float, float, float], float]  # d^−power, from d, 1/d and the power
    power: float
    decay: float | None
    floor: float | None


class Quantity(NamedTuple):
    vector: Callable[[Neighbour, float], Vec]  # of a neighbour, times a number
    laws: Sum  # of the terms that share it


class Tally(NamedTuple):
    """The sum of some `quantities` over one neighbourhood, and the number of its members."""

    inner: float | None
    outer: float | None
    edge: float | None  # the cosine of half the field of view
    facing: Vectors | None  # the agents' own headings, for that
    mood: float | None
    quantities: Sum | None
    total: Vectors | None
    members: Row | None


def _away(neighbour: Neighbour, size: float) -> Vec:
    return neighbour.offset * (size * neighbour.closeness)


def _heading(neighbour: Neighbour, size: float) -> Vec:
    return neighbour.heading * size


def _velocity(neighbour: Neighbour, size: float) -> Vec:
    return neighbour.velocity * size


VECTORS = {"away": _away, "heading": _heading, "velocity": _velocity}


def _linear(distance: float, closeness: float, power: float) -> float:
    return distance


def _constant(distance: float, closeness: float, power: float) -> float:
    return 1.0


def _inverse(distance: float, closeness: float, power: float) -> float:
    return closeness


def _inverse_square(distance: float, closeness: float, power: float) -> float:
    return closeness * closeness


def _any_power(distance: float, closeness: float, power: float) -> float:
    return distance**-power if distance > 0 else 0.0


def falloff_for(power: float) -> Callable[[float, float, float], float]:
    """The usual powers need no call of `pow`, which does not vectorise."""
    return {-1.0: _linear, 0.0: _constant, 1.0: _inverse, 2.0: _inverse_square}.get(
        power, _any_power
    )


def size_of(law: Law, neighbour: Neighbour, i: int, w: int) -> float:
    distance, closeness = _floored(neighbour, law.floor)
    size = law.sign * law.weight[i, w] * law.falloff(distance, closeness, law.power)
    return _decayed(size, distance, law.decay)


def _floored(neighbour: Neighbour, floor: float | None) -> tuple[float, float]:
    if floor is None:
        return neighbour.distance, neighbour.closeness
    is_close = neighbour.distance < floor
    return floor if is_close else neighbour.distance, 1 / floor if is_close else neighbour.closeness


def _decayed(size: float, distance: float, decay: float | None) -> float:
    if decay is None:
        return size
    return size * _falling_exponential(distance * (1 / decay))


def _falling_exponential(x: float) -> float:
    """exp(−x) for x ≥ 0, as the 1024th power of a series. Unlike `math.exp`, it vectorises."""
    value = polynomial(_EXPONENTIAL, min(x, 600.0) * (-1 / 1024))
    for _ in range(10):
        value *= value
    return value


def vector_of(quantity: Quantity, neighbour: Neighbour, i: int, w: int) -> Vec:
    return quantity.vector(neighbour, quantity.laws.add_up(quantity.laws.items, neighbour, i, w))


def enter(tally: Tally, neighbour: Neighbour, i: int, w: int) -> int:
    """Add a neighbour to a tally, if it lies in that one's neighbourhood. Returns 1 if so."""
    belongs = (
        _is_beyond(neighbour.distance, tally.inner)
        & _is_short_of(neighbour.distance, tally.outer)
        & _is_in_view(neighbour, tally.facing, tally.edge, i, w)
        & is_in_mood(neighbour.mood, tally.mood)
    )
    _add(tally.total, tally.quantities, neighbour, belongs, i, w)
    _count(tally.members, 1.0 if belongs else 0.0, i, w)
    return int(belongs)


def _is_beyond(distance: float, inner: float | None) -> bool:
    if inner is None:
        return True
    return distance >= inner


def _is_short_of(distance: float, outer: float | None) -> bool:
    if outer is None:
        return True
    return distance < outer


def _is_in_view(neighbour: Neighbour, facing: Vectors | None, edge: Any, i: int, w: int) -> bool:
    """One that has no heading, as it stands still, sees all round."""
    if facing is None:
        return True
    ahead = facing[i, w]
    return -dot(neighbour.offset, ahead) >= edge * squared(ahead) * neighbour.distance


def is_in_mood(mood: float, wanted: float | None) -> bool:
    if wanted is None:
        return True
    return mood == wanted


def _add(
    total: Vectors | None, quantities: Any, neighbour: Neighbour, belongs: bool, i: int, w: int
) -> None:
    if total is not None:
        total[i, w] += quantities.add_up(quantities.items, neighbour, i, w) if belongs else ZERO


def _count(members: Row | None, number: float, i: int, w: int) -> None:
    if members is not None:
        members[i, w] += number


def _vector_at(field: Vectors | None, j: int, w: int) -> Vec:
    if field is None:
        return ZERO
    return field[j, w]


def mood_at(field: Row | None, j: int, w: int) -> float:
    if field is None:
        return 0.0
    return field[j, w]


def _as_neighbour(others: Appearance, offset: Vec, j: int, w: int) -> Neighbour:
    distance = norm(offset)
    closeness = 1 / distance if squared(offset) > 0 else 0.0
    heading, velocity = _vector_at(others.heading, j, w), _vector_at(others.velocity, j, w)
    return Neighbour(offset, distance, closeness, heading, velocity, mood_at(others.mood, j, w))


def _is_another(first: int | None, i: int, j: int) -> bool:
    """The agents themselves lie among the others from the place `first` on, if at all."""
    if first is None:
        return True
    return j != first + i


@over("agents", parallel=True, within="radius")
def meet_neighbour(
    position: Vectors,
    others: Appearance,
    first: int | None,
    tallies: Sum,
    space: Space,
    screen: Occluders | None,
    i: int,
    j: int,
    w: int,
) -> None:
    offset = between(others.position[j, w], position[i, w], space)
    if _is_another(first, i, j) and not hides(screen, others.position[j, w], offset, w):
        tallies.add_up(tallies.items, _as_neighbour(others, offset, j, w), i, w)


@over("agents", parallel=True)
def meet_itself(own: Appearance, tally: Tally, i: int, w: int) -> None:
    _add(tally.total, tally.quantities, _as_neighbour(own, ZERO, i, w), True, i, w)
    _count(tally.members, 1.0, i, w)


def is_linear(law: Law) -> bool:
    """Whether it makes a neighbour's offset of its direction."""
    return law.power == -1 and law.decay is None and law.floor is None


@over("others")
def add_position(position: Vectors, total: Vectors, present: Row, j: int, w: int) -> None:
    if not math.isnan(position[j, w].x):
        total[w] += position[j, w]
        present[0, w] += 1


@over("agents", parallel=True)
def meet_all(
    position: Vectors, total: Vectors, present: Row, itself: int, tally: Tally, i: int, w: int
) -> None:
    """Under linear laws, all the others act as one neighbour at the sum of their offsets."""
    offsets, others = position[i, w] * present[0, w] - total[w], present[0, w] - itself
    joint = _as_neighbour(Appearance(position, None, None, None), offsets, i, w)
    _add(tally.total, tally.quantities, joint, others > 0, i, w)
    _count(tally.members, others, i, w)


@over("agents", parallel=True)
def meet_terrain(
    position: Vectors, terrain: Terrain, radius: float, tallies: Sum, i: int, w: int
) -> None:
    """The neighbours are the nearest points of each wall, of each obstacle, and of the fences."""
    _meet_walls(terrain.walls, position[i, w], tallies, i, w)
    _meet_obstacles(terrain.obstacles, position[i, w], terrain.space, tallies, i, w)
    layout = layout_of(terrain.layout, w)
    _meet_fences(terrain.fences, layout, position[i, w], radius, tallies, i, w)


def _meet_surface(gap: float, outward: Vec, tallies: Sum, i: int, w: int) -> None:
    gap = max(gap, _TOUCHING)
    tallies.add_up(tallies.items, Neighbour(outward * gap, gap, 1 / gap, ZERO, ZERO, 0.0), i, w)


def _meet_walls(walls: Bounds | None, point: Vec, tallies: Sum, i: int, w: int) -> None:
    if walls is not None:
        for side in range(4):
            inward = Vec(1 - side % 2, side % 2) * (1.0 if side < 2 else -1.0)
            corner = walls.low if side < 2 else walls.high
            _meet_surface(dot(point - corner, inward), inward, tallies, i, w)


def _meet_obstacles(
    obstacles: Obstacles | None, point: Vec, space: Space, tallies: Sum, i: int, w: int
) -> None:
    if obstacles is not None:
        for k in range(obstacles.count):
            gap, outward = surface(obstacle_of(obstacles, k, w), point, space)
            _meet_surface(gap, outward, tallies, i, w)


def _meet_fences(
    fences: Fences | None, layout: int, point: Vec, radius: float, tallies: Sum, i: int, w: int
) -> None:
    if fences is not None:
        gap, towards = to_nearest(fences, layout, point, radius)
        if gap < radius:
            _meet_surface(gap, -towards, tallies, i, w)
