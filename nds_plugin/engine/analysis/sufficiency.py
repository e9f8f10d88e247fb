"""Measuring how short the crop is, in every flight of the season."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS
from scipy import special

from nds_plugin.agronomy.severity import SHORT_BELOW
from nds_plugin.engine.analysis.crop_index import CropIndex, crop_index, index_of, with_conditions
from nds_plugin.engine.analysis.passes import skipped_passes
from nds_plugin.engine.analysis.rasters import Canvas, writing_map
from nds_plugin.engine.analysis.reference import Levels, Shortage, find_levels
from nds_plugin.engine.analysis.season import EarlierBand
from nds_plugin.engine.analysis.stress_map import carried_forward
from nds_plugin.engine.analysis.unsure import pale_blocks, plainly_pale
from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.geo.vectors import Features, Geometries
from nds_plugin.engine.imagery.field import FieldPart, PartImage
from nds_plugin.engine.imagery.stack import ImageStack
from nds_plugin.jobs.measurement import Reading, Reference, Sufficiency, SufficiencyNotice
from nds_plugin.jobs.notices import Notice

PALEST_VARIETY = 0.8  # of another: far beyond what sets hybrids apart
SLIVER_M = 6
SATELLITE_PIXEL_M = 2.5
NOTABLE_SHADE = 0.1  # of the field
NARROW_M = 12  # or three of the imagery's pixels: a narrower strip is mixed with the crop beside it
DOUBT = 0.015  # in sufficiency: so much shorter multiplies the odds of stress by e


@dataclass(frozen=True)
class Measurement:
    """What was written as a run's sufficiency, and what follows from it."""

    sufficiency: Sufficiency
    parts: list[FieldPart]  # with their shade and soil
    pale: Features  # wide blocks of plainly pale crop
    shortages: list[tuple[Grid, Floats]]  # the probability of stress that a strip or a skipped pass proves
    notices: list[Notice]


@dataclass(frozen=True)
class _PartMeasurement:
    part: FieldPart
    levels: Levels
    pale: Geometries
    shortage: Floats | None
    sums: dict[int, tuple[float, int]]  # by day: the sum of its pixels' sufficiencies, and their number


def measure(
    stack: ImageStack, strips: shapely.Geometry | None, earlier: Sequence[EarlierBand], path: Path
) -> Measurement:
    """Writes the sufficiency of each flight to `path`, with the `earlier` ones that other runs measured."""
    own = dict(_readings(stack))
    readings = [*reversed(own.values()), *(band.reading for band in earlier)]
    if earlier:
        readings.sort(key=lambda reading: str(reading.date), reverse=True)
    bands = {day: readings.index(reading) + 1 for day, reading in own.items()}
    with writing_map(path, stack.grid, [reading.title for reading in readings]) as canvas:
        parts = [_measure_part(part, strips, canvas, bands) for part in stack.parts]
        for band in earlier:
            canvas.copy(band.path, band.number, readings.index(band.reading) + 1)
    for day, number in bands.items():
        total, count = np.sum([part.sums.get(day, (0, 0)) for part in parts], axis=0)
        readings[number - 1] = replace(own[day], mean=round(float(total / count), 3) if count else None)

    beside = [part.levels.beside_strip for part in parts if part.levels.beside_strip]
    reference = Reference.STRIP if beside else Reference.EACH_PART if len(parts) > 1 else Reference.BEST_CROP
    pale = [*(part.pale for part in parts), _pale_parts(stack, parts)]
    return Measurement(
        Sufficiency(tuple(readings), reference, round(min(beside), 3) if beside else None),
        [measured.part for measured in parts],
        Features(np.concatenate(pale), CRS(stack.grid.epsg), {}),
        [(measured.part.grid, measured.shortage) for measured in parts if measured.shortage is not None],
        list(_notices(parts, strips)),
    )


def add_shortages(probability: Path, grid: Grid, shortages: Sequence[tuple[Grid, Floats]]) -> None:
    """Raises the network's answer to what measuring proves."""
    if shortages:
        with writing_map(probability, grid, ["probability"]) as canvas:
            canvas.copy(probability)
            for area, values in shortages:
                canvas.paste(area, values)


def _readings(stack: ImageStack) -> Iterator[tuple[int, Reading]]:
    images = {image.aligned.day: image for part in stack.parts for image in part.images}
    for number, (flight, day) in enumerate(zip(stack.flights, stack.days, strict=True), 1):
        index = index_of(images[day])
        column = f"on_{flight.date:%Y_%m_%d}" if flight.date else f"on_flight_{number}"
        yield day, Reading(flight.date, flight.name, index.name, index.is_visible, None, column, _camera(images[day]))


def _camera(image: PartImage) -> str:
    height = "satellite" if image.aligned.source_pixel_m >= SATELLITE_PIXEL_M else "aerial"
    return f"{height}: {', '.join(image.bands)}"


