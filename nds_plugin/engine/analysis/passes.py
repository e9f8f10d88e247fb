"""Skipped passes. A network can take a narrow one that never changes for another variety, so they are measured too."""

import numpy as np
import shapely
from scipy import ndimage

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.geo.vectors import polygonize

WIDEST_M = 40
NARROWEST_M = 8
SHORTEST_M = 60
LEAST_CONTRAST = 0.12  # in sufficiency, against the crop on both sides
EDGE_CONTRAST = 0.08
LEAST_FILL = 0.7  # of the smallest rectangle round it: a waterway winds
MOST_LIGHT = 0.1  # in log blue or NIR, which a shortage hardly changes, and a lane or a thin stand does
MOST_SHARE = 0.15  # of the crop: more is a planter with two varieties in its boxes
PROBABILITY = 0.9


def skipped_passes(latest: Floats, before: Floats, light: Floats, grid: Grid) -> Floats | None:
    """A probability of stress on each straight strip that is far paler than the crop beside it, and NaN elsewhere.

    `latest` and `before` are each pixel's last two sufficiencies, and it must be so in both.
    """
    lasting = np.where(np.isnan(latest), 0, np.fmax(latest, before))
    beside = ndimage.grey_closing(lasting, round(WIDEST_M / grid.pixel_m) | 1)
    contrast = np.where(np.isnan(latest), 0, beside - lasting)
    strips, _ = ndimage.label(contrast > EDGE_CONTRAST)
    found = np.zeros(grid.shape, bool)
    for number, window in enumerate(ndimage.find_objects(strips), 1):
        own = strips[window] == number
        if own.sum() * grid.pixel_m**2 >= NARROWEST_M * SHORTEST_M and _is_straight(own, grid):
            is_plain = np.median(contrast[window][own]) >= LEAST_CONTRAST
            if is_plain and abs(np.nanmedian(light[window][own].astype(np.float32))) < MOST_LIGHT:
                found[window] |= own
    if not 0 < found.sum() <= MOST_SHARE * np.isfinite(latest).sum():
        return None
    return np.where(found, np.float32(PROBABILITY), np.float32(np.nan))


def _is_straight(strip: Mask, grid: Grid) -> bool:
    (outline,), _ = polygonize(strip, grid.transform)
    rectangle = shapely.oriented_envelope(outline)
    sides = np.hypot(*np.diff(shapely.get_coordinates(rectangle), axis=0).T)
    length_m = sides.max()
    width_m = outline.area / length_m
    is_long = length_m >= max(SHORTEST_M, 3 * width_m)
    return bool(is_long and width_m >= NARROWEST_M and outline.area >= LEAST_FILL * rectangle.area)
