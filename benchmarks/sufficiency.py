"""How far light and soil pass for shortage in ordinary photos, and how much of a true shortage is measured.

    python3 build.py run python benchmarks/sufficiency.py FIELDS

FIELDS holds a folder for each field, with its RGBA flights and a label.tif, as `nds simulate` writes them. Each
is measured as it is, and then with each kind of ground painted on it. The figures are of the latest flight.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio
from rasterio.warp import reproject
from scipy import ndimage, stats

from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.analysis.sufficiency import measure
from nds_plugin.engine.analysis.unsure import PALE
from nds_plugin.engine.imagery.colour import GAMMA
from nds_plugin.engine.imagery.stack import stack_flights
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import Flight
from nds_plugin.records.card import read_card

SCORES = ("Palest 5%", f"Under {PALE}", "Stress", "AUC", "Blank")  # the first two are of healthy ground
ONCE = (0, 0, 1)
GROWING = (0.6, 0.8, 1)
LASTING = (1, 1, 1)
SOIL = np.array([1.35, 1.2, 1])[:, None, None]  # over the crop's green
# The shape, the share of the field, the change in log red, green and blue (or the share of soil), and when it shows.
KINDS = {
    "Deep shadow": ("blobs", 0.2, (-0.7, -0.7, -0.3), ONCE),
    "The same on most of the field": ("blobs", 0.65, (-0.7, -0.7, -0.3), ONCE),
    "Mild shade": ("blobs", 0.2, (-0.2, -0.2, -0.1), ONCE),
    "A brighter picture": ("side", 0.35, (0.2, 0.2, 0.11), ONCE),
    "The same in every flight": ("side", 0.35, (0.2, 0.2, 0.11), LASTING),
    "A darker picture": ("side", 0.35, (-0.18, -0.18, -0.1), ONCE),
    "A yellow cast": ("side", 0.35, (0.02, 0, -0.08), ONCE),
    "A blue cast": ("side", 0.35, (0, 0, 0.08), ONCE),
    "A quarter soil": ("blobs", 0.2, 0.25, LASTING),
    "A growing shortage of 0.16": ("blobs", 0.2, (0.13, 0.2, 0.03), GROWING),
    "A new shortage of 0.16": ("blobs", 0.2, (0.13, 0.2, 0.03), ONCE),
    "A skipped block of 0.16": ("side", 0.35, (0.13, 0.2, 0.03), LASTING),
    "A greyer shortage of 0.14": ("blobs", 0.2, (0.2, 0.25, 0.1), GROWING),
    "Lighter shade on most of the field": ("blobs", 0.65, (-0.35, -0.35, -0.15), ONCE),
    "The same, deeper, along one side": ("side", 0.6, (-0.5, -0.5, -0.22), ONCE),
    "A new shortage of 0.3": ("blobs", 0.3, (0.28, 0.42, 0.08), ONCE),
    "A growing one in sunlight's hue": ("blobs", 0.3, (0.45, 0.5, 0.2), GROWING),
}


def place_of(shape, share, inside, pixel_m, rng):
    """How much of each pixel is painted."""
    if shape == "side":
        angle = rng.uniform(0, 2 * np.pi)
        pattern = np.tensordot([np.cos(angle), np.sin(angle)], np.indices(inside.shape), 1)
    else:
        pattern = ndimage.zoom(rng.standard_normal((5, 5)), np.divide(inside.shape, 5))
    is_painted = pattern > np.quantile(pattern[inside], 1 - share)
    return ndimage.uniform_filter(is_painted.astype(np.float32), round((2 if shape == "side" else 20) / pixel_m))


def painted(path, grid, amount, change, folder):
    """A copy of a flight, changed by `amount` of each pixel of the label's `grid`."""
    with rasterio.open(path) as dataset:
        bands = dataset.read()
        profile = dataset.profile | {"compress": None}
    own = np.zeros(bands.shape[1:], np.float32)
    reproject(amount, own, **grid, dst_crs=profile["crs"], dst_transform=profile["transform"])
    rgb = bands[:3].astype(np.float32)
    if isinstance(change, tuple):
        rgb *= np.exp(np.reshape(change, (3, 1, 1)) * own)
    else:
        soil = SOIL * np.median(rgb[1][bands[3] > 0])
        rgb = (rgb**GAMMA + change * own * (soil**GAMMA - rgb**GAMMA)) ** (1 / GAMMA)
    bands[:3] = rgb.round().clip(0, 255)
    with rasterio.open(folder / path.name, "w", **profile) as dataset:
        dataset.write(bands)
    return folder / path.name


