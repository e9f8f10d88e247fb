"""The cells that a machine can treat one by one: a section or a boom wide, in line with its travel."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
import shapely
from pyproj import CRS, Geod, Transformer
from rasterio.transform import Affine
from scipy import ndimage

from nds_plugin.engine.arrays import Floats
from nds_plugin.engine.prescription.stress_map import StressMap
from nds_plugin.jobs.requests import ZoneSettings

CELL_LENGTH_M = 10  # about what a sprayer covers while a section opens and settles
SAMPLE_SPACING_M = 1


@dataclass(frozen=True)
class Cells:
    """Columns run across the direction of travel and rows along it."""

    transform: Affine
    shape: tuple[int, int]
    width_m: float

    @property
    def cell_ha(self) -> float:
        return self.width_m * CELL_LENGTH_M / 10_000

    def mean(self, pixels: Floats, transform: Affine) -> Floats:
        """The mean of a raster over each cell, counting ground beyond it as 0."""
        across, along = (math.ceil(size / SAMPLE_SPACING_M) for size in (self.width_m, CELL_LENGTH_M))
        total = np.zeros(self.shape, np.float32)
        for column, row in product(range(across), range(along)):
            inside_cell = Affine.translation((column + 0.5) / across, (row + 0.5) / along)
            to_pixel = Affine.translation(-0.5, -0.5) @ ~transform @ self.transform @ inside_cell
            matrix = [[to_pixel.e, to_pixel.d, to_pixel.f], [to_pixel.b, to_pixel.a, to_pixel.c]]
            total += ndimage.affine_transform(pixels, matrix, output_shape=self.shape, order=0, mode="grid-constant")
        return total / (across * along)


def lay_cells(stress: StressMap, settings: ZoneSettings) -> Cells:
    """The first pass runs along the field's edge."""
    if settings.heading_deg is None:
        heading = _long_edge_heading(stress.field)
    else:
        heading = _grid_heading(settings.heading_deg, stress.field.centroid, stress.crs)
    turn = Affine.rotation(-heading)
    west, south, east, north = shapely.affinity.affine_transform(stress.field, (~turn).to_shapely()).bounds
    sections = max(1, round(settings.boom_m / settings.section_m))
    width_m = settings.boom_m / (1 if settings.whole_boom else sections)
    # A spare cell all round keeps rounding from leaving a hairline of field uncovered.
    shape = (math.ceil((north - south) / CELL_LENGTH_M) + 2, math.ceil((east - west) / width_m) + 2)
    corner = Affine.translation(west - width_m, north + CELL_LENGTH_M)
    return Cells(turn @ corner @ Affine.scale(width_m, -CELL_LENGTH_M), shape, width_m)


def _long_edge_heading(field: shapely.Geometry) -> float:
    sides = np.diff(shapely.get_coordinates(shapely.oriented_envelope(field)), axis=0)
    east, north = sides[np.hypot(*sides.T).argmax()]
    return math.degrees(math.atan2(east, north)) % 180


def _grid_heading(true_heading: float, place: shapely.Point, crs: CRS) -> float:
    """Grid north is up to 3 degrees off true north, which would be two boom widths in a kilometre."""
    to_grid = Transformer.from_crs(4326, crs, always_xy=True)
    longitude, latitude = to_grid.transform(place.x, place.y, direction="INVERSE")
    east, north = to_grid.transform(*Geod(ellps="WGS84").fwd(longitude, latitude, true_heading, 100)[:2])
    return math.degrees(math.atan2(east - place.x, north - place.y))
