"""The benchmarks' inputs, made once in a folder (about 6 GB) and then reused."""

import shutil
import timeit
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
import shapely
from pyproj import CRS
from rasterio.enums import Resampling
from rasterio.transform import Affine
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from nds_plugin.engine.geo.vectors import Features, write_polygons
from nds_plugin.lab.simulator.season import simulate
from nds_plugin.records.staging import staged

SIDE_M = 1500
WEST = 450_000
NORTH = 4_680_000


def timed(name, work, *arguments, runs=1):
    """Prints the median time of `work(*arguments)`."""
    seconds = timeit.repeat(lambda: work(*arguments), "import gc; gc.enable()", repeat=runs, number=1)
    print(f"{name:<64}{np.median(seconds):7.2f} s", flush=True)


def flights(folder, name):
    """The flights that `MAKERS[name]` writes, made on first use."""
    if not (folder / name).exists():
        with staged(folder / name) as staging:
            MAKERS[name](folder, staging)
    return sorted(path for path in (folder / name).glob("20*") if path.suffix in (".tif", ".vrt"))


def place(pixel_m, size):
    """The rasterio profile of a square at the usual corner."""
    transform = Affine(pixel_m, 0, WEST, 0, -pixel_m, NORTH)
    return {"driver": "GTiff", "crs": "EPSG:32615", "transform": transform, "width": size, "height": size}


