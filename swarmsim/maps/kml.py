"""Reading the placemarks of KML, and of KMZ, which is KML in a zip archive."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.maps.features import (
    MAX_BYTES,
    Feature,
    MapFile,
    Part,
    check_depth,
    positions,
    properties_of,
)


class _Builder(ElementTree.TreeBuilder):
    """Drops namespaces, since each version of KML has its own."""

    depth = 0

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        self.depth += 1
        check_depth(self.depth)
        return super().start(tag.rpartition("}")[2], attributes)

    def end(self, tag: str, /) -> Element:
        self.depth -= 1
        return super().end(tag.rpartition("}")[2])


def read_kmz(content: bytes) -> MapFile:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        documents = [name for name in archive.namelist() if name.lower().endswith(".kml")]
        if len(documents) != 1:
            raise ConfigError(f"it holds {len(documents)} KML files; unpack it, and name one")
        if archive.getinfo(documents[0]).file_size > MAX_BYTES:
            raise ConfigError(f"unpacks to more than {MAX_BYTES:,} bytes")
        with archive.open(documents[0]) as document:
            return read_kml(document.read(MAX_BYTES))


def read_kml(content: bytes) -> MapFile:
    if b"<!ENTITY" in content:
        raise ConfigError("it declares XML entities, which could expand to any size")
    parser = ElementTree.XMLParser(target=_Builder())
    try:
        root = ElementTree.parse(io.BytesIO(content.lstrip()), parser).getroot()
    except ElementTree.ParseError as error:
        raise ConfigError(f"not valid XML: {error}") from None
    features = list(_placemarks(root, None))
    if not features and root.find(".//NetworkLink") is not None:
        raise ConfigError("it only links to a map elsewhere; export the map itself as KML")
    return MapFile(features, "degrees")


def _placemarks(element: Element, folder: str | None) -> Iterator[Feature]:
    name = element.findtext("name")
    if element.tag != "Placemark":
        for child in element:
            yield from _placemarks(child, name if element.tag == "Folder" else folder)
        return
    data = {each.get("name"): each.findtext("value") for each in element.iter("Data")}
    data |= {each.get("name"): each.text for each in element.iter("SimpleData")}
    own = {"name": name, "id": element.get("id"), "folder": folder}
    try:
        parts = list(_parts(element))
    except ConfigError as error:
        raise ConfigError(f"placemark {name!r}: {error}") from None
    yield Feature(properties_of(data) | properties_of(own), parts)


def _parts(element: Element) -> Iterator[Part]:
    for child in element:
        match child.tag:
            case "MultiGeometry" | "MultiTrack":
                yield from _parts(child)
            case "Point":
                yield from (Part("point", [line]) for line in _lines(child))
            case "LineString":
                yield from (Part("line", [line]) for line in _lines(child))
            case "LinearRing":
                yield from (Part("polygon", [line]) for line in _lines(child))
            case "Polygon" if outline := _lines(child, "outerBoundaryIs/LinearRing/"):
                yield Part("polygon", outline[:1] + _lines(child, "innerBoundaryIs/LinearRing/"))
            case "Track" if rows := [(x.text or "").split() for x in child.findall("coord")]:
                # A track has an empty position for a time at which there was no fix.
                yield Part("line", [positions([row for row in rows if row])])


def _lines(element: Element, path: str = "") -> list[Array]:
    """Spaces separate positions, but Google Earth also takes them after a comma."""
    texts = (each.text or "" for each in element.findall(f"{path}coordinates"))
    rows = (re.sub(r" ?, ?", ",", " ".join(text.split())).split() for text in texts)
    return [positions([_position(word) for word in words]) for words in rows if words]


def _position(word: str) -> list[str]:
    numbers = word.removesuffix(",").split(",")
    if len(numbers) > 3:
        raise ConfigError(f"expected longitude,latitude or with a height, found {word!r:.60}")
    return numbers
