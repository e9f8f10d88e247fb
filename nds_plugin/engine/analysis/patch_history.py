"""How each patch has fared through the season."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nds_plugin.agronomy.severity import SHORT_BELOW
from nds_plugin.engine.analysis.stress_map import label_means
from nds_plugin.engine.geo.arrays import Floats, Integers, Mask
from nds_plugin.jobs.measurement import Status

AROUND_M = 70
LEAST_AROUND = 0.1  # of that square: with less crop to compare with, the field's reference counts
LEAST_CHANGE = 0.02  # in sufficiency
LEAST_LOCAL_CHANGE = 0.01  # less, as the fringe of a patch changes with it
LEAST_CHANGE_SHARE = 0.2  # of the earlier shortfall


def statuses(
    season: Floats, means: Floats, patches: Integers, is_comparable: Sequence[bool], pixel_m: float
) -> NDArray[Any]:
    """The status of each patch, by its number, from the `season`'s maps and its `means` in them, the latest first.

    Change is judged only between flights that are comparable, as they are from the same kind of camera.
    """
    local = np.array([_under_surroundings(sufficiency, patches, pixel_m) for sufficiency in season])
    found = map(partial(_status, is_comparable=np.array(is_comparable)), 1 - means.T, local.T, strict=True)
    return np.array([status.value for status in found], object)


def _under_surroundings(sufficiency: Floats, patches: Integers, pixel_m: float) -> Floats:
    """How far each patch lies under the unflagged crop round it, which is in the same light."""
    size = round(AROUND_M / pixel_m) | 1
    is_around = np.isfinite(sufficiency) & (patches == 0)
    share = ndimage.uniform_filter(is_around.astype(np.float32), size)
    total = ndimage.uniform_filter(np.where(is_around, sufficiency, np.float32(0)), size)
    missing = np.maximum(LEAST_AROUND - share, 0)
    return label_means((total + missing) / (share + missing) - sufficiency, patches, int(patches.max()))


def _status(shortfall: Floats, local: Floats, is_comparable: Mask) -> Status:
    """A change must show both ways: light moves the shortfall, and treating the surroundings moves the local one."""
    earlier = 1 + np.flatnonzero(np.isfinite(shortfall[1:]))
    if not earlier.size:
        return Status.NEW
    if np.isnan(shortfall[0]):  # under shadow, no change can be claimed
        return Status.STEADY
    was_short = shortfall[earlier].max() > max(1 - SHORT_BELOW, shortfall[0] / 3)
    if not is_comparable[earlier].any():
        return Status.STEADY if was_short else Status.NEW
    before = earlier[is_comparable[earlier]][0]
    changes = np.array([shortfall[0] - shortfall[before], local[0] - local[before]])
    least = np.maximum((LEAST_CHANGE, LEAST_LOCAL_CHANGE), LEAST_CHANGE_SHARE * min(shortfall[before], local[before]))
    if (changes <= -least).all():
        return Status.RECOVERING
    if (changes >= least).all():
        return Status.GROWING if was_short else Status.NEW
    return Status.STEADY
