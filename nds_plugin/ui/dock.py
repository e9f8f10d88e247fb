"""The dock, which reads top to bottom as the job does: flights, map, zones, scouting and export."""

from qgis.core import QgsMapLayer, QgsProject
from qgis.gui import QgsDockWidget, QgsLayerTreeView, QgsMapCanvas
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from nds_plugin.jobs.notices import DeviceNotice
from nds_plugin.jobs.requests import ChangeJob, MapJob, SampleJob
from nds_plugin.jobs.results import Change, Run, SampleField
from nds_plugin.layers import results, runs
from nds_plugin.layers.fields import new_folder
from nds_plugin.layers.flights import add_sample
from nds_plugin.records.field import Field
from nds_plugin.settings import measures
from nds_plugin.translation import tr
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.continuity import Continuity
from nds_plugin.ui.engine_panel import EnginePanel
from nds_plugin.ui.export_panel import ExportPanel
from nds_plugin.ui.flights_panel import FlightsPanel
from nds_plugin.ui.map_panel import MapPanel
from nds_plugin.ui.map_tools import zoom_to
from nds_plugin.ui.scouting_panel import ScoutingPanel
from nds_plugin.ui.teach_button import TeachButton
from nds_plugin.ui.widgets import WheelGuard, worded
from nds_plugin.ui.worklist import Worklist
from nds_plugin.ui.zones_panel import ZonesPanel
from nds_plugin.worker.engine import Engine


