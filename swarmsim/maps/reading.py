"""From a map's file to the one geometry that a shape takes from it."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from swarmsim.config.geography import Origin
from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.maps.features import MAX_BYTES, MAX_POINTS, Feature, Kind, MapFile, Part, choose
from swarmsim.maps.geojson import read_geojson
from swarmsim.maps.kml import read_kml, read_kmz
from swarmsim.maps.occupancy import read_occupancy
from swarmsim.maps.systems import MAX_REACH, converter, reach, unwrapped
from swarmsim.maps.wkt import read_wkt
from swarmsim.support.files import reading

if TYPE_CHECKING:
    from shapely import Geometry
    from shapely.geometry.base import BaseGeometry

_READERS: dict[str, Callable[[bytes], MapFile]] = {
    ".geojson": read_geojson,
    ".json": read_geojson,
    ".kml": read_kml,
    ".kmz": read_kmz,
    ".wkt": read_wkt,
}
_OCCUPANCY = ".yaml", ".yml"
SUFFIXES = *_READERS, *_OCCUPANCY
# The kinds of part that each kind of shape can be made of.
_MADE_OF: dict[Kind, tuple[Kind, ...]] = {
    "point": ("point",),
    "line": ("line", "polygon"),
    "polygon": ("polygon", "line"),
}
# The share of a polygon's area that may lie in loops, where its outline crosses itself.
_SLIVER = 0.001


class MapGeometry(NamedTuple):
    """A shapely geometry in degrees or, if its map has no `centre` on Earth, in metres."""

    geometry: "BaseGeometry"
    centre: Origin | None = None

    def about(self, origin: Origin | None) -> "BaseGeometry":
        """In metres. Degrees are rounded to a tenth of a millimetre."""
        import shapely

        geometry = self.geometry
        if origin:
            self._check_near(origin)
        if origin and self.centre:
            geometry = shapely.transform(geometry, lambda x: origin.to_metres(x).round(4) + 0.0)
        if (geometry := mended(geometry)).is_empty:
            raise ConfigError("the feature has no area or length")
        return geometry

    def _check_near(self, origin: Origin) -> None:
        import shapely

        points = shapely.get_coordinates(self.geometry)
        farthest = reach(points, origin) if self.centre else np.hypot(*points.T).max(initial=0)
        if farthest > MAX_REACH:
            problem = f"it lies {farthest / 1000:,.0f} km from the origin"
            limit = f"({origin.lon:g}, {origin.lat:g}), and the limit is {MAX_REACH / 1000:g} km"
            advice = "are longitude and latitude swapped?" if self.centre else "give its `crs`"
            raise ConfigError(f"{problem} {limit}; {advice}")


def is_occupancy(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() in _OCCUPANCY


def read_geometry(path: Path, feature: object, crs: str | None, kind: Kind) -> MapGeometry:
    """The chosen features as points, as lines or as an area."""
    import shapely

    if is_occupancy(path):
        if crs is not None or kind == "point":
            raise ConfigError("an occupancy map gives only areas in metres, and takes no `crs`")
        area = read_occupancy(path, feature)
        return MapGeometry(area if kind == "polygon" else area.boundary)
    whole = _read(path)
    chosen = choose(whole.features, feature, _MADE_OF[kind])
    points = _points(chosen)
    if len(points) > MAX_POINTS:
        raise ConfigError(f"it has {len(points):,} points, and the limit is {MAX_POINTS:,}")
    to_degrees = converter(crs, whole.crs, points)
    if to_degrees is None:
        return MapGeometry(_joined(chosen, kind, None))
    # A map may be of a whole country, whose centre is of no use.
    centre = Origin.central(to_degrees(_points(whole.features)))
    if reach(to_degrees(points), centre) > MAX_REACH:
        centre = Origin.central(to_degrees(points))
    in_degrees = np.array_equal(to_degrees(points), points)
    longitude = 180 if abs(centre.lon) > 170 else centre.lon
    geometry = _joined(chosen, kind, longitude if in_degrees else None)
    return MapGeometry(shapely.transform(geometry, to_degrees), centre)


def _read(path: Path) -> MapFile:
    if path.suffix.lower() not in _READERS:
        raise ConfigError(f"a map's name must end in one of {', '.join(SUFFIXES)}")
    with reading(path):
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ConfigError(f"larger than {MAX_BYTES:,} bytes; export the part that you need")
        return _parsed(content, path.suffix.lower())


@lru_cache(maxsize=1)
def _parsed(content: bytes, suffix: str) -> MapFile:
    """Several shapes usually come from one file."""
    return _READERS[suffix](content)


def _points(features: list[Feature]) -> Array:
    return np.concatenate([x for each in features for part in each.parts for x in part.lines])


def _joined(features: list[Feature], kind: Kind, longitude: float | None) -> "Geometry":
    """Degrees are joined near a `longitude`, so that they do not jump at the antimeridian."""
    import shapely

    if kind == "point":
        return shapely.MultiPoint(_points(features))
    pieces: list[object] = []
    for feature in features:
        parts = feature.parts
        is_cut = longitude is not None and (abs(_points([feature])[:, 0]) == 180).any()
        if longitude is not None:
            parts = [Part(x.kind, [unwrapped(y, longitude) for y in x.lines]) for x in parts]
        if kind == "polygon":
            pieces += map(_area, parts)
        elif is_cut and all(part.kind == "polygon" for part in parts):
            # GeoJSON cuts a polygon in two at the antimeridian, where there is no fence.
            pieces += list(shapely.get_parts(shapely.union_all(list(map(_area, parts))).boundary))
        else:
            pieces += (line for part in parts for line in _lines(part))
    return shapely.union_all(pieces) if kind == "polygon" else shapely.MultiLineString(pieces)


def _lines(part: Part) -> list[Array]:
    """Those that have any length. A polygon's are closed."""
    lines = [line for line in part.lines if np.ptp(line, axis=0).any()]
    if part.kind == "line":
        return lines
    return [x if np.array_equal(x[0], x[-1]) else np.vstack([x, x[:1]]) for x in lines]


