"""Controllers that make no attempt at the task."""

from swarmsim.controllers.base import Controller
from swarmsim.engine import Noise, Stage, Vec, over, uniform
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements


class Idle(Controller):
    """The herders stand still."""

    @over("herders")
    def stand_still(self, herders: Group, h: int, w: int) -> None:
        for axis in range(len(herders.inputs)):
            herders.inputs[axis, h, w] = 0.0

    def stages(self, senses: Measurements, role: str = "controller") -> list[Stage]:
        """Even agents that take no controls can stand still."""
        return self.kernels(senses, role) if type(self) is Idle else super().stages(senses, role)


class Random(Controller):
    """Each control is uniform between minus and plus the herder's limit, anew on each step."""

    @over("herders")
    def steer(self, herders: Group, noise: Noise, h: int, w: int) -> None:
        fraction = Vec(2 * uniform(noise, 2 * h, w) - 1, 2 * uniform(noise, 2 * h + 1, w) - 1)
        herders.control[h, w] = fraction * herders.limit[h, w]

    def kernels(
        self, senses: Measurements, role: str = "controller", **more: object
    ) -> list[Stage]:
        return super().kernels(senses, role, noise=senses.state.noise("random"), **more)
