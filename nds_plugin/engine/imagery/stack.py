"""Flights and a boundary, checked and made ready for the model."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from threading import Event

import numpy as np
import shapely

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.grid import Grid, utm_epsg
from nds_plugin.engine.geo.vectors import read_polygons
from nds_plugin.engine.imagery import notes
from nds_plugin.engine.imagery.align import MAX_SHIFT_M, find_offsets
from nds_plugin.engine.imagery.boundary import flown_outline, mostly_flown, split_into_parts
from nds_plugin.engine.imagery.cache import trim
from nds_plugin.engine.imagery.field import AlignedImage, FieldPart, view_part
from nds_plugin.engine.imagery.files import small_block_cache
from nds_plugin.engine.imagery.resample import Resampled, resample
from nds_plugin.engine.imagery.sequence import days_flown, oldest_first
from nds_plugin.engine.imagery.source import Source, open_flight
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.notices import Notice
from nds_plugin.jobs.requests import Flight
from nds_plugin.jobs.results import Shift
from nds_plugin.records.card import Card

MAX_EXTENT_HA = 10_000
MAX_EXTENT_M = 30_000


@dataclass(frozen=True)
class ImageStack:
    flights: list[Flight]  # oldest first, with their dates
    shifts: list[Shift]
    reduced: list[Resampled]
    grid: Grid
    outlines: list[shapely.Geometry]  # of every part, judged or not
    parts: list[FieldPart]
    notices: list[Notice]

    @property
    def days(self) -> tuple[int, ...]:
        return tuple(days_flown(self.flights))

    def read(self, area: Grid) -> tuple[Floats, Mask]:
        """As `FieldPart.read`, with every part in its place."""
        colour = np.zeros((len(self.flights), self.reduced[0].bands, *area.shape), np.float32)
        valid = np.zeros((len(self.flights), *area.shape), bool)
        for part in self.parts:
            if shared := part.grid.overlap(area):
                where = ([self.days.index(day) for day in part.days], ..., *shared.slices_in(area))
                own_colour, own_valid = part.read(shared)
                colour[where] += own_colour
                valid[where] |= own_valid
        return colour, valid


def stack_flights(
    flights: Sequence[Flight], boundary: Path | None, card: Card, cache: Path, report: Callable[[float], None]
) -> ImageStack:
    flights, pixel_m = oldest_first(flights), card.pixel_m
    sources = [open_flight(flight, card.needs_infrared) for flight in flights]
    epsg = utm_epsg(*sources[-1][0].centre)
    _require_overlap([flight[0] for flight in sources], epsg)
    outlines = _read_boundary(boundary, sources[-1][0], epsg) if boundary else []
    reduced = _reduce_all(sources, [_extent(flight[0], outlines, epsg, pixel_m) for flight in sources], cache, report)
    offered = len(outlines)
    outlines = mostly_flown(outlines, reduced[-1]) if outlines else split_into_parts([flown_outline(reduced)])
    if not outlines:
        raise NdsError(f"{flights[-1].name} shows next to nothing in colour: choose the RGB mosaic of a whole field.")
    grid = _within_limits(Grid.covering(shapely.total_bounds(outlines), epsg, pixel_m), flights[-1].name)
    largest = Grid.covering(max(outlines, key=shapely.area).bounds, epsg, pixel_m)
    matches = [*find_offsets(reduced, largest), (0, 0)]
    offsets = [match or (0, 0) for match in matches]
    days = days_flown(flights)
    takes = [
        AlignedImage(flight.name, day, replace(raster, offset=offset), source[0].pixel_m)
        for flight, day, raster, source, offset in zip(flights, days, reduced, sources, offsets, strict=True)
    ]
    parts, skipped = _view_parts(outlines, takes, card.normalisation)
    _require_distinct_and_used(takes, parts)
    shifts = [Shift(round(-right * pixel_m, 1), round(down * pixel_m, 1)) for right, down in offsets]
    unmatched = [flight for flight, match in zip(flights, matches, strict=True) if match is None]
    notices = [*notes.on_flights(flights, shifts, unmatched), *notes.on_boundary(offered, outlines), *skipped]
    if len(flights) > card.most_flights and card.paper:
        notices.append(notes.ImageryNotice.FLIGHTS_UNUSED(model=card.name, count=card.most_flights))
    return ImageStack(flights, shifts, reduced, grid, outlines, parts, notices)


def _require_overlap(sources: list[Source], epsg: int) -> None:
    latest = sources[-1]
    for source in sources[:-1]:
        nearby = np.abs(np.subtract(source.centre, latest.centre)).max() < 10  # a far place has no UTM position
        if not (nearby and shapely.box(*source.bounds(epsg)).intersects(shapely.box(*latest.bounds(epsg)))):
            raise NdsError(f"{source.name} does not overlap {latest.name}: choose flights of the same field.")


def _read_boundary(path: Path, latest: Source, epsg: int) -> list[shapely.Geometry]:
    """The parts that the latest flight reaches, so that a whole farm's layer serves for any of its fields."""
    fields = read_polygons(path).to_crs(4326)
    nearby = fields.take(shapely.dwithin(fields.geometries, shapely.Point(latest.centre), 3))
    flown = shapely.box(*latest.bounds(epsg))
    features = nearby.to_crs(epsg).geometries
    parts = [part for part in split_into_parts(features[shapely.intersects(features, flown)]) if part.intersects(flown)]
    if not parts:
        raise NdsError(f"The boundary does not overlap {latest.name}: choose this field's boundary, or none.")
    return parts


