"""The marks that a field keeps: how they are stored and gathered, and which of them hold for a run."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin.agronomy.causes import is_seasonal, is_treatable
from nds_plugin.agronomy.seasons import Visit
from nds_plugin.engine.analysis import marks as rules
from nds_plugin.engine.analysis.later_flights import as_measured
from nds_plugin.engine.analysis.patches import read_patches
from nds_plugin.engine.analysis.stops import unsure_blocks
from nds_plugin.engine.analysis.stress_map import RunMaps
from nds_plugin.engine.geo.arrays import Mask
from nds_plugin.engine.geo.geopackage import replace_polygons
from nds_plugin.engine.geo.vectors import Features, Geometries, read_features
from nds_plugin.engine.geo.wkt import from_wgs84
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.findings import Finding
from nds_plugin.jobs.notices import FieldNotice, Notice
from nds_plugin.records.field import Field
from nds_plugin.records.findings import FINDINGS_FILE, copy_findings, read_findings
from nds_plugin.records.run import MARKS_FILE, ZONES_FILE, RunFolder

LAYER = "marks"


@dataclass(frozen=True)
class Verdicts:
    """The marks that hold for one run, and what to say about them."""

    marks: Features
    notices: tuple[Notice, ...]


def verdicts_for(run: RunFolder, field: Field, crs: CRS) -> Verdicts:
    """The field's marks, as they bear on `run`."""
    collect(field, crs, run)
    verdicts = holding(stored_marks(field, run, crs), run.visit)
    marks, notices = as_measured(verdicts.marks, run)
    return Verdicts(marks, (*verdicts.notices, *notices))


def holding(marks: Features, visit: Visit) -> Verdicts:
    """Those that hold for a run, as `is_seasonal` has it."""
    is_old = np.array([not own.shares_season_with(visit) for own in _visits(marks, visit)], bool)
    is_confirmed = marks.columns["stress"] == 1
    lapses = np.array(list(map(is_seasonal, is_confirmed, marks.columns["cause"], strict=True)), bool)
    chosen = {FieldNotice.MARKS_LAPSED: is_old & is_confirmed, FieldNotice.MARKS_HELD: is_old & ~lapses}
    notices = [kind(size=_hectares(marks.geometries[rows])) for kind, rows in chosen.items() if rows.any()]
    marks = marks.take(~(is_old & lapses))
    for cause in sorted(set(marks.columns["cause"])):
        if not is_treatable(cause):
            size = _hectares(marks.geometries[marks.columns["cause"] == cause])
            notices.append(FieldNotice.NOT_NUTRIENT(size=size, cause=cause))
    return Verdicts(marks, tuple(notices))


def start_marks(path: Path, crs: CRS) -> None:
    """Makes an empty marks file, unless there is one."""
    if not path.exists():
        replace_polygons(_dated(rules.no_marks(crs), Visit(None, datetime.date.min)), path, LAYER)


def collect(field: Field, crs: CRS, *runs: RunFolder) -> None:
    """Brings into the field what has changed in the marks file of any of its runs, or of these."""
    folders = {*field.runs, *(run.path.resolve() for run in runs)} - {field.folder.resolve()}
    files = [folder / MARKS_FILE for folder in folders if (folder / MARKS_FILE).exists()]
    for file in sorted(files, key=lambda file: file.stat().st_mtime_ns):
        run = RunFolder.open(file.parent)
        if run.record and run.record.field and run.record.field.id == field.record.id:
            _collect_findings(run, field)
            _collect_from(run, field, crs)


def pass_on(earlier: Field, heir: Field, ground: shapely.Geometry, crs: CRS) -> None:
    """Gives `heir` the marks and findings on the `ground` that it takes over, within `Field.changing`."""
    marks = rules.read_marks(earlier.marks_file, crs)
    marks = Features(shapely.intersection(marks.geometries, ground), crs, marks.columns).areas()
    findings = read_findings(earlier)
    places = _places(findings, crs)
    copy_findings([findings[row] for row in np.flatnonzero(shapely.intersects(places, ground))], earlier, heir)
    store_marks(heir, rules.overlaid(marks, rules.read_marks(heir.marks_file, crs)))


def stored_marks(field: Field, run: RunFolder, crs: CRS) -> Features:
    """All the field's marks, of any season."""
    if field.name and not field.marks_file.exists():
        raise NdsError(f"{field.marks_file} is missing, and with it what scouts found: put it back.")
    return _read(field.marks_file, run, crs)


def store_marks(field: Field, marks: Features, is_revised: bool = True) -> None:
    """Replaces the field's marks, within `Field.changing`. `is_revised` says whether any verdict has changed."""
    if is_revised:
        field.revise()  # first, so that no zones pass for current if the rest is cut short
    replace_polygons(_with_findings(marks, read_findings(field)), field.marks_file, LAYER)


