"""KML's placemarks. GDAL keeps only the last of Google Earth's holes, and makes a layer of every folder."""

import re
from collections.abc import Iterator
from pathlib import Path

import shapely

from nds_plugin.engine.geo.features import Features, Row
from nds_plugin.engine.geo.markup import Element, read_xml
from nds_plugin.jobs.errors import NdsError

_NUMBER_TYPES = ("int", "uint", "short", "ushort", "float", "double")


def read_kml(path: Path) -> Features:
    """The placemarks of all folders, with their name, description, folder and extended data as columns."""
    root = read_xml(path)
    numeric = {
        field.get("name", "").lower() for field in root.iter("SimpleField") if field.get("type") in _NUMBER_TYPES
    }
    try:
        rows = [(_geometry(placemark), _values(placemark, folder, numeric)) for placemark, folder in _placemarks(root)]
    except (ValueError, shapely.GEOSException) as error:
        raise NdsError(f"{path.name} has a placemark with broken coordinates or values: export it again.") from error
    return Features.from_rows(rows)


def _placemarks(parent: Element) -> Iterator[tuple[Element, str | None]]:
    for child in parent:
        if child.tag == "Placemark":
            yield child, _text(parent, "name") if parent.tag == "Folder" else None
        elif child.tag in ("Document", "Folder"):
            yield from _placemarks(child)


def _values(placemark: Element, folder: str | None, numeric: set[str]) -> Row:
    values: Row = {"name": _text(placemark, "name"), "description": _text(placemark, "description"), "folder": folder}
    for data in placemark.iter("Data"):
        values[data.get("name", "").lower()] = _text(data, "value")
    for data in placemark.iter("SimpleData"):
        name = data.get("name", "").lower()
        text = _text(data, ".")
        values[name] = float(text) if text and name in numeric else text
    return values


def _text(element: Element, child: str) -> str | None:
    return element.findtext(child, "").strip() or None


def _geometry(placemark: Element) -> shapely.Geometry | None:
    shapes = list(_shapes(placemark))
    if len(shapes) <= 1:
        return next(iter(shapes), None)
    if all(isinstance(shape, shapely.Polygon) for shape in shapes):
        return shapely.MultiPolygon(shapes)
    return shapely.GeometryCollection(shapes)


def _shapes(parent: Element) -> Iterator[shapely.Geometry]:
    for child in parent:
        if child.tag == "MultiGeometry":
            yield from _shapes(child)
        elif child.tag == "Polygon":
            holes = [ring for ring in _coordinates(child, "innerBoundaryIs//coordinates") if len(ring) >= 3]
            outers = [ring for ring in _coordinates(child, "outerBoundaryIs//coordinates") if len(ring) >= 3]
            yield from (shapely.Polygon(outer, holes) for outer in outers)
        elif child.tag in ("Point", "LineString", "LinearRing"):
            for points in filter(None, _coordinates(child, "coordinates")):
                yield shapely.LineString(points) if len(points) > 1 else shapely.Point(points[0])


def _coordinates(element: Element, where: str) -> Iterator[list[tuple[float, float]]]:
    for coordinates in element.iterfind(where):
        tuples = [point.split(",") for point in re.sub(r"\s*,\s*", ",", coordinates.text or "").split()]
        if any(len(numbers) > 3 for numbers in tuples):
            raise ValueError("decimal commas")
        yield [(float(longitude), float(latitude)) for longitude, latitude, *_ in tuples]
