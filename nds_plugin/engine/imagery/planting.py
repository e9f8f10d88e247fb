"""From a planter's log to variety blocks, and from those to the parts of a field that are judged apart."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS
from rasterio.features import rasterize
from scipy import ndimage, sparse, spatial

from nds_plugin.engine.geo.arrays import Floats, Integers, Mask
from nds_plugin.engine.geo.grid import Grid, utm_epsg
from nds_plugin.engine.geo.labels import nearest_labels, outline_labels, wide_parts
from nds_plugin.engine.geo.point_tables import read_any_log
from nds_plugin.engine.geo.vectors import Features, Geometries, for_rasterio, polygons_of, rasterize_on
from nds_plugin.engine.imagery.plots import SMALLEST_FIELD_M2, Outline
from nds_plugin.engine.imagery.variety_names import VARIETY, is_wanted, varieties_in, was_seeded
from nds_plugin.jobs.errors import NdsError

MIXED = "mixed"  # where varieties change every few rows, too finely for a flight to tell them apart
FINEST_PIXEL_M = 0.5
MOST_PIXELS = 3_000_000
HALF_SWATH_M = 20  # of the widest planter
NARROWEST_STRIP_M = 3
SMOOTHING_PX = 5
SITE_CELL_M = 100
FARTHEST_DEGREES = 3


def read_planting(path: Path) -> Features:
    """The variety blocks of a planter's log of points, lines or swaths: a row and a `variety` for each."""
    log = _seeded_records(path)
    names, numbers = np.unique(log.columns[VARIETY], return_inverse=True)
    varieties = [*names.tolist(), MIXED]
    pieces: dict[str, list[shapely.Geometry]] = {}
    for rows in _sites(log.geometries):
        site = _label_site(log.geometries[rows], numbers[rows] + 1, log.crs.to_epsg() or 0, mixed=len(varieties))
        for number, shape in site.items():
            pieces.setdefault(varieties[number - 1], []).append(shape)
    if not pieces:
        raise NdsError(f"{path.name} has too few records to show what was planted where: export the whole field's log.")
    blocks = np.array([shapely.union_all(shapes) for shapes in pieces.values()], object)
    return Features(blocks, log.crs, {VARIETY: np.array(list(pieces), object)})


def cut_by_variety(outline: Outline, blocks: Features, source_pixel_m: float = 0) -> list[Outline]:
    """The parts of `outline` that are judged apart: one for each variety. Ground with none joins the nearest.

    `blocks` are in the outline's coordinates, and later ones win. Varieties that have too little ground, or only
    strips that pixels of `source_pixel_m` cannot resolve, share a part, or else go with their neighbours.
    """
    blocks = blocks.take(shapely.intersects(blocks.geometries, outline.shape))
    if not len(blocks.geometries):
        return [outline]
    names, numbers = np.unique(blocks.columns[VARIETY].astype(str), return_inverse=True)
    varieties = ["", *names.tolist(), MIXED]
    scarce = len(names) + 1
    grid = _grid_round(np.array([outline.shape]), blocks.crs.to_epsg() or 0)
    inside = rasterize_on(grid, [outline.shape])
    labels = _burn(blocks.geometries, numbers + 1, grid)
    labels *= inside
    for number in np.unique(labels[inside & (labels > 0)]):
        if not _is_enough(labels == number, grid, source_pixel_m):
            labels[labels == number] = scarce
    if not _is_enough(labels == scarce, grid, source_pixel_m):
        labels[labels == scarce] = 0
    if len(np.unique(labels[labels > 0])) < 2:
        return [outline]
    shapes = outline_labels(nearest_labels(labels)[0], grid.transform, SMOOTHING_PX)
    return [
        replace(outline, shape=shapely.multipolygons(polygons_of(shape & outline.shape)), variety=varieties[number])
        for number, shape in shapes.items()
    ]


def _is_enough(ground: Mask, grid: Grid, source_pixel_m: float) -> bool:
    """Whether enough of it lies more than a source pixel from its edge."""
    inner = ndimage.minimum_filter(ground, 2 * int(source_pixel_m / grid.pixel_m) + 1) if source_pixel_m > 2 else ground
    return bool(np.count_nonzero(inner) * grid.pixel_m**2 >= 1.05 * SMALLEST_FIELD_M2)


