"""Ground of the field that edited zones no longer cover."""

from dataclasses import replace

import numpy as np
import shapely

from nds_plugin.engine.analysis.marks import joined
from nds_plugin.engine.geo.vectors import Features, polygons_of, tiled_ground
from nds_plugin.engine.prescription.prescription import Prescription
from nds_plugin.engine.prescription.staleness import TOLERANCE_M
from nds_plugin.jobs.zoning import NO_ZONE


def with_gaps_closed(prescription: Prescription, field: shapely.Geometry) -> Prescription:
    """With a zone at rate 0 on each gap, where a display might otherwise apply its default rate or its last."""
    zones = prescription.zones
    covered = tiled_ground(zones.geometries) or shapely.union_all(zones.geometries)
    gaps = polygons_of(field - covered)
    # Shrunk and grown, which sheds the hairlines that rounding leaves between zones.
    cores = shapely.buffer(gaps, -TOLERANCE_M, join_style="mitre")
    gaps = polygons_of(shapely.intersection(gaps, shapely.buffer(cores, TOLERANCE_M, join_style="mitre")))
    added = Features(gaps, zones.crs, {"rate": np.zeros(len(gaps))}).labelled({"class": NO_ZONE})
    return replace(prescription, zones=joined(zones, added))
