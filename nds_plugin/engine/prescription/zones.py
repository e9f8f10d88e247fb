"""Application zones: machine cells of one class joined into polygons, which together cover the field."""

import numpy as np
import shapely
from rasterio.transform import Affine

from nds_plugin.engine.analysis.stress_map import RunMaps
from nds_plugin.engine.geo.arrays import Integers
from nds_plugin.engine.geo.vectors import Features, Geometries, polygonize, polygons_of
from nds_plugin.engine.prescription.cells import Cells, lay_cells
from nds_plugin.engine.prescription.classes import FIRST_STRESS, NO_SPRAY, UNSEEN, class_names, classify
from nds_plugin.jobs.results import Zoning
from nds_plugin.jobs.zoning import ZoneSettings

SLIVER_M2 = 5


def make_zones(maps: RunMaps, settings: ZoneSettings, file: str) -> tuple[Features, Zoning]:
    outlines, classes, pixel_areas = [], [], []
    for stress in map(maps.read, maps.fields):
        cells = lay_cells(stress.field, stress.crs, settings)
        zones, codes = _cut(stress.field, cells, classify(stress, cells, settings))
        stressed, treated = stress.probability >= settings.threshold, stress.under(zones[codes >= FIRST_STRESS])
        kinds = (stressed, stressed & ~treated, treated & stress.valid & ~stressed)
        outlines.append(zones)
        classes.append(codes)
        pixel_areas.append([np.count_nonzero(kind) * stress.pixel_ha for kind in kinds])
    zones, codes = np.concatenate(outlines), np.concatenate(classes)
    area_ha = shapely.area(zones) / 10_000
    stressed_ha, dropped_ha, healthy_ha = np.sum(pixel_areas, axis=0)
    treated_ha, unseen_ha, banned_ha = (
        area_ha @ kind for kind in (codes >= FIRST_STRESS, codes == UNSEEN, codes == NO_SPRAY)
    )
    figures = np.round(
        [area_ha.sum(), stressed_ha, treated_ha, unseen_ha, dropped_ha, healthy_ha, banned_ha], 4
    ).tolist()
    columns = {"class": np.array(class_names(settings), object)[codes], "area_ha": area_ha.round(6)}
    return Features(zones, maps.crs, columns), Zoning(file, settings, *figures)


def _cut(field: shapely.Geometry, cells: Cells, cell_codes: Integers) -> tuple[Geometries, Integers]:
    """Done in cell coordinates, where neighbours share their edges exactly."""
    traced, _ = polygonize(cell_codes, Affine.identity())
    field = shapely.affinity.affine_transform(field, (~cells.transform).to_shapely())
    edges = shapely.union_all([field.boundary, *shapely.boundary(traced)], grid_size=1e-4)
    faces = polygons_of(shapely.polygonize([edges]))
    points = shapely.point_on_surface(faces)
    inside = shapely.contains(field, points) & (shapely.area(faces) > 1e-6)
    columns, rows = shapely.get_coordinates(points[inside]).astype(int).T
    zones, codes = _absorb_slivers(faces[inside], cell_codes[rows, columns], SLIVER_M2 / (cells.cell_ha * 10_000))
    return shapely.transform(zones, lambda xy: np.column_stack(cells.transform @ tuple(xy.T))), codes


def _absorb_slivers(zones: Geometries, codes: Integers, smallest: float) -> tuple[Geometries, Integers]:
    """Joins each scrap that the field's edge cuts off to the neighbour with which it shares the most."""
    index, kept = shapely.STRtree(zones.copy()), np.ones(len(zones), bool)
    for sliver in np.flatnonzero((shapely.area(zones) < smallest) & (codes != NO_SPRAY)):
        near = [other for other in index.query(zones[sliver]) if other != sliver and kept[other]]
        shared = shapely.length(shapely.intersection(zones[near], zones[sliver]))
        if shared.any():
            host = near[shared.argmax()]
            zones[host], kept[sliver] = zones[host] | zones[sliver], False
    return zones[kept], codes[kept]
