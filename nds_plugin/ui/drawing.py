"""Drawing a polygon on the map."""

from qgis.core import (
    Qgis,
    QgsGeometry,
    QgsPointXY,
)
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent, QgsMapTool, QgsRubberBand
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QKeyEvent
from qgis.PyQt.QtWidgets import QPushButton, QWidget

from nds_plugin.jobs.errors import NdsError
from nds_plugin.layers.inputs import in_wgs84
from nds_plugin.translation import tr
from nds_plugin.ui.map_tools import hand_back
from nds_plugin.ui.widgets import Message, ask


def may_lose_drawing(parent: QWidget) -> bool:
    """Whether the user agrees to give up an outline or a strip that no field remembers yet."""
    question = tr("What you drew on the Flights step is kept only by Detect. Go on, and lose it?")
    return ask(parent, tr("Crop Stress"), question)


class OutlineTool(QgsMapTool):
    """Each click is a corner, and a right click closes the polygon."""

    closed = pyqtSignal(QgsGeometry)  # in the canvas's CRS

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(canvas)
        self._corners: list[QgsPointXY] = []
        self._sketch: QgsRubberBand | None = None
        self.setCursor(Qt.CursorShape.CrossCursor)

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        """Takes a corner, or closes the outline."""
        if event.button() == Qt.MouseButton.LeftButton:
            self._corners.append(event.mapPoint())
            self.canvasMoveEvent(event)
        elif corners := self._corners:
            self._start_again()
            self.closed.emit(QgsGeometry.fromPolygonXY([corners]))

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        """Sketches the outline so far."""
        if not self._corners:
            return
        if self._sketch is None:
            self._sketch = QgsRubberBand(self.canvas(), Qgis.GeometryType.Polygon)
            self._sketch.setColor(QColor(255, 127, 0, 90))
        self._sketch.setToGeometry(QgsGeometry.fromPolygonXY([[*self._corners, event.mapPoint()]]))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Escape drops the corners so far."""
        if event.key() == Qt.Key.Key_Escape:
            self._start_again()

    def deactivate(self) -> None:
        """Drops an unfinished outline."""
        self._start_again()
        super().deactivate()

    def _start_again(self) -> None:
        if self._sketch is not None:
            self.canvas().scene().removeItem(self._sketch)
        self._corners = []
        self._sketch = None


class DrawButton(QPushButton):
    """It lets the user draw one polygon on the map."""

    drawn = pyqtSignal(QgsGeometry)  # in WGS84

    def __init__(self, text: str, canvas: QgsMapCanvas, message: Message) -> None:
        super().__init__(text, checkable=True, toolTip=tr("Click the corners on the map, then right-click."))
        self._canvas = canvas
        self._message = message
        self._earlier: QgsMapTool | None = None
        self._tool = OutlineTool(canvas)
        self._tool.setButton(self)
        self._tool.closed.connect(self._take)
        self.clicked.connect(self._pick_up)
        self.destroyed.connect(self._tool.deleteLater)

    def put_away(self) -> None:
        """Gives the canvas back."""
        if self._tool.isActive():
            hand_back(self._tool, self._earlier)
            self._message.say()

    def _pick_up(self, is_checked: bool) -> None:
        if not is_checked:
            self.put_away()
            return
        self._earlier = self._canvas.mapTool()
        self._canvas.setMapTool(self._tool)
        self._message.say(tr("Click the corners on the map, then right-click."))

    def _take(self, outline: QgsGeometry) -> None:
        try:
            if not outline.makeValid().area() > 0:
                raise NdsError(tr("That outline has no area: click three corners or more, then right-click."))
            placed = in_wgs84(outline, self._canvas.mapSettings().destinationCrs())
        except NdsError as error:
            self._message.refuse(error)
            return
        self.put_away()
        self.drawn.emit(placed)
