"""Ground that a flight's light hides: cloud shadow, a patch of sun on a shadowed field, and thin cloud.

Colours are logs against the part's typical one, with the bands of `SPECTRUM` first, and NaN where they are not known.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from nds_plugin.engine.analysis.shade import infrared_shade, passing_shade
from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.labels import wide_parts

DIM = -0.12  # in green
DARK = -0.25
VERY_DARK = -0.5  # a camera's black level bends the hue of such shadow
SHADOW_UNTOUCHED = -0.12  # in NIR or else blue, which chlorophyll hardly changes
SHADOW_RED_PER_GREEN = 0.83  # shadow darkens red as much as green, and a well-fed crop does not
SKYLIT_BLUE_PER_GREEN = 0.5  # where blue falls by more, the shade is mild enough to be taken off as a seam is
SKYLIT_BLUENESS = 0.9  # blue over green, in absolute terms
SKYLIT_RISE = 1.3  # of that, from another flight: a shortage lowers it, and real flights in sun differ by less
SUNLIT_GREEN = 0.38  # over crop in shadow
SUNLIT_BLUE = 0.17
SOIL_RED_PER_GREEN = 1.1
LEAST_SUNLIT_SHARE = 0.2  # with less, it is the shadow that is measured
HAZE = 0.12  # in blue over NIR
HAZE_INFRARED = -0.02
LEAST_WIDTH_M = 18
PENUMBRA_M = 30
WIDEST_GAP_M = 42
LOOKS = 3


def may_be_overcast(typical: Floats, others: Sequence[Floats]) -> bool:
    """Whether a flight's `typical` colour is as blue as shadow: in itself, or beside those of the flights round it."""
    own, *usual = (blue / green for _, green, blue, *_ in (typical, *others))
    return bool(own > SKYLIT_BLUENESS or any(own > SKYLIT_RISE * other for other in usual))


def in_one_light(colour: Floats, others: Sequence[Floats], pixel_m: float, *, is_overcast: bool) -> tuple[Floats, Mask]:
    """A flight's `colour` against the crop that is to be measured, and the ground that lies in another light.

    The `others` are the flights round this one. Only on a flight that `is_overcast` is bright ground taken for sun.
    """
    width = round(LEAST_WIDTH_M / pixel_m)
    is_known = np.isfinite(colour[1])
    other_greens = [green for _, green, *_ in others]
    is_passing = ~_is_lasting(-colour[1], [-green for green in other_greens])
    sunlit = wide_parts(_is_sunlit(colour) & is_passing & is_overcast, width)
    hidden = ndimage.binary_propagation(sunlit, mask=colour[1] > -DIM)
    if hidden.sum() > LEAST_SUNLIT_SHARE * is_known.sum():
        colour = _against(colour, hidden)
        hidden[:] = False
    shade = wide_parts(passing_shade(colour, others, pixel_m) | infrared_shade(colour, others), width)
    if shade.any() and (is_known & ~shade).sum() > LEAST_SUNLIT_SHARE * is_known.sum():
        colour = _against(colour, is_known & ~shade)
        hidden = _with_penumbra(shade, colour, pixel_m)
    hidden |= wide_parts(_is_haze(colour), width)
    # Under broken cloud the typical colour is half in shadow, and each look leaves a more sunlit one for the next.
    for _ in range(LOOKS):
        _, green, *_ = colour
        shadow = wide_parts(_is_shadow(colour) & ~_is_lasting(green, other_greens), width)
        hidden |= _with_penumbra(shadow, colour, pixel_m)
        if not shadow.any() or hidden[is_known].all():
            break
        colour = _against(colour, is_known & ~hidden)
    return colour, ndimage.binary_dilation(hidden)


def bridged(colour: Floats, pixel_m: float) -> Floats:
    """`colour` with its narrow gaps filled from the crop nearby. Light runs on across another hybrid's passes."""
    is_gap = np.isnan(colour[1])
    if is_gap.all():
        return colour
    nearest = ndimage.distance_transform_edt(is_gap, return_distances=False, return_indices=True)
    is_wide = wide_parts(is_gap, round(WIDEST_GAP_M / pixel_m))
    return np.asarray(np.where(is_wide, np.nan, colour[:, *nearest]))


def illumination(colour: Floats) -> Floats:
    """The band that follows the light and hardly the chlorophyll: NIR, or else blue."""
    _, _, blue, _, infrared = colour
    return np.asarray(np.where(np.isnan(infrared), blue, infrared))


def _against(colour: Floats, ground: Mask) -> Floats:
    return np.asarray(colour - np.median(colour[:, ground], axis=1)[:, None, None])


def _with_penumbra(shadow: Mask, colour: Floats, pixel_m: float) -> Mask:
    reach = max(1, round(PENUMBRA_M / pixel_m))
    return np.asarray(ndimage.binary_dilation(shadow, iterations=reach, mask=colour[1] < DIM))


def _is_sunlit(colour: Floats) -> Mask:
    """Far brighter than the typical colour, in the hue of sunlight. Such ground would read short."""
    red, green, blue, *_ = colour
    is_bright = (green > SUNLIT_GREEN) & (blue > SUNLIT_BLUE)
    is_sunny = (red > SHADOW_RED_PER_GREEN * green) & (red < SOIL_RED_PER_GREEN * green)
    return np.asarray(is_bright & is_sunny)


def _is_shadow(colour: Floats) -> Mask:
    red, green, blue, _, infrared = colour
    is_skylit = (red < SHADOW_RED_PER_GREEN * green) & (blue > SKYLIT_BLUE_PER_GREEN * green)
    is_dark = (green < DARK) & (illumination(colour) < SHADOW_UNTOUCHED)
    return np.asarray(is_dark & (is_skylit | (green < VERY_DARK) | ~np.isnan(infrared)))


def _is_lasting(green: Floats, others: Sequence[Floats]) -> Mask:
    """Whether the other flights all show the ground about as dark, as they do a dark variety."""
    lightest = np.fmax.reduce([np.full_like(green, np.nan), *others])
    return np.asarray((lightest < DIM) & (green > lightest + DARK))


def _is_haze(colour: Floats) -> Mask:
    """Haze adds most to the darkest bands. So does the soil of a thin stand, but that is red, and takes from NIR."""
    red, green, blue, _, infrared = colour
    is_no_soil = (infrared > HAZE_INFRARED) | (blue > red)
    return np.asarray((blue > green) & (blue > infrared + HAZE) & (blue > 0) & is_no_soil)
