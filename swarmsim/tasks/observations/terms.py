"""What the built-in terms of an egocentric observation share."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field

from swarmsim.config.fields import Natural
from swarmsim.engine import Array, Call, Stage, bind, zeros
from swarmsim.engine.code import Function
from swarmsim.errors import ConfigError
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.records import Claims
from swarmsim.tasks.observations.base import Observation, Observer
from swarmsim.tasks.observations.frames import Frame
from swarmsim.tasks.observations.neighbours import Listed

Slots = Annotated[Natural, Field(le=32)]


@dataclass
class Context:
    """What the terms of one `Stack` are bound to."""

    senses: Measurements
    role: str  # the name under which its memory lies in the state
    frame: Frame
    orienting: Call  # it finds the route to the goal, and sets the frame if that goes by the goal
    claims: Claims
    targets: list[Listed]  # the claimed ones and then the nearest
    out: Array = field(init=False)  # [herder, entry, world], once the terms' widths are known
    # The first entry of each class of term so far.
    starts: dict[type, int] = field(default_factory=dict)
    # The stages that have memory.
    remembering: list[Stage] = field(default_factory=list)

    def bind(self, kernel: Function, first: int, **more: object) -> Call:
        """A kernel that fills `out` from the entry `first` on."""
        scope = {"herders": self.senses.herders, "space": self.senses.space, "frame": self.frame}
        return bind(kernel, first=first, out=self.out, **scope | more)

    @property
    def focus(self) -> Listed:
        """The list that begins with the target whose goal each herder is shown. It may be -1."""
        nobody = zeros(1, self.senses.herders.count, self.senses.worlds, dtype=np.int64)
        return next((each for each in self.targets if len(each.who)), Listed(nobody, []))

    def for_each(
        self, lists: list[Listed], width: int, kernel: Function, first: int, **more: object
    ) -> list[Stage]:
        """The same for a kernel that runs over `ranks`, and gives each agent so many entries."""
        stages: list[Stage] = []
        for who, finding in lists:
            if width and len(who):
                stages += [*finding, self.bind(kernel, first, listed=who, ranks=len(who), **more)]
            first += width * len(who)
        return stages


class EgocentricTerm(Observation):
    """Some entries of each herder's row in a `Stack`, all within [−1, 1]."""

    is_base = True
    takes_kernels = False
    anonymous = True
    bound = 1.0

    def width(self, targets: int) -> int:
        """How many entries it has, where so many `targets` are listed."""
        raise NotImplementedError

    def describe(self, context: Context, first: int) -> list[Stage]:
        """Stages that fill them, from the entry `first` on."""
        raise NotImplementedError

    def kernels(
        self, senses: Measurements, per_herder: bool, role: str, **more: object
    ) -> Observer:
        problem = f"{type(self).__name__} works only among the terms of an Egocentric or a Stack"
        raise ConfigError(problem, ("observation",))
