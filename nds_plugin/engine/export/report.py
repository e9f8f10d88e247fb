"""Gathers what the grower's report shows. QGIS lays it out."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import rasterio
import shapely
from PIL import Image, ImageOps
from rasterio.transform import from_bounds

from nds_plugin.agronomy.causes import verdict_text
from nds_plugin.agronomy.coverage import WORTH_A_VISIT_M2, is_judged, verdicts_text
from nds_plugin.engine.analysis import stops
from nds_plugin.engine.analysis.field_marks import verdicts_for
from nds_plugin.engine.analysis.marks import ground_of
from nds_plugin.engine.analysis.stress_map import RunMaps
from nds_plugin.engine.export.imagery import write_picture
from nds_plugin.engine.geo.vectors import Features, write_polygons
from nds_plugin.engine.imagery.pictures import fitted
from nds_plugin.jobs import report as files
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.notices import Notice
from nds_plugin.jobs.protocol import Workspace
from nds_plugin.jobs.report import FlightPicture, PatchFacts, ReportFacts, ReportJob
from nds_plugin.jobs.results import Run
from nds_plugin.jobs.scouting import ScoutingNotice
from nds_plugin.records.field import field_of
from nds_plugin.records.findings import findings_of
from nds_plugin.records.run import SUFFICIENCY_FILE, RunFolder, read_run
from nds_plugin.records.staging import require_empty

MOST_PICTURES = 4  # side by side on a page
RIM_M = 4
MAP_PX = 2000
PHOTO_PX = 1000


def gather(job: ReportJob, workspace: Workspace, report: Callable[[float], None]) -> ReportFacts:
    """Writes the report's layers and pictures into the staging folder."""
    require_empty(job.out)
    folder = workspace.staging
    maps = RunMaps(job.run)
    record = read_run(job.run)
    run = RunFolder.open(job.run)
    field = field_of(run)
    marks = verdicts_for(run, field, maps.crs).marks
    all_patches = stops.numbered_patches(run, job.zones).to_crs(maps.crs)
    patches = stops.without_specks(all_patches)
    patches = patches.take(np.argsort(-shapely.area(patches.geometries), kind="stable"))
    blocks = stops.unjudged(stops.unsure_blocks(run, maps.crs, job.zones), marks.geometries)
    write_polygons(
        Features(patches.geometries, maps.crs, {"number": patches.columns["number"]}), folder / files.PATCHES_FILE
    )
    missed = _missed(marks, all_patches)
    write_polygons(missed, folder / files.MISSED_FILE)
    write_polygons(blocks, folder / files.BLOCKS_FILE)
    write_polygons(Features(np.array(maps.fields), maps.crs, {}), folder / files.OUTLINE_FILE)
    if (run.path / SUFFICIENCY_FILE).exists():
        _write_latest(run.path / SUFFICIENCY_FILE, folder / files.SHORTAGE_FILE)
    pictures, notices = _write_pictures(job, maps, record, workspace, report)
    return ReportFacts(
        patches=tuple(_patch(patches, row, record, marks) for row in range(len(patches.geometries))),
        flagged_ha=shapely.area(all_patches.geometries).sum() / 10_000,
        missed_ha=shapely.area(missed.geometries).sum() / 10_000,
        confirmed_ha=ground_of(marks, stress=True).area / 10_000,
        ruled_out_ha=ground_of(marks, stress=False).area / 10_000,
        unsure_ha=shapely.area(blocks.geometries).sum() / 10_000,
        pictures=pictures,
        findings=tuple(
            replace(finding, photos=tuple(_upright(finding.photos, field.folder, folder)))
            for finding in findings_of(field, run)
        ),
        notices=notices,
    )


def _missed(marks: Features, patches: Features) -> Features:
    """The confirmed ground outside the patches, less the rims that a patch's shrinking leaves."""
    outside = ground_of(marks, stress=True) - shapely.union_all(patches.geometries)
    wide = outside.buffer(-RIM_M / 2, join_style="mitre").buffer(RIM_M / 2, join_style="mitre")
    return Features(shapely.get_parts(wide & outside), patches.crs, {}).areas()


def _patch(patches: Features, row: int, record: Run, marks: Features) -> PatchFacts:
    shape = patches.geometries[row]
    readings = reversed(record.sufficiency.readings) if record.sufficiency else ()
    season = [float(patches.columns[reading.column][row]) for reading in readings if reading.column in patches.columns]
    return PatchFacts(
        number=int(patches.columns["number"][row]),
        area_ha=shape.area / 10_000,
        bounds=shape.bounds,
        season=tuple(None if np.isnan(value) else value for value in season),
        status=str(patches.columns["status"][row] or "") if "status" in patches.columns else "",
        verdict=_verdict(shape, marks),
    )


def _verdict(patch: shapely.Geometry, marks: Features) -> str:
    """Those of its marks, unless they only graze it."""
    marked_m2 = shapely.area(shapely.intersection(marks.geometries, patch))
    if not (is_judged(patch.area, marked_m2.sum()) or marked_m2.sum() >= WORTH_A_VISIT_M2):
        return ""
    texts = map(verdict_text, marks.columns["stress"] == 1, marks.columns["cause"], strict=True)
    return verdicts_text(zip(texts, marked_m2 / patch.area, strict=True))


def _write_latest(sufficiency: Path, path: Path) -> None:
    with rasterio.open(sufficiency) as dataset:
        height, width = fitted(dataset.shape, min(MAP_PX, max(dataset.shape)))
        values = dataset.read(1, out_shape=(height, width))
        place = {"crs": dataset.crs, "transform": from_bounds(*dataset.bounds, width, height), "nodata": dataset.nodata}
    with rasterio.open(path, "w", "GTiff", width, height, 1, dtype="float32", compress="deflate", **place) as copy:
        copy.write(values, 1)


def _write_pictures(
    job: ReportJob, maps: RunMaps, record: Run, workspace: Workspace, report: Callable[[float], None]
) -> tuple[tuple[FlightPicture, ...], tuple[Notice, ...]]:
    """Of flights spread over the season. One that has gone is left out."""
    flights = job.flights or record.flights
    pictures = []
    notices = []
    for place in np.linspace(0, len(flights) - 1, min(MOST_PICTURES, len(flights))).round().astype(int):
        flight = flights[place]
        file = f"flight_{place + 1}.tif"
        try:
            write_picture(maps, flight, record.shifts[place], workspace.staging / file, workspace.cache)
            pictures.append(FlightPicture(str(flight.date or flight.name), file, flight is flights[-1]))
        except NdsError as error:
            notices.append(ScoutingNotice.NO_IMAGERY(reason=str(error)))
        report(float(place + 1) / len(flights))
    return tuple(pictures), tuple(notices)


def _upright(photos: tuple[str, ...], field: Path, folder: Path) -> Iterator[str]:
    """Small copies, turned as the phone was held. One that is lost or of an unknown kind is left out."""
    for photo in photos:
        name = f"photo_{Path(photo).stem}.jpg"
        with suppress(OSError, Image.DecompressionBombError), Image.open(field / photo) as original:
            original.thumbnail((PHOTO_PX, PHOTO_PX))
            ImageOps.exif_transpose(original).convert("RGB").save(folder / name, quality=85)
            yield name
