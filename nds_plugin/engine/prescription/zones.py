"""Application zones: machine cells classed as stress, healthy or unseen, which together cover the field."""

import numpy as np
import shapely
from rasterio.features import geometry_mask
from rasterio.transform import Affine
from scipy import ndimage

from nds_plugin.engine.arrays import Floats, Integers, Mask
from nds_plugin.engine.prescription.cells import Cells, lay_cells
from nds_plugin.engine.prescription.stress_map import RunMaps, StressMap
from nds_plugin.engine.vectors import Features, Geometries, polygons_of, trace
from nds_plugin.jobs.requests import ZoneSettings
from nds_plugin.jobs.results import ZoneClass, Zoning

STRESSED_SHARE = 0.25  # of a cell, to treat it
SLIVER_M2 = 5
_CLASSES = np.array(["", ZoneClass.HEALTHY.value, ZoneClass.STRESS.value, ZoneClass.UNSEEN.value], object)
_HEALTHY, _STRESS, _UNSEEN = 1, 2, 3


def make_zones(maps: RunMaps, settings: ZoneSettings, file: str) -> tuple[Features, Zoning]:
    outlines: list[shapely.Geometry] = []
    codes: list[int] = []
    stressed_ha = dropped_ha = 0.0
    for stress in map(maps.read, maps.fields):
        stressed = stress.probability >= settings.threshold
        zones, classes = _zone_field(stress, stressed, settings)
        outlines.extend(zones)
        codes.extend(classes)
        stressed_ha += stressed.sum() * stress.pixel_ha
        dropped_ha += (stressed & ~_covered(zones[classes == _STRESS], stress)).sum() * stress.pixel_ha
    geometries = np.array(outlines, object)
    area_ha = shapely.area(geometries) / 10_000
    treated_ha, unseen_ha = (area_ha[np.equal(codes, code)].sum() for code in (_STRESS, _UNSEEN))
    areas = (round(float(area), 4) for area in (area_ha.sum(), stressed_ha, treated_ha, unseen_ha, dropped_ha))
    columns = {"class": _CLASSES[codes], "area_ha": area_ha.round(6)}
    return Features(geometries, maps.crs, columns), Zoning(file, settings, *areas)


def _zone_field(stress: StressMap, stressed: Mask, settings: ZoneSettings) -> tuple[Geometries, Integers]:
    cells = lay_cells(stress, settings)
    traced, codes = trace(_classify(stress, stressed, cells, settings.min_area_ha), Affine.identity())
    # Cut in cell coordinates, where neighbours share their edges exactly, and with a vertex wherever three zones meet.
    field = shapely.affinity.affine_transform(stress.field, (~cells.transform).to_shapely())
    edges = shapely.union_all([field.boundary, *shapely.boundary(traced)], grid_size=1e-4)
    faces = polygons_of(shapely.polygonize([edges]))
    points = shapely.point_on_surface(faces)
    inside = shapely.contains(field, points) & (shapely.area(faces) > 1e-3 * 1e-3)
    owners = shapely.STRtree(traced).nearest(points[inside])
    zones, classes = _absorb_slivers(faces[inside], codes[owners], SLIVER_M2 / (cells.cell_ha * 10_000))
    return shapely.transform(zones, lambda xy: np.column_stack(cells.transform @ tuple(xy.T))), classes


def _classify(stress: StressMap, stressed: Mask, cells: Cells, min_area_ha: float) -> Integers:
    def share(pixels: Mask) -> Floats:
        return cells.mean(pixels.astype(np.float32), stress.transform)

    seen = ~np.isnan(stress.probability)
    inside = _covered(np.array([stress.field]), stress)
    field_share = share(inside)
    in_field, cell_ha = field_share > 0, field_share * cells.cell_ha
    # A pixel's grace, or the ragged rim of every mosaic would be a zone.
    unseen = in_field & (share(inside & ~ndimage.binary_dilation(seen)) >= 0.5 * field_share)
    treat = in_field & ~unseen & (share(stressed) >= STRESSED_SHARE * field_share)
    treat &= ~_small(treat, cell_ha, min_area_ha)
    if treat.any():
        gaps = _small(in_field & ~treat & ~unseen, cell_ha, min_area_ha)
        treat = ndimage.binary_propagation(treat, mask=treat | gaps)
    codes = np.where(unseen, _UNSEEN, np.where(treat, _STRESS, _HEALTHY))
    if not in_field.any():
        return np.full_like(codes, _UNSEEN)
    # Cells that the field only grazes take the class of the nearest one.
    nearest = ndimage.distance_transform_edt(~in_field, return_distances=False, return_indices=True)
    return np.asarray(codes[*nearest])


def _small(chosen: Mask, cell_ha: Floats, min_area_ha: float) -> Mask:
    groups, _ = ndimage.label(chosen)
    return np.asarray(chosen & (np.bincount(groups.ravel(), cell_ha.ravel())[groups] < min_area_ha))


def _absorb_slivers(zones: Geometries, classes: Integers, smallest: float) -> tuple[Geometries, Integers]:
    """Joins each scrap that the field's edge cuts off to the neighbour with which it shares the most."""
    index, kept = shapely.STRtree(zones.copy()), np.ones(len(zones), bool)
    for sliver in np.flatnonzero(shapely.area(zones) < smallest):
        near = [other for other in index.query(zones[sliver]) if other != sliver and kept[other]]
        shared = shapely.length(shapely.intersection(zones[near], zones[sliver]))
        if shared.any():
            host = near[shared.argmax()]
            zones[host], kept[sliver] = zones[host] | zones[sliver], False
    return zones[kept], classes[kept]


def _covered(shapes: Geometries, stress: StressMap) -> Mask:
    if not len(shapes):
        return np.zeros(stress.probability.shape, bool)
    return np.asarray(geometry_mask(shapes, stress.probability.shape, stress.transform, invert=True))
