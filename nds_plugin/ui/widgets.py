"""Small pieces that the panels share."""

from html import escape
from pathlib import Path

from qgis.core import Qgis, QgsProject
from qgis.gui import QgsMapLayerComboBox
from qgis.PyQt.QtCore import QEvent, QObject, Qt, pyqtSignal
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

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.notices import Notice
from nds_plugin.settings import measures, recall, remember

PROBLEM_TINT = "rgba(220, 60, 40, 50)"


def row(*widgets: QWidget, stretch: int | None = None) -> QHBoxLayout:
    """Widgets side by side. `stretch` is the place of the one that takes the spare room."""
    layout = QHBoxLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    for place, widget in enumerate(widgets):
        layout.addWidget(widget, int(place == stretch))
    return layout


def narrow(box: QComboBox) -> QComboBox:
    """The box, set so that a long name does not widen the dock."""
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(8)
    return box


class LayerBox(QgsMapLayerComboBox):
    """A choice of one layer, or none."""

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
        earlier = self._layer_id
        self._layer_id = None if layer is None else layer.id()
        if earlier != self._layer_id:
            self.switched.emit()

    def _let_go(self, removed_ids: list[str]) -> None:
        """Left to itself, the box would move on to some other layer, as if the user had chosen it."""
        if self._layer_id in removed_ids:
            self.setLayer(None)


class WheelGuard(QObject):
    """Scrolling past a box must not change a rate, a unit or a date."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        for box in parent.findChildren((QAbstractSpinBox, QComboBox, QSlider)):
            box.installEventFilter(self)

    def eventFilter(self, box: QObject, event: QEvent) -> bool:
        """Passes the wheel on to the dock."""
        if event.type() != QEvent.Type.Wheel:
            return False
        event.ignore()  # so that it goes on to scroll the dock
        return True


def ask(parent: QWidget, title: str, question: str) -> bool:
    """Whether the user says yes. No is the default, so that Enter never agrees."""
    yes = QMessageBox.StandardButton.Yes
    no = QMessageBox.StandardButton.No
    box = QMessageBox(QMessageBox.Icon.Warning, title, question, yes | no, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(no)
    return bool(box.exec() == yes)


def choose_folder(parent: QWidget, title: str, start: Path) -> Path | None:
    """Asks for a folder, starting from the last that was chosen."""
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
        """Shows these lines in place of the last."""
        self.plain = " ".join(lines)
        self.is_problem = problem
        self.setText("<br>".join(map(escape, lines)))
        tint = PROBLEM_TINT if problem else "rgba(128, 128, 128, 35)"
        self.setStyleSheet(f"QLabel {{ background: {tint}; padding: 4px; border-radius: 3px }}")
        self.setVisible(bool(self.plain))

    def refuse(self, error: NdsError) -> None:
        """Shows an error, in the user's units."""
        self.say(error.text(measures()), problem=True)


def worded(*notices: Notice) -> list[str]:
    """Notices in the user's units."""
    return [notice.text(measures()) for notice in notices]
