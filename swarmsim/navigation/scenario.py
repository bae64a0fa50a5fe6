"""All that stays the same in every episode and bears on where agents can and should go."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from swarmsim.config.component import under
from swarmsim.config.units import USUAL_LENGTH, Units
from swarmsim.environments import Environment
from swarmsim.environments.fields import check_grids
from swarmsim.environments.places import ResolvedGoal
from swarmsim.errors import ConfigError, Key, unknown
from swarmsim.geometry.mazes import Mazes
from swarmsim.geometry.patches import Patch
from swarmsim.geometry.shapes import Box, Layouts, Shapes, box_round, extent_of
from swarmsim.interactions.base import Interaction, PairInteraction, find_population
from swarmsim.interactions.laws import InverseSquareRepulsion
from swarmsim.navigation.units import length_of, time_of
from swarmsim.populations import Boids, Population
from swarmsim.populations.drives import Response, response_of
from swarmsim.populations.parameters import typical


class Course(NamedTuple):
    """What is asked of one population."""

    legs: tuple[Shapes, ...] = ()  # in order; any region of a leg will do
    zones: Shapes = ()  # those that are fixed and fail it, which routes go round
    goal: int = 0  # the one that counts its legs


class Fright(NamedTuple):
    """The force of one kind of herder on one kind of target."""

    target: int
    herder: int
    law: PairInteraction
    top_speed: float  # the target's


@dataclass(frozen=True)
class Scenario:
    length: float = USUAL_LENGTH
    time: float = 1.0
    fences: Layouts = ((),)
    # The convex obstacles, unless any is drawn, they repeat with a periodic box or are in a maze.
    fixed: Shapes | None = None
    opaque: tuple[bool, ...] = ()  # for each convex obstacle
    rounded: bool = True  # whether any of those is mostly a curve
    walls: Box | None = None
    area: Box = ((-1.0, -1.0), (1.0, 1.0))  # a box round the starts, the goals and the fences
    starts: Shapes = ()
    goals: tuple[ResolvedGoal, ...] = ()
    # The slow fields that routes count: for the herders, and then for each kind of target.
    slow: tuple[tuple[Patch, ...], ...] = ()
    # Whether they were given by name, and not as the environment's disc. Defaults depend on it.
    named: bool = False
    herders: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    target_counts: tuple[int, ...] = ()
    # Whether distances from the goal are measured round the terrain.
    routed: bool = False
    # Whether the terrain is known beyond what is in sight. If not, every route is straight.
    mapped: bool = True
    # Whether a percept has NaN for each place that targets are sent to, while it is out of sight.
    hidden_goals: bool = False
    widest_body: float = 0.0
    varying: tuple[str, ...] = ()  # the populations whose numbers vary
    step_duration: float = 0.05
    action_delay: int = 0
    responses: tuple[Response, ...] = ()  # one for each kind of herder
    # The strength k of the targets' fear, if that is k/d² from each herder.
    inverse_square: float | None = None
    fears: tuple[Fright, ...] = field(default=(), compare=False, repr=False)

    @classmethod
    def of(
        cls,
        environment: Environment,
        populations: dict[str, Population],
        herders: Sequence[str],
        targets: Sequence[str],
        interactions: Iterable[Interaction],
        distances: str | None,
        step_duration: float,
        action_delay: int,
        time_scale: float | None,
    ) -> Self:
        environment.check_who(populations)
        has_terrain = bool(environment.obstacles or environment.layouts or environment.walls)
        for name, each in populations.items():
            if isinstance(each, Boids):
                with under("populations", name):
                    each.check_among(populations, has_terrain)
        names = {population: name for name, population in populations.items()}
        fears = [
            (each, afraid)
            for each in interactions
            if isinstance(each, PairInteraction)
            and names[find_population(each.source, populations)] in herders
            and names[afraid := find_population(each.target, populations)] in targets
        ]
        fears.sort(key=lambda fear: fear[0].cutoff)
        convex, boundary = environment.convex, environment.boundary
        goals = environment.resolve_goals(populations, targets)
        for goal in goals:
            _check_who(goal, populations, herders, targets)
        named = bool(getattr(environment, "goals", None))
        movable = environment.period or environment.levels or any(each.drawn for each in convex)
        fixed = None if movable else tuple(each.to_shape(environment.landmark) for each in convex)
        regions = [region for goal in goals for region in goal.regions]
        drivers, driven = ([populations[name] for name in role] for role in (herders, targets))
        length = length_of(driven, fears, regions, environment.walls, herders)
        starts = tuple(x for name in (*herders, *targets) for x in populations[name].start.area())
        points = [
            *environment.extent(0),
            *extent_of([*starts, *(fixed or ())]),
            environment.landmark,
        ]
        outlines = (each.dimensions() for each in convex)
        area = (boundary.low, boundary.high) if boundary else box_round(points, length)
        check_grids(environment.fields, area)
        slow = tuple(
            tuple(each for each in environment.patches(*who) if each.kind == "slow")
            for who in (
                () if environment.period or environment.levels else (herders, *zip(targets))
            )
        )
        has_terrain = any(environment.fences) or any(slow)
        return cls(
            length=length,
            time=time_scale or time_of(length, drivers, driven, fears, step_duration),
            fences=environment.fences,
            fixed=fixed,
            opaque=tuple(each.opaque for each in convex),
            rounded=any(each.rounding > length for each in outlines),
            walls=environment.walls,
            area=area,
            slow=slow,
            starts=starts,
            goals=goals,
            named=named,
            herders=tuple(herders),
            targets=tuple(targets),
            target_counts=tuple(each.count for each in driven),
            routed=distances == "route" if distances else has_terrain or named,
            step_duration=step_duration,
            action_delay=action_delay,
            responses=tuple(map(response_of, drivers)),
            inverse_square=next((x.typical_magnitude(1) for x, _ in fears if _is_square(x)), None),
            fears=tuple(
                Fright(
                    targets.index(names[afraid]),
                    herders.index(names[find_population(law.source, populations)]),
                    law,
                    typical(getattr(afraid, "max_speed", None) or math.inf),
                )
                for law, afraid in fears
            ),
            widest_body=max(populations[name].body_radius for name in (*herders, *targets)),
        )

    def __post_init__(self) -> None:
        for name in self.targets if self.goals else ():
            own = [goal for goal in self.goals if name in goal.who]
            wanted = [goal for goal in own if goal.attracts]
            if not own:
                problem = f"none is for {name}; give it one, or take it out of task.targets"
                raise ConfigError(problem, ("environment", "goals"))
            if len(wanted) > 1 and any(len(goal.regions) > 1 for goal in wanted):
                problem = f"{name} has waypoints, so it cannot be sent anywhere else too"
                raise ConfigError(problem, ("environment", "goals", wanted[-1].name))
            if len(wanted) > 1 and any(goal.sorts for goal in wanted):
                problem = f"{name} has pens, so it cannot be sent anywhere else too"
                raise ConfigError(problem, ("environment", "goals", wanted[-1].name))
        for goal in (each for each in self.goals if each.sorts and each is not self.pens):
            raise ConfigError("a task may have only one goal of Pens", self.key_of(goal))
        for density in (goal for goal in self.goals if goal.histogram):
            if sum(goal.attracts for goal in self.goals) > 1 or {*density.who} != {*self.targets}:
                problem = "a Density is for all the targets, and takes no other goals but Avoid"
                raise ConfigError(problem, ("environment", "goals", density.name))

    def course(self, *names: str) -> Course:
        """That of a population. The zones of several are put together."""
        own = [goal for goal in self.goals if set(names) & set(goal.who)]
        shunned = () if self.mazes else own  # a maze may have no way round a zone
        zones = tuple(goal.regions[0] for goal in shunned if goal.fails and not goal.movable)
        wanted = [goal for goal in own if goal.attracts]
        if not wanted:
            return Course((), zones)
        legs = tuple(zip(*(goal.regions for goal in wanted), strict=True))
        return Course(legs, zones, self.goals.index(wanted[0]))

    def key_of(self, goal: ResolvedGoal) -> Key:
        """Where a config says where it is."""
        return ("environment", *(("goals", goal.name) if self.named else ("goal_position",)))

    def refuse_own_goals(self, part: str) -> None:
        """For a part that takes all the targets of a kind to one place."""
        for goal in (each for each in self.goals if each.is_individual):
            problem = f"{part} treats the targets as one flock, so it cannot follow a goal for each"
            raise ConfigError(problem, (*self.key_of(goal), "each" if goal.each else "type"))

    @property
    def pens(self) -> ResolvedGoal | None:
        return next((goal for goal in self.goals if goal.sorts), None)

    @property
    def mazes(self) -> Mazes | None:
        """Its levels, if they are generated."""
        return self.fences if isinstance(self.fences, Mazes) else None

    @property
    def one_circle(self) -> bool:
        """Whether all head for one circle, so that kernels need only its centre and its radius."""
        regions = [x for goal in self.goals for x in goal.regions * goal.copies]
        return not self.lasting and sum(len(each.points) for each in regions) <= 1

    @property
    def zones(self) -> list[ResolvedGoal]:
        return [goal for goal in self.goals if not goal.attracts]

    @property
    def movable(self) -> bool:
        """Whether any goal may be elsewhere than its regions say."""
        return any(goal.movable for goal in self.goals)

    @property
    def gathers(self) -> bool:
        """Whether any region is `Anywhere`."""
        return any(goal.gathers for goal in self.goals)

    @property
    def needs_routes(self) -> bool:
        """Whether the distance from one centre may fail to tell how far a target has to go."""
        return self.routed or self.named

    @property
    def units(self) -> Units:
        return Units(self.length, self.time)

    @property
    def courses(self) -> list[Course]:
        """One for each kind of target."""
        return [self.course(name) for name in self.targets]

    @property
    def reaction_time(self) -> float:
        """From one action until the next one takes effect."""
        return self.step_duration * (1 + self.action_delay)

    @property
    def lasting(self) -> bool:
        """Whether there is nowhere to go, so that success is to last until the horizon."""
        return bool(self.goals) and not any(goal.attracts for goal in self.goals)


def _is_square(law: PairInteraction) -> bool:
    return isinstance(law, InverseSquareRepulsion) and not law.averaged


def _check_who(
    goal: ResolvedGoal,
    populations: dict[str, Population],
    herders: Sequence[str],
    targets: Sequence[str],
) -> None:
    key = "environment", "goals", goal.name, "who"
    for each in goal.who:
        if each not in populations:
            raise ConfigError(unknown("population", each, populations), key)
        if goal.attracts and each not in targets:
            raise ConfigError(f"only targets are sent to a region, and {each} are none", key)
        if goal.cost is not None and each not in (*herders, *targets):
            raise ConfigError(f"only herders and targets are counted, and {each} are neither", key)
    for each in goal.seen_by:
        if each not in herders:
            problem = unknown("population of herders", each, herders)
            raise ConfigError(problem, (*key[:3], "seen_by"))
