"""Small pieces that the panels share."""

from html import escape
from pathlib import Path

from qgis.core import Qgis, QgsApplication, QgsProject
from qgis.gui import QgsDoubleSpinBox, QgsMapLayerComboBox
from qgis.PyQt.QtCore import QEvent, QObject, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QAbstractSpinBox, QComboBox, QFileDialog, QHBoxLayout, QLabel, QMessageBox, QWidget

from nds_plugin.jobs.options import Option
from nds_plugin.settings import recall, remember


def tr(text: str) -> str:
    return str(QgsApplication.translate("CropStress", text))


def row(*widgets: QWidget) -> QHBoxLayout:
    layout = QHBoxLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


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
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(10)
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
    """Set up from an option. With `unset_text` it can also be left empty, and starts so."""

    def __init__(self, option: Option, unset_text: str = "", decimals: int = 2) -> None:
        super().__init__()
        self.label = option.label
        self._unset = option.minimum - 0.01 if unset_text else None
        self.setDecimals(decimals)
        self.setRange(option.minimum if self._unset is None else self._unset, option.maximum)
        self.setSingleStep(0.05 if decimals and option.maximum <= 10 else 1)
        self.setSuffix(option.suffix)
        self.setToolTip(option.help)
        self.setExpressionsEnabled(False)
        self.setClearValue(option.default if self._unset is None else self._unset, unset_text)
        self.clear()

    def number(self) -> float | None:
        return None if self._unset is not None and self.value() <= self.minimum() else float(self.value())

    def set_number(self, value: float | None) -> None:
        self.setValue(self.minimum() if value is None else value)


class WheelGuard(QObject):
    """Scrolling past a box must not change a rate, a unit or a date."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        for box in parent.findChildren((QAbstractSpinBox, QComboBox)):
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
