"""Heuristics that steer the herders from what they sense."""

from functools import partial

import numpy as np

from swarmsim.checks import checked_action
from swarmsim.config.component import Component
from swarmsim.config.fields import NonNegative, Positive
from swarmsim.errors import ConfigError
from swarmsim.kernels.basics import copy
from swarmsim.kernels.compiler import Array
from swarmsim.kernels.flock import collect_and_drive
from swarmsim.kernels.schedule import Stage
from swarmsim.kernels.steering import drive_targets, random_controls
from swarmsim.sandbox import sandbox
from swarmsim.seeds import derived_seeds, stream
from swarmsim.senses import Senses
from swarmsim.state import State
from swarmsim.view import View

__all__ = ["Controller", "Idle", "Lama", "Random", "Strombom"]


class Controller(Component):
    """Sets the herders' controls on every step. A subclass defines `control` in NumPy."""

    is_base = True
    default_type = "Lama"

    def reset(self, seeds: Array) -> None:
        """Episodes begin. A controller with memory clears it, and one with chance uses `seeds`.

        There is a seed for each world, unrelated to the world's own noise.
        """

    def control(self, view: View) -> Array:
        """Controls `[world, herder, axis]`, in physical units and the world's frame."""
        box = sandbox(self, view, lambda senses: (self.kernels(senses), senses.controls))
        return box.run(view).T.copy()

    def kernels(self, senses: Senses) -> list[Stage]:
        """A built-in's `control`, compiled."""
        raise ConfigError(f"{type(self).__name__} must define control")

    def stages(self, senses: Senses) -> list[Stage]:
        if not self.overrides(Controller.control):
            return [*self.kernels(senses), *senses.capping()]
        hook = senses.state.hook("controller", self, partial(self._write_controls, senses))
        return [*senses.look, hook, *senses.capping()]

    def reset_stages(self, state: State) -> list[Stage]:
        if not self.overrides(Controller.reset):
            return []
        return [state.hook("controller", self, partial(self._begin, state))]

    def _begin(self, state: State) -> None:
        self.reset(derived_seeds(state.seed, "policy"))

    def _write_controls(self, senses: Senses) -> None:
        u = senses.controls.T
        u[...] = checked_action(self.control(senses.view()), u.shape)


class Idle(Controller):
    """The herders stand still."""

    def kernels(self, senses: Senses) -> list[Stage]:
        return [copy.bind(np.zeros_like(senses.controls), senses.controls)]

    def stages(self, senses: Senses) -> list[Stage]:
        """Even agents that take no controls can stand still."""
        return (
            super().stages(senses) if self.overrides(Controller.control) else self.kernels(senses)
        )


class Random(Controller):
    """Each control is uniform between minus and plus the herder's limit, anew on each step."""

    def kernels(self, senses: Senses) -> list[Stage]:
        noise = senses.state.key, stream("random")
        return [random_controls.bind(*noise, senses.control_limit(), senses.controls)]


class Lama(Controller):
    """The heuristic of Lama and di Bernardo (2024): u = −α (H − T − δ T/|T|).

    T is the farthest from the goal of the targets in sight that the herder H is the nearest to.
    With none, the herder goes to the goal at full speed and waits there. `alpha` α is a gain (per
    time) and `delta` δ a length. Where an obstacle is in the way, the target is driven, and the
    herder goes, round its corner at a distance of `clearance`; 0 turns that off.
    """

    alpha: Positive = 5
    delta: NonNegative = 1.25
    clearance: NonNegative = 2.5

    def kernels(self, senses: Senses) -> list[Stage]:
        chosen, choose = senses.claims(1, 0.0)
        return [*choose, *self.drive(senses, chosen, senses.controls)]

    def drive(self, senses: Senses, chosen: Array, u: Array) -> list[Stage]:
        """Stages that set `u` to drive the target `chosen[0, herder, world]`, or none for -1."""
        agents = senses.herders, senses.targets, chosen
        goal = senses.goal, senses.goal_radius, senses.period
        terrain = senses.obstacles if self.clearance else None, self.clearance
        law = self.alpha, self.delta, senses.control_limit()
        return [drive_targets.bind(*agents, *goal, *terrain, *law, u)]


class Strombom(Controller):
    """The dog of Strömbom et al. (2014), which runs at full speed with some `heading_noise`.

    With r the sheep's `spacing` and G their centre: if all N are within r N^(2/3) of G it drives
    from r √N behind G, and otherwise collects from r behind the farthest. It stands still while
    a sheep is within 3 r.
    """

    spacing: Positive = 2
    heading_noise: NonNegative = 0.3

    def kernels(self, senses: Senses) -> list[Stage]:
        scene = senses.herders, senses.targets, senses.goal, senses.period, senses.reach
        law = self.spacing, self.heading_noise, senses.control_limit()
        noise = senses.state.key, stream("strombom")
        return [*senses.look, collect_and_drive.bind(*scene, *law, *noise, senses.controls)]