def _measure_part(
    part: FieldPart, strips: shapely.Geometry | None, canvas: Canvas, bands: dict[int, int]
) -> _PartMeasurement:
    index = crop_index(part)
    is_photo = index_of(part.images[-1]).is_visible
    levels = find_levels(index, part.grid, _strip_in(part, strips))
    latest: Floats = np.full(part.grid.shape, np.nan, np.float32)
    before = latest
    sums = {}
    for day, values, level, is_shaded in zip(part.days, index.values, levels.by_flight, index.is_shaded, strict=True):
        sufficiency = np.exp(values.astype(np.float32) - level)
        canvas.paste(part.grid, sufficiency.round(3), bands[day])
        sums[day] = float(np.nansum(sufficiency)), int(np.isfinite(sufficiency).sum())
        latest, before = _followed_by(sufficiency, is_shaded, latest, before)
    if levels.shortage == Shortage.PROVED:
        shortage: Floats | None = _proved_shortage(latest, index)
    else:
        shortage = skipped_passes(latest, before, index.light, part.grid)
    is_pale = latest < SHORT_BELOW
    if levels.shortage == Shortage.NONE:
        is_pale = plainly_pale(latest, before, part.grid.pixel_m, is_photo=is_photo)
    pale = pale_blocks(is_pale, np.isfinite(latest), part.grid)
    return _PartMeasurement(with_conditions(part, index), levels, pale, shortage, sums)


def _proved_shortage(latest: Floats, index: CropIndex) -> Floats:
    """Its probability. Crop that only ever lay in shade is taken to be like the crop at large."""
    is_unmeasured = np.isnan(latest) & index.is_shaded[-1] & ~index.is_bare[-1] & np.isfinite(index.light)
    likely = np.where(is_unmeasured, np.nanmedian(latest), latest)
    return np.asarray(np.where(index.is_thin, np.nan, special.expit((SHORT_BELOW - likely) / DOUBT)))


def _strip_in(part: FieldPart, strips: shapely.Geometry | None) -> shapely.Geometry | None:
    """None where a strip only grazes the part, as one does that is drawn a little over a variety's edge."""
    if strips is None:
        return None
    own = strips & part.images[-1].outline
    is_sliver = own.buffer(-SLIVER_M / 2).is_empty and own.area < strips.area / 2
    return None if own.is_empty or is_sliver else own


def _pale_parts(stack: ImageStack, parts: list[_PartMeasurement]) -> Geometries:
    """Those that may be short all over: far paler than another of their field, or than an N-rich strip next door."""
    images = [measured.part.images[-1] for measured in parts]
    typical = [index_of(image).log_of(np.log(image.typical)) for image in images]
    levels = np.add(typical, [measured.levels.by_flight[-1] for measured in parts])
    shapes = np.array([image.outline for image in images])
    is_pale = np.zeros(len(shapes), bool)
    for outline in stack.outlines:
        is_within = shapely.intersects(outline, shapely.point_on_surface(shapes))
        best = np.fmax.reduce(levels[is_within], initial=-np.inf)
        is_pale |= is_within & (levels < best + np.log(PALEST_VARIETY))
    has_no_strip = np.array([measured.levels.beside_strip is None for measured in parts])
    for shape, level, measured in zip(shapes, levels, parts, strict=True):
        if measured.levels.shortage == Shortage.PROVED:
            is_pale |= has_no_strip & shapely.dwithin(shapes, shape, SLIVER_M) & (levels < level + np.log(SHORT_BELOW))
    return np.asarray(shapes[is_pale])


def _followed_by(sufficiency: Floats, is_shaded: Mask, latest: Floats, before: Floats) -> tuple[Floats, Floats]:
    """Each pixel's last two readings. Under shadow the older ones stand, but not on ground that has gone bare."""
    carried = carried_forward(latest, sufficiency) if is_shaded.any() else latest
    return np.where(is_shaded, carried, sufficiency), np.where(is_shaded | np.isnan(latest), before, latest)


def _notices(parts: list[_PartMeasurement], strips: shapely.Geometry | None) -> Iterator[Notice]:
    levels = [measured.levels for measured in parts]
    yield from {level.notice.kind: level.notice for level in levels if level.notice}.values()
    images = [measured.part.images[-1] for measured in parts]
    without = [image.outline.area for image, level in zip(images, levels, strict=True) if level.beside_strip is None]
    least_m = max(NARROW_M, 3 * images[0].aligned.source_pixel_m)
    if strips and len(without) < len(parts) and strips.buffer(-0.49 * least_m).is_empty:
        yield SufficiencyNotice.STRIP_NARROW(least=least_m)
    if 0 < len(without) < len(parts):
        yield SufficiencyNotice.PARTS_WITHOUT_STRIP(size=sum(without) / 10_000)
    shade_m2 = sum(shape.area for image in images for shape in image.shade)
    if shade_m2 > NOTABLE_SHADE * sum(image.outline.area for image in images):
        is_lone = all(len(measured.part.images) == 1 for measured in parts)
        yield (SufficiencyNotice.ONLY_FLIGHT_SHADED if is_lone else SufficiencyNotice.SHADED)(size=shade_m2 / 10_000)
