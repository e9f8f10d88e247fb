"""One field of a batch, as a worker does it."""

import hashlib
import logging
import re
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin import __version__
from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.analysis.field_marks import collect
from nds_plugin.engine.geo.vectors import Features, read_polygons, write_polygons
from nds_plugin.engine.imagery.boundary import find_obstacles
from nds_plugin.engine.imagery.cache import fingerprint
from nds_plugin.engine.imagery.sequence import find_date, oldest_first
from nds_plugin.engine.pipeline import execute
from nds_plugin.jobs.errors import InternalError, NdsError
from nds_plugin.jobs.protocol import Workspace
from nds_plugin.jobs.requests import MAX_FLIGHTS, BatchSettings, Flight, MapJob
from nds_plugin.jobs.results import Run
from nds_plugin.records.card import model_digest
from nds_plugin.records.field import Field
from nds_plugin.records.run import FIELD_FILE, read_run
from nds_plugin.records.staging import free_stem, staged

RUNS_FOLDER = "runs"
DIGEST_LENGTH = 10


@dataclass(frozen=True)
class Work:
    """A field to map."""

    name: str
    flights: tuple[Flight, ...] = ()
    boundary: Path | None = None
    outline: shapely.Geometry | None = None  # in WGS84, in place of a boundary file
    problem: str = ""
    field: Path = Path()  # its folder, once that has been found

    @property
    def stem(self) -> str:
        """Its name, fit for a folder."""
        return re.sub(r"[^\w-]+", "_", self.name)[:40].strip("_-") or "field"

    def failed(self, problem: str) -> "Outcome":
        """The outcome of not being mapped."""
        return Outcome(self.name, self.outline, problem)


@dataclass(frozen=True)
class Outcome:
    """A field's run, or why it has none."""

    name: str
    outline: shapely.Geometry | None  # in WGS84
    problem: str = ""
    folder: str = ""  # from the batch's own
    run: Run | None = None
    is_new: bool = False


def read_layer(path: Path, mosaics: tuple[Flight, ...], name_column: str | None) -> list[Work]:
    """A field for each feature, all on the same regional mosaics. Obstacles are cut out of their fields."""
    layer = read_polygons(path).to_crs(4326)
    is_obstacle = find_obstacles(layer)
    fields = layer.take(~is_obstacle)
    if is_obstacle.any():
        obstacles = shapely.union_all(layer.geometries[is_obstacle])
        fields = replace(fields, geometries=shapely.difference(fields.geometries, obstacles)).areas()
    column = (name_column or next((name for name in ("field", "name") if name in fields.columns), "")).lower()
    if column and column not in fields.columns:
        raise NdsError(f"{path.name} has no column '{name_column}': choose one of {', '.join(fields.columns)}.")
    names = fields.columns[column].tolist() if column else [None] * len(fields.geometries)
    return [
        Work(f"Field {number}" if name in (None, "") else str(name), mosaics, outline=outline)
        for number, (name, outline) in enumerate(zip(names, fields.geometries, strict=True), 1)
    ]


def do_field(work: Work, settings: BatchSettings) -> Outcome:
    """Maps the field unless it has a run that is up to date. No fault in it stops the others."""
    if work.problem:
        return work.failed(work.problem)
    try:
        return _do(replace(work, flights=_latest(work.flights)), settings)
    except NdsError as error:
        return work.failed(str(error))
    except Exception as error:
        logging.getLogger(__name__).exception("While mapping %s", work.name)
        return work.failed(str(InternalError.of(error)))


def _do(work: Work, settings: BatchSettings) -> Outcome:
    runs = settings.out / RUNS_FOLDER
    stem = f"{work.stem}-{_digest(work, settings)}"
    field = Field(work.field)
    if field.name not in ("", work.name):  # or its sprayer files would bear another parcel's name
        with field.changing():
            field.save(names=replace(field.record.names, field=work.name))
    current = _current_run(field, stem)
    folder = runs / (current.name if current else free_stem(stem, runs))
    if not current:
        _map(work, settings, folder)
    outline = shapely.union_all(read_polygons(folder / FIELD_FILE).to_crs(4326).areas().geometries)
    return Outcome(work.name, outline, "", f"{RUNS_FOLDER}/{folder.name}", read_run(folder), is_new=not current)


def _current_run(field: Field, stem: str) -> Path | None:
    """A run is named after all that went into it, so it is up to date unless its field has learnt more since."""
    folder = next((folder for folder in reversed(field.runs) if folder.name.startswith(stem)), None)
    if folder is None:
        return None
    collect(field, read_polygons(folder / FIELD_FILE).crs)
    return folder if read_run(folder).zoning.revision == field.record.revision else None


def _map(work: Work, settings: BatchSettings, out: Path) -> None:
    with staged(out) as staging, TemporaryDirectory(prefix="nds-") as scratch:
        boundary = work.boundary
        if work.outline:
            boundary = Path(scratch, "boundary.gpkg")
            write_polygons(Features(np.array([work.outline]), CRS(4326), {}), boundary)
        job = MapJob(
            work.flights,
            out,
            ahead=settings.ahead,
            boundary=boundary,
            model=settings.model,
            device=settings.device,
            zoning=settings.zoning,
            field=work.field,
            field_name=work.name,
            earlier_runs=tuple(sorted(out.parent.glob(f"{work.stem}-{'?' * DIGEST_LENGTH}"))),
        )
        execute(job, Workspace(staging, Path(scratch)), lambda _: None)


def _latest(flights: tuple[Flight, ...]) -> tuple[Flight, ...]:
    """Chosen before they are checked, so that an old flight that is not needed spoils nothing."""
    dated = [replace(flight, date=find_date(flight, flights)) for flight in flights]
    if all(flight.date for flight in dated):
        dated = sorted(dated, key=lambda flight: flight.date or date.min)[-MAX_FLIGHTS:]
    return tuple(oldest_first(dated)[-MAX_FLIGHTS:])


def _digest(work: Work, settings: BatchSettings) -> str:
    shapes = read_polygons(work.boundary).to_crs(4326).geometries if work.boundary else [work.outline]
    inputs = (work.field.name, work.flights, list(map(fingerprint, work.flights)), list(shapely.to_wkb(shapes)))
    method = (__version__, model_digest(settings.model or SHIPPED_MODEL), settings.ahead, settings.zoning)
    return hashlib.sha256(repr((inputs, method)).encode()).hexdigest()[:DIGEST_LENGTH]
