"""The measurements that kernels share. Each has the `stages` that bring it up to date."""

from collections.abc import Sequence

from swarmsim.engine import OPTIONAL, Array, Constant, Noise, Record, Row, Stage, Vectors
from swarmsim.populations.stores import PerAgent


class Herd(Record):
    """Where the targets stand in relation to their goals."""

    from_goal: Array  # [target, world]: the distance, which is `goal.radius` at the goal's edge
    ahead: Array | Constant = OPTIONAL  # [target, world]: the length of the legs after this one
    homeward: Vectors = OPTIONAL  # [target, world]: the unit vector in which its route sets out
    cut_off: Array = OPTIONAL  # [target, world]: whether it has no route, and is measured straight
    present: Array | Constant = OPTIONAL  # [world]: how many targets take part
    # A percept lacks these two, and `present`.
    captured: Array = OPTIONAL  # [world]: the fraction of those that are in their last goal
    excess: Array = OPTIONAL  # [world]: their mean distance beyond its edge
    stages: Sequence[Stage] = ()


class Gaps(Record):
    """For each target, the nearest of the herders that have it in sight."""

    distance: Array  # [target, world]; infinite if there is none
    who: Row = OPTIONAL  # [target, world]: that herder, or -1. Only `owners` has it
    stages: Sequence[Stage] = ()


class Claims(Record):
    """For each herder, the most urgent of the targets that it is the nearest to; -1 for none."""

    ranked: Array = OPTIONAL  # [rank, herder, world], from the most urgent down
    target: Row  # [herder, world]: the first of those
    stages: Sequence[Stage] = ()


class Sight(Record):
    """Lines of sight, where more than distance decides them."""

    sees: Array  # [herder, other, world]
    stages: Sequence[Stage] = ()


class Sensor(Record):
    """`SensorSettings`, for kernels. What may be drawn is a field `[0, world]`, or None if off."""

    reach: float
    field_of_view: float | None
    nearest: PerAgent | None
    most_nearest: int  # the most that `nearest` can be
    dropout: PerAgent | None
    bearings_only: bool
    unseen: tuple[str, ...]  # the populations of herders that no fellow senses
    noise: PerAgent | None  # on the positions of other agents
    pose_noise: PerAgent | None
    heading_noise: PerAgent | None
    delay: PerAgent | None  # in steps
    longest_delay: int
    substeps: int  # the ticks in a step
    missing: Noise  # the streams of `dropout`, of `noise`, and of the errors in a pose
    blurring: Noise
    misplacing: Noise


class Messages(Record):
    """What each herder says on this step, and what it has heard."""

    size: int  # the entries in a message
    slots: int  # the most messages that a herder hears on one step
    outbox: Array  # [entry, herder, world]; NaN, which is silence, until a policy writes it
    inbox: Array  # [slot, entry, herder, world], from the nearest sender on; 0 in an empty slot
    sender: Array  # [slot, herder, world]: a herder, or -1 for an empty slot


class Shares(Record):
    """How far each goal has been met."""

    count: int  # of the goals
    inside: Array  # [goal, world]: the fraction of its agents that are in its present region
    agents: Array  # [goal, world]: how many it has, with those that have left by an exit
    stages: Sequence[Stage] = ()
