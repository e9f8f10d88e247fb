"""GeoJSON, as RFC 7946 has it."""

from nds_plugin.engine.export.proof import read_back
from nds_plugin.engine.export.target import Target, Written
from nds_plugin.engine.geo.vectors import write_polygons
from nds_plugin.engine.prescription.prescription import Prescription


def write(prescription: Prescription, target: Target) -> Written:
    """Writes the polygons with their rates and labels, and reads them back."""
    path = target.file(".geojson")
    write_polygons(prescription.polygons.labelled(prescription.labels), path, RFC7946="YES", COORDINATE_PRECISION=9)
    return Written(path, read_back(path))
