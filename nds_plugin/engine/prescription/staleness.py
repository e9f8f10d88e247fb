"""Whether zones go against what their field has learnt since they were drawn."""

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin.engine.analysis.marks import digests, ground_of
from nds_plugin.engine.geo.vectors import Features, Geometries
from nds_plugin.engine.geo.wkt import from_wgs84
from nds_plugin.engine.prescription.prescription import Prescription
from nds_plugin.jobs import options, zoning
from nds_plugin.jobs.errors import StaleZonesError
from nds_plugin.records.field import FieldRecord, Guidance
from nds_plugin.records.zones import ZonesRecord

FRINGE_M = 3  # zones follow a mark only to within a cell, so thin strips that go against it are no sign
TOLERANCE_M = 0.25


def require_marks_followed(prescription: Prescription, marks: Features, record: ZonesRecord | None) -> None:
    """Refuses zones that a newer mark contradicts, or that follow a mark which has since been removed or changed."""
    followed = set(record.marks if record else ())
    current = digests(marks, "stress")
    new = marks.take(np.array([digest not in followed for digest in current], bool))
    if len(new.geometries):
        ruled_out = new.geometries[new.columns["stress"] == 0]
        confirmed = shapely.intersection(new.geometries[new.columns["stress"] == 1], ground_of(marks, stress=True))
        if size := _contradicted(ruled_out, prescription.ground(prescription.is_stress & prescription.is_treated)):
            raise StaleZonesError(
                "The zones treat {size:area} that scouts have ruled out since: draw the zones again.", size=size
            )
        if size := _contradicted(confirmed, prescription.ground(prescription.is_of(*zoning.BASE_CLASSES))):
            raise StaleZonesError(
                "The zones leave out {size:area} that scouts have confirmed since: draw the zones again.", size=size
            )
    if followed - set(current):
        raise StaleZonesError("A mark that the zones follow has been changed or removed: draw the zones again.")


def require_guidance_kept(prescription: Prescription, guidance: Guidance) -> None:
    """Refuses zones that apply product in the field's no-spray areas or check strips."""
    crs = prescription.zones.crs
    setback_m = options.USUAL_SETBACK_M if guidance.setback_m is None else guidance.setback_m
    kept_clear = {
        "no-spray areas": shapely.buffer(shapely.make_valid(from_wgs84(guidance.no_spray, crs)), setback_m + 0.01),
        "check strips": from_wgs84(guidance.strips, crs),
    }
    treated = prescription.zones.geometries[prescription.is_treated]
    for name, shapes in kept_clear.items():
        overlap = shapely.intersection(treated, shapely.union_all(shapes))
        if not shapely.is_empty(shapely.buffer(overlap, -TOLERANCE_M)).all():
            raise StaleZonesError(
                "The zones treat {size:area} of the field's {name}: draw the zones again.",
                size=shapely.area(overlap).sum() / 10_000,
                name=name,
            )


def present_ground(field: FieldRecord, crs: CRS) -> shapely.Geometry:
    """The field's outline, less what other parcels have taken over."""
    own, ceded = (shapely.make_valid(from_wgs84(parts, crs)) for parts in (field.outline, field.ceded))
    return shapely.union_all(own) - shapely.union_all(ceded)


def treated_outside(prescription: Prescription, outline: shapely.Geometry) -> float:
    """The hectares that get product beyond `outline`."""
    shapely.prepare(outline)
    treated = prescription.zones.geometries[prescription.is_treated]
    outside = shapely.difference(treated[~shapely.contains(outline, treated)], outline)
    is_wide = ~shapely.is_empty(shapely.buffer(outside, -TOLERANCE_M))
    return float(shapely.area(outside[is_wide]).sum()) / 10_000


def _contradicted(marked: Geometries, against: shapely.Geometry) -> float:
    """The hectares of the marks that lie largely, or in any wide piece, on the ground `against` them."""
    overlap = shapely.intersection(marked, against)
    is_wide = ~shapely.is_empty(shapely.buffer(overlap, -FRINGE_M))
    is_large = shapely.area(overlap) > shapely.area(marked) / 2
    return float(shapely.area(overlap[is_wide | is_large]).sum()) / 10_000
