"""The observation in each herder's own frame."""

from copy import copy
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from swarmsim.config.fields import Natural, NonNegative, Positive
from swarmsim.engine import Array, Fields, Stage, Vectors, bind, zeros
from swarmsim.engine.primitives.nearest import Nearest
from swarmsim.errors import ConfigError
from swarmsim.sensing.senses import Senses
from swarmsim.tasks.observations import blocks
from swarmsim.tasks.observations.base import Observation, Observer

Slots = Annotated[Natural, Field(le=32)]


class Egocentric(Observation):
    """A row for each herder, in a frame whose first axis points from the goal to the herder.

    Its size does not depend on the number of agents, so a policy carries over to other numbers.
    It describes the `claimed` most urgent targets of those that the herder is the nearest to
    (urgency is distance from the goal less `distance_weight` times distance from the herder), the
    `nearest` targets, `fellows` and `obstacles`, and with `herd` the centre of its own targets.
    `ways` adds two directions, which lead round obstacles at a `clearance`: from the herder to its
    most urgent target, and from there to the goal.
    Lengths are squashed on the scales `near` and `far`, and velocities on `speed`. What is not
    given is chosen for the task.
    """

    takes_kernels = False
    egocentric = True
    bound = 1.0

    claimed: Slots | None = None
    nearest: Slots | None = None
    fellows: Slots | None = None
    obstacles: Slots | None = None
    herd: bool = False
    ways: bool = False
    own_velocity: bool | None = None
    target_velocity: bool | None = None
    goal_velocity: bool | None = None
    distance_weight: NonNegative = 0.5
    near: Positive = 2.5
    far: Positive = 15
    speed: Positive = 1
    clearance: Positive = 2.5

    def check(self) -> None:
        if self.ways and self.claimed == 0:
            raise ConfigError("the ways lead to a claimed target, but `claimed` is 0", ("ways",))

    def fitted(self, senses: Senses) -> Self:
        targets = senses.targets.count
        choices = {
            "claimed": min(2, targets),
            "nearest": min(2, targets) if targets > 1 else 0,
            "fellows": min(1, senses.herders.count - 1),
            "obstacles": min(2, senses.obstacles.count) if senses.obstacles else 0,
            "own_velocity": hasattr(senses.herders, "velocity"),
            "target_velocity": hasattr(senses.targets, "velocity"),
            "goal_velocity": senses.goal.moves,
        }
        fitted = copy(self)  # with any attributes of a subclass
        vars(fitted).update({k: v for k, v in choices.items() if getattr(self, k) is None})
        return fitted

    def claims(self, senses: Senses) -> Fields:
        return senses.claims(self.claimed or 0, self.distance_weight)

    def kernels(self, senses: Senses, per_herder: bool) -> Observer:
        herders, targets, claims = senses.herders, senses.targets, self.claims(senses)
        nearest = Nearest(
            herders.position, targets.position, self.nearest or 0, senses.space, senses.reach
        )
        fellows = Nearest(
            herders.position, herders.position, self.fellows or 0, senses.space, senses.reach
        )
        stages: list[Stage] = [*claims.stages, *nearest.calls, *fellows.calls]

        # Each block: its width, its kernel, and the arguments that are its own.
        layout: list[tuple[int, Any, dict[str, Any]]] = [(2, blocks.describe_self, {})]
        for listed, group in (
            (claims.ranked, targets),
            (nearest.who, targets),
            (fellows.who, herders),
        ):
            from_goal = senses.herd.from_goal if group is targets else None
            agents = {
                "listed": listed,
                "ranks": len(listed),
                "positions": group.position,
                "from_goal": from_goal,
            }
            layout.append(
                (len(listed) * (3 if from_goal is None else 4), blocks.describe_agents, agents)
            )
        if self.herd:
            own_herds = blocks.own_herds(senses)
            stages += own_herds.stages
            layout.append((4, blocks.describe_herd, {"own_herds": own_herds}))
        for listed, velocities in self._moving(senses, claims.ranked, nearest.who):
            moving = {"listed": listed, "ranks": len(listed), "velocities": velocities}
            layout.append((2 * len(listed), blocks.describe_velocities, moving))
        if self.obstacles:
            seen = blocks.nearest_obstacles(senses, self.obstacles)
            stages += seen.stages
            sight = {"listed": seen.who, "ranks": self.obstacles}
            layout.append(
                (8 * self.obstacles, senses.obstacles and blocks.describe_obstacles, sight)
            )
        if self.ways:
            layout.append((4, blocks.describe_ways, {"claims": claims}))

        out = zeros(
            herders.count, sum(width for width, _, _ in layout), senses.worlds, dtype=np.float32
        )
        frame = Fields(
            **{
                name: zeros(herders.count, senses.worlds, dtype=np.float32)
                for name in ("cos", "sin")
            }
        )
        scope, first = senses.scope(self, scales=self, frame=frame, out=out), 0
        for width, kernel, own in layout:
            stages += [bind(kernel, **scope | own, first=first)] if width and kernel else []
            first += width
        return Observer.of(out, stages, claims.ranked)

    def _moving(
        self, senses: Senses, claimed: Array, nearest: Array
    ) -> list[tuple[Array, Vectors]]:
        """Whose velocities are observed: a list of indices for each herder, and the velocities."""
        first = zeros(1, senses.herders.count, senses.worlds, dtype=np.int64)
        themselves = first + np.arange(senses.herders.count)[:, None]
        wanted = {
            "own_velocity": ([themselves], senses.herders),
            "target_velocity": ([claimed, nearest], senses.targets),
            "goal_velocity": ([first], senses.goal),
        }
        found = []
        for name, (lists, group) in wanted.items():
            if getattr(self, name):
                if not hasattr(group, "velocity"):
                    raise ConfigError(
                        "these agents have no velocity to observe", ("observation", name)
                    )
                found += [(listed, group.velocity) for listed in lists]
        return found
