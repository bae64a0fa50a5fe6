"""The herders of Auletta et al. (2022)."""

import math
from collections.abc import Callable
from typing import Literal

from swarmsim.config.fields import NonNegative, Positive
from swarmsim.config.units import follows
from swarmsim.controllers.heuristic import Heuristic
from swarmsim.engine import ZERO, Record, Space, Stage, Vec, between, direction, norm, over
from swarmsim.engine.scalars import floor, rint
from swarmsim.errors import ConfigError
from swarmsim.populations.groups import GoalGroup, Group
from swarmsim.populations.presence import is_present, place_among
from swarmsim.sensing.herd import centre_of
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Gaps
from swarmsim.sensing.sensors import in_reach
from swarmsim.state.own_kernels import memory

_TURN = 2 * math.pi
# Polar coordinates, as a vector of the radius and the angle.
Polar = Vec


class _Team(Record):
    """What the rules for sectors read."""

    herders: Group
    goal: GoalGroup
    space: Space


def _polar(offset: Vec) -> Polar:
    return Vec(norm(offset), math.atan2(offset.y, offset.x))


def _wrapped(angle: float) -> float:
    return angle - _TURN * rint(angle / _TURN)


def _angle_of(team: _Team, h: int, w: int) -> float:
    return _polar(between(team.goal.position[w], team.herders.position[h, w], team.space)).y


def _whole_plane(team: _Team, h: int, w: int) -> tuple[float, float]:
    """Each rule gives the angle at which a herder's sector begins, and its width."""
    return 0.0, _TURN


def _static(team: _Team, h: int, w: int) -> tuple[float, float]:
    place, count = place_among(team.herders, h, w)
    return _TURN * (place - 0.5) / count, _TURN / count


def _following_the_leader(team: _Team, h: int, w: int) -> tuple[float, float]:
    start, width = _static(team, h, w)
    leader = 0  # the first that is present
    while leader < h and not is_present(team.herders, leader, w):
        leader += 1
    return start + _angle_of(team, leader, w), width


def _between_peers(team: _Team, h: int, w: int) -> tuple[float, float]:
    own, ahead, behind = _angle_of(team, h, w), _TURN, _TURN
    for other in range(team.herders.count):
        turns = (_angle_of(team, other, w) - own) / _TURN
        if other != h and not math.isnan(turns):
            gap = _TURN * (turns - floor(turns))
            ahead, behind = min(ahead, gap), min(behind, _TURN - gap)
    return own - behind / 2, (ahead + behind) / 2


_SECTORS = {
    "global": _whole_plane,
    "static": _static,
    "leader": _following_the_leader,
    "peer": _between_peers,
}


class Auletta(Heuristic):
    """In polar coordinates about the goal, with (ρ, φ) those of the chosen target:

        r″ = −radial_damping r′ − radial_stiffness (r − ρ − offset)
        θ″ = −angular_damping θ′ − angular_stiffness (θ − φ)

    By the `global` rule herder j takes the j-th farthest target. Otherwise it takes the farthest in
    its sector, which is `static`, turns with the `leader`, or reaches halfway to each `peer`. With
    none it follows the targets' centre. The gains and the offset are the authors'. We integrate by
    semi-implicit Euler steps, give the result as a velocity, and centre static sectors on evenly
    spaced angles. It ignores terrain.

    Args:
        rule: How herders share out the targets.
        offset: The distance behind the target.
        period: The time after which herders choose again.
        radial_damping: Per time.
        radial_stiffness: Per time².
        angular_damping: Per time.
        angular_stiffness: Per time².
    """

    rule: Literal["global", "static", "leader", "peer"] = "global"
    offset: NonNegative = follows(1, length=1)
    period: Positive = follows(0.3, time=1)
    radial_damping: NonNegative = follows(10, time=-1)
    radial_stiffness: Positive = follows(100, time=-2)
    angular_damping: NonNegative = follows(10.99, time=-1)
    angular_stiffness: Positive = follows(61.62, time=-2)

    chosen = memory("herders", int)
    wait = memory("herders", int)  # steps until it chooses again
    rates = memory("herders", Vec)  # r′ and θ′

    @over("herders")
    def choose(
        self,
        team: _Team,
        targets: Group,
        gaps: Gaps,
        sector: Callable[[_Team, int, int], tuple[float, float]],
        by_rank: bool,
        dt: float,
        h: int,
        w: int,
    ) -> None:
        self.wait[h, w] -= 1
        if self.wait[h, w] > 0:
            return
        start, width = sector(team, h, w)
        nearer_than, best = math.inf, -1
        for _ in range(place_among(team.herders, h, w)[0] + 1 if by_rank else 1):
            farthest, best = -1.0, -1
            for i in range(targets.count):
                offset = between(team.goal.position[w], targets.position[i, w], team.space)
                radius, angle = _polar(offset)
                turns = (angle - start) / _TURN
                in_sector = _TURN * (turns - floor(turns)) < width
                seen = in_reach(gaps.distance[i, w], team.herders.reach)
                if seen and in_sector and farthest < radius < nearer_than:
                    farthest, best = radius, i
            nearer_than = farthest
        self.chosen[h, w], self.wait[h, w] = best, int(rint(self.period / dt))

    @over("herders")
    def steer(
        self,
        herders: Group,
        targets: Group,
        gaps: Gaps,
        goal: GoalGroup,
        space: Space,
        dt: float,
        h: int,
        w: int,
    ) -> None:
        i, here = self.chosen[h, w], between(goal.position[w], herders.position[h, w], space)
        if i >= 0 and in_reach(gaps.distance[i, w], herders.reach):
            aim = between(goal.position[w], targets.position[i, w], space)
        else:
            aim, _ = centre_of(targets.position, goal.position[w], gaps, herders.reach, space, w)
        r, theta = _polar(here)
        rho, phi = _polar(aim)
        dr, dtheta = self.rates[h, w]
        dr -= dt * (self.radial_damping * dr + self.radial_stiffness * (r - rho - self.offset))
        error = _wrapped(theta - phi)
        dtheta -= dt * (self.angular_damping * dtheta + self.angular_stiffness * error)
        self.rates[h, w] = Vec(dr, dtheta) if is_present(herders, h, w) else ZERO
        herders.control[h, w] = (direction(theta + dtheta * dt) * (r + dr * dt) - here) / dt

    def kernels(
        self, senses: Measurements, role: str = "controller", **more: object
    ) -> list[Stage]:
        senses.scenario.refuse_own_goals("auletta")
        self.fit(senses.scenario.units)
        dt = senses.scenario.step_duration
        pairs = (
            (self.radial_damping, self.radial_stiffness),
            (self.angular_damping, self.angular_stiffness),
        )
        if any(2 * damping * dt + stiffness * dt**2 >= 4 for damping, stiffness in pairs):
            raise ConfigError(
                f"auletta's gains are unstable at steps of {dt:g}; lower them or the step"
            )
        team = _Team(herders=senses.herders, goal=senses.goal, space=senses.space)
        rule = {"sector": _SECTORS[self.rule], "by_rank": self.rule == "global"}
        return super().kernels(senses, role, team=team, dt=dt, **rule, **more)
