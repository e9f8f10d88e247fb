"""Light shade, which a photo alone can hardly tell from the sound crop beside a wide shortage.

It is known by its edges, which have the hue of sunlight and leave no trace in the flights round it. A shortage as deep
shows in the flight before. Colours are logs, with red, green and blue first, and NaN where they are not known.
"""

from collections.abc import Sequence

import numpy as np

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.smoothing import local_means

EDGE_M = 30  # across which a step is taken, as a cloud's edge is soft
LEAST_STEP = 0.15  # in green
MOST_TRACE = 0.3  # of a step, in another flight: real shortages showed a third or more
LEAST_EDGE_SHARE = 0.03  # of all steps
# For each unit of green. Real shortages that moved red as much left blue nearly alone.
SUN_RED = (0.9, 1.15)
SUN_BLUE = (0.33, 0.55)  # light that moves blue more is taken off as a seam is
SUNLIT_QUANTILE = 0.9
LEAST_DEPTH = 0.2
BEST_LIT_QUANTILE = 0.75
LEAST_INFRARED_DEPTH = 0.08
LEAST_LONE_SHARE = 0.5  # of a field with no other flight: one real photo in 28 had such edges, round far less


def passing_shade(colour: Floats, others: Sequence[Floats], pixel_m: float) -> Mask:
    """The ground that is shaded in this flight, going by how it differs from each of the `others`."""
    rgb = local_means(colour[:3], 3)
    _, green, _ = rgb
    other_greens = [local_means(other[1], 3) for other in others]
    if not _has_sunlit_edges(rgb, other_greens, round(EDGE_M / pixel_m)):
        return np.zeros(green.shape, bool)
    changes = [green, *(green - other for other in other_greens)]
    depths = [np.nanquantile(change, SUNLIT_QUANTILE) - change for change in changes if np.isfinite(change).any()]
    is_shaded: Mask = np.fmin.reduce(depths) > LEAST_DEPTH
    return is_shaded & (bool(others) or is_shaded.sum() > LEAST_LONE_SHARE * np.isfinite(green).sum())


def infrared_shade(colour: Floats, others: Sequence[Floats]) -> Mask:
    """In a flight with NIR, the ground that is darker than the best lit in all bands, as the `others` do not show it.

    A shortage brightens the visible bands, and a well-fed crop is no darker in NIR. Shade takes most from NIR, which
    the sky hardly gives, and so lowers the index.
    """
    is_known: Mask = np.isfinite(colour[-1])
    if not is_known.any():
        return is_known
    smooth = local_means(colour, 3)
    light = np.fmin.reduce(smooth)
    best_lit = is_known & (light >= np.quantile(light[is_known], BEST_LIT_QUANTILE))
    depths = _levels(colour, best_lit) - smooth
    depth = np.fmin.reduce(depths)
    is_skylit = depths[-1] >= np.fmax.reduce(depths[:-1])
    traces = [np.fmin.reduce(_levels(other, best_lit) - local_means(other, 3)) for other in others]
    trace = np.fmin.reduce(traces or [0 * depth])
    return np.asarray(is_skylit & (depth > LEAST_INFRARED_DEPTH) & ~(trace > depth / 2))


def _levels(colour: Floats, ground: Mask) -> Floats:
    """The median of each band on `ground`, as (bands, 1, 1)."""
    levels = np.ma.median(np.ma.masked_invalid(colour[:, ground]), axis=1).filled(np.nan)
    return np.asarray(levels[:, None, None])


def _has_sunlit_edges(rgb: Floats, other_greens: Sequence[Floats], lag: int) -> bool:
    red, green, blue = (_steps(band, lag) for band in rgb)
    traces = np.fmax.reduce([np.sign(green) * _steps(other, lag) for other in other_greens] or [0 * green])
    is_passing = (np.abs(green) > LEAST_STEP) & (traces < MOST_TRACE * np.abs(green))
    if is_passing.sum() <= LEAST_EDGE_SHARE * np.isfinite(green).sum():
        return False
    redness, blueness = (np.median(band[is_passing] / green[is_passing]) for band in (red, blue))
    return bool(SUN_RED[0] < redness < SUN_RED[1] and SUN_BLUE[0] < blueness < SUN_BLUE[1])


def _steps(band: Floats, lag: int) -> Floats:
    """Between all pixels that lie `lag` apart, down or across."""
    return np.concatenate([(plane[lag:] - plane[:-lag]).ravel() for plane in (band, band.T)])
