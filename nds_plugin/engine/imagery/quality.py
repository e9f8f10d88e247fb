"""Quality checks: whether a flight shows green crop in true colour, and where cloud or black shadow hides it."""

import numpy as np
from scipy import ndimage

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.jobs.errors import NdsError

HALO_PX = 12  # how far the surroundings of a pixel bear on whether it is hidden
MIN_GREEN_OVER_RED = 1.08
MAX_BLUE_OVER_GREEN = 1.35  # haze over an uncorrected satellite scene stays below it


class NoCropError(NdsError):
    """The ground is no stand of green crop that is large enough to judge."""


def canopy_colour(samples: Floats) -> Floats:
    """The median of the greenest quarter of (3, pixels) samples, which cloud and soil do not sway."""
    _, green, _ = samples
    greenness = green / np.maximum(samples.sum(axis=0), 1e-9)
    return np.asarray(np.median(samples[:, greenness >= np.quantile(greenness, 0.75)], axis=1))


def looks_hidden(image: Floats, canopy: Floats) -> Mask:
    """Pixels, of an image with its bands first, that are far brighter than crop and colourless, or nearly black."""
    _, green, _ = image
    _, canopy_green, _ = canopy
    darkest = image.min(axis=0)
    is_white = (darkest > 1.4 * canopy_green) & (image.max(axis=0) < 1.2 * darkest)
    is_black = green < 0.15 * canopy_green
    return np.asarray(is_white | is_black)


def hidden_ground(image: Floats, valid: Mask, canopy: Floats) -> Mask:
    """Broad stretches of cloud or black shadow, with their fringe; not specks, tracks or the shadows of rows."""
    cores = ndimage.minimum_filter(looks_hidden(image, canopy) & valid, 7)
    return np.asarray(ndimage.maximum_filter(cores, 15))


def require_true_colour(typical: Floats, name: str) -> None:
    """Raises unless the typical red, green and blue of the flight `name` could be those of crop or soil."""
    red, green, blue = typical
    is_magenta = red > 1.2 * green and blue > 0.95 * green  # red soil has less blue than green
    is_scarlet = red > 2.2 * green
    if is_magenta or is_scarlet:
        raise NoCropError(f"{name} looks like colour-infrared, or its bands are out of order: choose the RGB mosaic.")
    if typical.min() <= 0:
        raise NdsError(f"{name} has an empty band, so it is not true colour: choose the RGB mosaic.")
    if blue > MAX_BLUE_OVER_GREEN * green:
        raise NoCropError(
            f"{name} is far too blue for a field, as when a camera puts infrared in its blue band:"
            " check which bands it holds, and choose the RGB mosaic."
        )


def require_green_crop(typical: Floats, name: str) -> None:
    """Raises unless the typical red, green and blue of the flight `name` are those of a green canopy."""
    red, green, blue = typical
    if green < MIN_GREEN_OVER_RED * red or green < 0.8 * blue:
        raise NoCropError(
            f"{name} shows mostly bare soil, ripening crop or cloud, where stress cannot be told:"
            " use a flight of green, closed canopy, with a boundary if it also shows other ground."
        )
