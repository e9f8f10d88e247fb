"""Colour relative to the field's own, which is all that survives a change of camera or light."""

import numpy as np

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.records.card import ONE_GAIN

DARKEST = 0.02  # of the typical brightness, so that black has a logarithm


def typical_colour(image: Floats, valid: Mask) -> Floats:
    """The median of each band of a (bands, rows, columns) image."""
    return np.asarray(np.median(image[:, valid], axis=1))


def relative_colour(image: Floats, valid: Mask, typical: Floats, normalisation: str) -> Floats:
    """Log colour minus the typical one, and 0 outside the valid mask."""
    reference = typical[1] if normalisation == ONE_GAIN else typical[:, None, None]
    return np.log(np.maximum(np.where(valid, image / reference, 1), DARKEST), dtype=np.float32)