def _extent(source: Source, outlines: list[shapely.Geometry], epsg: int, pixel_m: float) -> Grid:
    """A flight's own footprint, cut to the boundary; it does not depend on the other flights."""
    grid: Grid | None = Grid.covering(source.bounds(epsg), epsg, pixel_m)
    if grid and outlines:
        field = Grid.covering(shapely.total_bounds(outlines), epsg, pixel_m)
        grid = grid.overlap(field.grown(round(2 * MAX_SHIFT_M / pixel_m)))
    if grid is None:
        raise NdsError(f"{source.name} does not overlap the boundary: choose flights of this field.")
    return _within_limits(grid, source.name)


def _within_limits(grid: Grid, name: str) -> Grid:
    if grid.width * grid.height * grid.pixel_ha > MAX_EXTENT_HA or max(grid.shape) * grid.pixel_m > MAX_EXTENT_M:
        raise NdsError(
            f"{name} spans more than {MAX_EXTENT_HA:,} ha or {MAX_EXTENT_M // 1000} km:"
            " give the boundary of one field, or of a few close together."
        )
    return grid


def _reduce_all(
    sources: list[list[Source]], grids: list[Grid], cache: Path, report: Callable[[float], None]
) -> list[Resampled]:
    done: list[float] = []
    stopped = Event()

    def advance(share: float) -> None:
        if stopped.is_set():
            raise InterruptedError
        done.append(share)
        report(sum(done) / len(sources))

    trim(cache)
    with small_block_cache(), ThreadPoolExecutor(len(sources)) as pool:
        try:
            return list(pool.map(lambda flight, grid: resample(flight, grid, cache, advance), sources, grids))
        finally:
            stopped.set()  # after a fault or Ctrl+C, do not wait for the other flights to be read


def _view_parts(
    outlines: list[shapely.Geometry], takes: list[AlignedImage], normalisation: str
) -> tuple[list[FieldPart], list[Notice]]:
    """A part that cannot be judged is left unseen, with a notice, unless that leaves none."""
    parts, refusals = [], []
    for outline in sorted(outlines, key=shapely.area, reverse=True):
        try:
            parts.append(view_part(outline, takes, normalisation))
        except NdsError as error:
            refusals.append(error)
    if not parts:
        raise refusals[0]
    if not refusals:
        return parts, []
    return parts, [notes.ImageryNotice.PARTS_UNSEEN(count=len(refusals), total=len(outlines)), refusals[0].notice]


def _require_distinct_and_used(takes: list[AlignedImage], parts: list[FieldPart]) -> None:
    used = {view.take for part in parts for view in part.views}
    for take in takes:
        if take not in used:
            raise NdsError(
                f"{take.name} shows none of the field in {takes[-1].name}: choose flights of the same field."
            )
    for first, second in combinations(parts[0].views, 2):
        if first.checksum == second.checksum:
            raise NdsError(f"{first.take.name} and {second.take.name} are the same picture: choose different flights.")
