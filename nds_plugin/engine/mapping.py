"""Detect and Predict: from flights to a run folder."""

import datetime
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin import __version__
from nds_plugin.agronomy.seasons import Visit
from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine import fields
from nds_plugin.engine.analysis.effect import find_effects
from nds_plugin.engine.analysis.field_marks import start_marks
from nds_plugin.engine.analysis.layout import layout_of
from nds_plugin.engine.analysis.numbering import numbered, numbered_in_field
from nds_plugin.engine.analysis.patches import find_patches
from nds_plugin.engine.analysis.season import earlier_bands
from nds_plugin.engine.analysis.stress_map import RunMaps
from nds_plugin.engine.analysis.sufficiency import add_shortages, measure
from nds_plugin.engine.analysis.unsure import find_unsure
from nds_plugin.engine.geo.vectors import Features, write_polygons
from nds_plugin.engine.imagery.sequence import oldest_first
from nds_plugin.engine.imagery.stack import ImageStack, stack_flights
from nds_plugin.engine.prescription.cells import lay_cells
from nds_plugin.engine.prescription.draw import draw_zones
from nds_plugin.engine.preview import write_preview
from nds_plugin.engine.stages import Stages
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.measurement import Effect, Sufficiency
from nds_plugin.jobs.notices import Notice
from nds_plugin.jobs.protocol import Workspace
from nds_plugin.jobs.requests import MapJob, ZonesJob
from nds_plugin.jobs.results import Run
from nds_plugin.records import run as files
from nds_plugin.records.card import Card, model_digest, read_card
from nds_plugin.records.disk import require_space
from nds_plugin.records.field import Field, new_id
from nds_plugin.records.staging import require_empty
lazy from nds_plugin.engine.inference.probability import write_probability  # and with it torch, in seconds
lazy from nds_plugin.engine.inference.runner import loaded

BYTES_PER_PIXEL = 12  # of each map and its draft


def make_map(job: MapJob, workspace: Workspace, stages: Stages) -> Run:
    """Writes the run into the staging folder. Its field is touched only once the map is made."""
    require_empty(job.out)
    folder = workspace.staging
    model = job.model or SHIPPED_MODEL
    card = read_card(model)
    job = _for_spray_date(job, card)
    horizon = card.horizon(job.ahead)
    card.require_flights(len(job.flights))
    field = fields.open_field(job)
    layout = layout_of(job)
    with stages.stage("Reading flights", 0.4) as report, fields.boundary_of(job, folder) as boundary:
        stack = stack_flights(job.flights, boundary, card, workspace.cache, report, varieties=layout.variety_blocks)
    layout = layout.on(stack, job)
    outlines = _outlines(stack, is_traced=boundary is None)
    _require_usable(job, field, outlines)
    require_space(folder, BYTES_PER_PIXEL * (1 + len(stack.flights)) * stack.grid.width * stack.grid.height)
    strips = layout.strips(stack.grid.epsg)
    earlier = earlier_bands(field, stack.flights)
    with ThreadPoolExecutor(1) as pool:  # importing torch leaves a core idle
        measuring = pool.submit(measure, stack, strips, earlier, folder / files.SUFFICIENCY_FILE)
        with stages.stage("Loading the model", 0.1):
            runner = loaded(model, job.device)
        with stages.stage("Looking for stress", 0.4) as report:
            measured = measuring.result()
            write_probability(measured.parts, stack.grid, runner, horizon, folder / files.PROBABILITY_FILE, report)
    add_shortages(folder / files.PROBABILITY_FILE, stack.grid, measured.shortages)
    run = files.RunFolder(folder, new_id(), Visit(stack.flights[-1].date, datetime.date.today()))
    with stages.stage("Drawing zones", 0.1), ThreadPoolExecutor(1) as pool:
        previewing = pool.submit(write_preview, stack, folder / files.PROBABILITY_FILE, folder / files.PREVIEW_FILE)
        write_polygons(outlines, folder / files.FIELD_FILE)
        write_polygons(measured.pale, folder / files.PALE_FILE)
        start_marks(folder / files.MARKS_FILE, outlines.crs)
        maps = RunMaps(folder)
        link = fields.join(field, job, outlines, layout) if field else None
        patch_count = _write_findings(job, field, maps, measured.sufficiency, folder)
        zones_job = ZonesJob(job.out, job.zoning, forget=job.forget)
        zoning = draw_zones(zones_job, run, field or Field(folder), maps, folder / files.ZONES_FILE)
        compared = list(find_effects(maps, measured.sufficiency, field, run.visit)) if field else []
        previewing.result()
    uncompared = [notice for notice in compared if isinstance(notice, Notice)]
    record = Run(
        id=run.id,
        field=link,
        made_on=run.visit.mapped,
        flights=tuple(replace(flight, files=tuple(map(Path.absolute, flight.files))) for flight in stack.flights),
        shifts=tuple(stack.shifts),
        boundary=job.boundary.name if job.boundary else field.record.boundary if field else None,
        ahead=job.ahead,
        days_ahead=card.horizon_days[horizon],
        model=card.name,
        model_sha256=model_digest(model),
        device=runner.device_name,
        patches=patch_count,
        zoning=zoning,
        notices=(*stack.notices, *layout.notices, *measured.notices, *uncompared, *runner.notices),
        timings=tuple(stages.timings),
        made_by=__version__,
        sufficiency=measured.sufficiency,
        effects=tuple(effect for effect in compared if isinstance(effect, Effect)),
    )
    files.write_run(record, folder)
    return record


def _for_spray_date(job: MapJob, card: Card) -> MapJob:
    if job.spray_on is None:
        return job
    latest = oldest_first(job.flights)[-1]
    if latest.date is None:
        raise NdsError(f"{latest.name} has no date to count the days to spraying from: give the flights' dates.")
    return replace(job, ahead=card.ahead_for((job.spray_on - latest.date).days))


def _write_findings(job: MapJob, field: Field | None, maps: RunMaps, sufficiency: Sufficiency, folder: Path) -> int:
    """Writes the patches and the unsure ground, and returns the number of patches."""
    patches = find_patches(maps, job.zoning.threshold, sufficiency)
    if field:
        patches = numbered_in_field(patches, field, are_current=not job.ahead)
    else:
        patches = numbered(patches, folder / files.STRESS_FILE)
    write_polygons(patches, folder / files.STRESS_FILE)
    write_polygons(find_unsure(maps, job.zoning.threshold), folder / files.UNSURE_FILE)
    return len(patches.geometries)


def _outlines(stack: ImageStack, is_traced: bool) -> Features:
    outlines = np.array(stack.outlines, object)
    if is_traced:  # a staircase of pixels would give the sprayer thousands of corners
        outlines = shapely.simplify(outlines, stack.grid.pixel_m)
    return Features(outlines, CRS(stack.grid.epsg), {"area_ha": shapely.area(outlines) / 10_000})


def _require_usable(job: MapJob, field: Field | None, outlines: Features) -> None:
    """Before the model runs, and before the field is changed."""
    if field:
        fields.require_same_ground(field, outlines)
    if job.zoning.ab_line:
        for outline in outlines.geometries:
            lay_cells(outline, outlines.crs, job.zoning)
