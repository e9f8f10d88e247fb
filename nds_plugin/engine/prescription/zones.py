"""Application zones: machine cells of one class joined into polygons, which together cover the field."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from rasterio.transform import Affine

from nds_plugin.engine.analysis.stress_map import RunMaps
from nds_plugin.engine.analysis.unsure import unsure_pixels
from nds_plugin.engine.geo.arrays import Integers
from nds_plugin.engine.geo.vectors import Features, Geometries, polygonize, polygons_of
from nds_plugin.engine.prescription.cells import Cells, lay_cells
from nds_plugin.engine.prescription.check_strips import lay_strips, strip_cells
from nds_plugin.engine.prescription.classes import CHECK, NO_SPRAY, Grading, classify
from nds_plugin.engine.prescription.tally import Tally
from nds_plugin.jobs.results import Zoning
from nds_plugin.jobs.zoning import ZoneSettings

SLIVER_M2 = 5


@dataclass(frozen=True)
class Drawing:
    """Zones with their classes, and what they add up to."""

    zones: Features
    zoning: Zoning  # with no file yet
    strips: list[shapely.Geometry]  # the check strips that were held, then any new ones


def make_zones(
    maps: RunMaps, settings: ZoneSettings, marks: Features | None = None, strips: Sequence[shapely.Geometry] = ()
) -> Drawing:
    """Zones that follow `marks`, and keep the check strips that are given before they lay any others."""
    wanted = settings.check_strips or 0
    grading = Grading.of(maps, settings, marks)
    tally = Tally(settings, grading.class_names)
    all_strips = []
    outlines = []
    classes = []
    for stress in maps.read(marks):
        cells = lay_cells(stress.field, stress.crs, settings)
        unsure = unsure_pixels(stress, settings.threshold)
        cell_codes, treatable_ha = classify(stress, unsure, cells, settings, grading)
        held = [strip for strip in strips if strip.intersects(stress.field)][:wanted]
        own_strips = held + lay_strips(cells, treatable_ha, held, wanted - len(held))
        cell_codes[strip_cells(cells, own_strips) & (cell_codes != NO_SPRAY)] = CHECK
        zones, codes = _cut(stress.field, cells, cell_codes)
        tally.add(stress, unsure, zones, codes)
        all_strips += own_strips
        outlines.append(zones)
        classes.append(codes)
    zones = np.concatenate(outlines)
    codes = np.concatenate(classes)
    columns = {
        "class": np.array(grading.class_names, object)[codes],
        "area_ha": (shapely.area(zones) / 10_000).round(6),
        "sufficiency": tally.sufficiency_by_code[codes],
    }
    # A field that this run shows only in part keeps its other strips.
    unflown = [strip for strip in strips if wanted and not shapely.intersects(strip, maps.fields).any()]
    return Drawing(Features(zones, maps.crs, columns), tally.zoning(), all_strips + unflown)


def _cut(field: shapely.Geometry, cells: Cells, cell_codes: Integers) -> tuple[Geometries, Integers]:
    """Done in cell coordinates, where neighbours share their edges exactly."""
    blocks, _ = polygonize(cell_codes, Affine.identity())
    field = shapely.affinity.affine_transform(field, (~cells.transform).to_shapely())
    edges = shapely.union_all([field.boundary, *shapely.boundary(blocks)], grid_size=1e-4)
    faces = polygons_of(shapely.polygonize([edges]))
    points = shapely.point_on_surface(faces)
    inside = shapely.contains(field, points) & (shapely.area(faces) > 1e-6)
    columns, rows = shapely.get_coordinates(points[inside]).astype(int).T
    zones, codes = _absorb_slivers(faces[inside], cell_codes[rows, columns], SLIVER_M2 / (cells.cell_ha * 10_000))
    return shapely.transform(zones, lambda xy: np.column_stack(cells.transform @ tuple(xy.T))), codes


def _absorb_slivers(zones: Geometries, codes: Integers, smallest: float) -> tuple[Geometries, Integers]:
    """Joins each scrap that the field's edge cuts off to the neighbour with which it shares the most."""
    index = shapely.STRtree(zones.copy())
    kept = np.ones(len(zones), bool)
    for sliver in np.flatnonzero((shapely.area(zones) < smallest) & (codes != NO_SPRAY)):
        near = [other for other in index.query(zones[sliver]) if other != sliver and kept[other]]
        shared = shapely.length(shapely.intersection(zones[near], zones[sliver]))
        if shared.any():
            host = near[shared.argmax()]
            zones[host] |= zones[sliver]
            kept[sliver] = False
    return zones[kept], codes[kept]
