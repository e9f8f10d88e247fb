"""Flights and a boundary, checked and made ready for the model."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations
from pathlib import Path
from threading import Event

import numpy as np
import shapely

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.grid import Grid, degrees_apart, utm_epsg
from nds_plugin.engine.geo.vectors import Features, read_polygons
from nds_plugin.engine.imagery import notes
from nds_plugin.engine.imagery.align import MAX_SHIFT_M, find_offsets
from nds_plugin.engine.imagery.band_names import Band
from nds_plugin.engine.imagery.boundary import Boundary, Outline, mostly_flown, split_into_parts
from nds_plugin.engine.imagery.cache import trim
from nds_plugin.engine.imagery.field import AlignedImage, FieldPart, measure_part
from nds_plugin.engine.imagery.files import small_block_cache
from nds_plugin.engine.imagery.finder.fields import find_fields
from nds_plugin.engine.imagery.indices import SPECTRUM
from nds_plugin.engine.imagery.planting import cut_by_variety
from nds_plugin.engine.imagery.quality import NoCropError
from nds_plugin.engine.imagery.raster import Source, footprint
from nds_plugin.engine.imagery.resample import Resampled, resample
from nds_plugin.engine.imagery.sequence import days_flown, oldest_first
from nds_plugin.engine.imagery.source import NEARBY_DEGREES, open_flight
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.notices import Notice
from nds_plugin.jobs.requests import Flight
from nds_plugin.jobs.results import Shift
from nds_plugin.records.card import Card

MAX_EXTENT_HA = 10_000
MAX_EXTENT_M = 30_000
BOUNDARY_REACH_DEGREES = 3
FLIGHTS_AT_ONCE = 3  # that are decoded, which bounds the memory that a season takes
# A click after a check asks the same again. A resampled flight's path changes whenever its pixels could.
_find_fields = lru_cache(maxsize=1)(find_fields)
_find_offsets = lru_cache(maxsize=1)(find_offsets)


@dataclass(frozen=True, kw_only=True)
class ImageStack:
    """A field's flights on one grid, aligned, with the parts that they are judged in."""

    flights: list[Flight]  # oldest first, with their dates
    shifts: list[Shift]
    reduced: list[Resampled]  # each flight as it was resampled, before it was aligned
    grid: Grid
    outlines: list[shapely.Geometry]  # of every part, judged or not
    parts: list[FieldPart]
    notices: list[Notice]

    @property
    def days(self) -> tuple[int, ...]:
        """When each flight was flown, counted from the latest."""
        return tuple(days_flown(self.flights))

    @property
    def bands(self) -> tuple[Band, ...]:
        """The bands that the latest flight has."""
        return self.reduced[-1].bands

    def read(self, area: Grid) -> tuple[Floats, Mask]:
        """Relative colour and each flight's valid mask, as `FieldPart.read` gives them, with every part in place."""
        colour = np.zeros((len(self.flights), len(SPECTRUM), *area.shape), np.float32)
        colour[np.array([[band not in flight.bands for band in SPECTRUM] for flight in self.reduced])] = np.nan
        valid = np.zeros((len(self.flights), *area.shape), bool)
        for part in self.parts:
            if shared := part.grid.overlap(area):
                where = ([self.days.index(day) for day in part.days], ..., *shared.slices_in(area))
                own_colour, own_valid = part.read(shared)
                colour[where] += own_colour
                valid[where] |= own_valid
        return colour, valid


@dataclass(frozen=True)
class _OpenFlight:
    name: str
    sources: list[Source]

    @property
    def centre(self) -> tuple[float, float]:
        """Of its first file, which is near enough to choose a UTM zone by."""
        return self.sources[0].centre


