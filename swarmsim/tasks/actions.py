"""What a policy's actions mean."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from swarmsim.config.component import Component
from swarmsim.config.fields import Count, Positive
from swarmsim.controllers import Controller, Lama
from swarmsim.controllers.avoidance import avoiding
from swarmsim.controllers.heuristic import steering
from swarmsim.controllers.sparing import sparing
from swarmsim.engine import (
    ZERO,
    Array,
    Row,
    Space,
    Stage,
    Vec,
    Vectors,
    between,
    bind,
    capped,
    direction,
    norm,
    once,
    over,
    rotated,
    unrotated,
    zeros,
)
from swarmsim.errors import ConfigError
from swarmsim.navigation.routes import Routes, approach_home
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations.groups import Group
from swarmsim.populations.unicycles import steering_time_of, tracking
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.percepts import are_anonymous
from swarmsim.sensing.records import Claims, Sight
from swarmsim.sensing.scope import kernel_scope
from swarmsim.sensing.sight import is_seen


class ActionContext(NamedTuple):
    """What an action needs to know of the observation that it answers."""

    egocentric: bool = False
    # The targets that each herder's row describes, by place; None if it describes all in order.
    listed: Array | None = None
    # The first axis of each herder's frame, where that depends on its target or on a route.
    axes: Vectors | None = None


@dataclass
class Actuator:
    """An action at work: it turns `values[world, herder, entry]` into controls."""

    values: Array
    decode: list[Stage]  # once for each action
    drive: list[Stage] = field(default_factory=list)  # before each substep
    choices: int | None = None  # of a discrete action
    # The reverse of `decode`: from wanted velocities or forces to the nearest `values`.
    encode: list[Stage] | None = None
    # Whether it gives herders with a heading a speed and a turn rate, in place of a velocity.
    turn_rates: bool = False


class Action(Component):
    """The meaning of one herder's action."""

    is_base = True
    default_type = "Velocity"
    # For a built-in: whether it tells agents apart by place alone, and not by their numbers.
    anonymous: ClassVar[bool] = True

    def actuator(self, senses: Measurements, context: ActionContext) -> Actuator:
        raise ConfigError(f"{type(self).__name__} must define actuator")


def outward(routes: Routes, herder: Vec, i: int, w: int) -> tuple[Vec, float]:
    """The first axis of a herder's own frame, which points away from the goal of target `i` along
    the route there, and the length of that route."""
    length, toward = approach_home(routes, herder, max(i, 0), w)
    distance = norm(toward)
    return (-toward / distance if distance > 0 else Vec(1, 0)), length


def _clipped(values: Array, h: int, w: int) -> Vec:
    return Vec(min(max(values[w, h, 0], -1.0), 1.0), min(max(values[w, h, 1], -1.0), 1.0))


@over("herders", parallel=True)
def _scale(
    herders: Group, values: Array, routes: Routes | None, axes: Vectors | None, h: int, w: int
) -> None:
    """Given routes, or the `axes` that an observation found, actions are in each herder's frame."""
    control = _clipped(values, h, w) * herders.limit[h, w]
    if routes is not None:
        control = rotated(control, outward(routes, herders.position[h, w], 0, w)[0])
    if axes is not None:
        control = rotated(control, axes[h, w])
    herders.control[h, w] = control


@over("herders", parallel=True)
def _unscale(
    herders: Group, values: Array, routes: Routes | None, axes: Vectors | None, h: int, w: int
) -> None:
    limit = herders.limit[h, w]
    fraction = capped(herders.control[h, w], limit) / limit
    if routes is not None:
        fraction = unrotated(fraction, outward(routes, herders.position[h, w], 0, w)[0])
    if axes is not None:
        fraction = unrotated(fraction, axes[h, w])
    idle = math.isnan(herders.position[h, w].x) or limit == 0
    values[w, h, 0], values[w, h, 1] = ZERO if idle else fraction


class Velocity(Action):
    """Two numbers in [−1, 1]: the control, as a fraction of the herder's limit on it.

    Args:
        safe: Pass it through the filter by which heuristics keep off bodies and out of zones.
        sparing: Before that, hold back as they do from pushing a target into a zone close by.
    """

    safe: bool = False
    sparing: bool = False

    def actuator(self, senses: Measurements, context: ActionContext) -> Actuator:
        senses.controls.require_limit()
        senses.controls.require_controls()
        values = np.zeros((senses.worlds, senses.herders.count, 2))
        routes = senses.measuring if context.egocentric and context.axes is None else None
        scope = {
            "herders": senses.herders,
            "values": values,
            "routes": routes,
            "axes": context.axes,
        }
        decode, encode = ([*senses.herders.stages, bind(x, **scope)] for x in (_scale, _unscale))
        decode += sparing(senses) if self.sparing else []
        decode += avoiding(senses) if self.safe else []
        return Actuator(values, decode, encode=encode)


@over("herders", parallel=True)
def _add_correction(corrections: Array, scale: float, values: Array, h: int, w: int) -> None:
    correction = _clipped(corrections, h, w) * scale
    values[w, h, 0] += correction.x
    values[w, h, 1] += correction.y


class Residual(Action):
    """Two numbers in [−1, 1], added to the `Velocity` that a controller would choose.

    Args:
        base: That controller.
        scale: The largest correction, as a fraction of the herder's limit.
    """

    base: Controller = Lama()
    scale: Positive = 0.5

    @property
    def anonymous(self) -> bool:  # type: ignore[override]
        return are_anonymous(self.base)

    def actuator(self, senses: Measurements, context: ActionContext) -> Actuator:
        total = Velocity().actuator(senses, context)
        advising = [*once(self.base.stages(senses, "base")), *(total.encode or ())]
        senses.state.starters["base/reset"] = self.base.reset_stages(senses.state, "base")
        values = np.zeros_like(total.values)
        scope = {"corrections": values, "values": total.values, "herders": senses.herders}
        adding = bind(_add_correction, scale=self.scale, **scope)
        return Actuator(values, [*advising, adding, *total.decode])


