"""Putting all of a task's maps and tracks about one origin."""

from collections.abc import Iterator
from copy import copy
from typing import Any

from swarmsim.config.component import Settings, parameters_of, under
from swarmsim.config.geography import Origin


class Georeferenced(Settings):
    """Settings whose positions may be tied to the Earth."""

    @property
    def home(self) -> Origin | None:
        """The origin that it would have alone; None if it is not tied to the Earth."""
        raise NotImplementedError

    @property
    def is_from_map(self) -> bool:
        return False

    def move_to(self, origin: Origin) -> None:
        """Give its positions in metres from this origin."""
        raise NotImplementedError


def share_origin(environment: Any, parts: dict[str, Any]) -> dict[str, Any]:
    """Those of some parts that hold maps or tracks, moved to the environment's origin.

    If that has none, it takes the centre of the first map or, failing that, of the first tracks.
    """
    origin = environment.origin
    if origin is None:
        found = sorted(_georeferenced(parts), key=lambda each: not each.is_from_map)
        origin = next(filter(None, (each.home for each in found)), None)
    if not isinstance(origin, Origin):
        return {}
    vars(environment)["origin"] = origin
    return _moved_members(parts, origin)


def _members(value: object) -> dict[Any, Any]:
    """Those that may be settings, or hold some. Long lists of numbers are not gone through."""
    if isinstance(value, Settings):
        return {name: getattr(value, name) for name in parameters_of(type(value))}
    if not isinstance(value, list | tuple):
        return value if isinstance(value, dict) else {}
    first = value
    while isinstance(first, list | tuple) and first:
        first = first[0]
    return {} if isinstance(first, int | float) else dict(enumerate(value))


def _georeferenced(value: object) -> Iterator[Georeferenced]:
    if isinstance(value, Georeferenced) and (value.is_from_map or value.home):
        yield value
    for member in _members(value).values():
        yield from _georeferenced(member)


def _moved_members(value: Any, origin: Origin) -> dict[Any, Any]:
    moved = {}
    for key, member in _members(value).items():
        if any(_georeferenced(member)):
            with under(key):
                moved[key] = _moved(member, origin)
    return moved


def _moved(value: Any, origin: Origin) -> Any:
    moved = _moved_members(value, origin)
    if not isinstance(value, Settings):
        members = _members(value) | moved
        return type(value)(members if isinstance(value, dict) else members.values())
    # A shape may be part of other tasks too, so it is copied. A part that is wired to a simulator,
    # such as a population, is known by its identity.
    settings = value if getattr(value, "wiring", ()) else copy(value)
    if moved:
        vars(settings).update(moved)
        settings.check()
    if isinstance(settings, Georeferenced):
        settings.move_to(origin)
    return settings
