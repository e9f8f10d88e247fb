"""What the dock shows before the click: dates, thumbnails, band choices, and any problem."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.imagery.bands import find_alpha, find_rgb
from nds_plugin.engine.imagery.deliveries import rasters_of
from nds_plugin.engine.imagery.pictures import overview, thumbnail
from nds_plugin.engine.imagery.resample import Resampled
from nds_plugin.engine.imagery.sequence import find_date
from nds_plugin.engine.imagery.source import open_flight, opened
from nds_plugin.engine.imagery.stack import stack_flights
from nds_plugin.engine.stages import Stages
from nds_plugin.jobs.errors import BandOrderError, NdsError
from nds_plugin.jobs.protocol import Workspace
from nds_plugin.jobs.requests import Flight, InspectJob
from nds_plugin.jobs.results import FlightReport, Inspection
from nds_plugin.records.card import read_card

THUMBNAIL_PX = 96


def inspect(job: InspectJob, workspace: Workspace, stages: Stages) -> Inspection:
    """Checks the flights as a run would, and writes their thumbnails. A fault is reported, not raised."""
    problem = None
    notices = []
    resampled = {}
    try:
        with stages.stage("Checking flights", 1) as report:
            card = read_card(job.model or SHIPPED_MODEL)
            card.require_flights(len(job.flights))
            stack = stack_flights(job.flights, job.boundary, card, workspace.cache, report)
        notices = stack.notices
        resampled = {flight.files: raster for flight, raster in zip(stack.flights, stack.reduced, strict=True)}
    except NdsError as error:
        problem = error.notice
    reports = (
        _report(flight, job, resampled.get(flight.files), workspace.staging / f"{number}.png")
        for number, flight in enumerate(job.flights)
    )
    return Inspection(tuple(reports), problem, tuple(notices))


def find_dates(flights: Sequence[Flight]) -> tuple[date | None, ...]:
    """The date of each flight, without reading pixels; None where it has none, or an ambiguous or unreadable one."""
    return tuple(_date_if_clear(flight, flights) for flight in flights)


def _date_if_clear(flight: Flight, among: Sequence[Flight]) -> date | None:
    try:
        return find_date(flight, among)
    except NdsError:
        return None


def _report(flight: Flight, job: InspectJob, resampled: Resampled | None, picture: Path) -> FlightReport:
    """Whatever can be learnt about one flight; stacking has put any fault into words."""
    band_names: tuple[str, ...] = ()
    with suppress(NdsError):
        band_names = _bands_in_doubt(flight)
    with suppress(NdsError):
        if resampled:
            overview(resampled, resampled.grid, THUMBNAIL_PX).save(picture)
        elif band_names:  # worth decoding the file again, as the user needs it to judge a choice of bands
            trial = replace(flight, bands=flight.bands or (1, 2, 3))
            thumbnail(open_flight(trial)[0], THUMBNAIL_PX).save(picture)
    return FlightReport(_date_if_clear(flight, job.flights), picture.name if picture.exists() else None, band_names)


def _bands_in_doubt(flight: Flight) -> tuple[str, ...]:
    with opened(rasters_of(flight)[0], flight.name) as dataset:
        alpha = find_alpha(dataset)
        try:
            find_rgb(dataset, alpha, flight.name)
        except BandOrderError:
            names = dataset.descriptions[: -1 if alpha else None]
            return tuple(f"{band} {name or ''}".strip() for band, name in enumerate(names, 1))
    return ()
