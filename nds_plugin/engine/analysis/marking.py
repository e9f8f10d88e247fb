"""Bringing scouts' notes into a field: their verdicts become marks, and all else that they wrote, findings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin.engine.analysis import field_marks
from nds_plugin.engine.analysis import marks as rules
from nds_plugin.engine.analysis.findings import finding_of, with_photos
from nds_plugin.engine.analysis.note_columns import read_verdicts
from nds_plugin.engine.analysis.notes import Notes, ScoutNote, read_notes
from nds_plugin.engine.analysis.points import NO_PATCH, POINT_RADIUS_M, REACH_M, is_large, patches_at
from nds_plugin.engine.analysis.stops import SPECK_HA, numbered_patches
from nds_plugin.engine.analysis.stress_map import RunMaps, maps_of
from nds_plugin.engine.geo.arrays import Mask
from nds_plugin.engine.geo.vectors import Features, Geometries
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.findings import HEALTHY_STOP, Finding, patch_name
from nds_plugin.jobs.notices import FieldNotice, Notice
from nds_plugin.jobs.scouting import Marking, MarkJob, ScoutingNotice
from nds_plugin.records.field import Field, field_of
from nds_plugin.records.findings import add_findings, changes_verdict, read_findings, remove_findings
from nds_plugin.records.run import RunFolder


@dataclass(frozen=True)
class _Change:
    marks: Features  # all that the field then has
    changed: int
    findings: int
    notices: tuple[Notice, ...] = ()


def mark(job: MarkJob) -> Marking:
    """Adds a scout's notes to the run's field, or removes the marks that they touch."""
    run = RunFolder.open(job.out)
    maps = maps_of(run.path)
    field = field_of(run)
    notes = _on_field(read_notes(job, run, field), maps)
    if notes.run.id != run.id:
        job = replace(job, zones=None)
    field_marks.collect(field, maps.crs, run)
    with field.changing():
        earlier = field_marks.stored_marks(field, run, maps.crs)
        change = _remove(job, notes, field, earlier) if job.remove else _add(job, notes, field, earlier)
        if change.changed or change.findings:
            field_marks.store_marks(field, change.marks, is_revised=bool(change.changed))
    verdicts = field_marks.holding(change.marks, run.visit)
    return Marking(
        change.changed,
        confirmed_ha=rules.ground_of(verdicts.marks, stress=True).area / 10_000,
        ruled_out_ha=rules.ground_of(verdicts.marks, stress=False).area / 10_000,
        notices=(*notes.notices, *change.notices, *verdicts.notices),
        findings=change.findings,
    )


def _on_field(notes: Notes, maps: RunMaps) -> Notes:
    """Those that lie on the field, so that one file serves a whole farm."""
    shapes = shapely.make_valid(_features(notes.notes, maps.crs).geometries)
    is_here = shapely.dwithin(shapes, shapely.union_all(maps.fields), POINT_RADIUS_M)
    if not is_here.any():
        raise NdsError(f"{notes.source} has nothing on this field: check that it is this field's.")
    elsewhere = notes.elsewhere + int((~is_here).sum())
    notices = (FieldNotice.NOTES_ELSEWHERE(count=elsewhere),) if elsewhere else ()
    here = [note for note, is_kept in zip(notes.notes, is_here, strict=True) if is_kept]
    return replace(notes, notes=here, notices=(*notes.notices, *notices))


def _remove(job: MarkJob, notes: Notes, field: Field, earlier: Features) -> _Change:
    """A file takes back its findings too. A click takes back only the verdict."""
    shapes = shapely.make_valid(_features(notes.notes, earlier.crs).geometries)
    is_touched = shapely.intersects(earlier.geometries, shapely.union_all(shapes))
    findings = [] if job.drawn else _findings(job, notes, field, [None] * len(shapes))
    return _Change(earlier.take(~is_touched), int(is_touched.sum()), remove_findings(field, findings))


def _add(job: MarkJob, notes: Notes, field: Field, earlier: Features) -> _Change:
    verdicts = _verdicts(notes, earlier.crs)
    findings = _findings(job, notes, field, verdicts)
    features = _features(notes.notes, earlier.crs)
    settled = {"stress": np.array(verdicts, object), rules.WHOLE: np.array([note.is_whole for note in notes.notes])}
    features = Features(features.geometries, features.crs, features.columns | settled)
    is_overruled = np.array(list(_overruled(findings, features, field, earlier))) & notes.is_form
    is_judged = np.array([finding.is_verdict for finding in findings]) & ~is_overruled
    judged = rules.with_verdicts(features.take(is_judged), notes.source)
    kept_columns = {name: judged.columns[name] for name in ("stress", "cause", rules.WHOLE)}
    judged = Features(judged.geometries, judged.crs, kept_columns)
    patches = field_marks.markable(notes.run, job.zones, earlier.crs)
    notices = _on_stray_points(job, judged.geometries, patches)
    new = field_marks.not_yet_in(earlier, rules.on_ground(judged, patches, earlier.geometries), notes.run.visit)
    # Nothing is refused from here on, so a refusal leaves the field as it was.
    kept, missing = _keep(findings, notes, field)
    marks = rules.overlaid(earlier, new)
    is_marked = shapely.intersects(marks.geometries[:, None], shapely.centroid(features.geometries)).any(axis=0)
    if not job.drawn:  # the dock has shown the patch
        notices += _on_large_patches(judged, patches, numbered_patches(notes.run, job.zones), marks)
    notices += _remarks(findings, is_overruled, is_marked, missing)
    return _Change(marks, len(new.geometries), kept, tuple(notices))


def _verdicts(notes: Notes, crs: CRS) -> list[bool | None]:
    """In a layer of the user's own, every note needs one."""
    if notes.is_form:
        return read_verdicts([note.cells for note in notes.notes], notes.source)
    return list(rules.confirmations(_features(notes.notes, crs), notes.source))


