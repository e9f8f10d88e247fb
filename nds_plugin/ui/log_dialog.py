"""A field's log of prescriptions, in which one that was never applied can be unticked."""

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QDialog, QDialogButtonBox, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from nds_plugin.jobs.errors import NdsError
from nds_plugin.records.disk import write_error
from nds_plugin.records.field import Field
from nds_plugin.records.log import read_log, set_applied
from nds_plugin.settings import measures
from nds_plugin.translation import tr
from nds_plugin.ui.widgets import Message


class LogDialog(QDialog):
    """Each tick is saved as it is made."""

    def __init__(self, parent: QWidget, field: Field) -> None:
        entries = read_log(field)
        super().__init__(parent)
        self.setWindowTitle(tr("Prescriptions for {0}").format(field.name or field.folder.name))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._field = field
        self.list = QListWidget(wordWrap=True)
        self.message = Message()
        for entry in entries:
            item = QListWidgetItem(entry.summary_in(measures()), self.list)
            item.setData(Qt.ItemDataRole.UserRole, entry.number)
            item.setCheckState(Qt.CheckState.Checked if entry.is_applied else Qt.CheckState.Unchecked)
        advice = tr("Every export counts as applied. Untick one that never went on the field.")
        self.message.say(advice if entries else tr("No prescription has been exported for this field."))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        self.list.itemChanged.connect(self._save)
        layout = QVBoxLayout(self)
        for widget in (self.message, self.list, buttons):
            layout.addWidget(widget)
        self.resize(self.fontMetrics().averageCharWidth() * 90, self.fontMetrics().height() * 16)

    def _save(self, item: QListWidgetItem) -> None:
        try:
            set_applied(self._field, item.data(Qt.ItemDataRole.UserRole), item.checkState() == Qt.CheckState.Checked)
        except OSError as error:
            self.message.refuse(write_error(error, self._field.folder))
        except NdsError as error:
            self.message.refuse(error)
