"""The heuristic of Lama and di Bernardo (2024), its soft form, and one for guarding."""

import math
from functools import partial

from swarmsim.config.fields import NonNegative, Positive
from swarmsim.config.units import follows
from swarmsim.controllers.heuristic import Heuristic
from swarmsim.engine import ZERO, Array, Space, Stage, Vec, between, norm, over, unit
from swarmsim.errors import ConfigError
from swarmsim.navigation.routes import Routes, approach_home, route_by, within_reach
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Claims, Herd, Sight
from swarmsim.sensing.sight import is_seen


def approach(
    routes: Routes, herder: Vec, move: Vec, gain: float, braking: Array | None, kind: int, w: int
) -> Vec:
    """A proportional control, along the route to where a move ends.

    A kind of herder with `braking` (a, t) can stop there: its speed v has v t + v² / 2a ≤ length.
    """
    length, toward = route_by(routes, herder, move, w)
    if braking is not None:
        deceleration, wait = braking[kind, 0], braking[kind, 1]
        gain = min(gain, 2 / max(wait + math.sqrt(wait**2 + 2 * length / deceleration), 1e-300))
    return toward * (gain * (length / norm(toward))) if length > 0 else ZERO


class Lama(Heuristic):
    """u = −α (H − T − δ T/|T|).

    T is the farthest from its goal of the targets in sight that the herder H is the nearest to.
    With none, the herder goes to the goal at full speed and waits there. Targets are driven, and
    herders go, along routes round the terrain.

    Args:
        alpha: The gain α, per time.
        delta: The distance δ behind the target.
        clearance: The distance that routes keep from the terrain; 0 ignores it.
        distance_weight: A target counts as this much nearer to its goal for each length that it is
            from the herder. By default it is 0 as published, and 0.5 among fences or named goals.
    """

    anonymous = True

    alpha: Positive = follows(5, time=-1)
    delta: NonNegative = follows(1.25, length=1)
    clearance: NonNegative = follows(2.5, length=1)
    distance_weight: NonNegative | None = None

    @over("herders", parallel=True)
    def steer(
        self,
        herders: Group,
        targets: Group,
        claims: Claims,
        routes: Routes,
        space: Space,
        braking: Array | None,
        h: int,
        w: int,
    ) -> None:
        herder, i = herders.position[h, w], claims.target[h, w]
        target = targets.position[i, w] if i >= 0 else herder
        home = approach_home(routes, target, i if i >= 0 else h * targets.count // herders.count, w)
        if i >= 0:
            behind = within_reach(routes, target, unit(home.toward) * -self.delta, w)
            move = between(herder, target, space) + behind
            herders.control[h, w] = approach(
                routes, herder, move, self.alpha, braking, herders.kind[h, w], w
            )
        else:
            gain = herders.limit[h, w] / norm(home.toward) if home.length > 0 else 0.0
            herders.control[h, w] = home.toward * gain

    def kernels(
        self, senses: Measurements, role: str = "controller", **more: object
    ) -> list[Stage]:
        scenario = senses.scenario
        keeps_to_target = any(scenario.fences) or (scenario.named and not scenario.lasting)
        usual = 0.5 if keeps_to_target else 0.0
        weight = usual if self.distance_weight is None else self.distance_weight
        return super().kernels(senses, role, **{"claims": partial(senses.claims, 1, weight)} | more)


class SoftLama(Heuristic):
    """The soft choice of Lama et al. (2025): u = −α Σ w (H − T − δ T/|T|) / Σ w, w = exp(γ |T|).

    The sum is over the targets in sight within `radius`, and with none u = 0. The published gains
    are `alpha` α = 3, `gamma` γ = 10, `delta` δ = 2.5 and a radius of 5. Our choices: γ is 25 and
    δ one half in the task's length, the radius is the sensing radius unless given, and T/|T| is
    along the route.

    Args:
        alpha: The gain α, per time.
        gamma: The sharpness γ of the choice, per length.
        delta: The distance δ behind a target.
        radius: The distance within which targets count.
    """

    anonymous = True

    alpha: Positive = follows(3, time=-1)
    gamma: NonNegative = follows(10, length=-1)
    delta: NonNegative = follows(1.25, length=1)
    radius: Positive | None = None

    @over("herders", parallel=True)
    def steer(
        self,
        herders: Group,
        targets: Group,
        located: Herd,
        sight: Sight | None,
        routes: Routes,
        space: Space,
        radius: float,
        braking: Array | None,
        h: int,
        w: int,
    ) -> None:
        herder = herders.position[h, w]
        farthest, weights, move = -math.inf, 0.0, ZERO
        for i in range(targets.count):
            offset = between(herder, targets.position[i, w], space)
            distance = located.from_goal[i, w]
            if norm(offset) <= radius and is_seen(sight, h, i, w):
                if distance > farthest:  # weights are relative to the largest, or they overflow
                    shrink = math.exp(self.gamma * (farthest - distance)) if weights else 0.0
                    farthest = distance
                    weights *= shrink
                    move *= shrink
                weight = math.exp(self.gamma * (distance - farthest))
                weights += weight
                move += (offset - located.homeward[i, w] * self.delta) * weight
        herders.control[h, w] = approach(
            routes, herder, move / max(weights, 1.0), self.alpha, braking, herders.kind[h, w], w
        )

    def kernels(
        self, senses: Measurements, role: str = "controller", **more: object
    ) -> list[Stage]:
        radius = min(self.radius or math.inf, senses.reach)
        return super().kernels(senses, role, located=senses.located, radius=radius, **more)


class Guard(Lama):
    """Each herder stands `delta` from its most threatening target, on the side of the zone.

    That is the nearest to its `Avoid` zone of the targets in sight that the herder is the nearest
    to. With none, the herder goes back to the zone.

    Args:
        leash: The greatest distance from the zone to which it follows a target.
    """

    alpha: Positive = follows(20, time=-1)

    leash: Positive = follows(7.5, length=1)

    @over("herders", parallel=True)
    def steer(
        self,
        herders: Group,
        targets: Group,
        claims: Claims,
        routes: Routes,
        space: Space,
        braking: Array | None,
        h: int,
        w: int,
    ) -> None:
        herder, i = herders.position[h, w], claims.target[h, w]
        threat = targets.position[i, w] if i >= 0 else herder
        inside, away = approach_home(routes, threat, max(i, 0), w)
        standoff = max(self.delta, -inside - self.leash) if i >= 0 else -inside
        move = between(herder, threat, space) + within_reach(
            routes, threat, unit(away) * -standoff, w
        )
        herders.control[h, w] = approach(
            routes, herder, move, self.alpha, braking, herders.kind[h, w], w
        )

    def kernels(
        self, senses: Measurements, role: str = "controller", **more: object
    ) -> list[Stage]:
        if not senses.scenario.lasting:
            raise ConfigError("guard is for tasks whose goals are all Avoid")
        return super().kernels(senses, role, **more)
