"""Finds how far an earlier flight sits from the latest, as flights without RTK do."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import fft, ndimage

from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.imagery.colour import toned
from nds_plugin.engine.imagery.resample import Resampled
from nds_plugin.jobs.bands import Band

MAX_SHIFT_M = 15
WINDOW_PX = 768
FEWEST_PX = 2000
THREADS = 3
MIN_PROMINENCE = 7  # standard deviations of the correlation
MAX_RIVAL = 0.7  # of the peak: rows and tramlines give a ridge or a comb, where a true match gives one peak


def find_offsets(flights: Sequence[Resampled], field: Grid) -> list[tuple[float, float] | None]:
    """Pixels right and down at which each earlier flight shows the latest's ground; None unless the match is sure."""
    width = min(field.width, WINDOW_PX)
    height = min(field.height, WINDOW_PX)
    window = field.part((field.width - width) // 2, (field.height - height) // 2, width, height)
    if len(flights) == 1:
        return []
    reach = round(MAX_SHIFT_M / field.pixel_m)
    with ThreadPoolExecutor(THREADS) as pool:
        *earlier, latest = pool.map(lambda flight: _detail(flight, window), flights)
        offsets = list(pool.map(lambda moving: _offset(moving, latest, reach), earlier))
    # A young crop may look nothing like the latest flight, and yet like the one that followed it.
    for number in reversed(range(len(earlier) - 1)):
        following = offsets[number + 1]
        if following and not offsets[number] and (step := _offset(earlier[number], earlier[number + 1], reach)):
            offsets[number] = (following[0] + step[0], following[1] + step[1])
    return offsets


def _offset(moving: Floats, fixed: Floats, reach: int) -> tuple[float, float] | None:
    if np.count_nonzero(moving * fixed) < FEWEST_PX:
        return None
    match = _correlation(moving, fixed, reach)
    down, right = (int(index) - reach for index in np.unravel_index(match.argmax(), match.shape))
    rows, columns = np.indices(match.shape) - reach
    rivals = match[np.hypot(rows - down, columns - right) > 3]
    is_prominent = match.max() > MIN_PROMINENCE * rivals.std()
    is_alone = rivals.max() < MAX_RIVAL * match.max()
    is_within_reach = max(abs(right), abs(down)) < reach
    if not (is_prominent and is_alone and is_within_reach):
        return None
    peak = match[down + reach - 1 : down + reach + 2, right + reach - 1 : right + reach + 2]
    return right + _vertex(*peak[1]), down + _vertex(*peak[:, 1])


def _vertex(before: float, at: float, after: float) -> float:
    """Where the parabola through three neighbouring values peaks, from the middle one."""
    return float((after - before) / (2 * (2 * at - before - after)))


def _detail(flight: Resampled, window: Grid) -> Floats:
    """Local contrast, without the mosaic's own edge, which says where it was cut and not where the crop is."""
    image, valid = flight.read(window)
    # Soil is bright in these bands and dark in infrared, so they show the same pattern whichever camera took them.
    planes = [flight.bands.index(band) for band in (Band.RED, Band.GREEN) if band in flight.bands]
    light = toned(image[planes or [flight.bands.index(Band.RED_EDGE)]], flight.encoding).sum(axis=0)
    inner = ndimage.binary_erosion(valid, iterations=2)
    brightness = np.log(np.maximum(light, 1e-6)) * inner
    around = ndimage.uniform_filter(brightness, 11) / np.maximum(
        ndimage.uniform_filter(inner.astype(np.float32), 11), 1e-3
    )
    fade = np.maximum(2 * ndimage.gaussian_filter(inner.astype(np.float32), 5, mode="constant") - 1, 0)
    return np.asarray(np.clip(brightness - around, -0.3, 0.3) * inner * fade**2)


def _correlation(moving: Floats, fixed: Floats, reach: int) -> Floats:
    """Phase correlation, in which a pattern of rows counts for no more than any other frequency."""
    shape = [fft.next_fast_len(size + 2 * reach, real=True) for size in moving.shape]
    cross = fft.rfft2(moving, shape) * fft.rfft2(fixed, shape).conj()
    surface = fft.irfft2(cross / np.maximum(np.abs(cross), 1e-9), shape)
    near = np.roll(surface, (reach, reach), axis=(0, 1))[: 2 * reach + 1, : 2 * reach + 1]
    return np.asarray(ndimage.gaussian_filter(near, 0.8))
