"""DJI Agras: a GeoTIFF of rates with its world file, and the field's boundary as a shapefile."""

from pyproj import CRS

from nds_plugin.engine.export.prescription import Prescription
from nds_plugin.engine.export.rate_grid import cell_size_m, read_geotiff, to_grid, write_geotiff
from nds_plugin.engine.export.shapefile import write_labelled
from nds_plugin.engine.export.target import Target, Written
from nds_plugin.engine.geo.vectors import Features, polygons_of


def write(prescription: Prescription, target: Target) -> Written:
    path = target.file(".tif", "Rx")
    write_geotiff(to_grid(prescription), path, tfw="YES")
    labels = {"name": prescription.names.field or target.stem, **vars(prescription.names)}
    write_labelled(Features(polygons_of(prescription.outline), CRS(4326), {}), labels, target.file(".shp", "Shapefile"))
    return Written(path, read_geotiff(path).zones(prescription), cell_size_m(prescription))
