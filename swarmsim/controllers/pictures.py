"""Heuristics that act on a picture of their own making, in place of what they sense."""

import math
from typing import Any

from swarmsim.controllers.heuristic import Heuristic
from swarmsim.engine import Array, bind, over, zeros
from swarmsim.engine.fields import changed
from swarmsim.engine.primitives.arrays import fill
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.sensors import AnyGroup, copy_of
from swarmsim.state import State
from swarmsim.state.own_kernels import remembered


class Picturing(Heuristic):
    """Each herder has a picture of its own, so it runs on its percept under any `information`."""

    is_base = True
    anonymous = False

    def takes_turns(self, senses: Measurements) -> bool:
        return senses.viewer is None


def memories(state: State, name: str, count: int, **kinds: type) -> dict[str, Any]:
    """Fields `[item, world]` of these kinds, which are zero as each episode begins."""
    fields = {key: remembered(state, f"{name}/{key}", count, kind) for key, kind in kinds.items()}
    state.starters[name] = [fill(each.array).only(state.restarting) for each in fields.values()]
    return fields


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
