"""The force between two agents, which every way of finding the pairs shares."""

from collections.abc import Callable
from typing import Any, NamedTuple

from swarmsim.engine.fields import Vectors
from swarmsim.engine.space import Space, between
from swarmsim.engine.vectors import ZERO, Vec, norm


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
    # Fields with a function `blocks(screen, source, separation, w)`, which stops a force.
    screen: Any = None


def pair_force(pairs: Pairs, separation: Vec, i: Any, j: Any, w: int) -> Vec:
    """Nothing acts on or from a position that is NaN."""
    distance = norm(separation)
    acts = _unscreened(distance < pairs.cutoff, pairs.screen, pairs.sources, separation, j, w)
    magnitude = pairs.magnitude(distance, *pairs.parameters) if acts else 0.0
    force = _directed(magnitude, separation, distance, pairs.velocities, i, j, w)
    return force if acts else ZERO


def _unscreened(
    close: bool, screen: Any, sources: Vectors, separation: Vec, j: int, w: int
) -> bool:
    if screen is None:
        return close
    return close and not screen.blocks(screen, sources[j, w], separation, w)


def _directed(
    magnitude: float, separation: Vec, distance: float, velocities: Any, i: int, j: int, w: int
) -> Vec:
    if velocities is None:  # agents on one spot have no direction, and feel nothing
        return separation * (magnitude / distance if distance > 0 else 0.0)
    return (velocities[1][j, w] - velocities[0][i, w]) * magnitude


def add_pair(pairs: Pairs, i: int, j: int, w: int) -> None:
    separation = between(pairs.sources[j, w], pairs.targets[i, w], pairs.space)
    pairs.force[i, w] += pair_force(pairs, separation, i, j, w)
