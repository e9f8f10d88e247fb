"""One part of a field as the model sees it: its flights, each relative to its own typical colour there."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.geo.vectors import rasterize_on
from nds_plugin.engine.imagery import quality
from nds_plugin.engine.imagery.boundary import SMALLEST_FIELD_HA
from nds_plugin.engine.imagery.colour import relative_colour
from nds_plugin.engine.imagery.resample import Resampled
from nds_plugin.jobs.errors import NdsError

SAMPLED_PX = 250_000
FEWEST_SAMPLES = 200
COARSE_PIXEL_M = 4


@dataclass(frozen=True)
class AlignedImage:
    """A reduced flight, placed on the latest one."""

    name: str
    day: int
    reduced: Resampled
    source_pixel_m: float


@dataclass(frozen=True)
class PartImage:
    take: AlignedImage
    outline: shapely.Geometry
    canopy: Floats
    typical: Floats
    valid_ha: float
    checksum: int

    def read(self, area: Grid) -> tuple[Floats, Mask]:
        wider = area.grown(quality.HALO_PX)
        image, valid = self.take.reduced.read(wider)
        valid &= ~quality.hidden_ground(image[:3], valid, self.canopy)
        return image[:, *area.slices_in(wider)], valid[area.slices_in(wider)] & rasterize_on(area, [self.outline])


@dataclass(frozen=True)
class FieldPart:
    grid: Grid
    views: tuple[PartImage, ...]  # oldest first
    normalisation: str

    @property
    def days(self) -> list[int]:
        return [view.take.day for view in self.views]

    def read(self, area: Grid) -> tuple[Floats, Mask]:
        """Relative colour (flights, bands, rows, columns), and where each flight shows this part."""
        colours, masks = [], []
        for view in self.views:
            image, valid = view.read(area)
            masks.append(valid)
            colours.append(relative_colour(image, valid, view.typical, self.normalisation))
        return np.stack(colours), np.stack(masks)


def view_part(outline: shapely.Geometry, takes: Sequence[AlignedImage], normalisation: str) -> FieldPart:
    """Raises if the latest flight is not fit to judge this part by. Earlier flights that miss it are left out."""
    latest = takes[-1]
    grid = Grid.covering(outline.bounds, latest.reduced.grid.epsg, latest.reduced.grid.pixel_m)
    *earlier, last = (_view(take, outline, grid) for take in takes)
    if outline.area < SMALLEST_FIELD_HA * 10_000:
        raise NdsError(
            f"The field in {latest.name} covers {outline.area / 10_000:.2f} ha, too small to compare with itself:"
            f" use one of at least {SMALLEST_FIELD_HA} ha."
        )
    if last is None or last.valid_ha < 0.9 * SMALLEST_FIELD_HA:
        raise NdsError(
            f"{latest.name} shows under {SMALLEST_FIELD_HA} ha of the field: check that it is the right one."
        )
    views = (*filter(None, earlier), last)
    for view in views:
        quality.require_true_colour(view.typical[:3], view.take.name)
    quality.require_green_crop(last.typical[:3], latest.name)
    return FieldPart(grid, views, normalisation)


def _view(take: AlignedImage, outline: shapely.Geometry, grid: Grid) -> PartImage | None:
    if take.source_pixel_m > COARSE_PIXEL_M:  # on the edge, such pixels mix the crop with paler verges and tracks
        outline = outline.buffer(-take.source_pixel_m)
    if outline.is_empty:
        return None
    step = math.ceil(math.sqrt(grid.width * grid.height / SAMPLED_PX))
    strips = []
    for strip in grid.strips(128 * step):
        image, valid = take.reduced.read(strip)
        strips.append(image[:, ::step, ::step][:, (valid & rasterize_on(strip, [outline]))[::step, ::step]])
    samples = np.concatenate(strips, axis=1)
    if samples.shape[1] < FEWEST_SAMPLES:
        return None
    canopy = quality.canopy_colour(samples[:3])
    clear = samples[:, ~quality.looks_hidden(samples[:3], canopy)]
    return PartImage(
        take,
        outline,
        canopy,
        np.median(clear, axis=1),
        clear.shape[1] * step**2 * grid.pixel_ha,
        zlib.crc32(samples.tobytes()),
    )
