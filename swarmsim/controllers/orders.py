"""What a controller in NumPy returns: each herder's control, and then any message of its."""

import numpy as np
from numpy.typing import ArrayLike

from swarmsim.engine import Array, Stage, bind, over, zeros
from swarmsim.engine.primitives.arrays import copy
from swarmsim.populations.groups import Group
from swarmsim.sensing.records import Messages
from swarmsim.support.checks import checked_action, numeric_action


class Orders:
    """An `array[entry, herder, world]` of both, with stages `splitting` it and `joining` them."""

    def __init__(self, herders: Group, messages: Messages | None) -> None:
        self._herders, self.array = herders, herders.inputs
        self.splitting: list[Stage] = []
        self.joining: list[Stage] = []
        if messages:
            axes, *shape = herders.inputs.shape
            self.array = zeros(axes + messages.size, *shape)
            scope = {"orders": self.array, "axes": axes, "herders": herders, "messages": messages}
            self.splitting = [copy(self.array, herders.inputs)]
            self.splitting.append(bind(_to_outbox, entries=messages.size, **scope))
            self.joining = [bind(_join, entries=len(self.array), **scope)]

    def checked(self, result: ArrayLike) -> Array:
        """A result `[world, herder, entry]`, laid out as the `array`. It need have no messages."""
        herders, orders = self._herders, np.full(self.array.T.shape, np.nan)
        shape = herders.inputs.T.shape
        try:
            speaks = np.shape(result)[2] > shape[2]
        except (IndexError, ValueError):  # which `numeric_action` explains
            speaks = False
        given = numeric_action(result, orders.shape if speaks else shape)
        orders[..., : given.shape[2]] = given
        controls = orders[..., : shape[2]]
        controls[np.isnan(herders.coordinates[0].T) & herders.varies] = 0
        checked_action(controls, shape)
        return orders.T


@over("entries", "herders", parallel=True)
def _to_outbox(orders: Array, axes: int, messages: Messages, entry: int, h: int, w: int) -> None:
    messages.outbox[entry, h, w] = orders[axes + entry, h, w]


@over("entries", "herders", parallel=True)
def _join(
    orders: Array, axes: int, herders: Group, messages: Messages, entry: int, h: int, w: int
) -> None:
    is_control = entry < axes
    orders[entry, h, w] = (
        herders.inputs[entry, h, w] if is_control else messages.outbox[entry - axes, h, w]
    )
