"""Fields that have no place on Earth, as the files that a user would have. The sample field is one."""

from pathlib import Path

import numpy as np
import rasterio
import shapely
from PIL import Image
from pyproj import CRS

from nds_plugin.bundled import RESOURCES
from nds_plugin.engine.geo.arrays import Floats, Integers, Mask
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.geo.vectors import Features, polygonize, write_polygons
from nds_plugin.jobs.results import SampleField

SAMPLE_FOLDER = RESOURCES / "sample"
SAMPLE_NAME = "Sample field"
SAMPLE_PIXEL_M = 0.5
STORED_LABEL = "label.png"
BOUNDARY_FILE = "boundary.gpkg"
LABEL_FILE = "label.tif"
OUTSIDE = 255  # in a label, where 1 is stress and 0 is healthy crop

# Farmland in Iowa.
_EPSG = 32615
_WEST_M = 450_000
_NORTH_M = 4_680_000


def write_sample(folder: Path) -> SampleField:
    """Writes the sample field's three flights, its boundary and its label into `folder`, from stored pictures."""
    label = np.asarray(Image.open(SAMPLE_FOLDER / STORED_LABEL))
    inside = label != OUTSIDE
    grid = invented_grid(inside.shape, SAMPLE_PIXEL_M)
    flights = []
    for picture in sorted(SAMPLE_FOLDER.glob("*.webp")):
        red, green, blue, alpha = np.moveaxis(np.asarray(Image.open(picture).convert("RGBA")), -1, 0)
        name = f"{picture.stem}.tif"
        write_flight(np.stack([red, green, blue]), alpha > 0, grid, folder / name)
        flights.append(name)
    write_label(label == 1, inside, grid, folder)
    write_boundary(inside, grid, folder, name=SAMPLE_NAME)
    return SampleField(tuple(flights), BOUNDARY_FILE)


def invented_grid(shape: tuple[int, ...], pixel_m: float) -> Grid:
    """A place for an image of `shape`, which is rows and columns."""
    rows, columns = shape
    return Grid(_EPSG, pixel_m, round(_WEST_M / pixel_m), -round(_NORTH_M / pixel_m), columns, rows)


def write_flight(rgb: Floats | Integers, valid: Mask, grid: Grid, path: Path) -> None:
    """Writes (3, rows, columns) values from 0 to 255 as an RGBA GeoTIFF that is transparent outside `valid`."""
    bands = np.concatenate([rgb * valid, 255 * valid[None]])
    _write(bands.astype(np.uint8), grid, path, photometric="RGB", alpha="YES")


def write_label(stressed: Mask, inside: Mask, grid: Grid, folder: Path) -> Path:
    """Writes the truth about a field as training reads it, and returns the file."""
    label = np.where(inside, stressed, np.uint8(OUTSIDE))
    _write(label[None], grid, folder / LABEL_FILE, nodata=OUTSIDE)
    return folder / LABEL_FILE


def write_boundary(inside: Mask, grid: Grid, folder: Path, *, name: str | None = None) -> None:
    """Writes the outline of `inside`, with a `name` column if the field has a name."""
    polygons, _ = polygonize(inside, grid.transform)
    outline = shapely.simplify(shapely.multipolygons(polygons), 1.5 * grid.pixel_m)
    columns = {"name": np.array([name], object)} if name else {}
    write_polygons(Features(np.array([outline]), CRS(grid.epsg), columns), folder / BOUNDARY_FILE)


def _write(bands: Integers, grid: Grid, path: Path, **options: str | int) -> None:
    layout = {"driver": "GTiff", "count": len(bands), "dtype": "uint8", "tiled": True}
    with rasterio.open(path, "w", **grid.profile, **layout, compress="deflate", zlevel=1, **options) as dataset:
        dataset.write(bands)
