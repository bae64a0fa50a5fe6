"""The mean of a force over the sources in range, in place of its sum."""

from swarmsim.engine import Array, Call, Vectors, between, bind, norm, over, zeros
from swarmsim.engine.primitives.arrays import fill
from swarmsim.engine.primitives.neighbours import each_within
from swarmsim.engine.primitives.pair_law import Pairs, is_acting, pair_force


def mean_forces(pairs: Pairs) -> list[Call]:
    """The calls that add to `pairs.force`."""
    sums = zeros(3, *pairs.targets.array.shape[1:])
    scope = {"pairs": pairs, "sums": sums, "total": Vectors(sums), "targets": sums.shape[1]}
    adding = each_within(
        bind(_add, **scope), pairs.targets, pairs.sources, pairs.cutoff, pairs.space
    )
    return [fill(sums), *adding, bind(_divide, **scope)]


@over("targets", parallel=True, within="cutoff")
def _add(pairs: Pairs, total: Vectors, sums: Array, i: int, j: int, w: int) -> None:
    separation = between(pairs.sources[j, w], pairs.targets[i, w], pairs.space)
    total[i, w] += pair_force(pairs, separation, i, j, w)
    sums[2, i, w] += 1.0 if is_acting(pairs, separation, norm(separation), j, w) else 0.0


@over("targets", parallel=True)
def _divide(pairs: Pairs, total: Vectors, sums: Array, i: int, w: int) -> None:
    pairs.force[i, w] += total[i, w] / max(sums[2, i, w], 1.0)
