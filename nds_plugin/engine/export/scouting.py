"""What a scout takes along: a package for QField, the same places as GPX and KML, and a sheet to fill in."""

import re
import shutil
from pathlib import Path

import numpy as np
import pyogrio
import shapely

from nds_plugin.agronomy.measures import BY_AREA_UNIT, Measures
from nds_plugin.engine.analysis import stops as places
from nds_plugin.engine.analysis.field_marks import verdicts_for
from nds_plugin.engine.analysis.sheet_places import map_label, position_text
from nds_plugin.engine.analysis.stops import Stop
from nds_plugin.engine.analysis.stress_map import RunMaps
from nds_plugin.engine.analysis.waypoints import PROMPTS
from nds_plugin.engine.export import qfield
from nds_plugin.engine.export.imagery import write_picture
from nds_plugin.engine.export.proof import ReadBackError
from nds_plugin.engine.geo.vector_files import vector_address
from nds_plugin.engine.geo.vectors import Features, Geometries, read_polygons, reproject
from nds_plugin.engine.prescription.origin import find_origin
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.notices import Notice
from nds_plugin.jobs.protocol import Workspace
from nds_plugin.jobs.results import Shift
from nds_plugin.jobs.scouting import Scouting, ScoutingNotice, ScoutJob
from nds_plugin.records.field import field_of
from nds_plugin.records.run import RunFolder
from nds_plugin.records.staging import free_stem

# Each driver's layer, and its fixed fields up to the description, since pyogrio fills fields by position.
_FORMATS = {
    ".gpx": ("waypoints", ["ele", "time", "magvar", "geoidheight", "name", "cmt", "desc"]),
    ".kml": ("scouting", ["name", "description"]),
}
_TO_FILL_IN = ("Verdict (yes or no)", "Cause", "Note", "Photo", "Date", "Tissue result", "N %", "P %", "K %", "S %")


def write_scouting(job: ScoutJob, workspace: Workspace) -> Scouting:
    """Writes all four files into the staging folder."""
    run, zones = _run_and_zones(job.run)
    field = field_of(run)
    measures = BY_AREA_UNIT[job.area_unit]
    patches = places.without_specks(places.numbered_patches(run, zones))
    blocks = places.without_specks(places.unsure_blocks(run, patches.crs, zones))
    stops, notices = _choose_stops(run, patches, blocks, measures)
    points = reproject(np.array([stop.point for stop in stops]), patches.crs, 4326)
    stem = free_stem(_titled("scouting", field.name, run) if job.names_files else "scouting", job.out)
    files = tuple(f"{stem}{suffix}" for suffix in _FORMATS)
    for file in files:
        _write_waypoints(stops, points, workspace.staging / file)
    sheet = f"{stem}.xlsx"
    _write_sheet(stops, points, field.name or run.path.resolve().name, run, workspace.staging / sheet)
    folder = workspace.staging / _package_name(field.name, run, job.out)
    folder.mkdir()
    notices += _write_imagery(job, run, folder / qfield.IMAGERY, workspace.cache)
    qfield.write_project(folder, run, field.name, stops, patches, blocks, measures)
    package = Path(shutil.make_archive(str(folder), "zip", folder))
    shutil.rmtree(folder)
    return Scouting(files, len(stops), package.name, sheet, tuple(notices))


def _run_and_zones(place: Path) -> tuple[RunFolder, Path | None]:
    if not place.is_file():
        return RunFolder.open(place), None
    origin = find_origin(read_polygons(place), place)
    if origin.run is None:
        raise NdsError(f"The run of {place.name} cannot be found: give the run's folder.")
    return origin.run, Path(origin.record.path) if origin.record else place


def _choose_stops(
    run: RunFolder, patches: Features, blocks: Features, measures: Measures
) -> tuple[list[Stop], list[Notice]]:
    if not (len(patches.geometries) or len(blocks.geometries)):
        raise NdsError(f"{run.path.name} has no stress patch large enough to visit, so there is nothing to scout.")
    marks = verdicts_for(run, field_of(run), patches.crs).marks.geometries
    unjudged = places.unjudged(patches, marks)
    stops = places.patch_stops(unjudged, measures)
    left_out = len(unjudged.geometries[places.MOST_PATCHES :])
    notices = [ScoutingNotice.MORE_PATCHES(count=left_out)] if left_out else []
    stops += places.block_stops(places.unjudged(blocks, marks), measures)
    if not stops:
        raise NdsError(f"Every patch of {run.path.name} has a mark, so there is nothing left to scout.")
    healthy = places.healthy_stop(run, np.concatenate([patches.geometries, blocks.geometries, marks]), stops[0].point)
    return ([*stops, healthy], notices) if healthy else (stops, [*notices, ScoutingNotice.NO_HEALTHY_CROP()])


def _package_name(field_name: str, run: RunFolder, out: Path) -> str:
    """QField names its copy after the zip, and replaces an earlier copy of that name with all that is in it."""
    return free_stem(f"{_titled('QField', field_name, run)}_{run.id[:4]}".rstrip("_"), out)


def _titled(kind: str, field_name: str, run: RunFolder) -> str:
    """Such as 'scouting_North_2026-07-14'."""
    words = re.findall(r"[^\W_]+", field_name[:40])
    flown = [str(run.visit.flown)] if run.visit.flown else []
    return "_".join([kind, *words, *flown])


def _write_imagery(job: ScoutJob, run: RunFolder, path: Path, cache: Path) -> list[Notice]:
    """The places are worth having without it."""
    flights = job.flights or (run.record.flights if run.record else ())
    try:
        if flights:
            write_picture(RunMaps(run.path), flights[-1], Shift(), path, cache)
    except NdsError as error:
        return [ScoutingNotice.NO_IMAGERY(reason=error.text(BY_AREA_UNIT[job.area_unit]))]
    return []


def _write_waypoints(stops: list[Stop], points: Geometries, path: Path) -> None:
    layer, fields = _FORMATS[path.suffix]
    names = [stop.name for stop in stops]
    given = {"name": names, fields[-1]: [f"{stop.about}\n{PROMPTS}" for stop in stops]}
    columns = [np.array(given.get(field, [None] * len(names)), object) for field in fields]
    place = {"layer": layer, "geometry_type": "Point", "crs": "EPSG:4326", "driver": path.suffix[1:].upper()}
    pyogrio.raw.write(vector_address(path), shapely.to_wkb(points), columns, fields, **place)
    meta, _, shapes, values = pyogrio.raw.read(
        vector_address(path), layer=layer, force_2d=True, datetime_as_string=True
    )
    found = dict(zip(map(str.lower, meta["fields"]), values, strict=True))
    if found["name"].tolist() != names or not shapely.equals_exact(shapely.from_wkb(shapes), points, 1e-6).all():
        raise ReadBackError(path)


def _write_sheet(stops: list[Stop], points: Geometries, field_name: str, run: RunFolder, path: Path) -> None:
    """A workbook, since Excel parts a CSV's columns only if its commas suit the computer's language."""
    table = {
        "Field": [field_name] * len(stops),
        "Patch": [stop.name.removeprefix("Patch ") for stop in stops],
        **{heading: [None] * len(stops) for heading in _TO_FILL_IN},
        "About": [stop.about for stop in stops],
        "Position": list(map(position_text, points)),
        "Map": [map_label(run)] * len(stops),
    }
    columns = [np.array(cells, object) for cells in table.values()]
    pyogrio.raw.write(vector_address(path), None, columns, list(table), layer="Scouting", driver="XLSX")
