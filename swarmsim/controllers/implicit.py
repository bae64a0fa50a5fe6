"""The implicit control of Sebastián, Montijano and Sagüés (2022)."""

import math

from swarmsim.config.fields import Count, Positive
from swarmsim.config.units import follows
from swarmsim.controllers.heuristic import Heuristic
from swarmsim.engine import ZERO, Space, Stage, Vec, between, cross, dot, norm, over, unit
from swarmsim.errors import ConfigError
from swarmsim.navigation.routes import Routes, goal_velocity, to_centre
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.state.own_kernels import total


def _change(offset: Vec, move: Vec, strength: float) -> Vec:
    """Of a herder's push k r/|r|³ on a target at the offset r, as the herder moves. It is linear
    and symmetric in the move, and zero if either of the two is missing."""
    if not norm(offset) > 0:
        return ZERO
    away = unit(offset)
    return (away * (3 * dot(away, move)) - move) * (strength / norm(offset) ** 3)


class Implicit(Heuristic):
    """The team moves so that the sum f of its pushes takes each target x straight to its goal g.

    The error h = f + K (x − g) − ġ is to decay as ḣ = −K* h. That is linear in the herders'
    velocities, which are its damped least-squares solution. It needs an `InverseSquareRepulsion`,
    whose strength it knows, and in general as many herders as targets. It ignores the terrain.

    Our choice: the solution is found by sweeps over the herders.

    Args:
        gain: K, per time.
        rate: K*, per time.
        damping: The weight on the velocities' squares, per time².
        sweeps: How many times each herder's velocity is solved for, given the others'.
    """

    central = True

    gain: Positive = follows(0.25, time=-1)
    rate: Positive = follows(50, time=-1)
    damping: Positive = follows(0.001, time=-2)
    sweeps: Count = 30

    # The part of the wanted ḣ that the herders' velocities do not yet bring about.
    residual = total("targets", Vec)

    @over("targets", parallel=True)
    def ask(
        self,
        herders: Group,
        targets: Group,
        direct: Routes,
        space: Space,
        strength: float,
        i: int,
        w: int,
    ) -> None:
        target, push, drift = targets.position[i, w], ZERO, ZERO
        for h in range(herders.count):
            offset = between(herders.position[h, w], target, space)
            push += offset * (strength / norm(offset) ** 3) if norm(offset) > 0 else ZERO
        for h in range(herders.count):  # the target's own move changes each push too
            drift -= _change(between(herders.position[h, w], target, space), push, strength)
        gaining = push - goal_velocity(direct, target, i, w)
        error = gaining - to_centre(direct, target, i, w) * self.gain
        wanted = -error * self.rate - gaining * self.gain - drift
        self.residual[i, w] = ZERO if math.isnan(target.x) else wanted

    @over("worlds")
    def solve(self, herders: Group, targets: Group, space: Space, strength: float, w: int) -> None:
        for h in range(herders.count):
            herders.control[h, w] = ZERO
        for turn in range(self.sweeps * herders.count):
            h = turn % herders.count
            # Its normal equations: the two columns of their matrix, and their right side.
            first, second = Vec(self.damping, 0.0), Vec(0.0, self.damping)
            side = herders.control[h, w] * -self.damping
            for i in range(targets.count):
                offset = between(herders.position[h, w], targets.position[i, w], space)
                first += _change(offset, _change(offset, Vec(1.0, 0.0), strength), strength)
                second += _change(offset, _change(offset, Vec(0.0, 1.0), strength), strength)
                side += _change(offset, self.residual[i, w], strength)
            step = Vec(cross(side, second), cross(first, side)) / cross(first, second)
            herders.control[h, w] += step
            for i in range(targets.count):
                offset = between(herders.position[h, w], targets.position[i, w], space)
                self.residual[i, w] -= _change(offset, step, strength)

    def kernels(
        self, senses: Measurements, role: str = "controller", **more: object
    ) -> list[Stage]:
        if not (strength := senses.scenario.inverse_square):
            raise ConfigError("implicit needs targets whose fear is an InverseSquareRepulsion")
        senses = senses.masked if senses.incomplete else senses
        return super().kernels(senses, role, direct=senses.routes(0.0), strength=strength, **more)
