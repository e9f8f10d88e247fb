"""The dose for each class, worst first, with product and nitrogen side by side."""

from contextlib import suppress
from dataclasses import replace
from html import escape
from itertools import pairwise, zip_longest

from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QBoxLayout, QComboBox, QGridLayout, QLabel, QWidget

from nds_plugin.agronomy.machines import Machine
from nds_plugin.agronomy.products import Product
from nds_plugin.agronomy.severity import RULE_ORIGIN, StressClass
from nds_plugin.agronomy.units import UNITS
from nds_plugin.jobs import options
from nds_plugin.jobs.errors import AnalysisError, NdsError
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.zoning import STRESS
from nds_plugin.layers.styles import class_colour
from nds_plugin.settings import measures
from nds_plugin.translation import tr
from nds_plugin.ui.number_box import NumberBox
from nds_plugin.ui.product_box import ProductBox
from nds_plugin.ui.widgets import column, faint, row

MOST_CLASSES = int(options.CLASSES.maximum)


class RateTable(QWidget):
    """Products are remembered, but no rate is ever preset: each field's dose is a decision.

    The first rate is the highest, and a rule fills each other that the user has not typed.
    """

    edited = pyqtSignal()  # a rate, the unit or the product
    rate_count_changed = pyqtSignal(int)  # 2 with a base rate, and otherwise 1

    def __init__(self) -> None:
        super().__init__()
        self._classes: tuple[StressClass, ...] = ()
        self._machine = Machine()
        self._typed: set[NumberBox] = set()
        self.analysis = ProductBox()
        self.product = self.analysis.names
        self.unit = QComboBox(toolTip=tr(options.UNIT.help))
        self.class_count = QComboBox(toolTip=tr(options.CLASSES.help))
        self.class_count.addItem(tr("One rate on all stress"))
        self.class_count.addItems([tr("{0} rates, by severity").format(count) for count in range(2, MOST_CLASSES + 1)])
        self.stress = [NumberBox(options.RATE, tr("Enter a rate")) for _ in range(MOST_CLASSES)]
        self.base = NumberBox(options.BASE_RATE)
        self.rule = faint(QLabel(tr("The highest rate fills the others. {0}").format(tr(RULE_ORIGIN)), wordWrap=True))
        self._rows = [(QLabel(textFormat=Qt.TextFormat.RichText), box, QLabel()) for box in (*self.stress, self.base)]
        self._lay_out()
        self._connect()
        self.follow_measures()
        self.show_classes((StressClass(STRESS, 0, None),), self._machine)

    @property
    def unit_name(self) -> str | None:
        """The chosen unit."""
        return str(self.unit.currentText()) if self.unit.currentIndex() > 0 else None

    def show_classes(self, classes: tuple[StressClass, ...], machine: Machine) -> None:
        """Shows a row for each class of stress, worst first. The rule keeps above the least that `machine` meters."""
        if len(classes) != len(self._classes):  # the same row now stands for other ground
            self._typed.clear()
        self._classes = classes
        self._machine = machine
        for number, widgets in enumerate(self._rows[:-1]):
            for widget in widgets:
                widget.setVisible(number < len(classes))
        for number, (label, _, _) in enumerate(self._rows[: len(classes)]):
            label.setText(_class_text(classes, number))
            label.setToolTip(tr("The area of this class, and its mean sufficiency."))
        self.stress[0].setPlaceholderText(tr("Highest rate") if len(classes) > 1 else tr("Enter a rate"))
        self.rule.setVisible(len(classes) > 1 and any(grade.sufficiency for grade in classes))
        self._fill()

    def show_product(self, product: Product, unit: str | None) -> None:
        """Goes back to an earlier choice."""
        self.analysis.show_product(product)
        self.unit.setCurrentIndex(max(0, self.unit.findText(unit or "")))

    def show_draft(self, draft: Rates) -> None:
        """Goes back to rates that were typed for these zones, with their product and unit."""
        if len(draft.stress) != len(self._classes):
            return
        self.show_product(draft.product, draft.unit)
        self.base.set_number(draft.base)
        for box, rate in zip(self.stress, draft.worst_first, strict=False):
            if box.number() != rate:
                self._typed.add(box)
                box.set_number(rate)

    def lend_rate(self, layout: QBoxLayout) -> None:
        """Puts the first rate and the unit at the start of another step's `layout`."""
        layout.insertWidget(0, self.stress[0], 1)
        layout.insertWidget(1, self.unit)
        self._show_counterparts()

    def take_rate_back(self) -> None:
        """Puts those in their own places again."""
        self._top.addWidget(self.unit)
        self._grid.addWidget(self.stress[0], 0, 1)
        order = (self.product, self.unit, self.class_count, *self.stress, self.base)
        for first, second in pairwise(order):
            self.setTabOrder(first, second)
        self._show_counterparts()

    def follow_measures(self) -> None:
        """Lists the user's own units first. A rate in the others is cleared, not converted."""
        chosen = self.unit_name
        self.analysis.density.follow_measures()
        self.unit.clear()
        self.unit.addItems([tr("Unit?"), *sorted(UNITS, key=lambda name: UNITS[name].measures != measures())])
        if chosen and UNITS[chosen].measures == measures():
            self.unit.setCurrentText(chosen)
        else:
            self.clear_rates()

    def clear_rates(self) -> None:
        """Empties every rate, and keeps the product and the unit."""
        self._typed.clear()
        for box in (*self.stress, self.base):
            box.set_number(None)

    def read(self) -> Rates:
        """The dose as it is shown. It has no stress rates if none is entered, since the zones may hold their own."""
        shown = [box.number() for box in self.stress[: len(self._classes)]]
        if any(shown) and not all(shown):
            self._by_rule()  # which may say why it filled none
            raise NdsError(tr("Enter a rate for every class of stress."))
        stress = tuple(filter(None, reversed(shown)))
        return Rates(stress, self.unit_name, self.base.number(), self.analysis.read(), is_as_listed=len(stress) > 1)

    def _lay_out(self) -> None:
        self._top = row(self.product, self.unit, stretch=0)
        self._grid = QGridLayout()
        self._grid.setSpacing(4)
        self._grid.setColumnStretch(1, 1)
        for number, cells in enumerate(self._rows):
            for place, cell in enumerate(cells):
                self._grid.addWidget(cell, number, place)
        self._rows[-1][0].setText(tr("Base rate, elsewhere"))
        self.setLayout(column(self._top, self.analysis, self.class_count, self._grid, self.rule))

    def _connect(self) -> None:
        for signal in (self.stress[0].textChanged, self.base.textChanged, self.unit.currentIndexChanged):
            signal.connect(self._fill)
        for box in self.stress[1:]:
            box.textEdited.connect(lambda _, box=box: self._typed.add(box))
            box.editingFinished.connect(self._refill_emptied)
            box.textChanged.connect(self._show_counterparts)
        self.analysis.changed.connect(self._fill)
        typed = (box.textEdited for box in (*self.stress, self.base))
        for signal in (*typed, self.unit.activated, self.analysis.changed):
            signal.connect(lambda *_: self.edited.emit())
        self.base.textChanged.connect(lambda: self.rate_count_changed.emit(2 if self.base.number_or_none() else 1))

    def _refill_emptied(self) -> None:
        self._typed = {box for box in self._typed if box.text().strip()}
        self._fill()

    def _by_rule(self) -> list[float]:
        """Worst first; none until there is a highest rate and a unit."""
        highest = self.stress[0].number()
        if highest is None or len(self._classes) == 1:
            return []
        rates = Rates((highest,), self.unit_name, self.base.number(), self.analysis.read())
        with suppress(AnalysisError):  # the rule needs no product, and Export asks for one
            if unit := rates.product_unit:
                rates = replace(rates, machine_min=self._machine.limits_in(unit).min_rate)
        return rates.filled(self._classes).worst_first

    def _fill(self) -> None:
        by_rule: list[float] = []
        with suppress(NdsError):  # Export says what is wrong, and half-typed text should not nag
            by_rule = self._by_rule()
        for box, rate in zip_longest(self.stress[1:], by_rule[1:]):
            if box not in self._typed:
                box.set_number(rate)
        self._show_counterparts()

    def _show_counterparts(self) -> None:
        for _, box, beside in self._rows:
            beside.clear()
            box.set_unit("" if box is self.stress[0] and box.parent() is not self else self.unit_name or "")
            with suppress(NdsError):
                other = Rates(unit=self.unit_name, product=self.analysis.read()).counterpart(box.number() or 0)
                beside.setText(f"= {other}" if other else "")


def _class_text(classes: tuple[StressClass, ...], number: int) -> str:
    grade = classes[number]
    name = escape(tr(grade.name.removeprefix(f"{STRESS}: ")).capitalize())
    swatch = f"<span style='color: {class_colour(number, len(classes)).name()}'>■</span>"
    figures = (
        tr("{0} at {1:.2f}").format(measures().area(grade.area_ha), grade.sufficiency) if grade.sufficiency else ""
    )
    return f"{swatch} {name} <small>{figures}</small>"