@over("herders", parallel=True)
def _scale_turn(herders: Group, values: Array, h: int, w: int) -> None:
    speed, turn = _clipped(values, h, w)
    if not math.isnan(herders.heading[h, w]):
        herders.control[h, w] = Vec(speed * herders.limit[h, w], turn * herders.max_turn_rate[h, w])


@over("herders", parallel=True)
def _unscale_turn(herders: Group, values: Array, duration: float, h: int, w: int) -> None:
    if not math.isnan(herders.heading[h, w]):
        limit, facing = herders.limit[h, w], direction(herders.heading[h, w])
        speed, turn = tracking(capped(herders.control[h, w], limit), facing, duration)
        values[w, h, 0] = speed / max(limit, 1e-300)
        values[w, h, 1] = min(max(turn / max(herders.max_turn_rate[h, w], 1e-300), -1.0), 1.0)


def _steering_time(scenario: Scenario) -> float:
    """That of the slowest robots, in which an expert's velocity becomes a turn."""
    step, slow = scenario.step_duration, [x.lag for x in scenario.responses if x.swerves]
    return steering_time_of(step, max(slow), scenario.action_delay * step) if slow else step


class SpeedAndTurn(Action):
    """Two numbers in [−1, 1]: fractions of a herder's `max_speed` and of its `max_turn_rate`.

    For a herder with no heading, in a mixed team, they are a `Velocity`.
    """

    def actuator(self, senses: Measurements, context: ActionContext) -> Actuator:
        if not (hasattr(senses.herders, "heading") and hasattr(senses.herders, "max_turn_rate")):
            problem = "needs herders with a heading and a max_turn_rate, such as Unicycles"
            raise ConfigError(problem, ("action",))
        actuator = Velocity().actuator(senses, context)
        scope = {"herders": senses.herders, "values": actuator.values}
        turning = bind(_unscale_turn, duration=_steering_time(senses.scenario), **scope)
        actuator.decode.append(bind(_scale_turn, **scope))
        actuator.encode = [*(actuator.encode or ()), turning]
        actuator.turn_rates = True
        return actuator


@over("herders", parallel=True)
def _look_up_move(choices: Array, moves: Array, values: Array, h: int, w: int) -> None:
    move = int(choices[w, h, 0])
    values[w, h, 0], values[w, h, 1] = moves[move, 0], moves[move, 1]


@over("herders", parallel=True)
def _nearest_move(choices: Array, moves: Array, values: Array, h: int, w: int) -> None:
    least = math.inf
    for move in range(len(moves)):
        error = norm(Vec(moves[move, 0], moves[move, 1]) - _clipped(values, h, w))
        if error < least:
            choices[w, h, 0], least = move, error


class DiscreteVelocity(Action):
    """0 to stand still, or 1 to `directions` for full speed, anticlockwise from the first axis.

    Args:
        directions: How many, evenly spaced.
    """

    directions: Annotated[Count, Field(ge=2, le=360)] = 8

    def actuator(self, senses: Measurements, context: ActionContext) -> Actuator:
        continuous = Velocity().actuator(senses, context)
        angles = 2 * np.pi * np.arange(self.directions) / self.directions
        moves = np.vstack([[0, 0], np.column_stack([np.cos(angles), np.sin(angles)])])
        values = np.zeros((senses.worlds, senses.herders.count, 1))
        scope = {"choices": values, "moves": moves, "values": continuous.values}
        decode = [bind(_look_up_move, herders=senses.herders, **scope), *continuous.decode]
        encode = [*(continuous.encode or ()), bind(_nearest_move, herders=senses.herders, **scope)]
        return Actuator(values, decode, choices=len(moves), encode=encode)


@over("herders", parallel=True)
def _look_up_target(
    choices: Array,
    listed: Array | None,
    herders: Group,
    targets: Group,
    space: Space,
    sight: Sight | None,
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
        and is_seen(sight, h, i, w)
    )
    chosen[h, w] = i if seen else -1


class TargetSelection(Action):
    """The target that a low-level `driver` should bring in, until the next action.

    With an Egocentric observation it is a place among the claimed targets; otherwise it is a
    target's index. A herder that picks an empty place or an unseen target goes to the goal.

    Args:
        driver: The controller that drives the chosen target on each substep.
    """

    anonymous = False

    driver: Lama = Lama()

    def check(self) -> None:
        if self.driver.overrides(Controller.control):
            problem = "cannot have a control of its own, which would not be told the chosen target"
            raise ConfigError(problem, ("driver",))

    def actuator(self, senses: Measurements, context: ActionContext) -> Actuator:
        listed = context.listed
        if listed is not None and not len(listed):
            raise ConfigError("must be 1 or more to select a target", ("observation", "claimed"))
        values = np.zeros((senses.worlds, senses.herders.count, 1))
        chosen = Row(zeros(1, senses.herders.count, senses.worlds, dtype=np.int64))
        decode = bind(
            _look_up_target,
            **kernel_scope(senses, self, choices=values, listed=listed, chosen=chosen),
        )
        rule = partial(self.driver.kernels, senses, "driver", claims=Claims(target=chosen))
        drive = steering(senses, lambda herders: rule(herders=herders))
        drive += senses.controls.capping()
        choices = senses.targets.count if listed is None else len(listed)
        return Actuator(values, [*senses.looking, decode], drive, choices)
