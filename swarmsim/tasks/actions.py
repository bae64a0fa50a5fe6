"""What a policy's actions mean."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field

from swarmsim.config.component import Component
from swarmsim.config.fields import Count
from swarmsim.controllers import Controller, Lama
from swarmsim.engine import (
    Array,
    Fields,
    Row,
    Space,
    Stage,
    Vec,
    between,
    bind,
    norm,
    over,
    rotated,
    zeros,
)
from swarmsim.errors import ConfigError
from swarmsim.sensing.senses import Senses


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


def outward(herder: Vec, goal: Vec, space: Space) -> Vec:
    """The first axis of a herder's own frame, which points from the goal to the herder."""
    offset = between(goal, herder, space)
    distance = norm(offset)
    return offset / distance if distance > 0 else Vec(1, 0)


@over("herders", parallel=True)
def _scale(
    herders: Fields, values: Array, goal: Fields | None, space: Space, h: int, w: int
) -> None:
    """Given the goal, actions are in each herder's own frame."""
    share = Vec(min(max(values[w, h, 0], -1.0), 1.0), min(max(values[w, h, 1], -1.0), 1.0))
    control = share * herders.limit[h, w]
    if goal is not None:
        control = rotated(control, outward(herders.position[h, w], goal.position[w], space))
    herders.control[h, w] = control


class Velocity(Action):
    """Two numbers in [−1, 1]: the control, as a share of the herder's limit on it."""

    def actuator(self, senses: Senses, egocentric: bool, listed: Array | None) -> Actuator:
        senses.require_limit()
        senses.require_controls()
        values = np.zeros((senses.worlds, senses.herders.count, 2))
        goal = senses.goal if egocentric else None
        return Actuator(
            values,
            [bind(_scale, herders=senses.herders, values=values, goal=goal, space=senses.space)],
        )


@over("herders", parallel=True)
def _look_up_move(choices: Array, moves: Array, values: Array, h: int, w: int) -> None:
    move = int(choices[w, h, 0])
    values[w, h, 0], values[w, h, 1] = moves[move, 0], moves[move, 1]


class DiscreteVelocity(Action):
    """0 to stand still, or 1 to `directions` for full speed, anticlockwise from the first axis."""

    directions: Annotated[Count, Field(ge=2, le=360)] = 8

    def actuator(self, senses: Senses, egocentric: bool, listed: Array | None) -> Actuator:
        continuous = Velocity().actuator(senses, egocentric, listed)
        angles = 2 * np.pi * np.arange(self.directions) / self.directions
        moves = np.vstack([[0, 0], np.column_stack([np.cos(angles), np.sin(angles)])])
        values = np.zeros((senses.worlds, senses.herders.count, 1))
        look_up = bind(
            _look_up_move,
            choices=values,
            moves=moves,
            values=continuous.values,
            herders=senses.herders,
        )
        return Actuator(values, [look_up, *continuous.decode], choices=len(moves))


@over("herders", parallel=True)
def _look_up_target(
    choices: Array,
    listed: Array | None,
    herders: Fields,
    targets: Fields,
    space: Space,
    chosen: Row,
    h: int,
    w: int,
) -> None:
    i = int(choices[w, h, 0])
    if listed is not None:
        i = listed[i, h, w]
    seen = (
        i >= 0
        and norm(between(herders.position[h, w], targets.position[i, w], space)) <= herders.reach
    )
    chosen[h, w] = i if seen else -1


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
        values = np.zeros((senses.worlds, senses.herders.count, 1))
        chosen = Row(zeros(1, senses.herders.count, senses.worlds, dtype=np.int64))
        decode = bind(
            _look_up_target, **senses.scope(self, choices=values, listed=listed, chosen=chosen)
        )
        drive = self.driver.kernels(senses, "driver", claims=Fields(target=chosen))
        choices = senses.targets.count if listed is None else len(listed)
        return Actuator(values, [decode], [*drive, *senses.capping()], choices)
