"""The heuristic of Lama and di Bernardo (2024)."""

from swarmsim.config.fields import NonNegative, Positive
from swarmsim.controllers.base import Controller
from swarmsim.engine import Fields, Space, between, norm, over, unit
from swarmsim.environments.detours import detour
from swarmsim.state.ground import Obstacles


class Lama(Controller):
    """u = −α (H − T − δ T/|T|).

    T is the farthest from the goal of the targets in sight that the herder H is the nearest to.
    With none, the herder goes to the goal at full speed and waits there. `alpha` α is a gain (per
    time) and `delta` δ a length. Where an obstacle is in the way, the target is driven, and the
    herder goes, round its corner at a distance of `clearance`; 0 turns that off.
    """

    alpha: Positive = 5
    delta: NonNegative = 1.25
    clearance: NonNegative = 2.5

    @over("herders", parallel=True)
    def steer(
        self,
        herders: Fields,
        targets: Fields,
        claims: Fields,
        goal: Fields,
        obstacles: Obstacles | None,
        space: Space,
        h: int,
        w: int,
    ) -> None:
        herder, i = herders.position[h, w], claims.target[h, w]
        if i >= 0:
            target = targets.position[i, w]
            home = between(target, goal.position[w], space)
            ahead = unit(detour(target, home, obstacles, self.clearance, space, w))
            move, gain = between(herder, target, space) - ahead * self.delta, self.alpha
        else:
            move = between(herder, goal.position[w], space)
            gain = herders.limit[h, w] / norm(move) if norm(move) > goal.radius else 0.0
        herders.control[h, w] = detour(herder, move, obstacles, self.clearance, space, w) * gain