def markable(run: RunFolder, zones: Path | None, crs: CRS) -> Geometries:
    """What a point can answer for: the patches and then the unsure blocks, so that one in both is about its patch."""
    return np.concatenate([read_patches(run, zones).to_crs(crs).geometries, unsure_blocks(run, crs, zones).geometries])


def not_yet_in(earlier: Features, marks: Features, visit: Visit) -> Features:
    """Those of `marks` that are new, dated by the `visit` that they are about."""
    dated = _dated(marks, visit)
    return dated.take(~np.isin(_identities(dated), _identities(earlier)))


def _collect_findings(run: RunFolder, field: Field) -> None:
    """A run that was its own field hands over its findings once."""
    key = f"{run.id} findings"
    if (run.path / FINDINGS_FILE).exists() and key not in field.record.collected:
        own = Field(run.path)
        with field.changing():
            copy_findings(read_findings(own), own, field)
            field.save(collected=field.record.collected | {key: []})


def _collect_from(run: RunFolder, field: Field, crs: CRS) -> None:
    marks = _read(run.path / MARKS_FILE, run, crs)
    sources = rules.digests(marks, "stress", "cause")
    if sources == field.record.collected.get(run.id, []):
        return
    with field.changing():
        before = field.record.collected.get(run.id, [])
        new = Features(marks.geometries, crs, marks.columns | {"source": np.array(sources, object)})
        new = new.take(~np.isin(sources, before) & _is_on(run, new))
        earlier = _read(field.marks_file, run, crs)
        is_withdrawn = np.isin(_column(earlier, "source"), list(set(before) - set(sources)))
        store_marks(field, rules.overlaid(earlier.take(~is_withdrawn), _dated(new, run.visit)))
        field.save(collected=field.record.collected | {run.id: sources})


def _is_on(run: RunFolder, marks: Features) -> Mask:
    """Release 0.2.1 could give a run the marks of another parcel."""
    maps = RunMaps(run.path)
    return np.asarray(shapely.intersects(marks.to_crs(maps.crs).geometries, shapely.union_all(maps.fields)))


def _read(path: Path, run: RunFolder, crs: CRS) -> Features:
    """A file that the user has saved there can hold points too."""
    if not path.exists():
        return rules.no_marks(crs)
    notes = rules.with_verdicts(read_features(path, "Polygon").to_crs(crs), path.name)
    has_points = (shapely.get_dimensions(notes.geometries) == 0).any()
    patches = markable(run, run.path / ZONES_FILE, crs) if has_points else rules.NO_PATCHES
    is_whole = np.full(len(notes.geometries), bool(run.record and run.record.has_whole_points))
    notes = Features(notes.geometries, crs, notes.columns | {rules.WHOLE: is_whole})
    return rules.on_ground(notes, patches, rules.NO_PATCHES)


def _with_findings(marks: Features, findings: list[Finding]) -> Features:
    """So that a click on a mark in QGIS shows what was found there. The field's record of findings is what counts."""
    if not findings and "findings" not in marks.columns:
        return marks
    points = _places(findings, marks.crs)
    texts = [
        "\n".join(str(findings[row]) for row in np.flatnonzero(shapely.intersects(mark, points)))
        for mark in marks.geometries
    ]
    return Features(marks.geometries, marks.crs, marks.columns | {"findings": np.array(texts, object)})


def _places(findings: list[Finding], crs: CRS) -> Geometries:
    shapes = from_wgs84([finding.place for finding in findings], crs)
    return np.asarray(shapely.point_on_surface(shapely.make_valid(shapes)))


def _identities(marks: Features) -> list[str]:
    """The same note again is no change, unless it is about another flight."""
    digests = rules.digests(marks, "stress", "cause")
    return [digest + flown for digest, flown in zip(digests, _column(marks, "flown"), strict=True)]


def _dated(marks: Features, visit: Visit) -> Features:
    return marks.labelled({"flown": str(visit.flown or ""), "mapped": str(visit.mapped)})


def _visits(marks: Features, undated: Visit) -> Iterator[Visit]:
    for flown, mapped in zip(_column(marks, "flown"), _column(marks, "mapped"), strict=True):
        yield Visit.of_mark(flown, mapped, undated)


def _column(marks: Features, name: str) -> list[str]:
    return [str(value or "") for value in marks.columns.get(name, [""] * len(marks.geometries))]


def _hectares(shapes: Geometries | shapely.Geometry) -> float:
    return float(shapely.union_all(shapes).area) / 10_000
