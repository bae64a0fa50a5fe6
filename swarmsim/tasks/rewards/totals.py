"""Running totals of a reward and of its terms, for the training log."""

import math

from swarmsim.engine import Array, Call, bind, over
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.state import State
from swarmsim.state.own_kernels import Bound
from swarmsim.tasks.rewards.base import Reward

# In the state, the names of the totals begin with this, after that of any team.
_PREFIX = "totals/"


class Totalled(Reward):
    """The same `reward`, which now pays for keeping the totals that `take_totals` reads."""

    is_base = True

    reward: Reward

    @property
    def per_herder(self) -> bool:  # type: ignore[override]
        return self.reward.per_herder

    def stages(
        self, truth: Measurements, reward: Array, role: str = "reward", **more: object
    ) -> Bound:
        bound = self.reward.stages(truth, reward, role, log_weight=1.0, **more)
        bound.step.append(totalling(truth, reward, role, 1.0))
        return bound


def totalling(truth: Measurements, values: Array, name: str, weight: float) -> Call:
    """It adds the team's part of `values[0, herder, world]`, times `weight`, to a named total."""
    total, rows = truth.state.add(_PREFIX + name), values.shape[1]
    return bind(
        _add_up, herders=truth.herders, values=values, rows=rows, weight=weight, total=total
    )


@over("worlds")
def _add_up(herders: Group, values: Array, rows: int, weight: float, total: Array, w: int) -> None:
    summed, present = 0.0, 0
    for h in range(rows):
        if rows == 1 or not math.isnan(herders.position[h, w].x):
            summed += values[0, h, w]
            present += 1
    total[w] += weight * summed / max(present, 1)


def take_totals(state: State) -> dict[str, float]:
    """By name, the sum over all worlds and all steps since the last call."""
    if hasattr(state.backend, "leave"):  # a GPU's arrays are brought to the host
        state.backend.leave()
    totals = {}
    for name, array in state.arrays.items():
        if term := name.partition(_PREFIX)[2]:
            totals[term] = float(array.sum())
            array[:] = 0
    return totals
