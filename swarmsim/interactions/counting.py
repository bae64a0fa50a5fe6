"""Forces that depend on how many sources are in range: their mean, or a quorum of them."""

from swarmsim.engine import ZERO, Array, Call, Vectors, between, bind, norm, over, zeros
from swarmsim.engine.primitives.arrays import fill
from swarmsim.engine.primitives.neighbours import each_within
from swarmsim.engine.primitives.pair_law import Pairs, is_acting, pair_force


def counted_forces(pairs: Pairs, averaged: bool, quorum: int) -> list[Call]:
    """The calls that add to `pairs.force`."""
    sums = zeros(3, *pairs.targets.array.shape[1:])
    scope = {"pairs": pairs, "sums": sums, "total": Vectors(sums), "targets": sums.shape[1]}
    adding = each_within(
        bind(_add, **scope), pairs.targets, pairs.sources, pairs.cutoff, pairs.space
    )
    return [fill(sums), *adding, bind(_apply, averaged=averaged, quorum=quorum, **scope)]


@over("targets", parallel=True, within="cutoff")
def _add(pairs: Pairs, total: Vectors, sums: Array, i: int, j: int, w: int) -> None:
    separation = between(pairs.sources[j, w], pairs.targets[i, w], pairs.space)
    total[i, w] += pair_force(pairs, separation, i, j, w)
    sums[2, i, w] += 1.0 if is_acting(pairs, separation, norm(separation), j, w) else 0.0


@over("targets", parallel=True)
def _apply(
    pairs: Pairs, total: Vectors, sums: Array, averaged: bool, quorum: int, i: int, w: int
) -> None:
    force = total[i, w] / (max(sums[2, i, w], 1.0) if averaged else 1.0)
    pairs.force[i, w] += force if sums[2, i, w] >= quorum else ZERO
