"""GeoJSON, as RFC 7946 has it."""

from nds_plugin.engine.export.prescription import Prescription
from nds_plugin.engine.export.target import Target, Written
from nds_plugin.engine.geo.vectors import read_polygons, write_polygons


def write(prescription: Prescription, target: Target) -> Written:
    path = target.file(".geojson")
    write_polygons(prescription.polygons.labelled(prescription.labels), path, RFC7946="YES", COORDINATE_PRECISION=9)
    return Written(path, read_polygons(path))
