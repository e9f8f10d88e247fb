"""The cells that a machine can treat one by one: a section wide, in line with its travel."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
import shapely
from pyproj import CRS, Geod, Transformer
from rasterio.transform import Affine
from scipy import ndimage

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.vectors import Geometries, rasterize_mask, reproject
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.zoning import ZoneSettings

CELL_LENGTH_M = 10  # about what a sprayer covers while a section opens and settles
SAMPLE_SPACING_M = 1
FARTHEST_AB_LINE_M = 2000


@dataclass(frozen=True)
class Cells:
    """Rows follow one another along the direction of travel. Each run of `sections` columns is one pass."""

    transform: Affine
    shape: tuple[int, int]
    width_m: float
    sections: int

    @property
    def cell_ha(self) -> float:
        """The area of one cell."""
        return self.width_m * CELL_LENGTH_M / 10_000

    def mean(self, pixels: Floats | Mask, transform: Affine) -> Floats:
        """The mean of a raster over each cell, counting ground beyond it as 0."""
        total = np.zeros(self.shape, np.float32)
        if not pixels.any():
            return total
        values = pixels.astype(np.float32)
        across, along = (math.ceil(size / SAMPLE_SPACING_M) for size in (self.width_m, CELL_LENGTH_M))
        for column, row in product(range(across), range(along)):
            inside_cell = Affine.translation((column + 0.5) / across, (row + 0.5) / along)
            to_pixel = Affine.translation(-0.5, -0.5) @ ~transform @ self.transform @ inside_cell
            matrix = [[to_pixel.e, to_pixel.d, to_pixel.f], [to_pixel.b, to_pixel.a, to_pixel.c]]
            total += ndimage.affine_transform(values, matrix, output_shape=self.shape, order=0, mode="grid-constant")
        return total / (across * along)

    def across_boom(self, values: Floats) -> Floats:
        """Each cell takes the mean of its pass."""
        return np.asarray(values.reshape(len(values), -1, self.sections).mean(axis=2).repeat(self.sections, axis=1))

    def touching(self, shapes: Geometries) -> Mask:
        """The cells that `shapes` reach at all."""
        return rasterize_mask(shapes, self.shape, self.transform, touched=True)


def lay_cells(field: shapely.Geometry, crs: CRS, settings: ZoneSettings) -> Cells:
    """One pass is centred on the AB line. With none, the first runs along the field's edge."""
    heading, on_line = _course(field, crs, settings)
    turn = Affine.rotation(-heading)
    left, bottom, right, top = shapely.affinity.affine_transform(field, (~turn).to_shapely()).bounds
    boom_m = settings.boom_m
    sections = max(1, round(boom_m / settings.section_m))
    if on_line is not None:
        left -= (left - (~turn @ on_line)[0] + boom_m / 2) % boom_m
    # A spare pass and row all round keep rounding from leaving a hairline of field uncovered.
    shape = (math.ceil((top - bottom) / CELL_LENGTH_M) + 2, (math.ceil((right - left) / boom_m) + 2) * sections)
    corner = Affine.translation(left - boom_m, top + CELL_LENGTH_M)
    return Cells(turn @ corner @ Affine.scale(boom_m / sections, -CELL_LENGTH_M), shape, boom_m / sections, sections)


def from_wgs84(wkt: tuple[str, ...], crs: CRS) -> Geometries:
    """Shapes as jobs and records hold them, in `crs`."""
    return reproject(shapely.from_wkt(np.array(wkt, object)), 4326, crs)


def to_wgs84(shapes: Geometries, crs: CRS) -> tuple[str, ...]:
    """The other way round, to a tenth of a millimetre."""
    return tuple(shapely.to_wkt(reproject(shapes, crs, 4326), 9))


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