def _area(part: Part) -> "Geometry":
    import shapely

    outline, *holes = part.lines
    if part.kind == "line" and not np.array_equal(outline[0], outline[-1]):
        ends = f"{_place(outline[0])} to {_place(outline[-1])}"
        raise ConfigError(f"the line from {ends} is not closed, so it can only be a Fence")
    if len(outline) < 3:
        return shapely.Polygon()
    polygon = shapely.Polygon(outline, [hole for hole in holes if len(hole) >= 3])
    # A surveyed outline often doubles back by a sliver, which leaves no doubt about its inside.
    inside = mended(polygon)
    if abs(inside.area - polygon.area) > _SLIVER * inside.area:
        check_valid(polygon, digits=10)
    return inside


def mended(geometry: "Geometry") -> "Geometry":
    """For an area whose points have moved a little, so that lines that touched may just cross."""
    import shapely

    if geometry.is_valid or shapely.get_dimensions(geometry) < 2:
        return geometry
    return shapely.make_valid(geometry, method="structure", keep_collapsed=False)


def check_valid(area: "Geometry", digits: int) -> None:
    import shapely

    if not area.is_valid:  # the reason ends in the place, as in "Self-intersection[1 2]"
        reason, _, place = shapely.is_valid_reason(area).rstrip("]").rpartition("[")
        where = _place([float(each) for each in place.split()], digits)
        if "self-intersection" in reason.lower():
            raise ConfigError(f"the polygon crosses or touches itself at {where}")
        raise ConfigError(f"the polygon is not valid at {where}: {reason.lower()}")


def _place(point: Sequence[float] | Array, digits: int = 10) -> str:
    return f"({point[0]:.{digits}g}, {point[1]:.{digits}g})"
