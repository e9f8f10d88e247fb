"""The last look before export: totals, what is unscouted, the display and its traps."""

from dataclasses import replace
from urllib.parse import quote

from qgis.PyQt.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QVBoxLayout,
    QWidget,
)

from nds_plugin.agronomy.displays import DISPLAYS, ISO_MAPS, ISO_VERSIONS
from nds_plugin.agronomy.totals import Costs
from nds_plugin.agronomy.units import UNITS
from nds_plugin.jobs import options
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import ExportJob, Names
from nds_plugin.jobs.results import Export
from nds_plugin.settings import recall, remember
from nds_plugin.translation import tr
from nds_plugin.ui.widgets import Message, NumberBox, ask, row


class ExportDialog(QDialog):
    """`job` has no format yet, and `review` is what it gave."""

    def __init__(self, parent: QWidget, job: ExportJob, review: Export, is_forecast: bool) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Export a prescription"))
        self._job, self._review, self._is_forecast = job, review, is_forecast
        self.display, self.iso_map, self.iso_version = QComboBox(), QComboBox(), QComboBox()
        for display in DISPLAYS.values():
            self.display.addItem(display.name, display.key)
        self.display.setCurrentIndex(max(0, self.display.findData(recall("display", ""))))
        for text, kind in zip((tr("Grid type 2"), tr("Grid type 1"), tr("Polygons")), ISO_MAPS, strict=True):
            self.iso_map.addItem(text, kind)
        for version in ISO_VERSIONS:
            self.iso_version.addItem(tr("Version {0}.3").format(version), version)
        self.zipped, self.cab_sheet = QCheckBox(tr("As one zip")), QCheckBox(tr("With a cab sheet (PDF)"))
        self.cab_sheet.setChecked(True)
        self.names = {tr("Grower"): QLineEdit(), tr("Farm"): QLineEdit(), tr("Field"): QLineEdit()}
        self.limits = [NumberBox(option, tr("Not given")) for option in (options.MIN_RATE, options.MAX_RATE)]
        money = (options.TANK, options.PRICE, options.FLAT_RATE, options.CROP_PRICE)
        self.figures = [NumberBox(option, tr("Not given")) for option in money]
        self.totals, self.loading, self.problem = Message(), Message(), Message()
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Save | QDialogButtonBox.StandardButton.Cancel)
        self._show_units()
        self._lay_out()
        self.buttons.accepted.connect(self._confirm)
        self.buttons.rejected.connect(self.reject)
        self.display.currentIndexChanged.connect(self._refresh)
        for box in self.figures:
            box.valueChanged.connect(self._refresh)
        self._refresh()

    def costs(self) -> Costs:
        return Costs(*(box.number() for box in self.figures))

    def job(self) -> ExportJob:
        lowest, highest = (box.number() for box in self.limits)
        return replace(
            self._job,
            format=self.display.currentData(),
            rates=replace(self._job.rates, machine_min=lowest, machine_max=highest),
            names=Names(*(edit.text().strip() for edit in self.names.values())),
            iso_map=self.iso_map.currentData(),
            iso_version=self.iso_version.currentData(),
            zipped=self.zipped.isChecked(),
            high_dose_confirmed=True,  # the dialog is not accepted otherwise
        )

    def _machine_figures(self) -> dict[str, NumberBox]:
        """Remembered for each machine and unit apart, so that a limit in litres is never taken for gallons."""
        boxes = {"min_rate": self.limits[0], "max_rate": self.limits[1], "tank": self.figures[0]}
        machine = f"machine_{quote(named, safe='')}/" if (named := recall("machine", "")) else ""
        return {f"{machine}{name}_{UNITS[self._review.totals.unit].measure}": box for name, box in boxes.items()}

    def _show_units(self) -> None:
        unit = UNITS[self._review.totals.unit]
        suffixes = (
            unit.name,
            unit.name,
            unit.measure,
            f"/{unit.measure}",
            unit.name,
            "/bu" if unit.area == "ac" else "/t",
        )
        for box, suffix in zip((*self.limits, *self.figures), suffixes, strict=True):
            box.setSuffix(f" {suffix}")
        for name, box in self._machine_figures().items():
            box.set_number(recall(name, 0.0) or None)

    def _lay_out(self) -> None:
        left, right, columns = QFormLayout(), QFormLayout(), QHBoxLayout()
        for label, widget in (*self.names.items(), *((box.label, box) for box in self.limits)):
            left.addRow(label, widget)
        for box in self.figures:
            right.addRow(box.label, box)
        columns.addLayout(left, 1)
        columns.addLayout(right, 1)
        layout = QVBoxLayout(self)
        layout.addWidget(self.totals)
        layout.addLayout(columns)
        layout.addWidget(self.display)
        layout.addLayout(row(self.iso_map, self.iso_version, self.zipped, self.cab_sheet))
        for widget in (self.loading, self.problem, self.buttons):
            layout.addWidget(widget)
        self.setMinimumWidth(self.fontMetrics().averageCharWidth() * 85)

    def _refresh(self) -> None:
        totals, display = self._review.totals, DISPLAYS[self.display.currentData()]
        rows = [f"{rate}: {area}, {amount}" for rate, area, amount in totals.table()]
        self.totals.say(*rows, *totals.lines(self.costs()), *self._review.notices)
        self.loading.say(*display.instructions(totals.unit))
        for box in (self.iso_map, self.iso_version):
            box.setVisible(display.writer == "isoxml")
        self.resize(self.width(), self.layout().totalHeightForWidth(max(self.width(), self.minimumWidth())))

    def _confirm(self) -> None:
        try:
            self.job().rates.require_meterable(part.rate for part in self._review.totals.areas)
        except NdsError as error:
            self.problem.say(str(error), problem=True)
            return
        forecast = tr("These zones are a forecast: they include ground that shows no stress yet")
        doubts = filter(None, (self._is_forecast and forecast, self._review.totals.doubt))
        if all(ask(self, self.windowTitle(), tr("{0}. Export all the same?").format(doubt)) for doubt in doubts):
            remember("display", self.display.currentData())
            for name, box in self._machine_figures().items():
                remember(name, box.number() or 0)
            self.accept()
