"""A box for a number. A spin box would drop a comma or a point that it does not expect, and make 125 of 12,5."""

import re

from qgis.PyQt.QtCore import QLocale, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QHBoxLayout, QLabel, QLineEdit

from nds_plugin.agronomy.measures import US, Measures
from nds_plugin.agronomy.units import KILOGRAMS_PER_POUND, LITRES_PER_GALLON
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.hints import without_hints
from nds_plugin.jobs.numbers import format_number, parse_number
from nds_plugin.jobs.option import Option
from nds_plugin.settings import measures
from nds_plugin.translation import tr
from nds_plugin.ui.widgets import PROBLEM_TINT, set_style


class NumberBox(QLineEdit):
    """Set up from an option. It shows lengths and areas in the user's units, while `number` is in the option's."""

    changed = pyqtSignal()  # once typing has ended, or when it is set

    def __init__(self, option: Option, empty_text: str = "") -> None:
        super().__init__()
        self.label = tr(option.label)
        self._option = option
        self._empty_text = empty_text
        self._default = option.default if isinstance(option.default, int | float) else None
        self._scale = 1.0
        self._exact: dict[str, float] = {}  # the number that was set, which rounding in feet must not move
        self._told = ""
        self._unit = QLabel()
        self._unit.setStyleSheet("background: transparent")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 4, 0)
        layout.addWidget(self._unit, 0, Qt.AlignmentFlag.AlignRight)
        self.editingFinished.connect(self._tell)
        self.textEdited.connect(lambda: self._exact.clear())  # a typed 33 ft is 33 ft, and not 10 m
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
        least = self._option.minimum / self._scale
        most = self._option.maximum / self._scale
        if self._scale != 1 and not least <= typed <= most:  # the option would give its limits in its own unit
            limits = tr("{0} cannot be {1:g} {2}: give a number from {3:.3g} to {4:.4g}.")
            raise NdsError(limits.format(self.label, typed, self._unit.text(), least, most))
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
            if self._option.unit == "m" and self._scale != 1:
                shown = measures().length_figure(value)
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
        self._scale, unit = _shown_in(self._option.unit, measures())
        self.setPlaceholderText(self._empty_text or _restated(tr(self._option.unset)))
        self.set_unit(unit)
        if value is None and self.text():  # unclear text stays, so that it is still refused
            return
        self.blockSignals(True)
        self.set_number(value)
        self.blockSignals(False)

    def _tell(self) -> None:
        try:
            self.number()
            set_style(self, "")
            self.setToolTip(_restated(without_hints(tr(self._option.help))))
        except NdsError as error:
            set_style(self, f"QLineEdit {{ background: {PROBLEM_TINT} }}")
            self.setToolTip(without_hints(error.text(measures())))
        if self.text() != self._told:
            self._told = self.text()
            self.changed.emit()


def _shown_in(unit: str, chosen: Measures) -> tuple[float, str]:
    """The size and the name of the user's unit for what an option has in `unit`."""
    units = {
        "m": (chosen.metres, chosen.length_unit),
        "ha": (chosen.hectares, chosen.area_unit),
        "km/h": (chosen.kmh, chosen.speed_unit),
    }
    if chosen == US:
        units["kg/L"] = (KILOGRAMS_PER_POUND / LITRES_PER_GALLON, "lb/gal")
    return units.get(unit, (1, unit))


def _restated(text: str) -> str:
    """An option's own words, with any length such as '10 m' in the user's units."""

    def restate(match: re.Match[str]) -> str:
        return measures().length(float(match[1]))

    return re.sub(r"\b(\d+(?:\.\d+)?) m\b", restate, text)
