"""A line that says what the field remembers, with a way to make it forget."""

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QLabel, QMenu, QToolButton, QWidget

from nds_plugin.jobs.options import FORGET_DIRECTION, FORGET_NO_SPRAY
from nds_plugin.records.field import Guidance
from nds_plugin.translation import tr
from nds_plugin.ui.widgets import ask, row


class MemoryLine(QWidget):
    """It takes no room while there is nothing to say."""

    forgotten = pyqtSignal(str)  # one of the choices of `options.FORGET`

    def __init__(self) -> None:
        super().__init__()
        self.label = QLabel(wordWrap=True)
        button = QToolButton(text=tr("Forget"), popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        menu = QMenu(self)
        button.setMenu(menu)
        self._no_spray = menu.addAction(tr("The no-spray areas…"), self._forget_no_spray)
        self._direction = menu.addAction(tr("The AB line"), lambda: self.forgotten.emit(FORGET_DIRECTION))
        self.setLayout(row(self.label, button, stretch=0))
        self.show_guidance(Guidance())

    def show_guidance(self, guidance: Guidance) -> None:
        """Names the shapes that hold whether or not their layers are chosen."""
        parts = []
        if guidance.no_spray:
            parts.append(tr("no-spray areas ({0})").format(len(guidance.no_spray)))
        if guidance.ab_line:
            parts.append(tr("an AB line"))
        self.label.setText(tr("This field remembers {0}.").format(tr(" and ").join(parts)))
        self._no_spray.setEnabled(bool(guidance.no_spray))
        self._direction.setEnabled(bool(guidance.ab_line))
        self.setVisible(bool(parts))

    def _forget_no_spray(self) -> None:
        question = tr("Forget this field's no-spray areas? Only the layers that are ticked now will be kept clear.")
        if ask(self, tr("Forget"), question):
            self.forgotten.emit(FORGET_NO_SPRAY)
