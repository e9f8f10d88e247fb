"""What the dock shows before the click: dates, thumbnails, band choices, and any problem."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

import shapely
from pyproj import CRS

from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.analysis.layout import layout_of
from nds_plugin.engine.geo.wkt import to_wgs84
from nds_plugin.engine.imagery.cameras import likely_order
from nds_plugin.engine.imagery.dating import find_date
from nds_plugin.engine.imagery.encoding import EncodingError
from nds_plugin.engine.imagery.grouping import group_flights
from nds_plugin.engine.imagery.layout import lay_out, layers_of
from nds_plugin.engine.imagery.pictures import overview, thumbnail
from nds_plugin.engine.imagery.quality import UnlikelyBandsError
from nds_plugin.engine.imagery.resample import Resampled
from nds_plugin.engine.imagery.source import open_flight, opened
from nds_plugin.engine.imagery.stack import ImageStack, stack_flights
from nds_plugin.engine.stages import Stages
from nds_plugin.jobs.bands import USABLE, Band
from nds_plugin.jobs.errors import BandOrderError, NdsError
from nds_plugin.jobs.flight import joined
from nds_plugin.jobs.protocol import Workspace
from nds_plugin.jobs.requests import Flight, InspectJob
from nds_plugin.jobs.results import Dates, FlightReport, Inspection
from nds_plugin.records.card import read_card

THUMBNAIL_PX = 96


def inspect(job: InspectJob, workspace: Workspace, stages: Stages) -> Inspection:
    """Checks the flights as a run would, and writes their thumbnails. A fault is reported, not raised."""
    problem = None
    notices = []
    found: tuple[str, ...] = ()
    resampled: dict[Path, Resampled] = {}
    try:
        with stages.stage("Checking flights", 1) as report:
            card = read_card(job.model or SHIPPED_MODEL)
            card.require_flights(len(job.flights))
            layout = layout_of(job)
            stack = stack_flights(
                job.flights, job.boundary, card, workspace.cache, report, varieties=layout.variety_blocks
            )
            layout.on(stack, job)
        if job.model:
            card.require_bands(stack.bands, stack.flights[-1].name)
        notices = [*stack.notices, *layout.notices]
        found = () if job.boundary else _found_fields(stack)
        for flight, raster in zip(stack.flights, stack.reduced, strict=True):
            resampled |= dict.fromkeys(flight.files, raster)
    except NdsError as error:
        problem = error
    reports = (
        _report(flight, job, resampled.get(flight.files[0]), problem, workspace.staging / f"{number}.png")
        for number, flight in enumerate(job.flights)
    )
    return Inspection(tuple(reports), problem.notice if problem else None, tuple(notices), found=found)


def _found_fields(stack: ImageStack) -> tuple[str, ...]:
    """Largest first, with few enough corners to be corrected by hand."""
    outlines = sorted(stack.outlines, key=shapely.area, reverse=True)
    return to_wgs84(shapely.simplify(outlines, stack.grid.pixel_m), CRS(stack.grid.epsg))


def date_flights(flights: Sequence[Flight]) -> Dates:
    """Which of `flights` make one flight, and the date of each."""
    groups = group_flights(flights)
    dates = find_dates([joined([flights[number] for number in group]) for group in groups])
    by_number = {number: day for group, day in zip(groups, dates, strict=True) for number in group}
    return Dates(tuple(by_number[number] for number in range(len(flights))), groups)


def find_dates(flights: Sequence[Flight]) -> tuple[date | None, ...]:
    """The date of each flight, without reading pixels; None where it has none, or an ambiguous or unreadable one."""
    return tuple(_date_if_clear(flight, flights) for flight in flights)


def _date_if_clear(flight: Flight, among: Sequence[Flight]) -> date | None:
    try:
        return find_date(flight, among)
    except NdsError:
        return None


def _report(
    flight: Flight, job: InspectJob, resampled: Resampled | None, problem: NdsError | None, picture: Path
) -> FlightReport:
    """Whatever can be learnt about one flight; stacking has put any fault into words."""
    labels: tuple[str, ...] = ()
    guess: tuple[Band, ...] = ()
    with suppress(NdsError):
        if not resampled or flight.bands or flight.band_names:
            labels, guess = _bands_in_doubt(flight, looks_wrong=isinstance(problem, UnlikelyBandsError))
    with suppress(NdsError):
        if resampled:
            overview(resampled, resampled.grid, THUMBNAIL_PX).save(picture)
        elif labels:  # worth decoding the file again, as the user needs it to judge a choice of bands
            trial = flight if flight.bands or flight.band_names else replace(flight, band_names=guess)
            thumbnail(open_flight(trial)[0], THUMBNAIL_PX).save(picture)
    return FlightReport(
        date=_date_if_clear(flight, job.flights),
        thumbnail=picture.name if picture.exists() else None,
        band_names=labels,
        guess=guess,
        bands=tuple(band for band in USABLE if resampled and band in resampled.bands),
        asks_encoding=bool(flight.encoding) or (isinstance(problem, EncodingError) and _lacks_encoding(flight)),
    )


def _bands_in_doubt(flight: Flight, *, looks_wrong: bool) -> tuple[tuple[str, ...], tuple[Band, ...]]:
    """A label and the likeliest name for each band, unless the files say which is which and that looks right."""
    try:
        lay_out(replace(flight, bands=None, band_names=None))
        is_clear = not flight.band_names
    except BandOrderError:
        is_clear = False
    if is_clear and not looks_wrong:
        return (), ()
    layers = layers_of(flight)
    if all(layer.count == 1 for layer in layers):
        return tuple(layer.name for layer in layers), ()
    widest = max(layers, key=lambda layer: layer.count)
    with opened(widest.path, widest.name) as dataset:
        names = dataset.descriptions[: widest.count]
        guess = likely_order(dataset, list(range(1, widest.count + 1)))
    return tuple(f"{number} {name or ''}".strip() for number, name in enumerate(names, 1)), guess


def _lacks_encoding(flight: Flight) -> bool:
    try:
        open_flight(flight)
    except NdsError as error:
        return isinstance(error, EncodingError)
    return False
