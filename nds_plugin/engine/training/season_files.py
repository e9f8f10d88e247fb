"""A simulated season as the files that a user would have."""

import datetime
from pathlib import Path

import numpy as np
import rasterio
import shapely
from pyproj import CRS

from nds_plugin.engine.arrays import Integers
from nds_plugin.engine.grid import Grid
from nds_plugin.engine.imagery.colour import typical_colour
from nds_plugin.engine.training.simulator.season import Season
from nds_plugin.engine.vectors import Features, trace, write_polygons

LATEST_FLIGHT = datetime.date(2026, 7, 14)
LABEL_FILE = "label.tif"
BOUNDARY_FILE = "boundary.gpkg"
OUTSIDE = 255
_CANOPY = np.array([0.25, 0.44, 0.27])  # the model is blind to a colour cast, but people and the fitness check are not
_EPSG, _WEST_M, _NORTH_M = 32615, 450_000, 4_680_000  # farmland in Iowa


def write_season(season: Season, pixel_m: float, folder: Path) -> list[str]:
    """Dated RGBA flights, the boundary, and the truth on the last day. Returns the flights' names, oldest first."""
    rows, columns = season.field.shape
    grid = Grid(_EPSG, pixel_m, round(_WEST_M / pixel_m), -round(_NORTH_M / pixel_m), columns, rows)
    names = [f"{LATEST_FLIGHT + datetime.timedelta(day)}.tif" for day in season.days]
    for name, image, seen in zip(names, season.images, season.seen, strict=True):
        balanced = image * (_CANOPY / typical_colour(image, seen & season.field))[:, None, None]
        rgba = (np.concatenate([balanced.clip(0, 1) * seen, seen[None]]) * 255).round().astype(np.uint8)
        _write(rgba, grid, folder / name, photometric="RGB", alpha="YES")
    label = np.where(season.field, season.stressed[-1, :1], np.uint8(OUTSIDE))
    _write(label, grid, folder / LABEL_FILE, nodata=OUTSIDE)
    outline = shapely.simplify(shapely.multipolygons(trace(season.field, grid.transform)[0]), 1.5 * pixel_m)
    write_polygons(Features(np.array([outline]), CRS(_EPSG), {}), folder / BOUNDARY_FILE)
    return names


def _write(bands: Integers, grid: Grid, path: Path, **options: str | int) -> None:
    profile = {"driver": "GTiff", "count": len(bands), "dtype": "uint8", "tiled": True, "compress": "deflate"}
    with rasterio.open(path, "w", **grid.profile, **profile, **options) as dataset:
        dataset.write(bands)
