"""The built-in generator of levels. Each of its shapes is a way to draw a spanning tree.

They call only `Random.random`, whose numbers Python keeps the same in every version.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from random import Random
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from swarmsim.config.fields import Fraction
from swarmsim.environments.levels import Cell, Levels, Passage

Shape = Literal["backtracker", "kruskal", "prim", "division", "sidewinder"]


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _one_of(items: Sequence[object], random: Random) -> Any:
    return items[int(random.random() * len(items))]


class Maze(Levels):
    """Mazes of several shapes, in which one way leads from any cell to any other, but for `loops`.

    Args:
        shapes: One or a list, from which each level takes one: `backtracker` has long, winding
            corridors, `kruskal` many short dead ends, `prim` branches that spread from one cell,
            `division` long walls with one door each, and `sidewinder` corridors along x.
        loops: The chance that each wall between two cells is then taken out.
    """

    shapes: Annotated[tuple[Shape, ...], Field(min_length=1), BeforeValidator(_listed)] = (
        "backtracker",
        "kruskal",
    )
    loops: Fraction = 0

    def passages(self, random: Random) -> Iterator[Passage]:
        yield from getattr(self, f"_{_one_of(self.shapes, random)}")(random)
        if self.loops:
            yield from (each for each in self._borders if random.random() < self.loops)

    @cached_property
    def _borders(self) -> list[Passage]:
        return self.borders()

    @cached_property
    def _neighbours(self) -> dict[Cell, list[Cell]]:
        found = defaultdict(list)
        for a, b in self._borders:
            found[a].append(b)
            found[b].append(a)
        return found

    def _grown(self, random: Random, choose: Callable[[range], int]) -> Iterator[Passage]:
        """A tree grows from one cell. It branches at the place among its tips that is chosen."""
        tips = [_one_of(list(self._neighbours), random)]
        reached = set(tips)
        while len(reached) < len(self._neighbours):
            place = choose(range(len(tips)))
            if fresh := [each for each in self._neighbours[tips[place]] if each not in reached]:
                tips.append(cell := _one_of(fresh, random))
                reached.add(cell)
                yield tips[place], cell
            else:
                del tips[place]

    def _backtracker(self, random: Random) -> Iterator[Passage]:
        return self._grown(random, lambda places: places[-1])

    def _prim(self, random: Random) -> Iterator[Passage]:
        return self._grown(random, lambda places: _one_of(places, random))

    def _kruskal(self, random: Random) -> Iterator[Passage]:
        """Borders open in a random order, unless their cells are connected already."""
        parent: dict[Cell, Cell] = {}
        for border in sorted(self._borders, key=lambda _: random.random()):
            a, b = border
            while a in parent:
                a = parent[a]
            while b in parent:
                b = parent[b]
            if a != b:
                parent[a] = b
                yield border

    def _division(self, random: Random) -> Iterator[Passage]:
        """A wall with one door cuts across a room's longer side, until each cell is a room."""
        rooms = [(range(self.columns), range(self.rows))]
        for xs, ys in rooms:
            if len(xs) * len(ys) == 1:
                continue
            if len(xs) + random.random() - 0.5 > len(ys):
                cut, door = _one_of(range(1, len(xs)), random), _one_of(ys, random)
                rooms += [(xs[:cut], ys), (xs[cut:], ys)]
                yield (xs[cut - 1], door), (xs[cut], door)
            else:
                cut, door = _one_of(range(1, len(ys)), random), _one_of(xs, random)
                rooms += [(xs, ys[:cut]), (xs, ys[cut:])]
                yield (door, ys[cut - 1]), (door, ys[cut])

    def _sidewinder(self, random: Random) -> Iterator[Passage]:
        """The first row is one corridor. Each later one is cut into runs, with a door down each."""
        for y in range(self.rows):
            first = 0
            for x in range(self.columns):
                if x + 1 < self.columns and (y == 0 or random.random() < 0.5):
                    yield (x, y), (x + 1, y)
                elif y > 0:
                    door, first = _one_of(range(first, x + 1), random), x + 1
                    yield (door, y - 1), (door, y)
