"""A field that has no place on Earth, as the files that a user would have."""

import datetime
from pathlib import Path

import numpy as np
import rasterio
import shapely
from pyproj import CRS

from nds_plugin.engine.geo.arrays import Floats, Integers, Mask
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.geo.vectors import Features, polygonize, write_polygons
from nds_plugin.engine.imagery.colour import typical_colour
from nds_plugin.jobs.results import SampleField
from nds_plugin.lab.simulator.season import Season, simulate

LATEST_FLIGHT = datetime.date(2026, 7, 14)
BOUNDARY_FILE = "boundary.gpkg"
OUTSIDE = 255
SAMPLE_SEED, SAMPLE_PX, SAMPLE_PIXEL_M = 12, 1000, 0.5
_CANOPY = np.array([0.25, 0.44, 0.27])  # the model is blind to a colour cast, but people and the fitness check are not
_EPSG, _WEST_M, _NORTH_M = 32615, 450_000, 4_680_000  # farmland in Iowa


def write_season(season: Season, pixel_m: float, folder: Path) -> list[str]:
    """Dated RGBA flights, the boundary, and the truth on the last day. Returns the flights' names, oldest first."""
    grid = invented_grid(season.field.shape[::-1], pixel_m)
    names = [f"{LATEST_FLIGHT + datetime.timedelta(day)}.tif" for day in season.days]
    for name, image, valid in zip(names, season.images, season.valid, strict=True):
        balanced = image * (_CANOPY / typical_colour(image, valid & season.field))[:, None, None]
        write_flight((balanced.clip(0, 1) * 255).round(), valid, grid, folder / name)
    write_label(season.stressed[-1, 0], season.field, grid, folder)
    outline = shapely.simplify(shapely.multipolygons(polygonize(season.field, grid.transform)[0]), 1.5 * pixel_m)
    write_polygons(Features(np.array([outline]), CRS(_EPSG), {}), folder / BOUNDARY_FILE)
    return names


def write_sample(folder: Path) -> SampleField:
    flights = write_season(simulate(SAMPLE_SEED, size=SAMPLE_PX, pixel_m=SAMPLE_PIXEL_M), SAMPLE_PIXEL_M, folder)
    return SampleField(tuple(flights), BOUNDARY_FILE)


def invented_grid(size: tuple[int, ...], pixel_m: float) -> Grid:
    """`size` is width and height."""
    return Grid(_EPSG, pixel_m, round(_WEST_M / pixel_m), -round(_NORTH_M / pixel_m), *size)


def write_flight(rgb: Floats, valid: Mask, grid: Grid, path: Path) -> None:
    _write(
        np.concatenate([rgb * valid, 255 * valid[None]]).astype(np.uint8), grid, path, photometric="RGB", alpha="YES"
    )


def write_label(stressed: Mask, inside: Mask, grid: Grid, folder: Path) -> Path:
    _write(np.where(inside, stressed, np.uint8(OUTSIDE))[None], grid, folder / "label.tif", nodata=OUTSIDE)
    return folder / "label.tif"


def _write(bands: Integers, grid: Grid, path: Path, **options: str | int) -> None:
    layout = {"driver": "GTiff", "count": len(bands), "dtype": "uint8", "tiled": True}
    with rasterio.open(path, "w", **grid.profile, **layout, compress="deflate", zlevel=1, **options) as dataset:
        dataset.write(bands)
