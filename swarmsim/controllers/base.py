"""What all controllers share."""

from functools import partial
from typing import ClassVar

import numpy as np

from swarmsim.config.component import Component
from swarmsim.controllers.orders import Orders
from swarmsim.engine import Array, Stage, once
from swarmsim.errors import ConfigError
from swarmsim.sensing.hooks import ViewHook
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.percepts import Percepts, are_anonymous
from swarmsim.sensing.sandbox import forget, run_kernels
from swarmsim.sensing.scope import kernel_scope
from swarmsim.sensing.view import View
from swarmsim.state import State
from swarmsim.state.own_kernels import Bound, bind_kernels, kernels_of, names_field, runs_in_numpy
from swarmsim.state.seeds import derived_seeds
from swarmsim.support.origins import is_ours


class Controller(Component):
    """Sets the herders' controls on every step, in kernels or by `control` in NumPy."""

    is_base = True
    default_type = "Lama"
    takes_kernels = True
    # Whether its controls are velocities, even for `Unicycles` that are `direct`.
    gives_velocities: ClassVar[bool] = False
    # Whether it decides for the whole team from all that any herder senses, even under local
    # information. Otherwise it then runs once for each herder, on that herder's percept.
    central: ClassVar[bool] = False
    # For a built-in: whether it tells agents apart by place alone, and not by their numbers.
    anonymous: ClassVar[bool] = False

    def reset(self, seeds: Array) -> None:
        """Episodes begin. A controller with memory clears it.

        Args:
            seeds: One for each world, unrelated to the world's own noise, for random choices.
        """
        forget(self)

    def control(self, view: View) -> Array:
        """Choose the controls for a batch of worlds.

        Args:
            view: What the herders sense.

        Returns:
            An array `[world, herder, axis]`, in physical units and the world's frame. Under
            `task.messages`, each row may go on with the herder's message, or NaN for silence.
        """
        orders = run_kernels(self, view, self._bind).T.copy()
        if view.viewer is not None:  # a rule need decide nothing for the viewer's fellows
            fellows = np.arange(orders.shape[1]) != view.viewer
            orders[:, fellows, :2] = np.nan_to_num(orders[:, fellows, :2])
        return orders

    @property
    def _speaks(self) -> bool:
        """Whether its kernels send messages."""
        return names_field(self, "outbox")

    def _bind(self, senses: Measurements) -> tuple[Bound, Array]:
        stages = self._compiled(senses)
        if not (senses.messages and self._speaks):
            return Bound(step=stages), senses.herders.inputs
        orders = Orders(senses.herders, senses.messages)
        return Bound(step=[*stages, *orders.joining]), orders.array

    def kernels(
        self, senses: Measurements, role: str = "controller", **more: object
    ) -> list[Stage]:
        """Its own rule: its kernels, bound. `more` is offered to them too."""
        if not kernels_of(self):
            raise ConfigError(f"{type(self).__name__} must define control, or a kernel")
        if names_field(self, "limit"):
            senses.controls.require_limit()
        return bind_kernels(self, senses.state, role, kernel_scope(senses, self, **more)).stages

    def _compiled(self, senses: Measurements, role: str = "controller") -> list[Stage]:
        """All that `control` does."""
        return self.kernels(senses, role)

    def stages(self, senses: Measurements, role: str = "controller") -> list[Stage]:
        """Its memory and noise go by its `role`, so that several can follow one batch."""
        self.fit(senses.scenario.units)
        if self.central:
            senses.require_pooling(f"{type(self).__name__}, which is central,")
        elif self.takes_turns(senses):
            return self._for_each_herder(senses, role)
        if not runs_in_numpy(self, Controller.control):
            return [*self._compiled(senses, role), *senses.controls.capping()]
        orders = Orders(senses.herders, senses.messages)
        hook = ViewHook(self, self.control, senses, role, orders.array, orders.checked)
        return [*senses.viewing, hook, *orders.splitting, *senses.controls.capping()]

    def takes_turns(self, senses: Measurements) -> bool:
        """Whether herders know different things that it could read. No built-in reads an inbox."""
        return senses.local or (senses.private_inboxes and not is_ours(type(self)))

    def _for_each_herder(self, senses: Measurements, role: str) -> list[Stage]:
        stages: list[Stage] = []
        for percept in Percepts(senses, role, are_anonymous(self)):
            stages += percept.turn(self.stages(percept.senses, role), commands=True)
            percept.senses.state.starters["reset"] = self.reset_stages(percept.senses.state, role)
        return once(stages)

    def reset_stages(self, state: State, role: str = "controller") -> list[Stage]:
        if not self.overrides(Controller.reset):
            return []
        return [state.hook(role, self, partial(self._begin, state))]

    def _begin(self, state: State) -> None:
        self.reset(derived_seeds(state.seed, "policy"))
