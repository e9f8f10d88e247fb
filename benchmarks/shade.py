"""What shade in the latest flight does to the map of stress.

    python3 build.py run python benchmarks/shade.py FIELDS

FIELDS is as for sufficiency.py, whose shade is painted on each field. The figures are means over the fields.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio
from rasterio.warp import reproject
from sufficiency import KINDS, painted, place_of

from nds_plugin.engine.pipeline import run
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import Flight, MapJob
from nds_plugin.lab.training.scores import iou

SHADES = {
    "None": ("blobs", 0.01, (0, 0, 0)),
    "Deep, on a fifth": KINDS["Deep shadow"][:3],
    "Deep, on two thirds": KINDS["The same on most of the field"][:3],
    "Lighter, on two thirds": KINDS["Lighter shade on most of the field"][:3],
}


def flagged(paths, grid, shape, folder):
    """Detect's answer, on the label's pixels."""
    run(MapJob(tuple(Flight((path,)) for path in paths), folder))
    values = np.zeros(shape, np.float32)
    with rasterio.open(folder / "probability.tif") as dataset:
        reproject(rasterio.band(dataset, 1), values, dst_crs=grid["src_crs"], dst_transform=grid["src_transform"])
    return values >= 0.5


def scores(field, shade, seed):
    """The share of sound, sunlit crop that is flagged from all flights and from the latest alone; and the IoU."""
    with rasterio.open(field / "label.tif") as dataset:
        label = dataset.read(1)
        grid = {"src_crs": dataset.crs, "src_transform": dataset.transform}
    shape, share, change = shade
    amount = place_of(shape, share, label < 2, grid["src_transform"].a, np.random.default_rng(seed))
    *earlier, latest = sorted(field.glob("20*.tif"))
    with TemporaryDirectory() as scratch:
        shaded = painted(latest, grid, amount, change, Path(scratch))
        of_all = flagged([*earlier, shaded], grid, label.shape, Path(scratch, "all"))
        alone = flagged([shaded], grid, label.shape, Path(scratch, "alone"))
    is_sound = (label == 0) & (amount < 0.01)
    overlap = iou(of_all & (label < 2), label == 1) if (label == 1).any() else np.nan
    return of_all[is_sound].mean(), alone[is_sound].mean(), overlap


def main(fields):
    """Prints a row for each kind of shade."""
    print(f"{'Shade':24}{'Fields':>8}{'Flagged':>9}{'Alone':>8}{'IoU':>6}")
    for name, shade in SHADES.items():
        found = []
        for seed, field in enumerate(sorted(fields.glob("*/"))):
            try:
                found.append(scores(field, shade, seed))
            except NdsError as error:
                print(f"{field.name}: {error}")
        of_all, alone, overlap = np.nanmean(found, axis=0)
        print(f"{name:24}{len(found):8}{of_all:9.1%}{alone:8.1%}{overlap:6.2f}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
