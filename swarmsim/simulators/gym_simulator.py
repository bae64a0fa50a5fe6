"""A simulator that is steered from outside."""

from typing import Any

from swarmsim.checks import checked_action
from swarmsim.simulators.simulator import Simulator


class GymSimulator(Simulator):
    """A simulator whose controlled population takes an action on each step."""

    def step(self, action: Any = None) -> None:
        """Advance under `action`, which is shaped like the herders' `u` and in physical units."""
        if action is not None or not self.controllers:
            action = checked_action(action, self.herders.u.shape)
            if not self.started:
                self.reset()
            self.herders.u = action
        super().step()
        if self.render_mode == "human":
            self.render()
