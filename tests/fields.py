"""Making and comparing rasters and polygons for tests."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from pyproj import CRS
from rasterio.transform import Affine
from rasterio.vrt import WarpedVRT

from nds_plugin.engine.cli import main
from nds_plugin.engine.geo.vectors import Features, read_polygons, write_polygons
from nds_plugin.jobs.requests import Flight
from nds_plugin.lab.training.scores import iou

STORED = Path(__file__).with_name("stored")
SEED = 1
PIXEL_M = 0.5
EPSG = 32615
WEST, NORTH = 450_000, 4_680_000


def nds(*arguments):
    """Runs the command, and returns its exit status."""
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


def gdal(program, *arguments, cwd=None):
    """Runs one of GDAL's own programs, which the engine's wheels lack."""
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    subprocess.run([program, *arguments], cwd=cwd, check=True, capture_output=True)


def flights(paths, **settings):
    return tuple(Flight((path,), **settings) for path in paths)


def read_flight(path):
    """Red, green and blue; where they are imagery; and the georeference."""
    with rasterio.open(path) as dataset:
        return dataset.read((1, 2, 3)), dataset.read(4) > 0, {"crs": dataset.crs, "transform": dataset.transform}


def write_raster(path, bands, edit=lambda dataset: None, **profile):
    bands = np.asarray(bands)
    size = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    path.parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(path, "w", **{"driver": "GTiff", **size, "dtype": bands.dtype, **profile}) as dataset:
        edit(dataset)
        dataset.write(bands)
    return path


def write_rgba(path, rgb, valid, place):
    return write_raster(path, [*(rgb * valid), valid * np.uint8(255)], photometric="RGB", alpha="YES", **place)


def write_probability(run, values, pixel_m=1, west=WEST, north=NORTH, epsg=EPSG):
    transform = Affine(pixel_m, 0, west, 0, -pixel_m, north)
    write_raster(run / "probability.tif", np.float32([values]), crs=epsg, transform=transform, nodata=np.nan)
    return run


def write_shapes(path, shapes, epsg=EPSG, **columns):
    values = {
        name: np.array(column, object if isinstance(column[0], str) else float) for name, column in columns.items()
    }
    write_polygons(Features(np.array(shapes, object), CRS(EPSG), values).to_crs(epsg), path)
    return path


def box(left, top, right, bottom):
    """In metres from the top left corner of the test rasters."""
    return shapely.box(WEST + left, NORTH - bottom, WEST + right, NORTH - top)


def spot(right, down):
    return shapely.Point(WEST + right, NORTH - down)


def wgs84(shape):
    """As WKT."""
    return Features(np.array([shape]), CRS(EPSG), {}).to_crs(4326).geometries[0].wkt


def write_notes(path, *notes):
    """Each is a shape, its stress and its cause."""
    shapes, stress, causes = zip(*notes, strict=True)
    columns = [np.array(stress), np.array(causes, object)]
    path.unlink(missing_ok=True)
    place = {"geometry_type": "Unknown", "crs": f"EPSG:{EPSG}"}
    pyogrio.raw.write(str(path), shapely.to_wkb(shapes), columns, ["stress", "cause"], **place)
    return path


def patch_at(run, right, down):
    patches = read_polygons(run / "stress.gpkg").geometries
    (patch,) = patches[shapely.intersects(patches, spot(right, down))]
    return patch


def share_at(rate, path, shape):
    """How much of `shape` the zones or the export in `path` give that rate."""
    zones = read_polygons(path).to_crs(EPSG).areas()
    chosen = zones.geometries[np.isclose(zones.columns["rate"], rate)]
    return shapely.area(shapely.intersection(chosen, shape)).sum() / shape.area


def ground(name, path):
    """The zones of that class, as one shape."""
    zones = read_polygons(path).to_crs(EPSG).areas()
    return shapely.union_all(zones.geometries[zones.columns["class"] == name])


def probability(run, like=None):
    """A run's map, on the grid of the run `like`."""
    with rasterio.open((like or run) / "probability.tif") as reference, rasterio.open(run / "probability.tif") as own:
        grid = {name: reference.profile[name] for name in ("crs", "transform", "width", "height")}
        with WarpedVRT(own, **grid) as warped:
            return warped.read(1)


def probability_at(run, right_m, down_m):
    with rasterio.open(run / "probability.tif") as dataset:
        return next(dataset.sample([(WEST + right_m, NORTH - down_m)]))[0]


def agreement(run, clean):
    return iou(probability(run, like=clean) >= 0.5, probability(clean) >= 0.5)
