"""Turning scouts' notes into the findings that a field keeps."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np
import shapely

from nds_plugin.agronomy.causes import plain_cause
from nds_plugin.engine.analysis.note_columns import plain_day
from nds_plugin.engine.analysis.notes import ScoutNote
from nds_plugin.engine.analysis.points import POINT_RADIUS_M
from nds_plugin.engine.geo.archives import file_on_disk, read_bytes
from nds_plugin.engine.geo.vectors import Features, reproject
from nds_plugin.jobs.findings import UNSURE_STOP, Finding, LabValue, patch_name
from nds_plugin.records.field import Field
from nds_plugin.records.findings import keep_photo
from nds_plugin.records.run import RunFolder

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".heic", ".tif", ".tiff")
PLACE_DECIMALS = 6  # as a sheet holds a position, so that a stop is the same place in every kind of file


def finding_of(note: ScoutNote, stress: bool | None, run: RunFolder, field: Field, patches: Features) -> Finding:
    """All of a note but its photos, with the number of the patch that it lies in."""
    cells = note.cells
    name = _place_name(note)
    patch = None if name.startswith(UNSURE_STOP) else _patch_at(note.shape, patches)  # a block may border a patch
    return Finding(
        place=shapely.to_wkt(note.shape, PLACE_DECIMALS),
        patch=patch,
        numbering=field.record.id if "id" in patches.columns else run.id,
        name=_stop_name(name, patch) if patch else name,
        stress=stress,
        cause=plain_cause(cells.get("cause")),
        note="\n".join(filter(None, (cells.get("note"), *note.remarks))),
        tissue=cells.get("tissue", ""),
        lab=tuple(LabValue(name, value) for name, value in note.lab.items() if value),
        scouted=plain_day(cells.get("scouted", "")),
        visit=run.visit,
    )


def with_photos(finding: Finding, note: ScoutNote, field: Field) -> tuple[Finding, list[str]]:
    """Copies the note's photos into the field, within `Field.changing`. Gives the names of any not found too."""
    kept = []
    missing = []
    for name in filter(
        None, map(str.strip, re.split(r"[\n;|]|(?<=\.\w{3}),|(?<=\.\w{4}),", note.cells.get("photo", "")))
    ):
        contents = next(_contents(name, note.folder), None)
        if contents:
            kept.append(keep_photo(field, contents, Path(name).suffix))
        else:
            missing.append(name)
    return replace(finding, photos=tuple(dict.fromkeys(kept))), missing


def _contents(name: str, folder: Path) -> Iterator[bytes]:
    """Of the picture at that path or, since another device wrote the path, of one with its name near the notes."""
    written = PureWindowsPath(name)
    if written.suffix.lower() not in PHOTO_SUFFIXES:
        return
    for path in (folder / written.as_posix(), *(folder / near / written.name for near in ("", "DCIM", "photos"))):
        with suppress(OSError, ValueError, StopIteration):  # the last is from a zip that lacks it
            if file_on_disk(path):
                yield read_bytes(path)


def _patch_at(shape: shapely.Geometry, patches: Features) -> int | None:
    if not len(patches.geometries):
        return None
    here = shapely.make_valid(reproject(np.array([shape]), 4326, patches.crs))[0]
    if here.area:
        shared = shapely.area(shapely.intersection(patches.geometries, here))
        return int(patches.columns["number"][shared.argmax()]) if shared.any() else None
    distances = shapely.distance(patches.geometries, here)
    return int(patches.columns["number"][distances.argmin()]) if distances.min() <= POINT_RADIUS_M else None


def _place_name(note: ScoutNote) -> str:
    name = note.cells.get("name") or note.cells.get("patch", "")
    return "" if re.fullmatch(r"(?i)(patch|stress)?\s*\d+", name) else name  # it is in no such patch here


def _stop_name(name: str, patch: int) -> str:
    """Such as 'Patch 3b'; nothing for a place that is not one of the patch's lettered stops."""
    lettered = re.fullmatch(rf"(?i)(?:patch)?\s*{patch}([a-z])", name)
    return patch_name(patch) + lettered[1].lower() if lettered else ""
