"""The form that nearly every display reads: single 2D polygons in WGS84, with a numeric rate column."""

from pathlib import Path

import numpy as np
import shapely

from nds_plugin.engine.export.proof import ReadBackError, read_back
from nds_plugin.engine.export.target import Target, Written, require_at_most
from nds_plugin.engine.geo.vectors import Features, polygons_of, write_polygons
from nds_plugin.engine.prescription.prescription import Prescription, rated
from nds_plugin.jobs.errors import NdsError

LONGEST_TEXT_BYTES = 254


def write(prescription: Prescription, target: Target) -> Written:
    """Writes the polygons as the display wants them, and reads them back."""
    display = target.display
    zones = prescription.polygons
    if not display.allows_holes:
        pieces = [_without_holes(polygon) for polygon in zones.geometries]
        rates = zones.columns["rate"].repeat(list(map(len, pieces)))
        zones = rated([piece for whole in pieces for piece in whole], rates)
    require_at_most(display.max_polygons, len(zones.geometries), "polygons", display.name)
    require_at_most(display.max_rates, len(np.unique(prescription.rates)), "different rates", display.name)
    path = target.file(".shp")
    column = display.rate_column(prescription.unit.name)
    features = Features(zones.geometries, zones.crs, {column: zones.columns["rate"]})
    written = write_labelled(features, prescription.labels, path)
    return Written(path, rated(written.geometries, written.columns[column]))


def write_labelled(features: Features, labels: dict[str, str], path: Path) -> Features:
    """Writes a shapefile whose every polygon has `labels`, and returns it as it reads back."""
    for label, text in labels.items():
        if len(text.encode()) > LONGEST_TEXT_BYTES:
            raise NdsError(f"The {label}'s name is too long for a shapefile: shorten it.")
    labelled = features.labelled(labels)
    write_polygons(labelled, path, encoding="UTF-8")
    written = read_back(path)
    if len(written.geometries) != len(features.geometries) or written.columns.keys() != labelled.columns.keys():
        raise ReadBackError(path)
    return written


def _without_holes(polygon: shapely.Polygon) -> list[shapely.Polygon]:
    """Cut from north to south through its holes."""
    if not shapely.get_num_interior_rings(polygon):
        return [polygon]
    west, south, east, north = polygon.envelope.buffer(1e-6).bounds
    cuts = np.sort(shapely.get_x(shapely.point_on_surface(shapely.polygons(shapely.get_rings(polygon)[1:]))))
    cut = cuts[len(cuts) // 2]
    halves = shapely.intersection(polygon, shapely.box([west, cut], south, [cut, east], north))
    return [piece for half in polygons_of(halves) for piece in _without_holes(half)]
