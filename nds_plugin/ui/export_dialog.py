"""The last look before export: totals, what is unscouted, the display and its traps."""

from dataclasses import replace
from typing import Any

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

from nds_plugin.agronomy.displays import DISPLAYS
from nds_plugin.agronomy.machines import Limits, Machine
from nds_plugin.agronomy.measures import US
from nds_plugin.agronomy.totals import Costs
from nds_plugin.agronomy.units import UNITS
from nds_plugin.jobs import options
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.notices import ExportNotice
from nds_plugin.jobs.option import own_options
from nds_plugin.jobs.requests import ExportJob, Names
from nds_plugin.jobs.results import Export
from nds_plugin.layers.fields import free_name, known_fields
from nds_plugin.settings import recall, remember
from nds_plugin.translation import tr
from nds_plugin.ui.number_box import NumberBox
from nds_plugin.ui.widgets import Message, ask, row, worded


class ExportDialog(QDialog):
    """`job` has no format yet, and `review` is what it gave. It is accepted only once every question has a yes."""

    def __init__(self, parent: QWidget, job: ExportJob, review: Export, machine: Machine) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Export a prescription"))
        self._job = job
        self._review = review
        self._machine = machine
        self._unit = UNITS[review.totals.unit]
        self.display = _choices({key: display.name for key, display in DISPLAYS.items()})
        self.display.setCurrentIndex(max(0, self.display.findData(recall("display", ""))))
        maps = (tr("Grid type 2"), tr("Grid type 1"), tr("Polygons"))
        self.iso_map = _choices(dict(zip(options.ISO_MAP.choices, maps, strict=True)))
        self.iso_version = _choices({key: tr("Version {0}.3").format(key) for key in options.ISO_VERSION.choices})
        self.zipped = QCheckBox(tr(options.ZIP.label))
        self.cab_sheet = QCheckBox(tr("With a cab sheet (PDF)"), checked=True)
        self.names = {part: QLineEdit(name) for part, name in vars(review.names).items()}
        self.min_rate = NumberBox(options.MIN_RATE)
        self.max_rate = NumberBox(options.MAX_RATE)
        self.figures = {name: NumberBox(option) for name, option in own_options(Costs).items()}
        self.totals = Message()
        self.questions = Message()
        self.loading = Message()
        self.problem = Message()
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Save | QDialogButtonBox.StandardButton.Cancel)
        self._show_machine()
        self._lay_out()
        self.buttons.accepted.connect(self._confirm)
        self.buttons.rejected.connect(self.reject)
        self.display.currentIndexChanged.connect(self._refresh)
        for box in self.figures.values():
            box.textChanged.connect(self._refresh)
        self._refresh()

    def costs(self) -> Costs:
        """The tank and the prices."""
        return Costs(**{name: box.number() for name, box in self.figures.items()})

    def machine(self) -> Machine:
        """The machine, with the limits that the dialog now shows."""
        limits = Limits(self.min_rate.number(), self.max_rate.number(), self.figures["tank"].number())
        return self._machine.with_limits(limits, self._unit)

    def job(self) -> ExportJob:
        """The job with all that was chosen here, but no folder yet."""
        return replace(
            self._job,
            format=self.display.currentData(),
            rates=replace(self._job.rates, machine_min=self.min_rate.number(), machine_max=self.max_rate.number()),
            names=Names(**{part: edit.text().strip() for part, edit in self.names.items()}),
            iso_map=self.iso_map.currentData(),
            iso_version=self.iso_version.currentData(),
            zipped=self.zipped.isChecked(),
            confirmed=bool(self._review.questions),
        )

    def _show_machine(self) -> None:
        unit = self._unit
        limits = self._machine.limits_in(unit)
        shown = (
            (self.min_rate, unit.name, limits.min_rate),
            (self.max_rate, unit.name, limits.max_rate),
            (self.figures["tank"], unit.measure, limits.tank),
            (self.figures["price"], f"/{unit.measure}", None),
            (self.figures["flat_rate"], unit.name, None),
            (self.figures["crop_price"], "/bu" if unit.measures == US else "/t", None),
        )
        for box, suffix, value in shown:
            box.set_unit(suffix)
            box.set_number(value and round(value, 2))

    def _lay_out(self) -> None:
        left = QFormLayout()
        for part, option in own_options(Names).items():
            left.addRow(tr(option.label), self.names[part])
        for box in (self.min_rate, self.max_rate):
            left.addRow(box.label, box)
        right = QFormLayout()
        for box in self.figures.values():
            right.addRow(box.label, box)
        columns = QHBoxLayout()
        columns.addLayout(left, 1)
        columns.addLayout(right, 1)
        layout = QVBoxLayout(self)
        layout.addWidget(self.questions)
        layout.addWidget(self.totals)
        layout.addLayout(columns)
        layout.addWidget(self.display)
        layout.addLayout(row(self.iso_map, self.iso_version, self.zipped, self.cab_sheet))
        for widget in (self.loading, self.problem, self.buttons):
            layout.addWidget(widget)
        self.setMinimumWidth(self.fontMetrics().averageCharWidth() * 85)

    def _refresh(self) -> None:
        totals = self._review.totals
        display = DISPLAYS[self.display.currentData()]
        costs = Costs(**{name: box.number_or_none() for name, box in self.figures.items()})
        rows = [f"{rate}: {area}, {amount}" for rate, area, amount in totals.table()]
        self.questions.say(*worded(*self._review.questions), problem=True)
        self.totals.say(*rows, *totals.lines(costs), *worded(*self._review.notices))
        self.loading.say(*display.instructions(totals.unit))
        for box in (self.iso_map, self.iso_version):
            box.setVisible(display.writer == "isoxml")
        self.resize(self.width(), self.layout().totalHeightForWidth(max(self.width(), self.minimumWidth())))

    def _confirm(self) -> None:
        try:
            self.costs()
            self.job().rates.require_meterable(part.rate for part in self._review.totals.areas)
            self._require_own_name()
        except NdsError as error:
            self.problem.refuse(error)
            return
        forecasts = [notice for notice in self._review.notices if notice.is_a(ExportNotice.FORECAST)]
        doubts = worded(*forecasts, *self._review.questions)
        if all(ask(self, self.windowTitle(), tr("{0}\n\nExport all the same?").format(doubt)) for doubt in doubts):
            remember("display", self.display.currentData())
            self.accept()

    def _require_own_name(self) -> None:
        """The files are named after the field, and a driver picks them by that."""
        name = self.job().names.field
        if name.casefold() != self._review.names.field.casefold() and name and free_name(name, known_fields()) != name:
            raise NdsError(tr("Another field is named {0}: choose a name that tells the two apart.").format(name))


def _choices(texts: dict[str, Any]) -> QComboBox:
    box = QComboBox()
    for key, text in texts.items():
        box.addItem(text, key)
    return box
