"""Every job, from request to files. The dock, the command line and Python callers all come through here."""

from dataclasses import replace
from pathlib import Path
from typing import overload

import numpy as np
import rasterio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS
from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError

from nds_plugin import __version__
from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.analysis.change import write_change
from nds_plugin.engine.analysis.marks import start_marks
from nds_plugin.engine.analysis.patches import find_patches
from nds_plugin.engine.analysis.scouting import write_scouting
from nds_plugin.engine.analysis.stress_map import RunMaps
from nds_plugin.engine.doctor import examine
from nds_plugin.engine.export.deliver import deliver
from nds_plugin.engine.geo.vectors import Features, write_polygons
from nds_plugin.engine.imagery.cache import user_cache
from nds_plugin.engine.imagery.stack import ImageStack, stack_flights
from nds_plugin.engine.inspection import inspect
from nds_plugin.engine.prescription.rates import with_rates
from nds_plugin.engine.prescription.zones import make_zones
from nds_plugin.engine.preview import write_preview
from nds_plugin.engine.sample import write_sample
from nds_plugin.engine.stages import Report, Stages
from nds_plugin.jobs import results
from nds_plugin.jobs.codec import encode
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.notices import Notice
from nds_plugin.jobs.protocol import Workspace
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import (
    ChangeJob,
    DoctorJob,
    ExportJob,
    InspectJob,
    Job,
    MapJob,
    SampleJob,
    ScoutJob,
    TeachJob,
    ZonesJob,
)
from nds_plugin.jobs.results import Export, Inspection, Result, Run, Scouting, Teaching, Zoning
from nds_plugin.jobs.zoning import ZoneSettings
from nds_plugin.records.card import model_digest, read_card
from nds_plugin.records.staging import free_stem, require_empty, require_space, staged

GDAL_SETTINGS = {"GDAL_CACHEMAX": 64 * 2**20, "GDAL_ERROR_ON_LIBJPEG_WARNING": True}  # or a cut JPEG reads as grey


@overload
def run(job: MapJob, report: Report = ...) -> Run: ...
@overload
def run(job: ZonesJob, report: Report = ...) -> Zoning: ...
@overload
def run(job: ExportJob, report: Report = ...) -> Export: ...
@overload
def run(job: ScoutJob, report: Report = ...) -> Scouting: ...
@overload
def run(job: InspectJob, report: Report = ...) -> Inspection: ...
@overload
def run(job: TeachJob, report: Report = ...) -> Teaching: ...
@overload
def run(job: Job, report: Report = ...) -> Result: ...
def run(job: Job, report: Report = lambda progress: None) -> Result:
    """Does a job, and leaves its files in `job.out` only if all of it succeeds."""
    with staged(job.out) as staging, user_cache() as cache:
        return execute(job, Workspace(staging, cache), report)


def execute(job: Job, workspace: Workspace, report: Report) -> Result:
    """Does a job into the caller's staging folder."""
    stages = Stages(report)
    try:
        with rasterio.Env(**GDAL_SETTINGS):
            match job:
                case InspectJob():
                    return inspect(job, workspace, stages)
                case MapJob():
                    return _map(job, workspace, stages)
                case ZonesJob():
                    return _zone_again(job, workspace.staging, stages)
                case ExportJob():
                    with stages.stage("Checking the prescription", 1):
                        return deliver(job, workspace.staging)
                case ScoutJob():
                    return write_scouting(job, workspace.staging)
                case ChangeJob():
                    return write_change(job, workspace.staging)
                case TeachJob():
                    from nds_plugin.engine.teaching.teach import teach

                    return teach(job, workspace, stages)
                case SampleJob():
                    require_empty(job.out)
                    with stages.stage("Simulating a field", 1):
                        return write_sample(workspace.staging)
                case DoctorJob():
                    return examine()
    except (OSError, RasterioError, CPLE_BaseError, DataSourceError, DataLayerError) as error:
        # Faults in the user's files have been put into words by now, so this one is in writing ours.
        reason = " ".join(str(error.__cause__ or error).split())
        raise NdsError(f"Cannot write to {job.out} ({reason}): free some space or choose another folder.") from error


