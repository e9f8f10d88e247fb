"""Quality checks: whether a flight shows living crop, and where cloud or deep shadow hides it.

Images have the bands of `SPECTRUM` first, on a photo's tone scale, with NaN for those that the flight lacks.
"""

import numpy as np
from scipy import ndimage

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.imagery.band_names import RGB
from nds_plugin.engine.imagery.cameras import MOST_BLUE_OVER_GREEN
from nds_plugin.engine.imagery.cover import LEAST_CROP_COVER, crop_cover, has, vigour
from nds_plugin.engine.imagery.indices import SPECTRUM
from nds_plugin.jobs.bands import Band
from nds_plugin.jobs.errors import BandOrderError, NdsError

HALO_PX = 12  # how far the surroundings of a pixel bear on whether it is hidden
MOST_COVER_UNDER_CLOUD = 0.5
SOIL_RED_OVER_GREEN = 1.04
SHADED_INFRARED = 0.65  # of the canopy's, which is 0.39 of its light
SHADED_VISIBLE = 0.85
DARKEST_INFRARED = 1.15  # times darker than visible light, in soil under an uncalibrated camera
PINKEST_SOIL = 1.45  # red over green
_MAIN_BANDS = (Band.GREEN, Band.RED, Band.RED_EDGE)


class NoCropError(NdsError):
    """The ground is no stand of green crop that is large enough to judge."""


class UnlikelyBandsError(NoCropError, BandOrderError):
    """The ground has no colour of crop or soil, so its bands are probably not what they were taken for."""


def canopy_colour(samples: Floats) -> Floats:
    """The median of the quarter of (bands, pixels) samples that is most like crop, which cloud and soil do not sway."""
    red, green, blue, _, _ = samples
    likeness = vigour(samples) if has(samples, Band.NEAR_INFRARED) else green / np.maximum(red + green + blue, 1e-9)
    return np.asarray(np.median(samples[:, likeness >= np.quantile(likeness, 0.75)], axis=1))


def looks_hidden(image: Floats, canopy: Floats) -> Mask:
    """Pixels that are far brighter than crop and colourless, or in deep shadow."""
    main = SPECTRUM.index(next(band for band in _MAIN_BANDS if has(canopy, band)))
    visible = image[[SPECTRUM.index(band) for band in RGB if has(canopy, band)] or [main]]
    darkest = visible.min(axis=0)
    is_white = (darkest > 1.4 * canopy[main]) & (visible.max(axis=0) < 1.2 * darkest)
    is_black = image[main] < 0.15 * canopy[main]
    if has(canopy, Band.NEAR_INFRARED):
        red, green, _, _, infrared = image
        is_white &= crop_cover(image) < MOST_COVER_UNDER_CLOUD
        if not has(canopy, Band.BLUE):  # which would tell bright soil from cloud
            is_white &= ~(red > SOIL_RED_OVER_GREEN * green)
        # The sky gives little infrared, so even a mild shadow would pass for a weak crop. That is brighter, not darker.
        is_black |= (infrared < SHADED_INFRARED * canopy[-1]) & (image[main] < SHADED_VISIBLE * canopy[main])
    return np.asarray(is_white | is_black)


def hidden_ground(image: Floats, valid: Mask, canopy: Floats) -> Mask:
    """Broad stretches of cloud or deep shadow, with their fringe; not specks, tracks or the shadows of rows."""
    suspect = looks_hidden(image, canopy) & valid
    if not suspect.any():
        return suspect
    return np.asarray(ndimage.maximum_filter(ndimage.minimum_filter(suspect, 7), 15))


def require_likely_bands(typical: Floats, bands: tuple[Band, ...], name: str, *, may_be_bare: bool) -> None:
    """Raises unless the typical colour of the flight `name` could be that of crop or, if it `may_be_bare`, of soil."""
    if np.nanmin(typical) <= 0:
        raise NdsError(f"{name} has an empty band: export the mosaic again, or choose its other bands.")
    if Band.NEAR_INFRARED in bands:
        return
    red, green, blue, _, _ = typical
    is_magenta = red > (PINKEST_SOIL if may_be_bare else 1.2) * green and blue > 0.95 * green
    is_scarlet = red > 2.2 * green  # red soil is less so, and has less blue than green
    if is_magenta or is_scarlet:
        raise UnlikelyBandsError(
            f"{name} looks like colour-infrared, or its bands are out of order:"
            " name them (--bands nir,red,green, if that is their order)."
        )
    if blue > MOST_BLUE_OVER_GREEN * green:
        raise UnlikelyBandsError(
            f"{name} is far too blue for a field, as when a camera puts infrared in its blue band:"
            " name its bands (--bands red,green,nir, if that is their order)."
        )


def require_green_crop(typical: Floats, name: str) -> None:
    """Raises unless the typical colour of the flight `name` is that of a living canopy."""
    _, green, blue, _, infrared = typical
    is_hazy = np.isnan(infrared) and green < 0.8 * blue
    if infrared < np.nanmax(typical[:3], initial=0) / DARKEST_INFRARED:
        raise UnlikelyBandsError(
            f"{name} is darker in near infrared than in visible light, as water is and no field:"
            " check the boundary, and which band is which."
        )
    if crop_cover(typical) < LEAST_CROP_COVER or is_hazy:
        uncalibrated = "" if np.isnan(infrared) else " If the crop is green, export the flight again as reflectance."
        raise NoCropError(
            f"{name} shows mostly bare soil, ripening crop or cloud, where stress cannot be told:"
            f" use a flight of green, closed canopy, with a boundary if it also shows other ground.{uncalibrated}"
        )
