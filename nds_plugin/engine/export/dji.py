"""DJI Agras: a GeoTIFF of rates with its world file, and the field's boundary as a shapefile."""

import numpy as np
from pyproj import CRS

from nds_plugin.engine.export.proof import ReadBackError
from nds_plugin.engine.export.rate_grid import cell_size_m, read_geotiff, to_grid, write_geotiff
from nds_plugin.engine.export.shapefile import write_labelled
from nds_plugin.engine.export.target import Target, Written
from nds_plugin.engine.geo.vectors import Features, polygons_of
from nds_plugin.engine.prescription.prescription import Prescription


def write(prescription: Prescription, target: Target) -> Written:
    """Writes the three, and reads each back."""
    path = target.file(".tif", target.display.map_folder)
    write_geotiff(to_grid(prescription), path, tfw="YES")
    labels = {"name": prescription.names.field or target.stem, **vars(prescription.names)}
    outline = Features(polygons_of(prescription.outline), CRS(4326), {})
    write_labelled(outline, labels, target.file(".shp", target.display.boundary_folder))
    grid = read_geotiff(path)
    world_file = path.with_suffix(".tfw")
    corner = np.array(world_file.read_text().split()[4:], float)
    if corner.shape != (2,) or not np.allclose(corner, grid.transform @ (0.5, 0.5), rtol=0, atol=1e-8):
        raise ReadBackError(world_file)
    return Written(path, grid.zones(prescription), cell_size_m(prescription))
