"""Points to walk to, in the largest and most certain patches that no scout has judged, as GPX and KML."""

from pathlib import Path

import numpy as np
import pyogrio
import shapely

from nds_plugin.agronomy.measures import BY_AREA_UNIT
from nds_plugin.engine.analysis.field_marks import verdicts_for
from nds_plugin.engine.analysis.patches import read_patches
from nds_plugin.engine.export.proof import ReadBackError
from nds_plugin.engine.geo.vector_files import vector_address
from nds_plugin.engine.geo.vectors import Features, Geometries, read_polygons, reproject
from nds_plugin.engine.prescription.origin import find_origin
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import ScoutJob
from nds_plugin.jobs.results import Scouting
from nds_plugin.records.field import field_of
from nds_plugin.records.run import RunFolder
from nds_plugin.records.staging import free_stem

MOST_POINTS = 20
JUDGED_SHARE = 0.5  # of a patch: with this much marked, it has been scouted
# Each driver's layer, and its fixed fields up to the description, since pyogrio fills fields by position.
_FORMATS = {
    ".gpx": ("waypoints", ["ele", "time", "magvar", "geoidheight", "name", "cmt", "desc"]),
    ".kml": ("scouting", ["name", "description"]),
}


def write_scouting(job: ScoutJob, staging: Path) -> Scouting:
    """Writes the points in both formats, and reads them back."""
    patches = _unjudged(*_run_and_zones(job.run))
    area_ha = shapely.area(patches.geometries) / 10_000
    probability = patches.columns.get("mean_probability", np.full(len(area_ha), np.nan))
    rows = np.argsort(-area_ha * np.nan_to_num(probability, nan=1))[:MOST_POINTS]
    # The point farthest from the edge, so that a phone's error still leaves the scout inside the patch.
    hearts = shapely.get_point(shapely.maximum_inscribed_circle(patches.geometries[rows], 0.5), 0)
    points = reproject(hearts, patches.crs, 4326)
    names = [f"Stress {number:02}" for number, _ in enumerate(rows, 1)]
    texts = [_describe(area_ha[row], probability[row], job.area_unit) for row in rows]
    stem = free_stem("scouting", job.out)
    files = [f"{stem}{suffix}" for suffix in _FORMATS]
    for file in files:
        _write(points, names, texts, staging / file)
    return Scouting(tuple(files), len(points))


def _run_and_zones(place: Path) -> tuple[RunFolder, Path | None]:
    if not place.is_file():
        return RunFolder.open(place), None
    origin = find_origin(read_polygons(place), place)
    if origin.run is None:
        raise NdsError(f"The run of {place.name} cannot be found: give the run's folder.")
    return origin.run, Path(origin.record.path) if origin.record else place


def _unjudged(run: RunFolder, zones: Path | None) -> Features:
    patches = read_patches(run, zones)
    if not len(patches.geometries):
        raise NdsError(f"{run.path.name} has no stress patches, so there is nothing to scout.")
    marks = verdicts_for(run, field_of(run), patches.crs).marks
    unmarked = shapely.difference(patches.geometries, shapely.union_all(marks.geometries))
    is_open = shapely.area(unmarked) > (1 - JUDGED_SHARE) * shapely.area(patches.geometries)
    if not is_open.any():
        raise NdsError(f"Every patch of {run.path.name} has a mark, so there is nothing left to scout.")
    return Features(unmarked, patches.crs, patches.columns).take(is_open).areas()


def _describe(area_ha: float, probability: float, area_unit: str) -> str:
    area = BY_AREA_UNIT[area_unit].area(area_ha, 3)
    return area if np.isnan(probability) else f"{area}, probability {probability:.0%}"


def _write(points: Geometries, names: list[str], texts: list[str], path: Path) -> None:
    layer, fields = _FORMATS[path.suffix]
    given = {"name": names, fields[-1]: texts}
    columns = [np.array(given.get(field, [None] * len(names)), object) for field in fields]
    place = {"layer": layer, "geometry_type": "Point", "crs": "EPSG:4326", "driver": path.suffix[1:].upper()}
    pyogrio.raw.write(vector_address(path), shapely.to_wkb(points), columns, fields, **place)
    meta, _, shapes, values = pyogrio.raw.read(
        vector_address(path), layer=layer, force_2d=True, datetime_as_string=True
    )
    found = dict(zip(map(str.lower, meta["fields"]), values, strict=True))
    if found["name"].tolist() != names or not shapely.equals_exact(shapely.from_wkb(shapes), points, 1e-6).all():
        raise ReadBackError(path)
