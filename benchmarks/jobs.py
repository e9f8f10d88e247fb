"""Times each job in a warm process, as the dock's worker runs it, beside the cost of only decoding the files.

python3 build.py run python benchmarks/jobs.py FOLDER   makes its inputs in FOLDER once (0.9 GB), then reuses them.
"""

import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio
from rasterio.transform import Affine
from rasterio.windows import Window

from nds_plugin.engine.pipeline import run
from nds_plugin.engine.training.simulator.season import simulate
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import ExportJob, Flight, MapJob, ZonesJob

FORMATS = ("shapefile", "trimble-gfx", "isoxml", "dji", "adapt", "geojson", "kml")
RATES = Rates((120,), "L/ha")


def place(pixel_m, size):
    transform = Affine(pixel_m, 0, 450_000, 0, -pixel_m, 4_680_000)
    return {"driver": "GTiff", "crs": "EPSG:32615", "transform": transform, "width": size, "height": size}


def write_field(folder, zoom):
    """A simulated field of 1,500 m, with `zoom` pixels to the metre and grain that resists compression."""
    folder.mkdir(parents=True)
    season, grain = simulate(1, size=1500, pixel_m=1), np.random.default_rng(0).integers(8, size=(3, 500, 1500 * zoom))
    layout = {"count": 4, "dtype": "uint8", "tiled": True, "compress": "deflate", "zlevel": 1, "alpha": "YES"}
    for day, image, seen in zip(season.days, season.images, season.seen, strict=True):
        rgba = np.concatenate([image * 247, seen[None] * 255]).astype(np.uint8)
        with rasterio.open(
            folder / f"{np.datetime64('2026-07-14') + day}.tif", "w", **place(1 / zoom, 1500 * zoom), **layout
        ) as out:
            for top in range(0, 1500 * zoom, 500):
                strip = rgba[:, top // zoom : (top + 500) // zoom].repeat(zoom, 1).repeat(zoom, 2)
                strip[:3] = (strip[:3] + grain) * (strip[3] > 0)
                out.write(strip, window=Window(0, top, 1500 * zoom, 500))


def write_speckled(run_folder):
    """10,000 patches of 16 x 16 m, 30 m apart."""
    on = np.arange(1500) % 15 < 8
    with rasterio.open(run_folder / "probability.tif", "w", **place(2, 1500), count=1, dtype="float32") as out:
        out.write(np.outer(on, on).astype(np.float32), 1)


def decode(path):
    with rasterio.Env(GDAL_CACHEMAX=64 * 2**20), rasterio.open(path) as dataset:
        for top in range(0, dataset.height, 256):
            dataset.read(window=Window(0, top, dataset.width, 256))


def decode_all(paths):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(decode, paths))


def timed(name, work, *arguments):
    started = time.perf_counter()
    result = work(*arguments)
    print(f"{name:<44}{time.perf_counter() - started:7.2f} s", flush=True)
    return result


def time_prescriptions(name, run_folder):
    zones = run_folder / timed(f"{name}: zones", run, ZonesJob(run_folder, rates=RATES)).file
    for display in FORMATS:
        timed(f"{name}: export {display}", run, ExportJob(zones, run_folder / display, display))


def main(inputs, scratch):
    fields = {"1 m": 1, "10 cm": 10}
    if not inputs.exists():
        for name, zoom in fields.items():
            write_field(inputs / name, zoom)
        sys.exit("The inputs are made: run this again to time them.")
    flights = {name: sorted((inputs / name).glob("*.tif")) for name in fields}
    for name, paths in {"warm-up": flights["1 m"], **flights}.items():
        timed(f"{name}: detect", run, MapJob(tuple(Flight((path,)) for path in paths), scratch / name))
    print(f"{'peak memory of those':<44}{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:7.2f} GB")
    for name, paths in flights.items():
        timed(f"{name}: only decoding, two threads", decode_all, paths)
        command = ["nds", "detect", *paths, "--out", scratch / f"{name} cold"]
        timed(f"{name}: nds detect, from cold", subprocess.check_output, command)
    timed("nds --help", subprocess.check_output, ["nds", "--help"])
    time_prescriptions("field", scratch / "1 m")
    write_speckled(scratch)
    time_prescriptions("10,000 patches", scratch)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