def _findings(job: MarkJob, notes: Notes, field: Field, verdicts: list[bool | None]) -> list[Finding]:
    patches = numbered_patches(notes.run, job.zones)
    pairs = zip(notes.notes, verdicts, strict=True)
    return [finding_of(note, verdict, notes.run, field, patches) for note, verdict in pairs]


def _overruled(findings: list[Finding], notes: Features, field: Field, marks: Features) -> Iterator[bool]:
    """A form often comes back twice, the second time with the lab's values. It must not undo a later mark."""
    known = read_findings(field)
    for finding, shape in zip(findings, notes.geometries, strict=True):
        is_repeat = finding.stress is not None and not changes_verdict(finding, known)
        here = marks.take(shapely.intersects(marks.geometries, shape.centroid))
        standing = zip(here.columns["stress"], here.columns["cause"], strict=True)
        is_treated = rules.is_treated(bool(finding.stress), finding.cause)
        yield is_repeat and any(stress != is_treated or finding.cause not in cause for stress, cause in standing)


def _keep(findings: list[Finding], notes: Notes, field: Field) -> tuple[int, list[str]]:
    """Gives how many are new, and the photos that were not found. A bare verdict from a layer is only a mark."""
    pictured = [with_photos(finding, note, field) for finding, note in zip(findings, notes.notes, strict=True)]
    worth = [finding for finding, _ in pictured if notes.is_form or finding.details or finding.photos]
    return add_findings(field, worth), [name for _, missing in pictured for name in missing]


def _features(notes: list[ScoutNote], crs: CRS) -> Features:
    return Features.from_rows([(note.shape, dict(note.cells)) for note in notes]).to_crs(crs)


def _on_stray_points(job: MarkJob, notes: Geometries, patches: Geometries) -> list[Notice]:
    points = shapely.get_parts(notes[shapely.get_dimensions(notes) == 0])
    strays = int((patches_at(points, patches) == NO_PATCH).sum())
    if strays and job.drawn:
        raise NdsError("There is no stress patch there: click inside one, or draw a missed one.")
    return [FieldNotice.NOTES_OFF_PATCH(count=strays, radius=POINT_RADIUS_M)] if strays else []


def _on_large_patches(notes: Features, markable: Geometries, patches: Features, marks: Features) -> Iterator[Notice]:
    """Says how far the points in each have reached. `markable` has the `patches` first, and then the unsure blocks."""
    notes = notes.take(shapely.get_dimensions(notes.geometries) == 0)
    points, rows = shapely.get_parts(notes.geometries, return_index=True)
    homes = patches_at(points, markable)
    for home in sorted(set(homes) - {NO_PATCH}):
        patch = markable[home]
        if not is_large(patch, points[homes == home]):
            continue
        place = patch_name(patches.columns["number"][home]) if home < len(patches.geometries) else "an unsure block"
        unmarked_ha = (patch - shapely.union_all(marks.geometries)).area / 10_000
        if notes.columns[rules.WHOLE][rows[homes == home]].any():
            yield ScoutingNotice.WHOLE_PATCH(size=patch.area / 10_000, place=place)
        elif unmarked_ha >= SPECK_HA:
            yield ScoutingNotice.OUT_OF_REACH(reach=REACH_M, size=unmarked_ha, place=place)


def _remarks(findings: list[Finding], is_overruled: Mask, is_marked: Mask, missing: list[str]) -> list[Notice]:
    unmarked = compress(findings, ~is_marked)
    concerned = {
        ScoutingNotice.OVERRULED: list(compress(findings, is_overruled)),
        ScoutingNotice.NO_VERDICT: [own for own in unmarked if own.stress is None and own.name != HEALTHY_STOP],
        ScoutingNotice.NO_CAUSE: [own for own in findings if own.stress and own.note and not own.cause],
    }
    titles = {kind: dict.fromkeys(finding.title for finding in listed) for kind, listed in concerned.items()}
    notices = [kind(places=", ".join(places)) for kind, places in titles.items() if places]
    return [*notices, ScoutingNotice.PHOTOS_MISSING(names=", ".join(missing))] if missing else notices
