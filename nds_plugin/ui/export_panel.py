"""The Prescribe step: the dose, and the way to the sprayer."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QLabel, QWidget

from nds_plugin.agronomy.displays import DISPLAYS
from nds_plugin.agronomy.totals import Costs
from nds_plugin.jobs.errors import AnalysisError, NdsError
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import ExportJob
from nds_plugin.jobs.results import Export
from nds_plugin.layers.inputs import layer_file, save_layer
from nds_plugin.layers.runs import classes_of
from nds_plugin.records.run import read_run
from nds_plugin.reports.cab_sheet import write_cab_sheet
from nds_plugin.settings import measures
from nds_plugin.translation import tr
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.export_dialog import ExportDialog
from nds_plugin.ui.rate_table import RateTable
from nds_plugin.ui.widgets import choose_folder, column, faint, primary, scrolling
from nds_plugin.ui.zones_panel import ZonesPanel
from nds_plugin.worker.engine import Engine


class ExportPanel(QWidget):
    """Export first has the engine review the zones, and then shows what it found."""

    exported = pyqtSignal()
    ready_changed = pyqtSignal(bool)  # whether Export can be clicked
    rates_refused = pyqtSignal()

    def __init__(self, engine: Engine, zones: ZonesPanel, activity: Activity) -> None:
        super().__init__()
        self._engine = engine
        self._zones = zones
        self._activity = activity
        self._run: Path | None = None
        self._drafts: dict[Path | None, Rates] = {}  # typed for runs that the user has left, until QGIS closes
        self.rates = RateTable()
        self.button = primary(tr("Export…"))
        self._dose = scrolling(self.rates, zones.memory, zones.message, zones.redraw)
        caption = faint(QLabel(tr("Machine, AB line, no-spray areas and check strips:")))
        caption.setWordWrap(True)
        self.setLayout(column(self._dose, caption, zones.settings, self.button, stretch=0))
        for widget in (self._dose, caption, self.button):  # the settings take the whole step
            zones.settings.collapsedStateChanged.connect(widget.setVisible)
        self.layout().insertStretch(3)
        self.rates.rate_count_changed.connect(zones.suit_rates)
        classes = zones.settings.numbers["classes"]
        classes.changed.connect(lambda: self.rates.class_count.setCurrentIndex(int(classes.number_or_none() or 1) - 1))
        self.rates.class_count.currentIndexChanged.connect(lambda place: classes.set_number(place + 1))
        self.button.clicked.connect(self._review)
        zones.changed.connect(self._refresh)
        self.rates.edited.connect(activity.drop_refusal)
        activity.refused.connect(self._hear_refusal)
        activity.busy_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        if note := self._zones.note:
            earlier = self._run
            self._run = layer_file(self._zones.layer).parent
            if earlier not in (None, self._run):
                with suppress(NdsError):
                    self._drafts[earlier] = self.rates.read()
                self.rates.clear_rates()
            self.rates.show_classes(classes_of(note.zoning), self._zones.settings.machine.machine)
            if earlier != self._run and (draft := self._drafts.pop(self._run, None)):
                self.rates.show_draft(draft)
        self.button.setEnabled(self._zones.is_current and not self._activity.is_busy)
        self.ready_changed.emit(self.button.isEnabled())

    def _hear_refusal(self, error: NdsError) -> None:
        if isinstance(error, AnalysisError):
            self.rates_refused.emit()

    def _review(self) -> None:
        self._zones.follow_soon()  # a no-spray layer may have been edited since
        layer = self._zones.layer
        if layer is None or not self._zones.is_current:
            self._activity.message.say(tr("The zones were out of date: look at them again, then export."), problem=True)
            return

        def job() -> ExportJob:
            try:
                rates = self.rates.read()
            except NdsError:
                self.rates_refused.emit()
                raise
            has_own = any(isinstance(zone["rate"], float) and zone["rate"] for zone in layer.getFeatures())
            if not (rates.stress or has_own):
                raise NdsError(tr("Enter the rate for stressed ground, and its unit."))
            self.rates.analysis.remember()
            snapshot = save_layer(layer, self._engine.scratch_folder() / "zones.gpkg")
            return ExportJob(
                snapshot, snapshot.parent, None, rates, original=layer_file(layer), is_unit_carried_over=True
            )

        self._activity.start(tr("Adding up the zones"), job, self._ask)

    def _ask(self, job: ExportJob, review: Export) -> None:
        dialog = ExportDialog(self, job, review, self._zones.settings.machine.machine)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

        def go_on() -> None:
            self._zones.settings.machine.use(dialog.machine())
            self._export(dialog.job(), dialog.costs(), dialog.cab_sheet.isChecked())

        dialog.accepted.connect(go_on)
        dialog.open()

    def _export(self, job: ExportJob, costs: Costs, with_cab_sheet: bool) -> None:
        run = (job.original or job.zones).parent
        settings = self._zones.note.zoning.settings if self._zones.note else None

        def show(job: ExportJob, export: Export) -> None:
            lines = [tr("Wrote {0}.").format(job.out / export.files[0]), export.totals.lines(costs)[0]]
            lines.append(DISPLAYS[str(job.format)].instructions(export.totals.unit)[0])
            try:
                if with_cab_sheet:
                    sheet = write_cab_sheet(job, export, costs, read_run(run), settings)
                    lines.append(tr("The cab sheet is {0}.").format(sheet.name))
            except NdsError as error:
                lines.append(error.text(measures()))
            self._activity.message.say(*lines)
            self.exported.emit()

        if folder := choose_folder(self, tr("Choose the USB stick or a folder"), run):
            self._activity.start(tr("Exporting zones"), lambda: replace(job, out=folder), show)
