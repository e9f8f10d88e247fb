"""The index of a part's sunlit crop in each flight, with soil and shadow left out, and seams taken off."""

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely
from PIL import Image
from scipy import ndimage

from nds_plugin.engine.analysis.light import bridged, illumination, in_one_light, may_be_overcast
from nds_plugin.engine.analysis.seams import cast, paleness_of
from nds_plugin.engine.analysis.soil import LEAST_STUNTING, THIN, bare_soil, stunting
from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.geo.labels import wide_parts
from nds_plugin.engine.geo.smoothing import local_means
from nds_plugin.engine.geo.vectors import polygonize
from nds_plugin.engine.imagery.cover import crop_cover
from nds_plugin.engine.imagery.field import FieldPart, PartImage
from nds_plugin.engine.imagery.indices import Index, index_for
from nds_plugin.jobs.requests import MAX_FLIGHTS

SMOOTHING_M = 3
HALO_M = 30
CELL_M = 6  # light is judged in cells of about this side
PIXELS_AT_ONCE = 1_000_000
# Of the ground round a pixel. A photo cannot tell the crop in a pixel from the soil that it is mixed with.
LEAST_CROP_IN_PHOTO = 0.65
LEAST_CROP_IN_INFRARED = 0.25
LEAST_SOIL_PX = 3  # narrower soil is that between rows


@dataclass(frozen=True)
class CropIndex:
    """Arrays are (flights, rows, columns), oldest flight first."""

    values: Floats  # the smoothed log index, at half precision; NaN where there is no sunlit crop
    is_shaded: Mask  # or otherwise in a light that hides the crop
    is_bare: Mask  # soil among the crop
    is_thin: Mask  # (rows, columns): in the latest flight, where a poor stand could explain a low index
    light: Floats  # likewise: the log of the light, at half precision

    @property
    def was_bare(self) -> Mask:
        """(rows, columns): soil in any recent flight."""
        return np.asarray(self.is_bare[-MAX_FLIGHTS:].any(axis=0))


@dataclass(frozen=True)
class _Look:
    """What one flight shows of a part, in whatever light."""

    values: Floats
    is_bare: Mask
    is_thin: Mask
    light: Floats
    cells: Floats  # the crop's mean colour in each cell, or NaN


def index_of(image: PartImage) -> Index:
    """The index that measures this flight."""
    index = index_for(image.bands)
    if index is None:
        raise ValueError("flights that cannot show nitrogen are refused when they are opened")
    return index


def crop_index(part: FieldPart) -> CropIndex:
    """Measures each flight, and then allows for its light, which the flights round it help to show."""
    cell_px = max(1, round(CELL_M / part.grid.pixel_m))
    grid = part.grid.snapped(cell_px)  # so that cells fall on the same ground, wherever the outline begins
    cell_m = cell_px * grid.pixel_m
    values = np.empty((len(part.images), *grid.shape), np.float16)
    is_shaded = np.empty(values.shape, bool)
    is_bare = np.empty(values.shape, bool)
    colours = []
    for own, image in enumerate(part.images):
        look = _look(image, grid, cell_px)
        values[own] = look.values
        is_bare[own] = look.is_bare
        colours.append(bridged(look.cells, cell_m))

    photos = {}
    typicals = [image.typical for image in part.images]
    for own, image in enumerate(part.images):
        is_overcast = may_be_overcast(image.typical, _beside(typicals, own))
        colour, is_hidden = in_one_light(colours[own], _beside(colours, own), cell_m, is_overcast=is_overcast)
        is_shaded[own] = _enlarged(is_hidden, cell_px, grid) > 0.5
        colour = np.where(is_hidden, np.nan, colour[:3])
        if index_of(image).is_visible and np.isfinite(colour).any():
            photos[own] = paleness_of(colour, cell_m), stunting(local_means(colour, 3))

    palenesses = [paleness for paleness, _ in photos.values()]
    for place, (own, (paleness, stunted)) in enumerate(photos.items()):
        values[own] += _enlarged(cast(paleness, _beside(palenesses, place)), cell_px, grid)
        shortfall = _enlarged(stunted, cell_px, grid)
        np.minimum(values[own], -shortfall, out=values[own], where=shortfall > LEAST_STUNTING)
    values[is_shaded] = np.nan
    here = part.grid.slices_in(grid)
    return CropIndex(values[:, *here], is_shaded[:, *here], is_bare[:, *here], look.is_thin[here], look.light[here])


