"""Scouting marks, saved in the run the moment they are made."""

from qgis.core import Qgis, QgsFeature, QgsGeometry, QgsVectorLayer

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.results import MARKS_FILE, STRESS_FILE
from nds_plugin.jobs.zoning import CAUSES
from nds_plugin.layers.inputs import fingerprint
from nds_plugin.layers.results import run_layer


class Marks:
    """Those of the run that `zones` belongs to. Geometries are in its CRS, and a cause of None is not stress."""

    def __init__(self, zones: QgsVectorLayer) -> None:
        self._marks, self._patches = run_layer(zones, MARKS_FILE), run_layer(zones, STRESS_FILE)
        if not self._marks.isValid():
            raise NdsError(f"{MARKS_FILE} is missing from this run's folder: put it back, or run Detect again.")

    @property
    def state(self) -> str:
        return fingerprint(self._marks.dataProvider().getFeatures())

    def judge_at(self, spot: QgsGeometry, cause: str | None) -> None:
        """Marks the patch under `spot`, or changes the mark that is there."""
        earlier = _under(self._marks, spot)
        if not (found := earlier or _under(self._patches, spot)):
            raise NdsError("There is no stress patch there: click inside one, or draw a missed one.")
        self.add(found[-1].geometry(), cause)
        self._remove(earlier[-1:])

    def clear_at(self, spot: QgsGeometry) -> None:
        self._remove(_under(self._marks, spot)[-1:])

    def add(self, outline: QgsGeometry, cause: str | None) -> None:
        shape = outline.makeValid(Qgis.MakeValidMethod.Structure)
        if not shape.area() > 0:
            raise NdsError("That outline has no area: click three corners or more, then right-click.")
        shape.convertToMultiType()
        mark = QgsFeature(self._marks.fields())
        mark.setGeometry(shape)
        mark["stress"], mark["cause"] = int(CAUSES.get(cause or "", False)), cause
        self._saved(self._marks.dataProvider().addFeature(mark))

    def _remove(self, marks: list[QgsFeature]) -> None:
        self._saved(not marks or self._marks.dataProvider().deleteFeatures([mark.id() for mark in marks]))

    def _saved(self, succeeded: bool) -> None:
        if not succeeded:
            raise NdsError(f"The mark could not be saved in {MARKS_FILE}: check that the run's folder can be written.")
        self._marks.triggerRepaint()


def _under(layer: QgsVectorLayer, spot: QgsGeometry) -> list[QgsFeature]:
    return [feature for feature in layer.getFeatures(spot.boundingBox()) if feature.geometry().intersects(spot)]
