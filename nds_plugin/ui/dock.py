"""The dock, which reads top to bottom as the job does: flights, map, zones, scouting and export."""

from qgis.core import QgsProject
from qgis.gui import QgisInterface, QgsDockWidget
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QFileDialog,
    QFrame,
    QGroupBox,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import MapJob
from nds_plugin.jobs.results import Run
from nds_plugin.layers.results import add_run, new_run_folder
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.export_panel import ExportPanel
from nds_plugin.ui.flights_panel import FlightsPanel
from nds_plugin.ui.scouting_panel import ScoutingPanel
from nds_plugin.ui.widgets import WheelGuard, row, tr
from nds_plugin.ui.zones_panel import ZonesPanel
from nds_plugin.worker.engine import Engine
from nds_plugin.worker.interpreter import find_interpreter, remember_interpreter


class Dock(QgsDockWidget):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__(tr("Crop Stress"))
        self.setObjectName("CropStressDock")
        self._layer_tree = iface.layerTreeView()
        self.engine = Engine()
        self.activity = Activity(self.engine)
        self.flights = FlightsPanel(self.engine)
        self.zones = ZonesPanel(self.activity)
        self.scouting = ScoutingPanel(iface.mapCanvas(), self.zones, self.activity)
        self.export = ExportPanel(self.engine, self.zones, self.activity)
        self.detect, self.predict = QPushButton(tr("Detect")), QPushButton(tr("Predict"))
        self.detect.setToolTip(tr("Where is the crop short of nutrients in the latest flight?"))
        self.predict.setToolTip(tr("Where will it be short of nutrients by a later flight?"))
        self.ahead = QComboBox()
        self.ahead.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.ahead.addItems([tr("1 flight ahead"), tr("2 flights ahead")])
        self.set_up = QPushButton(tr("Choose the engine's Python…"))
        self.set_up.setVisible(not _has_interpreter())
        self._scroll = QScrollArea()
        self._lay_out()
        WheelGuard(self)
        self.detect.clicked.connect(lambda: self._map(0))
        self.predict.clicked.connect(lambda: self._map(self.ahead.currentIndex() + 1))
        self.set_up.clicked.connect(self.choose_interpreter)
        self.activity.busy_changed.connect(self._show_busy)
        self._outside_signals = [
            (self._layer_tree.selectionModel().selectionChanged, self._follow_selection),
            (QgsProject.instance().layersAdded, self._sort_layers),
            (QgsProject.instance().layersRemoved, self._sort_layers),
            (QgsProject.instance().cleared, self.activity.abandon),  # or its result would land in the next project
            (self.opened, self._follow_selection),
        ]
        for signal, slot in self._outside_signals:
            signal.connect(slot)
        self._sort_layers()

    def choose_interpreter(self) -> None:
        title = tr("Choose the Python that has the engine's libraries")
        # A virtual environment's Python is a link, and is that environment only under the link's own name.
        path, _ = QFileDialog.getOpenFileName(self, title, options=QFileDialog.Option.DontResolveSymlinks)
        if path:
            remember_interpreter(path)
            self.set_up.hide()
            self.flights.check_soon()

    def shut_down(self) -> None:
        for signal, slot in self._outside_signals:
            signal.disconnect(slot)
        self.flights.stop_checking()
        self.scouting.put_tools_away()
        self.engine.close()

    def _lay_out(self) -> None:
        stress = QGroupBox(tr("2. Stress map"))
        stress.setLayout(row(self.detect, self.predict, self.ahead))
        stress.layout().setStretch(2, 1)
        stress.layout().setContentsMargins(self.flights.layout().contentsMargins())
        steps = QVBoxLayout()
        steps.setContentsMargins(0, 0, 0, 0)
        for widget in (self.set_up, self.flights, stress, self.zones, self.scouting, self.export):
            steps.addWidget(widget)
        steps.addStretch()
        scroll = self._scroll
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setWidgetResizable(True)
        scroll.setWidget(QWidget())
        scroll.widget().setLayout(steps)
        scroll.setMinimumWidth(steps.minimumSize().width() + scroll.verticalScrollBar().sizeHint().width())
        self.setWidget(QWidget())
        layout = QVBoxLayout(self.widget())
        layout.setContentsMargins(4, 4, 4, 4)
        layout.addWidget(scroll, 1)
        layout.addWidget(self.activity)  # outside the scrolling part, so that progress and faults are always in view

    def _map(self, ahead: int) -> None:
        def job() -> MapJob:
            flights, boundary = self.flights.inputs()
            stem = f"{self.flights.latest.shown_date() or 'undated'}_{'predict' if ahead else 'detect'}"
            return MapJob(flights, new_run_folder(stem), ahead, boundary, zoning=self.zones.settings.read())

        self.activity.message.say()
        self.activity.start(tr("Predicting crop stress") if ahead else tr("Detecting crop stress"), job, self._show_run)

    def _show_run(self, job: MapJob, run: Run) -> None:
        self.zones.take(add_run(job.out, run))
        advice = tr("Water, sulphur and disease also yellow a crop: scout before you treat.")
        self.activity.message.say(run.summary, *([advice] if run.patches else []))
        self.activity.message.setToolTip(tr("Made on the {0} and saved in {1}").format(run.device, job.out))
        QTimer.singleShot(0, self._show_next_steps)

    def _show_next_steps(self) -> None:
        self.widget().layout().activate()
        self._scroll.ensureWidgetVisible(self.export.button)

    def _show_busy(self, busy: bool) -> None:
        for widget in (self.flights, self.detect, self.predict, self.ahead):
            widget.setEnabled(not busy)

    def _follow_selection(self) -> None:
        if self.isVisible() and not self.activity.task:
            self.flights.follow(self._layer_tree.selectedLayersRecursive())

    def _sort_layers(self) -> None:
        self.flights.hide_results()
        self.zones.list_layers()


def _has_interpreter() -> bool:
    try:
        return bool(find_interpreter())
    except NdsError:
        return False
