"""Reading GeoJSON: RFC 7946, and the `crs` member of the 2008 specification."""

import json
from collections.abc import Iterator
from typing import Any

from swarmsim.config.documents import Document
from swarmsim.errors import ConfigError
from swarmsim.maps.features import (
    MAX_DEPTH,
    Feature,
    Kind,
    MapFile,
    Part,
    check_depth,
    positions,
    properties_of,
)

_KINDS: dict[str, Kind] = {"Point": "point", "LineString": "line", "Polygon": "polygon"}


def read_geojson(content: bytes) -> MapFile:
    try:
        document = json.loads(content)
    except RecursionError:
        check_depth(MAX_DEPTH + 1)
    except ValueError as error:
        raise ConfigError(f"not valid JSON: {error}") from None
    systems: set[str | None] = set()
    features = list(_features(document, systems))
    if not systems:
        return MapFile(features, "degrees")
    return MapFile(features, systems.pop() if len(systems) == 1 else None)


def _type(member: object, systems: set[str | None]) -> str:
    """That of a GeoJSON object. Any of them may name a `crs`, which is added to the `systems`."""
    if not isinstance(member, dict) or not isinstance(member.get("type"), str):
        raise ConfigError(f'expected a GeoJSON object with a "type", found {member!r:.60}')
    if "crs" in member:
        match member["crs"]:
            case {"properties": {"name": str(name)}}:
                systems.add(name)
            case {"type": "EPSG", "properties": {"code": code}}:
                systems.add(f"EPSG:{code}")
            case _:  # null, or a link
                systems.add(None)
    return member["type"]


def _list(member: Document, key: str) -> list[Any]:
    if not isinstance(member.get(key), list):
        raise ConfigError(f'a {member["type"]} needs a list of "{key}"')
    return member[key]


def _features(document: Any, systems: set[str | None]) -> Iterator[Feature]:
    is_collection = _type(document, systems) == "FeatureCollection"
    for place, member in enumerate(_list(document, "features") if is_collection else [document]):
        try:
            geometry = member.get("geometry") if _type(member, systems) == "Feature" else member
            parts = [] if geometry is None else list(parts_of(geometry, systems))
        except ConfigError as error:
            raise ConfigError(f"feature {place}: {error}") if is_collection else error from None
        own = member.get("properties")
        naming = {"id": member.get("id"), "name": member.get("name")}
        yield Feature(
            properties_of(naming) | properties_of(own if isinstance(own, dict) else {}), parts
        )


def parts_of(geometry: Any, systems: set[str | None], depth: int = 1) -> Iterator[Part]:
    check_depth(depth)
    name = _type(geometry, systems)
    if name == "GeometryCollection":
        for member in _list(geometry, "geometries"):
            yield from parts_of(member, systems, depth + 1)
        return
    kind = _KINDS.get(name.removeprefix("Multi"))
    if kind is None:
        raise ConfigError(f"{name!r:.40} is not a type of GeoJSON geometry")
    coordinates = _list(geometry, "coordinates")
    for part in filter(None, coordinates if name.startswith("Multi") else [coordinates]):
        lines = {"point": [[part]], "line": [part], "polygon": part}[kind]
        yield Part(
            kind, [positions(line) for line in (lines if isinstance(lines, list) else [lines])]
        )
