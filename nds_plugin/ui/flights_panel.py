"""Step 1: the flights and the boundary, checked by the engine before any click."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path

from qgis.core import Qgis, QgsMapLayer, QgsProject, QgsRasterLayer
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QCheckBox, QGroupBox, QLabel, QPushButton, QVBoxLayout

from nds_plugin.jobs.dates import date_in_path
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import MAX_FLIGHTS, Flight, InspectJob
from nds_plugin.jobs.results import Inspection
from nds_plugin.layers.inputs import layer_file, save_boundary, temporal_date
from nds_plugin.layers.runs import could_be_flight, is_result
from nds_plugin.translation import tr
from nds_plugin.ui.flight_picker import FlightPicker
from nds_plugin.ui.widgets import LayerBox, Message, row
from nds_plugin.worker.engine import Engine
from nds_plugin.worker.task import Task

SETTLE_MS = 400


class FlightsPanel(QGroupBox):
    def __init__(self, engine: Engine, model: Callable[[], Path | None]) -> None:
        super().__init__(tr("1. Flights"))
        self._engine, self._model = engine, model
        self._checking: Task | None = None
        self.pickers = [
            FlightPicker(text) for text in (tr("Earliest flight"), tr("Middle flight"), tr("Latest flight"))
        ]
        self.boundary = LayerBox(Qgis.LayerFilter.PolygonLayer, tr("None"))
        self.selected_only = QCheckBox(tr("Selected only"))
        self.message, self.sample = Message(), QPushButton(tr("Try the sample field"))
        self.sample.setToolTip(tr("Makes three flights of a simulated field, and maps it."))
        layout = QVBoxLayout(self)
        layout.setSpacing(2)
        for picker in self.pickers:
            layout.addWidget(picker)
            picker.changed.connect(self.check_soon)
        layout.addLayout(row(QLabel(tr("Boundary")), self.boundary, self.selected_only, stretch=1))
        layout.addWidget(self.message)
        layout.addWidget(self.sample)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._check)
        self.boundary.switched.connect(self._watch_boundary)
        self.selected_only.toggled.connect(self.check_soon)
        self._watched: QgsMapLayer | None = None
        self._watch_boundary()

    @property
    def chosen(self) -> list[FlightPicker]:
        return [picker for picker in self.pickers if picker.layer]

    @property
    def latest(self) -> FlightPicker:
        return max(reversed(self.chosen), key=lambda picker: picker.shown_date() or date.min)

    def follow(self, selection: list[QgsMapLayer]) -> None:
        """A click on one layer, to look at it, does not undo a choice."""
        rasters = list(filter(could_be_flight, selection))
        if len(rasters) > (len(self.chosen) > 1):
            self.choose(rasters)

    def choose(self, rasters: list[QgsRasterLayer]) -> None:
        """Takes the latest three."""
        dates = _likely_dates(rasters)
        rasters = sorted(rasters, key=lambda layer: (dates[layer] or date.min, layer.name()))
        for picker, layer in zip(self.pickers, ([None] * MAX_FLIGHTS + rasters)[-MAX_FLIGHTS:], strict=True):
            picker.layers.setLayer(layer)

    def hide_results(self) -> None:
        ours = [layer for layer in QgsProject.instance().mapLayers().values() if is_result(layer)]
        for box in (self.boundary, *(picker.layers for picker in self.pickers)):
            box.setExceptedLayerList(ours)

    def inputs(self) -> tuple[tuple[Flight, ...], Path | None]:
        if not self.chosen:
            raise NdsError(tr("No flight is chosen: select three in the Layers panel, or pick them above."))
        flights = tuple(picker.flight() for picker in self.chosen)
        if (layer := self.boundary.currentLayer()) is None:
            return flights, None
        folder = self._engine.scratch_folder()
        return flights, save_boundary(layer, self.selected_only.isChecked(), self.latest.layer, folder)

    def stop_checking(self) -> None:
        self._timer.stop()
        if self._checking and not sip.isdeleted(self._checking):
            self._checking.abandon()
        self._checking = None

    def check_soon(self) -> None:
        self.stop_checking()
        dates = _likely_dates([picker.layer for picker in self.chosen])
        for picker in self.chosen:
            if not picker.shown_date():
                picker.show_date(dates[picker.layer])
        self.message.say(
            tr("Checking the flights…") if self.chosen else tr("Select three flights in the Layers panel.")
        )
        self.sample.setVisible(not self.chosen)
        self._timer.start(SETTLE_MS)

    def _watch_boundary(self) -> None:
        if self._watched is not None and not sip.isdeleted(self._watched):
            self._watched.selectionChanged.disconnect(self._selection_changed)
        self._watched = self.boundary.currentLayer()
        self.selected_only.setEnabled(self._watched is not None)
        if self._watched is not None:
            self._watched.selectionChanged.connect(self._selection_changed)
            self.selected_only.setChecked(self._watched.selectedFeatureCount() > 0)
        self.check_soon()

    def _selection_changed(self) -> None:
        if self.selected_only.isChecked():
            self.check_soon()

    def _check(self) -> None:
        if not self.chosen:
            return
        try:
            flights, boundary = self.inputs()
            job = InspectJob(flights, self._engine.scratch_folder(), boundary, self._model())
            self._checking = self._engine.start(tr("Checking flights"), job, lambda found: self._show(found, job.out))
            self._checking.failed.connect(self._show_problem)
        except NdsError as error:
            self._show_problem(str(error))

    def _show(self, inspection: Inspection, folder: Path) -> None:
        for picker, report in zip(self.chosen, inspection.flights, strict=True):
            picker.show_report(report, folder)
        if inspection.problem:
            self._show_problem(inspection.problem)
        else:
            self.message.say(*map(str, inspection.notices))

    def _show_problem(self, problem: str) -> None:
        self.message.say(problem, problem=True)


def _likely_dates(layers: list[QgsRasterLayer]) -> dict[QgsRasterLayer, date | None]:
    """What can be told at once; the engine then also looks inside the files."""
    dates = {layer: temporal_date(layer) for layer in layers}
    for layer in layers:
        with suppress(NdsError):
            dates[layer] = dates[layer] or date_in_path(layer_file(layer), list(map(layer_file, layers)))
    return dates
