"""Colour relative to the field's own, which is all that survives a change of camera or light."""

import numpy as np

from nds_plugin.engine.arrays import Floats, Mask

DARKEST = 0.02  # of the typical brightness, so that black has a logarithm


def typical_colour(image: Floats, seen: Mask) -> Floats:
    """The median of each band of a (3, rows, columns) image."""
    return np.asarray(np.median(image[:, seen], axis=1))


def relative_colour(image: Floats, seen: Mask, typical: Floats) -> Floats:
    """Log colour minus the typical one, and 0 where nothing was seen. `typical` broadcasts against `image`."""
    return np.log(np.maximum(np.where(seen, image / typical, 1), DARKEST), dtype=np.float32)
