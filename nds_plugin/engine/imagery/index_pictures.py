"""Telling a vegetation index that was exported as a coloured picture from a photo.

In a photo, ground of one hue is lit unevenly. On a colour ramp, each hue has one brightness.
"""

import re

import numpy as np

from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.imagery.band_names import INDEX_WORDS, words_of
from nds_plugin.engine.imagery.raster import Source
from nds_plugin.jobs.errors import NdsError

FEWEST_SAMPLES = 1000
HUE_STEP = 0.005  # of a band's share of the light
FEWEST_PER_HUE = 5
NARROWEST_RAMP = 0.1  # in the same measure
# How far brightness strays within one hue. Ramps came to 0.01 at most; photos to 0.06 or more, and 0.037 when ripe.
RAMP_SPREAD = 0.015
RESAMPLED_RAMP_SPREAD = 0.05
_PHOTO_WORDS = r"\b(rgb|ortho\w*|mosaic|true|visual|photo)\b"


def require_photo(source: Source, samples: Floats, is_lossy: bool) -> None:
    """Raises if (3, pixels) `samples` of an 8-bit picture, as it is stored, lie on a colour ramp.

    Compression scatters a ramp's colours as widely as a photo's, and then only the file's name can tell.
    """
    if samples.shape[1] < FEWEST_SAMPLES:
        return
    spread = _brightness_spread(samples)
    hue_range = np.ptp(np.quantile(samples / samples.sum(axis=0), (0.02, 0.98), axis=1), axis=0).max()
    if spread < RAMP_SPREAD and hue_range > NARROWEST_RAMP and _has_few_colours(samples):
        raise NdsError(f"{source.name} is a vegetation index painted in colours, not a photo: choose the RGB mosaic.")
    if _is_named_as_index(source.path.stem) and (is_lossy or spread < RESAMPLED_RAMP_SPREAD):
        raise NdsError(
            f"{source.name} is named as a vegetation index, and may be a painted one: choose the RGB mosaic,"
            " or end the file's name with RGB if it is a photo."
        )


def _brightness_spread(samples: Floats) -> float:
    light = samples.sum(axis=0)
    red, _, blue = np.round(samples / light / HUE_STEP)
    _, hues, counts = np.unique(red * 1000 + blue, return_inverse=True, return_counts=True)
    brightness = np.log(light)
    strays = np.abs(brightness - (np.bincount(hues, brightness) / counts)[hues])
    is_common = counts[hues] >= FEWEST_PER_HUE
    return float(strays[is_common].mean()) if is_common.mean() > 0.5 else np.inf


def _has_few_colours(samples: Floats) -> bool:
    """Whether nearly all of them could lie on one line through the colour cube, rather than fill a part of it."""
    _, counts = np.unique((65_536, 256, 1) @ samples, return_counts=True)
    longest_line = int(2 * np.ptp(samples, axis=1).sum())
    return bool(np.sort(counts)[-longest_line:].sum() > 0.95 * counts.sum())


def _is_named_as_index(name: str) -> bool:
    """A project may be named after an index, and then a later word says that this is its photo."""
    return bool(re.search(f"{INDEX_WORDS}(?!.*{_PHOTO_WORDS})", " ".join(words_of(name))))
