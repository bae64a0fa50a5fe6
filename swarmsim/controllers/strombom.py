"""The dog of Strömbom et al. (2014)."""

import math
from typing import Any

from swarmsim.config.fields import NonNegative, Positive
from swarmsim.controllers.base import Controller
from swarmsim.engine import ZERO, Fields, Noise, Space, Stage, between, norm, normal, over, unit
from swarmsim.engine.space import beside, minimum_image
from swarmsim.sensing.herd import anchor_of
from swarmsim.sensing.senses import Senses

# Of two sheep that are equally far out but for rounding, the first is collected.
_FARTHER = 1 + 1e-9


class Strombom(Controller):
    """A dog that runs at full speed, with some `heading_noise`.

    With r the sheep's `spacing` and G their centre: if all N are within r N^(2/3) of G it drives
    from r √N behind G, and otherwise collects from r behind the farthest. It stands still while
    a sheep is within 3 r. It acts on the sheep that it sees, and with none heads for the goal.
    """

    spacing: Positive = 2
    heading_noise: NonNegative = 0.3

    @over("herders")
    def steer(
        self,
        herders: Fields,
        targets: Fields,
        goal: Fields,
        space: Space,
        noise: Noise,
        h: int,
        w: int,
    ) -> None:
        dog = herders.position[h, w]  # every other point is an offset from it
        anchor = anchor_of(targets.position, dog, herders.reach, None, h, space.period, w)
        seen, total, closest = 0, ZERO, math.inf
        for i in range(targets.count):
            sheep = between(dog, targets.position[i, w], space)
            if norm(sheep) <= herders.reach:
                seen, total = seen + 1, total + beside(anchor, sheep, space.period)
                closest = min(closest, norm(sheep))

        centre, spread, farthest = total / max(seen, 1), 0.0, ZERO
        for i in range(targets.count):
            sheep = between(dog, targets.position[i, w], space)
            image = beside(anchor, sheep, space.period)
            if norm(sheep) <= herders.reach and norm(image - centre) > spread * _FARTHER:
                spread, farthest = norm(image - centre), image

        home = between(dog, goal.position[w], space)
        if seen == 0:
            station = home
        elif spread <= self.spacing * seen ** (2 / 3):
            station = centre + unit(between(home, centre, space)) * (self.spacing * math.sqrt(seen))
        else:
            station = farthest + unit(farthest - centre) * self.spacing
        heading = (
            unit(minimum_image(station, space.period))
            + unit(normal(noise, h, w)) * self.heading_noise
        )
        speed = 0.0 if closest < 3 * self.spacing else herders.limit[h, w]
        herders.control[h, w] = unit(heading) * speed

    def kernels(self, senses: Senses, role: str = "controller", **more: Any) -> list[Stage]:
        return super().kernels(senses, role, noise=senses.state.noise("strombom"), **more)
