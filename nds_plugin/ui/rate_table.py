"""The dose for each class, with product and nitrogen side by side."""

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QGridLayout, QLabel, QWidget

from nds_plugin.agronomy.units import PRODUCTS, UNITS, Product
from nds_plugin.jobs import options
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.zoning import stress_classes
from nds_plugin.settings import recall_named, remember_named
from nds_plugin.translation import tr
from nds_plugin.ui.widgets import NumberBox, narrow, row


class RateTable(QWidget):
    """Products are remembered, but no rate or unit is ever preset: each field's dose is a decision."""

    base_rate_changed = pyqtSignal(float)

    def __init__(self) -> None:
        super().__init__()
        self.product, self.unit = QComboBox(), QComboBox()
        self.product.setEditable(True)
        narrow(self.product).setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.product.addItems(["", *(product.name for product in PRODUCTS), *recall_named("products", Product)])
        self.product.lineEdit().setPlaceholderText(tr("Product"))
        self.unit.addItems([tr("Unit?"), *UNITS])
        self.nitrogen, self.density = (
            NumberBox(options.NITROGEN, tr("Nitrogen?")),
            NumberBox(options.DENSITY, tr("Solid")),
        )
        self.stress = [NumberBox(options.RATE, tr("Enter a rate")) for _ in range(int(options.CLASSES.maximum))]
        self.base = NumberBox(options.BASE_RATE)
        self._rows = [(QLabel(box.label), box, QLabel()) for box in (*self.stress, self.base)]
        self._classes = 1
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(1, 1)
        grid.addLayout(row(self.product, self.unit), 0, 0, 1, 3)
        grid.addLayout(row(self.nitrogen, self.density), 1, 0, 1, 3)
        for number, widgets in enumerate(self._rows, 2):
            for column, widget in enumerate(widgets):
                grid.addWidget(widget, number, column)
        for box in (*self.stress, self.base, self.nitrogen, self.density):
            box.valueChanged.connect(self._refresh)
        self.product.currentTextChanged.connect(self._recall_product)
        self.unit.currentIndexChanged.connect(self._refresh)
        self.base.valueChanged.connect(self.base_rate_changed)
        self.show_classes(1)

    def show_classes(self, count: int) -> None:
        if count != self._classes:  # the same row now stands for other ground
            for box in self.stress:
                box.clear()
        self._classes = count
        for (label, _, _), name in zip(self._rows, stress_classes(count), strict=False):
            label.setText(tr("On {0}").format(name))
        for number, widgets in enumerate(self._rows[:-1]):
            for widget in widgets:
                widget.setVisible(number < count)
        self._refresh()

    def clear_rates(self) -> None:
        for box in (*self.stress, self.base):
            box.clear()

    def read(self) -> Rates:
        """With no stress rates if none is entered, since the zones may hold their own."""
        typed = [box.number() for box in self.stress[: self._classes]]
        if any(typed) and not all(typed):
            raise NdsError(tr("Enter a rate for every class of stress."))
        return Rates(tuple(filter(None, typed)), self._unit_name(), self.base.value(), self._product())

    def remember_product(self) -> None:
        if self._is_own_product():
            product = self._product()
            remember_named("products", recall_named("products", Product) | {product.name: product})
            if self.product.findText(product.name) < 0:
                self.product.addItem(product.name)

    def _recall_product(self, name: str) -> None:
        """Another name never keeps the last one's analysis."""
        product = recall_named("products", Product).get(name.strip(), Product())
        self.nitrogen.set_number(product.nitrogen_percent)
        self.density.set_number(product.density_kg_l)
        self._refresh()

    def _unit_name(self) -> str | None:
        return str(self.unit.currentText()) if self.unit.currentIndex() else None

    def _is_own_product(self) -> bool:
        return Product.named(self.product.currentText()) not in (Product(), *PRODUCTS)

    def _product(self) -> Product:
        analysis = (self.nitrogen.number(), self.density.number()) if self._is_own_product() else (None, None)
        return Product.named(self.product.currentText(), *analysis)

    def _refresh(self) -> None:
        for box in (self.nitrogen, self.density):
            box.setVisible(self._is_own_product())
        for _, box, beside in self._rows:
            try:
                beside.setText(Rates(unit=self._unit_name(), product=self._product()).counterpart(box.number() or 0))
            except NdsError:
                beside.clear()  # Export says what is wrong, and half-typed text should not nag
