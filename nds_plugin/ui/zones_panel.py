"""Step 3: the zones in hand, which follow the settings and the marks by themselves."""

from dataclasses import replace

from qgis.core import Qgis, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import Qt, QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QGroupBox, QLabel, QPushButton, QSlider, QVBoxLayout

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.options import THRESHOLD
from nds_plugin.jobs.requests import ZonesJob
from nds_plugin.jobs.results import Zoning
from nds_plugin.jobs.zoning import needs_whole_boom
from nds_plugin.layers import results, runs
from nds_plugin.layers.inputs import layer_file
from nds_plugin.layers.marks import Marks
from nds_plugin.layers.runs import ZonesNote
from nds_plugin.settings import measures
from nds_plugin.translation import tr
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.widgets import LayerBox, Message, row
from nds_plugin.ui.zone_settings import ZoneSettingsBox

SETTLE_MS = 150


class ZonesPanel(QGroupBox):
    changed = pyqtSignal()

    def __init__(self, activity: Activity) -> None:
        super().__init__(tr("3. Zones"))
        self._activity, self._base_rate = activity, 0.0
        self.is_current = False
        self.layers = LayerBox(Qgis.LayerFilter.PolygonLayer, tr("Detect first, or choose earlier zones"))
        self.settings = ZoneSettingsBox()
        self.sensitivity = QSlider(Qt.Orientation.Horizontal)
        self.sensitivity.setRange(_sensitivity(THRESHOLD.maximum), _sensitivity(THRESHOLD.minimum))
        self.sensitivity.setValue(_sensitivity(THRESHOLD.default))
        self.sensitivity.setTracking(False)  # the map follows a drag, and the zones its end
        self.sensitivity.setToolTip(tr("To the right, fainter stress counts too. The middle is the usual threshold."))
        self.message = Message()
        self.redraw = QPushButton(tr("Redraw zones"))
        layout = QVBoxLayout(self)
        layout.setSpacing(2)
        layout.addWidget(self.layers)
        layout.addLayout(row(QLabel(tr("Sensitivity")), self.sensitivity))
        for widget in (self.settings, self.message, self.redraw):
            layout.addWidget(widget)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._follow)
        self.layers.switched.connect(self.review)
        self.layers.activated.connect(self._open_chosen)
        self.settings.changed.connect(self.follow_soon)
        self.settings.numbers["classes"].valueChanged.connect(lambda: self.suit_boom(self._base_rate))
        self.settings.numbers["threshold"].valueChanged.connect(lambda to: self.sensitivity.setValue(_sensitivity(to)))
        self.sensitivity.valueChanged.connect(self._set_threshold)
        for signal in (self.sensitivity.sliderMoved, self.sensitivity.valueChanged):
            signal.connect(self._restyle)
        activity.busy_changed.connect(self.layers.setDisabled)  # or late zones would replace the choice
        self.redraw.clicked.connect(self._redraw)
        self.review()

    @property
    def layer(self) -> QgsVectorLayer | None:
        return self.layers.currentLayer() if self.note else None

    @property
    def note(self) -> ZonesNote | None:
        return runs.zones_note(self.layers.currentLayer())

    def take(self, zones: QgsVectorLayer) -> None:
        """New zones, which will follow the settings."""
        self.layers.setLayer(zones)
        results.show_threshold(zones, self.settings.numbers["threshold"].number() or THRESHOLD.default)
        self.follow_soon()

    def open(self, zones: QgsVectorLayer) -> None:
        """Earlier zones, which the settings will follow."""
        self.layers.setLayer(zones)
        self._open_chosen()
        self.follow_soon()

    def open_shown(self) -> None:
        nodes = QgsProject.instance().layerTreeRoot().findLayers()
        if shown := [node.layer() for node in nodes if node.isVisible() and runs.zones_note(node.layer())]:
            self.open(shown[0])

    def list_layers(self) -> None:
        layers = QgsProject.instance().mapLayers().values()
        self.layers.setExceptedLayerList([layer for layer in layers if not runs.zones_note(layer)])
        self.settings.list_layers(self.settings.no_spray_ids)

    def suit_boom(self, base_rate: float) -> None:
        self._base_rate = base_rate
        self.settings.whole_boom.setChecked(needs_whole_boom(int(self.settings.numbers["classes"].value()), base_rate))

    def follow_soon(self) -> None:
        self.review()
        self._timer.start(SETTLE_MS)

    def review(self) -> None:
        """Finds out whether the zones still match the settings, the layers that those name, and the marks."""
        note, warning = self.note, ""
        try:
            self.is_current = note is not None and note == self._wanted(note)
            if note and not self.is_current:
                warning = self._reason_to_ask(note)
        except NdsError as error:
            self.is_current, warning = False, str(error)
        self.message.say(warning or (note.zoning.summary_in(measures()) if note else ""), problem=bool(warning))
        self.redraw.setVisible(note is not None and not self.is_current)
        self.changed.emit()

    def _wanted(self, note: ZonesNote) -> ZonesNote:
        zoning = replace(note.zoning, settings=self.settings.read(self.layer))
        sources = self.settings.ab_layer_id, self.settings.no_spray_ids
        return replace(
            note, zoning=zoning, ab_layer=sources[0], no_spray_layers=sources[1], marks=Marks(self.layer).state
        )

    def _reason_to_ask(self, note: ZonesNote) -> str:
        """Why the zones must not be redrawn without a click."""
        if runs.is_edited(self.layer):
            return tr("You edited these zones, and the settings or marks have changed. New zones will lack the edits.")
        if any(QgsProject.instance().mapLayer(layer_id) is None for layer_id in note.no_spray_layers):
            return tr("A no-spray layer of these zones has left the project. New zones will not keep clear of it.")
        if note.ab_layer and QgsProject.instance().mapLayer(note.ab_layer) is None:
            return tr("The AB line of these zones has left the project. New zones will not follow it.")
        return ""

    def _set_threshold(self, sensitivity: int) -> None:
        box = self.settings.numbers["threshold"]
        if _sensitivity(box.value()) != sensitivity:  # or it would overwrite a number that is being typed
            box.set_number(_threshold(sensitivity))

    def _restyle(self, sensitivity: int) -> None:
        if self.layer is not None:
            results.show_threshold(self.layer, _threshold(sensitivity))

    def _open_chosen(self) -> None:
        if note := self.note:
            self.settings.show_note(note)
            self._restyle(self.sensitivity.value())
            if self._base_rate:
                self.suit_boom(self._base_rate)
            results.reveal(self.layer)
        self.review()

    def _follow(self) -> None:
        if self._activity.task:
            self._timer.start(SETTLE_MS)
            return
        self.review()
        if self.note and not self.is_current and not self.message.is_problem:
            self._redraw()

    def _redraw(self) -> None:
        if (note := self.note) is None or self._activity.task:
            return None
        earlier, folder = self.layers.currentLayer().id(), layer_file(self.layer).parent
        try:
            wanted = self._wanted(note)
        except NdsError:
            return self.review()

        def show(job: ZonesJob, zoning: Zoning) -> None:
            self.take(results.add_zones(folder, replace(wanted, zoning=zoning), runs.group_of(earlier)))
            results.retire(earlier)

        return self._activity.start(tr("Drawing zones"), lambda: ZonesJob(folder, wanted.zoning.settings), show)


def _sensitivity(threshold: float) -> int:
    return round(100 * (1 - threshold))


def _threshold(sensitivity: int) -> float:
    return (100 - sensitivity) / 100
