"""Field boundaries and AB lines in the ISOXML (ISO 11783-10) that a terminal exports."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely
from pyproj import Geod

from nds_plugin.engine.geo.archives import files_in
from nds_plugin.engine.geo.features import Features, Row
from nds_plugin.engine.geo.markup import Element, read_xml
from nds_plugin.engine.geo.shapes import polygonal, polygons_of
from nds_plugin.jobs.errors import NdsError

# The standard's codes for a polygon (PLN), a line (LSG) and a guidance pattern (GPN).
_BOUNDARY = "1"
_NOT_FIELD = ("3", "4", "5", "6", "11", "12")  # water, building, road, obstacle, buffer zone, windbreak
_OUTER_RING = "1"
_INNER_RING = "2"
_OBSTACLE_RING = "9"
_HOLES = (_INNER_RING, _OBSTACLE_RING)
_GUIDANCE_LINE = "5"
_AB = "1"
_A_PLUS_HEADING = "2"
_A_PLUS_LENGTH_M = 100


def read_task_data(path: Path) -> Features:
    """Each field without its obstacles, and each straight guidance line, with `name`, `farm` and `grower`."""
    elements = _elements(path)
    names = {element.get("A"): element.get("B") for element in elements if element.tag in ("FRM", "CTR")}
    rows: list[tuple[shapely.Geometry | None, Row]] = []
    try:
        for field in (element for element in elements if element.tag == "PFD"):
            owners: Row = {"farm": names.get(field.get("F")), "grower": names.get(field.get("E"))}
            rows.append((_boundary(field), {"name": field.get("C"), **owners}))
            lines = dict(_ab_lines(field))  # terminals store one line under several names
            rows += [(line, {"name": name, **owners}) for line, name in lines.items()]
    except (KeyError, ValueError) as error:
        raise NdsError(f"{path.name} has a point with no readable position: export it again.") from error
    return Features.from_rows(rows)


def _elements(path: Path) -> list[Element]:
    """With those of the further files that it refers to."""
    root = read_xml(path)
    beside = {file.name.upper(): file for file in files_in(path.parent)}
    elements = list(root)
    for reference in root.iterfind("XFR"):
        name = f"{reference.get('A')}.XML".upper()
        if name in beside and name.startswith(("PFD", "FRM", "CTR")):
            elements += read_xml(beside[name])
        elif name.startswith("PFD"):
            raise NdsError(f"{path.name} keeps its fields in {name}, which is missing: copy the whole TASKDATA folder.")
    return elements


def _boundary(field: Element) -> shapely.Geometry:
    outers = []
    holes = _rings(field, _HOLES)
    for polygon in field.iterfind("PLN"):
        if polygon.get("A") == _BOUNDARY:
            outers += _rings(polygon, (_OUTER_RING,))
            holes += _rings(polygon, _HOLES)
        elif polygon.get("A") in _NOT_FIELD:
            holes += _obstacle(polygon)
    # A ring that lies wholly in a hole is an island, and stays.
    pieces = [outer - shapely.union_all([hole for hole in holes if not hole.contains(outer)]) for outer in outers]
    return shapely.MultiPolygon(list(polygons_of(np.array(pieces, object))))


def _obstacle(polygon: Element) -> list[shapely.Geometry]:
    """It may have holes of its own, as a buffer zone round the field has."""
    outers = _rings(polygon, (_OUTER_RING, _OBSTACLE_RING))
    inners = _rings(polygon, (_INNER_RING,))
    return [outer - shapely.union_all(inners) for outer in outers] or inners


def _rings(parent: Element, kinds: tuple[str, ...]) -> list[shapely.Geometry]:
    rings = [_points(line) for line in parent.iterfind("LSG") if line.get("A") in kinds]
    return [polygonal(shapely.Polygon(points)) for points in rings if len(set(points)) >= 3]


def _ab_lines(field: Element) -> Iterator[tuple[shapely.LineString, str | None]]:
    for line in field.iterfind(f"LSG[@A='{_GUIDANCE_LINE}']"):  # as version 3 stores them
        if len(points := _points(line)) == 2:
            yield shapely.LineString(points), line.get("B")
    for pattern in field.iterfind("GGP/GPN"):
        points = [point for line in pattern.iterfind("LSG") for point in _points(line)]
        if pattern.get("C") == _AB and len(points) >= 2:
            yield shapely.LineString([points[0], points[-1]]), pattern.get("B")
        elif pattern.get("C") == _A_PLUS_HEADING and points and pattern.get("G"):
            end = Geod(ellps="WGS84").fwd(*points[0], float(pattern.attrib["G"]), _A_PLUS_LENGTH_M)[:2]
            yield shapely.LineString([points[0], end]), pattern.get("B")


def _points(line: Element) -> list[tuple[float, float]]:
    return [(float(point.attrib["D"]), float(point.attrib["C"])) for point in line.iterfind("PNT")]
