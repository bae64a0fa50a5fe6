"""Terrain that leaves agents no room to start, or no way to their goal."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from swarmsim.engine import Array
from swarmsim.errors import ConfigError, Key
from swarmsim.geometry.mazes import Mazes
from swarmsim.geometry.shapes import Shapes
from swarmsim.navigation.scenario import Scenario
from swarmsim.populations import Population
from swarmsim.support.origins import is_ours
from swarmsim.tasks.config import TaskConfig

if TYPE_CHECKING:
    from shapely import Geometry

# So small a share of a start's area may be cut off, as by the rounding of a sharp corner.
_NEGLIGIBLE = 1e-3


def check_terrain(config: TaskConfig) -> None:
    """Drawn obstacles are left out."""
    scenario, environment = config.scenario, config.environment
    if mazes := scenario.mazes:
        for name, population in config.populations.items():
            _check_in_mazes(scenario, mazes, str(name), population)
        return
    convex = tuple(x.to_shape(environment.landmark) for x in environment.convex if not x.drawn)
    for name, population in config.populations.items():
        if population.start.recorded and not environment.period:
            _check_each_start(scenario, convex, str(name), population)
    may_divide = (
        any(scenario.fences) or scenario.named or len(convex) > (0 if scenario.walls else 1)
    )
    if environment.period or not may_divide:
        return
    still = environment.goals_stay and is_ours(type(environment))
    for name, population in config.populations.items():
        if area := tuple(population.start.area()):
            travels = still and name in (*scenario.herders, *scenario.targets)
            _check(scenario, convex, str(name), area, population.body_radius, travels)


def _check_each_start(
    scenario: Scenario, convex: Shapes, name: str, population: Population
) -> None:
    """One that is blocked would otherwise be found only when its episode is drawn."""
    import shapely

    from swarmsim.navigation.spaces import pieces

    points = np.array([shape.vertices[0] for shape in population.start.area()]).reshape(-1, 2)
    for fences in scenario.fences:
        barriers = *fences, *convex, *scenario.course(name).zones
        ground = shapely.multipolygons(pieces(scenario, barriers, population.body_radius))
        for x, y in points[~shapely.intersects_xy(ground, *points.T)][:1]:
            problem = f"a track begins at ({x:.6g}, {y:.6g}), in an obstacle, a zone or a wall"
            advice = "are the tracks in the task's units and origin?"
            raise ConfigError(f"{problem}; {advice}", ("populations", name, "start"))


def _check_in_mazes(scenario: Scenario, mazes: Mazes, name: str, population: Population) -> None:
    """Each maze connects all its cells, so it is enough to have room within those."""
    import shapely

    from swarmsim.navigation.spaces import pieces

    if 2 * population.body_radius >= mazes.passage:
        problem = f"a body of this radius cannot pass between walls {mazes.passage:g} apart"
        raise ConfigError(problem, ("populations", name, "body_radius"))
    ground = shapely.multipolygons(pieces(scenario, mazes.borders, population.body_radius))
    shapely.prepare(ground)
    wanted: list[tuple[Key, Geometry]] = [
        (("populations", name, "start"), shape) for shape in population.start.area()
    ]
    for goal in (x for x in scenario.goals if x.attracts and x.fixed and name in x.who):
        wanted += [(scenario.key_of(goal), region) for region in goal.regions]
    for key, shape in wanted:
        if not ground.intersects(place := shape.to_shapely()):
            problem = f"{name} may find no room at {_place(place)}, which is in no cell of the maze"
            raise ConfigError(f"{problem}, or is too near a border between two", key)


@lru_cache(maxsize=64)
def _check(
    scenario: Scenario, convex: Shapes, name: str, area: Shapes, body: float, travels: bool
) -> None:
    for number, fences in enumerate(scenario.fences):
        try:
            _Layout(scenario, (*fences, *convex, *scenario.course(name).zones), name).check(
                area, body, travels
            )
        except ConfigError as error:
            where = f", in layout {number}" if len(scenario.fences) > 1 else ""
            raise ConfigError(error.problem + where, error.key) from None


def _place(geometry: "Geometry") -> str:
    point = geometry.centroid
    if geometry.area and not geometry.contains(point):
        point = geometry.representative_point()
    return f"({round(point.x, 6) + 0:.4g}, {round(point.y, 6) + 0:.4g})"


class _Layout:
    """One layout, as one population meets it."""

    def __init__(self, scenario: Scenario, barriers: Shapes, name: str) -> None:
        self.scenario, self.barriers, self.name = scenario, barriers, name

    def _shape(self, shapes: Shapes) -> "Geometry":
        from swarmsim.navigation.spaces import covered

        return covered(shapes, 1e-6 * self.scenario.length)

    def _rooms(self, body: float) -> Array:
        from swarmsim.navigation.spaces import pieces

        return pieces(self.scenario, self.barriers, body)

    def check(self, area: Shapes, body: float, travels: bool) -> None:
        import shapely

        rooms, start = self._rooms(body), self._shape(area)
        shares = shapely.area(shapely.intersection(rooms, start)) / start.area
        if shares.sum() < _NEGLIGIBLE:
            problem = f"there is no room at {_place(start)}, among the obstacles, zones and walls"
            raise ConfigError(problem, ("populations", self.name, "start"))
        for room in rooms[shares > _NEGLIGIBLE * shares.sum()] if travels else ():
            for key, region in self._destinations():
                if not room.intersects(region):
                    self._refuse(room.intersection(start), room, region, rooms, body, key)

    def _destinations(self) -> "list[tuple[Key, Geometry]]":
        """Herders are asked to get to each goal of the targets.

        A goal is not grown as the barriers are, or it would reach through a fence on its edge.
        """
        from swarmsim.navigation.spaces import covered

        scenario, found = self.scenario, list[tuple[Key, "Geometry"]]()
        for course in (
            scenario.courses if self.name in scenario.herders else [scenario.course(self.name)]
        ):
            for leg in course.legs:
                found.append((scenario.key_of(scenario.goals[course.goal]), covered(leg, 0.0)))
        return found

    def _refuse(
        self,
        start: "Geometry",
        room: "Geometry",
        region: "Geometry",
        rooms: Array,
        body: float,
        key: Key,
    ) -> None:
        import shapely

        if body and any(x.intersects(start) and x.intersects(region) for x in self._rooms(0.0)):
            beyond = shapely.union_all([x for x in rooms if x is not room] or [region])
            problem = (
                f"a body of this radius cannot pass the gate at {_place(self._gate(room, beyond))}"
            )
            raise ConfigError(problem, ("populations", self.name, "body_radius"))
        if self.name not in self.scenario.herders:  # who may work from behind a fence
            problem = (
                f"{self.name} cannot reach {_place(region)} from their start at {_place(start)}"
            )
            raise ConfigError(problem, key)

    def _gate(self, room: "Geometry", beyond: "Geometry") -> "Geometry":
        """The shortest line that a point could take from the one to the other."""
        import shapely

        lines = shapely.shortest_line(shapely.points(shapely.get_coordinates(room)), beyond)
        crossing = shapely.intersects(self._shape(self.barriers), lines)
        return lines[np.lexsort([shapely.length(lines), crossing])[0]]
