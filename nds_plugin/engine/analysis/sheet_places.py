"""Which ground the rows of a sheet mean. A patch number means nothing without its field and its map."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import shapely

from nds_plugin.engine.analysis.note_columns import Cells
from nds_plugin.engine.analysis.points import POINT_RADIUS_M
from nds_plugin.engine.analysis.stops import healthy_stop, heart, numbered_patches, unsure_blocks
from nds_plugin.engine.geo.vectors import Features, reproject
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.findings import HEALTHY_STOP, UNSURE_STOP
from nds_plugin.jobs.notices import Notice
from nds_plugin.jobs.scouting import MarkJob, ScoutingNotice
from nds_plugin.records.field import Field
from nds_plugin.records.run import RunFolder

CODE_LENGTH = 8
_NUMBER = re.compile(rf"(?i)(?:patch|(?P<unsure>{UNSURE_STOP}))?[ #]*(?P<number>\d{{1,6}})(?:[.,]0{{1,2}}|\.)?")
_POSITION = re.compile(r"(-?\d{1,2}\.\d+)[,; ]+(-?\d{1,3}\.\d+)")


@dataclass(frozen=True)
class Located:
    """The rows of a sheet that are about this field."""

    points: dict[int, shapely.Point]  # in WGS84, by row
    run: RunFolder
    notices: tuple[Notice, ...]


def map_label(run: RunFolder) -> str:
    """What a sheet and a package say of the run that they were made for."""
    return f"{run.record.title} [{run.id[:CODE_LENGTH]}]" if run.record else ""


def position_text(point: shapely.Point) -> str:
    """Latitude and longitude in one cell, which no spreadsheet takes for a number, and any map app finds."""
    return f"{point.y:.6f}, {point.x:.6f}"


def position_in(cells: Cells) -> shapely.Point | None:
    """The place that a row gives as a `position_text`, if any."""
    position = _POSITION.fullmatch(cells.get("position", ""))
    return shapely.Point(float(position[2]), float(position[1])) if position else None


def named_run(label: str, run: RunFolder, field: Field) -> RunFolder | None:
    """The run of this field that a `map_label` names."""
    for folder in (run.path, *field.runs):
        with suppress(NdsError):  # a damaged run is named by nothing
            found = RunFolder.open(folder)
            if found.id and f"[{found.id[:CODE_LENGTH]}]" in label.lower():
                return found
    return None


def require_some(filled: int, source: str) -> None:
    """Refuses a form that came back as it went out."""
    if not filled:
        raise NdsError(f"{source} has nothing filled in: choose the copy that the scout saved.")


def locate(rows: dict[int, Cells], filled: list[int], job: MarkJob, run: RunFolder, field: Field) -> Located:
    """Finds each of the `filled` rows that is about this field."""
    source = job.notes.name if job.notes else ""
    labels = _column(rows, "map")
    runs = {label: named_run(label, run, field) for label in set(labels.values())}
    names = _column(rows, "field")
    own = [row for row in filled if (runs[labels[row]] if labels[row] else _could_be(names[row], field))]
    if not own:
        made_for = ", ".join(filter(None, (names[filled[0]], labels[filled[0]])))
        raise NdsError(f"{source} was made for another field or map ({made_for}): open that one, and try again.")
    named = {found.id: found for row in own if (found := runs[labels[row]])}
    if len(named) > 1:
        raise NdsError(f"{source} mixes the patch numbers of several maps: give each map's rows a sheet of their own.")
    scouted = next(iter(named.values()), run)
    patches = numbered_patches(scouted, job.zones if scouted.id == run.id else None)
    points = {row: _point(rows[row], f"Row {row} of {source}", scouted, patches) for row in own}
    title = ", ".join(filter(None, (field.name, run.record.title if run.record else run.path.name)))
    is_named = all(labels[row] for row in own)
    return Located(points, scouted, () if is_named else (ScoutingNotice.UNNAMED_RUN(source=source, title=title),))


def _column(rows: dict[int, Cells], name: str) -> dict[int, str]:
    """Where only one thing is written in a column, it holds for the rows that leave it blank too."""
    written = {cells.get(name, "") for cells in rows.values()} - {""}
    if len(written) == 1:
        return dict.fromkeys(rows, written.pop())
    return {row: cells.get(name) or ("none named" if written else "") for row, cells in rows.items()}


def _could_be(name: str, field: Field) -> bool:
    return not (name and field.name) or name.casefold().split() == field.name.casefold().split()


def _point(cells: Cells, where: str, run: RunFolder, patches: Features) -> shapely.Point:
    name = cells["patch"]
    given = position_in(cells)
    numbered = _NUMBER.fullmatch(name)
    if given and not numbered:
        return given
    area = _area(numbered, where, run, patches) if numbered else None
    if given:
        if not shapely.dwithin(area, reproject(np.array([given]), 4326, patches.crs)[0], POINT_RADIUS_M):
            raise NdsError(f"{where} has a position that is not in '{name}' on this map: correct or clear one of them.")
        return given
    point = heart(area) if area else _healthy_point(name, where, run, patches)
    return reproject(np.array([point]), patches.crs, 4326)[0]


def _area(name: re.Match[str], where: str, run: RunFolder, patches: Features) -> shapely.Geometry:
    areas = unsure_blocks(run, patches.crs) if name["unsure"] else patches
    found = areas.geometries[areas.columns["number"] == int(name["number"])]
    if not len(found):
        raise NdsError(
            f"{where} names patch '{name[0]}', which this map does not have: check the number and the field."
        )
    return found[shapely.area(found).argmax()]


def _healthy_point(name: str, where: str, run: RunFolder, patches: Features) -> shapely.Point:
    if name.casefold() == HEALTHY_STOP.casefold() and len(patches.geometries):
        doubtful = np.concatenate([patches.geometries, unsure_blocks(run, patches.crs).geometries])
        if stop := healthy_stop(run, doubtful, patches.geometries[0].centroid):
            return stop.point
    raise NdsError(f"{where} has '{name[:30]}' for its patch: write one patch number in each row.")
