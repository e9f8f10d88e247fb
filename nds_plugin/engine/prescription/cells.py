"""The cells that a machine can treat one by one: a section wide, and as long as its shortest zone."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
import shapely
from pyproj import CRS, Geod, Transformer
from rasterio.transform import Affine
from scipy import ndimage

from nds_plugin.engine.geo.arrays import Floats, Integers, Mask
from nds_plugin.engine.geo.vectors import Geometries, rasterize_mask
from nds_plugin.engine.geo.wkt import from_wgs84
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.zoning import ZoneSettings

SAMPLE_SPACING_M = 1
STEPS_PER_CELL = 20  # in which the place where a pass meets the field's edge is found
FARTHEST_AB_LINE_M = 2000


@dataclass(frozen=True)
class Cells:
    """Rows follow one another along the direction of travel. Each run of `sections` columns is one pass.

    A cell that the field's edge cuts short is measured together with the next along the pass, so both get one class.
    """

    transform: Affine
    width_m: float
    length_m: float
    sections: int
    groups: Integers  # a number for each cell, shared by those that are measured together

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        rows, columns = self.groups.shape
        return rows, columns

    @property
    def cell_ha(self) -> float:
        """The area of one cell."""
        return self.width_m * self.length_m / 10_000

    def averager(self, shape: tuple[int, ...], transform: Affine) -> Callable[[Floats | Mask], Floats]:
        """A function that gives each cell's mean of any raster on these pixels, counting ground beyond it as 0."""
        across, along = (math.ceil(size / SAMPLE_SPACING_M) for size in (self.width_m, self.length_m))
        to_pixels = Affine.translation(-0.5, -0.5) @ ~transform @ self.transform
        samples = _pixels_under(self.shape, shape, to_pixels, across, along)

        def mean(pixels: Floats | Mask) -> Floats:
            total = np.zeros(self.shape, np.float32)
            if not pixels.any():
                return total
            by_number = np.insert(pixels.astype(np.float32), 0, 0)
            for sample in samples:
                total += by_number.take(sample)
            return self._pooled(total / len(samples))

        return mean

    def across_boom(self, values: Floats) -> Floats:
        """Each cell takes the mean of its pass."""
        return np.asarray(values.reshape(len(values), -1, self.sections).mean(axis=2).repeat(self.sections, axis=1))

    def touching(self, shapes: Geometries) -> Mask:
        """The cells that `shapes` reach at all."""
        return self._pooled(rasterize_mask(shapes, self.shape, self.transform, touched=True)) > 0

    def _pooled(self, values: Floats | Mask) -> Floats:
        totals = np.bincount(self.groups.ravel(), values.ravel())
        return np.asarray(totals[self.groups] / np.bincount(self.groups.ravel())[self.groups], np.float32)


def lay_cells(field: shapely.Geometry, crs: CRS, settings: ZoneSettings) -> Cells:
    """One pass is centred on the AB line. With none, the first runs along the field's edge."""
    heading, on_line = _course(field, crs, settings)
    turn = Affine.rotation(-heading)
    left, bottom, right, top = shapely.affinity.affine_transform(field, (~turn).to_shapely()).bounds
    boom_m = settings.boom_m
    length_m = settings.machine.shortest_zone_m
    sections = max(1, round(boom_m / settings.section_m))
    if on_line is not None:
        left -= (left - (~turn @ on_line)[0] + boom_m / 2) % boom_m
    # A spare pass and row all round keep rounding from leaving a hairline of field uncovered.
    shape = (math.ceil((top - bottom) / length_m) + 2, (math.ceil((right - left) / boom_m) + 2) * sections)
    corner = Affine.translation(left - boom_m, top + length_m)
    transform = turn @ corner @ Affine.scale(boom_m / sections, -length_m)
    groups = _join_short_ends(field, transform, shape, sections if settings.whole_boom else 1)
    return Cells(transform, boom_m / sections, length_m, sections, groups)


