"""Telling soil from crop, and a stunted crop from both.

Colours are logs against the part's typical one, with the bands of `SPECTRUM` first.
"""

import numpy as np
from scipy import ndimage

from nds_plugin.engine.geo.arrays import Floats, Mask

# Shares of the part's typical cover. Even a stunted crop has more.
SOIL_IN_PHOTO = 0.5
SOIL_IN_INFRARED = 0.25
THIN = 0.85  # NDVI saturates, so this is a stand with about a third of its crop missing
THINNING_M = 16
BRIGHT = 0.2  # in green: light seldom does more
STUNTED_RED_PER_GREEN = (1, 1.5)  # PROSAIL gives 1.2 for half the leaves and half their chlorophyll
STUNTING_PER_YELLOWNESS = 2.5
STUNTING_PER_REDNESS = 4
LEAST_STUNTING = 0.02


def bare_soil(colour: Floats, cover: Floats, valid: Mask, pixel_m: float, *, is_photo: bool) -> Mask:
    """The pixels that are mostly soil. `cover` is a share of the part's typical one."""
    red, *_ = colour
    # In a photo the best-fed crop is less vivid too, but it is darker.
    is_soil = valid & ((cover < SOIL_IN_PHOTO) & (red > 0) if is_photo else cover < SOIL_IN_INFRARED)
    # A bare spot has a rim of mixed pixels. The soil between rows has none to spare.
    spots = ndimage.maximum_filter(ndimage.minimum_filter(is_soil, 3), 5)
    if spots.any() and not is_photo:  # the stand that thins out towards it would read as the worst shortage of all
        is_thinning = valid & (cover < THIN)
        spots = ndimage.binary_dilation(spots, np.ones((3, 3)), round(THINNING_M / pixel_m), is_thinning)
    return np.asarray(is_soil | spots)


def stunting(colour: Floats) -> Floats:
    """The least shortfall that a photo's brightness shows, or 0.

    Soil shows through a stunted crop and brings its blue back, so blue over green would read the worst ground as well.
    Such ground is brighter, yellower and a little redder than the rest. Light is no redder, and a young crop far more.
    """
    red, green, blue, *_ = colour
    least, most = STUNTED_RED_PER_GREEN
    redness = np.minimum(red - least * green, most * green - red)
    shortfall = np.minimum(
        green - BRIGHT, np.minimum(STUNTING_PER_YELLOWNESS * (green - blue), STUNTING_PER_REDNESS * redness)
    )
    return np.asarray(np.fmax(shortfall, 0))
