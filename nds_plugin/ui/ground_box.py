"""What is known of the ground under the flights: its boundary, an N-rich strip, and what was planted."""

from dataclasses import dataclass
from pathlib import Path

from qgis.core import Qgis, QgsGeometry, QgsMapLayer, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt import sip
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QCheckBox, QGridLayout, QLabel, QToolButton, QWidget

from nds_plugin.jobs.options import FORGET_PLANTING, FORGET_REFERENCE
from nds_plugin.layers.inputs import save_part, table_file, wgs84
from nds_plugin.layers.project_state import Drawing
from nds_plugin.layers.shapes import shapes_layer
from nds_plugin.records.field import Field
from nds_plugin.translation import tr
from nds_plugin.ui.drawing import DrawButton, may_lose_drawing
from nds_plugin.ui.map_tools import Spotlight
from nds_plugin.ui.outline_box import OutlineBox
from nds_plugin.ui.widgets import LayerBox, Message, row

REFERENCE_COLOUR = "#40e0a0"


@dataclass(frozen=True)
class GroundFiles:
    """As a job takes them. With None, the field's own counts."""

    boundary: Path | None
    reference: Path | None
    planting: Path | None
    forget: tuple[str, ...]  # of `options.FORGET`


class GroundBox(QWidget):
    """The field remembers each of them from its next run on."""

    changed = pyqtSignal()

    def __init__(self, canvas: QgsMapCanvas, message: Message) -> None:
        super().__init__()
        self._watched: QgsMapLayer | None = None
        self._strips: list[QgsGeometry] = []  # drawn, and not yet the field's
        self._forgotten: set[str] = set()
        self._field: Field | None = None
        self._is_on_show = False
        self._light = Spotlight(canvas, REFERENCE_COLOUR)
        polygons = Qgis.LayerFilter.PolygonLayer
        self.boundary = LayerBox(polygons, "")
        self.selected_only = QCheckBox(tr("Selected"), toolTip=tr("Use only the layer's selected features."))
        self.outline = OutlineBox(canvas, message)
        self.reference = LayerBox(polygons, "")
        self.reference.setToolTip(tr("Crop that had ample nitrogen. With it, a shortage of the whole field is found."))
        self.draw = DrawButton(tr("Draw"), canvas, message)
        self.planting = LayerBox(Qgis.LayerFilter.VectorLayer, "")
        self.planting.setToolTip(
            tr("The planter's points, swaths or table, so that each variety is judged against itself.")
        )
        self.forget_strip = self._forget_button(FORGET_REFERENCE)
        self.forget_varieties = self._forget_button(FORGET_PLANTING)
        self._lay_out()
        self.boundary.switched.connect(self._watch_boundary)
        self.reference.switched.connect(self._take_reference)
        self.draw.drawn.connect(self._take_strip)
        for signal in (self.selected_only.toggled, self.planting.switched, self.outline.changed):
            signal.connect(self.changed)
        self._watch_boundary()
        self._take_strips([])
        self.changed.connect(self._note_unsaved)

    def boundary_layer(self) -> QgsVectorLayer | None:
        """The chosen layer, or the outline that was clicked."""
        return self.boundary.currentLayer() or self.outline.layer()

    @property
    def drawing(self) -> Drawing:
        """What the user has drawn that no field remembers yet."""
        return Drawing(_as_wkt(self.outline.corrected), _as_wkt(self._strips))

    @property
    def has_drawing(self) -> bool:
        """Whether there is any."""
        return bool(self._strips or self.outline.corrected)

    def show_drawing(self, drawing: Drawing) -> None:
        """Goes back to what was drawn earlier."""
        if drawing.outline:
            self.outline.correct(list(map(QgsGeometry.fromWkt, drawing.outline)))
        if drawing.strips:
            self._take_strips(list(map(QgsGeometry.fromWkt, drawing.strips)))

    def leave(self) -> bool:
        """Lets go of any drawing, for the sake of other ground; False if the user would rather keep it."""
        if self.has_drawing:
            if not may_lose_drawing(self):
                return False
            self.forget()
        return True

    def chosen_layers(self) -> list[QgsVectorLayer]:
        """The project's layers that the boxes name."""
        layers = (box.currentLayer() for box in (self.boundary, self.reference, self.planting))
        return [layer for layer in layers if layer is not None]

    @property
    def is_selected_only(self) -> bool:
        """Whether only the boundary's selected features count."""
        return bool(self.selected_only.isEnabled() and self.selected_only.isChecked())

    def save(self, flight: list[QgsRasterLayer], folder: Path) -> GroundFiles:
        """Saves in `folder` what the layers of `flight` reach of each."""

        def saved(layer: QgsVectorLayer | None, name: str, selected_only: bool = False) -> Path | None:
            return None if layer is None else save_part(layer, selected_only, flight, folder / f"{name}.gpkg")

        planting = self.planting.currentLayer()
        return GroundFiles(
            saved(self.boundary_layer(), "boundary", self.is_selected_only),
            saved(shapes_layer(self._strips) if self._strips else self.reference.currentLayer(), "reference"),
            table_file(planting) or saved(planting, "planting"),
            tuple(sorted(self._forgotten)),
        )

    def show_field(self, field: Field | None, found: tuple[str, ...] = ()) -> None:
        """Shows what `field` remembers, or else the outlines that were `found`."""
        self.outline.show_found(found, field if self.boundary.currentLayer() is None else None)
        self._field = field
        self._refresh()

    def forget(self) -> None:
        """Lets go of all that is one field's, without a signal."""
        self.blockSignals(True)
        self.outline.forget()
        self._forgotten.clear()
        self._field = None
        self.reference.setLayer(None)
        self.planting.setLayer(None)
        self._take_strips([])
        self.blockSignals(False)

    def take_up(self, is_on_show: bool) -> None:
        """It draws on the map only while its step is on show."""
        self.draw.put_away()
        self.outline.take_up(is_on_show)
        self._is_on_show = is_on_show
        self._refresh()

    def _lay_out(self) -> None:
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(4)
        grid.setColumnStretch(1, 1)
        grid.addWidget(QLabel(tr("Boundary")), 0, 0)
        grid.addWidget(self.boundary, 0, 1)
        grid.addWidget(self.selected_only, 0, 2)
        grid.addWidget(self.outline, 1, 0, 1, 3)
        grid.addWidget(QLabel(tr("N-rich strip")), 2, 0)
        grid.addLayout(row(self.reference, self.forget_strip, stretch=0), 2, 1)
        grid.addWidget(self.draw, 2, 2)
        grid.addWidget(QLabel(tr("Planter log")), 3, 0)
        grid.addLayout(row(self.planting, self.forget_varieties, stretch=0), 3, 1, 1, 2)

    def _take_reference(self) -> None:
        if self.reference.currentLayer() is None:
            self._take_strips(self._strips)
        elif self._strips and not may_lose_drawing(self):
            self.reference.setLayer(None)
        else:
            self._take_strips([])

    def _take_strip(self, strip: QgsGeometry) -> None:
        self.reference.setLayer(None)
        self._take_strips([strip.makeValid()])

    def _take_strips(self, strips: list[QgsGeometry]) -> None:
        self._strips = strips
        self._refresh()
        self.changed.emit()

    def _forget_button(self, part: str) -> QToolButton:
        def forget() -> None:
            self._forgotten.add(part)
            self._take_strips([] if part == FORGET_REFERENCE else self._strips)

        return QToolButton(text=tr("Forget"), toolTip=tr("The field forgets it at the next Detect."), clicked=forget)

    def _refresh(self) -> None:
        record = self._field.record if self._field else None
        own = record.reference if record and FORGET_REFERENCE not in self._forgotten else None
        has_varieties = bool(record and record.varieties and FORGET_PLANTING not in self._forgotten)
        strips = self._strips or [QgsGeometry.fromWkt(shape) for shape in (own.shapes if own else ())]
        has_outline = bool(record and record.boundary and not self.outline.seeks_another)
        self.boundary.name_nothing(tr("The field's own") if has_outline else tr("Find it in the flights"))
        self.reference.name_nothing(tr("As drawn") if self._strips else tr("The field's own") if own else tr("None"))
        self.planting.name_nothing(tr("The field's own") if has_varieties else tr("None"))
        self.forget_strip.setVisible(bool(strips))
        self.forget_varieties.setVisible(has_varieties)
        self._light.show(strips if self._is_on_show else [], wgs84())

    def _watch_boundary(self) -> None:
        if self.boundary.currentLayer() is not None and self.outline.corrected and not may_lose_drawing(self):
            self.boundary.setLayer(None)
            return
        if self._watched is not None and not sip.isdeleted(self._watched):
            self._watched.selectionChanged.disconnect(self._selection_changed)
        self._watched = self.boundary.currentLayer()
        self.selected_only.setEnabled(self._watched is not None)
        if self._watched is not None:
            self.outline.forget()
            self._watched.selectionChanged.connect(self._selection_changed)
            self.selected_only.setChecked(self._watched.selectedFeatureCount() > 0)
        self.changed.emit()

    def _note_unsaved(self) -> None:
        """So that QGIS offers to save the project, which keeps the drawing."""
        if self.has_drawing:
            QgsProject.instance().setDirty(True)

    def _selection_changed(self) -> None:
        if self.selected_only.isChecked():
            self.changed.emit()


def _as_wkt(shapes: list[QgsGeometry]) -> tuple[str, ...]:
    return tuple(shape.asWkt(9) for shape in shapes)