@lru_cache(maxsize=1)  # another threshold or mark leaves the cells where they are
def _pixels_under(
    cells_shape: tuple[int, int], pixels_shape: tuple[int, ...], to_pixels: Affine, across: int, along: int
) -> list[Integers]:
    """For each of `across` by `along` spots in a cell, the number of the pixel under it in every cell, or 0."""
    numbers = np.arange(1, math.prod(pixels_shape) + 1, dtype=np.int32).reshape(pixels_shape)
    samples = []
    for column, row in product(range(across), range(along)):
        spot = to_pixels @ Affine.translation((column + 0.5) / across, (row + 0.5) / along)
        matrix = [[spot.e, spot.d, spot.f], [spot.b, spot.a, spot.c]]
        samples.append(ndimage.affine_transform(numbers, matrix, 0, cells_shape, order=0, mode="grid-constant"))
    return samples


def _join_short_ends(field: shapely.Geometry, transform: Affine, shape: tuple[int, int], together: int) -> Integers:
    """Numbers the cells, giving one that the field's edge cuts short the number of its neighbour in the field.

    Each lane of `together` columns changes rate as one, so it is in the field wherever any part of it is.
    """
    rows, columns = shape
    inner = np.array([field.buffer(-0.01, join_style="mitre")])  # or a lane would touch the field that lies beside it
    fine = transform @ Affine.scale(together, 1 / STEPS_PER_CELL)
    steps = rasterize_mask(inner, (rows * STEPS_PER_CELL, columns // together), fine, touched=True)
    steps = steps.reshape(rows, STEPS_PER_CELL, -1)
    is_short = steps.sum(axis=1) < STEPS_PER_CELL
    is_crossed = steps[:-1, -1] & steps[1:, 0]  # the field runs on from a row into the next
    is_joined = is_crossed & (is_short[:-1] | is_short[1:])
    starts_group = np.vstack([np.zeros_like(is_joined[:1]), ~is_joined])
    return np.asarray(starts_group.cumsum(axis=0).repeat(together, axis=1) * columns + np.arange(columns))


def _course(field: shapely.Geometry, crs: CRS, settings: ZoneSettings) -> tuple[float, tuple[float, float] | None]:
    """Degrees from grid north, and a point that the machine drives over, if one is known."""
    if settings.ab_line:
        (line,) = from_wgs84((settings.ab_line,), crs)
        points = shapely.get_coordinates(line)
        start, *_, end = points
        if not line.distance(field) < FARTHEST_AB_LINE_M:
            raise NdsError("The AB line is far from this field: choose this field's line, or a heading.")
        if line.length < 1 or shapely.distance(shapely.points(points), shapely.LineString([start, end])).max() > 1:
            raise NdsError("The AB line is not one straight line: choose a straight one, or a heading.")
        return _bearing(end - start), tuple(start)
    if settings.heading_deg is not None:
        return _grid_heading(settings.heading_deg, field.centroid, crs), None
    sides = np.diff(shapely.get_coordinates(shapely.oriented_envelope(field)), axis=0)
    # Rounded, so that a remembered boundary's last digits cannot start the passes from the other side.
    return round(_bearing(sides[np.hypot(*sides.T).argmax()]), 4) % 180, None


def _grid_heading(true_heading: float, place: shapely.Point, crs: CRS) -> float:
    """Grid north is up to 3 degrees off true north, which would be two boom widths in a kilometre."""
    to_grid = Transformer.from_crs(4326, crs, always_xy=True)
    longitude, latitude = to_grid.transform(place.x, place.y, direction="INVERSE")
    ahead = to_grid.transform(*Geod(ellps="WGS84").fwd(longitude, latitude, true_heading, 100)[:2])
    return _bearing(np.subtract(ahead, (place.x, place.y)))


def _bearing(east_north: Floats) -> float:
    return math.degrees(math.atan2(*east_north))
