"""The sheep and the dog of Strömbom et al. (2014)."""

import math

from numpy import uint64

from swarmsim.kernels.basics import (
    Pair,
    PerAgent,
    Period,
    anchor_of,
    at,
    beside,
    from_goal,
    norm,
    offset,
    shortest,
    span,
    unit,
)
from swarmsim.kernels.compiler import Array, Kernel, inline
from swarmsim.kernels.noise import normal_pair, random_bits, uniform


@inline
def _random_direction(key: uint64, stream: uint64, counter: int) -> Pair:
    return unit(*normal_pair(random_bits(key, stream, counter)))


@inline
def _select(values: Array, rank: int) -> float:
    """The value of this rank, by Hoare's selection. Reorders `values`."""
    left, right = 0, len(values) - 1
    while left < right:
        pivot, i, j = values[rank], left, right
        while i <= j:
            while values[i] < pivot:
                i += 1
            while values[j] > pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        left, right = (i if j < rank else left), (j if rank < i else right)
    return values[rank]


@Kernel
def flock_reach(
    x: Array, neighbours: int, period: Period, scratch: Array, reach: Array, lo: int, hi: int
) -> None:
    """The squared distance from each sheep to the farthest of its nearest neighbours."""
    for w in span(lo, hi):
        for i in range(x.shape[1]):
            for j in range(x.shape[1]):
                dx, dy = offset(x, j, x, i, w, period)
                scratch[w, j] = dx * dx + dy * dy
            reach[i, w] = _select(scratch[w], neighbours)  # rank 0 is the sheep itself


@Kernel
def sum_neighbours(x: Array, reach: Array, period: Period, total: Array, lo: int, hi: int) -> None:
    """The summed offsets to the sheep within reach, which point to their centre."""
    for i in range(x.shape[1]):
        for w in span(lo, hi):
            total[0, i, w] = total[1, i, w] = 0.0
        for j in range(x.shape[1]):
            for w in span(lo, hi):
                dx, dy = offset(x, j, x, i, w, period)
                near = dx * dx + dy * dy <= reach[i, w]
                total[0, i, w] += dx if near else 0.0
                total[1, i, w] += dy if near else 0.0


@Kernel
def sheep_rate(
    x: Array,
    force: Array,
    attraction: Array,
    repulsion: Array,
    weights: tuple[float, float, float, float, float],
    speed: PerAgent,
    grazing: float,
    dt: float,
    key: Array,
    stream: uint64,
    rate: Array,
    lo: int,
    hi: int,
) -> None:
    """Any force alarms a sheep. Rows 2 and 3 of `x` hold its last step, as a velocity."""
    inertia, cohesion, separation, fear, noise = weights
    for i in range(x.shape[1]):
        for w in span(lo, hi):
            hx, hy = unit(x[2, i, w], x[3, i, w])
            cx, cy = unit(attraction[0, i, w], attraction[1, i, w])
            ax, ay = unit(repulsion[0, i, w], repulsion[1, i, w])
            sx, sy = unit(force[0, i, w], force[1, i, w])
            ex, ey = _random_direction(key[w], stream, 2 * i)
            if sx != 0 or sy != 0:
                dx = inertia * hx + cohesion * cx + separation * ax + fear * sx + noise * ex
                dy = inertia * hy + cohesion * cy + separation * ay + fear * sy + noise * ey
            elif ax != 0 or ay != 0:
                dx, dy = ax, ay
            elif uniform(random_bits(key[w], stream, 2 * i + 1)) < grazing:
                dx, dy = ex, ey
            else:
                dx, dy = 0.0, 0.0
            moves = dx != 0 or dy != 0
            for axis, heading in enumerate(unit(dx, dy)):
                velocity = at(speed, i, w) * heading
                rate[axis, i, w] = velocity
                # A sheep that stands still remembers its heading.
                rate[2 + axis, i, w] = (velocity - x[2 + axis, i, w]) / dt if moves else 0.0
                force[axis, i, w] = repulsion[axis, i, w] = 0.0


@Kernel
def collect_and_drive(
    dogs: Array,
    sheep: Array,
    goal: Array,
    period: Period,
    reach: float,
    spacing: float,
    noise: float,
    speed: PerAgent,
    key: Array,
    stream: uint64,
    u: Array,
    lo: int,
    hi: int,
) -> None:
    """Each dog acts on the sheep that it can see, and heads for the goal if there are none."""
    for w in span(lo, hi):
        for h in range(dogs.shape[1]):
            seen, gx, gy, closest = 0, 0.0, 0.0, math.inf  # everything relative to the dog
            anchor = anchor_of(sheep, dogs, h, w, period, reach, None)
            for i in range(sheep.shape[1]):
                dx, dy = offset(sheep, i, dogs, h, w, period)
                if norm(dx, dy) <= reach:
                    closest = min(closest, norm(dx, dy))
                    dx, dy = beside(anchor, dx, dy, period)
                    seen, gx, gy = seen + 1, gx + dx, gy + dy
            gx, gy = gx / max(seen, 1), gy / max(seen, 1)

            spread, fx, fy = 0.0, 0.0, 0.0
            for i in range(sheep.shape[1]):
                dx, dy = offset(sheep, i, dogs, h, w, period)
                visible = norm(dx, dy) <= reach
                dx, dy = beside(anchor, dx, dy, period)
                if visible and norm(dx - gx, dy - gy) > spread:
                    spread, fx, fy = norm(dx - gx, dy - gy), dx, dy

            px, py = from_goal(dogs, h, goal, w, period)
            if seen == 0:
                tx, ty = -px, -py
            elif spread <= spacing * seen ** (2 / 3):
                bx, by = unit(*shortest(px + gx, py + gy, period))
                tx, ty = gx + spacing * math.sqrt(seen) * bx, gy + spacing * math.sqrt(seen) * by
            else:
                bx, by = unit(fx - gx, fy - gy)
                tx, ty = fx + spacing * bx, fy + spacing * by

            tx, ty = unit(*shortest(tx, ty, period))
            ex, ey = _random_direction(key[w], stream, h)
            tx, ty = unit(tx + noise * ex, ty + noise * ey)
            pace = 0.0 if closest < 3 * spacing else at(speed, h, w)
            u[0, h, w], u[1, h, w] = pace * tx, pace * ty
