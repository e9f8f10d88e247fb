"""What the dock shows before the click: dates, thumbnails, band choices, and any problem."""

from contextlib import suppress
from pathlib import Path

from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.imagery.bands import find_alpha, find_rgb
from nds_plugin.engine.imagery.pictures import thumbnail
from nds_plugin.engine.imagery.sequence import find_date
from nds_plugin.engine.imagery.source import open_flight, opened
from nds_plugin.engine.imagery.survey import survey
from nds_plugin.engine.models.card import read_card
from nds_plugin.engine.stages import Stages
from nds_plugin.jobs.errors import BandOrderError, NdsError
from nds_plugin.jobs.protocol import Workspace
from nds_plugin.jobs.requests import Flight, InspectJob
from nds_plugin.jobs.results import FlightReport, Inspection

THUMBNAIL_PX = 96


def inspect(job: InspectJob, workspace: Workspace, stages: Stages) -> Inspection:
    reports = tuple(_report(flight, job, workspace.staging / f"{n}.png") for n, flight in enumerate(job.flights))
    try:
        with stages.stage("Checking flights", 1) as report:
            pixel_m = read_card(job.model or SHIPPED_MODEL).pixel_m
            notices = survey(job.flights, job.boundary, pixel_m, workspace.cache, report).notices
    except NdsError as error:
        return Inspection(reports, problem=str(error))
    return Inspection(reports, notices=tuple(notices))


def _report(flight: Flight, job: InspectJob, picture: Path) -> FlightReport:
    """Whatever can be learnt about one flight; the survey puts any fault into words."""
    date, band_names = None, tuple[str, ...]()
    with suppress(NdsError):
        date = find_date(flight, job.flights)
    with suppress(NdsError):
        band_names = _bands_in_doubt(flight)
        if len(sources := open_flight(flight)) == 1:
            thumbnail(sources[0], THUMBNAIL_PX).save(picture)
    return FlightReport(date, picture.name if picture.exists() else None, band_names)


def _bands_in_doubt(flight: Flight) -> tuple[str, ...]:
    with opened(flight.files[0], flight.name) as dataset:
        try:
            find_rgb(dataset, flight.name)
        except BandOrderError:
            names = dataset.descriptions[: -1 if find_alpha(dataset) else None]
            return tuple(f"{band} {name or ''}".strip() for band, name in enumerate(names, 1))
    return ()