def with_conditions(part: FieldPart, index: CropIndex) -> FieldPart:
    """The `part` with the shade and the soil of its flights outlined, as its `index` shows them."""

    def outlines(mask: Mask) -> tuple[shapely.Geometry, ...]:
        return tuple(polygonize(mask, part.grid.transform)[0]) if mask.any() else ()

    images = []
    for image, is_shaded, is_bare in zip(part.images, index.is_shaded, index.is_bare, strict=True):
        # A photo's soil may be a stunted crop.
        is_soil = np.zeros_like(is_bare) if index_of(image).is_visible else wide_parts(is_bare, LEAST_SOIL_PX)
        is_seen = np.isfinite(index.light) if image is part.images[-1] else True
        images.append(replace(image, shade=outlines(is_shaded & is_seen & ~is_soil), soil=outlines(is_soil)))
    return replace(part, images=tuple(images))


def _look(image: PartImage, grid: Grid, cell_px: int) -> _Look:
    """Reads the part a strip at a time."""
    index = index_of(image)
    least_crop = LEAST_CROP_IN_PHOTO if index.is_visible else LEAST_CROP_IN_INFRARED
    sigma_px = SMOOTHING_M / grid.pixel_m
    values = np.empty(grid.shape, np.float16)
    light = np.empty(grid.shape, np.float16)
    is_thin = np.zeros(grid.shape, bool)
    is_bare = np.empty(grid.shape, bool)
    cells = []
    for strip in grid.strips(cell_px * max(32, PIXELS_AT_ONCE // (grid.width * cell_px))):
        wider = strip.grown(math.ceil(HALO_M / grid.pixel_m)).overlap(grid) or strip
        here = strip.slices_in(grid)
        own = strip.slices_in(wider)
        colour, valid, cover = image.read_with_cover(wider)
        cover /= crop_cover(image.typical) or 1
        is_soil = bare_soil(colour, cover, valid, grid.pixel_m, is_photo=index.is_visible)
        is_crop = valid & ~is_soil & image.shows_crop
        is_bare[here] = (valid & ~is_crop & image.shows_crop)[own]
        ground = _blurred(valid, sigma_px)
        crop = _blurred(is_crop, sigma_px)
        crop[~valid | (crop < least_crop * ground)] = np.nan
        values[here] = (_blurred(index.log_of(colour) * is_crop, sigma_px) / crop)[own]
        light[here] = np.where(valid, illumination(colour), np.nan)[own]
        if not index.is_visible:
            is_thin[here] = (valid & (_blurred(cover, sigma_px) < THIN * ground))[own]
        cells.append(_cell_means(colour[:, *own], (is_crop & np.isfinite(crop))[own], cell_px))
    return _Look(values, is_bare, is_thin, light, np.concatenate(cells, axis=1))


def _beside[T](flights: list[T], own: int) -> list[T]:
    """The two flights nearest to this one in order, or as many as there are."""
    numbers = sorted(range(len(flights)), key=lambda number: abs(number - own))
    return [flights[number] for number in numbers[1:3]]


def _blurred(values: Floats | Mask, sigma_px: float) -> Floats:
    return np.asarray(ndimage.gaussian_filter(values, sigma_px, output=np.float32, truncate=3))


def _cell_means(colour: Floats, mask: Mask, cell_px: int) -> Floats:
    """Of each band, over the pixels in `mask`; NaN in a cell that has none."""
    totals = np.concatenate([colour * mask, mask[None]])
    for axis in (1, 2):
        totals = np.add.reduceat(totals, range(0, totals.shape[axis], cell_px), axis)
    counts = totals[-1]
    return np.asarray(totals[:-1] / np.where(counts > 0, counts, np.nan))


def _enlarged(cells: Floats | Mask, cell_px: int, grid: Grid) -> Floats:
    """From cells to the pixels of `grid`, smoothly."""
    box = (0, 0, grid.width / cell_px, grid.height / cell_px)
    picture = Image.fromarray(cells.astype(np.float32))
    return np.asarray(picture.resize((grid.width, grid.height), Image.Resampling.BILINEAR, box))
