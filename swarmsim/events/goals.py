"""The event by which a goal moves."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from swarmsim.config.fields import Point
from swarmsim.engine import Array, Noise, Stage, Vectors, bind, over, zeros
from swarmsim.environments.layout import candidates
from swarmsim.environments.obstacles import Placement
from swarmsim.environments.places import ResolvedGoal
from swarmsim.errors import ConfigError, unknown
from swarmsim.events.base import Event, Setting
from swarmsim.geometry.shapes import Extent
from swarmsim.geometry.terrain import Terrain, contains, wall_gap
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations import Population
from swarmsim.populations.starts import Start
from swarmsim.state.draws import Drawing
from swarmsim.state.own_kernels import Bound
from swarmsim.state.seeds import streams

_DRAWS = 100


class MoveGoal(Event):
    """A goal jumps to another place. It keeps any velocity that it has.

    Args:
        goal: Its name, if there are several. Waypoints move together, and by their last region.
        to: Where its centre goes: a point, or a start distribution to draw one from each time.
        by: A displacement, in place of `to`.
    """

    goal: str | None = None
    to: Placement | None = None
    by: Point | None = None

    def check(self) -> None:
        super().check()
        if (self.to is None) == (self.by is None):
            raise ConfigError("give either `to` or `by`")
        if self.who is not None:
            raise ConfigError("a MoveGoal acts on no population", ("who",))
        if isinstance(self.to, Start):
            self.to.check_fits(1, 2)

    def check_fits(self, populations: Mapping[str, Population], scenario: Scenario) -> None:
        goal = self._among(scenario)
        if goal.gathers:
            raise ConfigError(f"{goal.name} goes where the targets are", ("goal",))
        if goal.copies > 1 and self.to:
            raise ConfigError(f"{goal.name} has several copies; move them `by` a step", ("to",))
        if scenario.walls and (corners := self.extent()):
            low, high = scenario.walls
            if not all(low[k] <= point[k] <= high[k] for point in corners for k in (0, 1)):
                raise ConfigError("reaches outside the walls", ("to",))

    def _among(self, scenario: Scenario) -> ResolvedGoal:
        goals = {goal.name: goal for goal in scenario.goals}
        if self.goal is None and len(goals) != 1:
            problem = f"name one of {', '.join(goals)}" if goals else "the environment has none"
            raise ConfigError(problem, ("goal",))
        if self.goal not in (None, *goals):
            raise ConfigError(unknown("goal", str(self.goal), goals), ("goal",))
        return goals[self.goal or next(iter(goals))]

    def extent(self) -> Extent:
        """Points whose bounding box holds where the centre may go, if that is known."""
        return self.to.extent() if isinstance(self.to, Start) else [self.to] if self.to else []

    @over("worlds")
    def jump(
        self, centres: Vectors, first: int, stop: int, place: Vectors, relative: bool, w: int
    ) -> None:
        last = centres[first, w]
        for p in range(first, stop):
            centres[p, w] = place[w] + (centres[p, w] if relative else centres[p, w] - last)

    def kernels(self, setting: Setting, **more: object) -> Bound:
        state, label = setting.truth.state, f"{setting.role}/to"
        place, drawing = zeros(2, 1, state.worlds), list[Stage]()
        places = self._among(setting.truth.scenario).all_places
        centres = Vectors(state.arrays["goal"])
        if isinstance(self.to, Start):
            self.to.fit(setting.truth.scenario.units)
            drawing, draws = candidates(self.to, state, label, streams(label, _DRAWS), setting.due)
            scope = {"terrain": state.terrain, "key": state.key, "place": Vectors(place)}
            choosing = bind(_draw, centres=centres, first=places.start, **draws, **scope)
            drawing.append(choosing.only(setting.due))
        else:
            place.T[...] = self.to or self.by
        more |= {"centres": centres, "first": places.start, "stop": places.stop}
        bound = super().kernels(setting, place=Vectors(place), relative=self.to is None, **more)
        bound.step[:0] = drawing
        return bound


def with_moved_goals(scenario: Scenario, events: Iterable[Event]) -> Scenario:
    """The same, in which each goal that one of the events moves is `movable`."""
    names = {each.goal for each in events if isinstance(each, MoveGoal)}
    goals = (x._replace(movable=x.movable or bool(names & {None, x.name})) for x in scenario.goals)
    return replace(scenario, goals=tuple(goals))


@over("worlds")
def _draw(
    start: Start,
    uses: Array,
    key: Array,
    terrain: Terrain,
    centres: Vectors,
    first: int,
    place: Vectors,
    w: int,
) -> None:
    """The first draw that is on open ground. If none is, the goal stays where it is."""
    place[0, w] = centres[first, w]
    for n in range(len(uses)):
        centre = start.draw(start, Drawing(Noise(key, uses[n]), 1, terrain), 0, w)
        if wall_gap(terrain.walls, centre) >= 0 and not contains(terrain, centre, 0.0, w):
            place[0, w] = centre
            return
