"""The part of a photo's blue over green that is only light: the seams, glare and colour casts of a mosaic.

A shortage brightens green and leaves blue nearly alone. Light moves blue by half as much as green or more, and a cast
moves it by itself. Colours are logs against the part's typical one, with the bands of `SPECTRUM` first.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from nds_plugin.engine.geo.arrays import Floats, Mask

WIDE_M = 42  # what is under half as wide is never taken for light
REACH_M = 800  # over which the step at a seam fades
# Blue for each unit of green. Shortage gives 0 to 0.4 in real photos, and light 0.4 to 1.1.
ANY_SHORTAGE = (-0.5, 0.45)
USUAL_SHORTAGE = (0.1, 0.3)
LIGHT_PER_STRAY_BLUE = 5  # in a step
MOST_LIGHT_PER_STRAY_BLUE = 3  # in the ground's own colour
SLIGHT = 0.01
GROWTH = 1.3  # of a shortage, from one flight to another
MOST_PASSING = 0.05  # so that a new shortage shows at once, whatever its hue
PLAIN_CHANGE = 0.2  # and one as deep as this shows in full


@dataclass(frozen=True)
class Paleness:
    """One photo's log green over blue, at the scale of its light. All are (rows, columns)."""

    light: Floats  # the part that no shortage could cause
    rest: Floats  # NaN where there is no crop to measure
    most_light: Floats  # going by the ground's own colour


def paleness_of(colour: Floats, pixel_m: float) -> Paleness:
    """Parts a photo's paleness by the hue of its edges. `colour` is NaN where there is no crop, but not all over."""
    is_known = np.isfinite(colour[1])
    nearest = ndimage.distance_transform_edt(~is_known, return_distances=False, return_indices=True)
    size = round(WIDE_M / pixel_m) | 1
    wide = colour[1:3, *nearest]
    for window in ((1, 1, size), (1, size, 1)):
        wide = ndimage.median_filter(wide, window)  # which keeps a seam sharp
    wide = ndimage.uniform_filter(wide, (1, 3, 3))
    green, blue = wide
    most_light = MOST_LIGHT_PER_STRAY_BLUE * _stray_blue(green, blue, USUAL_SHORTAGE) + SLIGHT
    # A shortage that ends at a seam loses that edge, and the error must not spread to ground that is in plain light.
    light = _within(_centred(_summed_light(wide, pixel_m), is_known), most_light)
    rest = np.where(is_known, _centred(green - blue - light, is_known), np.nan)
    return Paleness(light, rest, most_light)


def cast(own: Paleness, others: Sequence[Paleness]) -> Floats:
    """How much paler the light makes a photo. Light with no telling edge is known by not lasting into the `others`."""
    if not others:
        return own.light
    shared = [np.abs(_least_agreed(own.rest, GROWTH * other.rest)) for other in others]
    lasting = np.fmax.reduce(shared)
    passing = np.nan_to_num(own.rest - np.sign(own.rest) * lasting)
    most = np.minimum(own.most_light, MOST_PASSING)
    limit = np.clip((PLAIN_CHANGE - np.abs(passing)) / 2, 0, most)
    return np.asarray(own.light + _within(passing, limit))


def _least_agreed(first: Floats, second: Floats) -> Floats:
    """The one that is nearer to 0, or 0 where their signs differ."""
    return np.asarray(np.clip(first, np.minimum(second, 0), np.maximum(second, 0)))


def _summed_light(green_and_blue: Floats, pixel_m: float) -> Floats:
    """Sums the steps between neighbours that lack a shortage's hue, as Retinex sums those of shading.

    An edge has one cause, where the ground on either side of it may have several.
    """
    down, across = (_light_in(*np.diff(green_and_blue, axis=axis)) for axis in (1, 2))
    return _integrated(down, across, REACH_M / pixel_m)


def _light_in(green: Floats, blue: Floats) -> Floats:
    """How much of a step in green over blue is light, by how far its blue lies outside what a shortage could do."""
    return _within(green - blue, LIGHT_PER_STRAY_BLUE * _stray_blue(green, blue, ANY_SHORTAGE))


def _stray_blue(green: Floats, blue: Floats, blue_per_green: tuple[float, float]) -> Floats:
    """How far blue lies outside that range of hues."""
    bounds = [share * green for share in blue_per_green]
    nearest: Floats = np.clip(blue, np.minimum(*bounds), np.maximum(*bounds))
    return np.abs(blue - nearest)


def _centred(values: Floats, mask: Mask) -> Floats:
    return np.asarray(values - np.median(values[mask]))


def _within(values: Floats, limit: Floats) -> Floats:
    return np.asarray(np.clip(values, -limit, limit))


def _integrated(down: Floats, across: Floats, reach_px: float) -> Floats:
    """The map whose steps are nearest to these: the screened Poisson equation, solved by cosine transform."""
    divergence = np.diff(down, axis=0, prepend=0, append=0) + np.diff(across, axis=1, prepend=0, append=0)
    rows, columns = (2 * np.cos(np.pi * np.arange(size) / size) - 2 for size in divergence.shape)
    return np.asarray(fft.idctn(fft.dctn(divergence) / (rows[:, None] + columns - reach_px**-2)), np.float32)
