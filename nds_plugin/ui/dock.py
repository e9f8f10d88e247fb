"""The dock, which shows one step of the job at a time: Flights, Map, Scout, Prescribe and Review."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import QgsMapLayer, QgsProject
from qgis.gui import QgsDockWidget, QgsLayerTreeView, QgsMapCanvas
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QWidget

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.zoning import ZoneSettings
from nds_plugin.settings import measures
from nds_plugin.translation import tr
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.continuity import Continuity
from nds_plugin.ui.engine_panel import EnginePanel
from nds_plugin.ui.export_panel import ExportPanel
from nds_plugin.ui.farm_window import FarmWindow
from nds_plugin.ui.flights_panel import FlightsPanel
from nds_plugin.ui.header import Header
from nds_plugin.ui.map_buttons import MapButtons
from nds_plugin.ui.map_key import MapKey
from nds_plugin.ui.map_page import MapPage
from nds_plugin.ui.map_tools import fill_zones, zoom_to_layer
from nds_plugin.ui.mapper import Mapper
from nds_plugin.ui.marker import Marker
from nds_plugin.ui.photos import Photos
from nds_plugin.ui.report_button import ReportButton
from nds_plugin.ui.review_page import ReviewPage
from nds_plugin.ui.scout_page import ScoutPage
from nds_plugin.ui.scouting_trip import ScoutingTrip
from nds_plugin.ui.steps import Steps
from nds_plugin.ui.teach_action import TeachAction
from nds_plugin.ui.unsure_card import UnsureCard
from nds_plugin.ui.view_bar import ViewBar
from nds_plugin.ui.widgets import WheelGuard, column, grey_placeholders
from nds_plugin.ui.zones_panel import ZonesPanel
from nds_plugin.worker.engine import Engine

WIDTH_IN_LINES = 24  # of text, since that is the same in every font of one size


class Dock(QgsDockWidget):
    """It joins the steps to one another and to QGIS."""

    def __init__(self, canvas: QgsMapCanvas, layer_tree: QgsLayerTreeView, engine: Engine) -> None:
        super().__init__(tr("Crop Stress"))
        self.setObjectName("CropStressDock")
        self._canvas = canvas
        self._layer_tree = layer_tree
        self._selection_timer = QTimer(self, singleShot=True, interval=0, timeout=self._follow_selection)
        self._advice = ""  # on a flight that was added to the project and is not chosen
        self.engine = engine
        self.activity = Activity(engine)
        self.set_up = EnginePanel(engine, self.activity)
        self.maps = MapButtons()
        self.flights = FlightsPanel(canvas, engine, lambda: self.maps.model)
        self.zones = ZonesPanel(self.activity)
        self.mapper = Mapper(canvas, self.flights, self.maps, self.zones, self.activity)
        self.marker = Marker(engine, self.zones, self.activity)
        self.teach = TeachAction(self.zones, self.maps, self.activity)
        self.header = Header(self.flights.field)
        photos = Photos(self.zones, self.activity)
        self.views = ViewBar(self.zones, photos)
        self.key = MapKey(canvas, self.zones, self.views)
        self.unsure = UnsureCard(canvas, self.zones, self.marker)
        self.findings = MapPage(self.zones, self.views, self.unsure)
        self.trip = ScoutingTrip(self.marker, self.zones, self.activity)
        self.scouting = ScoutPage(canvas, self.zones, self.marker, photos, self.activity, self.trip)
        self.export = ExportPanel(engine, self.zones, self.activity)
        self.report = ReportButton(self.zones, self.activity)
        self.review = ReviewPage(self.zones, self.activity, self.report)
        self.farm = FarmWindow(self, canvas, engine, self.open_run, self._farm_options)
        self.continuity = Continuity(canvas, self.flights, self.zones, self.export.rates)
        self._lay_out()
        WheelGuard(self)
        grey_placeholders(self)
        self._connect()
        self._connect_to_qgis()
        self.set_up.examine()
        self._sort_layers()
        self.marker.watch_edits(list(QgsProject.instance().mapLayers().values()))
        self.continuity.restore()
        self._follow_zones()

    def show_engine(self, is_wanted: bool = True) -> None:
        """Shows the engine's panel in place of the steps, or the other way round."""
        self.set_up.setVisible(is_wanted)
        for widget in (self.header, self.steps):
            widget.setVisible(not is_wanted)

    def detect_on(self, layers: list[QgsMapLayer]) -> None:
        """Chooses these flights, and detects."""
        if not self.activity.is_busy and self.flights.choose(layers):
            self.mapper.map()

    def open_run(self, folder: Path | None, name: str = "") -> None:
        """Turns to a run of the field `name`, or to none, once what was typed for the field in hand is saved."""

        def turn() -> None:
            try:
                if folder is None:
                    self._put_down()
                else:
                    self.activity.message.say()
                    self.continuity.open_run(folder, name)
            except NdsError as error:
                self._put_down()
                self.activity.message.say(f"{name}: {error.text(measures())}".removeprefix(": "), problem=True)

        def save_and_turn() -> None:
            self.zones.catch_up()
            self.activity.when_free(turn)

        self.setUserVisible(True)
        if self.flights.ground.leave():
            self.activity.when_free(save_and_turn)

    def shut_down(self) -> None:
        """Lets go of QGIS, before the plugin is unloaded."""
        for signal, slot in self._outside_signals:
            signal.disconnect(slot)
        self._selection_timer.stop()
        self.flights.shut_down()
        self.farm.shut_down()
        self.scouting.shut_down()
        self.unsure.take_up(False)
        fill_zones(self._canvas, True)
        self.key.deleteLater()

    def _lay_out(self) -> None:
        self.flights.layout().addWidget(self.maps)
        pages = {
            tr("Flights"): self.flights,
            tr("Map"): self.findings,
            tr("Scout"): self.scouting,
            tr("Prescribe"): self.export,
            tr("Review"): self.review,
        }
        self._map_users: dict[QWidget, Callable[[bool], None]] = {
            self.flights: self.flights.ground.take_up,
            self.findings: self.unsure.take_up,
            self.scouting: self.scouting.take_up,
        }
        self.steps = Steps(pages, self.views)
        self.header.menu.addAction(self.teach)
        self.header.menu.addAction(tr("Engine…"), self.show_engine)
        self.setWidget(QWidget(minimumWidth=WIDTH_IN_LINES * self.fontMetrics().height()))
        self.widget().setLayout(column(self.set_up, self.header, self.steps, self.activity, stretch=2))
        self.widget().layout().setStretch(0, 1)
        self.widget().layout().setContentsMargins(6, 4, 6, 4)

    def _connect(self) -> None:
        self.maps.model_changed.connect(self.flights.check_soon)
        self.flights.list.changed.connect(self._drop_advice)
        self.mapper.mapped.connect(lambda: self.steps.turn_to(self.findings))
        self.zones.opened.connect(self._leave_flights)
        self.zones.changed.connect(self._follow_zones)
        self.steps.turned.connect(self._show_step)
        self.steps.tabs.tabBarClicked.connect(lambda: self.activity.message.say())
        self.header.rank.clicked.connect(self.farm.show_under_map)
        self.header.units_changed.connect(self.farm.table.refresh)
        self.activity.busy_changed.connect(self.farm.follow_open_field)
        self.header.units_changed.connect(self._follow_units)
        self.findings.export.clicked.connect(self.export.button.click)
        self.findings.outline.clicked.connect(lambda: self.steps.turn_to(self.flights))
        self.export.ready_changed.connect(self.findings.export.setEnabled)
        self.export.rates_refused.connect(lambda: self.steps.turn_to(self.export))
        self.export.exported.connect(self.continuity.follow_name)
        self.set_up.examined.connect(self._show_device)
        self.set_up.wanted.connect(self.show_engine)
        self.activity.busy_changed.connect(self._show_busy)

    def _connect_to_qgis(self) -> None:
        project = QgsProject.instance()
        self._outside_signals = [
            (self._layer_tree.selectionModel().selectionChanged, self._await_selection),
            (project.layersAdded, self._sort_layers),
            (project.layersAdded, self.marker.watch_edits),
            (project.layersRemoved, self._sort_layers),
            (project.cleared, self._leave_project),
            (project.writeProject, self.continuity.save),
            (self.opened, self._follow_selection),
            (self.visibilityChanged, self._show_step),
        ]
        for signal, slot in self._outside_signals:
            signal.connect(slot)

    def _farm_options(self) -> dict[str, Any]:
        zoning = ZoneSettings(**self.zones.settings.machine.values())
        return {"model": self.maps.model, "device": self.maps.device.currentData(), "zoning": zoning}

    def _show_step(self) -> None:
        page = self.steps.page
        if (
            page is not self.scouting and self.scouting.table.patch and self.zones.layer is not None
        ):  # the other steps are about the whole field
            zoom_to_layer(self._canvas, self.zones.layer)
        for step, user in sorted(self._map_users.items(), key=lambda pair: pair[0] is page):
            user(step is page and self.isVisible())  # one lets go of the map before another takes hold
        fill_zones(self._canvas, page is self.export or not self.isVisible())
        self.key.setVisible(page is not self.flights and self.isVisible())
        if page is self.findings:
            self.export.rates.lend_rate(self.findings.foot)
        elif page is self.export:
            self.export.rates.take_rate_back()

    def _put_down(self) -> None:
        """Or the last field's zones would be exported for the one that the user asked for."""
        self.zones.layers.setLayer(None)
        self.flights.restore(None, [])

    def _leave_flights(self) -> None:
        if self.steps.page is self.flights:
            self.steps.turn_to(self.findings)

    def _follow_zones(self) -> None:
        self.steps.allow_run_steps(self.zones.note is not None)

    def _follow_units(self) -> None:
        self.activity.message.say()
        self.export.rates.follow_measures()
        self.zones.settings.follow_measures()
        if self.flights.chosen:
            self.flights.check_soon()

    def _show_device(self, name: str) -> None:
        self.maps.show_device(name)
        if name and self.flights.message.is_problem:  # it may have been for want of an engine
            self.flights.check_soon()

    def _show_busy(self, is_busy: bool) -> None:
        for widget in (self.flights, self.flights.field):
            widget.setEnabled(not is_busy)

    def _await_selection(self) -> None:
        """It also changes while layers are being removed, and a layer box that was made then would crash QGIS."""
        self._selection_timer.start()

    def _follow_selection(self) -> None:
        selection = self._layer_tree.selectedLayersRecursive()
        others = self.flights.unchosen(selection)
        if not self.isVisible() or (self.activity.is_busy and not others):
            return
        if self.activity.is_busy:  # or the next Detect would be of flights that are no longer selected
            self.activity.when_free(self._await_selection)
        elif self.flights.follow(selection):
            self.steps.turn_to(self.flights)
        elif len(others) == 1 and self.flights.is_later(others[0]):
            advice = tr("{0} is not among the flights. To map it, choose it under Add a flight, or select them all.")
            self._advice = advice.format(others[0].name())
            self.activity.message.say(self._advice)

    def _drop_advice(self) -> None:
        if self.activity.message.plain == self._advice:
            self.activity.message.say()

    def _sort_layers(self) -> None:
        self.flights.hide_results()
        self.zones.list_layers()

    def _leave_project(self) -> None:
        self.activity.leave_project()
        self.flights.restore(None, [])
