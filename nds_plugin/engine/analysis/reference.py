"""The level of the index that counts as a sufficiency of 1: that of an N-rich strip, or of the best crop."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

import numpy as np
import shapely

from nds_plugin.agronomy.severity import SHORT_BELOW
from nds_plugin.engine.analysis.crop_index import CropIndex
from nds_plugin.engine.analysis.light import SHADOW_UNTOUCHED
from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.geo.smoothing import local_means
from nds_plugin.engine.geo.vectors import Geometries, polygons_of, rasterize_on
from nds_plugin.jobs.measurement import SufficiencyNotice
from nds_plugin.jobs.notices import Notice
from nds_plugin.jobs.requests import MAX_FLIGHTS

SAMPLED_PX = 250_000
BEST_SHARE = 0.3  # of the crop
BEST_SCALE_M = 36  # chosen pixel by pixel, the best of a grainy picture would be its grain
BARE_PENALTY = 0.3  # a late or thin stand is not the best crop, though its soil makes a photo bluer
STRIP_RIM_M = 3  # which is mixed with the crop beside it
BESIDE_M = (8, 40)  # near enough to lie in the same light
LEAST_STRIP_M2 = 60
STRETCH_M = 80
SHORT_STRETCHES = 1 / 3  # the share of them that must show a shortage, as a strip may also cross good ground
SHORT_IN_ONE_FLIGHT = 0.9  # a seam along the strip can do less


class Shortage(Enum):
    """What an N-rich strip shows of the crop at large."""

    NONE = auto()
    POSSIBLE = auto()  # so ground that is paler than the strip is unsure
    PROVED = auto()  # so it is stressed


@dataclass(frozen=True)
class Levels:
    """One part's reference."""

    by_flight: Floats  # oldest first; NaN for a flight that shows no crop
    beside_strip: float | None = None  # the sufficiency next to the strip, if that is the reference
    shortage: Shortage = Shortage.NONE
    notice: Notice | None = None


def find_levels(index: CropIndex, grid: Grid, strip: shapely.Geometry | None) -> Levels:
    """From a part's `index`, and its N-rich `strip` if it has one."""
    step = math.ceil(math.sqrt(grid.width * grid.height / SAMPLED_PX))
    maps = index.values[:, ::step, ::step].astype(np.float32)
    samples = maps.reshape(len(maps), -1)
    best = _best_crop(maps, index.was_bare[::step, ::step], step * grid.pixel_m)
    if strip is None:
        return Levels(best)
    near, far = BESIDE_M
    core = strip.buffer(-STRIP_RIM_M)
    grounds = (strip if core.area < strip.area / 3 else core, strip.buffer(far) - strip.buffer(near))
    within, beside = (_samples_under(index.values, grid, ground) for ground in grounds)
    own = _quantiles(within, 0.5)
    beside_strip = np.exp(_quantiles(beside, 0.5) - own)
    shown = np.flatnonzero(np.isfinite(beside_strip))
    if not shown.size:
        return Levels(best, notice=SufficiencyNotice.STRIP_UNSEEN())
    last = shown[-1]
    if beside_strip[last] > 1 / SHORT_BELOW:
        return Levels(best, notice=SufficiencyNotice.STRIP_PALE())
    levels = np.where(np.isnan(own), best, own)
    typical = _quantiles(samples, 0.5)
    levels[last:] = typical[last:] + own[last] - typical[last]
    by_stretch = _quantiles(np.column_stack(list(_stretch_contrasts(index.values, grid, *grounds))), SHORT_STRETCHES)
    contrasts = np.where(np.isnan(by_stretch), beside_strip, np.exp(by_stretch))[shown]
    own_light, light_beside = (_quantiles(_samples_under(index.light[None], grid, ground), 0.5) for ground in grounds)
    is_hidden = bool(last < len(own) - 1)
    shortage, notice = _judged(contrasts, is_hidden, is_shaded=bool(own_light - light_beside < SHADOW_UNTOUCHED))
    return Levels(levels, float(beside_strip[last]), shortage, notice)


