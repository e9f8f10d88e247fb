"""What scouts found. A mark's `stress` is 1 where fertiliser is needed and 0 where it is not."""

from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin.engine.geo.vectors import Features, read_features, write_polygons
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.zoning import CAUSES, POINT_RADIUS_M


def no_marks(crs: CRS) -> Features:
    return Features(np.empty(0, object), crs, {"stress": np.empty(0, np.int32), "cause": np.empty(0, object)})


def start_marks(path: Path, crs: CRS) -> None:
    write_polygons(no_marks(crs), path, layer="marks")


def read_marks(path: Path, crs: CRS, kind: str = "Polygon") -> Features:
    """`kind` picks among the file's layers."""
    if not path.exists():
        return no_marks(crs)
    marks = read_features(path, kind).to_crs(crs)
    points = shapely.get_dimensions(marks.geometries) == 0
    marks.geometries[points] = shapely.buffer(marks.geometries[points], POINT_RADIUS_M)
    marks = marks.areas()
    if "stress" not in marks.columns or not np.isin(marks.columns["stress"], (0, 1)).all():
        raise NdsError(f"Every mark in {path.name} needs a 'stress' of 1 (confirmed) or 0 (ruled out): fill it in.")
    causes = np.array(
        [str(cause or "").strip().lower() for cause in marks.columns.get("cause", [""] * len(marks.geometries))], object
    )
    treatable = np.array([CAUSES.get(cause, True) for cause in causes], bool)
    return Features(marks.geometries, crs, {"stress": marks.columns["stress"] * treatable, "cause": causes})
