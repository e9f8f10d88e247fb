"""One part of a field as the model sees it: its flights, each relative to its own typical colour there."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.geo.vectors import rasterize_on
from nds_plugin.engine.imagery import quality
from nds_plugin.engine.imagery.boundary import SMALLEST_FIELD_HA
from nds_plugin.engine.imagery.colour import relative_colour
from nds_plugin.engine.imagery.cover import LEAST_CROP_COVER, crop_cover
from nds_plugin.engine.imagery.plots import NARROWEST_M
from nds_plugin.engine.imagery.resample import Resampled
from nds_plugin.jobs.bands import Band, Encoding
from nds_plugin.jobs.errors import NdsError
from nds_plugin.records.card import PER_BAND

SAMPLED_PX = 250_000
FEWEST_SAMPLES = 200
COARSE_PIXEL_M = 4


@dataclass(frozen=True)
class AlignedImage:
    """A resampled flight, placed on the latest one."""

    name: str
    day: int
    resampled: Resampled
    source_pixel_m: float

    @property
    def bands(self) -> tuple[Band, ...]:
        """The bands that the flight has."""
        return self.resampled.bands

    @property
    def encoding(self) -> Encoding:
        """How the flight's files store light. What is read here is on a photo's tone scale either way."""
        return self.resampled.encoding


@dataclass(frozen=True, kw_only=True)
class PartImage:
    """What one flight shows of one part. Arrays have the bands of `SPECTRUM` first, NaN where the flight lacks one."""

    aligned: AlignedImage
    outline: shapely.Geometry
    canopy: Floats  # the colour of its greenest crop
    typical: Floats  # the median of each band
    valid_ha: float
    checksum: int
    # These two are known only once the part has been measured.
    shade: tuple[shapely.Geometry, ...] = ()  # crop in another light than the rest
    soil: tuple[shapely.Geometry, ...] = ()  # where NIR shows no crop

    @property
    def bands(self) -> tuple[Band, ...]:
        """The bands that the flight has."""
        return self.aligned.bands

    @property
    def encoding(self) -> Encoding:
        """How the flight's files store light."""
        return self.aligned.encoding

    @property
    def shows_crop(self) -> bool:
        """Whether most of the part is crop in this flight. An early one may show bare soil."""
        return bool(crop_cover(self.typical) >= LEAST_CROP_COVER)

    def read(self, area: Grid) -> tuple[Floats, Mask]:
        """The image on a photo's tone scale, and its valid mask: inside the part, and not under cloud or shadow."""
        wider = area.grown(quality.HALO_PX)
        image, valid = self.aligned.resampled.read_spectrum(wider)
        valid &= ~quality.hidden_ground(image, valid, self.canopy)
        rows, columns = area.slices_in(wider)
        return image[:, rows, columns], valid[rows, columns] & rasterize_on(area, [self.outline])

    def read_with_cover(self, area: Grid) -> tuple[Floats, Mask, Floats]:
        """Log colour minus the typical one, the valid mask, and `crop_cover`, which is 0 outside that mask."""
        image, valid = self.read(area)
        return relative_colour(image, valid, self.typical, PER_BAND), valid, crop_cover(image) * valid


@dataclass(frozen=True)
class FieldPart:
    """Ground that is judged against itself, in each flight that shows it."""

    grid: Grid
    images: tuple[PartImage, ...]  # oldest first
    normalisation: str

    @property
    def days(self) -> list[int]:
        """When each image was flown, counted from the latest."""
        return [image.aligned.day for image in self.images]

    @property
    def bands(self) -> tuple[Band, ...]:
        """The bands that the latest flight has."""
        return self.images[-1].bands

    def latest(self, count: int) -> FieldPart:
        """The part with only its last `count` flights."""
        return replace(self, images=self.images[-count:])

    def without_latest(self) -> FieldPart:
        """The part as it was known a flight ago."""
        return replace(self, images=self.images[:-1])

    def read(self, area: Grid) -> tuple[Floats, Mask]:
        """Relative colour (flights, bands of `SPECTRUM`, rows, columns), and each flight's valid mask.

        Colour is on a photo's tone scale, 0 where it is not valid, and NaN all over a band that the flight lacks.
        """
        colours = []
        masks = []
        for image in self.images:
            pixels, valid = image.read(area)
            colours.append(relative_colour(pixels, valid, image.typical, self.normalisation))
            masks.append(valid)
        return np.stack(colours), np.stack(masks)