class Dock(QgsDockWidget):
    """It joins the panels to one another and to QGIS."""

    def __init__(self, canvas: QgsMapCanvas, layer_tree: QgsLayerTreeView, engine: Engine) -> None:
        super().__init__(tr("Crop Stress"))
        self.setObjectName("CropStressDock")
        self._layer_tree = layer_tree
        self._canvas = canvas
        self.engine = engine
        self.activity = Activity(engine)
        self.set_up = EnginePanel(engine, self.activity)
        self.maps = MapPanel()
        self.flights = FlightsPanel(engine, lambda: self.maps.model)
        self.zones = ZonesPanel(self.activity)
        self.teach = TeachButton(self.zones, self.maps, self.activity)
        self.scouting = ScoutingPanel(self._canvas, engine, self.zones, self.activity, self.teach)
        self.export = ExportPanel(engine, self.zones, self.activity)
        self.worklist = Worklist(self._canvas, self.zones, self.activity)
        self.continuity = Continuity(canvas, self.flights, self.zones, self.export.rates)
        self._scroll = QScrollArea()
        self._settled = QTimer(self, singleShot=True, interval=100, timeout=self._show_next_steps)  # once laid out
        self._lay_out()
        WheelGuard(self)
        self._connect()
        self._sort_layers()
        self.scouting.watch_edits(list(QgsProject.instance().mapLayers().values()))
        self.continuity.restore()

    def show_engine(self) -> None:
        """Brings the engine's panel into view."""
        self.set_up.show()
        self._scroll.verticalScrollBar().setValue(0)

    def detect_on(self, layers: list[QgsMapLayer]) -> None:
        """Chooses these flights, and detects."""
        if not self.activity.is_busy:
            self.flights.choose(layers)
            self._map(0)

    def try_sample(self) -> None:
        """Loads the sample field, and detects."""

        def show(job: SampleJob, sample: SampleField) -> None:
            flights, boundary = add_sample(job.out, sample)
            zoom_to(self._canvas, next(boundary.getFeatures()).geometry(), boundary.crs())
            self.flights.boundary.setLayer(boundary)
            self.detect_on(flights)

        if not self.activity.is_busy:
            self.activity.start(tr("Loading the sample field"), lambda: SampleJob(new_folder("sample")), show)

    def shut_down(self) -> None:
        """Lets go of QGIS, before the plugin is unloaded."""
        for signal, slot in self._outside_signals:
            signal.disconnect(slot)
        self.flights.shut_down()
        self.scouting.put_tools_away()

    def _connect(self) -> None:
        self.maps.asked.connect(self._map)
        self.maps.model_changed.connect(self.flights.check_soon)
        self.flights.sample.clicked.connect(self.try_sample)
        self.scouting.patches.list.currentRowChanged.connect(self._show_patch)
        self.export.exported.connect(self.continuity.follow_name)
        self.set_up.examined.connect(self._show_device)
        self.activity.busy_changed.connect(self._show_busy)
        project = QgsProject.instance()
        self._outside_signals = [
            (self._layer_tree.selectionModel().selectionChanged, self._follow_selection),
            (project.layersAdded, self._sort_layers),
            (project.layersAdded, self.scouting.watch_edits),
            (project.layersRemoved, self._sort_layers),
            (project.cleared, self._leave_project),
            (project.writeProject, self.continuity.save),
            (self.opened, self._follow_selection),
        ]
        for signal, slot in self._outside_signals:
            signal.connect(slot)

    def _lay_out(self) -> None:
        steps = QVBoxLayout()
        steps.setContentsMargins(0, 0, 0, 0)
        steps.setSpacing(2)
        for widget in (self.set_up, self.worklist, self.flights, self.maps, self.zones, self.scouting, self.export):
            steps.addWidget(widget)
            widget.layout().setContentsMargins(4, 4, 4, 4)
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
        title = tr("Predicting crop stress") if ahead else tr("Detecting crop stress")
        self.activity.message.say()
        self.flights.when_ordered(
            self.activity, lambda: self.activity.start(title, lambda: self._map_job(ahead), self._show_run)
        )

    def _map_job(self, ahead: int) -> MapJob:
        flights, boundary = self.flights.inputs()
        field = Field(self.flights.field_folder())
        name = f"{self.flights.latest.shown_date() or 'undated'}_{'predict' if ahead else 'detect'}"
        return MapJob(
            flights,
            new_folder(name, field.folder),
            ahead=ahead,
            boundary=boundary,
            model=self.maps.model,
            device=self.maps.device.currentData(),
            zoning=self.zones.settings_for(field),
            field=field.folder,
            field_name=self.flights.field.name,
            earlier_runs=tuple(runs.run_folders()),
        )

    def _show_run(self, job: MapJob, run: Run) -> None:
        self.zones.take(results.add_run(job.out, run))
        self.flights.field.show_field(self.zones.field())
        self.maps.show_device(run.device)
        lines = [run.summary_in(measures()), *worded(*(notice for notice in run.notices if notice.is_a(*DeviceNotice)))]
        if run.patches:
            lines.append(tr("Water, sulphur and disease also yellow a crop: scout before you treat."))
        self.activity.message.say(*lines)
        self.activity.message.setToolTip(tr("Made on the {0} and saved in {1}").format(run.device, job.out))
        if partner := runs.partner_of(run):
            detection, forecast = (partner, job.out) if run.ahead else (job.out, partner)
            self._show_what_is_new(ChangeJob(forecast, detection, run.zoning.settings.threshold), lines)
        self._settled.start()

    def _show_what_is_new(self, job: ChangeJob, lines: list[str]) -> None:
        def show(job: ChangeJob, change: Change) -> None:
            results.add_change(job.out, change)
            new = tr("{0} of the forecast shows no stress yet, and is drawn in white.")
            summary, *others = lines
            self.activity.message.say(summary, new.format(measures().area(change.new_ha)), *others)

        self.activity.start(tr("Comparing the forecast with today"), lambda: job, show)

    def _show_next_steps(self) -> None:
        self._scroll.ensureWidgetVisible(self.export.button)
        self._scroll.ensureWidgetVisible(self.zones.layers, 0, 30)

    def _show_patch(self, number: int) -> None:
        if number >= 0:
            self._scroll.ensureWidgetVisible(self.scouting.confirm, 0, 40)

    def _show_device(self, name: str) -> None:
        self.maps.show_device(name)
        if name and self.flights.message.is_problem:  # it may have been for want of an engine
            self.flights.check_soon()

    def _show_busy(self, is_busy: bool) -> None:
        for widget in (self.flights, self.maps):
            widget.setEnabled(not is_busy)

    def _follow_selection(self) -> None:
        if self.isVisible() and not self.activity.is_busy:
            self.flights.follow(self._layer_tree.selectedLayersRecursive())

    def _sort_layers(self) -> None:
        self.flights.hide_results()
        self.zones.list_layers()

    def _leave_project(self) -> None:
        self.activity.leave_project()
        self.flights.restore(None, [])
