"""The force between two agents, which every way of finding the pairs shares."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from swarmsim.engine.fields import Vectors
from swarmsim.engine.space import Space, between
from swarmsim.engine.vectors import ZERO, Vec, norm, unit

# Less than any distance but 0.
_TINY = 1e-300

Velocities = tuple[Vectors, Vectors, Callable[..., Vec]]


class Pairs(NamedTuple):
    """`magnitude(distance, *parameters)` acts on targets from sources, within the cutoff."""

    magnitude: Callable[..., float]
    parameters: tuple[float, ...]
    cutoff: float
    targets: Vectors
    sources: Vectors
    force: Vectors
    space: Space
    # Those of the targets and the sources, and a function `(away, own, other)` of the direction and
    # the two velocities, which gives the vector that the magnitude multiplies.
    velocities: Velocities | None = None
    # A record with a function `blocks(screen, source, separation, w)`, which stops a force.
    screen: Any = None
    # In place of the parameters. The `cutoff` is then the greatest of any world.
    varying: "Varying | None" = None


def pair_force(pairs: Pairs, separation: Vec, i: int, j: int, w: int) -> Vec:
    """Nothing acts on or from a position that is NaN."""
    distance = norm(separation)
    acts = is_acting(pairs, separation, distance, j, w)
    magnitude = (
        pairs.magnitude(distance, *_values(pairs.parameters, pairs.varying, w)) if acts else 0.0
    )
    force = _directed(magnitude, separation, distance, pairs.velocities, i, j, w)
    return force if acts else ZERO


def is_acting(pairs: Pairs, separation: Vec, distance: float, j: int, w: int) -> bool:
    close = distance < _cutoff(pairs.cutoff, pairs.varying, w)
    return _unscreened(close, pairs.screen, pairs.sources, separation, j, w)


class Varying(NamedTuple):
    """Parameters and a cutoff for each world, as fields `[0, world]`."""

    fields: tuple[Any, ...]
    cutoff: Any
    read: Callable[..., tuple[float, ...]]


@cache
def reader(count: int) -> Callable[..., tuple[float, ...]]:
    """A function that reads so many fields. They differ in type, so no loop could."""
    if not count:
        return lambda fields, w: ()
    earlier, last = reader(count - 1), count - 1
    return lambda fields, w: earlier(fields, w) + (fields[last][0, w],)  # noqa: RUF005


def _values(parameters: tuple[float, ...], varying: Varying | None, w: int) -> tuple[float, ...]:
    if varying is None:
        return parameters
    return varying.read(varying.fields, w)


def _cutoff(cutoff: float, varying: Varying | None, w: int) -> float:
    if varying is None:
        return cutoff
    return varying.cutoff[0, w]


def _unscreened(
    close: bool, screen: Any, sources: Vectors, separation: Vec, j: int, w: int
) -> bool:
    if screen is None:
        return close
    return close and not screen.blocks(screen, sources[j, w], separation, w)


def _directed(
    magnitude: float,
    separation: Vec,
    distance: float,
    velocities: Velocities | None,
    i: int,
    j: int,
    w: int,
) -> Vec:
    if velocities is None:
        # Agents on one spot have no direction, and feel nothing. Choosing after the division would
        # compile to a branch, which is mispredicted when an agent meets itself.
        return separation * ((magnitude if distance > 0 else 0.0) / max(distance, _TINY))
    own, other, vector = velocities
    return vector(unit(separation), own[i, w], other[j, w]) * magnitude


def add_pair(pairs: Pairs, i: int, j: int, w: int) -> None:
    separation = between(pairs.sources[j, w], pairs.targets[i, w], pairs.space)
    pairs.force[i, w] += pair_force(pairs, separation, i, j, w)
