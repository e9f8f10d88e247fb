"""A box for a number. A spin box would drop a comma or a point that it does not expect, and make 125 of 12,5."""

from qgis.PyQt.QtCore import QLocale, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QHBoxLayout, QLabel, QLineEdit

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.numbers import format_number, parse_number
from nds_plugin.jobs.option import Option
from nds_plugin.settings import measures
from nds_plugin.translation import tr
from nds_plugin.ui.widgets import PROBLEM_TINT


class NumberBox(QLineEdit):
    """Set up from an option. It shows lengths and areas in the user's units, while `number` is in the option's."""

    changed = pyqtSignal()  # once typing has ended, or when it is set

    def __init__(self, option: Option, empty_text: str = "") -> None:
        super().__init__()
        self.label = tr(option.label)
        self._option = option
        self._default = option.default if isinstance(option.default, int | float) else None
        self._scale = 1.0
        self._exact: dict[str, float] = {}  # the number that was set, which rounding in feet must not move
        self._told = ""
        self._unit = QLabel()
        self._unit.setStyleSheet("background: transparent")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 4, 0)
        layout.addWidget(self._unit, 0, Qt.AlignmentFlag.AlignRight)
        self.setPlaceholderText(empty_text or tr(option.unset))
        self.editingFinished.connect(self._tell)
        self.follow_measures()
        self.set_number(self._default)

    def number(self) -> float | None:
        """What the box holds; if it is empty, the option's default. Text that is no clear number is refused."""
        text = self.text().strip()
        if not text:
            return self._default
        if text in self._exact:
            return self._exact[text]
        typed = parse_number(text, self.label, self._option.maximum / self._scale)
        value = self._option.parse(round(typed * self._scale, 6))
        return value[0] if isinstance(value, tuple) else value  # type: ignore[no-any-return]

    def number_or_none(self) -> float | None:
        """As `number`, for a preview, which half-typed text should not upset."""
        try:
            return self.number()
        except NdsError:
            return None

    def set_number(self, value: float | None) -> None:
        """Shows `value`, or nothing."""
        self._exact = {}
        text = ""
        if value is not None:
            shown = value if self._scale == 1 else round(value / self._scale, 2)
            text = format_number(shown, "," if QLocale().decimalPoint() == "," else ".")
            self._exact = {text: value}
        self.setText(text)
        self._tell()

    def set_unit(self, unit: str) -> None:
        """Shows `unit` after the number."""
        self._unit.setText(unit)
        self.setTextMargins(0, 0, self._unit.sizeHint().width() + 4, 0)

    def follow_measures(self) -> None:
        """Shows the same number in the units that the user has now."""
        value = self.number_or_none()
        chosen = measures()
        units = {"m": (chosen.metres, chosen.length_unit), "ha": (chosen.hectares, chosen.area_unit)}
        self._scale, unit = units.get(self._option.unit, (1, self._option.unit))
        self.set_unit(unit)
        if value is None and self.text():  # unclear text stays, so that it is still refused
            return
        self.blockSignals(True)
        self.set_number(value)
        self.blockSignals(False)

    def _tell(self) -> None:
        try:
            self.number()
            self.setStyleSheet("")
            self.setToolTip(tr(self._option.help))
        except NdsError as error:
            self.setStyleSheet(f"QLineEdit {{ background: {PROBLEM_TINT} }}")
            self.setToolTip(error.text(measures()))
        if self.text() != self._told:
            self._told = self.text()
            self.changed.emit()
