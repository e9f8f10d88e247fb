"""Small pieces that the panels share."""

import datetime
from html import escape
from pathlib import Path

from qgis.core import Qgis, QgsProject
from qgis.gui import QgsMapLayerComboBox
from qgis.PyQt.QtCore import QDate, QEvent, QLocale, QObject, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QIcon, QPalette
from qgis.PyQt.QtWidgets import (
    QAbstractSpinBox,
    QBoxLayout,
    QComboBox,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.hints import without_hints
from nds_plugin.jobs.notices import Notice
from nds_plugin.settings import measures, recall, remember

# Tints are translucent, and the green is dark enough for white text, so each suits light and dark themes.
PROBLEM_TINT = "rgba(220, 60, 40, 50)"
QUESTION_TINT = "rgba(240, 160, 0, 50)"
PLAIN_TINT = "rgba(128, 128, 128, 35)"
GREEN = "#2e7d32"
CHOSEN_STYLE = f"""
    QToolButton {{ background: {PLAIN_TINT}; border: none; border-radius: 3px; padding: 4px 3px }}
    QToolButton:checked {{ background: {GREEN}; color: white }}
    QToolButton:disabled {{ color: rgba(128, 128, 128, 110) }}"""
_PRIMARY_STYLE = f"""
    QPushButton {{ background: {GREEN}; color: white; font-weight: bold }}
    QPushButton {{ border: none; border-radius: 3px; padding: 5px 14px }}
    QPushButton:hover, QPushButton:focus {{ background: #256428 }}
    QPushButton:disabled {{ background: {PLAIN_TINT}; color: gray }}"""


def row(*parts: QWidget | QLayout, stretch: int | None = None) -> QHBoxLayout:
    """Parts side by side. `stretch` is the place of the one that takes the spare room."""
    return _filled(QHBoxLayout(), parts, stretch)


def column(*parts: QWidget | QLayout, stretch: int | None = None) -> QVBoxLayout:
    """As `row`, from the top down."""
    return _filled(QVBoxLayout(), parts, stretch)


def _filled(layout: QBoxLayout, parts: tuple[QWidget | QLayout, ...], stretch: int | None) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for place, part in enumerate(parts):
        add = layout.addLayout if isinstance(part, QLayout) else layout.addWidget
        add(part, int(place == stretch))
    return layout


def scrolling(*parts: QWidget) -> QScrollArea:
    """Room for parts that may outgrow it. One alone fills it, and several keep to its top."""
    area = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
    area.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)  # it takes what room is left
    area.setWidget(QWidget())
    area.widget().setLayout(column(*parts))
    if len(parts) > 1:
        area.widget().layout().addStretch()
    return area


def primary(text: str) -> QPushButton:
    """The button that a step leads to."""
    return make_primary(QPushButton(), text)


def make_primary(button: QPushButton, text: str) -> QPushButton:
    """`button`, with that look and this text."""
    button.setText(text)
    button.setIcon(QIcon())
    button.setStyleSheet(_PRIMARY_STYLE)
    return button


def faint(label: QLabel) -> QLabel:
    """The label, in smaller plain text."""
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setStyleSheet(f"font-size: {label.font().pointSizeF() * 0.9:.1f}pt")
    return label


def set_style(widget: QWidget, sheet: str) -> None:
    """Gives it this style sheet, unless it has it, since Qt would lay it out and paint it all over again."""
    if widget.styleSheet() != sheet:
        widget.setStyleSheet(sheet)


def grey_placeholders(parent: QWidget) -> None:
    """QGIS's dark theme would leave the hints in empty boxes black."""
    for box in parent.findChildren(QLineEdit):
        palette = box.palette()
        palette.setColor(QPalette.ColorRole.PlaceholderText, QColor(128, 128, 128))
        box.setPalette(palette)


def short_date(day: datetime.date) -> str:
    """Such as '14 Jul', which no country reads the other way round."""
    return str(QLocale().toString(QDate(day.year, day.month, day.day), "d MMM"))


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

    def name_nothing(self, text: str) -> None:
        """Changes what it says while no layer is chosen."""
        self.setAllowEmptyLayer(True, text)
        self.update()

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
    box = QMessageBox(QMessageBox.Icon.Warning, title, without_hints(question), yes | no, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(no)
    return bool(box.exec() == yes)


def choose_folder(parent: QWidget, title: str, start: Path) -> Path | None:
    """Asks for a folder, starting from the last that was chosen."""
    if folder := QFileDialog.getExistingDirectory(parent, title, recall("folder", str(start))):
        remember("folder", folder)
    return Path(folder) if folder else None


class Card(QFrame):
    """A tinted panel for a question and its buttons."""

    def __init__(self, *parts: QWidget | QLayout) -> None:
        super().__init__(objectName="card")
        self.setLayout(column(*parts))
        self.layout().setContentsMargins(4, 4, 4, 4)
        self.show_as_question(True)

    def show_as_question(self, is_open: bool) -> None:
        """Amber while it waits for an answer."""
        tint = QUESTION_TINT if is_open else PLAIN_TINT
        self.setStyleSheet(
            f"#card {{ background: {tint}; border-radius: 3px }} #card > QLabel {{ background: transparent }}"
        )


class Message(QLabel):
    """Lines of text that take no room while there are none. Layer names in them are never read as markup."""

    def __init__(self, tint: str = PLAIN_TINT) -> None:
        super().__init__()
        self._tint = tint
        self.setWordWrap(True)
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.say()

    def say(self, *lines: str, problem: bool = False) -> None:
        """Shows these lines in place of the last."""
        lines = tuple(dict.fromkeys(map(without_hints, filter(None, lines))))
        self.plain = " ".join(lines)
        self.is_problem = problem
        self.setText("".join(f"<p style='margin: 3px 0'>{escape(line)}</p>" for line in lines))
        tint = PROBLEM_TINT if problem else self._tint
        set_style(self, f"QLabel {{ background: {tint}; padding: 4px; border-radius: 3px }}")
        self.setVisible(bool(self.plain))

    def refuse(self, error: NdsError) -> None:
        """Shows an error, in the user's units."""
        self.say(error.text(measures()), problem=True)


def worded(*notices: Notice) -> list[str]:
    """Notices in the user's units."""
    return [notice.text(measures()) for notice in notices]


def weighty(notices: tuple[Notice, ...]) -> list[Notice]:
    """Without the news that flights were lined up, which the Flights step has given."""
    return [notice for notice in notices if notice.kind != "MOVED"]
