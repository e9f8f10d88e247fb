"""Step 5: the dose, and the way to the sprayer."""

from dataclasses import replace
from pathlib import Path

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QGroupBox, QPushButton, QVBoxLayout

from nds_plugin.agronomy.displays import DISPLAYS
from nds_plugin.agronomy.totals import Costs
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import ExportJob
from nds_plugin.jobs.results import Export
from nds_plugin.layers.inputs import layer_file, save_layer
from nds_plugin.reports.cab_sheet import write_cab_sheet
from nds_plugin.translation import tr
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.export_dialog import ExportDialog
from nds_plugin.ui.rate_table import RateTable
from nds_plugin.ui.widgets import choose_folder
from nds_plugin.ui.zones_panel import ZonesPanel
from nds_plugin.worker.engine import Engine


class ExportPanel(QGroupBox):
    def __init__(self, engine: Engine, zones: ZonesPanel, activity: Activity) -> None:
        super().__init__(tr("5. Dose and sprayer file"))
        self._engine, self._zones, self._activity = engine, zones, activity
        self._run: Path | None = None
        self.rates = RateTable()
        self.button = QPushButton(tr("Export…"))
        layout = QVBoxLayout(self)
        layout.setSpacing(2)
        layout.addWidget(self.rates)
        layout.addWidget(self.button)
        self.rates.base_rate_changed.connect(zones.suit_boom)
        self.button.clicked.connect(self._review)
        zones.changed.connect(self._refresh)
        activity.busy_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        if note := self._zones.note:
            earlier, self._run = self._run, layer_file(self._zones.layer).parent
            if earlier not in (None, self._run):
                self.rates.clear_rates()
            self.rates.show_classes(note.zoning.settings.classes)
        self.button.setEnabled(self._zones.is_current and self._activity.task is None)

    def _review(self) -> None:
        self._zones.follow_soon()  # a no-spray layer may have been edited since
        layer, note = self._zones.layer, self._zones.note
        if layer is None or note is None or not self._zones.is_current:
            self._activity.message.say(tr("The zones were out of date: look at them again, then export."), problem=True)
            return
        run = layer_file(layer).parent

        def job() -> ExportJob:
            rates = self.rates.read()
            if not rates.stress and not any(
                isinstance(zone["rate"], float) and zone["rate"] for zone in layer.getFeatures()
            ):
                raise NdsError(tr("Enter the rate for stressed ground, and its unit."))
            self.rates.remember_product()
            snapshot = save_layer(layer, self._engine.scratch_folder() / "zones.gpkg")
            return ExportJob(snapshot, snapshot.parent, None, rates, run=run)

        def ask(job: ExportJob, review: Export) -> None:
            dialog = ExportDialog(self, job, review, note.is_forecast)
            dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            dialog.accepted.connect(
                lambda: self._export(dialog.job(), dialog.costs(), dialog.cab_sheet.isChecked(), run)
            )
            dialog.open()

        self._activity.start(tr("Adding up the zones"), job, ask)

    def _export(self, job: ExportJob, costs: Costs, with_cab_sheet: bool, run: Path) -> None:
        def show(job: ExportJob, export: Export) -> None:
            lines = [tr("Wrote {0}.").format(job.out / export.files[0]), export.totals.lines(costs)[0]]
            lines.append(DISPLAYS[str(job.format)].instructions(export.totals.unit)[0])
            try:
                if with_cab_sheet:
                    lines.append(tr("The cab sheet is {0}.").format(write_cab_sheet(job, export, costs, run).name))
            except NdsError as error:
                lines.append(str(error))
            self._activity.message.say(*lines)

        if folder := choose_folder(self, tr("Choose the USB stick or a folder"), run):
            self._activity.start(tr("Exporting zones"), lambda: replace(job, out=folder), show)
