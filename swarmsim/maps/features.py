"""What a map holds, whatever its format, and choosing among its features."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import PlainValidator, WithJsonSchema

from swarmsim.engine import Array
from swarmsim.errors import ConfigError, unknown

MAX_BYTES = 50_000_000
MAX_DEPTH = 32
# Of the features that one shape takes, before any `tolerance` thins them out.
MAX_POINTS = 200_000

Kind = Literal["point", "line", "polygon"]
# The properties that name a feature, in the order in which messages prefer them.
_NAMING = "name", "title", "label", "id"
_MOST_LISTED = 20


class Part(NamedTuple):
    """Each of its lines is an array `[point, axis]`. A polygon's are its outline and its holes."""

    kind: Kind
    lines: list[Array]


class Feature(NamedTuple):
    properties: dict[str, str]
    parts: list[Part]

    @property
    def names(self) -> list[str]:
        return [self.properties[key] for key in _NAMING if self.properties.get(key)]


class MapFile(NamedTuple):
    features: list[Feature]
    crs: str | None  # as the file gives it; None if that is left open


def positions(rows: Any) -> Array:
    """`[point, axis]`, without any heights."""
    try:
        points = np.array([row[:2] for row in rows], float)
    except (TypeError, ValueError, KeyError, OverflowError):
        points = np.zeros(0)
    if points.shape[1:] != (2,) or not np.isfinite(points).all():
        raise ConfigError(f"expected positions of two or three numbers, found {rows!r:.60}")
    return points


def folded(value: Any) -> str:
    """Names match whatever their letter case, and numbers match as text."""
    whole = isinstance(value, float) and value.is_integer()
    return str(int(value) if whole else value).strip().casefold()


def properties_of(pairs: Mapping[Any, Any]) -> dict[str, str]:
    """Those that are text or numbers."""
    return {
        folded(key): value.strip() if isinstance(value, str) else folded(value)
        for key, value in pairs.items()
        if isinstance(value, str | int | float)
    }


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ConfigError(f"nested more than {MAX_DEPTH} levels deep")


def _choice(value: object) -> Any:
    choices = value if isinstance(value, list | tuple) else [value]
    for each in choices or [None]:
        plain = each.values() if isinstance(each, Mapping) else [each]
        if not all(isinstance(x, str | int | float) for x in plain):
            expected = "a name, properties such as {use: pasture}, or a list of those"
            raise ValueError(f"expected {expected}, found {value!r:.60}")
    return value


# A name, some properties, or a list of those.
Choice = Annotated[
    Any,
    PlainValidator(_choice),
    WithJsonSchema({"type": ["string", "number", "object", "array"]}),
]


def choose(features: Sequence[Feature], choice: object, kinds: Sequence[Kind]) -> list[Feature]:
    """The features that a `feature` keyword picks, with only their parts of these kinds."""
    catalogue = _Catalogue(features, kinds)
    choices = choice if isinstance(choice, list | tuple) else [choice]
    places = dict.fromkeys(place for each in choices for place in catalogue.find(each))
    return [catalogue.usable(place) for place in places]


class _Catalogue:
    """Each feature also has the property `index`, which is its name if it has no other."""

    def __init__(self, features: Sequence[Feature], kinds: Sequence[Kind]) -> None:
        self.kinds = kinds
        self.features = {
            place: Feature(each.properties | {"index": str(place)}, each.parts)
            for place, each in enumerate(features)
            if each.parts
        }
        self.names = {place: each.names or [str(place)] for place, each in self.features.items()}
        if not self.features:
            raise ConfigError("it holds no points, lines or polygons")

    def usable(self, place: int) -> Feature:
        properties, parts = self.features[place]
        return Feature(properties, [part for part in parts if part.kind in self.kinds])

    def find(self, choice: object) -> list[int]:
        if isinstance(choice, Mapping):
            return self._suitable(self._having(choice))
        if choice is None:
            if len(self.features) > 1:
                problem = f"it has {len(self.features):,} features ({self._listing()})"
                raise ConfigError(f"{problem}; name one as `feature`, or give `feature: all`")
            return self._suitable(list(self.features))
        name = folded(choice)
        named = [place for place, names in self.names.items() if name in map(folded, names)]
        if not named and name == "all":
            return self._suitable(list(self.features))
        found = self._suitable(named or self._valued(choice))
        if len(found) > 1:
            properties = self.features[found[0]].properties
            key = next(key for key, value in properties.items() if folded(value) == name)
            problem = f"{len(found):,} features go by {choice!r}"
            one = f"`feature: {{index: {found[0]}}}` takes the first"
            raise ConfigError(f"{problem}; {one}, and `feature: {{{key}: {choice}}}` all of them")
        return found

    def _having(self, wanted: Mapping[object, object]) -> list[int]:
        found = list(self.features)
        for key, value in wanted.items():
            values = {n: self.features[n].properties.get(folded(key)) for n in found}
            known = dict.fromkeys(x for x in values.values() if x is not None)
            if not known:
                keys = dict.fromkeys(x for n in found for x in self.features[n].properties)
                raise ConfigError(_unknown("property", key, list(keys)))
            found = [n for n, x in values.items() if x is not None and folded(x) == folded(value)]
            if not found:
                raise ConfigError(_unknown(str(key), value, list(known)))
        return found

    def _valued(self, value: object) -> list[int]:
        """For maps that keep their names under a property such as FIELD_NAME."""
        found = [
            place
            for place, each in self.features.items()
            if any(
                key != "index" and folded(x) == folded(value) for key, x in each.properties.items()
            )
        ]
        if not found:
            raise ConfigError(_unknown("feature", value, [x[0] for x in self.names.values()]))
        return found

    def _suitable(self, places: list[int]) -> list[int]:
        found = [place for place in places if self.usable(place).parts]
        if not found:
            name, kind = self.names[places[0]][0], self.features[places[0]].parts[0].kind
            needed = " or a ".join(self.kinds)
            raise ConfigError(f"the feature {name!r} is a {kind}, and this shape needs a {needed}")
        return found

    def _listing(self) -> str:
        names = [names[0] for names in self.names.values()]
        return ", ".join([*names[:_MOST_LISTED], *["..."] * (len(names) > _MOST_LISTED)])


def _unknown(what: str, name: object, choices: list[str]) -> str:
    """A map may have thousands of names, of which only the nearest are listed."""
    if len(choices) > _MOST_LISTED:
        what = f"{what} (of {len(choices):,})"
        choices = get_close_matches(str(name), choices, _MOST_LISTED, cutoff=0)
    return unknown(what, name, choices)
