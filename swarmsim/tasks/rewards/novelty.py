"""A bonus for exploring."""

import math
from typing import Any, Literal

import numpy as np

from swarmsim.config.fields import Number, Positive
from swarmsim.config.units import follows
from swarmsim.engine import Array, Record, Single, over
from swarmsim.errors import ConfigError
from swarmsim.geometry.grids import Grid, cell_of, grid_over
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.state.own_kernels import Bound, memory
from swarmsim.tasks.rewards.base import TeamTerm

_MOST_ALONG = 256


class _Cells(Record):
    count: int
    grid: Grid


class NoveltyReward(TeamTerm):
    """A bonus for each square of a grid over the task's ground, when it is first entered.

    Args:
        weight: The bonus for one square.
        of: Who must enter it: any of the `herders`, or any of the `targets`.
        cell: The side of a square, a length.
    """

    weight: Number = 0.1
    of: Literal["herders", "targets"] = "herders"
    cell: Positive = follows(5, length=1)

    entered = memory("cells", bool)

    @over("agents", when="before", by_world=True)
    def remember(self, agents: Group, cells: _Cells, i: int, w: int) -> None:
        if not math.isnan(agents.position[i, w].x):
            self.entered[cell_of(cells.grid, agents.position[i, w]), w] = True

    @over("agents", by_world=True)
    def pay(self, agents: Group, cells: _Cells, reward: Single, i: int, w: int) -> None:
        cell = cell_of(cells.grid, agents.position[i, w])
        if not (math.isnan(agents.position[i, w].x) or self.entered[cell, w]):
            self.entered[cell, w] = True
            reward[w] += self.weight

    @over("cells", when="start")
    def forget(self, cell: int, w: int) -> None:
        """A built-in that looks back must clear its own memory."""
        self.entered[cell, w] = False

    def kernels(self, truth: Measurements, reward: Array, role: str, **more: Any) -> Bound:
        self.fit(truth.scenario.units)
        (x, y), width = truth.scenario.area[0], np.ptp(truth.scenario.area, axis=0).max()
        if (side := math.ceil(width / self.cell - 1e-9)) > _MOST_ALONG:
            problem = f"NoveltyReward's `cell` must be at least {width / _MOST_ALONG:.3g} here"
            raise ConfigError(f"{problem}, for {_MOST_ALONG} to a side", ("reward",))
        box = (x, y), (x + side * self.cell, y + side * self.cell)
        cells = _Cells(count=side**2, grid=grid_over(box, side))
        agents = getattr(truth, self.of)
        return super().kernels(truth, reward, role, agents=agents, cells=cells, **more)
