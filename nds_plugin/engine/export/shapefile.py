"""The form that nearly every display reads: single 2D polygons in WGS84, with a numeric `rate` column."""

from pathlib import Path

import numpy as np
import shapely

from nds_plugin.engine.export.prescription import Prescription
from nds_plugin.engine.vectors import Features, polygonal, read_polygons, write_polygons
from nds_plugin.jobs.errors import NdsError


def write_shapefile(prescription: Prescription, folder: Path, stem: str) -> list[Path]:
    """The main file comes first."""
    zones = prescription.zones.to_crs(4326)
    polygons, rows = shapely.get_parts([polygonal(zone) for zone in zones.geometries], return_index=True)
    columns = {
        "rate": zones.columns["rate"][rows],
        "unit": np.full(len(rows), prescription.unit, object),
        "product": zones.columns["product"][rows],
    }
    path = folder / f"{stem}.shp"
    write_polygons(Features(polygons, zones.crs, columns), path, encoding="UTF-8")
    _check_written(prescription, path)
    return sorted(folder.glob(f"{stem}.*"), key=lambda file: (file != path, file))


def _check_written(prescription: Prescription, path: Path) -> None:
    written = Prescription(read_polygons(path).to_crs(prescription.zones.crs), prescription.unit)
    points = shapely.point_on_surface(written.zones.geometries)
    sources = shapely.STRtree(prescription.zones.geometries).nearest(points)
    same_rates = np.allclose(written.zones.columns["rate"], prescription.zones.columns["rate"][sources])
    if not (same_rates and np.isclose(written.total, prescription.total, rtol=1e-4)):
        raise NdsError(f"{path.name} did not read back as it was written, so it was not kept: try another folder.")
