"""Herders' controls: random ones, and those that drive a target to the goal round obstacles."""

from numpy import uint64

from swarmsim.kernels.basics import (
    PerAgent,
    Period,
    at,
    from_goal,
    norm,
    offset,
    span,
    unit,
)
from swarmsim.kernels.compiler import Array, Kernel
from swarmsim.kernels.detours import detour
from swarmsim.kernels.noise import random_bits, uniform


@Kernel
def random_controls(
    key: Array, stream: uint64, limit: PerAgent, u: Array, lo: int, hi: int
) -> None:
    for axis in range(u.shape[0]):
        for h in range(u.shape[1]):
            for w in span(lo, hi):
                share = 2 * uniform(random_bits(key[w], stream, h * u.shape[0] + axis)) - 1
                u[axis, h, w] = share * at(limit, h, w)


@Kernel
def drive_targets(
    herders: Array,
    targets: Array,
    chosen: Array,
    goal: Array,
    goal_radius: float,
    period: Period,
    obstacles: Array | None,
    clearance: float,
    gain: float,
    standoff: float,
    speed: PerAgent,
    u: Array,
    lo: int,
    hi: int,
) -> None:
    """Get behind the chosen target. A herder with none (-1) goes to the goal and waits there."""
    for h in range(herders.shape[1]):
        for w in span(lo, hi):
            i = chosen[0, h, w]
            if i >= 0:
                tx, ty = from_goal(targets, i, goal, w, period)
                route = -tx, -ty
                if obstacles is not None:
                    route = detour(targets, i, route, obstacles, w, period, clearance)
                ax, ay = unit(*route)
                dx, dy = offset(targets, i, herders, h, w, period)
                move, scale = (dx - standoff * ax, dy - standoff * ay), gain
            else:
                hx, hy = from_goal(herders, h, goal, w, period)
                away = norm(hx, hy)
                move, scale = (-hx, -hy), at(speed, h, w) / away if away > goal_radius else 0.0
            if obstacles is not None:
                move = detour(herders, h, move, obstacles, w, period, clearance)
            u[0, h, w], u[1, h, w] = scale * move[0], scale * move[1]
