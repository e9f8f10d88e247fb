"""Making and comparing rasters and polygons for the tests of both sides. It owes nothing to the engine."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from pyproj import Transformer
from rasterio.transform import Affine
from rasterio.vrt import WarpedVRT

import build
from nds_plugin.jobs.requests import Flight

STORED = Path(__file__).with_name("stored")
SEED = 1
PIXEL_M = 0.5
EPSG = 32615
WEST, NORTH = 450_000, 4_680_000


class Layer(NamedTuple):
    geometries: np.ndarray
    columns: dict


def gdal(program, *arguments, cwd=None):
    """Runs one of GDAL's own programs, which the engine's wheels lack, in QGIS's environment."""
    if not build.QGIS_PYTHON.exists():
        pytest.skip(f"{program} is not installed")
    build.call(program, *arguments, cwd=cwd, env=build.in_qgis())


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
    geometries = shapely.to_wkb(reprojected(shapes, EPSG, epsg))
    kind = {"geometry_type": "MultiPolygon", "promote_to_multi": True, "crs": f"EPSG:{epsg}"}
    version = {"VERSION": "1.3"} if path.suffix == ".gpkg" else {}  # older QGIS warns about 1.4
    pyogrio.raw.write(str(path), geometries, list(values.values()), list(values), dataset_options=version, **kind)
    return path


def read_layer(path):
    """A file's first layer, in the coordinate system of the test rasters."""
    about, _, geometries, values = pyogrio.raw.read(path, layer=0)
    shapes = shapely.make_valid(reprojected(shapely.from_wkb(geometries), about["crs"], EPSG))
    return Layer(shapes, dict(zip(about["fields"], values, strict=True)))


def reprojected(shapes, source, target):
    return shapely.transform(shapes, Transformer.from_crs(source, target, always_xy=True).transform, interleaved=False)


def box(left, top, right, bottom):
    """In metres from the top left corner of the test rasters."""
    return shapely.box(WEST + left, NORTH - bottom, WEST + right, NORTH - top)


def spot(right, down):
    return shapely.Point(WEST + right, NORTH - down)


def wgs84(shape):
    """As WKT."""
    return reprojected(shape, EPSG, 4326).wkt


def write_notes(path, *notes):
    """Each is a shape, its stress and its cause."""
    shapes, stress, causes = zip(*notes, strict=True)
    columns = [np.array(stress), np.array(causes, object)]
    path.unlink(missing_ok=True)
    place = {"geometry_type": "Unknown", "crs": f"EPSG:{EPSG}"}
    pyogrio.raw.write(str(path), shapely.to_wkb(shapes), columns, ["stress", "cause"], **place)
    return path


def patch_at(run, right, down):
    patches = read_layer(run / "stress.gpkg").geometries
    (patch,) = patches[shapely.intersects(patches, spot(right, down))]
    return patch


def share_at(rate, path, shape):
    """How much of `shape` the zones or the export in `path` give that rate."""
    zones = read_layer(path)
    chosen = zones.geometries[np.isclose(zones.columns["rate"], rate)]
    return shapely.area(shapely.intersection(chosen, shape)).sum() / shape.area


def ground(name, path):
    """The zones of that class, as one shape."""
    zones = read_layer(path)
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
    """The intersection over union of the ground that two runs flag, or 1 if neither flags any."""
    flagged = probability(run, like=clean) >= 0.5
    wanted = probability(clean) >= 0.5
    either = (flagged | wanted).sum()
    return (flagged & wanted).sum() / either if either else 1
