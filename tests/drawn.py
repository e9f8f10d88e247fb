"""The field that the tests of plumbing map: plain patches on an even crop, which any usable model finds.

It owes nothing to the simulator. Places are in metres right and down from the top left corner.

python -m tests.drawn FOLDER   writes it, for the tests that run in QGIS.
"""

import sys
from pathlib import Path

import numpy as np
import rasterio
from scipy import ndimage

from nds_plugin.engine.geo.vectors import rasterize_mask
from nds_plugin.engine.sample import invented_grid, write_boundary, write_flight, write_label
from tests.fields import PIXEL_M, read_flight, write_rgba

# For tests that need trained weights to answer in some particular way. It never changes, as the shipped model does.
FROZEN_MODEL = Path(__file__).with_name("frozen") / "simulated-2.safetensors"
SIZE_M = 300
# How far the stress has come by each flight.
FLIGHTS = {"2026-06-19": 0.55, "2026-06-30": 0.8, "2026-07-14": 1.0}
# Right, down, half the width, half the height, and the rise in log green.
PATCHES = ((183, 30, 26, 24, 0.3), (205, 150, 32, 36, 0.34), (272, 262, 11, 22, 0.24), (75, 85, 15, 11, 0.24))
CANOPY = np.array([64, 112, 69])[:, None, None]
STRESS_HUE = np.array([0.65, 1, 0.15])[:, None, None]
EDGE_M = 6  # over which a patch fades out


def write_drawn_field(folder, pixel_m):
    """Three dated RGBA flights, label.tif and boundary.gpkg."""
    size = round(SIZE_M / pixel_m)
    down, right = (np.indices((size, size)) + 0.5) * pixel_m
    inside = (right < 282 - 0.02 * down) & (down < 110 + 1.2 * right) & ((down < 250) | (right > 112))
    grid = invented_grid(inside.shape, pixel_m)
    yellowing = np.zeros(inside.shape)
    stressed = np.zeros(inside.shape, bool)
    for x, y, half_width, half_height, strength in PATCHES:
        depth_m = (1 - np.hypot((right - x) / half_width, (down - y) / half_height)) * min(half_width, half_height)
        yellowing += strength * np.clip(0.5 + depth_m / EDGE_M, 0, 1)
        stressed |= depth_m > 0

    rng = np.random.default_rng(0)

    def mottle(scale_m):
        smooth = ndimage.gaussian_filter(rng.standard_normal(inside.shape), scale_m / pixel_m)
        return smooth / smooth.std()

    lasting = 0.025 * mottle(2) + 0.015 * mottle(8)  # so that flights can be aligned
    for date, progress in FLIGHTS.items():
        light = lasting + 0.02 * mottle(0.7)
        rgb = CANOPY * np.exp(light + progress * yellowing * STRESS_HUE)
        write_flight(rgb.round(), inside, grid, folder / f"{date}.tif")
    write_label(stressed, inside, grid, folder)
    write_boundary(inside, grid, folder)


def repainted(paths, folder, shape, shifts):
    """Copies of RGBA flights in `folder`, each with its shift of log colour inside `shape`."""
    copies = []
    for path, shift in zip(paths, shifts, strict=True):
        rgb, valid, place = read_flight(path)
        inside = rasterize_mask([shape], valid.shape, place["transform"])
        shifted = (rgb * np.exp(shift * inside)).round().clip(0, 255).astype(np.uint8)
        copies.append(write_rgba(folder / path.name, shifted, valid, place))
    return copies


def sufficiency_under(run, shape):
    """The mean in each band of a run's sufficiency; NaN where most of `shape` has none."""
    with rasterio.open(run / "sufficiency.tif") as dataset:
        bands = dataset.read()[:, rasterize_mask([shape], dataset.shape, dataset.transform)]
    return [np.nanmean(band) if np.isfinite(band).mean() > 0.5 else np.nan for band in bands]


if __name__ == "__main__":
    write_drawn_field(Path(sys.argv[1]), PIXEL_M)
