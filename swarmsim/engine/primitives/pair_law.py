"""The force between two agents, which every way of finding the pairs shares."""

from collections.abc import Callable
from typing import Any, NamedTuple

from swarmsim.engine.fields import Vectors
from swarmsim.engine.space import Space, between
from swarmsim.engine.vectors import Vec, norm


class Pairs(NamedTuple):
    """`magnitude(distance, *parameters)` acts on targets from sources, within the cutoff."""

    magnitude: Callable[..., float]
    parameters: tuple[float, ...]
    cutoff: float
    targets: Vectors
    sources: Vectors
    force: Vectors
    space: Space
    # Those of the targets and the sources, for a force along their difference.
    velocities: tuple[Vectors, Vectors] | None = None


def pair_force(pairs: Pairs, separation: Vec, i: Any, j: Any, w: int) -> Vec:
    distance = norm(separation)
    magnitude = pairs.magnitude(distance, *pairs.parameters) if distance < pairs.cutoff else 0.0
    return _directed(magnitude, separation, distance, pairs.velocities, i, j, w)


def _directed(
    magnitude: float, separation: Vec, distance: float, velocities: Any, i: int, j: int, w: int
) -> Vec:
    if velocities is None:  # agents on one spot have no direction, and feel nothing
        return separation * (magnitude / distance if distance > 0 else 0.0)
    return (velocities[1][j, w] - velocities[0][i, w]) * magnitude


def add_pair(pairs: Pairs, i: int, j: int, w: int) -> None:
    separation = between(pairs.sources[j, w], pairs.targets[i, w], pairs.space)
    pairs.force[i, w] += pair_force(pairs, separation, i, j, w)
