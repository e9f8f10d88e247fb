"""The provider, whose algorithms are nds:detect, nds:predict, nds:zones, nds:export and nds:teach."""

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from nds_plugin.bundled import ICON
from nds_plugin.processing.algorithm import GetEngine
from nds_plugin.processing.maps import Detect, Predict, Teach
from nds_plugin.processing.prescriptions import Export, Zones


class Provider(QgsProcessingProvider):
    def __init__(self, engine: GetEngine) -> None:
        super().__init__()
        self._engine = engine

    def id(self) -> str:
        return "nds"

    def name(self) -> str:
        return "Crop Stress"

    def icon(self) -> QIcon:
        return QIcon(str(ICON))

    def loadAlgorithms(self) -> None:
        for kind in (Detect, Predict, Zones, Export, Teach):
            self.addAlgorithm(kind(self._engine))
