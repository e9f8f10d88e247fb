"""Where a scout should go: into the main patches and unsure blocks, and to healthy crop to compare them with."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
import shapely
from pyproj import CRS
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT
from scipy import ndimage

from nds_plugin.agronomy.coverage import is_judged
from nds_plugin.agronomy.measures import Measures
from nds_plugin.engine.analysis.patches import read_patches
from nds_plugin.engine.analysis.points import beyond_reach
from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.geo.vectors import Features, Geometries, polygonal, rasterize_on, read_features
from nds_plugin.jobs.findings import HEALTHY_STOP, UNSURE_STOP, patch_name
from nds_plugin.jobs.options import MIN_AREA
from nds_plugin.records.run import PROBABILITY_FILE, SUFFICIENCY_FILE, RunFolder, unsure_of

MOST_PATCHES = 20
STOP_LETTERS = "abcde"  # of the stops in one large patch
SPECK_HA = MIN_AREA.default  # anything smaller is not treated, and is hard to find on foot
HEALTHY_TEXT = "Healthy crop to compare with"
UNSURE_TEXT = "another variety or short?"
HEALTHY_PROBABILITY = 0.2  # at most
HEALTHY_SUFFICIENCY = 0.97  # at least, or as good as the better half of the field
CLEARANCE_M = 20  # from the healthy point to any doubtful crop, and to the field's edge
SEARCH_PX = 800


@dataclass(frozen=True)
class Stop:
    """A place to walk to."""

    name: str
    point: shapely.Point
    about: str
    patch: int | None = None


def numbered_patches(run: RunFolder, zones: Path | None = None) -> Features:
    """The patches with their `number`: their lasting id or, in a run that has none, their place in its file."""
    patches = read_patches(run, zones)
    numbers = patches.columns.get("id", np.arange(1, len(patches.geometries) + 1))
    return Features(patches.geometries, patches.crs, patches.columns | {"number": numbers.astype(int)})


def unsure_blocks(run: RunFolder, crs: CRS, zones: Path | None = None) -> Features:
    """The unsure blocks that go with `zones`, or with the run's latest zones, with their `number`."""
    path = unsure_of(run.path / (zones or run.latest_zones).name)
    blocks = read_features(path).areas().to_crs(crs) if path.exists() else Features(np.empty(0, object), crs, {})
    return Features(blocks.geometries, crs, blocks.columns | {"number": np.arange(1, len(blocks.geometries) + 1)})


def without_specks(areas: Features) -> Features:
    """Those that are large enough to visit and to list."""
    return areas.take(shapely.area(areas.geometries) >= SPECK_HA * 10_000)


def unjudged(areas: Features, marks: Geometries) -> Features:
    """The unmarked ground of those that no scout has judged, largest and most certain first."""
    unmarked = shapely.difference(areas.geometries, shapely.union_all(marks))
    sizes = shapely.area(areas.geometries)
    is_open = ~np.array(list(map(is_judged, sizes, sizes - shapely.area(unmarked), strict=True)), bool)
    left = Features(unmarked, areas.crs, areas.columns).take(is_open).areas()
    certainty = np.nan_to_num(left.columns.get("mean_probability", 1), nan=1)
    return left.take(np.argsort(-shapely.area(left.geometries) * certainty, kind="stable"))


def patch_stops(patches: Features, measures: Measures) -> list[Stop]:
    """Those in the first patches."""
    stops = []
    for row, number in enumerate(patches.columns["number"][:MOST_PATCHES].tolist()):
        stops += _stops_in(patches.geometries[row], patch_name(number), _about(patches, row, measures), number)
    return stops


def block_stops(blocks: Features, measures: Measures) -> list[Stop]:
    """Those in the unsure blocks."""
    stops = []
    for row, number in enumerate(blocks.columns["number"]):
        about = f"{_about(blocks, row, measures)}, {UNSURE_TEXT}"
        stops += _stops_in(blocks.geometries[row], f"{UNSURE_STOP} {number}", about)
    return stops


def heart(shape: shapely.Geometry) -> shapely.Point:
    """The point farthest from the edge, so that a phone's error still leaves the scout inside."""
    return shapely.get_point(shapely.maximum_inscribed_circle(shape, 0.5), 0)


def healthy_stop(run: RunFolder, doubtful: Geometries, near: shapely.Point) -> Stop | None:
    """The nearest place to `near` that lies well inside healthy crop, and away from all that is `doubtful`."""
    if not (run.path / PROBABILITY_FILE).exists():
        return None
    with rasterio.open(run.path / PROBABILITY_FILE) as dataset:
        west, south, east, north = dataset.bounds
        pixel_m = max(2, max(east - west, north - south) / SEARCH_PX)
        grid = Grid.covering(dataset.bounds, dataset.crs.to_epsg(), pixel_m).grown(3)
    is_healthy = (_averaged(run.path / PROBABILITY_FILE, grid) <= HEALTHY_PROBABILITY) & ~rasterize_on(grid, doubtful)
    if (run.path / SUFFICIENCY_FILE).exists() and is_healthy.any():
        sufficiency = ndimage.uniform_filter(np.nan_to_num(_averaged(run.path / SUFFICIENCY_FILE, grid)), 3)
        is_healthy &= sufficiency >= min(HEALTHY_SUFFICIENCY, np.median(sufficiency[is_healthy]))
    if not is_healthy.any():
        return None
    depth_m = ndimage.distance_transform_edt(is_healthy) * pixel_m
    rows, columns = np.nonzero(depth_m >= min(CLEARANCE_M, depth_m.max()))
    easts, norths = grid.transform @ (columns + 0.5, rows + 0.5)
    nearest = np.hypot(easts - near.x, norths - near.y).argmin()
    return Stop(HEALTHY_STOP, shapely.Point(easts[nearest], norths[nearest]), HEALTHY_TEXT)


def _stops_in(shape: shapely.Geometry, name: str, about: str, patch: int | None = None) -> list[Stop]:
    """One or, where a point does not reach it all, several with a letter each."""
    points = [heart(shape)]
    rest = shape
    while len(points) < len(STOP_LETTERS):
        rest = polygonal(rest & beyond_reach(shape, points[-1]))
        if rest.area < SPECK_HA * 10_000:
            break
        points.append(heart(rest))
    if len(points) == 1:
        return [Stop(name, points[0], about, patch)]
    return [Stop(name + letter, point, about, patch) for letter, point in zip(STOP_LETTERS, points, strict=False)]


def _averaged(path: Path, grid: Grid) -> Floats:
    average = Resampling.average
    with rasterio.open(path) as dataset, WarpedVRT(dataset, resampling=average, nodata=np.nan, **grid.profile) as view:
        return np.asarray(view.read(1))


def _about(areas: Features, row: int, measures: Measures) -> str:
    area = measures.area(areas.geometries[row].area / 10_000)
    for column, words in (("sufficiency", "sufficiency {:.2f}"), ("mean_probability", "probability {:.0%}")):
        if column in areas.columns and np.isfinite(value := areas.columns[column][row]):
            return f"{area}, {words.format(value)}"
    return area
