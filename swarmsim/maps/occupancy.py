"""Reading the occupancy maps of ROS's map_server: a YAML file that names an image."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import BeforeValidator

from swarmsim.config.component import Settings, parameters_of
from swarmsim.config.documents import traced
from swarmsim.config.fields import FilePath, Number, Positive
from swarmsim.config.yaml_io import read_yaml
from swarmsim.engine import Array
from swarmsim.errors import ConfigError, unknown
from swarmsim.maps.features import MAX_POINTS, folded
from swarmsim.support.files import reading

if TYPE_CHECKING:
    from shapely import Geometry

MAX_PIXELS = 50_000_000
_CELLS = "free", "occupied", "unknown"
_FREE, _OCCUPIED, _UNKNOWN = range(3)


class _Description(Settings):
    """The keys that map_server reads. `origin` is the pose of the image's lower left corner."""

    image: FilePath
    resolution: Positive
    origin: tuple[Number, Number, Number]
    negate: bool
    occupied_thresh: Number
    free_thresh: Number
    mode: Annotated[Literal["trinary", "scale", "raw"], BeforeValidator(folded)] = "trinary"


def read_occupancy(path: Path, feature: object) -> "Geometry":
    """The outline of some kinds of cell, in metres: by default, of all that are not free."""
    import shapely

    content = read_yaml(path)
    if "image" not in content:
        raise ConfigError("it names no `image`, so it is not a ROS occupancy map")
    with traced(content, str(path)):
        known = {key: value for key, value in content.items() if key in parameters_of(_Description)}
        description = _Description.from_config(known)
    names = _CELLS[1:] if feature is None else feature
    names = [folded(name) for name in (names if isinstance(names, list | tuple) else [names])]
    for name in names:
        if name not in _CELLS:
            raise ConfigError(unknown("feature", name, _CELLS))
    chosen = np.isin(_CELLS, names)[_cells(description)]
    if not chosen.any():
        raise ConfigError(f"no cell is {' or '.join(names)}")
    x, y, yaw = description.origin
    turn = np.array([[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]])
    return shapely.transform(
        _outline(chosen[::-1]),  # an image's first row is its top
        lambda corners: (corners @ turn * description.resolution + (x, y)).round(9),
    )


def _cells(description: _Description) -> Array:
    """`[row, column]`: free, occupied or unknown."""
    pixels = _pixels(description.image)
    # A pixel's shade is the mean of its three colours, so their sum can look its kind up.
    shade = np.arange(3 * 255 + 1) / 3
    shade = 255 - shade if description.negate else shade
    occupancy = shade / 100 if description.mode == "raw" else (255 - shade) / 255
    kinds = np.select(
        [
            occupancy > 1,
            occupancy > description.occupied_thresh,
            occupancy < description.free_thresh,
        ],
        [_UNKNOWN, _OCCUPIED, _FREE],
        _UNKNOWN,
    ).astype(np.uint8)
    cells = kinds[pixels[..., :3].sum(axis=2, dtype=np.uint16)]
    if description.mode == "scale":
        cells[pixels[..., 3] < 255] = _UNKNOWN
    return cells


def _pixels(path: Path) -> Array:
    """`[row, column, (red, green, blue, alpha)]`, in bytes."""
    from PIL import Image

    too_large = ConfigError(f"has more than {MAX_PIXELS:,} pixels", source=str(path))
    quietly = warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning)
    with reading(path), quietly:
        try:
            image = Image.open(path)
        except Image.DecompressionBombError:
            raise too_large from None
        with image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
                return np.asarray(
                    Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)).convert("RGBA")
                )
            return np.asarray(image.convert("RGBA"))


def _outline(chosen: Array) -> "Geometry":
    """The union of the chosen cells, each a unit square, with no points but its corners."""
    import shapely

    edges = np.diff(np.pad(chosen, 1).astype(np.int8), axis=1)
    corners = np.count_nonzero(np.diff(edges, axis=0))
    if corners > MAX_POINTS:
        raise ConfigError(f"its cells have {corners:,} corners, and the limit is {MAX_POINTS:,}")
    # A run of cells that the next rows repeat makes one rectangle with them.
    rectangles, growing = [], dict[tuple[int, int], int]()
    changed = np.flatnonzero(np.diff(edges, axis=0).any(axis=1))
    for y in changed.tolist():
        ends = np.flatnonzero(edges[y + 1]).tolist()
        runs = set(zip(ends[::2], ends[1::2], strict=True))
        rectangles += [(a, growing.pop((a, b)), b, y) for a, b in sorted(growing.keys() - runs)]
        growing |= dict.fromkeys(runs - growing.keys(), y)
    return shapely.simplify(shapely.union_all(shapely.box(*np.transpose(rectangles))), 0)
