"""The goal, the obstacles and the space, as kernels see them."""

from typing import NamedTuple, Self

from swarmsim.engine import Array, Row, Space, Vectors

OBSTACLE_ROWS = 7


class Obstacles(NamedTuple):
    """Each is a rounded rectangle. A circle is one whose straight edges have no length."""

    count: int  # type: ignore[assignment]
    centre: Vectors
    axis: Vectors  # a unit vector along its first side
    half: Vectors  # half the length of the straight edges, along the axis and across it
    rounding: Row

    @classmethod
    def of(cls, array: Array) -> Self:
        return cls(
            array.shape[1], Vectors(array), Vectors(array, 2), Vectors(array, 4), Row(array, 6)
        )

    @property
    def array(self) -> Array:
        return self.centre.array


class Ground(NamedTuple):
    space: Space = Space()
    obstacles: Obstacles | None = None
    goal: Vectors | None = None  # its position