def _write_field(out, zoom, *, seed=1, side_m=SIDE_M):
    """A simulated field with `zoom` pixels to the metre, and grain that resists compression."""
    season = simulate(seed, size=side_m, pixel_m=1)
    size = side_m * zoom
    grain = np.random.default_rng(0).integers(8, size=(3, 500, size))
    layout = {"count": 4, "dtype": "uint8", "tiled": True, "compress": "deflate", "zlevel": 1, "alpha": "YES"}
    for day, image, valid in zip(season.days, season.images, season.valid, strict=True):
        balanced = image * (np.array([60, 110, 65]) / np.median(image[:, valid], axis=1))[:, None, None]
        rgba = np.concatenate([balanced.clip(0, 247), valid[None] * 255]).astype(np.uint8)
        with rasterio.open(
            out / f"{np.datetime64('2026-07-14') + day}.tif", "w", **place(1 / zoom, size), **layout
        ) as file:
            for top in range(0, size, 500):
                strip = rgba[:, top // zoom : (top + 500) // zoom].repeat(zoom, 1).repeat(zoom, 2)
                rgb, (alpha,) = np.split(strip, [3])
                rgb[:] = (rgb + grain) * (alpha > 0)
                file.write(strip, window=Window(0, top, size, 500))


def _with_overviews(folder, out):
    for path in flights(folder, "10 cm"):
        with rasterio.open(shutil.copy(path, out), "r+") as dataset, rasterio.Env(ZLEVEL_OVERVIEW=1):
            dataset.build_overviews([2, 4, 8, 16], Resampling.average)


def _tenfold(folder, out):
    """Five by two copies, joined by a VRT. They are links, so each is decoded."""
    for path in flights(folder, "10 cm"):
        size = 10 * SIDE_M
        bands = []
        copies = [out / f"copy{number}-{path.name}" for number in range(10)]
        for copy in copies:
            copy.hardlink_to(path)
        for band, colour in enumerate(("Red", "Green", "Blue", "Alpha"), 1):
            bands.append(f'<VRTRasterBand dataType="Byte" band="{band}"><ColorInterp>{colour}</ColorInterp>')
            for number, copy in enumerate(copies):
                square = f'xSize="{size}" ySize="{size}"'
                bands.append(
                    f'<SimpleSource><SourceFilename relativeToVRT="1">{copy.name}</SourceFilename>'
                    f'<SourceBand>{band}</SourceBand><SrcRect xOff="0" yOff="0" {square}/>'
                    f'<DstRect xOff="{number % 5 * size}" yOff="{number // 5 * size}" {square}/></SimpleSource>'
                )
            bands.append("</VRTRasterBand>")
        (out / f"{path.stem}.vrt").write_text(
            f'<VRTDataset rasterXSize="{5 * size}" rasterYSize="{2 * size}"><SRS>EPSG:32615</SRS>'
            f"<GeoTransform>{WEST}, 0.1, 0, {NORTH}, 0, -0.1</GeoTransform>{''.join(bands)}</VRTDataset>"
        )


def write_tenfold_boundary(path):
    """Writes a boundary that makes one field of the ten copies."""
    whole = shapely.box(WEST, NORTH - 2 * SIDE_M, WEST + 5 * SIDE_M, NORTH)
    write_polygons(Features(np.array([whole]), CRS(32615), {}), path)


def _copied(**options):
    def make(folder, out):
        for path in flights(folder, "other"):
            rasterio.shutil.copy(path, out / path.name, **options)

    return make


def _in_degrees(folder, out):
    for path in flights(folder, "other"):
        with rasterio.open(path) as dataset, WarpedVRT(dataset, crs=4326) as warped:
            rasterio.shutil.copy(warped, out / path.name, tiled=True, compress="deflate", zlevel=1)


def _multispectral(source):
    """Reflectance times 10,000, with a sensor's noise. Red edge follows green, and NIR is nearly even."""
    reflectance = np.uint16(4000 * (np.arange(256) / 255) ** 2.2)

    def make(folder, out):
        for path in flights(folder, source):
            with rasterio.open(path) as dataset:
                profile = dataset.profile | {"count": 5, "dtype": "uint16", "nodata": 0, "zlevel": 1}
                noise = np.random.default_rng(0).integers(1, 16, (5, 256, dataset.width), np.uint16)
                with rasterio.open(out / path.name, "w", **profile, bigtiff="if_safer") as file:
                    file.descriptions = ("Blue", "Green", "Red", "Red edge", "NIR")
                    for top in range(0, dataset.height, 256):
                        window = Window(0, top, dataset.width, min(256, dataset.height - top))
                        red, green, blue, alpha = reflectance.take(dataset.read(window=window))
                        bands = np.stack([blue, green, red, 1000 + green, 4000 + blue]) + noise[:, : window.height]
                        file.write(bands * (alpha > 0), window=window)

    return make


FORMS = {
    "striped LZW": _copied(compress="lzw"),
    "JPEG": _copied(driver="COG", compress="jpeg", overviews="none"),
    "16-bit reflectance, five bands": _multispectral("other"),
    "in degrees": _in_degrees,
}
MAKERS = {
    "1 m": lambda _, out: _write_field(out, 1),
    "10 cm": lambda _, out: _write_field(out, 10),
    "10 cm, overviews": _with_overviews,
    "10 cm, five bands": _multispectral("10 cm"),
    "10 cm, ten times": _tenfold,
    "other": lambda _, out: _write_field(out, 10, seed=2, side_m=500),
    "65 ha": lambda _, out: _write_field(out, 2, seed=4, side_m=1000),
    "small": lambda _, out: _write_field(out, 2, seed=3, side_m=500),
    **FORMS,
}


def write_speckled(run_folder: Path):
    """Writes a map of 10,000 patches of 16 x 16 m, 30 m apart."""
    on = np.arange(1500) % 15 < 8
    with rasterio.open(run_folder / "probability.tif", "w", **place(2, 1500), count=1, dtype="float32") as out:
        out.write(np.outer(on, on).astype(np.float32), 1)


def write_notes(path):
    """Writes 100 scouting notes of 10 x 10 m, every other one ruled out."""
    east, south = np.mgrid[100:1400:130, 100:1400:130].reshape(2, -1)
    squares = shapely.box(WEST + east, NORTH - south - 10, WEST + east + 10, NORTH - south)
    write_polygons(Features(squares, CRS(32615), {"stress": np.arange(len(squares)) % 2}), path)