def _seeded_records(path: Path) -> Features:
    """Those of every layer that name a variety, in metres, without the positions of a receiver that had no fix."""
    shapes = []
    varieties = []
    for layer in read_any_log(path, is_wanted):
        layer = layer.take(was_seeded(layer) & (shapely.get_num_coordinates(layer.geometries) > 0))
        if (names := varieties_in(layer, path.name)) is not None:
            shapes.append(layer.take(names != "").to_crs(4326).geometries)
            varieties.append(names[names != ""])
    if not shapes:
        raise NdsError(
            f"{path.name} has no column that names the variety, such as Variety, Hybrid or Product:"
            f" export the log with one, or rename it to '{VARIETY}'."
        )
    log = Features(np.concatenate(shapes), CRS(4326), {VARIETY: np.concatenate(varieties)})
    corners = shapely.bounds(log.geometries)[:, :2]
    has_fix = corners.any(axis=1) & (np.abs(corners) <= (360, 84)).all(axis=1)
    if not has_fix.any():
        raise NdsError(f"{path.name} lies nowhere on Earth in its coordinate system: set the right CRS.")
    middle = np.quantile(corners[has_fix], 0.5, axis=0, method="nearest")
    is_near = (np.abs((corners - middle + 180) % 360 - 180) < FARTHEST_DEGREES).all(axis=1)
    return log.take(has_fix & is_near).to_crs(utm_epsg(*middle))


def _sites(shapes: Geometries) -> Iterator[Integers]:
    """The rows of each group of records that lie together, so that a farm's log needs no raster of the whole farm."""
    points, rows = shapely.get_coordinates(shapely.segmentize(shapes, SITE_CELL_M), return_index=True)
    cells, cell_of = np.unique((points // SITE_CELL_M) @ (1, 1j), return_inverse=True)
    pairs = spatial.KDTree(np.column_stack([cells.real, cells.imag])).query_pairs(1.5, output_type="ndarray")
    neighbours = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(cells), len(cells)))
    sites, site_of = sparse.csgraph.connected_components(neighbours, directed=False)
    for site in range(sites):
        members = np.unique(rows[site_of[cell_of] == site])
        if len(members) >= 10 or shapely.length(shapes[members]).any():  # or they are stray positions
            yield members


def _label_site(shapes: Geometries, numbers: Integers, epsg: int, mixed: int) -> dict[int, shapely.Geometry]:
    """Ground takes the variety of the nearest record, as far as the planter reached."""
    grid = _grid_round(shapes, epsg)
    labels, distance_px = nearest_labels(_burn(shapes, numbers, grid))
    planted = _planted(distance_px, HALF_SWATH_M / grid.pixel_m, has_swaths=bool(shapely.area(shapes).any()))
    strip_px = max(2, round(NARROWEST_STRIP_M / grid.pixel_m) - 1)
    clear = np.zeros_like(labels)
    for number in np.unique(numbers):
        clear[wide_parts(labels == number, strip_px)] = number
    clear[wide_parts(clear == 0, 3 * strip_px)] = mixed
    return outline_labels(nearest_labels(clear)[0] * planted, grid.transform, SMOOTHING_PX) if clear.any() else {}


def _planted(distance_px: Floats, half_swath_px: float, has_swaths: bool) -> Integers:
    """The ground between passes, and half a pass round them. Logs give the swath in feet or metres, and do not say."""
    between = ndimage.distance_transform_edt(distance_px <= half_swath_px) > half_swath_px
    reach_px = 0 if has_swaths or not between.any() else np.quantile(distance_px[between], 0.95)
    return np.asarray(between | (distance_px <= reach_px))


def _grid_round(shapes: Geometries, epsg: int) -> Grid:
    west, south, east, north = shapely.total_bounds(shapes)
    pixel_m = max(FINEST_PIXEL_M, math.sqrt((east - west) * (north - south) / MOST_PIXELS))
    return Grid.covering((west, south, east, north), epsg, pixel_m).grown(math.ceil(HALF_SWATH_M / pixel_m) + 2)


def _burn(shapes: Geometries, numbers: Integers, grid: Grid) -> Integers:
    """A raster of each shape's number; later shapes win."""
    labels = np.zeros(grid.shape, np.int32)
    is_point = shapely.get_dimensions(shapes) == 0
    if not is_point.all():
        rasterize(
            zip(for_rasterio(shapes[~is_point]), numbers[~is_point], strict=True), out=labels, transform=grid.transform
        )
    points, rows = shapely.get_coordinates(shapes[is_point], return_index=True)
    across, down = ~grid.transform @ tuple(points.T)
    labels[down.astype(int), across.astype(int)] = numbers[is_point][rows]
    return labels
