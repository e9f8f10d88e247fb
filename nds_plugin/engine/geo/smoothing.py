"""Smoothing maps that have gaps."""

import numpy as np
from scipy import ndimage

from nds_plugin.engine.geo.arrays import Floats


def local_means(maps: Floats, size: int) -> Floats:
    """Of the numbers in the square round each pixel of each map; NaN where the pixel itself is."""
    is_known = np.isfinite(maps)
    shares = ndimage.uniform_filter(is_known.astype(np.float32), size, axes=(-2, -1))
    totals = ndimage.uniform_filter(np.nan_to_num(maps), size, axes=(-2, -1))
    return np.asarray(totals / np.where(is_known, shares, np.nan))
