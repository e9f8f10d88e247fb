"""Scouts' notes from any source, as shapes with rows of text: a layer, a QField package, waypoints or a sheet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin.engine.analysis import sheets, waypoints
from nds_plugin.engine.analysis.note_columns import Cells, is_lab_column, is_ours, plain_text, standard_name
from nds_plugin.engine.analysis.sheet_places import locate, named_run, position_in, require_some
from nds_plugin.engine.geo.archives import files_in, is_container, read_bytes
from nds_plugin.engine.geo.tables import is_table
from nds_plugin.engine.geo.vectors import Features, read_features
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.notices import Notice
from nds_plugin.jobs.scouting import MarkJob, ScoutingNotice
from nds_plugin.records.field import Field
from nds_plugin.records.run import RunFolder

PACKAGE_FORM = "scouting_form.gpkg"
_PACKAGE_DEPTH = 4  # a phone sends its folder of projects, and people zip that again
_ANSWERS = ("verdict", "stress", "cause", "note", "photo", "tissue")


@dataclass(frozen=True)
class ScoutNote:
    """One place, and what was written about it."""

    shape: shapely.Geometry  # in WGS84
    cells: Cells  # our columns have their standard names
    lab: Cells
    folder: Path  # from which its photos are named
    remarks: tuple[str, ...] = ()  # from a sheet's other columns
    is_whole: bool = False  # it is about a patch as a whole, and not about a place in it

    @property
    def is_filled(self) -> bool:
        """Whether the scout wrote anything."""
        return any((*self.lab.values(), *self.remarks, *map(self.cells.get, _ANSWERS)))


@dataclass(frozen=True)
class Notes:
    """All that one job brings."""

    source: str
    notes: list[ScoutNote]
    run: RunFolder  # that they were made on
    is_form: bool = False  # where a verdict may be left blank
    elsewhere: int = 0  # how many rows of a sheet are about other fields
    notices: tuple[Notice, ...] = ()


def read_notes(job: MarkJob, run: RunFolder, field: Field) -> Notes:
    """The job's notes. Those of a form that were left blank are dropped."""
    if job.drawn:
        cells = {"stress": str(job.drawn.stress), "cause": job.drawn.cause, "note": job.drawn.text}
        return Notes("The note", [ScoutNote(shapely.from_wkt(job.drawn.shape), cells, {}, Path(), is_whole=True)], run)
    if job.notes is None:
        raise NdsError("There is nothing to mark: give a file of notes.")
    path = job.notes
    if not path.exists():
        raise NdsError(f"{path} does not exist: check the path.")
    try:
        notes = _from_sheet(job, path, run, field) if is_table(path) else _from_shapes(job, path, run, field)
    except OSError as error:
        raise NdsError(f"{path} cannot be read ({error.strerror}): close it in other programs.") from error
    if notes.run.id == run.id or notes.run.record is None:
        return notes
    return replace(notes, notices=(ScoutingNotice.OTHER_RUN(source=notes.source, title=notes.run.record.title),))


def _from_sheet(job: MarkJob, path: Path, run: RunFolder, field: Field) -> Notes:
    rows = {number: _row_note(cells, path.parent) for number, cells in sheets.read_sheet(path).items()}
    filled = {number: note for number, note in rows.items() if note.is_filled}
    require_some(len(filled), path.name)
    located = locate({number: note.cells for number, note in rows.items()}, list(filled), job, run, field)
    notes = [
        replace(filled[number], shape=point, is_whole=position_in(filled[number].cells) is None)
        for number, point in located.points.items()
    ]
    return Notes(path.name, notes, located.run, True, len(filled) - len(notes), located.notices)


def _row_note(cells: Cells, folder: Path) -> ScoutNote:
    """It has no place yet. What stands in columns of the user's own is a lab value or a remark."""
    own = {name: text for name, text in cells.items() if text and not is_ours(name)}
    lab = {name: text for name, text in own.items() if is_lab_column(name)}
    verdicts = dict.fromkeys(filter(None, (cells.get("verdict"), cells.get("stress"))))
    degrees = (cells.get(name, "").replace(",", ".") for name in ("latitude", "longitude"))
    settled = {"verdict": "\n".join(verdicts), "position": cells.get("position") or ", ".join(degrees)}
    remarks = tuple(f"{name}: {text}" for name, text in own.items() if name not in lab)
    return ScoutNote(shapely.Point(), cells | settled, lab, folder, remarks)


def _from_shapes(job: MarkJob, path: Path, run: RunFolder, field: Field) -> Notes:
    original = job.original or path
    notes = [note for form in _forms_in(path) for note in _notes_of(_read_form(form), form.parent)]
    if not notes:
        features = waypoints.read_gpx(path) if path.suffix.lower() == ".gpx" else read_features(path)
        has_verdicts = {"stress", "verdict"} & set(features.columns)
        are_waypoints = original.suffix.lower() in (".gpx", ".kml", ".kmz") and not has_verdicts
        notes = list(_notes_of(features, original if is_container(original) else original.parent, are_waypoints))
    if not notes or "verdict" not in notes[0].cells or "stress" in notes[0].cells:
        return Notes(original.name, notes, run)
    filled = [note for note in notes if note.is_filled]
    if filled or not job.remove:
        require_some(len(filled), original.name)
    runs = filter(None, (named_run(label, run, field) for label in {note.cells.get("map", "") for note in filled}))
    by_id = {found.id: found for found in runs}
    return Notes(original.name, filled or notes, by_id.popitem()[1] if len(by_id) == 1 else run, is_form=True)


def _forms_in(path: Path) -> list[Path]:
    """Of the QField packages in a zip or a folder, or of the one whose project or form `path` is."""
    if path.suffix.lower() in (".qgs", ".qgz"):
        files = files_in(path.parent)
    else:
        files = files_in(path, _PACKAGE_DEPTH) if is_container(path) else [path]
    return [file for file in files if file.name == PACKAGE_FORM]


def _read_form(form: Path) -> Features:
    """From a copy. While QField is open, its latest edits are still in the journal beside the file."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for file in files_in(form.parent):
            if file.name in (form.name, f"{form.name}-wal"):
                Path(folder, file.name).write_bytes(read_bytes(file))
        return read_features(Path(folder, form.name))


def _notes_of(features: Features, folder: Path, are_waypoints: bool = False) -> Iterator[ScoutNote]:
    for row, shape in enumerate(features.to_crs(CRS(4326)).geometries):
        written = {name: plain_text(_item(values[row])) for name, values in features.columns.items()}
        cells: Cells = {}
        for heading, text in (waypoints.filled_in(written) if are_waypoints else written).items():
            name = standard_name(heading)
            cells[name] = f"{cells.get(name, '')}\n{text}".strip()
        lab = {_lab_name(name): text for name, text in cells.items() if is_lab_column(name) and not is_ours(name)}
        yield ScoutNote(shape, cells, lab, folder)


def _item(value: object) -> object:
    return float(value) if isinstance(value, np.floating) else value


def _lab_name(column: str) -> str:
    """A layer's columns are read in lower case, and have no spaces: `zn_ppm` is 'Zn ppm'."""
    return re.sub("_+", " ", column).capitalize()
