"""Small pieces that the panels share."""

from html import escape
from pathlib import Path

from qgis.core import Qgis, QgsProject
from qgis.gui import QgsDoubleSpinBox, QgsMapLayerComboBox
from qgis.PyQt.QtCore import QEvent, QObject, QSignalBlocker, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import (
    QAbstractSpinBox,
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QSlider,
    QWidget,
)

from nds_plugin.agronomy.measures import Measures
from nds_plugin.jobs.options import Option
from nds_plugin.settings import measures, recall, remember
from nds_plugin.translation import tr


def row(*widgets: QWidget, stretch: int | None = None) -> QHBoxLayout:
    """`stretch` is the place of the one that takes the spare room."""
    layout = QHBoxLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    for place, widget in enumerate(widgets):
        layout.addWidget(widget, int(place == stretch))
    return layout


def narrow(box: QComboBox) -> QComboBox:
    """So that a long name does not widen the dock."""
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(8)
    return box


class LayerBox(QgsMapLayerComboBox):
    # layerChanged also fires when other layers come and go, which must not undo what the user has typed.
    switched = pyqtSignal()

    def __init__(self, kind: Qgis.LayerFilter, empty_text: str) -> None:
        super().__init__()
        QgsProject.instance().layersWillBeRemoved.connect(self._let_go)
        self.setProject(QgsProject.instance())  # so that the box's own model hears of removals after _let_go
        self.setFilters(kind)
        self.setAllowEmptyLayer(True, empty_text)
        self.setLayer(None)
        narrow(self)
        self._layer_id: str | None = None
        self.layerChanged.connect(self._notice_switch)

    def _notice_switch(self) -> None:
        layer = self.currentLayer()
        earlier, self._layer_id = self._layer_id, None if layer is None else layer.id()
        if earlier != self._layer_id:
            self.switched.emit()

    def _let_go(self, removed_ids: list[str]) -> None:
        """Left to itself, the box would move on to some other layer, as if the user had chosen it."""
        if self._layer_id in removed_ids:
            self.setLayer(None)


class NumberBox(QgsDoubleSpinBox):
    """Set up from an option. With `unset_text` it can also be left empty, and starts so.

    It shows lengths and areas in the user's measures, while `number` is always in the option's own.
    """

    def __init__(self, option: Option, unset_text: str = "", decimals: int = 2) -> None:
        super().__init__()
        self.label, self._option, self._unset_text = tr(option.label), option, unset_text
        self._scale = 1.0
        self._exact: float | None = None  # as it was set, which rounding in feet must not move
        self.setDecimals(decimals)
        self.setSingleStep(0.05 if decimals and option.maximum <= 10 else 1)
        self.setToolTip(tr(option.help))
        self.setExpressionsEnabled(False)
        self._show_in(measures())
        self.set_number(None if unset_text else option.default)

    def number(self) -> float | None:
        if self._unset_text and self.value() <= self.minimum():
            return None
        if self._exact is not None and abs(self._exact / self._scale - self.value()) < 0.00501:
            return self._exact
        return min(max(round(float(self.value()) * self._scale, 6), self._option.minimum), self._option.maximum)

    def set_number(self, value: float | None) -> None:
        self._exact = value
        self.setValue(self.minimum() if value is None else value / self._scale)

    def follow_measures(self) -> None:
        value = self.number()
        with QSignalBlocker(self):
            self._show_in(measures())
            self.set_number(value)

    def _show_in(self, chosen: Measures) -> None:
        units = {" m": (chosen.metres, f" {chosen.length_unit}"), " ha": (chosen.hectares, f" {chosen.area_unit}")}
        option = self._option
        self._scale, suffix = units.get(option.suffix, (1, option.suffix))
        self.setSuffix(suffix)
        self.setRange(option.minimum / self._scale - 0.01 * bool(self._unset_text), option.maximum / self._scale)
        self.setClearValue(self.minimum() if self._unset_text else option.default / self._scale, self._unset_text)


class WheelGuard(QObject):
    """Scrolling past a box must not change a rate, a unit or a date."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        for box in parent.findChildren((QAbstractSpinBox, QComboBox, QSlider)):
            box.installEventFilter(self)

    def eventFilter(self, box: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.Wheel:
            return False
        event.ignore()  # so that it goes on to scroll the dock
        return True


def ask(parent: QWidget, title: str, question: str) -> bool:
    """No is the default, so that Enter never agrees."""
    yes, no = QMessageBox.StandardButton.Yes, QMessageBox.StandardButton.No
    box = QMessageBox(QMessageBox.Icon.Warning, title, question, yes | no, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(no)
    return bool(box.exec() == yes)


def choose_folder(parent: QWidget, title: str, start: Path) -> Path | None:
    if folder := QFileDialog.getExistingDirectory(parent, title, recall("folder", str(start))):
        remember("folder", folder)
    return Path(folder) if folder else None


class Message(QLabel):
    """Lines of text that take no room while there are none. Layer names in them are never read as markup."""

    def __init__(self) -> None:
        super().__init__()
        self.setWordWrap(True)
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.say()

    def say(self, *lines: str, problem: bool = False) -> None:
        self.plain, self.is_problem = " ".join(lines), problem
        self.setText("<br>".join(map(escape, lines)))
        tint = "rgba(220, 60, 40, 50)" if problem else "rgba(128, 128, 128, 35)"
        self.setStyleSheet(f"QLabel {{ background: {tint}; padding: 4px; border-radius: 3px }}")
        self.setVisible(bool(self.plain))
