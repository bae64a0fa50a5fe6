"""Heuristics that act on a picture of their own making, in place of what they sense."""

import math

from swarmsim.controllers.heuristic import Heuristic
from swarmsim.engine import Array, bind, over, zeros
from swarmsim.engine.fields import changed
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.sensors import AnyGroup, copy_of


class Picturing(Heuristic):
    """Each herder has a picture of its own, so it runs on its percept under any `information`."""

    is_base = True
    anonymous = False

    def takes_turns(self, senses: Measurements) -> bool:
        return senses.viewer is None


def selection(group: AnyGroup) -> tuple[AnyGroup, Array]:
    """A copy of a group that holds only some agents, and the flags `[agent, world]` that say which.

    Write the flags before the copy's `stages` run.
    """
    copy, shown = copy_of(group), zeros(*group.coordinates.shape[1:], dtype=bool)
    selecting = bind(_select, agents=copy, shown=shown, rows=len(copy.coordinates))
    return changed(copy, varies=True, stages=[*copy.stages, selecting]), shown


@over("rows", "agents", parallel=True)
def _select(agents: Group, shown: Array, row: int, i: int, w: int) -> None:
    if not shown[i, w]:
        agents.coordinates[row, i, w] = math.nan