def _stretch_contrasts(index: Floats, grid: Grid, core: shapely.Geometry, beside: shapely.Geometry) -> Iterator[Floats]:
    """For each stretch of the strips, the log index beside it less that within, in each flight.

    It goes by the greener side, since a strip along the edge of a darker variety is greener than one side only.
    """
    for strip in polygons_of(core):
        for halves in _stretches(strip):
            grounds = [strip & shapely.union_all(halves), *shapely.intersection(halves, beside)]
            within, *sides = (_quantiles(_samples_under(index, grid, ground), 0.5) for ground in grounds)
            yield np.fmax(*sides) - within


def _stretches(strip: shapely.Geometry) -> Iterator[Geometries]:
    """Rectangles along a strip, in pairs that reach out to its left and its right."""
    first, second, third, fourth = shapely.get_coordinates(shapely.oriented_envelope(strip))[:4]
    if math.dist(first, second) > math.dist(second, third):
        second, fourth = fourth, second
    start = (first + second) / 2
    end = (third + fourth) / 2
    stops = np.linspace(start, end, math.ceil(math.dist(start, end) / STRETCH_M) + 1)
    reach = math.dist(first, second) / 2 + BESIDE_M[1]
    for ends in pairwise(stops):
        yield shapely.buffer(shapely.LineString(ends), [reach, -reach], single_sided=True)


def _judged(contrasts: Floats, is_hidden: bool, is_shaded: bool) -> tuple[Shortage, Notice | None]:
    """From the crop beside the strip over the strip, in each flight that shows both. It can dose a whole field."""
    if is_hidden:  # the crop may have been treated since
        return Shortage.POSSIBLE if contrasts[-1] < SHORT_BELOW else Shortage.NONE, SufficiencyNotice.STRIP_HIDDEN()
    if contrasts[-1] >= SHORT_BELOW:
        return Shortage.NONE, None
    if is_shaded:
        return Shortage.POSSIBLE, SufficiencyNotice.STRIP_SHADED()
    is_lasting = len(contrasts) > 1 and contrasts[-2] < SHORT_BELOW
    if is_lasting or contrasts[-1] < SHORT_IN_ONE_FLIGHT:
        return Shortage.PROVED, SufficiencyNotice.FIELD_SHORT()
    return Shortage.POSSIBLE, SufficiencyNotice.SHORT_ONCE()


def _best_crop(maps: Floats, was_bare: Mask, pixel_m: float) -> Floats:
    """It is chosen by its worst showing in the recent flights, so that no one flight's light can set the level."""
    samples = maps.reshape(len(maps), -1)
    showings = maps[-MAX_FLIGHTS:] - BARE_PENALTY * was_bare
    recent = local_means(showings, round(BEST_SCALE_M / pixel_m) | 1).reshape(len(showings), -1)
    lasting = np.fmin.reduce(recent - _quantiles(recent, 0.9)[:, None])
    # Of the ground that each flight shows. What a shadow hid has no bad showing, and would leave only its rim as best.
    shown = np.where(np.isnan(samples), np.nan, lasting)
    is_best = shown >= _quantiles(shown, 1 - BEST_SHARE)[:, None]
    levels = _quantiles(np.where(is_best, samples, np.nan), 0.5)
    # The best crop of today may have been bare, hidden or late in another flight.
    return np.asarray(np.fmax(levels, _quantiles(samples, 0.5)))


def _samples_under(index: Floats, grid: Grid, shape: shapely.Geometry) -> Floats:
    """A row for each flight, which is all NaN if the flight shows too little crop there."""
    area = Grid.covering(shape.bounds, grid.epsg, grid.pixel_m).overlap(grid) if shape.area else None
    if area is None:
        return np.full((len(index), 1), np.nan, np.float32)
    samples = index[:, *area.slices_in(grid)][:, rasterize_on(area, [shape])].astype(np.float32)
    samples[np.isfinite(samples).sum(axis=1) * grid.pixel_m**2 < LEAST_STRIP_M2] = np.nan
    return samples


def _quantiles(samples: Floats, share: float) -> Floats:
    """Of each row's numbers; NaN for a row with none."""
    rows = (row[np.isfinite(row)] for row in samples)
    return np.array([np.quantile(row, share) if row.size else np.nan for row in rows], np.float32)