def measure_part(outline: shapely.Geometry, flights: Sequence[AlignedImage], normalisation: str) -> FieldPart:
    """The part inside `outline`, without earlier flights that miss it. Raises if it fails the quality checks."""
    latest = flights[-1]
    area_ha = outline.area / 10_000
    if area_ha < SMALLEST_FIELD_HA:
        raise quality.NoCropError(
            "The field in {name} covers {size:area}, too small to compare with itself:"
            " use one of at least {smallest:area}.",
            name=latest.name,
            size=area_ha,
            smallest=SMALLEST_FIELD_HA,
        )
    grid = Grid.covering(outline.bounds, latest.resampled.grid.epsg, latest.resampled.grid.pixel_m)
    *earlier, last = (_part_image(flight, outline, grid) for flight in flights)
    if last is None or last.valid_ha < 0.9 * SMALLEST_FIELD_HA:
        raise NdsError(
            "{name} shows under {smallest:area} of the field: check that it is the right one, and free of cloud.",
            name=latest.name,
            smallest=SMALLEST_FIELD_HA,
        )
    images = (*filter(None, earlier), last)
    for image in images:
        quality.require_likely_bands(image.typical, image.bands, image.aligned.name, may_be_bare=image is not last)
    quality.require_green_crop(last.typical, latest.name)
    return FieldPart(grid, images, normalisation)


def interleaved(parts: Sequence[FieldPart]) -> list[list[FieldPart]]:
    """`parts` in groups: each alone, except a split planter's hybrids, which show only slices of a patch."""
    groups: list[list[FieldPart]] = []
    for part in parts:
        group = next((group for group in groups if any(_alternate(part, other) for other in group)), None)
        if group:
            group.append(part)
        else:
            groups.append([part])
    return groups


def _alternate(first: FieldPart, second: FieldPart) -> bool:
    """Whether they have the same flights, and a long edge in common for their size, as passes have."""
    if first.days != second.days or not first.grid.overlap(second.grid):
        return False
    smaller, larger = sorted((part.images[-1].outline for part in (first, second)), key=shapely.area)
    rim = larger.buffer(first.grid.pixel_m, quad_segs=1)
    return bool((smaller.boundary & rim).length * NARROWEST_M > smaller.area)


def _part_image(flight: AlignedImage, outline: shapely.Geometry, grid: Grid) -> PartImage | None:
    if flight.source_pixel_m > COARSE_PIXEL_M:  # on the edge, such pixels mix the crop with paler verges and tracks
        outline = outline.buffer(-flight.source_pixel_m)
    if outline.is_empty:
        return None
    step = math.ceil(math.sqrt(grid.width * grid.height / SAMPLED_PX))
    strips = []
    for strip in grid.strips(128 * step):
        image, valid = flight.resampled.read_spectrum(strip)
        valid &= rasterize_on(strip, [outline])
        strips.append(image[:, ::step, ::step][:, valid[::step, ::step]])
    samples: Floats = np.concatenate(strips, axis=1)
    if samples.shape[1] < FEWEST_SAMPLES:
        return None
    canopy = quality.canopy_colour(samples)
    clear = samples[:, ~quality.looks_hidden(samples, canopy)]
    if not clear.size:
        return None
    return PartImage(
        aligned=flight,
        outline=outline,
        canopy=canopy,
        typical=np.median(clear, axis=1),
        valid_ha=clear.shape[1] * step**2 * grid.pixel_ha,
        checksum=zlib.crc32(samples.tobytes()),
    )