def sufficiency(paths, grid, shape, folder):
    """Of the latest flight, on the label's pixels."""
    stack = stack_flights([Flight((path,)) for path in paths], None, read_card(SHIPPED_MODEL), folder, lambda _: None)
    measure(stack, None, [], folder / "sufficiency.tif")
    values = np.full(shape, np.nan, np.float32)
    with rasterio.open(folder / "sufficiency.tif") as dataset:
        reproject(rasterio.band(dataset, 1), values, dst_crs=grid["src_crs"], dst_transform=grid["src_transform"])
    return values


def scores(values, label):
    """In the order of `SCORES`. The AUC is the chance that a stressed pixel reads lower than a healthy one."""
    healthy, stressed = (values[(label == number) & np.isfinite(values)] for number in (0, 1))
    blank = np.isnan(values[label < 2]).mean()
    stress = auc = np.nan
    if stressed.size:
        stress = np.median(stressed)
        auc = stats.mannwhitneyu(healthy, stressed).statistic / healthy.size / stressed.size
    return np.quantile(healthy, 0.05), (healthy < PALE).mean(), stress, auc, blank


def judged(field, seed, folder):
    """The field's scores as it is, and its `changes`."""
    with rasterio.open(field / "label.tif") as dataset:
        label = dataset.read(1)
        grid = {"src_crs": dataset.crs, "src_transform": dataset.transform}
    paths = sorted(path for path in field.glob("*.tif") if path.stem != "label")
    plain = sufficiency(paths, grid, label.shape, folder)
    return scores(plain, label), list(changes(paths, grid, label, plain, seed, folder))


def changes(paths, grid, label, plain, seed, folder):
    """For each kind: the change on painted healthy ground and on the rest, and the share of the first left blank."""
    pixel_m = grid["src_transform"].a
    is_healthy = (label == 0) & np.isfinite(plain)
    for number, (shape, share, change, when) in enumerate(KINDS.values()):
        amount = place_of(shape, share, label < 2, pixel_m, np.random.default_rng([seed, number]))
        copies = [
            painted(path, grid, amount * part, change, folder)
            for path, part in zip(paths[::-1], when[::-1], strict=False)
        ]
        try:
            difference = sufficiency(copies, grid, label.shape, folder) - plain
        except NdsError:  # it no longer passes for crop
            difference = np.full_like(plain, np.nan)
        within = difference[is_healthy & (amount > 0.9)]
        blank = np.isnan(within).mean()
        yield np.nanmean(within) if blank < 0.8 else np.nan, np.nanmean(difference[is_healthy & (amount < 0.01)]), blank


def main(fields):
    """Prints each field as it is, and then the mean of each kind."""
    print(f"{'Field':32}" + "".join(f"{name:>12}" for name in SCORES))
    found = []
    for seed, field in enumerate(sorted(fields.glob("*/"))):
        try:
            with TemporaryDirectory() as scratch:
                found.append(judged(field, seed, Path(scratch)))
        except NdsError as error:
            print(f"{field.name}: {error}")
        else:
            print(f"{field.name:32}" + "".join(f"{score:12.3f}" for score in found[-1][0]))
    plain, kinds = (np.ma.masked_invalid(rows).mean(axis=0).filled(np.nan) for rows in zip(*found, strict=True))
    print(f"{'Mean':32}" + "".join(f"{score:12.3f}" for score in plain))
    print(f"\n{'Painted':32}{'On it':>7}{'Beside':>8}{'Blank':>7}")
    for name, (within, beside, blank) in zip(KINDS, kinds, strict=True):
        print(f"{name:32}{within:+7.2f}{beside:+8.2f}{blank:7.0%}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