def stack_flights(
    flights: Sequence[Flight],
    boundary: Path | None,
    card: Card,
    cache: Path,
    report: Callable[[float], None],
    *,
    varieties: Features | None = None,
) -> ImageStack:
    """Reads, checks and aligns `flights`, in any order, for the model that `card` describes.

    Without a `boundary`, the fields are found in the imagery. `report` is told the share of the reading that is done.
    Each block of `varieties` is judged against itself.
    """
    flights = oldest_first(flights)
    opened = [_OpenFlight(one.name, open_flight(one, may_be_bare=one is not flights[-1])) for one in flights]
    latest = opened[-1]
    epsg = utm_epsg(*latest.centre)
    _require_overlap(opened, epsg)
    drawn = _read_boundary(boundary, latest, epsg) if boundary else Boundary()
    drawn_shapes = [outline.shape for outline in drawn.outlines]
    grids = [extent(flight.sources, flight.name, drawn_shapes, epsg, card.pixel_m) for flight in opened]
    resampled = _resample_all(opened, grids, cache, report)
    outlines = mostly_flown(drawn.outlines, resampled[-1]) if boundary else _find_fields(tuple(resampled))
    if not outlines:
        raise NdsError(f"{latest.name} shows next to nothing in colour: choose the mosaic of a whole field.")
    shapes = [outline.shape for outline in outlines]
    grid = _within_limits(Grid.covering(shapely.total_bounds(shapes), epsg, card.pixel_m), latest.name)

    largest = Grid.covering(max(shapes, key=shapely.area).bounds, epsg, card.pixel_m)
    matches = [*_find_offsets(tuple(resampled), largest), (0, 0)]
    offsets = [match or (0, 0) for match in matches]
    aligned = [
        AlignedImage(flight.name, day, replace(raster, offset=offset), max(source.pixel_m for source in flight.sources))
        for flight, day, raster, offset in zip(opened, days_flown(flights), resampled, offsets, strict=True)
    ]
    blocks = varieties.to_crs(epsg) if varieties else None
    parts, kept, refusals = _measure_parts(outlines, blocks, aligned, card.normalisation)
    clouded = _require_distinct_and_used(aligned, parts, opened)

    shifts = [Shift(round(-right * card.pixel_m, 1), round(down * card.pixel_m, 1)) for right, down in offsets]
    unmatched = [flight for flight, match in zip(flights, matches, strict=True) if match is None]
    notices = [
        *notes.on_flights(flights, shifts, unmatched),
        *(notice for flight in opened for notice in notes.on_sources(flight.name, flight.sources)),
        *(notes.ImageryNotice.ALL_CLOUD(flight=name) for name in clouded),
        *notes.on_boundary(drawn, outlines, kept),
        *notes.on_refusals(refusals, len(parts) + len(refusals)),
        *notes.on_model(card, len(flights)),
    ]
    return ImageStack(
        flights=flights,
        shifts=shifts,
        reduced=resampled,
        grid=grid,
        outlines=[outline.shape for outline in kept],
        parts=parts,
        notices=[notice for place, notice in enumerate(notices) if notice not in notices[:place]],
    )


def _require_overlap(flights: list[_OpenFlight], epsg: int) -> None:
    *earlier, latest = flights
    flown = shapely.box(*footprint(latest.sources, epsg))
    for flight in earlier:
        is_nearby = degrees_apart(flight.centre, latest.centre) < NEARBY_DEGREES
        if not (is_nearby and shapely.box(*footprint(flight.sources, epsg)).intersects(flown)):
            raise NdsError(f"{flight.name} does not overlap {latest.name}: choose flights of the same field.")


def _read_boundary(path: Path, latest: _OpenFlight, epsg: int) -> Boundary:
    """The parts that the latest flight reaches, so that a whole farm's layer serves for any of its fields."""
    fields = read_polygons(path, split_overlaps=True).to_crs(4326)
    longitude, latitude = latest.centre
    centre = shapely.MultiPoint([(longitude + turn, latitude) for turn in (-360, 0, 360)])
    nearby = fields.take(shapely.dwithin(fields.geometries, centre, BOUNDARY_REACH_DEGREES)).to_crs(epsg)
    flown = shapely.box(*footprint(latest.sources, epsg))
    boundary = split_into_parts(nearby.take(shapely.intersects(nearby.geometries, flown)))
    outlines = [outline for outline in boundary.outlines if outline.shape.intersects(flown)]
    if not outlines:
        raise NdsError(f"The boundary does not overlap {latest.name}: choose this field's boundary, or none.")
    return replace(boundary, outlines=outlines)


