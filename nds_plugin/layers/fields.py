"""The fields that a project knows, and which of them some flights and a boundary are of."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from qgis.core import Qgis, QgsFeature, QgsGeometry, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt.QtCore import QStandardPaths

from nds_plugin.jobs.errors import NdsError
from nds_plugin.layers.inputs import features_near, footprint
from nds_plugin.layers.runs import is_result, run_folders
from nds_plugin.records.field import SAME_GROUND, Field, field_of, is_field
from nds_plugin.records.run import FIELD_FILE, RunFolder, read_run
from nds_plugin.records.staging import free_stem, is_reserved
from nds_plugin.translation import tr

RESULTS_FOLDER = "Crop stress"
_NAME_COLUMNS = ("field", "field_name", "fieldname", "name", "parcel", "paddock")


@dataclass(frozen=True)
class Ground:
    """What is about to be mapped."""

    shape: QgsGeometry  # in WGS84
    name: str = ""  # as its boundary has it
    is_bounded: bool = False  # or else it is all that was flown

    def match(self, field: Field) -> float:
        """How surely it is that field's ground, from 0 for not at all to 1."""
        outline = _outline(field)
        shared = outline.intersection(self.shape).area()
        if not shared > 0:
            return 0
        shares = (shared / outline.area(), shared / self.shape.area())
        # A flight may show far more than its field, so only two boundaries must be alike both ways.
        is_same = (min if self.is_bounded and field.record.boundary else max)(shares) >= SAME_GROUND
        return float(min(shares)) if is_same else 0


def field_on(ground: Ground, flights: list[Path], fields: list[Field], current: Field | None) -> Field | None:
    """The field that lies on `ground`: `current` if that does, and otherwise the likeliest.

    Two fields can share their ground, as a trial does with its field. Then one that has had these flights wins.
    """
    there = sorted(filter(ground.match, fields), key=ground.match, reverse=True)
    if current and ground.match(current):
        there.insert(0, current)
    if not there:
        return None
    same_ground = Ground(_outline(there[0]))
    return next((field for field in there if same_ground.match(field) and _has_had(field, flights)), there[0])


def results_home() -> Path:
    """Beside the project, or in Documents while it is unsaved."""
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    return Path(QgsProject.instance().homePath() or documents, RESULTS_FOLDER)


def new_folder(name: str, home: Path | None = None) -> Path:
    """A folder that does not exist yet, named as nearly so as every system allows."""
    home = home or results_home()
    stem = re.sub(r"[^\w &'(),-]+", "_", name)[:40].strip(" _") or "field"
    return home / free_stem(f"{stem}_" if is_reserved(stem) else stem, home)


def known_fields() -> list[Field]:
    """Those beside the project, and those of the runs in it, by name."""
    fields = {}
    for folder in (*filter(is_field, results_home().glob("*")), *run_folders()):
        with suppress(NdsError):  # opening its zones will say what is wrong
            field = field_of(RunFolder.open(folder))
            fields[field.folder.resolve()] = field
    return sorted((field for field in fields.values() if field.name), key=lambda field: field.name.casefold())


def ground_of(flight: QgsRasterLayer, boundary: QgsVectorLayer | None, selected_only: bool) -> Ground:
    """The boundary's features that the flight mostly shows or, with none, the flight's footprint."""
    flown = footprint(flight)
    features = [] if boundary is None else features_near(boundary, flight, 0, selected_only)
    shapes = [feature.geometry().makeValid() for feature in features]
    shown = [shape.intersection(flown).area() for shape in shapes]
    if not any(shown):
        return Ground(flown)
    kept = [row for row, shape in enumerate(shapes) if shown[row] >= min(shape.area() / 2, max(shown))]
    name = _shared_name([features[row] for row in kept])
    if not name and boundary is not None and boundary.featureCount() == len(kept):
        name = boundary.name()
    return Ground(QgsGeometry.unaryUnion([shapes[row] for row in kept]), name, is_bounded=True)


def boundary_layer_of(run: Path, flight: QgsRasterLayer) -> QgsVectorLayer | None:
    """The user's layer that gives the same outline as the run has, if the project holds one."""
    own = ground_of(flight, QgsVectorLayer(str(run / FIELD_FILE)), False).shape
    for layer in QgsProject.instance().mapLayers().values():
        is_areas = isinstance(layer, QgsVectorLayer) and layer.geometryType() == Qgis.GeometryType.Polygon
        if is_areas and not is_result(layer):
            with suppress(NdsError):
                ground = ground_of(flight, layer, False)
                if ground.is_bounded and ground.shape.symDifference(own).area() < 0.01 * own.area():
                    return layer
    return None


def free_name(wanted: str, fields: list[Field]) -> str:
    """`wanted`, or it with a number, such that no field has that name."""
    taken = {field.name.casefold() for field in fields}
    if wanted and wanted.casefold() not in taken:
        return wanted
    numbered = (f"{wanted or tr('Field')} {number}" for number in count(2 if wanted else 1))
    return next(name for name in numbered if name.casefold() not in taken)


def _outline(field: Field) -> QgsGeometry:
    return QgsGeometry.unaryUnion([QgsGeometry.fromWkt(part).makeValid() for part in field.record.outline])


def _has_had(field: Field, flights: list[Path]) -> bool:
    mapped = set()
    for folder in field.runs:
        with suppress(NdsError):
            mapped |= {flight.files[0] for flight in read_run(folder).flights}
    return not mapped.isdisjoint(flights)


def _shared_name(features: list[QgsFeature]) -> str:
    rows = [{column.lower(): value for column, value in feature.attributeMap().items()} for feature in features]
    for column in _NAME_COLUMNS:
        names = {str(row.get(column) or "").strip() for row in rows}
        if len(names) == 1 and all(names):
            return names.pop()
    return ""
