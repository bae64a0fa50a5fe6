"""Metres back into GeoJSON features, as RFC 7946 asks for them."""

import json
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from swarmsim.config.documents import Document
from swarmsim.config.geography import Origin
from swarmsim.engine import Array
from swarmsim.maps.systems import unwrapped

if TYPE_CHECKING:
    from shapely import Geometry

# Of a degree: about a millimetre.
_DECIMALS = 8


def _feature(geometry: Document, properties: Document) -> Document:
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def shape_feature(shape: "Geometry", origin: Origin, properties: Document) -> Document:
    """Of a shapely geometry. Outlines run anticlockwise, and are cut at the antimeridian."""
    import shapely

    shape = shapely.transform(shape, lambda xy: unwrapped(origin.to_degrees(xy), origin.lon))
    west, _, east, _ = shape.bounds
    if west < -180 or east > 180:
        world = shapely.box(-180, -90, 180, 90)
        turned = (shapely.affinity.translate(shape, turn) for turn in (-360, 0, 360))
        shape = shapely.union_all([each & world for each in turned])
    shape = shapely.transform(shapely.orient_polygons(shape), lambda xy: xy.round(_DECIMALS))
    return _feature(json.loads(shapely.to_geojson(shape)), properties)


def path_feature(
    path: Array, times: list[object], origin: Origin, properties: Document
) -> Document:
    """Of positions `[time, axis]`: a line for each stretch between gaps or antimeridian crossings.

    `coordinateProperties` holds the time of each position, as converters of GPX write it.
    """
    seen = np.flatnonzero(np.isfinite(path[:, 0]))
    degrees = origin.to_degrees(path).round(_DECIMALS)
    breaks = (np.diff(seen) > 1) | (abs(np.diff(degrees[seen, 0])) > 180)
    ends = pairwise([0, *np.flatnonzero(breaks) + 1, len(seen)])
    # A line needs two positions, so a lone one is given twice.
    stretches = [seen[first:end].repeat(2 if end - first == 1 else 1) for first, end in ends]
    lines = {"type": "MultiLineString", "coordinates": [degrees[x].tolist() for x in stretches]}
    timing = {"times": [[times[n] for n in each.tolist()] for each in stretches]}
    return _feature(lines, properties | {"coordinateProperties": timing})
