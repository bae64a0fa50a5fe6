"""Gathering the targets at a spot that a herder picks: a stubborn partner, and one that adapts.

Both are for a goal that is `Anywhere`, where a team succeeds only if it agrees on a spot.
"""

import math
from typing import Any, Literal

from swarmsim.config.fields import Fraction, Natural, NonNegative, Positive
from swarmsim.config.units import follows
from swarmsim.controllers.assign import Assign, Stations, cost_of
from swarmsim.controllers.coasting import Coasting
from swarmsim.controllers.evader import toward_nearest
from swarmsim.controllers.pictures import Picturing
from swarmsim.engine import (
    ZERO,
    Noise,
    Record,
    Space,
    Stage,
    Vec,
    Vectors,
    between,
    capped,
    cross,
    direction,
    dot,
    norm,
    normal,
    over,
    rotated,
    uniform,
    unit,
)
from swarmsim.engine.fields import changed
from swarmsim.engine.primitives.matching import Matching
from swarmsim.errors import ConfigError
from swarmsim.populations.groups import Group
from swarmsim.sensing.measurements import Measurements
from swarmsim.state.own_kernels import memory, remembered
from swarmsim.state.seeds import stream


class Habits(Record):
    """What a partner has drawn for its episode, and which far targets it fetches."""

    draws: Noise  # the same on every step
    step_duration: float
    change_after: float
    left: bool
    right: bool


def _middle(targets: Group, w: int) -> Vec:
    total, count = ZERO, 0
    for i in range(targets.count):
        if not math.isnan(targets.position[i, w].x):
            total, count = total + targets.position[i, w], count + 1
    return total * (1 / max(count, 1))


def _choose(
    herders: Group,
    targets: Group,
    stations: Stations,
    matching: Matching,
    space: Space,
    courtesy: float,
    h: int,
    w: int,
) -> None:
    """The cheapest target, whatever the fellows may be about to do."""
    best, least = 0, stations.idle_cost
    for i in range(targets.count):
        target = targets.position[i, w]
        distance = norm(between(herders.position[h, w], target, space))
        cost = cost_of(stations, distance, i, w)
        for fellow in range(herders.count):
            gap = norm(between(herders.position[fellow, w], target, space))
            cost += courtesy if gap < min(distance, stations.berth[i, w]) else 0.0
        if stations.known[i, w] and cost < least:
            best, least = i, cost
    matching.column_of[h, w] = -1 if math.isnan(herders.position[h, w].x) else best
    matching.cost[h, best, w] = least


class Gathering(Assign):
    """As `Assign`, to a `spot` in place of the goal's centre, and with no matching.

    Args:
        courtesy: The cost, as a length, of taking a target that a fellow is at.
    """

    is_base = True
    anonymous = False

    courtesy: NonNegative = follows(25, length=1)

    def kernels(self, senses: Measurements, role: str = "controller", **more: Any) -> list[Stage]:
        if not senses.scenario.goals:
            raise ConfigError(f"{type(self).__name__} needs a goal, whose radius it keeps to")
        self.fit(senses.scenario.units)
        spot = remembered(senses.state, f"{role}/spot", 1, Vec)
        routes = senses.routes(self.clearance)
        to_spot = changed(routes, goal=changed(routes.goal, position=spot), goals=None, circle=None)
        return super().kernels(senses, role, spot=spot, routes=to_spot, **more)


