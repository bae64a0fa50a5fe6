"""Shapes that may be given by a feature of a map, in place of their points."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from swarmsim.config.component import Settings, parameters_of
from swarmsim.config.documents import Document, merge, traced
from swarmsim.config.fields import FilePath
from swarmsim.config.geography import Origin
from swarmsim.config.yaml_io import read_yaml
from swarmsim.errors import ConfigError
from swarmsim.maps.features import Choice, Kind
from swarmsim.maps.placing import Georeferenced
from swarmsim.maps.reading import MapGeometry, read_geometry

if TYPE_CHECKING:
    from shapely import Geometry


class Source(Settings):
    """Where in a map a shape comes from.

    Args:
        file: The map.
        feature: The feature to take from it.
        crs: The coordinate system that its numbers are in.
    """

    file: FilePath | None = None
    feature: Choice | None = None
    crs: str | None = None


class Mapped(Source, Georeferenced):
    """With a `file`, the parameters that it `takes` from the map are filled in.

    They are about the map's own centre until the shape is placed about its environment's origin.
    From then on it is the same as one that was given those parameters.
    """

    # What it reads the map as, the parameters that come of that, and those that say how.
    reads: ClassVar[Kind]
    takes: ClassVar[tuple[str, ...]]
    source: ClassVar[type[Source]] = Source
    _map: MapGeometry | None = None
    _origin: Origin | None = None

    def __init__(self, *, config_path: str | Path | None = None, **parameters: object) -> None:
        stated = merge(read_yaml(config_path), parameters) if config_path else parameters
        with traced(stated, str(config_path or "")):
            taken = self._read(stated)
        super().__init__(config_path=config_path, **parameters | taken)

    def from_geometry(self, geometry: "Geometry") -> Document:
        """The parameters that it takes from a shapely geometry in metres."""
        raise NotImplementedError

    def _read(self, stated: Document) -> dict[str, Any]:
        given = {name: stated[name] for name in stated if stated[name] is not None}
        keywords = {name: given[name] for name in parameters_of(self.source) if name in given}
        if "file" not in given:
            for name in keywords:
                raise ConfigError("is for a map, and there is no `file`", (name,))
            return {}
        for name in (name for name in self.takes if name in given):
            raise ConfigError("give this or a `file`, not both; set the other to null", (name,))
        self._source = source = self.source(**keywords)
        with self._naming_file():
            self._map = read_geometry(
                Path(str(source.file)), source.feature, source.crs, self.reads
            )
            return self.from_geometry(self._map.about(self._map.centre))

    @contextmanager
    def _naming_file(self) -> Iterator[None]:
        try:
            yield
        except ConfigError as error:
            problem = str(error) if error.source else f"{self._source.file}: {error}"
            raise ConfigError(problem, ("file",)) from None

    @property
    def home(self) -> Origin | None:
        return self._map.centre if self._map else None

    @property
    def is_from_map(self) -> bool:
        return self._map is not None

    def move_to(self, origin: Origin) -> None:
        if self._map and origin != self._origin:
            with self._naming_file():
                taken = self.from_geometry(self._map.about(origin))
            self._origin = origin
            super().__init__(**self._keywords() | taken)

    def _keywords(self) -> Document:
        """Only degrees that have no origin yet still need their file."""
        unused = self.takes if self.home and not self._origin else parameters_of(self.source)
        return {name: value for name, value in super()._keywords().items() if name not in unused}


class Centred(Mapped):
    """Its `center` may be a point of a map."""

    reads = "point"
    takes = ("center",)

    def from_geometry(self, geometry: "Geometry") -> Document:
        if len(geometry.geoms) > 1:
            raise ConfigError(f"it gives {len(geometry.geoms):,} points, and a center is one")
        return {"center": geometry.geoms[0].coords[0]}
