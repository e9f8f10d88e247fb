"""Clicking, drawing and zooming on the map."""

from qgis.core import Qgis, QgsCoordinateReferenceSystem, QgsCoordinateTransform, QgsGeometry, QgsPointXY, QgsProject
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent, QgsMapTool, QgsRubberBand
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor


def zoom_to(canvas: QgsMapCanvas, shape: QgsGeometry, crs: QgsCoordinateReferenceSystem) -> None:
    """Shows a shape that is in `crs`, with some room round it."""
    box = shape.boundingBox()
    room = box.scaled(1.2) if crs.isGeographic() else box.buffered(60)
    to_canvas = QgsCoordinateTransform(crs, canvas.mapSettings().destinationCrs(), QgsProject.instance())
    canvas.setExtent(to_canvas.transformBoundingBox(room))
    canvas.refresh()


class ShapeTool(QgsMapTool):
    """Gives the point of each click or, when `outlines` is set, a polygon that a right click closes."""

    shaped = pyqtSignal(QgsGeometry)  # in the canvas's CRS

    def __init__(self, canvas: QgsMapCanvas, outlines: bool) -> None:
        super().__init__(canvas)
        self._outlines = outlines
        self._corners: list[QgsPointXY] = []
        self._sketch: QgsRubberBand | None = None
        self.setCursor(Qt.CursorShape.CrossCursor)

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        """Takes a point or a corner, or closes the outline."""
        if event.button() != Qt.MouseButton.LeftButton:
            corners = self._corners
            self._start_again()
            if corners:
                self.shaped.emit(QgsGeometry.fromPolygonXY([corners]))
        elif self._outlines:
            self._corners.append(event.mapPoint())
            self.canvasMoveEvent(event)
        else:
            self.shaped.emit(QgsGeometry.fromPointXY(event.mapPoint()))

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        """Sketches the outline so far."""
        if not self._corners:
            return
        if self._sketch is None:
            self._sketch = QgsRubberBand(self.canvas(), Qgis.GeometryType.Polygon)
            self._sketch.setColor(QColor(255, 127, 0, 140))
        self._sketch.setToGeometry(QgsGeometry.fromPolygonXY([[*self._corners, event.mapPoint()]]))

    def deactivate(self) -> None:
        """Drops an unfinished outline."""
        self._start_again()
        super().deactivate()

    def _start_again(self) -> None:
        if self._sketch is not None:
            self.canvas().scene().removeItem(self._sketch)
        self._corners = []
        self._sketch = None
