"""What the herding heuristics share, beyond their own rule."""

from collections.abc import Callable
from functools import partial

from swarmsim.controllers.avoidance import avoiding
from swarmsim.controllers.base import Controller
from swarmsim.controllers.coasting import Coasting, braking_of, in_velocities
from swarmsim.controllers.search import searching
from swarmsim.controllers.skirting import skirting
from swarmsim.controllers.sparing import sparing
from swarmsim.engine import Stage
from swarmsim.errors import ConfigError
from swarmsim.sensing.measurements import Measurements

# At full speed, a herder with momentum can stop within so many of the task's lengths.
_STOPPING = 4


class Heuristic(Controller):
    """A rule that asks for velocities, followed by a search and by the safety filters.

    With no map, a herder follows any wall that is in its way.

    Args:
        search: Whether a herder with nothing to drive looks for targets that are missing. By
            default it does under a field of view, or among opaque obstacles.
    """

    is_base = True
    gives_velocities = True

    search: bool | None = None

    def kernels(
        self, senses: Measurements, role: str = "controller", **more: object
    ) -> list[Stage]:
        """They may name `braking`, which is that of `braking_of`."""
        return super().kernels(senses, role, **{"braking": braking_of(senses.scenario)} | more)

    def _velocities(self, senses: Measurements, role: str, herders: Coasting) -> list[Stage]:
        """The stages that ask for the velocities of the `herders`, given their `senses`."""
        stages = self.kernels(senses, role, herders=herders)
        if bool(senses.sight) if self.search is None else self.search:
            stages += searching(senses, herders, role)
        return [*stages, *skirting(senses, herders, role)]

    def _compiled(self, senses: Measurements, role: str = "controller") -> list[Stage]:
        if senses.scenario.hidden_goals:
            problem = f"{type(self).__name__} must know where the goals are; in levels, use explore"
            raise ConfigError(problem, ("task", "hidden_goals"))
        return steering(senses, partial(self._velocities, senses, role))


def steering(senses: Measurements, rule: Callable[[Coasting], list[Stage]]) -> list[Stage]:
    """The controls that follow a rule's velocities, less any collision or push into a zone."""
    following = in_velocities(senses, rule, _STOPPING * senses.scenario.length)
    return [*following, *sparing(senses), *avoiding(senses)]
