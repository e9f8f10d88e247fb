"""Whether a flight shows green crop in true colour, and where cloud or black shadow hides it."""

import numpy as np
from scipy import ndimage

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.jobs.errors import NdsError

HALO_PX = 12  # how far the surroundings of a pixel bear on whether it is hidden
MIN_GREEN_OVER_RED = 1.08


def canopy_colour(samples: Floats) -> Floats:
    """The median of the greenest quarter of (3, pixels) samples, which cloud and soil do not sway."""
    greenness = samples[1] / np.maximum(samples.sum(axis=0), 1e-9)
    return np.asarray(np.median(samples[:, greenness >= np.quantile(greenness, 0.75)], axis=1))


def looks_hidden(image: Floats, canopy: Floats) -> Mask:
    """Pixels, of an image with its bands first, that are far brighter than crop and colourless, or nearly black."""
    brightest, darkest = image.max(axis=0), image.min(axis=0)
    white = (darkest > 1.4 * canopy[1]) & (brightest < 1.2 * darkest)
    return np.asarray(white | (image[1] < 0.15 * canopy[1]))


def hidden_ground(image: Floats, valid: Mask, canopy: Floats) -> Mask:
    """Broad stretches of cloud or black shadow, with their fringe; not specks, tracks or the shadows of rows."""
    cores = ndimage.minimum_filter(looks_hidden(image, canopy) & valid, 7)
    return np.asarray(ndimage.maximum_filter(cores, 15))


def require_true_colour(typical: Floats, name: str) -> None:
    red, green, blue = typical
    # Shown as RGB, infrared crop has more blue than green; red soil has less.
    if (red > 1.2 * green and blue > 0.95 * green) or red > 2.2 * green:
        raise NdsError(f"{name} looks like colour-infrared, or its bands are out of order: choose the RGB mosaic.")
    if typical.min() <= 0:
        raise NdsError(f"{name} has an empty band, so it is not true colour: choose the RGB mosaic.")


def require_green_crop(typical: Floats, name: str) -> None:
    red, green, blue = typical
    if green < MIN_GREEN_OVER_RED * red or green < 0.8 * blue:
        raise NdsError(
            f"{name} shows mostly bare soil, ripening crop or cloud, where stress cannot be told:"
            " use a flight of green, closed canopy, with a boundary if it also shows other ground."
        )