def extent(sources: list[Source], name: str, shapes: list[shapely.Geometry], epsg: int, pixel_m: float) -> Grid:
    """The grid that the flight `name` is kept on: its footprint, cut to any `shapes`, whatever the other flights."""
    flown = Grid.covering(footprint(sources, epsg), epsg, pixel_m)
    if not shapes:
        return _within_limits(flown, name)
    field = Grid.covering(shapely.total_bounds(shapes), epsg, pixel_m)
    shared = flown.overlap(field.grown(round(2 * MAX_SHIFT_M / pixel_m)))
    if shared is None:
        raise NdsError(f"{name} does not overlap the boundary: choose flights of this field.")
    return _within_limits(shared, name)


def _within_limits(grid: Grid, name: str) -> Grid:
    is_too_large = grid.width * grid.height * grid.pixel_ha > MAX_EXTENT_HA
    is_too_long = max(grid.shape) * grid.pixel_m > MAX_EXTENT_M
    if is_too_large or is_too_long:
        raise NdsError(
            "{name} spans more than {size:area} or {side:length}:"
            " give the boundary of one field, or of a few close together.",
            name=name,
            size=MAX_EXTENT_HA,
            side=MAX_EXTENT_M,
        )
    return grid


def _resample_all(
    flights: list[_OpenFlight], grids: list[Grid], cache: Path, report: Callable[[float], None]
) -> list[Resampled]:
    done: list[float] = []
    stopped = Event()

    def advance(share: float) -> None:
        if stopped.is_set():
            raise InterruptedError
        done.append(share)
        report(sum(done) / len(flights))

    with small_block_cache(), ThreadPoolExecutor(FLIGHTS_AT_ONCE) as pool:
        try:
            resampled = list(pool.map(lambda one, grid: resample(one.sources, grid, cache, advance), flights, grids))
        finally:
            stopped.set()  # after a fault or Ctrl+C, do not wait for the other flights to be read
    trim(cache, {flight.path for flight in resampled})
    return resampled


def _measure_parts(
    outlines: list[Outline], blocks: Features | None, flights: list[AlignedImage], normalisation: str
) -> tuple[list[FieldPart], list[Outline], list[NdsError]]:
    """The parts that can be judged, largest first; the outlines that are field; and why any of those are unseen."""
    parts = []
    obstacles = []
    refusals = []
    for outline in sorted(outlines, key=lambda outline: outline.shape.area, reverse=True):
        for piece in cut_by_variety(outline, blocks, flights[-1].source_pixel_m) if blocks else [outline]:
            try:
                parts.append(measure_part(piece.shape, flights, normalisation))
            except NdsError as error:
                # Drawn inside a field, it is a variety block or an obstacle, and this one is no block of crop.
                if parts and piece is outline and outline.may_be_obstacle and isinstance(error, NoCropError):
                    obstacles.append(outline)
                else:
                    refusals.append(error)
    if not parts:
        raise refusals[0]
    return parts, [outline for outline in outlines if outline not in obstacles], refusals


def _require_distinct_and_used(
    flights: list[AlignedImage], parts: list[FieldPart], opened: list[_OpenFlight]
) -> list[str]:
    """Returns the names of those that their cloud masks hide, as some of a satellite's season always are."""
    used = {image.aligned for part in parts for image in part.images}
    unused = [files for flight, files in zip(flights, opened, strict=True) if flight not in used]
    for flight in unused:
        if not flight.sources[0].cloud_mask:
            raise NdsError(
                f"{flight.name} shows none of the field in {flights[-1].name}:"
                " choose flights of the same field, free of cloud."
            )
    for first, second in combinations(parts[0].images, 2):
        if first.checksum == second.checksum:
            raise NdsError(
                f"{first.aligned.name} and {second.aligned.name} are the same picture: choose different flights."
            )
    return [flight.name for flight in unused]