def _map(job: MapJob, workspace: Workspace, stages: Stages) -> Run:
    require_empty(job.out)
    folder, model = workspace.staging, job.model or SHIPPED_MODEL
    card = read_card(model)
    horizon = card.horizon(job.ahead)
    card.require_flights(len(job.flights))
    with stages.stage("Reading flights", 0.4) as report:
        field = stack_flights(job.flights, job.boundary, card, workspace.cache, report)
    require_space(folder, 16 * field.grid.width * field.grid.height)
    device, device_notices = _infer(job.device, model, horizon, field, folder / results.PROBABILITY_FILE, stages)
    with stages.stage("Drawing zones", 0.1):
        _write_field(field, traced=job.boundary is None, path=folder / results.FIELD_FILE)
        maps = RunMaps(folder)
        start_marks(folder / results.MARKS_FILE, maps.crs)
        patches = find_patches(maps, job.zoning.threshold)
        write_polygons(patches, folder / results.STRESS_FILE)
        zoning = _write_zones(maps, job.zoning, Rates(), folder / results.ZONES_FILE)
        write_preview(field, maps.path, folder / results.PREVIEW_FILE)
    record = Run(
        flights=tuple(replace(flight, files=tuple(map(Path.absolute, flight.files))) for flight in field.flights),
        shifts=tuple(field.shifts),
        boundary=job.boundary.name if job.boundary else None,
        ahead=job.ahead,
        days_ahead=card.horizon_days[horizon],
        model=card.name,
        model_sha256=model_digest(model),
        device=device,
        patches=len(patches.geometries),
        zoning=zoning,
        notices=(*field.notices, *device_notices),
        timings=tuple(stages.timings),
        made_by=__version__,
    )
    (folder / results.RUN_FILE).write_text(encode(record, indent=2), encoding="utf-8")
    return record


def _infer(
    device: str, model: Path, horizon: int, field: ImageStack, path: Path, stages: Stages
) -> tuple[str, list[Notice]]:
    """Returns the name of the device that did it, and any notice about that."""
    with stages.stage("Loading the model", 0.1):
        # torch takes seconds to import, which bad input and the other jobs need not wait for.
        from nds_plugin.engine.inference.probability import write_probability
        from nds_plugin.engine.inference.runner import loaded

        runner = loaded(model, device)
    with stages.stage("Looking for stress", 0.4) as report:
        write_probability(field.parts, field.grid, runner, horizon, path, report)
    return runner.device_name, runner.notices


def _write_field(field: ImageStack, traced: bool, path: Path) -> None:
    outlines = np.array(field.outlines, object)
    if traced:  # a staircase of pixels would give the sprayer thousands of corners
        outlines = shapely.simplify(outlines, field.grid.pixel_m)
    write_polygons(Features(outlines, CRS(field.grid.epsg), {"area_ha": shapely.area(outlines) / 10_000}), path)


def _zone_again(job: ZonesJob, staging: Path, stages: Stages) -> Zoning:
    # A new file each time: it spares hand edits, and Windows cannot replace a file that QGIS has open.
    path = staging / f"{free_stem('zones', job.out, job.out / results.PATCHES_FOLDER)}.gpkg"
    with stages.stage("Drawing zones", 1):
        has_record = (job.out / results.RUN_FILE).exists()
        if has_record and job.zoning.threshold != results.read_run(job.out).zoning.settings.threshold:
            patches = find_patches(RunMaps(job.out, with_marks=False), job.zoning.threshold)
            (staging / results.PATCHES_FOLDER).mkdir()
            write_polygons(patches, results.patches_beside(path))
        return _write_zones(RunMaps(job.out), job.zoning, job.rates, path)


def _write_zones(maps: RunMaps, settings: ZoneSettings, rates: Rates, path: Path) -> Zoning:
    zones, zoning = make_zones(maps, settings, path.name)
    write_polygons(with_rates(zones, rates), path, layer="zones")
    return zoning