class Partner(Gathering):
    """A herder with habits, which gathers the targets at a spot of its own, whatever others do.

    The spot's bearing from the middle of the targets is drawn for each episode. So is each spell of
    rest and each blunder.

    Args:
        distance: That of its spot from the middle of the targets at the start.
        fetches: Which of the targets beyond its `leash` it goes for: `all`, `none`, or those to the
            `left` or `right` as seen from its spot.
        leash: Within this distance of its spot, it goes for any target.
        ignores: How many targets it never goes for, wherever they are. Which ones is drawn.
        pace: The share of its top speed that it keeps to.
        laziness: The share of the spells in which it stands still.
        clumsiness: The standard deviation of the angle, in radians, by which it errs in a spell.
        spell: The time that each spell lasts.
        roaming: The speed at which its spot circles that middle.
        change_after: If given, the time at which its spot jumps by a quarter turn.
    """

    distance: Positive = follows(12, length=1)
    fetches: Literal["all", "left", "right", "none"] = "all"
    leash: Positive = follows(10, length=1)
    ignores: Natural = 0
    pace: Fraction = 1
    laziness: Fraction = 0
    clumsiness: NonNegative = 0
    spell: Positive = follows(1, time=1)
    roaming: NonNegative = follows(0, length=1, time=-1)
    change_after: Positive | None = None

    time = memory()
    origin = memory("worlds", Vec)

    @over("worlds", when="start")
    def pick_spot(self, targets: Group, habits: Habits, spot: Vectors, w: int) -> None:
        bearing = direction(2 * math.pi * uniform(habits.draws, 0, w))
        self.origin[0, w] = _middle(targets, w)
        spot[0, w] = self.origin[0, w] + bearing * self.distance

    @over("worlds", by_world=True)
    def match(  # type: ignore[override]
        self,
        herders: Group,
        targets: Group,
        stations: Stations,
        matching: Matching,
        habits: Habits,
        spot: Vectors,
        space: Space,
        w: int,
    ) -> None:
        inward = between(spot[0, w], self.origin[0, w], space)
        shift = int(uniform(habits.draws, 2, w) * targets.count)
        for i in range(targets.count):
            offset = between(spot[0, w], targets.position[i, w], space)
            is_fetched = habits.left if cross(inward, offset) > 0 else habits.right
            stations.known[i, w] &= is_fetched or norm(offset) < self.leash
            stations.known[i, w] &= (i + shift) % targets.count >= self.ignores
        for h in range(herders.count):
            _choose(herders, targets, stations, matching, space, self.courtesy, h, w)

    @over("herders", parallel=True)
    def falter(self, herders: Coasting, habits: Habits, h: int, w: int) -> None:
        draw = 3 + 2 * (int(self.time[w] / self.spell) * herders.count + h)
        rests = uniform(habits.draws, draw, w) < self.laziness
        error = direction(self.clumsiness * normal(habits.draws, draw + 1, w).x)
        wanted = capped(herders.control[h, w], self.pace * herders.limit[h, w])
        herders.control[h, w] = ZERO if rests else rotated(wanted, error)

    @over("worlds")
    def move_spot(self, habits: Habits, spot: Vectors, w: int) -> None:
        now = self.time[w] + habits.step_duration
        angle = self.roaming * habits.step_duration / self.distance
        angle += math.pi / 2 if self.time[w] < habits.change_after <= now else 0.0
        turn = direction(math.copysign(angle, uniform(habits.draws, 1, w) - 0.5))
        if angle > 0:
            spot[0, w] = self.origin[0, w] + rotated(spot[0, w] - self.origin[0, w], turn)
        self.time[w] = now

    def kernels(self, senses: Measurements, role: str = "controller", **more: Any) -> list[Stage]:
        habits = Habits(
            draws=Noise(senses.state.seed, stream("partner")),
            step_duration=senses.scenario.step_duration,
            change_after=self.change_after or math.inf,
            left=self.fetches in ("all", "left"),
            right=self.fetches in ("all", "right"),
        )
        return super().kernels(senses, role, habits=habits, **more)


class Adapt(Gathering, Picturing):
    """It infers where its fellows are gathering the targets, and brings the others there.

    Its spot starts in the middle of the targets. While a fellow pushes a target, the spot moves
    towards the nearest point of the ray from the fellow through that target.

    Args:
        inference: The rate of that move, per time.
        margin: How far ahead of the fellow the ray begins.
        smoothing: The time over which the direction of a push is averaged.
        contact: A fellow pushes its nearest target if that is within this distance.
        attraction: The rate at which the spot moves towards a fellow that pushes none.
        following: The rate at which it moves towards the middle of the targets.
    """

    inference: NonNegative = follows(7.3, time=-1)
    margin: NonNegative = follows(3.3, length=1)
    smoothing: Positive = follows(0.5, time=1)
    contact: Positive = follows(1.5, length=1)
    attraction: NonNegative = follows(0.02, time=-1)
    following: NonNegative = follows(0, time=-1)

    pushing = memory("herders", Vec)

    @over("worlds", when="start")
    def pick_spot(self, targets: Group, spot: Vectors, w: int) -> None:
        spot[0, w] = _middle(targets, w)

    @over("worlds", by_world=True)
    def match(  # type: ignore[override]
        self,
        herders: Group,
        targets: Group,
        stations: Stations,
        matching: Matching,
        viewers: tuple[int, int],
        space: Space,
        w: int,
    ) -> None:
        _choose(herders, targets, stations, matching, space, self.courtesy, viewers[0], w)

    @over("worlds", by_world=True)
    def move_spot(
        self,
        herders: Group,
        targets: Group,
        spot: Vectors,
        viewers: tuple[int, int],
        step_duration: float,
        space: Space,
        w: int,
    ) -> None:
        spot[0, w] += (_middle(targets, w) - spot[0, w]) * min(self.following * step_duration, 1.0)
        for h in range(herders.count):
            fellow = herders.position[h, w]
            if h == viewers[0] or math.isnan(fellow.x):
                continue
            latest = toward_nearest(targets, fellow, self.contact, space, w)
            share = min(step_duration / self.smoothing, 1.0)
            push = self.pushing[h, w] + (latest - self.pushing[h, w]) * share
            self.pushing[h, w] = push
            # A push that keeps its direction has a norm near 1, and any other counts for little.
            steadiness = dot(push, push) ** 2
            to_spot = between(fellow, spot[0, w], space)
            to_ray = unit(push) * max(dot(to_spot, unit(push)), self.margin) - to_spot
            spot[0, w] += to_ray * min(self.inference * steadiness * step_duration, 1.0)
            spot[0, w] -= to_spot * min(self.attraction * (1 - steadiness) * step_duration, 1.0)

    def kernels(self, senses: Measurements, role: str = "controller", **more: Any) -> list[Stage]:
        step = senses.scenario.step_duration
        return super().kernels(senses, role, viewers=senses.viewers, step_duration=step, **more)
