"""Reading an overview instead of the full image, but only one that is shown to hold averages.

One made by nearest neighbour turns crop rows into stripes, and one made before an edit shows another picture.
"""

from dataclasses import replace
from itertools import product

import numpy as np
from rasterio.enums import Resampling
from rasterio.io import DatasetReader
from rasterio.transform import Affine
from rasterio.windows import Window

from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.imagery.files import opened
from nds_plugin.engine.imagery.raster import Source

SAMPLE_PX = 16  # of the overview, on a side
SAMPLES_ACROSS = 4
FEWEST_SAMPLES = 4
MOST_ERROR = 0.5  # of what nearest neighbour would make; an average of averages, as GDAL builds, comes to 0.46


def coarsest_true(source: Source, pixel_m: float) -> Source:
    """`source`, at its coarsest overview whose pixels are averages no larger than `pixel_m`, if it has one."""
    with opened(source.path, source.name) as dataset:
        # The rim is read from the full image, and in a striped file that means all of it.
        _, block_columns = dataset.block_shapes[0]
        factors = dataset.overviews(source.bands[0]) if block_columns < dataset.width else []
    fine = [level for level, factor in enumerate(factors) if factor * source.pixel_m <= 1.01 * pixel_m]
    if not fine:
        return source
    level = max(fine, key=factors.__getitem__)
    with (
        opened(source.path, source.name, overview_level=level) as small,
        opened(source.path, source.name, OVERVIEW_LEVEL="NONE") as full,
    ):
        scale = Affine.scale(full.width / small.width, full.height / small.height)
        overview = replace(source, overview=level, transform=source.transform @ scale, shape=small.shape)
        # An overview can lack the full image's mask, and would then show what that hides.
        has_same_mask = small.mask_flag_enums == full.mask_flag_enums
        can_be_sampled = min(small.shape) > 4 * SAMPLE_PX
        is_true = has_same_mask and can_be_sampled and _holds_averages(overview, small, full, scale)
        return overview if is_true else source


def _holds_averages(overview: Source, small: DatasetReader, full: DatasetReader, scale: Affine) -> bool:
    rows, columns = (np.linspace(0, size - SAMPLE_PX, SAMPLES_ACROSS + 2)[1:-1].astype(int) for size in small.shape)
    errors = []
    for top, left in product(rows, columns):
        stored, valid = overview.read(small, Window(left, top, SAMPLE_PX, SAMPLE_PX))
        if valid.mean() > 0.9:
            under = Window(*scale @ (left, top), *scale @ (SAMPLE_PX, SAMPLE_PX))
            mean, picked = (
                full.read(overview.bands, window=under, out_shape=stored.shape, resampling=how, out_dtype="float32")
                for how in (Resampling.average, Resampling.nearest)
            )
            errors.append([_spread((pixels - mean)[:, valid]) for pixels in (stored, picked)])
    are_averages = all(picked > 0 and stored <= MOST_ERROR * picked for stored, picked in errors)
    return len(errors) >= FEWEST_SAMPLES and are_averages


def _spread(differences: Floats) -> float:
    return float(np.sqrt(np.mean(differences**2)))
