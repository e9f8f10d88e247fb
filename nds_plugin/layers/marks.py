"""Scouting marks, saved in the run the moment they are made."""

from qgis.core import Qgis, QgsFeature, QgsFeatureRequest, QgsGeometry, QgsMapLayer, QgsProject, QgsVectorLayer

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.results import MARKS_FILE
from nds_plugin.jobs.zoning import CAUSES, POINT_RADIUS_M
from nds_plugin.layers.inputs import fingerprint
from nds_plugin.layers.runs import patches_layer, run_layer

_VERDICTS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}


def could_be_notes(layer: QgsMapLayer) -> bool:
    kinds = (Qgis.GeometryType.Point, Qgis.GeometryType.Polygon)
    is_shaped = isinstance(layer, QgsVectorLayer) and layer.geometryType() in kinds
    return is_shaped and "stress" in map(str.lower, layer.fields().names())


def marks_state(marks: QgsVectorLayer) -> str:
    return fingerprint(marks.dataProvider().getFeatures())


class Marks:
    """Those of the run that `zones` belongs to. Geometries are in its CRS, and a cause of None is not stress."""

    def __init__(self, zones: QgsVectorLayer) -> None:
        self._marks, self._patches = run_layer(zones, MARKS_FILE), patches_layer(zones)
        self._extent = zones.extent()
        if not self._marks.isValid():
            raise NdsError(f"{MARKS_FILE} is missing from this run's folder: put it back, or run Detect again.")

    @property
    def state(self) -> str:
        return marks_state(self._marks)

    def judge_at(self, spot: QgsGeometry, cause: str | None) -> None:
        """Marks the patch under `spot`, or changes the mark that is there."""
        earlier = _under(self._marks, spot)
        if not (found := earlier or _under(self._patches, spot)):
            raise NdsError("There is no stress patch there: click inside one, or draw a missed one.")
        self.add(found[-1].geometry(), cause)
        self._remove(earlier[-1:])

    def clear_at(self, spot: QgsGeometry) -> None:
        self._remove(_under(self._marks, spot)[-1:])

    def take_notes(self, notes: QgsVectorLayer) -> int:
        """Those on this field that are new or changed. One that is unclear stops them all."""
        if not notes.crs().isValid():
            raise NdsError(f"{notes.name()} has no coordinate system: set its CRS.")
        request = QgsFeatureRequest().setDestinationCrs(self._marks.crs(), QgsProject.instance().transformContext())
        marks, outdated, have = [], [], {mark.geometry().asWkt(2): mark for mark in self._marks.getFeatures()}
        for note in notes.getFeatures(request.setFilterRect(self._extent)):
            values = {name.lower(): value for name, value in note.attributeMap().items()}
            if (verdict := _VERDICTS.get(str(values["stress"]).strip().lower())) is None:
                raise NdsError(f"Every note in {notes.name()} needs a 'stress' of 1 or 0: fill it in.")
            shape, cause = note.geometry(), str(values.get("cause") or "").strip().lower()
            mark = self._mark(shape.buffer(POINT_RADIUS_M, 8) if shape.type() == Qgis.GeometryType.Point else shape)
            mark["stress"], mark["cause"] = int(verdict and CAUSES.get(cause, True)), cause or None
            same = have.get(mark.geometry().asWkt(2))
            if same is None or (same["stress"], same["cause"] or "") != (mark["stress"], cause):
                marks.append(mark)
                outdated += [] if same is None else [same]
        self._saved(not marks or self._marks.dataProvider().addFeatures(marks)[0])
        self._remove(outdated)
        return len(marks)

    def add(self, outline: QgsGeometry, cause: str | None) -> None:
        mark = self._mark(outline)
        mark["stress"], mark["cause"] = int(CAUSES.get(cause or "", False)), cause
        self._saved(self._marks.dataProvider().addFeature(mark))

    def _mark(self, outline: QgsGeometry) -> QgsFeature:
        shape = outline.makeValid(Qgis.MakeValidMethod.Structure)
        if not shape.area() > 0:
            raise NdsError("That outline has no area: click three corners or more, then right-click.")
        shape.convertToMultiType()
        mark = QgsFeature(self._marks.fields())
        shape.get().dropZValue()  # a phone records heights
        mark.setGeometry(shape)
        return mark

    def _remove(self, marks: list[QgsFeature]) -> None:
        self._saved(not marks or self._marks.dataProvider().deleteFeatures([mark.id() for mark in marks]))

    def _saved(self, succeeded: bool) -> None:
        if not succeeded:
            raise NdsError(f"The mark could not be saved in {MARKS_FILE}: check that the run's folder can be written.")
        self._marks.triggerRepaint()


def _under(layer: QgsVectorLayer, spot: QgsGeometry) -> list[QgsFeature]:
    return [feature for feature in layer.getFeatures(spot.boundingBox()) if feature.geometry().intersects(spot)]
