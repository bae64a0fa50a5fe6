"""What a policy's actions mean."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field

from swarmsim.config.component import Component
from swarmsim.config.fields import Count
from swarmsim.controllers import Controller, Lama
from swarmsim.errors import ConfigError
from swarmsim.kernels import actions as kernels
from swarmsim.kernels.compiler import Array, zeros
from swarmsim.kernels.schedule import Stage
from swarmsim.senses import Senses


@dataclass
class Actuator:
    """An action at work: it turns `values[world, herder, entry]` into controls."""

    values: Array
    decode: list[Stage]  # once for each action
    drive: list[Stage] = field(default_factory=list)  # before each substep
    choices: int | None = None  # of a discrete action


class Action(Component):
    """The meaning of one herder's action."""

    is_base = True
    default_type = "Velocity"

    def actuator(self, senses: Senses, egocentric: bool, listed: Array | None) -> Actuator:
        raise ConfigError(f"{type(self).__name__} must define actuator")


class Velocity(Action):
    """Two numbers in [−1, 1]: the control, as a share of the herder's limit on it."""

    def actuator(self, senses: Senses, egocentric: bool, listed: Array | None) -> Actuator:
        limit = senses.control_limit()
        senses.require_controls()
        values = zeros(senses.worlds, senses.herder_count, 2)
        frame = senses.goal if egocentric else None, senses.period
        arguments = senses.herders, values, limit, *frame, senses.controls
        return Actuator(values, [kernels.scale_actions.bind(*arguments)])


class DiscreteVelocity(Action):
    """0 to stand still, or 1 to `directions` for full speed, anticlockwise from the first axis."""

    directions: Annotated[Count, Field(ge=2, le=360)] = 8

    def actuator(self, senses: Senses, egocentric: bool, listed: Array | None) -> Actuator:
        continuous = Velocity().actuator(senses, egocentric, listed)
        angles = 2 * np.pi * np.arange(self.directions) / self.directions
        moves = np.vstack([[0, 0], np.column_stack([np.cos(angles), np.sin(angles)])])
        values = zeros(senses.worlds, senses.herder_count, 1)
        look_up = kernels.look_up_moves.bind(values, moves, continuous.values)
        return Actuator(values, [look_up, *continuous.decode], choices=len(moves))


class TargetSelection(Action):
    """The target that a low-level `driver` should bring in, until the next action.

    With an Egocentric observation it is a place among the claimed targets; otherwise it is a
    target's index. A herder that picks an empty place or an unseen target goes to the goal.
    """

    driver: Lama = Lama()

    def check(self) -> None:
        if self.driver.overrides(Controller.control):
            problem = "cannot have a control of its own, which would not be told the chosen target"
            raise ConfigError(problem, ("driver",))

    def actuator(self, senses: Senses, egocentric: bool, listed: Array | None) -> Actuator:
        if listed is not None and not len(listed):
            raise ConfigError("must be 1 or more to select a target", ("observation", "claimed"))
        values = zeros(senses.worlds, senses.herder_count, 1)
        chosen = zeros(1, senses.herder_count, senses.worlds, dtype=np.int64)
        sight = senses.herders, senses.targets, senses.period, senses.reach
        decode = kernels.look_up_targets.bind(values, listed, *sight, chosen)
        drive = [
            *senses.look,
            *self.driver.drive(senses, chosen, senses.controls),
            *senses.capping(),
        ]
        choices = senses.target_count if listed is None else len(listed)
        return Actuator(values, [decode], drive, choices)
