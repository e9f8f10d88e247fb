"""Step 3: which zones, for which machine, at what rate, and their export."""

from pathlib import Path

from qgis.core import Qgis, QgsProject, QgsSettings, QgsVectorLayer
from qgis.PyQt.QtWidgets import QComboBox, QFileDialog, QFormLayout, QGroupBox, QLineEdit, QMessageBox, QPushButton

from nds_plugin.jobs import options
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import ExportJob, Rates, ZonesJob
from nds_plugin.jobs.results import Export, Zoning
from nds_plugin.layers.inputs import layer_file, save_zones
from nds_plugin.layers.results import ZonesNote, add_redrawn_zones, reveal, zones_note
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.machine_box import MachineBox
from nds_plugin.ui.widgets import LayerBox, Message, NumberBox, row, tr
from nds_plugin.worker.engine import Engine

_FOLDER_SETTING = "nds/v1/export_folder"


class PrescriptionPanel(QGroupBox):
    def __init__(self, engine: Engine, activity: Activity) -> None:
        super().__init__(tr("3. Zones and sprayer file"))
        self._engine, self._activity = engine, activity
        self.zones = LayerBox(Qgis.LayerFilter.PolygonLayer, tr("Detect or Predict first"))
        self.machine = MachineBox()
        self.message = Message()
        # A rate and its unit are never remembered or preset: each field's dose is a decision.
        self.rate, self.base_rate = NumberBox(options.RATE, tr("Enter a rate")), NumberBox(options.BASE_RATE)
        self.unit = QComboBox()
        self.unit.addItems([tr("Unit?"), *options.UNITS])
        self.product = QLineEdit()
        self.product.setPlaceholderText(tr("Optional, such as UAN 28"))
        self.redraw, self.export = QPushButton(tr("Redraw zones")), QPushButton(tr("Export shapefile…"))
        self._lay_out()
        self.zones.switched.connect(self._show_zones)
        self.machine.changed.connect(self.refresh)
        self.base_rate.valueChanged.connect(self._suit_boom_to_base_rate)
        self.redraw.clicked.connect(self._redraw)
        self.export.clicked.connect(self._export)
        activity.busy_changed.connect(self.refresh)
        self.refresh()

    @property
    def note(self) -> ZonesNote | None:
        layer = self.zones.currentLayer()
        return None if layer is None else zones_note(layer)

    def offer_only_zones(self) -> None:
        layers = QgsProject.instance().mapLayers().values()
        self.zones.setExceptedLayerList([layer for layer in layers if not zones_note(layer)])

    def refresh(self) -> None:
        note, idle = self.note, self._activity.task is None
        try:
            stale, fault = bool(note and note.zoning.settings != self.machine.settings()), ""
        except NdsError as error:
            stale, fault = True, str(error)
        if stale:
            self.message.say(fault or tr("These zones were drawn for other settings: redraw them."), problem=True)
        else:
            self.message.say(note.zoning.summary if note else "")
        self.redraw.setEnabled(bool(note) and idle and not fault)
        self.export.setEnabled(bool(note) and idle and not stale)

    def _lay_out(self) -> None:
        form = QFormLayout(self)
        form.setVerticalSpacing(3)
        form.addRow(self.zones)
        form.addRow(self.machine)
        form.addRow(self.message)
        form.addRow(self.rate.label, row(self.rate, self.unit))
        form.addRow(self.base_rate.label, self.base_rate)
        form.addRow(tr("Product"), self.product)
        form.addRow(row(self.redraw, self.export))

    def _show_zones(self) -> None:
        if note := self.note:
            self.machine.show_settings(note.zoning.settings)
            if self.base_rate.value():
                self.machine.whole_boom.setChecked(True)
            reveal(self.zones.currentLayer())
        self.refresh()

    def _suit_boom_to_base_rate(self, base_rate: float) -> None:
        self.machine.whole_boom.setChecked(base_rate > 0)

    def _redraw(self) -> None:
        layer, note = self.zones.currentLayer(), self.note

        def show(job: ZonesJob, zoning: Zoning) -> None:
            if note:
                self.zones.setLayer(add_redrawn_zones(job.out, zoning, note, layer_id))

        layer_id = layer.id()
        self.machine.remember()
        self._activity.start(
            tr("Drawing zones"), lambda: ZonesJob(layer_file(layer).parent, self.machine.settings()), show
        )

    def _export(self) -> None:
        layer = self.zones.currentLayer()
        try:
            rates = self._rates(layer)
        except NdsError as error:
            self._activity.message.say(str(error), problem=True)
            return
        if self._confirm_forecast() and (folder := self._choose_folder(layer)):
            name = layer_file(layer).parent.name

            def job() -> ExportJob:
                return ExportJob(save_zones(layer, self._engine.scratch_folder()), folder, rates=rates, name=name)

            self._activity.start(tr("Exporting zones"), job, self._show_export)

    def _rates(self, layer: QgsVectorLayer) -> Rates:
        unrated = any(not isinstance(rate, float) for rate in layer.uniqueValues(layer.fields().indexOf("rate")))
        if self.rate.number() is None and unrated:
            self.rate.setFocus()
            raise NdsError(tr("Enter the rate of product for stressed ground, and its unit."))
        unit = self.unit.currentText() if self.unit.currentIndex() else None
        return Rates(self.rate.number(), unit, self.base_rate.value(), self.product.text().strip())

    def _confirm_forecast(self) -> bool:
        if not (self.note and self.note.is_forecast):
            return True
        question = tr("These zones are a forecast: they include ground that shows no stress yet. Export them?")
        return bool(QMessageBox.question(self, self.note.title, question) == QMessageBox.StandardButton.Yes)

    def _choose_folder(self, layer: QgsVectorLayer) -> Path | None:
        start = QgsSettings().value(_FOLDER_SETTING, str(layer_file(layer).parent))
        if folder := QFileDialog.getExistingDirectory(self, tr("Choose the USB stick or a folder"), start):
            QgsSettings().setValue(_FOLDER_SETTING, folder)
        return Path(folder) if folder else None

    def _show_export(self, job: ExportJob, export: Export) -> None:
        self._activity.message.say(tr("Wrote {0}.").format(job.out / export.files[0]), export.summary)
