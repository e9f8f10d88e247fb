"""CPU time and memory of exporting other programs' large prescriptions: `python benchmarks/export.py [FORMAT...]`."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyogrio
import shapely
from pyproj import CRS

from nds_plugin.engine.geo.vectors import Features, write_polygons
from nds_plugin.engine.pipeline import run
from nds_plugin.engine.process import tune_process
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import ExportJob

FORMATS = ("shapefile", "geojson", "kml", "isoxml", "dji", "adapt")
DRIVERS = {"geojson": "GeoJSON", "kml": "KML"}


def write_grid(path, cells, decimals):
    """About `cells` cells of 6 m, turned to the rows and cut to a wavy boundary with a pond, as a shapefile."""
    side = int(np.sqrt(cells / 0.7))
    across, along = (6.0 * (axis.ravel() - side / 2) for axis in np.indices((side, side)))
    angles = np.linspace(0, 2 * np.pi, 600)
    radius = 2.85 * side * (1 + 0.05 * np.sin(7 * angles))
    field = shapely.Polygon(np.column_stack([radius * np.cos(angles), radius * np.sin(angles)]))
    shapes = shapely.intersection(
        shapely.box(across, along, across + 6, along + 6), field - shapely.Point(90, 0).buffer(40)
    )
    turn = np.array([[np.cos(0.3), np.sin(0.3)], [-np.sin(0.3), np.cos(0.3)]])
    shapes = shapely.transform(shapes, lambda points: points @ turn + (450_000, 4_670_000))
    rates = 120 + 40 * np.sin(across / 70) * np.cos(along / 110) + np.random.default_rng(0).normal(0, 5, len(shapes))
    zones = Features(shapes, CRS(32615), {"rate": rates.round(decimals)}).areas().to_crs(4326)
    write_polygons(zones, path)
    return len(zones.geometries)


def copy(path, out, name):
    """Reads the polygons with pyogrio and writes them again: in the same format if GDAL has it, or as a shapefile."""
    meta, _, wkb, values = pyogrio.raw.read(path)
    out.mkdir()
    place = {"crs": meta["crs"], "geometry_type": "MultiPolygon", "promote_to_multi": True}
    suffix = name if name in DRIVERS else "shp"
    pyogrio.raw.write(str(out / f"copy.{suffix}"), wkb, values, meta["fields"], driver=DRIVERS.get(name), **place)


def export(path, out, name):
    """The whole job, with its checks and its reading back."""
    run(ExportJob(path, out, name, rates=Rates(unit="kg/ha")))


def measure(work, path, out, name):
    """CPU seconds after the imports, and the process's peak memory in GB."""
    tune_process()
    start = time.process_time()
    work(path, out, name)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main(formats):
    """Prints a row for each prescription and format, each measured in a fresh process."""
    with TemporaryDirectory() as scratch, ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for cells, decimals in ((22_000, 0), (40_000, 9)):
            path = Path(scratch, f"{cells}.shp")
            count = pool.submit(write_grid, path, cells, decimals).result()
            for name in formats:
                floor, _ = pool.submit(measure, copy, path, Path(scratch, f"copy {cells} {name}"), name).result()
                took, peak = pool.submit(measure, export, path, Path(scratch, f"{cells} {name}"), name).result()
                print(f"{count} polygons, {name}: {took:.2f} s (pyogrio: {floor:.2f} s), {peak:.2f} GB")


if __name__ == "__main__":
    main(sys.argv[1:] or FORMATS)
