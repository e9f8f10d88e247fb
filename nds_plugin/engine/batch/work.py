"""One field of a batch, as a worker does it."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin import __version__
from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.analysis.marks import read_marks
from nds_plugin.engine.geo.vectors import Features, read_polygons, write_polygons
from nds_plugin.engine.imagery.cache import files_of
from nds_plugin.engine.imagery.sequence import find_date, oldest_first
from nds_plugin.engine.imagery.source import open_flight
from nds_plugin.engine.pipeline import execute
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.protocol import Workspace
from nds_plugin.jobs.requests import MAX_FLIGHTS, BatchSettings, Flight, MapJob
from nds_plugin.jobs.results import FIELD_FILE, MARKS_FILE, RUN_FILE, Run, read_run
from nds_plugin.records.card import model_digest
from nds_plugin.records.staging import staged

RUNS_FOLDER = "runs"
_NOT_PIXELS = (".xml", ".ovr")  # QGIS adds these to a flight that is only looked at


@dataclass(frozen=True)
class Work:
    name: str
    flights: tuple[Flight, ...] = ()
    boundary: Path | None = None
    outline: shapely.Geometry | None = None  # in WGS84, in place of a boundary file
    problem: str = ""


@dataclass(frozen=True)
class Outcome:
    name: str
    outline: shapely.Geometry | None  # in WGS84
    problem: str = ""
    folder: str = ""  # from the batch's own
    run: Run | None = None
    is_new: bool = False


def read_layer(path: Path, mosaics: tuple[Flight, ...], name_column: str | None) -> list[Work]:
    """A field for each feature, all on the same regional mosaics."""
    fields = read_polygons(path).to_crs(4326)
    column = (name_column or next((name for name in ("field", "name") if name in fields.columns), "")).lower()
    if column and column not in fields.columns:
        raise NdsError(f"{path.name} has no column '{name_column}': choose one of {', '.join(fields.columns)}.")
    names = fields.columns[column].tolist() if column else [None] * len(fields.geometries)
    return [
        Work(f"Field {number}" if name in (None, "") else str(name), mosaics, outline=outline)
        for number, (name, outline) in enumerate(zip(names, fields.geometries, strict=True), 1)
    ]


def do_field(work: Work, settings: BatchSettings) -> Outcome:
    """A run's folder is named after all that went into it, so one that exists is finished and up to date."""
    try:
        if work.problem:
            raise NdsError(work.problem)
        work = replace(work, flights=_latest(work.flights))
        stem = re.sub(r"[^\w-]+", "_", work.name)[:40].strip("_-") or "field"
        folder = f"{RUNS_FOLDER}/{stem}-{_digest(work, settings)}"
        if is_new := not (settings.out / folder / RUN_FILE).exists():
            _map(work, settings, settings.out / folder)
        outline = shapely.union_all(read_polygons(settings.out / folder / FIELD_FILE).to_crs(4326).areas().geometries)
        return Outcome(work.name, outline, "", folder, read_run(settings.out / folder), is_new)
    except NdsError as error:
        return Outcome(work.name, work.outline, str(error))


def _map(work: Work, settings: BatchSettings, out: Path) -> None:
    with staged(out) as staging, TemporaryDirectory(prefix="nds-") as scratch:
        boundary = work.boundary
        if work.outline:
            write_polygons(
                Features(np.array([work.outline]), CRS(4326), {}), boundary := Path(scratch, "boundary.gpkg")
            )
        job = MapJob(work.flights, out, settings.ahead, boundary, settings.model, settings.device, settings.zoning)
        execute(job, Workspace(staging, Path(scratch)), lambda _: None)
        _inherit_marks(staging, out)


def _latest(flights: tuple[Flight, ...]) -> tuple[Flight, ...]:
    """Chosen before they are checked, so that an old flight that is not needed spoils nothing."""
    dated = [replace(flight, date=find_date(flight, flights)) for flight in flights]
    if all(flight.date for flight in dated):
        dated = sorted(dated, key=lambda flight: flight.date or date.min)[-MAX_FLIGHTS:]
    return tuple(oldest_first(dated)[-MAX_FLIGHTS:])


def _inherit_marks(run: Path, out: Path) -> None:
    """What scouts found still holds when the same flight is only mapped again."""

    def flown(folder: Path) -> object:
        with suppress(NdsError):
            latest = read_run(folder).flights[-1]
            return latest.date or latest.name
        return None

    stem, _, digest = out.name.rpartition("-")
    earlier = [folder for folder in out.parent.glob(f"{stem}-{'?' * len(digest)}") if flown(folder) == flown(run)]
    if earlier:
        source = max(earlier, key=lambda folder: (folder / RUN_FILE).stat().st_mtime_ns)
        marks = read_marks(source / MARKS_FILE, read_polygons(run / FIELD_FILE).crs)
        if len(marks.geometries):
            (run / MARKS_FILE).unlink()
            write_polygons(marks, run / MARKS_FILE, layer="marks")


def _digest(work: Work, settings: BatchSettings) -> str:
    sources = [source for flight in work.flights for source in open_flight(flight)]
    stats = [file.stat() for file in files_of(sources) if file.suffix.lower() not in _NOT_PIXELS]
    shapes = read_polygons(work.boundary).to_crs(4326).geometries if work.boundary else [work.outline]
    inputs = (
        work.name,
        work.flights,
        sources,
        [(stat.st_size, stat.st_mtime_ns) for stat in stats],
        list(shapely.to_wkb(shapes)),
    )
    method = __version__, model_digest(settings.model or SHIPPED_MODEL), settings.ahead, settings.zoning
    return hashlib.sha256(repr((inputs, method)).encode()).hexdigest()[:10]
