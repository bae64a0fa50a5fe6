"""Filling `out[world, herder, column]` with what each herder observes."""

from numpy import float32

from swarmsim.kernels.basics import Period, norm, offset, shortest, span
from swarmsim.kernels.compiler import Array, GroupKernel, Kernel, inline
from swarmsim.kernels.groups import BUNDLE, Values, Worlds, group, scratch, transposed, write_rows
from swarmsim.kernels.lanes import cast


@inline
def _write_across(bundle: Values, count: int, out: Array, h: int, first: int, w: Worlds) -> None:
    """Write `count` of a bundle's entries side by side, from column `first` of each world's row."""
    if count == BUNDLE and w.hi - w.lo == w.width:
        write_rows(out, (w, h, first), transposed(bundle))
        return
    rows, columns = transposed(bundle), group(first, first, first + count, BUNDLE)
    for world in range(w.lo, w.hi):
        out[world, h, columns] = rows[world - w.first]


@GroupKernel
def describe_positions(
    x: Array,
    goal: Array,
    period: Period,
    scale: float,
    rolled: bool,
    first: int,
    out: Array,
    w: Worlds,
) -> None:
    """Positions relative to the goal. If `rolled`, each observer comes first in its own row."""
    count, bundle = x.shape[1], scratch(cast(x[0, 0, w], float32), BUNDLE)
    gx, gy = goal[0, 0, w], goal[1, 0, w]
    for h in range(out.shape[1]):
        for place in range(0, count, BUNDLE // 2):
            for n in range(BUNDLE // 2):
                i = min(place + n, count - 1) + h * rolled
                i -= count * (i >= count)
                dx, dy = shortest(x[0, i, w] - gx, x[1, i, w] - gy, period)
                bundle[2 * n] = cast(dx * scale, float32)
                bundle[2 * n + 1] = cast(dy * scale, float32)
            _write_across(bundle, min(BUNDLE, 2 * (count - place)), out, h, first + 2 * place, w)


@Kernel
def mask_positions(
    x: Array,
    herders: Array,
    period: Period,
    reach: float,
    columns: tuple[int, ...],
    flags: int,
    out: Array,
    lo: int,
    hi: int,
) -> None:
    """Flag the agents in sight, and blank the others' pair of entries in each block of `columns`.

    A single row belongs to the whole team, which sees what any of its herders does.
    """
    count, team = x.shape[1], out.shape[1] == 1
    for w in span(lo, hi):
        for row in range(out.shape[1]):
            for i in range(count):
                seen = False
                for h in range(row, herders.shape[1] if team else row + 1):
                    seen |= norm(*offset(x, i, herders, h, w, period)) <= reach
                out[w, row, flags + i] = seen
                for first in columns:
                    if not seen:
                        out[w, row, first + 2 * i] = out[w, row, first + 2 * i + 1] = 0


@Kernel
def describe_rows(
    values: Array, rows: tuple[int, ...], rolled: bool, first: int, out: Array, lo: int, hi: int
) -> None:
    """Some rows of `values[row, item, world]` as they are, item by item."""
    count = values.shape[1]
    for w in span(lo, hi):
        for h in range(out.shape[1]):
            for place in range(count):
                i = (place + h * rolled) % count
                for n, row in enumerate(rows):
                    out[w, h, first + len(rows) * place + n] = values[row, i, w]


@GroupKernel
def to_rows(columns: Array, out: Array, w: Worlds) -> None:
    """Turn `columns[column, herder, world]` into `out[world, herder, column]`."""
    count, bundle = columns.shape[0], scratch(columns[0, 0, w], BUNDLE)
    for h in range(columns.shape[1]):
        for first in range(0, count, BUNDLE):
            for n in range(BUNDLE):
                bundle[n] = columns[min(first + n, count - 1), h, w]
            _write_across(bundle, min(BUNDLE, count - first), out, h, first, w)
